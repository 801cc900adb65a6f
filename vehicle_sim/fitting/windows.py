"""The error of trial parameters over short windows of a log, all simulated as one batch.

Over a whole log, a poor guess spins the car once and the rest of the error means nothing. Each
window starts afresh from the measured state, and runs for a while before it counts.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from vehicle_sim.arrays import Array
from vehicle_sim.errors import UserError
from vehicle_sim.fitting.planning import DRIFTS
from vehicle_sim.fitting.preparation import FED_COLUMNS, STANDSTILL, Stretch, speed_column
from vehicle_sim.fitting.replay import Feed, LogRow, history_steps, observed, replay
from vehicle_sim.fitting.sensors import low_passed, reading_error, shifted
from vehicle_sim.fitting.starting import traits_of, with_values
from vehicle_sim.logs.channels import COMMANDS, POSE_INTEGRALS, WHEEL_SPEEDS
from vehicle_sim.logs.signals import rms
from vehicle_sim.models import make_model
from vehicle_sim.parameters.schema import PARAMETERS, Config

# In seconds. Errors are averaged over a block, which saves memory and tames noisy inputs.
BLOCK = 0.04
# In blocks: the part of a window that counts, what is run before it, and what is run after it
# for the sake of channels that lead.
SCORED_BLOCKS = 50
LEAD_IN_BLOCKS = 20
TAIL_BLOCKS = 8
# How many windows the rough search uses at most.
ROUGH_WINDOWS = 60
# Tires are not fitted below this share of the usual speed. Near standstill they show nothing of
# themselves, and take many sub-steps.
MIN_SPEED_SHARE = 0.2
# How many vehicles are simulated in one batch. A wider one leaves the processor's cache.
BATCH_WIDTH = 4096
_INPUTS = frozenset({*COMMANDS, *WHEEL_SPEEDS, *FED_COLUMNS.values(), 'steering_jumps'})


@dataclass(frozen=True, eq=False)
class Windows:
    """The driving of one stage, cut into windows.

    Attributes:
        config: The vehicle, but for the values that are tried.
        feed: Which inputs are the log's commands.
        stretches: The driving.
        outputs: The channels that are compared.
        advance: Is called after each batch, to show progress.
        max_windows: If given, only so many windows are used, evenly spread.
    """

    config: Config
    feed: Feed
    stretches: list[Stretch]
    outputs: tuple[str, ...]
    advance: Callable[[int], object]
    max_windows: int | None = None

    @property
    def period(self) -> float:
        """The length of a step, in seconds."""
        return self.stretches[0].period

    def rough(self) -> 'Windows':
        """Return fewer windows with longer steps, to get near the answer cheaply."""
        thinned = [stretch.thinned(self._steps_per_block) for stretch in self.stretches]
        return replace(self, stretches=thinned, max_windows=ROUGH_WINDOWS)

    @cached_property
    def measured(self) -> dict[str, Array]:
        """Each output as [window, block], with NaN where it does not count."""
        found = {}
        # At the end of a stretch, a channel that lags has run out.
        stop = self._windows[:, 2:]
        is_at_end = self._indices[:, :: self._steps_per_block] >= stop - self._tail_steps
        for name in self.outputs:
            values = self._columns[name]
            if POSE_INTEGRALS.get(name) in self._columns:
                # The pose's own differences, which `compared` sums to the pose again.
                values = np.gradient(self._columns[POSE_INTEGRALS[name]], self.period)
            found[name] = np.where(is_at_end, np.nan, self._in_blocks(values))
        return found

    @cached_property
    def speed(self) -> Array:
        """The speed as [window, block]."""
        return self._in_blocks(self._columns[speed_column(self._columns)])

    def size_of(self, name: str) -> float:
        """Return the RMS of an output, in the form in which its errors are fitted."""
        return rms(self.compared(name, self.measured[name]))

    def _in_blocks(self, column: Array) -> Array:
        return column[self._indices].reshape(len(self._windows), SCORED_BLOCKS, -1).mean(axis=2)

    def errors(self, trials: Mapping[str, Array]) -> dict[str, Array]:
        """Simulate trials, and compare what the sensors would read with what they did.

        Args:
            trials: For each unknown, its value in each trial.

        Returns:
            The error of each output, as [trial, window, block].
        """
        # Trials that differ only in how the outputs are read share one run.
        acting = [name for name in trials if name.partition('.')[0] not in self.outputs]
        count = len(next(iter(trials.values())))
        table = np.column_stack([np.zeros(count), *(trials[name] for name in acting)])
        runs, run_of_trial = np.unique(table, axis=0, return_inverse=True)
        first = {name: values[0] for name, values in trials.items()}
        simulated = self._simulated(dict(zip(acting, runs.T[1:], strict=True)), len(runs), first)
        errors = {name: np.empty((count, *self.speed.shape)) for name in self.outputs}
        seconds = self._steps_per_block * self.period
        scored = slice(self._lead_in, self._lead_in + SCORED_BLOCKS)
        for trial, run in enumerate(run_of_trial.ravel()):
            values = {name: tried[trial] for name, tried in trials.items()}
            for name in self.outputs:
                lag, rows = (values.get(f'{name}.{n}', 0.0) / seconds for n in ('lag', 'filter'))
                reading = low_passed(shifted(simulated[name][run], -lag), rows)[:, scored]
                turning: Any = 0.0
                if name == 'vy':
                    turning = shifted(simulated['yaw_rate'][run], -lag)[:, scored]
                reading = reading + reading_error(name, values, self.speed, turning)
                errors[name][trial] = self.compared(name, reading - self.measured[name])
        return errors

    def compared(self, name: str, error: Array) -> Array:
        """Return an error in the form that is fitted, with zero where it does not count."""
        counts, error = np.isfinite(self.measured[name]), np.nan_to_num(error)
        if name == 'vy':
            # As an angle, or fast driving would outweigh the bends.
            speed = np.abs(self.speed)
            error = error / np.maximum(speed, max(np.median(speed) / 2, STANDSTILL))
        if POSE_INTEGRALS.get(name) in self._columns:
            # The error of the pose itself, from the starting pose that suits each window best.
            error = np.cumsum(error, axis=1) * counts * BLOCK
            error -= (error.sum(axis=1) / np.maximum(counts.sum(axis=1), 1))[:, None]
        return error * counts

    def _simulated(
        self, runs: Mapping[str, Array], count: int, first: Mapping[str, float]
    ) -> dict[str, Array]:
        """Each output as [run, window, block], with the lead-in and the tail.

        `runs` has each unknown's value in `count` runs, and `first` that in the first trial.
        """
        columns = dict(self._columns)
        # For each input whose lag is tried: a row for each lag, and the row that each run reads.
        lagged_inputs = {}
        if 'vy' in columns:
            speed = columns[speed_column(columns)]
            columns['vy'] = columns['vy'] - reading_error('vy', first, speed, columns['yaw_rate'])
        for name in FED_COLUMNS:
            if f'{name}.lag' in runs:
                lags, which = np.unique(runs[f'{name}.lag'] / self.period, return_inverse=True)
                lagged = np.array([shifted(columns[FED_COLUMNS[name]], lag) for lag in lags])
                lagged_inputs[FED_COLUMNS[name]] = lagged, which
        shape = (count, len(self._windows), self._steps // self._steps_per_block)
        blocks = {name: np.empty(shape) for name in self.outputs}
        # The slowest vehicle sets a batch's sub-steps, so windows of like speed go together.
        order = np.argsort(np.abs(self.speed).min(axis=1))
        for chosen in np.array_split(order, math.ceil(len(order) * count / BATCH_WIDTH)):
            values = {
                name: np.repeat(tried, len(chosen)) if np.ptp(tried) else tried[0]
                for name, tried in runs.items()
            }
            config = self._configured(values, np.tile(chosen, count))
            rows = self._rows(columns, lagged_inputs, values, chosen, count, history_steps(config))
            for name, sums in self._run(config, rows, count * len(chosen)).items():
                blocks[name][:, chosen] = sums.T.reshape(count, len(chosen), -1)
            self.advance(1)
        return blocks

    def _configured(self, values: Mapping[str, Any], windows: Any) -> Config:
        changes = {name: value for name, value in values.items() if name in PARAMETERS}
        for name, drift in DRIFTS.items():
            if drift.name in values:
                share_to_come = np.linspace(1, 0, len(self._windows))[windows]
                changes[name] = changes[name] * np.exp(values[drift.name] * share_to_come)
        changes.update(self.feed.ideal_actuators(), rate=1 / self.period)
        # Without tires, only the pose is integrated, and that is not compared.
        changes['integrator'] = 'rk4' if self._fits_tires else 'euler'
        return with_values(self.config, changes)

    def _run(self, config: Config, rows: Iterator[LogRow], width: int) -> dict[str, Array]:
        model = make_model(config)
        blocks = self._steps // self._steps_per_block
        sums = {name: np.zeros((blocks, width)) for name in self.outputs}
        with np.errstate(all='ignore'):
            states = replay(config, self.feed, rows, batch=True)
            next(states)
            for step, state in enumerate(states):
                for name, total in sums.items():
                    total[step // self._steps_per_block] += observed(model, state, name)
        return {name: np.nan_to_num(total / self._steps_per_block) for name, total in sums.items()}

    def _rows(
        self,
        columns: Mapping[str, Array],
        lagged_inputs: Mapping[str, tuple[Array, Any]],
        values: Mapping[str, Any],
        chosen: Any,
        count: int,
        history: int,
    ) -> Iterator[LogRow]:
        """The log's row at each step of the `chosen` windows, repeated for `count` runs."""
        origin, begin, stop = np.tile(self._windows[chosen], (count, 1)).T
        offset = values.get('steering_angle.offset', 0)
        scale = values.get('steering_angle.scale', 1)
        for step in range(-history, self._steps + 1):
            index = np.minimum(np.maximum(begin + step, origin), stop - 1)
            row = {n: c[index] for n, c in columns.items() if step <= 0 or n in _INPUTS}
            for name, (lagged, which) in lagged_inputs.items():
                row[name] = lagged[np.repeat(which, len(chosen)), index]
            if 'fed_steering' in row:
                row['fed_steering'] = (row['fed_steering'] - offset) * scale
            yield row

    @property
    def _steps_per_block(self) -> int:
        return max(round(BLOCK / self.period), 1)

    @property
    def _tail_steps(self) -> int:
        return TAIL_BLOCKS * self._steps_per_block

    @property
    def _steps(self) -> int:
        # A lone output cannot lead another, so it needs no tail.
        tail = TAIL_BLOCKS if len(self.outputs) > 1 else 0
        return (self._lead_in + SCORED_BLOCKS + tail) * self._steps_per_block

    @property
    def _fits_tires(self) -> bool:
        return bool(traits_of(self.config.model).tires)

    @property
    def _lead_in(self) -> int:
        """In blocks. A sideways speed that has to be guessed takes longer to be forgotten."""
        guessed = self._fits_tires and not {'vy', 'slip_angle'} & set(self.outputs)
        return LEAD_IN_BLOCKS * (2 if guessed else 1)

    @cached_property
    def _columns(self) -> dict[str, Array]:
        """All stretches, end to end."""
        names = self.stretches[0].columns
        return {n: np.concatenate([s.columns[n] for s in self.stretches]) for n in names}

    @cached_property
    def _windows(self) -> Any:
        """For each window, three rows of `_columns`: its stretch's first, its own, and the end."""
        lead_in = self._lead_in * self._steps_per_block
        span = SCORED_BLOCKS * self._steps_per_block
        found, slowest, origin = [], [], 0
        for stretch in self.stretches:
            in_motion, speed = stretch.moving, np.abs(stretch[speed_column(stretch.columns)])
            for begin in range(0, len(stretch) - lead_in - self._tail_steps - 1, span):
                if in_motion[begin : begin + lead_in + span].any():
                    found.append((origin, origin + stretch.start + begin, origin + stretch.stop))
                    slowest.append(speed[begin : begin + self._steps].min())
            origin += len(stretch.columns['time'])
        if not found:
            name = self.stretches[0].log.name
            raise UserError(f'{name} is too short: gaps leave too little to fit to')
        windows = np.array(found)
        if self._fits_tires:
            windows = windows[np.array(slowest) >= MIN_SPEED_SHARE * np.median(slowest)]
        if self.max_windows and len(windows) > self.max_windows:
            windows = windows[np.linspace(0, len(windows) - 1, self.max_windows).astype(int)]
        return windows

    @cached_property
    def _indices(self) -> Any:
        """The row of the columns at each [window, step] that counts. A last one may end early."""
        _, begin, stop = self._windows.T[:, :, None]
        first = begin + self._lead_in * self._steps_per_block + 1
        return np.minimum(first + np.arange(SCORED_BLOCKS * self._steps_per_block), stop - 1)
