"""Launch arguments reach the simulator, or the launch says why not."""

import pytest
from launch.actions import DeclareLaunchArgument, GroupAction
from launch_ros.actions import PushRosNamespace, SetParameter, SetParametersFromFile
from launches import include

from vehicle_sim.config.loading import make_fleet

TWO_SECTIONS = """
/**:
  ros__parameters: {rate: 50}
vehicle_sim:
  ros__parameters: {model: linear_bicycle, initial.x: 1.0}
"""


def from_a_parent(*actions, **arguments):
    return GroupAction([*actions, include('sim', **arguments)])


@pytest.fixture
def two_sections(tmp_path):
    (tmp_path / 'two.yaml').write_text(TWO_SECTIONS)
    return tmp_path / 'two.yaml'


def test_arguments_beat_a_named_section(launch, two_sections):
    launch(include('sim', config=two_sections, model='pacejka_bicycle', initial_x=-2))
    expected = {'model': 'pacejka_bicycle', 'initial.x': -2, 'rate': 50}
    assert launch.simulator.values.items() >= expected.items() and not launch.said


def test_arguments_beat_what_a_parent_sets_for_all_nodes(launch, two_sections):
    earlier = SetParameter('seed', 3), SetParametersFromFile(str(two_sections))
    launch(from_a_parent(*earlier, config='sedan', initial_x=4, initial_y=5, initial_yaw=0.5))
    config = make_fleet(launch.simulator.values)[0]
    assert (config.initial.x, config.initial.y, config.initial.yaw) == (4, 5, 0.5)
    assert (config.seed, config.rate) == (3, 50) and config.model != 'linear_bicycle'


def test_in_a_fleet_the_model_is_for_all_and_the_start_for_the_first(launch, tmp_path):
    path = tmp_path / 'fleet.yaml'
    path.write_text(
        '/**:\n  ros__parameters:\n    vehicles: [a, b]\n'
        '    a: {model: linear_bicycle, initial.x: 1}\n    b: {initial.x: 9}\n'
    )
    launch(include('sim', config=path, model='pacejka_bicycle', initial_x=3, **{'b.seed': 4}))
    configs = make_fleet(launch.simulator.values)
    assert [(each.model, each.initial.x, each.seed) for each in configs] == [
        ('pacejka_bicycle', 3, 0),
        ('pacejka_bicycle', 9, 4),
    ]


@pytest.mark.parametrize(
    ('name', 'value', 'listed'),
    [
        ('model', 'burger', 'kinematic_bicycle'),
        ('model', 'differential_drive.urdf', 'kinematic_bicycle'),
        ('preset', 'outdoors', 'f1tenth'),
        ('rviz', 'views/mine.rviz', 'auto'),
    ],
)
def test_a_parents_own_argument_is_passed_over_with_a_warning(launch, name, value, listed):
    launch(from_a_parent(DeclareLaunchArgument(name, default_value=value), config='jackal'))
    assert launch.simulator.values['model'] == 'differential_drive'
    assert f'{name} is {value!r}' in launch.said and listed in launch.said


@pytest.mark.parametrize('model', ['pacejka', 'kinematic_bicyle', 'diff_drive', 'bicycle'])
def test_a_near_miss_of_a_model_is_an_error_under_a_parent_too(launch, model):
    assert launch(from_a_parent(model=model)).failed and f'model is {model!r}' in launch.said


def test_a_route_may_mix_whole_numbers_and_fractions(launch):
    walker = {'route': [0, 3, 4.5, 3], 'radius': 0.3, 'speed': 1}
    launch(include('sim', **{f'world.obstacles.a.{key}': each for key, each in walker.items()}))
    assert list(launch.simulator.values['world.obstacles.a.route']) == walker['route']


def test_any_parameter_is_an_argument(launch):
    launch(include('sim', rate=200, **{'drive.max_speed': 1.5, 'frames.odom': 7}))
    expected = {'rate': 200, 'drive.max_speed': 1.5, 'frames.odom': '7'}
    assert launch.simulator.values.items() >= expected.items() and not launch.said


@pytest.mark.parametrize(
    ('name', 'cure'),
    [('params_file', 'as config'), ('modle', 'did you mean model?'), ('zzz', '--show-args')],
)
def test_an_unknown_argument_is_named_with_the_cure(launch, name, cure):
    assert launch(include('sim', **{name: 'x'})).simulator
    assert f'{name} is not one of our launch arguments' in launch.said and cure in launch.said


def test_a_misspelt_parameter_ends_the_launch(launch):
    assert launch(include('sim', **{'drive.max_sped': 1})).failed
    assert 'did you mean drive.max_speed?' in launch.said


def test_a_parents_arguments_do_not_change_the_simulator(launch):
    own = [DeclareLaunchArgument(name, default_value='10') for name in ('rate', 'params_file')]
    launch(from_a_parent(*own, gain=3, **{'drive.max_speed': 1}))
    assert 'rate' not in launch.simulator.values and not launch.said
    assert launch.simulator.values['drive.max_speed'] == 1


def test_a_parameter_that_a_parent_passes_in_vain_is_named(launch):
    assert 'rate' not in launch(from_a_parent(rate=200)).simulator.values
    assert 'rate is not one of our launch arguments' in launch.said


@pytest.mark.parametrize(('remap', 'prefix'), [('true', '/site/robot1'), ('false', '')])
def test_tf_can_move_into_the_namespace(launch, remap, prefix):
    launch(from_a_parent(PushRosNamespace('site'), namespace='robot1', remap_tf=remap))
    for topic in ('/tf', '/tf_static'):
        assert launch.simulator.topic(topic) == prefix + topic


def test_a_file_for_other_nodes_may_be_set_above_the_include(bench, tmp_path):
    (tmp_path / 'nav2.yaml').write_text('amcl:\n  ros__parameters: {alpha1: 0.2}\n')
    (tmp_path / 'my.launch.xml').write_text(
        f'<launch><set_parameters_from_file filename="{tmp_path}/nav2.yaml"/>'
        '<include file="$(find-pkg-share vehicle_sim)/launch/sim.launch.py"/></launch>'
    )
    bench.simulator = bench.run('ros2', 'launch', tmp_path / 'my.launch.xml')
    bench.more(bench.record('odom'), 1)
