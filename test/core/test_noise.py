"""Noise that is made in blocks, and only when it is read."""

from random import Random

import numpy as np
import pytest

from vehicle_sim import World
from vehicle_sim.sensors.noise import NoiseStream

NOISY = {'noise.gyro': 0.01, 'noise.gyro_bias': 0.02, 'noise.accelerometer': 0.1}


@pytest.mark.parametrize('seed', [7, np.array([3, 7])])
def test_a_stream_gives_the_numbers_of_the_standard_library(seed):
    stream, source = NoiseStream(seed, 'label'), Random('7 label')
    drawn = [np.ravel(stream.normal())[-1] for _ in range(700)]
    assert drawn == pytest.approx([source.gauss(0, 1) for _ in drawn], abs=1e-14)
    stream, source = NoiseStream(seed, 'label'), Random('7 label')
    drawn = [np.ravel(stream.uniform())[-1] for _ in range(700)]
    assert drawn == [source.random() for _ in drawn]


def test_an_imu_reads_the_same_in_any_order_and_after_a_change_and_a_reset():
    events = {9.0: {'noise.gyro': 0.05}}
    eager, lazy = World(NOISY, events), World(NOISY, events)
    expected = [eager.step().readings.imu for _ in range(2500)]
    kept = [lazy.step() for _ in expected]
    lazy.reset()
    for index in [2499, 0, *Random(1).sample(range(2500), 200)]:
        assert kept[index].readings.imu == expected[index]
    turned = np.cumsum([each.angular_velocity[2] for each in expected]) * 0.01
    assert [each.yaw for each in expected] == pytest.approx(turned, abs=1e-12)


def test_an_unread_imu_draws_nothing(monkeypatch):
    world, counts, normals = World(NOISY), [], NoiseStream.normals
    monkeypatch.setattr(NoiseStream, 'normals', lambda *a: counts.append(a) or normals(*a))
    for _ in range(2000):
        state = world.step()
    assert not counts
    assert state.readings.imu
    assert counts
