"""A whole fit: read the logs, prepare them, plan the stages, estimate, and validate."""

import math
import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from vehicle_sim.config.derivation import with_changes
from vehicle_sim.config.loading import ConfigSource
from vehicle_sim.errors import SimulationWarning, UserError, enough_memory
from vehicle_sim.fitting.estimation import Estimator
from vehicle_sim.fitting.planning import NothingToFitError, Planner, matching_parameters
from vehicle_sim.fitting.preparation import Stretch, joined, prepare
from vehicle_sim.fitting.replay import Feed
from vehicle_sim.fitting.result import Estimate, Fit
from vehicle_sim.fitting.search import Findings
from vehicle_sim.fitting.sensors import SensorErrors
from vehicle_sim.fitting.starting import (
    KINEMATIC,
    choose_model,
    given_values,
    starting_config,
    traits_of,
)
from vehicle_sim.fitting.validation import (
    NEGLIGIBLE_MISS,
    WORSE_FACTOR,
    doubts_about_driving,
    doubts_about_values,
    is_clearly_worse,
    objections,
    run_validation,
)
from vehicle_sim.logs.channels import CHANNELS, COMMANDS, parse_selectors
from vehicle_sim.logs.reader import Log, LogReader, LogSource
from vehicle_sim.parameters.schema import PARAMETERS, Config
from vehicle_sim.progress import progress_bar
from vehicle_sim.simulation.run import Run

Logs = LogSource | Run | Sequence[LogSource | Run]

INPUT_KINDS = ('commands', 'measured')
_MEASURED_WHERE = {
    'steering_angle': ' at the road wheels, on the center line',
    'vx': ' forward, on the center line',
    'slip_angle': ' at the center of gravity',
    'ay': ' at the center of gravity',
}


class VerdictWarning(SimulationWarning):
    """The verdict on a fit is `doubtful` or `failed`."""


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

    Args:
        logs: One log or several: a table, a folder of tables, a ROS bag, a Run, or a mapping of
            columns.
        config: What was measured, and any starting values, in a form that `load_config` takes.
        overrides: Values that beat those of `config`.
        validate: Other driving to test on. Default: the last quarter of each log.
        fix: Parameters, groups or wildcards to keep as they are.
        free: Parameters, groups or wildcards to fit although they would be kept.
        columns: Where channels are, as in `{'yaw_rate': '-imu.csv:gz[deg/s]'}`.
        topics: The topics or namespaces of a bag to read. Default: all.
        inputs: Whether the steering and speed are 'commands' or 'measured', if no name says so.
        progress: Whether a terminal shows a progress bar.

    Returns:
        The fitted vehicle, with its verdict. A SimulationWarning tells of one that is not `good`.

    Raises:
        UserError: A log cannot be read, lacks a channel or has a wrong unit or sign, or the
            model cannot be fitted with the given values.
    """
    if inputs not in (None, *INPUT_KINDS):
        raise UserError(f'inputs is {inputs!r}; it must be one of {", ".join(INPUT_KINDS)}')
    fixed, freed = matching_parameters(_listed(fix)), matching_parameters(_listed(free))
    given = given_values(config, overrides)
    basics = starting_config(given, KINEMATIC)
    selectors, joints = parse_selectors(columns or {}), asdict(basics.joints)
    reader = LogReader(selectors, _listed(topics), inputs, progress, joints, basics.period)
    seen, unseen = _read(reader, logs), [] if validate is None else _read(reader, validate)

    model, reason = choose_model(given, seen)
    training, held_back = prepare(seen, unseen, starting_config(given, model))
    used = (log for log in unseen if any(stretch.log is log for stretch in held_back))
    source = ', '.join(Path(log.name).name for log in used) or 'the held-back last quarter'
    notes = [f'{model} was chosen, since {reason}; set model to choose another'] if reason else []
    notes += [note for log in seen + unseen for note in log.notes]

    with progress_bar(None, 'fitting', 'batch', progress) as advance:
        problem = _Problem(given, training, held_back, source, fixed - freed, notes, advance)
        result = problem.solve(model, freed)
        result = _compare_with_simpler(problem, result, 'model' in given or bool(freed))
    if result.verdict != 'good':
        message = f'the verdict on the fit is "{result.verdict}": {"; ".join(result.reasons)}'
        warnings.warn(message, VerdictWarning, stacklevel=2)
    return result


@dataclass(frozen=True)
class _Problem:
    """All that stays the same while several models are fitted to the same driving."""

    given: Mapping[str, Any]
    training: list[Stretch]
    held_back: list[Stretch]
    held_back_source: str
    fixed: set[str]
    notes: list[str]
    advance: Callable[[int], object]
    cache: dict[tuple[str, ...], Findings] = field(default_factory=dict)

    def solve(self, model: str, freed: set[str]) -> Fit:
        start = starting_config(self.given, model)
        start = _with_room_to_steer(start, self.training + self.held_back)
        planner = Planner(start, self.given, self.training, self.fixed, freed)
        estimator = Estimator(start, self.training, self.advance, self.cache)
        for stage in planner.stages():
            estimator.run(stage)
        columns = self.training[0].columns
        rear_stiffness = estimator.at_bounds.get('tires.rear.stiffness', 0)
        if rear_stiffness > start.tires.rear.stiffness and 'vy' in columns:
            return self._without_vy().solve(model, freed)
        if not Feed.commands_of(columns).steering_commanded:
            estimator.keep_steering_offset('steering.bias' in self.fixed)
        skipped = {u.name: Estimate(u.start, u.start, None, u.maneuver) for u in planner.skipped}
        estimates = estimator.estimates | skipped
        unseen = [estimator.sensors.taken_off(stretch) for stretch in self.held_back]
        validation = run_validation(start, estimator.config, unseen, self.held_back_source)
        failures, doubts = objections(validation)
        doubts += [
            f'{name} would have to be {value:.3g} or beyond; check the given values and channels'
            for name, value in estimator.at_bounds.items()
        ]
        doubts += doubts_about_values(start, estimator.config, estimates.keys(), estimator.guessed)
        doubts += doubts_about_driving(estimator.stretches)
        logs = dict.fromkeys(stretch.log for stretch in self.training + self.held_back)
        doubts += [doubt for log in logs for doubt in log.doubts]
        return Fit(
            estimator.config,
            {name: estimates[name] for name in PARAMETERS if name in estimates},
            validation,
            _channels_in_words(self.training[0], start, estimator.sensors),
            self.notes + _assumptions(self.given, start, self.training[0].log) + estimator.notes,
            failures,
            doubts,
        )

    def _without_vy(self) -> '_Problem':
        note = 'vy shows no slip of the rear tires, as if from the wheels; left out'
        return replace(
            self,
            training=[stretch.without('vy') for stretch in self.training],
            held_back=[stretch.without('vy') for stretch in self.held_back],
            notes=[*self.notes, note],
        )


def _compare_with_simpler(problem: _Problem, result: Fit, model_is_set: bool) -> Fit:
    """A simpler model that is clearly better takes its place, unless the user set the model."""
    for model in traits_of(result.config.model).simpler:
        if max(result.validation.decisive_misses.values()) < NEGLIGIBLE_MISS:
            break
        try:
            simpler = problem.solve(model, set())
        except NothingToFitError:
            continue
        reason = _why_worse(result, simpler)
        if reason and model_is_set:
            return replace(result, doubts=[f'{reason}; set that model', *result.doubts])
        if reason:
            result = replace(simpler, doubts=[f'{reason}, so that one is given', *simpler.doubts])
    return result


def _why_worse(result: Fit, rival: Fit) -> str:
    """The reason, if the rival is clearly better in one respect and worse in none; else ''."""
    own, other = result.validation.decisive_misses, rival.validation.decisive_misses
    if rival.failures or any(is_clearly_worse(other[name], own[name]) for name in own):
        return ''
    worse = [name for name in own if result.failures or is_clearly_worse(own[name], other[name])]
    own_position_error = result.validation.position_error or math.inf
    is_nearer = (rival.validation.position_error or 0) > WORSE_FACTOR * own_position_error
    # Wheels that spin overstate the speed, so the pose may overrule it.
    if not worse or (worse == ['vx'] and is_nearer):
        return ''
    return (
        f'{result.config.model} misses the unseen {worse[0]} by {own[worse[0]]:.0%}, '
        f'and {rival.config.model} by {other[worse[0]]:.0%}'
    )


def _listed(names: Sequence[str]) -> Sequence[str]:
    return [names] if isinstance(names, str) else names


def _read(reader: LogReader, logs: Any) -> list[Log]:
    is_one_log = isinstance(logs, str | os.PathLike | Run) or hasattr(logs, 'keys')
    listed = [logs] if is_one_log else list(logs)
    return reader.read([each.columns() if isinstance(each, Run) else each for each in listed])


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
    if traits_of(start.model).tires and 'vehicle.mass' not in given:
        notes.append("no mass or wheelbase is given, so they are the default sedan's")
    if 'steering.max_angle' in start.given.keys() - given.keys():
        notes.append(f'steering.max_angle is raised to the {start.steering.max_angle:g} rad seen')
    if not log.signals.keys() & COMMANDS:
        notes.append(
            'the inputs are taken as measured, so no actuator is fitted or tested, and the file '
            'lacks any lag that is named here; if they are commands, use --inputs commands'
        )
    else:
        notes.append(
            "a delay includes the sensors' own lag and any offset of their clock from the "
            "commands', as far as no lag or offset is named here: the log cannot tell them apart"
        )
    if 'vx' not in log.signals:
        notes.append('no speed is measured, so the vehicle is taken to follow its speed command')
    return notes


def _channels_in_words(stretch: Stretch, config: Config, sensors: SensorErrors) -> dict[str, str]:
    where = {**_MEASURED_WHERE, 'vy': f' at the {config.reference_point.replace("_", " ")}'}
    if 'vy.arm' in sensors.values:
        body, ahead = config.vehicle, sensors.values['vy.arm']
        usual_places = {
            0: 'at the rear axle',
            body.cg_to_rear_axle: 'at the center of gravity',
            body.wheelbase: 'at the front axle',
        }
        place = usual_places.get(ahead, f'{ahead:.2f} m ahead of the rear axle')
        where['vy'] = f' {place}, as fits best; set reference_point if you know better'
    described = {}
    for name, signal in stretch.log.signals.items():
        if name in CHANNELS and name in stretch.columns:
            kind = 'commanded' if name in COMMANDS else f'measured{where.get(name, "")}'
            described[name] = f'{signal.origin}, {kind}'
    return described
