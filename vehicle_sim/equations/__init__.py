"""The language that equations are written in, its compiler, and integrators."""

from vehicle_sim.equations.functions import (
    TINY,
    atan,
    atan2,
    clip,
    copysign,
    cos,
    exp,
    limit,
    log,
    maximum,
    minimum,
    or_unlimited,
    rotated,
    sin,
    sqrt,
    tan,
    where,
)
from vehicle_sim.equations.symbols import Condition, Value

__all__ = [
    'TINY',
    'Condition',
    'Value',
    'atan',
    'atan2',
    'clip',
    'copysign',
    'cos',
    'exp',
    'limit',
    'log',
    'maximum',
    'minimum',
    'or_unlimited',
    'rotated',
    'sin',
    'sqrt',
    'tan',
    'where',
]
