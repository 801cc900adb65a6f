import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from vehicle_sim.environment.environment import Environment
from vehicle_sim.environment.shapes import Box
from vehicle_sim.errors import UserError
from vehicle_sim.formats.map_files import read_map
from vehicle_sim.parameters.shipped_maps import find_map, shipped_center_lines, shipped_maps

KEYS = {
    'image': 'map.png',
    'resolution': '5e-2',
    'origin': '[-1, 2.5, 0.3]',
    'negate': '0',
    'occupied_thresh': '0.65',
    'free_thresh': '0.196',
}


@pytest.fixture
def write(tmp_path):
    def write(pixels=((0, 205, 254),), dtype=np.uint8, **changes):
        Image.fromarray(np.array(pixels, dtype)).save(tmp_path / 'map.png')
        lines = [f'{key}: {value}\n' for key, value in {**KEYS, **changes}.items() if value]
        (tmp_path / 'map.yaml').write_text(''.join(lines))
        return tmp_path / 'map.yaml'

    return write


def test_the_bottom_row_comes_first(write):
    grid = read_map(write([[0, 205], [254, 254]]))
    assert grid.cells.tolist() == [[0, 0], [100, -1]]
    assert (grid.resolution, grid.origin) == (0.05, (-1, 2.5, 0.3))


@pytest.mark.parametrize(
    ('changes', 'pixels', 'cells'),
    [
        ({'free_thresh': '0.25'}, [0, 89, 90, 205], [100, 100, -1, 0]),
        ({'negate': '1'}, [0, 128, 254], [0, -1, 100]),
        ({'negate': 'True'}, [0, 128, 254], [0, -1, 100]),
        ({'negate': '1', 'free_thresh': '0.2', 'occupied_thresh': '0.6'}, [51, 153], [0, 100]),
        ({'mode': 'Scale'}, [0, 100, 150, 200, 254], [100, 91, 48, 4, 0]),
        ({'mode': 'raw', 'negate': '1'}, [0, 42, 100, 101, 255], [0, 42, 100, -1, -1]),
        ({'mode': 'raw'}, [(255, 0, 0), (0, 100, 0), (0, 0, 255)], [76, 58, 29]),
        ({}, [(0, 0, 0, 255), (0, 0, 0, 254), (255, 255, 255, 0)], [100, -1, -1]),
        ({'mode': 'raw'}, [(7, 7, 7, 0)], [7]),
        ({'mode': 'raw', 'dtype': np.uint16}, [0, 257 * 60, 65535], [0, 60, -1]),
    ],
)
def test_pixels_become_the_cells_of_nav2s_map_server(write, changes, pixels, cells):
    assert read_map(write([pixels], **changes)).cells.tolist() == [cells]


@pytest.mark.parametrize(
    ('name', 'mode'), [('a.pgm', 'L'), ('a.bmp', 'RGB'), ('a.png', 'P'), ('a.png', '1')]
)
def test_other_kinds_of_image_by_absolute_path(write, tmp_path, name, mode):
    Image.fromarray(np.array([[0, 255]], np.uint8)).convert(mode).save(tmp_path / name)
    assert read_map(write(image=tmp_path / name)).cells.tolist() == [[100, 0]]


def test_a_large_image_is_read_whole(write):
    pixels = np.random.default_rng(0).integers(101, size=(700, 900))
    assert (read_map(write(pixels, mode='raw')).cells == pixels[::-1]).all()


@pytest.mark.parametrize(
    ('changes', 'cause'),
    [
        *(({key: None}, f'the key {key} is missing') for key in KEYS),
        ({'image': 'gone.pgm'}, 'gone.pgm: No such file'),
        ({'image': 'map.yaml'}, 'map.yaml is not an image'),
        ({'image': '[a, b]'}, 'image is'),
        ({'resolution': '0'}, "resolution is '0'; it must be a number from"),
        ({'resolution': '0,05'}, "resolution is '0,05'"),
        ({'origin': '[0, 0]'}, 'origin is .* three numbers'),
        ({'origin': '[0, 0, nan]'}, 'origin is'),
        ({'origin': '123'}, 'origin is'),
        ({'origin': '[0, 0'}, 'not valid YAML at line 4'),
        ({'origin': '\n [' * 1000}, 'nested too deeply'),
        ({'negate': 'maybe'}, 'negate is'),
        ({'mode': 'binary'}, 'one of trinary, scale, raw'),
    ],
)
def test_a_bad_file_gets_one_line_with_the_cause(write, changes, cause):
    with pytest.raises(UserError, match=rf'^map \S+map.yaml: .*{cause}.*$'):
        read_map(write(**changes))


@pytest.mark.parametrize(
    ('content', 'cause'),
    [
        (b'P5 13000 13000 255 ', 'limit of 150,000,000 cells'),
        (b'P5 99999 99999 255 ', 'limit of 150,000,000 cells'),
        (b'P5 10 10 255 abc', 'damaged or cut short'),
    ],
)
def test_a_bad_image_is_refused(write, tmp_path, content, cause):
    (tmp_path / 'bad.pgm').write_bytes(content)
    with pytest.raises(UserError, match=cause):
        read_map(write(image='bad.pgm'))


def test_the_image_in_place_of_its_yaml_file(write):
    with pytest.raises(UserError, match='give the file that names the image'):
        read_map(write().with_suffix('.png'))


def test_an_unknown_map_lists_the_shipped_ones():
    with pytest.raises(UserError, match='office, race_track'):
        find_map('ofice')


def test_the_shipped_maps_are_what_their_script_draws(tmp_path):
    script = Path(__file__).parents[2] / 'scripts' / 'draw_maps.py'
    subprocess.run([sys.executable, script, tmp_path], check=True)
    for name, path in shipped_maps().items():
        shipped, drawn = read_map(path), read_map(tmp_path / f'{name}.yaml')
        assert shipped.origin == drawn.origin
        assert (shipped.cells == drawn.cells).all()
        assert Environment(shipped).clearance([Box(0, 0, 0, 1, 0.6)]) > 0.5


def test_the_center_line_is_closed_and_in_the_middle_of_the_track():
    line = np.loadtxt(shipped_center_lines()['race_track'], delimiter=',', skiprows=1)
    assert line[0].tolist() == line[-1].tolist() == [0, 0]
    track = Environment(read_map(find_map('race_track')))
    room = [track.clearance([Box(x, y, 0, 0, 0)], 2) for x, y in line[::3]]
    assert room == pytest.approx([1.2] * len(room), abs=0.04)
