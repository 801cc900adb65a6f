"""Fitting stage after stage."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from vehicle_sim.analysis.fitting.hypotheses import best_point
from vehicle_sim.analysis.fitting.logs import Log
from vehicle_sim.analysis.fitting.result import Estimate
from vehicle_sim.analysis.fitting.search import (
    Outcome,
    conclude,
    polished,
    rough_solution,
    without_idle_limits,
)
from vehicle_sim.analysis.fitting.stages import Stage
from vehicle_sim.analysis.fitting.starting import SIMPLEST_CAR, with_values
from vehicle_sim.analysis.fitting.stretches import Stretch
from vehicle_sim.analysis.fitting.unknowns import OFFSET, SHORTEST_LAG, Unknown
from vehicle_sim.analysis.fitting.windows import Windows
from vehicle_sim.errors import UserError
from vehicle_sim.models import MODELS
from vehicle_sim.parameters.schema import Config


@dataclass
class Estimator:
    """`config` gathers the stages' results, and has base_link where the log's vy was measured."""

    config: Config
    stretches: list[Stretch]
    log: Log
    advance: Callable[[int], object]
    ramped: bool = False
    estimates: dict[str, Estimate] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def run(self, stage: Stage) -> None:
        windows = Windows(self.config, stage.feed, self.stretches, stage.outputs, self.advance)
        if not all(len(values) > 10 for values in windows.rough().measured.values()):
            raise UserError(f'{self.log.name} is too short: gaps leave too little to fit to')
        states = MODELS[self.config.model].dynamic_states
        alternative = None
        if stage.actuator_only:
            # The full model is needed only if grip, and not the actuator, limited the speed.
            alternative = windows if set(stage.outputs) <= set(states) else None
            windows = replace(windows, config=with_values(self.config, {'model': SIMPLEST_CAR}))
            rough = rough_solution(windows, stage.unknowns)
        else:
            rough = best_point(windows, stage.unknowns, self.log)
            self.config = rough.objective.windows.config
            windows = replace(windows, config=self.config)
            if states and not stage.feed.steering_commanded:
                alternative = replace(windows, feed=stage.feed._replace(ramped=True))
        solution = polished(without_idle_limits(rough), windows, alternative)
        self.ramped |= solution.objective.windows.feed.ramped
        self._record(stage.unknowns, conclude(solution))

    def skip(self, unknowns: list[Unknown]) -> None:
        for each in unknowns:
            self.estimates[each.name] = Estimate(each.start, each.start, None, each.maneuver)

    def _record(self, unknowns: list[Unknown], outcome: Outcome) -> None:
        self.skip(outcome.undetermined)
        values = {name: outcome.values[name] for name in outcome.uncertainty}
        for actuator in ('steering', 'drive'):
            lag, delay = f'{actuator}.time_constant', f'{actuator}.delay'
            shortest = SHORTEST_LAG * self.stretches[0].period
            # The search cannot reach a lag of zero, and took its shortest out of the delay.
            if lag in values and values[lag] < 1.2 * shortest:
                values[lag] = 0.0
                if delay in values:
                    values[delay] = values[delay] + shortest if values[delay] > shortest else 0.0
        fitted = {}
        for each in unknowns:
            if each.name in values and not each.name.startswith(OFFSET):
                value = fitted[each.name] = float(f'{values[each.name]:.5g}')
                uncertainty = outcome.uncertainty[each.name]
                self.estimates[each.name] = Estimate(each.start, value, uncertainty, each.maneuver)
                if any(abs(value - end) < abs(end) / 100 for end in (each.low, each.high)):
                    self.notes.append(
                        f'{each.name} ended at the edge of its range, so it makes up for '
                        'something else; check the given values and the model'
                    )
        self.config = with_values(self.config, fitted)
