"""A case whose controller is a launch file, which runs unchanged in the rig."""

import cmath
import math
import time
import warnings
from functools import partial
from pathlib import Path
from typing import Any

from ament_index_python import get_package_share_path
from geometry_msgs.msg import PoseStamped
from launch import Action, LaunchContext
from launch.actions import OpaqueFunction
from launch_ros.actions import Node
from nav_msgs.msg import Path as PathMessage

from vehicle_sim.analysis.polyline import Polyline
from vehicle_sim.config.derivation import ON_STEP
from vehicle_sim.config.loading import load_config, load_fleet
from vehicle_sim.errors import SimulationWarning, UserError
from vehicle_sim.evaluation.cases import Case
from vehicle_sim.evaluation.controller import Driven, StopCondition, Trial
from vehicle_sim.evaluation.options import as_typed
from vehicle_sim.evaluation.plan import used_by
from vehicle_sim.evaluation.scenario import Scenario
from vehicle_sim.evaluation.task import Attempt
from vehicle_sim.files import PathLike, user_path
from vehicle_sim.models.state import State
from vehicle_sim.parameters.schema import Config
from vehicle_sim.ros.common.poses import pose_message
from vehicle_sim.ros.launch import nav2
from vehicle_sim.ros.launch.parameters import temporary_file
from vehicle_sim.ros.launch.rviz import can_show_rviz, fitted_layout
from vehicle_sim.ros.racing import BASE_PRESET, GYM_PRESET, racing_layout
from vehicle_sim.ros.rig.faults import LaunchFailed, Parked, WrongNodeParameter, WrongSetup
from vehicle_sim.ros.rig.navigator import RigNavigator
from vehicle_sim.ros.rig.transcript import OutputLine
from vehicle_sim.ros.testing import Rig, RunFailedError

_PATH_TOPIC = 'path'
_OUTPUT_LINES = 20
# The sensor behind each of the simulator's topics. A lidar's topic has the lidar's own name.
_SENSOR_BY_TOPIC = {
    **dict.fromkeys(('odom', '/tf', 'joint_states', 'drive_state'), 'odometry'),
    'imu/data': 'imu',
    'gnss/fix': 'gnss',
}


class LaunchedController:
    """A stack of ROS nodes, which is launched in a Rig for each run: a launch file's, or Nav2.

    Raises:
        UserError: If the launch file's package is not found, or options do not go together.
    """

    uses_ros = True

    def __init__(self, scenario: Scenario) -> None:
        self._file = _find_launch_file(scenario.launch) if scenario.launch else None
        self._shows_rviz = scenario.rviz
        self.name = str(scenario.launch or 'Nav2')
        self.files: list[PathLike] = [self._file] if self._file else []
        self.parameters: dict[str, Any] = {}
        self._remappings = dict(scenario.remappings)
        if scenario.nav2:
            if scenario.racing or not (scenario.goals or scenario.cases):
                raise UserError('--nav2 needs a --goal, and does not go with --racing')
            self.parameters = {'preset': nav2.DEFAULT_CONFIG}
            if scenario.config is None:
                self.parameters['world.map'] = nav2.DEFAULT_MAP
        if scenario.racing:
            layout = racing_layout(preset=BASE_PRESET if scenario.config else GYM_PRESET)
            self.parameters = dict(layout.parameters)
            self._remappings = layout.remapped(scenario.remappings)
        # A trial's vehicle has no name, so the racing car gets its own only in the rig.
        self._vehicles = self.parameters.pop('vehicles', None)

    def adapted(self, config: Config, case: Case) -> Config:
        """For Nav2, the config with what `nav2.launch.py` would change. Else it is as it was."""
        if self._file:
            return config
        arguments = _launch_arguments(case)
        chosen = {k: arguments[k] for k in ('localization', 'params_file') if k in arguments}
        return load_config(config, nav2.simulator_parameters(config, **chosen))

    def check(self, trial: Trial) -> None:
        """Raise a UserError if the launch file, an argument or a remapping is wrong."""
        if not (self._file or trial.task.goals):
            raise UserError(f'Nav2 needs a goal, and case {trial.case.number} has none')
        if self._shows_rviz and not can_show_rviz():
            raise UserError('--rviz needs the package rviz2 and a display')
        self._rig(trial)

    def drive(self, trial: Trial, attempt: Attempt, should_stop: StopCondition) -> Driven:
        """Launch the stack, let it drive, and end it."""
        viewers = []
        if self._shows_rviz:
            # A closure, since the rig makes deep copies of its actions.
            viewers = [OpaqueFunction(function=lambda context: self._start_rviz(context, trial))]
            should_stop = _at_real_time(should_stop, trial.config.period)
        with self._rig(trial, *viewers) as rig:
            try:
                driven = _run(rig, trial, attempt, should_stop)
            finally:
                # This comes before the nodes are stopped, to leave out their parting lines.
                print(*rig.output[-_OUTPUT_LINES:], sep='\n')
                for warning in rig.warnings:
                    warnings.warn(warning, SimulationWarning, stacklevel=1)
            return driven._replace(
                sensors_read={_SENSOR_BY_TOPIC.get(topic, topic) for topic in rig.topics_read},
                output_at=partial(_lines_at, rig.timed_output),
            )

    def _rig(self, trial: Trial, *viewers: Action) -> Rig:
        node_parameters: dict[str, dict[str, Any]] = {}
        for key, value in trial.case.node_parameters.items():
            node, _, name = key.partition(':')
            node_parameters.setdefault(node, {})[name] = value
        return Rig(
            *([self._file] if self._file else nav2.nav2_description(trial.config).entities),
            *viewers,
            overrides=self._values(trial),
            remappings=self._remappings,
            launch_arguments=_launch_arguments(trial.case),
            node_parameters=node_parameters,
            echo=False,
        )

    def _values(self, trial: Trial) -> dict[str, Any]:
        config = trial.config
        values = used_by(config, config.given)
        if config.name:
            # The rig adds the name again.
            values['frames.prefix'] = config.frames.prefix.removesuffix(config.name)
        return {**values, 'vehicles': self._vehicles} if self._vehicles else values

    def _start_rviz(self, context: LaunchContext, trial: Trial) -> list[Action]:
        fleet = load_fleet(None, self._values(trial))
        path = self._remappings.get(_PATH_TOPIC, _PATH_TOPIC)
        renamed = {**self._remappings, f'{fleet[0].name}/{_PATH_TOPIC}'.lstrip('/'): path}
        renamed = {old.lstrip('/'): new.lstrip('/') for old, new in renamed.items()}
        layout = temporary_file(context, 'vehicle_sim.rviz', fitted_layout(fleet, '', renamed))
        return [Node(package='rviz2', executable='rviz2', arguments=['-d', str(layout)])]


def _find_launch_file(given: PathLike) -> Path:
    """A file, or with PACKAGE:FILE, the one of that name in the package's share folder."""
    package, colon, name = str(given).partition(':')
    if not colon or user_path(given).exists():
        return user_path(given).absolute()
    try:
        share = get_package_share_path(package)
    except (LookupError, ValueError):
        raise UserError(f'there is no package {package}; source its workspace') from None
    found = [file for file in share.rglob('*') if file.as_posix().endswith(f'/{name}')]
    if len(found) != 1:
        count = 'several files' if found else 'no file'
        raise UserError(f'the package {package} has {count} named {name}')
    return found[0]


def _launch_arguments(case: Case) -> dict[str, str]:
    return {name: as_typed(value) for name, value in case.arguments.items()}


def _run(rig: Rig, trial: Trial, attempt: Attempt, should_stop: StopCondition) -> Driven:
    config, task = trial.config, trial.task
    steps_left = math.floor(trial.time_limit * config.rate + ON_STEP)
    navigator = RigNavigator(rig.send_goal)
    if attempt.at_goals:
        attempt.at_goals.navigator = navigator

    def note_exit() -> None:
        if task.until_exit and (ending := rig.exit_of(task.until_exit)):
            attempt.has_exited = ending.code == 0

    def has_ended(state: State) -> bool:
        nonlocal steps_left
        steps_left -= 1
        note_exit()
        return should_stop(state) or steps_left < 0

    try:
        if task.path:
            rig.publish_latched(_PATH_TOPIC, _as_message(task.path, config.frames.map))
        # A case has its own time limit, timeout and verdict on collisions.
        seconds, events = trial.time_limit + 1, trial.scenario.events
        return Driven(rig.run(seconds, has_ended, math.inf, events=events, may_collide=True))
    except KeyboardInterrupt:
        return Driven(rig.trajectory(), rig.awaited or 'it was stopped')
    except RunFailedError as error:
        run, fault = error.run, error.fault
        note_exit()
        # A mission may shut the launch down as it ends, and Nav2 may give up without driving.
        if (isinstance(fault, LaunchFailed) and attempt.has_exited) or (
            isinstance(fault, Parked) and navigator.report().state == 'gave_up'
        ):
            return Driven(run)
        is_set_up = not isinstance(fault, WrongNodeParameter | WrongSetup)
        return Driven(run, str(error), could_start=is_set_up and len(run.time) > 1)


def _lines_at(lines: list[OutputLine], simulated_time: float) -> list[str]:
    earlier = [line for line in lines if line.time <= simulated_time]
    return [f'{line.time:.2f} s {line}' for line in earlier[-_OUTPUT_LINES:]]


def _at_real_time(should_stop: StopCondition, period: float) -> StopCondition:
    """The same condition, which also keeps the run from going faster than real time."""
    due = 0.0

    def paced(state: State) -> bool:
        nonlocal due
        now = time.monotonic()
        time.sleep(max(due - now, 0))
        due = max(due, now) + period
        return should_stop(state)

    return paced


def _as_message(path: Polyline, frame: str) -> PathMessage:
    """The path as a message, in which each pose points at the next."""
    message = PathMessage()
    message.header.frame_id = frame
    directions = [*path.directions, path.directions[0 if path.closed else -1]]
    for (x, y), direction in zip(path.points.tolist(), directions, strict=True):
        pose = pose_message(x, y, cmath.phase(direction))
        message.poses.append(PoseStamped(header=message.header, pose=pose))
    return message
