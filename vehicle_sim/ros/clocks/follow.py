"""Following a clock that is not ours. Time is never skipped: a late node catches up."""

import math
import time

from rclpy.qos import qos_profile_sensor_data
from rosgraph_msgs.msg import Clock

from vehicle_sim.errors import UserError
from vehicle_sim.ros.clocks.threaded import ThreadedPacer
from vehicle_sim.ros.common.endpoints import subscribe
from vehicle_sim.ros.pacer import Pacer
from vehicle_sim.ros.runner import Runner
from vehicle_sim.simulation.agent import Agent

# A clock that moves on by more than this at once has been set, and has not run.
JUMP_NS = 60_000_000_000
# The node counts as late once it lags this far behind the clock.
LATE_NS = 100_000_000
# One catch-up publishes every step for this many wall seconds, and then steps without publishing.
_PUBLISHING_BUDGET = 0.05
# It ends after this many wall seconds in all, so that the callbacks get their turn.
_STEPPING_BUDGET = 0.15
# After a stall, the node first takes the commands that queued up. It gives them this share of the
# stall's length, up to a limit in seconds, in naps that leave the lock to the callbacks.
_DRAIN_SHARE = 0.25
_LONGEST_DRAIN = 0.5
_DRAIN_NAP = 0.025
# Wall seconds between two warnings of an overload.
_OVERLOAD_EVERY = 5.0


class Follower(Pacer):
    """Keeps the stamps up with a clock, which a subclass reads."""

    owns_clock = False

    def __init__(self, runner: Runner) -> None:
        self.runner = runner
        # The clock's last reading, or None if the world is to start again from the next.
        self._reading: int | None = None
        self._heard_at: dict[Agent, int] = {}
        self._was_stepped = False

    def now(self) -> int | None:
        """The clock's present reading in nanoseconds, or None if it has given none."""
        raise NotImplementedError

    def heard(self, agent: Agent, topic: str) -> None:
        """Note when the command came, by the clock."""
        self._heard_at[agent] = self.now() or 0

    def before_paused_steps(self, steps: int) -> None:
        """Refuse steps that would run far ahead of the clock, and keep live commands alive."""
        runner, now = self.runner, self.now() or 0
        if runner.time_ns + steps * runner.period_ns > now + JUMP_NS:
            raise UserError(
                f'these steps would put the stamps more than {JUMP_NS / 1e9:g} s ahead of the '
                'clock; to step faster than it runs, set clock.mode to publish'
            )
        self._was_stepped = True
        # A live controller goes by the clock, and has no way to answer within one request.
        for agent, heard_at in self._heard_at.items():
            if agent.watchdog and now - heard_at < agent.config.command_timeout * 1e9:
                agent.watchdog.extend(steps)

    def resumed(self) -> None:
        """Go on from the present reading, or wait for the clock if steps have passed it."""
        now = self.now() or 0
        lead = self.runner.time_ns - now if self._was_stepped else 0
        self._reading, self._was_stepped = now if lead > 0 else None, False
        if lead > LATE_NS:
            self.runner.reporter.info(
                f'steps have put the stamps {lead / 1e9:.1f} s ahead of the clock, so the vehicle '
                'waits until the clock is there'
            )

    def state_changed(self) -> None:
        """Give a state that changed during a pause a stamp of its own."""
        runner = self.runner
        if not runner.playing and runner.publishers.stamp_ns == runner.time_ns:
            # TF would pass over a second pose under the same stamp.
            runner.set_time(max(self.now() or 0, runner.time_ns + 1))

    def catch_up(self, now: int) -> None:
        """Step and publish until the stamp has reached `now`, in nanoseconds."""
        runner, last = self.runner, self._reading
        self._reading = now
        if last is None or not 0 <= now - last <= JUMP_NS:
            if last is not None:
                self.runner.reporter.warn(
                    f'the clock jumped by {(now - last) / 1e9:+.3f} s; the vehicle goes on from '
                    'where it was',
                    every=1.0,
                    key='jump',
                )
            runner.set_time(now)
            runner.publish(runner.world.agents)
            return
        due = (now - runner.time_ns) // runner.period_ns
        if due == 1:
            runner.step()
            runner.publish()
        elif due > 1:
            self._take_overdue_steps(due)

    def _take_overdue_steps(self, due: int) -> None:
        runner, start, skipped = self.runner, time.monotonic(), False
        for left in range(due, 0, -1):
            runner.step()
            spent = time.monotonic() - start
            if left == 1 or not _PUBLISHING_BUDGET < spent < _STEPPING_BUDGET:
                runner.publish()
            else:
                skipped = True
            if spent >= _STEPPING_BUDGET:
                break
        if skipped:
            self.report_overload(due * runner.period_ns)

    def report_overload(self, behind_ns: int) -> None:
        """Warn that the node lags this far behind."""
        self.runner.reporter.warn(
            f'overloaded or held up: {behind_ns / 1e9:.2f} s behind the clock, and catching up. '
            'Stamps and motion agree, but messages are late or skipped; if it lasts, lower rate',
            _OVERLOAD_EVERY,
            key='overload',
        )


class WallClock(Follower, ThreadedPacer):
    """Steps from a thread, as the time of day passes."""

    description = 'on the wall clock'

    def __init__(self, runner: Runner) -> None:
        super().__init__(runner)
        # By the monotonic clock: from when the next turn counts as held up.
        self._stalled_at = math.inf
        self._left_to_drain = 0.0

    def start(self) -> None:
        """Stamp the first state with the time of day, and start the thread."""
        self.runner.set_time(self.now())
        super().start()

    def now(self) -> int:
        """The time of day, in nanoseconds."""
        return time.time_ns()

    def steps_behind(self) -> int:
        """The steps that are overdue after a stall, or 0 in ordinary running."""
        runner = self.runner
        lag = self.now() - runner.time_ns
        late = runner.playing and self._reading and LATE_NS < lag < JUMP_NS
        return lag // runner.period_ns if late else 0

    def step_if_due(self) -> float:
        """Step and publish if it is time to. Returns the wall seconds until the next call."""
        runner, now, started = self.runner, self.now(), time.monotonic()
        lag = now - runner.time_ns - runner.period_ns
        late = self._reading and LATE_NS < lag < JUMP_NS
        if late and started > self._stalled_at:
            # Take the queued commands first, or a controller that never stopped would time out.
            stall = started - self._stalled_at + LATE_NS / 1e9
            self._left_to_drain = min(_DRAIN_SHARE * stall, _LONGEST_DRAIN)
            self.report_overload(lag)
        if self._left_to_drain > 0:
            # A further stall does not start this anew, or a throttled node would never step.
            self._stalled_at = math.inf
            self._left_to_drain -= _DRAIN_NAP
            return _DRAIN_NAP
        # Set before stepping, since a stall may begin in the middle of a step.
        self._stalled_at = started + LATE_NS / 1e9 + (_STEPPING_BUDGET if late else 0)
        self.catch_up(now)
        return (runner.time_ns + runner.period_ns - self.now()) / 1e9


class OutsideClock(Follower):
    """Steps whenever another node's /clock has moved on."""

    description = 'on /clock'

    def __init__(self, runner: Runner) -> None:
        super().__init__(runner)
        self._latest: int | None = None
        self._moved_at = time.monotonic()

    def start(self) -> None:
        """Subscribe to /clock."""
        subscribe(self.runner.node, Clock, '/clock', self._on_clock, qos_profile_sensor_data)

    def now(self) -> int | None:
        """The last time on /clock, in nanoseconds."""
        return self._latest

    def tick(self) -> None:
        """Go on with an unfinished catch-up, and warn of a clock that does not move."""
        if self._latest is not None and self.runner.playing:
            self.catch_up(self._latest)
        if time.monotonic() - self._moved_at > 2:
            trouble = 'is silent' if self._latest is None else 'stands still'
            self.runner.reporter.warn(
                f'use_sim_time is true, but /clock {trouble}, so nothing moves; publish /clock, '
                'set use_sim_time to false, or set clock.mode to publish',
                every=30.0,
            )

    def _on_clock(self, message: Clock) -> None:
        now = message.clock.sec * 1_000_000_000 + message.clock.nanosec
        with self.runner.lock:
            if self._latest is None and not self.runner.playing:
                self.runner.set_time(now)
            if now != self._latest:
                self._latest, self._moved_at = now, time.monotonic()
            if self.runner.playing:
                self.catch_up(now)
