"""Publishing /clock, at a chosen speed."""

import time

from vehicle_sim.ros.clocks.threaded import ThreadedPacer
from vehicle_sim.ros.runner import Runner

# Wall seconds of lag that are made up. Past that, simulated time just runs slower.
_LONGEST_CATCH_UP = 0.25


class OwnClock(ThreadedPacer):
    """Steps from a thread, at `clock.speed` times real time."""

    description = 'publishing /clock'
    publishes_each_step = True

    def __init__(self, runner: Runner) -> None:
        self.runner = runner
        self._last_due = time.monotonic()
        self._speed: float | None = None
        self._state_is_unsent = True

    def resumed(self) -> None:
        """Count from now, so that a pause is not made up."""
        self._last_due = time.monotonic()

    def state_changed(self) -> None:
        """After a reset of time, have the state at 0 sent before the next step."""
        self._state_is_unsent = self.runner.playing and self.runner.time_ns == 0

    def step_if_due(self) -> float:
        """Step and publish if it is time to. Returns the wall seconds until the next call."""
        runner, now = self.runner, time.monotonic()
        if self._state_is_unsent:
            self._state_is_unsent = False
            runner.publish(runner.world.agents)
        speed = runner.world.settings.clock.speed
        if speed != self._speed:
            self._speed, self._last_due = speed, now
        interval = runner.period_ns / 1e9 / speed if speed else 0.0
        due = self._last_due + interval if speed else now
        if now < due:
            return due - now
        if now - due > _LONGEST_CATCH_UP:
            due = now
            self.runner.reporter.warn(
                f'overloaded or held up: simulated time runs slower than clock.speed, {speed:g}',
                every=5.0,
                key='overload',
            )
        self._last_due = due
        runner.step()
        runner.publish()
        return due + interval - time.monotonic()
