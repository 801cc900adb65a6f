"""Pictures of runs."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from vehicle_sim.analysis.polyline import as_polyline
from vehicle_sim.analysis.tracking import check_run
from vehicle_sim.errors import UserError
from vehicle_sim.files import PathLike
from vehicle_sim.plotting.figures import as_text, new_figure, save
from vehicle_sim.simulation.run import Run

_DEGREES = 180 / np.pi
_SIGNALS = {
    'vx': ('speed (m/s)', 1.0),
    'steering_angle': ('steering (°)', _DEGREES),
    'slip_angle': ('slip angle (°)', _DEGREES),
    'yaw_rate': ('yaw rate (°/s)', _DEGREES),
    'ay': ('lateral acc. (m/s²)', 1.0),
}
# So that runs that coincide can still be told apart.
_DASHES = ('-', '--', '-.', ':')


def plot_run(
    runs: Run | Mapping[str, Run], file: PathLike | None = None, path: ArrayLike | None = None
) -> Figure:
    """The path to scale and the handling over time, of one run or of several by name.

    `path` is a reference to draw under them, as (x, y) points.
    """
    named = {runs.config.model: runs} if isinstance(runs, Run) else runs
    if not isinstance(named, Mapping) or not named:
        raise UserError("plot_run takes a Run, or several by name, such as {'wet': a, 'dry': b}")
    for run in named.values():
        check_run(run, 'plot_run')
    if any(run.batch_size for run in named.values()):
        raise UserError('plot_run takes single vehicles of a batch, such as run[0]')
    figure = new_figure(11, 7)
    grid = figure.add_gridspec(len(_SIGNALS), 2)
    draw_paths(figure.add_subplot(grid[:, 0]), {n: (r.x, r.y) for n, r in named.items()}, path)
    first = None
    for row, (column, (label, factor)) in enumerate(_SIGNALS.items()):
        axes = figure.add_subplot(grid[row, 1], sharex=first)
        first = first or axes
        for index, run in enumerate(named.values()):
            axes.plot(run.time, run[column] * factor, _DASHES[index % len(_DASHES)])
        axes.set_ylabel(label)
        axes.grid(alpha=0.3)
        axes.ticklabel_format(useOffset=False)
        axes.tick_params(labelbottom=row == len(_SIGNALS) - 1)
        _keep_rounding_flat(axes)
    axes.set_xlabel('time (s)')
    return save(figure, file)


def draw_paths(axes: Axes, paths: Mapping[str, Any], reference: ArrayLike | None = None) -> None:
    """Each path is its x values and its y values. A dot marks the start."""
    if reference is not None:
        points = as_polyline(reference).points
        axes.plot(points[:, 0], points[:, 1], color='0.8', linewidth=4, label='path')
    for index, (name, (x, y)) in enumerate(paths.items()):
        style = _DASHES[index % len(_DASHES)]
        axes.plot(x, y, style, color=f'C{index}', marker='o', markevery=[0], label=as_text(name))
    axes.set(xlabel='x (m)', ylabel='y (m)')
    axes.set_aspect('equal', adjustable='datalim')
    axes.grid(alpha=0.3)
    axes.legend(loc='lower left', bbox_to_anchor=(0, 1), ncol=2, frameon=False)


def _keep_rounding_flat(axes: Axes) -> None:
    low, high = axes.get_ylim()
    if high - low < 0.01:
        axes.set_ylim((low + high) / 2 - 0.1, (low + high) / 2 + 0.1)
