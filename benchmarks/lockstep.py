"""What lockstep costs: in a rig beside the work itself, and on its own beside two bare nodes."""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import NamedTuple

import psutil
from launch_ros.actions import Node
from nodes import ROUNDS, SECONDS, bare, ours
from probe import round_trips_per_second
from report import heading, row

from vehicle_sim.ros.lockstep.outputs import Outputs
from vehicle_sim.ros.lockstep.stack import Stack
from vehicle_sim.ros.testing import Rig

NODES = str(Path(__file__).parent.parent / 'test' / 'ros' / 'stack_nodes.py')
RATE = 100
DRIVEN = 15.0
STACKS = {
    'a chain of three nodes': [('estimator', {}), ('planner', {}), ('follower', {})],
    'one node on a 20 Hz timer': [('parker', {'period': 0.05, 'speed': 0.01})],
    'one node that answers odometry': [('parker', {'speed': 0.01})],
}


class RigTimes(NamedTuple):
    wall: float
    # The stack's CPU time, and ours in stepping and publishing.
    work: float
    # From the last node's saying that it is ready to the first motion.
    start: float


class Stopwatch:
    """Adds up the CPU time of some methods."""

    def __init__(self) -> None:
        self.seconds = 0.0

    def timing(self, method: Callable) -> Callable:
        def timed(*arguments: object) -> object:
            started = time.thread_time()
            result = method(*arguments)
            self.seconds += time.thread_time() - started
            return result

        return timed


def in_a_rig(stack: list[tuple[str, dict]], stopwatch: Stopwatch, step_clocks: bool) -> RigTimes:
    nodes = [
        Node(executable=sys.executable, arguments=[NODES, kind], parameters=[values])
        for kind, values in stack
    ]
    with Rig(*nodes, echo=False, step_clocks=step_clocks) as rig:
        rig.trajectory()
        while len(rig.output) < len(nodes):
            time.sleep(0.005)
        ready = time.monotonic()
        rig.run(seconds=1, until=lambda state: state.vx > 0)
        start, children = time.monotonic() - ready, psutil.Process().children()

        def work() -> float:
            return stopwatch.seconds + sum(sum(each.cpu_times()[:2]) for each in children)

        before, started = work(), time.monotonic()
        rig.run(seconds=DRIVEN)
        return RigTimes(time.monotonic() - started, work() - before, start)


def lockstep() -> None:
    stopwatch = Stopwatch()
    Outputs.step = stopwatch.timing(Outputs.step)
    Stack._take_turn = stopwatch.timing(Stack._take_turn)
    heading(f'A rig, for {DRIVEN:g} simulated seconds', 'wall', 'baseline')
    for name, stack in STACKS.items():
        stepped, unstepped = zip(
            *(
                (in_a_rig(stack, stopwatch, True), in_a_rig(stack, stopwatch, False))
                for _ in range(ROUNDS)
            ),
            strict=True,
        )
        wall, work, start = map(median, zip(*stepped, strict=True))
        row(f'{name}, over its work, s', wall, work, '≤ 1.4')
        row('  over the same by /clock messages, s', wall, median(each.wall for each in unstepped))
        row('  simulated time over wall time, s', DRIVEN, wall)
        row('  from ready to driving, over the limit, s', start, 2.0, '≤ 1')

    heading('A free-standing node in lockstep', baseline='bare')
    rounds = [
        (
            round_trips_per_second(ours('clock.mode:=lockstep'), SECONDS, speak_first=False),
            round_trips_per_second(bare(0), SECONDS, speak_first=True),
        )
        for _ in range(ROUNDS)
    ]
    mine, base = map(median, zip(*rounds, strict=True))
    row('round trips per second', mine, base, '≥ 0.5')
    row('  over those of real time', mine, RATE)
