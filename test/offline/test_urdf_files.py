"""Reading the tree of a URDF."""

import math

import pytest
from pytest import approx

from vehicle_sim.errors import UserError
from vehicle_sim.formats.urdf import read_urdf


def joint(parent, child, inside='', kind='fixed'):
    ends = f'<parent link="{parent}"/><child link="{child}"/>'
    return f'<joint name="{child}_joint" type="{kind}">{ends}{inside}</joint>'


def robot(folder, links, *joints):
    text = ''.join([*(f'<link name="{name}"/>' for name in links), *joints])
    (folder / 'robot.urdf').write_text(f'<robot name="r">{text}</robot>')
    return folder / 'robot.urdf'


def test_a_links_pose_goes_through_the_joints_between(tmp_path):
    urdf = read_urdf(
        robot(
            tmp_path,
            'cabd',
            joint('a', 'b', f'<origin xyz="1 0 0" rpy="{math.pi} 0 {math.pi / 2}"/>'),
            joint('b', 'c', '<origin xyz="2 3 4"/><axis xyz="0 -2 0"/>', 'continuous'),
            joint('a', 'd', '<origin xyz="0 0 1"/><mimic joint="c_joint" multiplier="2"/>'),
        )
    )
    assert urdf.root == 'a' and urdf.pose('c', 'd')[:3, 3] == approx([4, 2, -5])
    assert urdf.joints['c_joint'].axis == approx([0, -1, 0])
    assert urdf.joints['d_joint'].mimic == ('c_joint', 2, 0)
    with pytest.raises(UserError, match='has no link e; its links are c, a, b, d'):
        urdf.pose('e', 'a')


@pytest.mark.parametrize(
    ('links', 'joints', 'complaint'),
    [
        ('ab', [], 'one link with no parent, but has a, b'),
        ('aa', [], 'two links named a'),
        ('a', [joint('a', 'b')], 'names the link b, which is missing'),
        ('abc', [joint('b', 'c'), joint('c', 'b')], 'b is part of a loop'),
        ('ab', [joint('a', 'b', '<origin xyz="1 2"/>')], "b_joint, <origin> has xyz='1 2'"),
        ('ab', [joint('a', 'b', '<origin xyz="1 2 ${z}"/>')], 'it must be 3 numbers'),
        ('a', ['<joint'], 'robot.urdf: not well-formed'),
    ],
)
def test_what_is_no_tree_of_links_is_refused(tmp_path, links, joints, complaint):
    with pytest.raises(UserError, match=complaint):
        read_urdf(robot(tmp_path, links, *joints))
