from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from vehicle_sim import UserError, load_path

ANGLE = np.linspace(0, 2 * np.pi, 40, endpoint=False)
X, Y, ZERO = 8 * np.cos(ANGLE) + 1, 5 * np.sin(ANGLE) - 2, 0 * ANGLE
S = np.r_[0, np.hypot(np.diff(X), np.diff(Y)).cumsum()]
RACE_LINE = '# 17b4de0d-c737\n# 603fd398\n# s_m; x_m; y_m; psi_rad; kappa_radpm; vx_mps; ax_mps2\n'


def write(header, columns, separator=',', decimal='.'):
    rows = (separator.join(f'{value:.6f}' for value in row) for row in zip(*columns, strict=True))
    Path('line.csv').write_text(header + '\n'.join(rows).replace('.', decimal), encoding='utf-8')
    return 'line.csv'


@pytest.mark.parametrize(
    'layout',
    [
        (RACE_LINE, [S, X, Y, ANGLE, ZERO, ZERO + 3, ZERO], ';'),
        ('# x_m, y_m, w_tr_right_m, w_tr_left_m\n', [X, Y, ZERO + 1, ZERO + 1], ', '),
        ('Our track\n\nTime;Y [cm];X [cm]\n', [ANGLE, 100 * Y, 100 * X], ';', ','),
        ('pose.position.x,pose.position.y,pose.orientation.x\n', [X, Y, ZERO]),
        ('x_mm\ty_mm\n', [1000 * X, 1000 * Y], '\t'),
        ('', [X, Y]),
        ('', [X, Y], ' '),
        ('\ufeff', [X, Y], ';', ','),
        ('# Recorded in the hall\n', [X, Y, ANGLE, ZERO + 2]),
        ('', [S, X, Y, ANGLE], ';'),
        ('', [X, ZERO, Y]),
    ],
)
def test_each_layout_gives_the_same_lap(folder, layout):
    path = load_path(write(*layout))
    assert path.closed and np.asarray(path)[:-1] == approx(np.column_stack([X, Y]), abs=1e-5)


def test_a_race_line_keeps_its_speeds_and_can_be_forced_open(folder):
    path = load_path(write(RACE_LINE, [S, X, Y, ANGLE, ZERO, ANGLE, ZERO], ';'), closed=False)
    assert path.speeds == approx(ANGLE, abs=1e-6) and path.length == approx(S[-1])


def test_waypoints_whose_x_only_rises_are_told_by_their_headings(folder):
    path = load_path(write('', [ANGLE, np.sin(ANGLE), np.arctan(np.cos(ANGLE))]))
    assert not path.closed and path[:, 0] == approx(ANGLE, abs=1e-6)


@pytest.mark.parametrize(
    ('layout', 'complaint'),
    [
        (('', [ANGLE, X, Y]), 'add a first line that names the columns'),
        (('lat,lon\n', [X, Y]), 'line 1: no columns are named x and y; found lat, lon'),
        (('x_m,y_m,x_ref_m\n', [X, Y, X]), 'both x_m and x_ref_m could be x'),
        (('x_px,y_px\n', [X, Y]), "x_px is in 'px'"),
        (('n/a,-1.5\n', [X, Y]), 'line 1: a cell is no number'),
        (('', [X]), 'one column'),
        (('x,y\n', [ZERO, ZERO]), 'line.csv: a path needs two different points'),
        (('x,y\n1,\n', [X, Y]), 'line 2: y is empty'),
        (('1,oops\n', [X, Y]), "line 1: column 2 is 'oops'"),
    ],
)
def test_what_is_not_plainly_a_path_is_refused(folder, layout, complaint):
    with pytest.raises(UserError, match=complaint):
        load_path(write(*layout))


def test_a_repeated_row_does_not_change_which_columns_are_read(folder):
    rows = [0, 1, 1, *range(2, len(X))]
    assert load_path(write('', [S[rows], X[rows], Y[rows]])).closed
    with pytest.raises(UserError, match='add a first line'):
        load_path(write('', [ANGLE[rows], X[rows], Y[rows]]))


def test_a_speed_may_be_missing(folder):
    Path('line.csv').write_text('x,y,speed\n0,0,1\n1,0,\n2,0,3\n')
    assert load_path('line.csv').speeds == approx([1, np.nan, 3], nan_ok=True)
