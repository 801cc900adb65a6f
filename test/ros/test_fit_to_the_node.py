"""From the running node's own messages, through a bag, back to its parameters."""

import math
import time

import pytest
from ackermann_msgs.msg import AckermannDrive, AckermannDriveStamped
from bench import nanoseconds
from nav_msgs.msg import Odometry
from sensor_msgs.msg import Imu

from vehicle_sim import fit, load_config

MEASURED = {
    'model': 'linear_bicycle',
    'vehicle.mass': 1500,
    'vehicle.wheelbase': 2.68,
    'vehicle.cg_to_rear_axle': 1.5812,
}
TRUE = {
    'vehicle.yaw_inertia': 2873,
    'tires.front.stiffness': 80000,
    'tires.rear.stiffness': 80000,
    'steering.time_constant': 0.15,
    'drive.time_constant': 0.4,
}
DELAYS = {'steering.delay': 0.12, 'drive.delay': 0.2}
NOISE = {
    'noise.gyro': 0.002,
    'noise.accelerometer': 0.05,
    'noise.wheel_speed': 0.02,
    'noise.steering': 0.001,
}
SECONDS = 40


def weave(seconds):
    steering = 0.012 * (
        math.sin(1.3 * seconds) + math.sin(4.1 * seconds) + math.sin(8.3 * seconds)
    )
    return AckermannDrive(
        speed=[15.0, 22.0, 12.0, 18.0][int(seconds / 5) % 4], steering_angle=steering
    )


def test_a_bag_of_the_running_node_gives_its_parameters(bench, tmp_path):
    pytest.importorskip('rosbags')
    from rosbags.rosbag2 import Writer
    from rosbags.typesys import Stores, get_types_from_msg, get_typestore

    from vehicle_sim.logs.bags import ACKERMANN_TYPES

    values = {**MEASURED, **TRUE, **DELAYS, **NOISE, 'initial.speed': 15, 'clock.mode': 'lockstep'}
    bench.start(*(f'{name}:={value}' for name, value in values.items()))
    types = {
        '/imu/data': Imu,
        '/drive_state': AckermannDriveStamped,
        '/odom': Odometry,
        '/drive': AckermannDriveStamped,
    }
    records, finished = [], []
    for topic, message_type in types.items():
        bench.node.create_subscription(
            message_type,
            topic,
            lambda data, topic=topic: records.append((topic, time.time_ns(), data)),
            1000,
            raw=True,
        )
    publisher = bench.node.create_publisher(AckermannDriveStamped, 'drive', 10)

    def answer(odometry):
        seconds = nanoseconds(odometry) / 1e9
        if seconds < SECONDS:
            # With no stamp, the scheduler would decide which step a command is recorded in.
            publisher.publish(AckermannDriveStamped(header=odometry.header, drive=weave(seconds)))
        else:
            finished.append(True)

    bench.node.create_subscription(Odometry, 'odom', answer, 10)
    bench.wait(lambda: finished, 120)

    store = get_typestore(Stores.ROS2_HUMBLE)
    for name, definition in ACKERMANN_TYPES.items():
        store.register(get_types_from_msg(definition, name))
    with Writer(tmp_path / 'bag', version=9) as writer:
        connections = {
            topic: writer.add_connection(
                topic, f'{kind.__module__.split(".")[0]}/msg/{kind.__name__}', typestore=store
            )
            for topic, kind in types.items()
        }
        for topic, received, data in records:
            writer.write(connections[topic], received, data)

    guesses = {
        name: value * (2 if index % 2 else 0.5)
        for index, (name, value) in enumerate({**TRUE, **DELAYS}.items())
    }
    fit(tmp_path / 'bag', overrides={**MEASURED, **guesses}).write(tmp_path / 'car.yaml')
    fitted = load_config(tmp_path / 'car.yaml')
    assert {name: fitted[name] for name in TRUE} == pytest.approx(TRUE, rel=0.03)
    assert {name: fitted[name] for name in DELAYS} == pytest.approx(DELAYS, abs=0.003)
    assert bench.start(arguments=['--params-file', str(tmp_path / 'car.yaml')]).said(
        'linear_bicycle'
    )
