import math
from types import SimpleNamespace

import numpy as np
import pytest
from references import on_grid, random_grid, random_shape, signed_distance, walk
from scipy import ndimage

from vehicle_sim.environment.environment import Environment
from vehicle_sim.environment.rays import Beams
from vehicle_sim.environment.regions import IN_WALL, Regions
from vehicle_sim.environment.shapes import Box, Circle, ShapeTable
from vehicle_sim.environment.sight import Sight
from vehicle_sim.formats.map_files import GridMap


def random_beams(rng, reach):
    count, first = int(rng.choice([1, 2, 37, 90])), rng.uniform(-7, 7)
    spread = rng.choice([math.tau, math.tau * (1 - 1 / count), rng.uniform(0, math.tau)])
    return Beams(count, first, first + spread, reach), np.linspace(first, first + spread, count)


@pytest.mark.parametrize('seed', range(40))
def test_ranges_are_those_of_a_walk_from_cell_to_cell(seed):
    rng = np.random.default_rng(seed)
    grid = random_grid(rng, rng.choice([6, 60, 420]), rng.choice([0.0005, 0.01, 0.2]))
    environment = Environment(grid)
    beams, angles = random_beams(rng, grid.resolution * rng.uniform(5, 400))
    for _ in range(6):
        x, y = on_grid(grid, *rng.uniform(-0.2, 1.2, 2) * grid.cells.shape[::-1])
        yaw = rng.uniform(-20, 20)
        expected = [walk(grid, x, y, yaw + angle, beams.reach) for angle in angles]
        assert environment.cast(beams, [(x, y, yaw)])[0] == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize('seed', range(20))
def test_sensors_that_are_cast_together_measure_what_each_does_alone(seed):
    rng = np.random.default_rng(seed)
    grid = random_grid(rng, rng.choice([6, 60, 420]), rng.choice([0.0005, 0.01, 0.2]))
    environment = Environment(grid)
    beams, _ = random_beams(rng, grid.resolution * rng.uniform(5, 400))
    poses = [
        (*on_grid(grid, *rng.uniform(-0.2, 1.2, 2) * grid.cells.shape[::-1]), rng.uniform(-20, 20))
        for _ in range(rng.choice([2, 9, 150]))
    ]
    alone = np.concatenate([environment.cast(beams, [pose]) for pose in poses])
    assert environment.cast(beams, poses) == pytest.approx(alone, abs=1e-9)


def winding_corridors(rng):
    """Rooms and corridors in solid rock: one wandering stroke of a changing width."""
    cells, (x, y, yaw) = np.full((500, 600), 100, np.int8), (300.0, 250.0, 0.0)
    path = []
    for _ in range(25):
        width, yaw = rng.choice([1, 2, 6, 20]), yaw + rng.uniform(-1.2, 1.2)
        for _ in range(rng.integers(20, 160)):
            x, y = np.clip((x + math.cos(yaw), y + math.sin(yaw)), 22, (577, 477))
            cells[int(y) - width : int(y) + width + 1, int(x) - width : int(x) + width + 1] = 0
            path.append((x, y))
    return GridMap(cells, 0.05, (1.0, -2.0, rng.uniform(-4, 4))), path


@pytest.mark.parametrize('seed', range(12))
def test_leaving_out_hidden_faces_changes_no_range(seed):
    rng = np.random.default_rng(seed)
    grid, path = winding_corridors(rng)
    beams, environment, plain = Beams(2000, 0, 6.28, 40), Environment(grid), Environment(grid)
    plain._caster._sight = lambda region: SimpleNamespace(unhidden=lambda faces, *square: faces)
    for place in rng.choice(path, 60):
        pose = *on_grid(grid, *place), rng.uniform(-4, 4)
        assert environment.cast(beams, [pose]).tolist() == plain.cast(beams, [pose]).tolist()
    walls, center = environment.walls, complex(*path[0])
    region = walls.regions.at(center)
    faces = walls.facing(center, 8, 800, region)
    kept = Sight(walls.regions, region).unhidden(faces, center, 8)
    assert kept.counts.sum() < faces.counts.sum()


@pytest.mark.parametrize('place', [(10, 10), (10.5, 10.5), (10, 7.5), (5, 5)])
def test_no_beam_slips_through_a_corner_or_along_a_grid_line(place):
    rows, columns = np.indices((21, 21))
    diamond = np.where(abs(rows - 10) + abs(columns - 10) == 10, 100, 0).astype(np.int8)
    environment = Environment(GridMap(diamond, 1.0))
    for yaw in np.arange(8) * math.pi / 4:
        ranges = environment.cast(Beams(360, 0, math.radians(359), 50), [(*place, yaw)])
        assert ranges.max() < 20


def test_a_beam_along_a_wall_reaches_the_far_end():
    cells = np.zeros((3, 10), np.int8)
    cells[0] = cells[:, -1] = 100
    (ranges,) = Environment(GridMap(cells, 1.0)).cast(Beams(1, 0, 0, 50), [(2, 1, 0)])
    assert ranges == pytest.approx([7], abs=1e-5)


@pytest.mark.parametrize('x', [-1e12, -1e4, 1e4, 1e12])
def test_far_from_the_map_nothing_is_seen(x):
    environment = Environment(GridMap(np.full((3, 3), 100, np.int8), 0.05))
    for pose in (x, 0, 0), (0, x, 0), (x, -x, 0):
        assert np.isinf(environment.cast(Beams(8, 0, 6, 30), [pose])).all()


@pytest.mark.parametrize('seed', range(25))
def test_a_beam_ends_on_the_first_shape_in_its_way(seed):
    rng = np.random.default_rng(seed)
    shapes = [random_shape(rng) for _ in range(8)]
    vehicles = [shape for shape in shapes[:3] if isinstance(shape, Box)]
    obstacles = {str(i): shape for i, shape in enumerate(shapes) if shape not in vehicles}
    beams, angles = random_beams(rng, 4.0)
    x, y, yaw = rng.uniform(-2, 2, 3)
    (ranges,) = Environment(None, obstacles).cast(
        beams, [(x, y, yaw)], [[ShapeTable.of(vehicles)]]
    )
    way = np.linspace(0, 1, 400)[:, None] * np.minimum(ranges, 4) * np.exp(1j * (yaw + angles))
    room = np.min([signed_distance(shape, complex(x, y) + way) for shape in shapes], axis=0)
    if room[0, 0] < 0:
        assert not ranges.any()
    else:
        assert room.min() > -1e-9
        assert room[-1, np.isfinite(ranges)] == pytest.approx(0, abs=1e-9)


def test_the_nearest_of_wall_obstacle_and_vehicle_is_seen():
    cells = np.full((1, 1), 100, np.int8)
    environment = Environment(GridMap(cells, 10.0, (5, -5, 0)), {'post': Circle(0, 3, 1)})
    beams = Beams(4, 0, 1.5 * math.pi, 20)
    cars = [Box(9, 0, 0, 2, 1), Box(-3, 0, 0, 2, 1), Box(0, 6, 0, 2, 1)]
    assert environment.cast(beams, [(0, 0, 0)], [[ShapeTable.of(cars)]])[0] == pytest.approx(
        [5, 2, 2, math.inf], abs=1e-4
    )


@pytest.mark.parametrize('seed', range(10))
def test_regions_are_scipys_connected_components(seed):
    rng = np.random.default_rng(seed)
    cells = random_grid(rng, 300 if seed == 0 else 40, 0.4).cells
    expected = ndimage.label(np.pad(cells != 100, 1, constant_values=True))[0]
    rows, columns = np.indices(expected.shape) - 0.5
    labels = Regions(cells).at_each(columns + 1j * rows)
    assert ((labels == IN_WALL) == (expected == 0)).all()
    pairs = set(zip(labels.ravel().tolist(), expected.ravel().tolist(), strict=True))
    assert len(pairs) == len(np.unique(labels)) == len(np.unique(expected))
