"""The result of a simulation."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from vehicle_sim.arrays import Array
from vehicle_sim.config.derivation import ON_STEP, with_changes
from vehicle_sim.config.loading import load_config
from vehicle_sim.environment.traffic import RouteMark
from vehicle_sim.files import PathLike
from vehicle_sim.formats.run_tables import write_run_table
from vehicle_sim.models import make_model
from vehicle_sim.models.base import Model
from vehicle_sim.models.state import State
from vehicle_sim.parameters.declaration import flatten
from vehicle_sim.parameters.schema import Config
from vehicle_sim.parameters.world import is_shape_key
from vehicle_sim.simulation.changes import Events, step_of
from vehicle_sim.simulation.contacts import Contact, contacts_in
from vehicle_sim.simulation.run_notes import RunNotes, annotations_of
from vehicle_sim.simulation.schedule import Schedule

COLUMNS = (
    'time', 'x', 'y', 'yaw', 'vx', 'vy', 'yaw_rate', 'steering_angle', 'slip_angle', 'ax', 'ay',
    'collided',
)  # fmt: skip
_AT_REST = 1e-3

_Record = TypeVar('_Record', Contact, RouteMark)


def recorded_fields(model: Model) -> tuple[str, ...]:
    """Return the fields of a state that a run is made from."""
    return *(name for name in COLUMNS if name in State._fields), 'diverged', *model.own_states()


def slip_angle(model: Model, vx: Array, vy: Array, yaw_rate: Array) -> Array:
    """Return the slip angle at the center of gravity, from base_link's velocity."""
    slip = yaw_rate * model.cg_ahead
    slip += vy
    # atan(vy / vx), and 0 at rest, where what is left of vy has no direction.
    slip[(np.abs(slip) < _AT_REST) & (np.abs(vx) < _AT_REST)] = 0.0
    np.negative(slip, out=slip, where=vx < 0)
    return np.arctan2(slip, np.abs(vx), out=slip)


@dataclass(frozen=True, eq=False)
class Run:
    """A drive, with a row per step from time 0. In a batch, all but `time` is [vehicle, step].

    `run['x']` is `run.x`, and `run[i]` is one vehicle of a batch. Units are SI and radians.

    Attributes:
        x, y, yaw: Of base_link in map. The yaw is unwrapped.
        vx, vy, yaw_rate: Of base_link, in the body frame.
        slip_angle, ax, ay: Of the center of gravity, in the body frame.
        collided: Whether the vehicle touches something that it has collided with.
        diverged: Whether the vehicle diverged and was stopped; one per vehicle in a batch.
        config: The parameters at the start.
        own_states: Further columns, for the states that the model has of its own.
        commands: What was commanded, if that is known.
        events: The live changes of parameters that were made, by time.
        contacts: Each contact: with what, and who was moving toward the other.
        route_marks: When the moving obstacles set off and waited; see TrafficHistory.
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
    collided: NDArray[np.bool_]
    diverged: Any
    config: Config = field(repr=False)
    own_states: dict[str, Array] = field(default_factory=dict)
    commands: Schedule | None = field(default=None, repr=False)
    events: Events = field(default_factory=dict)
    contacts: tuple[Contact, ...] = ()
    route_marks: tuple[RouteMark, ...] = field(default=(), repr=False)

    @classmethod
    def from_fields(cls, config: Config, fields: Mapping[str, Array]) -> 'Run':
        """Make a run from an array for each of `recorded_fields`: [step] or [step, vehicle]."""
        model = make_model(config)
        columns: dict[str, Any] = {name: fields[name].T for name in COLUMNS if name in fields}
        columns['collided'] = columns['collided'] > 0
        return cls(
            time=np.arange(len(fields['x'])) * config.period_ns / 1e9,
            slip_angle=slip_angle(model, fields['vx'], fields['vy'], fields['yaw_rate']).T,
            diverged=fields['diverged'][-1] > 0,
            config=config,
            own_states={name: fields[name].T for name in model.own_states()},
            **columns,
        )

    def row_at(self, time: float) -> int:
        """Return the first row at or after a time in seconds, or the number of rows if none is.

        An event at that time is made between this row and the next.
        """
        period = self.time[1] - self.time[0] if len(self.time) > 1 else self.config.period
        if math.isclose(period, self.config.period):
            # A world counts in steps of the exact rate, and rounds only their times.
            time = step_of(time, self.config.rate) * self.config.period
        return int(self.time.searchsorted(time - ON_STEP * period))

    def state_at(self, row: Any) -> State:
        """Return what the run holds of the state in a row, or in a slice of rows."""
        state = make_model(self.config).state_type()
        return state._replace(
            **{n: c[..., row] for n, c in self.columns().items() if n in state._fields}
        )

    def commanded(self, name: str) -> Array | None:
        """Return a command, such as `speed`, as it stood at each row; NaN before the first.

        None if it was never given, or if a controller gave it to a batch.
        """
        if self.commands is None or name not in self.commands.columns:
            return None
        starts = self.commands.time - ON_STEP * self.config.period
        rows = starts.searchsorted(self.time, 'right') - 1
        return np.where(rows >= 0, self.commands.columns[name][rows].T, np.nan)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Restore a pickled run. One from an earlier release lacks the fields added since."""
        added = {'collided': np.zeros(state['x'].shape, bool), 'own_states': {}, 'events': {}}
        vars(self).update({**added, **state, 'config': load_config(state['config'])})
        if 'contacts' not in state:
            vars(self)['contacts'] = contacts_in(self.time, self.collided)

    def __getattr__(self, name: str) -> Any:
        # Not through self, which is still empty while it is unpickled.
        own_states = vars(self).get('own_states', {})
        if name not in own_states:
            raise AttributeError(f'a Run has no {name}')
        return own_states[name]

    @property
    def batch_size(self) -> int | None:
        """How many vehicles it has, or None if it is no batch."""
        return len(self.x) if self.x.ndim == 2 else None

    def __getitem__(self, key: str | int) -> Any:
        if isinstance(key, str):
            return self.columns()[key]
        if self.batch_size is None:
            raise TypeError('only a batch can be indexed by vehicle')
        own = {name: getattr(self, name)[key] for name in (*COLUMNS[1:], 'diverged')}
        own['own_states'] = {name: column[key] for name, column in self.own_states.items()}
        if self.commands:
            columns = {
                n: c[:, key] if c.ndim == 2 else c for n, c in self.commands.columns.items()
            }
            own['commands'] = Schedule(self.commands.time, columns)
        vehicle = range(self.batch_size)[key]
        own['events'] = {time: _values_of(each, vehicle) for time, each in self.events.items()}
        own['contacts'] = _of_vehicle(self.contacts, vehicle)
        own['route_marks'] = _of_vehicle(self.route_marks, vehicle)
        given = self.config.given.items()
        picked = {name: value[key] for name, value in given if isinstance(value, np.ndarray)}
        return replace(self, config=with_changes(self.config, picked), **own)

    def vehicles(self) -> 'Iterable[Run]':
        """Return the run of each vehicle of a batch, or else only this run."""
        return (self[k] for k in range(self.batch_size)) if self.batch_size else [self]

    def columns(self) -> dict[str, Array]:
        """Return every column by name, in the order of a run file."""
        return {name: getattr(self, name) for name in COLUMNS} | self.own_states

    def first_rows(self, count: int) -> 'Run':
        """Return the run as it was after so many rows, with the events and commands up to then."""
        if count >= len(self.time):
            return self
        cut = {name: getattr(self, name)[..., :count] for name in COLUMNS}
        cut['own_states'] = {name: each[..., :count] for name, each in self.own_states.items()}
        if self.commands:
            given = self.commands.time <= self.time[count - 1] + ON_STEP * self.config.period
            columns = {name: each[given] for name, each in self.commands.columns.items()}
            cut['commands'] = Schedule(self.commands.time[given], columns) if given.any() else None
        events = {at: each for at, each in self.events.items() if self.row_at(at) < count - 1}
        # A vehicle that has diverged stands from then on.
        stands = ~np.any([each[..., count - 1 :] for each in (self.vx, self.yaw_rate)], (0, -1))
        end = self.time[count - 1] + ON_STEP * self.config.period
        cut['contacts'] = tuple(each for each in self.contacts if each.time <= end)
        cut['route_marks'] = tuple(each for each in self.route_marks if each.time <= end)
        return replace(self, events=events, diverged=self.diverged & stands, **cut)

    def write_csv(
        self, path: PathLike, with_parameters: bool = False, case: int | None = None
    ) -> None:
        """Write a run file, with twelve significant digits.

        A batch gets a first column, `vehicle`. A run with events or moving obstacles gets a last
        column, `events`.

        Args:
            path: The file to write.
            with_parameters: Whether that column also keeps the parameters that were given, so that
                the file can be scored and drawn with no config.
            case: The number of the evaluation's case that this is the run of, to keep there too.
        """
        annotations = []
        for vehicle in range(self.batch_size) if self.batch_size else [None]:
            given = _values_of(self.config.given, vehicle) if with_parameters else {}
            events = {time: _values_of(each, vehicle) for time, each in self.events.items()}
            contacts = _of_vehicle(self.contacts, vehicle)
            marks = _of_vehicle(self.route_marks, vehicle)
            annotations.append(
                annotations_of(RunNotes(given, events, contacts, marks, case), self.row_at)
            )
        write_run_table(path, self.columns(), annotations)


def _of_vehicle(records: Iterable[_Record], vehicle: int | None) -> tuple[_Record, ...]:
    """The records that hold for one vehicle of a batch, as if it had been alone."""
    own = (each for each in records if each.batch_index in (None, vehicle))
    return tuple(each._replace(batch_index=None) for each in own)


def _values_of(values: Mapping[str, Any], vehicle: int | None) -> dict[str, Any]:
    """The parameters of one vehicle of a batch, in which each may have a value for every one."""
    return {
        name: value[vehicle] if _is_batch(name, value) and vehicle is not None else value
        for name, value in flatten(values)
    }


def _is_batch(name: str, value: Any) -> bool:
    is_list = isinstance(value, np.ndarray | list | tuple) and np.asarray(value).dtype.kind in 'if'
    return is_list and bool(np.size(value)) and np.ndim(value) == 1 and not is_shape_key(name)
