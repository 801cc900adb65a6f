"""A whole fit in one call."""

import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from vehicle_sim.errors import SimulationWarning, UserError
from vehicle_sim.fitting.estimation import Estimator
from vehicle_sim.fitting.preparation import keep_shared_channels, prepare
from vehicle_sim.fitting.replay import all_commands
from vehicle_sim.fitting.result import Fit, Validation
from vehicle_sim.fitting.stages import STRAIGHT, Planner, matching
from vehicle_sim.fitting.starting import (
    SIMPLEST_CAR,
    choose_model,
    given_values,
    starting_config,
    with_values,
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
from vehicle_sim.formats.logs.channels import COMMANDS, parse_selectors
from vehicle_sim.formats.logs.reader import Log, LogReader, LogSource
from vehicle_sim.formats.logs.signals import rms
from vehicle_sim.models import MODELS
from vehicle_sim.parameters.schema import PARAMETERS, Config
from vehicle_sim.progress import progress_bar
from vehicle_sim.simulation.run import Run
from vehicle_sim.vehicle.config import ConfigSource, load_config, with_changes

Logs = LogSource | Run | Sequence[LogSource | Run]

INPUT_KINDS = ('commands', 'measured')
_PLACES = {
    'steering_angle': 'at the road wheels, on the center line',
    'vx': 'forward, on the center line',
    'slip_angle': 'at the center of gravity',
    'ay': 'at the center of gravity',
}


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

    A log is a CSV file, a folder of them, a ROS 2 bag, a Run, or a mapping of columns. `config`
    and `overrides` give what was measured, and starting values. With no `validate`, the last
    quarter of each log is held back. The other arguments are `vehicle-sim fit`'s options.
    """
    if inputs not in (None, *INPUT_KINDS):
        raise UserError(f'inputs is {inputs!r}; it must be one of {", ".join(INPUT_KINDS)}')
    fixed, freed = matching(_listed(fix)), matching(_listed(free))
    given = given_values(config, overrides)
    basics = load_config(None, {**given, 'model': SIMPLEST_CAR})
    selectors, joints = parse_selectors(columns or {}), asdict(basics.joints)
    reader = LogReader(selectors, _listed(topics), inputs, progress, joints, basics.period)
    seen, unseen = _read(reader, logs), [] if validate is None else _read(reader, validate)
    model, reason = choose_model(given, seen)
    start = starting_config(given, model)
    training, held_back = _cut(seen, unseen, start)
    start = _with_room_to_steer(start, training + held_back)

    planner = Planner(start, given, training, fixed - freed, freed)
    with progress_bar(None, 'fitting', 'batch', progress) as advance:
        estimator = Estimator(start, training, seen[0], advance)
        estimator.run(planner.stages())
        estimator.skip(planner.skipped)
        located = estimator.config
        validation = run_freely(
            with_changes(start, {'reference_point': located.reference_point}),
            located,
            all_commands(training[0].columns, estimator.ramped),
            estimator.corrected(held_back),
            ', '.join(Path(log.name).name for log in unseen) or 'the held-back last quarter',
        )
    estimates = {n: estimator.estimates[n] for n in PARAMETERS if n in estimator.estimates}
    values = {name: e.value for name, e in estimates.items() if e.uncertainty is not None}
    notes = [f'{model} was chosen, since {reason}; set model to choose another'] if reason else []
    notes += _assumptions(given, start, located, seen[0])
    notes += [note for log in seen + unseen for note in log.notes] + [*estimator.notes.values()]
    _warn_if_poor(validation)
    return Fit(
        with_values(start, values), estimates, validation, _channels(seen[0], located), notes
    )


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


def _assumptions(given: Mapping[str, Any], start: Config, located: Config, log: Log) -> list[str]:
    notes = []
    if MODELS[located.model].states and 'vehicle.mass' not in given:
        notes.append("no mass or wheelbase is given, so they are the default sedan's")
    if 'steering.max_angle' in start.given.keys() - given.keys():
        notes.append(f'steering.max_angle is raised to the {start.steering.max_angle:g} rad seen')
    if 'vy' in log.signals and 'reference_point' not in given:
        notes.append(
            f'vy fits best as measured at the {located.reference_point.replace("_", " ")}; '
            'set reference_point if it was measured elsewhere'
        )
    if not log.signals.keys() & COMMANDS:
        notes.append(
            'the inputs are taken as measured, so no actuator is fitted; '
            'if they are commands, use --inputs commands'
        )
    elif 'vx' not in log.signals:
        notes.append('no speed is measured, so the vehicle is taken to follow its speed command')
    return notes


def _channels(log: Log, located: Config) -> dict[str, str]:
    places = {**_PLACES, 'vy': f'at the {located.reference_point.replace("_", " ")}'}
    return {
        name: f'{signal.origin}, '
        + ('commanded' if name in COMMANDS else f'measured {places.get(name, "")}'.strip())
        for name, signal in log.signals.items()
    }


def _warn_if_poor(validation: Validation) -> None:
    error, size = validation.rmse['yaw_rate'], rms(validation.measured['yaw_rate'])
    if size < STRAIGHT:
        message = 'the unseen driving has no turns, so it tests little; give some with --validate'
    elif error > 0.5 * size:
        message = (
            f'the fitted vehicle misses the unseen yaw rate by {error:.2g} rad/s, and that is '
            f'itself only {size:.2g} rad/s; check the channels and the model'
        )
    else:
        return
    warnings.warn(message, SimulationWarning, stacklevel=3)
