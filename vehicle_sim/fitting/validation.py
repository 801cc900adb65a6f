"""Free runs over driving that the fit did not see."""

import math
from dataclasses import dataclass, field

import numpy as np

from vehicle_sim.arrays import Array
from vehicle_sim.config.derivation import with_changes
from vehicle_sim.fitting.coverage import SIMPLEST_CAR, coverage
from vehicle_sim.fitting.replay import Feed, all_commands, free_run
from vehicle_sim.fitting.stretches import STANDSTILL, Stretch, joined, moving
from vehicle_sim.logs.channels import CHANNELS, POSE
from vehicle_sim.logs.signals import rms
from vehicle_sim.models import make_model
from vehicle_sim.parameters.schema import Config
from vehicle_sim.simulation.run import slip_angle

# In seconds: after how much driving the position is compared.
POSITION_HORIZON = 5.0


@dataclass(frozen=True, eq=False)
class Validation:
    """Free runs over unseen driving, by channel. There is one run, unless the log has gaps."""

    source: str
    runs: int
    time: Array = field(repr=False)
    measured: dict[str, Array] = field(repr=False)
    before: dict[str, Array] = field(repr=False)
    after: dict[str, Array] = field(repr=False)
    # A fitted car whose speed is commanded, fed its measured speed instead.
    at_measured_speed: dict[str, Array] = field(repr=False)
    # A car's unfitted kinematic model, with ideal actuators, fed measurements where there are any.
    kinematic: dict[str, Array] = field(repr=False)
    # In meters, after POSITION_HORIZON. None if the log has no poses.
    position_error_before: float | None
    position_error: float | None

    @property
    def seconds(self) -> float:
        return float(self.time[-1] - self.time[0])

    @property
    def rmse(self) -> dict[str, float]:
        return self._errors(self.after)

    @property
    def rmse_before(self) -> dict[str, float]:
        return self._errors(self.before)

    @property
    def rmse_at_measured_speed(self) -> dict[str, float]:
        return self._errors(self.at_measured_speed)

    @property
    def rmse_kinematic(self) -> dict[str, float]:
        return self._errors(self.kinematic)

    def _errors(self, run: dict[str, Array]) -> dict[str, float]:
        return {name: rms(values - self.measured[name]) for name, values in run.items()}


def shown_unit(channel: str) -> tuple[str, float]:
    """The unit to show a channel in, and the factor to it. Small angles read best in degrees."""
    unit = CHANNELS[channel].unit
    return ('deg', 180 / math.pi) if unit == 'rad' else (unit, 1.0)


def validate(before: Config, after: Config, stretches: list[Stretch], source: str) -> Validation:
    columns, steered = stretches[0].columns, coverage(after.model).steered
    feed = all_commands(columns)
    measured = _measured(after, feed, stretches)
    kinematic, at_measured_speed = {}, {}
    if steered:
        ideal = with_changes(before, {'model': SIMPLEST_CAR, **Feed().bypassed()})
        closest = Feed('vx' not in columns, 'steering_angle' not in columns)
        kinematic = free_run(ideal, closest, stretches, ['yaw_rate'])
        if feed.drive_commanded and 'vx' in columns:
            paced = feed._replace(drive_commanded=False)
            at_measured_speed = free_run(after, paced, stretches, ['yaw_rate'])
    old, new = (free_run(each, feed, stretches, [*measured, *POSE]) for each in (before, after))
    misses = [_position_error([run.pop(name) for name in POSE], stretches) for run in (old, new)]
    time = stretches[0]['time'][0] + np.arange(sum(map(len, stretches))) * stretches[0].period
    return Validation(
        source, len(stretches), time, measured, old, new, at_measured_speed, kinematic, *misses
    )


def _measured(config: Config, feed: Feed, stretches: list[Stretch]) -> dict[str, Array]:
    """The channels to compare, with NaN where the vehicle stands still and is meant to."""
    columns = stretches[0].columns
    compared = ['yaw_rate', 'slip_angle', 'vy', 'ay']
    compared += ['vx'] * (feed.drive_commanded or not coverage(config.model).steered)
    compared += ['steering_angle'] * feed.steering_commanded
    found = {name: joined(stretches, name) for name in compared if name in columns}
    in_motion = driven = np.concatenate([moving(stretch) for stretch in stretches])
    if 'speed_command' in columns:
        driven = in_motion | (np.abs(joined(stretches, 'speed_command')) > STANDSTILL)
    if 'vy' in found and 'slip_angle' not in found and 'vx' in columns:
        motion = joined(stretches, 'vx'), found['vy'], found['yaw_rate']
        found['slip_angle'] = slip_angle(make_model(config), *motion)
    found = {
        name: np.where(in_motion if name == 'slip_angle' else driven, found[name], np.nan)
        for name in compared
        if name in found
    }
    return {name: values for name, values in found.items() if np.isfinite(values).any()}


def _position_error(pose: list[Array], stretches: list[Stretch]) -> float | None:
    """The RMS miss after POSITION_HORIZON, from the measured pose at every moment of driving."""
    if not stretches[0].columns.keys() >= set(POSE):
        return None
    ahead = round(POSITION_HORIZON / stretches[0].period)

    def travel(x: Array, y: Array, yaw: Array) -> Array:
        place = x + 1j * y
        return (place[ahead:] - place[:-ahead]) * np.exp(-1j * yaw[:-ahead])

    misses = travel(*pose) - travel(*(joined(stretches, name) for name in POSE))
    starts = np.concatenate([moving(s) & (np.arange(len(s)) < len(s) - ahead) for s in stretches])
    misses = np.abs(misses[starts[:-ahead]])
    return rms(misses) if np.isfinite(misses).any() else None
