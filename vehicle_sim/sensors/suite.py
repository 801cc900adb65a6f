"""All of a vehicle's sensors. A new kind is a file here and an entry in SENSOR_KINDS."""

from collections.abc import Iterator, Mapping
from operator import attrgetter
from typing import Any

from vehicle_sim.arrays import Numbers
from vehicle_sim.errors import UserError
from vehicle_sim.models.links import Link
from vehicle_sim.models.state import State
from vehicle_sim.parameters.schema import Config
from vehicle_sim.sensors.base import Sample, Sensor
from vehicle_sim.sensors.gnss import Gnss
from vehicle_sim.sensors.imu import Imu
from vehicle_sim.sensors.joints import JointEncoders
from vehicle_sim.sensors.lidar import Lidar, Scanner, ScanReading
from vehicle_sim.sensors.odometry import Odometry
from vehicle_sim.vehicle.kernels import kernels_for

# Each kind, by the name of the reading that its first sensor gives.
SENSOR_KINDS: dict[str, type[Sensor]] = {
    'odometry': Odometry,
    'imu': Imu,
    'scan': Lidar,
    'gnss': Gnss,
}


class Readings:
    """What each sensor last gave, as of one step: `odometry`, `imu`, `scan` and `gnss`.

    A reading is None if the vehicle has no such sensor, or if the first is still on its way. Its
    arrays belong to this object, so editing them changes no other step's readings.
    """

    __slots__ = ('_copies', '_delivered', '_moment', '_sensors', '_snapshots')

    def __init__(
        self,
        sensors: dict[str, Sensor],
        moment: tuple[int, State, State],
        delivered: dict[str, Sample | None],
        snapshots: dict[str, Any],
    ) -> None:
        self._sensors = sensors
        self._moment = moment
        self._delivered = delivered
        self._snapshots = snapshots
        self._copies: dict[str, Any] = {}

    @property
    def scans(self) -> Mapping[str, ScanReading | None]:
        """Each lidar's reading, by its NAME in `lidars`, and that of `lidar` as 'scan'."""
        return _Scans(self, [n for n, each in self._sensors.items() if isinstance(each, Lidar)])

    def age(self, name: str) -> Numbers:
        """Return the seconds since that reading was measured, or None if there is none."""
        sample = self._sample(name)
        if sample is None:
            return None
        return (self._moment[0] - sample.measured_on) * self._sensors[name].config.period

    def _reading(self, name: str) -> Any:
        if name not in self._copies:
            sample = self._sample(name)
            self._copies[name] = sample and self._sensors[name].copy_of(sample.reading)
        return self._copies[name]

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f'there is no reading {name}; they are {", ".join(SENSOR_KINDS)}')

    def _sample(self, name: str) -> Sample | None:
        sensor = self._sensors.get(name)
        if sensor is None:
            return None
        if name in self._delivered:
            return self._delivered[name]
        return Sample(sensor, *self._moment, self._snapshots[name])


class _Scans(Mapping[str, ScanReading | None]):
    """Casts only the scans that are asked for."""

    def __init__(self, readings: Readings, names: list[str]) -> None:
        self._readings, self._names = readings, names

    def __getitem__(self, name: str) -> ScanReading | None:
        if name not in self._names:
            raise KeyError(f'there is no lidar {name}; there are {self._names}')
        return self._readings._reading(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


class Sensors:
    """A vehicle's sensors. Call `update` with each new state, then read `imu` and so on.

    Args:
        config: The vehicle's parameters.
        state: Its state at the start.
        namespace: Gives other noise, as the seed and the vehicle's name do.

    Attributes:
        fitted: Each sensor, by the name of its reading.
        lidars: Those of them that are lidars.
        joints: The joints' encoders, once `track_joints` has asked for them.
        steps: The updates since the last reset.
    """

    scans = property(attrgetter('readings.scans'))

    def __init__(self, config: Config, state: State, namespace: str = '') -> None:
        owner = '/'.join(filter(None, [namespace.strip('/'), config.name]))
        self._config = config
        self._kernels = kernels_for(config, config.batch_size is not None)
        self.fitted = {
            name: kind(config, self._kernels, owner, group)
            for kind in SENSOR_KINDS.values()
            for name, group in kind.fitted_to(config).items()
        }
        self.lidars = {n: each for n, each in self.fitted.items() if isinstance(each, Lidar)}
        (self._odometry,) = (each for each in self.fitted.values() if isinstance(each, Odometry))
        self.joints: JointEncoders | None = None
        self._idle_scanner: Scanner | None = None
        self._state = state
        self.reset(state)

    @property
    def links(self) -> list[Link]:
        """Where the sensors are mounted."""
        return [sensor.link for sensor in self.fitted.values() if sensor.link]

    @property
    def readings(self) -> Readings:
        """What each sensor has last given."""
        active = self._active
        delivered = {name: sensor.latest for name, sensor in active.items()} if active else {}
        moment = self.steps, self._before, self._state
        return Readings(self.fitted, moment, delivered, self._snapshots)

    def update(self, state: State) -> None:
        """Take the vehicle's state after a step."""
        self._before, self._state = self._state, state
        self.steps += 1
        for sensor in self._active.values():
            sensor.update(self.steps, self._before, state)
        if self.joints:
            self.joints.update(self._before, state, self._odometry.encoder_errors)

    def reset(self, state: State, keep_odometry: bool = False) -> None:
        """Start afresh at this state, with the noise that new sensors would have.

        With `keep_odometry`, that goes on from where it was, as if the vehicle had been carried.
        """
        for sensor in self.fitted.values():
            if keep_odometry and sensor is self._odometry:
                self._odometry.carry_on(self._state, state)
            else:
                sensor.start(state)
            sensor.restart_timing(state)
        self.steps = 0
        self._before = self._state = state
        if self.joints:
            self.joints.reset(state)
        self._find_active()

    def configure(self, config: Config, batch: bool = False, goes_on: bool = True) -> None:
        """Take changed parameters.

        Args:
            config: The vehicle's parameters from now on.
            batch: Whether the vehicle is a batch, even if the config is not.
            goes_on: Whether the sensors go on from where they are. If not, call `reset` next.
        """
        self._config, self._idle_scanner = config, None
        self._kernels = kernels_for(config, batch or config.batch_size is not None)
        for name, sensor in self.fitted.items():
            sensor.latest = self.sample(name)
            sensor.configure(config, self._kernels)
            if goes_on:
                sensor.reconfigured(self.steps, self._state)
        if self.joints:
            self.joints.configure(self._kernels)
        self._find_active()

    def track_joints(self) -> JointEncoders:
        """Return the joints' encoders, which each update moves from now on."""
        self.joints = self.joints or JointEncoders(self._kernels, self._state)
        return self.joints

    def scanner(self, name: str) -> Scanner:
        """Return a lidar's geometry. That of 'scan' exists even if `lidar.rate` is 0."""
        if name in self.lidars:
            return self.lidars[name].scanner
        if name != 'scan':
            raise UserError(f'there is no lidar {name!r:.60}; give it as lidars.NAME, with a rate')
        self._idle_scanner = self._idle_scanner or Scanner(self._config.lidar, self._kernels)
        return self._idle_scanner

    def catch_up(self) -> None:
        """Make the noise that an unread IMU has put off, so that a reader need not wait."""
        self.readings.imu  # noqa: B018

    def sample(self, name: str) -> Sample | None:
        """Return the last sample that one of the `fitted` sensors has delivered."""
        sensor = self.fitted[name]
        if name in self._active:
            return sensor.latest
        return Sample(sensor, self.steps, self._before, self._state, self._snapshots[name])

    def present_sample(self, name: str) -> Sample:
        """Return the sample that one of the `fitted` sensors would give if it were never late."""
        sensor = self.fitted[name]
        return Sample(sensor, self.steps, self._before, self._state, sensor.snapshot())

    def _find_active(self) -> None:
        """Sort the sensors into those that need each update, and those that need none."""
        self._active = {name: each for name, each in self.fitted.items() if not each.is_passive}
        self._snapshots = {
            name: each.snapshot() for name, each in self.fitted.items() if each.is_passive
        }


def _add_properties(name: str) -> None:
    """Make a kind's reading a property of both Readings and Sensors."""
    setattr(Readings, name, property(lambda readings: readings._reading(name)))
    setattr(Sensors, name, property(lambda sensors: sensors.readings._reading(name)))


for _name in SENSOR_KINDS:
    _add_properties(_name)
