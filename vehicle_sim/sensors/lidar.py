"""A planar lidar that sees the map, the obstacles, the other vehicles and its own trailer."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from vehicle_sim.arrays import Array, Numbers
from vehicle_sim.environment.contact import carried
from vehicle_sim.environment.outlines import CompiledOutlines, pick
from vehicle_sim.environment.rays import Beams
from vehicle_sim.environment.settings import environment_of
from vehicle_sim.environment.shapes import Shape, ShapeTable
from vehicle_sim.environment.views import View
from vehicle_sim.models.links import Link, Pose
from vehicle_sim.models.state import State
from vehicle_sim.parameters.lidars import LIDARS
from vehicle_sim.parameters.schema import Config, LidarSettings
from vehicle_sim.sensors.base import Sample, Sensor
from vehicle_sim.vehicle.kernels import Kernels

# Each scan has this many random numbers to itself, so its noise does not depend on which are read.
_DRAWS_PER_SCAN = 1 << 32
_shared_beams = lru_cache(maxsize=16)(Beams)


class ScanReading(NamedTuple):
    """As a LaserScan, in meters and radians. In a batch, `ranges` is [vehicle, beam]."""

    ranges: Array
    angle_min: float
    angle_max: float
    angle_increment: float
    range_min: float
    range_max: float

    @property
    def angles(self) -> Array:
        """Each beam's angle in the lidar's frame."""
        return np.linspace(self.angle_min, self.angle_max, self.ranges.shape[-1])


class Scanner:
    """A lidar's geometry, and what it makes of the distances that its beams meet."""

    def __init__(self, lidar: LidarSettings, kernels: Kernels) -> None:
        self._lidar = lidar
        self._outlines = CompiledOutlines(kernels)
        self._has_trailer = any(self._outlines.swings)
        first, last = lidar.angle_min, lidar.angle_max if lidar.beams > 1 else lidar.angle_min
        if lidar.upside_down:
            # Beams are cast counterclockwise, so these are cast from the last to the first.
            first, last = -last, -first
        self._beams = _shared_beams(lidar.beams, first, last, lidar.range_max)
        self._too_near, self._too_far = {
            'inf': (-math.inf, math.inf),
            'range_max': (lidar.range_min, lidar.range_max),
            'zero': (0.0, 0.0),
            'nan': (math.nan, math.nan),
        }[lidar.miss]

    def scan(
        self, view: View, pose: Sequence[Numbers], state: State, noise: Array | None = None
    ) -> Array:
        """Return the ranges, as [beam], or as [vehicle, beam] if anything given is a batch's.

        Args:
            view: What there is to see.
            pose: The x, y and yaw of base_link.
            state: The vehicle's, which says how its trailer stands.
            noise: To add to each range. It never turns a hit into a miss.
        """
        x, y, yaw = pose
        trailers = self._outlines.swinging(state) if self._has_trailer else ()
        shape: tuple[int, ...] = ()
        if type(x) is type(y) is type(yaw) is float and not trailers:
            poses, mounts = [pose], [self._mounted(x, y, yaw)]
        else:
            sizes = (np.shape(number) for shape in trailers for number in shape[:3])
            shape = np.broadcast_shapes(*map(np.shape, pose), *sizes)
            poses = np.stack([np.broadcast_to(each, shape).ravel() for each in pose], 1).tolist()
            mounts = [self._mounted(*each) for each in poses]
        moving = []
        if trailers or view.crowd or view.traffic:
            for index, (x, y, _) in enumerate(mounts):
                moving.append(view.moving_shapes(complex(x, y), self._lidar.range_max, index))
                for trailer in trailers:
                    moving[-1] += self._own_trailer(pick(trailer, index), poses[index])
        exact = view.environment.cast(self._beams, mounts, moving)
        exact = exact.reshape(*shape, self._beams.count) if shape else exact[0]
        return self._measured(exact[..., ::-1] if self._lidar.upside_down else exact, noise)

    def _mounted(self, x: float, y: float, yaw: float) -> tuple[float, float, float]:
        """The lidar's pose, from that of base_link."""
        lidar, cos, sin = self._lidar, math.cos(yaw), math.sin(yaw)
        ahead, left = lidar.x, lidar.y
        return x + ahead * cos - left * sin, y + ahead * sin + left * cos, yaw + lidar.yaw

    def _own_trailer(self, trailer: Shape, pose: Sequence[float]) -> list[ShapeTable]:
        """A trailer in the map frame, unless the lidar looks out from under its overhang."""
        if not trailer.distance_to(self._lidar.x, self._lidar.y):
            return []
        return [ShapeTable.of([carried(trailer, Pose(), Pose(*pose))])]

    def _measured(self, exact: Array, noise: Array | None) -> Array:
        lidar, ranges = self._lidar, exact
        if noise is not None or lidar.miss != 'inf':
            if noise is not None:
                ranges = exact + noise
                if exact.ndim < ranges.ndim:
                    exact = np.broadcast_to(exact, ranges.shape)
            ranges = np.minimum(np.maximum(ranges, lidar.range_min), lidar.range_max)
            if lidar.miss != 'range_max':
                ranges[exact == math.inf] = self._too_far
        if lidar.range_min:
            ranges[exact < lidar.range_min] = self._too_near
        return ranges


class Lidar(Sensor):
    """Its memory is None, and each sample keeps a View of the world instead.

    Attributes:
        look: Returns what there is to see now. A World sets it. Without one, the lidar sees the
            map and the still obstacles of its config.
    """

    settings: LidarSettings
    look: Callable[[], View] | None = None

    @classmethod
    def fitted_to(cls, config: Config) -> dict[str, str]:
        """Return the lidars that have a rate."""
        return {n: LIDARS + n if n in config.lidars else 'lidar' for n in config.all_lidars}

    def configure(self, config: Config, kernels: Kernels) -> None:
        """Take the parameters, and with them the vehicle's sizes."""
        super().configure(config, kernels)
        self.scanner = Scanner(self.settings, kernels)

    @property
    def link(self) -> Link:
        """Where it is mounted."""
        lidar = self.settings
        position = lidar.x, lidar.y, lidar.z + self.config.frames.base_height
        return Link(lidar.frame, position, yaw=lidar.yaw, roll=math.pi * lidar.upside_down)

    def start(self, state: State) -> None:
        """Forget the noise of an earlier seed."""
        self._generators: list[tuple[np.random.Generator, Any]] = []

    def snapshot(self) -> tuple[View | None, Numbers]:
        """Return the present view, and the noise's standard deviation."""
        return self.look and self.look(), self.config.noise.lidar

    def read(self, sample: Sample) -> ScanReading:
        """Cast the beams."""
        (view, deviation), lidar, state = sample.memory, self.settings, sample.state
        noise = None
        if deviation.any() if isinstance(deviation, np.ndarray) else deviation:
            noise = self._unit_noise(sample.step) * np.asarray(deviation)[..., None]
        return ScanReading(
            self.scanner.scan(view or self._own_view, state.pose, state, noise),
            lidar.angle_min,
            lidar.angle_max,
            lidar.angle_increment,
            lidar.range_min,
            lidar.range_max,
        )

    def copy_of(self, reading: ScanReading) -> ScanReading:
        """Return the reading with ranges of its own, which gap followers edit in place."""
        return tuple.__new__(ScanReading, (reading[0].copy(), *reading[1:]))

    @cached_property
    def _own_view(self) -> View:
        return View(environment_of(self.config))

    def _unit_noise(self, step: int) -> Array:
        if not self._generators:
            keys = np.ravel(self.stream().uniform()) * 2**53
            bits = [np.random.PCG64(int(key)) for key in keys]
            self._generators = [(np.random.Generator(each), each.state) for each in bits]
        noise = np.empty((len(self._generators), self.settings.beams))
        for row, (generator, start) in zip(noise, self._generators, strict=True):
            source: Any = generator.bit_generator
            source.state = start
            source.advance(step * _DRAWS_PER_SCAN)
            generator.standard_normal(out=row)
        return noise if isinstance(self.config.seed, np.ndarray) else noise[0]
