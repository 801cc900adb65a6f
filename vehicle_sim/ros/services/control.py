"""The simulation_interfaces services that control time."""

from typing import Any

from simulation_interfaces.msg import Result, SimulatorFeatures
from simulation_interfaces.srv import (
    GetSimulationState,
    GetSimulatorFeatures,
    ResetSimulation,
    SetSimulationState,
    StepSimulation,
)

from vehicle_sim.errors import UserError
from vehicle_sim.formats.obstacle_descriptions import FORMATS
from vehicle_sim.ros.runner import Runner, RunState
from vehicle_sim.ros.services.serving import RequestError, serve

# The limit on steps times vehicles. The node answers nothing else until they are done.
MAX_STEPS_PER_REQUEST = 1_000_000

_FEATURES = (
    'SPAWNING',
    'SPAWNING_RESOURCE_STRING',
    'SPAWNABLES',
    'DELETING',
    'ENTITY_STATE_GETTING',
    'ENTITY_STATE_SETTING',
    'ENTITY_CATEGORIES',
    'SIMULATION_RESET',
    'SIMULATION_RESET_STATE',
    'SIMULATION_RESET_SPAWNED',
    'SIMULATION_STATE_GETTING',
    'SIMULATION_STATE_SETTING',
    'SIMULATION_STATE_PAUSE',
    'STEP_SIMULATION_SINGLE',
    'STEP_SIMULATION_MULTIPLE',
)


class ControlServices:
    """Each public method answers the service of its name. See `serve`."""

    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        serve(runner, GetSimulatorFeatures, self.get_simulator_features)
        serve(runner, GetSimulationState, self.get_simulation_state)
        serve(runner, SetSimulationState, self.set_simulation_state)
        serve(runner, StepSimulation, self.step_simulation)
        serve(runner, ResetSimulation, self.reset_simulation)

    def get_simulator_features(self, request: Any, response: Any) -> None:
        """List the parts of the interface that this simulator has."""
        names = list(_FEATURES)
        if self._runner.pacer.owns_clock:
            names.append('SIMULATION_RESET_TIME')
        response.features.features = [getattr(SimulatorFeatures, name) for name in names]
        response.features.spawn_formats = list(FORMATS)

    def get_simulation_state(self, request: Any, response: Any) -> None:
        """Say whether it is playing, paused, stopped or quitting."""
        response.state.state = self._runner.state.value

    def set_simulation_state(self, request: Any, response: Any) -> None:
        """Play, pause, stop or quit. Stopping resets everything."""
        runner, code = self._runner, request.state.state
        if code not in list(RunState):
            known = ', '.join(f'{state.value} ({state.name.lower()})' for state in RunState)
            raise RequestError(response.INCORRECT_TRANSITION, f'state is {code}; use {known}')
        target = RunState(code)
        if target is runner.state:
            raise RequestError(response.ALREADY_IN_TARGET_STATE, f'already {target.name.lower()}')
        if (runner.state, target) == (RunState.STOPPED, RunState.PAUSED):
            raise RequestError(response.INCORRECT_TRANSITION, 'a stopped simulation cannot pause')
        runner.reporter.info(f'{target.name.lower()} on request')
        runner.set_state(target)

    def step_simulation(self, request: Any, response: Any) -> None:
        """Make a number of steps while paused."""
        runner = self._runner
        if runner.state is not RunState.PAUSED:
            raise UserError(f'the simulation is {runner.state.name.lower()}; it must be paused')
        most = MAX_STEPS_PER_REQUEST // len(runner.world.agents)
        if request.steps > most:
            raise UserError(f'steps is {request.steps}; the limit for one request is {most}')
        if request.steps:
            runner.step_paused(request.steps)
        if runner.quitting:
            raise UserError('the simulator was shut down before the last step')

    def reset_simulation(self, request: Any, response: Any) -> None:
        """Reset the time, the state, what was spawned, or by default all three."""
        scope, owns_clock = request.scope, self._runner.pacer.owns_clock
        if scope in (request.SCOPE_DEFAULT, request.SCOPE_ALL):
            self._runner.reset(time=owns_clock, vehicles=True, spawned=True)
            return
        parts = request.SCOPE_TIME, request.SCOPE_STATE, request.SCOPE_SPAWNED
        if scope & ~sum(parts):
            raise RequestError(Result.RESULT_FEATURE_UNSUPPORTED, f'scope {scope} is unknown')
        if scope & request.SCOPE_TIME and not owns_clock:
            reason = 'time can be reset only if clock.mode is publish or lockstep'
            raise RequestError(Result.RESULT_FEATURE_UNSUPPORTED, reason)
        self._runner.reset(*(bool(scope & part) for part in parts))
