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
        if type(x) is type(y) is type(yaw) is float and not trailers:
            return self._measured(self._distances(view, x, y, yaw), noise)
        sizes = (np.shape(number) for shape in trailers for number in shape[:3])
        shape = np.broadcast_shapes(*map(np.shape, pose), *sizes)
        columns = (np.broadcast_to(each, shape).ravel().tolist() for each in pose)
        exact = np.empty((math.prod(shape), self._lidar.beams))
        for index, (x, y, yaw) in enumerate(zip(*columns, strict=True)):
            own = trailers and [pick(each, index) for each in trailers]
            exact[index] = self._distances(view, x, y, yaw, own, index)
        return self._measured(exact.reshape(*shape, -1), noise)

    def _distances(
        self,
        view: View,
        x: float,
        y: float,
        yaw: float,
        trailers: Sequence[Shape] = (),
        batch_index: int = 0,
    ) -> Array:
        """From one pose of base_link, in which the trailers are given."""
        lidar, cos, sin = self._lidar, math.cos(yaw), math.sin(yaw)
        ahead, left = x + lidar.x * cos - lidar.y * sin, y + lidar.x * sin + lidar.y * cos
        moving = view.moving_shapes(complex(ahead, left), lidar.range_max, batch_index)
        # A lidar that is mounted under the trailer's overhang looks out from under it.
        for trailer in trailers:
            if trailer.distance_to(lidar.x, lidar.y):
                moving.append(ShapeTable.of([carried(trailer, Pose(), Pose(x, y, yaw))]))
        ranges = view.environment.cast(self._beams, (ahead, left, yaw + lidar.yaw), moving)
        return ranges[::-1] if lidar.upside_down else ranges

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
