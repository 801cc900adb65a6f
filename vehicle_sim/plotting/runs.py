"""Pictures of runs."""

import os
import textwrap
from collections.abc import Mapping
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike

from vehicle_sim.analysis.polyline import Polyline, as_polyline
from vehicle_sim.analysis.tracking import check_run, track
from vehicle_sim.arrays import Array
from vehicle_sim.errors import UserError
from vehicle_sim.files import PathLike
from vehicle_sim.models import make_model
from vehicle_sim.plotting.figures import as_text, new_figure, save
from vehicle_sim.plotting.world import draw_world
from vehicle_sim.simulation.changes import in_words
from vehicle_sim.simulation.run import Run
from vehicle_sim.simulation.run_files import as_run


class _Panel(NamedTuple):
    label: str
    factor: float = 1.0
    command: str = ''


_DEGREES = 180 / np.pi
_ERROR = 'cross_track_error'
_PANELS = {
    _ERROR: _Panel('cross-track\nerror (m)'),
    'vx': _Panel('speed (m/s)', 1.0, 'speed'),
    'steering_angle': _Panel('steering (°)', _DEGREES, 'steering_angle'),
    'hitch_angle': _Panel('hitch angle (°)', _DEGREES),
    'slip_angle': _Panel('slip angle (°)', _DEGREES),
    'yaw_rate': _Panel('yaw rate (°/s)', _DEGREES, 'yaw_rate'),
    'ay': _Panel('lateral acc. (m/s²)'),
}
# So that runs that coincide can still be told apart.
_DASHES = ('-', '--', '-.', ':')
_COMMANDED: dict[str, Any] = {
    'linewidth': 3.5,
    'color': 'lightgray',
    'drawstyle': 'steps-post',
    'zorder': 1.9,
}
_MARKS: dict[str, dict[str, Any]] = {
    'event': {'marker': 'D', 'color': 'purple', 'markersize': 6},
    'collision': {'marker': 'X', 'color': 'red', 'markersize': 10},
}
# More events than this are marked, but not named.
_MOST_NAMED_EVENTS = 3
# A signal that stays below this is only rounding.
_NOTHING = 1e-9
_TITLE_WIDTH, _TITLE_LINES = 110, 3


def plot_run(
    runs: Run | PathLike | Mapping[str, Run | PathLike],
    file: PathLike | None = None,
    path: ArrayLike | None = None,
    title: str = '',
) -> Figure:
    """Draw a drive from above, and its motion over time.

    Args:
        runs: One vehicle's run or run file, or several by the names to show in the legend.
        file: Where to save the figure, if at all. Its suffix gives the format.
        path: (x, y) points in meters, to draw under the runs and to measure their error from.
        title: A heading for the figure.

    Returns:
        The Matplotlib figure.

    Raises:
        UserError: A run is a batch, or the file cannot be written.
    """
    if isinstance(runs, Run | str | os.PathLike):
        only = as_run(runs)
        runs = {only.config.model: only}
    if not isinstance(runs, Mapping) or not runs:
        raise UserError("plot_run takes a Run, or several by name, such as {'wet': a, 'dry': b}")
    named = {name: as_run(each) for name, each in runs.items()}
    for run in named.values():
        check_run(run, 'plot_run')
    if any(run.batch_size for run in named.values()):
        raise UserError('plot_run takes single vehicles of a batch, such as run[0]')
    line = None if path is None else as_polyline(path)
    columns = [(run, _columns_of(run, line)) for run in named.values()]
    shown = [name for name in _PANELS if any(name in own for _, own in columns)]

    figure = new_figure(11, 1.4 * max(len(shown), 5))
    grid = figure.add_gridspec(len(shown), 2)
    above = figure.add_subplot(grid[:, 0])
    draw_paths(above, {name: (run.x, run.y) for name, run in named.items()}, line)
    draw_world(above, columns[0][0])
    panels: list[Axes] = []
    key: dict[str, Any] = {}
    for row, name in enumerate(shown):
        panels.append(figure.add_subplot(grid[row, 1], sharex=panels[0] if panels else None))
        key |= _draw_panel(panels[-1], name, columns)
        panels[-1].tick_params(labelbottom=row == len(shown) - 1)
    panels[-1].set_xlabel('time (s)')
    for run in named.values():
        key |= _draw_marks(run, above, panels)
    if key:
        panels[0].legend(key.values(), key, loc='lower left', bbox_to_anchor=(0, 1), frameon=False)
    if title:
        lines = textwrap.wrap(title, _TITLE_WIDTH, max_lines=_TITLE_LINES, placeholder=' …')
        figure.suptitle(as_text('\n'.join(lines)))
    return save(figure, file)


def _columns_of(run: Run, line: Polyline | None) -> dict[str, Array]:
    """The columns that are worth a panel. A robot has none for what it does not do."""
    columns = run.columns()
    if not make_model(run.config).has_actuator('steering_angle'):
        columns = {n: c for n, c in columns.items() if n == 'vx' or np.abs(c).max() > _NOTHING}
    return {**columns, _ERROR: track(run, line).cross_track_error} if line else columns


def _draw_panel(
    axes: Axes, name: str, columns: list[tuple[Run, dict[str, Array]]]
) -> dict[str, Any]:
    """Draw one quantity over time, and return the lines for the legend by their labels."""
    label, factor, command = _PANELS[name]
    key: dict[str, Any] = {}
    for index, (run, own) in enumerate(columns):
        if name in own:
            dashes = _DASHES[index % len(_DASHES)]
            axes.plot(run.time, own[name] * factor, dashes, color=f'C{index}')
    commanded = {
        index: np.array([run.time, values * factor])
        for index, (run, _) in enumerate(columns)
        if (values := run.commanded(command)) is not None
    }
    # Equal commands are gray, since their runs' colors would blend into an odd one.
    is_shared = all(np.array_equal(*pair, equal_nan=True) for pair in pairwise(commanded.values()))
    for index, curve in commanded.items():
        own_color: dict[str, Any] = {} if is_shared else {'color': f'C{index}', 'alpha': 0.3}
        axes.plot(*curve, **_COMMANDED | own_color)
    if commanded:
        key['commanded'] = Line2D([], [], **_COMMANDED)
    axes.set_ylabel(label)
    axes.grid(alpha=0.3)
    axes.ticklabel_format(useOffset=False)
    _keep_rounding_flat(axes)
    return key


def _draw_marks(run: Run, above: Axes, panels: list[Axes]) -> dict[str, Any]:
    """Mark collisions and events, and return the marks for the legend by their labels."""
    contacts = np.diff(run.collided.astype(int), prepend=0) > 0
    marks = [('collision', 'collision', np.flatnonzero(contacts))]
    if len(run.events) > _MOST_NAMED_EVENTS:
        marks.append(('event', 'event', run.time.searchsorted(list(run.events))))
    else:
        for time, changes in run.events.items():
            label = as_text(f'{time:g} s: {in_words(changes):.60}')
            marks.append(('event', label, run.time.searchsorted([time])))
    key = {}
    for kind, label, rows in marks:
        if len(rows):
            style = _MARKS[kind]
            (key[label],) = above.plot(run.x[rows], run.y[rows], linestyle='', **style)
            for axes in panels:
                full_height = axes.get_xaxis_transform()
                axes.vlines(run.time[rows], 0, 1, style['color'], ':', transform=full_height)
    return key


def draw_paths(axes: Axes, paths: Mapping[str, Any], reference: ArrayLike | None = None) -> None:
    """Draw paths to scale, each given as its x and its y values, with a dot at its start."""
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
    """Widen the axis of a constant value, whose rounding errors would fill the panel."""
    low, high = axes.get_ylim()
    if high - low < 0.01:
        axes.set_ylim((low + high) / 2 - 0.1, (low + high) / 2 + 0.1)
