"""Which vehicles run into what during a step, and how far each gets.

Most steps need none of this. Each vehicle has `room`, a distance that it can travel without
touching anything, as long as the others stay within their own room. A vehicle that has used up its
room is "due": it is checked for contacts, together with its neighbors.

A vehicle's room takes at most half of its gap to a moving obstacle, and the obstacle gets the
rest. So a vehicle is also due at the first step by which an obstacle may have used up that rest.
"""

import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from vehicle_sim.environment.contact import TOUCH
from vehicle_sim.environment.environment import Environment, Impact, Solid
from vehicle_sim.environment.moves import (
    RELEASE,
    Move,
    cut_until_clear,
    first_touch,
    gap_between,
    moves_toward,
    overlap,
)
from vehicle_sim.environment.shapes import Outlines
from vehicle_sim.environment.traffic import Traffic

# In meters: nothing is looked for beyond this.
_MAX_ROOM = 1e4
# In meters: how closely a body follows one that it has caught up with.
_FOLLOWING_GAP = RELEASE / 4


class Blame(NamedTuple):
    """Who moved into a contact: the vehicle itself, the other, or both."""

    drove_into: bool = False
    was_hit: bool = False


_NO_BLAME, _OWN_FAULT = Blame(), Blame(drove_into=True)


@dataclass(eq=False)
class CollisionBody:
    """What is remembered of a vehicle from step to step. Distances are in meters."""

    solid: Solid
    # How far it can travel before it is due. Whoever moves it counts this down.
    room: float = 0.0
    # The nearest wall or still obstacle is at least `room + extra_clearance` away.
    extra_clearance: float = 0.0
    # The clearance and the room that it had when they were last found.
    last_clearance: float = 0.0
    last_room: float = 0.0
    # The step at which it is due in any case, since an obstacle may have come near by then.
    due_step: float = math.inf
    # The solids that it has collided with and still touches. The latest comes last.
    touching: dict[Solid, Blame] = field(default_factory=dict)
    # The solids in `touching` that it hit again in the last step, but was clear of at its end.
    grazed: list[Solid] = field(default_factory=list)
    # The solids that it overlaps, because it was put there or because contacts do not stop it.
    inside: set[Solid] = field(default_factory=set)
    # The moving obstacles that it blocks, by index. They wait while it repeats `stalled_move`.
    blocked: set[int] = field(default_factory=set)
    # The start and the intended end of the move that was cut to nothing when it blocked them.
    stalled_move: tuple[Outlines, Outlines] = (), ()
    # The contacts of the present step.
    hits: dict[Solid, Blame] = field(default_factory=dict)
    # Contacts, and new blame for old ones, that have yet to be reported.
    unreported: list[tuple[Solid, Blame]] = field(default_factory=list)

    @property
    def latest_contact(self) -> Solid | None:
        """What it has last collided with, of all that it has just hit or still touches."""
        for solid in reversed(self.touching):
            if solid not in self.grazed:
                return solid
        return None

    def limit_room(self, limit: float) -> None:
        """Reduce its room to at most this."""
        if self.room > limit:
            self.extra_clearance += self.room - limit
            self.room = limit

    def touch(self, solid: Solid, blame: Blame) -> None:
        """Record a contact, and add to `unreported` any blame for it that was not yet known."""
        known = self.touching.get(solid, _NO_BLAME)
        if blame != known:
            new = Blame(blame.drove_into > known.drove_into, blame.was_hit > known.was_hit)
            if any(new):
                self.touching[solid] = _combined(known, new)
                self.unreported.append((solid, new))
                self.grazed = [each for each in self.grazed if each != solid]


class _Neighbor(NamedTuple):
    solid: Solid
    outlines: Outlines
    gap: float


class CachedEnvironment:
    """Remembers the latest answers, since a vehicle that pushes on a wall repeats its queries."""

    def __init__(self, environment: Environment, vehicles: int) -> None:
        remembered = lru_cache(4 * vehicles)
        self.environment = environment
        self.within = remembered(environment.within)
        self.overlapped = remembered(environment.overlapped)
        self.room_around = remembered(environment.room_around)
        self.first_impact = remembered(environment.first_impact)
        self.first_deepening = remembered(environment.first_deepening)


class Collider:
    """Collides the vehicles of one world. They are numbered in the order of `bodies`.

    Args:
        solids: The Solid that identifies each vehicle.
        stops: Whether a contact stops a vehicle. If not, the contact is only reported.
    """

    def __init__(self, solids: Iterable[Solid], stops: bool) -> None:
        self.bodies = [CollisionBody(solid) for solid in solids]
        self.stops = stops
        self._numbers = {body.solid: number for number, body in enumerate(self.bodies)}
        # For each vehicle, a disk that it cannot leave before it is due.
        self._centers = np.zeros(len(self.bodies), complex)
        self._reaches = np.zeros(len(self.bodies))

    def place(
        self,
        still: CachedEnvironment,
        traffic: Traffic,
        moves: Sequence[Move],
        moved: Collection[int],
        step: int,
    ) -> None:
        """Start over after any change that no step has made.

        Args:
            still: The walls and still obstacles from now on.
            traffic: The moving obstacles from now on.
            moves: For each vehicle, a move that starts and ends at its present place.
            moved: The vehicles that were put where they are, and so forget their contacts.
            step: The present count of steps, as the traffic has it.
        """
        self._still, self._traffic, self._step = still, traffic, step
        for number, (body, move) in enumerate(zip(self.bodies, moves, strict=True)):
            body.room = body.extra_clearance = 0.0
            body.due_step, body.blocked = math.inf, set()
            self._reserve(number, move.ends, 0.0)
            if number in moved:
                body.touching, body.last_clearance, body.last_room = {}, 0.0, 0.0
        for number, (body, move) in enumerate(zip(self.bodies, moves, strict=True)):
            earlier, body.inside = body.inside, set(still.overlapped(move.ends))
            if body.inside or body.touching or traffic.table or self._neighbors(number):
                self._review(number, moves.__getitem__)
            for solid in sorted(body.inside):
                if solid.kind != 'vehicle' and (number in moved or solid not in earlier):
                    body.touch(solid, _OWN_FAULT)

    def collide(
        self, due: Sequence[int], make_move: Callable[[int], Move], step: int
    ) -> dict[int, Move]:
        """Find what the moves of one step hit, and cut them short.

        Args:
            due: The vehicles that have used up their room, or whose `due_step` has come.
            make_move: Gives the move of a vehicle, for the few that must be looked at.
            step: The count of steps after this one, as the traffic has it.

        Returns:
            By number, the moves of the vehicles whose contacts or states may have changed.
        """
        self._step = step
        moves: dict[int, Move] = {}

        def move_of(number: int) -> Move:
            if number not in moves:
                moves[number] = make_move(number)
            return moves[number]

        for number in due:
            self._stop_at_still_solids(self.bodies[number], move_of(number))
        involved = due
        if len(self.bodies) > 1 or self._traffic.table:
            obstacles: dict[int, Move] = {}
            self._stop_at_each_other(self._close_pairs(due, move_of, obstacles))
            for index, move in obstacles.items():
                if move.cuts:
                    self._hold_up(index, move, moves)
            # A standing vehicle is not due, but must be reviewed if it is hit or if a vehicle
            # that it touched has moved.
            struck = [number for number in moves if self.bodies[number].hits]
            partners = [s for n in due for s in (*self.bodies[n].touching, *self.bodies[n].inside)]
            left = [self._numbers[solid] for solid in partners if solid in self._numbers]
            involved = sorted({*due, *struck, *left})
        for number in involved:
            self._review(number, move_of)
        return {number: moves[number] for number in involved}

    def touches_only_what_stands(self, body: CollisionBody) -> bool:
        """Whether all that a vehicle touches is still, or waits until that vehicle moves."""
        table, routes = self._traffic.table, self._still.environment.routes
        waiting = [table.names[index] for index in body.blocked] if table else []
        return all(
            solid.kind != 'vehicle' and (solid.name not in routes or solid.name in waiting)
            for solid in (*body.touching, *body.inside)
        )

    def _stop_at_still_solids(self, body: CollisionBody, move: Move) -> None:
        if body.room + body.extra_clearance >= 0:
            return
        if not body.touching and self._clearance(body, move) > move.length:
            return
        if impact := self._first_impact(body, move):
            body.hits[impact.solid] = _OWN_FAULT
            if self.stops and move.is_arc:
                move.cut(impact.fraction)
            elif self.stops:
                cut_until_clear([move], lambda: not self._first_impact(body, move))

    def _first_impact(self, body: CollisionBody, move: Move) -> Impact | None:
        still = self._still
        impact = still.first_impact(move.starts, move.ends, frozenset(body.inside))
        if not (body.inside and self.stops):
            return impact
        overlapped = still.overlapped(move.starts)
        impacts = [still.first_deepening(move.starts, move.ends, solid) for solid in overlapped]
        return min(filter(None, [impact, *impacts]), default=None)

    def _close_pairs(
        self, due: Sequence[int], move_of: Callable[[int], Move], obstacles: dict[int, Move]
    ) -> list[tuple[Move, Move]]:
        """Return the pairs of moves that may meet. The first of each pair is a vehicle's.

        The moves of nearby obstacles are also added to `obstacles`, by index.
        """
        pairs = []
        for number in due:
            body, move = self.bodies[number], move_of(number)
            if body.blocked and (move.starts, move.uncut_ends) != body.stalled_move:
                self._release(body, self._step - 1)
        for number in due:
            move, traffic = move_of(number), self._traffic
            self._reserve(number, move.starts, move.length)
            if traffic.table:
                center, radius = bounding_circle(move.starts)
                gaps = traffic.gaps_around(center, radius + move.length, self._step)
                for index in (gaps <= traffic.strides).nonzero()[0].tolist():
                    if index not in obstacles:
                        obstacles[index] = traffic.move(index, self._step)
                    pairs.append((move, obstacles[index]))
        numbers = {(min(n, other), max(n, other)) for n in due for other in self._neighbors(n)}
        pairs += [(move_of(one), move_of(other)) for one, other in sorted(numbers)]
        return [(a, b) for a, b in pairs if gap_between(a.starts, b.starts) <= a.length + b.length]

    def _stop_at_each_other(self, pairs: list[tuple[Move, Move]]) -> None:
        """Settle the contacts of a step in the order in which they happen."""
        touches = {pair: self._first_touch(*pair) for pair in pairs}
        while touches and (when := min(touches.values())) <= 1:
            one, other = pair = min(touches, key=touches.__getitem__)
            culprits = [a for a, b in (pair, pair[::-1]) if moves_toward(a, b, when)]
            culprits = culprits or [move for move in pair if not move.stands]
            blamed = [move for move in culprits if not self._is_excused(move, pair, culprits)]
            for move, partner in pair, pair[::-1]:
                if body := self._body_of(move):
                    blame = Blame(move in blamed, partner in blamed)
                    body.hits[partner.solid] = _combined(
                        body.hits.get(partner.solid, blame), blame
                    )
            # An obstacle always waits, even where vehicles pass through things.
            if stopped := [move for move in culprits if self.stops or not self._body_of(move)]:
                self._stop(stopped, one, other, when)
                for each in [each for each in touches if each[0] in stopped or each[1] in stopped]:
                    touches[each] = self._first_touch(*each)
            else:
                del touches[pair]

    def _is_excused(self, move: Move, pair: tuple[Move, Move], culprits: list[Move]) -> bool:
        """Whether a vehicle was as good as standing when the other of the pair ran into it."""
        if not (move.is_coming_to_rest and (body := self._body_of(move))):
            return False
        other = pair[move is pair[0]]
        is_struck = other in culprits and not other.is_coming_to_rest
        return is_struck or body.touching.get(other.solid, _NO_BLAME).was_hit

    def _hold_up(self, index: int, obstacle: Move, moves: Mapping[int, Move]) -> None:
        """Delay an obstacle whose move was cut, or block it if a standing vehicle stops it."""
        for number, move in moves.items() if obstacle.stands else ():
            body = self.bodies[number]
            is_in_the_way = move.stands and obstacle.solid in body.hits
            if is_in_the_way and gap_between(move.ends, obstacle.ends) < RELEASE:
                body.blocked.add(index)
                body.stalled_move = move.starts, move.uncut_ends
                self._traffic.block(index, self._step)
                return
        self._traffic.hold_up(index, obstacle.fraction, self._step)

    def _release(self, body: CollisionBody, step: int) -> None:
        self._traffic.release(body.blocked, step)
        body.blocked = set()

    def _first_touch(self, vehicle: Move, other: Move) -> float:
        body = self.bodies[self._numbers[vehicle.solid]]
        passes_through = not self.stops and other.solid in body.inside
        return math.inf if passes_through else first_touch(vehicle, other)

    def _stop(self, stopped: list[Move], one: Move, other: Move, when: float) -> None:
        """Cut short those of a pair that drove into the contact. A struck one may drive on."""
        if (one.stands or other.stands) and stopped[0].is_arc:
            stopped[0].cut(when)
            return
        # A trailer's shorter move is not quite a part of its longer one, and so is swept again.
        trailers = [
            (b, move) for move in stopped if not move.is_arc and (b := self._body_of(move))
        ]

        def is_clear() -> bool:
            hits_still = any(self._first_impact(body, move) for body, move in trailers)
            return not hits_still and first_touch(one, other) > 1

        if all(move in stopped or move.stands for move in (one, other)):
            cut_until_clear(stopped, is_clear)
        else:
            cut_until_clear(stopped, is_clear, _FOLLOWING_GAP)

    def _review(self, number: int, move_of: Callable[[int], Move]) -> None:
        """Bring a vehicle's contacts and room up to date with where its move has ended."""
        body, move = self.bodies[number], move_of(number)
        clearance = body.room + body.extra_clearance
        if clearance < RELEASE or clearance <= move.length:
            clearance = body.last_clearance = self._clearance(body, move)
        body.room, body.extra_clearance = clearance, 0.0
        near, inside = self._still_contacts(body, move) if clearance < RELEASE else ([], [])
        neighbors = [*self._share_room(number, move_of), *self._share_with_traffic(body, move)]
        for solid, outlines, gap in neighbors:
            if gap < RELEASE:
                near.append(solid)
            if gap == 0 and overlap(move.ends, outlines):
                inside.append(solid)
        body.inside = set(inside)
        body.touching = {s: b for s, b in body.touching.items() if s in near or s in body.hits}
        body.grazed = [solid for solid in body.touching if solid not in near]
        for solid, blame in body.hits.items():
            body.touch(solid, blame)
        if body.touching or body.inside:
            # After a hit it is due even if it stands, since the contact may be over already.
            body.limit_room(-TOUCH if body.hits else 0.0)
        body.hits = {}
        body.last_room = max(body.room, 0.0)
        self._reserve(number, move.ends, body.last_room)

    def _still_contacts(self, body: CollisionBody, move: Move) -> tuple[list[Solid], list[Solid]]:
        """The walls and still obstacles that a vehicle touches, and those that it is inside."""
        may_be_inside = body.inside or (body.hits and not self.stops)
        inside = list(self._still.overlapped(move.ends)) if may_be_inside else []
        return list(self._still.within(move.ends, RELEASE)) if body.touching else [], inside

    def _share_room(self, number: int, move_of: Callable[[int], Move]) -> list[_Neighbor]:
        """Give a vehicle and each of its neighbors at most half their gap; return those gaps."""
        if len(self.bodies) == 1:
            return []
        body, ends = self.bodies[number], move_of(number).ends
        body.limit_room(max(2 * body.last_room, ends[0].radius))
        self._reserve(number, ends, body.room + RELEASE)
        gaps = []
        for other in self._neighbors(number):
            others_move, others_body = move_of(other), self.bodies[other]
            gap = gap_between(ends, others_move.ends)
            body.limit_room(gap / 2)
            others_body.limit_room(gap / 2)
            self._reserve(other, others_move.ends, max(others_body.room, 0.0))
            gaps.append(_Neighbor(others_move.solid, others_move.ends, gap))
        return gaps

    def _share_with_traffic(self, body: CollisionBody, move: Move) -> list[_Neighbor]:
        """Give a vehicle at most half its gap to any moving obstacle; return those near it."""
        traffic, step, touched = self._traffic, self._step, []
        if not traffic.table:
            return []
        if body.blocked and not move.stands:
            self._release(body, step)
        body.limit_room(traffic.start_those_near(move.base, step))
        center, radius = bounding_circle(move.ends)
        gaps = traffic.gaps_around(center, radius, step)
        for index in (gaps < radius).nonzero()[0].tolist():
            # So near, it pays to take the vehicle's true outline in place of its circle.
            place = traffic.at(step).centers.item(index)
            nearest = min(shape.distance_to(place.real, place.imag) for shape in move.ends)
            gaps[index] = max(nearest - traffic.table.shapes.radii[index], 0.0)
            if gaps[index] < RELEASE:
                solid, outlines = traffic.outlines(index, step)
                touched.append(_Neighbor(solid, outlines, gap_between(move.ends, outlines)))
        body.limit_room(float(gaps.min()) / 2)
        steps_left = (gaps - body.room) / np.maximum(traffic.strides, TOUCH)
        steps_left[list(body.blocked)] = math.inf
        body.due_step = step + 1 + np.floor(steps_left.min())
        return touched

    def _clearance(self, body: CollisionBody, move: Move) -> float:
        # Looking twice as far as last time finds the nearest wall without looking at all of them.
        horizon = max(2 * body.last_clearance, move.ends[0].radius, 2 * RELEASE)
        return self._still.room_around(move.ends, min(horizon, _MAX_ROOM))

    def _reserve(self, number: int, outlines: Outlines, room: float) -> None:
        """Set the disk that holds a vehicle while it travels that far from these outlines."""
        if len(self.bodies) > 1:
            self._centers[number], radius = bounding_circle(outlines)
            self._reaches[number] = radius + room

    def _neighbors(self, number: int) -> list[int]:
        """The other vehicles whose disks meet this one's."""
        if len(self.bodies) == 1:
            return []
        apart = np.abs(self._centers - self._centers[number]) - self._reaches
        near = (apart <= self._reaches[number]).nonzero()[0].tolist()
        return [other for other in near if other != number]

    def _body_of(self, move: Move) -> CollisionBody | None:
        """Return the body of the vehicle that makes this move, or None for an obstacle."""
        return self.bodies[self._numbers[move.solid]] if move.solid in self._numbers else None


def bounding_circle(outlines: Outlines) -> tuple[complex, float]:
    """Return the center and the radius of a circle that holds the outlines."""
    first = outlines[0]
    center = complex(first.x, first.y)
    if len(outlines) == 1:
        return center, first.radius
    return center, max(abs(complex(each.x, each.y) - center) + each.radius for each in outlines)


def _combined(one: Blame, other: Blame) -> Blame:
    return Blame(one.drove_into or other.drove_into, one.was_hit or other.was_hit)
