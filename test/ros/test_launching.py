"""The launch command and the demo script."""

import re
from pathlib import Path

import pytest
from bench import motion, twist


def test_sim_launch_takes_a_users_file_and_overrides(bench, tmp_path):
    path = tmp_path / 'my car.yaml'
    path.write_text(
        '/one/vehicle_sim:\n  ros__parameters: {model: linear_bicycle, drive.max_speed: 1}\n'
    )
    arguments = f'config:={path}', 'model:=differential_drive', 'namespace:=one', 'frame_prefix:=7'
    bench.simulator = bench.run('ros2', 'launch', 'vehicle_sim', 'sim.launch.py', *arguments)
    odometry = bench.record('one/odom')
    bench.keep_sending('one/cmd_vel', twist(2, 4))
    bench.wait(lambda: odometry and motion(odometry[-1])[3::2] == (1, 2))
    assert odometry[-1].child_frame_id == '7/base_link'


@pytest.mark.parametrize(
    ('argument', 'complaint'),
    [
        ('config:=truck', 'truck is neither a file nor a preset'),
        ('model:=truck', "model is 'truck'"),
    ],
)
def test_a_bad_launch_argument_ends_the_launch(bench, argument, complaint):
    launch = bench.run('ros2', 'launch', 'vehicle_sim', 'sim.launch.py', argument)
    assert launch.finish() != 0 and launch.said(complaint)


@pytest.mark.parametrize(
    ('arguments', 'course', 'allowed'),
    [([], 'center line', 1.0), (['config:=jackal'], 'path', 0.3)],
)
def test_the_demo_drives_a_lap_and_leaves_a_picture(bench, tmp_path, arguments, course, allowed):
    script = Path(__file__).parents[2] / 'scripts' / 'demo.py'
    demo = bench.run('python3', script, *arguments, 'rviz:=false', TMPDIR=str(tmp_path))
    assert demo.finish() == 0 and not demo.said('collided')
    error, picture = re.search(
        rf'at most (\S+) m off the {course}. Picture: (.*)', demo.lines[-1]
    ).groups()
    assert float(error) < allowed and Path(picture).exists()
