"""How each parameter is searched for, when it is determined, and what would determine it."""

import math
from dataclasses import dataclass, replace

import numpy as np

from vehicle_sim.arrays import Numbers
from vehicle_sim.fitting.starting import typical_values
from vehicle_sim.parameters.schema import PARAMETERS, Config

# Of a step. With no lag at all, samples would not change with the delay until it passed one.
SHORTEST_LAG = 0.25

_SWEEP = 'steer a sine sweep or sharp steps, at two or more brisk speeds'
_LIMIT = 'drive circles ever faster until the {axle} tires slide'
_PAST_LIMIT = 'corner at, and briefly past, the grip of the {axle} tires'
_STEERING_STEPS = 'command steering steps of several sizes to both sides while driving'
_SPEED_STEPS = 'command steps between several speeds'
_TURNS = 'drive straight and turn both ways, at several speeds'


@dataclass(frozen=True)
class Unknown:
    """The search works on a coordinate: the logarithm of the value, or the value over `scale`."""

    name: str
    start: float
    low: float
    high: float
    # 0 for a logarithmic coordinate.
    scale: float
    # Standard deviations of the coordinate: before the log is seen, and to count as determined.
    spread: float
    tolerance: float
    maneuver: str
    # Where the search begins.
    seed: float
    # A limit acts only when it is reached, so it is kept only if the log clearly shows it.
    is_limit: bool = False

    def coordinate(self, value: float) -> float:
        return value / self.scale if self.scale else math.log(value)

    def value(self, coordinate: Numbers) -> Numbers:
        value = coordinate * self.scale if self.scale else np.exp(coordinate)
        return np.clip(value, self.low, self.high)

    @property
    def is_last_resort(self) -> bool:
        """Curvature and shape can stand in for each other, so shape is fitted first."""
        return self.name.endswith('curvature')

    @property
    def expected(self) -> float:
        """The coordinate to which a weak pull keeps what the log says nothing of."""
        return self.coordinate(self.seed if self.is_limit else self.start)

    def bounds(self, period: float) -> tuple[float, float]:
        low = SHORTEST_LAG * period if self.name.endswith('time_constant') else self.low
        return self.coordinate(low), self.coordinate(self.high)


# A steering sensor's zero error. It belongs to the log, and is no parameter of the vehicle.
STEERING_OFFSET = Unknown('steering_offset', 0, -0.1, 0.1, 0.005, 1.0, math.inf, '', 0)
# Nor are these, by stiffness and power. Each adds to the logarithm of that stiffness its value
# times the share of the log that is still to come, to that power: an even change, or an early one.
STIFFNESSES = ('tires.front.stiffness', 'tires.rear.stiffness')
DRIFT_POWERS = (1, 4)
DRIFTS = {
    (name, power): Unknown(f'{name}_drift_{power}', 0, -1, 1, 0.1, 3.0, math.inf, '', 0)
    for name in STIFFNESSES
    for power in DRIFT_POWERS
}


def unknown(name: str, config: Config) -> Unknown:
    start, declared = config[name], PARAMETERS[name]
    group, _, kind = name.rpartition('.')
    axle = group.removeprefix('tires.')
    steps = _STEERING_STEPS if group == 'steering' else _SPEED_STEPS
    wheelbase = config.vehicle.wheelbase

    def made(
        low: float, high: float, *details: float, maneuver: str, seed: float = start
    ) -> Unknown:
        scale, spread, tolerance = details
        low, high = max(min(low, start), declared.low), min(max(high, start), declared.high)
        return Unknown(name, start, low, high, scale, spread, tolerance, maneuver, seed)

    if kind in ('stiffness', 'yaw_inertia'):
        typical = typical_values(config)[name]
        low, high = min(typical / 5, start / 2.5), max(typical * 4, start * 2.5)
        return made(low, high, 0, 1.0, 0.1, maneuver=_SWEEP, seed=typical)
    # Low and high, then scale, spread and tolerance, the maneuver and the seed.
    table: dict[str, tuple[tuple[float, ...], str, float]] = {
        'friction': ((0.05, 4, 0, 0.7, 0.02), _LIMIT.format(axle=axle), max(start, 1.0)),
        'shape': ((0.6, 2.5, 0, 0.4, 0.03), _PAST_LIMIT.format(axle=axle), 1.3),
        'curvature': ((-4, 1, 1, 0.7, 0.1), _PAST_LIMIT.format(axle=axle), start),
        'cg_height': (
            (0, wheelbase / 2, wheelbase / 4, 1.0, 0.1),
            'speed up and brake in bends',
            max(start, wheelbase / 20),
        ),
        'cg_to_rear_axle': (
            (0.15 * wheelbase, 0.85 * wheelbase, wheelbase, 0.15, 0.03),
            'weigh each axle',
            start,
        ),
        'delay': ((0, 1.5, 0.2, 3.0, 0.15), steps, max(start, 0.05)),
        'time_constant': ((0, 5, 0.2, 5.0, 0.25), steps, max(start, 0.1)),
        'gain': ((0.05, 20, 0, 1.0, 0.1), steps, start),
        'bias': (
            (-0.3, 0.3, 0.05, 1.0, 0.1) if group == 'steering' else (-2, 2, 0.2, 1.0, 0.25),
            _TURNS if group == 'steering' else steps,
            start,
        ),
    }
    if kind in table:
        numbers, maneuver, seed = table[kind]
        found = made(*numbers, maneuver=maneuver)
        return replace(found, seed=min(max(seed, found.low), found.high))
    if start > 0 and declared.low > 0:
        return made(start / 30, start * 30, 0, 2.0, 0.1, maneuver=_TURNS)
    size = start or min(declared.high / 10, 1.0)
    advice = 'drive so that it matters'
    return made(
        declared.low, declared.high, size, 3.0, 0.1, maneuver=advice, seed=start or size / 10
    )


def limit(name: str, config: Config, reached: float) -> Unknown:
    """A limit that may lie at about what the log `reached`."""
    high = PARAMETERS[name].high
    seed = min(max(reached, 0.01), high / 1.1)
    low, high = seed / 10, min(seed * 10, high)
    return Unknown(name, config[name], low, high, 0, 2.0, 0.1, 'reach it', seed, is_limit=True)
