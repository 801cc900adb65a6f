"""A satellite receiver, whose fixes have white noise and an error that wanders slowly."""

import math
from typing import NamedTuple

from vehicle_sim.arrays import Numbers
from vehicle_sim.models.base import Model
from vehicle_sim.models.links import Link, Pose, Triple
from vehicle_sim.models.state import State
from vehicle_sim.parameters.schema import Config
from vehicle_sim.sensors.base import Sample, Sensor
from vehicle_sim.sensors.geodesy import Place, geodetic

_ZEROS = (0.0, 0.0, 0.0)


class GnssReading(NamedTuple):
    """Of the antenna, in degrees and meters. The variance, in m², is the same on each axis."""

    latitude: Numbers
    longitude: Numbers
    altitude: Numbers
    variance: Numbers


class Gnss(Sensor):
    """Each sample's memory is that fix's error and its variance."""

    @classmethod
    def fitted_to(cls, config: Config) -> dict[str, str]:
        """Return the receiver, if it has a rate."""
        return {'gnss': 'gnss'} if config.gnss.rate else {}

    @property
    def link(self) -> Link:
        """Where the antenna is mounted."""
        gnss = self.config.gnss
        return Link('gnss_link', (gnss.x, gnss.y, gnss.z + self.config.frames.base_height))

    @property
    def is_passive(self) -> bool:
        """It never is, since its error wanders from fix to fix."""
        return False

    def start(self, state: State) -> None:
        """Draw the wander's first value."""
        self._draw = self.stream().normal
        # In standard deviations, east, north and up.
        self._wander = [self._draw() for _ in range(3)]

    def snapshot(self) -> tuple[Triple, Numbers]:
        """Return the next fix's error and its variance. The wander is a Gauss-Markov process."""
        gnss, noise = self.config.gnss, self.config.noise
        kept = math.exp(-1 / (min(gnss.rate, self.config.rate) * gnss.wander_time))
        renewed = math.sqrt(1 - kept * kept)
        self._wander = [kept * old + renewed * self._draw() for old in self._wander]
        errors = (noise.gnss_wander * slow + noise.gnss * self._draw() for slow in self._wander)
        return tuple(errors), noise.gnss**2 + noise.gnss_wander**2

    def read(self, sample: Sample) -> GnssReading:
        """Return the fix of the antenna."""
        (errors, variance), gnss = sample.memory, self.config.gnss
        fix = self.kernels.compiled(_fix, _ZEROS, _ZEROS, _ZEROS, _ZEROS)
        origin = gnss.latitude, gnss.longitude, gnss.altitude
        latitude, longitude, altitude = fix(origin, sample.state.pose, self.link.position, errors)
        return GnssReading(latitude, longitude, altitude, variance)


def _fix(model: Model, origin: Place, pose: Triple, antenna: Triple, errors: Triple) -> Place:
    (ahead, left, up), (east, north, high) = antenna, errors
    x, y, _ = Pose(*pose).compose(ahead, left)
    return geodetic(origin, x + east, y + north, up + high)
