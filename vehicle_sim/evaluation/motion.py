"""What is scored of a drive, which is the same for a run and for a real vehicle's log."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from vehicle_sim.analysis.clearance import least_clearance, min_clearance
from vehicle_sim.analysis.polyline import Points
from vehicle_sim.arrays import Array, Numbers
from vehicle_sim.environment.settings import environment_of
from vehicle_sim.evaluation.scenery import has_world
from vehicle_sim.models import MODELS, make_model
from vehicle_sim.parameters.schema import Config
from vehicle_sim.simulation.outlines import outlines
from vehicle_sim.simulation.run import Run

# In s. What a log lacks is found from its poses over this long, which evens out their noise.
_DIFFERENCE_SPAN = 0.2
# Below this share of the top speed, the direction of travel is mostly noise.
_MOVING_SHARE = 0.1
# A path that is this many times as long as when it is evened out has gained that by its noise.
_JITTER = 1.05


@dataclass(frozen=True, eq=False)
class Motion:
    """Each array is [step], or [vehicle, step] in a batch. What a log cannot tell is NaN."""

    time: Array
    x: Array
    y: Array
    yaw: Array
    speed: Array
    yaw_rate: Array
    lateral_acceleration: Array
    steering_angle: Array
    collided: Array
    # The vehicle's outline and its world, if they are known.
    config: Config | None
    # Of the model, such as a trailer's angle.
    own_states: Mapping[str, Array]
    # Without one, `yaw` is the direction of travel, which says little of where the body is.
    has_yaw: bool
    # Whether it is from sensors, and so may jitter.
    is_measured: bool = False
    # What a simulation knows beyond a log: the commands and the events.
    run: Run | None = None

    @classmethod
    def of_run(cls, run: Run) -> 'Motion':
        return replace(cls.of_columns(run.columns(), run.config), run=run)

    @classmethod
    def of_columns(cls, columns: Mapping[str, Array], config: Config | None) -> 'Motion':
        """From a run's columns, of which only the time and the position must be there."""
        time, x, y = columns['time'], columns['x'], columns['y']
        given = dict(columns)
        if 'vx' in given:
            given['speed'] = np.copysign(np.hypot(given['vx'], given.get('vy', 0.0)), given['vx'])
        if not given.keys() >= {'speed', 'yaw'}:
            velocity = _rate(time, x) + 1j * _rate(time, y)
            given.setdefault('speed', np.abs(velocity))
            given.setdefault('yaw', _course(velocity))
        if 'yaw_rate' not in given:
            given['yaw_rate'] = _rate(time, given['yaw'])
        if 'ay' not in given:
            given['ay'] = given['speed'] * given['yaw_rate']
        unknown = np.broadcast_to(math.nan, x.shape)
        return cls(
            time,
            x,
            y,
            yaw=given['yaw'],
            speed=given['speed'],
            yaw_rate=given['yaw_rate'],
            lateral_acceleration=given['ay'],
            steering_angle=given.get('steering_angle', unknown),
            collided=np.asarray(given.get('collided', unknown), dtype=float),
            config=config,
            has_yaw='yaw' in columns,
            own_states={name: given.get(name, unknown) for name in own_states_of(config)},
        )

    def distance(self) -> Numbers:
        from_row_to_row = np.sqrt(np.diff(self.x) ** 2 + np.diff(self.y) ** 2).sum(axis=-1)
        if not self.is_measured:
            return from_row_to_row
        speed = np.hypot(_rate(self.time, self.x), _rate(self.time, self.y))
        evened = (np.diff(self.time) * (speed[1:] + speed[:-1]) / 2).sum()
        return evened if from_row_to_row > _JITTER * evened else from_row_to_row

    def min_clearance(self) -> Array | float:
        """Not finite where there is nothing to hit."""
        if self.config is None or not (has_world(self.config) or (self.run and self.run.events)):
            return math.nan
        if not self.has_yaw:
            return math.nan
        if self.run is None:
            model = make_model(self.config)
            states = model.state_type(self.x, self.y, self.yaw, **self.own_states)
            fields: list[Numbers] = [each for box in outlines(model, states) for each in box]
            if not all(np.isfinite(each).all() for each in fields):
                return math.nan
            return least_clearance(environment_of(self.config), model, states)
        if self.run.batch_size is None:
            return min_clearance(self.run)
        return np.array([min_clearance(self.run[k]) for k in range(self.run.batch_size)])


def own_states_of(config: Config | None) -> list[str]:
    return list(MODELS[config.model].own_states()) if config else []


def _rate(time: Array, values: Array) -> Array:
    before = np.maximum(time - _DIFFERENCE_SPAN / 2, time[0])
    after = np.minimum(time + _DIFFERENCE_SPAN / 2, time[-1])
    return (np.interp(after, time, values) - np.interp(before, time, values)) / (after - before)


def _course(velocity: Points) -> Array:
    """The direction of travel, which is kept through a standstill."""
    speed = np.abs(velocity)
    moving = np.flatnonzero(speed >= _MOVING_SHARE * speed.max())
    return np.interp(np.arange(len(speed)), moving, np.unwrap(np.angle(velocity[moving])))
