"""A reset gives exactly what a new world would, and compiles nothing."""

import numpy as np
import pytest
from pytest import approx

from vehicle_sim import UserError, World, load_config
from vehicle_sim.models.state import Velocity
from vehicle_sim.vehicle import kernels

VALUES = {
    'preset': 'noisy_f1tenth',
    'world': {'map': 'race_track', 'obstacles.crate': {'x': 1.5, 'radius': 0.2}},
    'lidar': {'beams': 20, 'dropout': 0.2},
    'gnss.rate': 10,
    'imu.rate': 30,
    'noise': {'lidar': 0.01, 'gnss': 1.0},
}
EVENTS = {
    0.1: {'vehicle.mass': 5.0, 'world.obstacles.crate.x': 1.0},
    0.2: {'road_friction': 0.5, 'world.zones.ice': {'radius': 9, 'friction': 0.5}},
    0.7: {'world.obstacles.crate': None},
}


def episode(world):
    """All that can be observed of a short drive."""
    seen = []
    for state in [world.state, *(world.step(speed=2, steering_angle=0.1) for _ in range(80))]:
        readings = state.readings
        seen.append((world.time, *state, state.contacts, readings.odometry, readings.imu))
        seen.append((readings.gnss, readings.scan.ranges))
    return seen


def forbid_compiling(monkeypatch):
    monkeypatch.setattr(kernels, 'compile_function', lambda *a, **k: pytest.fail('it compiled'))
    kernels._latest.clear()


@pytest.mark.parametrize('batch', [{}, {'vehicle.cg_height': np.array([0.05, 0.1])}])
def test_a_seed_and_a_pose_give_what_a_new_world_would(monkeypatch, batch):
    start = {'seed': 7, 'initial': {'x': 0.1, 'y': -0.1, 'yaw': 0.2}}
    expected = episode(World(load_config({**VALUES, **batch}, start), EVENTS))
    world = World({**VALUES, **batch}, EVENTS)
    first = episode(world)
    assert world.state.contacts
    forbid_compiling(monkeypatch)
    assert np.all(world.reset(seed=7, pose=(0.1, -0.1, 0.2)).y == -0.1)
    np.testing.assert_equal(episode(world), expected)
    world.reset()
    np.testing.assert_equal(episode(world), first)


def test_changes_outlast_a_reset_and_events_do_not():
    world = World(VALUES, EVENTS)
    for _ in range(30):
        world.step()
    lasting = {'drive.max_speed': 1.0, 'road_friction': 0.5, 'world.obstacles.crate.y': 0.1}
    world.change({**lasting, 'world.zones.ice.x': 1.0})
    world.reset()
    assert not world.environment.zones
    np.testing.assert_equal(episode(world), episode(World(load_config(VALUES, lasting), EVENTS)))


def test_a_reset_of_time_alone_undoes_the_events_and_leaves_the_vehicle():
    world = World(VALUES, EVENTS)
    episode(world)
    x = world.state.x
    world.reset(vehicles=False)
    assert (world.time, world.state.x, world.agents[0].config.vehicle.mass) == (0, x, 3.74)
    assert world.environment.obstacles['crate'].x == 1.5


def test_each_vehicle_of_a_batch_or_a_fleet_can_have_its_own_start():
    seeds, ys = np.array([3, 4]), np.array([0.0, 0.3])
    world = World(VALUES)
    world.reset(seed=seeds, pose=(0, ys, 0))
    np.testing.assert_equal(
        episode(world), episode(World({**VALUES, 'seed': seeds, 'initial.y': ys}))
    )
    fleet = World('fleet')
    fleet.reset(pose={'rover': (1, 2, 9)})
    assert [agent.state.pose for agent in fleet.agents] == [(0, 0, 0), (1, 2, 9), (0, 5, 0)]


@pytest.mark.parametrize(
    'bad',
    [
        {'seed': -1},
        {'pose': (0, 0)},
        {'pose': (0, np.nan, 0)},
        {'pose': (np.zeros(2), np.zeros(3), 0)},
        {'pose': {'nobody': (0, 0, 0)}},
        {'seed': 1, 'vehicles': False},
    ],
)
def test_a_bad_reset_is_refused_and_resets_nothing(bad):
    world = World()
    world.step(speed=1)
    with pytest.raises(UserError):
        world.reset(**bad)
    assert (world.time, world.state.x) == approx((0.01, 0.01))


@pytest.mark.parametrize('model', ['kinematic_bicycle', 'tractor_trailer', 'pacejka_bicycle'])
def test_a_batch_can_be_placed(model):
    wall = {'world.obstacles.wall': {'x': 9, 'length': 1, 'width': 9}}
    world = World({'preset': 'f1tenth', 'model': model, **wall})
    world.step(speed=np.array([1.0, 2.0]))
    (agent,) = world.agents
    agent.place((np.array([1.0, 9.0]), 2, 0), Velocity(np.array([1.0, 0.0]), 0.0, 0.0))
    assert world.state.collided.tolist() == [0, 1]
    assert world.state.vx.tolist() == [1, 0]
    agent.place((3, 0, 0))
    assert world.step(speed=0).x == approx([3, 3])
    with pytest.raises(UserError, match='one for each of the 2 vehicles'):
        agent.place((np.zeros(3), 0, 0))
