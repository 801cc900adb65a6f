"""The models that can be fitted, and what of each."""

from typing import NamedTuple

from vehicle_sim.errors import UserError

SIMPLEST_CAR, LINEAR_CAR, RICHEST_CAR = 'kinematic_bicycle', 'linear_bicycle', 'pacejka_bicycle'
ROBOT = 'differential_drive'

AXLES = ('tires.front', 'tires.rear')
STIFFNESSES = tuple(f'{axle}.stiffness' for axle in AXLES)
_LATERAL = (*STIFFNESSES, 'vehicle.yaw_inertia')
_GRIP = tuple(f'{axle}.{name}' for axle in AXLES for name in ('friction', 'shape'))


class Coverage(NamedTuple):
    steered: bool = True
    # What its tire forces depend on in any driving, and only in hard driving.
    tires: tuple[str, ...] = ()
    grip: tuple[str, ...] = ()
    # The models that a fit of it must not be worse than.
    simpler: tuple[str, ...] = ()


_COVERED = {
    SIMPLEST_CAR: Coverage(),
    LINEAR_CAR: Coverage(tires=_LATERAL, simpler=(SIMPLEST_CAR,)),
    RICHEST_CAR: Coverage(tires=_LATERAL, grip=_GRIP, simpler=(LINEAR_CAR, SIMPLEST_CAR)),
    ROBOT: Coverage(steered=False),
}


def coverage(model: str) -> Coverage:
    if model not in _COVERED:
        raise UserError(f'{model} cannot be fitted; model must be one of {", ".join(_COVERED)}')
    return _COVERED[model]
