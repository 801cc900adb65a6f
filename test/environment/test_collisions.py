import itertools
import math
import re
import warnings

import numpy as np
import pytest
from PIL import Image
from references import distance_between

from vehicle_sim import SimulationWarning, World, load_config, simulate
from vehicle_sim.models import MODELS
from vehicle_sim.models.links import Pose

# The body is 0.6 by 0.3 m, and its front is 0.45 m ahead of base_link.
CAR = {'vehicle': {'wheelbase': 0.3, 'length': 0.6, 'width': 0.3}}
WALL = {'world.obstacles.wall': {'x': 3.005, 'length': 0.01, 'width': 50}}
TOUCHING = 3 - 0.45


def drive(world, seconds, **commands):
    return [world.step(**commands) for _ in range(round(seconds * world.settings.rate))]


def listen(values):
    said = []
    return World(values, notify=lambda agent, text: said.append((agent.name, text))), said


@pytest.fixture
def thin_wall(tmp_path):
    """A map with a wall of one cell at x = 3."""
    Image.new('L', (1, 2000)).save(tmp_path / 'wall.pgm')
    (tmp_path / 'wall.yaml').write_text(
        '{image: wall.pgm, resolution: 0.01, origin: [3, -10, 0], negate: 0, '
        'occupied_thresh: 0.65, free_thresh: 0.2}'
    )
    return {'world.map': tmp_path / 'wall.yaml'}


@pytest.mark.parametrize(('speed', 'rate'), [(1, 100), (150, 100), (150, 1), (3, 5000)])
def test_a_car_stops_at_a_thin_wall_says_so_and_backs_away(thin_wall, speed, rate):
    world, said = listen({**CAR, **thin_wall, 'rate': rate})
    while not (state := world.step(speed=speed)).collided:
        assert state.x <= TOUCHING
    pushing = [world.step() for _ in range(20)]
    assert all(each.collided and each.vx == 0 and each.x == state.x for each in pushing)
    assert state.x == pytest.approx(TOUCHING, abs=1e-4)
    assert [text for _, text in said] == [
        f'collided with a wall at x 2.55, y 0.00 and {speed:.2f} m/s, '
        'and stopped; it can back away'
    ]
    state = drive(world, 1, speed=-0.5)[-1]
    assert (state.x, state.collided) == (pytest.approx(TOUCHING - 0.5, abs=1e-4), 0)


@pytest.mark.parametrize('model', MODELS)
def test_no_commands_take_any_model_into_anything(model):
    posts = {f'p{i}': {'x': math.cos(i), 'y': math.sin(i), 'radius': 0.05} for i in range(2, 5)}
    values = {'model': model, 'world': {'map': 'office', 'obstacles': posts}, 'rate': 20}
    sizes = {'preset': 'f1tenth', 'initial.x': 1.0, 'initial.y': 0.8, 'initial.yaw': 1}
    world, rng, hits = World({**values, **sizes}), np.random.default_rng(1), 0
    (agent,) = world.agents
    turning = 'steering_angle' if 'steering_angle' in agent.model.commands else 'yaw_rate'
    for _ in range(25):
        commands = {'speed': rng.uniform(-3, 3), turning: rng.uniform(-0.5, 0.5)}
        for state in drive(world, 1, **commands)[::4]:
            assert not world.environment.overlapped(agent.outlines(state))
            hits += state.collided
    assert hits > 5


@pytest.mark.parametrize('rate', [2, 50])
def test_a_trailer_collides_too(rate):
    """Its wheels cut the corner that the tractor takes well clear of a post."""
    post = {'world.obstacles.post': {'x': 9.5, 'y': 12, 'radius': 0.3}}
    world = World({'preset': 'semi_truck', 'rate': rate, **post})
    state = drive(world, 15, speed=3, steering_angle=0.3)[-1]
    tractor, trailer = world.agents[0].outlines(state)
    assert state.collided
    assert world.environment.clearance([tractor]) > 0.5
    assert 0 < world.environment.clearance([trailer]) < 0.002
    assert not drive(world, 2, speed=-1)[-1].collided


def test_a_gap_two_centimeters_wider_than_the_body_is_passed():
    sides = {n: {'x': 5, 'y': y, 'length': 6, 'width': 1} for n, y in (('a', 0.66), ('b', -0.66))}
    run = simulate({**CAR, 'world.obstacles': sides}, {'speed': [5]}, 2)
    assert run.x[-1] == pytest.approx(10)
    assert not run.collided.any()


def test_open_loop_closed_loop_and_batch_agree():
    speeds = np.array([0.5, 2.0, 3.0])
    values = {**CAR, **WALL, 'drive.max_acceleration': 5}
    commands = {'speed': speeds, 'steering_angle': 0.02}
    batch = simulate(values, lambda time, state: commands, 2)
    assert batch.collided[:, -1].tolist() == [False, True, True]
    scheduled = simulate(values, {'speed': speeds[:, None], 'steering_angle': [0.02]}, 2)
    for index, speed in enumerate(speeds):
        alone = simulate(values, {'speed': [speed], 'steering_angle': [0.02]}, 2)
        for run in batch[index], scheduled[index]:
            assert run.collided.tolist() == alone.collided.tolist()
            assert run.x == pytest.approx(alone.x, abs=1e-9)


def test_each_body_of_a_batch_has_its_own_size():
    values = {**CAR, **WALL, 'vehicle.length': np.array([0.4, 1.0])}
    assert simulate(values, {'speed': [4]}, 1).x[:, -1] == pytest.approx([2.65, 2.35], abs=1e-4)


def test_a_run_warns_with_the_time_and_gains_a_column():
    with pytest.warns(
        SimulationWarning, match='at 1.28 s, collided with the obstacle wall'
    ) as said:
        run = simulate({**CAR, **WALL}, {'speed': [2]}, 2)
    assert list(run.columns())[-2:] == ['ay', 'collided']
    assert run.time[run.collided][0] == pytest.approx(1.28)
    assert said[0].message.time == run.contacts[0].time == pytest.approx(1.28)


def test_report_only_tells():
    run = simulate({**CAR, **WALL, 'world.collisions': 'report'}, {'speed': [2]}, 2)
    assert run.x[-1] == pytest.approx(4)
    assert run.x[run.collided][[0, -1]] == pytest.approx([TOUCHING, 3.16], abs=0.021)
    fast = simulate({**CAR, **WALL, 'world.collisions': 'report'}, {'speed': [150]}, 0.1)
    assert fast.collided.tolist() == [False, False, True, *[False] * 8]


def test_a_start_inside_a_wall_names_a_free_pose_and_is_no_trap(thin_wall):
    values = {**CAR, **thin_wall, 'initial.x': 2.7}
    world, ((_, text),) = listen(values)
    assert 'inside a wall' in text
    assert world.state.collided
    pose = re.search(r'free pose nearby is x (\S+), y (\S+), yaw (\S+)', text).groups()
    names = 'initial.x', 'initial.y', 'initial.yaw'
    assert listen({**values, **dict(zip(names, map(float, pose), strict=True))})[1] == []
    assert not drive(world, 1, speed=-1)[-1].collided
    assert drive(world, 1, speed=2)[-1].x == pytest.approx(TOUCHING, abs=1e-4)


def test_a_vehicle_that_is_placed_starts_afresh():
    world, said = listen({**CAR, **WALL})
    assert drive(world, 1, speed=5)[-1].collided
    world.agents[0].place(Pose(4, 0, math.pi))
    assert not world.state.collided
    assert drive(world, 1, speed=5)[-1].x == pytest.approx(3.46, abs=1e-4)
    world.reset()
    assert not world.state.collided
    assert len(said) == 2


def test_events_add_move_and_remove_an_obstacle():
    events = {
        0.5: {'world.obstacles.Crate': {'x': 2, 'length': 1, 'width': 1}},
        2.0: {'world.obstacles.Crate.x': 3},
        4.0: {'world.obstacles.Crate.shape': 'none'},
        4.5: {'world.obstacles.Crate': None},
    }
    run = simulate(CAR, {'speed': [1]}, 5, events=events)
    assert run.x[[199, 399, 500]] == pytest.approx([1.05, 2.05, 3.05], abs=1e-4)
    assert run.collided[[199, 250, 399, 401]].tolist() == [True, False, True, False]


def test_far_from_everything_a_run_is_unchanged():
    commands = {'speed': [1], 'steering_angle': [0.3]}
    plain, walled = (simulate({**CAR, **more}, commands, 5) for more in ({}, WALL))
    assert all((plain[name] == walled[name]).all() for name in plain.columns())


def pair(**values):
    return {**CAR, 'vehicles': ['a', 'b'], 'b.initial.x': 3, **values}


def test_in_an_empty_world_vehicles_collide_only_on_request():
    assert drive(World(pair()), 1, speed=5)[-1].x == pytest.approx(5)
    world, said = listen(pair(**{'world.collisions': 'stop'}))
    assert drive(world, 1, speed=5)[-1].x == pytest.approx(2.4, abs=1e-4)
    assert world['b'].state.collided
    assert [(name, text[:27]) for name, text in said] == [
        ('a', 'collided with the vehicle b'),
        ('b', 'collided with the vehicle a'),
    ]
    # The one that was struck is free to go, though the other keeps pushing.
    world['b'].command(speed=6)
    drive(world, 1)
    assert world['b'].state.x == pytest.approx(9)
    assert not world.state.collided
    assert not world['b'].state.collided


def test_head_on_they_meet_in_the_middle_at_any_speed():
    world = World(pair(**{'world.collisions': 'stop', 'b.initial.yaw': math.pi, 'rate': 1}))
    world['b'].command(speed=100)
    assert world.step(speed=100).x == pytest.approx(1.05, abs=1e-4)
    assert world['b'].state.x == pytest.approx(1.95, abs=1e-4)


def test_a_follower_closer_than_one_step_hits_nothing():
    world = World(pair(**{'world.collisions': 'stop', 'b.initial.x': 0.62, 'rate': 10}))
    world['b'].command(speed=20)
    assert not any(state.collided for state in drive(world, 1, speed=20))


def test_vehicles_that_start_on_top_of_each_other_may_part():
    world, said = listen(pair(**{'world.collisions': 'stop', 'b.initial.x': 0}))
    assert 'they may part' in said[0][1]
    assert not any(state.collided for state in drive(world, 1, speed=2))
    assert drive(world, 2, speed=-2)[-1].x == pytest.approx(0.6, abs=1e-4)


@pytest.mark.parametrize('rate', [2, 20])
def test_a_crowd_never_overlaps(rate):
    names = [f'car{index}' for index in range(6)]
    starts = {f'{n}.initial': {'x': i % 3 - 1, 'y': i // 3, 'yaw': i} for i, n in enumerate(names)}
    values = {**CAR, **starts, 'vehicles': names, 'rate': rate, 'world.map': 'office'}
    world, rng, hits = World(values), np.random.default_rng(rate), set()
    for step in range(80):
        for agent in world.agents if step % 5 == 0 else ():
            agent.command(speed=rng.uniform(-2, 2), steering_angle=rng.uniform(-0.6, 0.6))
        world.advance()
        boxes = [agent.outlines(agent.state)[0] for agent in world.agents]
        assert not world.environment.overlapped(boxes)
        for one, other in itertools.combinations(boxes, 2):
            assert distance_between(one, [other]) > -1e-6
        hits |= {agent.touching.kind for agent in world.agents if agent.touching}
    assert 'vehicle' in hits


ICE = {'world.zones.ice': {'x': 60, 'length': 100, 'width': 500, 'friction': 0.25}}


def test_each_axle_feels_a_zone_when_it_gets_there():
    """Full braking shows the friction under the axles, which share the load equally."""
    body = {'cg_to_rear_axle': 1.34}
    values = {**ICE, 'model': 'pacejka_bicycle', 'vehicle': body, 'road_friction': 0.8}
    for x, share in ((0, 1), (8.5, 0.625), (11, 0.25)):
        start = {**values, 'initial': {'x': x, 'speed': 5}}
        run = simulate(start, {'speed': [0]}, 0.05)
        assert run.ax[-1] == pytest.approx(-9.81 * 0.8 * share, rel=0.01)


def test_a_zone_is_a_change_of_road_friction_alone_and_in_a_batch():
    values = {'model': 'pacejka_bicycle', 'initial.speed': 15}
    commands = {'time': [0, 2], 'speed': [15, 15], 'steering_angle': [0, 0.1]}
    icy = simulate(values, commands, 4, events={1.5: {'road_friction': 0.25}})
    assert simulate({**values, **ICE}, commands, 4).y == pytest.approx(icy.y, abs=1e-9)
    batch = simulate({**values, **ICE, 'initial.x': np.array([0, -200])}, commands, 4)
    assert batch.y[0] == pytest.approx(icy.y, abs=1e-6)
    assert batch.y[1] == pytest.approx(simulate(values, commands, 4).y, abs=1e-6)


def test_a_zone_that_is_removed_is_no_longer_felt():
    values = {'model': 'pacejka_bicycle', 'initial': {'x': 20, 'speed': 15}}
    run = simulate({**values, **ICE}, {'speed': [0]}, 1, events={0.5: {'world.zones.ice': None}})
    assert run.ax[[40, 60]] == pytest.approx([-9.81 / 4, -9.81], rel=0.01)


def test_a_model_without_friction_says_that_zones_do_nothing():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter('always')
        World(load_config(ICE))
    assert 'zones make no difference to kinematic_bicycle' in str(caught[0].message)
