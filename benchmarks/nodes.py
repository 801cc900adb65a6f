"""The node beside a bare rclpy node."""

import sys
from collections.abc import Callable
from pathlib import Path
from statistics import median

from probe import (
    EVERY_TOPIC,
    Measurement,
    measure,
    probing,
    seconds_to_first_message,
)
from report import heading, row

SECONDS = 4.0
ROUNDS = 3
FLEET = [f'car{number}' for number in range(50)]
ALL_EFFECTS = (
    'preset:=noisy_f1tenth',
    'steering.delay:=0.0203',
    'steering.deadband:=0.001',
    'steering.bias:=0.001',
    'steering.gain:=0.98',
    'drive.delay:=0.0307',
    'drive.gain:=0.98',
    'drive.bias:=0.01',
    'drive.deadband:=0.01',
    'vehicle.drag_area:=0.03',
    'vehicle.rolling_resistance:=0.02',
)


def settings(*parameters: str) -> list[str]:
    return ['--ros-args', *(word for parameter in parameters for word in ('-p', parameter))]


def ours(*parameters: str) -> list[str]:
    return [sys.executable, '-m', 'vehicle_sim.ros.main', *settings(*parameters)]


def bare(rate: float) -> list[str]:
    return [sys.executable, str(Path(__file__).with_name('bare_node.py')), str(rate)]


def in_turns(*jobs: Callable[[], Measurement]) -> list[Measurement]:
    """The median of each figure. Taking turns lets the machine's noise hit all alike."""
    rounds = [[vars(job()).values() for job in jobs] for _ in range(ROUNDS)]
    return [
        Measurement(*map(median, zip(*results, strict=True)))
        for results in zip(*rounds, strict=True)
    ]


def quickest_start(command: list[str]) -> float:
    """The least of several, since Fast DDS often takes 3 s longer to find any new node."""
    return min(seconds_to_first_message(command) for _ in range(8))


def node() -> None:
    heading('Node', baseline='bare')
    mine, base, loaded = in_turns(
        lambda: measure(ours('rate:=1000'), SECONDS),
        lambda: measure(bare(1000), SECONDS),
        lambda: measure(ours('rate:=1000', *ALL_EFFECTS), SECONDS),
    )
    row('rate held at 1 kHz, Hz', mine.rate, base.rate)
    row('CPU per step at 1 kHz, µs', mine.cpu_per_step * 1e6, base.cpu_per_step * 1e6, '≤ 1.1')
    row('memory, MB', mine.megabytes, base.megabytes, '≤ 1.25')
    row('99th-percentile lateness, µs', mine.lateness * 1e6, base.lateness * 1e6, '≤ 1.5')
    row('start to first message, s', *map(quickest_start, (ours(), bare(100))), '≤ 1.5')
    row(
        'every effect on, over none, µs',
        loaded.cpu_per_step * 1e6,
        mine.cpu_per_step * 1e6,
        '≤ 1.5',
    )
    mine, base = in_turns(
        lambda: measure(ours(), SECONDS, EVERY_TOPIC),
        lambda: measure(bare(100), SECONDS, EVERY_TOPIC),
    )
    row(
        'CPU at 100 Hz, every topic subscribed, %',
        mine.cpu_share * 100,
        base.cpu_share * 100,
        '≤ 3',
    )
    mine, base = in_turns(
        lambda: measure(ours('rate:=10000'), SECONDS), lambda: measure(bare(10000), SECONDS)
    )
    row('rate delivered when asked for 10 kHz, Hz', mine.rate, base.rate, '≥ 0.67')


def fleet() -> None:
    heading('Fifty vehicles at 100 Hz, each commanded and read', 'fifty', 'one')
    fifty = measure(ours(f'vehicles:=[{",".join(FLEET)}]'), SECONDS, vehicles=FLEET)
    one = measure(ours(), SECONDS)
    row('rate held, Hz', fifty.rate, one.rate, '1')
    row('CPU, % of one core', fifty.cpu_share * 100, one.cpu_share * 100, 'under 100%')
    row('memory, MB', fifty.megabytes, one.megabytes, '< 2')
    with probing() as probe:
        probe.launch(ours('clock.start_paused:=true'))
        probe.spin_until(lambda: probe.node.count_publishers('odom'))
        probe.spin_for(1.0)
        row(
            'CPU of one paused, and one playing, %',
            probe.cpu_share_over(SECONDS) * 100,
            one.cpu_share * 100,
        )
