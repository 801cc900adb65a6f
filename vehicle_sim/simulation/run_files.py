"""Reading a run file back into a Run."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np

from vehicle_sim.arrays import Array
from vehicle_sim.config.loading import ConfigSource, load_config
from vehicle_sim.errors import UserError
from vehicle_sim.files import PathLike, user_path
from vehicle_sim.formats.run_tables import Annotations, read_annotations
from vehicle_sim.formats.tables import Table, read_table
from vehicle_sim.models import MODELS
from vehicle_sim.parameters.schema import Config
from vehicle_sim.simulation.run import COLUMNS, Run

# The first release did not write `collided`.
_REQUIRED = frozenset(COLUMNS) - {'collided'}


def read_runs(source: PathLike, config: ConfigSource = None) -> list[Run]:
    """Read what `Run.write_csv` wrote, with its events.

    A run file holds neither the parameters nor the commands, nor whether the vehicle diverged.

    Args:
        source: A file, which may also be some other log.
        config: The vehicle and the world at the start of the run. A state of the model's own that
            the file lacks is NaN.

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
    config = load_config(config)
    columns = {'collided': np.zeros(len(table))}
    columns.update(dict.fromkeys(MODELS[config.model].own_states(), np.full(len(table), np.nan)))
    columns.update((n, table.column(n)) for n in (*COLUMNS, *columns) if n in table.names)
    annotations = read_annotations(table)
    runs = []
    for start, end in pairwise(_first_rows(table, columns['time'])):
        own = {row - start: annotations[row] for row in range(start, end) if row in annotations}
        runs.append(_run_of(config, {n: values[start:end] for n, values in columns.items()}, own))
    return runs


def _first_rows(table: Table, time: Array) -> list[int]:
    """The row in which each vehicle starts, and then the number of rows."""
    vehicles = table.column('vehicle') if 'vehicle' in table.names else np.zeros(len(table))
    is_same_vehicle = np.diff(vehicles) == 0
    stalled = np.flatnonzero(is_same_vehicle & (np.diff(time) <= 0))
    if stalled.size:
        raise UserError(f'{table.place(stalled[0] + 1)}: the time does not move on')
    return [0, *(np.flatnonzero(~is_same_vehicle) + 1).tolist(), len(table)]


def _run_of(config: Config, columns: Mapping[str, Array], annotations: Annotations) -> Run:
    shared: dict[str, Any] = {name: columns[name] for name in COLUMNS}
    shared['collided'] = columns['collided'] > 0
    return Run(
        **shared,
        diverged=False,
        config=config,
        own_states={name: values for name, values in columns.items() if name not in COLUMNS},
        events={float(columns['time'][row]): dict(each) for row, each in annotations.items()},
    )
