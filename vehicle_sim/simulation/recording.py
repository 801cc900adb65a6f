"""From a stream of states to arrays, and what they show to be wrong."""

import struct
import warnings
from collections.abc import Iterator
from itertools import islice, starmap

import numpy as np

from vehicle_sim.arrays import Array
from vehicle_sim.errors import SimulationWarning, UserError
from vehicle_sim.models.base import Model
from vehicle_sim.progress import progress_bar
from vehicle_sim.simulation.run import recorded_fields
from vehicle_sim.vehicle.physics import state_warnings
from vehicle_sim.vehicle.stepper import RawState

CHUNK = 4096


def record(
    model: Model, states: Iterator[RawState], rows: int, vehicles: int | None, progress: bool
) -> dict[str, Array]:
    """An array for each recorded field, which is [step] or [step, vehicle].

    The states may end before there are so many rows.
    """
    names, all_names = recorded_fields(model), model.state_type._fields
    places = [all_names.index(name) for name in names]
    with progress_bar(rows, 'simulating', 'step', progress) as advance:
        if vehicles:
            table: Array = np.empty((rows, len(names), vehicles))
            for last, state in enumerate(states):
                for field, place in zip(table[last], places, strict=True):
                    field[:] = state[place]
                advance(1)
            return dict(zip(names, np.moveaxis(table[: last + 1], 1, 0), strict=True))
        table, pack = np.empty((len(names), rows)), struct.Struct(f'{len(all_names)}d').pack
        for start in range(0, rows, CHUNK):
            try:
                packed = b''.join(starmap(pack, islice(states, CHUNK)))
            except struct.error:
                raise UserError(
                    'the controller gave arrays, but not in its first answer'
                ) from None
            block = np.frombuffer(packed).reshape(-1, len(all_names))
            end = start + len(block)
            table[:, start:end] = block.T[places]
            advance(len(block))
            if end < min(start + CHUNK, rows):
                table = table[:, :end].copy()
                break
        return dict(zip(names, table, strict=True))


def warn_of_range(models: dict[int, Model], fields: dict[str, Array]) -> None:
    """Say once each way in which a run left the model's range, and when it first did.

    Each of the `models` has the parameters that held from its row on.
    """
    found: dict[str, float] = {}
    chunk = max(16 * CHUNK // fields['x'][0].size, 1)
    ends = [*list(models)[1:], len(fields['x'])]
    for (first, model), end in zip(models.items(), ends, strict=True):
        for start in range(first, end, chunk):
            rows = {
                name: values[start : min(start + chunk, end)] for name, values in fields.items()
            }
            for message, flag in state_warnings(model, model.state_type(**rows)).items():
                if message not in found and (places := np.argwhere(np.asarray(flag))).size:
                    found[message] = (start + places[0, 0]) * model.config.period
    for message, time in found.items():
        text = f'{model.config.model} at {time:g} s: {message}'
        warnings.warn(text, SimulationWarning, stacklevel=3)
