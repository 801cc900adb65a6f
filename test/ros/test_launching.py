"""Launch arguments, the RViz layout, and the demo script."""

import re
from pathlib import Path

import pytest
import yaml
from ament_index_python import get_package_share_path
from bench import motion, twist

from vehicle_sim.ros.rviz_layout import fitted_layout
from vehicle_sim.vehicle.config import load_fleet

LAYOUT = get_package_share_path('vehicle_sim') / 'rviz' / 'vehicle_sim.rviz'
# RViz passes over a misspelt key without a word. These are the keys that its source reads.
DISPLAY = {'Class', 'Name', 'Enabled'}
KEYS = {
    'Grid': {*DISPLAY, 'Plane Cell Count', 'Cell Size', 'Color', 'Alpha'},
    'TF': {*DISPLAY, 'Show Names', 'Show Axes', 'Show Arrows', 'Marker Scale'},
    'MarkerArray': {*DISPLAY, 'Topic'},
    'Path': {*DISPLAY, 'Topic', 'Line Style', 'Line Width', 'Color'},
    'MoveCamera': {'Class'},
    'SetInitialPose': {'Class', 'Topic'},
    'Orbit': {'Class', 'Target Frame', 'Distance', 'Yaw', 'Pitch', 'Focal Point'},
}
TOPIC_KEYS = {'Value', 'Depth', 'History Policy', 'Reliability Policy', 'Durability Policy'}


def items_of(text):
    manager = yaml.safe_load(text)['Visualization Manager']
    assert manager['Global Options'] == {'Fixed Frame': 'map'}
    items = [*manager['Displays'], *manager['Tools'], manager['Views']['Current']]
    for item in items:
        package, name = item['Class'].split('/')
        assert package == 'rviz_default_plugins' and item.keys() == KEYS[name]
        assert 'Topic' not in item or item['Topic'].keys() == TOPIC_KEYS
    return items


def topics_of(items):
    return {item['Topic']['Value'] for item in items if 'Topic' in item}


def test_the_shipped_layout_has_only_keys_that_rviz_reads():
    assert topics_of(items_of(LAYOUT.read_text())) == {'/markers', '/path', '/initialpose'}


@pytest.mark.parametrize(('preset', 'length'), [('sedan', 4.2), ('turtlebot3_burger', 0.16)])
def test_the_layout_frames_the_vehicle_under_its_own_names(preset, length):
    items = items_of(fitted_layout(LAYOUT, load_fleet(preset, {'frames.prefix': 'one'}), '/car'))
    assert topics_of(items) == {'/car/markers', '/car/path', '/car/initialpose'}
    assert items[-1]['Target Frame'] == 'one/base_link'
    assert 2 * length < items[-1]['Distance'] < 8 * length


def test_the_layout_shows_every_vehicle_of_a_fleet():
    topics = topics_of(items_of(fitted_layout(LAYOUT, load_fleet('fleet'), '')))
    assert {'/racer/markers', '/rover/markers', '/drifter/markers'} <= topics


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


def test_the_demo_drives_a_lap_and_leaves_a_picture(bench, tmp_path):
    script = Path(__file__).parents[2] / 'scripts' / 'demo.py'
    demo = bench.run(
        'python3',
        script,
        'config:=jackal',
        'clock_mode:=lockstep',
        'rviz:=false',
        TMPDIR=str(tmp_path),
    )
    assert demo.finish() == 0
    error, picture = re.search(
        r'at most (\S+) m off the path. Picture: (.*)', demo.lines[-1]
    ).groups()
    assert float(error) < 0.3 and Path(picture).exists()
