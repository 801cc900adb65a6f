"""Fitting stage after stage."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from vehicle_sim.errors import UserError
from vehicle_sim.fitting.drift import drift_notes, with_clear_drifts
from vehicle_sim.fitting.hypotheses import best_point
from vehicle_sim.fitting.objective import Solution
from vehicle_sim.fitting.result import Estimate
from vehicle_sim.fitting.search import (
    RULED_OUT,
    Outcome,
    conclude,
    if_better_on,
    polished,
    reweighted,
    rough_solution,
    without_idle_limits,
)
from vehicle_sim.fitting.stages import Stage
from vehicle_sim.fitting.starting import SIMPLEST_CAR, with_values
from vehicle_sim.fitting.stretches import Stretch
from vehicle_sim.fitting.unknowns import SHORTEST_LAG, STEERING_OFFSET, Unknown
from vehicle_sim.fitting.windows import Windows
from vehicle_sim.formats.logs.reader import Log
from vehicle_sim.formats.logs.signals import rms
from vehicle_sim.models import MODELS
from vehicle_sim.parameters.schema import PARAMETERS, Config

# The share of a value that its uncertainty may be without remark.
LOOSE = 0.1
# The share of the yaw rate that a fit may miss and still be a fit.
UNEXPLAINED = 0.7


@dataclass
class Estimator:
    """`config` gathers the stages' results, and has base_link where the log's vy was measured."""

    config: Config
    stretches: list[Stretch]
    log: Log
    advance: Callable[[int], object]
    ramped: bool = False
    # How far the log's steering angle reads too high, if that is beyond doubt.
    steering_offset: float = 0.0
    estimates: dict[str, Estimate] = field(default_factory=dict)
    # By the name of what each is about.
    notes: dict[str, str] = field(default_factory=dict)

    def run(self, stages: list[Stage]) -> None:
        chassis = None
        for stage in stages:
            windows = Windows(self.config, stage.feed, self.stretches, stage.outputs, self.advance)
            if not all(len(values) > 10 for values in windows.rough().measured.values()):
                raise UserError(f'{self.log.name} is too short: gaps leave too little to fit to')
            unknowns = [each for each in stage.unknowns if not each.is_last_resort]
            if stage.actuator_only:
                self._conclude(stage, self._search_actuator(windows, unknowns))
                continue
            solution = self._search_chassis(windows, unknowns)
            self._correct_steering(solution)
            driven_by_forces = 'vx' in MODELS[self.config.model].states
            if driven_by_forces and stages[-1].outputs == ('vx',):
                # Good enough to fit the drive with, which then improves it.
                chassis = solution
                values = {n: value for n, value in solution.values.items() if n in PARAMETERS}
                self.config = with_values(self.config, values)
            else:
                self._conclude(stage, solution)
        if chassis:
            self._conclude(stages[0], self._with_fitted_drive(chassis))

    def _with_fitted_drive(self, chassis: Solution) -> Solution:
        """The fitted drive may tell the force on the tires better than a noisy speed can."""
        windows = chassis.objective.windows
        drive = {n: e.value for n, e in self.estimates.items() if n.startswith('drive.')}
        feed = windows.feed._replace(drive_commanded=True)
        driven = replace(windows, config=with_values(windows.config, drive), feed=feed)
        return reweighted(if_better_on(driven, chassis, RULED_OUT))

    def _conclude(self, stage: Stage, solution: Solution) -> None:
        outcome = conclude(solution, [each for each in stage.unknowns if each.is_last_resort])
        self._record(stage.unknowns, outcome)
        self.notes.update(drift_notes(outcome.values))

    def _correct_steering(self, solution: Solution) -> None:
        if STEERING_OFFSET not in solution.objective.unknowns:
            return
        index = solution.objective.unknowns.index(STEERING_OFFSET)
        uncertainty = solution.covariance[index, index] ** 0.5 * STEERING_OFFSET.scale
        offset = solution.values[STEERING_OFFSET.name]
        if abs(offset) > max(3 * uncertainty, 1e-4):
            self.steering_offset = offset
            self.stretches = self.corrected(self.stretches)
            self.notes['steering_angle'] = (
                f'steering_angle reads {offset:+.2g} rad with the wheels straight; that is taken '
                'off in the fit and the validation, and is not in the parameter file'
            )

    def _search_chassis(self, windows: Windows, unknowns: list[Unknown]) -> Solution:
        rough = without_idle_limits(best_point(windows, unknowns, self.log))
        turning = rough.objective.windows.measured['yaw_rate']
        if rms(rough.errors['yaw_rate']) > UNEXPLAINED * rms(turning):
            raise UserError(
                f'{self.log.name}: no {self.config.model} turns as '
                f'{self.log.signals["yaw_rate"].origin} does with these inputs; check the '
                'channels, their clocks and the model'
            )
        self.config = rough.objective.windows.config
        windows = replace(windows, config=self.config)
        ramped = None
        if MODELS[self.config.model].states and not windows.feed.steering_commanded:
            ramped = replace(windows, feed=windows.feed._replace(ramped=True))
        solution = with_clear_drifts(polished(rough, windows, ramped))
        self.ramped = solution.objective.windows.feed.ramped
        return solution

    def _search_actuator(self, windows: Windows, unknowns: list[Unknown]) -> Solution:
        simple = replace(windows, config=with_values(self.config, {'model': SIMPLEST_CAR}))
        rough = without_idle_limits(rough_solution(simple, unknowns))
        if not set(windows.outputs) <= set(MODELS[self.config.model].states):
            return polished(rough, simple, None)
        # Where forces drive the speed, the limit that was found may be the tires' grip.
        if any(each.is_limit for each in rough.objective.unknowns):
            objective = replace(rough.objective, windows=windows.rough())
            gripping = without_idle_limits(objective.solve(rough.values, 0.01, 6))
            if len(gripping.point) < len(rough.point) and gripping.cost < 1.5 * rough.cost:
                return polished(gripping, windows, None)
        return polished(rough, simple, windows)

    def corrected(self, stretches: list[Stretch]) -> list[Stretch]:
        if not self.steering_offset:
            return stretches
        offset = self.steering_offset
        return [
            s.changed('steering_angle', s.columns['steering_angle'] - offset) for s in stretches
        ]

    def skip(self, unknowns: list[Unknown]) -> None:
        for each in unknowns:
            self.estimates[each.name] = Estimate(each.start, each.start, None, each.maneuver)

    def _record(self, unknowns: list[Unknown], outcome: Outcome) -> None:
        self.skip(outcome.undetermined)
        values = {name: outcome.values[name] for name in outcome.uncertainty}
        for actuator in ('steering', 'drive'):
            lag, delay = f'{actuator}.time_constant', f'{actuator}.delay'
            # The search cannot reach a lag of zero. One this short is really part of the delay.
            if lag in values and values[lag] < 2 * SHORTEST_LAG * self.stretches[0].period:
                if delay in values:
                    values[delay] += values[lag] if values[delay] > values[lag] else -values[delay]
                values[lag] = 0.0
        fitted = {each.name: each.start for each in outcome.undetermined}
        for each in unknowns:
            if each.name in values and each is not STEERING_OFFSET:
                value = fitted[each.name] = float(f'{values[each.name]:.5g}')
                uncertainty = outcome.uncertainty[each.name]
                self.estimates[each.name] = Estimate(each.start, value, uncertainty, each.maneuver)
                if any(abs(value - end) < abs(end) / 100 for end in (each.low, each.high)):
                    self.notes[each.name] = (
                        f'{each.name} ended at the edge of its range, so it makes up for '
                        'something else; check the given values and the model'
                    )
                elif not (each.scale or each.is_limit) and uncertainty > LOOSE * value:
                    self.notes[each.name] = (
                        f'{each.name} is only loosely determined; {each.maneuver}'
                    )
        self.config = with_values(self.config, fitted)
