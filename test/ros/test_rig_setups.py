"""A rig beside other programs: localizers, containers, middlewares, kernels and pytest."""

import os
import pickle
import subprocess
import sys
from pathlib import Path

import pytest
from geometry_msgs.msg import PoseStamped
from stacks import composed, part

from vehicle_sim import UserError
from vehicle_sim.ros.isolation import private_domain
from vehicle_sim.ros.rig import faults, host
from vehicle_sim.ros.testing import Rig, RunFailedError

TWELVE_PARTICIPANTS = """
import subprocess, sys
node = 'import rclpy; rclpy.init(); n = rclpy.create_node("n"); print("up", flush=True); input()'
nodes = [subprocess.Popen([sys.executable, '-c', node], stdin=-1, stdout=-1) for _ in range(12)]
print(sum(each.stdout.readline() == b'up\\n' for each in nodes))
for each in nodes:
    each.communicate(b'\\n')
"""


def test_a_localizer_cannot_hide_behind_the_exact_transform():
    with Rig(part('parker,localizer')) as rig, pytest.raises(RunFailedError) as caught:
        rig.run(seconds=1)
    assert isinstance(caught.value.fault, faults.WrongSetup)
    assert '/localizer sends map -> odom' in str(caught.value)
    assert 'set publish.map_tf to false' in str(caught.value)


@pytest.mark.parametrize(('child', 'map_tf'), [('odom', False), ('odometer', True)])
def test_other_transforms_and_a_localizer_that_has_the_frame_to_itself_pass(child, map_tf):
    with Rig(part('parker,localizer', child=child), overrides={'publish.map_tf': map_tf}) as rig:
        assert rig.run(seconds=0.5).x[-1] > 0.9


def test_a_goal_that_nobody_was_ready_for_is_named_and_no_other_topic():
    with Rig(part('parker', odom='elsewhere')) as rig, pytest.raises(RunFailedError) as caught:
        rig.publish_latched('goal_pose', PoseStamped())
        rig.run(seconds=0.1)
    assert caught.value.fault == faults.Parked(('',), moved=False)
    (clue,) = caught.value.clues
    assert clue.startswith('nothing took the goal on /goal_pose')
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


def test_a_composable_node_is_on_simulated_time_whatever_it_asks_for_and_under_capsys(capsys):
    with Rig(*composed('parker', use_sim_time=False, period=0.05)) as rig:
        assert rig.run(seconds=0.2).vx.tolist() == [0] * 6 + [2] * 15


@pytest.mark.parametrize('middleware', ['rmw_cyclonedds_cpp'], indirect=True)
def test_cyclone_dds_takes_many_processes_whatever_the_users_configuration(
    middleware, monkeypatch
):
    loopback = '<General><Interfaces><NetworkInterface name="lo"/></Interfaces></General>'
    monkeypatch.setenv('CYCLONEDDS_URI', f'<CycloneDDS><Domain>{loopback}</Domain></CycloneDDS>')
    with private_domain():
        assert subprocess.check_output([sys.executable, '-c', TWELVE_PARTICIPANTS]) == b'12\n'
    assert loopback in os.environ['CYCLONEDDS_URI']


def test_zenoh_is_refused_with_the_cause(monkeypatch):
    monkeypatch.setenv('RMW_IMPLEMENTATION', 'rmw_zenoh_cpp')
    with pytest.raises(UserError, match=r'rmw_zenoh.*router.*rmw_fastrtps_cpp'):
        Rig()


@pytest.mark.parametrize('wchan', ['missing', 'zero'])
def test_a_kernel_that_hides_its_waits_is_refused(wchan, monkeypatch, tmp_path):
    (tmp_path / 'zero').write_text('0')
    monkeypatch.setattr(host, 'Path', lambda name: tmp_path / wchan)
    monkeypatch.setattr(host, '_FALLS_ASLEEP_WITHIN', 0.05)
    uncached = host._kernel_shows_waits.__wrapped__
    monkeypatch.setattr(host, '_kernel_shows_waits', uncached)
    with pytest.raises(UserError, match='wchan'):
        Rig()


@pytest.mark.parametrize(
    ('distro', 'variable'), [('humble', 'FASTRTPS'), ('jazzy', 'FASTRTPS'), ('kilted', 'FASTDDS')]
)
def test_each_distribution_gets_the_profile_by_its_own_variable(distro, variable, monkeypatch):
    monkeypatch.setattr(os, 'environ', {'ROS_DISTRO': distro, 'PYTHONUNBUFFERED': '1'})
    ((name, path),) = host.default_variables().items()
    assert name == f'{variable}_DEFAULT_PROFILES_FILE' and Path(path).is_file()
    os.environ['FASTRTPS_DEFAULT_PROFILES_FILE'] = 'mine.xml'
    assert not host.default_variables()
