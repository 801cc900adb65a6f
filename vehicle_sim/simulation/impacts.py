"""From the states that vehicles would reach in a step to those that they do reach."""

import cmath
import math
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import Any

from vehicle_sim.environment.collisions import Blame, CachedEnvironment, Collider, CollisionBody
from vehicle_sim.environment.contact import part_way
from vehicle_sim.environment.environment import Environment, Solid
from vehicle_sim.environment.free_pose import free_pose_near
from vehicle_sim.environment.moves import STANDING_SPEED, STANDING_YAW_RATE, Move
from vehicle_sim.environment.outlines import pick
from vehicle_sim.environment.shapes import Outlines
from vehicle_sim.environment.traffic import Traffic
from vehicle_sim.models.links import Pose
from vehicle_sim.models.state import State
from vehicle_sim.simulation.agent import Agent
from vehicle_sim.simulation.contacts import Contact
from vehicle_sim.simulation.notices import CollisionNotice
from vehicle_sim.simulation.step_counter import StepCounter

_AT_REST = dict.fromkeys(('vx', 'vy', 'yaw_rate', 'ax', 'ay', 'acceleration'), 0.0)


class Impacts:
    """Applies the collisions of one world to its vehicles' states, and reports them.

    Args:
        agents: The world's vehicles.
        stops: Whether a contact stops a vehicle.
        counter: The world's time.
        batch_index: If the only agent is a batch, which of its vehicles this world is for.
    """

    def __init__(
        self,
        agents: Sequence[Agent],
        stops: bool,
        counter: StepCounter,
        batch_index: int | None = None,
    ) -> None:
        self._agents, self._counter, self._batch_index = agents, counter, batch_index
        self.collider = Collider((Solid('vehicle', agent.name) for agent in agents), stops)
        # By number, what each vehicle that got nowhere in its last step was trying to do.
        self._stuck: dict[int, object] = {}

    def place(
        self,
        still: CachedEnvironment,
        traffic: Traffic,
        states: Sequence[State],
        moved: Collection[int],
    ) -> list[State]:
        """Return the states after a change of the environment, or after some were `moved`."""
        bodies, self._traffic = self.collider.bodies, traffic
        self._stuck.clear()
        moves = [self._move(number, state, state) for number, state in enumerate(states)]
        earlier = [set() if n in moved else body.inside for n, body in enumerate(bodies)]
        self.collider.place(still, traffic, moves, moved, self._counter.total)
        told: set[Solid] = set()
        time = self._counter.seconds(self._counter.steps)
        for number, (body, state) in enumerate(zip(bodies, states, strict=True)):
            self._record(number, time)
            # Of two vehicles on top of each other, one says so. Walls and obstacles come first.
            new = body.inside - earlier[number] - told
            solid = min(new, key=lambda each: (each.kind == 'vehicle', each), default=None)
            if solid and self._agents[number].should_report(solid):
                told.add(body.solid)
                text = self._inside(still.environment, solid, state, moves[number].ends)
                self._tell(number, text, time)
        return list(map(_flagged, bodies, states))

    def resolve(
        self, due: Sequence[int], befores: Sequence[State], states: Sequence[State]
    ) -> dict[int, State]:
        """Return, by number, the states that may differ from those that the step would give.

        Args:
            due: The vehicles that must be looked at.
            befores: The state of each vehicle before the step.
            states: Its state after the step, if nothing is in the way.
        """
        bodies, step = self.collider.bodies, self._counter.total + 1
        tries = {n: (befores[n], states[n], self._traffic.changes) for n in due}
        # A vehicle that has crashed mostly goes on pushing in just the same way, and so stays.
        reached = {
            n: befores[n]
            for n in due
            if self._stuck.get(n) == tries[n] and step < bodies[n].due_step
        }
        if not (due := [number for number in due if number not in reached]):
            return reached
        moves = self.collider.collide(
            due, lambda n: self._move(n, befores[n], reached.get(n, states[n])), step
        )
        time = self._counter.seconds(self._counter.steps + 1)
        for number, move in moves.items():
            body, state = bodies[number], reached.get(number, states[number])
            end = self._stopped(number, befores[number], state, move) if move.cuts else state
            for solid, blame in self._record(number, time):
                if self._agents[number].should_report(solid):
                    self._tell(number, _hit(solid, blame, state, end, bool(move.cuts)), time)
            reached[number] = _flagged(body, end)
            self._stuck.pop(number, None)
            if reached[number] == befores[number] and self.collider.touches_only_what_stands(body):
                self._stuck[number] = tries.get(number)
        return reached

    def _outlines(self, number: int, state: State) -> Outlines:
        shapes = self._agents[number].outlines(state)
        index = self._batch_index
        return shapes if index is None else tuple(pick(shape, index) for shape in shapes)

    def _move(self, number: int, before: State, state: State) -> Move:
        outlines = partial(self._outlines, number)
        starts, solid = outlines(before), self.collider.bodies[number].solid

        def path(fraction: float) -> Outlines:
            return outlines(_between(before, state, fraction, {}))

        # A trailer does not move on an arc, so it is followed through the vehicle's states.
        ends = starts if state is before else outlines(state)
        move = Move(solid, starts, ends, path if len(starts) > 1 else None)
        move.base = complex(state.x, state.y)
        # A drive with a lag never quite stops.
        move.is_coming_to_rest = _pace(state) < _pace(before) < 1
        return move

    def _stopped(self, number: int, before: State, state: State, move: Move) -> State:
        """The state at rest where the move was cut, with the acceleration of that stop."""
        model = self._agents[number].model
        # The drive stops too, or it would keep pushing the vehicle into the contact.
        at_rest = _AT_REST | dict.fromkeys(model.drive_leads, 0.0)
        end = _between(before, state, move.fraction, at_rest)
        if not (before.vx or before.vy or before.yaw_rate):
            return end
        lost: Any = pick(model.cg_velocity(before), self._batch_index or 0)
        change = -complex(*lost[:2]) * cmath.rect(1 / model.config.period, before.yaw - end.yaw)
        return end._replace(ax=change.real, ay=change.imag)

    def _record(self, number: int, time: float) -> list[tuple[Solid, Blame]]:
        """Hand a vehicle's new contacts to its agent, and return them."""
        agent, body = self._agents[number], self.collider.bodies[number]
        contacts, body.unreported = body.unreported, []
        for solid, blame in contacts:
            agent.add_contact(Contact(time, solid, *blame, self._batch_index))
        if self._batch_index is None:
            agent.touching = body.latest_contact
        return contacts

    def _tell(self, number: int, text: str, time: float) -> None:
        if self._batch_index is not None:
            text = f'vehicle {self._batch_index} of the batch is the first: {text}'
        self._agents[number].notify(CollisionNotice, text, time)

    def _inside(
        self, environment: Environment, solid: Solid, state: State, outlines: Outlines
    ) -> str:
        start = f'the vehicle is inside {solid} at x {state.x:.2f}, y {state.y:.2f}'
        if solid.kind == 'vehicle':
            return f'{start}; they may part. Give each its own initial.x and initial.y'
        text = start + ('; it can leave, but not go deeper' if self.collider.stops else '')
        if solid.name not in environment.routes and (
            free := free_pose_near(environment, Pose(*state.pose), outlines)
        ):
            text += f'. A free pose nearby is x {free.x:g}, y {free.y:g}, yaw {free.yaw:g}'
        return text


def _between(before: State, state: State, fraction: float, others: Mapping[str, float]) -> State:
    """The pose and the model's own states after a fraction of the step, with these others."""
    start = Pose(*before.pose)
    x, y, yaw = part_way(start, Pose(*state.pose), fraction) if fraction else start
    own = {
        name: getattr(before, name) * (1 - fraction) + getattr(state, name) * fraction
        for name in state._fields[len(State._fields) :]
    }
    return state._replace(x=x, y=y, yaw=yaw, **{**own, **others})


def _pace(state: State) -> float:
    """How fast a vehicle moves or turns, as a multiple of what still counts as standing."""
    speed = math.hypot(state.vx, state.vy)
    return max(speed / STANDING_SPEED, abs(state.yaw_rate) / STANDING_YAW_RATE)


def _flagged(body: CollisionBody, state: State) -> State:
    collided = float(body.latest_contact is not None)
    return state if state.collided == collided else state._replace(collided=collided)


def _hit(solid: Solid, blame: Blame, state: State, end: State, was_stopped: bool) -> str:
    place = f'at x {end.x:.2f}, y {end.y:.2f}'
    if solid.kind == 'obstacle' and not blame.drove_into:
        return f'was hit by {solid} {place}, which waits until its way is clear'
    outcome = ', and stopped; it can back away' if was_stopped else ''
    return f'collided with {solid} {place} and {math.hypot(state.vx, state.vy):.2f} m/s{outcome}'
