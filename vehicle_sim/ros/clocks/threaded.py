"""Stepping from a thread, whose sleep costs a fraction of an executor's wake-up."""

import threading
import time

from vehicle_sim.errors import UserError
from vehicle_sim.ros.pacer import Pacer
from vehicle_sim.ros.runner import Runner

# The longest that the thread sleeps, in seconds, before it checks the run state and the speed.
_LONGEST_SLEEP = 0.05


class ThreadedPacer(Pacer):
    """A pacer whose own thread calls `step_if_due` while the runner plays."""

    runner: Runner

    def start(self) -> None:
        """Start the thread."""
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def join(self) -> None:
        """Wait for the thread to end."""
        self._thread.join()

    def step_if_due(self) -> float:
        """Step and publish if it is time to. Returns the wall seconds until the next call."""
        raise NotImplementedError

    def _run(self) -> None:
        """Go on until the runner quits. An error makes it quit as failed."""
        runner = self.runner
        try:
            while not runner.quitting:
                with runner.lock:
                    wait = self.step_if_due() if runner.playing else _LONGEST_SLEEP
                if wait > 0:
                    time.sleep(min(wait, _LONGEST_SLEEP))
        except UserError as error:
            # Such as a plug-in's equations, which are compiled when they are first needed.
            runner.reporter.warn(str(error))
        finally:
            runner.quit(failed=not runner.quitting)
