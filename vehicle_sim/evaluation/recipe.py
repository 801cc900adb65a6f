"""A plan in words, and as the command that runs one of its cases again."""

import os
import shlex
from pathlib import Path

from vehicle_sim.analysis.polyline import Polyline
from vehicle_sim.config.loading import ConfigSource, load_config
from vehicle_sim.evaluation.plan import Case, Plan, as_typed, can_be_typed, used_by
from vehicle_sim.evaluation.planning import DEFAULT_TIMEOUT
from vehicle_sim.simulation.changes import in_words


class Recipe:
    """`config`, `path` and `closed` are as the user gave them."""

    def __init__(
        self, plan: Plan, config: ConfigSource, path: object, closed: bool | None
    ) -> None:
        self._plan, self._closed = plan, closed
        self._config, self._path = _file_name(config), _file_name(path)
        # A config that has no name is spelled out.
        shared = plan.overrides if self._config or config is None else plan.config.given
        self._settings = {name: value for name, value in shared.items() if name not in plan.vary}
        vehicle = Path(self._config).name or plan.config.preset or plan.config.model
        along = f' along {Path(self._path).name}' if self._path else ''
        self.title = f'{Path(plan.driver.name).name} drives {vehicle}{along}'

    def setup(self) -> dict[str, str]:
        plan = self._plan
        models = ' and '.join(map(str, plan.vary.get('model', [plan.config.model])))
        laps = f'{plan.laps:g} lap{"s" * (plan.laps != 1)}' if plan.laps else ''
        seconds = f'{plan.duration:g} s' if plan.duration else ''
        events = (f'{time:g} s: {in_words(changes)}' for time, changes in plan.events.items())
        entries = {
            'Controller': ' '.join(plan.driver.options[1:]) or plan.driver.name,
            'Vehicle': f'{self._config} as {models}' if self._config else models,
            'Settings': in_words(self._settings),
            'Path': describe_path(self._path, plan.path),
            'Each case': ' within '.join(filter(None, [laps, seconds])),
            'Events': '; '.join(events),
            'Required': ', '.join(map(str, plan.requirements)),
            'Repeats': f'{plan.repeat} runs, which must be the same' * (plan.repeat > 1),
            'Folder': str(Path.cwd()),
        }
        return {heading: text for heading, text in entries.items() if text}

    def command(self, case: Case) -> str:
        """'' if the controller, the path or a value was given as no command line can give it."""
        plan = self._plan
        if not plan.driver.options or (plan.path and not self._path):
            return ''
        words = ['vehicle-sim', 'evaluate', *filter(None, [self._config]), *plan.driver.options]
        words += path_options(self._path, self._closed)
        numbers = {
            '--laps': plan.laps,
            '--duration': plan.duration,
            '--repeat': plan.repeat > 1 and plan.repeat,
            '--timeout': plan.timeout != DEFAULT_TIMEOUT and plan.timeout,
        }
        for option, number in numbers.items():
            words += [option, f'{number:.15g}'] if number else []
        config = load_config(plan.config, case.parameters) if 'model' in plan.vary else plan.config
        settings = used_by(config, {**self._settings, **case.parameters})
        given = [('--set', name, value) for name, value in settings.items()]
        given += [('--vary-arg', name, value) for name, value in case.arguments.items()]
        for time, changes in plan.events.items():
            for name, value in used_by(config, changes).items():
                # Only an obstacle or a zone can be None, which removes it.
                change = (f'{name}.shape', 'none') if value is None else (name, value)
                given.append(('--event', f'{time:.15g}:{change[0]}', change[1]))
        for option, name, value in given:
            if not (can_be_typed(value) or (option == '--set' and value == '')):
                return ''
            words += [option, f'{name}={as_typed(value)}']
        for requirement in plan.requirements:
            words += ['--require', str(requirement)]
        return shlex.join(words)


def path_options(file: str, closed: bool | None) -> list[str]:
    forced = [] if closed is None else ['--closed' if closed else '--open']
    return ['--path', file, *forced] if file else []


def describe_path(file: str, path: Polyline | None) -> str:
    if path is None:
        return ''
    shape = f'{"closed" if path.closed else "open"}, {path.length:.1f} m'
    return f'{file} ({shape})' if file else shape


def _file_name(given: object) -> str:
    return os.fspath(given) if isinstance(given, str | os.PathLike) else ''
