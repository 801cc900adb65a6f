"""Compiled code equals the equations run directly, or compiling says what to write."""

import math
import operator
import random

import numpy as np
import pytest
from driving import ALL_MODELS, config
from pytest import approx

from vehicle_sim import equations
from vehicle_sim.equations import sin, where
from vehicle_sim.equations.compiler import compile_function
from vehicle_sim.equations.symbols import EquationError
from vehicle_sim.models import make_model
from vehicle_sim.models.base import Conditions
from vehicle_sim.vehicle.commands import DriveCommand, Kind, SteeringCommand
from vehicle_sim.vehicle.kernels import kernels_for
from vehicle_sim.vehicle.physics import Physics

NUMBERS = [0, 0.0, -0.0, 1, 1.0, -1.0, 2, 0.5, -2.5, np.float64(3), np.float64(0)]
COMPARISONS = [operator.lt, operator.le, operator.gt, operator.ge, operator.eq, operator.ne]


def nonzero(value):
    return where(value == 0, 2.0, value)


OPERATIONS = [
    *((1, each) for each in (operator.neg, operator.pos, abs, equations.sin, equations.cos)),
    *((2, each) for each in (operator.add, operator.sub, operator.mul, equations.atan2)),
    *((2, each) for each in (equations.copysign, equations.minimum, equations.maximum)),
    (1, equations.atan),
    (1, lambda a: equations.tan(equations.limit(a, 1))),
    (1, lambda a: equations.exp(equations.clip(a, -2, 1))),
    (1, lambda a: equations.log(abs(a) + 1) + equations.sqrt(abs(a))),
    (1, lambda a: a**2 + a**0 + a**1.0 + nonzero(a) ** -1),
    (2, lambda a, b: a / nonzero(b)),
    (2, lambda a, b: a // nonzero(b)),
    (2, lambda a, b: a % nonzero(b)),
]


def random_number(draw, depth):
    """A function of three values."""
    if depth == 0 or draw.random() < 0.15:
        constant, index = draw.choice(NUMBERS), draw.randrange(5)
        return lambda *values: values[index] if index < 3 else constant
    if draw.random() < 0.3:
        count, operation = 2, where
        operands = [random_condition(draw, depth - 1)]
    else:
        (count, operation), operands = draw.choice(OPERATIONS), []
    operands += [random_number(draw, depth - 1) for _ in range(count)]
    return lambda *values: operation(*(each(*values) for each in operands))


def random_condition(draw, depth):
    if depth and draw.random() < 0.4:
        join, operand = draw.choice([operator.and_, operator.or_]), random_condition
    else:
        join, operand = draw.choice(COMPARISONS), random_number
    first, second = (operand(draw, max(depth - 1, 0)) for _ in range(2))
    return lambda *values: join(first(*values), second(*values))


def test_random_expressions_of_every_operator_compile_to_what_they_compute():
    draw = random.Random(1)
    for _ in range(600):
        expression = random_number(draw, 3)
        points = [[float(draw.choice(NUMBERS)) for _ in range(3)] for _ in range(8)]
        expected = approx([expression(*point) for point in points], rel=1e-12, abs=1e-12)
        single = compile_function(expression, 0.0, 0.0, 0.0)
        assert [single(*point) for point in points] == expected
        batch = compile_function(expression, 0.0, 0.0, 0.0, batch=True)
        assert np.broadcast_to(batch(*np.transpose(points)), 8) == expected


@pytest.mark.parametrize('compare', COMPARISONS)
def test_an_array_on_the_left_keeps_its_place(compare):
    sizes, values = np.array([1.0, 2.0, 3.0]), np.array([2.0, 2.0, 2.0])

    def equation(value):
        return where(compare(sizes, value), sizes - value + sizes / value, sizes % value)

    assert compile_function(equation, 0.0, batch=True)(values) == approx(equation(values))


@pytest.mark.parametrize(
    ('equation', 'advice'),
    [
        (lambda v: 1.0 if v > 0 else 0.0, 'use where'),
        (lambda v: max(v, 0.0), r'maximum\(\)'),
        (lambda v: 0 < v < 1, '& and |'),
        (lambda v: {0.0: 1.0}.get(v, 2.0), 'cannot branch'),
        (lambda v: (v > 0) + (v > 1), r'where\(condition, 1.0, 0.0\)'),
        (lambda v: where(v > 0, v > 1, 2.0), 'not a number'),
        (lambda v: where(v, 1.0, 2.0), 'compare it'),
        (lambda v: ~(v > 0), 'opposite comparison'),
        (lambda v: v**0.5, 'write sqrt'),
        (lambda v: 2**v, 'write sqrt'),
        (round, 'value // 1'),
        (math.sin, 'vehicle_sim.equations'),
        (np.sin, 'vehicle_sim.equations'),
        (lambda v: np.clip(v, 0, 1), 'vehicle_sim.equations'),
    ],
)
def test_what_cannot_be_compiled_says_what_to_write(equation, advice):
    with pytest.raises(EquationError, match=advice):
        compile_function(equation, 0.0)


def test_a_value_from_an_earlier_call_is_refused():
    kept = []

    def remembering(value):
        kept.append(value)
        return value + kept[0]

    compile_function(remembering, 0.0)
    with pytest.raises(EquationError, match='add a state'):
        compile_function(remembering, 0.0)


@pytest.mark.parametrize('preset', [None, 'sedan'])
@pytest.mark.parametrize('model', ALL_MODELS)
def test_the_compiled_step_equals_the_equations_for_every_kind_of_command(model, preset):
    draw, vehicle = random.Random(model), config(model, preset)
    equations_of = make_model(vehicle)

    def numbers(count):
        return [draw.uniform(-1, 1) for _ in range(count)]

    drives, steerings = list(Kind)[:7], [Kind.HOLD, *list(Kind)[7:]]
    if 'throttle' not in equations_of.commands:
        drives.remove(Kind.THROTTLE)
    for index, drive_kind in enumerate(drives):
        drive = DriveCommand(drive_kind, *numbers(2), *map(abs, numbers(2)), *numbers(1))
        steering = SteeringCommand(steerings[index % 5], *numbers(2), draw.random())
        conditions = Conditions(tuple(draw.random() for _ in equations_of.axles), *numbers(3))
        state = equations_of.state_type(*numbers(len(equations_of.state_type._fields)))
        state = state._replace(diverged=0.0)
        direct = Physics(equations_of, drive, steering, conditions).whole_step(state)
        for batch in (False, True):
            step = kernels_for(vehicle, batch)[drive.kind, steering.kind, True].whole_step
            compiled = np.array(step(drive, steering, conditions, state), dtype=float)
            assert compiled == approx(direct, abs=1e-9)


def test_a_branch_that_parameters_rule_out_is_not_computed():
    def scaled(value, switch):
        return where(switch, 1 / value, sin(value) * 0 + value)

    assert compile_function(scaled, 0.0, False)(0.0, None) == 0
    assert compile_function(scaled, 0.0, False).__code__.co_names == ()
    assert compile_function(scaled, 0.0, True)(4.0, None) == 0.25
