import math

import numpy as np
import pytest
from references import distance_between, on_grid, random_grid, random_shape, wall_boxes

from vehicle_sim.environment.contact import part_way, separation
from vehicle_sim.environment.environment import WALL, Environment, Solid, Zone
from vehicle_sim.environment.free_pose import free_pose_near
from vehicle_sim.environment.shapes import Box, Circle
from vehicle_sim.formats.map_files import GridMap
from vehicle_sim.models.links import Pose

CAR = Box(0, 0, 0, 0.6, 0.3)


def scene(seed):
    """An environment, the same as a list of shapes, and a source of boxes in it."""
    rng = np.random.default_rng(seed)
    grid = random_grid(rng, 9, 0.1)
    x, y = on_grid(grid, 3, 3)
    obstacles = {str(index): random_shape(rng, x, y) for index in range(4)}

    def box():
        place = rng.uniform(-2, 2, 2) + np.array([x, y])
        return Box(*place, rng.uniform(-7, 7), *rng.uniform(0.05, 0.8, 2))

    return Environment(grid, obstacles), [*wall_boxes(grid), *obstacles.values()], box


@pytest.mark.parametrize('seed', range(15))
def test_clearance_is_the_distance_to_the_nearest_cell_or_obstacle(seed):
    environment, shapes, random_box = scene(seed)
    for box in (random_box() for _ in range(10)):
        expected = distance_between(box, shapes)
        assert environment.clearance([box]) == pytest.approx(max(expected, 0), abs=1e-9)
        assert (
            max(expected, 0) / 3 - 1e-9
            <= environment.room_around([box], 9)
            <= max(expected, 0) + 1e-9
        )
        assert bool(environment.overlapped([box])) == (expected < 0)


@pytest.mark.parametrize('seed', range(25))
def test_a_move_is_clear_up_to_its_first_contact_and_touches_there(seed):
    environment, shapes, random_box = scene(seed)
    for turn in (0, 1e-9, 0.3, -3):
        while environment.overlapped([start := random_box()]):
            pass
        end = start._replace(x=random_box().x, y=random_box().y, yaw=start.yaw + turn)
        contact = environment.first_impact([start], [end])
        way = np.linspace(0, contact.fraction if contact else 1, 25)
        assert not any(environment.overlapped([part_way(start, end, each)]) for each in way)
        if contact:
            touching = part_way(start, end, contact.fraction)
            assert distance_between(touching, shapes) == pytest.approx(0, abs=1e-7)


def test_part_of_a_move_lies_on_its_circle():
    assert part_way(Pose(0, 0, 0), Pose(2, 2, math.pi / 2), 1 / 3) == pytest.approx(
        (1, 2 - math.sqrt(3), math.pi / 6)
    )


@pytest.mark.parametrize('distance', [2, 50, 1e5])
def test_no_step_is_long_enough_to_pass_a_wall_of_one_cell(distance):
    environment = Environment(GridMap(np.full((400, 1), 100, np.int8), 0.01, (1, -2, 0)))
    contact = environment.first_impact([CAR], [CAR._replace(x=distance)])
    assert contact.solid == WALL
    assert contact.fraction * distance == pytest.approx(0.7)


@pytest.mark.parametrize(('gap', 'hit'), [(0.302, False), (0.298, True)])
@pytest.mark.parametrize('yaw', [0, 0.7])
def test_a_gap_is_passed_only_if_it_is_wider_than_the_body(gap, hit, yaw):
    grid = GridMap(np.array([[100] * 3, [0] * 3, [100] * 3], np.int8), gap, (0, 0, yaw))
    start, end = (Box(*on_grid(grid, column, 1.5), yaw, 0.6, 0.3) for column in (-5, 9))
    assert bool(Environment(grid).first_impact([start], [end])) == hit


def test_a_box_that_touches_can_leave_and_cannot_go_on():
    environment = Environment(None, {'post': Circle(0.4, 0, 0.1)})
    assert environment.overlapped([CAR]) == []
    assert environment.first_impact([CAR], [CAR._replace(x=-1)]) is None
    fraction, thing = environment.first_impact([CAR], [CAR._replace(x=1e-3)])
    assert (fraction, str(thing)) == (pytest.approx(0, abs=1e-9), 'the obstacle post')


def test_each_outline_counts():
    environment = Environment(None, {'post': Circle(-1, 1, 0.1)})
    starts = [CAR, CAR._replace(x=-1)]
    ends = [box._replace(y=2) for box in starts]
    assert environment.clearance(starts) == pytest.approx(0.75)
    assert environment.first_impact(starts, ends).fraction == pytest.approx(0.375)
    assert environment.first_impact(starts, ends, [Solid('obstacle', 'post')]) is None


def test_clearance_with_nothing_near():
    assert Environment(GridMap(np.zeros((2, 2), np.int8), 1.0)).clearance([CAR]) == math.inf
    far = Environment(GridMap(np.full((2, 2), 100, np.int8), 1.0, (500.3, -1, 0)))
    assert far.clearance([CAR]) == pytest.approx(500)
    assert far.clearance([Box(0, 0, 0, 0, 0)]) == pytest.approx(500.3)
    assert far.clearance([CAR], 3.0) == 3


def test_separation_never_exceeds_the_distance_and_has_its_sign():
    random_box = scene(0)[2]
    for one, other in ((random_box(), random_box()) for _ in range(300)):
        distance = distance_between(one, [other])
        assert separation(one, other) <= distance + 1e-12
        assert (separation(one, other) < 0) == (distance < 0)


def test_the_suggested_pose_is_free_near_and_on_the_mapped_side():
    cells = np.zeros((100, 100), np.int8)
    cells[:, :48], cells[:, 48:56] = -1, 100
    environment = Environment(GridMap(cells, 0.05, (-2.5, -2.5, 0)))
    assert environment.overlapped([CAR]) == [WALL]
    pose = free_pose_near(environment, Pose(0, 0, 0), [CAR])
    assert environment.clearance([Box(*pose, 0.6, 0.3)]) > 0.04
    assert pose.x > 0.3
    assert math.hypot(pose.x, pose.y) < 0.8


def test_zones_multiply_where_they_overlap():
    zones = {'ice': Zone(Box(0, 0, math.pi / 2, 4, 1), 0.2), 'oil': Zone(Circle(0, 2, 1), 0.5)}
    points = np.array([0, 1.5j, 2.5j, 3.5j, 1])
    factors, distances = Environment(zones=zones).friction_at(points)
    assert factors.tolist() == [0.2, 0.1, 0.5, 1, 1]
    assert distances == pytest.approx([0.5] * 5)
