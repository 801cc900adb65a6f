"""The topics joint_states and drive_state."""

from ackermann_msgs.msg import AckermannDriveStamped
from sensor_msgs.msg import JointState

from vehicle_sim.equations import Value
from vehicle_sim.models.base import Model
from vehicle_sim.models.state import State
from vehicle_sim.ros.publishers.output import Output
from vehicle_sim.simulation.agent import Agent


class JointStateOutput(Output):
    """The joints' angles and rates, as the encoders read them."""

    topic = 'joint_states'

    def make_message(self) -> tuple[JointState, str]:
        """Return a message with the joints' names, and no frame."""
        self._encoders = self.agent.sensors.track_joints()
        sources = list(self.body.joints.values())
        self._driven = [
            (at, simulated, factor, offset)
            for at, (simulated, factor, offset) in enumerate(sources)
            if simulated is not None
        ]
        message = JointState(
            name=list(self.body.joints),
            position=[each.offset for each in sources],
            velocity=[0.0] * len(sources),
        )
        return message, ''

    def fill(self, message: JointState, state: State) -> None:
        """Put in the positions and velocities."""
        (angles, rates), positions = self._encoders.motion, message.position
        velocities = message.velocity
        for at, simulated, factor, offset in self._driven:
            positions[at] = factor * angles[simulated] + offset
            velocities[at] = factor * rates[simulated]


class DriveStateOutput(Output):
    """A car's actual speed and steering angle, in the form of its command."""

    topic = 'drive_state'

    @classmethod
    def topics_of(cls, agent: Agent) -> list[str]:
        """Return the topic if the vehicle is steered."""
        return [cls.topic] if agent.model.has_actuator('steering_angle') else []

    def make_message(self) -> tuple[AckermannDriveStamped, str]:
        """Return an empty message, in the vehicle's frame."""
        self._speed = self.agent.vehicle.kernels.compiled(
            _path_speed, self.agent.model.state_type()
        )
        return AckermannDriveStamped(), self.frames.base

    def fill(self, message: AckermannDriveStamped, state: State) -> None:
        """Put in the speed along the path, and the angle of the center wheel."""
        message.drive.steering_angle = state.steering_angle
        message.drive.speed = self._speed(state)


def _path_speed(model: Model, state: State) -> Value:
    return state.vx / model.forward_share(state.steering_angle)
