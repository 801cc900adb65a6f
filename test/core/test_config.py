import pickle

import numpy as np
import pytest
from driving import ALL_MODELS, BICYCLES, config
from pytest import approx

from vehicle_sim import Maneuver, SimulationWarning, UserError, load_config, simulate
from vehicle_sim.config.loading import load_fleet
from vehicle_sim.models import MODELS
from vehicle_sim.parameters.presets import presets
from vehicle_sim.parameters.ros_yaml import format_parameter_file
from vehicle_sim.parameters.schema import PARAMETERS

HEAD = '/**:\n  ros__parameters:\n'


@pytest.fixture
def load(tmp_path):
    def load_text(text):
        path = tmp_path / 'car.yaml'
        path.write_bytes(text.encode())
        return load_config(path)

    return load_text


@pytest.mark.parametrize(
    'text',
    [
        HEAD + '    vehicle: {mass: 1200, drag_area: 1e-3}',
        HEAD + '    vehicle.mass: "1200"\n    Vehicle.Drag_Area: .001',
        HEAD
        + '    vehicle: {mass: 9}\n    vehicle: {drag_area: 1E-3}\n'
        + HEAD
        + '    vehicle.mass: 1.2e3',
        'vehicle_sim:\n  ros__parameters: {vehicle.mass: 1200}\n'
        + HEAD
        + '    vehicle.drag_area: 0.001',
        'car:\n  vehicle_sim:\n    ros__parameters: {vehicle: {mass: 1200, drag_area: 0.001}}\n'
        'other:\n  ros__parameters: {vehicle.mass: 5}',
        (
            '\ufeff# My car\n---\n' + HEAD + '\n    vehicle: {mass: 1200, drag_area: 0.001}\n'
        ).replace('\n', '\r\n'),
    ],
)
def test_files_are_read_as_ros_users_mean_them(load, text):
    body = load(text).vehicle
    assert (body.mass, body.drag_area) == (1200, 0.001)
    assert type(body.mass) is float


@pytest.mark.parametrize(
    ('text', 'complaint'),
    [
        (
            'vehicle.mass: heavy',
            "vehicle.mass is 'heavy'; it must be a number from 0.001 to 1e.06 kg",
        ),
        ('vehicle.mass: -1', 'vehicle.mass is -1; it must be a number from'),
        ('vehicle.mass: true', 'vehicle.mass is True'),
        ('vehicle.mass: nan', 'vehicle.mass is nan'),
        ('vehicle.mass: 1,5', "vehicle.mass is '1,5'"),
        ('vehicle.mass:', 'line 3: vehicle.mass has no value'),
        ('steering.max_angle: 30', 'steering.max_angle is 30; .* to 1.55 rad'),
        ('rate: 0', 'rate is 0; .* from 1 to 10000 Hz'),
        ('seed: 1.5', 'seed is 1.5; it must be a whole number'),
        ('model: truck', "model is 'truck'; it must be one of differential_drive, "),
        ('integrator: 4', 'integrator is 4; it must be one of rk4, euler'),
        ('frames.base: base link', 'frames.base is'),
        ('frames.base: odom', 'must differ'),
        (
            'vehicle.wheelbse: 2',
            'vehicle.wheelbse is not a parameter; did you mean vehicle.wheelbase',
        ),
        ('vehicle.cg_to_rear_axle: 3', 'must be less than vehicle.wheelbase'),
        (
            '{model: linear_bicycle, vehicle.wheelbase: 1, vehicle.mass: 9}',
            'also needs vehicle.yaw_inertia, ',
        ),
        ('{model: pacejka_bicycle, vehicle.mass: 0.01}', 'stiffness is too high'),
        ('{clock: {mode: lockstep, control_period: 0.015}}', 'whole number of steps'),
        ('{clock: {mode: lockstep, control_period: 1}}', 'no longer than command_timeout'),
        ('{vehicles: [a, a]}', 'different names'),
        ('{vehicles: [rate]}', 'name of a parameter'),
        ('{vehicles: [a], a.rate: 5}', 'a.rate cannot differ'),
        ('{vehicles: [a], a.vehicle.mas: 5}', 'a.vehicle.mas is not a parameter'),
        ('{vehicles: [a, b]}', 'pick one by setting vehicles=a'),
        ('{vehicles: [' + ', '.join(f'v{n}' for n in range(201)) + ']}', 'the limit is 200'),
        ('a: &x 1\n    b: *x', 'line 4: ROS does not read aliases'),
        ('a: [1, 2', 'car.yaml: while parsing a flow sequence at line 3'),
        ('{a: ' * 50 + '1' + '}' * 50, 'nested deeper than the limit'),
        ('# ' + 'x' * 1_000_000, 'larger than the limit'),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_file_gets_one_line_with_the_cause(load, text, complaint):
    with pytest.raises(UserError, match=complaint) as caught:
        load(f'{HEAD}    {text}\n')
    assert '\n' not in str(caught.value)


@pytest.mark.parametrize(
    ('text', 'complaint'),
    [
        (
            'planner:\n  ros__parameters: {rate: 5}',
            'car.yaml has no parameters for /vehicle_sim, only for /planner',
        ),
        ('rate: 5', 'rate is not under a node'),
        ('', 'holds no parameters'),
    ],
)
def test_a_file_is_never_silently_ignored(load, text, complaint):
    with pytest.raises(UserError, match=complaint):
        load(text)


def test_a_stray_key_warns_in_a_file_and_fails_as_an_override(load):
    with pytest.warns(SimulationWarning, match='wheelbase .* did you mean vehicle.wheelbase'):
        assert load(HEAD + '    wheelbase: 1\n    rate: 5').rate == 5
    with pytest.raises(UserError, match='wheelbase is not a parameter'):
        load_config(None, {'wheelbase': 1})


def test_nested_overrides_keep_the_rest_of_their_group():
    body = load_config({'vehicle': {'mass': 900}}, {'vehicle': {'cg_height': 0.4}}).vehicle
    assert (body.mass, body.cg_height) == (900, 0.4)


def test_unset_sizes_scale_with_those_that_are_set():
    body = config(
        'kinematic_bicycle', vehicle__wheelbase=0.268, vehicle__wheel_radius=0.04
    ).vehicle
    assert (body.track_width, body.wheel_radius, body.cg_to_rear_axle) == approx(
        (0.155, 0.04, 0.15812)
    )
    assert config('differential_drive', vehicle__track_width=0.32).vehicle.wheel_radius == approx(
        0.066
    )
    assert config('kinematic_bicycle', vehicle__length=9).vehicle.wheelbase == 2.68


@pytest.mark.parametrize('preset', sorted(presets().keys() - {'fleet'}))
def test_one_vehicle_file_serves_every_model_it_has_data_for(preset):
    models = ALL_MODELS if load_config(preset).model in BICYCLES else ALL_MODELS[:2]
    for model in models:
        run = simulate(config(model, preset), Maneuver('step'), 3)
        assert run.yaw[-1] > 0.05 and run.x[-1] > 0.1


def test_each_vehicle_of_a_fleet_has_its_own_values():
    racer, rover, drifter = load_fleet('fleet', {'rate': 50, 'rover.color': 'pink'})
    assert [each.model for each in (racer, rover, drifter)] == [
        'kinematic_bicycle', 'differential_drive', 'pacejka_bicycle',
    ]  # fmt: skip
    assert (rover.rate, rover.color, rover.frames.prefix, rover.initial.y) == (
        50,
        'pink',
        'rover',
        -5,
    )
    assert racer.color != drifter.color


def test_a_written_file_reads_back_and_text_stays_text(load):
    original = config(
        'linear_bicycle',
        'f1tenth',
        frames__prefix='1e3',
        frames__base='y',
        frames__odom='off',
        color='#102030',
        vehicle__drag_area=1e-5,
    )
    assert load(format_parameter_file({name: original[name] for name in PARAMETERS})) == original


def test_a_config_can_be_pickled():
    swept = config('linear_bicycle', vehicle__mass=np.array([1000.0, 2000.0]))
    assert pickle.loads(pickle.dumps(swept)).vehicle.mass.tolist() == [1000, 2000]


@pytest.mark.parametrize('model', ALL_MODELS)
def test_a_live_parameter_counts_as_used_exactly_if_it_changes_the_motion(model):
    """The node refuses changes to the others, so this list must be true."""
    base = config(
        model,
        'sedan',
        rate=20,
        initial__speed=3,
        drive__max_yaw_rate=1,
        drive__max_wheel_speed=12,
        drive__max_speed=9,
        drive__max_reverse_speed=2,
        drive__max_brake_force=9000,
        drive__max_force=3000,
        drive__deadband=0.1,
        drive__front_share=0.2,
        drive__max_deceleration=7,
        drive__time_constant=0.1,
        road_friction=0.5,
        tires__load_sensitive=True,
    )
    commands = {
        'time': [0, 4, 9, 11, 13],
        'speed': [12, -3, 0.08, 2, 2],
        'yaw_rate': [2, -1, 0, 3, 3],
    }
    reference = simulate(base, commands)
    for name, parameter in PARAMETERS.items():
        if (
            parameter.live
            and parameter.kind is not str
            and name not in ('command_timeout', 'clock.speed')
            and not name.startswith('noise.')
            and not name.endswith('.dropout')
        ):
            value = not base[name] if parameter.kind is bool else 0.5 * base[name] or 0.05
            changed = simulate(load_config(base, {name: value}), commands)
            assert (not np.array_equal(changed.x, reference.x)) == MODELS[model].uses(name), name


@pytest.mark.parametrize(
    'key', ['imu.topic', 'lidar.topic', 'gnss.port', 'trailer.length', 'world']
)
def test_another_nodes_key_under_a_common_name_only_warns(load, key):
    with pytest.warns(SimulationWarning, match='not our parameter'):
        assert load(f'{HEAD}    {key}: x\n    rate: 5').rate == 5
    with pytest.warns(SimulationWarning, match=r'did you mean lidar\.beams'):
        load(f'{HEAD}    lidar.beam: 5')
