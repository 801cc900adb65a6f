"""Stepping from a thread, whose sleep costs a fraction of an executor's wake-up."""

import threading
import time
from collections.abc import Callable

from vehicle_sim.errors import UserError
from vehicle_sim.ros.runner import Runner

# The longest that the thread sleeps, in seconds, before it looks for news.
_LONGEST_SLEEP = 0.05


class SteppingThread(threading.Thread):
    """Calls `turn` with the lock held while the runner plays, and sleeps as long as it says."""

    def __init__(self, runner: Runner, turn: Callable[[], float]) -> None:
        super().__init__(daemon=True)
        self._runner = runner
        self._turn = turn

    def run(self) -> None:
        """Take turns until the runner quits. An error makes it quit as failed."""
        runner = self._runner
        try:
            while not runner.quitting:
                with runner.lock:
                    wait = self._turn() if runner.playing else _LONGEST_SLEEP
                if wait > 0:
                    time.sleep(min(wait, _LONGEST_SLEEP))
        except UserError as error:
            # Such as a plug-in's equations, which are compiled when they are first needed.
            runner.reporter.warn(str(error))
        finally:
            runner.quit(failed=not runner.quitting)
