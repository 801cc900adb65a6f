"""Controllers that a rig has launched: their processes can be watched, so quiet is exact."""

import time
from collections.abc import Sequence

from vehicle_sim.ros.commands.inputs import CommandInputs
from vehicle_sim.ros.lockstep.graph import (
    HOUSEKEEPING,
    SHARED_CLOCK,
    is_viewer,
    node_order,
    readers,
)
from vehicle_sim.ros.lockstep.requests import RequestBarrier
from vehicle_sim.ros.lockstep.rules import Turn
from vehicle_sim.ros.lockstep.stack import START_PATIENCE, Stack
from vehicle_sim.ros.publishers.odometry import GroundTruthOutput
from vehicle_sim.ros.rig.errands import Errands
from vehicle_sim.ros.rig.faults import WrongSetup
from vehicle_sim.ros.rig.launched import Launched
from vehicle_sim.ros.rig.localizer import LocalizerWatch
from vehicle_sim.ros.rig.startup import LAST_CALL, LAUNCH_NODE, Startup
from vehicle_sim.ros.rig.watched import WatchedProcesses
from vehicle_sim.ros.runner import Runner

# The wall seconds for which a look waits for the stack, before the rig attends to other things.
_POLL = 0.01


class LaunchedStack(Stack):
    """The stack of a rig. Its barrier watches the threads, and its scheduler wakes them.

    Call `look` before the rules, and without the lock: a thread that waits for it is asleep.

    Attributes:
        errands: What our own node has to ask of the stack.
        startup: Decides when a handshake is over.
        topics_read: Our own names of the state's topics that a node has ever subscribed to.
    """

    def __init__(self, runner: Runner, inputs: Sequence[CommandInputs], launch: Launched) -> None:
        everyone = [each.agent.name for each in inputs]
        # Or a controller that is slow to start would miss the beginning.
        super().__init__(runner, inputs, runner.world.settings.clock.wait_for or everyone)
        self.topics_read: set[str] = set()
        self._runner = runner
        self._processes = WatchedProcesses(launch)
        self._barrier, self._scheduler = self._processes.barrier, self._processes.scheduler
        self._page = launch.preload.page
        self._requests = RequestBarrier(runner.node)
        self.errands = Errands(runner.node, self.outputs.period, self._note_new_endpoint)
        self.outputs.state.insert(0, Turn('errands', None, self.errands.take_turn))
        self.startup = Startup(self, self._processes, self._requests, self.errands)
        self._localizer = LocalizerWatch(runner)
        self._has_other_simulator = False
        self._ready = self._quiet = self._has_asked = False
        self._graph_changes = 0
        # Whether a node subscribes to one of our topics that has no turn.
        self._reads_other_topics = False
        self._has_only_stepped_nodes = False
        # The clock topics of stepped nodes that their own code subscribes to, beside rclcpp's or
        # rclpy's time source.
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
        asked = self._requests.waiting_for
        return f'{asked} does not answer requests' if asked else ''

    @property
    def wrong_setup(self) -> WrongSetup | None:
        """What makes any verdict on this stack worthless, if anything has shown itself."""
        if self._has_other_simulator:
            return WrongSetup(
                'the launch starts a simulator too; leave that out, as the rig has its own'
            )
        return self._localizer.fault

    @property
    def is_asking(self) -> bool:
        """Whether a request awaits its answer."""
        return bool(self._requests.waiting_for)

    def is_ready(self) -> bool:
        """Whether the last look found the handshake over."""
        return self._ready

    def is_quiet(self) -> bool:
        """Whether the last look found all work done, and no thread due."""
        return self._quiet

    def unsettle(self) -> None:
        """Begin the handshake anew."""
        super().unsettle()
        self._ready = self._quiet = self._has_asked = False
        self.startup.restart()

    def step(self) -> None:
        """Advance one control period."""
        self._processes.hold_new_threads(not self.on_wall_clock)
        super().step()
        if not self._has_only_stepped_nodes:
            # A node may have subscribed in its last callback. A stepped one would have told.
            self.outputs.find_readers()
        # A step may send messages outside the turns, such as a collision or map -> odom.
        if (
            self._reads_other_topics
            or self._runner.after_publish
            or not self._has_only_stepped_nodes
        ):
            self._quiet = False

    def survey(self) -> bool:
        """Returns whether the processes or the graph have changed in a way that matters."""
        graph_changes = self._page.graph_changes
        has_changed = self._processes.has_launch_changed or graph_changes != self._graph_changes
        self._graph_changes = graph_changes
        if has_changed:
            self._processes.update(force=True)
        if has_changed and not self.on_wall_clock:
            self.unsettle()
            return True
        return super().survey()

    def look(self, in_handshake: bool) -> None:
        """Look at the processes once, and wake the next thread if they are quiet."""
        self._processes.update()
        self._processes.free_awaited_threads()
        if in_handshake:
            self._look_for_other_simulator()
            # The node's thread may unsettle the stack during the look.
            changed_at = self._changed_at
            self._ready = self.startup.is_over() and changed_at == self._changed_at
            if self._ready:
                self._note_what_is_stepped()
        elif not self._quiet and self._has_finished():
            self._has_asked = False
            self._quiet = not self._scheduler.wake_next()

    def unresponsive(self) -> list[str]:
        """The nodes behind the commands that do not answer a request. This takes a while."""
        # One that sleeps may well answer once time moves.
        sleeping, pids = self._scheduler.sleeping_pids(), self._scheduler.nodes
        self._requests.begin(name for name in self.upstream if pids.get(name) not in sleeping)
        while not self._requests.is_quiet(LAST_CALL):
            time.sleep(_POLL)
        return self._requests.unresponsive()

    def pause(self) -> None:
        """A run has ended, so nobody will give new threads their turns until the next."""
        self._processes.hold_new_threads(False)

    def close(self) -> None:
        """Close the files that the barrier reads."""
        self._barrier.close()

    def _note_new_endpoint(self) -> None:
        self._page.graph_changes += 1

    def _has_finished(self) -> bool:
        requests = self._requests
        if requests.waiting_for:
            if not requests.is_quiet(START_PATIENCE):
                return False
            self.startup.give_up([f'{name} does not spin' for name in requests.unresponsive()])
        if not self._barrier.wait(_POLL):
            return False
        # A new process or endpoint must be found before anything else happens.
        if self._processes.update() or self._page.graph_changes != self._graph_changes:
            return False
        if self._processes.has_launch_changed:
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
        truth = next(each for each in outputs if isinstance(each, GroundTruthOutput))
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
        """Stepped nodes tell of their changes, so it is enough to look for strangers."""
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

    def _watched(self) -> Sequence[str]:
        return list(self.graph)

    def _changed(self) -> None:
        self._requests.connect(self.graph, self.upstream)
        self._localizer.update(self.graph)
        others = {each.topic_name for each in self._node.publishers} - HOUSEKEEPING
        others -= {turn.topic for turn in self.turns}
        self._reads_other_topics = any(readers(self.graph, topic) for topic in others)
        hub = self._runner.publishers
        ours = [(each.topic, each.publisher) for one in hub.outputs.values() for each in one]
        for name, publisher in [('/tf', hub.tf.publisher), *ours]:
            if readers(self.graph, publisher.topic_name):
                self.topics_read.add(name)

    def _raise_barrier(self, topic: str) -> bool:
        self._quiet = self._has_asked = False
        return True
