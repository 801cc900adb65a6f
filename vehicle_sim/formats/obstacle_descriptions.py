"""One obstacle as text: SDF or URDF with a single simple shape, or our own parameters in YAML."""

from typing import Any
from xml.etree import ElementTree

import yaml

from vehicle_sim.errors import UserError

MAX_CHARACTERS = 100_000
MAX_YAML_CHARACTERS = 500
FORMATS = ('sdf', 'urdf', 'yaml')


class UnsupportedShapeError(UserError):
    """A sound description of something that is not one upright box, cylinder or sphere."""


def read_obstacle(text: str) -> tuple[str, dict[str, Any]]:
    """The name that it gives itself, or '', and its shape and sizes by parameter name."""
    text = text.strip()
    is_xml = text.startswith('<')
    if len(text) > (limit := MAX_CHARACTERS if is_xml else MAX_YAML_CHARACTERS):
        raise UserError(f'the description is longer than the limit of {limit:,} characters')
    try:
        return _from_xml(ElementTree.fromstring(text)) if is_xml else ('', _from_yaml(text))
    except (ElementTree.ParseError, yaml.YAMLError, RecursionError) as error:
        raise UserError(f'cannot read the description: {" ".join(str(error).split())}') from None


def _from_yaml(text: str) -> dict[str, Any]:
    values = yaml.load(text, yaml.BaseLoader)
    if not isinstance(values, dict) or not all(isinstance(v, str) for v in values.values()):
        raise UserError('the description must be SDF, URDF, or like {length: 1, width: 0.5}')
    return values


def _from_xml(root: ElementTree.Element) -> tuple[str, dict[str, Any]]:
    shapes = root.findall('.//collision/geometry/*') or root.findall('.//visual/geometry/*')
    if len(shapes) != 1 or shapes[0].tag not in ('box', 'cylinder', 'sphere'):
        found = ', '.join(shape.tag for shape in shapes[:5]) or 'no geometry'
        raise UnsupportedShapeError(f'it has {found}; it must have one box, cylinder or sphere')
    for part in (*root.iterfind('.//link'), *root.iterfind('.//collision')):
        offset = _numbers(part, 'pose')
        if (origin := part.find('origin')) is not None:
            offset = (_numbers(origin, 'xyz') or [0.0] * 3) + _numbers(origin, 'rpy')
        if any(offset[:2] + offset[3:6]):
            raise UnsupportedShapeError(
                'its shape is shifted or turned; use initial_pose for that'
            )
    (shape,), model = shapes, root.find('model')
    names = ('length', 'width') if shape.tag == 'box' else ('radius',)
    sizes = _numbers(shape, 'size' if shape.tag == 'box' else 'radius')
    name = (root if model is None else model).get('name', '')
    return name, dict(zip(names, sizes, strict=False))


def _numbers(element: ElementTree.Element, name: str) -> list[float]:
    """URDF has them in an attribute, and SDF in a child."""
    text = element.get(name) or element.findtext(name) or ''
    try:
        return [float(word) for word in text.split()]
    except ValueError:
        raise UserError(f'{name} is {text!r:.60}; it must be numbers') from None
