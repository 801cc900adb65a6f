import math
import shutil
import subprocess
import sys

import numpy as np
import pytest
from references import walk

from vehicle_sim import Sensors, UserError, Vehicle, World, load_config, simulate
from vehicle_sim.environment.environment import Environment
from vehicle_sim.environment.shapes import Circle
from vehicle_sim.parameters.shipped_maps import find_map

POST = {'world.obstacles.post': {'x': 3, 'radius': 1}}
AHEAD = {'lidar': {'rate': 10, 'beams': 2, 'angle_min': 0}}


def scans(values, seconds=0.3, every=1):
    seen = []

    def controller(time, state):
        if round(time * 100) % every == 0:
            seen.append(state.readings.scan.ranges)
        return {'speed': 1}

    simulate(values, controller, seconds)
    return np.array(seen)


def test_a_scan_is_taken_from_the_mount():
    mount = {'x': 0.3, 'y': -0.1, 'yaw': 0.5, 'beams': 50, 'angle_min': -1, 'angle_max': 2}
    world = World({'world.map': 'office', 'lidar': mount, 'vehicle.wheelbase': 0.3})
    angles = math.pi / 2 + 0.5 + np.linspace(-1, 2, 50)
    expected = [walk(world.environment.grid, 1.11, 0.82, angle, 30) for angle in angles]
    assert world.scan((1.01, 0.52, math.pi / 2)) == pytest.approx(expected, abs=1e-9)


def test_no_beam_leaves_a_closed_room_however_often_the_vehicle_has_turned():
    world = World({'preset': 'turtlebot3_burger', 'world.map': 'office', 'lidar.range_max': 30})
    for yaw in np.geomspace(1e6, 1e18, 100):
        assert np.isfinite(world.scan((0.013, 0.021, yaw))).all()


@pytest.mark.parametrize(
    ('miss', 'near', 'far'),
    [('inf', -math.inf, math.inf), ('range_max', 1, 5), ('zero', 0, 0), ('nan', *[math.nan] * 2)],
)
def test_what_a_miss_reads(miss, near, far):
    limits = {'lidar.range_min': 1, 'lidar.range_max': 5, 'lidar.miss': miss}
    world = World({**POST, **AHEAD, **limits, 'initial.x': -9})
    ranges = world.scan((np.array([1.5, 0, -3.5]), 0, 0))[:, 0]
    assert ranges == pytest.approx([near, 2, far], nan_ok=True)


def test_a_reading_holds_until_the_next_is_due():
    ranges = scans({**POST, **AHEAD, 'vehicle.wheelbase': 0.3})
    assert ranges[:, 0] == pytest.approx(np.repeat([2, 1.9, 1.8], 10))
    assert np.isinf(ranges[:, 1]).all()


def test_a_delayed_scan_shows_the_world_as_it_was():
    values = {**AHEAD, 'lidar.delay': 0.05, 'vehicle.wheelbase': 0.3, 'vehicles': ['a', 'b']}
    world = World({**values, 'b.initial.x': 5, 'a.lidar.x': 1, 'world.collisions': 'stop'})
    before = world.scan((0, 0, 0))[0]
    world['b'].command(speed=10)
    world.change({'world.obstacles.post': {'x': 3, 'radius': 0.1}})
    readings = [world.step().readings.scan for _ in range(15)]
    assert readings[3] is None
    assert (readings[4].ranges[0], readings[14].ranges[0]) == pytest.approx((before, 1.9))
    assert before == pytest.approx(4 + 0.15 - world['b'].config.vehicle.length / 2)


def test_noise_has_its_size_and_depends_on_the_seed_and_not_on_who_reads():
    values = {'preset': 'f1tenth', 'world.map': 'office', 'lidar.rate': 100}
    noisy = {**values, 'noise.lidar': 0.02}
    errors = scans(noisy) - scans(values)
    assert (errors.mean(), errors.std()) == pytest.approx((0, 0.02), abs=5e-4)
    assert abs(np.corrcoef(errors[0], errors[1])[0, 1]) < 0.1
    assert (scans(noisy, every=7) == scans(noisy)[::7]).all()
    batch = scans({**noisy, 'seed': np.array([0, 1])}, 0.03)
    assert batch[:, 0] == pytest.approx(scans(noisy, 0.03))
    assert (batch[:, 0] != batch[:, 1]).all()


def test_a_lidar_that_nobody_reads_casts_no_ray(monkeypatch):
    monkeypatch.delattr(Environment, 'cast')
    values = {'preset': 'f1tenth', 'world.map': 'office', 'noise.lidar': 0.01}
    assert simulate(values, lambda time, state: {'speed': 1}, 1).x[-1] > 0.5


@pytest.mark.parametrize(
    ('preset', 'rate', 'beams', 'degrees'),
    [('turtlebot3_burger', 5, 360, 1), ('f1tenth', 40, 1081, 0.25), ('jackal', 50, 541, 0.5)],
)
def test_a_preset_has_its_lidar_only_with_something_to_see(preset, rate, beams, degrees):
    assert World(preset).state.readings.scan is None
    assert load_config(preset, {'lidar.rate': 3}).lidar.rate == 3
    assert load_config(preset, {**POST, 'lidar.rate': 0}).lidar.rate == 0
    assert load_config(preset, POST).lidar.rate == rate
    scan = World({'preset': preset, 'world.map': 'office'}).state.readings.scan
    assert scan.ranges.shape == scan.angles.shape == (beams,)
    assert scan.angle_increment == pytest.approx(math.radians(degrees))


def test_sensors_without_a_world_see_what_their_config_describes():
    config = load_config({**POST, **AHEAD})
    assert Sensors(config, Vehicle(config).state).scan.ranges[0] == pytest.approx(2)


def test_a_maps_path_is_relative_to_its_parameter_file(tmp_path):
    shutil.copytree(find_map('office').parent, tmp_path / 'maps')
    file = tmp_path / 'robot.yaml'
    file.write_text('/**: {ros__parameters: {preset: jackal, world: {map: maps/office.yaml}}}')
    assert World(file).environment.grid.cells.shape == (200, 260)


@pytest.mark.parametrize(
    ('values', 'cause'),
    [
        ({'lidar.beams': 10**9}, 'lidar.beams is .* to 100000'),
        ({'lidar.angle_min': 1, 'lidar.angle_max': -1}, 'above lidar.angle_min'),
        ({'lidar.range_min': 40}, 'above lidar.range_min'),
        ({'world.map': 'nowhere.yaml'}, 'neither a file nor a shipped map'),
        ({'world.map': 3}, "a map's file or name"),
        ({'world.obstacles.a.x': 1}, 'a is a box, and needs its length and width'),
        ({'world.obstacles.a.raduis': 1}, 'did you mean radius'),
        ({'world.obstacles.a.radius': -1}, 'a.radius is -1'),
        ({'world.obstacles': ['a']}, 'world.obstacles.NAME.x'),
        ({'world.zones.a.radius': 1}, 'needs its friction'),
        ({'vehicles': ['a'], 'a.world.map': 'office'}, 'cannot differ between vehicles'),
        ({f'world.obstacles.{i}.radius': 1 for i in range(5001)}, 'the limit is 5,000'),
    ],
)
def test_bad_parameters_are_named(values, cause):
    with pytest.raises(UserError, match=cause):
        World(values)


@pytest.mark.parametrize('pose', [(0, 0), (0, math.nan, 0), 'abc', None])
def test_a_bad_pose_is_named(pose):
    with pytest.raises(UserError, match='three finite numbers'):
        World().scan(pose)


def test_a_bad_change_leaves_the_obstacles_alone():
    world = World({**POST, 'initial.x': -9})
    for change in {'world.obstacles.post.shape': 'box'}, {'world.obstacles.pots': None}:
        with pytest.raises(UserError):
            world.change(change)
    with pytest.raises(UserError, match='fixed at the start'):
        world.change({'world.map': 'office'})
    assert world.environment.obstacles == {'post': Circle(3, 0, 1)}


def test_pillow_is_loaded_only_for_a_map():
    program = "import sys, vehicle_sim; vehicle_sim.World('f1tenth'); print('PIL' in sys.modules)"
    assert subprocess.check_output([sys.executable, '-c', program], text=True) == 'False\n'


@pytest.mark.parametrize('frame', ['base_link', 'imu_link', 'base_footprint', 'odom', 'map'])
def test_a_frame_that_is_taken_is_refused(frame):
    with pytest.raises(UserError, match='which is taken'):
        World({'lidar': {'rate': 10, 'x': 0.2, 'frame': frame}})


def test_a_lidar_at_base_link_may_have_its_frame():
    lidar = {'rate': 10, 'x': 0, 'frame': 'base_link', 'beams': 4, 'angle_min': 0}
    world = World({'lidar': lidar, 'world.obstacles.a': {'x': 7, 'radius': 1}})
    assert world.state.readings.scan.ranges[0] == pytest.approx(6)
