"""Peers and their maps, which are not part of this project.

VEHICLE_SIM_PEERS names a folder with checkouts of f1tenth_gym, f1tenth_gym_ros and navigation2.
"""

import os
import sys
from importlib.util import find_spec
from pathlib import Path

TRACK, TRACK_START = 'f1tenth_gym_ros/maps/Spielberg_map.yaml', (0.0, 0.0, -2.88)
_GYM_NEEDS = ('numba', 'gym', 'pyglet')


def checkouts() -> Path | None:
    folder = os.environ.get('VEHICLE_SIM_PEERS')
    if not folder:
        print('\n  To compare with peers, set VEHICLE_SIM_PEERS; see docs/performance.md')
    return Path(folder).absolute() if folder else None


def import_gym(folder: Path) -> bool:
    """Let this process and its children import f110_gym, if what it needs is installed."""
    if missing := [name for name in _GYM_NEEDS if not find_spec(name)]:
        print(f'\n  To compare with f1tenth_gym, install {", ".join(missing)}')
        return False
    package = str(folder / 'f1tenth_gym/gym')
    sys.path.append(package)
    os.environ['PYTHONPATH'] += os.pathsep + package
    return True
