"""A recorded drive as `score` reads it, from a bag or a table."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from vehicle_sim.arrays import Array
from vehicle_sim.errors import UserError
from vehicle_sim.files import PathLike
from vehicle_sim.logs.channels import parse_selectors
from vehicle_sim.logs.cleaning import add_rates_from_pose, unwrap_yaw
from vehicle_sim.logs.frames import FrameNames
from vehicle_sim.logs.reader import Log, LogReader
from vehicle_sim.logs.signals import Signal, smoothed
from vehicle_sim.logs.units import check_units_for_scoring

# A drive cannot be judged if more than this share of its distance lies in gaps of its log.
MAX_UNLOGGED_SHARE = 0.1
# In meters and radians: how far a vehicle whose yaw is always 0 may seem to drift and to turn.
MAX_DRIFT_AT_ZERO_YAW = 0.1
MAX_TURN_AT_ZERO_YAW = 0.1

_MOTION = ('x', 'y', 'yaw', 'vx', 'vy', 'yaw_rate', 'steering_angle', 'ay')


class RecordedDrive(NamedTuple):
    """One vehicle's drive.

    Attributes:
        columns: `time`, `x` and `y`, and whichever of `yaw`, `vx`, `vy`, `yaw_rate`,
            `steering_angle`, `ay` and `collided` were logged. They are in SI units, at the stamps
            of the position.
        pose_source: Where a bag's pose came from, in words. It is '' for a table.
        notes: What was converted, assumed or left out.
        problem: Why the drive cannot be judged, or ''.
    """

    columns: dict[str, Array]
    pose_source: str = ''
    notes: Sequence[str] = ()
    problem: str = ''


def read_drive(
    source: PathLike,
    columns: Mapping[str, str] | None = None,
    topics: Sequence[str] = (),
    frames: FrameNames | None = None,
    holonomic: bool = False,
) -> RecordedDrive:
    """Read the poses of a recorded drive, and all else that is needed to judge it.

    Args:
        source: A ROS bag, a table, or a folder with a table per topic.
        columns: Where channels are, as for `--column`.
        topics: The topics or namespaces of a bag to read, as for `--topic`. Default: all.
        frames: A bag's pose is given in `frames.map`, if it or its transforms allow that.
            Default: `map` and `base_link`.
        holonomic: Whether the vehicle can move sideways, so that its yaw may stay 0 on any path.

    Raises:
        UserError: The log cannot be read, has no position, or has one in the wrong unit.
    """
    frames = frames or FrameNames()
    reader = LogReader(parse_selectors(columns or {}), topics, progress=True, frames=frames)
    log, *others = reader.read([source])
    if others:
        raise UserError(f'{source} holds several logs; name one of them')
    log.check_length()
    if not log.signals.keys() >= {'x', 'y'}:
        raise UserError(f'{log.name} has no position; name it with --column x=COLUMN and y=COLUMN')
    _convert_units(log)
    if 'yaw' in log.all_zero and 'yaw' not in log.signals:
        _restore_zero_yaw(log, holonomic)
    found = _at_stamps_of_position(log.signals)
    problem = _check_gaps(log)
    return RecordedDrive(found, _pose_source(log, frames), log.notes, problem)


def _convert_units(log: Log) -> None:
    unwrap_yaw(log)
    if 'speed' in log.signals:
        # It is along the path, and so includes any sideways speed.
        log.signals['vx'] = log.signals.pop('speed')
        log.signals.pop('vy', None)
    logged = set(log.signals)
    # Derived rates serve only to check the logged channels against.
    add_rates_from_pose(log)
    check_units_for_scoring(log)
    log.signals = {name: signal for name, signal in log.signals.items() if name in logged}


def _restore_zero_yaw(log: Log, holonomic: bool) -> None:
    """Take a yaw of 0 as a drive along x, unless the motion shows that it was never filled in."""
    found = _at_stamps_of_position(log.signals)

    def integral(name: str) -> Array:
        return np.cumsum(found.get(name, 0.0) * np.gradient(found['time']))

    # Smoothing over a second keeps noise in the position from passing for motion.
    drift = smoothed(found['y'] - integral('vy'), 1 / log.signals['x'].interval)
    has_drifted = not holonomic and np.ptp(drift) > MAX_DRIFT_AT_ZERO_YAW
    yaw = log.all_zero['yaw']
    if has_drifted or np.ptp(integral('yaw_rate')) > MAX_TURN_AT_ZERO_YAW:
        log.note(
            f'{yaw.origin} is always 0, but the vehicle does not only drive along x; left out'
        )
    else:
        log.signals['yaw'] = yaw


def _at_stamps_of_position(signals: Mapping[str, Signal]) -> dict[str, Array]:
    x, y = signals['x'], signals['y']
    time = x.time[np.isfinite(y.at(x.time))]
    if len(time) < 2:
        raise UserError(f'{x.origin} and {y.origin} are never logged at the same time')
    if 'steering_command' in signals:
        # The commanded steering stands in for a measured one.
        signals = {'steering_angle': signals['steering_command'], **signals}
    found = {
        n: np.interp(time, signals[n].time, signals[n].values) for n in _MOTION if n in signals
    }
    if contact := signals.get('collided'):
        # Each value holds until the next, and even the briefest contact marks a row.
        latest = contact.time.searchsorted(time, 'right') - 1
        found['collided'] = np.where(latest < 0, 0.0, contact.values[latest])
        found['collided'][time[:-1].searchsorted(contact.time[contact.values > 0])] = 1.0
    return {'time': time, **found}


def _check_gaps(log: Log) -> str:
    """Note the gaps in the position, or return them in words if they are too large to judge."""
    x, y = log.signals['x'], log.signals['y']
    time = np.union1d(x.time, y.time)
    periods = np.diff(time)
    gaps = np.isnan(x.at(time[1:] - periods / 2) + y.at(time[1:] - periods / 2))
    strides = np.hypot(*(np.diff(np.interp(time, each.time, each.values)) for each in (x, y)))
    if not (unlogged := strides[gaps].sum()):
        return ''
    seconds = periods[gaps].sum()
    text = f'no position is logged for {seconds:.3g} s and {unlogged:.3g} m of the drive'
    if unlogged > MAX_UNLOGGED_SHARE * strides.sum():
        return text
    log.note(text)
    return ''


def _pose_source(log: Log, frames: FrameNames) -> str:
    topic = log.signals['x'].origin.rpartition(':')[0]
    if topic not in log.pose_frames:
        return ''
    chain = log.pose_frames[topic]
    if len(chain) > 1:
        return f'{topic}, through the transforms {" -> ".join(reversed(chain))}'
    if chain[0] not in ('', frames.map):
        log.note(
            f'the pose of {topic} is in {chain[0]}, which the bag does not link to {frames.map}, '
            'so the two are taken to coincide'
        )
    return f'{topic}, in {chain[0]}' if chain[0] else topic
