"""The barrier against real processes, which pipes connect in place of ROS."""

import os
import signal
import subprocess
import sys
import time

import pytest

from vehicle_sim.ros.lockstep import processes
from vehicle_sim.ros.lockstep.processes import ProcessBarrier
from vehicle_sim.ros.lockstep.threads import family, is_running

# Runs each line that it reads in a new thread, and then passes the line on.
WORKER = """
import os, sys, threading, time
def compute(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end: pass
def work(line):
    exec(line)
    os.write(1, line.encode())
os.write(2, b'.')
for line in sys.stdin:
    threading.Thread(target=work, args=[line], daemon=True).start()
"""


def wait(condition):
    give_up = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < give_up, 'the condition never held'
        time.sleep(0.001)


class Chain(subprocess.Popen):
    """Two workers, which are children of the shell that the barrier is told of."""

    def __init__(self):
        command = ['sh', '-c', '"$0" -Sc "$1" | "$0" -Sc "$1"', sys.executable, WORKER]
        pipes = dict.fromkeys(('stdin', 'stdout', 'stderr'), subprocess.PIPE)
        super().__init__(command, bufsize=0, start_new_session=True, **pipes)
        self.stderr.read(1), self.stderr.read(1)
        os.set_blocking(self.stdout.fileno(), False)
        self.barrier = ProcessBarrier()
        self.barrier.watch({self.pid: 'chain'})
        wait(lambda: self.barrier.is_quiet(anywhere=True))
        self.barrier.settle()

    def send(self, line):
        self.stdin.write(line.encode() + b'\n')


@pytest.fixture
def chain():
    with Chain() as started:
        yield started
        started.barrier.close()
        os.killpg(started.pid, signal.SIGKILL)


@pytest.mark.parametrize(
    ('work', 'rounds'), [('pass', 40), ('compute(0.02)', 2), ('time.sleep(0.03)', 2)]
)
def test_the_answer_is_there_whenever_the_barrier_is_quiet(chain, work, rounds):
    for _ in range(rounds):
        chain.send(work)
        wait(chain.barrier.is_quiet)
        assert chain.stdout.read() == f'{work}\n'.encode()
        assert not chain.barrier.is_in_doubt


def test_one_long_sleep_is_waited_for_and_a_loop_of_sleeps_is_not(chain, monkeypatch):
    monkeypatch.setattr(processes, 'TOLERANCE', 0.02)
    chain.send('time.sleep(0.2)')
    wait(chain.barrier.is_quiet)
    assert chain.stdout.read()
    chain.send('while True: time.sleep(0.02)')
    wait(chain.barrier.is_quiet)
    assert chain.barrier.is_in_doubt


def test_a_process_that_never_rests_is_named_and_can_be_left_out(chain):
    chain.send('compute(1e9)')
    wait(lambda: not chain.barrier.is_quiet() and chain.barrier.busy == 'chain is computing')
    assert not any(chain.barrier.is_quiet() for _ in range(100))
    while not chain.barrier.is_quiet():
        chain.barrier.ignore_busy()
    assert chain.barrier.is_in_doubt


def test_a_stopped_process_is_waited_for_and_a_dead_one_is_not(chain):
    shell, *workers = family(chain.pid)
    assert shell == chain.pid and len(workers) == 2
    os.kill(workers[0], signal.SIGSTOP)
    assert not any(chain.barrier.is_quiet() for _ in range(100))
    os.kill(workers[0], signal.SIGKILL)
    wait(lambda: chain.barrier.is_quiet(anywhere=True))


def test_an_ended_process_that_nobody_has_collected_is_not_waited_for():
    with subprocess.Popen([sys.executable, '-Sc', 'while True: pass']) as process:
        barrier = ProcessBarrier()
        barrier.watch({process.pid: 'loop'})
        barrier.settle()
        process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, process.pid, os.WSTOPPED)
        wait(lambda: not barrier.is_quiet() and barrier.busy == 'loop is stopped')
        process.kill()
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        wait(barrier.is_quiet)
        barrier.close()


def test_the_threads_that_outlive_a_main_thread_are_waited_for():
    program = (
        'import ctypes, threading\n'
        'def spin():\n'
        '    while True: pass\n'
        'threading.Thread(target=spin).start()\n'
        'ctypes.CDLL(None).pthread_exit(0)'
    )
    with subprocess.Popen([sys.executable, '-Sc', program]) as process:
        barrier = ProcessBarrier()
        try:
            wait(lambda: not is_running(process.pid))
            barrier.watch({process.pid: 'loop'})
            assert not barrier.wait(0.1) and barrier.busy == 'loop is computing'
        finally:
            process.kill()
            barrier.close()
