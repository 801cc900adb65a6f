"""The RViz layout, and what the node sends for it."""

import pytest
import yaml
from ament_index_python import get_package_share_path
from bench import nanoseconds, twist
from nav_msgs.msg import OccupancyGrid
from simulation_interfaces.msg import EntityCategory, EntityFilters
from simulation_interfaces.srv import DeleteEntity, GetEntitiesStates, ResetSimulation
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import Marker, MarkerArray

from vehicle_sim.config.loading import load_fleet
from vehicle_sim.ros.common.endpoints import LATCHED
from vehicle_sim.ros.launch.rviz import fitted_layout
from vehicle_sim.ros.racing import racing_layout

LAYOUT = get_package_share_path('vehicle_sim') / 'rviz' / 'vehicle_sim.rviz'
# RViz passes over a misspelt key without a word. These are the keys that its source reads.
DISPLAY = {'Class', 'Name', 'Enabled'}
KEYS = {
    'Grid': {*DISPLAY, 'Plane Cell Count', 'Cell Size', 'Color', 'Alpha', 'Offset'},
    'Map': {*DISPLAY, 'Topic', 'Alpha', 'Color Scheme', 'Draw Behind'},
    'LaserScan': {*DISPLAY, 'Topic', 'Style', 'Size (Pixels)', 'Color Transformer', 'Color'},
    'TF': {*DISPLAY, 'Show Names', 'Show Axes', 'Show Arrows', 'Marker Scale'},
    'MarkerArray': {*DISPLAY, 'Topic'},
    'RobotModel': {*DISPLAY, 'Description Source', 'Description Topic'},
    'Path': {*DISPLAY, 'Topic', 'Line Style', 'Line Width', 'Color'},
    'MoveCamera': {'Class'},
    'SetInitialPose': {'Class', 'Topic'},
    'SetGoal': {'Class', 'Topic'},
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
    assert {'/markers', '/map', '/scan', '/path'} < topics_of(items_of(LAYOUT.read_text()))
    assert yaml.safe_load(LAYOUT.read_text())['Window Geometry']['Width'] > 1000


@pytest.mark.parametrize(('preset', 'length'), [('sedan', 4.2), ('turtlebot3_burger', 0.16)])
def test_the_layout_frames_the_vehicle_under_its_own_names(preset, length):
    fleet = load_fleet(preset, {'frames.prefix': 'one'})
    items = items_of(fitted_layout(fleet, '/car', {}))
    names = 'markers', 'world_markers', 'path', 'initialpose', 'goal_pose'
    assert topics_of(items) == {f'/car/{name}' for name in names}
    assert items[-1]['Target Frame'] == f'one/{fleet[0].frames.base}'
    assert 2 * length < items[-1]['Distance'] < 8 * length


def test_the_layout_shows_every_vehicle_of_a_fleet():
    topics = topics_of(items_of(fitted_layout(load_fleet('fleet'), '', {})))
    assert {'/racer/markers', '/rover/markers', '/drifter/markers'} <= topics


def test_the_layout_shows_your_own_robot_on_its_own_topics():
    values = {'vehicle.urdf': 'mine.urdf', 'topics.scan': 'base/scan', 'world.map': 'office'}
    items = items_of(fitted_layout(load_fleet('turtlebot3_burger', values), '/a', {}))
    (robot,) = (item for item in items if item.get('Name') == 'Robot')
    assert robot['Enabled'] and robot['Description Topic']['Value'] == '/a/robot_description'
    assert '/a/base/scan' in topics_of(items)


@pytest.mark.parametrize('preset', ['fleet', 'f1tenth', 'sedan', 'turtlebot3_burger'])
def test_the_grid_is_coarse_enough_to_see_and_reaches_far(preset):
    grid, *_, view = items_of(fitted_layout(load_fleet(preset), '', {}))
    assert 4 < view['Distance'] / grid['Cell Size'] < 16
    assert grid['Cell Size'] * grid['Plane Cell Count'] > 50 * view['Distance']


def test_a_race_shows_the_map_in_place_of_the_grid_and_its_own_topics():
    parameters, remappings = racing_layout(2)
    fleet = load_fleet(None, {**parameters, 'world.map': 'race_track'})
    items = items_of(fitted_layout(fleet, '', remappings))
    assert {'/map', '/scan', '/initialpose', '/opp_racecar/markers'} < topics_of(items)
    assert not [item for item in items if item.get('Name') == 'Grid']


def test_obstacles_zones_and_collisions_are_drawn(bench):
    box = 'shape:=box', 'x:=1.2', 'yaw:=0.0', 'length:=0.4', 'width:=2'
    ice = 'shape:=circle', 'y:=5', 'radius:=2', 'friction:=0.2'
    bench.start(
        'preset:=f1tenth',
        *(f'world.obstacles.crate.{each}' for each in box),
        *(f'world.zones.ice.{each}' for each in ice),
    )
    arrays = bench.record('world_markers', MarkerArray)
    clear, crate, zone = bench.more(arrays, 1)[0].markers
    assert clear.action == Marker.DELETEALL
    assert (crate.type, crate.pose.position.x, crate.scale.y) == (Marker.CUBE, 1.2, 2)
    assert (zone.type, zone.pose.position.y, zone.scale.x) == (Marker.CYLINDER, 5, 4)

    driving = bench.keep_sending('cmd_vel', twist(2, 0))
    *_, hit = bench.wait(lambda: arrays[-1].markers[3:])
    assert hit.ns == 'collisions' and hit.pose.position.x == pytest.approx(1 - 0.58 / 2, abs=0.01)
    driving.cancel()
    bench.set_parameter('world.obstacles.crate.x', 50.0)
    bench.call(ResetSimulation, scope=ResetSimulation.Request.SCOPE_STATE)
    bench.wait(lambda: len(arrays[-1].markers) == 3)


def test_an_obstacle_on_a_route_is_drawn_and_listed_where_it_is(bench):
    walker = 'radius:=0.3', 'route:=[0.0, 3.0, 8.0, 3.0]', 'speed:=1.0'
    crate = 'world.obstacles.crate.radius:=1', 'world.obstacles.crate.x:=-5'
    bench.start_paused(*crate, *(f'world.obstacles.walker.{each}' for each in walker))
    arrays = bench.record('world_markers', MarkerArray)
    names = [each.ns for each in bench.more(arrays, 1)[0].markers[1:]]
    assert names == ['obstacles/crate', 'obstacles/walker']
    bench.step(200)
    bench.wait(lambda: arrays[-1].markers[-1].pose.position.x == pytest.approx(2))

    dynamic = EntityCategory(category=EntityCategory.CATEGORY_DYNAMIC_OBJECT)
    found = bench.call(GetEntitiesStates, filters=EntityFilters(categories=[dynamic]))
    assert found.entities == ['walker'] and found.states[0].pose.position.x == pytest.approx(2)
    assert 'follows a route' in bench.call(DeleteEntity, entity='walker').result.error_message


def test_a_polygon_that_collides_is_drawn_as_itself(bench):
    corners = "'[[0.5, 0], [-0.2, 0.3], [-0.2, -0.3]]'"
    post = 'world.obstacles.post.radius:=0.5', 'world.obstacles.post.x:=1.2'
    bench.start('model:=differential_drive', f'vehicle.footprint:={corners}', *post)
    arrays = bench.record('world_markers', MarkerArray)
    bench.keep_sending('cmd_vel', twist(1, 0))
    (hit,) = bench.wait(lambda: arrays and arrays[-1].markers[2:])
    nose = hit.pose.position.x + max(point.x for point in hit.points)
    assert hit.type == Marker.TRIANGLE_LIST and nose == pytest.approx(0.7, abs=0.01)


def stamp(message):
    return nanoseconds(message.transforms[-1])


def test_the_map_and_the_frames_are_sent_again_after_time_is_reset(bench):
    bench.start_paused('world.map:=office')
    maps = bench.record('map', OccupancyGrid, LATCHED)
    frames = bench.record('tf', TFMessage)
    bench.wait(lambda: maps and frames)
    bench.step(5)
    bench.call(ResetSimulation)
    bench.wait(lambda: len(maps) == 2 and [stamp(each) for each in frames[-2:]] == [0, 0])
