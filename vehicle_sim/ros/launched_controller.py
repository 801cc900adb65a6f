"""A case whose controller is a launch file, which runs unchanged in the rig."""

import cmath
import math
import tempfile
import time
import warnings
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from ament_index_python import get_package_share_path
from geometry_msgs.msg import PoseStamped
from launch_ros.actions import Node
from nav_msgs.msg import Path as PathMessage

from vehicle_sim.analysis.polyline import Polyline
from vehicle_sim.config.derivation import ON_STEP
from vehicle_sim.config.loading import load_fleet
from vehicle_sim.errors import SimulationWarning, UserError
from vehicle_sim.evaluation.controller import Driven, StopCondition, Trial
from vehicle_sim.evaluation.options import as_typed
from vehicle_sim.evaluation.plan import used_by
from vehicle_sim.evaluation.scenario import Scenario
from vehicle_sim.files import PathLike, user_path
from vehicle_sim.models.state import State
from vehicle_sim.ros.launch.rviz import can_show_rviz, fitted_layout
from vehicle_sim.ros.racing import BASE_PRESET, GYM_PRESET, racing_layout
from vehicle_sim.ros.testing import Rig, RunFailedError
from vehicle_sim.simulation.run import Run

_PATH_TOPIC = 'path'
_OUTPUT_LINES = 20


class LaunchedController:
    """A stack of ROS nodes, which is launched in a Rig for each run."""

    def __init__(self, scenario: Scenario) -> None:
        assert scenario.launch is not None
        self.name = str(scenario.launch)
        self.files: list[PathLike] = [scenario.launch]
        self._file, self._shows_rviz = user_path(scenario.launch).absolute(), scenario.rviz
        self.parameters: dict[str, Any] = {}
        self._remappings = dict(scenario.remappings)
        if scenario.racing:
            layout = racing_layout(preset=BASE_PRESET if scenario.config else GYM_PRESET)
            self.parameters = dict(layout.parameters)
            self._remappings = layout.remapped(scenario.remappings)
        # A trial's vehicle has no name, so the racing car gets its own only in the rig.
        self._vehicles = self.parameters.pop('vehicles', None)

    def check(self, trial: Trial) -> None:
        """Raise a UserError if the launch file, an argument or a remapping is wrong."""
        if self._shows_rviz and not can_show_rviz():
            raise UserError('--rviz needs the package rviz2 and a display')
        self._rig(trial)

    def drive(self, trial: Trial, should_stop: StopCondition) -> Driven:
        """Launch the stack, let it drive, and end it."""
        with ExitStack() as resources:
            viewers = []
            if self._shows_rviz:
                viewers = [self._viewer(trial, resources)]
                should_stop = _at_real_time(should_stop, trial.config.period)
            rig = resources.enter_context(self._rig(trial, *viewers))
            try:
                run, problem = _run(rig, trial, should_stop)
            finally:
                # This comes before the nodes are stopped, since what they print then is no news.
                print(*rig.output[-_OUTPUT_LINES:], sep='\n')
                for warning in rig.warnings:
                    warnings.warn(warning, SimulationWarning, stacklevel=1)
            return Driven(run, problem, ('odometry', 'imu', 'scan', 'gnss'))

    def _rig(self, trial: Trial, *viewers: Node) -> Rig:
        return Rig(
            self._file,
            *viewers,
            overrides=self._values(trial),
            remappings=self._remappings,
            launch_arguments={k: as_typed(value) for k, value in trial.case.arguments.items()},
            echo=False,
        )

    def _values(self, trial: Trial) -> dict[str, Any]:
        config = trial.config
        values = used_by(config, config.given)
        if config.name:
            # The rig adds the name again.
            values['frames.prefix'] = config.frames.prefix.removesuffix(config.name)
        return {**values, 'vehicles': self._vehicles} if self._vehicles else values

    def _viewer(self, trial: Trial, resources: ExitStack) -> Node:
        template = get_package_share_path('vehicle_sim') / 'rviz' / 'vehicle_sim.rviz'
        fleet = load_fleet(None, self._values(trial))
        path = self._remappings.get(_PATH_TOPIC, _PATH_TOPIC)
        renamed = {**self._remappings, f'{fleet[0].name}/{_PATH_TOPIC}'.lstrip('/'): path}
        renamed = {old.lstrip('/'): new.lstrip('/') for old, new in renamed.items()}
        layout = Path(resources.enter_context(tempfile.TemporaryDirectory()), template.name)
        layout.write_text(fitted_layout(template, fleet, '', renamed), encoding='utf-8')
        return Node(package='rviz2', executable='rviz2', arguments=['-d', str(layout)])


def _run(rig: Rig, trial: Trial, should_stop: StopCondition) -> tuple[Run, str]:
    """The run, and how the stack failed or ''."""
    config, steps_left = trial.config, math.floor(trial.time_limit * trial.config.rate + ON_STEP)

    def has_ended(state: State) -> bool:
        nonlocal steps_left
        steps_left -= 1
        return should_stop(state) or steps_left < 0

    try:
        if trial.task.path:
            rig.publish_latched(_PATH_TOPIC, _as_message(trial.task.path, config.frames.map))
        # A case has its own time limit, timeout and verdict on collisions.
        seconds, events = trial.time_limit + 1, trial.scenario.events
        return rig.run(seconds, has_ended, math.inf, events=events, may_collide=True), ''
    except RunFailedError as error:
        return error.run, str(error)
    except KeyboardInterrupt:
        return rig.trajectory(), rig.awaited or 'it was stopped'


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
        stamped = PoseStamped(header=message.header)
        stamped.pose.position.x, stamped.pose.position.y = x, y
        half_turn = cmath.sqrt(direction)
        stamped.pose.orientation.z, stamped.pose.orientation.w = half_turn.imag, half_turn.real
        message.poses.append(stamped)
    return message
