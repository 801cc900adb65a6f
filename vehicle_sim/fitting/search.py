"""Finding the best values, and telling which of them the log really determines."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from vehicle_sim.arrays import Array
from vehicle_sim.fitting.objective import Effort, Objective, Solution, Values
from vehicle_sim.fitting.unknowns import Unknown
from vehicle_sim.fitting.windows import Windows

SCATTERED_STARTS = 30
# The rise in cost at which the log rules a value out: three standard deviations.
RULED_OUT = 9.0
# A fit is weighted anew when a channel's noise has fallen below this share of what was assumed.
STALE_WEIGHT = 0.7
COARSELY, ROUGHLY, FULLY = Effort(0.02, 12), Effort(3e-3, 10), Effort(5e-4, 8)
BRIEFLY = Effort(0.01, 5)


class Outcome(NamedTuple):
    values: Values
    # One standard deviation, of the unknowns that were determined.
    uncertainty: Values


def first_solution(windows: Windows, unknowns: list[Unknown]) -> Solution:
    """From the best of the user's start, the seeds, and points scattered around those."""
    whole = Objective.unweighted(windows.rough(), unknowns)
    objective = whole.holding(
        {u.name: u.first_guess for u in unknowns if u.must_gain and not u.is_limit}
    )
    free = objective.unknowns
    seeds = objective.point_of({each.name: each.first_guess for each in free})
    scattered = np.random.default_rng(0).uniform(-1, 1, (SCATTERED_STARTS, len(free)))
    scattered = seeds + scattered * [each.scatter for each in free]
    points = np.vstack([[each.expected for each in free], seeds, scattered])
    return objective.solve(objective.best_of(points), COARSELY)


def rough_solution(first: Solution, unknowns: list[Unknown]) -> Solution:
    """With the optional unknowns too, and each channel weighted by the error left in it."""
    whole = replace(first.objective, unknowns=unknowns, held={})
    return whole.weighted_by(first.errors).solve(first.values, ROUGHLY)


def without_idle_options(solution: Solution) -> Solution:
    """Each goes back to its starting value, unless the log is far worse explained so."""
    options = [each for each in solution.objective.unknowns if each.must_gain]

    def price(option: Unknown) -> float:
        return max(option.must_gain * solution.cost, 2 * RULED_OUT * option.is_limit)

    smooth = [each for each in options if not each.is_limit]
    if held := _cheap_to_hold(solution, smooth, price):
        solution = _refitted(solution, held, BRIEFLY)
    limits = [each for each in options if each.is_limit]
    # Most logs reach none, which one try shows.
    for tried in (limits, *([each] for each in limits if limits[1:])):
        names, unknowns = [each.name for each in tried], solution.objective.unknowns
        if held := {u.name: u.start for u in unknowns if u.name in names or u.needs in names}:
            trial = solution.objective.holding(held).solve(solution.values, BRIEFLY)
            solution = trial if trial.cost < solution.cost + price(tried[0]) else solution
    return solution


def polished(rough: Solution, windows: Windows) -> Solution:
    """On all windows at the full rate, with each channel weighted by the error left in it."""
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


def conclude(best: Solution, unfounded: Values, unshown: list[str]) -> Outcome:
    """Put back what is uncertain and could as well be at its start, and fit the rest again.

    `unfounded` has the values for those that go back whatever the cost. The `unshown` are never
    determined, and go back last, so that their starts bend no other value. Uncertainties are those
    with everything free, plus how far putting back has moved each value.
    """
    deviations = best.deviations
    solution = _refitted(best, unfounded, FULLY) if unfounded else best
    doubtful = [u for u in solution.objective.unknowns if deviations[u.name] > u.tolerance]
    doubtful = [each for each in doubtful if each.name not in unshown]
    # All at once is quick and usually holds. Otherwise some of them matter, and each is tried.
    together = _put_back(solution, doubtful)
    for each in doubtful if together is solution and doubtful[1:] else ():
        together = _put_back(together, [each])
    values, uncertainty = together.values, {}
    for each in together.objective.unknowns:
        if each.name in unshown:
            values.update(_cheap_to_hold(together, [each], lambda _: RULED_OUT))
            continue
        moved = each.coordinate(values[each.name]) - each.coordinate(best.values[each.name])
        size = each.scale or values[each.name]
        uncertainty[each.name] = float(np.hypot(deviations[each.name], moved) * size)
    return Outcome(values, uncertainty)


def _put_back(solution: Solution, doubtful: list[Unknown]) -> Solution:
    """The solution with these at their starting values, but for those that the log rules out."""
    held = _cheap_to_hold(solution, doubtful, lambda _: RULED_OUT)
    if not held:
        return solution
    trial = _refitted(solution, held, FULLY)
    return trial if trial.cost < solution.cost + RULED_OUT * len(held) else solution


def _cheap_to_hold(
    solution: Solution, unknowns: list[Unknown], price: Callable[[Unknown], float]
) -> Values:
    """The starts of those that, cheapest first, each raise the cost by less than their price."""
    held: Values = {}
    for each in sorted(unknowns, key=lambda u: _predicted(solution, {u.name: u.start})[1]):
        before = _predicted(solution, held)[1]
        if _predicted(solution, {**held, each.name: each.start})[1] < before + price(each):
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
    trial = solution.objective.holding(held)
    free = [each.name not in held for each in solution.objective.unknowns]
    # Valleys bend, so the best place to go on from may lie short of the prediction.
    points = solution.point + np.linspace(0, 1.2, 7)[:, None] * _predicted(solution, held)[0]
    return trial.solve(trial.best_of(points[:, free]), effort)
