"""The URDFs, read by the reference parser. That is a system package, so only .ci/run runs this."""

import subprocess
from xml.etree import ElementTree

import pytest

from vehicle_sim.cli.main import main
from vehicle_sim.parameters.presets import presets


@pytest.mark.parametrize('preset', sorted(presets().keys() - {'fleet'}))
def test_check_urdf_accepts_every_preset(preset, capsys, tmp_path):
    assert main(['urdf', preset, '--set', 'lidar.rate=5', '--set', 'gnss.rate=5']) == 0
    path = tmp_path / 'vehicle.urdf'
    path.write_text(capsys.readouterr().out)
    result = subprocess.run(['check_urdf', path], capture_output=True, text=True, check=True)
    assert not result.stderr and 'root Link: base_' in result.stdout
    assert result.stdout.count('child(') == len(
        ElementTree.parse(path).findall('link')
    ) - 1 + result.stdout.count('child(ren)')
