"""The numbers behind one case's pictures: the drive from above, and charts along it.

They are worked out in the case's own process, and take a few kilobytes. `case.html` draws them.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from vehicle_sim.arrays import Array, Complexes, Integers, true_spans
from vehicle_sim.environment.outlines import outlines_of
from vehicle_sim.evaluation.metrics import Drive
from vehicle_sim.evaluation.motion import Motion
from vehicle_sim.evaluation.pictures.axes import (
    Axis,
    as_steps,
    line_data,
    round_down,
    rows_with_peaks,
)
from vehicle_sim.evaluation.pictures.scenery import Scenery, scenery_of
from vehicle_sim.evaluation.requirements import Requirement
from vehicle_sim.models import make_model
from vehicle_sim.simulation.changes import in_words
from vehicle_sim.simulation.history import TrafficHistory

# These are in the pictures' own units, of about half a pixel.
MAP_WIDTH, MAP_HEIGHT, _MAP_MARGIN = 960, 700, 64
CHART_LEFT, CHART_RIGHT, CHART_HEIGHT = 96, 946, 130
# The drive has so many colors from no error up to the limit, and one more for past it.
SHADES = 5

# All cases of a report share these points, within bounds for each.
_POINTS_IN_ALL, _MIN_POINTS, _MAX_POINTS = 100_000, 100, 1500
# In meters: the least width and height that the map shows.
_MIN_VIEW = 3.0
# In meters: how far away an obstacle is drawn while it does not exist.
_OUT_OF_SIGHT = 1e5
_MAX_MARKS = 12
_POINTS_PER_OBSTACLE = 30


class Mark(NamedTuple):
    """A moment of the drive, such as an event, with its place on the map and on the charts."""

    kind: str
    title: str
    x: int
    y: int
    chart_x: int


class Chart(NamedTuple):
    """One quantity along the drive. `lines` has SVG path data for 'actual' and 'commanded'."""

    title: str
    lines: dict[str, str]
    ticks: list[tuple[int, str]]
    limits: list[int]


class Mover(NamedTuple):
    """A body in the replay.

    Attributes:
        kind: 'vehicle' or 'obstacle'.
        outline: SVG path data of its shape, around its own origin.
        poses: Its x, y and heading in degrees on the map in each frame, as `as_steps` gives them.
    """

    kind: str
    outline: str
    poses: str


class Replay(NamedTuple):
    """Frames that are evenly spaced in time.

    Attributes:
        seconds: From the first frame to the last.
        frames: How many there are.
        shown: The one that is shown at first, which is that of the failure or else the last.
        movers: What moves.
        cursor: Each frame's place on the charts, as `as_steps` gives it.
    """

    seconds: float
    frames: int
    shown: int
    movers: list[Mover]
    cursor: str


class Drawing(NamedTuple):
    """All that the report draws of a case.

    Attributes:
        scenery: What it drove among.
        scale: The map's units per meter.
        origin: Where the scenery's origin is on the map.
        scale_bar: A round length in meters, for the map's key.
        stretches: SVG path data of the drive, by the number of its color.
        shaded_by: What the colors show, and the value at which they end.
        start: The vehicle's first x, y and heading in degrees, on the map.
        marks: Events, collisions and the largest error.
        charts: Against the distance driven.
        distance_ticks: The charts' shared axis.
        goals: Each goal's place on the map, and whether it was reached.
        goal_radius: The goals' tolerance, in the map's units.
        replay: The drive, frame by frame.
    """

    scenery: Scenery
    scale: float
    origin: tuple[int, int]
    scale_bar: float
    stretches: dict[int, str]
    shaded_by: tuple[str, str]
    start: tuple[int, int, int]
    marks: list[Mark]
    charts: list[Chart]
    distance_ticks: list[tuple[int, str]]
    goals: list[tuple[int, int, bool]]
    goal_radius: int
    replay: Replay


class _View(NamedTuple):
    """The part of the world that the map shows."""

    center: complex
    scale: float

    @staticmethod
    def around(points: Complexes) -> '_View':
        low = complex(points.real.min(), points.imag.min())
        size = complex(points.real.max(), points.imag.max()) - low
        scale = min(
            (MAP_WIDTH - 2 * _MAP_MARGIN) / max(size.real, _MIN_VIEW),
            (MAP_HEIGHT - 2 * _MAP_MARGIN) / max(size.imag, _MIN_VIEW),
        )
        return _View(low + size / 2, scale)

    def place(self, points: Complexes | complex) -> tuple[Integers, Integers]:
        offsets = (points - self.center) * self.scale
        x, y = MAP_WIDTH / 2 + offsets.real, MAP_HEIGHT / 2 - offsets.imag
        return np.rint(x).astype(int), np.rint(y).astype(int)


def points_per_case(case_count: int) -> int:
    """How many points each case's pictures may have, so that the report stays small."""
    return min(max(_POINTS_IN_ALL // case_count, _MIN_POINTS), _MAX_POINTS)


def draw_case(
    drive: Drive, requirements: list[Requirement], failed_row: int | None, points: int
) -> Drawing:
    """Work out a case's pictures, with about so many points in each line."""
    motion, path = drive.motion, drive.task.path
    scenery = scenery_of(motion.config, path)
    goals = [(complex(*each.goal[:2]), each.reached) for each in drive.goals[0]]
    corner = drive.task.tolerance * (1 + 1j)
    around_goals = [place + side for place, _ in goals for side in (corner, -corner)]
    view = _View.around(
        np.concatenate([motion.position, path.starts if path else [], around_goals])
    )
    x, y = view.place(motion.position)
    distance = np.abs(np.diff(motion.position, prepend=motion.position[0])).cumsum()
    # Jitter adds to the distance from row to row, and not to the metric.
    distance *= motion.distance / distance[-1] if distance[-1] else 1.0
    along = Axis.around(np.array([0, distance[-1]]), CHART_LEFT, CHART_RIGHT, margin=0)
    chart_x = along.place(distance)

    limit = _error_limit(requirements)
    shaded = np.nan_to_num(np.abs(drive.errors if path else motion.speed))
    full = limit or float(shaded.max()) or 1.0
    times = np.linspace(0, motion.elapsed[-1], min(len(x), points))
    rows = np.minimum(motion.elapsed.searchsorted(times - 1e-9), len(x) - 1)
    moments = _moments(motion)
    if path:
        moments.append(('worst', f'largest error, {shaded.max():.3g} m', int(shaded.argmax())))
    shown = len(rows) - 1
    if failed_row is not None:
        moments.append(('failure', f'failed at {motion.elapsed[failed_row]:.2f} s', failed_row))
        shown = int(rows.searchsorted(failed_row))
    movers = _movers(motion, rows, view, points)
    origin_x, origin_y = view.place(scenery.origin)
    return Drawing(
        scenery=scenery,
        scale=view.scale,
        origin=(int(origin_x), int(origin_y)),
        scale_bar=round_down(MAP_WIDTH / 5 / view.scale),
        stretches=_stretches(x[rows], y[rows], np.maximum.reduceat(shaded, rows)[:-1] / full),
        shaded_by=('error', f'{full:.3g} m') if path else ('speed', f'{full:.3g} m/s'),
        start=(int(x[0]), int(y[0]), round(-math.degrees(np.nan_to_num(motion.yaw[0])))),
        marks=[Mark(kind, title, x[row], y[row], chart_x[row]) for kind, title, row in moments],
        charts=_charts(drive, limit, chart_x, points // 2),
        distance_ticks=along.ticks(7),
        goals=[(*map(int, view.place(place)), is_reached) for place, is_reached in goals],  # type: ignore[misc]
        goal_radius=round(drive.task.tolerance * view.scale),
        replay=Replay(times[-1], len(rows), shown, movers, as_steps(chart_x[rows])),
    )


def _movers(motion: Motion, rows: Integers, view: _View, points: int) -> list[Mover]:
    def mover(kind: str, outline: Complexes, places: Complexes, yaws: Array) -> Mover:
        corners = np.rint(outline.conj() * view.scale)
        data = line_data(corners.real.astype(int), corners.imag.astype(int))
        headings = np.rint(-np.degrees(np.unwrap(yaws))).astype(int)
        return Mover(kind, f'{data}z', as_steps(*view.place(places), headings))

    if motion.config is None or not motion.has_yaw:
        arrow = np.array([16, -12 + 12j, -6, -12 - 12j]) / view.scale
        return [mover('vehicle', arrow, motion.position[rows], motion.yaw[rows])]
    model = make_model(motion.config)
    own_states = motion.run.own_states if motion.run else {}
    own = {name: values[rows] for name, values in own_states.items()}
    states = model.state_type(motion.x[rows], motion.y[rows], motion.yaw[rows], **own)
    at_rest, movers = outlines_of(model, model.state_type()), []
    for shape, moving in zip(at_rest, outlines_of(model, states), strict=True):
        outline = (shape.boundary() - complex(shape.x, shape.y)) * np.exp(-1j * shape.yaw)
        places = np.nan_to_num(np.asarray(moving.x + 1j * moving.y))
        movers.append(mover('vehicle', outline, places, np.nan_to_num(moving.yaw + 0 * rows)))
    # Each obstacle costs as much as the vehicle, so a crowded report has only the nearest.
    obstacles = list(_obstacles(motion, rows))
    obstacles.sort(key=lambda each: abs(each[1] - motion.position[rows]).min())
    nearest = obstacles[: max(points // _POINTS_PER_OBSTACLE, 2)]
    return [mover('obstacle', *each) for each in nearest] + movers


def _obstacles(motion: Motion, rows: Integers) -> Iterator[tuple[Complexes, Complexes, Array]]:
    """The outline of each moving obstacle, and its places and yaws in these rows."""
    if motion.run is None:
        return
    for _, span, shape in TrafficHistory(motion.run).traces():
        own = np.clip(rows, span.start, span.stop - 1) - span.start
        places, yaws = np.asarray(shape.x + 1j * shape.y)[own], np.asarray(shape.yaw)[own]
        places[(rows < span.start) | (rows >= span.stop)] = motion.position[0] + _OUT_OF_SIGHT
        yield shape._replace(x=0.0, y=0.0, yaw=0.0).boundary(), places, yaws


def _error_limit(requirements: list[Requirement]) -> float | None:
    limits = [
        each.limit
        for each in requirements
        if each.metric == 'max_cross_track_error' and '<' in each.comparison and each.limit > 0
    ]
    return min(limits, default=None)


def _stretches(x: Integers, y: Integers, shares: Array) -> dict[int, str]:
    """`shares` is the worst value between each point and the next, as a share of the limit."""
    shades = np.where(shares > 1, SHADES, np.minimum(shares * SHADES, SHADES - 1)).astype(int)
    stretches = {}
    for shade in np.unique(shades).tolist():
        pieces = (slice(first, last + 1) for first, last in true_spans(shades == shade))
        stretches[shade] = ''.join(line_data(x[piece], y[piece]) for piece in pieces)
    return stretches


def _moments(motion: Motion) -> list[tuple[str, str, int]]:
    """The kind, title and row of each event and collision."""
    events = list(motion.run.events.items())[:_MAX_MARKS] if motion.run else []
    moments = [
        ('event', f'{time:g} s: {in_words(changes)}', motion.row_at(time))
        for time, changes in events
    ]
    for contact in motion.contacts[:_MAX_MARKS]:
        row, kind = motion.row_at(contact.time), 'collision' if contact.drove_into else 'was hit'
        moments.append(('hit', f'{kind} at {motion.elapsed[row]:.2f} s: {contact.other}', row))
    return moments


def _charts(drive: Drive, limit: float | None, chart_x: Integers, points: int) -> list[Chart]:
    motion, run = drive.motion, drive.motion.run

    def chart(title: str, actual: Array, command: str = '', limit: float | None = None) -> Chart:
        curves = {'commanded': run.commanded(command) if run else None, 'actual': actual}
        factor = math.degrees(1) if '°' in title else 1.0
        known = {
            k: v * factor for k, v in curves.items() if v is not None and np.isfinite(v).any()
        }
        limits = [-limit, limit] if limit else []
        axis = Axis.around(np.concatenate([[0.0], limits, *known.values()]), CHART_HEIGHT, 0)
        lines = {}
        for kind, values in known.items():
            rows = np.flatnonzero(np.isfinite(values))
            rows = rows[rows_with_peaks(values[rows], points)]
            lines[kind] = line_data(chart_x[rows], axis.place(values[rows]))
        return Chart(title, lines, axis.ticks(4), [int(axis.place(each)) for each in limits])

    charts = [chart('speed (m/s)', motion.speed, 'speed')]
    if drive.task.path:
        charts.append(chart('cross-track error (m)', drive.errors, limit=limit))
    if np.nan_to_num(motion.steering_angle).any():
        charts.append(chart('steering (°)', motion.steering_angle, 'steering_angle'))
    else:
        charts.append(chart('yaw rate (°/s)', motion.yaw_rate, 'yaw_rate'))
    if run and run.slip_angle.any():
        charts.append(chart('slip angle (°)', run.slip_angle))
    return charts
