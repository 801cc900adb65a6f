"""The user's launch, put on simulated time and watched: its processes, their output and exits."""

import asyncio
import os
import signal
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from typing import Any, NamedTuple

from launch import Action, LaunchContext
from launch.actions import (
    EmitEvent,
    ExecuteLocal,
    LogInfo,
    OpaqueFunction,
    SetLaunchConfiguration,
    TimerAction,
)
from launch.event_handlers import OnProcessExit, OnProcessIO, OnProcessStart, OnShutdown
from launch_ros.actions import SetRemap
from rclpy.parameter import Parameter

from vehicle_sim.ros.launch.parameters import winning_file
from vehicle_sim.ros.lockstep.graph import SHARED_CLOCK, is_viewer
from vehicle_sim.ros.lockstep.threads import family, is_running
from vehicle_sim.ros.rig.cleanup import CleanupProcess
from vehicle_sim.ros.rig.faults import Fault, LaunchFailed, ProcessFailed
from vehicle_sim.ros.rig.launch_internals import (
    editing_load_requests,
    is_calling_services,
    watching_tasks,
)
from vehicle_sim.ros.rig.node_parameters import Override
from vehicle_sim.ros.rig.process_names import ProcessNames, is_ros2_run
from vehicle_sim.ros.rig.stepping.preload import SWITCH, Preload
from vehicle_sim.ros.rig.stepping.scheduler import Scheduler
from vehicle_sim.ros.rig.transcript import Transcript

_LONGEST_QUOTE = 200
# Wall seconds between two moves of the clocks while the stack ends.
_ENDING_TICK = 0.005
# The launch ends only its own children. Theirs get SIGINT, and these wall seconds to end.
_DESCENDANTS_END_WITHIN = 5.0
# With a clock topic for each node, two timers that are due together no longer race.
_OWN_CLOCK = SHARED_CLOCK, '~/clock'
_SIMULATED_TIME = {'use_sim_time': True}


class ProcessExit(NamedTuple):
    """A launched process exited with this `code`, at a simulated `time` in seconds."""

    process: str
    code: int
    time: float

    def __str__(self) -> str:
        return f'{self.process} exited with code {self.code}'


class RunningLaunch:
    """One launch of the stack. The launch's thread writes, and the test's thread reads.

    Args:
        actions: The user's actions.
        overrides: Values for the parameters of named nodes.
        seed: Sets the date that the stack sees.
        step_clocks: Whether to step the stack's wall clocks.

    Attributes:
        preload: The page and the library that step the clocks, once the launch has begun.
        cleanup: Cleans up after the launch, once that has begun.
        processes: The names of the running processes, by id. It is replaced and never changed,
            so that a reader needs no lock.
        faults: What has gone wrong, in order.
        exits: The processes that have exited, in order. Viewers are left out.
        output: What the processes have printed.
        names: The names by which a user may refer to each process.
        now: Gives the simulated time in seconds, for the exits and the output.
    """

    def __init__(
        self, actions: Sequence[Action], overrides: list[Override], seed: int, step_clocks: bool
    ) -> None:
        self.processes: Mapping[int, str] = {}
        self.faults: list[Fault] = []
        self.exits: list[ProcessExit] = []
        self.output = Transcript()
        self.names = ProcessNames()
        self.overrides = overrides
        self.now: Callable[[], float] = lambda: 0.0
        self._actions = actions
        self._seed, self._step_clocks = seed, step_clocks
        self._hooks = ExitStack()
        self._ending: threading.Thread | None = None
        self._starting: set[Action] = set()
        self._descendants: set[int] = set()

    @property
    def is_starting(self) -> bool:
        """Whether a process is about to start, or a delay that may start one is running."""
        return bool(self._starting)

    @property
    def is_loading(self) -> bool:
        """Whether the launch is loading a composable node, or changing a node's lifecycle."""
        return is_calling_services(self._context, self._keep_alive)

    def entities(self) -> list[Action]:
        """The actions to launch: the user's, after those that set up the watching."""
        return [
            OpaqueFunction(function=self._on_launch),
            SetLaunchConfiguration('use_sim_time', 'true'),
            SetRemap(*_OWN_CLOCK),
            *self._actions,
        ]

    def wait_for_end(self) -> None:
        """After the launch has ended, wait until its descendants have too, and all is clean."""
        if self._ending:
            self._ending.join()

    def kill_survivors(self) -> None:
        """End at once whatever still runs, as when the wait for the end is interrupted."""
        _signal({*self._descendants, *self.processes}, signal.SIGKILL)
        self.processes, self._starting, self._descendants = {}, set(), set()
        self.wait_for_end()

    def _on_launch(self, context: LaunchContext) -> None:
        self._context = context
        self.preload = Preload(self._seed, self._step_clocks)
        self.cleanup = CleanupProcess()
        files = [winning_file(context, _SIMULATED_TIME)]
        files += [
            winning_file(context, {name: value}, node) for node, name, value in self.overrides
        ]
        self._ros_arguments = ['--ros-args', '-r', ':='.join(_OWN_CLOCK)]
        for file in files:
            self._ros_arguments += ['--params-file', file]
        self._hooks.enter_context(watching_tasks(context, self._on_task))
        self._hooks.enter_context(editing_load_requests(context, self._on_load_request))
        # Something to wait for, so that the launch does not end with its last process.
        self._keep_alive = context.asyncio_loop.create_future()
        context.add_completion_future(self._keep_alive)
        for handler in (
            OnProcessStart(on_start=self._on_start),
            OnProcessExit(on_exit=self._on_exit),
            OnProcessIO(on_stdout=self._on_output, on_stderr=self._on_output),
            OnShutdown(on_shutdown=self._on_shutdown),
        ):
            context.register_event_handler(handler)

    def _on_task(self, action: Action, task: 'asyncio.Task[Any]') -> None:
        if isinstance(action, ExecuteLocal):
            self._add_ros_arguments(action.process_details['cmd'])
            self._set_environment(action.process_details)
            self._starting.add(action)
            task.add_done_callback(lambda _: self._on_process_task_done(action))
        elif type(action) is TimerAction and _may_start_something(action):
            self._starting.add(action)
            task.add_done_callback(lambda _: self._starting.discard(action))

    def _add_ros_arguments(self, command: list[str]) -> None:
        # A process that respawns has them already.
        is_new = command[-len(self._ros_arguments) :] != self._ros_arguments
        if ('--ros-args' in command or is_ros2_run(command)) and is_new:
            command += self._ros_arguments

    def _set_environment(self, process: dict[str, Any]) -> None:
        given = process['env']
        process['env'] = environment = dict(os.environ if given is None else given)
        self.cleanup.mark(environment)
        self.preload.add_to(environment)
        if is_viewer(process['name']):
            environment[SWITCH] = '0'

    def _on_load_request(self, request: Any) -> None:
        """A composable node's own parameters beat its container's command line."""
        node = f'{request.node_namespace.rstrip("/")}/{request.node_name}'
        values = {each.name: each.value for each in self.overrides if each.is_for(node)}
        values.update(_SIMULATED_TIME)
        kept = [each for each in request.parameters if each.name not in values]
        forced = [Parameter(name, value=value) for name, value in values.items()]
        request.parameters = [*kept, *(each.to_parameter_msg() for each in forced)]

    def _on_process_task_done(self, action: ExecuteLocal) -> None:
        self._starting.discard(action)
        if 'pid' not in action.process_details:
            program = action.process_details['cmd'][0]
            self.faults.append(LaunchFailed(f'{program} could not be started'))

    def _on_start(self, event: Any, context: LaunchContext) -> None:
        name = self.names.add_process(event.process_name, event.cmd)
        self.processes = {**self.processes, event.pid: name}
        self._starting.discard(event.action)

    def _on_exit(self, event: Any, context: LaunchContext) -> None:
        name, code = self.names.add_process(event.process_name, event.cmd), event.returncode
        if not is_viewer(name):
            self.exits.append(ProcessExit(name, code, self.now()))
            if code:
                last_line = self.output.last_line_of(event.process_name)[:_LONGEST_QUOTE]
                self.faults.append(ProcessFailed(name, code, last_line))
        self.processes = {pid: name for pid, name in self.processes.items() if pid != event.pid}

    def _on_output(self, event: Any) -> None:
        self.output.add(self.now(), event.process_name, event.from_stdout, event.text)

    def _on_shutdown(self, event: Any, context: LaunchContext) -> None:
        if not self._keep_alive.done():
            self.faults.append(LaunchFailed(f'the launch was shut down: {event.reason}'))
            self._keep_alive.set_result(None)
            self._hooks.close()
            self._descendants = {pid for each in self.processes for pid in family(each)}
            self._descendants -= self.processes.keys()
            _signal(self._descendants, signal.SIGINT)
            self._ending = threading.Thread(target=self._run_time_until_the_end, daemon=True)
            self._ending.start()

    def _run_time_until_the_end(self) -> None:
        """Let time run, since a node may wait a moment on its way out, and then clean up."""
        scheduler = Scheduler(self.preload.page)
        give_up = time.monotonic() + _DESCENDANTS_END_WITHIN
        while self.processes or self._starting or self._descendants:
            time.sleep(_ENDING_TICK)
            scheduler.jump_to(scheduler.page.ros_now + round(_ENDING_TICK * 1e9))
            if time.monotonic() > give_up:
                _signal(self._descendants, signal.SIGKILL)
            self._descendants = set(filter(is_running, self._descendants))
        self.cleanup.close()
        self.preload.close()


def _signal(pids: set[int], number: int) -> None:
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, number)


def _may_start_something(timer: TimerAction) -> bool:
    """A timer that only logs or ends the launch is not waited for."""
    return not all(isinstance(each, EmitEvent | LogInfo) for each in timer.actions)
