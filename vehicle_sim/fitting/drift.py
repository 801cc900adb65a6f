"""Tires that change through a log, as they do while they warm up."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

from vehicle_sim.fitting.objective import Solution, Values
from vehicle_sim.fitting.search import clear_gain, converged
from vehicle_sim.fitting.unknowns import DRIFT_POWERS, DRIFTS, STIFFNESSES


def with_clear_drifts(solution: Solution) -> Solution:
    """Let an axle's stiffness change through the log, if that explains it much better."""
    objective, drifts = solution.objective, list(DRIFTS.values())
    # With one axle fixed, the other would take the blame for both.
    both_free = {each.name for each in objective.unknowns} >= set(STIFFNESSES)
    if not (both_free and objective.windows.can_show_drift):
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
    for name in STIFFNESSES:
        if drift := sum(values.get(DRIFTS[name, power].name, 0) for power in DRIFT_POWERS):
            note = (
                f'{name} changes by {math.expm1(-drift):+.0%} through the fitted driving, as when '
                'tires warm up or the road changes; its value is that at the end'
            )
            yield f'drift of {name}', note
