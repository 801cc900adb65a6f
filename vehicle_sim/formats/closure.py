"""Deciding whether a list of points is a lap, and where that lap ends."""

import math

import numpy as np

from vehicle_sim.arrays import Complexes

# These gaps between the last point and the first are shares of the path's length.
# Ends this near are the same point, which a file has rounded.
_ROUNDING_GAP = 1e-6
# A lap that was recorded by driving stops this near to its start, short of it or past it.
_RECORDING_GAP = 0.01
# A race line often leaves out its last segment, which is no longer than this.
_MAX_MISSING_SEGMENT = 0.25

# A missing segment is at most this many times as long as the path's other segments.
_MAX_MISSING_SPACINGS = 1.5
# With fewer points, such as three sides of a square, the path may well be meant to be open.
_MIN_POINTS_TO_CLOSE = 6
# The two ends of a U-shaped path are near each other too, but the path would turn back there.
_MAX_TURN_AT_JOINT = math.radians(135)
_MAX_TURN_ONTO_MISSING_SEGMENT = math.radians(91)


def is_lap(points: Complexes) -> bool:
    """Whether a path through these points, given as x + iy in meters, returns to its start."""
    segments, closing = np.diff(points), points[0] - points[-1]
    lengths = np.abs(segments)
    gap = abs(closing) / lengths.sum()
    if gap < _ROUNDING_GAP:
        return True
    if gap <= _RECORDING_GAP:
        return _turn_at_joint(points) <= _MAX_TURN_AT_JOINT
    spacing = max(np.median(lengths), lengths[0], lengths[-1])
    turns = np.abs(np.angle([closing / segments[-1], segments[0] / closing]))
    return bool(
        len(points) >= _MIN_POINTS_TO_CLOSE
        and gap <= _MAX_MISSING_SEGMENT
        and abs(closing) <= _MAX_MISSING_SPACINGS * spacing
        and turns.max() <= _MAX_TURN_ONTO_MISSING_SEGMENT
    )


def count_points_in_lap(points: Complexes) -> int:
    """How many points come before a closed path is back at its start, or runs on past it."""
    distance_to_end = np.abs(np.diff(points, append=points[-1]))[::-1].cumsum()[::-1]
    length = distance_to_end[0]
    offsets = points - points[0]
    is_back = np.abs(offsets) < _ROUNDING_GAP * length
    if _turn_at_joint(points) < math.pi / 4:
        is_ahead_of_start = (offsets / _leaving_direction(points)).real > 0
        is_back |= is_ahead_of_start & (np.abs(offsets) <= _RECORDING_GAP * length)
    is_back &= distance_to_end <= 2 * _RECORDING_GAP * length
    return max(int(np.argmax(is_back)), 2) if is_back[-1] else len(points)


def _turn_at_joint(points: Complexes) -> float:
    """The angle between the direction in which the path ends and that in which it starts."""
    arriving = -_leaving_direction(points[::-1])
    return float(abs(np.angle(_leaving_direction(points) / arriving)))


def _leaving_direction(points: Complexes) -> complex:
    """Measured over a short stretch, since a recording jitters where the vehicle stood."""
    stretch = _RECORDING_GAP * np.abs(np.diff(points)).sum()
    first_beyond = int(np.argmax(np.abs(points - points[0]) > stretch))
    return complex(points[max(first_beyond, 1)] - points[0])
