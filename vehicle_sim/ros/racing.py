"""The topics, frames and scan of f1tenth_gym_ros, as parameters and remappings of our node."""

import cmath
from collections.abc import Mapping
from typing import Any, NamedTuple

from vehicle_sim.errors import UserError
from vehicle_sim.parameters.schema import MAX_VEHICLES

# From the first car, in meters ahead + i * left. The first opponent is where f1tenth_gym_ros has
# it, and the others line up behind, on alternate sides.
_FIRST_OPPONENT = 2.0 + 0.5j
_GRID_SPACING, _GRID_SIDE = 0.8, 0.5

_AS_IN_THE_GYM = {
    'preset': 'f1tenth',
    'command_timeout': 0.0,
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
            remappings[own_names.get(old, f'ego_racecar/{old}')] = remappings[old] = new
        return remappings


def racing_layout(
    cars: int = 1, start: tuple[float, float, float] = (0.0, 0.0, 0.0)
) -> RacingLayout:
    """For ego_racecar, opp_racecar, opp2_racecar and so on.

    It has no map; add `world.map`. The opponents line up around `start`,
    which should be the x, y and yaw of the first car.
    """
    if not 1 <= cars <= MAX_VEHICLES:
        raise UserError(f'cars is {cars}; it must be from 1 to {MAX_VEHICLES}')
    teams = ['ego', 'opp', *(f'opp{number}' for number in range(2, cars))][:cars]
    names = [f'{team}_racecar' for team in teams]
    parameters = {**_AS_IN_THE_GYM, 'vehicles': names}
    remappings = {f'ego_racecar/{topic}': topic for topic in ('scan', 'drive', 'cmd_vel')}
    remappings['ego_racecar/initialpose'] = 'initialpose'
    x, y, yaw = start
    for row, (team, name) in enumerate(zip(teams[1:], names[1:], strict=True)):
        slot = complex(-row * _GRID_SPACING, (-1) ** row * _GRID_SIDE) if row else _FIRST_OPPONENT
        place = complex(x, y) + slot * cmath.rect(1, yaw)
        pose = {'x': place.real, 'y': place.imag, 'yaw': yaw}
        parameters.update((f'{name}.initial.{axis}', value) for axis, value in pose.items())
        remappings.update((f'{name}/{topic}', f'{team}_{topic}') for topic in ('scan', 'drive'))
    if cars > 1:
        remappings['opp_racecar/initialpose'] = 'goal_pose'
        remappings['ego_racecar/ground_truth'] = 'opp_racecar/opp_odom'
        remappings['opp_racecar/ground_truth'] = 'ego_racecar/opp_odom'
    return RacingLayout(parameters, remappings)
