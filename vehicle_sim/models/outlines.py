"""Fitting a model's outlines to its wheels, or to the shape that the user has given."""

from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

import numpy as np

from vehicle_sim.arrays import Numbers
from vehicle_sim.equations import where
from vehicle_sim.models.appearance import LIGHT, box
from vehicle_sim.models.links import Link, Outline, Part, Pose
from vehicle_sim.parameters.footprint import Corners, footprint_corners
from vehicle_sim.parameters.schema import Config

# In meters. A wheel that stands out by less than this does so only by rounding.
_FLUSH = 1e-9
# Parts are boxes, so a polygon is drawn as so many slices across its length.
_SLICES = 24
# How the name of each such part starts.
SLICE = 'chassis_slice_'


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
            carriers[link.name] = (
                carrier,
                pose.compose(link.position[0], link.position[1], link.yaw),
            )
        for part in link.parts:
            if part.shape == 'tire' and link.name in carriers:
                carrier, pose = carriers[link.name]
                outlines[carrier] = _covering(outlines[carrier], pose, part)
    return [link._replace(outline=outlines.get(link.name)) for link in links]


def with_given_outline(base: Link, config: Config) -> Link:
    """Return base_link with the body that vehicle.radius or vehicle.footprint gives, if any."""
    body, corners = config.vehicle, footprint_corners(config.vehicle.footprint)
    if not (corners or np.any(body.radius)):
        return base
    floor, height = 0.6 * body.wheel_radius, 1.6 * body.wheel_radius
    level, top = floor + height / 2, floor + height
    if corners:
        length, width = (2 * abs(np.array(corners)).max(axis=0)).tolist()
        outline = Outline(0.0, length, width, corners=corners)
        slices = list(_slices(corners))
        parts = [
            Part(f'{SLICE}{index}', 'box', (x, y, level), (dx, dy, height), config.rgb)
            for index, (x, y, dx, dy) in enumerate(slices)
        ]
        on_the_axis = (x + dx / 2 for x, y, dx, dy in slices if abs(y) <= dy / 2)
        front = max(on_the_axis, default=length / 2)
    else:
        length = width = 2 * body.radius
        outline, front = Outline(0.0, length, width, is_round=True), body.radius
        parts = [Part('chassis', 'cylinder', (0, 0, level), (length, width, height), config.rgb)]
    stripe = 0.5 * abs(front), 0.12 * width, 0.1 * body.wheel_radius
    parts.append(box('nose', 0.65 * front, top, stripe, LIGHT))
    return base._replace(outline=outline, parts=tuple(parts))


def _slices(corners: Corners) -> Iterator[tuple[float, float, float, float]]:
    """The center and the sizes of boxes that fill a polygon. Equal neighbors are merged."""
    starts, ends = np.array(corners), np.roll(corners, -1, axis=0)
    cuts = np.linspace(starts[:, 0].min(), starts[:, 0].max(), _SLICES + 1)
    if len(corners) <= _SLICES:
        cuts = np.union1d(cuts, starts[:, 0])

    def spans(band: tuple[float, float]) -> list[list[float]]:
        x = sum(band) / 2
        crossing = (starts[:, 0] < x) != (ends[:, 0] < x)
        (x0, y0), (x1, y1) = starts[crossing].T, ends[crossing].T
        return np.sort(y0 + (y1 - y0) * (x - x0) / (x1 - x0)).reshape(-1, 2).tolist()

    for across, equal in groupby(pairwise(cuts.tolist()), spans):
        bands = list(equal)
        back, front = bands[0][0], bands[-1][1]
        for right, left in across:
            yield (back + front) / 2, (right + left) / 2, front - back, left - right


def _covering(outline: Outline, pose: Pose, tire: Part) -> Outline:
    x, y, _ = pose.compose(tire.center[0], tire.center[1])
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
