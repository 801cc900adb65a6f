"""Which vehicles run into what during a step, and how far each gets.

Most steps need none of this. Each body has `room`, a distance that it can travel without touching
anything, whatever the others do within theirs. Only a body that has used it up is looked at.
"""

import cmath
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import product

from vehicle_sim.environment.contact import (
    TOUCH,
    contact_fractions,
    part_way,
    separation,
    travel,
)
from vehicle_sim.environment.environment import Environment, Thing
from vehicle_sim.environment.shapes import Box

# In meters. A vehicle stops this far before a contact, which lasts until the gap is RELEASE wide.
SKIN = 1e-5
RELEASE = 2e-3
# Stopping one vehicle can put it in the way of others. One that is cut short more often than this
# in a step stays where it was, where it touched nothing.
MAX_CUTS = 3
# In meters: walls are not looked for beyond this.
MAX_ROOM = 1e4

Outlines = Sequence[Box]


@dataclass(eq=False)
class Body:
    """What is remembered of a vehicle from step to step."""

    thing: Thing
    room: float = 0.0
    # What it has collided with, for as long as it touches that.
    touching: Thing | None = None
    # What it overlaps without having been stopped. It is free to move out of these.
    inside: set[Thing] = field(default_factory=set)
    # To the nearest wall or obstacle when it was last looked at, at least.
    clearance: float = 0.0

    @property
    def is_due(self) -> bool:
        """Whether it must be looked at closely."""
        return bool(self.room < 0 or self.touching or self.inside)

    def forget(self) -> None:
        self.touching, self.inside, self.clearance = None, set(), 0.0


@dataclass(eq=False)
class Move:
    """A body's outlines before and after a step. A collision may leave a `fraction` of it."""

    body: Body
    starts: Outlines
    ends: Outlines
    fraction: float = 1.0
    hit: Thing | None = None
    cuts: int = 0

    @property
    def length(self) -> float:
        return max(map(travel, self.starts, self.ends))

    def at(self, fraction: float) -> Outlines:
        if fraction == 0:
            return self.starts
        return tuple(
            part_way(*pair, fraction) for pair in zip(self.starts, self.ends, strict=True)
        )

    def cut(self, fraction: float) -> None:
        self.cuts += 1
        way = fraction * self.length
        # A vehicle that keeps pushing stays exactly where it is.
        kept = fraction * (1 - SKIN / way) if way > 2 * SKIN and self.cuts <= MAX_CUTS else 0.0
        self.ends, self.fraction = self.at(kept), self.fraction * kept


class Collider:
    """If it `stops` nothing, vehicles pass through things, and are told."""

    def __init__(self, environment: Environment, stops: bool, bodies: int) -> None:
        self.environment, self._stops = environment, stops
        # A vehicle that pushes against a wall asks the same in every step, and so may a batch.
        self._overlapped = lru_cache(2 * bodies)(environment.overlapped)
        self._first_contact = lru_cache(2 * bodies)(environment.first_contact)
        self._room_around = lru_cache(2 * bodies)(environment.room_around)

    def place(self, move: Move, others: Sequence[Move]) -> list[Thing]:
        """Take note of a body that did not drive to where it is. Returns what it is newly in."""
        body, solids = move.body, self._overlapped(move.ends)
        new = [thing for thing in solids if thing not in body.inside]
        body.inside = {*solids, *(thing for thing in body.inside if thing.kind == 'vehicle')}
        body.touching, body.room = solids[0] if solids else body.touching, 0.0
        for other in others:
            if not _overlap(move, other):
                body.inside.discard(other.body.thing)
                other.body.inside.discard(body.thing)
            elif other.body.thing not in body.inside:
                new.append(other.body.thing)
                body.inside.add(other.body.thing)
                other.body.inside.add(body.thing)
        return new

    def confirm(self, move: Move, ends: Outlines, moves: Sequence[Move]) -> None:
        """Give a move that was cut these ends, or if they overlap anything, take it all back."""
        move.ends = ends
        vehicles = (other.body.thing for other in moves if _overlap(move, other))
        if not move.body.inside.issuperset((*self._overlapped(ends), *vehicles)):
            move.cut(0.0)

    def collide(self, moves: Sequence[Move]) -> None:
        """Find what the moves of one step hit, and cut them short."""
        due = [move for move in moves if move.body.room < 0]
        for move in due:
            if not move.body.touching and self._clearance(move) > move.length:
                continue
            ignored = frozenset(move.body.inside)
            if contact := self._first_contact(move.starts, move.ends, ignored):
                move.hit = contact.thing
                if self._stops:
                    move.cut(contact.fraction)
        pairs = list(_close_pairs(due, moves))
        while touches := [(when, pair) for pair in pairs if (when := _first_touch(*pair)) <= 1]:
            when, pair = min(touches, key=lambda touch: touch[0])
            culprits = _culprits(*pair, when) if self._stops else []
            for move, other in (pair, pair[::-1]):
                if move in culprits:
                    move.cut(when)
                if move in culprits or not move.hit:
                    move.hit = other.body.thing
            if not culprits:
                pairs.remove(pair)

    def review(self, move: Move, moves: Sequence[Move]) -> None:
        """Bring a body up to date with where its move has ended."""
        body, others = move.body, [other for other in moves if other is not move]
        if body.inside or (move.hit and not self._stops):
            self.place(move, others)
        body.room = body.clearance = self._clearance(move)
        gap_to_touched = body.clearance
        if body.touching and body.touching.kind == 'vehicle':
            gap_to_touched = math.inf
        for other in others:
            gap = _gap(move.ends, other.ends)
            body.room = max(min(body.room, gap / 2), 0.0)
            other.body.room = max(min(other.body.room, gap / 2), 0.0)
            if other.body.thing == body.touching:
                gap_to_touched = gap
        body.touching = move.hit or (body.touching if gap_to_touched < RELEASE else None)
        if body.touching or body.inside:
            body.room = 0.0

    def _clearance(self, move: Move) -> float:
        # Looking twice as far as last time finds the nearest wall without looking at all of them.
        horizon = max(2 * move.body.clearance, move.ends[0].radius, 2 * RELEASE)
        return self._room_around(move.ends, min(horizon, MAX_ROOM))


def _close_pairs(due: Sequence[Move], moves: Sequence[Move]) -> Iterator[tuple[Move, Move]]:
    lengths = {move: move.length for move in moves} if len(moves) > 1 else {}
    for move in due if lengths else ():
        length = lengths.pop(move)
        for other, others_length in lengths.items():
            is_close = _gap(move.starts, other.starts) <= length + others_length
            if is_close and other.body.thing not in move.body.inside:
                yield move, other


def _gap(ones: Outlines, others: Outlines) -> float:
    """At most the distance between two vehicles, and negative only if they overlap."""
    least = math.inf
    for one, other in product(ones, others):
        radii = one.radius + other.radius
        apart = math.hypot(one.x - other.x, one.y - other.y) - radii
        least = min(least, apart if apart > radii else separation(one, other))
    return least


def _overlap(one: Move, other: Move) -> bool:
    return one is not other and _gap(one.ends, other.ends) < -TOUCH


def _first_touch(one: Move, other: Move) -> float:
    """The fraction of their moves after which two vehicles touch, or infinity."""
    first = math.inf
    mine, theirs = (list(zip(move.starts, move.ends, strict=True)) for move in (one, other))
    for (start, end), (others_start, others_end) in product(mine, theirs):
        edges = _seen_from(others_start, others_start).edges()
        relative = _seen_from(others_start, start), _seen_from(others_end, end)
        first = min(first, float(contact_fractions(*relative, edges).min()))
    return first


def _culprits(one: Move, other: Move, when: float) -> list[Move]:
    """Those that drive into the contact. A vehicle that is only struck may drive on."""
    culprits = []
    for move, struck in ((one, other), (other, one)):
        standing = struck.at(when)
        if _first_touch(move, Move(struck.body, standing, standing)) <= 1:
            culprits.append(move)
    return [move for move in culprits or (one, other) if move.starts != move.ends]


def _seen_from(viewer: Box, box: Box) -> Box:
    offset = complex(box.x - viewer.x, box.y - viewer.y) * cmath.rect(1, -viewer.yaw)
    return Box(offset.real, offset.imag, box.yaw - viewer.yaw, box.length, box.width)
