"""The quantities that a log can hold, and the column names that mean them."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from vehicle_sim.errors import UserError, suggestion
from vehicle_sim.formats.tables import UNITS


class Channel(NamedTuple):
    """A quantity that a log can hold.

    Attributes:
        unit: Its SI unit.
        aliases: Other column names that mean it, in the form that `plain_name` gives, with
            spaces between them. The surest are first.
        as_command: The channel that such a column is if it holds commands.
    """

    unit: str
    aliases: str = ''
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
# For a rate that is derived from the pose, the name under which a log keeps its integral.
POSE_INTEGRALS = {'yaw_rate': 'angle_turned', 'vx': 'distance_forward', 'vy': 'distance_sideways'}
# Words in the name of a file, a topic or a column that tell commands from measurements.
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
_NUMBER = r'(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?'
_SELECTOR = re.compile(
    r'(?P<minus>-?)\s*(?:(?P<sheet>.+):)?(?P<column>.+?)\s*(?:\[(?P<unit>.*)\])?\s*'
    rf'(?:\*\s*(?P<factor>[-+]?{_NUMBER})\s*(?P<offset>[-+]\s*{_NUMBER})?)?'
)


class Meaning(NamedTuple):
    """What a column's name says.

    Attributes:
        channel: The channel that it holds, or '' if none.
        unit: The unit that the name states, if any.
        rank: Among columns of one channel and source, the one with the lowest rank is used.
        source: The sensor or topic that the name mentions, if any.
    """

    channel: str = ''
    unit: str = ''
    rank: int = 0
    source: str = ''


class Selector(NamedTuple):
    """A --column option. The channel is the column in SI units, times `factor`, plus `offset`."""

    sheet: str
    column: str
    unit: str
    factor: float
    offset: float


def plain_name(name: str) -> str:
    """Return a column's name in lower case, with one underscore between its words."""
    return re.sub(r'[\W_]+', '_', name.lower()).strip('_')


_BY_NAME = {
    plain_name(f'{alias} {unit}'): Meaning(name, unit, rank)
    for name, channel in CHANNELS.items()
    for rank, alias in enumerate((name, *channel.aliases.split()))
    for unit in (*UNITS[channel.unit], '')
}


def meaning_of(column: str, holds_commands: bool = False) -> Meaning:
    """Return what a column's plain name says, in a sheet that holds commands or does not."""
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
    """Parse the --column options.

    Args:
        columns: By channel, `[-][FILE:]COLUMN[[UNIT]][*FACTOR[±OFFSET]]` or `none`.

    Returns:
        A selector for each channel, or None for one that is to be left out.

    Raises:
        UserError: A channel is unknown, or its text is not of that form.
    """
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
        factor = float(match['factor'] or 1) * (-1 if match['minus'] else 1)
        offset = float(''.join((match['offset'] or '0').split()))
        for what, number in (('factor', factor), ('offset', offset)):
            if not abs(number) <= _LARGEST_FACTOR:
                raise UserError(
                    f'the {what} of {name} is {number:g}; it must be within ±{_LARGEST_FACTOR:g}'
                )
        column = plain_name(match['column'])
        selector = Selector(match['sheet'] or '', column, match['unit'] or '', factor, offset)
        selectors[name] = None if text.strip().lower() == 'none' else selector
    return selectors
