"""Controllers that we did not start. We can only ask them, and learn what they usually send."""

import math
import time
from collections.abc import Callable, Sequence

from vehicle_sim.ros.commands.inputs import CommandInputs
from vehicle_sim.ros.lockstep.answers import ControllerNodes
from vehicle_sim.ros.lockstep.graph import clock_topic, reached_by, upstream_first
from vehicle_sim.ros.lockstep.requests import RequestBarrier
from vehicle_sim.ros.lockstep.rules import Phase, Rules
from vehicle_sim.ros.lockstep.stack import START_TIMEOUT, Stack
from vehicle_sim.ros.runner import Runner

# In wall seconds: a wait before the log explains it, and between two such lines.
_EXPLAIN_AFTER = 2.0
_EXPLAIN_EVERY = 10.0


class FreeStack(Stack):
    """The stack of a free-standing node. Its barrier is a request to each node that may be busy.

    Args:
        runner: The node's runner.
        inputs: Each vehicle's command subscriptions.
        on_answer: Is called with the name of a node that has answered a request.
    """

    def __init__(
        self, runner: Runner, inputs: Sequence[CommandInputs], on_answer: Callable[[str], None]
    ) -> None:
        requests = RequestBarrier(runner.node, on_answer)
        super().__init__(runner, inputs, runner.world.settings.clock.wait_for, requests)
        self._state_topics = {turn.topic for turn in self.outputs.state}
        # By topic, the nodes that a message on it can reach on its way to a command.
        self._reached: dict[str, list[str]] = {}
        # By vehicle, its controller's nodes in words. They are kept when the controller has gone.
        self._names: dict[str, str] = {}
        # Once these command publishers have gone, the next may be one that can be stepped.
        self._unsteppable: set[bytes] = set()
        self._has_asked = False
        # Until the first command, a node may be stuck in its start for want of a later state.
        self._request_timeout = START_TIMEOUT
        # Whether the last message was a state for one node alone, whose command then shows that
        # its callback has begun.
        self._answers_state = False

    def restart_handshake(self) -> None:
        """Begin the handshake anew, with fresh requests."""
        super().restart_handshake()
        self._has_asked = False

    def is_ready(self) -> bool:
        """Whether every vehicle has its controller, and all their nodes spin."""
        if not self.is_settled or self.undriven or not self.all_commanders:
            return False
        if not self._has_asked:
            self._has_asked, self._answers_state = True, False
            self.requests.begin(self.upstream)
        return self.requests.is_quiet(START_TIMEOUT) and self.is_graph_unchanged()

    def is_quiet(self) -> bool:
        """Whether all nodes that the last message could reach have answered since."""
        return self.requests.is_quiet(self._request_timeout)

    def is_read_upstream(self, topic: str) -> bool:
        """Whether a message on this topic can lead to a command."""
        return bool(self._reached.get(topic))

    def heard(self) -> None:
        """A command has arrived."""
        self._request_timeout = math.inf
        if self._answers_state:
            self._answers_state = False
            self.requests.saw_callback()

    def explain_wait(self, rules: Rules) -> None:
        """If time has stood still for a while, tell the log what it waits for."""
        if time.monotonic() < rules.since + _EXPLAIN_AFTER:
            return
        if not self.all_commanders and not self.controllers:
            self.reporter.warn(
                'lockstep waits for a controller: time starts once a node publishes commands'
                + ''.join(f'; {hint}' for hint in self.dangling_topics()),
                every=3 * _EXPLAIN_EVERY,
            )
        if busy := self.requests.waiting_for:
            self.reporter.warn(
                f'lockstep waits for {busy}, which is busy or dead; time stands still until it '
                'answers or is started again',
                _EXPLAIN_EVERY,
            )
        for name in self.command_topics:
            if reason := self._wait_reason(name, rules):
                self.reporter.about(name).warn(f'lockstep waits for {reason}', _EXPLAIN_EVERY)

    def _wait_reason(self, name: str, rules: Rules) -> str:
        topics, answers = self.command_topics[name], rules.answers.get(name)
        if not self.commanders[name]:
            if answers:
                return f'{self._names[name]}, which has gone; start it again'
            if name in self.undriven:
                return f'a controller on one of {", ".join(topics)}, as clock.wait_for asks'
        elif answers and not answers.is_complete and rules.phase is Phase.ANSWERS:
            written = {
                topic for each in self.commanders[name] for topic in self.graph[each].writes
            }
            silent = ', '.join(sorted(answers.missing or written.intersection(topics)))
            return (
                f'{self._names[name]}, which is silent on {silent}; time stands still until it '
                'answers'
            )
        return ''

    def _go_on_wall_clock(self, evidence: str) -> None:
        super()._go_on_wall_clock(evidence)
        self._unsteppable = self._commanding_instances()

    def _commanding_instances(self) -> set[bytes]:
        return {each for name in self.all_commanders for each in self.graph[name].instances}

    def _relevant_nodes(self) -> Sequence[str]:
        return self.upstream

    def _on_graph_change(self) -> None:
        graph = self.graph
        if self._unsteppable.isdisjoint(self._commanding_instances()):
            self.on_wall_clock = False
        self.requests.connect(graph, self.upstream)
        self._reached = {
            turn.topic: reached_by(graph, turn.topic, self.upstream) for turn in self.turns
        }
        for vehicle, commanders in self.commanders.items():
            names = upstream_first(graph, commanders)
            if names or vehicle in self.controllers:
                self._names[vehicle] = ' and '.join(sorted(names)) or self._names[vehicle]
                self.controllers[vehicle] = ControllerNodes(
                    frozenset(each for name in names for each in graph[name].instances),
                    any(graph[name].reads & self._state_topics for name in names),
                    any(clock_topic(graph, name) for name in names),
                )

    def _begin_barrier(self, topic: str) -> bool:
        reached = self._reached[topic]
        self._answers_state = len(reached) == 1 and topic in self._state_topics
        self.requests.begin(reached)
        return bool(reached)
