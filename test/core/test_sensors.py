import math

import numpy as np
import pytest
from driving import ALL_MODELS, config
from pytest import approx

from vehicle_sim import Sensors, Vehicle, load_config

WHITE = {'noise__wheel_speed': 0.004, 'noise__steering': 0.01}
CONSTANT = {
    'noise__wheel_scale': 0.0002,
    'noise__steering_scale': 0.004,
    'noise__steering_bias': 0.0005,
}
IMU = {'noise__gyro': 0.01, 'noise__gyro_bias': 0.002, 'noise__accelerometer': 0.1}
CHI_SQUARE_95 = {2: 5.991, 3: 7.815}


def truth(model, **values):
    vehicle = Vehicle(config(model, rate=20, **values))
    speed = 0.5 if model == 'differential_drive' else 2.0
    later = [vehicle.step(speed=speed, yaw_rate=0.3 * math.cos(step / 50)) for step in range(120)]
    vehicle.reset()
    return [vehicle.state, *later]


def observe(vehicle_config, states):
    sensors = Sensors(vehicle_config, states[0])
    for state in states[1:]:
        sensors.update(state)
    return sensors


@pytest.mark.parametrize('noise', [WHITE, {**WHITE, **CONSTANT}], ids=['white', 'all'])
@pytest.mark.parametrize(
    ('model', 'point'),
    [
        ('differential_drive', 'rear_axle'),
        ('kinematic_bicycle', 'rear_axle'),
        ('pacejka_bicycle', 'front_axle'),
    ],
)
def test_the_covariance_matches_the_real_error(model, point, noise):
    if model == 'differential_drive':
        noise = {**noise, 'noise__wheel_speed': 0.001}
    states = truth(model, reference_point=point)
    # Slip comes on top of the noise, so the error counts from what flawless wheels would give.
    flawless = config(model, rate=20, reference_point=point, odometry__source='wheels')
    expected = observe(flawless, states).odometry
    inside = {2: 0, 3: 0}
    for seed in range(200):
        noisy = config(model, rate=20, seed=seed, reference_point=point, **noise)
        odometry = observe(noisy, states).odometry
        covariance = np.take(odometry.pose_covariance, [[0, 1, 2], [1, 3, 4], [2, 4, 5]])
        error = np.subtract(odometry[:3], expected[:3])
        assert 0.001 < math.sqrt(covariance[2, 2]) < 0.01
        for size, bound in CHI_SQUARE_95.items():
            part = error[:size]
            inside[size] += part @ np.linalg.solve(covariance[:size, :size], part) < bound
    assert all(179 <= count <= 198 for count in inside.values()), inside


@pytest.mark.parametrize('model', ALL_MODELS)
def test_without_noise_the_sensors_are_exact(model):
    states = truth(model)
    sensors, state = observe(config(model), states), states[-1]
    assert sensors.odometry[:6] == state[:6]
    assert sensors.imu.acceleration == (state.ax, state.ay, 9.81)
    assert sensors.imu.angular_velocity == (0, 0, state.yaw_rate)


def test_a_seed_repeats_its_noise_and_another_does_not():
    states = truth('kinematic_bicycle')
    first, again, other = (
        observe(config('kinematic_bicycle', seed=seed, **WHITE, **IMU), states)
        for seed in (1, 1, 2)
    )
    assert (first.odometry, first.imu) == (again.odometry, again.imu)
    assert first.odometry != other.odometry and first.imu != other.imu
    assert observe(config('kinematic_bicycle', seed=1, **WHITE), states).odometry == first.odometry


def test_noise_never_changes_the_ground_truth():
    assert truth('pacejka_bicycle', **WHITE, **CONSTANT, **IMU) == truth('pacejka_bicycle')


def test_a_parked_vehicles_odometry_stands_still():
    vehicle = Vehicle('noisy_f1tenth')
    odometry = observe(
        vehicle.config, [vehicle.step(steering_angle=0.3) for _ in range(200)]
    ).odometry
    assert odometry[:6] == (0,) * 6


def test_the_imu_has_the_noise_and_bias_that_it_reports():
    state, readings, yaws = Vehicle().state, [], []
    for seed in range(300):
        sensors = observe(config('kinematic_bicycle', seed=seed, **IMU), [state] * 30)
        readings.append([*sensors.imu.angular_velocity, *sensors.imu.acceleration])
        yaws.append(sensors.imu.yaw)
    variances = [sensors.imu.gyro_variance] * 3 + [sensors.imu.accelerometer_variance] * 3
    assert variances == approx([0.000104] * 3 + [0.01] * 3)
    assert np.var(readings, axis=0) == approx(variances, rel=0.25)
    assert np.var(yaws) == approx(sensors.imu.yaw_variance, rel=0.25)


def test_a_reset_replays_the_same_noise():
    noisy, states = load_config('noisy_f1tenth'), truth('kinematic_bicycle')
    sensors = observe(noisy, states)
    before = sensors.odometry, sensors.imu
    sensors.reset(states[0])
    for state in states[1:]:
        sensors.update(state)
    assert (sensors.odometry, sensors.imu) == before


def spin_on_ice(**values):
    car = Vehicle(config('pacejka_bicycle', 'noisy_f1tenth', road_friction=0.2, **values))
    sensors = Sensors(car.config, car.state)
    joints, rows = sensors.track_joints(), []
    for _ in range(500):
        sensors.update(car.step(throttle=0.6, steering_angle=0.2))
        rows.append((sensors.odometry, joints.motion))
    return car.state, rows


def test_wheel_odometry_is_dead_reckoning_from_the_joints_and_sees_no_slide():
    state, rows = spin_on_ice()
    x = y = yaw = 0
    for odometry, joints in rows:
        speed = 0.05 * np.mean(joints.velocities[-2:])
        yaw_rate = speed / (0.3302 * np.mean(1 / np.tan(np.add(joints.positions[:2], 1e-15))))
        assert odometry[3:6] == approx((speed, 0, yaw_rate), abs=1e-9)
        heading, yaw = yaw + yaw_rate / 200, yaw + yaw_rate / 100
        x, y = x + speed * math.cos(heading) / 100, y + speed * math.sin(heading) / 100
    assert (odometry.x, odometry.y) == approx((x, y), abs=0.1)
    assert math.dist(odometry[:2], (state.x, state.y)) > 5


def test_exact_odometry_stays_exact_beside_noisy_joints():
    state, rows = spin_on_ice(odometry__source='exact')
    assert rows[-1][0][:6] == state[:6]
    assert np.std([joints.positions[0] for _, joints in rows[100:]]) == approx(0.005, rel=0.3)


def test_an_imu_off_the_center_feels_the_turn():
    robot = Vehicle(config('differential_drive', imu__x=0.1, imu__y=0.2))
    sensors = Sensors(robot.config, robot.state)
    for yaw_rate in (1.99, 2):
        sensors.update(robot.step(speed=0, yaw_rate=yaw_rate))
    assert sensors.imu.acceleration == approx((-0.2 - 4 * 0.1, 0.1 - 4 * 0.2, 9.81))
