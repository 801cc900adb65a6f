"""Controllers that a rig has launched: their processes can be watched, so quiet is exact."""

import time
from collections import deque
from collections.abc import Sequence
from typing import Any

from rclpy.publisher import Publisher

from vehicle_sim.ros.commands.inputs import CommandInputs
from vehicle_sim.ros.lockstep.graph import (
    HOUSEKEEPING,
    SHARED_CLOCK,
    is_lifecycle_node,
    is_viewer,
    node_order,
    readers,
)
from vehicle_sim.ros.lockstep.requests import RequestBarrier
from vehicle_sim.ros.lockstep.rules import Turn
from vehicle_sim.ros.lockstep.stack import START_TIMEOUT, Stack
from vehicle_sim.ros.rig.exchanges import Exchanges
from vehicle_sim.ros.rig.faults import WrongSetup
from vehicle_sim.ros.rig.localizer import LocalizerWatch
from vehicle_sim.ros.rig.running_launch import RunningLaunch
from vehicle_sim.ros.rig.startup import ANSWER_TIMEOUT, LAUNCH_NODE, Startup
from vehicle_sim.ros.rig.watched import WatchedProcesses
from vehicle_sim.ros.runner import Runner

# The wall seconds for which a look waits for the stack, before the rig attends to other things.
_POLL = 0.01


class LaunchedStack(Stack):
    """The stack of a rig. Its barrier watches the threads, and its scheduler wakes them.

    Call `look` before the rules, and without the lock: a thread that waits for it is asleep.

    Attributes:
        exchanges: What our own node has to ask of the stack.
        startup: Decides when a handshake is over.
        untaken_topics: Those on which `publish_latched` sent while no node was ready to read.
        topics_read: Our own names of the state's topics that a node has ever subscribed to.
    """

    def __init__(
        self, runner: Runner, inputs: Sequence[CommandInputs], launch: RunningLaunch
    ) -> None:
        everyone = [each.agent.name for each in inputs]
        # All vehicles are awaited, so that a controller that is slow to start misses nothing.
        required = runner.world.settings.clock.wait_for or everyone
        super().__init__(runner, inputs, required, RequestBarrier(runner.node))
        self.topics_read: set[str] = set()
        self.untaken_topics: set[str] = set()
        self._unsent: deque[tuple[Publisher, Any]] = deque()
        self._runner = runner
        self._processes = WatchedProcesses(launch)
        self._barrier, self._scheduler = self._processes.barrier, self._processes.scheduler
        self._page = launch.preload.page
        self.exchanges = Exchanges(runner.node, self.outputs.period, self._note_new_endpoint)
        self.outputs.state.insert(0, Turn('exchanges', None, self.exchanges.take_turn))
        self.startup = Startup(self, self._processes, self.exchanges)
        self._localizer = LocalizerWatch(runner)
        self._has_other_simulator = False
        self._ready = self._quiet = self._has_asked = False
        self._graph_changes = 0
        # Whether a node subscribes to one of our topics that has no turn.
        self._reads_other_topics = False
        self._has_only_stepped_nodes = False
        # The clock topics of the stepped nodes whose own code subscribes to the clock, and not
        # only the time source of rclcpp or rclpy.
        self._clocks_in_use: set[str] = set()

    @property
    def awaited(self) -> str:
        """What the last look was waiting for."""
        if self.on_wall_clock:
            return 'time was held to the pace of real time'
        if self._processes.launch.is_starting:
            return 'the launch has more to start'
        if waits := self._barrier.busy or ' and '.join(self.startup.missing):
            return waits
        asked = self.requests.waiting_for
        return f'{asked} does not answer requests' if asked else ''

    @property
    def wrong_setup(self) -> WrongSetup | None:
        """What makes any verdict on this stack worthless, if anything has shown itself."""
        if self._has_other_simulator:
            return WrongSetup(
                'the launch starts a simulator too; leave that out, as the rig has its own'
            )
        return self._localizer.fault

    def is_ready(self) -> bool:
        """Whether the last look found the handshake over."""
        return self._ready

    def is_quiet(self) -> bool:
        """Whether the last look found all work done, and no thread due."""
        return self._quiet

    def restart_handshake(self) -> None:
        """Begin the handshake anew."""
        super().restart_handshake()
        self._ready = self._quiet = self._has_asked = False
        self.startup.restart()

    def step(self) -> None:
        """Advance one control period."""
        self._processes.give_turns(not self.on_wall_clock)
        super().step()
        if not self._has_only_stepped_nodes:
            # A node may have subscribed in its last callback. A stepped one would report that.
            self.outputs.find_readers()
        # A step may send messages outside the turns, such as a collision or map -> odom.
        if (
            self._reads_other_topics
            or self._runner.publishers.after_stamp
            or not self._has_only_stepped_nodes
        ):
            self._quiet = False

    def survey(self) -> bool:
        """Returns whether the processes or the graph have changed in a way that matters."""
        if self._has_stack_changed():
            self._graph_changes = self._page.graph_changes
            self._processes.update(force=True)
            if not self.on_wall_clock:
                self.restart_handshake()
                return True
        return super().survey()

    def look(self, in_handshake: bool) -> None:
        """Look at the processes once, and wake the next thread if they are quiet."""
        self._processes.update()
        self._processes.free_awaited_threads()
        if in_handshake:
            self._look_for_other_simulator()
            # The node's thread may restart the handshake during the look.
            changed_at = self._changed_at
            self._ready = self.startup.is_over() and changed_at == self._changed_at
            if self._ready:
                self._note_what_is_stepped()
        elif not self._quiet and self._has_finished():
            self._has_asked = False
            self._quiet = not (self._send_next_message() or self._scheduler.wake_next())

    def publish_latched(self, topic: str, message: Any) -> None:
        """Send a test's message before time next moves, once its publisher has connected."""
        publisher = self.exchanges.publisher(topic, type(message))
        if not (self.startup.has_begun or self.on_wall_clock):
            # A node may not finish starting without it. Those that do not latch get it later.
            publisher.publish(message)
        self._unsent.append((publisher, message))
        self._note_new_endpoint()

    def unresponsive(self) -> list[str]:
        """The nodes behind the commands that do not answer a request. This takes a while."""
        # One that sleeps may well answer once time moves.
        sleeping, pids = self._scheduler.sleeping_pids(), self._scheduler.nodes
        self.requests.begin(name for name in self.upstream if pids.get(name) not in sleeping)
        while not self.requests.is_quiet(ANSWER_TIMEOUT):
            time.sleep(_POLL)
        return self.requests.unresponsive()

    def pause(self) -> None:
        """A run has ended, so nobody will give threads their turns until the next."""
        self._processes.give_turns(False)

    def close(self) -> None:
        """Close the files that the barrier reads."""
        self._barrier.close()

    def _has_stack_changed(self) -> bool:
        """Whether a process or an endpoint has come or gone since the last `survey`."""
        return (
            self._processes.has_launch_changed or self._page.graph_changes != self._graph_changes
        )

    def _note_new_endpoint(self) -> None:
        self._page.graph_changes += 1

    def _send_next_message(self) -> bool:
        """Send the oldest message from `publish_latched`. Returns whether there was one."""
        if not self._unsent:
            return False
        publisher, message = self._unsent.popleft()
        # A lifecycle node drops messages until it is active, which takes simulated time.
        if all(
            is_lifecycle_node(self.graph, n) for n in readers(self.graph, publisher.topic_name)
        ):
            self.untaken_topics.add(publisher.topic_name)
        publisher.publish(message)
        return True

    def _has_finished(self) -> bool:
        requests = self.requests
        if requests.waiting_for:
            if not requests.is_quiet(START_TIMEOUT):
                return False
            self.startup.give_up([f'{name} does not spin' for name in requests.unresponsive()])
        if not self._barrier.wait(_POLL):
            return False
        # A new process or endpoint must be found before anything else happens.
        if self._processes.update() or self._has_stack_changed():
            return False
        while self._barrier.abandoned:
            self.startup.give_up([self._barrier.abandoned.pop()])
        if self._barrier.is_in_doubt and not self._has_asked:
            self._has_asked = True
            requests.begin(self._processes.not_watched_exactly(self.upstream))
            return False
        return True

    def _look_for_other_simulator(self) -> None:
        outputs = next(iter(self._runner.publishers.outputs.values()))
        truth = next(each for each in outputs if each.topic == 'ground_truth')
        self._has_other_simulator = self._node.count_publishers(truth.publisher.topic_name) > 1

    def _note_what_is_stepped(self) -> None:
        others = self.graph.keys() - self._scheduler.nodes.keys()
        others = {name for name in others if not (is_viewer(name) or name.startswith(LAUNCH_NODE))}
        self._has_only_stepped_nodes = self._processes.are_all_stepped and not others
        topics = (f'{name}/clock' for name in self._scheduler.nodes)
        self._clocks_in_use = {each for each in topics if self._node.count_subscribers(each) > 1}
        if self.undriven:
            self.is_stepped = self._has_only_stepped_nodes and bool(self._scheduler.nodes)
        else:
            self.is_stepped = others.isdisjoint(self.upstream)

    def _is_node_stepped(self, name: str) -> bool:
        return name in self._scheduler.nodes

    def _may_have_changed(self) -> bool:
        """Stepped nodes report their changes, so it is enough to look for nodes from outside."""
        if self._ready and self._has_only_stepped_nodes:
            self.outputs.find_readers()
            return len(set(self._node.get_node_names_and_namespaces())) > len(self.graph) + 1
        return True

    def _time_turns(self, clock_topics: Sequence[str]) -> list[Turn]:
        self._scheduler.set_order(node_order(self.graph, self.all_commanders))
        turns = map(self._clock_turn, clock_topics)
        return [Turn('stepped clocks', None, self._move_clocks), *turns]

    def _move_clocks(self, again: bool) -> bool:
        if self.on_wall_clock:
            while self._unsent:
                self._send_next_message()
            self._scheduler.jump_to(self._runner.time_ns)
            return False
        self._scheduler.begin_period(self._runner.time_ns)
        return self._scheduler.wake_next()

    def _clock_turn(self, topic: str) -> Turn:
        """A stepped node is sent the time only after a reset, or if its own code subscribes."""
        turn = self.outputs.clock(topic)
        is_stepped = topic != SHARED_CLOCK and self._is_node_stepped(topic.removesuffix('/clock'))
        if not is_stepped:
            return turn

        def send(again: bool) -> bool:
            is_needed = self._page.rewound_from or topic in self._clocks_in_use
            return bool(is_needed) and turn.send(again)

        return turn._replace(send=send)

    def _relevant_nodes(self) -> Sequence[str]:
        return list(self.graph)

    def _on_graph_change(self) -> None:
        self.requests.connect(self.graph, self.upstream)
        self._localizer.update(self.graph)
        others = {each.topic_name for each in self._node.publishers} - HOUSEKEEPING
        others -= {turn.topic for turn in self.turns}
        self._reads_other_topics = any(readers(self.graph, topic) for topic in others)
        hub = self._runner.publishers
        ours = [(each.topic, each.publisher) for one in hub.outputs.values() for each in one]
        for name, publisher in [('/tf', hub.tf.publisher), *ours]:
            if readers(self.graph, publisher.topic_name):
                self.topics_read.add(name)

    def _begin_barrier(self, topic: str) -> bool:
        self._quiet = self._has_asked = False
        return True
