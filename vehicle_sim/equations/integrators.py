"""Fixed-step integrators. `rates(time, values)` takes the time since the start of the step."""

from collections.abc import Callable
from typing import NamedTuple

from vehicle_sim.equations.symbols import Value

Values = tuple[Value, ...]
Rates = Callable[[Value, Values], Values]


class Integrator(NamedTuple):
    """A method of integration, and how long a step it can take."""

    step: Callable[[Rates, Values, Value], Values]
    # The largest pole x step that decays without overshoot, with a margin to instability.
    stability_limit: float


def euler(rates: Rates, values: Values, duration: Value) -> Values:
    """Return the values after `duration` seconds, by Euler's method."""
    return _moved(values, rates(0.0, values), duration)


def rk4(rates: Rates, values: Values, duration: Value) -> Values:
    """Return the values after `duration` seconds, by the classic Runge-Kutta method."""
    half = duration / 2
    first = rates(0.0, values)
    second = rates(half, _moved(values, first, half))
    third = rates(half, _moved(values, second, half))
    fourth = rates(duration, _moved(values, third, duration))
    slopes = zip(first, second, third, fourth, strict=True)
    return _moved(values, tuple(a + 2 * (b + c) + d for a, b, c, d in slopes), duration / 6)


def _moved(values: Values, slopes: Values, duration: Value) -> Values:
    return tuple(value + duration * slope for value, slope in zip(values, slopes, strict=True))


INTEGRATORS = {'euler': Integrator(euler, 1.0), 'rk4': Integrator(rk4, 2.0)}
