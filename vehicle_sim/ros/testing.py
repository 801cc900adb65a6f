"""Closed-loop tests of a controller, in lockstep, for launch_testing."""

import math
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from typing import Any

import numpy as np
import rclpy
from launch import Action, LaunchDescription
from launch.actions import OpaqueFunction, RegisterEventHandler
from launch.event_handlers import OnProcessExit, OnShutdown
from launch_testing.actions import ReadyToTest
from launch_testing.util import KeepAliveProc
from rclpy.context import Context
from rclpy.parameter import Parameter
from rclpy.signals import SignalHandlerOptions

from vehicle_sim.errors import UserError
from vehicle_sim.files import PathLike
from vehicle_sim.models.state import State
from vehicle_sim.parameters.declaration import flatten
from vehicle_sim.parameters.presets import find_config
from vehicle_sim.parameters.ros_yaml import read_parameter_file
from vehicle_sim.ros.compat import fastest_executor
from vehicle_sim.ros.isolation import private_domain
from vehicle_sim.ros.launch_parameters import set_for_all_nodes
from vehicle_sim.ros.node import Simulator, make_node
from vehicle_sim.simulation.changes import Events
from vehicle_sim.simulation.run import Run
from vehicle_sim.vehicle.config import ignored_parameters, load_fleet

Condition = Callable[[State], bool]


class RunFailedError(AssertionError):
    """The run cannot count as driven. `run` holds what there is of it."""

    def __init__(self, message: str, run: Run) -> None:
        super().__init__(message)
        self.run = run


class Rig:
    """The simulator in the test's own process, and a controller launched beside it.

    Time moves only inside `run`, so nothing happens that the test does not see.
    """

    def __init__(
        self,
        *controller: Action,
        config: PathLike | None = None,
        overrides: Mapping[str, Any] | None = None,
        namespace: str = '',
        plot_on_failure: PathLike | None = None,
    ) -> None:
        self._controller = controller
        self._namespace = namespace
        self._plot = plot_on_failure
        forced = {'clock.mode': 'lockstep', 'clock.start_paused': True}
        changes = {**dict(flatten(overrides or {})), **forced}
        # A mistake should fail here, and not in the middle of a launch.
        fleet = load_fleet(config, changes)
        self._configs, settings = {each.name: each for each in fleet}, fleet.settings
        if ignored := ignored_parameters(self._configs.values(), changes):
            raise UserError(ignored)
        if settings.vehicles and not settings.clock.wait_for:
            # Or a controller that is slow to start would miss the beginning.
            changes['clock.wait_for'] = list(settings.vehicles)
        self._driven = settings.clock.wait_for or tuple(self._configs)
        self._values = {**(read_parameter_file(find_config(config)) if config else {}), **changes}
        self._resources = ExitStack()
        # The launch, which closes the rig, runs in another thread than the test.
        self._spinning = threading.Lock()
        self._simulator: Simulator | None = None
        self._domain: int | None = None
        self._exits: list[str] = []
        self._states: dict[str, list[State]] = {}

    def launch_description(self) -> LaunchDescription:
        """What `generate_test_description` returns."""
        return LaunchDescription(
            [
                OpaqueFunction(function=self._on_launch),
                RegisterEventHandler(OnProcessExit(on_exit=self._on_exit)),
                RegisterEventHandler(OnShutdown(on_shutdown=lambda event, context: self._close())),
                set_for_all_nodes({'use_sim_time': True}),
                *self._controller,
                # So that a controller's exit fails the run, and does not end the launch.
                KeepAliveProc(),
                ReadyToTest(),
            ]
        )

    def run(
        self,
        seconds: float,
        until: Condition | None = None,
        deadline: float = 60.0,
        vehicle: str | None = None,
        may_stay_parked: bool = False,
        events: Events | None = None,
    ) -> Run:
        """Drive for more simulated seconds, and return the whole trajectory so far.

        With `until`, stop at the first state for which it holds, and fail if there is none in
        time. `deadline` is in wall seconds. Of several vehicles, the first is the default.
        `events` are live changes by simulated time, which counts from the rig's start.
        """
        name = self._name(vehicle)
        runner = self._start().runner
        states = self._states[name]
        first = len(states) - 1
        if not seconds > 0:
            raise UserError(f'seconds is {seconds}; it must be more than 0')
        runner.world.schedule(events or {})
        last = first + math.ceil(min(seconds, 1e9) * self._configs[name].rate - 1e-6)
        timeouts = sum(agent.timeouts for agent in runner.world.agents)
        reached: list[int] = []

        def watch() -> bool:
            if not reached and until and until(states[-1]):
                reached.append(len(states) - 1)
            if ended := bool(reached or len(states) > last or self._problem(timeouts)):
                runner.pause()
            return ended

        problem = self._play(watch, deadline) or self._problem(timeouts)
        run = self._run_of(name, min([last, *reached]))
        if not problem and until and not reached:
            problem = f'the condition did not hold within {seconds:g} simulated seconds'
        parked = [
            each or 'the vehicle'
            for each in self._driven
            if _is_parked(self._states[each][first:])
        ]
        if not problem and parked and not may_stay_parked:
            problem = (
                'the condition held from the start'
                if reached == [first]
                else f'{" and ".join(parked)} never moved'
            )
        if problem:
            raise self._failure(problem, run)
        return run

    def trajectory(self, vehicle: str | None = None) -> Run:
        """All that a vehicle has driven so far."""
        self._start()
        name = self._name(vehicle)
        return self._run_of(name, len(self._states[name]))

    def set_parameters(self, changes: Mapping[str, Any]) -> None:
        """Change live parameters, such as road_friction, between two runs."""
        result = self._start().node.set_parameters_atomically(_as_parameters(changes))
        if not result.successful:
            raise UserError(result.reason)

    def _name(self, vehicle: str | None) -> str:
        if vehicle is not None and vehicle not in self._configs:
            raise UserError(f'vehicle is {vehicle!r}, which is not in the parameter vehicles')
        return next(iter(self._configs)) if vehicle is None else vehicle

    def _on_launch(self, context: object) -> None:
        self._domain = self._resources.enter_context(private_domain())

    def _on_exit(self, event: Any, context: object) -> None:
        self._exits.append(f'{event.process_name} exited with code {event.returncode}')

    def _close(self) -> None:
        self._exits.append('the launch was shut down')
        with self._spinning:
            self._domain = None
            self._resources.close()

    def _start(self) -> Simulator:
        if self._simulator:
            return self._simulator
        if self._domain is None:
            raise UserError('generate_test_description must return rig.launch_description()')
        context = Context()
        no_signals = SignalHandlerOptions.NO
        rclpy.init(
            args=[], context=context, domain_id=self._domain, signal_handler_options=no_signals
        )
        self._resources.callback(context.try_shutdown)
        parameters = _as_parameters(self._values)
        node = make_node(
            context=context, namespace=self._namespace, parameter_overrides=parameters
        )
        self._resources.callback(node.destroy_node)
        self._simulator = simulator = Simulator(node)
        self._executor = fastest_executor(context)
        self._executor.add_node(node)
        self._resources.callback(self._executor.shutdown)
        agents = simulator.runner.world.agents
        self._states = {agent.name: [agent.vehicle.state] for agent in agents}

        def record() -> None:
            for agent in agents:
                self._states[agent.name].append(agent.vehicle.state)

        simulator.runner.after_step.append(record)
        return simulator

    def _play(self, watch: Callable[[], bool], deadline: float) -> str:
        """Spin until `watch` pauses the world. Returns what went wrong, if anything."""
        simulator, give_up = self._start(), time.monotonic() + deadline
        runner = simulator.runner
        with self._spinning:
            runner.after_step.append(watch)
            try:
                if not watch():
                    runner.play()
                while runner.playing and not self._exits:
                    if time.monotonic() > give_up:
                        return (
                            f'the deadline of {deadline:g} wall seconds passed at '
                            f'{runner.time_ns / 1e9:g} simulated seconds; the log says why'
                        )
                    self._executor.spin_once(timeout_sec=0.05)
            finally:
                runner.pause()
                runner.after_step.remove(watch)
        return ''

    def _problem(self, earlier_timeouts: int) -> str:
        agents = self._start().runner.world.agents
        if sum(agent.timeouts for agent in agents) > earlier_timeouts:
            return 'the drive command timed out'
        if any(agent.vehicle.state.diverged for agent in agents):
            return 'the motion diverged'
        return self._exits[0] if self._exits else ''

    def _run_of(self, name: str, last_step: int) -> Run:
        return Run.from_states(self._configs[name], self._states[name][: last_step + 1])

    def _failure(self, problem: str, run: Run) -> RunFailedError:
        if self._plot:
            from vehicle_sim.plotting.runs import plot_run

            plot_run(run, self._plot, title=problem)
            problem += f'; see {self._plot}'
        return RunFailedError(problem, run)


def _as_parameters(values: Mapping[str, Any]) -> list[Parameter]:
    # rclpy takes no NumPy types.
    return [Parameter(name, value=np.asarray(value).tolist()) for name, value in flatten(values)]


def _is_parked(states: list[State]) -> bool:
    return all(math.dist(state.pose, states[0].pose) < 1e-6 for state in states)
