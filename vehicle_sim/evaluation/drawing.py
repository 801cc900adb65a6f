"""A case's pictures for the report, as SVG that takes a few kilobytes."""

import math
import zlib
from html import escape
from typing import NamedTuple

import numpy as np

from vehicle_sim.analysis.polyline import Indices, Polyline
from vehicle_sim.analysis.tracking import Tracking
from vehicle_sim.arrays import Array
from vehicle_sim.evaluation.motion import Motion
from vehicle_sim.evaluation.scenery import Scenery, scenery_of
from vehicle_sim.simulation.changes import in_words

# From no error to the limit, and then past it. The report's style sheet has these as c0, c1, ...
COLORS = '#3b2a9e', '#2a6fc9', '#1ba39c', '#6fbf3f', '#e0b400', '#e0202a'
# Stands for the name under which the report holds the case's scenery.
SCENERY = '@scenery'

# All cases share these points, within bounds for each.
_POINTS_IN_ALL = 150_000
_FEWEST_POINTS, _MOST_POINTS = 150, 1500
# In the pictures' own units, which are about half a pixel.
_MAP_WIDTH, _MAP_HEIGHT, _MAP_MARGIN, _KEY_HEIGHT = 960, 700, 64, 70
_CHART_LEFT, _CHART_WIDTH, _CHART_HEIGHT, _CHART_PITCH = 96, 850, 176, 240
_CHART_TOP = 44
# The least that a map shows, in m, and that a chart's axis spans.
_LEAST_VIEW = 1.0
_LEAST_SPAN = 0.02
_MOST_MARKS = 12


class Drawing(NamedTuple):
    packed: bytes
    scenery: Scenery

    def svg(self, scenery_name: str) -> str:
        return zlib.decompress(self.packed).decode().replace(f'"#{SCENERY}"', f'"#{scenery_name}"')


class _Chart(NamedTuple):
    title: str
    actual: Array
    commanded: Array | None = None
    limit: float | None = None


def draw_case(
    motion: Motion,
    line: Polyline | None,
    tracking: Tracking | None,
    limit: float | None,
    cases: int,
) -> Drawing:
    """`limit` is the cross-track error that is allowed."""
    points = min(max(_POINTS_IN_ALL // cases, _FEWEST_POINTS), _MOST_POINTS)
    error = tracking.cross_track_error if tracking else None
    charts = [_Chart('speed (m/s)', motion.speed, _commanded(motion, 'speed'))]
    if error is not None:
        charts.insert(0, _Chart('cross-track error (m)', error, limit=limit))
    steers = np.nan_to_num(motion.steering_angle).any()
    name, title = ('steering_angle', 'steering (°)') if steers else ('yaw_rate', 'yaw rate (°/s)')
    commanded = _commanded(motion, name)
    degrees = None if commanded is None else np.degrees(commanded)
    charts.append(_Chart(title, np.degrees(getattr(motion, name)), degrees))
    charts = [chart for chart in charts if np.isfinite(chart.actual).all()]
    svg = _map(motion, line, error, limit, points) + _charts(motion, charts, points // 2)
    return Drawing(zlib.compress(svg.encode()), scenery_of(motion.config))


def _commanded(motion: Motion, name: str) -> Array | None:
    return motion.run.commanded(name) if motion.run else None


def _map(
    motion: Motion, line: Polyline | None, error: Array | None, limit: float | None, points: int
) -> str:
    driven = np.column_stack([motion.x, motion.y])
    shown = np.vstack([driven, line.points]) if line else driven
    low, high = shown.min(axis=0), shown.max(axis=0)
    room = np.array([_MAP_WIDTH, _MAP_HEIGHT]) - 2 * _MAP_MARGIN
    scale = float((room / np.maximum(high - low, _LEAST_VIEW)).min())
    stretch = np.array([scale, -scale])
    shift = np.array([_MAP_WIDTH, _MAP_HEIGHT]) / 2 - stretch * (low + high) / 2
    pixels = np.rint(driven * stretch + shift).astype(int)
    # The scenery is drawn from the path's start, as browsers would round large coordinates.
    left, top = shift + stretch * (line.points[0] if line else 0)

    values = np.nan_to_num(np.abs(motion.speed if error is None else error))
    full = limit or float(values.max()) or 1.0
    rows = _evenly(len(driven), points)
    # A stretch has the color of its worst step.
    worst = np.maximum.reduceat(values, rows[:-1]) if len(rows) > 1 else values[:0]
    steps = len(COLORS) - 1
    shades = np.where(worst > full, steps, np.minimum(worst / full * steps, steps - 1)).astype(int)
    parts = [
        f'<svg width="{_MAP_WIDTH}" height="{_MAP_HEIGHT}"><use href="#{SCENERY}" '
        f'transform="matrix({scale:.7g} 0 0 {-scale:.7g} {left:.1f} {top:.1f})"/></svg>',
        *(_stretches(pixels[rows], shades, shade) for shade in np.unique(shades).tolist()),
        '<use href="#start" transform="translate({} {})rotate({:.0f})"/>'.format(
            *pixels[0], -math.degrees(np.nan_to_num(motion.yaw[0]))
        ),
    ]
    marks = _marks(motion)
    if error is not None:
        marks.append(('worst', int(values.argmax()), f'largest error, {values.max():.3g} m'))
    for kind, row, title in marks:
        x, y = pixels[row]
        parts.append(f'<use href="#{kind}" x="{x}" y="{y}"><title>{escape(title)}</title></use>')
    meters = _round_step(_MAP_WIDTH / 5 / scale)
    base = _MAP_HEIGHT + _KEY_HEIGHT // 2
    what, unit = ('speed', 'm/s') if error is None else ('error', 'm')
    parts.append(
        f'<path class="ink" d="M20 {base - 8}v8h{meters * scale:.0f}v-8"/>'
        f'<text x="{30 + meters * scale:.0f}" y="{base + 4}">{meters:g} m</text>'
        f'<text class="end" x="510" y="{base + 4}">{what} 0</text>'
        f'<use href="#shades" x="520" y="{base - 12}"/>'
        f'<text x="690" y="{base + 4}">{full:.3g} {unit}'
        + ('<tspan class="past"> ■</tspan> past it' if limit else '')
        + '</text>'
    )
    return _svg(_MAP_HEIGHT + _KEY_HEIGHT, 'the drive from above', parts)


def _stretches(pixels: Indices, shades: Indices, shade: int) -> str:
    edges = np.flatnonzero(np.diff(shades == shade, prepend=False, append=False))
    pieces = (_polyline(pixels[first : last + 1]) for first, last in edges.reshape(-1, 2))
    return f'<path class="c{shade}" d="{"".join(pieces)}"/>'


def _charts(motion: Motion, charts: list[_Chart], points: int) -> str:
    time = motion.time - motion.time[0]
    duration = float(time[-1]) or 1.0
    across = np.rint(_CHART_LEFT + _CHART_WIDTH * time / duration).astype(int)
    bottom = _CHART_TOP + _CHART_PITCH * (len(charts) - 1) + _CHART_HEIGHT
    parts = [
        _chart(chart, across, _CHART_TOP + _CHART_PITCH * index, points)
        for index, chart in enumerate(charts)
    ]
    for kind, row, title in _marks(motion):
        dashes = f'v{_CHART_HEIGHT}m0 {_CHART_PITCH - _CHART_HEIGHT}' * len(charts)
        parts.append(
            f'<path class="{kind}" d="M{across[row]} {_CHART_TOP}{dashes}">'
            f'<title>{escape(title)}</title></path>'
        )
    step = _round_step(duration / 2.5)
    for tick in np.arange(0, duration * 0.98, step).tolist():
        x = _CHART_LEFT + round(_CHART_WIDTH * tick / duration)
        parts.append(f'<text class="mid" x="{x}" y="{bottom + 32}">{tick:g} s</text>')
    return _svg(bottom + 50, 'the drive over time', parts)


def _chart(chart: _Chart, across: Indices, top: int, points: int) -> str:
    limits = [chart.limit, -chart.limit] if chart.limit else []
    curves = {'actual': chart.actual}
    if chart.commanded is not None and np.isfinite(chart.commanded).any():
        curves = {'commanded': chart.commanded, **curves}
    extremes = [0.0, *limits, *(f(c) for c in curves.values() for f in (np.nanmin, np.nanmax))]
    step = _round_step(max(max(extremes) - min(extremes), _LEAST_SPAN) / 4)
    low = math.floor(min(extremes) / step - 0.01) * step if min(extremes) < 0 else 0.0
    high = math.ceil(max(extremes) / step + 0.01) * step

    def down(values: Array | float) -> Indices:
        return np.rint(top + _CHART_HEIGHT * (high - values) / (high - low)).astype(int)

    def levels(kind: str, values: list[float]) -> str:
        lines = ''.join(f'M{_CHART_LEFT} {down(value)}h{_CHART_WIDTH}' for value in values)
        return f'<path class="{kind}" d="{lines}"/>' * bool(values)

    parts = [
        f'<text x="{_CHART_LEFT}" y="{top - 12}">{chart.title}</text>',
        levels('grid', [low, 0.0, high]),
        levels('limit', limits),
        *(
            f'<text class="end" x="{_CHART_LEFT - 8}" y="{down(value) + 8}">{value:.3g}</text>'
            for value in (low, high)
        ),
    ]
    for kind, values in curves.items():
        known = np.flatnonzero(np.isfinite(values))
        rows = known[_with_peaks(values[known], points)]
        pixels = np.column_stack([across[rows], down(values[rows])])
        parts.append(f'<path class="{kind}" d="{_polyline(pixels)}"/>')
    return ''.join(parts)


def _marks(motion: Motion) -> list[tuple[str, int, str]]:
    """The kind, row and title of each event and collision."""
    events = list(motion.run.events.items())[:_MOST_MARKS] if motion.run else []
    marks = [
        ('event', int(motion.time.searchsorted(time)), f'{time:g} s: {in_words(changes)}')
        for time, changes in events
    ]
    hits = np.flatnonzero(np.diff(motion.collided, prepend=0.0) > 0)[:_MOST_MARKS].tolist()
    since = motion.time - motion.time[0]
    return marks + [('hit', row, f'collision at {since[row]:.2f} s') for row in hits]


def _evenly(rows: int, count: int) -> Indices:
    return np.linspace(0, rows - 1, min(rows, count)).round().astype(int)


def _with_peaks(values: Array, count: int) -> Indices:
    """About so many rows: the lowest and the highest of each stretch, so that no peak is lost."""
    width = math.ceil(2 * len(values) / count)
    blocks = np.pad(values, (0, -len(values) % width), 'edge').reshape(-1, width)
    starts = width * np.arange(len(blocks))
    peaks = [starts + blocks.argmin(axis=1), starts + blocks.argmax(axis=1)]
    return np.unique(np.concatenate([*peaks, [0, len(values) - 1]]))


def _round_step(most: float) -> float:
    """The largest of 1, 2 and 5 times a power of ten that is no more than this."""
    power = 10.0 ** math.floor(math.log10(most))
    return power * max(factor for factor in (1, 2, 5) if factor == 1 or factor * power <= most)


def _polyline(pixels: Indices) -> str:
    moves = ' '.join(map(str, np.diff(pixels, axis=0).ravel().tolist())).replace(' -', '-')
    return f'M{pixels[0, 0]} {pixels[0, 1]}l{moves or "0 0"}'


def _svg(height: int, label: str, parts: list[str]) -> str:
    return f'<svg viewBox="0 0 {_MAP_WIDTH} {height}" aria-label="{label}">{"".join(parts)}</svg>'
