"""Controllers that a rig has launched: their processes can be watched, so quiet is exact."""

import time
from collections.abc import Mapping, Sequence
from typing import Protocol

from vehicle_sim.ros.commands.inputs import CommandInputs
from vehicle_sim.ros.pacing.graph import is_viewer
from vehicle_sim.ros.pacing.processes import ProcessBarrier, uses_ros
from vehicle_sim.ros.pacing.requests import RequestBarrier
from vehicle_sim.ros.pacing.stack import START_PATIENCE, Stack
from vehicle_sim.ros.runner import Runner

# The bytes of an endpoint's id that name its DDS participant, of which a process has its own.
_PARTICIPANT = 12
_LAUNCH_NODE = '/launch_ros_'
# Wall seconds between searches for new child processes.
_FIND_CHILDREN_EVERY = 0.25
# Wall seconds for an idle node to answer, when the cause of a failure is sought.
_LAST_CALL = 1.0
_POLL = 0.01
# A longer time between two looks is a break between runs, and counts as this many wall seconds.
_LONGEST_LOOK = 0.1


class Launch(Protocol):
    @property
    def processes(self) -> Mapping[int, str]:
        """The names of those that are running, by id."""

    @property
    def is_starting(self) -> bool:
        """Whether it has more processes to start."""


class LaunchedStack(Stack):
    """Call `look` before the rules, and without the lock: a thread that waits for it is asleep."""

    def __init__(self, runner: Runner, inputs: Sequence[CommandInputs], launch: Launch) -> None:
        everyone = [each.agent.name for each in inputs]
        # Or a controller that is slow to start would miss the beginning.
        super().__init__(runner, inputs, runner.world.settings.clock.wait_for or everyone)
        self._launch = launch
        self._processes = ProcessBarrier()
        self._requests = RequestBarrier(runner.node)
        self._ready = self._quiet = self._has_asked = self._has_begun = False
        # Whether there are processes whose threads' places of rest are yet to be learned.
        self._has_newcomers = True
        self._watched_at = self._looked_at = 0.0
        self._roots: Mapping[int, str] = {}
        # Wall seconds of this handshake in which the stack was idle, and since it last was.
        self._idle_for = self._busy_for = 0.0
        self._awaited = ''
        # Signs of an unfinished start that were waited out.
        self.doubts_at_start: list[str] = []
        self.has_other_simulator = False
        self._ros_processes: set[int] = set()

    @property
    def awaited(self) -> str:
        """What the last look was waiting for."""
        starting = 'the launch has more to start' * self._launch.is_starting
        return starting or self._processes.busy or self._awaited

    def is_ready(self) -> bool:
        return self._ready

    def is_quiet(self) -> bool:
        return self._quiet

    def unsettle(self) -> None:
        super().unsettle()
        self._ready = self._quiet = self._has_asked = False
        self._idle_for = self._busy_for = 0.0

    def step(self) -> None:
        super().step()
        # A node may have subscribed in its last callback.
        self.outputs.find_readers()
        # An event may have sent a latched message.
        self._quiet = False

    def survey(self) -> bool:
        if self._launch.is_starting or self._launch.processes is not self._roots:
            self.unsettle()
            return True
        return super().survey()

    def look(self, in_handshake: bool) -> None:
        now, roots = time.monotonic(), self._launch.processes
        if roots is not self._roots or now > self._watched_at + _FIND_CHILDREN_EVERY:
            self._has_newcomers |= not roots.keys() <= self._roots.keys()
            self._roots, self._watched_at = roots, now
            self._processes.watch(
                {pid: name for pid, name in roots.items() if not is_viewer(name)}
            )
        if in_handshake:
            # The node's thread may unsettle the stack during the look.
            changed_at = self._changed_at
            ready = self._has_started(min(now - self._looked_at, _LONGEST_LOOK))
            self._ready, self._looked_at = ready and changed_at == self._changed_at, now
        elif not self._quiet:
            self._quiet = self._has_finished()

    def unresponsive(self) -> list[str]:
        """The nodes behind the commands that do not answer a request. This takes a while."""
        self._requests.begin(self.upstream)
        while not self._requests.is_quiet(_LAST_CALL):
            time.sleep(_POLL)
        return self._requests.unresponsive()

    def close(self) -> None:
        self._processes.close()

    def _has_finished(self) -> bool:
        self._awaited = ''
        if self._requests.waiting_for and not self._have_answered():
            return False
        if not self._processes.is_quiet():
            return False
        if self._processes.is_in_doubt and not self._has_asked:
            self._has_asked = True
            self._requests.begin(self.upstream)
            return False
        return True

    def _have_answered(self) -> bool:
        if not self._requests.is_quiet(START_PATIENCE):
            self._awaited = f'{self._requests.waiting_for} does not answer requests'
            return False
        for name in self._requests.unresponsive():
            self.reporter.warn(
                f'{name} has not served its callbacks for {START_PATIENCE:g} s, so time moves on '
                'without it until it does'
            )
        return True

    def _has_started(self, elapsed: float) -> bool:
        processes = self._processes
        is_idle = processes.is_quiet(anywhere=self._has_newcomers)
        self._idle_for += elapsed * is_idle
        self._busy_for = 0.0 if is_idle else self._busy_for + elapsed
        if not self.is_settled:
            return False
        truth = (turn.topic for turn in self.turns if turn.topic.endswith('/ground_truth'))
        if any(self._node.count_publishers(topic) > 1 for topic in truth):
            self.has_other_simulator = True
        if not self._has_asked:
            self._has_asked = True
            self._requests.begin(self.upstream)
        # A node that computes does not answer, and is waited for however long it takes.
        self._requests.is_quiet()
        if not is_idle:
            if self._busy_for > START_PATIENCE:
                self._busy_for = 0.0
                self._leave_out_busy_process()
            return False
        missing = self._missing()
        self._awaited = ' and '.join(missing)
        if missing and self._idle_for < START_PATIENCE:
            return False
        if missing:
            self.doubts_at_start += missing
            self.reporter.warn(f'time moves after {START_PATIENCE:g} s, although {self._awaited}')
            self._requests.give_up()
            return False
        if not self.is_graph_unchanged():
            return False
        if self._has_newcomers:
            processes.settle()
        self._has_begun, self._has_newcomers = True, False
        return True

    def _leave_out_busy_process(self) -> None:
        if not self._missing() and (name := self._processes.ignore_busy()):
            self.reporter.warn(
                f'{name} keeps a processor busy while it is sent nothing, so its nodes are asked '
                'whether they are done, which is slower and misses their other threads'
            )

    def _missing(self) -> list[str]:
        """The signs that the stack has not finished starting, but for those that proved false."""
        signs = [f'{name} sleeps' for name in self._processes.sleepers()]
        participants = {
            instance[:_PARTICIPANT]
            for name, node in self.graph.items()
            for instance in node.instances
            if not (is_viewer(name) or name.startswith(_LAUNCH_NODE))
        }
        if sum(map(self._uses_ros, self._processes.pids)) > len(participants):
            signs.append('a launched process shows no node')
        if self._requests.waiting_for:
            signs.append(f'{self._requests.waiting_for} does not spin')
        for name in () if self._has_begun else self.undriven:
            topics = ', '.join(self.command_topics[name])
            signs.append(f'nobody publishes on any of {topics}')
        return [sign for sign in signs if sign not in self.doubts_at_start]

    def _uses_ros(self, pid: int) -> bool:
        if pid not in self._ros_processes and uses_ros(pid):
            self._ros_processes.add(pid)
        return pid in self._ros_processes

    def _watched(self) -> Sequence[str]:
        return list(self.graph)

    def _changed(self) -> None:
        self._requests.connect(self.graph, self.upstream)

    def _raise_barrier(self, topic: str) -> bool:
        self._quiet = self._has_asked = False
        return True
