import os
from contextlib import closing
from pathlib import Path

import pytest

from vehicle_sim.ros.rig.host import fast_dds_profile_variable

# Without it, an int in a float field aborts the process on Jazzy.
os.environ['ROS_PYTHON_CHECK_FIELDS'] = '1'
os.environ[fast_dds_profile_variable()] = str(Path(__file__).with_name('quick_discovery.xml'))


@pytest.fixture
def bench():
    from bench import Bench

    from vehicle_sim.ros.isolation import private_domain

    with private_domain(), Bench() as opened:
        yield opened


@pytest.fixture(params=['rmw_fastrtps_cpp', 'rmw_cyclonedds_cpp'])
def middleware(request, bench, monkeypatch):
    """For the programs that the bench starts; its own node keeps the process's middleware."""
    from ament_index_python import has_resource

    if not has_resource('rmw_typesupport', request.param):
        pytest.skip(f'{request.param} is not installed')
    monkeypatch.setenv('RMW_IMPLEMENTATION', request.param)


@pytest.fixture
def launch():
    from launches import DryLaunch

    with closing(DryLaunch()) as dry:
        yield dry
