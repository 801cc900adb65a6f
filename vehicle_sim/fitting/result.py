"""The result of a fit, as values, a parameter file, a report and a picture."""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from vehicle_sim.errors import UserError
from vehicle_sim.files import PathLike, replacing
from vehicle_sim.fitting.validation import POSITION_HORIZON, Validation
from vehicle_sim.logs.channels import CHANNELS
from vehicle_sim.parameters.ros_yaml import format_parameter_file, path_from
from vehicle_sim.parameters.schema import PARAMETERS, Config

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_VALIDATION_KEYS = (
    'source', 'seconds', 'runs', 'rmse', 'rmse_before', 'rmse_at_measured_speed', 'rmse_kinematic',
    'position_error', 'position_error_before',
)  # fmt: skip


class Estimate(NamedTuple):
    """The result for one parameter, in SI units.

    Attributes:
        start: Its value before the fit.
        value: Its value after.
        uncertainty: One standard deviation, or None if the log does not determine the value.
        maneuver: The driving that would determine it.
    """

    start: float
    value: float
    uncertainty: float | None
    maneuver: str


@dataclass(frozen=True, eq=False)
class Fit:
    """What `fit` returns. All values are in SI units.

    Attributes:
        config: The fitted vehicle, ready for `simulate`.
        estimates: The result for each parameter that was searched for.
        validation: The test on driving that the fit did not see.
        channels: For each channel that was used, where it is from and what it is taken to be.
        notes: What was assumed, converted or left out.
        failures: Why the fit has failed, if it has.
        doubts: Why it is doubtful, if it is.
    """

    config: Config = field(repr=False)
    estimates: dict[str, Estimate]
    validation: Validation
    channels: dict[str, str]
    notes: list[str]
    failures: list[str]
    doubts: list[str]

    @property
    def verdict(self) -> str:
        """'good', 'doubtful' or 'failed'."""
        return 'failed' if self.failures else 'doubtful' if self.doubts else 'good'

    @property
    def reasons(self) -> list[str]:
        """Why the verdict is not `good`."""
        return self.failures + self.doubts

    @property
    def parameters(self) -> dict[str, float]:
        """The value of each parameter that was searched for."""
        return {name: estimate.value for name, estimate in self.estimates.items()}

    @property
    def uncertainty(self) -> dict[str, float]:
        """One standard deviation of each parameter that the log determines."""
        pairs = ((name, estimate.uncertainty) for name, estimate in self.estimates.items())
        return {name: uncertainty for name, uncertainty in pairs if uncertainty is not None}

    @property
    def undetermined(self) -> dict[str, str]:
        """The parameters that the log does not determine, each with the maneuver that would."""
        return {name: e.maneuver for name, e in self.estimates.items() if e.uncertainty is None}

    def as_dict(self) -> dict[str, Any]:
        """Return the result as `--json` prints it."""
        return {
            'verdict': self.verdict,
            'reasons': self.reasons,
            'model': self.config.model,
            'parameters': self.parameters,
            'uncertainty': self.uncertainty,
            'start': {name: estimate.start for name, estimate in self.estimates.items()},
            'undetermined': self.undetermined,
            'validation': {key: getattr(self.validation, key) for key in _VALIDATION_KEYS},
            'channels': self.channels,
            'notes': self.notes,
        }

    def check(self) -> None:
        """Raise a UserError if the fit has failed."""
        if self.failures:
            raise UserError(f'the fit failed, so it gives no parameter file: {self.failures[0]}')

    def write(self, path: PathLike) -> None:
        """Write a ROS parameter file with what was given and what was fitted.

        Raises:
            UserError: The fit has failed, or the file cannot be written.
        """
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
        """Draw measured against simulated over the unseen driving.

        Args:
            path: A PNG, SVG or PDF file to save it to.

        Returns:
            The Matplotlib figure.
        """
        from vehicle_sim.plotting.figures import as_text, new_figure, save

        validation, names = self.validation, list(self.validation.measured)
        if 'vy' in names and 'slip_angle' in names:
            names.remove('vy')
        figure = new_figure(11, 0.8 + 2.3 * len(names))
        figure.suptitle(f'{self.config.model}, running freely over {as_text(validation.source)}')
        panels = figure.subplots(len(names), sharex=True, squeeze=False)[:, 0]
        for panel, name in zip(panels, names, strict=True):
            _draw_channel(panel, validation, name)
        panels[-1].set_xlabel('time (s)' if validation.runs == 1 else 'time, without gaps (s)')
        return save(figure, path)

    def report(self) -> str:
        """Return the result in words and tables, as the command prints it."""
        sections = [
            [f'Verdict: {self.verdict}', *(f'  {reason}' for reason in self.reasons)],
            [f'Model: {self.config.model}'],
            ['Channels', *_table([[name, meaning] for name, meaning in self.channels.items()])],
            _parameter_lines(self),
            _undetermined_lines(self),
            _validation_lines(self.validation),
            ['Notes', *(f'  {note}' for note in self.notes)] if self.notes else [],
        ]
        return '\n\n'.join('\n'.join(lines) for lines in sections if lines)


def _parameter_lines(fit: Fit) -> list[str]:
    rows = [
        [name, f'{e.start:.6g}', f'{e.value:.6g}', f'± {e.uncertainty:.2g}', PARAMETERS[name].unit]
        for name, e in fit.estimates.items()
        if e.uncertainty is not None
    ]
    return ['Fitted', *_table([['', 'start', 'fitted', '1 σ', ''], *rows])] if rows else []


def _undetermined_lines(fit: Fit) -> list[str]:
    by_maneuver = defaultdict(list)
    for name, maneuver in fit.undetermined.items():
        start, value = fit.estimates[name][:2]
        remark = '' if value == start else f' (the log rules out {start:g})'
        by_maneuver[maneuver].append(f'{name} = {value:g}{remark}')
    lines = [f'  {", ".join(names)}: {maneuver}' for maneuver, names in by_maneuver.items()]
    return ['Not determined by this log', *lines] if lines else []


def _validation_lines(validation: Validation) -> list[str]:
    titled = {
        'before': validation.rmse_before,
        'after': validation.rmse,
        'after, at measured speed': validation.rmse_at_measured_speed,
        'unfitted kinematic': validation.rmse_kinematic,
    }
    errors = [each for each in titled.values() if each]
    rows = [['', *(title for title in titled if titled[title]), '']]
    for name in validation.measured:
        unit, factor = _shown_unit(name)
        cells = (f'{each[name] * factor:.3g}' if name in each else '' for each in errors)
        rows.append([name, *cells, unit])
    if validation.position_error is not None:
        misses = f'{validation.position_error_before:.3g}', f'{validation.position_error:.3g}'
        blanks = [''] * (len(errors) - len(misses))
        rows.append([f'position after {POSITION_HORIZON:g} s', *misses, *blanks, 'm'])
    runs = 'one free run' if validation.runs == 1 else f'{validation.runs} free runs'
    return [
        f'RMS error of {runs} over {validation.source}, {validation.seconds:.0f} s',
        *_table(rows),
    ]


def _table(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ['  ' + '  '.join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _shown_unit(channel: str) -> tuple[str, float]:
    """The unit to show a channel in, and the factor to it. Small angles read best in degrees."""
    unit = CHANNELS[channel].unit
    return ('deg', math.degrees(1)) if unit == 'rad' else (unit, 1.0)


def _draw_channel(panel: 'Axes', validation: Validation, name: str) -> None:
    unit, factor = _shown_unit(name)
    measured, after = validation.measured[name] * factor, validation.after[name] * factor
    before = f'before: RMSE {validation.rmse_before[name] * factor:.3g}'
    fitted = f'fitted: RMSE {validation.rmse[name] * factor:.3g}'
    time = validation.time
    panel.plot(time, measured, color='0.6', linewidth=2, label='measured')
    panel.plot(time, validation.before[name] * factor, 'C1--', linewidth=0.8, label=before)
    panel.plot(time, after, 'C0', linewidth=1.2, label=fitted)
    # A poor start may run far off, and must not flatten the rest.
    low, high = np.nanmin([measured, after]), np.nanmax([measured, after])
    margin = 0.2 * (high - low) + 1e-6
    panel.set_ylim(low - margin, high + margin)
    panel.set_ylabel(f'{name.replace("_", " ")} ({unit})')
    panel.legend(loc='lower right', bbox_to_anchor=(1, 0.98), ncol=3, frameon=False)
    panel.margins(x=0)
    panel.grid(alpha=0.3)
