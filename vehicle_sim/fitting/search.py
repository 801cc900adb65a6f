"""Finding the best values, and telling which of them the log really determines."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from vehicle_sim.fitting.objective import Objective, Solution, Values
from vehicle_sim.fitting.unknowns import Unknown
from vehicle_sim.fitting.windows import Windows

SCATTERED_STARTS = 40
# The rise in cost at which the log rules a value out: three standard deviations.
RULED_OUT = 9.0
# The share of the cost that a limit must explain. A false one would cripple the vehicle.
LIMIT_GAIN = 0.1
# The same for a last resort, which otherwise only trades places with another parameter.
LAST_RESORT_GAIN = 0.03
# A gain in cost that is no reason to prefer one way of simulating to another.
NEGLIGIBLE = 0.5


class Outcome(NamedTuple):
    values: Values
    # One standard deviation, of the parameters that were fitted.
    uncertainty: Values
    undetermined: list[Unknown]


def first_solution(windows: Windows, unknowns: list[Unknown], most: int) -> Solution:
    """From the best of the user's start, the seeds, and points scattered around those."""
    objective = Objective.unweighted(windows.rough(), unknowns)
    seeds = objective.point_of({each.name: each.seed for each in unknowns})
    start = objective.point_of({u.name: u.seed if u.is_limit else u.start for u in unknowns})
    widths = [_scatter(each) for each in unknowns]
    scattered = np.random.default_rng(0).uniform(-1, 1, (SCATTERED_STARTS, len(unknowns)))
    points = np.vstack([start, seeds, seeds + scattered * widths]).clip(*objective.bounds)
    return objective.solve(objective.best_of(points), 0.01, most)


def rough_solution(windows: Windows, unknowns: list[Unknown]) -> Solution:
    """Solved again, with each channel weighted by the error that was left in it."""
    first = first_solution(windows, unknowns, 15)
    return first.objective.weighted_by(first.errors).solve(first.values, 0.003, 15)


def polished(rough: Solution, windows: Windows, alternative: Windows | None) -> Solution:
    """On all windows at the full rate, or on `alternative` if that explains the log better."""
    objective = replace(rough.objective, windows=windows)
    point = objective.point_of(rough.values)[None]
    errors = {n: objective.without_offset(n, e[0])[0] for n, e in objective.errors(point).items()}
    solution = converged(objective.weighted_by(errors), rough.values)
    if alternative:
        solution = if_better_on(alternative, solution, NEGLIGIBLE)
    return reweighted(solution)


def reweighted(solution: Solution) -> Solution:
    """Weights from before the error shrank would understate what the log shows."""
    for _ in range(3):
        old, new = solution.objective.weights, solution.objective.weighted_by(solution.errors)
        if all(new.weights[name].noise > 0.7 * old[name].noise for name in old):
            break
        solution = converged(new, solution.values)
    return solution


def if_better_on(windows: Windows, solution: Solution, margin: float) -> Solution:
    """The solution for another way to simulate the same log, if that gains `margin` in cost."""
    other = replace(solution.objective, windows=windows)
    cost = solution.cost_after_refit(other.residuals(solution.point[None])[0])
    if cost < solution.cost_after_refit(solution.residuals) - margin:
        return converged(other, solution.values)
    return solution


def without_idle_limits(solution: Solution) -> Solution:
    """Each limit goes back to its starting value, unless the log is far worse explained so."""
    for each in [each for each in solution.objective.unknowns if each.is_limit]:
        objective = solution.objective
        others = [other for other in objective.unknowns if other is not each]
        trial = replace(objective, unknowns=others, held={**objective.held, each.name: each.start})
        relaxed = trial.solve(solution.values, 0.01, 6)
        if relaxed.cost < solution.cost + max(LIMIT_GAIN * solution.cost, 3 * RULED_OUT):
            solution = relaxed
    return solution


def conclude(solution: Solution, last_resorts: list[Unknown]) -> Outcome:
    """Put back what is uncertain and could as well be at its start, and fit the rest again.

    Uncertainties are those with everything free, so they allow for what was put back being wrong.
    """
    widest = solution
    if last_resorts:
        widest = solution.widened(last_resorts)
        # Their valley is long and bent, so it is followed only if it promises something.
        if widest.cost - widest.cost_after_refit(widest.residuals) > clear_gain(solution) / 2:
            widest = converged(widest.objective, widest.values)
        if widest.cost < solution.cost - clear_gain(solution):
            solution = widest
    unknowns = widest.objective.unknowns
    deviations = dict(zip(unknowns, np.sqrt(widest.covariance.diagonal()), strict=True))
    doubtful = [
        each
        for each in solution.objective.unknowns
        if deviations[each] > each.tolerance and not each.is_limit
    ]
    doubtful.sort(key=lambda each: -deviations[each] / each.tolerance)
    # All at once is quick and usually holds. Otherwise some of them matter, and each is tried.
    together = _put_back(solution, doubtful)
    for each in doubtful if together is solution else ():
        together = _put_back(together, [each])
    values, fitted = together.values, together.objective.unknowns
    uncertainty = {u.name: float(deviations[u] * (u.scale or values[u.name])) for u in fitted}
    return Outcome(values, uncertainty, [each for each in unknowns if each not in fitted])


def _put_back(solution: Solution, doubtful: list[Unknown]) -> Solution:
    """The solution with these at their starting values, but for those that the log rules out."""
    objective = solution.objective
    unknowns = objective.unknowns
    point, covariance = solution.point.copy(), solution.covariance.copy()
    held = {}
    for each in doubtful:
        index = unknowns.index(each)
        shift, variance = each.expected - point[index], covariance[index, index]
        if shift**2 < RULED_OUT * variance:
            held[each.name] = each.start
            # To first order, what the others become once this one is known.
            slopes = covariance[index] / variance
            point += slopes * shift
            covariance -= np.outer(slopes, slopes) * variance
    if not held:
        return solution
    free = [each for each in unknowns if each.name not in held]
    trial = replace(objective, unknowns=free, held={**objective.held, **held})
    # Valleys bend, so the best place to go on from may lie short of the prediction.
    shares = np.linspace(0, 1.2, 9)[:, None]
    points = solution.point + shares * (point - solution.point)
    points = points[:, [unknowns.index(each) for each in free]].clip(*trial.bounds)
    refitted = trial.solve(trial.best_of(points), 1e-3, 5)
    return refitted if refitted.cost < solution.cost + RULED_OUT + len(held) - 1 else solution


def clear_gain(solution: Solution) -> float:
    """The fall in cost that is worth one more unknown."""
    return max(LAST_RESORT_GAIN * solution.cost, RULED_OUT)


def converged(objective: Objective, values: Values) -> Solution:
    return objective.solve(values, 1e-3, 10)


def _scatter(unknown: Unknown) -> float:
    """Delays and gains have local minima, and tires that slide too soon give no gradient."""
    if unknown.name.endswith(('delay', 'time_constant')):
        return 2.0
    return 0.7 if unknown.name.endswith(('stiffness', 'inertia', 'gain', 'wheelbase')) else 0.0
