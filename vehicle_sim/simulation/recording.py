"""The recorder, which makes a Run of what one vehicle of a world does."""

import struct
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import islice, starmap
from typing import Any

import numpy as np

from vehicle_sim.arrays import Array
from vehicle_sim.environment.traffic import RouteMark
from vehicle_sim.errors import UserError
from vehicle_sim.models.base import Model
from vehicle_sim.parameters.declaration import flatten
from vehicle_sim.progress import progress_bar
from vehicle_sim.simulation.agent import Agent
from vehicle_sim.simulation.changes import step_of
from vehicle_sim.simulation.contacts import Contact
from vehicle_sim.simulation.run import Run, recorded_fields
from vehicle_sim.simulation.schedule import Schedule
from vehicle_sim.simulation.world import World
from vehicle_sim.vehicle.commands import Kind
from vehicle_sim.vehicle.stepper import RawState

# How many states are turned into arrays at once.
CHUNK = 4096
# A time, the drive's kind, value and yaw rate, and the steering's kind and value.
_COMMAND_ROW = struct.Struct('6d')
_SPEEDS = Kind.SPEED, Kind.RAMPED_SPEED, Kind.SMOOTH_SPEED, Kind.FORWARD_SPEED
_ANGLES = Kind.ANGLE, Kind.RAMPED_ANGLE


class Recorder:
    """Records one vehicle of a world that has not stepped yet: its states, commands and events.

    Whoever steps the world calls `record_step` after each step, or hands all the states to
    `record_states`. The record's time goes on through a reset of the world.

    Attributes:
        first_state: The vehicle's state in the first row.
        last_state: Its state at the latest call of `record_step`.
        schedule: The commands, where they are known in advance and so need not be noted.
    """

    def __init__(self, world: World, agent: Agent) -> None:
        self._world, self._agent, self._config = world, agent, agent.config
        self.first_state = self.last_state = agent.vehicle.state
        self.schedule: Schedule | None = None
        self._unpacked: list[RawState] = [self.first_state]
        self._table = _StateTable(agent.model, 0, None)
        self._commands = bytearray()
        self._events: dict[float, dict[str, Any]] = {}
        self._contacts = list(agent.contacts)
        world.after_change.append(self._note_change)
        agent.on_contact.append(self._note_contact)
        self._marks: dict[tuple[str, int | None], list[RouteMark]] = defaultdict(list)
        world.watch_traffic(self._note_mark)

    @property
    def rows(self) -> int:
        """How many states have been recorded, the first included."""
        return self._table.rows + len(self._unpacked)

    def note_commands(self, time: float) -> None:
        """Note that the present commands hold from this time on. A batch's are not kept."""
        vehicle = self._agent.vehicle
        if vehicle.batch_size is None:
            drive, steering = vehicle.drive, vehicle.steering
            self._commands += _COMMAND_ROW.pack(
                time, drive.kind, drive.value, drive.yaw_rate, steering.kind, steering.value
            )

    def record_step(self) -> None:
        """Record the step that the world has just taken, with the commands that drove it."""
        self.note_commands(self._time_of(self.rows - 1))
        self.last_state = self._agent.vehicle.state
        self._unpacked.append(self.last_state)
        if len(self._unpacked) >= CHUNK:
            self._pack()

    def record_states(self, states: Iterable[RawState], steps: int, progress: bool) -> None:
        """Record a whole run, which is faster than step by step, and also takes a batch.

        Args:
            states: The state after each step. Taking the next one steps the world.
            steps: How many there are at most.
            progress: Whether to show a progress bar.
        """
        vehicles, remaining = self._agent.vehicle.batch_size, iter(states)
        self._table = _StateTable(self._agent.model, steps + 1, vehicles)
        self._pack()
        chunk = max(CHUNK // (vehicles or 1), 1)
        with progress_bar(steps, 'simulating', 'step', progress) as advance:
            while count := self._table.extend(islice(remaining, chunk)):
                advance(count)

    def fields(self) -> dict[str, Array]:
        """Return each recorded field of the state so far, as [row] or [row, vehicle]."""
        self._pack()
        return self._table.fields()

    def run(self, last_row: int | None = None) -> Run:
        """Return the run so far, or up to and including `last_row`."""
        rows = self.rows if last_row is None else min(last_row + 1, self.rows)
        fields = {name: values[:rows] for name, values in self.fields().items()}
        if rows < self._table.capacity and not self._agent.vehicle.batch_size:
            # The run should neither hold on to the spare rows nor share its own with later runs.
            fields = {name: values.copy() for name, values in fields.items()}
        rate, end = self._config.rate, self._time_of(rows - 1) + self._config.period / 2
        marks = (mark for own in self._marks.values() for mark in own if mark.time < end)
        return replace(
            Run.from_fields(self._config, fields),
            commands=self.schedule or self._noted_commands(),
            events={at: made for at, made in self._events.items() if step_of(at, rate) < rows - 1},
            contacts=tuple(c for c in self._contacts if c.time < end),
            route_marks=tuple(sorted(marks, key=lambda mark: mark.time)),
        )

    def _noted_commands(self) -> Schedule | None:
        """The speed, steering angle and yaw rate, with NaN where another kind of command held."""
        if not self._commands or self._agent.vehicle.batch_size:
            return None
        rows = np.frombuffer(bytes(self._commands), '6d')
        time, drive, speed, yaw_rate, steering, value = rows.T
        is_speed = np.isin(drive, _SPEEDS)
        turns = is_speed & self._agent.model.has_actuator('yaw_rate')
        columns = {
            'speed': np.where(is_speed, speed, np.nan),
            'steering_angle': np.where(np.isin(steering, _ANGLES), value, np.nan),
            'yaw_rate': np.select([steering == Kind.TURN, turns], [value, yaw_rate], np.nan),
        }
        return Schedule(time.copy(), {k: c for k, c in columns.items() if not np.isnan(c).all()})

    def _pack(self) -> None:
        if self._unpacked:
            self._table.extend(self._unpacked)
            self._unpacked = []

    def _time_of(self, row: int) -> float:
        return row * self._config.period_ns / 1e9

    def _note_contact(self, contact: Contact) -> None:
        # A contact that a change or a placement makes first shows in the next row.
        row = self._world.steps_taken + 1
        if contact.batch_index is not None and contact.time == 0:
            # The vehicle has become a batch, whose contacts take the place of its own.
            row, self._contacts = 0, [c for c in self._contacts if c.batch_index is not None]
        self._contacts.append(contact._replace(time=self._time_of(row)))

    def _note_mark(self, mark: RouteMark) -> None:
        marks = self._marks[mark.obstacle, mark.batch_index]
        # A change of one obstacle repeats the marks of all.
        if not marks or marks[-1][2:] != mark[2:]:
            marks.append(mark)

    def _note_change(self, names: set[str], changes: Mapping[str, Any]) -> None:
        row, time = self._world.steps_taken, self._world.event_time
        if time is None and not names:
            return
        # An event keeps the time that it was given, unless it was late or follows a reset.
        if time is None or step_of(time, self._config.rate) != row:
            time = self._time_of(row)
        if time in self._events:
            later = dict(flatten(changes))
            earlier = {name: v for name, v in flatten(self._events[time]) if name not in later}
            changes = {**earlier, **later}
        self._events[time] = dict(changes)


class _StateTable:
    """The recorded fields of a row of states, in one array."""

    def __init__(self, model: Model, capacity: int, vehicles: int | None) -> None:
        self._names = recorded_fields(model)
        self._state_size = len(model.state_type._fields)
        self._places = [model.state_type._fields.index(name) for name in self._names]
        self.rows = 0
        # [row, field] or [row, field, vehicle], laid out so that what is written together is near.
        self._values: Array = (
            np.empty((capacity, len(self._names), vehicles))
            if vehicles
            else np.empty((capacity, len(self._names)), order='F')
        )

    @property
    def capacity(self) -> int:
        return len(self._values)

    def fields(self) -> dict[str, Array]:
        return dict(zip(self._names, self._values[: self.rows].swapaxes(0, 1), strict=True))

    def extend(self, states: Iterable[RawState]) -> int:
        """Append these states, and return how many there were."""
        first = self.rows
        if self._values.ndim == 2:
            self._append_rows(self._as_rows(states))
        else:
            for state in states:
                for field, place in zip(self._values[self.rows], self._places, strict=True):
                    field[:] = state[place]
                self.rows += 1
        return self.rows - first

    def _as_rows(self, states: Iterable[RawState]) -> Array:
        # Packing is faster than letting NumPy convert the tuples.
        try:
            packed = b''.join(starmap(struct.Struct(f'{self._state_size}d').pack, states))
        except struct.error:
            raise UserError('the controller gave arrays, but not in its first answer') from None
        return np.frombuffer(packed).reshape(-1, self._state_size)[:, self._places]

    def _append_rows(self, rows: Array) -> None:
        end = self.rows + len(rows)
        if end > self.capacity:
            earlier = self._values[: self.rows]
            self._values = np.empty((2 * end, len(self._names)), order='F')
            self._values[: self.rows] = earlier
        self._values[self.rows : end] = rows
        self.rows = end
