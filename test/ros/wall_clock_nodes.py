"""Programs that go by the wall clock, in the ways that controllers do. Usage: KIND.

Each commands a speed that tells what it has seen of time.
"""

import _thread
import asyncio
import os
import subprocess
import sys
import threading
import time
from contextlib import suppress

import rclpy
from geometry_msgs.msg import Twist
from rclpy.clock import Clock, ClockType
from rclpy.executors import ExternalShutdownException
from rosgraph_msgs.msg import Clock as ClockMessage
from simulation_interfaces.srv import ResetSimulation
from std_msgs.msg import Float64

STEADY = Clock(clock_type=ClockType.STEADY_TIME)
ticks = []


def send(speed):
    message = Twist()
    message.linear.x = float(speed)
    commands.publish(message)


def count():
    ticks.append(None)
    send(len(ticks) / 100)


def fast_timer():
    node.create_timer(0.002, count, clock=STEADY)


def slow_start():
    time.sleep(delay)
    node.create_timer(0.05, count, clock=STEADY)


def sleepy_callback():
    def work():
        time.sleep(0.025)
        count()

    node.create_timer(0.1, work)


def solver():
    def solve():
        end = time.perf_counter() + 0.0245
        while time.perf_counter() < end:
            pass
        count()

    node.create_timer(0.1, solve)


def child():
    def work():
        subprocess.run(['sleep', '0.025'], check=True)
        count()

    node.create_timer(0.1, work)


def ros_rate():
    def loop():
        while rate.sleep() is None:
            count()

    rate = node.create_rate(20)
    threading.Thread(target=loop, daemon=True).start()


def ros_sleep():
    def loop():
        while node.get_clock().sleep_for(rclpy.duration.Duration(nanoseconds=50_000_000)):
            count()

    threading.Thread(target=loop, daemon=True).start()


def coroutines():
    async def spin():
        while True:
            rclpy.spin_once(node, timeout_sec=0)
            await asyncio.sleep(0.004)

    async def drive():
        while True:
            await asyncio.sleep(0.0495)
            count()

    async def both():
        await asyncio.gather(spin(), drive())

    asyncio.run(both())


def busy_spin():
    node.create_timer(0.05, count)
    while True:
        rclpy.spin_once(node, timeout_sec=0)


def script():
    time.sleep(1)
    send(1)
    time.sleep(0.25)
    send(0)
    print('done')
    sys.exit()


def clock_reader():
    node.create_subscription(ClockMessage, '/clock', lambda got: send(got.clock.nanosec / 1e9), 1)


def late_topic():
    """Makes a publisher and a subscription in mid-run, and hears itself through them."""

    def tick():
        ticks.append(None)
        if len(ticks) == 2:
            node.create_subscription(Float64, 'late', lambda got: send(got.data), 1)
            publishers.append(node.create_publisher(Float64, 'late', 1))
        for publisher in publishers:
            publisher.publish(Float64(data=len(ticks) / 100))

    publishers = []
    node.create_timer(0.05, tick, clock=STEADY)


def resetter():
    def tick():
        count()
        if len(ticks) == 3:
            reset.call_async(ResetSimulation.Request())

    reset = node.create_client(ResetSimulation, 'reset_simulation')
    node.create_timer(0.05, tick)


def racing_threads():
    """The callback's own command comes late, and must still lose to its new thread's."""

    def work():
        ticks.append(None)
        _thread.start_new_thread(send, (len(ticks) / 100,))
        end = time.thread_time() + 0.02
        while time.thread_time() < end:
            pass
        send(0)

    node.create_timer(0.1, work)


def awaited_thread():
    def work():
        before = len(ticks)
        _thread.start_new_thread(count, ())
        while len(ticks) == before:
            pass

    node.create_timer(0.1, work)


def listener_thread():
    """The helper node is named as tf2 names it in C++, by a remapping that holds an address."""
    remapping = f'__node:=transform_listener_impl_{os.getpid():x}'
    ticks.append(rclpy.create_node('_', cli_args=['--ros-args', '-r', remapping]))
    _thread.start_new_thread(threading.Event().wait, (99,))
    node.create_timer(0.05, count)


def device_reader():
    def read():
        with open(os.environ['DEVICE']) as device:  # noqa: PTH123
            send(device.read())

    node.create_timer(0.05, read)


def crasher():
    node.create_timer(0.05, os.abort)


if __name__ == '__main__':
    delay = float(os.environ.get('DELAY', 0))
    threading.Event().wait(delay)
    rclpy.init()
    node = rclpy.create_node('driver')
    commands = node.create_publisher(Twist, 'cmd_vel', 10)
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        globals()[sys.argv[1]]()
        rclpy.spin(node)
    time.sleep(0.05)
    print('goodbye', flush=True)
