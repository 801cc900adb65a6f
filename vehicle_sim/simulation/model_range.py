"""Telling the user when a vehicle leaves its model's range: step by step, or for a whole run."""

import warnings
from collections.abc import Mapping
from itertools import compress
from typing import NamedTuple

import numpy as np

from vehicle_sim.arrays import Array
from vehicle_sim.equations import Condition
from vehicle_sim.models.base import Model
from vehicle_sim.models.state import State
from vehicle_sim.simulation.notices import (
    DivergenceNotice,
    Notice,
    RangeNotice,
    StandstillNotice,
)
from vehicle_sim.vehicle.vehicle import Vehicle

# How many states of a run are checked together, which bounds the memory.
_STATES_AT_ONCE = 65536
_DIVERGED = (
    'diverged and was stopped until it is placed or reset: it is unstable at this speed, or the '
    'step is too coarse for the integrator'
)
_FAILED = ', or an equation has no finite value there, as when it divides by zero'


class Objection(NamedTuple):
    """A warning that a model can give about a state."""

    kind: type[Notice]
    text: str


def objections(model: Model, state: State) -> dict[Objection, Condition]:
    """Return everything that the model can object to, and whether it does in this state."""
    # A plug-in's condition may have no finite value in some state, and then does not hold.
    with np.errstate(all='ignore'):
        out_of_range, held = model.range_warnings(state), model.standstills(state)
    # A crash's acceleration is not the model's doing.
    is_free = state.collided == 0
    found = {Objection(RangeNotice, text): flag & is_free for text, flag in out_of_range.items()}
    found.update((Objection(StandstillNotice, text), flag) for text, flag in held.items())
    if model.can_diverge:
        text = _DIVERGED if model.is_shipped else _DIVERGED + _FAILED
        found[Objection(DivergenceNotice, text)] = state.diverged > 0
    return found


class RangeMonitor:
    """Checks a vehicle after each step, for a world that keeps no record of its states."""

    def __init__(self, vehicle: Vehicle, told: set[Objection]) -> None:
        """`told` holds the objections that the user has heard, and is kept up to date."""
        self._vehicle, self._told = vehicle, told
        example = vehicle.model.state_type()
        as_arrays = vehicle.model.state_type(*np.zeros((len(example), 1)))
        self._objections = list(objections(vehicle.model, as_arrays))
        self._standstills = {each for each in self._objections if each.kind is StandstillNotice}
        self._flags = vehicle.kernels.compiled(_objection_flags, example)

    def new_objections(self) -> list[Objection]:
        """Return the objections to tell now: each only once, but a standstill each time."""
        flags = self._flags(self._vehicle.state)
        if self._vehicle.batch_size:
            flags = [np.any(flag) for flag in flags]
        if not (self._told or True in flags):
            return []
        present = list(compress(self._objections, flags))
        self._told -= self._standstills.difference(present)
        new = [each for each in present if each not in self._told]
        self._told.update(new)
        return new


def warn_of_range(fields: Mapping[str, Array], models: Mapping[int, Model]) -> None:
    """Warn once of each objection to a finished run, with the time at which it first held.

    Args:
        fields: The recorded fields of the state, each [row] or [row, vehicle].
        models: By row, the model with the parameters that held from that row on.
    """
    first_rows: dict[Objection, int] = {}
    chunk = max(_STATES_AT_ONCE // fields['x'][0].size, 1)
    ends = [*list(models)[1:], len(fields['x'])]
    for (first, model), end in zip(models.items(), ends, strict=True):
        for start in range(first, end, chunk):
            rows = slice(start, min(start + chunk, end))
            states = model.state_type(**{name: each[rows] for name, each in fields.items()})
            for objection, flags in objections(model, states).items():
                if objection not in first_rows and (places := np.argwhere(np.asarray(flags))).size:
                    first_rows[objection] = start + int(places[0, 0])
    config = models[0].config
    for (kind, text), row in first_rows.items():
        time = row * config.period
        warnings.warn(kind(f'{config.model} at {time:g} s: {text}', time), stacklevel=3)


def _objection_flags(model: Model, state: State) -> tuple[Condition, ...]:
    return tuple(objections(model, state).values())
