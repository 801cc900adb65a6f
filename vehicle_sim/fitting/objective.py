"""Least squares on a log's windows, weighted so that the cost is a measure of evidence."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares

from vehicle_sim.arrays import Array
from vehicle_sim.fitting.unknowns import Unknown
from vehicle_sim.fitting.windows import SCORED, Windows
from vehicle_sim.logs.signals import rms

# Of a coordinate, for finite differences.
NUDGE = 1e-3
# No channel is trusted beyond this share of its size, so that an exact one leaves room for others.
BEST_PRECISION = 5e-4
# The share of its size by which a channel is expected to be off, before any error is known.
FIRST_PRECISION = 0.1
# In standard deviations. Spikes are already gone, and a real slide must still count in full.
OUTLIER = 10
# Into how many parts the log is cut, by time and by speed, to see how the estimate varies.
PARTS = (2, 4, 8)
# The share of a value that one part is taken to decide at most.
MAX_LEVERAGE = 0.9

Values = dict[str, float]


class _ConvergedError(Exception):
    """Ends a search early; SciPy 1.8 has no callback for that."""


class Effort(NamedTuple):
    """A search stops when a step gains less than this share of the cost, or runs out."""

    tolerance: float
    batches: int


class Weight(NamedTuple):
    # Errors beyond this count in proportion, and not squared: a soft L1 loss.
    outlier: float
    # The noise that independent errors would need to hide as much as the real, correlated ones.
    noise: float


@dataclass(frozen=True, eq=False)
class Solution:
    """A point, with the residuals and their Jacobian there: window by window, then the priors."""

    objective: 'Objective'
    point: Array
    residuals: Array
    jacobian: Array
    errors: dict[str, Array]

    @property
    def values(self) -> Values:
        return {**self.objective.held, **self.objective.values_at(self.point)}

    @property
    def cost(self) -> float:
        return float(self.residuals @ self.residuals)

    @cached_property
    def covariance(self) -> Array:
        return np.linalg.inv(self.jacobian.T @ self.jacobian)

    @property
    def gain(self) -> float:
        """To first order, by how much the cost can still fall."""
        pull = self.jacobian.T @ self.residuals
        return float(pull @ self.covariance @ pull)

    @cached_property
    def deviations(self) -> Values:
        """Of each coordinate: the most that the noise, or the variation between parts, shows.

        What the model lacks pulls each part of the log its own way. A part's pull is corrected
        for what the fit has already yielded to it, as in Bell and McCaffrey's estimator.
        """
        root, speeds = (
            np.linalg.cholesky(self.covariance),
            self.objective.windows.speed.mean(axis=1),
        )
        rows = len(speeds), SCORED * len(self.errors)
        jacobian = (self.jacobian[: np.prod(rows)] @ root).reshape(*rows, -1)
        information = jacobian.transpose(0, 2, 1) @ jacobian
        residuals = self.residuals[: np.prod(rows)].reshape(rows)
        pulls, misfits = np.einsum('wrp,wr->wp', jacobian, residuals), (residuals**2).sum(axis=1)
        # A value that hangs on one maneuver is only as sure as the fit of that maneuver is good.
        uneven = np.tensordot(misfits / (misfits.mean() or 1), information, 1)
        variances = [self.covariance.diagonal(), (root @ uneven @ root.T).diagonal()]
        for order, count in product((np.arange(len(speeds)), np.argsort(speeds)), PARTS):
            variances.append(np.zeros(len(self.point)))
            for part in np.array_split(order, count):
                leverage, axes = np.linalg.eigh(information[part].sum(axis=0))
                pull = (
                    axes.T @ pulls[part].sum(axis=0) / np.sqrt(1 - leverage.clip(0, MAX_LEVERAGE))
                )
                variances[-1] += (root @ axes @ pull) ** 2
        names = (each.name for each in self.objective.unknowns)
        return dict(zip(names, np.sqrt(np.max(variances, axis=0)).tolist(), strict=True))


@dataclass(frozen=True, eq=False)
class Objective:
    windows: Windows
    unknowns: list[Unknown]
    weights: dict[str, Weight]
    # Values that are not searched for, and differ from the windows' config.
    held: Values

    @classmethod
    def unweighted(cls, windows: Windows, unknowns: list[Unknown]) -> 'Objective':
        sizes = {name: FIRST_PRECISION * _size(windows, name) for name in windows.outputs}
        return cls(windows, unknowns, {n: Weight(size, size) for n, size in sizes.items()}, {})

    def weighted_by(self, errors: Mapping[str, Array]) -> 'Objective':
        return replace(self, weights={n: _weight(self.windows, n, errors[n]) for n in errors})

    def holding(self, values: Values) -> 'Objective':
        free = [each for each in self.unknowns if each.name not in values]
        return replace(self, unknowns=free, held={**self.held, **values})

    @property
    def bounds(self) -> Array:
        period = self.windows.period
        return np.array([each.bounds(period) for each in self.unknowns]).reshape(-1, 2).T

    def point_of(self, values: Mapping[str, float]) -> Array:
        point = np.array([each.coordinate(values[each.name]) for each in self.unknowns])
        low, high = self.bounds
        return point.clip(low + NUDGE, high - NUDGE)

    def values_at(self, point: Array) -> Values:
        return {u.name: float(u.value(x)) for u, x in zip(self.unknowns, point, strict=True)}

    def errors(self, points: Array) -> dict[str, Array]:
        trials = {name: np.full(len(points), value) for name, value in self.held.items()}
        trials.update({u.name: u.value(x) for u, x in zip(self.unknowns, points.T, strict=True)})
        return self.windows.errors(trials)

    def residuals(self, points: Array, errors: Mapping[str, Array]) -> Array:
        weighted = [_softened(errors[n], w.outlier) / w.noise for n, w in self.weights.items()]
        expected = np.array([each.expected for each in self.unknowns])
        spread = np.array([each.spread for each in self.unknowns])
        by_window = np.stack(weighted, axis=2).reshape(len(points), -1)
        return np.hstack([by_window, (points - expected) / spread])

    def best_of(self, points: Array) -> Values:
        points = points.clip(*self.bounds)
        costs = (self.residuals(points, self.errors(points)) ** 2).sum(axis=1)
        return self.values_at(points[np.argmin(costs)])

    def at(self, point: Array) -> Solution:
        """The point and its nudged neighbors go in one batch, which costs little more than one."""
        nudges = np.where(point + NUDGE < self.bounds[1], NUDGE, -NUDGE)
        points = np.vstack([point, point + np.diag(nudges)])
        errors = self.errors(points)
        residuals = self.residuals(points, errors)
        jacobian = (residuals[1:] - residuals[0]).T / nudges
        own = {name: error[0].copy() for name, error in errors.items()}
        return Solution(self, point, residuals[0].copy(), jacobian, own)

    def solve(self, values: Mapping[str, float], effort: Effort) -> Solution:
        origin = self.point_of(values)
        if not self.unknowns:
            return self.at(origin)
        best: list[Solution] = []

        # Steps are counted from the origin, so that the first trust region has a radius of 1.
        @lru_cache(maxsize=1)
        def evaluated(step: tuple[float, ...]) -> Solution:
            solution = self.at(origin + step)
            best[:] = [min([*best, solution], key=lambda each: each.cost)]
            # Seeing that a further step would gain nothing saves the batch that would try it.
            if solution is best[0] and solution.gain < effort.tolerance * solution.cost:
                raise _ConvergedError
            return solution

        with suppress(_ConvergedError):
            least_squares(
                lambda step: evaluated(tuple(step)).residuals,
                np.zeros(len(origin)),
                lambda step: evaluated(tuple(step)).jacobian,
                bounds=tuple(self.bounds - origin),
                ftol=effort.tolerance,
                xtol=1e-4,
                max_nfev=effort.batches,
            )
        return best[0]


def _softened(error: Array, outlier: float) -> Array:
    error = error.clip(-1e6, 1e6)
    return error * np.sqrt(2 / (1 + np.sqrt(1 + (error / outlier) ** 2)))


def _size(windows: Windows, name: str) -> float:
    return rms(windows.compared(name, windows.measured[name])) + 1e-6


def _weight(windows: Windows, name: str, error: Array) -> Weight:
    floor, counts = BEST_PRECISION * _size(windows, name), np.isfinite(windows.measured[name])
    outlier = OUTLIER * max(float(np.percentile(np.abs(error[counts]), 68)), floor)
    softened = _softened(error, outlier)
    # Errors that last say less than their number suggests. Sums over a second show by how much.
    lasting = np.sum(softened.reshape(-1, SCORED // 2).sum(axis=1) ** 2) / counts.sum()
    return Weight(outlier, max(rms(softened[counts]), float(np.sqrt(lasting)), floor))
