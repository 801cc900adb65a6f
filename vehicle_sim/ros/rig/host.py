"""What a rig needs of the machine and of the middleware."""

import os
import threading
import time
from functools import cache
from pathlib import Path

from vehicle_sim.errors import UserError

_FAST_DDS_PROFILE = Path(__file__).with_name('fast_dds.xml')
_PROFILE_VARIABLES = ('FASTRTPS_DEFAULT_PROFILES_FILE', 'FASTDDS_DEFAULT_PROFILES_FILE')
# Wall seconds that a new thread gets to fall asleep, on a machine that may be overloaded.
_FALLS_ASLEEP_WITHIN = 5.0


def check_host() -> None:
    """Raises a UserError that names the cause, if lockstep would be wrong here."""
    if 'zenoh' in os.environ.get('RMW_IMPLEMENTATION', ''):
        raise UserError(
            'a rig cannot run on rmw_zenoh, whose nodes meet only through a router; set '
            'RMW_IMPLEMENTATION to rmw_fastrtps_cpp or rmw_cyclonedds_cpp'
        )
    if not _kernel_shows_waits():
        raise UserError(
            'this kernel does not show what a thread waits for (/proc/PID/wchan), so a rig cannot '
            'tell when the stack is done; use a machine or a container without gVisor'
        )


def default_variables() -> dict[str, str]:
    """The environment variables that a rig sets, unless the user has."""
    variables = {} if 'PYTHONUNBUFFERED' in os.environ else {'PYTHONUNBUFFERED': '1'}
    if not any(name in os.environ for name in _PROFILE_VARIABLES):
        variables[fast_dds_profile_variable()] = str(_FAST_DDS_PROFILE)
    return variables


def fast_dds_profile_variable() -> str:
    """The variable that names Fast DDS's XML file. Fast DDS 3, from Kilted on, renamed it."""
    old, new = _PROFILE_VARIABLES
    return new if os.environ.get('ROS_DISTRO', '') >= 'kilted' else old


@cache
def _kernel_shows_waits() -> bool:
    done = threading.Event()
    sleeper = threading.Thread(target=done.wait)
    sleeper.start()
    give_up = time.monotonic() + _FALLS_ASLEEP_WITHIN
    try:
        while b'futex' not in Path(f'/proc/self/task/{sleeper.native_id}/wchan').read_bytes():
            if time.monotonic() > give_up:
                return False
            time.sleep(0.001)
    except OSError:
        return False
    finally:
        done.set()
        sleeper.join()
    return True
