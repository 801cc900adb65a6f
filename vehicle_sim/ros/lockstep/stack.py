"""The other nodes as the ROS graph shows them, and the order of their turns."""

import math
import time
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from rclpy.node import Node

from vehicle_sim.ros.commands.inputs import CommandInputs
from vehicle_sim.ros.common.compat import nav2_is_on_wall_clock
from vehicle_sim.ros.common.names import node_of
from vehicle_sim.ros.diagnostics.unheard_commands import command_like_topics
from vehicle_sim.ros.lockstep.answers import ControllerNodes
from vehicle_sim.ros.lockstep.graph import (
    Endpoints,
    Graph,
    clock_order,
    clock_topic,
    is_nav2_controller,
    upstream_first,
    writers,
)
from vehicle_sim.ros.lockstep.outputs import Outputs
from vehicle_sim.ros.lockstep.requests import RequestBarrier
from vehicle_sim.ros.lockstep.rules import Turn
from vehicle_sim.ros.runner import Runner

# The nodes are taken to be connected once the graph has not changed for this many wall seconds.
SETTLE_TIME = 0.5
# Wall seconds to wait for a node that may be starting, before time moves without it.
START_TIMEOUT = 8.0
# The least wall seconds between two readings of the graph.
_SURVEY_EVERY = 0.05
# The share of wall time that reading a large graph may take.
_SURVEY_SHARE = 0.02
# Every node publishes on one of these, and the publisher's id is new when the node is.
_TOPICS_OF_EVERY_NODE = ('/parameter_events', '/rosout')


def read_graph(node: Node) -> dict[str, Endpoints]:
    """Return the topics and services of all nodes but this one, by the nodes' full names."""
    instances = defaultdict(set)
    for topic in _TOPICS_OF_EVERY_NODE:
        for publisher in node.get_publishers_info_by_topic(topic):
            instances[node_of(publisher)].add(bytes(publisher.endpoint_gid))
    lookups = (
        node.get_subscriber_names_and_types_by_node,
        node.get_publisher_names_and_types_by_node,
        node.get_service_names_and_types_by_node,
        node.get_client_names_and_types_by_node,
    )
    graph = {}
    for name, namespace in node.get_node_names_and_namespaces():
        full_name = f'{namespace.rstrip("/")}/{name}'
        # The node may have gone by now.
        with suppress(RuntimeError):
            if full_name != node.get_fully_qualified_name():
                found = [dict(lookup(name, namespace)) for lookup in lookups]
                graph[full_name] = Endpoints._make(map(frozenset, (*found, instances[full_name])))
    return graph


class Stack(ABC):
    """The nodes that the simulator waits for. A free-standing node and a rig each add a barrier.

    Args:
        runner: The node's runner.
        inputs: Each vehicle's command subscriptions.
        required: The vehicles that must have controllers before time starts.
        requests: Asks nodes whether they are done.

    Attributes:
        command_topics: By vehicle, the full names of the topics on which it takes commands.
        graph: The other nodes, as of the last `survey`.
        commanders: By vehicle, the nodes that publish its commands.
        upstream: Those and all nodes that feed them, sources first.

    The attributes that the rules read are described in `ClosedLoop`.
    """

    def __init__(
        self,
        runner: Runner,
        inputs: Sequence[CommandInputs],
        required: Sequence[str],
        requests: RequestBarrier,
    ) -> None:
        self.requests = requests
        self.reporter = runner.reporter
        self.outputs = Outputs(runner)
        self.command_topics = {
            each.agent.name: [subscription.topic for subscription in each.usable.values()]
            for each in inputs
        }
        self.graph: Graph = {}
        self.commanders: dict[str, list[str]] = {name: [] for name in self.command_topics}
        self.upstream: list[str] = []
        self.turns: list[Turn] = []
        self.controllers: dict[str, ControllerNodes] = {}
        self.on_wall_clock = self.is_stepped = False
        self._node = runner.node
        self._required = required
        # The relevant nodes and the clock topics at the last change, or None before any survey.
        self._seen: object = None
        self._next_survey = 0.0
        self._changed_at = math.inf

    @property
    def is_settled(self) -> bool:
        """Whether the graph has stayed as it is for long enough."""
        return time.monotonic() > self._changed_at + SETTLE_TIME

    @property
    def all_commanders(self) -> list[str]:
        """The nodes that publish commands for any vehicle."""
        return list(dict.fromkeys(name for each in self.commanders.values() for name in each))

    @property
    def undriven(self) -> list[str]:
        """The vehicles that must have a controller, and have none."""
        return [name for name in self._required if not self.commanders[name]]

    @abstractmethod
    def is_ready(self) -> bool:
        """Whether the handshake is over."""

    @abstractmethod
    def is_quiet(self) -> bool:
        """Whether all that the last turn set off has ended."""

    def step(self) -> None:
        """Advance one control period."""
        self.outputs.step()

    def restart_handshake(self) -> None:
        """Something has changed, so the handshake begins anew."""
        self._changed_at = time.monotonic()

    def is_graph_unchanged(self) -> bool:
        """Ask before a handshake ends, since a node may have added topics at the last moment."""
        self._next_survey = 0.0
        return not self.survey()

    def survey(self) -> bool:
        """Read the graph, if it is time to. Returns whether what matters of it has changed."""
        if time.monotonic() < self._next_survey:
            return False
        if self._seen is not None and not self._may_have_changed():
            self._next_survey = time.monotonic() + _SURVEY_EVERY
            return False
        started = time.thread_time()
        graph = read_graph(self._node)
        self.outputs.find_readers()
        pause = max(_SURVEY_EVERY, (time.thread_time() - started) / _SURVEY_SHARE)
        self._next_survey = time.monotonic() + pause
        if graph == self.graph and self._seen is not None:
            return False
        self.graph = graph
        self.commanders = {
            name: writers(graph, each) for name, each in self.command_topics.items()
        }
        self.upstream = upstream_first(graph, self.all_commanders)
        clocks = clock_order(graph, self.all_commanders)
        seen = {name: graph[name] for name in self._relevant_nodes()}, clocks
        if seen == self._seen:
            return False
        self._seen = seen
        turns = *self.outputs.state, *self._time_turns(clocks)
        self.turns = [turn._replace(send=partial(self._take_turn, turn)) for turn in turns]
        self._on_graph_change()
        self.restart_handshake()
        # Nav2 is known by its name. Its commands would show the wall clock too late, since it
        # does not finish starting until time moves.
        unstepped = (name for name in self.upstream if not self._is_node_stepped(name))
        nav2 = [name for name in unstepped if is_nav2_controller(graph, name)]
        if nav2 and nav2_is_on_wall_clock() and not (self.on_wall_clock or self.undriven):
            self._go_on_wall_clock(
                f'{nav2[0]} is from a release of Nav2 whose loops ignore /clock'
            )
        return True

    def off_simulated_time(self) -> list[str]:
        """The command publishers that do not read our clock."""
        return [
            name
            for name in self.all_commanders
            if not (clock_topic(self.graph, name) or self._is_node_stepped(name))
        ]

    def missing_commands(self) -> list[str]:
        """In words, the command topics of each vehicle that still lacks its controller."""
        topics = (', '.join(self.command_topics[name]) for name in self.undriven)
        return [f'nobody publishes on any of {each}' for each in topics]

    def dangling_topics(self) -> list[str]:
        """Topics that suggest a wrong name or namespace, for when nothing moves."""
        nodes = self.graph.values()
        known = {topic for each in nodes for topic in each.reads}.union(
            *self.command_topics.values()
        )
        written = {topic for each in nodes for topic in each.writes}
        unread = (written & command_like_topics(self._node).keys()) - known
        wanted = {topic for name in self.upstream for topic in self.graph[name].reads}
        unwritten = [each for each in sorted(wanted) if not self._node.count_publishers(each)]
        return [
            f'nobody {verb} {", ".join(topics)}'
            for verb, topics in (('listens to', sorted(unread)), ('publishes', unwritten))
            if topics
        ]

    def found_on_wall_clock(self) -> None:
        """Commands have come while time stood still: go on at the pace of real time."""
        evidence = f'commands come from {" or ".join(self.all_commanders)} while time stands still'
        if without := self.off_simulated_time():
            evidence += f', and use_sim_time is off for {" and ".join(without)}'
        self._go_on_wall_clock(evidence)

    def _go_on_wall_clock(self, evidence: str) -> None:
        self.on_wall_clock = True
        self.reporter.warn(
            f'{evidence}, so the stack runs on the wall clock and cannot be stepped; time moves '
            'at the pace of real time, and runs will not repeat exactly'
        )

    def _is_node_stepped(self, name: str) -> bool:
        """Whether all of a node's clocks are ours, as only a rig can make them."""
        return False

    def _may_have_changed(self) -> bool:
        """Whether the graph is worth reading."""
        return True

    def _time_turns(self, clock_topics: Sequence[str]) -> list[Turn]:
        """The turns that tell the stack the new time, after it has been sent the state."""
        return [self.outputs.clock(topic) for topic in clock_topics]

    @abstractmethod
    def _relevant_nodes(self) -> Sequence[str]:
        """The nodes whose changes call for a new handshake."""

    @abstractmethod
    def _on_graph_change(self) -> None:
        """The survey has found such a change."""

    @abstractmethod
    def _begin_barrier(self, topic: str) -> bool:
        """A message has gone out. Returns whether any node is to be waited for."""

    def _take_turn(self, turn: Turn, again: bool) -> bool:
        return turn.send(again) and not self.on_wall_clock and self._begin_barrier(turn.topic)
