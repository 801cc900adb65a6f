import sys
import unittest
from pathlib import Path

import pytest
from launch.actions import ExecuteProcess, TimerAction

from vehicle_sim import UserError
from vehicle_sim.ros.testing import Rig, RunFailedError

CONTROLLER = str(Path(__file__).parent.parent / 'ros' / 'controller.py')


def controller(vehicle, speed):
    arguments = '--ros-args', '-r', f'__ns:=/{vehicle}', '-p', f'speed:={speed}'
    return ExecuteProcess(cmd=[sys.executable, CONTROLLER, *arguments])


@pytest.mark.launch_test
def generate_test_description():
    late = TimerAction(period=3.0, actions=[controller('late', 2)])
    vehicles = {'vehicles': ['early', 'late', 'idle']}
    rig = Rig(controller('early', 2), late, controller('idle', 0), overrides=vehicles)
    return rig.launch_description(), {'rig': rig}


class TestFleet(unittest.TestCase):
    def test_every_vehicle_is_waited_for_and_must_move(self, rig):
        with pytest.raises(RunFailedError, match=r'^idle never moved'):
            rig.run(seconds=2)
        assert rig.trajectory('late').x.tolist() == rig.trajectory('early').x.tolist()

    def test_an_override_without_effect_is_refused(self):
        with pytest.raises(UserError, match='road_friction makes no difference'):
            Rig(config='sedan', overrides={'road_friction': 0.1})
