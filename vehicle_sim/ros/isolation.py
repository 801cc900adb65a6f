"""Keeping tests and demos away from real robots."""

import os
import random
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import domain_coordinator

# The DDS standard gives each domain this range of UDP ports.
_FIRST_PORT, _PORTS_PER_DOMAIN = 7400, 250
# Without multicast, Cyclone DDS by default has room for 10 processes on Humble and 33 on Jazzy.
_CYCLONE_CONFIG = (
    '<CycloneDDS><Domain><Discovery><MaxAutoParticipantIndex>100</MaxAutoParticipantIndex>'
    '</Discovery></Domain></CycloneDDS>'
)


def local_only() -> dict[str, str]:
    """Environment variables that keep discovery on this machine."""
    # The old variable is all that Humble knows, and later distributions warn of it.
    if os.environ.get('ROS_DISTRO') == 'humble':
        discovery = {'ROS_LOCALHOST_ONLY': '1'}
    else:
        discovery = {'ROS_AUTOMATIC_DISCOVERY_RANGE': 'LOCALHOST', 'ROS_STATIC_PEERS': ''}
    # The user's own configuration of Cyclone DDS is set aside. Its interfaces and peers would be
    # added to the loopback that ROS selects, and naming that one twice is an error.
    return {**discovery, 'ROS_DISCOVERY_SERVER': '', 'CYCLONEDDS_URI': _CYCLONE_CONFIG}


def _domains_in_use() -> set[int]:
    """The domains whose ports are open. The coordinator does not know of the user's own nodes."""
    table = Path('/proc/net/udp')
    rows = table.read_text().splitlines()[1:] if table.exists() else []
    ports = (int(row.split()[1].partition(':')[2], 16) for row in rows)
    return {(port - _FIRST_PORT) // _PORTS_PER_DOMAIN for port in ports}


@contextmanager
def private_domain(**variables: str) -> Iterator[int]:
    """Put this process, and those it starts, on a local domain that no other test is using.

    Args:
        variables: More environment variables to set for the duration of the block.

    Yields:
        The domain's id.
    """
    taken = {os.environ.get('ROS_DOMAIN_ID'), *map(str, _domains_in_use())}
    # At random, so that a node left over from the last test is unlikely to be met.
    choices = [number for number in range(1, 101) if str(number) not in taken]
    # Not in a with statement: the coordinator would take an OSError from the caller's block for a
    # port in use, and try the next.
    reservation = ExitStack()
    domain = reservation.enter_context(
        domain_coordinator.domain_id(lambda: random.SystemRandom().choice(choices))
    )
    changes = {**variables, **local_only(), 'ROS_DOMAIN_ID': str(domain)}
    before = {name: os.environ[name] for name in changes if name in os.environ}
    os.environ.update(changes)
    try:
        yield domain
    finally:
        for name in changes.keys() - before.keys():
            os.environ.pop(name, None)
        os.environ.update(before)
        reservation.close()
