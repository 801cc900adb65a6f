"""A vehicle as a tree of links, from which its frames, joints, pictures and footprint come."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from vehicle_sim.arrays import Numbers
from vehicle_sim.equations import Value, rotated
from vehicle_sim.models.state import State

BASE = 'base_link'

Triple = tuple[Numbers, ...]


class Pose(NamedTuple):
    """A position in meters and a yaw in radians, on the plane."""

    x: Numbers = 0.0
    y: Numbers = 0.0
    yaw: Numbers = 0.0

    def compose(self, x: Numbers, y: Numbers, yaw: Numbers = 0.0) -> 'Pose':
        """Return a pose that is given relative to this one, in the frame that this one is in."""
        dx, dy = rotated(x, y, self.yaw)
        return Pose(self.x + dx, self.y + dy, self.yaw + yaw)


class Part(NamedTuple):
    """A visible piece of a link.

    Its shape is a `box`, a `sphere`, an upright `cylinder`, or a `tire`, whose axis is y.
    """

    name: str
    shape: str
    center: Triple
    size: Triple
    color: Triple


class Outline(NamedTuple):
    """What a link covers on the ground: a rectangle, or a circle or polygon within it.

    Attributes:
        ahead: How far the rectangle's middle is ahead of the link, in meters.
        length: The rectangle's size along the link's x.
        width: The rectangle's size along the link's y.
        is_round: Whether it is the circle whose diameter is that width.
        corners: If given, it is the polygon with these (x, y) corners, from that middle.
    """

    ahead: Numbers
    length: Numbers
    width: Numbers
    is_round: bool = False
    corners: tuple[tuple[float, float], ...] = ()


class Joint(NamedTuple):
    """A moving joint. Its equation gives its angle or its rate in a state; see Link."""

    name: str
    equation: Callable[[State], Value]


class Link(NamedTuple):
    """A frame of the vehicle. The root is BASE, which is on the ground."""

    name: str
    position: Triple = (0.0, 0.0, 0.0)
    parent: str = BASE
    yaw: Numbers = 0.0
    # A link has at most one joint. `turn` rotates about z, and its equation gives the angle.
    turn: Joint | None = None
    # `spin` rotates about y. Its equation gives the rate, and must be linear in the velocity.
    spin: Joint | None = None
    parts: tuple[Part, ...] = ()
    outline: Outline | None = None
    # The parameter under `publish` that decides whether the link's transform is sent.
    tf_parameter: str = 'body_tf'
    # The link rolls by this about its own x, after the yaw. It must then have no children.
    roll: float = 0.0


def tree_faults(links: Sequence[Link]) -> Iterator[str]:
    """Yield, in words, each reason why these links are not a vehicle's tree."""
    if not any(link.outline for link in links):
        yield 'no link has an outline'
    if links and links[0].name != BASE:
        yield f'its first link is {links[0].name}, and must be {BASE}'
    known = {BASE}
    for link in links[1:]:
        if link.name in known or link.parent not in known:
            yield f'the link {link.name} must be named once, and come after its parent'
        if link.turn and link.spin:
            yield f'the link {link.name} has two joints; give each a link of its own'
        known.add(link.name)


def link_poses(links: Iterable[Link], state: State, base: Pose) -> dict[str, Pose]:
    """Return each link's pose on the plane, with base_link at `base`. Parents come first."""
    poses = {BASE: base}
    for link in links:
        if link.name != BASE:
            turned = link.turn.equation(state) if link.turn else 0.0
            x, y, _ = link.position
            poses[link.name] = poses[link.parent].compose(x, y, link.yaw + turned)
    return poses


def footprint(links: tuple[Link, ...], state: State) -> tuple[tuple[Pose, Outline], ...]:
    """Return each outline, with the pose of its middle in the map frame."""
    poses = link_poses(links, state, Pose(*state.pose))
    return tuple(
        (poses[link.name].compose(link.outline.ahead, 0.0), link.outline)
        for link in links
        if link.outline
    )
