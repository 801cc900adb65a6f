import unittest

import pytest
from launch_ros.actions import Node

from vehicle_sim import track
from vehicle_sim.ros.pure_pursuit import figure_of_eight
from vehicle_sim.ros.testing import Rig


@pytest.mark.launch_test
def generate_test_description():
    controller = Node(package='vehicle_sim', executable='pure_pursuit')
    rig = Rig(controller, config='bmw_320i', plot_on_failure='failed.png')
    return rig.launch_description(), {'rig': rig}


class TestController(unittest.TestCase):
    def test_laps_a_wet_road(self, rig):
        rig.set_parameters({'road_friction': 0.6})
        run = rig.run(seconds=40)
        tracking = track(run, figure_of_eight(radius=13.0))
        assert tracking.progress[-1] > tracking.path_length
        assert abs(tracking.cross_track_error).max() < 1.5
