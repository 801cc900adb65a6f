"""Print each figure beside its baseline, both from this run."""

import argparse
import os
import platform
from importlib import import_module

SECTIONS = {
    'node': 'nodes',
    'lockstep': 'lockstep',
    'fleet': 'nodes',
    'simulation': 'offline',
    'files': 'offline',
    'lidar': 'lidar',
    'fit': 'fitting',
    'evaluation': 'evaluation',
}
ON_REQUEST = {'endurance': 'endurance'}


def main() -> None:
    known = {**SECTIONS, **ON_REQUEST}
    parser = argparse.ArgumentParser(prog='scripts/benchmark', description=__doc__)
    parser.add_argument(
        'sections', nargs='*', help=f'of {", ".join(known)}; default: all but the last'
    )
    parser.add_argument(
        '--peer', metavar='COMMAND', help='a node that takes cmd_vel and sends odom at 1 kHz'
    )
    options = parser.parse_args()
    for name in set(options.sections) - set(known):
        parser.error(f'there is no section {name}')
    # Users' nodes start from cached bytecode.
    os.environ.pop('PYTHONDONTWRITEBYTECODE', None)
    print(
        f'{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}, '
        f'ROS 2 {os.environ.get("ROS_DISTRO")}'
    )
    if options.peer:
        import_module('nodes').peer(options.peer)
    for name in options.sections or ([] if options.peer else SECTIONS):
        getattr(import_module(known[name]), name)()


if __name__ == '__main__':
    main()
