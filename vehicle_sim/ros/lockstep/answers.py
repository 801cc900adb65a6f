"""How long to wait for a controller whose process cannot be watched."""

import math
from typing import NamedTuple

# In wall seconds: the wait for a command that is likely, but not certain, to come.
LIKELY_ANSWER_TIMEOUT = 1.0
# A controller may need one state to start from, so what it usually sends shows only after two.
TRIAL_STATES = 2


class ControllerNodes(NamedTuple):
    """The nodes that one vehicle's commands come from: their ids, and what can prompt them."""

    instances: frozenset[bytes] = frozenset()
    reads_state: bool = False
    reads_clock: bool = False


class Answers:
    """The record of one controller's commands, period by period.

    An answer is the commands that come in one control period, on one topic or several.
    """

    def __init__(self) -> None:
        self.controller = ControllerNodes()
        self._heard: set[str] = set()
        self._forget_history()

    def _forget_history(self) -> None:
        # The topics that were part of every answer so far.
        self._usual: set[str] = set()
        self._states = 0
        self._answers = 0
        self._skips_states = False

    def update_controller(self, controller: ControllerNodes) -> bool:
        """Take note of the controller as it is now. Returns whether any node of it is new."""
        is_new = not controller.instances <= self.controller.instances
        self.controller = controller
        if is_new:
            self._forget_history()
        return is_new

    @property
    def is_complete(self) -> bool:
        """Whether the present answer has come, on every topic that the controller always uses."""
        return bool(self._heard) and self._heard >= self._usual

    @property
    def missing(self) -> set[str]:
        """The usual topics that the present answer still lacks."""
        return self._usual - self._heard

    @property
    def timeout(self) -> float:
        """The wall seconds to wait for the present answer, once the controller seems idle."""
        if not (self.controller.reads_state or self.controller.reads_clock):
            # Moving time could prompt nothing: the controller has gone, or has yet to start.
            return math.inf
        if self._skips_states:
            return 0.0
        if self._answers < TRIAL_STATES:
            return LIKELY_ANSWER_TIMEOUT if self._states < TRIAL_STATES else 0.0
        # A timer cannot answer the first state, and fires again only if time moves.
        may_be_timer = self.controller.reads_clock and self._answers < self._states
        return LIKELY_ANSWER_TIMEOUT if may_be_timer else math.inf

    def hear(self, topic: str) -> None:
        """A command has come on this topic."""
        self._heard.add(topic)

    def forget_present(self) -> None:
        """Discard the present answer, which was to a state that has been replaced."""
        self._heard = set()

    def end_period(self) -> None:
        """Learn from the present answer, and begin the next."""
        self._states += 1
        if self._heard:
            self._usual = self._usual & self._heard if self._answers else self._heard
            self._answers += 1
        elif self._answers:
            self._skips_states = True
        self._heard = set()
