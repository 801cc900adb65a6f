from pathlib import Path

import numpy as np
import pytest

from vehicle_sim.cli.main import main

CONTROLLERS = """
import math, os, signal, sys, time
import numpy as np

calls = 0
unseeded = np.random.default_rng()


def circle(time, state, radius=2.0, speed=4.0, note=''):
    return {'speed': speed, 'yaw_rate': speed / radius}


def faulty(now, state, fault):
    global calls
    calls += 1
    if now > 1:
        print('about to', fault, flush=True)
        if fault == 'raise':
            raise ValueError('lost')
        if fault == 'exit':
            sys.exit(0)
        if fault == 'vanish':
            os._exit(0)
        if fault == 'die':
            os.kill(os.getpid(), signal.SIGKILL)
        if fault == 'hang':
            open(f'{os.getpid()}.pid', 'w').close()
            time.sleep(600)
    answers = {
        'park': None,
        'stop': {'speed': 4.0 * (now < 1), 'yaw_rate': 2.0},
        'reverse': {'speed': -1.0, 'yaw_rate': -0.5},
        'garble': {'speed': math.nan},
        'wrap': {'speed': np.ones(1)},
        'misname': {'sped': 1.0},
        'chance': {'speed': 4 + unseeded.normal() / 10, 'yaw_rate': 2.0},
        'count': {'speed': 4 + calls / 1e4, 'yaw_rate': 2.0},
    }
    return answers.get(fault, circle(now, state))


def seek(time, state, fault=''):
    x, y, yaw = state.goal
    distance = math.hypot(x - state.x, y - state.y)
    if fault == 'drive_through':
        return {'speed': 1.0}
    if distance < (1.0 if fault == 'stop_short' else 0.1):
        turn = 0 if yaw is None or fault else math.remainder(yaw - state.yaw, math.tau)
        return {'speed': 0.0, 'yaw_rate': 2 * turn}
    turn = math.remainder(math.atan2(y - state.y, x - state.x) - state.yaw, math.tau)
    return {'speed': min(distance, 1.0) * (abs(turn) < 0.3), 'yaw_rate': 2 * turn}


class Follower:
    def __init__(self, path, speed=1.0, stop_short=None):
        self.goal, self.speed, self.stop_short = path[-1][0], speed, stop_short

    def __call__(self, time, state):
        stops = self.stop_short is not None and state.x > self.goal - self.stop_short
        return {'speed': 0.0 if stops else self.speed}
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Holds mine.py, and circle.csv: 2 m in radius, from the origin along +x and to the left."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    Path('mine.py').write_text(CONTROLLERS)
    angles = np.linspace(0, 2 * np.pi, 2000, endpoint=False)
    points = 2 * np.column_stack([np.sin(angles), 1 - np.cos(angles)])
    np.savetxt('circle.csv', points, delimiter=',')
    Path('small.yaml').write_text('/**:\n  ros__parameters:\n    vehicle.wheelbase: 0.3\n')
    return tmp_path


@pytest.fixture
def command(folder, capsys):
    """Runs a command line, and gives its status, output and errors."""

    def run(line, *more):
        try:
            status = main([*line.split(), *more])
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run
