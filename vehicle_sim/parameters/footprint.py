"""The value of vehicle.footprint: a polygon, written as Nav2 writes it."""

import re
from functools import lru_cache
from typing import Any

import numpy as np

from vehicle_sim.arrays import Complexes
from vehicle_sim.errors import UserError

MAX_CORNERS = 500
# In meters: how far a corner may be from base_link, and how near two are that count as one.
_FARTHEST, _SAME_CORNER = 100.0, 1e-9
_SMALLEST_AREA = 1e-6
_PAIR = r'\[([^][,]+),([^][,]+)\]'
_LIST = re.compile(rf'\[({_PAIR},?)*\]')

Corners = tuple[tuple[float, float], ...]


def footprint_text(given: Any) -> str:
    """Return a checked footprint as text, from a text or from (x, y) pairs. No corners give ''.

    Raises:
        ValueError: It is not a list of pairs of numbers.
        UserError: It is not a simple polygon.
    """
    text = given if isinstance(given, str) else str(np.array(given, dtype=float).tolist())
    return text.strip() if footprint_corners(text) else ''


@lru_cache(maxsize=256)
def footprint_corners(text: str) -> Corners:
    """Return the (x, y) corners of a footprint's text, without any that repeat the one before."""
    packed = re.sub(r'\s*([][,])\s*', r'\1', ' '.join(text.split()))
    if packed.count('[') > MAX_CORNERS + 1:
        raise UserError(f'it has more than the limit of {MAX_CORNERS} corners')
    if not _LIST.fullmatch(packed or '[]'):
        raise ValueError(text)
    points = np.array([complex(float(x), float(y)) for x, y in re.findall(_PAIR, packed)])
    if not len(points):
        return ()
    if not (abs(points) <= _FARTHEST).all():
        raise UserError(f'its corners must be within {_FARTHEST:g} m of base_link')
    points = points[abs(points - np.roll(points, -1)) > _SAME_CORNER]
    if _crosses_itself(points):
        raise UserError('two of its sides cross; list the corners in order around the body')
    if abs((points.conj() * np.roll(points, -1)).imag.sum()) / 2 < _SMALLEST_AREA:
        raise UserError('it encloses no area')
    return tuple(zip(points.real.tolist(), points.imag.tolist(), strict=True))


def _crosses_itself(points: Complexes) -> bool:
    ends = np.roll(points, -1)
    # As [side, other side]: on which hand of a side the other's start and its end lie.
    turn_back = (ends - points).conj()[:, None]
    start_hands, end_hands = (
        ((each - points[:, None]) * turn_back).imag for each in (points, ends)
    )
    straddles = start_hands * end_hands < -(_SAME_CORNER**2)
    return bool((straddles & straddles.T).any())
