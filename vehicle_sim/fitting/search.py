"""Searching for the best values, and telling which of them the log really determines.

The search is least squares on a log's windows. Errors are weighted so that the cost is a measure
of evidence: a rise of 1 is one standard deviation.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares

from vehicle_sim.arrays import Array
from vehicle_sim.fitting.planning import Unknown
from vehicle_sim.fitting.windows import SCORED_BLOCKS, Windows
from vehicle_sim.logs.signals import rms

# The step of a coordinate for finite differences.
NUDGE = 1e-3
# No channel is trusted beyond this share of its size, so that an exact one leaves room for others.
BEST_PRECISION = 5e-4
# The share of its size by which a channel is expected to be off, before any error is known.
FIRST_PRECISION = 0.1
# In standard deviations. Spikes are already gone, and a real slide must still count in full.
OUTLIER = 10
# Into how many parts the log is cut, by time and by speed, to see how the estimate varies.
PART_COUNTS = (2, 4, 8)
# The largest share of an estimate that one part of the log is taken to decide.
MAX_LEVERAGE = 0.9
# How many random beginnings are tried.
SCATTERED_STARTS = 30
# The rise in cost at which the log rules a value out: three standard deviations.
RULED_OUT = 9.0
# A fit is weighted anew when a channel's noise has fallen below this share of what was assumed.
STALE_WEIGHT = 0.7

Values = dict[str, float]


class Effort(NamedTuple):
    """A search stops when a step gains less than `tolerance` of the cost, or after `batches`."""

    tolerance: float
    batches: int


BRIEFLY = Effort(0.01, 5)
COARSELY = Effort(0.02, 12)
ROUGHLY = Effort(3e-3, 10)
FULLY = Effort(5e-4, 8)


class Weight(NamedTuple):
    """How a channel's errors count.

    Attributes:
        outlier: Larger errors count in proportion, and not squared: a soft L1 loss.
        noise: The standard deviation of white noise that would leave the estimate as uncertain as
            the real, correlated errors do.
    """

    outlier: float
    noise: float


class Findings(NamedTuple):
    """The value of each unknown, and the standard deviation of those that were determined."""

    values: Values
    uncertainty: Values


class _ConvergedError(Exception):
    """Ends a search early; SciPy 1.8 has no callback for that."""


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
        """The value of each unknown, those that are held included."""
        return {**self.objective.held, **self.objective.values_at(self.point)}

    @property
    def cost(self) -> float:
        """The sum of the squared residuals."""
        return float(self.residuals @ self.residuals)

    @cached_property
    def covariance(self) -> Array:
        """The covariance of the coordinates, if the errors were only noise."""
        return np.linalg.inv(self.jacobian.T @ self.jacobian)

    @property
    def gain(self) -> float:
        """To first order, by how much the cost can still fall."""
        pull = self.jacobian.T @ self.residuals
        return float(pull @ self.covariance @ pull)

    @cached_property
    def deviations(self) -> Values:
        """Each coordinate's standard deviation: from the noise, or from how parts disagree.

        An error of the model biases each part of the log differently, so the spread of the
        parts' estimates shows it. Each part's share is corrected for how far the fit has already
        followed that part, as in Bell and McCaffrey's estimator.
        """
        root = np.linalg.cholesky(self.covariance)
        speeds = self.objective.windows.speed.mean(axis=1)
        rows = len(speeds), SCORED_BLOCKS * len(self.errors)
        jacobian = (self.jacobian[: np.prod(rows)] @ root).reshape(*rows, -1)
        information = jacobian.transpose(0, 2, 1) @ jacobian
        residuals = self.residuals[: np.prod(rows)].reshape(rows)
        pulls, misfits = np.einsum('wrp,wr->wp', jacobian, residuals), (residuals**2).sum(axis=1)
        # A value that hangs on one maneuver is only as sure as the fit of that maneuver is good.
        uneven = np.tensordot(misfits / (misfits.mean() or 1), information, 1)
        variances = [self.covariance.diagonal(), (root @ uneven @ root.T).diagonal()]
        for order, count in product((np.arange(len(speeds)), np.argsort(speeds)), PART_COUNTS):
            variances.append(np.zeros(len(self.point)))
            for part in np.array_split(order, count):
                leverage, axes = np.linalg.eigh(information[part].sum(axis=0))
                correction = np.sqrt(1 - leverage.clip(0, MAX_LEVERAGE))
                pull = axes.T @ pulls[part].sum(axis=0) / correction
                variances[-1] += (root @ axes @ pull) ** 2
        names = (each.name for each in self.objective.unknowns)
        return dict(zip(names, np.sqrt(np.max(variances, axis=0)).tolist(), strict=True))


@dataclass(frozen=True, eq=False)
class Objective:
    """The cost of `unknowns` over `windows`. The `held` values apply too, and are not searched."""

    windows: Windows
    unknowns: list[Unknown]
    weights: dict[str, Weight]
    held: Values

    def weighted_by(self, errors: Mapping[str, Array]) -> 'Objective':
        """Return it with each channel weighted by these errors."""
        return replace(self, weights={n: _weight(self.windows, n, errors[n]) for n in errors})

    def holding(self, values: Values) -> 'Objective':
        """Return it with these unknowns held at these values."""
        free = [each for each in self.unknowns if each.name not in values]
        return replace(self, unknowns=free, held={**self.held, **values})

    @property
    def bounds(self) -> Array:
        """The lowest coordinates, and the highest."""
        period = self.windows.period
        return np.array([each.bounds(period) for each in self.unknowns]).reshape(-1, 2).T

    def point_of(self, values: Mapping[str, float]) -> Array:
        """Return the coordinates of these values, a little inside the bounds."""
        point = np.array([each.coordinate(values[each.name]) for each in self.unknowns])
        low, high = self.bounds
        return point.clip(low + NUDGE, high - NUDGE)

    def values_at(self, point: Array) -> Values:
        """Return the values at these coordinates."""
        return {u.name: float(u.value(x)) for u, x in zip(self.unknowns, point, strict=True)}

    def errors(self, points: Array) -> dict[str, Array]:
        """Return each output's error as [point, window, block]."""
        trials = {name: np.full(len(points), value) for name, value in self.held.items()}
        trials.update({u.name: u.value(x) for u, x in zip(self.unknowns, points.T, strict=True)})
        return self.windows.errors(trials)

    def residuals(self, points: Array, errors: Mapping[str, Array]) -> Array:
        """Return for each point its weighted errors, and then its distances from the priors."""
        weighted = [_softened(errors[n], w.outlier) / w.noise for n, w in self.weights.items()]
        expected = np.array([each.prior for each in self.unknowns])
        spread = np.array([each.spread for each in self.unknowns])
        by_window = np.stack(weighted, axis=2).reshape(len(points), -1)
        return np.hstack([by_window, (points - expected) / spread])

    def best_of(self, points: Array) -> Values:
        """Return the values at that point which has the least cost."""
        points = points.clip(*self.bounds)
        costs = (self.residuals(points, self.errors(points)) ** 2).sum(axis=1)
        return self.values_at(points[np.argmin(costs)])

    def at(self, point: Array) -> Solution:
        """Evaluate a point. Its nudged neighbors go in the same batch, which costs little more."""
        nudges = np.where(point + NUDGE < self.bounds[1], NUDGE, -NUDGE)
        points = np.vstack([point, point + np.diag(nudges)])
        errors = self.errors(points)
        residuals = self.residuals(points, errors)
        jacobian = (residuals[1:] - residuals[0]).T / nudges
        own = {name: error[0].copy() for name, error in errors.items()}
        return Solution(self, point, residuals[0].copy(), jacobian, own)

    def solve(self, values: Mapping[str, float], effort: Effort) -> Solution:
        """Search from these values, and return the best solution that was seen."""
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
    """The residual whose square is the soft L1 loss of the error."""
    error = error.clip(-1e6, 1e6)
    return error * np.sqrt(2 / (1 + np.sqrt(1 + (error / outlier) ** 2)))


def _size(windows: Windows, name: str) -> float:
    return windows.size_of(name) + 1e-6


def _weight(windows: Windows, name: str, error: Array) -> Weight:
    floor, counts = BEST_PRECISION * _size(windows, name), np.isfinite(windows.measured[name])
    outlier = OUTLIER * max(float(np.percentile(np.abs(error[counts]), 68)), floor)
    softened = _softened(error, outlier)
    # Correlated errors carry less information than independent ones. Their sums over a second
    # show how much less.
    correlated = np.sum(softened.reshape(-1, SCORED_BLOCKS // 2).sum(axis=1) ** 2) / counts.sum()
    return Weight(outlier, max(rms(softened[counts]), float(np.sqrt(correlated)), floor))


def first_solution(windows: Windows, unknowns: list[Unknown]) -> Solution:
    """Search coarsely, from the best of the start, the seeds, and points scattered around."""
    windows = windows.rough()
    # No errors are known yet, so each channel is weighted by its size.
    sizes = {name: FIRST_PRECISION * _size(windows, name) for name in windows.outputs}
    weights = {name: Weight(size, size) for name, size in sizes.items()}
    optional = {u.name: u.first_guess for u in unknowns if u.must_gain and not u.is_limit}
    objective = Objective(windows, unknowns, weights, {}).holding(optional)
    free = objective.unknowns
    seeds = objective.point_of({each.name: each.first_guess for each in free})
    scattered = np.random.default_rng(0).uniform(-1, 1, (SCATTERED_STARTS, len(free)))
    scattered = seeds + scattered * [each.scatter for each in free]
    points = np.vstack([[each.prior for each in free], seeds, scattered])
    return objective.solve(objective.best_of(points), COARSELY)


def rough_solution(first: Solution, unknowns: list[Unknown]) -> Solution:
    """Search on with the optional unknowns too, and each channel weighted by its error."""
    whole = replace(first.objective, unknowns=unknowns, held={})
    return whole.weighted_by(first.errors).solve(first.values, ROUGHLY)


def without_unneeded_options(solution: Solution) -> Solution:
    """Put each optional unknown back to its start, unless that explains the log far worse."""
    options = [each for each in solution.objective.unknowns if each.must_gain]

    def allowed_rise(option: Unknown) -> float:
        return max(option.must_gain * solution.cost, 2 * RULED_OUT if option.is_limit else 0.0)

    smooth = [each for each in options if not each.is_limit]
    if held := _cheap_to_hold(solution, smooth, allowed_rise):
        solution = _refitted(solution, held, BRIEFLY)
    limits = [each for each in options if each.is_limit]
    # Most logs reach no limit, which one try without all of them shows. Then each is tried alone.
    alone = [[each] for each in limits] if len(limits) > 1 else []
    for tried in (limits, *alone):
        if held := {u.name: u.start for u in tried if u in solution.objective.unknowns}:
            trial = solution.objective.holding(held).solve(solution.values, BRIEFLY)
            solution = trial if trial.cost < solution.cost + allowed_rise(tried[0]) else solution
    return solution


def polished(rough: Solution, windows: Windows) -> Solution:
    """Search on all windows at the full rate, and weight each channel anew as its error falls."""
    objective, values = replace(rough.objective, windows=windows), rough.values
    errors = objective.errors(objective.point_of(values)[None])
    objective = objective.weighted_by({name: error[0] for name, error in errors.items()})
    for _ in range(4):
        solution = objective.solve(values, FULLY)
        old, objective = objective.weights, objective.weighted_by(solution.errors)
        if all(objective.weights[name].noise > STALE_WEIGHT * old[name].noise for name in old):
            break
        values = solution.values
    return solution


def conclude(best: Solution, unfounded: Values, never_determined: list[str]) -> Findings:
    """Reset each uncertain unknown to its start if the log allows that, and fit the rest again.

    Uncertainties are those with everything free, plus how far the resets have moved each value.

    Args:
        best: The solution with everything free.
        unfounded: The values for those unknowns that are reset whatever the cost.
        never_determined: Unknowns that get no uncertainty. They are reset last, so that their
            starting values bias no other value.
    """
    deviations = best.deviations
    solution = _refitted(best, unfounded, FULLY) if unfounded else best
    doubtful = [u for u in solution.objective.unknowns if deviations[u.name] > u.tolerance]
    doubtful = [each for each in doubtful if each.name not in never_determined]
    # All at once is quick and usually holds. Otherwise some of them matter, and each is tried.
    together = _reset(solution, doubtful)
    if together is solution and len(doubtful) > 1:
        for each in doubtful:
            together = _reset(together, [each])
    values, uncertainty = together.values, {}
    for each in together.objective.unknowns:
        if each.name in never_determined:
            values.update(_cheap_to_hold(together, [each], lambda _: RULED_OUT))
            continue
        moved = each.coordinate(values[each.name]) - each.coordinate(best.values[each.name])
        size = each.scale or values[each.name]
        uncertainty[each.name] = float(np.hypot(deviations[each.name], moved) * size)
    return Findings(values, uncertainty)


def _reset(solution: Solution, doubtful: list[Unknown]) -> Solution:
    """The solution with these at their starting values, but for those that the log rules out."""
    held = _cheap_to_hold(solution, doubtful, lambda _: RULED_OUT)
    if not held:
        return solution
    trial = _refitted(solution, held, FULLY)
    return trial if trial.cost < solution.cost + RULED_OUT * len(held) else solution


def _cheap_to_hold(
    solution: Solution, unknowns: list[Unknown], allowed_rise: Callable[[Unknown], float]
) -> Values:
    """The starts of those that, cheapest first, each raise the cost by less than is allowed."""
    held: Values = {}
    for each in sorted(unknowns, key=lambda u: _predicted(solution, {u.name: u.start})[1]):
        before = _predicted(solution, held)[1]
        if _predicted(solution, {**held, each.name: each.start})[1] < before + allowed_rise(each):
            held[each.name] = each.start
    return held


def _predicted(solution: Solution, held: Values) -> tuple[Array, float]:
    """To first order, the best step and the rise in cost once these values are known."""
    unknowns = solution.objective.unknowns
    known = [k for k, each in enumerate(unknowns) if each.name in held]
    shift = [unknowns[k].coordinate(held[unknowns[k].name]) for k in known] - solution.point[known]
    force = np.linalg.solve(solution.covariance[np.ix_(known, known)], shift)
    return solution.covariance[:, known] @ force, float(shift @ force)


def _refitted(solution: Solution, held: Values, effort: Effort) -> Solution:
    """The solution with these values held, and the others searched for again."""
    trial = solution.objective.holding(held)
    free = [each.name not in held for each in solution.objective.unknowns]
    # The cost is not quadratic, so several points along the predicted step are tried.
    points = solution.point + np.linspace(0, 1.2, 7)[:, None] * _predicted(solution, held)[0]
    return trial.solve(trial.best_of(points[:, free]), effort)
