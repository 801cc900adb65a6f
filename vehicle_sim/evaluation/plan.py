"""A scenario that is ready to run: its files are read, and every case is checked."""

import os
import warnings
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from vehicle_sim.analysis.polyline import Polyline
from vehicle_sim.config.derivation import make_config
from vehicle_sim.config.keys import UnknownParameterError, checked
from vehicle_sim.config.loading import as_fleet, ignored_parameters, load_config
from vehicle_sim.config.merging import merge_vehicle
from vehicle_sim.environment.settings import files_named_by
from vehicle_sim.errors import SimulationWarning, UserError
from vehicle_sim.evaluation.cases import Case, cases_of
from vehicle_sim.evaluation.controller import Controller, Trial
from vehicle_sim.evaluation.idle_names import missing_sensor
from vehicle_sim.evaluation.metrics import measurable_in
from vehicle_sim.evaluation.options import as_typed, value_of
from vehicle_sim.evaluation.pictures.drawing import points_per_case
from vehicle_sim.evaluation.requirements import parse_requirements
from vehicle_sim.evaluation.scenario import Scenario
from vehicle_sim.evaluation.scoring import polyline_of
from vehicle_sim.evaluation.solids import check_task_fits_map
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
        requirements: What each case's metrics have to be.
        models: The names of the models that are driven.
        input_files: What is read, and so must not be written.

    Raises:
        UserError: If any case could not run, or would prove nothing.
    """

    def __init__(self, scenario: Scenario, controller: Controller) -> None:
        self.scenario, self._controller = scenario, controller
        self._values_by_preset: dict[str | None, tuple[str, dict[str, Any]]] = {}
        self._paths: dict[str | None, Polyline | None] = {}
        _, shared = self._shared_values(None)
        self.cases = cases_of(scenario, seed=int(np.max(shared.get('seed', 0))))
        varied = (name for case in self.cases for name in case.parameters)
        self._changed_names = list(dict.fromkeys([*varied, *scenario.changed_by_events]))
        self._has_own_tasks = any(case.own_task for case in self.cases)
        self._choose_model()
        files, measurable = self._check_cases()
        self.requirements = parse_requirements(scenario, measurable)
        given = scenario.config, scenario.path, scenario.cases, *self._paths
        self.input_files: list[object] = [*given, *controller.files, *files]
        # One case for each set of names will do, since the values were checked above.
        for case in {tuple(case.values): case for case in reversed(self.cases)}.values():
            controller.check(self.trial(case))

    @property
    def title(self) -> str:
        """Such as 'my.launch.py drives f1tenth along raceline.csv'."""
        config = self._config_of(self.cases[0])
        vehicle = _file_name(self.scenario.config) or config.preset or config.model
        title = f'{Path(self._controller.name).name} drives {vehicle}'
        path = _file_name(self.scenario.path)
        return f'{title} along {path}' if path else title

    def task_of(self, case: Case) -> Task:
        """What one of the cases has to do."""
        scenario = replace(self.scenario, **case.own_task) if case.own_task else self.scenario
        file = case.own_task.get('path')
        if file not in self._paths:
            self._paths[file] = polyline_of(scenario.path, scenario.closed)
        task = Task.of(scenario, self._paths[file])
        if not task.has_end and self._has_own_tasks:
            raise UserError(f'case {case.number} has no goal and no path, though others have')
        return task if task.has_end else replace(task, duration=DEFAULT_DURATION)

    def trial(self, case: Case) -> Trial:
        """What is needed to run one of the cases."""
        scenario, config, task = self.scenario, self._config_of(case), self.task_of(case)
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
            vary_nodes={name: [value] for name, value in case.node_parameters.items()},
            **case.own_task,
        )
        start = {name: v for name, v in task.start_pose().items() if name not in config.given}
        return Trial(
            case,
            own,
            self._controller,
            load_config(config, start),
            task,
            self.requirements,
            drawing_points=points_per_case(len(self.cases)) if scenario.report else 0,
            keeps_run=bool(scenario.runs),
            unused_changes=scenario.changed_by_events.keys() - own.changed_by_events.keys(),
        )

    def _config_of(self, case: Case) -> Config:
        name, shared = self._shared_values(case.parameters.get('preset'))
        models = [case.parameters.get('model', shared.get('model', Config.model))]
        try:
            own = dict(checked(key, value, '', models) for key, value in case.parameters.items())
        except UnknownParameterError as error:
            raise UserError(f"{error} (for the controller's own, use --vary-arg)") from None
        return self._controller.adapted(make_config({**shared, **own}, name), case)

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

    def _choose_model(self) -> None:
        """Refuse a parameter that no model uses, or else move to the model that has tire forces.

        That move is only for a car whose model a preset chose, and not the user.
        """
        kinds = {(c.parameters.get('model'), c.parameters.get('preset')): c for c in self.cases}
        configs = [self._config_of(case) for case in kinds.values()]
        names = list(dict.fromkeys([*self.scenario.overrides, *self._changed_names]))
        ignored = [name for name in names if ignored_parameters(configs, [name])]
        is_chosen_by_preset = (
            (self.scenario.config is None or _is_preset_name(self.scenario.config))
            and 'model' not in names
            and all(config.model in _MODELS_WITHOUT_GRIP for config in configs)
        )
        if ignored and is_chosen_by_preset:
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
        zones = [name for name in self._changed_names if name.startswith(ZONES)]
        if zones and ignored_parameters(configs, ['road_friction']):
            raise UserError(
                f'{zones[0]} makes no difference to {" or ".join(self.models)}, which has no '
                f'friction; set model to one that has, such as {_MODEL_WITH_TIRES}'
            )

    def _check_cases(self) -> tuple[set[object], set[str]]:
        """Check each config and task. Returns the files they read, and what they can measure."""
        files: set[object] = set()
        measurable: set[str] = set()
        without_sensor = self._changed_names
        # Many cases share their files, or their map and their task, which are slow to check.
        seen_texts, seen_places = set(), set()
        # An argument may name a file too, as Nav2's params_file does.
        arguments = (value for case in self.cases for value in case.arguments.values())
        files.update(as_typed(value) for value in arguments if _is_file(value))
        different: dict[str, Case] = {}
        for case in self.cases:
            different.setdefault(repr([case.parameters, case.own_task]), case)
        for case in different.values():
            config, task = self._config_of(case), self.task_of(case)
            if config.batch_size:
                raise UserError('a case is one vehicle; give the values of a batch to --vary')
            self._check_events(config, task)
            texts = {name: value for name, value in config.given.items() if isinstance(value, str)}
            if repr(texts) not in seen_texts:
                seen_texts.add(repr(texts))
                files.update(files_named_by(texts))
            if (place := repr([config.world.map, case.own_task])) not in seen_places:
                seen_places.add(place)
                check_task_fits_map(task, config)
            measurable |= measurable_in(task, config)
            without_sensor = [name for name in without_sensor if missing_sensor(name, config)]
        if without_sensor:
            name = without_sensor[0]
            raise UserError(f'{name} can change nothing, since {missing_sensor(name, config)}')
        return files, measurable

    def _check_events(self, config: Config, task: Task) -> None:
        last = max(self.scenario.events, default=0.0)
        if task.duration and last >= task.duration:
            raise UserError(f'the event at {last:g} s is past the end, at {task.duration:g} s')
        checked_events(as_fleet(config), self._events_for(config))


def used_by(config: Config, values: Mapping[str, Any]) -> dict[str, Any]:
    """The values that this config's model uses. Where models are varied, some may not."""
    return {key: value for key, value in values.items() if not ignored_parameters([config], [key])}


def _is_file(argument: Any) -> bool:
    value = value_of(argument)
    return isinstance(value, str | os.PathLike) and os.path.isfile(value)  # noqa: PTH113


def _is_preset_name(source: object) -> bool:
    return isinstance(source, str) and source.lower() in presets() and not Path(source).is_file()


def _file_name(given: object) -> str:
    return Path(given).name if isinstance(given, str | Path) else ''
