"""The keys lidars.NAME.FIELD, which give a vehicle further lidars."""

import re
from collections.abc import Iterable

from vehicle_sim.errors import UserError

LIDARS = 'lidars.'
MAX_LIDARS = 32
# A name is also that of the lidar's topic.
_NAME = re.compile(r'[A-Za-z][A-Za-z0-9]*(_[A-Za-z0-9]+)*')
# The readings of the other sensors.
_TAKEN = 'odometry', 'imu', 'scan', 'gnss'


def is_lidar_key(key: str) -> bool:
    """Whether a key starts with `lidars.`."""
    return key.lower().startswith(LIDARS)


def split_lidar_key(key: str) -> tuple[str, str]:
    """Return the lidar's name as it was typed, and the field, which may be empty."""
    name, _, field = key[len(LIDARS) :].partition('.')
    return name, field.lower()


def as_main_lidar_key(key: str) -> str:
    """Return the parameter lidar.FIELD whose declaration holds for a key lidars.NAME.FIELD."""
    name, field = split_lidar_key(key)
    if not (field and _NAME.fullmatch(name)):
        raise UserError(
            f'{key} is not a parameter; write {LIDARS}NAME.x and so on, with a name of letters, '
            'digits and single underscores'
        )
    if name.lower() in _TAKEN:
        cure = 'set lidar.* for that one' if name.lower() == 'scan' else 'give the lidar another'
        raise UserError(f'{key}: the name {name} is taken; {cure}')
    return f'lidar.{field}'


def lidar_names(keys: Iterable[str]) -> list[str]:
    """Return the NAME of each lidar that these keys mention, in order."""
    names = list(dict.fromkeys(split_lidar_key(key)[0] for key in keys if key.startswith(LIDARS)))
    if len(names) > MAX_LIDARS:
        raise UserError(f'lidars has {len(names):,} names; the limit is {MAX_LIDARS}')
    return names
