"""The topics joint_states and drive_state."""

from ackermann_msgs.msg import AckermannDriveStamped
from sensor_msgs.msg import JointState

from vehicle_sim.equations import Value
from vehicle_sim.models.base import Model
from vehicle_sim.models.state import State
from vehicle_sim.ros.publishers.output import Output
from vehicle_sim.sensors.joints import joints_of
from vehicle_sim.simulation.agent import Agent
from vehicle_sim.vehicle.frames import joint_name


class JointStateOutput(Output):
    topic = 'joint_states'

    def make_message(self) -> tuple[JointState, str]:
        self._encoders = self.agent.sensors.follow_joints()
        names = [joint_name(self.agent.config, joint) for joint in joints_of(self.agent.model)]
        return JointState(name=names), ''

    def fill(self, message: JointState, state: State) -> None:
        message.position, message.velocity = map(list, self._encoders.motion)


class DriveStateOutput(Output):
    topic = 'drive_state'

    @classmethod
    def applies_to(cls, agent: Agent) -> bool:
        return agent.model.has_actuator('steering_angle')

    def make_message(self) -> tuple[AckermannDriveStamped, str]:
        self._speed = self.agent.vehicle.kernels.compiled(
            _path_speed, self.agent.model.state_type()
        )
        return AckermannDriveStamped(), self.frames.base

    def fill(self, message: AckermannDriveStamped, state: State) -> None:
        message.drive.steering_angle = state.steering_angle
        message.drive.speed = self._speed(state)


def _path_speed(model: Model, state: State) -> Value:
    return state.vx / model.forward_share(state.steering_angle)
