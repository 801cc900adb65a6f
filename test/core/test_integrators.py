import math

import pytest
from driving import ALL_MODELS, config, hold, last
from pytest import approx

from vehicle_sim.models import MODELS


@pytest.mark.parametrize(('integrator', 'order', 'rate'), [('euler', 1, 200), ('rk4', 4, 50)])
@pytest.mark.parametrize('model', ALL_MODELS)
def test_halving_the_step_shows_the_order(model, integrator, order, rate):
    turning = (
        {'yaw_rate': 2} if MODELS[model].has_actuator('yaw_rate') else {'steering_angle': 0.1}
    )
    # An actuator that moves within a step: holding it would make RK4 first order.
    actuators = {'steering__time_constant': 0.5, 'steering__delay': 0.04}
    coarse, medium, fine = (
        last(
            hold(
                config(model, integrator=integrator, rate=each, initial__speed=15, **actuators),
                2,
                speed=15,
                **turning,
            ),
            'x',
            'y',
            'yaw',
        )
        for each in (rate, 2 * rate, 4 * rate)
    )
    assert math.log2(math.dist(coarse, medium) / math.dist(medium, fine)) == approx(order, abs=0.3)


def test_time_and_physics_share_one_rounded_period():
    run = hold(config('kinematic_bicycle', rate=60), 100, speed=1)
    assert len(run.time) == 6001
    assert run.time[-1] == 6000 * 16_666_667 / 1e9
    assert run.x == approx(run.time, abs=1e-9)
