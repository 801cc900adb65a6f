"""A center line with widths as a map, and laps of it."""

import math

import numpy as np
import pytest
from pytest import approx

from vehicle_sim import World, load_path
from vehicle_sim.analysis.laps import FinishLine, LapTimer
from vehicle_sim.errors import UserError
from vehicle_sim.formats.map_files import FREE, read_map
from vehicle_sim.parameters.shipped_maps import center_line_of

TURNS = np.linspace(0, math.tau, 200, endpoint=False)
# Counterclockwise about (0, 10), so the left edge is the inner one.
RING = 10j - 10j * np.exp(1j * TURNS)
SIDEWAYS = {'lidar': {'rate': 10, 'beams': 4, 'angle_min': 0}}


def ring_file(folder, header='# x_m, y_m, w_tr_right_m, w_tr_left_m', widths=(1.5, 0.7)):
    rows = [', '.join(map(str, (point.real, point.imag, *widths))) for point in RING]
    (folder / 'ring.csv').write_text('\n'.join([header, *rows]))
    return folder / 'ring.csv'


@pytest.mark.parametrize(
    ('header', 'widths'),
    [
        ('# x_m,y_m,w_tr_right_m,w_tr_left_m', (1.5, 0.7)),
        ('', (1.5, 0.7)),
        ('x,y,left width (cm),right width (cm)', (70, 150)),
    ],
)
def test_the_walls_stand_at_the_widths_all_the_way_round(tmp_path, header, widths):
    world = World({'world.map': ring_file(tmp_path, header, widths), **SIDEWAYS})
    turns = np.linspace(0, math.tau, 173)
    ranges = np.array([world.scan((10 * math.sin(t), 10 - 10 * math.cos(t), t)) for t in turns])
    cell = world.environment.grid.resolution
    for found, width in ((ranges[:, 1], 0.7), (ranges[:, 3], 1.5)):
        assert found == approx(width, abs=1.2 * cell) and found.mean() == approx(width, abs=0.01)


def test_an_open_track_has_room_at_its_ends_and_no_way_back(tmp_path):
    (tmp_path / 'hook.csv').write_text('0,0,1,1\n5,0,1,1\n10,0,1,1\n10,5,1,1\n10,10,1,1\n')
    world = World({'world.map': tmp_path / 'hook.csv', **SIDEWAYS})
    assert world.scan((0, 0, 0)) == approx([11, 1, 2, 1], abs=0.06)


@pytest.mark.parametrize(
    ('text', 'complaint'),
    [
        ('x,y\n0,0\n1,0\n', 'no track widths'),
        ('x,y,yaw,speed\n0,0,1,1\n1,0,1,1\n', 'no track widths'),
        ('0,0,1,1\n1,0,-1,1\n', 'line 2: the widths must be positive'),
        ('0,0,1,1\n0,0,1,1\n', 'fewer than two different points'),
        ('0,0,1,1\n1e6,1e6,1,1\n', 'too little to draw'),
        ('0,0,1,1\n1e300,1e300,1,1\n', 'too little to draw'),
    ],
)
def test_what_is_no_track_is_refused(tmp_path, text, complaint):
    (tmp_path / 'track.csv').write_text(text)
    with pytest.raises(UserError, match=complaint):
        read_map(tmp_path / 'track.csv')


def test_a_center_line_is_found_beside_its_map(tmp_path):
    for name in ('Spa_map.yaml', 'Spa_centerline.csv', 'hall.yaml'):
        (tmp_path / name).touch()
    assert center_line_of(tmp_path / 'Spa_map.yaml') == tmp_path / 'Spa_centerline.csv'
    assert center_line_of(tmp_path / 'hall.yaml') is None and center_line_of('race_track')


def timed(turns, radius=10.6):
    """A lap timer after a drive through these angles of the ring, at 1 rad/s."""
    places = 10j - 1j * radius * np.exp(1j * turns)
    timer = LapTimer(FinishLine(RING), places[0].real, places[0].imag)
    for place, duration in zip(places[1:], np.abs(np.diff(turns)), strict=True):
        timer.advance(place.real, place.imag, duration)
    return timer


@pytest.mark.parametrize(('start', 'laps'), [(-0.5, 3), (0.5, 2), (3.0, 2)])
def test_the_first_crossing_starts_the_clock(start, laps):
    timer = timed(np.arange(start, 3.1 * math.tau, 0.013))
    assert (timer.laps, timer.lap_time) == (laps, approx(math.tau, abs=1e-5))


def test_driving_to_and_fro_or_backward_is_no_lap():
    assert timed(0.3 * np.sin(np.arange(-1, 40, 0.05))).laps == 0
    assert timed(-np.arange(-0.5, 20, 0.05)).laps == 0


def test_a_track_is_a_lap_just_when_its_line_is_one_as_a_path(tmp_path):
    # Its ends are hardly farther apart than its first segment is long.
    (tmp_path / 'corner.csv').write_text('0,0,1,1\n20,0,1,1\n21,1,1,1\n21,8,1,1\n')
    assert not load_path(tmp_path / 'corner.csv').closed
    walls = World({'world.map': tmp_path / 'corner.csv'}).environment.walls
    assert walls.cell_at(10.5 + 0j) == FREE and walls.cell_at(10.5 + 4j) != FREE
