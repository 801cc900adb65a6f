"""The result of a simulation."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from vehicle_sim.arrays import Array
from vehicle_sim.files import PathLike, replacing
from vehicle_sim.models import make_model
from vehicle_sim.models.base import Model
from vehicle_sim.parameters.schema import Config
from vehicle_sim.vehicle.config import with_changes
from vehicle_sim.vehicle.state import State

# The leading fields of State that a run is made from.
RECORDED = State._fields.index('diverged') + 1
COLUMNS = (
    'time', 'x', 'y', 'yaw', 'vx', 'vy', 'yaw_rate', 'steering_angle', 'slip_angle', 'ax', 'ay',
)  # fmt: skip
_ROWS_PER_WRITE = 4096
_AT_REST = 1e-3


def slip_angle(model: Model, vx: Array, vy: Array, yaw_rate: Array) -> Array:
    """At the center of gravity, from base_link's velocity. In place, since a batch is large."""
    slip = yaw_rate * model.cg_ahead
    slip += vy
    # atan(vy / vx), and 0 at rest, where what is left of vy has no direction.
    slip[(np.abs(slip) < _AT_REST) & (np.abs(vx) < _AT_REST)] = 0.0
    np.negative(slip, out=slip, where=vx < 0)
    return np.arctan2(slip, np.abs(vx), out=slip)


@dataclass(frozen=True, eq=False)
class Run:
    """A row per step from time 0. In a batch every array but `time` is [vehicle, step].

    Pose and velocities are base_link's; slip angle and accelerations are the center of gravity's.
    `run['x']` is `run.x`, and `run[i]` is one vehicle of a batch.
    """

    time: Array
    x: Array
    y: Array
    yaw: Array
    vx: Array
    vy: Array
    yaw_rate: Array
    steering_angle: Array
    slip_angle: Array
    ax: Array
    ay: Array
    # Whether the vehicle diverged and was stopped; one per vehicle in a batch.
    diverged: Any
    config: Config = field(repr=False)

    @classmethod
    def from_states(cls, config: Config, states: Array) -> 'Run':
        """From an array that is [step, field of State] or [step, field of State, vehicle]."""
        state = State(*np.moveaxis(states, 1, 0))
        columns = {name: getattr(state, name).T for name in COLUMNS if name in State._fields}
        return cls(
            time=np.arange(len(states)) * config.period_ns / 1e9,
            slip_angle=slip_angle(make_model(config), state.vx, state.vy, state.yaw_rate).T,
            diverged=state.diverged[-1] > 0,
            config=config,
            **columns,
        )

    @property
    def batch_size(self) -> int | None:
        return len(self.x) if self.x.ndim == 2 else None

    def __getitem__(self, key: str | int) -> Any:
        if isinstance(key, str):
            return self.columns()[key]
        if self.batch_size is None:
            raise TypeError('only a batch can be indexed by vehicle')
        own = {name: getattr(self, name)[key] for name in (*COLUMNS[1:], 'diverged')}
        given = self.config.given.items()
        picked = {name: value[key] for name, value in given if isinstance(value, np.ndarray)}
        return replace(self, config=with_changes(self.config, picked), **own)

    def columns(self) -> dict[str, Array]:
        return {name: getattr(self, name) for name in COLUMNS}

    def write_csv(self, path: PathLike) -> None:
        """Twelve significant digits. A batch gets a first column, `vehicle`."""
        with replacing(path) as draft:
            self._write(draft)

    def _write(self, path: Path) -> None:
        row = ','.join(['%.12g'] * len(COLUMNS)) + '\n'
        with path.open('w', encoding='utf-8') as file:
            file.write(('vehicle,' if self.batch_size else '') + ','.join(COLUMNS) + '\n')
            for vehicle in range(self.batch_size or 1):
                line = f'{vehicle},{row}' if self.batch_size else row
                columns = [c[vehicle] if c.ndim == 2 else c for c in self.columns().values()]
                for start in range(0, len(self.time), _ROWS_PER_WRITE):
                    # Adding zero turns -0 into 0.
                    block = np.column_stack([c[start : start + _ROWS_PER_WRITE] for c in columns])
                    file.write(line * len(block) % tuple((block + 0.0).ravel().tolist()))
