"""The simulation_interfaces services that control time."""

from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from simulation_interfaces.msg import Result, SimulationState, SimulatorFeatures
from simulation_interfaces.srv import (
    GetSimulationState,
    GetSimulatorFeatures,
    ResetSimulation,
    SetSimulationState,
    StepSimulation,
)

from vehicle_sim.errors import UserError
from vehicle_sim.ros.pacing.base import Pacer
from vehicle_sim.ros.world import World

# Steps times vehicles. The node answers nothing else until they are done.
MAX_STEPS_PER_REQUEST = 1_000_000

_FEATURES = (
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
_STOPPED, _PLAYING = SimulationState.STATE_STOPPED, SimulationState.STATE_PLAYING
_PAUSED, _QUITTING = SimulationState.STATE_PAUSED, SimulationState.STATE_QUITTING
_STATE_NAMES = {_STOPPED: 'stopped', _PLAYING: 'playing', _PAUSED: 'paused', _QUITTING: 'quitting'}


class RequestError(UserError):
    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code


def serve(node: Node, world: World, service: type, handler: Callable[[Any, Any], None]) -> None:
    """Offer a service under its handler's name. A UserError becomes its result."""

    def answer(request: Any, response: Any) -> Any:
        result = Result(result=Result.RESULT_OK)
        try:
            with world.lock:
                handler(request, response)
        except UserError as error:
            code = getattr(error, 'code', Result.RESULT_OPERATION_FAILED)
            result = Result(result=code, error_message=str(error))
        if hasattr(response, 'result'):
            response.result = result
        return response

    node.create_service(service, handler.__name__, answer)


class Control:
    def __init__(self, node: Node, world: World, pacer: Pacer) -> None:
        self._world = world
        self._pacer = pacer
        self._stopped = False
        serve(node, world, GetSimulatorFeatures, self.get_simulator_features)
        serve(node, world, GetSimulationState, self.get_simulation_state)
        serve(node, world, SetSimulationState, self.set_simulation_state)
        serve(node, world, StepSimulation, self.step_simulation)
        serve(node, world, ResetSimulation, self.reset_simulation)

    @property
    def _state(self) -> int:
        if self._world.quitting:
            return _QUITTING
        return _PLAYING if self._world.playing else _STOPPED if self._stopped else _PAUSED

    def get_simulator_features(self, request: Any, response: Any) -> None:
        names = _FEATURES + ('SIMULATION_RESET_TIME',) * self._pacer.owns_clock
        response.features.features = [getattr(SimulatorFeatures, name) for name in names]

    def get_simulation_state(self, request: Any, response: Any) -> None:
        response.state.state = self._state

    def set_simulation_state(self, request: Any, response: Any) -> None:
        world, target = self._world, request.state.state
        if target not in _STATE_NAMES:
            known = ', '.join(f'{code} ({name})' for code, name in _STATE_NAMES.items())
            raise RequestError(response.INCORRECT_TRANSITION, f'state is {target}; use {known}')
        if target == self._state:
            raise RequestError(response.ALREADY_IN_TARGET_STATE, f'already {_STATE_NAMES[target]}')
        if (self._state, target) == (_STOPPED, _PAUSED):
            raise RequestError(response.INCORRECT_TRANSITION, 'a stopped simulation cannot pause')
        self._pacer.reporter.info(f'{_STATE_NAMES[target]} on request')
        world.playing, self._stopped = target == _PLAYING, target == _STOPPED
        if target == _QUITTING:
            world.quitting = True
        elif target == _STOPPED:
            self._reset(time=self._pacer.owns_clock, state=True)
        elif target == _PLAYING:
            self._pacer.resumed()

    def step_simulation(self, request: Any, response: Any) -> None:
        if self._state != _PAUSED:
            raise UserError(f'the simulation is {_STATE_NAMES[self._state]}; it must be paused')
        most = MAX_STEPS_PER_REQUEST // len(self._world.members)
        if request.steps > most:
            raise UserError(f'steps is {request.steps}; the limit for one request is {most}')
        if request.steps:
            self._pacer.step_paused(request.steps)
        if self._world.quitting:
            raise UserError('the simulator was shut down before the last step')

    def reset_simulation(self, request: Any, response: Any) -> None:
        scope = request.scope
        if scope in (request.SCOPE_DEFAULT, request.SCOPE_ALL):
            self._reset(time=self._pacer.owns_clock, state=True)
            return
        if scope & ~(request.SCOPE_TIME | request.SCOPE_STATE | request.SCOPE_SPAWNED):
            raise RequestError(Result.RESULT_FEATURE_UNSUPPORTED, f'scope {scope} is unknown')
        if scope & request.SCOPE_TIME and not self._pacer.owns_clock:
            raise RequestError(
                Result.RESULT_FEATURE_UNSUPPORTED,
                'time can be reset only if clock.mode is publish or lockstep',
            )
        if scope != request.SCOPE_SPAWNED:
            self._reset(bool(scope & request.SCOPE_TIME), bool(scope & request.SCOPE_STATE))

    def _reset(self, time: bool, state: bool) -> None:
        if time:
            self._world.time_ns = 0
        if state:
            for member in self._world.members:
                member.reset()
        self._pacer.disturbed()
