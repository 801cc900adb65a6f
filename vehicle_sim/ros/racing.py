"""The topics, frames and scan of f1tenth_gym_ros, as parameters and remappings of our node."""

import cmath
from collections.abc import Mapping
from typing import Any, NamedTuple

from vehicle_sim.errors import UserError
from vehicle_sim.parameters.schema import MAX_VEHICLES

# The car of that simulator, and the one that fills in what a user's own config leaves unset.
GYM_PRESET = 'f1tenth_gym'
BASE_PRESET = 'f1tenth'

_EGO = 'ego_racecar'
# Places are given from the first car, in meters ahead + i * left. The first opponent is where
# f1tenth_gym_ros has it, and the others line up behind, on alternate sides.
_FIRST_OPPONENT = 2.0 + 0.5j
_GRID_SPACING = 0.8
_GRID_SIDE = 0.5

_AS_IN_THE_BRIDGE = {
    'command_timeout': 0.0,
    'publish.racing': True,
    'frames.odom': 'map',
    'odometry.source': 'exact',
    'lidar.rate': 100.0,
    'lidar.beams': 1080,
    'lidar.angle_min': -2.35,
    'lidar.angle_max': 2.35,
    'lidar.range_min': 0.0,
    'lidar.range_max': 30.0,
    'lidar.miss': 'range_max',
    'lidar.x': 0.275,
    'lidar.frame': 'laser',
    'noise.lidar': 0.01,
}


class RacingLayout(NamedTuple):
    """What makes the node look like f1tenth_gym_ros.

    Attributes:
        parameters: The node's parameters, by dotted name.
        remappings: From the node's own topic names to those that a racing stack uses.
    """

    parameters: dict[str, Any]
    remappings: dict[str, str]

    def remapped(self, rules: Mapping[str, str]) -> dict[str, str]:
        """Return `remappings` with a user's own rules applied on top.

        ROS applies only one rule to a name, so a rule for `drive` would never see the topic that
        the layout has renamed to `drive`.

        Args:
            rules: New names by old name. An old name is one that a racing stack uses, such as
                `opp_drive`, or one of the first car's topics, such as `odom`.
        """
        own_names = {new: own for own, new in self.remappings.items()}
        remappings = dict(self.remappings)
        for old, new in rules.items():
            old = old.lstrip('/')
            remappings[own_names.get(old, f'{_EGO}/{old}')] = remappings[old] = new
        return remappings


def racing_layout(
    cars: int = 1, start: tuple[float, float, float] = (0.0, 0.0, 0.0), preset: str = GYM_PRESET
) -> RacingLayout:
    """Return the layout for ego_racecar, opp_racecar, opp_racecar2 and so on.

    It has no map; add `world.map`.

    Args:
        cars: How many cars race, the first one included.
        start: The first car's x and y in m and its yaw, around which the opponents line up.
        preset: The cars' preset. Beside a config of the user's own, give `BASE_PRESET`.

    Raises:
        UserError: There are too few or too many cars.
    """
    if not 1 <= cars <= MAX_VEHICLES:
        raise UserError(f'cars is {cars}; it must be from 1 to {MAX_VEHICLES}')
    names = [_EGO]
    parameters: dict[str, Any] = {'preset': preset, **_AS_IN_THE_BRIDGE, 'vehicles': names}
    remappings = {f'{_EGO}/{each}': each for each in ('scan', 'drive', 'cmd_vel', 'initialpose')}
    x, y, yaw = start
    for number in range(1, cars):
        suffix, row = opponent_suffix(number), number - 1
        name = f'opp_racecar{suffix}'
        names.append(name)
        slot = complex(-row * _GRID_SPACING, (-1) ** row * _GRID_SIDE) if row else _FIRST_OPPONENT
        place = complex(x, y) + slot * cmath.rect(1, yaw)
        pose = {'x': place.real, 'y': place.imag, 'yaw': yaw}
        parameters.update((f'{name}.initial.{axis}', value) for axis, value in pose.items())
        remappings[f'{name}/scan'] = f'opp_scan{suffix}'
        remappings[f'{name}/drive'] = f'opp_drive{suffix}'
        remappings[f'{name}/initialpose'] = f'goal_pose{suffix}'
    return RacingLayout(parameters, remappings)


def opponent_suffix(number: int) -> str:
    """Return what ends the names of an opponent's topics: '' for the first, then '2' and so on."""
    return str(number) if number > 1 else ''
