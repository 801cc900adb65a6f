import json
import math
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
from pytest import approx

from vehicle_sim import UserError, evaluate

FOLLOWER = Path(__file__).with_name('path_follower.py')
LAUNCH_FILES = {
    'mine.launch.xml': f"""<launch>
  <arg name="fault" default="none"/>
  <executable cmd="{sys.executable} {FOLLOWER} --ros-args -p fault:=$(var fault)"/>
</launch>""",
    'mine.launch.yaml': f"""launch:
- executable: {{cmd: "{sys.executable} {FOLLOWER} --ros-args"}}""",
}
COMMAND = [sys.executable, '-m', 'vehicle_sim', 'evaluate', 'f1tenth', '--path', 'line.csv']
COMMAND += ['--set', 'rate=50', '--jobs', '2', '--json', 'r.json']


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in LAUNCH_FILES.items():
        Path(name).write_text(text)
    angles = np.linspace(0, math.tau, 100, endpoint=False)
    np.savetxt('line.csv', np.column_stack([5 + 1.5 * np.cos(angles), 1.5 * np.sin(angles)]))


def cases():
    return json.loads(Path('r.json').read_text())['cases']


def test_a_racing_node_laps_the_published_path_and_its_crash_fails_only_its_case():
    line = '--launch mine.launch.xml --racing --vary-arg fault=crash,none --event 2:drive.gain=0.5'
    assert subprocess.run([*COMMAND, *line.split()], check=False).returncode == 1
    crashed, lapped = cases()
    assert 'exited with code 1' in crashed['reason'] and 'the solver gave up' in crashed['reason']
    assert 'the solver gave up' in crashed['output']
    assert lapped['passed'] and lapped['metrics']['max_cross_track_error'] < 0.1
    assert 'cornering took over half the grip' in lapped['warnings'][0]
    # The first 2 s at up to 3 m/s, and the rest of the 9.4 m at 1.5 m/s.
    assert lapped['metrics']['lap_time'] == approx(4.7, abs=0.3)


def test_a_remapped_case_repeats_and_lasts_for_its_duration():
    line = '--launch mine.launch.yaml --remap odom:=/ego_racecar/odom --duration 1 --repeat 2'
    assert subprocess.run([*COMMAND, *line.split()], check=False).returncode == 0
    assert cases()[0]['metrics']['duration'] == approx(1)
    assert '--remap odom:=/ego_racecar/odom' in cases()[0]['command']


def test_ctrl_c_ends_the_nodes_of_cases_that_each_had_a_domain(tmp_path):
    line = '--launch mine.launch.xml --racing --vary-arg fault=hang,hang'
    process = subprocess.Popen([*COMMAND, *line.split()])
    try:
        give_up = time.monotonic() + 100
        while len(domains := {f.read_text() for f in tmp_path.glob('*.pid')} - {''}) < 2:
            assert process.poll() is None and time.monotonic() < give_up, domains
            time.sleep(0.05)
        family = psutil.Process(process.pid).children(recursive=True)
    finally:
        process.send_signal(signal.SIGINT)
        status = process.wait()
    assert status == 130 and len(family) >= 4
    assert not psutil.wait_procs(family, timeout=10)[1]


@pytest.mark.parametrize(
    ('options', 'complaint'),
    [
        ({'vary_args': {'falut': [1, 2]}}, "no argument 'falut'; it has fault"),
        ({'launch': 'yours.launch.py'}, 'there is no launch file'),
        ({'remappings': {'odom': 'not a name'}}, 'not a topic name'),
    ],
)
def test_a_mistake_is_refused_before_anything_is_launched(monkeypatch, options, complaint):
    monkeypatch.setattr('os.fork', lambda: pytest.fail('a case ran'))
    with pytest.raises(UserError, match=complaint):
        evaluate('f1tenth', **{'launch': 'mine.launch.xml', **options})
