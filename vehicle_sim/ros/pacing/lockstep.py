"""Publishing /clock in step with the controllers: a state, their commands, one period."""

from rclpy.clock import Clock, ClockType

from vehicle_sim.ros.commands.inputs import CommandInputs
from vehicle_sim.ros.pacer import Pacer
from vehicle_sim.ros.pacing.seat import PATIENCE, Phase, Seat
from vehicle_sim.ros.runner import Runner
from vehicle_sim.simulation.agent import Agent
from vehicle_sim.vehicle.config import steps_per_command

# Wall seconds between looks at a controller that lets periods pass.
_POLL = 0.002


class Lockstep(Pacer):
    description = 'in lockstep with the controller, publishing /clock'

    def __init__(self, runner: Runner, inputs: list[CommandInputs]) -> None:
        self.runner, node, settings = runner, runner.node, runner.world.settings
        self._steps_per_period = steps_per_command(settings)
        self._seats = {
            each.agent: Seat(
                node,
                each,
                runner.publishers.topic_names(each.agent),
                each.agent.name in settings.clock.wait_for,
            )
            for each in inputs
        }
        self._undriven_were_shown = False
        self._driven_or_paused_at = 0.0
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self._poller = node.create_timer(_POLL, self._poll, clock=steady)
        self._poller.cancel()

    @property
    def watches_publishers(self) -> bool:
        return any(seat.phase is Phase.SETTLING for seat in self._seats.values())

    def listens_to(self, agent: Agent) -> bool:
        seat = self._seats[agent]
        if seat.phase is Phase.EMPTY:
            seat.notice_controller()
        return seat.phase is Phase.RUNNING or seat.phase is Phase.GREETED

    def heard(self, agent: Agent, topic: str) -> None:
        seat = self._seats[agent]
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

    def tick(self, age: float) -> None:
        playing, seats = self.runner.playing, self._seats.values()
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
            self.runner.reporter.warn(
                'lockstep waits for a controller: time starts once a node publishes commands',
                every=30.0,
            )

    def _poll(self) -> None:
        with self.runner.lock:
            if self.runner.playing:
                for seat in self._seats.values():
                    seat.poll()
                self._advance()

    def _greet(self) -> None:
        shown = [
            agent
            for agent, seat in self._seats.items()
            if seat.wants_state or (seat.phase is Phase.EMPTY and not self._undriven_were_shown)
        ]
        self._undriven_were_shown = True
        for seat in self._seats.values():
            seat.wants_state = False
        self.runner.publish(shown)

    def _any_driven(self) -> bool:
        return any(seat.phase is not Phase.EMPTY for seat in self._seats.values())

    def _advance(self) -> None:
        runner, seats = self.runner, self._seats.values()
        if runner.playing and all(seat.ready for seat in seats) and self._any_driven():
            for _ in range(self._steps_per_period):
                runner.step()
            runner.publish()
            for seat in seats:
                seat.next_period()
