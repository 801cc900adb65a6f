"""Keeping tests and demos away from real robots."""

import os
import random
from collections.abc import Iterator
from contextlib import contextmanager

import domain_coordinator


def local_only() -> dict[str, str]:
    """Environment variables that keep discovery on this machine."""
    # The old variable is all that Humble knows, and later distributions warn of it.
    if os.environ.get('ROS_DISTRO') == 'humble':
        discovery = {'ROS_LOCALHOST_ONLY': '1'}
    else:
        discovery = {'ROS_AUTOMATIC_DISCOVERY_RANGE': 'LOCALHOST', 'ROS_STATIC_PEERS': ''}
    return {**discovery, 'ROS_DISCOVERY_SERVER': ''}


@contextmanager
def private_domain() -> Iterator[int]:
    """Put this process, and those it starts, on a local domain that no other test is using."""
    taken = {os.environ.get('ROS_DOMAIN_ID')}
    # At random, so that a node left over from the last test is unlikely to be met.
    choices = [number for number in range(1, 101) if str(number) not in taken]
    with domain_coordinator.domain_id(lambda: random.SystemRandom().choice(choices)) as domain:
        changes = {**local_only(), 'ROS_DOMAIN_ID': str(domain)}
        before = {name: os.environ.get(name) for name in changes}
        os.environ.update(changes)
        failure = None
        try:
            yield domain
        except OSError as error:
            # The coordinator would take it for a port in use, and try the next.
            failure = error
        finally:
            for name, value in before.items():
                if value is None:
                    os.environ.pop(name, None)
                else:
                    os.environ[name] = value
    if failure:
        raise failure
