"""The rules of lockstep, as a state machine that knows nothing of ROS.

    HANDSHAKE ─> TURNS ─> ANSWERS ─> (WALL_TIMER_CHECK) ─> STEP ─> TURNS ...
                                        └─> REAL_TIME

Any change in the stack leads back to HANDSHAKE, and from there on where it left off.
"""

import math
from collections import deque
from collections.abc import Callable
from enum import Enum, auto
from typing import NamedTuple, Protocol

from vehicle_sim.ros.lockstep.answers import Answers, ControllerNodes

# To check for a wall timer, time stands still for this many wall seconds. A timer that is slower
# would also run into the default command_timeout.
CHECK_DURATION = 0.55
# A command that comes while time stands still is unprompted, and suggests a wall timer. One late
# answer proves nothing, so this many must come during a check,
UNPROMPTED_IF_QUIET = 2
# or this many during a turn, since a stack with many wall timers may never be quiet.
UNPROMPTED_IF_BUSY = 20
# Commands that are fewer wall seconds apart than this count as one.
UNPROMPTED_GAP = 0.02
# Commands that begin after this many simulated seconds of silence may have a new source, so the
# check is made again. That is done only a few times, or a slow timer would be checked for ever.
SILENCE = 1.0
MAX_CHECKS = 3
# Wall seconds of lag behind real time that are made up.
LONGEST_CATCH_UP = 0.25


class Phase(Enum):
    """What the rules are waiting for."""

    # Until the stack is connected and idle.
    HANDSHAKE = auto()
    # One message at a time, and after each until the stack is quiet.
    TURNS = auto()
    # Until the commands have come that a controller usually sends.
    ANSWERS = auto()
    # Time stands still, which only a stack on the wall clock does not notice.
    WALL_TIMER_CHECK = auto()
    # Nothing: the stack has finished with the present state.
    STEP = auto()
    # Until the next period is due by the wall clock, for a stack that cannot be stepped.
    REAL_TIME = auto()


class Turn(NamedTuple):
    """One message of a control period, after which the stack is given time to finish."""

    topic: str
    # None for what all vehicles share.
    vehicle: str | None
    # Takes whether to send even a reading that has been sent before. Returns whether anything
    # went out that the stack must be given time for.
    send: Callable[[bool], bool]


class ClosedLoop(Protocol):
    """The other nodes and the simulation, as the rules see them.

    Attributes:
        turns: The messages of a control period, in their fixed order.
        controllers: By vehicle, those whose answers are awaited. An exact barrier needs none.
        on_wall_clock: Whether the stack cannot be stepped. It holds until those nodes have gone.
        is_stepped: Whether its wall clocks stand still with ours, so that it needs no check.
    """

    turns: list[Turn]
    controllers: dict[str, ControllerNodes]
    on_wall_clock: bool
    is_stepped: bool

    def is_ready(self) -> bool:
        """Whether the handshake is over."""

    def is_quiet(self) -> bool:
        """Whether all that the last turn set off has ended, and its commands have been heard."""

    def step(self) -> None:
        """Advance one control period."""

    def found_on_wall_clock(self) -> None:
        """Called as REAL_TIME begins."""


class Rules:
    """The state machine. Call `advance` whenever something may have changed.

    Every `now` is in wall seconds.

    Args:
        stack: What is to be stepped.
        period: The control period, in simulated seconds.
    """

    def __init__(self, stack: ClosedLoop, period: float) -> None:
        self.phase = Phase.HANDSHAKE
        # When the present wait began.
        self.since = 0.0
        self.accepts_commands = False
        self.answers: dict[str, Answers] = {}
        self._stack = stack
        self._period = period
        self._turns: deque[Turn] = deque()
        self._sent: list[Turn] = []
        self._sends_again = True
        # In simulated seconds: how long we have run, and each vehicle's last command.
        self._elapsed = 0.0
        self._heard_at: dict[str, float] = {}
        self._checks = 0
        self._needs_check = False
        # By vehicle, how many commands have come since we last sent anything, and when the last.
        self._unprompted: dict[str, tuple[int, float]] = {}
        self._due = -math.inf
        self._handlers = {
            Phase.HANDSHAKE: self._shake_hands,
            Phase.TURNS: self._take_turns,
            Phase.ANSWERS: self._await_answers,
            Phase.WALL_TIMER_CHECK: self._check_for_wall_timer,
            Phase.STEP: self._step,
            Phase.REAL_TIME: self._keep_real_time,
        }

    @property
    def is_between_periods(self) -> bool:
        """Whether the stack has finished with the present state."""
        return self.phase is Phase.STEP or self.phase is Phase.REAL_TIME

    def advance(self, now: float) -> float | None:
        """Do the next thing.

        Returns:
            The wall seconds until more is due, or None if only the stack can end the wait.
        """
        return self._handlers[self.phase](now)

    def hear(self, vehicle: str, topic: str, now: float) -> None:
        """A command has been accepted."""
        if vehicle in self.answers:
            self.answers[vehicle].hear(topic)
        if self._stack.is_stepped:
            return
        silence = self._elapsed - self._heard_at.get(vehicle, -math.inf)
        self._heard_at[vehicle] = self._elapsed
        self._needs_check |= silence > SILENCE and self._checks < MAX_CHECKS
        count, last = self._unprompted.get(vehicle, (0, self.since))
        if self.phase is Phase.REAL_TIME or now < last + UNPROMPTED_GAP:
            return
        self._unprompted[vehicle] = count + 1, now
        if self.phase is Phase.WALL_TIMER_CHECK:
            self.since = now
        if count + 1 >= (
            UNPROMPTED_IF_QUIET if self.phase is Phase.WALL_TIMER_CHECK else UNPROMPTED_IF_BUSY
        ):
            self._stack.found_on_wall_clock()
            self._enter(Phase.REAL_TIME, now)

    def stack_changed(self, now: float) -> None:
        """A node, or one of its topics, has come or gone."""
        if self._stack.on_wall_clock:
            self.accepts_commands = True
            self._enter(Phase.REAL_TIME, now)
            return
        if self.phase is Phase.REAL_TIME:
            self._checks, self._needs_check, self._heard_at = 0, False, {}
        self._enter(Phase.HANDSHAKE, now)

    def state_changed(self, now: float) -> None:
        """A reset or a new pose: commands on their way answer a state that has been replaced."""
        if self.phase is not Phase.REAL_TIME:
            self._enter(Phase.HANDSHAKE, now)
            self.accepts_commands, self._sent, self._sends_again = False, [], True
            for answers in self.answers.values():
                answers.forget_present()

    def _enter(self, phase: Phase, now: float) -> float:
        self.phase, self.since = phase, now
        return 0.0

    def _shake_hands(self, now: float) -> float | None:
        if not self._stack.is_ready():
            if self._stack.on_wall_clock:
                self.stack_changed(now)
            return None
        for vehicle, controller in self._stack.controllers.items():
            answers = self.answers.setdefault(vehicle, Answers())
            if answers.update_controller(controller) and not answers.is_complete:
                # The newcomer has not seen the present state.
                self._sent = [turn for turn in self._sent if turn.vehicle not in (vehicle, None)]
                self._sends_again = True
        sent = {turn.topic for turn in self._sent}
        self._turns = deque(turn for turn in self._stack.turns if turn.topic not in sent)
        self.accepts_commands = True
        return self._enter(Phase.TURNS, now)

    def _take_turns(self, now: float) -> float | None:
        if not self._stack.is_quiet():
            return None
        while self._turns:
            self._sent.append(turn := self._turns.popleft())
            if turn.send(self._sends_again):
                self._unprompted.clear()
                return self._enter(Phase.TURNS, now)
        return self._enter(Phase.ANSWERS, now)

    def _await_answers(self, now: float) -> float | None:
        timeout = max(
            (each.timeout for each in self.answers.values() if not each.is_complete), default=0.0
        )
        if now < self.since + timeout:
            return None if timeout == math.inf else self.since + timeout - now
        self._unprompted.clear()
        return self._enter(Phase.WALL_TIMER_CHECK if self._needs_check else Phase.STEP, now)

    def _check_for_wall_timer(self, now: float) -> float | None:
        if now < self.since + CHECK_DURATION:
            return self.since + CHECK_DURATION - now
        self._needs_check = False
        self._checks += 1
        return self._enter(Phase.STEP, now)

    def _step(self, now: float) -> float | None:
        # A stack that has yet to command may be on the wall clock, and must not be outrun.
        if not (self._heard_at or self._stack.is_stepped) and (wait := self._until_due(now)):
            return wait
        for answers in self.answers.values():
            answers.end_period()
        self._elapsed += self._period
        self._turns, self._sent, self._sends_again = deque(self._stack.turns), [], False
        self._enter(Phase.TURNS, now)
        self._stack.step()
        return 0.0

    def _keep_real_time(self, now: float) -> float | None:
        if wait := self._until_due(now):
            return wait
        self._stack.step()
        # Publishing is most of the cost, and the stack will not wait for us to catch up.
        if now < self._due or now > self.since + LONGEST_CATCH_UP:
            self.since = now
            for turn in self._stack.turns:
                turn.send(False)
        return 0.0

    def _until_due(self, now: float) -> float:
        """The wait for the next period at the pace of real time. If there is none, it is taken."""
        if now < self._due:
            return self._due - now
        self._due = (self._due if now < self._due + LONGEST_CATCH_UP else now) + self._period
        return 0.0
