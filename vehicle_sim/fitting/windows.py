"""The error of trial parameters over short windows of a log, all simulated as one batch.

Over a whole log, a poor guess spins the car once and the rest of the error means nothing. Each
window starts afresh from the measured state, and runs for a while before it counts.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from vehicle_sim.arrays import Array
from vehicle_sim.errors import UserError
from vehicle_sim.fitting.coverage import coverage
from vehicle_sim.fitting.replay import Feed, Row, history_steps, observed, replay
from vehicle_sim.fitting.sensors import bias, filtered, shifted
from vehicle_sim.fitting.starting import with_values
from vehicle_sim.fitting.stretches import FED, POSED, STANDSTILL, Stretch, moving, speed_column
from vehicle_sim.fitting.unknowns import DRIFTS
from vehicle_sim.logs.channels import COMMANDS, WHEEL_SPEEDS
from vehicle_sim.models import make_model
from vehicle_sim.parameters.schema import PARAMETERS, Config

# In seconds. Errors are averaged over a block, which saves memory and tames noisy inputs.
BLOCK = 0.04
# In blocks: the part of a window that counts, and what is run before it and, for lags, after it.
SCORED = 50
LEAD_IN = 20
TAIL = 8
ROUGH_WINDOWS = 60
# Of the usual speed. Near standstill tires say nothing of themselves, and take many sub-steps.
TOO_SLOW = 0.2
# Vehicles in one batch. Wider ones leave the processor's cache.
BATCH_WIDTH = 4096
_INPUTS = frozenset({*COMMANDS, *WHEEL_SPEEDS, *FED.values(), 'steering_jumps'})


@dataclass(frozen=True, eq=False)
class Windows:
    config: Config
    feed: Feed
    stretches: list[Stretch]
    outputs: tuple[str, ...]
    # Called after each batch.
    advance: Callable[[int], object]
    most: int | None = None

    @property
    def period(self) -> float:
        return self.stretches[0].period

    def rough(self) -> 'Windows':
        """Fewer windows and longer steps, to get near the answer cheaply."""
        thinned = [stretch.thinned(self._block) for stretch in self.stretches]
        return replace(self, stretches=thinned, most=ROUGH_WINDOWS)

    @cached_property
    def measured(self) -> dict[str, Array]:
        """Each output as [window, block], with NaN where it does not count."""
        found = {}
        for name in self.outputs:
            # A pose's own differences, which sum to it again.
            posed = POSED.get(name) in self._columns
            values = self._columns[POSED[name] if posed else name]
            found[name] = self.blocks(np.gradient(values, self.period) if posed else values)
            found[name][
                self._indices[:, :: self._block] >= self._windows[:, 2:] - self._margin
            ] = np.nan
        return found

    @cached_property
    def speed(self) -> Array:
        return self.blocks(self._columns[speed_column(self._columns)])

    def blocks(self, column: Array) -> Array:
        return column[self._indices].reshape(len(self._windows), SCORED, -1).mean(axis=2)

    def errors(self, trials: Mapping[str, Array]) -> dict[str, Array]:
        """What the sensors would read minus what they did, as [trial, window, block]."""
        # Trials that differ only in how the outputs are read share one run.
        acting = [name for name in trials if name.partition('.')[0] not in self.outputs]
        count = len(next(iter(trials.values())))
        table = np.column_stack([np.zeros(count), *(trials[name] for name in acting)])
        runs, of_trial = np.unique(table, axis=0, return_inverse=True)
        first = {name: values[0] for name, values in trials.items()}
        simulated = self._simulated(dict(zip(acting, runs.T[1:], strict=True)), len(runs), first)
        errors = {name: np.empty((count, *self.speed.shape)) for name in self.outputs}
        seconds = self._block * self.period
        scored = slice(self._lead_in, self._lead_in + SCORED)
        for trial, run in enumerate(of_trial.ravel()):
            values = {name: tried[trial] for name, tried in trials.items()}
            for name in self.outputs:
                lag, rows = (values.get(f'{name}.{n}', 0.0) / seconds for n in ('lag', 'filter'))
                reading = filtered(shifted(simulated[name][run], -lag), rows)[:, scored]
                turning: Any = 0.0
                if name == 'vy':
                    turning = shifted(simulated['yaw_rate'][run], -lag)[:, scored]
                reading = reading + bias(name, values, self.speed, turning)
                errors[name][trial] = self.compared(name, reading - self.measured[name])
        return errors

    def compared(self, name: str, error: Array) -> Array:
        """In the form that is fitted, with zero where it does not count."""
        counts, error = np.isfinite(self.measured[name]), np.nan_to_num(error)
        if name == 'vy':
            # As an angle, or fast driving would outweigh the bends.
            speed = np.abs(self.speed)
            error = error / np.maximum(speed, max(np.median(speed) / 2, STANDSTILL))
        if POSED.get(name) in self._columns:
            # The error of the pose itself, from the starting pose that suits each window best.
            error = np.cumsum(error, axis=1) * counts * BLOCK
            error -= (error.sum(axis=1) / np.maximum(counts.sum(axis=1), 1))[:, None]
        return error * counts

    def _simulated(
        self, runs: Mapping[str, Array], count: int, first: Mapping[str, float]
    ) -> dict[str, Array]:
        """Each output as [run, window, block], with the lead-in and the tail."""
        columns, fed = dict(self._columns), {}
        if 'vy' in columns:
            speed = columns[speed_column(columns)]
            columns['vy'] = columns['vy'] - bias('vy', first, speed, columns['yaw_rate'])
        for name in FED:
            if f'{name}.lag' in runs:
                lags, which = np.unique(runs[f'{name}.lag'] / self.period, return_inverse=True)
                fed[FED[name]] = np.array([shifted(columns[FED[name]], k) for k in lags]), which
        shape = (count, len(self._windows), self._steps // self._block)
        blocks = {name: np.empty(shape) for name in self.outputs}
        # The slowest vehicle sets a batch's sub-steps, so windows of like speed go together.
        order = np.argsort(np.abs(self.speed).min(axis=1))
        for chosen in np.array_split(order, -(-len(order) * count // BATCH_WIDTH)):
            values = {
                name: np.repeat(tried, len(chosen)) if np.ptp(tried) else tried[0]
                for name, tried in runs.items()
            }
            config = self._configured(values, np.tile(chosen, count))
            rows = self._rows(columns, fed, values, chosen, count, history_steps(config))
            for name, sums in self._run(config, rows, count * len(chosen)).items():
                blocks[name][:, chosen] = sums.T.reshape(count, len(chosen), -1)
            self.advance(1)
        return blocks

    def _configured(self, values: Mapping[str, Any], windows: Any) -> Config:
        changes = {name: value for name, value in values.items() if name in PARAMETERS}
        for name, drift in DRIFTS.items():
            if drift.name in values:
                to_come = np.linspace(1, 0, len(self._windows))[windows]
                changes[name] = changes[name] * np.exp(values[drift.name] * to_come)
        changes.update(self.feed.bypassed(), rate=1 / self.period)
        # Without tires, only the pose is integrated, and that is not compared.
        changes['integrator'] = 'rk4' if self._fits_tires else 'euler'
        return with_values(self.config, changes)

    def _run(self, config: Config, rows: Iterator[Row], width: int) -> dict[str, Array]:
        model = make_model(config)
        sums = {name: np.zeros((self._steps // self._block, width)) for name in self.outputs}
        with np.errstate(all='ignore'):
            states = replay(config, self.feed, rows, batch=True)
            next(states)
            for step, state in enumerate(states):
                for name, total in sums.items():
                    total[step // self._block] += observed(model, state, name)
        return {name: np.nan_to_num(total / self._block) for name, total in sums.items()}

    def _rows(
        self,
        columns: Mapping[str, Array],
        fed: Mapping[str, tuple[Array, Any]],
        values: Mapping[str, Any],
        chosen: Any,
        count: int,
        history: int,
    ) -> Iterator[Row]:
        origin, begin, stop = np.tile(self._windows[chosen], (count, 1)).T
        offset, scale = (
            values.get('steering_angle.offset', 0),
            values.get('steering_angle.scale', 1),
        )
        for step in range(-history, self._steps + 1):
            index = np.minimum(np.maximum(begin + step, origin), stop - 1)
            row = {n: c[index] for n, c in columns.items() if step <= 0 or n in _INPUTS}
            for name, (lagged, which) in fed.items():
                row[name] = lagged[np.repeat(which, len(chosen)), index]
            if 'fed_steering' in row:
                row['fed_steering'] = (row['fed_steering'] - offset) * scale
            yield row

    @property
    def _block(self) -> int:
        return max(round(BLOCK / self.period), 1)

    @property
    def _margin(self) -> int:
        """In steps: the end of a stretch, where a lagging channel has run out."""
        return TAIL * self._block

    @property
    def _steps(self) -> int:
        return (self._lead_in + SCORED + TAIL * (len(self.outputs) > 1)) * self._block

    @property
    def _fits_tires(self) -> bool:
        return bool(coverage(self.config.model).tires)

    @property
    def _lead_in(self) -> int:
        """In blocks. A sideways speed that has to be guessed takes longer to be forgotten."""
        guessed = self._fits_tires and not {'vy', 'slip_angle'} & set(self.outputs)
        return LEAD_IN * (2 if guessed else 1)

    @cached_property
    def _columns(self) -> dict[str, Array]:
        """All stretches, end to end."""
        names = self.stretches[0].columns
        return {n: np.concatenate([s.columns[n] for s in self.stretches]) for n in names}

    @cached_property
    def _windows(self) -> Any:
        """A row per window: where its history starts, it begins, and its stretch ends."""
        lead_in, span = self._lead_in * self._block, SCORED * self._block
        found, slowest, origin = [], [], 0
        for stretch in self.stretches:
            in_motion, speed = moving(stretch), np.abs(stretch[speed_column(stretch.columns)])
            for begin in range(0, len(stretch) - lead_in - self._margin - 1, span):
                if in_motion[begin : begin + lead_in + span].any():
                    found.append((origin, origin + stretch.start + begin, origin + stretch.stop))
                    slowest.append(speed[begin : begin + self._steps].min())
            origin += len(stretch.columns['time'])
        if not found:
            name = self.stretches[0].log.name
            raise UserError(f'{name} is too short: gaps leave too little to fit to')
        windows = np.array(found)
        if self._fits_tires:
            windows = windows[np.array(slowest) >= TOO_SLOW * np.median(slowest)]
        if self.most and len(windows) > self.most:
            windows = windows[np.linspace(0, len(windows) - 1, self.most).astype(int)]
        return windows

    @cached_property
    def _indices(self) -> Any:
        """The row of the columns at each [window, step] that counts. A last one may end early."""
        _, begin, stop = self._windows.T[:, :, None]
        steps = self._lead_in * self._block + np.arange(1, SCORED * self._block + 1)
        return np.minimum(begin + steps, stop - 1)
