"""Tires that change while a log is driven."""

import re

import numpy as np
import pytest
from fitting_logs import LATERAL, SEDAN, misses, only, record, weaving

from vehicle_sim import fit

LINEAR = {**SEDAN, 'model': 'linear_bicycle', 'reference_point': 'rear_axle'}
SECONDS = 140
FRONT, REAR = 'tires.front.stiffness', 'tires.rear.stiffness'


def driven(truth, commands, **options):
    return only(
        record(LINEAR | truth, commands, **options), 'steering_angle', 'vx', 'vy', 'yaw_rate'
    )


def warming(names):
    """The held-back quarter begins at 105 s."""
    return lambda seconds: {n: LATERAL[n] / 0.8 ** max(1 - seconds / 105, 0) for n in names}


def drifts(result):
    found = re.findall(r'(\S+) changes by (\S+)%', ' '.join(result.notes))
    return {name: int(percent) for name, percent in found}


@pytest.mark.parametrize('names', [[REAR], [FRONT, REAR]])
def test_tires_that_warm_up_are_named_and_fitted_as_they_end(names):
    log = driven(LATERAL, weaving(SECONDS), changes=warming(names))
    result = fit(log, LINEAR)
    assert not misses(result, LATERAL)
    assert drifts(result) == pytest.approx(dict.fromkeys(names, -20), abs=2)
    if names == [REAR]:
        assert not drifts(fit(log, LINEAR | LATERAL, fix=names))


def test_ever_harder_cornering_is_not_taken_for_a_drift():
    real, commands = LATERAL | {'model': 'pacejka_bicycle'}, weaving(SECONDS, steering=0.1)
    commands['steering_angle'] *= np.linspace(0.1, 1.3, 100 * SECONDS)
    assert not drifts(fit(driven(real, commands), LINEAR))
