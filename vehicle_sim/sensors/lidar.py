"""A planar lidar that sees the map, the obstacles and the other vehicles."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from vehicle_sim.arrays import Array, Numbers
from vehicle_sim.environment.environment import Environment
from vehicle_sim.environment.rays import Beams
from vehicle_sim.environment.settings import environment_of
from vehicle_sim.environment.shapes import Box
from vehicle_sim.models.links import Link
from vehicle_sim.parameters.schema import Config, LidarSettings
from vehicle_sim.sensors.base import Sample, Sensor
from vehicle_sim.vehicle.kernels import Kernels

# Each scan has this many random numbers to itself, so its noise does not depend on which are read.
_DRAWS_PER_SCAN = 1 << 32


class ScanReading(NamedTuple):
    """As a LaserScan. In a batch, `ranges` is [vehicle, beam]."""

    ranges: Array
    angle_min: float
    angle_max: float
    angle_increment: float
    range_min: float
    range_max: float

    @property
    def angles(self) -> Array:
        return np.linspace(self.angle_min, self.angle_max, self.ranges.shape[-1])


class View(NamedTuple):
    """What there is to see at one moment. The others' outlines are worked out only if needed."""

    environment: Environment
    vehicles: Callable[[], Sequence[Box]] = tuple


class Scanner:
    """A lidar's geometry, and what it makes of the distances that its beams meet."""

    def __init__(self, lidar: LidarSettings) -> None:
        self._lidar = lidar
        self._beams = Beams(lidar.beams, lidar.angle_min, lidar.angle_max, lidar.range_max)
        self._too_near, self._too_far = {
            'inf': (-math.inf, math.inf),
            'range_max': (lidar.range_min, lidar.range_max),
            'zero': (0.0, 0.0),
            'nan': (math.nan, math.nan),
        }[lidar.miss]

    def scan(
        self, view: View, x: float, y: float, yaw: float, noise: Array | None = None
    ) -> Array:
        """The ranges from a pose of base_link. Noise never turns a hit into a miss."""
        lidar, cos, sin = self._lidar, math.cos(yaw), math.sin(yaw)
        x, y = x + lidar.x * cos - lidar.y * sin, y + lidar.x * sin + lidar.y * cos
        # Vehicles that start on top of each other would otherwise be blind.
        vehicles = [box for box in view.vehicles() if 0 < box.distance_to(x, y) <= lidar.range_max]
        exact = view.environment.cast(self._beams, (x, y, yaw + lidar.yaw), vehicles)
        if noise is None and lidar.miss == 'inf':
            ranges = exact
        else:
            ranges = exact if noise is None else exact + noise
            ranges = np.minimum(np.maximum(ranges, lidar.range_min), lidar.range_max)
            if lidar.miss != 'range_max':
                ranges[exact == math.inf] = self._too_far
        if lidar.range_min:
            ranges[exact < lidar.range_min] = self._too_near
        return ranges

    def scan_each(self, view: View, pose: Sequence[Numbers], noise: Array | None = None) -> Array:
        """As `scan`, where any of the pose and the noise may have a row for each of a batch."""
        x, y, yaw = pose
        if type(x) is type(y) is type(yaw) is float and (noise is None or noise.ndim == 1):
            return self.scan(view, x, y, yaw, noise)
        shape = np.broadcast_shapes(
            *map(np.shape, pose), () if noise is None else noise.shape[:-1]
        )
        ranges = np.empty((*shape, self._lidar.beams))
        xs, ys, yaws = (np.broadcast_to(each, shape) for each in pose)
        noises = None if noise is None else np.broadcast_to(noise, ranges.shape)
        for index in np.ndindex(shape):
            own = None if noises is None else noises[index]
            ranges[index] = self.scan(view, xs.item(index), ys.item(index), yaws.item(index), own)
        return ranges


class Lidar(Sensor):
    name = 'lidar'

    def __init__(self, config: Config, kernels: Kernels, owner: str) -> None:
        super().__init__(config, kernels, owner)
        self._scanner = Scanner(config.lidar)
        # A World puts its own here. Without one, the lidar sees what its config describes.
        self.look: Callable[[], View] | None = None

    @classmethod
    def is_fitted(cls, config: Config) -> bool:
        return config.lidar.rate > 0

    @property
    def link(self) -> Link:
        lidar = self.config.lidar
        position = lidar.x, lidar.y, lidar.z + self.config.frames.base_height
        return Link(lidar.frame, position, yaw=lidar.yaw)

    def snapshot(self) -> tuple[View | None, Numbers]:
        return self.look and self.look(), self.config.noise.lidar

    def read(self, sample: Sample) -> ScanReading:
        (view, deviation), lidar = sample.memory, self.config.lidar
        noise = None
        if deviation.any() if isinstance(deviation, np.ndarray) else deviation:
            noise = self._unit_noise(sample.step) * np.asarray(deviation)[..., None]
        ranges = self._scanner.scan_each(view or self._own_view, sample.state.pose, noise)
        return ScanReading(
            ranges,
            lidar.angle_min,
            lidar.angle_max,
            lidar.angle_increment,
            lidar.range_min,
            lidar.range_max,
        )

    @cached_property
    def _own_view(self) -> View:
        return View(environment_of(self.config))

    @cached_property
    def _sources(self) -> 'list[tuple[np.random.Generator, np.random.PCG64, object]]':
        keys = np.ravel(self.stream().uniform()) * 2**53
        bits = [np.random.PCG64(int(key)) for key in keys]
        return [(np.random.Generator(each), each, each.state) for each in bits]

    def _unit_noise(self, step: int) -> Array:
        noise = np.empty((len(self._sources), self.config.lidar.beams))
        for row, (generator, bits, start) in zip(noise, self._sources, strict=True):
            bits.state = start  # type: ignore[assignment]
            bits.advance(step * _DRAWS_PER_SCAN)
            generator.standard_normal(out=row)
        return noise if isinstance(self.config.seed, np.ndarray) else noise[0]
