"""Running the stages of a fit, and deciding which of their values are results."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from vehicle_sim.fitting.planning import (
    DRIFTS,
    GYRO_FILTER,
    SHORTEST_TIME_CONSTANT,
    STEERING_SCALE,
    Stage,
    Unknown,
    hardest_cornering,
)
from vehicle_sim.fitting.preparation import Stretch, joined
from vehicle_sim.fitting.result import Estimate
from vehicle_sim.fitting.search import (
    BRIEFLY,
    Findings,
    Solution,
    Values,
    conclude,
    first_solution,
    polished,
    rough_solution,
    without_unneeded_options,
)
from vehicle_sim.fitting.sensors import SensorErrors
from vehicle_sim.fitting.starting import AXLES, KINEMATIC, axle_load, with_values
from vehicle_sim.fitting.windows import Windows
from vehicle_sim.logs.signals import rms
from vehicle_sim.logs.units import swapped_sign_error
from vehicle_sim.parameters.schema import PARAMETERS, Config

# An axle's friction shows only if it uses this share of its grip, and slips by this many radians.
MIN_GRIP_TO_SLIDE = 0.8
MIN_SLIP_TO_SLIDE = 0.025
# The slip angle is not extrapolated beyond this share of the grip.
MAX_GRIP_USED = 0.97
# A coordinate that is this near to a bound of its range counts as at it.
BOUND_MARGIN = 0.05
# A yaw inertia of this many times the usual suggests that the gyro is filtered.
SUSPICIOUS_INERTIA = 1.5
# Residuals are white noise if their correlation raises their effective size by a smaller factor.
MAX_CORRELATION_FACTOR = 1.6
# A value whose standard deviation is more than this share of itself is not determined.
MAX_RELATIVE_DEVIATION = 0.7
# A sensor within this many standard deviations of a usual place is taken to be there.
PLACE_TOLERANCE = 2
# The other sign of a sideways channel is tried if more than this share of it is unexplained, and
# is taken to be the right one if it leaves less than this share of the cost.
POOR_SIDEWAYS_FIT = 0.1
COST_OF_BETTER_SIGN = 0.8
# A steering offset that is not significant still matters above this share of the steering's RMS.
NEGLIGIBLE_OFFSET = 0.02

# These parameters are fitted through a sensor, so they are no surer than this error of it.
_SENSOR_ERROR_OF = {'steering.bias': 'steering_angle.offset', 'steering.gain': STEERING_SCALE.name}


@dataclass
class Estimator:
    """Runs stage after stage, each on the results of those before.

    Attributes:
        config: The vehicle, with the results so far.
        stretches: The driving to fit to, without the sensors' errors that were found so far.
        advance: Is called after each batch of simulations, to show progress.
        cache: Findings by their stage's outputs. It keeps only those on a car's drive, which are
            the same for all its models.
        sensors: The sensors' errors.
        estimates: The result for each parameter.
        notes: What the user should know besides.
        at_bounds: The values at which a search ran into the end of a range. They are no results.
    """

    config: Config
    stretches: list[Stretch]
    advance: Callable[[int], object]
    cache: dict[tuple[str, ...], Findings]
    sensors: SensorErrors = field(default_factory=SensorErrors)
    estimates: dict[str, Estimate] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    at_bounds: Values = field(default_factory=dict)

    @property
    def guessed(self) -> list[str]:
        """The parameters that the log does not determine, though it rules out their starts."""
        return [n for n, e in self.estimates.items() if not e.uncertainty and e.value != e.start]

    def run(self, stage: Stage) -> None:
        """Search for a stage's unknowns, and take the results in."""
        findings = self.cache.get(stage.outputs) or self._search(stage)
        if stage.outputs == ('vx',):
            self.cache[stage.outputs] = findings
        for name, drift in DRIFTS.items():
            if change := math.expm1(-findings.values.pop(drift.name, 0.0)):
                self.notes.append(
                    f'{name} changes by {change:+.0%} through the fitted driving, as when tires '
                    'warm up or the road changes; its value is that at the end'
                )
        errors = {n: value for n, value in findings.values.items() if n not in PARAMETERS}
        if errors:
            self.sensors = SensorErrors(errors, findings.uncertainty)
            self.stretches = [self.sensors.taken_off(stretch) for stretch in self.stretches]
            self.notes += [f'{note}; that is taken off' for note in self.sensors.notes()]
        self._record(stage.unknowns, findings, self.sensors.earliest_lag if errors else 0.0)

    def keep_steering_offset(self, bias_is_fixed: bool) -> None:
        """Make `steering.bias` undo the sensor's offset, so that the log's own angles steer it."""
        name = 'steering_angle.offset'
        offset = self.sensors.values.get(name)
        if offset is None:
            return
        is_small = abs(offset) < NEGLIGIBLE_OFFSET * rms(joined(self.stretches, 'steering_angle'))
        if is_small and not self.sensors.is_significant(name):
            return
        scale = self.sensors.values.get(STEERING_SCALE.name, 1.0)
        bias = float(f'{-offset * scale:.5g}')
        if bias_is_fixed or abs(bias) > PARAMETERS['steering.bias'].high:
            self.notes.append(
                f'the file lacks the {bias:+.2g} rad that were added to the steering'
            )
            return
        deviation = self.sensors.deviations[name] * scale
        self.estimates['steering.bias'] = Estimate(self.config.steering.bias, bias, deviation, '')
        self.config = with_values(self.config, {'steering.bias': bias})

    def _search(self, stage: Stage) -> Findings:
        config = self.config
        if stage.actuator_only:
            config = with_values(config, {'model': KINEMATIC})
        windows = Windows(config, stage.feed, self.stretches, stage.outputs, self.advance)
        rough = _roughly_solved(windows, stage.unknowns)
        _check_sideways_signs(rough)
        solution = polished(without_unneeded_options(rough), windows)
        values = {name: value for name, value in solution.values.items() if name in PARAMETERS}
        found, cornering = with_values(config, values), hardest_cornering(self.stretches)
        gripping = [
            axle
            for axle in AXLES
            if f'{axle}.friction' in values and not _slides(found, axle, cornering)
        ]
        never_determined = [f'{axle}.friction' for axle in gripping]
        return conclude(solution, self._unfounded(solution, found, gripping), never_determined)

    def _unfounded(self, solution: Solution, found: Config, gripping: list[str]) -> Values:
        """The unknowns that this driving cannot determine, each with the value that it gets."""
        values, held, body = solution.values, {}, found.vehicle
        unknowns = {each.name: each for each in solution.objective.unknowns}
        for axle in gripping:
            names = {f'{axle}.shape', f'{axle}.curvature'}
            if len(gripping) == len(AXLES):
                names.add('vehicle.cg_height')
            # An axle that never slides may show that it has more grip than was thought, not less.
            if found[f'{axle}.friction'] < self.config[f'{axle}.friction']:
                names.add(f'{axle}.friction')
            held.update({name: unknowns[name].start for name in names & unknowns.keys()})
        if 'vy.arm' in values:
            # A sensor is most often referred to an axle or to the center of gravity.
            places = np.array([0.0, body.cg_to_rear_axle, body.wheelbase])
            misses = np.abs(places - values['vy.arm']) / unknowns['vy.arm'].scale
            if misses.min() < solution.deviations['vy.arm'] * PLACE_TOLERANCE:
                held['vy.arm'] = float(places[misses.argmin()])
        for each, coordinate in zip(unknowns.values(), solution.point, strict=True):
            if each.is_limit and solution.deviations[each.name] > MAX_RELATIVE_DEVIATION / 2:
                held[each.name] = each.start
            # A bound of zero, such as no delay at all, is a proper result.
            bounds = np.array([each.coordinate(end) for end in (each.low, each.high) if end])
            if each.name not in held and np.abs(coordinate - bounds).min() < BOUND_MARGIN:
                held[each.name] = each.start
                self.at_bounds[each.name] = values[each.name]
        return held

    def _record(self, unknowns: list[Unknown], findings: Findings, earliest_lag: float) -> None:
        values = _with_true_delays(findings, self.stretches[0].period, earliest_lag)
        for each in unknowns:
            name, start = each.name, each.start
            value, deviation = values.get(name, start), findings.uncertainty.get(name)
            if deviation and name in _SENSOR_ERROR_OF:
                of_sensor = self.sensors.deviations.get(_SENSOR_ERROR_OF[name], 0)
                deviation = math.hypot(deviation, of_sensor)
            if deviation and each is STEERING_SCALE:
                # Commands in the log's own units need it too. A steering stage finds it again.
                name, start = 'steering.gain', self.config.steering.gain
            if name not in PARAMETERS or not (deviation or each.maneuver):
                continue
            if deviation and deviation > MAX_RELATIVE_DEVIATION * max(abs(value), each.scale):
                deviation = None
            if value != each.start:
                value = float(f'{value:.5g}')
            self.estimates[name] = Estimate(start, value, deviation, each.maneuver)
        changed = {n: e.value for n, e in self.estimates.items() if e.value != self.config[n]}
        self.config = with_values(self.config, changed)


def _roughly_solved(windows: Windows, unknowns: list[Unknown]) -> Solution:
    inertia = next((each for each in unknowns if each.name == 'vehicle.yaw_inertia'), None)
    unlimited = [each for each in unknowns if not each.is_limit]
    if unlimited != unknowns and not inertia:
        # Limits are slow to simulate, and have nothing to explain where only noise is left.
        rough = rough_solution(first_solution(windows, unlimited), unlimited)
        weights, errors = rough.objective.weighted_by(rough.errors).weights, rough.errors
        if all(weights[n].noise < MAX_CORRELATION_FACTOR * rms(errors[n]) for n in errors):
            return rough
    first = first_solution(windows, unknowns)
    if inertia and first.values[inertia.name] > SUSPICIOUS_INERTIA * inertia.first_guess:
        unknowns = [*unknowns, GYRO_FILTER]
        first = first_solution(windows, unknowns)
    return rough_solution(first, unknowns)


def _with_true_delays(findings: Findings, period: float, earliest_lag: float) -> Values:
    """Count each delay up to the earliest channel, and add to it a lag too short to resolve."""
    values = dict(findings.values)
    for actuator in ('steering', 'drive'):
        lag, delay, short_lag = f'{actuator}.time_constant', f'{actuator}.delay', 0.0
        if lag in findings.uncertainty and values[lag] < 2 * SHORTEST_TIME_CONSTANT * period:
            short_lag, values[lag] = values[lag], 0.0
        if delay in findings.uncertainty:
            if values[delay] > short_lag:
                values[delay] += short_lag
            values[delay] = max(values[delay] + earliest_lag, 0.0)
    return values


def _slides(config: Config, axle: str, cornering_g: float) -> bool:
    """Whether the axle comes near its grip, and slips as a tire does there."""
    friction = config[f'{axle}.friction'] * config.road_friction
    used = min(cornering_g / friction, MAX_GRIP_USED)
    linear_slip = friction * axle_load(config, axle) / config[f'{axle}.stiffness']
    return used > MIN_GRIP_TO_SLIDE and linear_slip * math.tan(math.asin(used)) > MIN_SLIP_TO_SLIDE


def _check_sideways_signs(solution: Solution) -> None:
    """No other channel tells the sign of vy or the slip angle, so the fit itself must."""
    windows = solution.objective.windows
    log = windows.stretches[0].log
    for name in {'vy', 'slip_angle'}.intersection(log.signals, windows.outputs):
        if rms(solution.errors[name]) <= POOR_SIDEWAYS_FIT * windows.size_of(name):
            continue
        flipped = [
            replace(each, columns={**each.columns, name: -each.columns[name]})
            for each in windows.stretches
        ]
        mirror = replace(solution.objective, windows=replace(windows, stretches=flipped))
        seeds = {each.name: each.first_guess for each in mirror.unknowns}
        if mirror.solve(seeds, BRIEFLY).cost < COST_OF_BETTER_SIGN * solution.cost:
            evidence = 'fits the steering and the yaw rate only when flipped'
            raise swapped_sign_error(log, name, evidence)
