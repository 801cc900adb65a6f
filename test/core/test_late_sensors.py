"""Rates, delays and dropouts, which all sensors share, and the satellite receiver."""

import numpy as np
import pytest
from pytest import approx

from vehicle_sim import World, load_config

GROUPS = {'odometry': 'odometry', 'imu': 'imu', 'scan': 'lidar', 'gnss': 'gnss'}


def arrivals(reading, steps, world=(), **timing):
    """The step on which each new reading came, and the step that it was measured on."""
    values = {f'{GROUPS[reading]}.{name}': value for name, value in timing.items()}
    world = World({'lidar.rate': 1e6, 'lidar.beams': 1, 'gnss.rate': 1e6, **dict(world), **values})
    came = {}
    for step in range(steps + 1):
        readings = world.step().readings if step else world.state.readings
        if getattr(readings, reading) is not None:
            came.setdefault(step - round(readings.age(reading) * world.settings.rate), step)
    return [(arrived, measured) for measured, arrived in came.items()]


@pytest.mark.parametrize('reading', GROUPS)
def test_a_sensor_reads_on_the_first_step_at_or_after_it_is_due(reading):
    assert arrivals(reading, 10, rate=500) == [(k, k) for k in range(11)]
    assert arrivals(reading, 10, rate=40) == [(k, k) for k in (0, 3, 5, 8, 10)]
    assert arrivals(reading, 9, {'rate': 30}, rate=10) == [(k, k) for k in (0, 3, 6, 9)]


@pytest.mark.parametrize('reading', GROUPS)
def test_a_late_reading_keeps_the_time_of_its_measurement(reading):
    assert arrivals(reading, 20, rate=20, delay=0.072) == [(8, 0), (13, 5), (18, 10)]


@pytest.mark.parametrize('reading', GROUPS)
def test_dropouts_lose_their_share_by_seed(reading):
    first, again, other = (arrivals(reading, 1000, {'seed': s}, dropout=0.3) for s in (1, 1, 2))
    assert first == again != other and len(first) == approx(700, abs=45)


def test_late_odometry_is_an_earlier_pose_and_can_be_lost_live():
    world = World({'odometry.delay': 0.1}, events={0.3: {'odometry.dropout': 1}})
    states = [world.step(speed=1) for _ in range(60)]
    assert states[8].readings.odometry is None
    assert states[29].readings.odometry.x == states[19].x
    assert states[-1].readings.odometry.x == approx(0.3)


def test_a_rate_leaves_the_noise_of_dead_reckoning_as_it_was():
    each_step, slow = (
        World('noisy_f1tenth'),
        World(load_config('noisy_f1tenth', {'odometry.rate': 2})),
    )
    ends = [[world.step(speed=2) for _ in range(50)][-1].readings for world in (each_step, slow)]
    assert ends[0].odometry == ends[1].odometry and ends[0].imu == ends[1].imu


@pytest.mark.parametrize(
    'origin', [(0, 0, 0), (48.1, 11.6, 520), (-33.9, 179.99, -30), (89.99, -70, 3000)]
)
def test_fixes_are_within_a_millimeter_of_an_independent_library(origin):
    pymap3d = pytest.importorskip('pymap3d')
    x, y, yaw = np.random.default_rng(0).uniform(-1, 1, (3, 200)) * [[1e4], [1e4], [3]]
    gnss = dict(zip(('latitude', 'longitude', 'altitude'), origin, strict=True))
    antenna = {'x': 1.0, 'y': -0.5, 'z': 1.8}
    start = {'x': x, 'y': y, 'yaw': yaw}
    fix = World({'gnss': {'rate': 10, **gnss, **antenna}, 'initial': start}).state.readings.gnss
    place = x + 1j * y + (1 - 0.5j) * np.exp(1j * yaw)
    east, north, up = pymap3d.geodetic2enu(*fix[:3], *origin)
    assert max(np.abs(east + 1j * north - place).max(), np.abs(up - 1.8).max()) < 1e-3


def test_fixes_have_the_variance_that_they_report_and_wander_slowly():
    noise = {'gnss': 0.3, 'gnss_wander': 1.0}
    world = World(
        {
            'rate': 1,
            'gnss': {'rate': 1, 'wander_time': 20},
            'noise': noise,
            'seed': np.arange(1000),
        }
    )
    fixes = [world.step().readings.gnss for _ in range(21)]
    assert fixes[0].variance == approx(1.09)
    for fix in (fixes[0], fixes[-1]):
        meters = fix.latitude * 110_574, fix.longitude * 111_319, fix.altitude
        assert np.var(meters, axis=1) == approx(1.09, rel=0.15)
    assert np.mean(fixes[0].altitude * fixes[-1].altitude) == approx(np.exp(-1), abs=0.1)
