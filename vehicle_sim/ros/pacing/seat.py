"""The lockstep conversation with one vehicle's controller.

A state that is sent before discovery ends is lost, and one that is sent twice is answered twice.
So a new controller is left to settle, is then greeted with the state once, and if that has to be
repeated, all its answers are collected before time moves. Nothing is repeated to a busy one.
"""

import time
from enum import Enum, auto

from rclpy.node import Node

from vehicle_sim.ros.inputs import Inputs
from vehicle_sim.ros.pacing.idleness import Idleness
from vehicle_sim.ros.subscription import node_of

# In wall seconds: for the graph to stay as it is; for an answer, before anything is tried; for an
# answer, before the log says so; and between further tries.
SETTLE = 0.5
QUIET = 1.0
PATIENCE = 2.0
RETRY = 0.2


class Phase(Enum):
    EMPTY = auto()
    SETTLING = auto()
    GREETED = auto()
    RUNNING = auto()


class Seat:
    def __init__(
        self, node: Node, inputs: Inputs, state_topics: list[str], required: bool
    ) -> None:
        self.inputs = inputs
        self.phase = Phase.SETTLING if required else Phase.EMPTY
        # Whether time may move on, as far as this vehicle is concerned.
        self.ready = not required
        self.wants_state = False
        self._node = node
        self._state_topics = {*state_topics, node.resolve_topic_name('/tf')}
        self._reporter = inputs.member.reporter
        self._endpoints: set[tuple[object, ...]] = set()
        self._controllers: list[str] = []
        self._idleness = Idleness(node)
        self._reads_clock = self._reads_state = False
        self._since = time.monotonic()
        self._start_conversation()

    @property
    def _names(self) -> str:
        return ' and '.join(self._controllers)

    def _start_conversation(self) -> None:
        self._expected = {name for name, each in self.inputs.usable.items() if each.publishers}
        self._heard: set[str] = set()
        self._ever_heard: set[str] = set()
        # States that went out after an unanswered one, and so may bring an answer of their own.
        self._unanswered = 0
        self._on_timer = False
        self._periods_since_answer = 0
        self._timer_periods = 0

    def notice_controller(self) -> None:
        self.phase, self.ready, self._since = Phase.SETTLING, False, time.monotonic()

    def unsettle(self) -> None:
        """Ignore answers that are on their way, and then greet the controller again."""
        if self.phase != Phase.EMPTY:
            self.notice_controller()

    def wait_from_now(self) -> None:
        self._since = time.monotonic()

    def hear(self, topic: str) -> None:
        self._heard.add(topic)
        if topic not in self._ever_heard:
            self._ever_heard.add(topic)
            self._expected.add(topic)
        if self.phase == Phase.GREETED:
            self._since = time.monotonic()
        if self._heard < self._expected:
            return
        self._heard = set()
        if self.phase == Phase.GREETED and self._unanswered:
            self._unanswered -= 1
        else:
            self._accept_answer()

    def next_period(self) -> None:
        if self.phase == Phase.EMPTY:
            return
        self._periods_since_answer += 1
        self.ready = self._periods_since_answer < self._timer_periods
        self._since = time.monotonic()

    def tick(self) -> None:
        if self.ready and self.phase != Phase.EMPTY:
            return
        waited = time.monotonic() - self._since
        if self.phase == Phase.RUNNING and waited < RETRY:
            return
        if self._has_newcomer():
            self.notice_controller()
        elif self.phase == Phase.SETTLING:
            self._greet(waited)
        elif self.phase == Phase.GREETED and self._ever_heard:
            if waited > QUIET:
                self._end_greeting()
        elif self.phase != Phase.EMPTY:
            self._endure_silence(waited)

    def _has_newcomer(self) -> bool:
        """Whether a controller has a publisher or a subscription that it did not have before."""
        publishers = [each for topic in self.inputs.usable.values() for each in topic.publishers]
        nodes = {node_of(publisher) for publisher in publishers}
        read = {
            (node, topic)
            for topic in (('/clock', *self._state_topics) if nodes else ())
            for node in map(node_of, self._node.get_subscriptions_info_by_topic(topic))
            if node in nodes
        }
        endpoints = {*read, *((node_of(each), *each.endpoint_gid) for each in publishers)}
        is_new = not endpoints <= self._endpoints
        self._endpoints = endpoints
        self._controllers = sorted(nodes) or self._controllers
        self._reads_clock = any(topic == '/clock' for _, topic in read)
        self._reads_state = any(topic != '/clock' for _, topic in read)
        return is_new

    def _greet(self, waited: float) -> None:
        if not self._endpoints:
            if waited > PATIENCE:
                self._report(f'waits for a controller on one of {self.inputs.topic_list}')
        elif waited > SETTLE:
            self._start_conversation()
            self.phase, self.wants_state, self._since = Phase.GREETED, True, time.monotonic()

    def _end_greeting(self) -> None:
        # A publisher that had no part in the first answer is not waited for.
        self._expected = set(self._ever_heard)
        self._heard = set()
        needed_time_to_move = self._periods_since_answer > 0
        self._accept_answer()
        self._on_timer = self._reads_clock and needed_time_to_move

    def _accept_answer(self) -> None:
        periods = self._periods_since_answer
        if self._on_timer and periods and not 0 < self._timer_periods <= periods:
            self._timer_periods = periods
            if periods > 1:
                self._reporter.warn(
                    f'{self._names} answers every {periods} control periods, so the ones '
                    "between are not waited for; set clock.control_period to its timer's period"
                )
        self.phase, self.ready = Phase.RUNNING, True
        self._idleness.forget()
        self._periods_since_answer = self._unanswered = 0

    def _endure_silence(self, waited: float) -> None:
        greeting = self.phase == Phase.GREETED
        retrying = self._unanswered and self._reads_clock
        if waited < (RETRY if retrying else QUIET):
            return
        topics = ', '.join(self.inputs.usable[name].topic for name in self._expected - self._heard)
        silent = f'waits for {self._names}, which is silent on {topics}'
        if not self._endpoints:
            self._report(f'waits for {self._names}, which has gone; start it again')
        elif not ((greeting or self._on_timer) and self._idleness.confirmed(self._controllers)):
            if waited > PATIENCE:
                self._report(f'{silent}; time stands still until it answers')
        elif self._reads_clock or (self._reads_state and self._unanswered):
            # A timer fires only once time has moved.
            if not greeting or self._unanswered >= 1:
                self._report(f'{silent}; time moves on without it, in case it runs on a timer')
            self._unanswered += 1
            self.ready = True
        else:
            self._report(f'{silent}; the first state is sent again')
            self._unanswered += 1
            self.wants_state, self._since = True, time.monotonic()

    def _report(self, message: str) -> None:
        key = f'{self.phase} {message}'
        self._reporter.warn(f'lockstep {message}', every=10.0, key=key)
