"""Fitting a model's outlines to its wheels, so that no wheel passes through anything."""

from collections.abc import Sequence

from vehicle_sim.arrays import Numbers
from vehicle_sim.equations import where
from vehicle_sim.models.links import Link, Outline, Part, Pose

# In meters. A wheel that stands out by less than this does so only by rounding.
_FLUSH = 1e-9


def covering_wheels(links: Sequence[Link]) -> list[Link]:
    """Return the links, with each outline grown to hold the wheels that it carries.

    The wheels are taken to point straight ahead.
    """
    outlines = {link.name: link.outline for link in links if link.outline}
    # For each link, the nearest one with an outline that carries it, and its pose in that one.
    carriers: dict[str, tuple[str, Pose]] = {}
    for link in links:
        if link.outline:
            carriers[link.name] = link.name, Pose()
        elif link.parent in carriers:
            carrier, pose = carriers[link.parent]
            carriers[link.name] = carrier, pose.then(link.position[0], link.position[1], link.yaw)
        for part in link.parts:
            if part.shape == 'tire' and link.name in carriers:
                carrier, pose = carriers[link.name]
                outlines[carrier] = _covering(outlines[carrier], pose, part)
    return [link._replace(outline=outlines.get(link.name)) for link in links]


def _covering(outline: Outline, pose: Pose, tire: Part) -> Outline:
    x, y, _ = pose.then(tire.center[0], tire.center[1])
    diameter, thickness, _ = tire.size
    past_front = _excess(x + diameter / 2 - (outline.ahead + outline.length / 2))
    past_rear = _excess(outline.ahead - outline.length / 2 - (x - diameter / 2))
    past_side = _excess(abs(y) + thickness / 2 - outline.width / 2)
    return outline._replace(
        ahead=outline.ahead + (past_front - past_rear) / 2,
        length=outline.length + past_front + past_rear,
        width=outline.width + 2 * past_side,
    )


def _excess(distance: Numbers) -> Numbers:
    return where(distance > _FLUSH, distance, 0.0)
