"""A scenario that is ready to run: its files are read, and every case is checked."""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from vehicle_sim.config.derivation import make_config
from vehicle_sim.config.keys import UnknownParameterError, checked
from vehicle_sim.config.loading import as_fleet, ignored_parameters, load_config
from vehicle_sim.config.merging import merge_vehicle
from vehicle_sim.environment.settings import map_files
from vehicle_sim.errors import SimulationWarning, UserError
from vehicle_sim.evaluation.cases import Case, cases_of
from vehicle_sim.evaluation.controller import Controller, Trial
from vehicle_sim.evaluation.idle_names import missing_sensor
from vehicle_sim.evaluation.pictures.drawing import points_per_case
from vehicle_sim.evaluation.requirements import parse_requirements
from vehicle_sim.evaluation.scenario import Scenario
from vehicle_sim.evaluation.scoring import path_from
from vehicle_sim.evaluation.solids import check_path_is_clear, has_solids
from vehicle_sim.evaluation.task import Task
from vehicle_sim.parameters.presets import presets
from vehicle_sim.parameters.schema import Config
from vehicle_sim.parameters.world import ZONES
from vehicle_sim.simulation.changes import checked_events

# In simulated seconds, of a case that has neither a path nor a duration.
DEFAULT_DURATION = 60.0

_MODEL_WITH_TIRES = 'pacejka_bicycle'
_MODELS_WITHOUT_GRIP = 'kinematic_bicycle', 'linear_bicycle'


class Plan:
    """The trials of a scenario.

    Attributes:
        scenario: As it will run. Its overrides have the model, if that had to be changed.
        cases: In the order given.
        task: What each case has to do.
        requirements: What each case's metrics have to be.
        models: The names of the models that are driven.
        input_files: What is read, and so must not be written.

    Raises:
        UserError: If any case could not run, or would prove nothing.
    """

    def __init__(self, scenario: Scenario, controller: Controller) -> None:
        self.scenario, self._controller = scenario, controller
        self.cases = cases_of(scenario)
        self.task = Task.of(scenario, path_from(scenario.path, scenario.closed))
        if not (self.task.path or self.task.duration):
            self.task = replace(self.task, duration=DEFAULT_DURATION)
        for time in scenario.events:
            if self.task.duration and time >= self.task.duration:
                raise UserError(
                    f'the event at {time:g} s is past the end, at {self.task.duration:g} s'
                )
        self._values_by_preset: dict[str | None, tuple[str, dict[str, Any]]] = {}
        self._choose_model()
        maps, has_any_solids = self._check_cases()
        self.requirements = parse_requirements(scenario.require, self.task, has_any_solids)
        self.input_files = [scenario.config, scenario.path, *controller.files, *map_files(*maps)]
        controller.check(self.trial(self.cases[0]))

    @property
    def event_names(self) -> list[str]:
        """The parameters that events change."""
        return [name for changes in self.scenario.events.values() for name in changes]

    @property
    def changed_names(self) -> list[str]:
        """The parameters that are varied, or changed by an event."""
        return list(dict.fromkeys([*self.scenario.vary, *self.event_names]))

    @property
    def title(self) -> str:
        """Such as 'my.launch.py drives f1tenth along raceline.csv'."""
        config = self._config_of(self.cases[0])
        vehicle = _file_name(self.scenario.config) or config.preset or config.model
        title = f'{Path(self._controller.name).name} drives {vehicle}'
        path = _file_name(self.scenario.path)
        return f'{title} along {path}' if path else title

    def trial(self, case: Case) -> Trial:
        """What is needed to run one of the cases."""
        scenario, config = self.scenario, self._config_of(case)
        source, settings = scenario.config, {**scenario.overrides, **case.parameters}
        if isinstance(source, Config | Mapping):
            # A config that has no name is spelled out, so that a command can give it.
            source, settings = None, dict(config.given)
        own = scenario.for_one_case(
            config=source,
            overrides=used_by(config, settings),
            events=self._events_for(config),
            vary=None,
            vary_args={name: [value] for name, value in case.arguments.items()},
        )
        start = {k: v for k, v in self.task.start_pose().items() if k not in config.given}
        config = load_config(config, start)
        points = points_per_case(len(self.cases)) if scenario.report else 0
        return Trial(case, own, self._controller, config, self.task, self.requirements, points)

    def _config_of(self, case: Case) -> Config:
        name, shared = self._shared_values(case.parameters.get('preset'))
        models = [case.parameters.get('model', shared.get('model', Config.model))]
        try:
            own = dict(checked(key, value, '', models) for key, value in case.parameters.items())
        except UnknownParameterError as error:
            raise UserError(f"{error} (for the controller's own, use --vary-arg)") from None
        return make_config({**shared, **own}, name)

    def _shared_values(self, preset: str | None) -> tuple[str, dict[str, Any]]:
        """The vehicle's name and the values of all cases with this varied preset, read once."""
        if preset not in self._values_by_preset:
            source, values = self.scenario.config, dict(self._controller.parameters)
            if source is not None:
                # The vehicle that the user names is not replaced by the controller's default.
                values.pop('preset', None)
            values.update(self.scenario.overrides)
            if preset is not None:
                if _is_preset_name(source):
                    raise UserError(f'preset is varied, but {source} would beat it; leave it out')
                values['preset'] = preset
            self._values_by_preset[preset] = merge_vehicle(source, values)
        return self._values_by_preset[preset]

    def _events_for(self, config: Config) -> dict[float, dict[str, Any]]:
        events = {time: used_by(config, each) for time, each in self.scenario.events.items()}
        return {time: changes for time, changes in events.items() if changes}

    def _configs(self, differing_in: tuple[str, ...] | None = None) -> Iterator[Config]:
        """A config for each combination of the varied parameters, or of just the named ones."""
        seen = set()
        for case in self.cases:
            key = repr([case.parameters.get(name) for name in differing_in or case.parameters])
            if key not in seen:
                seen.add(key)
                yield self._config_of(case)

    def _choose_model(self) -> None:
        """Refuse a parameter that no model uses, or else move to the model that has tire forces.

        That move is only for a car whose model a preset chose, and not the user.
        """
        configs = list(self._configs(('model', 'preset')))
        names = list(dict.fromkeys([*self.scenario.overrides, *self.changed_names]))
        ignored = [name for name in names if ignored_parameters(configs, [name])]
        is_ours_to_choose = (
            (self.scenario.config is None or _is_preset_name(self.scenario.config))
            and 'model' not in names
            and all(config.model in _MODELS_WITHOUT_GRIP for config in configs)
        )
        if ignored and is_ours_to_choose:
            with_tires = [load_config(config, {'model': _MODEL_WITH_TIRES}) for config in configs]
            if not ignored_parameters(with_tires, names):
                message = (
                    f'{configs[0].model} has no use for {" or ".join(ignored)}, '
                    f'so the cases run on {_MODEL_WITH_TIRES}'
                )
                warnings.warn(message, SimulationWarning, stacklevel=4)
                overrides = {**self.scenario.overrides, 'model': _MODEL_WITH_TIRES}
                self.scenario = replace(self.scenario, overrides=overrides)
                self._values_by_preset.clear()
                configs, ignored = with_tires, []
        if ignored:
            raise UserError(ignored_parameters(configs, ignored))
        self.models = list(dict.fromkeys(config.model for config in configs))
        zones = [name for name in self.changed_names if name.startswith(ZONES)]
        if zones and ignored_parameters(configs, ['road_friction']):
            raise UserError(
                f'{zones[0]} makes no difference to {" or ".join(self.models)}, which has no '
                f'friction; set model to one that has, such as {_MODEL_WITH_TIRES}'
            )

    def _check_cases(self) -> tuple[list[str], bool]:
        """Check each config. Returns the maps, and whether any case has something to hit."""
        maps: list[str] = []
        has_any_solids = False
        without_sensor = self.changed_names
        for config in self._configs():
            if config.batch_size:
                raise UserError('a case is one vehicle; give the values of a batch to --vary')
            checked_events(as_fleet(config), self._events_for(config))
            has_any_solids = has_any_solids or has_solids(config)
            without_sensor = [name for name in without_sensor if missing_sensor(name, config)]
            if config.world.map not in maps:
                maps.append(config.world.map)
                check_path_is_clear(self.task.path, config)
        if without_sensor:
            name = without_sensor[0]
            raise UserError(f'{name} can change nothing, since {missing_sensor(name, config)}')
        return maps, has_any_solids


def used_by(config: Config, values: Mapping[str, Any]) -> dict[str, Any]:
    """The values that this config's model uses. Where models are varied, some may not."""
    return {key: value for key, value in values.items() if not ignored_parameters([config], [key])}


def _is_preset_name(source: object) -> bool:
    return isinstance(source, str) and source.lower() in presets() and not Path(source).is_file()


def _file_name(given: object) -> str:
    return Path(given).name if isinstance(given, str | Path) else ''
