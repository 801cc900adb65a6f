"""Pictures of a handling analysis."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from vehicle_sim.analysis.handling import Handling
from vehicle_sim.analysis.linearization import discretize
from vehicle_sim.errors import UserError
from vehicle_sim.files import PathLike
from vehicle_sim.plotting.figures import legend_below, new_figure, save

_LABELS = {'yaw_rate': 'yaw rate (°/s per °)', 'slip_angle': 'slip angle (° per °)'}
_SAMPLES = 300


def plot_handling(handling: Handling, file: PathLike | None = None) -> Figure:
    """Draw the step response, the Bode plot, and the steady yaw gain against speed.

    Args:
        handling: What `analyze` returns.
        file: Where to save the figure, if at all. Its suffix gives the format.

    Returns:
        The Matplotlib figure.
    """
    if not isinstance(handling, Handling):
        raise UserError(
            f'plot_handling takes what analyze returns, not a {type(handling).__name__}'
        )
    figure = new_figure(11, 7)
    (step, gain), (speed, phase) = figure.subplots(2, 2)
    _step_response(step, handling)
    _bode(gain, phase, handling)
    _yaw_gain(speed, handling)
    for axes in figure.axes:
        axes.grid(alpha=0.3)
    verdict = '' if handling.stable else ': unstable'
    figure.suptitle(f'Linear handling at {handling.speed:.4g} m/s{verdict}')
    return save(figure, file)


def _step_response(axes: Axes, handling: Handling) -> None:
    slowest = max(abs(handling.poles.real.max()), 0.2)
    time = np.linspace(0, (7 if handling.stable else 2) / slowest, _SAMPLES)
    a, b = discretize(handling.A, handling.B[:, None], time[1])
    states = np.zeros((_SAMPLES, 2))
    for row in range(1, _SAMPLES):
        states[row] = a @ states[row - 1] + b[:, 0]
    for name, label in _LABELS.items():
        axes.plot(time, states[:, list(handling.transfer_functions).index(name)], label=label)
    axes.set(title='Step of the steering', xlabel='time (s)', ylabel='response per degree')
    legend_below(axes)


def _bode(gain: Axes, phase: Axes, handling: Handling) -> None:
    corner = max(abs(handling.poles)) / math.tau
    hertz = np.geomspace(corner / 50, corner * 20, _SAMPLES)
    for name, label in _LABELS.items():
        numerator, denominator = handling.transfer_functions[name].values()
        s = 1j * math.tau * hertz
        response = np.polyval(numerator, s) / np.polyval(denominator, s)
        gain.loglog(hertz, abs(response), label=label)
        phase.semilogx(hertz, np.degrees(np.unwrap(np.angle(response))))
    gain.set(title='Bode plot', xlabel='frequency (Hz)', ylabel='gain per degree')
    phase.set(xlabel='frequency (Hz)', ylabel='phase (°)')
    legend_below(gain)


def _yaw_gain(axes: Axes, handling: Handling) -> None:
    special = handling.characteristic_speed or handling.critical_speed or 0.0
    top = max(1.5 * handling.speed, min(1.5 * special, 5 * handling.speed))
    wheelbase = handling.config.vehicle.wheelbase
    speeds = np.linspace(0, min(top, 0.98 * (handling.critical_speed or math.inf)), _SAMPLES)
    gains = speeds / (wheelbase + handling.understeer_gradient * speeds**2)
    axes.plot(speeds, gains, label=f'this car: {handling.steer_character}')
    axes.plot([0, top], [0, top / wheelbase], ':', color='0.4', label='neutral')
    axes.axvline(handling.speed, color='C2', label='this speed')
    if 0 < special <= top:
        kind = 'critical' if handling.critical_speed else 'characteristic'
        axes.axvline(special, color='C3', linestyle='--', label=f'{kind} speed')
    axes.set(title='Steady yaw gain', xlabel='speed (m/s)', ylabel=_LABELS['yaw_rate'])
    axes.set(xlim=(0, top), ylim=(0, min(1.5 * gains.max(), 3 * top / wheelbase)))
    legend_below(axes)
