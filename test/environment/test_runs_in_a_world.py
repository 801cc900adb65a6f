import math

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from vehicle_sim import World, simulate
from vehicle_sim.analysis.clearance import min_clearance
from vehicle_sim.environment.environment import Environment, Zone
from vehicle_sim.environment.shapes import Box, Circle
from vehicle_sim.formats.map_files import GridMap
from vehicle_sim.plotting.world import draw_world


@pytest.mark.parametrize('steering', [0.0, 0.3, -0.41])
def test_min_clearance_is_the_least_of_all_rows(steering):
    values = {'preset': 'f1tenth', 'world.map': 'office'}
    run, world = simulate(values, {'speed': [2], 'steering_angle': [steering]}, 3), World(values)
    boxes = (world.agents[0].outlines(run.state_at(row)) for row in range(len(run.time)))
    expected = min(map(world.environment.clearance, boxes))
    assert min_clearance(run) == pytest.approx(expected, abs=1e-4)


def test_min_clearance_counts_an_obstacle_only_while_it_is_there():
    car, post = {'vehicle': {'wheelbase': 0.3, 'width': 0.3}}, 'world.obstacles.post'
    assert min_clearance(simulate(car, {'speed': [1]}, 1)) == math.inf
    events = {1: {post: {'x': 2, 'y': 1, 'radius': 0.5}}, 3: {f'{post}.x': 0, f'{post}.y': 0}}
    assert min_clearance(simulate(car, {'speed': [1]}, 4, events=events)) == pytest.approx(0.35)


def test_the_world_is_drawn_in_its_place_and_a_thin_wall_survives_shrinking():
    cells = np.zeros((2000, 2000), np.int8)
    cells[:, 501] = 100
    # Turned a quarter, so the wall lies along y = 2.5.
    grid = GridMap(cells, 0.005, (10, 0, math.pi / 2))
    environment = Environment(grid, {'a': Circle(7, 7, 1)}, {'b': Zone(Box(2, 7, 0, 2, 2), 0.5)})
    canvas = FigureCanvasAgg(Figure(figsize=(1, 1), dpi=100))
    axes = canvas.figure.add_axes((0, 0, 1, 1), xlim=(0, 10), ylim=(0, 10), frameon=False)
    draw_world(axes, environment)
    canvas.draw()
    pixels = np.asarray(canvas.buffer_rgba())[::-1, :, :3].astype(int)
    assert (pixels[23:28, 5:95].min(axis=0) < 60).all()
    assert (pixels[30:55, 5:95] == 255).all()
    (obstacle_red, _, obstacle_blue), (zone_red, _, zone_blue) = pixels[70, [70, 20]]
    assert obstacle_red > obstacle_blue
    assert zone_red < zone_blue
