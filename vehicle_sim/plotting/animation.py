"""An animation from above that follows the vehicle."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Ellipse, Patch, Rectangle
from matplotlib.transforms import Affine2D
from numpy.typing import ArrayLike
from PIL import Image

from vehicle_sim.analysis.polyline import as_polyline
from vehicle_sim.analysis.tracking import check_run
from vehicle_sim.environment.outlines import outlines_of
from vehicle_sim.errors import UserError
from vehicle_sim.files import PathLike, replacing
from vehicle_sim.models import make_model
from vehicle_sim.models.links import Part, Pose, link_poses
from vehicle_sim.models.outlines import SLICE
from vehicle_sim.plotting.figures import check_formats
from vehicle_sim.plotting.world import WorldArtist, polygons
from vehicle_sim.progress import progress_bar
from vehicle_sim.simulation.history import TrafficHistory, environments_of
from vehicle_sim.simulation.run import Run
from vehicle_sim.simulation.run_files import as_run

FRAMES_PER_SECOND = 20
# A longer run plays faster, which bounds the time, the memory and the file.
MAX_FRAMES = 600
_TRAIL_POINTS = 2000


def animate(
    run: Run | PathLike, file: PathLike, progress: bool = False, path: ArrayLike | None = None
) -> None:
    """Write an animation of a run. It plays in real time, or faster for a run of over 30 s.

    Args:
        run: One vehicle's run, or its run file.
        file: A GIF or WebP file.
        progress: Whether a terminal shows a progress bar.
        path: (x, y) points in meters, to draw on the ground.

    Raises:
        UserError: The run is a batch, or the file cannot be written.
    """
    run = as_run(run)
    check_run(run, 'animate')
    check_formats(None, file)
    if run.batch_size:
        raise UserError('animate takes one vehicle of a batch, such as run[0]')
    count = min(round(run.time[-1] * FRAMES_PER_SECOND) + 1, MAX_FRAMES)
    rows = np.linspace(0, len(run.time) - 1, count).round().astype(int)
    with replacing(file) as draft:
        first, *rest = _frames(_Scene(run, path), rows, progress)
        first.save(
            draft,
            save_all=True,
            append_images=rest,
            duration=1000 // FRAMES_PER_SECOND,
            loop=0,
            optimize=False,
        )


def _frames(scene: '_Scene', rows: Any, progress: bool) -> Iterator[Image.Image]:
    # One palette for all frames is quicker, and keeps the colors from flickering.
    palette = scene.draw(rows[-1]).quantize(128)
    with progress_bar(len(rows), 'animating', 'frame', progress) as advance:
        for row in rows:
            yield scene.draw(row).quantize(palette=palette, dither=0)  # type: ignore[arg-type]
            advance(1)


class _Scene:
    """The axes are centered on the vehicle and drawn once; the ground moves under them."""

    def __init__(self, run: Run, path: ArrayLike | None) -> None:
        self._run = run
        self._model = model = make_model(run.config)
        outlines = [link.outline for link in model.links if link.outline]
        self._reach = reach = 1.8 * sum(max(each.length, each.width) for each in outlines)
        self._cell = 10.0 ** round(math.log10(reach / 4))
        figure = Figure(figsize=(4.8, 4.8), dpi=100)
        self._canvas = FigureCanvasAgg(figure)
        self._axes = axes = figure.add_axes((0.15, 0.11, 0.81, 0.81))
        axes.set(xlim=(-reach, reach), ylim=(-reach, reach))
        axes.set(xlabel='x from the vehicle (m)', ylabel='y from the vehicle (m)')
        self._canvas.draw()
        self._background = self._canvas.copy_from_bbox(figure.bbox)

        (self._grid,) = axes.plot([], [], color='0.85', linewidth=0.8)
        self._ground = Affine2D()
        points = np.empty((0, 2)) if path is None else as_polyline(path).points
        on_ground = self._ground + axes.transData
        (self._path,) = axes.plot(*points.T, '--', color='0.35', transform=on_ground)
        self._environments = list(environments_of(run))
        self._traffic = TrafficHistory(run)
        self._world = WorldArtist(axes, self._environments[0][1], on_ground)
        (self._trail,) = axes.plot([], [], color=run.config.rgb, linewidth=2)
        self._caption = figure.text(0.15, 0.945, '', family='monospace', size=9)
        self._placements = {link.name: Affine2D() for link in model.links}
        # Wheels go over the body, which would hide them from above.
        self._patches = [
            _patch(axes, part, self._placements[link.name])
            for link in model.links
            for part in link.parts
            if (not link.spin or part.shape == 'tire') and not part.name.startswith(SLICE)
        ]
        # What collides. A polygon is filled in too, since its parts are only slices of it.
        is_polygon = bool(run.config.vehicle.footprint)
        fill = [run.config.rgb if is_polygon else 'none'] + ['none'] * (len(outlines) - 1)
        self._outlines = PolyCollection(
            [], facecolors=fill, edgecolors='0.2', linewidths=0.6, transform=on_ground
        )
        axes.add_collection(self._outlines, autolim=False)

    def draw(self, row: int) -> Image.Image:
        run, model = self._run, self._model
        state = run.state_at(row)
        outlines = outlines_of(model, state)
        self._outlines.set_verts(polygons(outlines))
        x, y = np.mean([(shape.x, shape.y) for shape in outlines], axis=0)
        base = Pose(state.x - x, state.y - y, state.yaw)
        for name, pose in link_poses(model.links, state, base).items():
            self._placements[name].clear().rotate(pose.yaw).translate(pose.x, pose.y)
        stride = max(round(run.config.rate / 50), 1)
        past = np.arange(row, max(row - stride * _TRAIL_POINTS, -1), -stride)
        self._trail.set_data(run.x[past] - x, run.y[past] - y)
        self._place_grid(x, y)
        self._ground.clear().translate(-x, -y)
        self._world.show([each for rows, each in self._environments if rows.start <= row][-1])
        self._world.show_moving(self._traffic.at(row).values())
        self._caption.set_text(
            f'{run.time[row]:.1f} s  {run.vx[row]:.1f} m/s  at ({x:.1f}, {y:.1f}) m'
            + ('  collided' if run.collided[row] else '')
        )

        self._canvas.restore_region(self._background)
        ground = self._grid, *self._world.artists, self._path
        for artist in (*ground, self._trail, self._outlines, *self._patches, self._caption):
            self._axes.draw_artist(artist)
        return Image.fromarray(np.asarray(self._canvas.buffer_rgba())).convert('RGB')

    def _place_grid(self, x: float, y: float) -> None:
        lines = math.ceil(self._reach / self._cell) + 1
        offsets = np.repeat(np.arange(-lines, lines + 1) * self._cell, 3)
        across = np.tile([-self._reach, self._reach, np.nan], 2 * lines + 1)
        self._grid.set_data(
            np.concatenate([offsets - x % self._cell, across]),
            np.concatenate([across, offsets - y % self._cell]),
        )


def _patch(axes: Axes, part: Part, placement: Any) -> Patch:
    (x, y, _), (length, width, _) = part.center, part.size
    patch: Patch = Ellipse((x, y), length, width)
    if part.shape in ('box', 'tire'):
        patch = Rectangle((x - length / 2, y - width / 2), length, width)
    patch.set(facecolor=part.color, edgecolor='0.2', linewidth=0.5)
    patch.set_transform(placement + axes.transData)
    return axes.add_patch(patch)
