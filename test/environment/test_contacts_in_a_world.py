"""What collides, what `collided` means, and what the sensors make of a contact."""

import itertools
import math
import warnings

import numpy as np
import pytest
from PIL import Image
from pytest import approx
from references import distance_between

from vehicle_sim import World, load_config, simulate
from vehicle_sim.environment.environment import Solid
from vehicle_sim.environment.outlines import outlines_of
from vehicle_sim.models import MODELS, make_model
from vehicle_sim.models.links import Pose, link_poses
from vehicle_sim.parameters.presets import presets
from vehicle_sim.simulation.contacts import Contact

# The body is 0.6 by 0.3 m, and its front is 0.45 m ahead of base_link.
CAR = {'vehicle': {'wheelbase': 0.3, 'length': 0.6, 'width': 0.3}}
# The body is 0.6 by 0.4 m, about base_link.
ROBOT = {'model': 'omnidirectional', 'vehicle': {'wheelbase': 0.3, 'length': 0.6, 'width': 0.4}}
WALL = {'world.obstacles.wall': {'x': 1.1, 'length': 0.2, 'width': 50}}


def drive(world, seconds, **commands):
    return [world.step(**commands) for _ in range(round(seconds * world.settings.rate))]


@pytest.fixture
def room(tmp_path):
    """A map of a room from -1 to 1 m each way, with walls of one cell of 1 cm."""
    Image.fromarray(np.pad(np.full((200, 200), 255, np.uint8), 1)).save(tmp_path / 'room.pgm')
    (tmp_path / 'room.yaml').write_text(
        '{image: room.pgm, resolution: 0.01, origin: [-1.01, -1.01, 0], negate: 0, '
        'occupied_thresh: 0.65, free_thresh: 0.2}'
    )
    return {'world.map': tmp_path / 'room.yaml'}


@pytest.mark.parametrize(
    'values',
    [
        *({'preset': name} for name in presets() if name != 'fleet'),
        {'preset': 'f1tenth', 'vehicle.track_width': 0.5},
        {'preset': 'f1tenth', 'vehicle.wheelbase': 0.9},
        {'preset': 'semi_truck', 'trailer.overhang': 0.1, 'trailer.width': 1.0},
        *({'model': name, 'vehicle.length': 0.02, 'vehicle.width': 0.02} for name in MODELS),
    ],
)
def test_the_outline_covers_every_wheel(values):
    model = make_model(load_config(values))
    state = model.state_type()
    shapes, poses = outlines_of(model, state), link_poses(model.links, state, Pose())
    tires = [(link, part) for link in model.links for part in link.parts if part.shape == 'tire']
    for (link, tire), ahead, left in itertools.product(tires, (-0.5, 0.5), (-0.5, 0.5)):
        x, y, _ = poses[link.name].compose(ahead * tire.size[0], left * tire.size[1])
        assert min(shape.distance_to(x, y) for shape in shapes) < 1e-8


@pytest.mark.parametrize('preset', [n for n in presets() if n not in ('fleet', 'formula_student')])
def test_a_body_that_holds_its_wheels_keeps_its_size(preset):
    model = make_model(load_config(preset))
    body = model.config.vehicle
    assert model.links[0].outline[1:3] == (body.length, body.width)


@pytest.mark.parametrize(('y', 'hits'), [(0.55, True), (0.78, True), (0.81, False)])
def test_an_open_wheeler_hits_a_cone_with_its_wheels(y, hits):
    cone = {'world.obstacles.cone': {'x': 8, 'y': y, 'radius': 0.1}}
    assert simulate(load_config('formula_student', cone), {'speed': 3}, 5).collided.any() == hits


@pytest.mark.parametrize('depth', [0.004, 0.03, 0.25, 0.35])
@pytest.mark.parametrize('rate', [2, 100])
def test_a_start_in_an_obstacle_can_leave_and_never_go_deeper(depth, rate):
    start = 0.7 + depth
    world = World({**ROBOT, **WALL, 'initial.x': start, 'rate': rate})
    assert world.state.contacts == (Contact(0.0, Solid('obstacle', 'wall')),)
    assert drive(world, 0.5, speed=3)[-1].x == approx(start, abs=1e-5)
    assert drive(world, 0.5, speed=0, lateral_speed=0.2)[-1].y == approx(0.1)
    drive(world, 0.5, speed=-depth)
    assert drive(world, 0.5, speed=3)[-1].x == approx(start - depth / 2, abs=1e-4)
    assert not drive(world, 0.5, speed=-1)[-1].collided


@pytest.mark.parametrize('seed', range(3))
@pytest.mark.parametrize('depth', [0.004, 0.05])
def test_no_commands_take_a_start_in_a_wall_out_of_the_room(room, seed, depth):
    world = World({**ROBOT, **room, 'initial.x': 0.7 + depth, 'rate': 10})
    rng, deepest = np.random.default_rng(seed), depth
    for _ in range(40):
        speed, lateral_speed, yaw_rate = rng.uniform(-1, 1, 3) * rng.choice([0.01, 3], 3)
        state = world.step(speed=abs(speed), lateral_speed=lateral_speed, yaw_rate=yaw_rate)
        corners = world.agents[0].outlines(state)[0].boundary()
        present = max(abs(corners.view(float)).max() - 1, 0)
        assert present <= 1.02 * deepest + 1e-5
        deepest = min(deepest, present * 1.5)


def test_sliding_along_one_wall_does_not_open_the_others(room):
    world = World({**ROBOT, **room, 'initial.y': 0.804})
    assert drive(world, 1, speed=2)[-1].x == approx(0.704, abs=1e-4)


def test_a_start_in_another_vehicle_cannot_go_deeper():
    pair = {**CAR, 'vehicles': ['a', 'b'], 'b.initial.x': 0.596, 'world.collisions': 'stop'}
    world = World(pair)
    assert drive(world, 0.2, speed=1)[-1].x == approx(0, abs=1e-5)
    assert drive(world, 0.2, speed=-1)[-1].x == approx(-0.2, abs=1e-5)


@pytest.mark.parametrize('model', MODELS)
@pytest.mark.parametrize('imu', [{}, {'imu.rate': 20}, {'imu.rate': 25, 'imu.y': 0.1}])
def test_the_accelerometer_adds_up_to_the_speed_that_a_crash_takes(model, imu):
    values = {'preset': 'f1tenth', 'model': model, 'initial': {'x': -1.03, 'speed': 3}}
    world, lost = World({**values, **WALL, **imu}), 0.0
    for state in drive(world, 1, speed=3):
        if not state.readings.age('imu'):
            lost += state.readings.imu.acceleration[0] / imu.get('imu.rate', 100)
    assert state.collided
    assert lost == approx(-3, abs=1e-3)


def test_a_crash_in_a_turn_takes_the_sideways_speed_too_alone_and_in_a_batch():
    speeds = np.array([[1.0], [2.0]])
    commands = {'speed': 1.0, 'lateral_speed': speeds, 'yaw_rate': 0.0}
    runs = simulate({**ROBOT, **WALL}, commands, 1)
    assert runs.collided[:, -1].all()
    assert runs.ay.min(axis=1) == approx(-100 * speeds[:, 0])
    assert runs.ay.sum(axis=1) == approx([0, 0], abs=1e-9)
    assert [len(runs[i].contacts) for i in (0, 1)] == [1, 1]


def gap_of(world, agent):
    shapes = agent.outlines(agent.state)
    others = [s for each in world.agents if each is not agent for s in each.outlines(each.state)]
    gaps = [distance_between(shape, others) for shape in shapes]
    return min(world.environment.clearance(shapes, 1.0), *gaps)


@pytest.mark.parametrize('seed', range(4))
@pytest.mark.parametrize('model', ['kinematic_bicycle', 'tractor_trailer'])
def test_collided_lasts_only_while_the_gap_is_under_two_millimeters(room, model, seed):
    names = ['a', 'b', 'c']
    starts = {f'{n}.initial': {'x': 0.3, 'y': 0.5 * i - 0.5} for i, n in enumerate(names)}
    values = {'model': model, 'vehicle.wheelbase': 0.2, 'vehicles': names, 'rate': 20}
    world, rng, lasting = World({**values, **starts, **room}), np.random.default_rng(seed), 0
    for step in range(60):
        for agent in world.agents if step % 10 == 0 else ():
            agent.command(speed=rng.uniform(-1.5, 1.5), steering_angle=rng.uniform(-0.6, 0.6))
        known = [len(agent.contacts) for agent in world.agents]
        world.advance()
        for agent, count in zip(world.agents, known, strict=True):
            gap = gap_of(world, agent)
            assert gap > -1e-6
            # A glancing touch within a step shows for that one step.
            if agent.state.collided and len(agent.contacts) == count:
                assert gap < 0.002
                lasting += 1
    assert lasting > 5


def test_a_faster_follower_stays_in_contact_and_is_to_blame():
    world = World({**CAR, 'vehicles': ['a', 'b'], 'b.initial.x': 1, 'world.collisions': 'stop'})
    world['b'].command(speed=3)
    state = drive(world, 1, speed=4)[-1]
    assert state.collided
    assert 0 < world['b'].state.x - state.x - 0.6 < 0.002
    assert [each[1:4] for each in state.contacts] == [(('vehicle', 'b'), True, False)]
    assert [each[1:4] for each in world['b'].contacts] == [(('vehicle', 'a'), False, True)]


def test_a_reversing_trailer_stops_in_contact():
    post = {'world.obstacles.post': {'x': -14, 'y': 1, 'radius': 0.3}}
    world = World({'preset': 'semi_truck', 'rate': 20, 'initial.hitch_angle': -0.05, **post})
    for _ in range(50):
        state = world.step(speed=-2.5, steering_angle=0.1)
        assert state.collided == (gap_of(world, world.agents[0]) < 0.002)
    assert state.collided


@pytest.mark.parametrize(('y', 'start', 'count'), [(0.2, 3, 1), (0.31, 3, 0), (0, 0, 0)])
def test_vehicles_that_meet_in_an_empty_world_say_so_once(y, start, count):
    other = {'b.initial': {'x': start, 'y': y, 'yaw': math.pi * (start > 0)}}
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter('always')
        world = World({**CAR, 'vehicles': ['a', 'b'], **other})
        states = [*drive(world, 1, speed=7)]
        states += drive(world, 1, speed=-7 if start else 0)
    assert not any(state.collided for state in states)
    assert ['a: passes through the vehicle b' in str(w.message) for w in said] == [True] * count


def test_a_controller_may_edit_its_scan_and_nobody_else_sees_that():
    world = World({'preset': 'f1tenth', 'world.map': 'race_track'})
    state = world.step(speed=0)
    state.readings.scan.ranges[:] = 0
    assert not state.readings.scan.ranges.any()
    for later in world.state, world.step():
        assert later.readings.scan.ranges.min() > 0
    assert world.agents[0].sensors.scan.ranges.min() > 0


def test_a_batch_controller_may_edit_its_state_and_reuse_its_commands():
    values, speeds = {'preset': 'f1tenth', 'initial.y': np.zeros(2)}, np.zeros(2)

    def careless(time, state):
        for array in state.y, state.readings.odometry.y:
            array += 1
        speeds[:] = time
        return {'speed': speeds}

    run = simulate(values, careless, 1)
    assert not run.y.any()
    assert run.x[0] == approx(simulate('f1tenth', lambda time, state: {'speed': time}, 1).x)


def test_a_lidar_sees_its_own_trailer_as_it_swings():
    lidar = {'rate': 10, 'x': 3, 'beams': 4}
    values = {'preset': 'semi_truck', 'lidar': lidar, 'trailer.drawbar': 1.0}
    behind, right, ahead, left = World(values).state.readings.scan.ranges
    assert (behind, right, ahead, left) == (approx(4), math.inf, math.inf, math.inf)
    # At a right angle its body lies beside the hitch, from 1 m to the left on.
    lidar = {**lidar, 'x': 0.5}
    angles = np.array([0, -math.pi / 2 + 1e-6])
    world = World({**values, 'lidar': lidar, 'initial.hitch_angle': angles})
    expected = np.array([[1.5, math.inf, math.inf, math.inf], [math.inf, math.inf, math.inf, 1]])
    assert world.state.readings.scan.ranges == approx(expected, abs=1e-5)
    assert world.scan((5.0, 5.0, 1.0)) == approx(expected, abs=1e-5)


def test_a_crash_is_not_taken_for_braking_that_would_tip_the_car():
    values = {'preset': 'f1tenth', 'model': 'pacejka_bicycle', 'initial.speed': 4, **WALL}
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter('always')
        simulate(values, {'speed': 4}, 0.5)
        drive(World(values), 0.5, speed=4)
    assert [each.category.__name__ for each in said] == ['CollisionNotice'] * 2
