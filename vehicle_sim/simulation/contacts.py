"""From the states that vehicles would reach to those that they do reach, with what they hit."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from vehicle_sim.environment.collisions import Body, Collider, Move, Outlines
from vehicle_sim.environment.contact import part_way
from vehicle_sim.environment.environment import Thing
from vehicle_sim.environment.free_pose import free_pose_near
from vehicle_sim.environment.shapes import Pose
from vehicle_sim.models.state import State

_AT_REST = dict.fromkeys(('vx', 'vy', 'yaw_rate', 'ax', 'ay', 'acceleration'), 0.0)


class Party(NamedTuple):
    """One vehicle in one world."""

    body: Body
    outlines: Callable[[State], Outlines]
    # Is given each new contact, and a function that puts it into words.
    tell: Callable[[Thing, Callable[[], str]], None]


def place(
    collider: Collider, parties: Sequence[Party], states: Sequence[State], moved: Iterable[int]
) -> list[State]:
    """The states after a change of the environment, or after the `moved` vehicles were placed."""
    boxes = [party.outlines(state) for party, state in zip(parties, states, strict=True)]
    moves = [Move(party.body, own, own) for party, own in zip(parties, boxes, strict=True)]
    moved = set(moved)
    for index in moved:
        parties[index].body.forget()
    for index, (party, move, state) in enumerate(zip(parties, moves, states, strict=True)):
        for thing in collider.place(move, moves if index in moved else ())[:1]:
            party.tell(thing, _inside(collider, thing, state, move.ends))
    for move in moves:
        if move.body.touching:
            collider.review(move, moves)
    return list(map(_flagged, parties, states))


def resolve(
    collider: Collider, parties: Sequence[Party], befores: Sequence[State], states: Sequence[State]
) -> list[State]:
    """The states after a step that would have led from `befores` to `states`."""
    moves = [
        Move(party.body, party.outlines(before), party.outlines(state))
        for party, before, state in zip(parties, befores, states, strict=True)
    ]
    collider.collide(moves)
    reached = list(states)
    for index, move in enumerate(moves):
        if move.cuts:
            reached[index] = _stopped(befores[index], states[index], move.fraction)
            # A trailer does not move on an arc of its own, so its outline may be off by a hair.
            if len(move.ends) > 1:
                collider.confirm(move, parties[index].outlines(reached[index]), moves)
                reached[index] = _stopped(befores[index], states[index], move.fraction)
    for party, move, state, end in zip(parties, moves, states, reached, strict=True):
        if move.hit and move.hit != party.body.touching:
            party.tell(move.hit, _hit(move, state, end))
        if move.hit or move.body.is_due:
            collider.review(move, moves)
    return list(map(_flagged, parties, reached))


def _stopped(before: State, state: State, fraction: float) -> State:
    pose = part_way(Pose(*before.pose), Pose(*state.pose), fraction)
    own = {
        name: getattr(before, name) * (1 - fraction) + getattr(state, name) * fraction
        for name in state._fields
        if name not in State._fields
    }
    return state._replace(**pose._asdict(), **own, **_AT_REST)


def _flagged(party: Party, state: State) -> State:
    collided = float(party.body.touching is not None)
    return state if state.collided == collided else state._replace(collided=collided)


def _hit(move: Move, state: State, end: State) -> Callable[[], str]:
    outcome = ', and stopped; it can back away' if move.cuts else ''
    return lambda: (
        f'collided with {move.hit} at x {end.x:.2f}, y {end.y:.2f} and '
        f'{math.hypot(state.vx, state.vy):.2f} m/s{outcome}'
    )


def _inside(collider: Collider, thing: Thing, state: State, boxes: Outlines) -> Callable[[], str]:
    def describe() -> str:
        start = f'the vehicle is inside {thing} at x {state.x:.2f}, y {state.y:.2f}'
        if thing.kind == 'vehicle':
            return f'{start}; they may part. Give each its own initial.x and initial.y'
        free = free_pose_near(collider.environment, Pose(*state.pose), boxes)
        advice = (
            f'. A free pose nearby is x {free.x:g}, y {free.y:g}, yaw {free.yaw:g}' if free else ''
        )
        return f'{start}, and passes through it until it is clear{advice}'

    return describe
