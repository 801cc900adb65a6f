"""Reading a run file back into a Run."""

import os
import re
from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from vehicle_sim.arrays import Array
from vehicle_sim.config.loading import ConfigSource, load_config
from vehicle_sim.errors import UserError
from vehicle_sim.files import PathLike, user_path
from vehicle_sim.formats.run_tables import read_annotations
from vehicle_sim.formats.tables import Table, read_table
from vehicle_sim.models import MODELS
from vehicle_sim.parameters.schema import Config
from vehicle_sim.simulation.run import COLUMNS, Run
from vehicle_sim.simulation.run_notes import CASE, RunNotes, notes_of

# The first release did not write `collided`.
_REQUIRED = frozenset(COLUMNS) - {'collided'}
# In bytes: this much of a run file holds its header and the numbers of its first row.
_HEAD_SIZE = 10_000


class RunFile:
    """A run file that has been read. It holds one vehicle, or each vehicle of a batch.

    Raises:
        UserError: A cell is wrong, or the time does not move on.
    """

    def __init__(self, table: Table) -> None:
        self._table = table
        self._vehicles: list[tuple[slice, dict[str, Any], RunNotes]] = []
        columns = {name: table.column(name) for name in COLUMNS if name in table.names}
        annotations = read_annotations(table)
        for start, end in pairwise(_first_rows(table, columns['time'])):
            own: dict[str, Any] = {name: values[start:end] for name, values in columns.items()}
            own['collided'] = own.get('collided', np.zeros(end - start)) > 0
            entries = {k - start: annotations[k] for k in range(start, end) if k in annotations}
            try:
                notes = notes_of(entries, own['time'], own['collided'])
            except UserError as error:
                raise UserError(f'{table.path}: {error}') from None
            self._vehicles.append((slice(start, end), own, notes))

    @staticmethod
    def read(source: PathLike) -> 'RunFile | None':
        """Read a file. Returns None if it is some other log."""
        path = user_path(source)
        if path.suffix.lower() != '.csv' or not path.is_file():
            return None
        table = read_table(path)
        return RunFile(table) if _REQUIRED.issubset(table.names) and not any(table.units) else None

    def kept_config(self) -> Config | None:
        """The config that the first vehicle was simulated with, if the file keeps it."""
        _, _, notes = self._vehicles[0]
        return self._load(notes.parameters) if notes.parameters or notes.case else None

    def runs(self, config: Config | None) -> list[Run]:
        """Each vehicle's run, with this config or else with the one that the file keeps."""
        table, runs = self._table, []
        for rows, columns, notes in self._vehicles:
            own_config = config or self._load(notes.parameters)
            own_states = {
                name: table.column(name)[rows] if name in table.names else columns['x'] * np.nan
                for name in MODELS[own_config.model].own_states()
            }
            runs.append(
                Run(
                    **columns,
                    diverged=False,
                    config=own_config,
                    own_states=own_states,
                    events=notes.events,
                    contacts=notes.contacts,
                    route_marks=notes.route_marks,
                )
            )
        return runs

    def _load(self, parameters: Mapping[str, Any]) -> Config:
        try:
            return load_config(parameters)
        except UserError as error:
            raise UserError(f'{self._table.path}: {error}') from None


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
    file = RunFile.read(source)
    return file.runs(None if config is None else load_config(config)) if file else []


def case_of(path: Path) -> int | None:
    """Return the number of the case that `evaluate` wrote this file for, if it did."""
    with path.open('rb') as file:
        match = re.match(rf'time,.*\n.* # {CASE}=(\d+)\s'.encode(), file.read(_HEAD_SIZE))
    return int(match[1]) if match else None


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
