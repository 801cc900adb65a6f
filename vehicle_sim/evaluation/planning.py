"""From what the user asks for to a plan, or to one line on why there can be none."""

import warnings
from collections.abc import Iterable, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from vehicle_sim.analysis.polyline import Polyline
from vehicle_sim.config.loading import ConfigSource, as_fleet, ignored_parameters, load_config
from vehicle_sim.environment.settings import environment_of
from vehicle_sim.errors import SimulationWarning, UserError
from vehicle_sim.evaluation.plan import (
    DEFAULT_DURATION,
    Driver,
    Events,
    Plan,
    combinations,
    count_cases,
)
from vehicle_sim.evaluation.requirements import parse_requirements
from vehicle_sim.evaluation.scenery import has_world
from vehicle_sim.parameters.declaration import Parameter, flatten
from vehicle_sim.parameters.presets import presets
from vehicle_sim.parameters.schema import Config
from vehicle_sim.parameters.world import as_held
from vehicle_sim.simulation.changes import by_time, checked_events

# Cases times repeats.
MAX_RUNS = 10_000
DEFAULT_TIMEOUT = 60.0

JOBS = Parameter(1, '', '', 1, 1000, batch=False)
LAPS = Parameter(1.0, '', '', 0.001, 10_000, batch=False)
_REPEAT = Parameter(1, '', '', 1, MAX_RUNS, batch=False)
_SECONDS = Parameter(1.0, '', 's', 0.001, 1e9, batch=False)
_MODEL_WITH_FORCES = 'pacejka_bicycle'
_MODELS_IT_REFINES = 'kinematic_bicycle', 'linear_bicycle'


def make_plan(
    driver: Driver,
    source: ConfigSource,
    *,
    overrides: Mapping[str, Any],
    path: Polyline | None,
    laps: float | None,
    duration: float | None,
    vary: Mapping[str, Any],
    vary_args: Mapping[str, Any],
    events: Mapping[float, Mapping[str, Any]],
    require: str | Iterable[str],
    repeat: int,
    timeout: float,
) -> Plan:
    """The arguments are those of `evaluate`."""
    grid = _as_grid((as_held(name), values) for name, values in flatten(vary))
    arguments = _as_grid(flatten(vary_args))
    repeat = _REPEAT.convert('repeat', repeat)
    if (runs := count_cases(grid, arguments) * repeat) > MAX_RUNS:
        raise UserError(f'that is {runs:,} cases, counting repeats; the limit is {MAX_RUNS:,}')
    settings = {as_held(name): value for name, value in flatten(overrides)}
    for name in grid.keys() & settings.keys():
        raise UserError(f'{name} is both set and varied')
    laps, duration = _extent(path, laps, duration)
    changes = _events(events, duration)

    first = next(combinations(grid))
    # The vehicle that the user names is not changed by the driver's preset.
    needed = {
        k: value for k, value in driver.parameters.items() if k != 'preset' or source is None
    }
    try:
        config = load_config(source, {**needed, **settings, **first})
    except UserError as error:
        if any(str(error).startswith(f'{name} is not a parameter') for name in grid):
            raise UserError(f"{error} (for the controller's own, use --vary-arg)") from None
        raise
    names = list({**settings, **grid, **{k: 0 for each in changes.values() for k in each}})
    settings |= _fitting_model(source, config, names, grid)
    config = load_config(config, settings)
    plan = Plan(
        driver=driver,
        config=config,
        overrides=settings,
        path=path,
        laps=laps,
        duration=duration,
        vary=grid,
        vary_args=arguments,
        events=changes,
        requirements=parse_requirements(require, bool(path), has_world(config)),
        repeat=repeat,
        timeout=_SECONDS.convert('timeout', timeout),
    )
    for parameters in combinations(grid):
        _check_trial(plan, parameters)
    for world_map in grid.get('world.map', [config.world.map]):
        environment_of(load_config(config, {'world.map': world_map}))
    driver.check(plan)
    return plan


def checked_laps(path: Polyline | None, laps: float) -> float:
    laps = LAPS.convert('laps', laps)
    if path is None:
        raise UserError('--laps needs a path; give --path')
    if not path.closed and laps != 1:
        raise UserError(f'--laps is {laps:g}, but the path is open; --closed joins its ends')
    return laps


def _extent(
    path: Polyline | None, laps: float | None, duration: float | None
) -> tuple[float | None, float | None]:
    if duration is not None:
        duration = _SECONDS.convert('duration', duration)
    if laps is not None:
        return checked_laps(path, laps), duration
    if duration is None:
        return (1.0, None) if path else (None, DEFAULT_DURATION)
    return None, duration


def _as_grid(given: Iterable[tuple[str, Any]]) -> dict[str, list[Any]]:
    """A list of values by name. A single value is a list of one."""
    grid = {}
    for name, values in given:
        several = isinstance(values, Iterable) and not isinstance(values, str)
        listed = list(islice(values, MAX_RUNS + 1)) if several else [values]
        if not 0 < len(listed) <= MAX_RUNS:
            count = 'too many' if listed else 'no'
            raise UserError(f'{name} has {count} values; the limit is {MAX_RUNS:,} cases')
        grid[name] = [each.item() if isinstance(each, np.generic) else each for each in listed]
    return grid


def _events(events: Mapping[float, Mapping[str, Any]], duration: float | None) -> Events:
    checked: Events = {}
    for time, changes in by_time(events):
        if duration and time >= duration:
            raise UserError(f'the event at {time:g} s is past the end, at {duration:g} s')
        checked.setdefault(time, {}).update({as_held(k): value for k, value in flatten(changes)})
    return checked


def _fitting_model(
    source: ConfigSource, config: Config, names: list[str], grid: Mapping[str, list[Any]]
) -> dict[str, str]:
    """An override of the model, if one is needed for all of `names` to make a difference.

    Cases that differ in nothing would pass by accident. A model that the user chose is kept.
    """
    models = [load_config(config, {'model': model}) for model in grid.get('model', [config.model])]
    ignored = [name for name in names if all(ignored_parameters([m], [name]) for m in models)]
    if not ignored:
        return {}
    by_preset = source is None or (
        isinstance(source, str) and source.lower() in presets() and not Path(source).is_file()
    )
    refined = {'model': _MODEL_WITH_FORCES}
    if (
        by_preset
        and 'model' not in names
        and config.model in _MODELS_IT_REFINES
        and not ignored_parameters([load_config(config, refined)], names)
    ):
        unused = f'{config.model} has no use for {" or ".join(ignored)}'
        message = f'{unused}, so the cases run on {_MODEL_WITH_FORCES}'
        warnings.warn(message, SimulationWarning, stacklevel=4)
        return refined
    raise UserError(ignored_parameters(models[:1], ignored))


def _check_trial(plan: Plan, parameters: dict[str, Any]) -> None:
    trial = plan.trial(parameters, {})
    if trial.config.batch_size:
        raise UserError('a case is one vehicle; give the values of a batch to --vary')
    checked_events(as_fleet(trial.config), trial.events)
