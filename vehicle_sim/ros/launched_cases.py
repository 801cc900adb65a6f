"""A case whose controller is a launch file, which runs unchanged in the rig."""

import cmath
import math
import tempfile
import time
import warnings
from collections.abc import Callable, Mapping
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
from vehicle_sim.evaluation.plan import Drive, Plan, Trial, as_typed, used_by
from vehicle_sim.files import PathLike, user_path
from vehicle_sim.models.state import State
from vehicle_sim.ros.launch.rviz import can_show_rviz, fitted_layout
from vehicle_sim.ros.racing import racing_layout
from vehicle_sim.ros.testing import Rig, RunFailedError

_PATH_TOPIC = 'path'
_OUTPUT_LINES = 20


class LaunchDriver:
    def __init__(
        self, file: PathLike, remappings: Mapping[str, str], racing: bool, rviz: bool
    ) -> None:
        self.name = str(file)
        self.files: list[PathLike] = [file]
        self.options = ['--launch', self.name, *['--racing'] * racing]
        for rule in remappings.items():
            self.options += ['--remap', ':='.join(rule)]
        self._file, self._rviz = user_path(file).absolute(), rviz
        layout = racing_layout()
        self.parameters = dict(layout.parameters) if racing else {}
        # A plan is of a vehicle with no name, so the racing car gets its own only in the rig.
        self._vehicles = self.parameters.pop('vehicles', None)
        self._remappings = {**(layout.remappings if racing else {}), **remappings}

    def check(self, plan: Plan) -> None:
        if self._rviz and not can_show_rviz():
            raise UserError('--rviz needs the package rviz2 and a display')
        case = next(plan.cases())
        self._rig(plan.trial(case.parameters, case.arguments))

    def drive(self, trial: Trial, until: Callable[[Any], bool]) -> Drive:
        with ExitStack() as stack:
            viewers = [self._viewer(trial, stack)] if self._rviz else []
            rig = stack.enter_context(self._rig(trial, *viewers))
            try:
                return self._run(rig, trial, self._ending(trial, until))
            finally:
                # Before the nodes are stopped, which makes them print what is no news.
                print(*rig.output[-_OUTPUT_LINES:], sep='\n')
                for warning in rig.warnings:
                    warnings.warn(warning, SimulationWarning, stacklevel=1)

    def _run(self, rig: Rig, trial: Trial, until: Callable[[State], bool]) -> Drive:
        try:
            if trial.path:
                rig.publish_latched(_PATH_TOPIC, _as_message(trial.path, trial.config.frames.map))
            # The case ends itself and has its own timeout.
            run = rig.run(
                trial.duration + 1, until, math.inf, events=trial.events, may_collide=True
            )
        except RunFailedError as error:
            return Drive(error.run, str(error))
        except KeyboardInterrupt:
            return Drive(rig.trajectory(), rig.awaited or 'it was stopped')
        return Drive(run, '')

    def _ending(self, trial: Trial, until: Callable[[Any], bool]) -> Callable[[State], bool]:
        left, due = math.floor(trial.duration * trial.config.rate + ON_STEP), 0.0

        def has_ended(state: State) -> bool:
            nonlocal left, due
            left -= 1
            if self._rviz:
                now = time.monotonic()
                time.sleep(max(due - now, 0))
                due = max(due, now) + trial.config.period
            return until(state) or left < 0

        return has_ended

    def _rig(self, trial: Trial, *viewers: Node) -> Rig:
        return Rig(
            self._file,
            *viewers,
            overrides=self._values(trial),
            remappings=self._remappings,
            launch_arguments={name: as_typed(value) for name, value in trial.arguments.items()},
            echo=False,
        )

    def _values(self, trial: Trial) -> dict[str, Any]:
        config = trial.config
        values = used_by(config, config.given)
        if config.name:
            # The rig adds the name again.
            values['frames.prefix'] = config.frames.prefix.removesuffix(config.name)
        return {**values, 'vehicles': self._vehicles} if self._vehicles else values

    def _viewer(self, trial: Trial, stack: ExitStack) -> Node:
        template = get_package_share_path('vehicle_sim') / 'rviz' / 'vehicle_sim.rviz'
        fleet = load_fleet(None, self._values(trial))
        path = self._remappings.get(_PATH_TOPIC, _PATH_TOPIC)
        renamed = {**self._remappings, f'{fleet[0].name}/{_PATH_TOPIC}'.lstrip('/'): path}
        renamed = {old.lstrip('/'): new.lstrip('/') for old, new in renamed.items()}
        layout = Path(stack.enter_context(tempfile.TemporaryDirectory()), template.name)
        layout.write_text(fitted_layout(template, fleet, '', renamed), encoding='utf-8')
        return Node(package='rviz2', executable='rviz2', arguments=['-d', str(layout)])


def _as_message(path: Polyline, frame: str) -> PathMessage:
    """Each pose heads for the next."""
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
