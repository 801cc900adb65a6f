"""Tire laws."""

import math

from vehicle_sim.equations import TINY, Value, atan, limit, maximum, sin, sqrt, where
from vehicle_sim.parameters.schema import Tire


def magic_formula(tire: Tire, static_grip: Value, slip: Value) -> Value:
    """The share of its grip that an axle puts into lateral force, from -1 to 1.

    B follows from the stiffness, which is the slope at zero slip under the static load.
    """
    stiffness_factor = tire.stiffness / (tire.shape * maximum(static_grip, TINY))
    # With E above 1, or C above 2, the formula would reverse the force and feed energy in.
    peak = where(tire.curvature > 1, 1 / sqrt(maximum(tire.curvature - 1, TINY)), math.inf)
    scaled = limit(stiffness_factor * slip, peak)
    angle = tire.shape * atan(scaled - tire.curvature * (scaled - atan(scaled)))
    return -sin(limit(angle, where(tire.shape > 2, math.pi, math.inf)))


def spare_grip(grip: Value, used: Value) -> Value:
    """Return the force that the friction circle leaves at right angles to a used one."""
    return sqrt(maximum(grip * grip - used * used, 0.0))
