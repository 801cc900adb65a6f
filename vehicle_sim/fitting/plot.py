"""The picture of a fit: measured against simulated."""

import numpy as np
from matplotlib.figure import Figure

from vehicle_sim.files import PathLike
from vehicle_sim.fitting.validation import Validation, shown_unit
from vehicle_sim.plotting.figures import as_text, new_figure, save


def plot_validation(validation: Validation, model: str, path: PathLike | None) -> Figure:
    # The slip angle says what vy would.
    names = [
        n for n in validation.measured if n != 'vy' or 'slip_angle' not in validation.measured
    ]
    figure = new_figure(11, 0.8 + 2.3 * len(names))
    figure.suptitle(f'{model}, running freely over {as_text(validation.source)}')
    panels = figure.subplots(len(names), sharex=True, squeeze=False)[:, 0]
    for panel, name in zip(panels, names, strict=True):
        unit, factor = shown_unit(name)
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
    panels[-1].set_xlabel('time (s)' if validation.runs == 1 else 'time, without gaps (s)')
    return save(figure, path)
