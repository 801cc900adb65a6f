"""Tires that change while a log is driven."""

import re

import numpy as np
import pytest
from fitting_logs import LATERAL, SEDAN, misses, only, record, weaving

from vehicle_sim import fit

LINEAR = {**SEDAN, 'model': 'linear_bicycle', 'reference_point': 'rear_axle'}
SECONDS = 160


def fitted(truth, commands, **options):
    log = record(LINEAR | truth, commands, **options)
    return fit(only(log, 'steering_angle', 'vx', 'vy', 'yaw_rate'), overrides=LINEAR)


def drifts(result):
    found = re.findall(r'(\S+) changes by (\S+)%', ' '.join(result.notes))
    return {name: int(percent) for name, percent in found}


@pytest.mark.parametrize('axles', [[], ['rear'], ['front', 'rear']], ids='+'.join)
def test_tires_that_warm_up_are_named_and_fitted_as_they_end(axles):
    names = [f'tires.{axle}.stiffness' for axle in axles]

    def warming(seconds):
        # They reach their true values where the held-back quarter begins.
        to_come = max(1 - seconds / (0.75 * SECONDS), 0)
        return {name: LATERAL[name] / 0.8**to_come for name in names}

    result = fitted(LATERAL, weaving(SECONDS), changes=warming)
    assert not misses(result, LATERAL)
    assert drifts(result) == pytest.approx(dict.fromkeys(names, -20), abs=2)


def test_ever_harder_cornering_is_not_taken_for_a_drift():
    commands = weaving(SECONDS, steering=0.1)
    commands['steering_angle'] *= np.linspace(0.1, 1.3, 100 * SECONDS)
    assert not drifts(fitted(LATERAL | {'model': 'pacejka_bicycle'}, commands))
