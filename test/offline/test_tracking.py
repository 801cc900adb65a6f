import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from vehicle_sim import UserError, Vehicle, animate, plot_handling, plot_run, simulate, track
from vehicle_sim.analysis.polyline import Polyline
from vehicle_sim.analysis.tracking import Tracker


def arc(points, turns=1.0, radius=5.0):
    """From the origin along +x, to the left. The point at `turns` itself is left out."""
    angles = np.linspace(0, turns * math.tau, points, endpoint=False)
    return radius * np.column_stack([np.sin(angles), 1 - np.cos(angles)])


def along(corners, spacing):
    distance = np.r_[0, np.hypot(*np.diff(corners, axis=0).T).cumsum()]
    places = np.arange(0, distance[-1] - 1e-9, spacing)
    return np.column_stack([np.interp(places, distance, c) for c in np.transpose(corners)])


def follow(points, path):
    x, y = np.transpose(points)
    return Tracker(Polyline(path)).extend(x + 1j * y)


def test_a_race_line_that_ends_one_spacing_short_is_closed():
    run = simulate(None, {'speed': 2, 'yaw_rate': 0.4}, 40)
    tracking = track(run, arc(200))
    assert abs(tracking.cross_track_error).max() < 1e-3
    assert tracking.progress[-1] == approx(80, rel=1e-3)
    assert track(run, arc(200), closed=False).progress.max() < 10 * math.pi


@pytest.mark.parametrize(
    ('points', 'closed'),
    [
        (arc(8), True),
        (arc(3000, turns=0.995), True),
        (arc(3000, turns=1.005), True),
        (along([(0, 0), (9, 0), (9, 4), (0, 4), (0, 0)], 1.0), True),
        (arc(200, turns=0.95), False),
        ([(0, 0), (1, 0)], False),
        ([(0, 0), (1, 0), (2, 0)], False),
        ([(0, 0), (10, 0), (10, 5), (0, 5)], False),
        (along([(0, 0), (99, 0), (99, 1), (0, 1)], 1.0), False),
    ],
)
def test_a_path_is_closed_where_it_plainly_is(points, closed):
    assert Polyline(points).closed == closed
    assert Polyline(points, closed=not closed).closed != closed


def test_a_recorded_lap_that_runs_past_its_start_is_one_lap_long():
    assert Polyline(arc(3000, turns=1.005)).length == approx(10 * math.pi, rel=1e-5)


def test_a_batch_is_tracked_as_its_vehicles_are():
    runs = simulate(None, {'speed': [[0], [2], [3], [-2]], 'steering_angle': 0.5}, 20)
    together = track(runs, arc(100))
    for vehicle in range(4):
        alone = track(runs[vehicle], arc(100))
        assert together.progress[vehicle] == approx(alone.progress)
        assert together.cross_track_error[vehicle] == approx(alone.cross_track_error)


@pytest.mark.parametrize('start', [0, math.pi])
def test_a_figure_of_eight_is_followed_from_its_crossing(start):
    def eight(angles):
        return np.column_stack([20 * np.sin(angles), 8 * np.sin(2 * angles)])

    path = eight(np.linspace(0, math.tau, 400, endpoint=False))
    tracking = follow(
        eight(start + np.linspace(0, 2 * math.tau, 3000)) + np.array([0.1, 0.08]), path
    )
    assert abs(tracking.cross_track_error).max() < 0.14
    assert np.ptp(tracking.progress) == approx(2 * tracking.path_length)
    assert np.diff(tracking.progress).min() > 0


def test_a_small_loop_in_a_long_path_is_not_skipped():
    loop = arc(60, radius=1.0) + np.array([200, 0])
    path = np.vstack([along([(0, 0), (200, 0)], 5), loop, along([(200, 0), (400, 0)], 5)])
    tracking = follow(along(path, 0.05), path)
    assert tracking.progress == approx(0.05 * np.arange(len(tracking.progress)), abs=1e-6)


@settings(max_examples=25)
@given(st.integers(0, 1000), st.integers(12, 600), st.integers(300, 2000))
def test_on_a_simple_lap_the_error_is_the_least_distance(seed, corners, rows):
    phases = np.random.default_rng(seed).uniform(0, math.tau, 3)

    def lap(angles, weave):
        radius = 20 + 3 * np.sin(3 * angles + phases[0]) + weave * np.sin(17 * angles + phases[1])
        return radius * np.exp(1j * angles)

    path = lap(np.linspace(0, math.tau, corners + 1), 0)
    time = np.linspace(0, 1, rows)
    # It backs up now and then.
    driven = lap(phases[2] + 9 * time + 0.5 * np.sin(25 * time), 0.8)
    starts, steps = path[:-1], np.diff(path)
    share = np.clip(((driven[:, None] - starts) / steps).real, 0, 1)
    least = np.abs(driven[:, None] - starts - share * steps).min(axis=1)
    tracking = follow(np.c_[driven.real, driven.imag], np.c_[path.real, path.imag])
    assert abs(tracking.cross_track_error) == approx(least, abs=1e-3)


@pytest.mark.parametrize(
    'call',
    [
        lambda states: track(states, arc(9)),
        lambda states: plot_run(states),
        lambda states: plot_run({'mine': states}),
        lambda states: animate(states, 'run.gif'),
        lambda states: plot_handling(states),
    ],
)
def test_a_list_of_states_is_refused_in_one_line(call):
    with pytest.raises(UserError, match=r'^\w+ takes (a Run|what analyze returns)'):
        call([Vehicle(None).step(speed=1)])


@pytest.mark.parametrize('path', ['line.csv', [(0, 0), (1,)], [('a', 'b')], None, [(0, 0)] * 2])
@pytest.mark.parametrize('call', [track, lambda run, path: plot_run(run, path=path or [])])
def test_what_is_no_path_is_refused(call, path):
    with pytest.raises(UserError, match=r'^a path '):
        call(simulate(None, {'speed': 1}, 0.1), path)
