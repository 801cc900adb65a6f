import sys

import pytest
from bench import NODE, motion, settings, twist
from pytest import approx
from rcl_interfaces.msg import Parameter as ParameterMessage
from rcl_interfaces.srv import DescribeParameters, GetParameters
from rclpy.parameter import Parameter

from vehicle_sim import load_config
from vehicle_sim.parameters.schema import PARAMETERS

UNTIDY = """\
/**:
  ros__parameters:
    vehicle: {mass: 900, drag_area: 1e-3}
    steering.max_angle: 0.5
    Model: Linear_Bicycle
    seed: 010
    drive: {traction_control: n}
    initial: {y: 2}
    frames: {prefix: "on"}
other_node:
  ros__parameters:
    rate: 7
vehicle_sim:
  ros__parameters:
    steering: {max_angle: 0.4}
    tires.front.stiffness: "7e4"
    vehicle.mass: 1000
/**:
  ros__parameters:
    vehicle.mass: 1200
    rate: 50
    wheelbase: 3
"""


def values_of(bench):
    answer = bench.call(GetParameters, 'vehicle_sim/get_parameters', names=list(PARAMETERS))
    return dict(
        zip(
            PARAMETERS,
            (Parameter.from_parameter_msg(ParameterMessage(value=v)).value for v in answer.values),
            strict=True,
        )
    )


def test_the_node_and_the_command_line_read_a_file_alike(bench, tmp_path):
    path = tmp_path / 'car.yaml'
    path.write_text(UNTIDY)
    bench.start(arguments=['--params-file', str(path)])
    config = load_config(path)
    assert values_of(bench) == {
        name: '' if config[name] == () else config[name] for name in PARAMETERS
    }
    assert (config.rate, config.seed, config.steering.max_angle) == (50, 8, 0.4)
    assert bench.simulator.said('wheelbase is not our parameter.*did you mean vehicle.wheelbase')


def test_every_parameter_is_described_and_a_dump_loads_again(bench, tmp_path):
    first = bench.start('preset:=jackal')
    names = list(PARAMETERS)
    described = bench.call(
        DescribeParameters, 'vehicle_sim/describe_parameters', names=names
    ).descriptors
    assert all(each.description and each.additional_constraints for each in described)
    dump = bench.run('ros2', 'param', 'dump', '--no-daemon', '--spin-time', '3', '/vehicle_sim')
    assert dump.finish() == 0
    path = tmp_path / 'dump.yaml'
    path.write_text(''.join(dump.lines))
    assert load_config(path) == load_config(None, {'preset': 'jackal'})
    first.end()
    assert bench.start(arguments=['--params-file', str(path)]).said('differential_drive')


@pytest.mark.parametrize(
    ('parameter', 'file', 'complaint'),
    [
        ('vehicle.mass:=heavy', None, "vehicle.mass is 'heavy'; it must be a number from"),
        ('vehicle.mass:=[1,2]', None, 'vehicle.mass is a list'),
        ('rate:=0', None, 'rate is 0; it must be a number from 1 to 10000 Hz'),
        ('vehicle.wheelbse:=2', None, 'did you mean vehicle.wheelbase'),
        (
            'rate:=5',
            'planner:\n  ros__parameters:\n    rate: 5\n',
            'car.yaml has no parameters for /vehicle_sim',
        ),
        ('rate:=5', 'rate: 5\n', 'car.yaml: rate is not under a node'),
    ],
)
def test_a_bad_parameter_ends_the_node_with_one_line(bench, tmp_path, parameter, file, complaint):
    (tmp_path / 'car.yaml').write_text(file or '')
    files = ['--params-file', str(tmp_path / 'car.yaml')] if file else []
    node = bench.run(*NODE, *settings(parameter), *files)
    assert node.finish() == 1
    assert len(node.lines) == 1 and complaint in node.lines[0]


def test_a_live_change_takes_effect_or_is_refused_with_the_reason(bench):
    bench.start('model:=pacejka_bicycle', 'initial.speed:=15', 'command_timeout:=0')
    odometry = bench.record()
    before = values_of(bench)
    for name, value, reason in [
        ('road_friction', -1, 'must be a number from 0 to 10'),
        ('rate', 50, 'fixed at the start'),
        ('use_sim_time', True, 'fixed at the start'),
        ('drive.max_yaw_rate', 1.0, 'makes no difference to pacejka_bicycle'),
        ('clock.speed', 2.0, 'makes no difference with clock.mode follow'),
        ('road_fiction', 0.1, 'did you mean road_friction'),
    ]:
        result = bench.set_parameter(name, value)
        assert not result.successful and reason in result.reason
    assert values_of(bench) == before
    assert bench.set_parameter('road_friction', 0).successful
    bench.keep_sending('cmd_vel', twist(5))
    assert motion(bench.more(odometry, 50)[-1])[3] == approx(15)
    assert bench.set_parameter('road_friction', 1.0).successful
    bench.wait(lambda: motion(odometry[-1])[3] == approx(5))


def test_an_override_that_the_model_ignores_is_named(bench):
    bench.start('preset:=sedan', 'road_friction:=0.1')
    assert bench.expect_log('road_friction makes no difference to kinematic_bicycle')


def test_the_node_loads_neither_scipy_nor_matplotlib(bench):
    bench.simulator = bench.run(sys.executable, '-X', 'importtime', *NODE[1:])
    bench.expect_log('listening on')
    assert bench.simulator.said('numpy') and not bench.simulator.said(
        'scipy|matplotlib|transforms3d'
    )


def test_a_file_for_other_nodes_may_stand_beside_ours(bench, tmp_path):
    (tmp_path / 'nav2.yaml').write_text('amcl:\n  ros__parameters: {alpha1: 0.2}\n')
    (tmp_path / 'car.yaml').write_text('vehicle_sim:\n  ros__parameters: {preset: jackal}\n')
    files = [f for name in ('nav2', 'car') for f in ('--params-file', f'{tmp_path}/{name}.yaml')]
    assert bench.start(arguments=files).said('differential_drive')
