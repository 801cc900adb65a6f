"""Closed-form responses to a held command, exact at any time within a step of any length."""

import math

from vehicle_sim.equations import TINY, Value, exp, maximum, minimum, where
from vehicle_sim.equations.functions import always


def decay(time_constant: Value, time: Value) -> Value:
    """The share of an error that a first-order lag leaves."""
    if always(time_constant == 0):
        return 0.0
    return where(time_constant > 0, exp(-time / maximum(time_constant, TINY)), 0.0)


def remaining(error: Value, max_rate: Value, time_constant: Value, time: Value) -> Value:
    """The share of an error that a rate-limited lag leaves: a ramp first, then a decay."""
    if always(max_rate >= math.inf):
        return decay(time_constant, time)
    limited = max_rate < math.inf
    rate = where(limited, max_rate, 1.0)
    ramp_time = maximum(abs(error) / rate - time_constant, 0.0)
    after_ramp = 1 - minimum(time, ramp_time) * rate / maximum(abs(error), TINY)
    after_decay = where(
        time < ramp_time, 1.0, decay(time_constant, maximum(time - ramp_time, 0.0))
    )
    return where(limited, after_ramp * after_decay, decay(time_constant, time))


def lagged_rate(
    rate: Value, target: Value, time_constant: Value, time: Value
) -> tuple[Value, Value]:
    """A rate that lags behind its target, and its integral."""
    left = decay(time_constant, time)
    error = rate - target
    return target + error * left, target * time + error * (time_constant * (1 - left))
