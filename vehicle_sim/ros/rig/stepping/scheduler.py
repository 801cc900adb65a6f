"""Moving the stack's clocks through a control period, and waking its due threads one by one.

Wall clocks move in ticks of a millisecond, so that fast timers and short sleeps keep their rate.
ROS time moves once in a period, as it would by /clock. Whatever is due keeps seeing the old time
until its own turn, so that it first gets the messages of the nodes before it.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from vehicle_sim.ros.rig.stepping.page import (
    NO_LIMIT,
    SECOND,
    Page,
    Sleeper,
    WaitKind,
    is_mapped_by,
)

TICK = 1_000_000


class _Alarm(NamedTuple):
    """A thread that is due. Alarms sort in the order in which they go off."""

    instant: int
    rank: int
    lineage: int
    pid: int
    tid: int
    process: int
    # A bit for each node whose ROS time moves on with this alarm.
    ros_clocks: int


class Scheduler:
    """Call `wake_next` only while the stack is quiet, and its threads run in a fixed order.

    Attributes:
        stepped_pids: The processes whose clocks are the page's, as of the last `refresh`.
        real_time_pids: Those that keep real time by choice.
        nodes: The process of each stepped node, by the node's full name.
    """

    def __init__(self, page: Page) -> None:
        self.page = page
        self.stepped_pids: set[int] = set()
        self.real_time_pids: set[int] = set()
        self.nodes: dict[str, int] = {}
        self._order: dict[str, int] = {}
        # By the index of a process and of a node in it.
        self._ranks: dict[tuple[int, int], int] = {}
        # The program that each process was running when it was last seen to have the page.
        self._programs: dict[int, Path] = {}
        self._end = 0
        # Timers on ROS time fire at the end of the period. Their alarms are noted as it begins:
        # an executor that wakes while its ROS time is held sets a new deadline that is too late.
        self._timer_alarms: list[_Alarm] = []
        self._held: set[int] = set()
        self._is_in_period = False

    def set_order(self, nodes: Sequence[str]) -> None:
        """Threads that are due together wake in this order of their nodes."""
        self._order = {name: rank for rank, name in enumerate(nodes)}
        self.refresh()

    def refresh(self) -> None:
        """Read which processes and nodes there are."""
        self.stepped_pids, self.real_time_pids, self.nodes, self._ranks = set(), set(), {}, {}
        for index, process in self.page.live_processes().items():
            if not self._still_has_page(process.pid):
                continue
            if process.keeps_real_time:
                self.real_time_pids.add(process.pid)
                continue
            self.stepped_pids.add(process.pid)
            for node, name in enumerate(process.nodes()):
                if name:
                    self.nodes[name] = process.pid
                    self._ranks[index, node] = self._order.get(name, len(self._order))

    def timeout_of(self, tid: int) -> float | None:
        """The simulated seconds that are left of this thread's wait, if it has a timeout."""
        deadlines = (each.deadline for each in self.page.waiting() if each.tid == tid)
        return next(((deadline - self.page.now) / SECOND for deadline in deadlines), None)

    def sleeping_pids(self) -> set[int]:
        """The processes with a thread that waits for time to pass, outside an executor."""
        sleepers = (each for each in self.page.waiting() if each.kind != WaitKind.EXECUTOR)
        return {self.page.processes[each.process].pid for each in sleepers}

    def begin_period(self, ros_time: int) -> None:
        """Begin to move the clocks to this ROS time, in nanoseconds. `wake_next` does the rest."""
        page = self.page
        elapsed = ros_time - page.ros_now
        page.rewound_from = page.ros_now if elapsed < 0 else 0
        self._end = page.now + max(elapsed, 0)
        page.ros_origin, page.ros_before = self._end - ros_time, page.ros_now
        self._is_in_period = False
        for sleeper in page.waiting(by=self._end):
            if not sleeper.until:
                # It was woken just before it fell asleep, and has missed the signal.
                page.wake(sleeper)
            self._is_in_period = True
            self._held.add(sleeper.process)
            page.processes[sleeper.process].held_nodes |= sleeper.ros_clocks
            if sleeper.kind == WaitKind.EXECUTOR:
                self._timer_alarms += self._alarms_by_node(sleeper)
        page.ros_now = ros_time
        if not self._is_in_period:
            page.now = self._end

    def wake_next(self) -> bool:
        """Wake the next thread that is due. Returns False once the period has ended."""
        page = self.page
        if page.held_threads and (held := self._held_threads()):
            page.wake(min(held, key=lambda each: self._alarm(each, 0, each.node, 0)))
            return True
        while self._is_in_period:
            sleepers = [each for each in page.waiting() if each.until]
            alarms = [*self._timer_alarms, *self._deadline_alarms(sleepers)]
            if not alarms:
                self._end_period()
            elif sleeper := self._let_through(min(alarms), alarms, sleepers):
                page.wake(sleeper)
                return True
        return False

    def give_turns(self, is_on: bool) -> None:
        """Hold each thread that another starts or wakes until `wake_next`, or let them all go."""
        self.page.gives_turns = is_on
        if not is_on:
            for sleeper in self._held_threads():
                self.page.wake(sleeper)

    def jump_to(self, ros_time: int) -> None:
        """Move the clocks at once, and wake all that is due, for a stack that is not awaited."""
        self.begin_period(ros_time)
        # A run may have ended in the middle of a period.
        self._held = set(range(self.page.processes_used))
        self._end_period()
        for sleeper in self.page.waiting(by=self._end):
            self.page.wake(sleeper)

    def _held_threads(self) -> list[Sleeper]:
        return [each for each in self.page.waiting() if each.kind == WaitKind.TURN and each.until]

    def _still_has_page(self, pid: int) -> bool:
        """An entry stays behind when its process turns into a program without the library."""
        with suppress(OSError):
            program = Path(f'/proc/{pid}/exe').readlink()
            if self._programs.get(pid) == program or is_mapped_by(pid):
                self._programs[pid] = program
                return True
        return False

    def _let_through(
        self, alarm: _Alarm, alarms: list[_Alarm], sleepers: list[Sleeper]
    ) -> Sleeper | None:
        """Show the alarm's process and nodes its time. Returns the thread to wake."""
        page = self.page
        if alarm.instant > page.now:
            due = {each.process for each in alarms if each.instant == alarm.instant}
            self._held |= due
            for index in self._held:
                page.processes[index].limit = page.now if index in due else NO_LIMIT
            page.now = alarm.instant
        process = page.processes[alarm.process]
        process.held_nodes &= ~alarm.ros_clocks
        process.limit = NO_LIMIT
        if alarm not in self._timer_alarms:
            return next((each for each in sleepers if each.tid == alarm.tid), None)
        self._timer_alarms.remove(alarm)
        # In an executor with several threads, another may be the one that waits by now.
        executors = [
            each
            for each in sleepers
            if each.process == alarm.process
            and each.kind == WaitKind.EXECUTOR
            and each.ros_clocks & alarm.ros_clocks
        ]
        return min(executors, key=lambda each: each.tid != alarm.tid, default=None)

    def _end_period(self) -> None:
        self.page.now = self._end
        for index in self._held:
            process = self.page.processes[index]
            process.held_nodes, process.limit = 0, NO_LIMIT
        self._held, self._timer_alarms, self._is_in_period = set(), [], False

    def _alarms_by_node(self, sleeper: Sleeper) -> Iterator[_Alarm]:
        """One for each node with timers in this executor, so that those too fire in order."""
        clocks = sleeper.ros_clocks
        for node in range(clocks.bit_length()):
            if clocks >> node & 1:
                yield self._alarm(sleeper, self._end, node, 1 << node)

    def _deadline_alarms(self, sleepers: list[Sleeper]) -> Iterator[_Alarm]:
        noted = {alarm.tid for alarm in self._timer_alarms}
        for sleeper in sleepers:
            if sleeper.deadline > self._end:
                continue
            on_a_tick = -(-sleeper.deadline // TICK) * TICK
            instant = min(max(on_a_tick, self.page.now), self._end)
            if sleeper.kind != WaitKind.EXECUTOR:
                yield self._alarm(sleeper, instant, sleeper.node, sleeper.ros_clocks)
            elif instant < self._end or sleeper.tid not in noted:
                yield self._alarm(sleeper, instant, sleeper.node, 0)

    def _alarm(self, sleeper: Sleeper, instant: int, node: int, ros_clocks: int) -> _Alarm:
        return _Alarm(
            instant=instant,
            rank=self._ranks.get((sleeper.process, node), len(self._order)),
            lineage=sleeper.lineage,
            pid=self.page.processes[sleeper.process].pid,
            tid=sleeper.tid,
            process=sleeper.process,
            ros_clocks=ros_clocks,
        )
