"""Long runs and rough treatment."""

import signal
import subprocess
import sys
from pathlib import Path
from statistics import median

from nav_msgs.msg import Odometry
from nodes import ALL_EFFECTS, ours
from probe import EVERY_TOPIC, Probe, probing
from rclpy.serialization import deserialize_message
from rclpy.time import Time
from report import heading, row

HOURS = 10
SPEED = 2.0


def endurance() -> None:
    _ten_hours()
    rough_treatment()


def rough_treatment() -> None:
    heading('Rate held at 100 Hz', 'treated', 'left alone')
    flood = [sys.executable, str(Path(__file__).with_name('flood.py'))]
    rates = _rate_beside('with a flood of commands, Hz', flood, stall=False)
    print(f'  the flood was {median(map(float, rates.split())):,.0f} commands per second')
    echo = [
        'ros2',
        'topic',
        'echo',
        '--no-daemon',
        '--field=header.frame_id',
        'odom',
        'nav_msgs/msg/Odometry',
    ]
    _rate_beside('with a stalled subscriber, Hz', echo, stall=True)


def _ten_hours() -> None:
    heading(
        f'{HOURS} h at 50 Hz, every output read, every effect on',
        'at the end',
        'expected',
    )
    fast = (
        'rate:=50',
        'clock.mode:=publish',
        'clock.speed:=0',
        'command_timeout:=0',
        f'initial.speed:={SPEED}',
    )
    with probing() as probe:
        latest: list[bytes] = [b'']
        probe.listen({**EVERY_TOPIC, 'odom': Odometry})
        probe.listen({'ground_truth': Odometry}, lambda data: latest.__setitem__(0, data))
        probe.launch(ours(*ALL_EFFECTS, 'steering.bias:=0', *fast))
        probe.spin_until(lambda: latest[0])

        def now() -> tuple[float, float]:
            message = deserialize_message(latest[0], Odometry)
            return Time.from_msg(
                message.header.stamp
            ).nanoseconds / 1e9, message.pose.pose.position.x

        probe.spin_until(lambda: now()[0] > 1800, 3600)
        early = probe.megabytes()
        probe.spin_until(lambda: now()[0] > HOURS * 3600, 36000)
        seconds, distance = now()
        row('memory, MB, beside that after half an hour', probe.megabytes(), early, '1')
        row('distance, m, beside speed x stamp', distance, SPEED * seconds, '1')
        print(f'  they differ by {abs(distance - SPEED * seconds):.2g} m')


def _rate_beside(work: str, command: list[str], stall: bool) -> str:
    """Returns what the other program printed."""
    with probing() as probe:
        arrivals: list[bytes] = []
        probe.listen({'odom': Odometry}, arrivals.append)
        probe.launch(ours())
        probe.spin_until(lambda: arrivals)
        before = _count(probe, arrivals)
        other = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        try:
            node = probe.node
            probe.spin_until(
                lambda: node.count_publishers('cmd_vel') + node.count_subscribers('odom') > 1
            )
            probe.spin_for(2.0)
            if stall:
                other.send_signal(signal.SIGSTOP)
            row(work, _count(probe, arrivals), before, '1')
        finally:
            other.kill()
        return other.communicate()[0]


def _count(probe: Probe, arrivals: list[bytes], seconds: float = 10.0) -> float:
    arrivals.clear()
    probe.spin_for(seconds)
    return len(arrivals) / seconds
