"""Finding the best values, and telling which of them the log really determines."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from vehicle_sim.analysis.fitting.objective import Objective, Solution, Values
from vehicle_sim.analysis.fitting.unknowns import Unknown
from vehicle_sim.analysis.fitting.windows import Windows

SCATTERED_STARTS = 40
# The rise in cost at which the log rules a value out: three standard deviations.
RULED_OUT = 9.0
# The share of the cost that a limit must explain. A false one would cripple the vehicle.
LIMIT_GAIN = 0.1
# A step that gains less cost than this moves no parameter by much of its uncertainty.
NEGLIGIBLE = 0.5


class Outcome(NamedTuple):
    values: Values
    # One standard deviation, of the parameters that were fitted.
    uncertainty: Values
    undetermined: list[Unknown]


def rough_solution(windows: Windows, unknowns: list[Unknown]) -> Solution:
    """From the best of the user's start, the seeds, and points scattered around those."""
    objective = Objective.unweighted(windows.rough(), unknowns)
    seeds = objective.point_of({each.name: each.seed for each in unknowns})
    start = objective.point_of({u.name: u.seed if u.is_limit else u.start for u in unknowns})
    widths = [_scatter(each) for each in unknowns]
    scattered = np.random.default_rng(0).uniform(-1, 1, (SCATTERED_STARTS, len(unknowns)))
    points = np.vstack([start, seeds, seeds + scattered * widths]).clip(*objective.bounds)
    best = points[np.argmin((objective.residuals(points) ** 2).sum(axis=1))]
    values = {u.name: float(u.value(x)) for u, x in zip(unknowns, best, strict=True)}
    return refined(objective.solve(values, 0.01, 15), 0.003, 15)


def refined(solution: Solution, tolerance: float, most: int) -> Solution:
    """Solve again, with each channel weighted by the error that is left in it."""
    return solution.objective.weighted_by(solution.errors).solve(solution.values, tolerance, most)


def polished(rough: Solution, windows: Windows, alternative: Windows | None) -> Solution:
    """On all windows at the full rate, or on `alternative` if that explains the log better."""
    objective = replace(rough.objective, windows=windows)
    point = objective.point_of(rough.values)[None]
    errors = {name: error[0] for name, error in objective.errors(point).items()}
    solution = _converged(objective.weighted_by(errors), rough.values)
    if alternative:
        other = replace(solution.objective, windows=alternative)
        cost = solution.cost_after_refit(other.residuals(solution.point[None])[0])
        if cost < solution.cost_after_refit(solution.residuals) - NEGLIGIBLE:
            solution = _converged(other, solution.values)
    # Weights from before the error shrank would understate what the log shows.
    for _ in range(3):
        old, new = solution.objective.weights, solution.objective.weighted_by(solution.errors)
        if all(new.weights[name].noise > 0.7 * old[name].noise for name in old):
            break
        solution = _converged(new, solution.values)
    return solution


def without_idle_limits(solution: Solution) -> Solution:
    """Each limit goes back to its starting value, unless the log is far worse explained so."""
    for each in [each for each in solution.objective.unknowns if each.is_limit]:
        objective = solution.objective
        others = [other for other in objective.unknowns if other is not each]
        if not others:
            break
        trial = replace(objective, unknowns=others, held={**objective.held, each.name: each.start})
        relaxed = trial.solve(solution.values, 0.01, 6)
        if relaxed.cost < solution.cost + max(LIMIT_GAIN * solution.cost, 3 * RULED_OUT):
            solution = relaxed
    return solution


def conclude(solution: Solution) -> Outcome:
    """Put back what is uncertain and could as well be at its start, and fit the rest again.

    Uncertainties are those with everything free, so they allow for what was put back being wrong.
    """
    objective = solution.objective
    unknowns = objective.unknowns
    deviations = np.sqrt(solution.covariance.diagonal())
    doubt = deviations / [each.tolerance for each in unknowns]
    point, covariance = solution.point.copy(), solution.covariance.copy()
    undetermined = []
    for index in np.argsort(-doubt):
        each = unknowns[index]
        shift, variance = each.expected - point[index], covariance[index, index]
        if doubt[index] > 1 and not each.is_limit and shift**2 < RULED_OUT * variance:
            undetermined.append(each)
            # What the others become once this one is known.
            slopes = covariance[index] / variance
            point += slopes * shift
            covariance -= np.outer(slopes, slopes) * variance
    values = solution.values
    if undetermined:
        held = {**objective.held, **{each.name: each.start for each in undetermined}}
        free = [each for each in unknowns if each not in undetermined]
        values = {u.name: float(u.value(x)) for u, x in zip(unknowns, point, strict=True)} | held
        if free:
            values = _converged(replace(objective, unknowns=free, held=held), values).values
    uncertainty = {
        each.name: float(deviation * (each.scale or values[each.name]))
        for each, deviation in zip(unknowns, deviations, strict=True)
        if each not in undetermined
    }
    return Outcome(values, uncertainty, [each for each in unknowns if each in undetermined])


def _converged(objective: Objective, values: Values) -> Solution:
    return objective.solve(values, 1e-3, 10)


def _scatter(unknown: Unknown) -> float:
    """Delays and gains have local minima, and tires that slide too soon give no gradient."""
    if unknown.name.endswith(('delay', 'time_constant')):
        return 2.0
    return 0.7 if unknown.name.endswith(('stiffness', 'inertia', 'gain', 'wheelbase')) else 0.0
