import math
from types import SimpleNamespace

import pytest
from bench import PAUSED, PLAYING, QUITTING, STOPPED, motion, nanoseconds, twist, yaw_of
from geometry_msgs.msg import Vector3
from pytest import approx
from rclpy.parameter import Parameter
from sensor_msgs.msg import Imu
from simulation_interfaces import srv
from simulation_interfaces.msg import (
    Bounds,
    EntityFilters,
    EntityState,
    SimulatorFeatures,
    TagsFilter,
)

from vehicle_sim import UserError
from vehicle_sim.ros.node import make_node
from vehicle_sim.ros.runner import Runner
from vehicle_sim.ros.services import obstacles
from vehicle_sim.ros.services.entities import EntityServices
from vehicle_sim.ros.services.parameters import NodeParameters

UNSUPPORTED, OK, NOT_FOUND, FAILED = 0, 1, 2, 4


def state_of(bench, entity='vehicle'):
    return bench.call(srv.GetEntityState, entity=entity).state


def test_states_change_as_the_specification_says(bench):
    simulator = bench.start('clock.mode:=publish', 'initial.speed:=1', 'command_timeout:=0')
    assert (
        SimulatorFeatures.SIMULATION_RESET_TIME
        in bench.call(srv.GetSimulatorFeatures).features.features
    )
    refusal = bench.call(srv.StepSimulation).result
    assert (refusal.result, 'must be paused' in refusal.error_message) == (FAILED, True)
    assert [bench.set_state(each) for each in (PLAYING, 5, PAUSED)] == [101, 103, OK]
    before = state_of(bench)
    assert bench.call(srv.StepSimulation, steps=2**60).result.result == FAILED
    bench.step(25)
    assert nanoseconds(state_of(bench)) - nanoseconds(before) == 250_000_000
    assert state_of(bench).pose.position.x - before.pose.position.x == approx(0.25)
    assert [bench.set_state(each) for each in (STOPPED, PAUSED)] == [OK, 103]
    assert bench.call(srv.GetSimulationState).state.state == STOPPED
    assert (nanoseconds(state_of(bench)), state_of(bench).pose.position.x) == (0, 0)
    assert bench.set_state(PLAYING) == OK
    bench.wait(lambda: state_of(bench).pose.position.x > 0)
    assert bench.set_state(QUITTING) == OK
    assert simulator.finish() == 0


def test_on_the_wall_clock_time_never_runs_backwards(bench):
    bench.start('initial.speed:=1', 'command_timeout:=0')
    odometry = bench.record()
    bench.more(odometry, 1)
    assert bench.call(srv.ResetSimulation, scope=1).result.result == UNSUPPORTED
    assert bench.set_state(PAUSED) == bench.call(srv.ResetSimulation).result.result == OK
    bench.step(100)
    assert state_of(bench).pose.position.x == approx(1)
    bench.set_state(PLAYING)
    bench.wait(lambda: motion(odometry[-1])[0] > 1.1)
    stamps = [nanoseconds(each) for each in odometry]
    assert stamps == sorted(set(stamps))


def test_a_replay_after_a_reset_equals_the_first_run_noise_included(bench):
    bench.start_paused('preset:=noisy_f1tenth', 'steering.delay:=0.1', 'initial.speed:=2')
    odometry, imu = bench.record(), bench.record('imu/data', Imu)
    bench.connect(odometry, imu)

    def play():
        bench.step(80)
        bench.wait(
            lambda: all(each and nanoseconds(each[-1]) == 8 * 10**8 for each in (odometry, imu))
        )
        return odometry[-80:], imu[-80:]

    fresh = play()
    # At speed, and with a command on its way through the delays.
    bench.command_paused('cmd_vel', twist(3, 1))
    bench.step(5)
    assert bench.call(srv.ResetSimulation).result.result == OK
    bench.wait(lambda: nanoseconds(odometry[-1]) == nanoseconds(imu[-1]) == 0)
    assert play() == fresh
    assert motion(fresh[0][20])[3] != 2


def test_time_and_state_can_be_reset_apart(bench):
    bench.start_paused('initial.speed:=1')
    for scope, expected in ((1, (0, 0.1)), (2, (10**8, 0)), (4, (2 * 10**8, 0.1))):
        bench.step(10)
        assert bench.call(srv.ResetSimulation, scope=scope).result.result == OK
        assert (nanoseconds(state_of(bench)), state_of(bench).pose.position.x) == approx(expected)


def test_an_entitys_twist_is_in_the_world_frame_and_a_bad_state_changes_nothing(bench):
    bench.start_paused()

    def place(entity='vehicle', frame='', x=3.0, w=0.5**0.5, velocity=(0.0, 2.0)):
        state = EntityState()
        state.header.frame_id, state.pose.position.x = frame, x
        state.pose.orientation.z = state.pose.orientation.w = w
        state.twist.linear.x, state.twist.linear.y = velocity
        result = bench.call(srv.SetEntityState, entity=entity, state=state).result
        assert bool(result.error_message) == (result.result != OK)
        return result.result

    before = state_of(bench)
    assert (
        place(entity='bus')
        == bench.call(srv.GetEntityState, entity='bus').result.result
        == NOT_FOUND
    )
    assert place(x=math.nan) == place(w=0.0) == 101
    assert (
        place(frame='moon')
        == place(velocity=(math.nan, 0.0))
        == place(velocity=(2.0, 0.0))
        == FAILED
    )
    assert state_of(bench) == before
    assert place() == OK
    bench.step(10)
    after = state_of(bench)
    assert (
        after.pose.position.x,
        after.pose.position.y,
        yaw_of(after.pose.orientation),
    ) == approx((3, 0.2, math.pi / 2))
    assert (after.twist.linear.x, after.twist.linear.y) == approx((0, 2))


def test_several_vehicles_are_listed_filtered_and_driven_apart(bench):
    bench.start(
        'vehicles:=[car1,car2,robot]', 'robot.model:=differential_drive', 'car2.initial.y:=10'
    )

    def find(**filters):
        answer = bench.call(srv.GetEntitiesStates, filters=EntityFilters(**filters))
        assert len(answer.states) == len(answer.entities)
        return answer.entities if answer.result.result == OK else answer.result.result

    assert bench.call(srv.GetEntities).entities == ['car1', 'car2', 'robot']
    assert find(filter='^car[[:digit:]]') == ['car1', 'car2']
    assert find(
        bounds=Bounds(type=Bounds.TYPE_SPHERE, points=[Vector3(y=8.0), Vector3(x=1.5)])
    ) == ['car2']
    assert (find(filter='('), find(tags=TagsFilter(tags=['red']))) == (FAILED, UNSUPPORTED)

    robot, car = bench.record('robot/odom'), bench.record('car2/odom')
    assert bench.set_parameter('robot.drive.max_yaw_rate', 0.5).successful
    bench.keep_sending('robot/cmd_vel', twist(0, 1))
    bench.wait(lambda: car and robot and motion(robot[-1])[5] == 0.5)
    assert (robot[-1].header.frame_id, car[-1].child_frame_id) == ('robot/odom', 'car2/base_link')
    assert motion(car[-1]) == (0, 10, 0, 0, 0, 0)
    assert (nanoseconds(robot[-1]) - nanoseconds(car[0])) % 10**7 == 0


def test_a_request_that_sets_neither_pose_nor_twist_changes_nothing(bench):
    """Version 2 of the interface has these flags, which the tested distributions lack."""
    node = make_node(
        context=bench.context, parameter_overrides=[Parameter('initial.x', value=3.0)]
    )
    runner = Runner(node, NodeParameters(node).fleet)
    request = SimpleNamespace(
        entity='vehicle', state=EntityState(), set_pose=False, set_twist=False
    )
    with pytest.raises(UserError, match='neither set_pose nor set_twist'):
        EntityServices(runner).set_entity_state(request, srv.SetEntityState.Response())
    assert (runner.world.state.x, runner.world.agents[0].placements) == (3, 0)
    node.destroy_node()


def test_spawning_takes_the_resource_field_of_version_2(bench, monkeypatch):
    def spawnable(description):
        resource = SimpleNamespace(uri='', resource_string='')
        return SimpleNamespace(description=description, entity_resource=resource)

    monkeypatch.setattr(obstacles, 'Spawnable', spawnable)
    node = make_node(context=bench.context)
    runner = Runner(node, NodeParameters(node).fleet)
    services, offered = obstacles.ObstacleServices(runner, []), SimpleNamespace(spawnables=[])
    services.get_spawnables(None, offered)
    for each in offered.spawnables:
        request = SimpleNamespace(
            name=each.entity_resource.uri,
            allow_renaming=False,
            entity_resource=each.entity_resource,
            initial_pose=srv.SpawnEntity.Request().initial_pose,
        )
        request.initial_pose.pose.position.x = 10.0
        services.spawn_entity(request, srv.SpawnEntity.Response())
    assert runner.world.environment.obstacles.keys() == {'box', 'circle'}
    node.destroy_node()
