"""Tires that change through a log, as they do while they warm up."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

from vehicle_sim.analysis.fitting.objective import Solution, Values
from vehicle_sim.analysis.fitting.search import clear_gain, converged
from vehicle_sim.analysis.fitting.unknowns import DRIFTS


def with_clear_drifts(solution: Solution) -> Solution:
    """Let an axle's stiffness change evenly through each log, if that explains it much better."""
    objective = solution.objective
    drifts = [DRIFTS[each.name] for each in objective.unknowns if each.name in DRIFTS]
    if not drifts or not objective.windows.drives_alike_throughout:
        return solution
    trial = solution.widened(drifts)
    known = list(range(len(solution.point)))

    def price(added: tuple[int, ...]) -> float:
        narrower = replace(trial, jacobian=trial.jacobian[:, [*known, *added]])
        return narrower.cost_after_refit(trial.residuals) + len(added) * clear_gain(solution)

    columns = range(len(known), len(trial.point))
    best = min((c for n in range(len(drifts) + 1) for c in combinations(columns, n)), key=price)
    if not best:
        return solution
    unknowns = [trial.objective.unknowns[column] for column in (*known, *best)]
    return converged(replace(objective, unknowns=unknowns), trial.values)


def drift_notes(values: Values) -> Iterator[tuple[str, str]]:
    for stiffness, drift in DRIFTS.items():
        if drift.name in values:
            change = math.expm1(-values[drift.name])
            note = (
                f'{stiffness} changes by {change:+.0%} through the fitted driving, as when tires '
                'warm up or wear; its value is that at the end'
            )
            yield drift.name, note
