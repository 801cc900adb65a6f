"""Round and polygonal bodies, base_link off the axle or the ground, and several lidars."""

import math
from xml.etree import ElementTree

import numpy as np
import pytest
from pytest import approx
from references import on_grid, random_grid, random_shape, signed_distance, wall_boxes

from vehicle_sim import UserError, World, check_model, load_config, simulate
from vehicle_sim.analysis.clearance import min_clearance
from vehicle_sim.environment.contact import part_way, placed
from vehicle_sim.environment.environment import Environment
from vehicle_sim.environment.outlines import outlines_of
from vehicle_sim.environment.shapes import Circle
from vehicle_sim.models import MODELS, make_model
from vehicle_sim.parameters.ros_yaml import parse_value
from vehicle_sim.vehicle.urdf import urdf_of

ROBOT = {'model': 'differential_drive'}
WALL = {'world.obstacles.wall': {'x': 1, 'length': 0.2, 'width': 9}}
# A fork: its prongs reach 0.5 m ahead, with a notch of 0.2 m between them that ends at x = 0.1.
FORK = (
    '[[0.5, 0.2], [0.5, 0.1], [0.1, 0.1], [0.1, -0.1], [0.5, -0.1], [0.5, -0.2], '
    '[-0.2, -0.2], [-0.2, 0.2]]'
)


def test_a_round_robot_stops_at_its_radius_and_can_turn_there():
    commands = {'time': [0, 4, 8], 'speed': [0.3, 0, 0], 'yaw_rate': [0, 0.5, 0.5]}
    run = simulate({**ROBOT, 'vehicle.radius': 0.17, **WALL}, commands)
    assert (run.x[-1], run.yaw[-1]) == approx((0.73, 2), abs=1e-4)
    assert len(run.contacts) == 1


@pytest.mark.parametrize('model', MODELS)
def test_every_model_takes_a_radius_for_each_of_a_batch(model):
    values = {'preset': 'f1tenth', 'model': model, 'vehicle.radius': np.array([0.2, 0.4]), **WALL}
    assert simulate(values, {'speed': 1}, 1.2).x[:, -1] == approx([0.7, 0.5], abs=1e-4)


@pytest.mark.parametrize(('y', 'stop'), [(0, 0.85), (0.15, 0.45), (0.26, 2)])
def test_a_post_enters_the_notch_of_a_footprint(y, stop):
    post = {'world.obstacles.post': {'x': 1, 'y': y, 'radius': 0.05}}
    run = simulate({**ROBOT, 'vehicle.footprint': FORK, **post}, {'speed': 1}, 2)
    assert run.x[-1] == approx(stop, abs=1e-4)
    assert min_clearance(run) == approx(0.01 if stop == 2 else 0, abs=2e-4)
    assert min_clearance(run.first_rows(41)) == approx(
        {0: math.hypot(0.1, 0.1) - 0.05, 0.15: 0.05, 0.26: math.hypot(0.1, 0.06) - 0.05}[y],
        abs=2e-4,
    )


def random_outline(rng):
    if rng.random() < 0.3:
        return Circle(0, 0, rng.uniform(0.05, 0.4))
    angles = (np.arange(7) + rng.uniform(0, 0.9, 7)) * rng.choice([-1, 1]) * math.tau / 7
    corners = rng.uniform(0.05, 0.5, 7) * np.exp(1j * angles)
    config = load_config({'vehicle.footprint': np.column_stack([corners.real, corners.imag])})
    model = make_model(config)
    return outlines_of(model, model.state_type())[0]


def sampled_gap(shape, others):
    """From points every 2 mm or less along the shape's boundary."""
    if isinstance(shape, Circle):
        center = np.array(complex(shape.x, shape.y))
        return min(signed_distance(each, center) for each in others) - shape.radius
    ring = shape.boundary()
    points = np.linspace(ring, np.roll(ring, 1), 500).ravel()
    return min(signed_distance(each, points).min() for each in others)


@pytest.mark.parametrize('seed', range(12))
def test_any_outline_is_clear_up_to_its_first_impact_and_touches_there(seed):
    rng = np.random.default_rng(seed)
    grid, outline = random_grid(rng, 6, 0.1), random_outline(rng)
    x, y = on_grid(grid, 3, 3)
    obstacles = {str(index): random_shape(rng, x, y, 2) for index in range(4)}
    environment, solids = Environment(grid, obstacles), [*wall_boxes(grid), *obstacles.values()]
    for turn in 0, 0.3, -3:
        poses = (rng.uniform(-3, 3, 3) + np.array([x, y, 0]) for _ in range(99))
        starts = (placed(outline, *pose) for pose in poses)
        start = next(each for each in starts if not environment.overlapped([each]))
        assert environment.clearance([start]) == approx(sampled_gap(start, solids), abs=1e-3)
        end = placed(start, 2 * x - start.x, 2 * y - start.y, start.yaw + turn)
        impact = environment.first_impact([start], [end])
        way = np.linspace(0, impact.fraction if impact else 1, 8)
        gaps = [sampled_gap(part_way(start, end, each), solids) for each in way]
        assert min(gaps) > -1e-6
        assert not impact or gaps[-1] < 1e-3


def test_vehicles_see_and_hit_each_others_true_outlines():
    values = {
        **ROBOT,
        'vehicles': ['ball', 'fork'],
        'world.collisions': 'stop',
        'lidar': {'rate': 10, 'beams': 1, 'angle_min': 0},
        'ball.vehicle.radius': 0.08,
        'fork': {'vehicle.footprint': FORK, 'initial': {'x': 2, 'yaw': math.pi}},
    }
    world = World(values)
    assert world.state.readings.scan.ranges == approx([1.9])
    assert world['fork'].state.readings.scan.ranges == approx([1.92])
    assert world.scan((0.0, 0.15, 0.0)) == approx([1.5])
    states = [world.step(speed=2) for _ in range(100)]
    assert (states[-1].x, states[-1].collided) == approx((1.82, 1), abs=1e-4)


def test_a_footprint_that_starts_in_a_wall_cannot_go_deeper():
    values = {**ROBOT, 'vehicle.footprint': FORK, 'initial.x': 0.404, **WALL}
    run = simulate(values, {'time': [0, 0.2, 0.4], 'speed': [1, -1, -1]})
    assert (run.x.max(), run.x[-1]) == approx((0.404, 0.204), abs=1e-5)


@pytest.mark.parametrize(
    'footprint',
    [
        '[[0.1, 0.15], [0.1, -0.15], [-0.2, 0]]',
        '[ [.1,.15],\n [1e-1,-0.15] , [-0.2,0], [0.1, 0.15], ]',
        parse_value('[[0.1, 0.15], [0.1, -0.15], [-0.2, 0]]'),
        [(-0.2, 0), (0.1, -0.15), (0.1, 0.15)],
    ],
)
def test_a_footprint_may_be_written_in_many_ways(footprint):
    model = make_model(load_config({'vehicle.footprint': footprint}))
    (shape,) = outlines_of(model, model.state_type())
    assert np.sort(shape.boundary().round(9)) == approx([-0.2, 0.1 - 0.15j, 0.1 + 0.15j])


@pytest.mark.parametrize(
    ('values', 'cause'),
    [
        ({'vehicle.footprint': '[[0, 0], [1, 1], [1, 0], [0, 1]]'}, 'sides cross'),
        ({'vehicle.footprint': '[[0, 0], [1, 1]]'}, 'no area'),
        ({'vehicle.footprint': '[[0, 0], [1, nan], [1, 0]]'}, 'within 100 m'),
        ({'vehicle.footprint': [0, 0, 1, 1, 1, 0]}, 'corners in quotes'),
        ({'vehicle.footprint': '[[0, 0, 1], [1, 1], [1, 0]]'}, 'corners in quotes'),
        ({'vehicle.footprint': str([[0, 0]] * 501)}, 'limit of 500'),
        ({'vehicle.footprint': FORK, 'vehicle.radius': 1}, 'both set'),
        ({'vehicle.axle_offset': 1, 'reference_point': 'front_axle'}, 'set only one'),
        ({'lidars.rear.beam': 5}, 'did you mean beams'),
        ({'lidars.rear': 5}, r'write lidars.NAME.x'),
        ({'lidars.imu.x': 5}, 'is taken'),
        ({'lidars.rear.range_min': 50}, 'lidars.rear.range_max is 30'),
        ({'lidar.rate': 5, 'lidars.rear.frame': 'laser'}, "lidars.rear.frame is 'laser'"),
        ({'imu': {'frame': 'base_link', 'x': 0.1}}, "imu.frame is 'base_link'"),
    ],
)
def test_a_wrong_description_is_named(values, cause):
    with pytest.raises(UserError, match=cause):
        World(values)


@pytest.mark.parametrize('model', MODELS)
def test_an_axle_offset_moves_only_base_link(model):
    values, offset = {'preset': 'f1tenth', 'model': model, 'odometry.source': 'wheels'}, -0.2
    worlds = World(values), World({**values, 'vehicle.axle_offset': offset, 'initial.x': -offset})
    for _ in range(200):
        plain = worlds[0].step(speed=0.5, yaw_rate=0.4)
        # A mecanum base is told the sideways speed of base_link too.
        sideways = {'lateral_speed': -0.4 * offset} if model == 'omnidirectional' else {}
        moved = worlds[1].step(speed=0.5, yaw_rate=0.4, **sideways)
    axle = moved.x + offset * math.cos(moved.yaw), moved.y + offset * math.sin(moved.yaw)
    assert (*axle, moved.yaw, moved.ay) == approx((*plain.pose, plain.ay), abs=1e-3)
    assert moved.vy == approx(plain.vy - offset * plain.yaw_rate, abs=1e-4)
    assert moved.readings.odometry[:3] == approx(moved.pose, abs=0.02)
    plain_wheel, moved_wheel = (
        next(link for link in each.agents[0].links if link.name.endswith('left_wheel'))
        for each in worlds
    )
    assert moved_wheel.spin.equation(moved) == approx(plain_wheel.spin.equation(plain), abs=1e-2)
    check_model(worlds[1].agents[0].config)


def test_frames_hang_on_a_base_link_above_the_ground():
    lidar = {'rate': 5, 'z': 0.2, 'upside_down': True}
    values = {**ROBOT, 'frames.base_height': 0.1, 'lidar': lidar, 'imu.frame': 'gyro'}
    (agent,) = World(values).agents
    joints = ElementTree.fromstring(urdf_of(agent.config, agent.links)).iter('joint')
    origins = {each.find('child').get('link'): each.find('origin') for each in joints}
    heights = {name: float(each.get('xyz').split()[2]) for name, each in origins.items()}
    wanted = {'base_footprint': -0.1, 'left_wheel': 0.033 - 0.1, 'laser': 0.2, 'gyro': 0.033 - 0.1}
    assert {name: heights[name] for name in wanted} == approx(wanted)
    assert float(origins['laser'].get('rpy').split()[0]) == approx(math.pi)
    assert World({'imu.frame': 'base_link'}).agents[0].config.imu.x == 0


def test_each_lidar_scans_from_its_own_mount_with_its_own_noise():
    fan = {'beams': 5, 'angle_min': -0.2, 'angle_max': 0.6, 'rate': 50}
    more = {'Twin': fan, 'flipped': {**fan, 'upside_down': True, 'yaw': 0.1, 'x': 0.2}}
    world, angles = (
        World({**ROBOT, **WALL, 'lidar': fan, 'lidars': more}),
        np.linspace(-0.2, 0.6, 5),
    )
    scans = world.state.readings.scans
    assert list(scans) == ['scan', 'Twin', 'flipped']
    assert scans['Twin'].ranges == approx(0.9 / np.cos(angles))
    assert scans['flipped'].ranges == approx(0.7 / np.cos(0.1 - angles))
    assert scans['flipped'].angles == approx(angles)
    assert world.scan((0.1, 0, 0), lidar='flipped') == approx(0.6 / np.cos(0.1 - angles))
    world.change({'noise.lidar': 0.01, 'lidars.flipped.dropout': 1.0})
    readings = [world.step() for _ in range(10)][-1].readings
    errors = [readings.scans[name].ranges - scans[name].ranges for name in ('scan', 'Twin')]
    assert np.abs(errors).min() > 0 and np.abs(errors[0] - errors[1]).min() > 0
    assert (readings.age('Twin'), readings.age('flipped')) == approx((0, 0.1))
    with pytest.raises(UserError, match='none can be added'):
        world.change({'lidars.new.dropout': 0.5})


@pytest.mark.parametrize(
    ('values', 'rate'),
    [({}, 10), ({'lidar.rate': 7}, 7), ({'lidars.rear.default_rate': 5}, 0)],
)
def test_a_further_lidar_has_a_rate_by_default(values, rate):
    assert load_config({'lidars.rear.x': -1, **values}).lidars['rear'].rate == rate
