"""A handling analysis in words."""

import math
from collections.abc import Iterator, Sequence

from vehicle_sim.analysis.handling import Handling, SteadyState
from vehicle_sim.models.base import GRAVITY
from vehicle_sim.models.linear_bicycle import LINEAR_SLIP

_DERIVATIVE_UNITS = {
    'Y_beta': 'N/rad',
    'Y_r': 'N s/rad',
    'Y_delta': 'N/rad',
    'N_beta': 'N m/rad',
    'N_r': 'N m s/rad',
    'N_delta': 'N m/rad',
}

Rows = Iterator[tuple[str, str]]


def report(handling: Handling) -> str:
    """Return the text that `vehicle-sim analyze` prints."""
    verdict = 'stable' if handling.stable else 'UNSTABLE, so it has no steady state'
    sections = {
        f'At {_speed(handling.speed)} the car is {verdict}': _character(handling),
        'Response': _response(handling),
        'Linear model, with states slip angle and yaw rate': _model(handling),
    }
    if steady := handling.steady_state:
        title = f'Steady state at {math.degrees(steady.steering_angle):.4g}° of steering'
        sections[title] = _steady_state(handling, steady)
    return '\n\n'.join(
        '\n'.join([title, *(f'  {label:<24}{text}' for label, text in rows)])
        for title, rows in sections.items()
    )


def _character(handling: Handling) -> Rows:
    gradient = handling.understeer_gradient
    yield 'character', handling.steer_character
    degrees_per_g = math.degrees(gradient) * GRAVITY
    yield 'understeer gradient', f'{gradient:.4g} rad per m/s² ({degrees_per_g:.3f}°/g)'
    if handling.characteristic_speed:
        yield 'characteristic speed', _speed(handling.characteristic_speed)
    if handling.critical_speed:
        yield 'critical speed', _speed(handling.critical_speed)
    axle = handling.limiting_axle
    which = 'both axles together' if axle == 'both' else f'the {axle} axle'
    yield 'gives out first', which
    yield 'limit of grip', f'{handling.max_lateral_acceleration:.3g} m/s² sideways'


def _response(handling: Handling) -> Rows:
    first, second = handling.poles
    pair = f'{first.real:.5g} ± {abs(first.imag):.5g}j'
    yield 'poles', (pair if first.imag else f'{first.real:.5g} and {second.real:.5g}') + ' 1/s'
    if frequency := handling.natural_frequency:
        yield 'natural frequency', f'{frequency:.5g} rad/s ({frequency / math.tau:.3g} Hz)'
        yield 'damping ratio', f'{handling.damping_ratio:.4g}'
    for name, function in handling.transfer_functions.items():
        numerator, denominator = map(_polynomial, function.values())
        yield f'{name.replace("_", " ")} / steering', f'({numerator}) / ({denominator})'


def _model(handling: Handling) -> Rows:
    for name, value in handling.stability_derivatives.items():
        yield name, f'{value:.6g} {_DERIVATIVE_UNITS[name]}'
    yield 'A', f'[{", ".join(map(_vector, handling.A))}]'
    yield 'B', _vector(handling.B.tolist())


def _steady_state(handling: Handling, steady: SteadyState) -> Rows:
    sideways = steady.lateral_acceleration
    yield 'slip angle', _angle(steady.slip_angle)
    yield 'yaw rate', f'{steady.yaw_rate:.5g} rad/s ({math.degrees(steady.yaw_rate):.3g}°/s)'
    yield 'lateral acceleration', f'{sideways:.5g} m/s² ({sideways / GRAVITY:.2f} g)'
    yield 'front axle', f'{steady.front_force:.5g} N, slip {_angle(steady.front_slip)}'
    yield 'rear axle', f'{steady.rear_force:.5g} N, slip {_angle(steady.rear_slip)}'
    if abs(sideways) > handling.max_lateral_acceleration:
        yield 'note', 'this is more than the tires can give; simulate pacejka_bicycle'
    elif max(abs(steady.front_slip), abs(steady.rear_slip)) > LINEAR_SLIP:
        yield 'note', 'real tires are not linear past 3° of slip; simulate pacejka_bicycle'


def _speed(speed: float) -> str:
    return f'{speed:.4g} m/s ({speed * 3.6:.4g} km/h)'


def _angle(angle: float) -> str:
    return f'{angle:.5g} rad ({math.degrees(angle):.3g}°)'


def _vector(values: Sequence[float]) -> str:
    return f'[{", ".join(f"{value:.6g}" for value in values)}]'


def _polynomial(coefficients: Sequence[float]) -> str:
    powers = (' s²', ' s', '')[-len(coefficients) :]
    terms = (f'{value:.6g}{power}' for value, power in zip(coefficients, powers, strict=True))
    return ' + '.join(terms).replace('+ -', '- ').removeprefix('1 ')
