"""Least squares on a log's windows, weighted so that the cost is a measure of evidence."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares

from vehicle_sim.arrays import Array
from vehicle_sim.fitting.unknowns import Unknown
from vehicle_sim.fitting.windows import BLOCKS_PER_WINDOW, Windows
from vehicle_sim.formats.logs.signals import rms

# Of a coordinate, for finite differences.
NUDGE = 1e-3
# No channel is trusted beyond this share of its size, so that an exact one leaves room for others.
BEST_PRECISION = 5e-4

# In standard deviations. Spikes are already gone, and a real slide must still count in full.
OUTLIER = 10
# How far off zero a sensor may read throughout one log, in SI units. That of vy is an angle.
OFFSETS = {'yaw_rate': 0.005, 'ay': 0.3, 'vy': 0.005, 'slip_angle': 0.005}

Values = dict[str, float]


class _ConvergedError(Exception):
    """Ends a search early; SciPy 1.8 has no callback for that."""


class Weight(NamedTuple):
    # Errors beyond this count in proportion, and not squared: a soft L1 loss.
    outlier: float
    # The noise that independent errors would need to hide as much as the real, correlated ones.
    noise: float


@dataclass(frozen=True, eq=False)
class Solution:
    """A point, with the residuals and their Jacobian there."""

    objective: 'Objective'
    point: Array
    residuals: Array
    jacobian: Array
    # Without the sensors' offsets.
    errors: dict[str, Array]

    @property
    def values(self) -> Values:
        pairs = zip(self.objective.unknowns, self.point, strict=True)
        return {**self.objective.held, **{u.name: float(u.value(x)) for u, x in pairs}}

    @property
    def cost(self) -> float:
        return float(self.residuals @ self.residuals)

    @property
    def misfit(self) -> float:
        """Comparable between solutions with different weights: the sum of log error sizes."""
        measured = self.objective.windows.measured
        sizes = (np.abs(e).mean() + _floor(measured[name]) for name, e in self.errors.items())
        return float(sum(map(np.log, sizes)))

    @cached_property
    def covariance(self) -> Array:
        return np.linalg.inv(self.jacobian.T @ self.jacobian)

    def widened(self, added: list[Unknown]) -> 'Solution':
        """The same point, with more unknowns at their starting values."""
        objective = replace(self.objective, unknowns=self.objective.unknowns + added)
        return objective.at(objective.point_of(self.values | {u.name: u.start for u in added}))

    def cost_after_refit(self, residuals: Array) -> float:
        """To first order, the cost that other residuals would come down to."""
        jacobian = self.jacobian
        pull = jacobian.T @ residuals
        return float(residuals @ residuals - pull @ np.linalg.solve(jacobian.T @ jacobian, pull))


@dataclass(frozen=True, eq=False)
class Objective:
    windows: Windows
    unknowns: list[Unknown]
    weights: dict[str, Weight]
    # Values that are not searched for, and differ from the windows' config.
    held: Values

    @classmethod
    def unweighted(cls, windows: Windows, unknowns: list[Unknown]) -> 'Objective':
        """For before any error is known: each channel is expected to be a tenth off."""
        sizes = {name: 0.1 * rms(values) + 1e-6 for name, values in windows.measured.items()}
        return cls(windows, unknowns, {n: Weight(size, size) for n, size in sizes.items()}, {})

    def weighted_by(self, errors: Mapping[str, Array]) -> 'Objective':
        measured = self.windows.measured
        return replace(self, weights={n: _weight(errors[n], measured[n]) for n in measured})

    @property
    def bounds(self) -> Array:
        return (
            np.array([each.bounds(self.windows.period) for each in self.unknowns]).reshape(-1, 2).T
        )

    def point_of(self, values: Mapping[str, float]) -> Array:
        point = np.array([each.coordinate(values[each.name]) for each in self.unknowns])
        low, high = self.bounds
        return point.clip(low + NUDGE, high - NUDGE)

    def errors(self, points: Array) -> dict[str, Array]:
        """Simulated minus measured, with a row for each point."""
        trials = {name: np.full(len(points), value) for name, value in self.held.items()}
        trials.update({u.name: u.value(x) for u, x in zip(self.unknowns, points.T, strict=True)})
        simulated = self.windows.simulated(trials, len(points))
        return {name: simulated[name] - values for name, values in self.windows.measured.items()}

    def without_offset(self, name: str, error: Array) -> tuple[Array, Array]:
        """The error less its mean over each log, and those means, if there may be an offset."""
        if name not in OFFSETS:
            return error, error[..., :0]
        sizes = self.windows.log_sizes[name]
        means = np.add.reduceat(error, np.cumsum(sizes) - sizes, axis=-1) / sizes
        return error - np.repeat(means, sizes, axis=-1), means

    def residuals(self, points: Array, errors: Mapping[str, Array] | None = None) -> Array:
        parts = []
        for name, error in (errors or self.errors(points)).items():
            outlier, noise = self.weights[name]
            varying, means = self.without_offset(name, error)
            parts.append(_softened(varying, outlier) / noise)
            if means.size:
                blur = noise / np.sqrt(self.windows.log_sizes[name])
                parts.append(means / np.hypot(OFFSETS[name], blur))
        expected = np.array([each.expected for each in self.unknowns])
        spread = np.array([each.spread for each in self.unknowns])
        return np.hstack([*parts, (points - expected) / spread])

    def best_of(self, points: Array) -> Values:
        best = points[np.argmin((self.residuals(points) ** 2).sum(axis=1))]
        return {u.name: float(u.value(x)) for u, x in zip(self.unknowns, best, strict=True)}

    def at(self, point: Array) -> Solution:
        """The point and its nudged neighbors go in one batch, which costs little more than one."""
        nudges = np.where(point + NUDGE < self.bounds[1], NUDGE, -NUDGE)
        points = np.vstack([point, point + np.diag(nudges)])
        errors = self.errors(points)
        residuals = self.residuals(points, errors)
        jacobian = (residuals[1:] - residuals[0]).T / nudges
        own = {name: self.without_offset(name, e[0].copy())[0] for name, e in errors.items()}
        return Solution(self, point, residuals[0].copy(), jacobian, own)

    def solve(self, values: Mapping[str, float], tolerance: float, most: int) -> Solution:
        """Stop when a step gains less than `tolerance` of the cost, or after `most` batches."""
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
            gain = solution.cost - solution.cost_after_refit(solution.residuals)
            if solution is best[0] and gain < tolerance * solution.cost / 5:
                raise _ConvergedError
            return solution

        with suppress(_ConvergedError):
            least_squares(
                lambda step: evaluated(tuple(step)).residuals,
                np.zeros(len(origin)),
                lambda step: evaluated(tuple(step)).jacobian,
                bounds=tuple(self.bounds - origin),
                ftol=tolerance,
                xtol=1e-4,
                max_nfev=most,
            )
        return best[0]


def _softened(error: Array, outlier: float) -> Array:
    error = error.clip(-1e6, 1e6)
    return error * np.sqrt(2 / (1 + np.sqrt(1 + (error / outlier) ** 2)))


def _floor(measured: Array) -> float:
    return BEST_PRECISION * rms(measured) + 1e-9


def _weight(error: Array, measured: Array) -> Weight:
    outlier = OUTLIER * max(float(np.percentile(np.abs(error), 68)), _floor(measured))
    softened = _softened(error, outlier)
    # Errors that last say less than their number suggests. Sums over a window show by how much.
    length = max(min(BLOCKS_PER_WINDOW, len(error) // 10), 1)
    sums = softened[: len(error) // length * length].reshape(-1, length).sum(axis=1)
    return Weight(outlier, max(rms(softened), rms(sums) / length**0.5, _floor(measured)))
