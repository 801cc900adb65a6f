"""The result of a fit."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from vehicle_sim.errors import UserError
from vehicle_sim.files import PathLike, replacing
from vehicle_sim.fitting.validation import Validation
from vehicle_sim.parameters.ros_yaml import format_parameter_file, path_from
from vehicle_sim.parameters.schema import PARAMETERS, Config

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Estimate(NamedTuple):
    start: float
    value: float
    # One standard deviation. None if the log does not determine the value.
    uncertainty: float | None
    # What would determine it.
    maneuver: str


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
    # Why the fit has failed, and why it is doubtful.
    failures: list[str]
    doubts: list[str]

    @property
    def verdict(self) -> str:
        return 'failed' if self.failures else 'doubtful' if self.doubts else 'good'

    @property
    def reasons(self) -> list[str]:
        return self.failures + self.doubts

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
            'verdict': self.verdict,
            'reasons': self.reasons,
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
                'position_error': validation.position_error,
                'position_error_before': validation.position_error_before,
            },
            'channels': self.channels,
            'notes': self.notes,
        }

    def check(self) -> None:
        if self.failures:
            raise UserError(f'the fit failed, so it gives no parameter file: {self.failures[0]}')

    def write(self, path: PathLike) -> None:
        """Write a ROS parameter file with what was given and what was fitted."""
        self.check()
        given = {**self.config.given, **{n: self.parameters[n] for n in self.uncertainty}}
        lines = ['# Fitted by vehicle-sim fit. +/- is one standard deviation.']
        lines += [f'# Verdict: {self.verdict}', *(f'#   {reason}' for reason in self.reasons)]
        lines += [f'#   {n}: {given[n]:g} +/- {size:.2g}' for n, size in self.uncertainty.items()]
        lines += [f'#   {name}: not determined by the log' for name in self.undetermined]
        # In a file, a relative path would start from that file's folder.
        given = {name: path_from(Path.cwd(), name, value) for name, value in given.items()}
        declared = {name: given[name] for name in PARAMETERS if name in given}
        text = format_parameter_file(declared | given)
        with replacing(path) as draft:
            draft.write_text('\n'.join([*lines, text]), encoding='utf-8')

    def plot(self, path: PathLike | None = None) -> 'Figure':
        """Measured against simulated, over the validation run."""
        from vehicle_sim.fitting.plot import plot_validation

        return plot_validation(self.validation, self.config.model, path)
