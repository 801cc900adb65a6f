"""What a rig is given to launch. A mistake should fail here, and not during the launch."""

import os
from collections.abc import Mapping, Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any

from launch import Action, LaunchContext, LaunchDescription
from launch.actions import IncludeLaunchDescription, RegisterEventHandler, SetLaunchConfiguration
from launch.launch_description_sources import AnyLaunchDescriptionSource
from rclpy.exceptions import InvalidTopicNameException
from rclpy.validate_topic_name import validate_topic_name

from vehicle_sim.errors import UserError
from vehicle_sim.files import PathLike


class StackDescription:
    """The actions and launch files of a stack, checked, with the values of their arguments.

    Raises:
        UserError: A launch file is missing or cannot be loaded, or an argument is not declared.
    """

    def __init__(self, stack: Sequence[Action | PathLike], arguments: Mapping[str, Any]) -> None:
        self._arguments = {name: _as_text(value) for name, value in arguments.items()}
        stack = [
            _checked_file(each) if isinstance(each, str | os.PathLike) else each for each in stack
        ]
        # An action can be launched only once.
        self._unused = _copy_of(stack)
        self.actions = self._as_actions(stack)
        if self._arguments:
            self._check_arguments()

    @property
    def can_be_copied(self) -> bool:
        """Whether it can be launched more than once."""
        return self._unused is not None

    def unused_actions(self) -> list[Action]:
        """A fresh copy of `actions`, for one more launch."""
        if self._unused is None:
            raise UserError(
                'these actions cannot be copied for a repeat; give the rig a launch file, or an '
                'OpaqueFunction that makes them'
            )
        return self._as_actions(deepcopy(self._unused))

    def _as_actions(self, stack: Sequence[Action | Path]) -> list[Action]:
        arguments = list(self._arguments.items())
        actions: list[Action] = [SetLaunchConfiguration(*each) for each in arguments]
        for each in stack:
            if isinstance(each, Path):
                source = AnyLaunchDescriptionSource(str(each))
                each = IncludeLaunchDescription(source, launch_arguments=arguments)
            actions.append(each)
        return actions

    def _check_arguments(self) -> None:
        declared = {each.name for each in LaunchDescription(self.actions).get_launch_arguments()}
        if unknown := self._arguments.keys() - declared:
            known = ', '.join(sorted(declared)) or 'none'
            raise UserError(f'the launch declares no argument {min(unknown)!r}; it has {known}')


def checked_remappings(remappings: Mapping[str, str]) -> dict[str, str]:
    """A copy of the remappings. Raises a UserError if one is not of two topic names."""
    pairs = dict(remappings)
    for name in (*pairs, *pairs.values()):
        try:
            validate_topic_name(name)
        except (InvalidTopicNameException, TypeError):
            raise UserError(f'remappings has {name!r}, which is not a topic name') from None
    return pairs


def _as_text(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _checked_file(given: PathLike) -> Path:
    path = Path(given).absolute()
    if not path.is_file():
        raise UserError(f'there is no launch file {given}')
    try:
        AnyLaunchDescriptionSource(str(path)).get_launch_description(LaunchContext())
    except Exception as error:  # A launch file is a program, and may raise anything.
        cause = ' '.join(str(error.__cause__ or error).split())
        raise UserError(f'{given} cannot be loaded as a launch file: {cause}') from None
    return path


def _copy_of(stack: Sequence[Action | Path]) -> Sequence[Action | Path] | None:
    # The copy of an event handler would still watch the original action.
    if any(isinstance(each, RegisterEventHandler) for each in stack):
        return None
    try:
        return deepcopy(stack)
    except TypeError:
        return None
