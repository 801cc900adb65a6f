import numpy as np
import pytest
from driving import ALL_MODELS, config
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from vehicle_sim.equations.compiler import compile_function
from vehicle_sim.equations.functions import sin, where
from vehicle_sim.models import make_model
from vehicle_sim.vehicle import commands
from vehicle_sim.vehicle.commands import DriveCommand, SteeringCommand
from vehicle_sim.vehicle.kernels import kernel_table
from vehicle_sim.vehicle.physics import Physics
from vehicle_sim.vehicle.state import State

NUMBERS = st.floats(-1, 1)


@settings(max_examples=40)
@given(
    st.sampled_from(ALL_MODELS),
    st.sampled_from([None, 'sedan', 'f1tenth']),
    st.sampled_from([commands.SPEED, commands.FORWARD_SPEED, commands.ACCELERATION]),
    st.sampled_from([commands.ANGLE, commands.RATE, commands.TURN]),
    st.lists(NUMBERS, min_size=11, max_size=11),
)
def test_compiled_code_equals_the_equations_run_directly(
    model, preset, drive_kind, steering_kind, numbers
):
    vehicle = config(model, preset)
    state = State(*numbers[:7])
    drive, steering = (
        DriveCommand(drive_kind, *numbers[7:9]),
        SteeringCommand(steering_kind, *numbers[9:]),
    )
    physics = Physics(make_model(vehicle), drive, steering)
    direct = physics.finish(physics.advance(state, 0.01, 0.01), state)
    for batch in (False, True):
        kernels = kernel_table(vehicle, batch)[drive_kind, steering_kind]
        assert np.array(kernels.whole_step(drive, steering, state), dtype=float) == approx(
            direct, abs=1e-9
        )


def test_a_branch_that_parameters_rule_out_is_not_computed():
    def scaled(value, switch):
        return where(switch, 1 / value, sin(value) * 0 + value)

    assert compile_function(scaled, 0.0, False)(0.0, None) == 0
    assert compile_function(scaled, 0.0, False).__code__.co_names == ()
    assert compile_function(scaled, 0.0, True)(4.0, None) == 0.25


def test_branching_on_a_state_is_refused():
    with pytest.raises(TypeError, match='use where'):
        compile_function(lambda value: 1.0 if value > 0 else 0.0, 0.0)
