"""All that a model in another package is written with, beside `vehicle_sim.equations`."""

from vehicle_sim.models.appearance import body_links, box, car_parts, robot_parts, wheel_links
from vehicle_sim.models.base import GRAVITY, Conditions, Inputs, Model
from vehicle_sim.models.differential_drive import DifferentialDrive
from vehicle_sim.models.kinematic_bicycle import KinematicBicycle
from vehicle_sim.models.linear_bicycle import LinearBicycle
from vehicle_sim.models.links import Joint, Link, Outline, Part
from vehicle_sim.models.pacejka_bicycle import PacejkaBicycle
from vehicle_sim.models.state import State, Velocity
from vehicle_sim.parameters.declaration import Parameter

__all__ = [
    'GRAVITY',
    'Conditions',
    'DifferentialDrive',
    'Inputs',
    'Joint',
    'KinematicBicycle',
    'LinearBicycle',
    'Link',
    'Model',
    'Outline',
    'PacejkaBicycle',
    'Parameter',
    'Part',
    'State',
    'Velocity',
    'body_links',
    'box',
    'car_parts',
    'robot_parts',
    'wheel_links',
]
