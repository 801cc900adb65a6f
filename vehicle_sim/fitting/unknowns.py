"""How each parameter is searched for, when it is determined, and what would determine it."""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from vehicle_sim.arrays import Numbers
from vehicle_sim.fitting.coverage import STIFFNESSES
from vehicle_sim.fitting.starting import typical_values
from vehicle_sim.parameters.schema import PARAMETERS, Config

# Of a step. With no lag at all, samples would not change with the delay until it passed one.
SHORTEST_TIME_CONSTANT = 0.25
# The share of the cost that a limit, or the like, must explain. A false one does harm.
CLEAR_GAIN = 0.1
# The same for a refinement of the tires.
SOME_GAIN = 0.03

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
    scale: float = 0.0
    # Standard deviations of the coordinate: before the log is seen, and to count as determined.
    spread: float = 1.0
    tolerance: float = 0.1
    # Where the search begins if not at the start, and how widely it first looks around there.
    seed: float | None = None
    scatter: float = 0.0
    # What would determine it. One that has none is not missed, and not mentioned.
    maneuver: str = ''
    # The share of the cost that it must explain to be kept, if it is optional.
    must_gain: float = 0.0
    # It acts only where it is reached, and its start may be 0 for none.
    is_limit: bool = False
    # A limit without which this one has no effect.
    needs: str = ''

    def coordinate(self, value: float) -> float:
        return value / self.scale if self.scale else math.log(max(value, self.low))

    def value(self, coordinate: Numbers) -> Numbers:
        value = coordinate * self.scale if self.scale else np.exp(coordinate)
        return np.clip(value, self.low, self.high)

    @property
    def first_guess(self) -> float:
        return self.start if self.seed is None else self.seed

    @property
    def expected(self) -> float:
        """The coordinate to which a weak pull keeps what the log says nothing of."""
        return self.coordinate(self.first_guess if self.is_limit else self.start)

    def bounds(self, period: float) -> tuple[float, float]:
        low = SHORTEST_TIME_CONSTANT * period if self.name.endswith('time_constant') else self.low
        return self.coordinate(low), self.coordinate(self.high)


# Tires change as they warm up. Each of these adds to the logarithm of its stiffness, times the
# share of the driving that is still to come.
DRIFTS = {
    name: Unknown(f'{name}.drift', 0, -1, 1, 0.1, 3, math.inf, must_gain=SOME_GAIN)
    for name in STIFFNESSES
}


def unknown(name: str, config: Config) -> Unknown:
    """Its range holds any real vehicle, and the start too."""
    start, declared = config[name], PARAMETERS[name]
    found = _described(name, config)
    room = 1 if found.scale else 2
    low, high = min(found.low, start / room), max(found.high, start * room)
    return replace(found, low=max(low, declared.low), high=min(high, declared.high))


def _described(name: str, config: Config) -> Unknown:
    start, declared = config[name], PARAMETERS[name]
    group, _, kind = name.rpartition('.')
    axle, wheelbase = group.removeprefix('tires.'), config.vehicle.wheelbase
    within = partial(Unknown, name, start)
    if kind in ('stiffness', 'yaw_inertia'):
        usual = typical_values(config)[name]
        lowest = usual / (50 if kind == 'stiffness' else 10)
        return within(lowest, usual * 10, tolerance=0.25, seed=usual, scatter=0.7, maneuver=_SWEEP)
    steps = _STEERING_STEPS if group == 'steering' else _SPEED_STEPS
    timing = partial(within, 0, 5, 0.2, scatter=2, maneuver=steps)
    described = {
        # Tires that slide too soon give the search no slope to follow.
        'friction': within(
            0.02, 5, spread=0.7, tolerance=0.05, seed=max(start, 1), maneuver=_LIMIT
        ),
        'shape': within(
            0.5, 3, spread=0.3, tolerance=0.05, seed=1.3, maneuver=_PAST_LIMIT, must_gain=SOME_GAIN
        ),
        'curvature': within(-10, 1, 1, spread=0.7, maneuver=_PAST_LIMIT),
        'cg_height': within(
            0,
            wheelbase,
            wheelbase / 4,
            seed=max(start, wheelbase / 20),
            maneuver='speed up and brake in bends',
        ),
        'cg_to_rear_axle': within(
            0.05 * wheelbase, 0.95 * wheelbase, wheelbase, 0.15, 0.03, maneuver='weigh each axle'
        ),
        'delay': timing(spread=3, tolerance=0.15, seed=max(start, 0.05)),
        'time_constant': timing(spread=5, tolerance=0.25, seed=max(start, 0.1)),
        'gain': within(0.02, 50, scatter=0.7, maneuver=steps),
        'bias': within(-0.5, 0.5, 0.05, maneuver=_TURNS)
        if group == 'steering'
        else within(-5, 5, 0.2, tolerance=0.25, maneuver=steps),
    }
    if kind in described:
        return replace(described[kind], maneuver=described[kind].maneuver.format(axle=axle))
    if start > 0 and declared.low > 0:
        return within(start / 100, start * 100, spread=2, scatter=0.7, maneuver=_TURNS)
    size = start or min(declared.high / 10, 1.0)
    advice = 'drive so that it matters'
    return within(declared.low, declared.high, size, 3, seed=start or size / 10, maneuver=advice)


def limit(name: str, config: Config, reached: float) -> Unknown:
    """A limit that may lie at about what the log `reached`."""
    high = PARAMETERS[name].high
    seed = min(max(reached, 0.01), high / 1.1)
    found = Unknown(name, config[name], seed / 10, min(seed * 10, high), spread=2, seed=seed)
    return replace(found, tolerance=math.inf, must_gain=CLEAR_GAIN, is_limit=True)
