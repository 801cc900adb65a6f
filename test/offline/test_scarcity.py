"""Too little memory and too little room, under real limits of the operating system."""

import os
import resource
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import vehicle_sim
from vehicle_sim.files import replacing

ENVIRONMENT = {
    **os.environ,
    'PYTHONPATH': os.pathsep.join([str(Path(vehicle_sim.__file__).parent.parent), *sys.path]),
    'OPENBLAS_NUM_THREADS': '1',
}


def limited(folder, limit, size, *arguments, stdout=subprocess.DEVNULL):
    def restrict():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(limit, (size, size))

    return subprocess.run(
        [sys.executable, '-B', *arguments],
        cwd=folder,
        env=ENVIRONMENT,
        preexec_fn=restrict,
        stdout=stdout,
        stderr=subprocess.PIPE,
        text=True,
        check=False,
    )


@pytest.mark.parametrize(
    ('line', 'name'),
    [
        ('simulate --maneuver sine --out run.csv --plot other.png', 'run.csv'),
        ('analyze --speed 5 --plot handling.png', 'handling.png'),
    ],
)
def test_a_full_disk_is_told_under_the_name_that_the_user_gave(tmp_path, line, name):
    (tmp_path / name).write_text('earlier')
    done = limited(tmp_path, resource.RLIMIT_FSIZE, 50_000, '-m', 'vehicle_sim', *line.split())
    assert done.returncode == 1
    assert done.stderr.splitlines()[-1] == f'vehicle-sim: cannot write {name}: File too large'
    assert {each.name: each.read_text() for each in tmp_path.iterdir()} == {name: 'earlier'}


def test_the_next_run_clears_the_draft_of_a_killed_one_and_no_other(tmp_path):
    program = (
        'from vehicle_sim.files import replacing\n'
        'with replacing("run[1].csv") as draft:\n'
        '    print(draft.name, flush=True)\n'
        '    input()'
    )
    pipes = {'stdin': subprocess.PIPE, 'stdout': subprocess.PIPE, 'text': True}
    (tmp_path / '.run[1].notes.csv').touch()

    def names_after_writing():
        with replacing(tmp_path / 'run[1].csv') as draft:
            draft.write_text('new')
        return {each.name for each in tmp_path.iterdir()} - {'run[1].csv', '.run[1].notes.csv'}

    command = [sys.executable, '-B', '-c', program]
    with subprocess.Popen(command, cwd=tmp_path, env=ENVIRONMENT, **pipes) as writer:
        draft = writer.stdout.readline().strip()
        assert names_after_writing() == {draft}
        writer.kill()
    assert not names_after_writing()
    assert (tmp_path / '.run[1].notes.csv').exists()


def test_no_room_for_what_is_printed_is_told(tmp_path):
    with (tmp_path / 'out').open('w') as out:
        line = ['-m', 'vehicle_sim', 'analyze', '--speed', '5']
        done = limited(tmp_path, resource.RLIMIT_FSIZE, 10, *line, stdout=out)
    assert done.returncode == 1
    assert done.stderr == 'vehicle-sim: cannot write the standard output: File too large\n'


def test_a_full_temporary_folder_is_named_and_no_controller_is_blamed(tmp_path):
    (tmp_path / 'mine.py').write_text('def drive(time, state):\n    return {"speed": 1}\n')
    line = '-m vehicle_sim evaluate --controller mine:drive --duration 9 --vary initial.x=0,1,2'
    done = limited(tmp_path, resource.RLIMIT_FSIZE, 100, *line.split())
    assert done.returncode == 1 and done.stderr.count('\n') == 1
    assert done.stderr.startswith('vehicle-sim: there is no room in the temporary folder /')


def test_too_little_memory_is_told_in_one_line(tmp_path):
    (tmp_path / 'in.csv').write_text('time,speed\n0,1\n400000,1\n')
    line = ['-m', 'vehicle_sim', 'simulate', '--commands', 'in.csv', '--out', 'run.csv']
    done = limited(tmp_path, resource.RLIMIT_AS, 1_000_000_000, *line)
    assert done.returncode == 1 and done.stderr.count('\n') == 1
    assert done.stderr.startswith('vehicle-sim: there is too little memory to simulate')
    assert [each.name for each in tmp_path.iterdir()] == ['in.csv']
