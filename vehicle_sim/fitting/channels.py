"""The quantities that a log can hold, and the column names that mean them."""

import re
from collections.abc import Container, Mapping
from typing import NamedTuple

from vehicle_sim.errors import UserError, suggestion


class Channel(NamedTuple):
    unit: str
    # Column names besides the channel's own, in the form that `plain` gives.
    aliases: str = ''
    # The channel that such a column is, if it holds commands.
    as_command: str = ''


CHANNELS = {
    'steering_angle': Channel('rad', 'steering steer steer_angle delta', 'steering_command'),
    'vx': Channel('m/s', 'v_x linear_x', 'speed_command'),
    'speed': Channel('m/s', 'v vel velocity', 'speed_command'),
    'vy': Channel('m/s', 'v_y linear_y'),
    'slip_angle': Channel('rad', 'beta sideslip side_slip sideslip_angle'),
    'yaw_rate': Channel(
        'rad/s', 'yawrate gyro_z wz omega omega_z angular_velocity_z angular_z', 'yaw_rate_command'
    ),
    'ax': Channel('m/s²', 'a_x accel_x acc_x linear_acceleration_x'),
    'ay': Channel('m/s²', 'a_y accel_y acc_y linear_acceleration_y lateral_acceleration'),
    'x': Channel('m', 'position_x'),
    'y': Channel('m', 'position_y'),
    'yaw': Channel('rad', 'psi'),
    'left_wheel_speed': Channel('rad/s', '', 'left_wheel_command'),
    'right_wheel_speed': Channel('rad/s', '', 'right_wheel_command'),
    'steering_command': Channel('rad'),
    'speed_command': Channel('m/s'),
    'yaw_rate_command': Channel('rad/s'),
    'left_wheel_command': Channel('rad/s'),
    'right_wheel_command': Channel('rad/s'),
    'steering_rate_limit': Channel('rad/s', '', 'steering_rate_limit'),
    'acceleration_limit': Channel('m/s²', '', 'acceleration_limit'),
}
COMMANDS = frozenset(channel.as_command for channel in CHANNELS.values()) - {''}
WHEEL_SPEEDS = ('left_wheel_speed', 'right_wheel_speed')
WHEEL_COMMANDS = ('left_wheel_command', 'right_wheel_command')
# A gap in these leaves the rest of the log usable.
SIDEWAYS = ('vy', 'slip_angle', 'ay')

_BY_NAME = {alias: name for name, c in CHANNELS.items() for alias in (name, *c.aliases.split())}
_COMMAND_WORDS = frozenset({'cmd', 'command', 'commanded', 'desired', 'target', 'setpoint'})
_NUMBER = r'[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?'
_SELECTOR = re.compile(rf'(-?)\s*(?:(.+):)?(.+?)\s*(?:\[(.*)\])?\s*(?:\*\s*({_NUMBER}))?')


class Selector(NamedTuple):
    """The user's word on where a channel is."""

    sheet: str
    column: str
    unit: str
    factor: float


def plain(name: str) -> str:
    return re.sub(r'[\W_]+', '_', name.lower()).strip('_')


def channel_of(column: str, holds_commands: bool) -> str:
    """The channel that a column's name means, or '' if none."""
    name = re.sub(r'^(field_|twist_|pose_|drive_)+', '', plain(column))
    if name in COMMANDS:
        return name
    words = name.split('_')
    rest = [word for word in words if word not in _COMMAND_WORDS]
    channel = _BY_NAME.get('_'.join(rest), '')
    if channel and (holds_commands or rest != words):
        return CHANNELS[channel].as_command
    return channel


def speed_column(columns: Container[str]) -> str:
    """Where a resampled log has its speed: the measured one if there is any."""
    return 'fed_speed' if 'fed_speed' in columns else 'speed_command'


def parse_selectors(columns: Mapping[str, str]) -> dict[str, Selector | None]:
    """From `[-][FILE:]COLUMN[[UNIT]][*FACTOR]` by channel; `none` leaves a channel out."""
    if not isinstance(columns, Mapping):
        raise UserError(f"columns is {columns!r:.80}; give them by channel, as {{'vx': 'speed'}}")
    selectors: dict[str, Selector | None] = {}
    known = ['time', *CHANNELS]
    for name, text in columns.items():
        if name not in known:
            advice = suggestion(name, known) or f'; they are {", ".join(known)}'
            raise UserError(f'{name} is not a channel{advice}')
        match = _SELECTOR.fullmatch(text.strip()[:500])
        if not match:
            raise UserError(f"{name}= needs a column's name, or none")
        minus, sheet, column, unit, factor = match.groups()
        scale = float(factor or 1) * (-1 if minus else 1)
        selector = Selector(sheet or '', plain(column), unit or '', scale)
        selectors[name] = None if text.strip().lower() == 'none' else selector
    return selectors
