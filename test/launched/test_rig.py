"""A test cannot pass on a parked car."""

import math
import sys
import tempfile
import unittest
from pathlib import Path

import launch_testing
import pytest
from launch.actions import ExecuteProcess

from vehicle_sim import UserError
from vehicle_sim.ros.testing import Rig, RunFailedError

CONTROLLER = str(Path(__file__).parent.parent / 'ros' / 'controller.py')


@pytest.mark.launch_test
@launch_testing.parametrize(
    'option, complaint',
    [
        ('speed:=2', 'the condition did not hold within 2 simulated seconds'),
        ('exit_after:=150', 'exited with code 3'),
        ('answers:=150', 'the drive command timed out'),
        (f'speed:={math.nan}', 'the drive command timed out'),
        ('speed:=0', 'the vehicle never moved'),
    ],
)
def generate_test_description(option, complaint):
    folder = tempfile.TemporaryDirectory()
    controller = ExecuteProcess(cmd=[sys.executable, CONTROLLER, '--ros-args', '-p', option])
    moving = {'initial.speed': 0 if option == 'speed:=0' else 2}
    rig = Rig(controller, overrides=moving, plot_on_failure=Path(folder.name, 'failed.png'))
    return rig.launch_description(), {'rig': rig, 'folder': folder}


class TestRig(unittest.TestCase):
    def test_a_run_that_goes_wrong_fails_and_leaves_a_plot(self, rig, folder, option, complaint):
        with folder:
            with pytest.raises(RunFailedError, match=complaint) as caught:
                assert len(rig.run(seconds=1).time) == 101
                rig.run(seconds=2, until=lambda state: state.x > 100)
            assert Path(folder.name, 'failed.png').stat().st_size > 10_000
        assert caught.value.run.time[-1] > 0

        if option == 'speed:=2':
            rig.set_parameters({'drive.max_speed': 1})
            run = rig.run(seconds=60, until=lambda state: state.x > 8)
            assert run.x[-2] <= 8 < run.x[-1] and run.vx[-1] == 1
            with pytest.raises(UserError, match='fixed at the start'):
                rig.set_parameters({'rate': 5})
