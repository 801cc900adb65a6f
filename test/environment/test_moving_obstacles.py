"""Obstacles with routes: where they go, what they do in contact, and what a run keeps of them."""

import math
import pickle

import numpy as np
import pytest
from pytest import approx
from references import distance_between

from vehicle_sim import UserError, World, animate, load_config, plot_run, simulate
from vehicle_sim.analysis.clearance import min_clearance
from vehicle_sim.simulation.history import TrafficHistory, moving_gaps, moving_obstacles_at
from vehicle_sim.simulation.recording import Recorder
from vehicle_sim.simulation.run_files import read_runs

# The body is 0.6 by 0.4 m, about base_link.
ROBOT = {'model': 'omnidirectional', 'vehicle': {'wheelbase': 0.3, 'length': 0.6, 'width': 0.4}}
PERSON, CART = {'radius': 0.2, 'speed': 1}, {'length': 1, 'width': 0.4, 'speed': 1}


def having(**obstacles):
    return {**ROBOT, 'world.obstacles': obstacles}


def poses_at(run, *times):
    shapes = (moving_obstacles_at(run, run.row_at(time))['it'] for time in times)
    return np.array([(shape.x, shape.y, shape.yaw) for shape in shapes])


def blames(run):
    return [(each.other.name, each.drove_into, each.was_hit) for each in run.contacts]


@pytest.mark.parametrize(
    ('more', 'expected'),
    [
        ({}, [(2, 5, 0), (3, 6, math.pi / 2), (3, 9, math.pi / 2)]),
        ({'start_time': 3}, [(0, 5, 0), (1, 5, 0), (3, 8.5, math.pi / 2)]),
        ({'repeat': 'shuttle'}, [(2, 5, 0), (3, 6, math.pi / 2), (3, 6.5, -math.pi / 2)]),
        ({'repeat': 'loop'}, [(2, 5, 0), (3, 6, math.pi / 2), (1.5, 7, math.atan2(-4, -3))]),
        (
            {'route': [0, 5, 3, 5, 3, 9, 0, 5], 'speed': 2},
            [(3, 6, math.pi / 2), (2.4, 8.2, math.atan2(-4, -3)), (3, 9, math.atan2(-4, -3))],
        ),
    ],
)
def test_an_obstacle_follows_its_route_facing_ahead(more, expected):
    run = simulate(having(it={**CART, 'route': [0, 5, 3, 5, 3, 9], **more}), {'speed': 0}, 10)
    assert poses_at(run, 2, 4, 9.5) == approx(np.array(expected))


def test_a_route_file_is_found_beside_its_parameters_and_gives_speeds(tmp_path):
    (tmp_path / 'line.csv').write_text('x,y,speed\n0,5,1\n2,5,1\n2,5,1\n8,5,5\n')
    (tmp_path / 'race.yaml').write_text(
        '/**: {ros__parameters: {world.obstacles.it: {radius: 0.2, route: line.csv}}}'
    )
    slower = {3.0: {'world.obstacles.it.speed': 1}, 4.0: {'world.obstacles.it.speed': 0}}
    run = simulate(tmp_path / 'race.yaml', {'speed': 0}, 5, events=slower)
    assert poses_at(run, 1, 2.5, 3, 3.5, 5)[:, 0] == approx([1, 3.5, 5, 5.5, 6])


@pytest.mark.parametrize('speed', [0.5, 2])
def test_it_sets_off_when_a_vehicle_is_near_whatever_its_pace(speed):
    walker = {**PERSON, 'route': [6, 3, 6, 9], 'start_distance': 5}
    run = simulate(having(it=walker), {'speed': speed}, 5)
    assert poses_at(run, 1.9 / speed, 2 / speed + 1)[:, 1] == approx([3, 4], abs=0.011)


@pytest.mark.parametrize(('speed', 'rate'), [(1, 100), (200, 100), (200, 1)])
@pytest.mark.parametrize('collisions', ['stop', 'report'])
def test_it_waits_in_contact_and_goes_on_when_the_way_is_clear(speed, rate, collisions):
    walker = {**PERSON, 'speed': speed, 'route': [0, 1.4, 0, -3]}
    values = {**having(it=walker), 'rate': rate, 'world.collisions': collisions}
    run = simulate(values, {'time': [0, 3, 4], 'speed': [0, 2, 0]}, 8)
    assert poses_at(run, 2, 3, 8)[:, 1] == approx([0.4, 0.4, -3], abs=1e-4)
    assert (run.x[-1], run.y[-1]) == approx((2, 0))
    assert blames(run) == [('it', False, True)]
    assert run.collided[[0, 2 * rate, -1]].tolist() == [False, True, False]
    assert moving_gaps(run)[[0, 2 * rate]] == approx([1, 0], abs=1e-4)
    assert min_clearance(run) == math.inf
    assert len(run.route_marks) < 40


@pytest.mark.parametrize(
    ('route', 'speed', 'expected'),
    [
        ([2, 0, 9, 0], 2, [('it', True, False)]),
        ([3, 0, -9, 0], 1, [('it', True, True)]),
        ([-1, 0, 9, 0], 0.5, [('it', False, True)]),
        ([1.5, 1.9, 1.5, -9], 1, [('it', False, True)]),
        ([2, 1.5, 2, -9], 1, [('it', True, False)]),
    ],
)
def test_a_contact_says_who_was_moving_toward_the_other(route, speed, expected):
    run = simulate(having(it={**PERSON, 'route': route}), {'speed': speed}, 3)
    assert blames(run)[:1] == expected
    assert expected[0][1] or run.x[-1] == approx(3 * speed)


def test_driving_into_one_that_waits_in_contact_is_a_collision_too():
    values = having(it={**PERSON, 'route': [1, 0, -9, 0]})
    run = simulate(values, {'time': [0, 1, 2], 'speed': [0, 1, 1]})
    assert blames(run) == [('it', False, True), ('it', True, False)]
    assert run.x.max() < 1e-4


def test_a_fast_obstacle_goes_around_its_corners_within_one_step():
    around = {**PERSON, 'speed': 100, 'route': [-2, 0, -2, 2, 2, 2, 2, 0]}
    through = {**PERSON, 'speed': 100, 'route': [-2, 2, 0, 0, 2, 2]}
    assert not simulate({**having(it=around), 'rate': 1}, {'speed': 0}, 2).contacts
    assert simulate({**having(it=through), 'rate': 1}, {'speed': 0}, 2).contacts


def test_a_long_obstacle_cannot_turn_into_a_vehicle_but_can_reverse_beside_it():
    route = [-3, 0.6, 0, 0.6]
    run = simulate(having(it={**CART, 'route': [*route, 0, 5]}), {'speed': 0}, 4)
    assert blames(run) == [('it', False, True)]
    assert 0 < moving_gaps(run)[-1] < 0.002
    shuttle = having(it={**CART, 'route': route, 'repeat': 'shuttle'})
    assert not simulate(shuttle, {'speed': 0}, 13).contacts


@pytest.mark.parametrize('seed', range(4))
@pytest.mark.parametrize('rate', [3, 25])
def test_nothing_ever_overlaps_and_a_run_has_each_obstacle_where_it_was(seed, rate):
    rng = np.random.default_rng(seed)
    obstacles = {
        f'o{index}': {
            **(CART if index % 2 else PERSON),
            'route': [3, index, *rng.uniform(-1.5, 1.5, 6)],
            'speed': rng.uniform(0.5, 4),
            'repeat': rng.choice(['loop', 'shuttle']),
        }
        for index in range(4)
    }
    fleet = {'vehicles': ['a', 'b'], 'b': {'initial.y': 1, 'vehicle.radius': 0.2}, 'rate': rate}
    world, seen = World({**having(**obstacles), **fleet}), []
    recorder = Recorder(world, world['a'])
    for step in range(70):
        for agent in world.agents if step % 5 == 0 else ():
            x, y = -0.3 * np.array(agent.state.pose[:2]) + rng.uniform(-1, 1, 2)
            agent.command(speed=x, lateral_speed=y, yaw_rate=rng.uniform(-0.3, 0.3))
        world.advance()
        recorder.record_step()
        seen.append(world.moving_obstacles)
    run = recorder.run()
    history, gaps = TrafficHistory(run), moving_gaps(run)
    for row, shapes in enumerate(seen, 1):
        outline = world['a'].outlines(run.state_at(row))[0]
        assert gaps[row] + 1e-6 > 0
        assert gaps[row] == approx(distance_between(outline, list(shapes.values())), abs=1e-6)
        for name, shape in history.at(row).items():
            assert shape[:2] == approx(shapes[name][:2], abs=1e-9)
    assert run.contacts


def test_a_lidar_sees_it_where_it_was_when_the_scan_was_taken():
    lidar = {'rate': 100, 'beams': 1, 'angle_min': 0, 'delay': 0.1}
    world = World({**having(it={**CART, 'route': [5, 0, 9, 0]}), 'lidar': lidar})
    states = [world.step() for _ in range(100)]
    assert [states[k].readings.scan.ranges[0] for k in (49, 99)] == approx([4.9, 5.4])
    assert world.scan((0, 0, 0)) == approx([5.5])
    assert world.moving_obstacles['it'].x == approx(6)


def test_each_vehicle_of_a_batch_holds_up_its_own_obstacles():
    values = {**having(it={**PERSON, 'route': [1, 2, 1, -9]}), 'lidar.rate': 10}
    speeds, scans = np.array([0, 0.5, 3]), []

    def stop_at_one(speed):
        def controller(time, state):
            scans.append(state.readings.scan.ranges)
            return {'speed': speed * (time < 2) + 0 * state.x}

        return controller

    batch = simulate(values, stop_at_one(speeds), 3)
    last_scans = scans[-1]
    for index, speed in enumerate(speeds):
        alone = simulate(values, stop_at_one(speed), 3)
        assert batch[index].contacts == alone.contacts
        assert moving_gaps(batch[index]) == approx(moving_gaps(alone))
        assert last_scans[index] == approx(scans[-1])
    assert [len(batch[index].contacts) for index in range(3)] == [0, 1, 0]


def test_a_reset_puts_it_back_and_other_changes_do_not():
    world = World(having(it={**PERSON, 'route': [0, 1, 0, -9], 'start_time': 0.105}))

    def places():
        return [world.step() and world.moving_obstacles['it'].y for _ in range(100)]

    first = places()
    world.change({'world.obstacles': {'crate': {'x': 5, 'radius': 1}, 'it.radius': 0.1}})
    assert world.moving_obstacles['it'].y == first[-1]
    world.change({'world.obstacles.it.radius': 0.2})
    world.reset()
    assert places() == first


def test_events_add_reroute_and_remove_it():
    events = {
        1.0: {'world.obstacles.it': {**PERSON, 'route': [0, 5, 9, 5]}},
        2.0: {'world.obstacles.it.route': [0, 7, 0, 9]},
        3.0: {'world.obstacles.it': None},
    }
    run = simulate(ROBOT, {'speed': 0}, 4, events=events)
    assert poses_at(run, 1.5, 2, 2.5)[:, :2] == approx(np.array([(0.5, 5), (1, 5), (0, 7.5)]))
    assert moving_gaps(run)[[50, 350]].tolist() == [math.inf] * 2


def test_a_run_file_and_a_pickle_keep_it_all_and_it_is_drawn(tmp_path):
    late = {**CART, 'route': [3, 2, 3, -2], 'start_distance': 2.5}
    config = load_config(having(it={**PERSON, 'route': [0, 1, 0, -3]}, late=late))
    run = simulate(config, {'time': [0, 1, 4], 'speed': [0, 1, 1]})
    run.write_csv(tmp_path / 'run.csv', with_parameters=True)
    for other in *read_runs(tmp_path / 'run.csv'), pickle.loads(pickle.dumps(run)):
        assert other.config == config
        assert blames(other) == blames(run) != []
        assert moving_gaps(other) == approx(moving_gaps(run), abs=1e-9)
    traces = [
        line for line in plot_run(tmp_path / 'run.csv').axes[0].lines if line.get_ls() == ':'
    ]
    assert [line.get_ydata()[0] for line in traces] == [1, 2]
    animate(run.first_rows(20), tmp_path / 'run.gif')


@pytest.mark.parametrize(
    ('obstacle', 'cause'),
    [
        ({'route': [0, 1, 2]}, r'\[x0, y0, x1, y1'),
        ({'route': [0, 1, 2, math.nan]}, r'\[x0, y0, x1, y1'),
        ({'route': [0, 1, 0, 1], 'speed': 1}, 'two different points'),
        ({'route': [0, 1, 2, 3]}, "set the obstacle's speed"),
        ({'route': 'nowhere.csv'}, 'it.route: nowhere.csv: No such file'),
        ({'speed': 1}, 'speed makes no difference without a route'),
    ],
)
def test_a_wrong_route_is_named_at_the_start_and_changes_nothing_later(obstacle, cause):
    wrong = {'world.obstacles.it': {'radius': 1, **obstacle}}
    world = World()
    for attempt in World, world.change, lambda changes: World(None, {5.0: changes}):
        with pytest.raises(UserError, match=cause):
            attempt(wrong)
    assert not world.settings.given


def test_an_obstacle_with_a_route_cannot_be_put_somewhere():
    world = World(having(it={**PERSON, 'route': '[[0, 5], [9, 5]]'}))
    with pytest.raises(UserError, match='while it has a route'):
        world.change({'world.obstacles.it.x': 3})
    world.change({'world.obstacles.it': {'route': '', 'x': 3}})
    assert (world.moving_obstacles, world.environment.obstacles['it'].x) == ({}, 3)


def test_a_turning_obstacle_keeps_up_with_a_vehicle_that_creeps_away():
    values = {**having(it={**CART, 'route': [-3, 0.6, 0, 0.6, 0, 5]}), 'rate': 5}
    run = simulate(values, {'time': [0, 4, 6], 'speed': 0, 'lateral_speed': [0, -0.02, -0.02]})
    assert blames(run) == [('it', False, True)]
    assert moving_gaps(run)[run.time >= 3].max() < 0.002


@pytest.mark.parametrize('rate', [20, 1000])
@pytest.mark.parametrize(
    ('collisions', 'last_speed', 'is_blamed'),
    [('stop', 0, False), ('report', 0, False), ('stop', 0.01, True), ('report', 0.03, True)],
)
def test_a_vehicle_whose_speed_is_dying_away_is_not_blamed(
    collisions, rate, last_speed, is_blamed
):
    values = having(it={**PERSON, 'route': [4, 0, -4, 0]})
    values |= {'drive.time_constant': 0.3, 'rate': rate, 'world.collisions': collisions}
    run = simulate(values, {'time': [0, 1, 1.01, 5], 'speed': [0.5, 0.5, *[last_speed] * 2]}, 5)
    assert run.contacts[0].was_hit and run.vx[run.row_at(run.contacts[0].time) - 1] > 0
    assert any(each.drove_into for each in run.contacts) == is_blamed


def test_a_vehicle_that_rolls_out_into_one_that_waits_is_blamed_however_slowly():
    values = having(it={**PERSON, 'route': [0.999, 0, 9, 0], 'start_time': 9})
    commands = {'time': [0, 1, 1.0001, 5], 'speed': [0.5, 0.5, 0, 0]}
    run = simulate({**values, 'drive.time_constant': 0.3}, commands, 5)
    assert run.vx[run.row_at(run.contacts[0].time) - 1] < 0.02
    assert blames(run) == [('it', True, False)]


def test_one_that_a_vehicle_has_held_up_does_not_pass_through_another_that_stands():
    values = {'vehicles': ['near', 'far'], 'near.initial.x': 2, 'far.initial.x': 5}
    values |= having(it={**PERSON, 'route': [0, 0, 9, 0]})
    world = World(values, notify=lambda *notice: None)
    for step in range(1500):
        world.step(speed=0.0, lateral_speed=float(step > 600))
    assert world.moving_obstacles['it'].x == approx(5 - 0.3 - 0.2, abs=0.001)


class NothingKept(dict):
    def __setitem__(self, key, value):
        pass


@pytest.mark.parametrize('seed', range(6))
def test_a_stuck_vehicle_does_what_it_would_if_it_were_checked_in_every_step(seed):
    random = np.random.default_rng(seed)
    walker = {'radius': 0.3, 'speed': 0.7, 'repeat': 'shuttle'}
    room = {f'p{k}': {**walker, 'route': random.uniform(-2, 2, 6).tolist()} for k in range(3)}
    for k, place in enumerate([2, 2j, -2, -2j]):
        sizes = {'length': 0.2, 'width': 4, 'yaw': k * math.pi / 2}
        room[f'wall{k}'] = {'x': place.real, 'y': place.imag, **sizes}
    values = {'rate': 20, 'vehicles': ['a', 'b'], 'a.initial.x': -1, 'b.initial.x': 1}
    quick, checked = (World(having(**room) | values, notify=lambda *n: None) for _ in range(2))
    checked._scene._colliding._impacts._stuck = NothingKept()
    stuck_steps = 0
    for step in range(400):
        commands = random.choice([-1.0, 0.0, 1.0], (2, 3)).tolist()
        for world in quick, checked:
            for agent, (ahead, left, turn) in zip(world.agents, commands, strict=True):
                if step % 50 == 0:
                    agent.command(speed=ahead, lateral_speed=left, yaw_rate=turn / 3)
            world.advance()
        assert [a.state for a in quick.agents] == [a.state for a in checked.agents]
        assert quick.moving_obstacles == checked.moving_obstacles
        stuck_steps += bool(quick._scene._colliding._impacts._stuck)
    assert [a.contacts for a in quick.agents] == [a.contacts for a in checked.agents]
    assert stuck_steps > 20
