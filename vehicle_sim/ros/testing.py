"""Closed-loop tests of a controller, in lockstep, with launch_testing or without."""

import math
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from copy import copy, deepcopy
from functools import partial
from itertools import count
from operator import methodcaller
from typing import Any

from launch import Action, LaunchDescription
from launch.actions import OpaqueFunction, RegisterEventHandler
from launch.event_handlers import OnShutdown
from launch_testing.actions import ReadyToTest

from vehicle_sim.config.derivation import ON_STEP
from vehicle_sim.config.loading import ignored_parameters, load_fleet
from vehicle_sim.errors import UserError
from vehicle_sim.evaluation.scenario import Scenario
from vehicle_sim.evaluation.solids import check_task_fits_map
from vehicle_sim.evaluation.task import Attempt, Task
from vehicle_sim.files import PathLike
from vehicle_sim.models.state import State
from vehicle_sim.parameters.declaration import flatten
from vehicle_sim.parameters.presets import find_config
from vehicle_sim.parameters.ros_yaml import read_parameter_file
from vehicle_sim.ros.isolation import private_domain
from vehicle_sim.ros.rig.fault_finder import FaultFinder, first_parting
from vehicle_sim.ros.rig.faults import (
    ConditionHeldAtOnce,
    ConditionNotMet,
    Fault,
    GoalNotReached,
    RunFailedError,
)
from vehicle_sim.ros.rig.goals import SentGoal
from vehicle_sim.ros.rig.host import check_host, default_variables
from vehicle_sim.ros.rig.launch_internals import LaunchThread
from vehicle_sim.ros.rig.navigator import RigNavigator
from vehicle_sim.ros.rig.node_parameters import DECLARED_WITHIN, OverrideCheck, checked_overrides
from vehicle_sim.ros.rig.running_launch import ProcessExit, RunningLaunch
from vehicle_sim.ros.rig.simulator import RigSimulator
from vehicle_sim.ros.rig.stack_description import StackDescription, checked_remappings
from vehicle_sim.ros.rig.transcript import OutputLine
from vehicle_sim.simulation.changes import Events
from vehicle_sim.simulation.run import Run

__all__ = ['Rig', 'RunFailedError']

Condition = Callable[[State], bool]

# In simulated seconds, which stand for any longer run.
_LONGEST_RUN = 1e9
_OUTPUT_LINES = 50


class Rig:
    """The simulator in the test's own process, and a stack of nodes launched beside it.

    Give launch_testing `launch_description()`, or else use `with`. Time moves only inside `run`.

    Args:
        controller: The stack, as launch actions or as the paths of launch files.
        config: A preset or a parameter file for the simulator.
        overrides: More of its parameters, by name.
        namespace: The simulator's namespace.
        plot_on_failure: A file for the plot of a failed run.
        remappings: Other names for the simulator's topics.
        launch_arguments: Values for the arguments of the launch files.
        echo: In a `with` block, whether the stack's output is shown.
        node_parameters: ROS parameters of the stack's nodes, by node and then by name. They beat
            the nodes' own files. A run fails if a node does not take its value.
        step_clocks: Whether the stack's wall timers and sleeps follow simulated time too.

    Raises:
        UserError: A parameter, a file or a name is wrong, or this machine cannot run a rig.
    """

    def __init__(
        self,
        *controller: Action | PathLike,
        config: PathLike | None = None,
        overrides: Mapping[str, Any] | None = None,
        namespace: str = '',
        plot_on_failure: PathLike | None = None,
        remappings: Mapping[str, str] | None = None,
        launch_arguments: Mapping[str, Any] | None = None,
        echo: bool = True,
        node_parameters: Mapping[str, Mapping[str, Any]] | None = None,
        step_clocks: bool = True,
    ) -> None:
        check_host()
        forced = {'clock.mode': 'lockstep', 'clock.start_paused': False}
        changes = {**dict(flatten(overrides or {})), **forced}
        # A mistake should fail here, and not in the middle of a launch.
        fleet = load_fleet(config, changes)
        if ignored := ignored_parameters(fleet, changes):
            raise UserError(ignored)
        self._names = [each.name for each in fleet]
        self._driven = fleet.settings.clock.wait_for or self._names
        self._rate = fleet.settings.rate
        self._make_simulator = partial(
            RigSimulator,
            values={**(read_parameter_file(find_config(config)) if config else {}), **changes},
            namespace=namespace,
            remappings=checked_remappings(remappings or {}),
        )
        self._stack = StackDescription(controller, launch_arguments or {})
        self._overrides = checked_overrides(node_parameters or {})
        self._map_frame = fleet.settings.frames.map
        self._plot = plot_on_failure
        self._echo = echo
        self._seed, self._step_clocks = int(fleet.settings.seed), step_clocks
        # Whether this is the rig of a repeat or of a trial launch.
        self._is_copy = False
        self._prepare_launch(self._stack.actions)

    def _prepare_launch(self, actions: list[Action]) -> None:
        self._launched = RunningLaunch(actions, self._overrides, self._seed, self._step_clocks)
        self._resources = ExitStack()
        # The launch, which closes the rig, runs in another thread than the test.
        self._in_use = threading.RLock()
        self._simulator: RigSimulator | None = None
        self._domain: int | None = None
        # What `repeat` must do to another rig.
        self._calls: list[Callable[[Rig], object]] = []

    def launch_description(self) -> LaunchDescription:
        """What `generate_test_description` returns."""
        self._match_declared_types()
        return LaunchDescription([*self._entities(), ReadyToTest()])

    def __enter__(self) -> 'Rig':
        if self._domain is not None or self._launched.faults:
            raise UserError('this rig has been launched already; make a new one')
        self._match_declared_types()
        self._launch = LaunchThread(self._entities(), self._echo)
        return self

    def __exit__(self, *error: object) -> None:
        try:
            self._launch.close()
            self._launched.wait_for_end()
        finally:
            self._launched.kill_survivors()

    @property
    def output(self) -> list[str]:
        """The last 50 lines that the stack printed, each after the name of its process."""
        return [str(line) for line in self.timed_output[-_OUTPUT_LINES:]]

    @property
    def timed_output(self) -> list[OutputLine]:
        """The last 10,000 lines that the stack printed, with their simulated times."""
        return self._launched.output.lines()

    @property
    def warnings(self) -> list[str]:
        """What the simulator has warned of, up to 100 lines."""
        return list(self._simulator.runner.reporter.warnings) if self._simulator else []

    @property
    def on_wall_clock(self) -> bool:
        """Whether the stack could not be stepped, so that time runs at the pace of real time."""
        return bool(self._simulator and self._simulator.pacer.stack.on_wall_clock)

    @property
    def topics_read(self) -> set[str]:
        """The simulator's topics that the stack has subscribed to, viewers aside.

        They go by their names before any renaming, such as `odom`, `scan` and `/tf`.
        """
        return set(self._simulator.pacer.stack.topics_read) if self._simulator else set()

    @property
    def awaited(self) -> str:
        """What time last waited for, in words."""
        return self._simulator.pacer.stack.awaited if self._simulator else ''

    def run(
        self,
        seconds: float,
        until: Condition | None = None,
        deadline: float | None = None,
        vehicle: str | None = None,
        may_stay_parked: bool = False,
        events: Events | None = None,
        may_collide: bool = False,
    ) -> Run:
        """Drive for more simulated seconds, and return the whole trajectory so far.

        Args:
            seconds: How long to drive, at the most.
            until: Stop at the first state for which this holds, and fail if there is none.
            deadline: In wall seconds. By default a run fails once it has stood still for 60, and
                has taken 60 plus two for each second driven.
            vehicle: Whose states `until` gets and whose trajectory is returned. By default the
                first vehicle's.
            may_stay_parked: Whether it is no fault if a vehicle is not driven.
            events: Changes of live parameters, by simulated time. A reset makes them due again.
            may_collide: Whether a collision is no fault.

        Returns:
            The trajectory of `vehicle` since the rig's start.

        Raises:
            RunFailedError: The run cannot count as driven. Its `fault` says why.
        """
        name = self._name(vehicle)
        if not seconds > 0:
            raise UserError(f'seconds is {seconds}; it must be more than 0')
        with self._in_use:
            simulator = self._start()
            if events:
                self._schedule(events)
            agent, first = simulator.runner.world[name], simulator.steps
            last = first + math.ceil(min(seconds, _LONGEST_RUN) * self._rate - ON_STEP)
            finder = FaultFinder(simulator, self._driven, may_collide)
            reached: list[int] = []

            def has_ended() -> bool:
                if until and until(agent.state):
                    reached.append(simulator.steps)
                return bool(finder.first() or reached or simulator.steps >= last)

            stall = simulator.drive(has_ended, deadline)
            if driven := (simulator.steps - first) / self._rate:
                lenient = {'may_stay_parked': True, 'may_collide': True}
                self._remember('run', driven, deadline=deadline, **lenient)
            run = simulator.recorders[name].run(min([last, *reached]))
            fault = finder.first() or stall or simulator.override_check.unread
            if not fault and until and not reached:
                fault = ConditionNotMet(seconds)
            if not fault and not may_stay_parked and (parked := finder.parked()):
                fault = ConditionHeldAtOnce() if reached == [first] else parked
            if fault:
                raise self._failure(fault, finder.clues(), run)
        return run

    def repeat(self, times: int = 1) -> None:
        """Launch the stack afresh, make the same calls, and fail where the runs first part.

        Args:
            times: How many more runs to compare with the first.

        Raises:
            RunFailedError: A run differs. Its `fault` has the first time and column that do.
            UserError: Nothing has been run, or the stack's actions cannot be copied.
        """
        if not (self._simulator and self._simulator.steps):
            raise UserError('there is nothing to repeat; call run first')
        for number in range(2, times + 2):
            other = self._unlaunched_copy()
            clues = ['the stack runs on the wall clock'] if self.on_wall_clock else []
            with other:
                try:
                    for call in self._calls:
                        call(other)
                except RunFailedError as error:
                    clues.append(f'it failed, as {error}')
            runs = {name: (self.trajectory(name), other.trajectory(name)) for name in self._names}
            if parting := first_parting(number, runs):
                raise self._failure(parting, clues, other.trajectory())

    def trajectory(self, vehicle: str | None = None) -> Run:
        """Return all that a vehicle has driven so far.

        Args:
            vehicle: Its name. By default it is the first vehicle.
        """
        simulator = self._start()
        return simulator.recorders[self._name(vehicle)].run(simulator.steps)

    def set_parameters(self, changes: Mapping[str, Any]) -> None:
        """Change live parameters, such as road_friction, between two runs.

        Args:
            changes: The new values, by dotted name or nested.

        Raises:
            UserError: A value is refused. None is changed then.
        """
        self._start().set_parameters(changes)
        self._remember('set_parameters', changes)

    def publish_latched(self, topic: str, message: Any) -> None:
        """Send a message, such as a path or a goal, before time next moves.

        Args:
            topic: Relative to the simulator's namespace, unless it starts with `/`.
            message: Any ROS message. Subscribers get it whether or not they latch.
        """
        self._start().pacer.stack.publish_latched(topic, message)
        self._remember('publish_latched', topic, message)

    def send_goal(
        self,
        x: float,
        y: float,
        yaw: float = 0.0,
        frame: str | None = None,
        vehicle: str | None = None,
    ) -> SentGoal:
        """Have a goal sent as soon as the stack is ready for it, while time moves.

        It goes to the action `navigate_to_pose` if that is served, once Nav2 is active, and else
        on the topic `goal_pose`. This returns at once, and may be called from `until`.

        Args:
            x: In meters.
            y: In meters.
            yaw: In radians.
            frame: The frame of that pose. By default the map.
            vehicle: Whose goal it is. By default the first vehicle's.

        Returns:
            The goal, whose `status` follows what becomes of it.
        """
        if not math.isfinite(x + y + yaw):
            raise UserError(f'the goal is {x}, {y}, {yaw}; these must be finite')
        name, step = self._name(vehicle), self._start().steps
        goal = SentGoal(float(x), float(y), float(yaw), frame or self._map_frame)
        unsent = copy(goal)
        self._start().goal_senders[name].send(goal, step)
        # A run that calls this is remembered only as it ends, so the goal carries its own step.
        self._calls.append(lambda rig: rig._start().goal_senders[name].send(copy(unsent), step))
        return goal

    def drive_to(
        self,
        *goals: Sequence[float],
        seconds: float | None = None,
        tolerance: float | Sequence[float] | None = None,
        vehicle: str | None = None,
        **options: Any,
    ) -> Run:
        """Send each goal in turn, and drive until the vehicle truly stands at the last.

        Args:
            *goals: (x, y) or (x, y, yaw) in the map frame, in meters and radians.
            seconds: How long all of them may take. By default a goal is given up when the
                vehicle has long come no nearer.
            tolerance: How near counts as there: meters, or a pair of meters and radians.
            vehicle: Whose goals they are. By default the first vehicle's.
            **options: Further arguments of `run`.

        Returns:
            The whole trajectory so far.

        Raises:
            RunFailedError: A goal was not reached, or the run cannot count as driven.
        """
        if not goals:
            raise UserError('drive_to needs at least one goal')
        task = Task.of(Scenario(goals=goals, goal_tolerance=tolerance, duration=seconds), None)
        check_task_fits_map(task, self.trajectory(vehicle).config)
        attempt, steps = Attempt(task), count()
        assert attempt.at_goals
        attempt.at_goals.navigator = RigNavigator(partial(self.send_goal, vehicle=vehicle))

        def is_over(state: State) -> bool:
            return attempt.is_over_at(next(steps) / self._rate, state)

        options.setdefault('may_stay_parked', True)
        run = self.run(_LONGEST_RUN, is_over, vehicle=vehicle, **options)
        if reason := attempt.at_goals.why_unreached('the time ran out'):
            raise self._failure(GoalNotReached(reason), [], run)
        return run

    def exit_of(self, name: str) -> ProcessExit | None:
        """When a launched process exited and with which code, or None if it has not.

        Args:
            name: That of its program, its script or one of its nodes.

        Raises:
            UserError: Time has moved, and no process or several go by that name.
        """
        if not (self._simulator and self._simulator.steps):
            return None
        process = self._launched.names.find(name)
        return next((each for each in self._launched.exits if each.process == process), None)

    def _unlaunched_copy(self) -> 'Rig':
        """The same rig, not yet launched."""
        other = copy(self)
        other._prepare_launch(self._stack.unused_actions())
        other._plot, other._is_copy = None, True
        return other

    def _match_declared_types(self) -> None:
        """A node refuses 1 for a double. Only it knows its types, so a trial launch asks it."""
        unsure = [each for each in self._overrides if each.is_whole_number]
        if self._is_copy or not unsure or not self._stack.can_be_copied:
            return
        trial = self._unlaunched_copy()
        trial._echo, trial._launched.overrides = False, []
        with trial, suppress(UserError):
            stack = trial._start().pacer.stack
            check = OverrideCheck(unsure, stack, stack.exchanges)
            trial._start().drive(
                lambda: check.is_done or trial._launched.now() > DECLARED_WITHIN, None
            )
            for override, declared in zip(unsure, check.found, strict=False):
                self._overrides[self._overrides.index(override)] = override.typed_like(declared)

    def _schedule(self, events: Events) -> None:
        runner = self._start().runner
        with runner.lock:
            runner.world.schedule(events)
        self._remember('_schedule', events)

    def _remember(self, method: str, *arguments: Any, **options: Any) -> None:
        self._calls.append(methodcaller(method, *deepcopy(arguments), **deepcopy(options)))

    def _name(self, vehicle: str | None) -> str:
        if vehicle is not None and vehicle not in self._names:
            raise UserError(f'vehicle is {vehicle!r}, which is not in the parameter vehicles')
        return self._names[0] if vehicle is None else vehicle

    def _entities(self) -> list[Action]:
        return [
            OpaqueFunction(function=self._on_launch),
            RegisterEventHandler(OnShutdown(on_shutdown=lambda event, context: self._close())),
            *self._launched.entities(),
        ]

    def _on_launch(self, context: object) -> None:
        self._domain = self._resources.enter_context(private_domain(**default_variables()))

    def _close(self) -> None:
        with self._in_use:
            self._domain = None
            self._resources.close()

    def _start(self) -> RigSimulator:
        with self._in_use:
            if self._simulator:
                return self._simulator
            if self._domain is None:
                if self._launched.faults:
                    raise UserError(str(self._launched.faults[0]))
                raise UserError(
                    'the rig has not been launched; use it in a with statement, or return '
                    'rig.launch_description() from generate_test_description'
                )
            has_rosout = not self._is_copy
            self._simulator = self._make_simulator(self._launched, self._domain, has_rosout)
            self._resources.callback(self._simulator.close)
            return self._simulator

    def _failure(self, fault: Fault, clues: list[str], run: Run) -> RunFailedError:
        error = RunFailedError(fault, clues, run, self.output)
        if self._plot:
            from vehicle_sim.plotting.runs import plot_run

            try:
                plot_run(run, self._plot, title=str(error))
                error.clues.append(f'see {self._plot}')
            except UserError as refusal:
                error.clues.append(f'there is no plot: {refusal}')
        return error
