"""All of a vehicle's sensors. A new kind is a file here and an entry in SENSORS."""

from typing import Any

from vehicle_sim.arrays import Numbers
from vehicle_sim.models.links import Link
from vehicle_sim.models.state import State
from vehicle_sim.parameters.schema import Config
from vehicle_sim.sensors.base import Sample, Sensor
from vehicle_sim.sensors.gnss import Gnss
from vehicle_sim.sensors.imu import Imu
from vehicle_sim.sensors.joints import JointEncoders
from vehicle_sim.sensors.lidar import Lidar
from vehicle_sim.sensors.odometry import Odometry
from vehicle_sim.vehicle.kernels import kernels_for

# By the name of their reading.
SENSORS: dict[str, type[Sensor]] = {'odometry': Odometry, 'imu': Imu, 'scan': Lidar, 'gnss': Gnss}


class Readings:
    """What each sensor last gave, as of one step, by its name in SENSORS. None if nothing yet."""

    __slots__ = ('_delivered', '_moment', '_sensors', '_snapshots')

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

    def sample(self, name: str) -> Sample | None:
        if name in self._delivered:
            return self._delivered[name]
        if name not in self._sensors:
            return None
        return Sample(self._sensors[name], *self._moment, self._snapshots[name])

    def age(self, name: str) -> Numbers:
        """Seconds since that reading was measured."""
        sample = self.sample(name)
        if sample is None:
            return None
        return (self._moment[0] - sample.measured_on) * self._sensors[name].config.period

    def __getattr__(self, name: str) -> Any:
        if name not in SENSORS:
            raise AttributeError(f'there is no reading {name}; they are {", ".join(SENSORS)}')
        sample = self.sample(name)
        return sample and sample.reading


class Sensors:
    """Call `update` with each new state of a vehicle, then read `odometry`, `imu` and so on.

    Noise depends on the seed, the vehicle's name and the `namespace`.
    """

    def __init__(self, config: Config, state: State, namespace: str = '') -> None:
        owner = '/'.join(filter(None, [namespace.strip('/'), config.name]))
        self._kernels = kernels_for(config, config.batch_size is not None)
        self._odometry = Odometry(config, self._kernels, owner)
        self.fitted = {
            name: self._odometry if kind is Odometry else kind(config, self._kernels, owner)
            for name, kind in SENSORS.items()
            if kind.is_fitted(config)
        }
        # Only followed once `follow_joints` has asked for them.
        self.joints: JointEncoders | None = None
        self._state = state
        self.reset(state)

    def __getattr__(self, name: str) -> Any:
        if name not in SENSORS:
            raise AttributeError(name)
        return getattr(self.readings, name)

    @property
    def links(self) -> list[Link]:
        return [sensor.link for sensor in self.fitted.values() if sensor.link]

    def follow_joints(self) -> JointEncoders:
        self.joints = self.joints or JointEncoders(self._kernels, self._state)
        return self.joints

    def reset(self, state: State, keep_odometry: bool = False) -> None:
        """Start afresh at this state, with the same noise as before.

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

    def configure(self, config: Config, batch: bool = False) -> None:
        """Take changed parameters."""
        self._kernels = kernels_for(config, batch or config.batch_size is not None)
        for name, sensor in self.fitted.items():
            sensor.latest = self.sample(name)
            sensor.configure(config, self._kernels)
            sensor.reconfigured(self.steps, self._state)
        if self.joints:
            self.joints.configure(self._kernels)
        self._find_active()

    def update(self, state: State) -> None:
        self._before, self._state = self._state, state
        self.steps += 1
        for sensor in self._active.values():
            sensor.update(self.steps, self._before, state)
        if self.joints:
            self.joints.update(self._before, state, self._odometry.encoder_errors)

    def catch_up(self) -> None:
        """Do now what an unread sensor has put off, so that its first reader will not wait."""
        self.readings.imu  # noqa: B018

    @property
    def readings(self) -> Readings:
        active = self._active
        delivered = {name: sensor.latest for name, sensor in active.items()} if active else {}
        moment = self.steps, self._before, self._state
        return Readings(self.fitted, moment, delivered, self._snapshots)

    def sample(self, name: str) -> Sample | None:
        """The last that one of the `fitted` sensors gave."""
        sensor = self.fitted[name]
        if name in self._active:
            return sensor.latest
        return Sample(sensor, self.steps, self._before, self._state, self._snapshots[name])

    def present_sample(self, name: str) -> Sample:
        """What one of the `fitted` sensors would give if it were never late."""
        sensor = self.fitted[name]
        return Sample(sensor, self.steps, self._before, self._state, sensor.snapshot())

    def _find_active(self) -> None:
        self._active = {name: each for name, each in self.fitted.items() if not each.is_passive}
        self._snapshots = {
            n: each.snapshot() for n, each in self.fitted.items() if each.is_passive
        }
