"""The lockstep conversation with one vehicle's controller.

A state that is sent before discovery ends is lost, and one that is sent twice is answered twice.
So a new controller is left to settle, is then greeted with the state once, and all its answers are
collected before time moves. Time moves without an answer only for an idle controller, and only at
the start or if it runs on a timer, which fires only once time has moved.
"""

import time
from enum import Enum, auto

from rclpy.node import Node

from vehicle_sim.ros.commands.inputs import CommandInputs
from vehicle_sim.ros.pacing.idleness import Idleness
from vehicle_sim.ros.pacing.pipeline import Pipeline, find_pipeline

# All in wall seconds. For the graph to stay as it is, before a greeting; and the longest wait for
# the controller to show that it hears us:
SETTLE = 0.3
LONGEST_SETTLE = 8.0
# For answers that nothing asked for, after the first:
WATCH = 0.25
# For an answer, before anything is tried; longer if no node reads the state, as one may yet start:
QUIET = 1.0
QUIET_IF_UNREAD = 5.0
# For an answer, before the log says so:
PATIENCE = 2.0


class Phase(Enum):
    EMPTY = auto()
    SETTLING = auto()
    GREETED = auto()
    RUNNING = auto()


class Seat:
    def __init__(self, node: Node, inputs: CommandInputs, state_topics: list[str], required: bool):
        self.phase = Phase.SETTLING if required else Phase.EMPTY
        # Whether time may move on, as far as this vehicle is concerned.
        self.ready = not required
        self.wants_state = False
        self._node = node
        self._inputs = inputs
        self._state_topics = {*state_topics, node.resolve_topic_name('/tf')}
        self._pipeline = Pipeline()
        self._names = ''
        self._idleness = Idleness(node)
        self._since = time.monotonic()
        self._start_conversation()

    def _start_conversation(self) -> None:
        self._expected = {name for name, each in self._inputs.usable.items() if each.publishers}
        self._heard: set[str] = set()
        self._ever_heard: set[str] = set()
        # Of the greeting: how many states went out, and how many whole answers came.
        self._states, self._answers = 1, 0
        self._on_timer = False
        # Whether it has let a period pass, and so is not given long for the next.
        self.skips_periods = False
        self._periods_unanswered = 0

    def notice_controller(self) -> None:
        self.phase, self.ready, self.skips_periods = Phase.SETTLING, False, False
        self._idleness.forget()
        self.wait_from_now()

    def unsettle(self) -> None:
        """Ignore answers that are on their way, and then greet the controller again."""
        if self.phase is not Phase.EMPTY:
            self.notice_controller()

    def wait_from_now(self) -> None:
        self._since = time.monotonic()

    def hear(self, topic: str) -> None:
        if topic not in self._ever_heard:
            self._ever_heard.add(topic)
            self._expected.add(topic)
            self.wait_from_now()
        self._heard.add(topic)
        if self._heard < self._expected:
            return
        self._heard = set()
        if self.phase is Phase.GREETED:
            self._answers += 1
            if self._answers <= self._states:
                self.wait_from_now()
            return
        if self._periods_unanswered:
            self._inputs.reporter.warn(
                f'{self._names} does not answer in every control period, and the others are slow '
                "to wait out; for speed, set clock.control_period to its timer's period, and rate "
                'so that this is a whole number of steps'
            )
        self.ready, self._periods_unanswered = True, 0

    def next_period(self) -> None:
        if self.phase is not Phase.EMPTY:
            self.ready = False
            self._idleness.forget()
            self.wait_from_now()

    def tick(self) -> None:
        if self.ready and self.phase is not Phase.EMPTY:
            return
        waited = time.monotonic() - self._since
        if self.phase is Phase.RUNNING and waited < WATCH and not self._periods_unanswered:
            return
        if self._has_newcomer():
            self.notice_controller()
        elif self.phase is Phase.SETTLING:
            self._greet(waited)
        elif self.phase is Phase.GREETED and self._ever_heard:
            if waited > (WATCH if self._answers >= self._states else QUIET):
                self._end_greeting()
        elif self.phase is not Phase.EMPTY:
            self._endure_silence(waited)

    def poll(self) -> None:
        """Let a period pass as soon as a controller that skips some is seen to be idle."""
        ending_greeting = self.phase is Phase.GREETED and self._ever_heard
        waiting = self.skips_periods and not self.ready and not ending_greeting
        if waiting and self._pipeline.nodes and self._idleness.confirmed(self._pipeline.nodes):
            self._pass_period()

    def _has_newcomer(self) -> bool:
        known = self._pipeline.endpoints
        publishers = [each for topic in self._inputs.usable.values() for each in topic.publishers]
        self._pipeline = find_pipeline(self._node, publishers, self._state_topics)
        self._names = ' and '.join(sorted(self._pipeline.nodes)) or self._names
        return not self._pipeline.endpoints <= known

    def _greet(self, waited: float) -> None:
        nodes = self._pipeline.nodes
        if nodes and waited > SETTLE:
            if waited < LONGEST_SETTLE and not self._idleness.confirmed(nodes):
                return
            self._start_conversation()
            self.phase, self.wants_state = Phase.GREETED, True
            self.wait_from_now()
        elif waited > PATIENCE:
            listed = self._inputs.agent.name in self._inputs.agent.vehicle.config.clock.wait_for
            why = ', as clock.wait_for asks' if listed else ''
            self._report(f'waits for a controller on one of {self._inputs.topic_list}{why}')

    def _end_greeting(self) -> None:
        if self._answers > self._states + 1:
            self._inputs.reporter.warn(
                f'{self._names} sends commands that no state or clock tick asked for, so each '
                'counts as one control period whatever its rate; give it use_sim_time'
            )
        # A publisher that had no part in the first answer is not waited for.
        self._expected, self._heard = set(self._ever_heard), set()
        # A timer cannot answer a state at time 0. One that joins later fires as its clock is set.
        self._on_timer = self._pipeline.reads_clock and self._inputs.agent.vehicle.steps > 0
        self.phase, self.ready, self.skips_periods = Phase.RUNNING, True, False
        self._periods_unanswered = 0

    def _endure_silence(self, waited: float) -> None:
        pipeline, greeting = self._pipeline, self.phase is Phase.GREETED
        topics = ', '.join(
            sorted(self._inputs.usable[n].topic for n in self._expected - self._heard)
        )
        silent = f'waits for {self._names}, which is silent on {topics}'
        quiet = QUIET_IF_UNREAD if greeting and not pipeline.reads_state else QUIET
        if not pipeline.nodes:
            self._report(f'waits for {self._names}, which has gone; start it again')
        elif self.skips_periods and waited < PATIENCE:
            if (
                self._periods_unanswered * self._inputs.agent.vehicle.config.clock.control_period
                > 1
            ):
                self._report(f'{silent}; time moves on, since it is idle and may run on a timer')
        elif (
            (greeting or self._on_timer)
            and waited > quiet
            and self._idleness.confirmed(pipeline.nodes)
        ):
            self._prompt(silent)
        elif waited > PATIENCE:
            self._report(f'{silent}; time stands still until it answers')

    def _prompt(self, silent: str) -> None:
        pipeline = self._pipeline
        if pipeline.reads_clock:
            self.skips_periods = True
        elif pipeline.reads_state and self._states > 1:
            self._report(f'{silent}; time moves on by one period')
        else:
            self._report(f'{silent}; the first state is sent again')
            self._states += 1
            self.wants_state = True
            self.wait_from_now()
            return
        self._pass_period()

    def _pass_period(self) -> None:
        self._states += 1
        self._periods_unanswered += 1
        self._heard = set()
        self.ready = True

    def _report(self, message: str) -> None:
        key = f'{self.phase} {message}'
        self._inputs.reporter.warn(f'lockstep {message}', every=10.0, key=key)
