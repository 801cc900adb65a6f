"""The example of a Gymnasium environment."""

import runpy
from pathlib import Path

import numpy as np
import pytest

gymnasium = pytest.importorskip('gymnasium')
EXAMPLE = str(Path(__file__).parents[2] / 'examples' / 'racing_env.py')


@pytest.mark.filterwarnings('error')
def test_it_laps_and_passes_gymnasiums_own_checker(capsys):
    from gymnasium.utils.env_checker import check_env

    runpy.run_path(EXAMPLE, run_name='__main__')
    distance, _, outcome = capsys.readouterr().out.partition(' m driven, ')
    assert float(distance) > 100 and outcome == 'without a collision\n'

    env = gymnasium.make('VehicleSimRacing-v0')
    check_env(env.unwrapped)
    env.reset(seed=2)
    straight_on = np.array([0, 1], np.float32)
    assert any(env.step(straight_on)[2] for _ in range(200))
