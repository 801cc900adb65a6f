"""The user's launch, put on our clock and watched: its processes, their output and their ends."""

import asyncio
import inspect
import os
import re
import signal
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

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

from vehicle_sim.ros.launch.parameters import set_for_all_nodes, winning_file
from vehicle_sim.ros.lockstep.graph import SHARED_CLOCK, is_viewer
from vehicle_sim.ros.lockstep.processes import family

OUTPUT_LINES = 50
_LONGEST_LINE = 2000
_COLORS = re.compile(r'\x1b\[[0-9;]*m')
# With a clock topic for each node, two timers that are due together no longer race.
_OWN_CLOCK = SHARED_CLOCK, '~/clock'
_SIMULATED_TIME = {'use_sim_time': True}


class Launched:
    """The launch's thread writes, and the test's thread reads."""

    def __init__(self, actions: Sequence[Action]) -> None:
        # Replaced and never changed, so that a reader needs no lock.
        self.processes: Mapping[int, str] = {}
        self.failures: list[str] = []
        # The processes that have ended with code 0, as a node that only sends a goal does.
        self.finished: list[str] = []
        self._actions = actions
        self._lines: deque[str] = deque(maxlen=OUTPUT_LINES)
        self._unfinished_lines: dict[tuple[str, bool], bytes] = {}
        self._starting: set[Action] = set()
        self._descendants: set[int] = set()

    @property
    def is_starting(self) -> bool:
        return bool(self._starting)

    @property
    def output(self) -> list[str]:
        unfinished = self._unfinished_lines.copy().items()
        lines = [
            *self._lines.copy(),
            *(_line(name, text) for (name, _), text in unfinished if text),
        ]
        return lines[-OUTPUT_LINES:]

    def entities(self) -> list[Action]:
        return [
            OpaqueFunction(function=self._on_launch),
            # These three also reach composable nodes, which have no command line.
            SetLaunchConfiguration('use_sim_time', 'true'),
            set_for_all_nodes(_SIMULATED_TIME),
            SetRemap(*_OWN_CLOCK),
            *self._actions,
        ]

    def kill_survivors(self) -> None:
        """The launch ends its own children, unless it is interrupted, but never theirs."""
        _signal({*self._descendants, *self.processes}, signal.SIGKILL)

    def _on_launch(self, context: LaunchContext) -> None:
        file = winning_file(context, _SIMULATED_TIME)
        self._ros_arguments = ['--ros-args', '--params-file', file, '-r', ':='.join(_OWN_CLOCK)]
        self._loop = loop = context.asyncio_loop
        loop.set_task_factory(self._make_task)
        # Something to wait for, so that the launch does not end with its last process.
        self._lifetime = loop.create_future()
        context.add_completion_future(self._lifetime)
        for handler in (
            OnProcessStart(on_start=self._on_start),
            OnProcessExit(on_exit=self._on_exit),
            OnProcessIO(on_stdout=self._on_output, on_stderr=self._on_output),
            OnShutdown(on_shutdown=self._on_shutdown),
        ):
            context.register_event_handler(handler)

    def _make_task(self, loop: Any, coroutine: Any, **options: Any) -> 'asyncio.Task[Any]':
        """A launch tells of a process or a delay only afterward, but each begins as a task."""
        task = asyncio.Task(coroutine, loop=loop, **options)
        is_coroutine = inspect.iscoroutine(coroutine)
        action = inspect.getcoroutinelocals(coroutine).get('self') if is_coroutine else None
        if isinstance(action, ExecuteLocal):
            self._put_on_our_clock(action.process_details['cmd'])
            self._starting.add(action)
            task.add_done_callback(lambda _: self._on_process_task_done(action))
        elif type(action) is TimerAction and _may_start_something(action):
            self._starting.add(action)
            task.add_done_callback(lambda _: self._starting.discard(action))
        return task

    def _put_on_our_clock(self, command: list[str]) -> None:
        is_ros2_run = Path(command[0]).name == 'ros2' and command[1:2] == ['run']
        is_new = command[-len(self._ros_arguments) :] != self._ros_arguments
        if ('--ros-args' in command or is_ros2_run) and is_new:
            command += self._ros_arguments

    def _on_process_task_done(self, action: ExecuteLocal) -> None:
        if 'pid' not in action.process_details:
            self.failures.append(f'{action.process_details["cmd"][0]} could not be started')

    def _on_start(self, event: Any, context: LaunchContext) -> None:
        self.processes = {**self.processes, event.pid: _name_of(event)}
        self._starting.discard(event.action)

    def _on_exit(self, event: Any, context: LaunchContext) -> None:
        self.processes = {pid: name for pid, name in self.processes.items() if pid != event.pid}
        if not is_viewer(event.process_name):
            ends = self.failures if event.returncode else self.finished
            ends.append(f'{_name_of(event)} exited with code {event.returncode}')

    def _on_output(self, event: Any) -> None:
        stream = event.process_name, event.from_stdout
        *lines, rest = (self._unfinished_lines.get(stream, b'') + event.text).split(b'\n')
        self._unfinished_lines[stream] = rest[-_LONGEST_LINE:]
        self._lines.extend(_line(event.process_name, line) for line in lines[-OUTPUT_LINES:])

    def _on_shutdown(self, event: Any, context: LaunchContext) -> None:
        if not self._lifetime.done():
            self.failures.append(f'the launch was shut down: {event.reason}')
            self._lifetime.set_result(None)
            self._loop.set_task_factory(None)
            self._descendants = {pid for each in self.processes for pid in family(each)}
            self._descendants -= self.processes.keys()
            _signal(self._descendants, signal.SIGINT)


def _signal(pids: set[int], number: int) -> None:
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, number)


def _may_start_something(timer: TimerAction) -> bool:
    """A timer that only logs or ends the launch is not waited for."""
    return not all(isinstance(each, EmitEvent | LogInfo) for each in timer.actions)


def _name_of(event: Any) -> str:
    """Launch names a process for its program, which says little if that is Python."""
    scripts = [Path(word).name for word in event.cmd[1:] if word.endswith('.py')][:1]
    nodes = [word.partition(':=')[2] for word in event.cmd if word.startswith('__node:=')]
    details = [each for each in (*scripts, *nodes) if each not in event.process_name]
    return event.process_name + f' ({", ".join(details)})' * bool(details)


def _line(process: str, text: bytes) -> str:
    plain = _COLORS.sub('', text[:_LONGEST_LINE].decode(errors='replace'))
    return f'[{process}] {plain.rstrip()}'
