"""The quantities that a log can hold, and the column names that mean them."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from vehicle_sim.errors import UserError, suggestion
from vehicle_sim.formats.tables import UNITS


class Channel(NamedTuple):
    unit: str
    # Column names besides the channel's own, in the form that `plain` gives. The surest are first.
    aliases: str = ''
    # The channel that such a column is, if it holds commands.
    as_command: str = ''


CHANNELS = {
    'time': Channel('s', 't timestamp time_stamp stamp header_stamp seconds'),
    'steering_angle': Channel('rad', 'steering steer steer_angle delta', 'steering_command'),
    'vx': Channel('m/s', 'v_x vel_x velocity_x linear_x forward_velocity', 'speed_command'),
    'speed': Channel('m/s', 'v vel velocity linear_velocity', 'speed_command'),
    'vy': Channel('m/s', 'v_y vel_y velocity_y linear_y'),
    'slip_angle': Channel('rad', 'beta sideslip side_slip sideslip_angle'),
    'yaw_rate': Channel(
        'rad/s',
        'yawrate gyro_z wz omega omega_z angular_velocity_z angular_z angular_velocity dpsi r',
        'yaw_rate_command',
    ),
    'ay': Channel(
        'm/s²',
        'a_y accel_y acc_y linear_acceleration_y lateral_acceleration lateral_acc lateralacc '
        'latacc',
    ),
    'ax': Channel('m/s²', 'a_x accel_x acc_x linear_acceleration_x'),
    'x': Channel('m', 'position_x pos_x'),
    'y': Channel('m', 'position_y pos_y'),
    'yaw': Channel('rad', 'orientation_yaw psi orientation theta phi'),
    'left_wheel_speed': Channel('rad/s', '', 'left_wheel_command'),
    'right_wheel_speed': Channel('rad/s', '', 'right_wheel_command'),
    'steering_command': Channel('rad'),
    'speed_command': Channel('m/s'),
    'yaw_rate_command': Channel('rad/s'),
    'left_wheel_command': Channel('rad/s'),
    'right_wheel_command': Channel('rad/s'),
    'steering_rate_limit': Channel('rad/s', '', 'steering_rate_limit'),
    'acceleration_limit': Channel('m/s²', '', 'acceleration_limit'),
    'collided': Channel(''),
}
COMMANDS = frozenset(channel.as_command for channel in CHANNELS.values()) - {''}
POSE = ('x', 'y', 'yaw')
WHEEL_SPEEDS = ('left_wheel_speed', 'right_wheel_speed')
WHEEL_COMMANDS = ('left_wheel_command', 'right_wheel_command')
# In the name of a file, a topic or a column.
SAYS_COMMANDED = re.compile('cmd|command|desired|target|setpoint')
SAYS_MEASURED = re.compile('state|status|feedback|actual|measured|report')

# Words that only say where a column is from, as in gps_speed or vx_mocap.
SOURCES = re.compile(
    'cmd|command|commanded|desired|target|setpoint|actual|measured|meas|field|twist|pose|drive|'
    'imu|ins|gps|gnss|odom|encoder|vesc|can|vehicle|truth|mocap|opti|optitrack|vicon'
)
# A topic and a message's field, as PlotJuggler joins them.
_TOPIC_AND_FIELD = re.compile(
    r'(.+)_((?:linear|angular|angular_velocity|linear_acceleration|position)_[xyz]'
    r'|orientation_yaw|drive_speed|drive_steering_angle)'
)
_LARGEST_FACTOR = 1e12
_NUMBER = r'[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?'
_SELECTOR = re.compile(rf'(-?)\s*(?:(.+):)?(.+?)\s*(?:\[(.*)\])?\s*(?:\*\s*({_NUMBER}))?')


class Meaning(NamedTuple):
    """What a column's name says."""

    channel: str = ''
    unit: str = ''
    # Among columns of one channel and source, the lowest is used.
    doubt: int = 0
    source: str = ''


class Selector(NamedTuple):
    """The user's word on where a channel is."""

    sheet: str
    column: str
    unit: str
    factor: float


def plain(name: str) -> str:
    return re.sub(r'[\W_]+', '_', name.lower()).strip('_')


_BY_NAME = {
    plain(f'{alias} {unit}'): Meaning(name, unit, doubt)
    for name, channel in CHANNELS.items()
    for doubt, alias in enumerate((name, *channel.aliases.split()))
    for unit in (*UNITS[channel.unit], '')
}


def meaning_of(column: str, holds_commands: bool = False) -> Meaning:
    """Of a plain name. Its channel is '' if it means none."""
    words, source = column.removeprefix('field_').split('_'), ''
    if match := _TOPIC_AND_FIELD.fullmatch('_'.join(words)):
        source, words = re.sub('(_twist|_pose)+$', '', match[1]), match[2].split('_')
        holds_commands |= words[0] == 'drive' and not SAYS_MEASURED.search(source)
    if '_'.join(words) not in _BY_NAME:
        source = source or '_'.join(filter(SOURCES.fullmatch, words))
        words = [word for word in words if not SOURCES.fullmatch(word)]
    found = _BY_NAME.get('_'.join(words), Meaning())
    commanded = holds_commands or SAYS_COMMANDED.search(source)
    if commanded and found.channel not in ('', *COMMANDS):
        found = found._replace(channel=CHANNELS[found.channel].as_command)
    return found._replace(source=source)


def parse_selectors(columns: Mapping[str, str]) -> dict[str, Selector | None]:
    """From `[-][FILE:]COLUMN[[UNIT]][*FACTOR]` by channel; `none` leaves a channel out."""
    if not isinstance(columns, Mapping):
        raise UserError(f"columns is {columns!r:.80}; give them by channel, as {{'vx': 'speed'}}")
    selectors: dict[str, Selector | None] = {}
    for name, text in columns.items():
        if name not in CHANNELS:
            advice = suggestion(name, CHANNELS) or f'; they are {", ".join(CHANNELS)}'
            raise UserError(f'{name} is not a channel{advice}')
        match = _SELECTOR.fullmatch(text.strip()[:500])
        if not match:
            raise UserError(f"{name}= needs a column's name, or none")
        minus, sheet, column, unit, factor = match.groups()
        scale = float(factor or 1) * (-1 if minus else 1)
        if not abs(scale) <= _LARGEST_FACTOR:
            raise UserError(
                f'the factor of {name} is {scale:g}; it must be within ±{_LARGEST_FACTOR:g}'
            )
        selector = Selector(sheet or '', plain(column), unit or '', scale)
        selectors[name] = None if text.strip().lower() == 'none' else selector
    return selectors
