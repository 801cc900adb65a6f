"""What a vehicle looks like, for markers and animations alike."""

from typing import NamedTuple

from vehicle_sim.models.base import Model

Triple = tuple[float, ...]

TIRE = (0.1, 0.1, 0.1)
GLASS = (0.16, 0.2, 0.26)
LIGHT = (0.92, 0.92, 0.88)
CG = (1.0, 0.8, 0.0)


class Part(NamedTuple):
    """A box, a sphere or an upright cylinder, placed by its center."""

    name: str
    shape: str
    center: Triple
    size: Triple
    color: Triple


def wheel_width(model: Model) -> float:
    body = model.config.vehicle
    return min(0.8 * body.wheel_radius, 0.2 * body.track_width)


def body_middle(model: Model) -> float:
    """How far the middle of the body is ahead of base_link."""
    return sum(wheel.x for wheel in model.wheels) / len(model.wheels)


def cg_position(model: Model) -> Triple:
    body = model.config.vehicle
    return model.cg_ahead, 0.0, body.cg_height or body.wheel_radius


def body_parts(model: Model) -> list[Part]:
    """In base_link, from the bottom up. The last is the center of gravity."""
    parts = _car(model) if model.steered else _robot(model)
    # Above the body, which would hide it at its true height.
    size = 0.14 * model.config.vehicle.track_width
    top = max(part.center[2] + part.size[2] / 2 for part in parts)
    return [*parts, Part('center_of_gravity', 'sphere', (model.cg_ahead, 0, top), (size,) * 3, CG)]


def _car(model: Model) -> list[Part]:
    body, paint = model.config.vehicle, model.config.rgb
    length, radius = body.length, body.wheel_radius
    middle = body_middle(model)
    # The chassis runs between the wheels and the deck over them, so that steering shows.
    inner = body.track_width - 2.2 * wheel_width(model)
    width = min(body.width, body.track_width)
    deck, cabin = 0.14 * width, 0.28 * width
    hood = 2.05 * radius + deck
    lamp = (0.02 * length, 0.2 * width, 0.6 * deck)
    nose, cabin_x = middle + length / 2, middle - 0.07 * length
    return [
        _box('chassis', middle, 0.55 * radius, (0.97 * length, inner, 1.5 * radius), paint),
        _box('deck', middle, hood - deck, (length, width, deck), paint),
        _box('cabin', cabin_x, hood, (0.46 * length, 0.86 * width, cabin), GLASS),
        _box('roof', cabin_x, hood + cabin, (0.4 * length, 0.86 * width, 0.03 * width), paint),
        Part('left_lamp', 'box', (nose, 0.34 * width, hood - deck / 2), lamp, LIGHT),
        Part('right_lamp', 'box', (nose, -0.34 * width, hood - deck / 2), lamp, LIGHT),
    ]


def _robot(model: Model) -> list[Part]:
    body, paint = model.config.vehicle, model.config.rgb
    length, radius = body.length, body.wheel_radius
    width = body.track_width - 1.1 * wheel_width(model)
    floor, height = 0.6 * radius, 1.6 * radius
    shape = 'box' if body.four_wheels else 'cylinder'
    stripe = (0.3 * length, 0.16 * width, 0.1 * radius)
    parts = [
        Part('chassis', shape, (0, 0, floor + height / 2), (length, width, height), paint),
        _box('nose', 0.32 * length, floor + height, stripe, LIGHT),
    ]
    if body.four_wheels:
        return parts
    return [Part('caster', 'sphere', (-0.38 * length, 0, floor / 2), (floor,) * 3, TIRE), *parts]


def _box(name: str, x: float, bottom: float, size: Triple, color: Triple) -> Part:
    return Part(name, 'box', (x, 0.0, bottom + size[2] / 2), size, color)
