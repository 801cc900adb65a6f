"""The example model, installed as its users would install it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from bench import motion, twist
from pytest import approx

EXAMPLE = Path(__file__).parents[2] / 'examples' / 'forklift_model'
USE = """
from vehicle_sim import *
check_model('forklift')
forklift = load_config('forklift.yaml', {'forklift.range': [1, 100]})
run = simulate(forklift, {'speed': 1}, 5)
plot_run(run[0], 'run.png')
print(run.x[0, -1].round(1), run.charge[0, -1], linearize('forklift.yaml', speed=1).states)
"""


def test_installed_by_pip_it_works_offline(tmp_path):
    source = shutil.copytree(EXAMPLE, tmp_path / 'source')
    options = '--no-deps', '--no-build-isolation', '--no-index', '--target', tmp_path / 'site'
    subprocess.run([sys.executable, '-m', 'pip', 'install', '-q', *options, source], check=True)
    shutil.copy(EXAMPLE / 'forklift.yaml', tmp_path)
    environment = {**os.environ, 'PYTHONPATH': f'{tmp_path / "site"}:{os.environ["PYTHONPATH"]}'}
    result = subprocess.run(
        [sys.executable, '-c', USE], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert result.stdout == "1.0 0.0 ('x', 'y', 'yaw', 'charge')\n", result.stderr
    assert 'the battery is empty' in result.stderr


def test_built_by_colcon_it_drives_in_the_node(bench, tmp_path):
    shutil.copytree(EXAMPLE, tmp_path / 'src' / EXAMPLE.name)
    subprocess.run([sys.executable, '-m', 'colcon', 'build'], cwd=tmp_path, check=True)
    config = tmp_path / 'install' / 'forklift_model' / 'share' / 'forklift_model' / 'forklift.yaml'
    launch = (
        '. "$0/install/local_setup.sh" && exec ros2 launch vehicle_sim sim.launch.py config:="$1"'
    )
    bench.simulator = bench.run('sh', '-c', launch, str(tmp_path), str(config))
    odometry = bench.record()
    bench.keep_sending('cmd_vel', twist(1, 0.5))
    bench.wait(lambda: odometry and motion(odometry[-1])[3:] == approx((1, 0, 0.5)))
    assert bench.set_parameter('forklift.range', 1).successful
    assert bench.expect_log('forklift: the battery is empty')
