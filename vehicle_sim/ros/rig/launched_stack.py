"""Controllers that a rig has launched: their processes can be watched, so quiet is exact."""

import time
from collections.abc import Mapping, Sequence

from vehicle_sim.ros.commands.inputs import CommandInputs
from vehicle_sim.ros.lockstep.graph import is_viewer
from vehicle_sim.ros.lockstep.processes import ProcessBarrier
from vehicle_sim.ros.lockstep.requests import RequestBarrier
from vehicle_sim.ros.lockstep.stack import START_PATIENCE, Stack
from vehicle_sim.ros.publishers.odometry import GroundTruthOutput
from vehicle_sim.ros.rig.faults import WrongSetup
from vehicle_sim.ros.rig.launched import Launched
from vehicle_sim.ros.rig.localizer import LocalizerWatch
from vehicle_sim.ros.rig.startup import LAST_CALL, Startup
from vehicle_sim.ros.runner import Runner

# In wall seconds: between searches for new child processes, and between looks for an answer.
_FIND_CHILDREN_EVERY = 0.25
_POLL = 0.01


class LaunchedStack(Stack):
    """Call `look` before the rules, and without the lock: a thread that waits for it is asleep."""

    def __init__(self, runner: Runner, inputs: Sequence[CommandInputs], launch: Launched) -> None:
        everyone = [each.agent.name for each in inputs]
        # Or a controller that is slow to start would miss the beginning.
        super().__init__(runner, inputs, runner.world.settings.clock.wait_for or everyone)
        self._has_other_simulator = False
        self._localizer = LocalizerWatch(runner)
        self._launch = launch
        self._processes = ProcessBarrier()
        self._requests = RequestBarrier(runner.node)
        self.startup = Startup(self, self._processes, self._requests)
        self._ready = self._quiet = self._has_asked = False
        self._watched_at = 0.0
        self._roots: Mapping[int, str] = {}

    @property
    def awaited(self) -> str:
        """What the last look was waiting for."""
        if self.on_wall_clock:
            return 'time was held to the pace of real time'
        if self._launch.is_starting:
            return 'the launch has more to start'
        asked = self._requests.waiting_for
        return (
            self._processes.busy
            or ' and '.join(self.startup.missing)
            or f'{asked} does not answer requests' * bool(asked)
        )

    @property
    def wrong_setup(self) -> WrongSetup | None:
        """What makes any verdict on this stack worthless, if anything has shown itself."""
        if self._has_other_simulator:
            return WrongSetup(
                'the launch starts a simulator too; leave that out, as the rig has its own'
            )
        return self._localizer.fault

    def is_ready(self) -> bool:
        return self._ready

    def is_quiet(self) -> bool:
        return self._quiet

    def unsettle(self) -> None:
        super().unsettle()
        self._ready = self._quiet = self._has_asked = False
        self.startup.restart()

    def step(self) -> None:
        super().step()
        # A node may have subscribed in its last callback.
        self.outputs.find_readers()
        # An event may have sent a latched message.
        self._quiet = False

    def survey(self) -> bool:
        has_changed = self._launch.is_starting or self._launch.processes is not self._roots
        if has_changed and not self.on_wall_clock:
            self.unsettle()
            return True
        return super().survey()

    def look(self, in_handshake: bool) -> None:
        now, roots = time.monotonic(), self._launch.processes
        if roots is not self._roots or now > self._watched_at + _FIND_CHILDREN_EVERY:
            self.startup.has_newcomers |= not roots.keys() <= self._roots.keys()
            self._roots, self._watched_at = roots, now
            awaited = {pid: name for pid, name in roots.items() if not is_viewer(name)}
            self._processes.watch(awaited)
        if in_handshake:
            truth = [t.topic for t in self.turns if t.topic.endswith(GroundTruthOutput.topic)]
            self._has_other_simulator = any(self._node.count_publishers(t) > 1 for t in truth[:1])
            # The node's thread may unsettle the stack during the look.
            changed_at = self._changed_at
            self._ready = self.startup.is_over() and changed_at == self._changed_at
        elif not self._quiet:
            self._quiet = self._has_finished()

    def unresponsive(self) -> list[str]:
        """The nodes behind the commands that do not answer a request. This takes a while."""
        self._requests.begin(self.upstream)
        while not self._requests.is_quiet(LAST_CALL):
            time.sleep(_POLL)
        return self._requests.unresponsive()

    def close(self) -> None:
        self._processes.close()

    def _has_finished(self) -> bool:
        requests = self._requests
        if requests.waiting_for:
            if not requests.is_quiet(START_PATIENCE):
                return False
            self.startup.give_up([f'{name} does not spin' for name in requests.unresponsive()])
        if not self._processes.is_quiet():
            return False
        if self._processes.is_in_doubt and not self._has_asked:
            self._has_asked = True
            requests.begin(self.upstream)
            return False
        return True

    def _watched(self) -> Sequence[str]:
        return list(self.graph)

    def _changed(self) -> None:
        self._requests.connect(self.graph, self.upstream)
        self._localizer.update(self.graph)

    def _raise_barrier(self, topic: str) -> bool:
        self._quiet = self._has_asked = False
        return True
