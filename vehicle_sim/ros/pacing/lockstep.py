"""Publishing /clock in step with the controllers: a state, their commands, one period."""

from rclpy.clock import Clock, ClockType
from rclpy.node import Node

from vehicle_sim.ros.inputs import Inputs
from vehicle_sim.ros.member import Member
from vehicle_sim.ros.pacing.base import Pacer
from vehicle_sim.ros.pacing.seat import PATIENCE, Phase, Seat
from vehicle_sim.ros.world import World

# Wall seconds between looks at a controller that lets periods pass.
_POLL = 0.002


class Lockstep(Pacer):
    description = 'in lockstep with the controller, publishing /clock'

    def __init__(self, node: Node, world: World) -> None:
        super().__init__(node, world)
        config = world.members[0].vehicle.config
        self._steps_per_period = round(config.clock.control_period * config.rate)
        self._required = config.clock.wait_for
        self._seats: dict[Member, Seat] = {}
        self._undriven_were_shown = False
        self._driven_or_paused_at = 0.0
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self._poller = node.create_timer(_POLL, self._poll, clock=steady)
        self._poller.cancel()

    @property
    def is_meeting(self) -> bool:
        return any(seat.phase is Phase.SETTLING for seat in self._seats.values())

    def start(self, inputs: list[Inputs]) -> None:
        for each in inputs:
            topics = self.world.outputs[each.member].topic_names
            required = each.member.name in self._required
            self._seats[each.member] = Seat(self.node, each, topics, required)

    def listens_to(self, member: Member) -> bool:
        seat = self._seats[member]
        if seat.phase is Phase.EMPTY:
            seat.notice_controller()
        return seat.phase is Phase.RUNNING or seat.phase is Phase.GREETED

    def heard(self, member: Member, topic: str) -> None:
        seat = self._seats[member]
        seat.hear(topic)
        if seat.ready:
            self._advance()

    def resumed(self) -> None:
        for seat in self._seats.values():
            seat.wait_from_now()
        self._advance()

    def disturbed(self) -> None:
        for seat in self._seats.values():
            seat.unsettle()
        self._undriven_were_shown = False
        super().disturbed()

    def tick(self, age: float) -> None:
        playing, seats = self.world.playing, self._seats.values()
        if playing:
            for seat in seats:
                seat.tick()
            if any(seat.wants_state for seat in seats):
                self._greet()
            self._advance()
        if not (playing and any(seat.skips_periods for seat in seats)):
            self._poller.cancel()
        elif self._poller.is_canceled():
            self._poller.reset()
        if self._any_driven() or not playing:
            self._driven_or_paused_at = age
        elif age > self._driven_or_paused_at + 2 * PATIENCE:
            self.reporter.warn(
                'lockstep waits for a controller: time starts once a node publishes commands',
                every=30.0,
            )

    def _poll(self) -> None:
        with self.world.lock:
            if self.world.playing:
                for seat in self._seats.values():
                    seat.poll()
                self._advance()

    def _greet(self) -> None:
        shown = [
            member
            for member, seat in self._seats.items()
            if seat.wants_state or (seat.phase is Phase.EMPTY and not self._undriven_were_shown)
        ]
        self._undriven_were_shown = True
        for seat in self._seats.values():
            seat.wants_state = False
        self.world.publish(shown)

    def _any_driven(self) -> bool:
        return any(seat.phase is not Phase.EMPTY for seat in self._seats.values())

    def _advance(self) -> None:
        world, seats = self.world, self._seats.values()
        if world.playing and all(seat.ready for seat in seats) and self._any_driven():
            for _ in range(self._steps_per_period):
                world.step()
            world.publish()
            for seat in seats:
                seat.next_period()
