"""Noisy logs of the simulator's own vehicles, whose true parameters are known."""

import numpy as np

from vehicle_sim import Sensors, Vehicle, load_config

SEDAN = {'vehicle.wheelbase': 2.68, 'vehicle.cg_to_rear_axle': 1.5812, 'vehicle.mass': 1500.0}
LATERAL = {
    'vehicle.yaw_inertia': 2873.0,
    'tires.front.stiffness': 80000.0,
    'tires.rear.stiffness': 95000.0,
}
STEERING = {
    'steering.delay': 0.124,
    'steering.time_constant': 0.2,
    'steering.bias': 0.01,
    'steering.gain': 0.85,
}
DRIVE = {'drive.delay': 0.15, 'drive.time_constant': 0.4, 'drive.gain': 0.9}
NOISE = {
    'odometry.source': 'exact',
    'noise.wheel_speed': 0.02,
    'noise.gyro': 0.003,
    'noise.gyro_bias': 0.002,
    'noise.accelerometer': 0.05,
    'noise.accelerometer_bias': 0.03,
}
COMMAND_COLUMNS = {
    'speed': 'speed_command',
    'steering_angle': 'steering_command',
    'yaw_rate': 'yaw_rate_command',
    'left_wheel_speed': 'left_wheel_command',
    'right_wheel_speed': 'right_wheel_command',
}


def steps(time, low, high, hold, seed):
    levels = np.random.default_rng(seed).uniform(low, high, int(time[-1] / hold) + 1)
    return levels[(time / hold).astype(int)]


def weaving(seconds=40, speed=18.0, steering=0.03, seed=0, speed_steps=False):
    """Steering steps and a sine, at a speed that varies."""
    time = np.arange(round(seconds * 100)) / 100
    pace = steps(time, -1, 1, 3.1, seed + 100) if speed_steps else np.sin(0.25 * time)
    turns = steps(time, -0.7, 0.7, 1.3, seed) + 0.3 * np.sin(5 * time)
    return {'speed': speed * (1 + 0.25 * pace), 'steering_angle': steering * turns}


def record(values, commands, seed=0, source=None, noise=NOISE, changes=None):
    """What odometry and the IMU read, with the commands. Each acts from its row's time on.

    `changes` gives each second's parameters from its middle.
    """
    first_speed = float(commands['speed'][0]) if 'speed' in commands else 0.0
    config = load_config(source, {**noise, 'seed': seed, 'initial.speed': first_speed, **values})
    vehicle = Vehicle(config)
    sensors = Sensors(config, vehicle.state)
    rows = []
    for inputs in zip(*(column.tolist() for column in commands.values()), strict=True):
        if changes and len(rows) % 100 == 0:
            vehicle.configure(load_config(config, changes(vehicle.time + 0.5)))
        odometry, imu = sensors.odometry, sensors.imu
        turning, ay = imu.angular_velocity[2], imu.acceleration[1]
        rows.append((vehicle.time, *odometry[:5], turning, ay, vehicle.state.steering_angle))
        sensors.update(vehicle.step(**dict(zip(commands, inputs, strict=True))))
    names = ('time', 'x', 'y', 'yaw', 'vx', 'vy', 'yaw_rate', 'ay', 'steering_angle')
    log = dict(zip(names, np.array(rows).T, strict=True))
    draw = np.random.default_rng(seed).normal
    log['steering_angle'] += draw(0, 0.0005, len(rows))
    log['vy'] += draw(0, 0.01, len(rows))
    return log | {COMMAND_COLUMNS[name]: column for name, column in commands.items()}


def only(log, *names):
    return {name: log[name].copy() for name in ('time', *names)}


def off_by_two(truth, first=2.0):
    """Guesses that are in turn twice and half the truth."""
    return {name: value * first ** (-1) ** k for k, (name, value) in enumerate(truth.items())}


def misses(result, truth):
    """Those of the true values that the fit did not find within 3%, or delays within a step."""
    return {
        name: (result.config[name], value)
        for name, value in truth.items()
        if abs(result.config[name] - value) > (0.01 if 'delay' in name else 0.03 * abs(value))
    }


def write_csv(path, columns):
    table = np.column_stack(list(columns.values()))
    np.savetxt(path, table, '%.15g', ',', header=','.join(columns), comments='')
    return path
