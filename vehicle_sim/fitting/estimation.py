"""Fitting stage after stage."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from vehicle_sim.fitting.coverage import AXLES, SIMPLEST_CAR
from vehicle_sim.fitting.objective import Solution, Values
from vehicle_sim.fitting.result import Estimate
from vehicle_sim.fitting.search import (
    BRIEFLY,
    Outcome,
    conclude,
    first_solution,
    polished,
    rough_solution,
    without_idle_options,
)
from vehicle_sim.fitting.sensors import GYRO_FILTER, STEERING_SCALE, SensorErrors
from vehicle_sim.fitting.stages import Stage, cornering
from vehicle_sim.fitting.starting import with_values
from vehicle_sim.fitting.stretches import Stretch
from vehicle_sim.fitting.unknowns import DRIFTS, SHORTEST_TIME_CONSTANT, Unknown
from vehicle_sim.fitting.windows import Windows
from vehicle_sim.logs.signals import rms
from vehicle_sim.logs.units import swapped_sign_error
from vehicle_sim.models.base import GRAVITY
from vehicle_sim.parameters.schema import PARAMETERS, Config

# For an axle's friction to show: the share of its grip in use, and its slip angle in radians.
SLIDING, SLIDING_ANGLE = 0.8, 0.025
# The use of grip beyond which that angle is not extrapolated.
SATURATED = 0.97
# In a coordinate: how near to a bound counts as at it.
AT_BOUND = 0.05
# How many times the usual yaw inertia raises the doubt that the gyro is filtered.
HEAVY = 1.5
# Errors that hide no more than this many times their size last no longer than noise does.
WHITE = 1.6
# A value that is uncertain by more than this share of itself is not determined.
VAGUE = 0.7
# In standard deviations: how near to a usual place a sensor is taken to be there.
SAME_PLACE = 2
# The share of the sideways motion left unexplained at which its sign is doubted, and the share of
# the cost that is left at most if the other sign is the right one.
POOR_FIT = 0.1
BETTER_SIGN = 0.8
# The sensor's error that a parameter is no surer than.
_SEEN_THROUGH = {'steering.bias': 'steering_angle.offset', 'steering.gain': STEERING_SCALE.name}


@dataclass
class Estimator:
    """`config` gathers the stages' results, and `stretches` lose the sensors' errors."""

    config: Config
    stretches: list[Stretch]
    advance: Callable[[int], object]
    # A car's drive once it is fitted, which is the same for every model of it.
    drives: list[Outcome]
    sensors: SensorErrors = field(default_factory=SensorErrors)
    estimates: dict[str, Estimate] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    # Where the search ran into the end of a range, which is no result.
    at_bounds: Values = field(default_factory=dict)

    @property
    def guessed(self) -> list[str]:
        """What is not determined, and yet cannot stay at its start."""
        return [n for n, e in self.estimates.items() if not e.uncertainty and e.value != e.start]

    def run(self, stage: Stage) -> None:
        outcome = self._searched(stage)
        for name, drift in DRIFTS.items():
            if change := math.expm1(-outcome.values.pop(drift.name, 0.0)):
                self.notes.append(
                    f'{name} changes by {change:+.0%} through the fitted driving, as when tires '
                    'warm up or the road changes; its value is that at the end'
                )
        found = {n: value for n, value in outcome.values.items() if n not in PARAMETERS}
        if found:
            self.sensors = SensorErrors(found, outcome.uncertainty)
            self.stretches = [self.sensors.taken_off(stretch) for stretch in self.stretches]
            self.notes += [f'{note}; that is taken off' for note in self.sensors.notes()]
        self._record(stage.unknowns, outcome, self.sensors.earliest if found else 0.0)

    def _searched(self, stage: Stage) -> Outcome:
        config = self.config
        if stage.actuator_only:
            config = with_values(config, {'model': SIMPLEST_CAR})
        if stage.outputs == ('vx',) and self.drives:
            return self.drives[0]
        windows = Windows(config, stage.feed, self.stretches, stage.outputs, self.advance)
        rough = _roughly_solved(windows, stage.unknowns)
        _check_sideways_signs(rough)
        solution = polished(without_idle_options(rough), windows)
        known = {n: value for n, value in solution.values.items() if n in PARAMETERS}
        found, hardest = with_values(config, known), cornering(self.stretches)
        gripping = [
            a for a in AXLES if f'{a}.friction' in known and not _slides(found, a, hardest)
        ]
        unshown = [f'{axle}.friction' for axle in gripping]
        outcome = conclude(solution, self._unfounded(solution, found, gripping), unshown)
        self.drives += [outcome] * (stage.outputs == ('vx',))
        return outcome

    def skip(self, unknowns: list[Unknown]) -> None:
        for each in unknowns:
            self.estimates[each.name] = Estimate(each.start, each.start, None, each.maneuver)

    def _unfounded(self, solution: Solution, found: Config, gripping: list[str]) -> Values:
        """What is no result however well it fits, with the value that it gets instead."""
        values, held, body = solution.values, {}, found.vehicle
        unknowns = {each.name: each for each in solution.objective.unknowns}
        for axle in gripping:
            names = {f'{axle}.shape', f'{axle}.curvature'}
            names.update(['vehicle.cg_height'] * (len(gripping) == len(AXLES)))
            # An axle that never slides may show that it has more grip than was thought, not less.
            if found[f'{axle}.friction'] < self.config[f'{axle}.friction']:
                names.add(f'{axle}.friction')
            held.update({name: unknowns[name].start for name in names & unknowns.keys()})
        if 'vy.arm' in values:
            # A sensor is most often referred to an axle or to the center of gravity.
            places = np.array([0.0, body.cg_to_rear_axle, body.wheelbase])
            misses = np.abs(places - values['vy.arm']) / unknowns['vy.arm'].scale
            if misses.min() < solution.deviations['vy.arm'] * SAME_PLACE:
                held['vy.arm'] = float(places[misses.argmin()])
        for each, at in zip(unknowns.values(), solution.point, strict=True):
            if each.is_limit and solution.deviations[each.name] > VAGUE / 2:
                held[each.name] = each.start
            # No delay at all, or the like, is a result.
            bounds = [each.coordinate(bound) for bound in (each.low, each.high) if bound]
            if each.name not in held and min(abs(at - bound) for bound in bounds) < AT_BOUND:
                held[each.name] = each.start
                self.at_bounds[each.name] = values[each.name]
        return held

    def _record(self, unknowns: list[Unknown], outcome: Outcome, earliest: float) -> None:
        uncertainty = outcome.uncertainty
        values = _with_true_delays(outcome, self.stretches[0].period, earliest)
        for each in unknowns:
            name, value, size = (
                each.name,
                values.get(each.name, each.start),
                uncertainty.get(each.name),
            )
            if size and name in _SEEN_THROUGH:
                size = math.hypot(size, self.sensors.deviations.get(_SEEN_THROUGH[name], 0))
            if each is STEERING_SCALE and size:
                # Commands in the log's own units need it too. A steering stage finds it again.
                name = 'steering.gain'
            if name not in PARAMETERS or not (size or each.maneuver):
                continue
            if size and size > VAGUE * max(abs(value), each.scale):
                size = None
            start = each.start if name == each.name else self.config[name]
            value = value if value == each.start else float(f'{value:.5g}')
            self.estimates[name] = Estimate(start, value, size, each.maneuver)
        changed = {n: e.value for n, e in self.estimates.items() if e.value != self.config[n]}
        self.config = with_values(self.config, changed)


def _roughly_solved(windows: Windows, unknowns: list[Unknown]) -> Solution:
    inertia = next((each for each in unknowns if each.name == 'vehicle.yaw_inertia'), None)
    unlimited = [each for each in unknowns if not (each.is_limit or each.needs)]
    if unlimited != unknowns and not inertia:
        # Limits are slow to simulate, and have nothing to explain where only noise is left.
        rough = rough_solution(first_solution(windows, unlimited), unlimited)
        weights = rough.objective.weighted_by(rough.errors).weights
        if all(weights[name].noise < WHITE * rms(error) for name, error in rough.errors.items()):
            return rough
    first = first_solution(windows, unknowns)
    if inertia and first.values[inertia.name] > HEAVY * inertia.first_guess:
        # A filtered gyro passes for inertia.
        unknowns = [*unknowns, GYRO_FILTER]
        first = first_solution(windows, unknowns)
    return rough_solution(first, unknowns)


def _with_true_delays(outcome: Outcome, period: float, earliest: float) -> Values:
    """Delays count up to the earliest channel, and take in a lag too short to be searched for."""
    values = dict(outcome.values)
    for actuator in ('steering', 'drive'):
        lag, delay, missed = f'{actuator}.time_constant', f'{actuator}.delay', 0.0
        if lag in outcome.uncertainty and values[lag] < 2 * SHORTEST_TIME_CONSTANT * period:
            missed, values[lag] = values[lag], 0.0
        if delay in outcome.uncertainty:
            values[delay] = max(values[delay] + missed * (values[delay] > missed) + earliest, 0.0)
    return values


def _slides(config: Config, axle: str, cornering_g: float) -> bool:
    """Whether the axle comes near its grip, and slips as a tire does there."""
    body, friction = config.vehicle, config[f'{axle}.friction'] * config.road_friction
    front_share = body.cg_to_rear_axle / body.wheelbase
    grip = friction * body.mass * GRAVITY * (front_share if axle == AXLES[0] else 1 - front_share)
    used = min(cornering_g / friction, SATURATED)
    slip = grip / config[f'{axle}.stiffness'] * math.tan(math.asin(used))
    return used > SLIDING and slip > SLIDING_ANGLE


def _check_sideways_signs(solution: Solution) -> None:
    """No other channel tells the sign of these, so the fit itself must."""
    windows = solution.objective.windows
    for name in (
        {'vy', 'slip_angle'} & windows.stretches[0].log.signals.keys() & {*windows.outputs}
    ):
        size = rms(windows.compared(name, windows.measured[name]))
        if rms(solution.errors[name]) > POOR_FIT * size:
            flipped = [each.changed(name, -each.columns[name]) for each in windows.stretches]
            mirror = replace(solution.objective, windows=replace(windows, stretches=flipped))
            seeds = {each.name: each.first_guess for each in mirror.unknowns}
            if mirror.solve(seeds, BRIEFLY).cost < BETTER_SIGN * solution.cost:
                evidence = 'fits the steering and the yaw rate only when flipped'
                raise swapped_sign_error(windows.stretches[0].log, name, evidence)
