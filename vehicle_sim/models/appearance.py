"""What vehicles look like: the parts and links that models put themselves together from."""

from collections.abc import Callable, Iterator
from functools import reduce

from vehicle_sim.arrays import Numbers
from vehicle_sim.equations import Value, clip, maximum, minimum, where
from vehicle_sim.models.links import BASE, Joint, Link, Outline, Part, Triple
from vehicle_sim.models.state import State
from vehicle_sim.parameters.schema import Config

TIRE = (0.1, 0.1, 0.1)
GLASS = (0.16, 0.2, 0.26)
LIGHT = (0.92, 0.92, 0.88)
GOLD = (1.0, 0.8, 0.0)


def box(name: str, x: Numbers, bottom: Numbers, size: Triple, color: Triple) -> Part:
    """Return a box on the vehicle's axis, centered at `x`, whose underside is `bottom` high."""
    return Part(name, 'box', (x, 0.0, bottom + size[2] / 2), size, color)


def wheel_width(config: Config) -> Numbers:
    """Return a tire's width in meters: a typical one, or down to half that to fit in the body."""
    body = config.vehicle
    typical = minimum(0.8 * body.wheel_radius, 0.2 * body.track_width)
    room = body.width - body.track_width
    return where(room > 0, clip(room, typical / 2, typical), typical)


def wheel_links(
    config: Config,
    name: str,
    x: Numbers,
    y: Numbers,
    rim_speed: Callable[[State], Value],
    angle: Callable[[State], Value] | None = None,
    parent: str = BASE,
) -> Iterator[Link]:
    """Yield the links of one wheel.

    Args:
        config: The vehicle's parameters.
        name: The wheel's link is NAME_wheel, and NAME_steering carries a steered one.
        x: Of its center, ahead of the parent, in meters.
        y: Of its center, to the left of the parent.
        rim_speed: Gives its speed at the rim in a state, in m/s.
        angle: Gives its steering angle in a state, if it is steered.
        parent: The link that it is on.
    """
    radius, width = config.vehicle.wheel_radius, wheel_width(config)
    spoke = 1.5 * radius, 1.06 * width, 0.25 * radius
    center = x, y, radius
    if angle:
        steering = Joint(f'{name}_steering', angle)
        yield Link(steering.name, center, parent, turn=steering, tf_parameter='wheel_tf')
        center, parent = (0.0, 0.0, 0.0), steering.name
    yield Link(
        getattr(config.frames, f'{name}_wheel', f'{name}_wheel'),
        center,
        parent,
        spin=Joint(f'{name}_wheel', lambda state: rim_speed(state) / radius),
        parts=(
            Part(f'{name}_spoke', 'box', (0, 0, 0), spoke, LIGHT),
            Part(f'{name}_wheel', 'tire', (0, 0, 0), (2 * radius, width, 2 * radius), TIRE),
        ),
        tf_parameter='wheel_tf',
    )


def body_links(config: Config, parts: list[Part], middle: Numbers, cg: Triple) -> list[Link]:
    """Return base_link and the center of gravity.

    Args:
        config: The vehicle's parameters.
        parts: The body, to draw.
        middle: How far the middle of its outline is ahead of base_link, in meters.
        cg: Where the center of gravity is.
    """
    body = config.vehicle
    # Drawn above the body, which would hide it at its true height.
    top = reduce(maximum, (part.center[2] + part.size[2] / 2 for part in parts))
    ball = Part(
        'center_of_gravity', 'sphere', (cg[0], 0, top), (0.14 * body.track_width,) * 3, GOLD
    )
    return [
        Link(BASE, parts=(*parts, ball), outline=Outline(middle, body.length, body.width)),
        Link('center_of_gravity', cg),
    ]


def car_parts(config: Config, middle: Numbers) -> list[Part]:
    """Return a car's body, centered `middle` meters ahead of base_link."""
    body, paint = config.vehicle, config.rgb
    length, radius = body.length, body.wheel_radius
    # The chassis runs between the wheels and the deck over them, so that steering shows.
    inner = body.track_width - 2.2 * wheel_width(config)
    width = minimum(body.width, body.track_width)
    deck, cabin = 0.14 * width, 0.28 * width
    hood = 2.05 * radius + deck
    lamp = (0.02 * length, 0.2 * width, 0.6 * deck)
    nose, cabin_x = middle + length / 2, middle - 0.07 * length
    return [
        box('chassis', middle, 0.55 * radius, (0.97 * length, inner, 1.5 * radius), paint),
        box('deck', middle, hood - deck, (length, width, deck), paint),
        box('cabin', cabin_x, hood, (0.46 * length, 0.86 * width, cabin), GLASS),
        box('roof', cabin_x, hood + cabin, (0.4 * length, 0.86 * width, 0.03 * width), paint),
        Part('left_lamp', 'box', (nose, 0.34 * width, hood - deck / 2), lamp, LIGHT),
        Part('right_lamp', 'box', (nose, -0.34 * width, hood - deck / 2), lamp, LIGHT),
    ]


def robot_parts(config: Config, four_wheels: bool) -> list[Part]:
    """Return a robot's body: a box on four wheels, or a cylinder with a caster on two."""
    body, paint = config.vehicle, config.rgb
    length, radius = body.length, body.wheel_radius
    width = body.track_width - 1.1 * wheel_width(config)
    floor, height = 0.6 * radius, 1.6 * radius
    shape = 'box' if four_wheels else 'cylinder'
    stripe = (0.3 * length, 0.16 * width, 0.1 * radius)
    parts = [
        Part('chassis', shape, (0, 0, floor + height / 2), (length, width, height), paint),
        box('nose', 0.32 * length, floor + height, stripe, LIGHT),
    ]
    if four_wheels:
        return parts
    return [Part('caster', 'sphere', (-0.38 * length, 0, floor / 2), (floor,) * 3, TIRE), *parts]
