import pytest

from vehicle_sim.errors import UserError
from vehicle_sim.formats.obstacle_descriptions import read_obstacle


def sdf(inside):
    link = f'<link name="l"><collision name="c">{inside}</collision></link>'
    return f'\n<?xml version="1.0"?><sdf version="1.7"><model name="m">{link}</model></sdf>'


def urdf(inside):
    return f'<robot name="r"><link name="l"><collision>{inside}</collision></link></robot>'


BALL = '<geometry><sphere radius="0.2"/></geometry>'


@pytest.mark.parametrize(
    ('text', 'name', 'values'),
    [
        (
            sdf('<pose>0 0 1 0 0 0</pose><geometry><box><size>1 2 3</size></box></geometry>'),
            'm',
            {'length': 1, 'width': 2},
        ),
        (sdf('<geometry><cylinder><radius>2</radius></cylinder></geometry>'), 'm', {'radius': 2}),
        (urdf(f'<origin xyz="0 0 1"/>{BALL}'), 'r', {'radius': 0.2}),
        ('radius: 1e-1', '', {'radius': '1e-1'}),
    ],
)
def test_one_simple_shape_is_read(text, name, values):
    assert read_obstacle(text) == (name, values)


@pytest.mark.parametrize(
    ('text', 'cause'),
    [
        (sdf('<geometry><mesh/></geometry>'), 'it has mesh'),
        (urdf(BALL * 2), 'it has sphere, sphere'),
        (urdf(f'<origin rpy="1.57 0 0"/>{BALL}'), 'shifted or turned'),
        (urdf('<geometry><box size="big"/></geometry>'), 'must be numbers'),
        ('<sdf>', 'cannot read'),
        ('{radius: 1', 'cannot read'),
        ('a box', 'must be SDF, URDF'),
        ('<a/>' * 30_000, 'limit'),
    ],
    ids=range(8),
)
def test_anything_else_is_refused_with_the_cause(text, cause):
    with pytest.raises(UserError, match=cause):
        read_obstacle(text)
