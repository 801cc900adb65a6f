"""Print each figure beside its baseline, both from this run."""

import argparse
import os
import platform
from importlib import import_module

SECTIONS = {
    'node': 'nodes',
    'lockstep': 'lockstep',
    'fleet': 'nodes',
    'racing': 'peer_nodes',
    'simulation': 'offline',
    'costs': 'offline',
    'closed_loop': 'worlds',
    'files': 'offline',
    'lidar': 'lidar',
    'fit': 'fitting',
    'evaluation': 'evaluation',
}
ON_REQUEST = {'endurance': 'endurance', 'ten_hours': 'worlds', 'lap_times': 'lap_times'}


def main() -> None:
    known = {**SECTIONS, **ON_REQUEST}
    parser = argparse.ArgumentParser(prog='scripts/benchmark', description=__doc__)
    parser.add_argument(
        'sections', nargs='*', help=f'of {", ".join(known)}; default: all but the last three'
    )
    parser.add_argument(
        '--loopback', metavar='COMMAND', action='append', help='starts a Nav2 loopback simulator'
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
    if options.loopback:
        import_module('peer_nodes').loopback(options.loopback)
    for name in options.sections or ([] if options.loopback else SECTIONS):
        getattr(import_module(known[name]), name)()


if __name__ == '__main__':
    main()
