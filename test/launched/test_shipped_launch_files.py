"""The shipped launch files, started as a user's launch test would start them."""

import math
import time
import unittest
from contextlib import ExitStack

import launch_testing
import numpy as np
import pytest
import rclpy
from ament_index_python import get_package_share_path
from launch import LaunchDescription
from launch.actions import IncludeLaunchDescription, OpaqueFunction, RegisterEventHandler
from launch.event_handlers import OnShutdown
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch_testing.actions import ReadyToTest
from nav_msgs.msg import Odometry
from rclpy.executors import SingleThreadedExecutor

from vehicle_sim import load_config
from vehicle_sim.models import MODELS
from vehicle_sim.ros.isolation import private_domain
from vehicle_sim.ros.launch.simulator import pursuit_settings

LOCKSTEP = {
    'clock_mode': 'lockstep',
    'config': 'f1tenth',
    'namespace': 'car1',
    'frame_prefix': 'car1',
}


@pytest.mark.launch_test
@launch_testing.parametrize(
    'file, arguments, vehicle',
    [
        *(('demo', {**LOCKSTEP, 'model': model}, 'car1') for model in MODELS),
        ('fleet', {}, 'racer'),
    ],
)
def generate_test_description(file, arguments, vehicle):
    path = get_package_share_path('vehicle_sim') / 'launch' / f'{file}.launch.py'
    stack = ExitStack()
    return LaunchDescription(
        [
            OpaqueFunction(
                function=lambda context: stack.enter_context(private_domain()) and None
            ),
            RegisterEventHandler(OnShutdown(on_shutdown=lambda *details: stack.close())),
            IncludeLaunchDescription(
                PythonLaunchDescriptionSource(str(path)),
                launch_arguments={**arguments, 'rviz': 'false'}.items(),
            ),
            ReadyToTest(),
        ]
    )


class TestLaunch(unittest.TestCase):
    def test_the_controller_drives_both_loops(self, vehicle):
        radius = pursuit_settings(load_config('f1tenth'))['radius']
        context, messages = rclpy.Context(), []
        rclpy.init(args=[], context=context)
        self.addCleanup(context.shutdown)
        node = rclpy.create_node('observer', context=context)
        self.addCleanup(node.destroy_node)
        node.create_subscription(Odometry, f'{vehicle}/ground_truth', messages.append, 100)
        executor, give_up, sides = (
            SingleThreadedExecutor(context=context),
            time.monotonic() + 60,
            set(),
        )
        executor.add_node(node)
        while not {-1, 1} <= sides:
            assert time.monotonic() < give_up
            executor.spin_once(0.1)
            sides |= {int(each.pose.pose.position.y / (1.8 * radius)) for each in messages[-1:]}
        places = [each.pose.pose.position for each in messages]
        assert (
            np.abs([math.hypot(p.x, abs(p.y) - radius) / radius - 1 for p in places]).max() < 0.15
        )
        assert messages[-1].child_frame_id == f'{vehicle}/base_link'


@launch_testing.post_shutdown_test()
class TestShutdown(unittest.TestCase):
    def test_every_process_ends_cleanly(self, proc_info):
        launch_testing.asserts.assertExitCodes(proc_info)
