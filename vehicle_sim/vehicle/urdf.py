"""A vehicle's links as a URDF, with the frames and joints that the node publishes."""

import math
from collections.abc import Iterable, Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from vehicle_sim.models.links import Link, Part
from vehicle_sim.parameters.schema import Config
from vehicle_sim.vehicle.frames import FrameNames, check_frames, frame_tree, joint_name


def urdf_of(config: Config, links: Sequence[Link]) -> str:
    """Return the URDF of a vehicle with these links. A UserError says if two share a name."""
    check_frames(config, links)
    frames = FrameNames(config)
    robot = Element('robot', name=config.name or config.preset or config.model)
    for link in frame_tree(config, links):
        element = SubElement(robot, 'link', name=frames.of(link.name))
        # The largest first, since RViz paints a whole link in its first color.
        for part in sorted(link.parts, key=lambda part: -math.prod(part.size)):
            _add_visual(element, part)
        if link.parent:
            moving = link.turn or link.spin
            name = joint_name(config, moving) if moving else f'{link.name}_fixed'
            joint = SubElement(robot, 'joint', name=name, type='continuous' if moving else 'fixed')
            SubElement(joint, 'parent', link=frames.of(link.parent))
            SubElement(joint, 'child', link=frames.of(link.name))
            SubElement(
                joint,
                'origin',
                xyz=_numbers(link.position),
                rpy=_numbers((link.roll, 0, link.yaw)),
            )
            if moving:
                SubElement(joint, 'axis', xyz='0 0 1' if link.turn else '0 1 0')
    indent(robot)
    return f'<?xml version="1.0"?>\n{tostring(robot, encoding="unicode")}\n'


def _add_visual(link: Element, part: Part) -> None:
    visual = SubElement(link, 'visual', name=part.name)
    roll = math.pi / 2 if part.shape == 'tire' else 0
    SubElement(visual, 'origin', xyz=_numbers(part.center), rpy=_numbers((roll, 0, 0)))
    geometry, (x, y, z) = SubElement(visual, 'geometry'), part.size
    if part.shape == 'box':
        SubElement(geometry, 'box', size=_numbers(part.size))
    elif part.shape == 'sphere':
        SubElement(geometry, 'sphere', radius=_numbers([x / 2]))
    else:
        diameter, length = (x, y) if part.shape == 'tire' else (min(x, y), z)
        SubElement(
            geometry, 'cylinder', radius=_numbers([diameter / 2]), length=_numbers([length])
        )
    material = SubElement(visual, 'material', name=part.name)
    SubElement(material, 'color', rgba=_numbers((*part.color, 1)))


def _numbers(values: Iterable[float]) -> str:
    return ' '.join(f'{value + 0.0:.12g}' for value in values)
