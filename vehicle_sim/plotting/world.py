"""The map, the obstacles and the friction zones, drawn under a picture from above."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import ListedColormap
from matplotlib.image import AxesImage
from matplotlib.lines import Line2D
from matplotlib.transforms import Affine2D, Transform

from vehicle_sim.arrays import Array
from vehicle_sim.environment.environment import Environment
from vehicle_sim.environment.outlines import outlines_of
from vehicle_sim.environment.shapes import Shape
from vehicle_sim.formats.map_files import GridMap, coarse_kinds
from vehicle_sim.models import make_model
from vehicle_sim.simulation.history import TrafficHistory, environments_of
from vehicle_sim.simulation.run import Run

# The colors of free, unknown and occupied cells.
_CELL_COLORS = ListedColormap([(0, 0, 0, 0), (0, 0, 0, 0.08), (0.2, 0.2, 0.2, 1)])
_OBSTACLE: dict[str, Any] = {
    'facecolor': '#a07850',
    'edgecolor': '#503820',
    'linewidth': 0.8,
    'zorder': 0.3,
}
_ZONE: dict[str, Any] = {
    'facecolor': '#70c0f060',
    'edgecolor': '#3080c0',
    'linewidth': 0.8,
    'zorder': 0.1,
}
_MOVING: dict[str, Any] = {**_OBSTACLE, 'facecolor': '#e0a040', 'zorder': 0.4}
_TRACE: dict[str, Any] = {'color': '#c08020', 'linewidth': 1.0, 'linestyle': ':', 'zorder': 0.35}
_OUTLINE: dict[str, Any] = {'facecolor': 'none', 'edgecolor': '0.2', 'linewidth': 0.8, 'zorder': 2}
# The most contacts that are drawn, and the most points of an obstacle's trace.
_MOST_CONTACTS, _MOST_POINTS = 20, 2000
# What is shown around the drive: as a share of its size, and in meters.
_MARGIN, _LEAST_MARGIN = 0.1, 2.0


class WorldArtist:
    """Draws an environment's map, zones and obstacles.

    Args:
        axes: Where to draw.
        environment: What to draw at first.
        transform: From the map frame to the display. By default it is that of the axes' data.
    """

    def __init__(self, axes: Axes, environment: Environment, transform: Transform | None = None):
        transform = transform or axes.transData
        self._zones = PolyCollection([], transform=transform, **_ZONE)
        self._obstacles = PolyCollection([], transform=transform, **_OBSTACLE)
        self._moving = PolyCollection([], transform=transform, **_MOVING)
        # From the bottom up.
        self.artists: list[Artist] = [self._zones, self._obstacles, self._moving]
        for shapes in self._zones, self._obstacles, self._moving:
            axes.add_collection(shapes, autolim=False)
        if environment.grid:
            self.artists.insert(1, axes.add_image(_MapImage(axes, environment.grid, transform)))
        self.show(environment)

    def show(self, environment: Environment) -> None:
        """Take the obstacles and zones of a later environment with the same map."""
        self._zones.set_verts(polygons(zone.shape for zone in environment.zones.values()))
        self._obstacles.set_verts(polygons(environment.obstacles.values()))

    def show_moving(self, shapes: Iterable[Shape]) -> None:
        """Show the moving obstacles as these shapes."""
        self._moving.set_verts(polygons(shapes))


def draw_world(axes: Axes, world: Run | Environment) -> None:
    """Draw a world under what the axes show, and widen their view a little to show what is near.

    Of a run, obstacles and zones are drawn as each was last seen. Moving obstacles leave a dotted
    trace. They and the vehicle's outline are drawn at the end, and where a contact began.
    """
    environment = world if isinstance(world, Environment) else _last_seen(world)
    artist, has_solids = WorldArtist(axes, environment), environment.has_solids
    if isinstance(world, Run) and (has_solids or world.route_marks):
        has_solids = True
        _draw_motion(axes, artist, world)
    if has_solids and np.isfinite(corners := axes.dataLim.get_points()).all():
        margin = max(_MARGIN * np.ptp(corners, axis=0).max(), _LEAST_MARGIN)
        axes.update_datalim([corners[0] - margin, corners[1] + margin])
        axes.autoscale_view()


def _draw_motion(axes: Axes, artist: WorldArtist, run: Run) -> None:
    history, model = TrafficHistory(run), make_model(run.config)
    stride = len(run.time) // _MOST_POINTS + 1
    for trace in history.traces():
        x, y = (np.append(each[::stride], each[-1]) for each in np.array(trace.shape[:2]))
        axes.add_artist(Line2D(x, y, **_TRACE))
    contacts = {run.row_at(each.time): each.other.name for each in run.contacts[:_MOST_CONTACTS]}
    touched = (history.at(row).get(name) for row, name in contacts.items())
    artist.show_moving([*history.at(-1).values(), *filter(None, touched)])
    shapes = (shape for row in (*contacts, -1) for shape in outlines_of(model, run.state_at(row)))
    axes.add_collection(PolyCollection(polygons(shapes), **_OUTLINE))


def _last_seen(run: Run) -> Environment:
    obstacles, zones = {}, {}
    for _, environment in environments_of(run):
        obstacles.update(environment.obstacles)
        zones.update(environment.zones)
    return Environment(environment, obstacles, zones)


def polygons(shapes: Iterable[Shape]) -> list[Array]:
    """Return the boundary of each shape as rows of x and y, for a PolyCollection."""
    rings = (shape.boundary() for shape in shapes)
    return [np.column_stack([ring.real, ring.imag]) for ring in rings]


class _MapImage(AxesImage):
    """Draws only the cells in view. Where several share a pixel, a wall among them shows."""

    def __init__(self, axes: Axes, grid: GridMap, transform: Transform) -> None:
        super().__init__(axes, cmap=_CELL_COLORS, origin='lower', interpolation='nearest')
        x, y, yaw = grid.origin
        self.set_transform(
            Affine2D().scale(grid.resolution).rotate(yaw).translate(x, y) + transform
        )
        self.set_clim(0, 2)
        self.set_zorder(0.2)
        self.set_in_layout(False)
        self._cells = grid.cells
        self._window = 0, 1, 0, 1
        self.set_data(np.zeros((1, 1), np.uint8))

    def get_extent(self) -> tuple[float, float, float, float]:
        return self._window

    def draw(self, renderer: Any) -> None:
        to_cells = self.get_transform().inverted()
        corners = to_cells.transform(self.axes.bbox.corners())
        size = self._cells.shape[::-1]
        left, bottom = np.floor(corners.min(axis=0)).clip(0, size).astype(int)
        right, top = np.ceil(corners.max(axis=0)).clip(0, size).astype(int)
        if right > left and top > bottom:
            stride = math.ceil(math.dist(*to_cells.transform([(0, 0), (1, 0)])))
            kinds = coarse_kinds(self._cells[bottom:top, left:right], stride)
            rows, columns = kinds.shape
            self._window = left, left + columns * stride, bottom, bottom + rows * stride
            self.set_data(kinds)
            super().draw(renderer)
