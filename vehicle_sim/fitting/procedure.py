"""A whole fit in one call."""

import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from vehicle_sim.config.derivation import with_changes
from vehicle_sim.config.loading import ConfigSource, load_config
from vehicle_sim.errors import SimulationWarning, UserError, enough_memory
from vehicle_sim.fitting.coverage import SIMPLEST_CAR, coverage
from vehicle_sim.fitting.estimation import Estimator
from vehicle_sim.fitting.preparation import keep_shared_channels, prepare
from vehicle_sim.fitting.result import Fit
from vehicle_sim.fitting.search import Outcome
from vehicle_sim.fitting.sensors import SensorErrors
from vehicle_sim.fitting.stages import Planner, matching
from vehicle_sim.fitting.starting import (
    choose_model,
    given_values,
    starting_config,
)
from vehicle_sim.fitting.stretches import (
    Stretch,
    check_size,
    hold_back,
    joined,
    step_rate,
    stretches_of,
)
from vehicle_sim.fitting.validation import validate as run_freely
from vehicle_sim.fitting.verdict import is_accurate, objections, why_worse
from vehicle_sim.logs.channels import CHANNELS, COMMANDS, parse_selectors
from vehicle_sim.logs.reader import Log, LogReader, LogSource
from vehicle_sim.parameters.schema import PARAMETERS, Config
from vehicle_sim.progress import progress_bar
from vehicle_sim.simulation.run import Run

Logs = LogSource | Run | Sequence[LogSource | Run]

INPUT_KINDS = ('commands', 'measured')
REAR_STIFFNESS = 'tires.rear.stiffness'
_PLACES = {
    'steering_angle': 'at the road wheels, on the center line',
    'vx': 'forward, on the center line',
    'slip_angle': 'at the center of gravity',
    'ay': 'at the center of gravity',
}


@enough_memory('fit this log')
def fit(
    logs: Logs,
    config: ConfigSource = None,
    overrides: Mapping[str, Any] | None = None,
    *,
    validate: Logs | None = None,
    fix: Sequence[str] = (),
    free: Sequence[str] = (),
    columns: Mapping[str, str] | None = None,
    topics: Sequence[str] = (),
    inputs: str | None = None,
    progress: bool = False,
) -> Fit:
    """Fit a vehicle to its driving logs, and test it on driving that the fit did not see.

    A log is a CSV file, a folder of them, a ROS bag, a Run, or a mapping of columns. `config`
    and `overrides` give what was measured, and starting values. With no `validate`, the last
    quarter of each log is held back. The other arguments are `vehicle-sim fit`'s options.
    """
    if inputs not in (None, *INPUT_KINDS):
        raise UserError(f'inputs is {inputs!r}; it must be one of {", ".join(INPUT_KINDS)}')
    fixed, freed = matching(_listed(fix)), matching(_listed(free))
    given = given_values(config, overrides)
    coverage(given.get('model', SIMPLEST_CAR).lower())
    basics = load_config(None, {**given, 'model': SIMPLEST_CAR})
    selectors, joints = parse_selectors(columns or {}), asdict(basics.joints)
    reader = LogReader(selectors, _listed(topics), inputs, progress, joints, basics.period)
    seen, unseen = _read(reader, logs), [] if validate is None else _read(reader, validate)
    model, reason = choose_model(given, seen)
    start = starting_config(given, model)
    training, held_back = _cut(seen, unseen, start)
    source = ', '.join(Path(log.name).name for log in unseen) or 'the held-back last quarter'
    notes = [f'{model} was chosen, since {reason}; set model to choose another'] if reason else []
    notes += [note for log in seen + unseen for note in log.notes]

    with progress_bar(None, 'fitting', 'batch', progress) as advance:
        job = _Job(given, training, held_back, source, fixed - freed, notes, advance)
        result = job.fitted(model, freed)
        result = _no_worse_than_simpler(job, result, 'model' in given or bool(freed))
    if result.verdict != 'good':
        message = f'the verdict on the fit is "{result.verdict}": {"; ".join(result.reasons)}'
        warnings.warn(message, SimulationWarning, stacklevel=2)
    return result


@dataclass(frozen=True)
class _Job:
    given: Mapping[str, Any]
    training: list[Stretch]
    held_back: list[Stretch]
    source: str
    fixed: set[str]
    notes: list[str]
    advance: Callable[[int], object]
    drives: list[Outcome] = field(default_factory=list)

    def fitted(self, model: str, freed: set[str]) -> Fit:
        start = starting_config(self.given, model)
        start = _with_room_to_steer(start, self.training + self.held_back)
        planner = Planner(start, self.given, self.training, self.fixed, freed)
        estimator = Estimator(start, self.training, self.advance, self.drives)
        for stage in planner.stages():
            estimator.run(stage)
        estimator.skip(planner.skipped)
        rigid = estimator.at_bounds.get(REAR_STIFFNESS, 0) > start[REAR_STIFFNESS]
        if rigid and 'vy' in self.training[0].columns:
            return self._without_vy().fitted(model, freed)
        unseen = [estimator.sensors.taken_off(stretch) for stretch in self.held_back]
        validation = run_freely(start, estimator.config, unseen, self.source)
        failures, doubts = objections(validation)
        doubts += [
            f'{name} would have to be {value:.3g} or beyond; check the given values and channels'
            for name, value in estimator.at_bounds.items()
        ]
        if guessed := [n for n in coverage(model).tires if n in estimator.guessed]:
            doubts.append(f'the log gives only a guess at {", ".join(guessed)}')
        return Fit(
            estimator.config,
            {n: estimator.estimates[n] for n in PARAMETERS if n in estimator.estimates},
            validation,
            _channels(self.training[0], start, estimator.sensors),
            self.notes + _assumptions(self.given, start, self.training[0].log) + estimator.notes,
            failures,
            doubts,
        )

    def _without_vy(self) -> '_Job':
        training, held_back = (
            [s.without('vy') for s in p] for p in (self.training, self.held_back)
        )
        note = 'vy shows no slip of the rear tires, as if from the wheels; left out'
        return replace(self, training=training, held_back=held_back, notes=[*self.notes, note])


def _no_worse_than_simpler(job: _Job, result: Fit, model_is_set: bool) -> Fit:
    """A simpler model that is clearly better takes its place, unless the user set the model."""
    for model in coverage(result.config.model).simpler:
        if is_accurate(result.validation):
            break
        try:
            simpler = job.fitted(model, set())
        except UserError:
            # All that it could fit is fixed.
            continue
        reason = why_worse(result, simpler)
        if reason and model_is_set:
            return replace(result, doubts=[f'{reason}; set that model', *result.doubts])
        if reason:
            result = replace(simpler, doubts=[f'{reason}, so that one is given', *simpler.doubts])
    return result


def _listed(names: Sequence[str]) -> Sequence[str]:
    return [names] if isinstance(names, str) else names


def _read(reader: LogReader, logs: Any) -> list[Log]:
    single = isinstance(logs, str | os.PathLike | Run) or hasattr(logs, 'keys')
    listed = [logs] if single else list(logs)
    return reader.read([each.columns() if isinstance(each, Run) else each for each in listed])


def _cut(
    seen: list[Log], unseen: list[Log], config: Config
) -> tuple[list[Stretch], list[Stretch]]:
    """The stretches to fit, and those to validate with."""
    logs = seen + unseen
    for log in logs:
        prepare(log, config)
    keep_shared_channels(logs, config)
    period = 1 / step_rate(seen)
    check_size(logs, period)
    if not unseen:
        parts = [hold_back(stretches_of(log, period)) for log in seen]
        return [s for part, _ in parts for s in part], [s for _, part in parts for s in part]
    for log in unseen:
        turning = log.signals['yaw_rate'].values
        if any(np.array_equal(turning, other.signals['yaw_rate'].values) for other in seen):
            raise UserError(f'{log.name} is also fitted to, so it cannot validate the fit')
    training, held_back = (
        [stretch for log in group for stretch in stretches_of(log, period)]
        for group in (seen, unseen)
    )
    return training, held_back


def _with_room_to_steer(config: Config, stretches: list[Stretch]) -> Config:
    """The default steering limit must not cut off what the vehicle was seen to do."""
    names = [n for n in ('steering_angle', 'steering_command') if n in stretches[0].columns]
    if not names or 'steering.max_angle' in config.given:
        return config
    widest = min(np.abs(joined(stretches, names[0])).max(), PARAMETERS['steering.max_angle'].high)
    if widest < 1.02 * config.steering.max_angle:
        return config
    return with_changes(config, {'steering.max_angle': round(float(widest), 3)})


def _assumptions(given: Mapping[str, Any], start: Config, log: Log) -> list[str]:
    notes = []
    if coverage(start.model).tires and 'vehicle.mass' not in given:
        notes.append("no mass or wheelbase is given, so they are the default sedan's")
    if 'steering.max_angle' in start.given.keys() - given.keys():
        notes.append(f'steering.max_angle is raised to the {start.steering.max_angle:g} rad seen')
    if not log.signals.keys() & COMMANDS:
        notes.append(
            'the inputs are taken as measured, so no actuator is fitted; '
            'if they are commands, use --inputs commands'
        )
    else:
        notes.append(
            "a delay includes the sensors' own lag and any offset of their clock from the "
            "commands', as far as no lag or offset is named here: the log cannot tell them apart"
        )
    if 'vx' not in log.signals:
        notes.append('no speed is measured, so the vehicle is taken to follow its speed command')
    return notes


def _channels(stretch: Stretch, config: Config, sensors: SensorErrors) -> dict[str, str]:
    places = {**_PLACES, 'vy': f'at the {config.reference_point.replace("_", " ")}'}
    if 'vy.arm' in sensors.values:
        body, ahead = config.vehicle, sensors.values['vy.arm']
        usual = {
            0: 'rear axle',
            body.cg_to_rear_axle: 'center of gravity',
            body.wheelbase: 'front axle',
        }
        place = (
            f'at the {usual[ahead]}' if ahead in usual else f'{ahead:.2f} m ahead of the rear axle'
        )
        places['vy'] = f'{place}, as fits best; set reference_point if you know better'
    return {
        name: f'{signal.origin}, '
        + ('commanded' if name in COMMANDS else f'measured {places.get(name, "")}'.strip())
        for name, signal in stretch.log.signals.items()
        if name in CHANNELS and name in stretch.columns
    }
