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
from vehicle_sim.fitting.replay import Feed, Row, history_steps, observed, replay
from vehicle_sim.fitting.starting import with_values
from vehicle_sim.fitting.stretches import STANDSTILL, Stretch, moving, speed_column
from vehicle_sim.fitting.unknowns import DRIFT_POWERS, DRIFTS, STEERING_OFFSET
from vehicle_sim.formats.logs.signals import peak
from vehicle_sim.models import MODELS, make_model
from vehicle_sim.parameters.schema import Config

# In seconds. Errors are averaged over a block, which saves memory and tames noisy inputs.
BLOCK = 0.04
BLOCKS_PER_WINDOW = 50
LEAD_IN_BLOCKS = 20
ROUGH_WINDOWS = 100
# To see a drift: enough windows, and no more correlation of the driving with time than this,
# which is three times what chance gives.
MANY_WINDOWS = 50
ALIKE = 0.4
# Vehicles in one batch. Wider ones leave the processor's cache.
BATCH_WIDTH = 4096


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
        feed = self.feed._replace(ramped=True)
        return replace(self, stretches=thinned, feed=feed, most=ROUGH_WINDOWS)

    @cached_property
    def measured(self) -> dict[str, Array]:
        """Each output's scored blocks, window after window."""
        return {name: self._picked(name, self._all_blocks[name]) for name in self.outputs}

    @cached_property
    def log_sizes(self) -> dict[str, Any]:
        """How many of `measured` come from each log in turn."""
        numbers = {log: k for k, log in enumerate(dict.fromkeys(s.log for s in self.stretches))}
        ends = np.cumsum([len(stretch.columns['time']) for stretch in self.stretches])
        logs = np.array([numbers[stretch.log] for stretch in self.stretches])
        of_window = logs[np.searchsorted(ends, self._windows[:, 0], 'right')]
        sizes = {n: np.bincount(of_window, self._scored[n].sum(axis=1)) for n in self.outputs}
        return {name: each[each > 0].astype(int) for name, each in sizes.items()}

    @property
    def can_show_drift(self) -> bool:
        """Only one long log can, and only if its speed and cornering do not change with time."""
        if len(self._windows) < MANY_WINDOWS or len({each.log for each in self.stretches}) > 1:
            return False
        speed = np.abs(self._speed[self._indices])
        cornering = np.abs(speed * self._columns['yaw_rate'][self._indices])
        # What is all but constant may follow time closely, and still change nothing.
        return all(
            abs(np.cov(trend, level)[0, 1])
            <= ALIKE * trend.std() * max(level.std(), 0.1 * level.mean())
            for level in (speed.mean(axis=1), cornering.mean(axis=1))
            for trend in (self._to_come**power for power in DRIFT_POWERS)
        )

    def simulated(self, trials: Mapping[str, Array], count: int) -> dict[str, Array]:
        """As `measured`, with a row for each trial. `trials` has an array for each parameter."""
        blocks = {name: np.empty((count, *self._scored[name].shape)) for name in self.outputs}
        # The slowest vehicle sets a batch's sub-steps, so windows of like speed go together.
        order = np.argsort(self._slowest)
        for chosen in np.array_split(order, -(-len(order) * count // BATCH_WIDTH)):
            for name, values in self._run(trials, count, chosen).items():
                blocks[name][:, chosen] = values.T.reshape(count, len(chosen), -1)
            self.advance(1)
        return {name: self._picked(name, values) for name, values in blocks.items()}

    def _picked(self, name: str, blocks: Array) -> Array:
        if name == 'vy':
            # As an angle, or fast driving would outweigh the bends.
            speed = np.abs(self._speed[self._indices[:, :: self._block]])
            blocks = blocks / np.maximum(speed, max(np.median(speed) / 2, STANDSTILL))
        return blocks[..., self._scored[name]]

    def _run(self, trials: Mapping[str, Array], count: int, chosen: Any) -> dict[str, Array]:
        values: dict[str, Any] = {
            name: np.repeat(tried, len(chosen)) if np.ptp(tried) else tried[0]
            for name, tried in trials.items()
        }
        steering_offset = values.pop(STEERING_OFFSET.name, 0.0)
        for (name, power), drift in DRIFTS.items():
            if drift.name in values:
                to_come = np.tile(self._to_come[chosen] ** power, count)
                values[name] = values[name] * np.exp(values.pop(drift.name) * to_come)
        values.update(self.feed.bypassed(), rate=1 / self.period)
        config = with_values(self.config, {**values, 'integrator': 'rk4'})
        model = make_model(config)
        blocks = self._steps // self._block
        sums = {name: np.zeros((blocks, count * len(chosen))) for name in self.outputs}
        rows = self._rows(np.tile(self._windows[chosen], (count, 1)), history_steps(config))
        if np.any(steering_offset):
            rows = ({**r, 'steering_angle': r['steering_angle'] - steering_offset} for r in rows)
        with np.errstate(all='ignore'):
            states = replay(config, self.feed, rows, batch=True)
            next(states)
            for step, state in enumerate(states):
                for name, total in sums.items():
                    total[step // self._block] += observed(model, state, name)
        return {name: np.nan_to_num(total / self._block) for name, total in sums.items()}

    def _rows(self, windows: Any, history: int) -> Iterator[Row]:
        origin, begin, _, stop = windows.T
        for step in range(-history, self._steps + 1):
            index = np.minimum(np.maximum(begin + step, origin), stop - 1)
            yield {name: values[index] for name, values in self._columns.items()}

    @property
    def _block(self) -> int:
        return max(round(BLOCK / self.period), 1)

    @property
    def _steps(self) -> int:
        return self._lead_in + BLOCKS_PER_WINDOW * self._block

    @property
    def _fits_tires(self) -> bool:
        return 'yaw_rate' in self.outputs and bool(MODELS[self.config.model].states)

    @property
    def _lead_in(self) -> int:
        """In steps. A sideways speed that has to be guessed takes longer to be forgotten."""
        guessed = self._fits_tires and not {'vy', 'slip_angle'} & set(self.outputs)
        return LEAD_IN_BLOCKS * (2 if guessed else 1) * self._block

    @cached_property
    def _columns(self) -> dict[str, Array]:
        """All stretches, end to end."""
        names = self.stretches[0].columns.keys() - {'time'}
        return {n: np.concatenate([s.columns[n] for s in self.stretches]) for n in names}

    @cached_property
    def _windows(self) -> Any:
        """A row per window: where its history starts, it begins, it counts from, and it ends."""
        lead_in, span = self._lead_in, BLOCKS_PER_WINDOW * self._block
        found, origin = [], 0
        for stretch in self.stretches:
            in_motion, guessed = moving(stretch), not self._starts_known(stretch)
            for begin in range(0, max(len(stretch) - lead_in - 1, 1), span):
                if in_motion[begin : begin + lead_in + span].any():
                    first = origin + stretch.start + begin
                    counts_from = first + (lead_in if begin or guessed else 0)
                    found.append((origin, first, counts_from, origin + stretch.stop))
            origin += len(stretch.columns['time'])
        windows = np.array(found)
        if self._fits_tires:
            # Near standstill tires say nothing of themselves, and take many sub-steps.
            slowest = self._lowest_speeds(windows)
            windows = windows[slowest >= 0.2 * np.median(slowest)]
        if self.most and len(windows) > self.most:
            windows = windows[np.linspace(0, len(windows) - 1, self.most).astype(int)]
        return windows

    @property
    def _to_come(self) -> Array:
        """For each window, the share of the driving that follows it."""
        return np.linspace(1, 0, len(self._windows))

    def _starts_known(self, stretch: Stretch) -> bool:
        """Whether the first lead-in can count too: it hangs on no earlier steering."""
        turning = abs(stretch['yaw_rate'][0]) > 0.1 * peak(stretch['yaw_rate'])
        return not (self.feed.steering_commanded or (self._fits_tires and turning))

    @cached_property
    def _slowest(self) -> Array:
        return self._lowest_speeds(self._windows)

    @property
    def _speed(self) -> Array:
        return self._columns[speed_column(self._columns)]

    @cached_property
    def _indices(self) -> Any:
        """The row of the columns at each [window, step]. A last window may end early."""
        _, begin, _, stop = self._windows.T[:, :, None]
        return np.minimum(begin + np.arange(1, self._steps + 1), stop - 1)

    def _lowest_speeds(self, windows: Any) -> Array:
        speed = np.abs(self._speed)
        return np.array([speed[b : min(b + self._steps, end)].min() for _, b, _, end in windows])

    @cached_property
    def _all_blocks(self) -> dict[str, Array]:
        """The measurements as [window, block], with NaN where they do not count."""
        _, _, counts_from, stop = self._windows.T[:, :, None]
        index = self._indices
        counts = (index > counts_from) & (index < stop - 1)
        blocks = {}
        for name in self.outputs:
            values = np.where(counts, self._columns[name][index], np.nan)
            blocks[name] = values.reshape(len(index), -1, self._block).mean(axis=2)
        return blocks

    @cached_property
    def _scored(self) -> dict[str, Any]:
        return {name: np.isfinite(values) for name, values in self._all_blocks.items()}
