"""What a vehicle or a moving obstacle does in one step, and when two of them touch."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from itertools import pairwise, product

from vehicle_sim.environment.contact import (
    TOUCH,
    carried,
    contact_fractions,
    distance_between,
    overlap_depth,
    part_way,
    placed,
    separation,
    travel,
)
from vehicle_sim.environment.environment import Solid
from vehicle_sim.environment.shapes import Outlines, Shape
from vehicle_sim.models.links import Pose

# In meters. A move stops this far before a contact, which lasts until the gap is RELEASE wide.
SKIN = 1e-5
RELEASE = 2e-3
# Slower than this, in m/s, a vehicle stands. Slower than this, in rad/s, it does not turn.
STANDING_SPEED = 0.02
STANDING_YAW_RATE = 0.05
# Stopping one vehicle can put it in the way of others. One that is cut short more often than this
# in a step stays where it was.
_MAX_CUTS = 3
_MAX_BISECTIONS = 40
# In meters. A body moves toward another if it gains the second distance within the first.
_PROBE, _APPROACH = 1e-3, 1e-6
# Vehicles that stand pushing against each other ask the same in every step.
_REMEMBERED = 2048
_ORIGIN = Pose()


class Move:
    """The outlines of a body before and after a step, which a collision may cut short.

    Args:
        solid: Who moves.
        starts: Its outlines before the step.
        ends: Its outlines after the step, if nothing is in the way.
        path: Gives the outlines after a fraction of the step. It is needed unless they are a
            single one that moves on an arc.
        bends: The fractions at which the path is not smooth.

    Attributes:
        base: Where a vehicle's base_link is after the step, as x + iy.
        is_coming_to_rest: Whether a vehicle counts as standing, and is still slowing down.
        uncut_ends: The outlines with which it would have ended.
        fraction: How much of the step is left after the cuts.
    """

    def __init__(
        self,
        solid: Solid,
        starts: Outlines,
        ends: Outlines,
        path: Callable[[float], Outlines] | None = None,
        bends: Sequence[float] = (),
    ) -> None:
        self.solid, self.starts, self.ends = solid, starts, ends
        self._path, self._bends, self.uncut_ends = path, bends, ends
        self.base = 0j
        self.is_coming_to_rest = False
        self.fraction = 1.0
        self.cuts = 0

    @property
    def is_arc(self) -> bool:
        """Whether a sweep from `starts` to `ends` is exact."""
        return self._path is None

    @property
    def stands(self) -> bool:
        """Whether it stays where it is."""
        return self.starts == self.ends and not (self._bends and self.bends)

    @property
    def bends(self) -> list[float]:
        """The fractions of what is left of the move at which it is not smooth."""
        return [bend / self.fraction for bend in self._bends if bend < self.fraction]

    @cached_property
    def length(self) -> float:
        """An upper bound on how far any of its points travels, in meters."""
        if self.ends is self.starts:
            return 0.0
        if not self._bends:
            return _travel(self.starts, self.ends)
        stops = map(self.at, [0.0, *self.bends, 1.0])
        return sum(_travel(*piece) for piece in pairwise(stops))

    def at(self, fraction: float) -> Outlines:
        """Return the outlines after a fraction of what is left of the move."""
        return self.ends if fraction == 1 else self._along(fraction * self.fraction)

    def cut(self, fraction: float) -> None:
        """Stop just before this fraction of what is left of the move."""
        distance = fraction * self.length
        # A vehicle that keeps pushing stays exactly where it is.
        kept = fraction * (1 - SKIN / distance) if distance > 2 * SKIN else 0.0
        self.cuts += 1
        self.end_at(self.fraction * kept if self.cuts <= _MAX_CUTS else 0.0)

    def end_at(self, fraction: float) -> None:
        """Let the move end at this fraction of the whole step."""
        self.fraction, self.ends = fraction, self._along(fraction)
        vars(self).pop('length', None)

    def _along(self, fraction: float) -> Outlines:
        if fraction == 0:
            return self.starts
        if self._path:
            return self._path(fraction)
        return (part_way(self.starts[0], self.uncut_ends[0], fraction),)


def cut_until_clear(
    moves: Sequence[Move], is_clear: Callable[[], bool], resolution: float = 2 * SKIN
) -> None:
    """Cut moves short together, by bisection, so that they go as far as they can.

    Args:
        moves: They are not clear as they are.
        is_clear: Says whether the moves, as they are cut at present, touch nothing.
        resolution: How near to the contact they must get, in meters.
    """
    wholes = [move.fraction for move in moves]

    def keep(share: float) -> list[Shape]:
        for move, whole in zip(moves, wholes, strict=True):
            move.end_at(share * whole)
        return [shape for move in moves for shape in move.ends]

    for move in moves:
        move.cuts += 1
    clear, blocked, clear_ends, blocked_ends = 0.0, 1.0, keep(0.0), keep(1.0)
    # The first try is tiny, since a move that starts in contact mostly gets nowhere.
    share = resolution / 2 / max(sum(move.length for move in moves), resolution)
    for _ in range(_MAX_BISECTIONS if all(move.cuts <= _MAX_CUTS for move in moves) else 0):
        ends = keep(share)
        if is_clear():
            clear, clear_ends = share, ends
        else:
            blocked, blocked_ends = share, ends
        if _travel(clear_ends, blocked_ends) < resolution:
            break
        share = (clear + blocked) / 2
    keep(clear)


def gap_between(ones: Outlines, others: Outlines) -> float:
    """Return a lower bound on the distance between two bodies. Below RELEASE it is exact."""
    least = math.inf
    for one, other in product(ones, others):
        radii = one.radius + other.radius
        gap = math.hypot(one.x - other.x, one.y - other.y) - radii
        if gap < radii + RELEASE:
            gap = max(gap, separation(one.bounding_box(), other.bounding_box()))
        least = min(least, _distance(one, other) if gap < RELEASE else gap)
    return least


def overlap(ones: Outlines, others: Outlines) -> bool:
    """Return whether two bodies reach into each other, beyond touching."""
    if gap_between(ones, others) > 0:
        return False
    return any(not _distance(one.inset(TOUCH), other) for one, other in product(ones, others))


def first_touch(one: Move, other: Move) -> float:
    """Return the fraction of their moves after which two bodies touch, or infinity.

    If they overlap already, it is the fraction after which the overlap deepens.
    """
    for begin, finish in pairwise(sorted({0.0, 1.0, *one.bends, *other.bends})):
        mine = zip(one.at(begin), one.at(finish), strict=True)
        theirs = zip(other.at(begin), other.at(finish), strict=True)
        first = min(_sweep(*own, *others) for own, others in product(mine, theirs))
        if first <= 1:
            return begin + first * (finish - begin)
    return math.inf


def moves_toward(move: Move, other: Move, when: float) -> bool:
    """Return whether a body's own touching point moves toward the other, which it touches then."""
    if move.stands:
        return False
    # Its next moment, or its last if the touch ends the move.
    begin = min(when, 1 - _PROBE)
    finish = min([1.0, *(bend for bend in move.bends if bend > begin + 1e-9)])
    for here, start, end in zip(move.at(when), move.at(begin), move.at(finish), strict=True):
        ahead = part_way(start, end, _PROBE / max(travel(start, end), TOUCH))
        probe = placed(
            here,
            here.x + ahead.x - start.x,
            here.y + ahead.y - start.y,
            here.yaw + ahead.yaw - start.yaw,
        )
        for standing in (shape.inset(_APPROACH) for shape in other.at(when)):
            if _sweep(here, probe, standing, standing) <= 1:
                return True
    return False


@lru_cache(_REMEMBERED)
def _sweep(start: Shape, end: Shape, others_start: Shape, others_end: Shape) -> float:
    """The fraction at which two shapes touch, with the first moving as seen from the other."""
    reach = travel(start, end) + travel(others_start, others_end)
    gap = gap_between([start], [others_start])
    if gap > reach:
        return math.inf
    edges = placed(others_start, 0.0, 0.0, 0.0).edges()
    relative = carried(start, others_start, _ORIGIN), carried(end, others_end, _ORIGIN)
    if gap > 0 or not overlap([start], [others_start]):
        return float(contact_fractions(*relative, edges).min())
    # Shapes that are on top of each other may part in any direction.
    if not (others_start.distance_to(start.x, start.y) and start.distance_to(*others_start[:2])):
        return math.inf
    depth = overlap_depth(relative[0], edges)
    start, end = (shape.inset(depth) for shape in relative)
    return float(contact_fractions(start, end, edges).min())


_distance = lru_cache(_REMEMBERED)(distance_between)


def _travel(starts: Outlines, ends: Outlines) -> float:
    return max(map(travel, starts, ends))
