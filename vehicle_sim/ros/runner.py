"""The one owner of the node's time, its run state, and the lock on its world."""

import threading
from collections.abc import Callable, Collection
from enum import IntEnum

from rclpy.node import Node

from vehicle_sim.config.loading import Fleet
from vehicle_sim.models.links import Pose
from vehicle_sim.models.state import Velocity
from vehicle_sim.ros.common.reporter import Reporter
from vehicle_sim.ros.pacer import Pacer
from vehicle_sim.ros.publishers.hub import Publishers
from vehicle_sim.simulation.agent import Agent
from vehicle_sim.simulation.world import World
from vehicle_sim.vehicle.frames import FrameNames

# In wall seconds, so that a world that runs flat out cannot flood the log.
_NOTICE_EVERY = 0.25


class RunState(IntEnum):
    """The states of simulation_interfaces, by their codes there. STOPPED is paused and reset."""

    STOPPED = 0
    PLAYING = 1
    PAUSED = 2
    QUITTING = 3


class FairLock:
    """A lock that is taken in turn, so that a thread that steps flat out starves no callback."""

    def __init__(self) -> None:
        self._queue = threading.Lock()
        self._lock = threading.Lock()

    def __enter__(self) -> None:
        with self._queue:
            self._lock.acquire()

    def __exit__(self, *error: object) -> None:
        self._lock.release()


class Runner:
    """Steps and publishes the world when its `pacer` says so. Hold `lock` for all but `quit`.

    Attributes:
        time_ns: The stamp of the world's present state. Only the runner changes it.
        period_ns: The length of a step.
        after_step: Observers, called after each step.
        before_reset: Observers, told whether the vehicles are reset, and whether what was
            spawned is removed.
        quitting: Whether the node is about to end.
        failed: Whether that is because of an error.
    """

    def __init__(self, node: Node, fleet: Fleet) -> None:
        self.node = node
        self.lock = FairLock()
        self.reporter = Reporter(node.get_logger())
        self.world = World(
            fleet, timeouts=True, namespace=node.get_namespace(), notify=self._report
        )
        self.publishers = Publishers(node, self.world, self.reporter)
        self.pacer = Pacer()
        self.period_ns = fleet.settings.period_ns
        self.after_step = [laps.after_step for laps in self.publishers.laps]
        self.before_reset: list[Callable[[bool, bool], None]] = []
        self.time_ns = 0
        self._state = RunState.PAUSED if fleet.settings.clock.start_paused else RunState.PLAYING
        # A signal handler sets this, and could deadlock on the lock of a threading.Event.
        self.quitting = False
        self.failed = False

    @property
    def state(self) -> RunState:
        """The run state, as the services report it."""
        return RunState.QUITTING if self.quitting else self._state

    @property
    def playing(self) -> bool:
        """Whether the pacer may step."""
        return self._state is RunState.PLAYING

    def set_state(self, state: RunState) -> None:
        """Play, pause, quit, or stop, which pauses and resets the simulation."""
        if state is RunState.QUITTING:
            self.quit()
            return
        self._state = state
        if state is RunState.PLAYING:
            self.pacer.resumed()
        elif state is RunState.STOPPED:
            self.reset(time=self.pacer.owns_clock, vehicles=True, spawned=True)

    def quit(self, failed: bool = False) -> None:
        """Have the node end. This takes no lock, so a signal handler may call it."""
        self.failed |= failed
        self.quitting = True

    def set_time(self, time_ns: int) -> None:
        """Give the present state another stamp, for a pacer that follows a clock."""
        self.time_ns = time_ns

    def step(self) -> None:
        """Advance the world and its stamp by one step, without publishing."""
        self.world.advance()
        self.time_ns += self.period_ns
        for observer in self.after_step:
            observer()

    def publish(self, again_for: Collection[Agent] | None = None) -> None:
        """Send what is new.

        Args:
            again_for: Vehicles whose topics are sent whether they are new or not, with all frames.
        """
        self.publishers.publish(self.time_ns, again_for)

    def step_paused(self, steps: int) -> None:
        """Take these steps on request. Raises a UserError if the pacer cannot allow them."""
        self.pacer.before_paused_steps(steps)
        for left in range(steps, 0, -1):
            if self.quitting:
                return
            self.step()
            if left > 1 and self.pacer.publishes_each_step:
                self.publish()
        self.pacer.state_changed()
        self.publishers.publish_all_next_time()
        self.publish()

    def reset(self, time: bool, vehicles: bool, spawned: bool) -> None:
        """Set back the time, the vehicles or both, and if `spawned`, remove what was spawned."""
        for observer in self.before_reset:
            observer(vehicles, spawned)
        if time:
            self.time_ns = 0
        self.world.reset(time, vehicles)
        self.state_changed()

    def place(self, agent: Agent, pose: Pose, twist: Velocity, moves: bool = True) -> None:
        """Put a vehicle at a pose in the map, with a twist in its own frame.

        Odometry starts afresh too, unless the pose stays (`moves` is false) or a localizer would
        add the jump to its estimate.
        """
        frames = FrameNames(agent.config)
        localized = not agent.config.publish.map_tf and frames.odom != frames.map
        agent.place(pose, twist, keep_odometry=localized or not moves)
        self.state_changed()

    def state_changed(self) -> None:
        """A request has changed the world, which must be shown even if time stands still."""
        self.pacer.state_changed()
        if not self.playing:
            self.publish(self.world.agents)

    def _report(self, agent: Agent, notice: str) -> None:
        self.reporter.about(agent.name).warn(notice, _NOTICE_EVERY)
