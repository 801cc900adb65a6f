"""The arguments of the shipped launch files, and the parameters that they stand for.

An included launch file sees every argument of its parents, and cannot tell them from its own.
So a common name such as `rate` is taken as ours only when there is no parent.
"""

from collections.abc import Callable, Collection
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NamedTuple

from ament_index_python import get_package_share_path
from launch import Action, LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription, OpaqueFunction
from launch.logging import get_logger

from vehicle_sim.config.keys import is_declared, is_meant_for_us
from vehicle_sim.errors import UserError, suggestion
from vehicle_sim.models import MODELS, model_names
from vehicle_sim.parameters.presets import presets
from vehicle_sim.parameters.ros_yaml import parse_value
from vehicle_sim.parameters.schema import PARAMETERS
from vehicle_sim.parameters.shipped_maps import find_map


class Argument(NamedTuple):
    """A launch argument, with the parameter that it sets, or '' if it sets none."""

    description: str
    parameter: str = ''


ARGUMENTS = {
    'config': Argument("A preset's name or a ROS parameter file."),
    'namespace': Argument("The simulator's namespace."),
    'remap_tf': Argument('true to put /tf and /tf_static in the namespace, as Nav2 does.'),
    'rviz': Argument('true, false, or auto: if RViz and a display are there.'),
    'use_sim_time': Argument('true to follow /clock.'),
    'model': Argument('Replaces the model of the config.', 'model'),
    'frame_prefix': Argument('Put before every frame but map.', 'frames.prefix'),
    'clock_mode': Argument('follow, publish or lockstep.', 'clock.mode'),
    'world_map': Argument("A map's YAML file, or a shipped map's name.", 'world.map'),
    'initial_x': Argument('Where the first vehicle starts, in m.', 'initial.x'),
    'initial_y': Argument('Where the first vehicle starts, in m.', 'initial.y'),
    'initial_yaw': Argument('The heading at which the first vehicle starts.', 'initial.yaw'),
}
_BOOLEANS = {'true': True, '1': True, 'false': False, '0': False}

# Launch keeps settings of its own among the arguments.
_LAUNCH_SETTINGS = (
    'launch-prefix',
    'emulate_tty',
    'sigterm_timeout',
    'sigkill_timeout',
    'log_dir',
)
_OTHER_NAMES_FOR_CONFIG = ('params_file', 'param_file', 'params', 'config_file')
# How alike two names must be, from 0 to 1, for one to count as a typo of the other.
_NEAR_MISS = 0.7


class GivenArguments:
    """The arguments that one of our launch files was given. It warns of those that it ignores.

    Indexing by name gives an argument's text, or '' if it has none.

    Attributes:
        context: The launch's context.
        outer_namespace: The namespace that a parent launch file has pushed.
    """

    def __init__(self, context: LaunchContext) -> None:
        self.context = context
        self._given = {
            name: value
            for name, value in context.launch_configurations.items()
            if isinstance(value, str) and value and not name.startswith(_LAUNCH_SETTINGS)
        }
        self.outer_namespace = self._given.pop('ros_namespace', '')
        # The event that began the launch holds all of its description.
        event = context.get_locals_as_dict().get('event')
        root = getattr(event, 'launch_description', LaunchDescription())
        self._has_parent = not any(map(_includes_our_file, root.entities))
        self._declared = {*ARGUMENTS, *(each.name for each in root.get_launch_arguments())}
        if self['model'].lower() not in ('', *MODELS):
            self._drop_if_for_parent('model', model_names())
        self._drop_if_for_parent('preset', presets())
        self._drop_if_for_parent('rviz', [*_BOOLEANS, 'auto'])

    def __getitem__(self, name: str) -> str:
        return self._given.get(name, '')

    def is_true(self, name: str) -> bool:
        """Read an argument as a Boolean. An empty one is false.

        Raises:
            UserError: It is neither true nor false.
        """
        text = self[name].lower() or 'false'
        if text not in _BOOLEANS:
            raise UserError(f'{name} is {self[name]!r}; it must be true or false')
        return _BOOLEANS[text]

    def parameters(self, vehicles: Collection[str]) -> dict[str, Any]:
        """Return the parameters that the arguments set, given the names in `vehicles`."""
        texts = {}
        for name, text in self._given.items():
            if name in ARGUMENTS or name == 'preset':
                continue
            if self._is_parameter(name, vehicles):
                texts[name] = text
            elif name not in self._declared:
                self._warn_of_unknown(name)
        texts.update(
            (parameter, self[name])
            for name, (_, parameter) in ARGUMENTS.items()
            if parameter and self[name]
        )
        values = {name: _typed(name, text) for name, text in texts.items()}
        if 'world.map' in values:
            values['world.map'] = str(find_map(values['world.map']).absolute())
        if self['use_sim_time']:
            values['use_sim_time'] = self.is_true('use_sim_time')
        return values

    def _is_parameter(self, name: str, vehicles: Collection[str]) -> bool:
        group, dot, _ = name.partition('.')
        if dot:
            return is_meant_for_us(name) or group in vehicles or is_declared(name)
        return name in PARAMETERS and not self._has_parent and name not in self._declared

    def _warn_of_unknown(self, name: str) -> None:
        known = [*ARGUMENTS, *PARAMETERS] if self._has_parent else [*self._declared, *PARAMETERS]
        if name in _OTHER_NAMES_FOR_CONFIG:
            cure = "; give the simulator's parameter file as config"
        elif name in PARAMETERS:
            cure = '; from another launch file, set that parameter in the file given as config'
        elif self._has_parent and not get_close_matches(name, known, cutoff=_NEAR_MISS):
            return
        else:
            cure = suggestion(name, known) or '; --show-args lists them'
        _warn(f'{name} is not one of our launch arguments and is ignored{cure}')

    def _drop_if_for_parent(self, name: str, choices: Collection[str]) -> None:
        """Ignore a value that is nothing like our choices: a parent's argument has this name."""
        text = self[name].lower()
        is_path = '/' in text or '.' in text
        is_near = any(text in choice for choice in choices) or get_close_matches(
            text, choices, cutoff=_NEAR_MISS
        )
        if self._has_parent and (is_path or not is_near):
            _warn(
                f'{name} is {self._given.pop(name)!r}, which is taken to be for another launch '
                f'file and is ignored; ours are {", ".join(choices)}'
            )


def describe_launch(
    start: Callable[[GivenArguments], list[Action]], *own_arguments: Action, **defaults: str
) -> LaunchDescription:
    """Return what a shipped launch file's `generate_launch_description` does.

    Args:
        start: Returns the actions to launch, once the arguments' values are known.
        *own_arguments: The declarations of the arguments that only this file takes.
        **defaults: Defaults for those in `ARGUMENTS`, by name.
    """
    common = [
        DeclareLaunchArgument(name, default_value=defaults.get(name, ''), description=description)
        for name, (description, _) in ARGUMENTS.items()
    ]
    begin = OpaqueFunction(function=lambda context: start(GivenArguments(context)))
    return LaunchDescription([*own_arguments, *common, begin])


def _includes_our_file(entity: object) -> bool:
    if not isinstance(entity, IncludeLaunchDescription):
        return False
    path = Path(entity.launch_description_source.location)
    ours = get_package_share_path('vehicle_sim') / 'launch' / path.name
    return ours.resolve() == path.resolve()


def _typed(name: str, text: str) -> Any:
    """Read an argument's text as its parameter's type, so that a frame prefix of 7 stays text."""
    parameter = PARAMETERS.get(name) or PARAMETERS.get(name.partition('.')[2])
    return text if parameter and parameter.kind is str else parse_value(text)


def _warn(message: str) -> None:
    get_logger('vehicle_sim').warning(message)
