import unittest

import launch_testing
import numpy as np
import pytest
from launch_ros.actions import Node

from vehicle_sim import load_config, track
from vehicle_sim.parameters.presets import presets
from vehicle_sim.ros.launch.simulator import pursuit_settings
from vehicle_sim.ros.pure_pursuit import figure_of_eight
from vehicle_sim.ros.testing import Rig


@pytest.mark.launch_test
@launch_testing.parametrize('preset', sorted(presets().keys() - {'fleet'}))
def generate_test_description(preset):
    settings = pursuit_settings(load_config(preset))
    rig = Rig(
        Node(package='vehicle_sim', executable='pure_pursuit', parameters=[settings]),
        config=preset,
        # The lap is judged on the true motion, from which dead reckoning drifts.
        overrides={'odometry.source': 'exact'},
    )
    return rig.launch_description(), {'rig': rig, 'settings': settings}


class TestLap(unittest.TestCase):
    def test_the_example_controller_laps(self, rig, settings):
        radius = settings['radius']
        run = rig.run(seconds=4 * np.pi * radius / settings['speed'] * 1.1 + 4)
        tracking = track(run, figure_of_eight(radius))
        assert tracking.progress[-1] > tracking.path_length
        assert np.abs(tracking.cross_track_error).max() < 0.25 * radius
