"""No command, limit field or live change takes a vehicle past its limits."""

import math
import random

import numpy as np
import pytest
from driving import ALL_MODELS, BICYCLES, config, hold
from pytest import approx

from vehicle_sim import Maneuver, SimulationWarning, Vehicle, load_config, simulate
from vehicle_sim.parameters.presets import presets

CARS = [name for name in presets() if name != 'fleet' and load_config(name).model in BICYCLES]
ROBOTS = ['turtlebot3_burger', 'jackal']
CASES = [(preset, model) for preset in CARS for model in ALL_MODELS[:5]]
CASES += [(preset, model) for preset in ROBOTS for model in ALL_MODELS[:2]]
CASES += [('ridgeback', 'omnidirectional'), ('semi_truck', 'tractor_trailer')]
FLT_MAX = 3.4e38


def random_command(draw, vehicle):
    top, takes = vehicle.config.drive.max_speed, vehicle.model.commands
    speed = draw.choice([0, draw.uniform(-2, 2) * top])

    def field():
        return draw.choice([0, FLT_MAX, 10 ** draw.uniform(-1, 2)])

    drives = [
        {'speed': speed},
        {'speed': speed, 'acceleration_limit': field(), 'jerk_limit': field()},
        {'speed': speed, 'yaw_rate': draw.uniform(-5, 5)},
        {
            'lateral_speed': draw.uniform(-2, 2) * top,
            'speed': speed,
            'yaw_rate': draw.uniform(-2, 2),
        },
        {'acceleration': draw.uniform(-30, 30)},
        {'throttle': draw.uniform(-1, 1)},
        {'left_wheel_speed': draw.uniform(-40, 40), 'right_wheel_speed': draw.uniform(-40, 40)},
        {'steering_angle': draw.uniform(-1, 1), 'steering_rate_limit': field()},
        {'steering_rate': draw.uniform(-5, 5)},
    ]
    return draw.choice([each for each in drives if next(iter(each)) in takes])


def random_change(draw, vehicle):
    names = [f'drive.{name}' for name in ('max_speed', 'max_acceleration', 'max_deceleration')]
    names += ['drive.max_reverse_speed', 'drive.delay', 'drive.time_constant']
    if 'steering_angle' in vehicle.model.commands:
        names += ['steering.max_angle', 'steering.max_rate']
    else:
        names += ['drive.max_yaw_rate', 'drive.max_wheel_speed']
    name = draw.choice(names)
    return {
        name: min(vehicle.config[name] * draw.uniform(0.3, 1.2), 1.5 if 'angle' in name else 99)
    }


def assert_step_keeps_limits(vehicle, before, after):
    drive, steering = vehicle.config.drive, vehicle.config.steering
    period, slack = vehicle.config.period, 1e-9
    # Tires that slide move a car as no drive can prevent; on a straight they do not.
    if vehicle.config.model == 'pacejka_bicycle':
        sliding = max(abs(each.yaw_rate * each.vx) + abs(each.vy) for each in (before, after))
        slack = 0.03 * drive.max_deceleration * period if sliding < 0.1 else math.inf
    # A jackknife is a crash, which no limit softens.
    if any(vehicle.model.standstills(after).values()):
        slack = math.inf
    robot = 'steering_angle' not in vehicle.model.commands
    if drive.holds_path_speed and vehicle.config.model == 'linear_bicycle':
        before, after = (each._replace(vx=each.vx + each.vx_lead) for each in (before, after))
    speeds = [(before.vx, after.vx, drive.max_reverse_speed or drive.max_speed, drive.max_speed)]
    for rims in zip(
        *(vehicle.model.rim_speeds(each.velocity) * robot for each in (before, after)), strict=True
    ):
        speeds.append((*rims, *[drive.max_wheel_speed or math.inf] * 2))
    for old, new, reverse, forward in speeds:
        slowed = abs(old) if old * new < 0 else max(abs(old) - abs(new), 0)
        gained = abs(new - old) - slowed
        assert slowed <= drive.max_deceleration * period + slack
        assert gained <= drive.max_acceleration * period + slack
        if not robot:
            assert min(-reverse, old) - slack <= new <= max(forward, old) + slack
        elif -reverse <= old <= forward:
            assert -reverse - slack <= new <= forward + slack
    if robot:
        assert (
            abs(after.yaw_rate)
            <= max(drive.max_yaw_rate or math.inf, abs(before.yaw_rate)) + slack
        )
    else:
        turned = abs(after.steering_angle - before.steering_angle)
        reach = (steering.max_rate or math.inf) * period
        assert turned <= reach + 1e-9
        assert (
            abs(after.steering_angle) <= max(steering.max_angle, abs(before.steering_angle)) + 1e-9
        )


@pytest.mark.parametrize(('preset', 'model'), CASES)
def test_no_limit_is_passed_and_a_stop_stops(preset, model):
    draw = random.Random(f'{preset} {model}')
    vehicle = Vehicle(config(model, preset, rate=25))
    for turn in range(24):
        vehicle.command(**random_command(draw, vehicle))
        if turn % 8 == 4:
            vehicle.change(random_change(draw, vehicle))
        for _ in range(draw.randrange(1, 40)):
            assert_step_keeps_limits(vehicle, vehicle.state, vehicle.step())
    vehicle.command(
        **dict.fromkeys(vehicle.model.commands & {'speed', 'lateral_speed', 'yaw_rate'}, 0)
    )
    vehicle.command(speed=0, jerk_limit=draw.choice([0, 5, FLT_MAX]))
    for _ in range(25 * 30):
        assert_step_keeps_limits(vehicle, vehicle.state, vehicle.step())
    assert vehicle.state.velocity == approx((0, 0, 0), abs=1e-6)


@pytest.mark.parametrize('point', ['center_of_gravity', 'front_axle'])
@pytest.mark.parametrize(
    'commands',
    [{'speed': 3, 'yaw_rate': 50}, {'speed': 3, 'steering_angle': 1}, {'steering_angle': 1}],
)
def test_the_top_speed_holds_along_the_path_of_a_point_that_moves_sideways(point, commands):
    values = {'reference_point': point, 'drive.max_speed': 2, 'initial.speed': 2}
    car = Vehicle(config('kinematic_bicycle', 'f1tenth', **values))
    states = [car.step(**commands) for _ in range(200)]
    assert states[-1].vy > 0.3
    assert [math.hypot(state.vx, state.vy) for state in states] == approx([2] * 200)


def test_a_robots_wheels_keep_its_limits_in_a_spin_and_in_a_bend():
    spin = simulate(
        'turtlebot3_burger', {'time': [0, 2, 4], 'speed': 0, 'yaw_rate': [2.84, -2.84, 0]}
    )
    assert np.abs(np.diff(spin.yaw_rate)).max() * 0.08 * 100 == approx(1)
    assert spin.yaw_rate.max() == approx(2.84)
    bend = hold('turtlebot3_burger', 2, speed=0.22, yaw_rate=2.84)
    assert (bend.vx + 0.08 * bend.yaw_rate).max() == approx(0.2272)


@pytest.mark.parametrize('model', BICYCLES)
def test_a_lowered_jerk_limit_does_not_carry_a_car_past_its_target(model):
    car = Vehicle(config(model, 'f1tenth'))
    speeds = [car.step(speed=5, jerk_limit=50 if k < 25 else 1).vx for k in range(900)]
    assert (max(speeds), speeds[-1]) == approx((5, 5), abs=0.01)


def test_a_steady_jerk_limit_holds_when_the_target_changes():
    car = Vehicle('f1tenth')
    speeds = [car.step(speed=8 if k < 100 else 1, jerk_limit=2).vx for k in range(900)]
    assert np.abs(np.diff(speeds, 2)).max() * 1e4 == approx(2)
    assert speeds[-1] == approx(1, abs=1e-3)


@pytest.mark.parametrize('huge', [FLT_MAX, math.inf])
def test_a_huge_limit_is_none(huge):
    limited, plain = Vehicle('f1tenth'), Vehicle('f1tenth')
    fields = dict.fromkeys(('jerk_limit', 'acceleration_limit', 'steering_rate_limit'), huge)
    for speed in [2] * 100 + [0] * 100:
        command = {'speed': speed, 'steering_angle': 0.1}
        assert limited.step(**command, **fields) == plain.step(**command)


@pytest.mark.parametrize(
    ('model', 'command'),
    [
        *((model, {'speed': 20}) for model in ALL_MODELS),
        *((model, {'acceleration': 1}) for model in BICYCLES),
        ('kinematic_bicycle', {'speed': 20, 'jerk_limit': 0.1}),
        ('kinematic_bicycle', {}),
        ('pacejka_bicycle', {'throttle': 0.5}),
    ],
)
def test_a_vehicle_above_a_new_top_speed_returns_at_its_deceleration_limit(model, command):
    car = Vehicle(config(model, 'sedan', initial__speed=20, drive__delay=0))
    start = car.step(**command).vx
    car.change({'drive.max_speed': 10, 'drive.max_deceleration': 5})
    speeds = [car.step().vx for _ in range(300)]
    assert speeds == approx(np.maximum(start - 0.05 * np.arange(1, 301), 10), abs=0.03)


@pytest.mark.parametrize('command', [{'steering_angle': 0.5}, {'steering_rate': 0.5}])
def test_steering_past_a_new_range_returns_at_its_rate_limit(command):
    car = Vehicle('sedan')
    start = [car.step(**command) for _ in range(400)][-1].steering_angle
    car.change({'steering.max_angle': 0.2})
    angles = [car.step().steering_angle for _ in range(100)]
    assert angles == approx(np.maximum(start - 0.008 * np.arange(1, 101), 0.2))


@pytest.mark.parametrize(('throttle', 'expected'), [(1, 3.5), (-1, -8)])
def test_the_pedals_keep_the_acceleration_limits(throttle, expected):
    run = hold(config('pacejka_bicycle', 'sedan', initial__speed=30), 3, throttle=throttle)
    assert (run.ax[-1], np.abs(run.ax).max()) == approx((expected, abs(expected)))


@pytest.mark.parametrize('actuator', ['drive', 'steering'])
def test_a_held_command_outlasts_a_new_delay(actuator):
    values = {'drive__time_constant': 1, 'steering__time_constant': 1}
    changed, plain = (Vehicle(config('kinematic_bicycle', **values)) for _ in range(2))
    for vehicle in (changed, plain):
        vehicle.step(acceleration=1, steering_rate=0.1)
    changed.change({f'{actuator}.delay': 0.3})
    assert [changed.step() for _ in range(50)] == [plain.step() for _ in range(50)]


@pytest.mark.parametrize(('preset', 'model'), CASES)
def test_a_preset_has_real_limits_in_every_model(preset, model):
    assert hold(config(model, preset), 2, speed=30).ax.max() < 1.61 * 9.81


@pytest.mark.parametrize(
    ('vehicle', 'maneuver', 'advice'),
    [
        (config('kinematic_bicycle', 'sedan'), Maneuver('step', 20, 0.349), 'use pacejka'),
        (config('differential_drive'), Maneuver('step', 5, 3), 'slides or tips'),
        (
            config('pacejka_bicycle', vehicle__cg_height=2, initial__speed=20),
            {'speed': 0},
            'lost all its load',
        ),
    ],
)
def test_every_model_says_once_when_it_leaves_its_range(vehicle, maneuver, advice):
    with pytest.warns(SimulationWarning, match=advice) as caught:
        simulate(vehicle, maneuver, 3)
    assert len(caught) == 1


@pytest.mark.filterwarnings('error')
@pytest.mark.parametrize('preset', CARS + ROBOTS)
def test_a_preset_is_silent_in_a_gentle_maneuver(preset):
    assert simulate(preset, 'step', 3).yaw[-1] > 0
