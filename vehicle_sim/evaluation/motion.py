"""What is judged of a drive. It has the same form for a run and for a real vehicle's log."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np

from vehicle_sim.arrays import Array, Complexes, Numbers
from vehicle_sim.environment.environment import Solid
from vehicle_sim.parameters.schema import Config
from vehicle_sim.simulation.contacts import Contact
from vehicle_sim.simulation.run import Run

# What a log's vehicle has touched.
UNKNOWN_SOLID = Solid('wall or an obstacle')
# In seconds. What a log lacks is found from its poses over this long, which evens out their noise.
_DIFFERENCE_SPAN = 0.2
# In m/s. The bends of a sparse log look like jitter, and must not hide a real speed.
_MAX_SPEED_FROM_JITTER = 0.1
# Below this share of the top speed, the direction of travel is mostly noise.
_MIN_SPEED_SHARE_FOR_COURSE = 0.1
# Logged positions jitter if their distance is this many times that of the smoothed positions.
_MAX_DISTANCE_OVER_SMOOTHED = 1.05


@dataclass(frozen=True, eq=False)
class Motion:
    """A drive in SI units. Each array is [step], or [vehicle, step] in a batch.

    What a log cannot tell is NaN.

    Attributes:
        speed: Along the vehicle's path, and negative in reverse.
        collided: 1 while the vehicle touches something.
        config: The vehicle and its world, if they are known.
        has_yaw: If not, `yaw` is the direction of travel, which says little of where the body is.
        is_recorded: Whether it was read from a file, and not simulated just now.
        simulated_with: The config that produced it, if that is known. For a recording, `config`
            may differ from it.
        run: What a simulation knows beyond a log, such as its events. Without one, the motion is
            taken to be from sensors, and may jitter.
    """

    time: Array
    x: Array
    y: Array
    yaw: Array
    speed: Array
    yaw_rate: Array
    lateral_acceleration: Array
    steering_angle: Array
    collided: Array
    config: Config | None
    has_yaw: bool
    is_recorded: bool = False
    simulated_with: Config | None = None
    run: Run | None = None

    @classmethod
    def of_run(cls, run: Run) -> 'Motion':
        """The motion of a simulated run, or of a batch."""
        motion = cls.of_columns(run.columns(), run.config)
        return replace(motion, run=run, simulated_with=run.config)

    @classmethod
    def of_columns(cls, columns: Mapping[str, Array], config: Config | None) -> 'Motion':
        """From columns with a run's names, of which only `time`, `x` and `y` must be there."""
        time, x, y = columns['time'], columns['x'], columns['y']
        known = dict(columns)
        if 'vx' in known:
            known['speed'] = np.copysign(np.hypot(known['vx'], known.get('vy', 0.0)), known['vx'])
        if not known.keys() >= {'speed', 'yaw'}:
            velocity = _smoothed_rate(time, x) + 1j * _smoothed_rate(time, y)
            speed = np.abs(velocity)
            known.setdefault('speed', speed * (speed > _speed_from_jitter(x + 1j * y)))
            known.setdefault('yaw', _course(velocity))
        if 'yaw_rate' not in known:
            known['yaw_rate'] = _smoothed_rate(time, known['yaw'])
        if 'ay' not in known:
            known['ay'] = known['speed'] * known['yaw_rate']
        unknown = np.broadcast_to(math.nan, x.shape)
        return cls(
            time,
            x,
            y,
            yaw=known['yaw'],
            speed=known['speed'],
            yaw_rate=known['yaw_rate'],
            lateral_acceleration=known['ay'],
            steering_angle=known.get('steering_angle', unknown),
            collided=np.asarray(known.get('collided', unknown), dtype=float),
            config=config,
            has_yaw='yaw' in columns,
        )

    def first_rows(self, count: int) -> 'Motion':
        """The drive, cut off after so many rows."""
        if count >= len(self.time):
            return self
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        cut = {name: v[..., :count] for name, v in values.items() if isinstance(v, np.ndarray)}
        return replace(self, run=self.run and self.run.first_rows(count), **cut)  # type: ignore[arg-type]

    @cached_property
    def elapsed(self) -> Array:
        """Seconds since the first row."""
        return self.time - self.time[0]

    @cached_property
    def position(self) -> Complexes:
        """Of base_link, as x + iy."""
        return self.x + 1j * self.y

    @cached_property
    def contacts(self) -> Sequence[Contact]:
        """Each contact. A log tells only when one began, and that is taken for a collision."""
        if self.run and self.run.contacts:
            return self.run.contacts
        *vehicles, rows = np.nonzero(np.diff(self.collided, prepend=0.0) > 0)
        indices = vehicles[0].tolist() if vehicles else [None] * len(rows)
        times = zip(self.time[rows].tolist(), indices, strict=True)
        return [Contact(time, UNKNOWN_SOLID, batch_index=index) for time, index in times]

    def row_at(self, time: float) -> int:
        """The first row at or after a time."""
        return int(self.time[:-1].searchsorted(time - 1e-9))

    @cached_property
    def distance(self) -> Numbers:
        """How many meters base_link has traveled, without what jitter would add."""
        from_row_to_row = np.sqrt(np.diff(self.x) ** 2 + np.diff(self.y) ** 2).sum(axis=-1)
        if self.run or len(self.time) < 2:
            return from_row_to_row
        speed = np.hypot(_smoothed_rate(self.time, self.x), _smoothed_rate(self.time, self.y))
        smoothed = (np.diff(self.time) * (speed[1:] + speed[:-1]) / 2).sum()
        has_jitter = from_row_to_row > _MAX_DISTANCE_OVER_SMOOTHED * smoothed
        return smoothed if has_jitter else from_row_to_row


def _smoothed_rate(time: Array, values: Array) -> Array:
    before = np.maximum(time - _DIFFERENCE_SPAN / 2, time[0])
    after = np.minimum(time + _DIFFERENCE_SPAN / 2, time[-1])
    return (np.interp(after, time, values) - np.interp(before, time, values)) / (after - before)


def _speed_from_jitter(positions: Complexes) -> float:
    """The speed, in m/s, that the noise of these positions can give a vehicle which stands."""
    if len(positions) < 3:
        return 0.0
    # For white noise, that median is about three standard deviations.
    jitter = float(np.median(np.abs(np.diff(positions, 2))))
    return min(jitter / _DIFFERENCE_SPAN, _MAX_SPEED_FROM_JITTER)


def _course(velocity: Complexes) -> Array:
    """The direction of travel, which is kept through a standstill."""
    speed = np.abs(velocity)
    moving = np.flatnonzero(speed >= _MIN_SPEED_SHARE_FOR_COURSE * speed.max())
    return np.interp(np.arange(len(speed)), moving, np.unwrap(np.angle(velocity[moving])))
