"""The command topics, and what each message asks for. A new one is an entry in COMMAND_TOPICS."""

from collections.abc import Callable
from typing import Any, NamedTuple

from ackermann_msgs.msg import AckermannDrive, AckermannDriveStamped
from geometry_msgs.msg import Twist, TwistStamped
from std_msgs.msg import Float64, Float64MultiArray

from vehicle_sim.errors import UserError

Decoder = Callable[[Any], dict[str, float]]


class CommandTopic(NamedTuple):
    """A topic on which a vehicle takes commands.

    Attributes:
        quantity: A model can use the topic if it takes this command.
        decoders: For each message type, what turns a message into commands by name. The first
            type is subscribed to until a publisher shows another.
    """

    quantity: str
    decoders: dict[type, Decoder]


def _twist(message: Twist) -> dict[str, float]:
    linear = message.linear
    return {'speed': linear.x, 'lateral_speed': linear.y, 'yaw_rate': message.angular.z}


def _ackermann(message: AckermannDrive) -> dict[str, float]:
    return {
        'steering_angle': message.steering_angle,
        'speed': message.speed,
        'steering_rate_limit': message.steering_angle_velocity,
        'acceleration_limit': message.acceleration,
        'jerk_limit': message.jerk,
    }


def _wheel_speeds(message: Float64MultiArray) -> dict[str, float]:
    if len(message.data) != 2:
        raise UserError(f'it has {len(message.data)} values; it must have two, left and right')
    return {'left_wheel_speed': message.data[0], 'right_wheel_speed': message.data[1]}


def _single(quantity: str) -> CommandTopic:
    return CommandTopic(quantity, {Float64: lambda message: {quantity: message.data}})


COMMAND_TOPICS = {
    'cmd_vel': CommandTopic(
        'yaw_rate', {Twist: _twist, TwistStamped: lambda message: _twist(message.twist)}
    ),
    'drive': CommandTopic(
        'steering_angle',
        {
            AckermannDriveStamped: lambda message: _ackermann(message.drive),
            AckermannDrive: _ackermann,
        },
    ),
    **{
        quantity: _single(quantity)
        for quantity in ('speed', 'acceleration', 'throttle', 'steering_angle', 'steering_rate')
    },
    'wheel_speeds': CommandTopic('left_wheel_speed', {Float64MultiArray: _wheel_speeds}),
}
