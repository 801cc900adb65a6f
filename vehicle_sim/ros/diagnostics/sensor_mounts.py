"""Warns if another node's TF has a lidar somewhere else than where it is simulated.

The scan would then be cast from one place and drawn at another.
"""

import math

import numpy as np
from tf2_msgs.msg import TFMessage

from vehicle_sim.formats.urdf import LidarMount, Matrix, lidar_mount, pose_in_root
from vehicle_sim.parameters.lidars import LIDARS
from vehicle_sim.parameters.schema import LidarSettings
from vehicle_sim.ros.common.endpoints import ALL_LATCHED, subscribe
from vehicle_sim.ros.common.poses import matrix_of
from vehicle_sim.ros.runner import Runner
from vehicle_sim.simulation.agent import Agent
from vehicle_sim.vehicle.frames import FrameNames

# In m and rad. Smaller differences are the rounding of a value that someone has typed.
_MOUNT_TOLERANCE = 0.005
# A frame counts as missing at this look, which gives robot_state_publisher time to start.
_LOOKS_UNTIL_MISSING = 3


class SensorMounts:
    """Reads /tf_static, if any lidar's frame comes from a URDF or from another node."""

    def __init__(self, runner: Runner) -> None:
        self._reporter = runner.reporter
        self._agents = [
            agent
            for agent in runner.world.agents
            if agent.config.all_lidars
            and (agent.config.vehicle.urdf or not agent.config.publish.body_tf)
        ]
        self._tree: dict[str, tuple[str, Matrix]] = {}
        self._looks = 0
        if self._agents:
            subscribe(runner.node, TFMessage, '/tf_static', self._on_static, ALL_LATCHED)

    def look(self) -> None:
        """Warn of a lidar whose frame nobody has sent."""
        self._looks += 1
        if self._looks == _LOOKS_UNTIL_MISSING:
            for agent in self._agents:
                self._check(agent, must_exist=True)

    def _on_static(self, message: TFMessage) -> None:
        for each in message.transforms:
            if (pose := matrix_of(each.transform)) is not None:
                parent = each.header.frame_id.lstrip('/')
                self._tree[each.child_frame_id.lstrip('/')] = parent, pose
        for agent in self._agents:
            self._check(agent, must_exist=False)

    def _check(self, agent: Agent, must_exist: bool) -> None:
        frames, warn = FrameNames(agent.config), self._reporter.about(agent.name).warn
        base_root, base_pose = pose_in_root(self._tree, frames.base)
        for name, lidar in agent.config.all_lidars.items():
            frame = frames.of(lidar.frame)
            group = 'lidar.' if name == 'scan' else f'{LIDARS}{name}.'
            lidar_root, lidar_pose = pose_in_root(self._tree, frame)
            if lidar_root == base_root:
                mount = lidar_mount(np.linalg.inv(base_pose) @ lidar_pose)
                if cure := _cure(group, lidar, mount):
                    warn(
                        f'TF has {frame} in another place than the simulated lidar, so the scan '
                        f'will not lie on the walls; set {cure}'
                    )
            elif must_exist and not agent.config.publish.body_tf:
                warn(
                    f'publish.body_tf is off, and /tf_static does not link {frame} to '
                    f"{frames.base}; set {group}frame to the name of your URDF's lidar link"
                )


def _cure(group: str, lidar: LidarSettings, mount: LidarMount) -> str:
    """The parameters that would put the lidar at the mount, or '' if it is there."""
    x, y, yaw, upside_down = mount
    errors = x - lidar.x, y - lidar.y, math.remainder(yaw - lidar.yaw, math.tau)
    settings = []
    if max(map(abs, errors)) > _MOUNT_TOLERANCE:
        settings += [f'{group}x to {x:.4f}', f'{group}y to {y:.4f}', f'{group}yaw to {yaw:.4f}']
    if upside_down != lidar.upside_down:
        settings.append(f'{group}upside_down to {str(upside_down).lower()}')
    return ', '.join(settings)
