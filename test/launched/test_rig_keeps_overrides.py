"""A gain sweep needs each override to reach the controller, as it does without the rig."""

import sys
import tempfile
import unittest
from pathlib import Path

import pytest
from launch_ros.actions import Node

from vehicle_sim.ros.testing import Rig

CONTROLLER = str(Path(__file__).parent.parent / 'ros' / 'controller.py')


@pytest.mark.launch_test
def generate_test_description():
    folder = tempfile.TemporaryDirectory()
    path = Path(folder.name, 'ctrl.yaml')
    path.write_text('ctrl:\n  ros__parameters: {speed: 1.0}\n')
    controller = Node(
        executable=sys.executable,
        arguments=[CONTROLLER],
        name='ctrl',
        parameters=[str(path), {'speed': 5.0}],
    )
    rig = Rig(controller)
    return rig.launch_description(), {'rig': rig, 'folder': folder}


class TestOverrides(unittest.TestCase):
    def test_a_later_value_beats_the_named_section_of_a_file(self, rig, folder):
        with folder:
            assert rig.run(seconds=0.5).vx[-1] == pytest.approx(5)
