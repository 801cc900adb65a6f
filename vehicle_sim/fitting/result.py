"""The result of a fit."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from vehicle_sim.arrays import Array
from vehicle_sim.files import PathLike, replacing
from vehicle_sim.formats.logs.signals import rms
from vehicle_sim.parameters.ros_yaml import format_parameter_file
from vehicle_sim.parameters.schema import PARAMETERS, Config

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Estimate(NamedTuple):
    start: float
    value: float
    # One standard deviation. None if the log does not determine the value, which is then `start`.
    uncertainty: float | None
    # What would determine it.
    maneuver: str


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


@dataclass(frozen=True, eq=False)
class Fit:
    """`config` is the fitted vehicle, ready for `simulate`. All values are in SI units."""

    config: Config = field(repr=False)
    estimates: dict[str, Estimate]
    validation: Validation
    # For each channel that was used: where it is from, and what it is taken to be.
    channels: dict[str, str]
    # What was assumed, converted or left out.
    notes: list[str]

    @property
    def parameters(self) -> dict[str, float]:
        return {name: estimate.value for name, estimate in self.estimates.items()}

    @property
    def uncertainty(self) -> dict[str, float]:
        pairs = ((name, estimate.uncertainty) for name, estimate in self.estimates.items())
        return {name: uncertainty for name, uncertainty in pairs if uncertainty is not None}

    @property
    def undetermined(self) -> dict[str, str]:
        """The parameters that stay at their starting values, each with the maneuver it needs."""
        return {name: e.maneuver for name, e in self.estimates.items() if e.uncertainty is None}

    def as_dict(self) -> dict[str, Any]:
        validation = self.validation
        return {
            'model': self.config.model,
            'parameters': self.parameters,
            'uncertainty': self.uncertainty,
            'start': {name: estimate.start for name, estimate in self.estimates.items()},
            'undetermined': self.undetermined,
            'validation': {
                'source': validation.source,
                'seconds': validation.seconds,
                'runs': validation.runs,
                'rmse': validation.rmse,
                'rmse_before': validation.rmse_before,
                'rmse_at_measured_speed': validation.rmse_at_measured_speed,
                'rmse_kinematic': validation.rmse_kinematic,
            },
            'channels': self.channels,
            'notes': self.notes,
        }

    def write(self, path: PathLike) -> None:
        """Write a ROS parameter file with what was given and what was fitted."""
        given = self.config.given
        lines = ['# Fitted by vehicle-sim fit. +/- is one standard deviation.']
        lines += [f'#   {n}: {given[n]:g} +/- {size:.2g}' for n, size in self.uncertainty.items()]
        lines += [f'#   {name}: not determined by the log' for name in self.undetermined]
        text = format_parameter_file({name: given[name] for name in PARAMETERS if name in given})
        with replacing(path) as draft:
            draft.write_text('\n'.join([*lines, text]), encoding='utf-8')

    def plot(self, path: PathLike | None = None) -> 'Figure':
        """Measured against simulated, over the validation run."""
        from vehicle_sim.fitting.plot import plot_validation

        return plot_validation(self.validation, self.config.model, path)
