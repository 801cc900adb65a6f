"""Reading a run file back into a Run."""

import os
from itertools import pairwise
from typing import Any

import numpy as np

from vehicle_sim.arrays import Array
from vehicle_sim.config.loading import ConfigSource, load_config
from vehicle_sim.errors import UserError
from vehicle_sim.files import PathLike, user_path
from vehicle_sim.formats.run_tables import read_annotations
from vehicle_sim.formats.tables import Table, read_table
from vehicle_sim.models import MODELS
from vehicle_sim.simulation.run import COLUMNS, Run
from vehicle_sim.simulation.run_notes import notes_of

# The first release did not write `collided`.
_REQUIRED = frozenset(COLUMNS) - {'collided'}


def read_runs(source: PathLike, config: ConfigSource = None) -> list[Run]:
    """Read what `Run.write_csv` wrote, with its events, contacts and moving obstacles.

    A run file holds neither the commands nor whether the vehicle diverged.

    Args:
        source: A file, which may also be some other log.
        config: The vehicle and the world at the start of the run. By default it is the one that
            the file keeps, if it does. A state of the model's own that the file lacks is NaN.

    Returns:
        A run for each vehicle in the file, or none if it is not a run file.

    Raises:
        UserError: The file cannot be read, or its time does not move on.
    """
    path = user_path(source)
    if path.suffix.lower() != '.csv' or not path.is_file():
        return []
    table = read_table(path)
    if not _REQUIRED.issubset(table.names) or any(table.units):
        return []
    columns: dict[str, Any] = {name: table.column(name) for name in COLUMNS if name in table.names}
    given = None if config is None else load_config(config)
    annotations = read_annotations(table)
    runs = []
    for start, end in pairwise(_first_rows(table, columns['time'])):
        own = {name: values[start:end] for name, values in columns.items()}
        own['collided'] = own.get('collided', np.zeros(end - start)) > 0
        entries = {
            row - start: annotations[row] for row in range(start, end) if row in annotations
        }
        try:
            notes = notes_of(entries, own['time'], own['collided'])
            own_config = given or load_config(notes.parameters)
        except UserError as error:
            raise UserError(f'{path}: {error}') from None
        own_states = {
            name: table.column(name)[start:end] if name in table.names else own['x'] * np.nan
            for name in MODELS[own_config.model].own_states()
        }
        runs.append(
            Run(
                **own,
                diverged=False,
                config=own_config,
                own_states=own_states,
                events=notes.events,
                contacts=notes.contacts,
                route_marks=notes.route_marks,
            )
        )
    return runs


def as_run(source: Run | PathLike) -> Run:
    """Return a run as it is, and read one that is given as its file's path.

    Raises:
        UserError: The path is not that of a run file of one vehicle.
    """
    if not isinstance(source, str | os.PathLike):
        return source
    runs = read_runs(source)
    if len(runs) != 1:
        problem = f'has {len(runs)} vehicles; it must have one' if runs else 'is not a run file'
        raise UserError(f'{source} {problem}')
    return runs[0]


def _first_rows(table: Table, time: Array) -> list[int]:
    """The row in which each vehicle starts, and then the number of rows."""
    vehicles = table.column('vehicle') if 'vehicle' in table.names else np.zeros(len(table))
    is_same_vehicle = np.diff(vehicles) == 0
    stalled = np.flatnonzero(is_same_vehicle & (np.diff(time) <= 0))
    if stalled.size:
        raise UserError(f'{table.place(stalled[0] + 1)}: the time does not move on')
    return [0, *(np.flatnonzero(~is_same_vehicle) + 1).tolist(), len(table)]
