"""Real nodes on the wall clock, whose every clock a rig steps."""

import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
from launch.actions import ExecuteProcess
from launch_ros.actions import Node
from stacks import part

from vehicle_sim.ros.rig import faults, watched
from vehicle_sim.ros.rig.stepping import preload
from vehicle_sim.ros.testing import Rig, RunFailedError

PROGRAMS = str(Path(__file__).with_name('wall_clock_nodes.py'))
DOOMED_RIG = f"""
import sys
from launch.actions import ExecuteProcess
from vehicle_sim.ros.testing import Rig
command = ['sh', '-c', '"$0" "$1" slow_start & wait', sys.executable, {PROGRAMS!r}]
with Rig(ExecuteProcess(cmd=command), echo=False) as rig:
    rig.run(seconds=0.2)
    print('driving', flush=True)
    input()
"""


def program(kind, **variables):
    return Node(executable=sys.executable, arguments=[PROGRAMS, kind], additional_env=variables)


def command_times(run):
    """When the speed changed. A command takes effect in the step after its time."""
    return run.time[np.flatnonzero(np.diff(run.vx))].round(6).tolist()


def segments_of(processes):
    paths = {each.path for process in processes for each in process.memory_maps()}
    return {path for path in paths if path.startswith('/dev/shm/fast') and 'port' not in path}


@pytest.mark.parametrize(
    ('kind', 'times'),
    [
        ('sleepy_callback', [0.13, 0.23]),
        ('solver', [0.13, 0.23]),
        ('child', [0.13, 0.23]),
        ('ros_rate', [0.05, 0.1, 0.15, 0.2, 0.25]),
        ('ros_sleep', [0.05, 0.1, 0.15, 0.2, 0.25]),
        ('coroutines', [0.05, 0.1, 0.15, 0.2, 0.25]),
        ('busy_spin', [0.05, 0.1, 0.15, 0.2, 0.25]),
        ('racing_threads', [0.1, 0.2]),
        ('awaited_thread', [0.1, 0.2]),
        ('late_topic', [0.1, 0.15, 0.2, 0.25]),
    ],
)
def test_each_way_of_passing_time_commands_when_it_would_on_a_robot(kind, times, monkeypatch):
    monkeypatch.setattr(watched, '_LONGEST_HOLD', 0.3)
    with Rig(program(kind)) as rig:
        assert command_times(rig.run(seconds=0.29)) == times
        assert not rig.on_wall_clock and not rig.warnings


def test_the_order_of_threads_does_not_depend_on_the_address_in_a_tf_listeners_name():
    def identities():
        with Rig(program('listener_thread')) as rig:
            rig.run(seconds=0.1)
            return sorted(
                (each.node, each.lineage) for each in rig._launched.preload.page.waiting()
            )

    first = identities()
    assert len(first) > 1 and first == identities()


def test_a_wall_timer_keeps_a_rate_above_the_simulators_and_the_node_may_sleep_as_it_ends():
    with Rig(program('fast_timer')) as rig:
        run = rig.run(seconds=0.2)
    assert run.vx[1:] == pytest.approx(np.arange(20) * 5 / 100)
    assert rig.output[-1].endswith('goodbye')


def test_delays_of_every_kind_before_a_node_spins_do_not_change_the_run():
    wrapped = ['sh', '-c', 'sleep 20; "$0" "$1" slow_start', sys.executable, PROGRAMS]
    for stack in (
        program('slow_start'),
        ExecuteProcess(cmd=wrapped, additional_env={'DELAY': '9'}),
    ):
        with Rig(stack) as rig:
            assert command_times(rig.run(seconds=0.19)) == [0.05, 0.1, 0.15]
        assert rig.output[-1].endswith('goodbye')


def test_a_node_that_its_shell_leaves_behind_is_still_awaited_and_ended():
    detached = ['sh', '-c', '"$0" "$1" fast_timer >&- 2>&- &', sys.executable, PROGRAMS]
    with Rig(ExecuteProcess(cmd=detached)) as rig:
        assert rig.run(seconds=0.2).vx[1:] == pytest.approx(np.arange(20) * 5 / 100)
        (orphan,) = map(psutil.Process, rig._simulator.pacer.stack._scheduler.stepped_pids)
    _, alive = psutil.wait_procs([orphan], timeout=5)
    assert all(each.status() == psutil.STATUS_ZOMBIE for each in alive)


def test_a_script_that_publishes_and_sleeps_drives_for_that_long():
    with Rig(program('script')) as rig:
        run = rig.run(seconds=0.4)
    assert command_times(run) == [0, 0.25]
    assert [(line.time, line.text) for line in rig.timed_output] == [(0.25, 'done')]


def test_log_files_are_named_by_the_real_date(tmp_path, monkeypatch):
    monkeypatch.setenv('ROS_LOG_DIR', str(tmp_path))
    with Rig(program('slow_start')) as rig:
        rig.run(seconds=0.1)
    (log,) = (path for path in tmp_path.glob('*.log') if f'_{os.getpid()}_' not in path.name)
    assert int(log.stem.rpartition('_')[2]) / 1000 == pytest.approx(time.time(), abs=1000)


def test_a_node_that_subscribes_to_the_clock_itself_still_gets_it():
    with Rig(program('clock_reader')) as rig:
        run = rig.run(seconds=0.1)
    assert run.vx[1:] == pytest.approx(run.time[:-1])


def test_timers_go_on_after_a_reset_of_time():
    with Rig(program('resetter')) as rig:
        run = rig.run(seconds=0.29)
    assert command_times(run)[-2:] == [0.2, 0.25] and run.vx[-1] == 0.05


def test_input_from_outside_is_waited_for_and_a_stall_names_the_wait(tmp_path):
    os.mkfifo(device := tmp_path / 'device')
    with Rig(program('device_reader', DEVICE=str(device))) as rig:
        rig.run(seconds=0.04, may_stay_parked=True)
        with pytest.raises(RunFailedError) as caught:
            rig.run(seconds=0.05, deadline=1)
        threading.Timer(0.2, device.write_text, ['3']).start()
        assert command_times(rig.run(seconds=0.03)) == [0.05]
    stall = caught.value.fault
    assert stall.time == 0.05 and stall.awaited.endswith('(wall_clock_nodes.py) waits for a pipe')


def test_without_a_compiler_one_line_says_so_and_the_run_goes_on(monkeypatch):
    monkeypatch.setattr(preload, 'COMPILE', ('/no/cc',))
    with Rig(part('parker', period=0.05)) as rig:
        assert command_times(rig.run(seconds=0.2)) == [0.05]
    assert rig.warnings == [
        'wall timers and sleeps keep real time, because there is no C compiler, cc; install gcc'
    ]


def test_a_process_that_drops_the_library_is_named_and_stepped_by_the_clock_topic():
    deaf = Node(
        prefix='env -u LD_PRELOAD',
        executable=sys.executable,
        arguments=[str(Path(PROGRAMS).with_name('stack_nodes.py')), 'parker'],
        parameters=[{'period': 0.05}],
    )
    with Rig(deaf) as rig:
        assert command_times(rig.run(seconds=0.2)) == [0.05]
    (warning,) = rig.warnings
    assert '(stack_nodes.py), which ignores LD_PRELOAD' in warning


def test_a_node_that_crashes_leaves_no_shared_memory():
    with Rig(program('crasher')) as rig:
        rig.run(seconds=0.02, may_stay_parked=True)
        segments = segments_of(psutil.Process().children())
        with pytest.raises(RunFailedError) as caught:
            rig.run(seconds=1)
    assert isinstance(caught.value.fault, faults.ProcessFailed)
    assert caught.value.fault.code == -signal.SIGABRT
    assert segments and not any(map(os.path.exists, segments))


def test_a_rig_that_is_killed_leaves_no_process_and_no_shared_memory():
    with psutil.Popen([sys.executable, '-c', DOOMED_RIG], stdin=-1, stdout=subprocess.PIPE) as rig:
        assert rig.stdout.readline() == b'driving\n'
        family = rig.children(recursive=True)
        segments = segments_of([rig, *family])
        rig.kill()
    _, alive = psutil.wait_procs(family, timeout=10)
    assert len(family) == 3 and all(each.status() == psutil.STATUS_ZOMBIE for each in alive)
    assert segments and not any(map(os.path.exists, segments))
