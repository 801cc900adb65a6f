"""Seeded paths with cusps, crossings and retraced legs, and drives that stay near them."""

import numpy as np


def maneuver(rng):
    """A dense path as x + iy: arcs that go on, turn back, or retrace the last one."""
    size = rng.choice([0.3, 1.0, 4.0])
    points, heading, sign, leg = [np.zeros(1, complex)], rng.uniform(-3, 3), 1, None
    for _ in range(rng.integers(2, 8)):
        start, kind = points[-1][-1], rng.choice(['on', 'cusp', 'retrace'])
        length = size * rng.choice([0.3, 1, 3, 8]) * rng.uniform(0.7, 1.3)
        curvature = rng.choice([0, -1, 1]) * rng.uniform(0.3, 1) / size
        if kind == 'retrace' and leg:
            length, curvature = leg
        sign = sign if kind == 'on' else -sign
        step = sign * length / 400
        headings = heading + curvature * step * (np.arange(400) + 0.5)
        points.append(start + (step * np.exp(1j * headings)).cumsum())
        heading, leg = heading + curvature * step * 400, (length, curvature)
    return np.concatenate(points)


def path_and_drive(seed):
    """The path's (x, y) points, a drive as x + iy, and the most that it is from its true place."""
    rng = np.random.default_rng(seed)
    path = maneuver(rng)[:: rng.choice([1, 10, 25])]
    distance = np.r_[0, np.abs(np.diff(path)).cumsum()]
    extent = np.hypot(np.ptp(path.real), np.ptp(path.imag))
    bound = min(rng.choice([0.01, 0.03, 0.1]), extent / 30)
    places = np.linspace(0, distance[-1], int(distance[-1] / (bound * rng.uniform(0.1, 1))) + 2)
    offset = {
        0: np.exp(1j * rng.uniform(0, 7)) + 0 * places,
        1: np.exp(1j * (rng.uniform(0, 7) + places * rng.uniform(0.5, 3))),
        2: np.sqrt(rng.random(len(places))) * np.exp(7j * rng.random(len(places))),
    }[seed % 3]
    drive = np.interp(places, distance, path) + bound * offset
    return np.column_stack([path.real, path.imag]), drive, bound
