"""The preloaded library and its scheduler, on programs that need no ROS."""

import os
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from datetime import datetime, timezone
from pathlib import Path

import pytest

from vehicle_sim.ros.lockstep.processes import ProcessBarrier
from vehicle_sim.ros.rig.stepping import preload
from vehicle_sim.ros.rig.stepping.preload import Preload
from vehicle_sim.ros.rig.stepping.scheduler import Scheduler

PERIOD_NS = 10_000_000
PYTHON_WAITS = """
import asyncio, queue, select, subprocess, threading, time
def poll():
    end = time.perf_counter() + 0.0245
    while time.perf_counter() < end: pass
def timer():
    thread = threading.Timer(0.0245, int); thread.start(); thread.join()
def get():
    try: queue.Queue().get(timeout=0.0245)
    except queue.Empty: pass
for wait in (
    lambda: time.sleep(0.0245), lambda: threading.Event().wait(0.0245), timer, get, poll,
    lambda: select.select([], [], [], 0.0245), lambda: asyncio.run(asyncio.sleep(0.0245)),
    lambda: subprocess.check_output(['sh', '-c', 'sleep 0.0245']),
):
    start = time.monotonic(), time.time()
    wait()
    print(round(time.monotonic() - start[0], 5), round(time.time() - start[1], 5))
"""
# The main thread gets the interpreter's lock only by asking for it, with a timeout.
BUSY_THREAD = """
import threading, time
done = []
def spin():
    while not done: pass
threading.Thread(target=spin).start()
for _ in range(5): open('/dev/null').close()
done.append(True)
print(time.monotonic() % 1000)
"""
THREE_THREADS = """
import os, threading, time
def tick(name, period):
    for _ in range(3):
        time.sleep(period)
        os.write(1, name)
for name, period in ((b'a', 2 / 256), (b'b', 2 / 256), (b'c', 1 / 256)):
    threading.Thread(target=tick, args=(name, period)).start()
"""


@pytest.fixture(scope='module')
def program(tmp_path_factory):
    path = tmp_path_factory.mktemp('built') / 'timed_waits'
    source = Path(__file__).with_name('timed_waits.cpp')
    subprocess.run(['c++', '-std=c++17', '-pthread', '-o', path, source], check=True)
    return path


@contextmanager
def started(*command, seed=0, **variables):
    with closing(Preload(seed, is_wanted=True)) as library:
        environment = {**os.environ, **variables}
        library.add_to(environment)
        with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) as process:
            try:
                yield process, Scheduler(library.page)
            finally:
                process.kill()


def stepped(*command, gives_turns=False):
    """What the program prints while its clocks are stepped, and the simulated seconds it takes."""
    with started(*command) as (process, scheduler):
        barrier, give_up = ProcessBarrier(scheduler.timeout_of), time.monotonic() + 100
        scheduler.give_turns(gives_turns)
        while process.poll() is None:
            assert time.monotonic() < give_up, barrier.busy
            changes = scheduler.page.process_changes
            scheduler.refresh()
            barrier.watch({process.pid: 'program'}, scheduler.stepped_pids)
            is_quiet = barrier.is_quiet() and changes == scheduler.page.process_changes
            if not is_quiet or not barrier.pids:
                time.sleep(0.0005)
            elif not scheduler.wake_next():
                scheduler.begin_period(scheduler.page.ros_now + PERIOD_NS)
        barrier.close()
        assert process.returncode == 0
        return process.stdout.read().decode(), scheduler.page.now / 1e9


def test_every_wait_of_c_and_cpp_takes_exactly_its_simulated_time(program):
    output, seconds = stepped(program)
    results = {name: rest for name, *rest in map(str.split, output.splitlines())}
    assert len(results) == 20 and seconds == 0.5
    assert results == {name: ['1', '25000', '25000', '25000'] for name in results}


def test_every_wait_of_python_ends_on_the_next_millisecond():
    output, _ = stepped(sys.executable, '-Sc', PYTHON_WAITS)
    assert output.splitlines() == ['0.025 0.025'] * 8


def test_computing_costs_no_time_though_it_reads_the_clock_or_keeps_the_interpreter(program):
    assert stepped(program, 'count') == ('', 0)
    assert stepped(sys.executable, '-Sc', BUSY_THREAD) == ('0.0\n', 0)


def test_threads_wake_by_their_deadlines_and_then_in_the_order_of_their_births():
    assert stepped(sys.executable, '-Sc', THREE_THREADS)[0] == 'cabccabab'


def test_a_notified_thread_waits_for_the_one_that_woke_it_at_no_cost_in_time(program):
    assert stepped(program, 'notify', gives_turns=True) == ('notifier\nworker\n' * 2, 0.05)


@pytest.mark.parametrize(('seed', 'day'), [(0, 10), (3, 13), (7001 * 10**9 + 1, 11)])
def test_the_date_follows_the_seed(program, seed, day):
    with started(program, 'hold', seed=seed) as (process, _):
        date = datetime.fromtimestamp(int(process.stdout.readline()), timezone.utc)
    assert date == datetime(2001, 9, day, tzinfo=timezone.utc)


@pytest.mark.parametrize(
    ('name', 'variables'), [('rviz2', {}), ('mine', {'VEHICLE_SIM_STEP_CLOCKS': '0'})]
)
def test_a_viewer_and_a_process_that_asks_for_it_keep_real_time(
    program, tmp_path, name, variables
):
    (tmp_path / name).symlink_to(program)
    with started(tmp_path / name, 'hold', **variables) as (process, scheduler):
        assert int(process.stdout.readline()) == pytest.approx(time.time(), abs=100)
        scheduler.refresh()
        assert scheduler.real_time_pids == {process.pid} and not scheduler.stepped_pids


def test_the_users_own_preload_stays_and_this_process_is_untouched():
    environment = {'LD_PRELOAD': 'libmine.so'}
    with closing(Preload(0, is_wanted=True)) as library:
        library.add_to(environment)
        library.add_to(environment)
    mine, ours = environment['LD_PRELOAD'].split()
    assert mine == 'libmine.so' and ours not in os.environ.get('LD_PRELOAD', '')


def test_rigs_that_start_at_once_share_one_library_in_the_cache(tmp_path, monkeypatch):
    monkeypatch.setenv('XDG_CACHE_HOME', str(tmp_path / 'a cache: mine'))
    with ThreadPoolExecutor() as pool:
        libraries = list(pool.map(lambda seed: Preload(seed, is_wanted=True), range(2)))
    monkeypatch.setenv('PATH', '')
    for library in (*libraries, Preload(0, is_wanted=True)):
        assert library.is_active
        library.close()
    assert [path.suffix for path in tmp_path.glob('*/*/*')] == ['.so']


def test_a_cache_that_cannot_be_written_is_done_without(monkeypatch):
    monkeypatch.setenv('XDG_CACHE_HOME', '/dev/null')
    assert stepped('sleep', '0.05') == ('', 0.05)


@pytest.mark.parametrize(
    ('command', 'cause'),
    [(('/no/cc',), 'no C compiler, cc; install gcc'), (('cc', '-nostdinc'), r'error.*libc6-dev')],
)
def test_without_a_compiler_that_works_the_cause_is_named(command, cause, monkeypatch):
    monkeypatch.setattr(preload, 'COMPILE', command)
    with closing(Preload(0, is_wanted=True)) as library:
        library.add_to(environment := {})
    assert not environment and '\n' not in library.problem
    assert re.search(cause, library.problem)
