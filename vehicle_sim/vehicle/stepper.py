"""One step of time: commands pass the delays, and the physics runs in stable pieces."""

import math
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from vehicle_sim.arrays import Numbers
from vehicle_sim.errors import UserError
from vehicle_sim.models.base import Conditions, Model
from vehicle_sim.parameters.schema import Config
from vehicle_sim.vehicle.commands import DriveCommand, SteeringCommand
from vehicle_sim.vehicle.delays import Command, delay_line, split_step
from vehicle_sim.vehicle.kernels import NUMERIC_ERRORS, kernels_for
from vehicle_sim.vehicle.physics import diverged_state

# The fields of a State in a plain tuple, since making the named one costs a tenth of a step.
RawState = tuple[Any, ...]


def conditions_of(config: Config, ground: tuple[Numbers, ...]) -> Conditions:
    """Return the friction and the forces. `ground` multiplies the friction under each axle."""
    push = config.disturbance
    friction = tuple(config.road_friction * share for share in ground)
    return Conditions(friction, push.force_x, push.force_y, push.yaw_moment)


class Stepper:
    """Holds the commands that are still on their way, and the `conditions` to drive in."""

    def __init__(self, config: Config, batch: bool = False, previous: 'Stepper | None' = None):
        self.kernels = kernels_for(config, batch)
        model = self.kernels.model
        self.set_conditions(conditions_of(config, (1.0,) * len(model.axles)))
        # What a plug-in's equation has last raised, which counts as divergence.
        self.equation_error = ''
        self._batch = batch
        self._period = config.period
        self._can_be_stiff = type(model).fastest_pole is not Model.fastest_pole
        steering_delay = config.steering.delay if model.uses('steering.delay') else 0.0
        self._delayed = bool(np.any(config.drive.delay) or np.any(steering_delay))
        self._segments = split_step(config.period, config.drive.delay, steering_delay)
        drives: list[Command] = [DriveCommand()]
        steerings: list[Command] = [SteeringCommand()]
        if previous:
            drives, steerings = previous._recent()
        self._undelayed: tuple[Command, Command] = drives[0], steerings[0]
        self._drive_line = delay_line(drives, [s.drive_age for s in self._segments])
        self._steering_line = delay_line(steerings, [s.steering_age for s in self._segments])

    def set_conditions(self, conditions: Conditions) -> None:
        """Drive with this friction and these outside forces from the next step on."""
        self.conditions = conditions
        forces = conditions.force_x, conditions.force_y, conditions.yaw_moment
        self._pushed = any(type(force) is not float or force for force in forces)

    def step(self, state: RawState, drive: Command, steering: Command) -> RawState:
        """Return the state one period later, given the commands that are sent now."""
        try:
            if self._delayed:
                return self._delayed_step(state, drive, steering)
            self._undelayed = drive, steering
            return self._whole_step(state, drive, steering)
        except UserError:
            raise
        except NUMERIC_ERRORS as error:
            model = self.kernels.model
            if model.is_shipped:
                raise
            self.equation_error = str(error)
            before = model.state_type._make(state)
            return diverged_state(model, before, before)

    def _delayed_step(self, state: RawState, drive: Command, steering: Command) -> RawState:
        self._drive_line.push(drive)
        self._steering_line.push(steering)
        if len(self._segments) == 1 and not self._batch:
            _, drive_age, steering_age = self._segments[0]
            return self._whole_step(
                state, self._drive_line[drive_age], self._steering_line[steering_age]
            )
        before = state
        for segment in self._segments:
            drive = self._drive_line[segment.drive_age]
            steering = self._steering_line[segment.steering_age]
            if len(self._segments) == 1:
                run = partial(self._whole_step, state)
            else:
                ending = before if segment is self._segments[-1] else None
                run = partial(self._in_pieces, state, segment.duration, ending)
            state = _for_each_kind(run, drive, steering) if self._batch else run(drive, steering)
        return state

    def _recent(self) -> tuple[list[Command], list[Command]]:
        if self._delayed:
            return self._drive_line.recent(), self._steering_line.recent()
        return [self._undelayed[0]], [self._undelayed[1]]

    def _whole_step(self, state: RawState, drive: Command, steering: Command) -> RawState:
        kernels = self.kernels[drive[0], steering[0], self._pushed]
        if self._can_be_stiff:
            pieces = kernels.pieces(drive, steering, self.conditions, state, self._period)
            if (np.max(pieces) if self._batch else pieces) > 1:
                return self._in_pieces(state, self._period, state, drive, steering)
        return kernels.whole_step(drive, steering, self.conditions, state)

    def _in_pieces(
        self,
        state: RawState,
        duration: Numbers,
        before: RawState | None,
        drive: Command,
        steering: Command,
    ) -> RawState:
        """Advance by `duration`, and finish the step that began at `before` if that is given."""
        kernels = self.kernels[drive[0], steering[0], self._pushed]
        conditions = self.conditions
        pieces = 1
        if self._can_be_stiff:
            pieces = kernels.pieces(drive, steering, conditions, state, duration)
        if self._batch:
            # Each vehicle keeps its own count. Those with fewer pieces idle through the first.
            count = np.maximum(np.ceil(pieces), 1)
            for left in range(int(count.max()), 0, -1):
                piece: Numbers = np.where(left <= count, duration / count, 0.0)
                state = kernels.advance(drive, steering, conditions, state, piece, piece * left)
        else:
            count = math.ceil(pieces) or 1
            piece = float(duration) / count
            for left in range(count, 0, -1):
                state = kernels.advance(drive, steering, conditions, state, piece, piece * left)
        if before is None:
            return state
        return kernels.finish(drive, steering, conditions, state, before)


def _for_each_kind(run: partial[RawState], drive: Command, steering: Command) -> RawState:
    """While a new kind of command has reached only some of a batch, run both and pick."""
    merged: RawState = ()
    for drive_kind, steering_kind in product(_kinds(drive[0]), _kinds(steering[0])):
        state = run((drive_kind, *drive[1:]), (steering_kind, *steering[1:]))
        if merged:
            mine = (drive[0] == drive_kind) & (steering[0] == steering_kind)
            state = tuple(np.where(mine, *pair) for pair in zip(state, merged, strict=True))
        merged = state
    return merged


def _kinds(kind: Numbers) -> list[int]:
    if not isinstance(kind, np.ndarray):
        return [int(kind)]
    lowest, highest = int(kind.min()), int(kind.max())
    return [lowest] if lowest == highest else np.unique(kind).astype(int).tolist()
