"""The numbers behind the pictures of all cases together. `sweeps.html` draws them."""

import itertools
from typing import NamedTuple

import numpy as np

from vehicle_sim.evaluation.influences import Influence, influences, numbers_of
from vehicle_sim.evaluation.metrics import METRICS
from vehicle_sim.evaluation.pictures.axes import Axis, line_data
from vehicle_sim.evaluation.results import CaseGroup, CaseResult, Evaluation

# These are in the pictures' own units. Cases without a value lie in a band above the plot.
WIDTH, HEIGHT, LEFT, RIGHT, BAND, TOP, BOTTOM = 640, 430, 90, 625, 62, 92, 350

# The names that hurt most are plotted, and no more than these.
_MAX_NAMES = 4
_MAX_HEAT_MAP_LEVELS = 12
_MAX_LABELS, _MAX_LABEL_LENGTH = 8, 14


class Plot(NamedTuple):
    """A dot for each case.

    Attributes:
        dots: Each case, with its x and y.
        band: What it means if a dot lies in the band above the plot, or '' if none does.
        means: SVG path data through the mean of each listed value, or ''.
        limits: The y of each required limit.
    """

    x_title: str
    y_title: str
    x_ticks: list[tuple[int, str]]
    y_ticks: list[tuple[int, str]]
    dots: list[tuple[CaseResult, int, int]]
    band: str = ''
    means: str = ''
    limits: tuple[int, ...] = ()


class HeatMap(NamedTuple):
    """The cases of each pair of a level of `down` and one of `across`."""

    metric: str
    down: Influence
    across: Influence
    rows: list[list[CaseGroup]]


def plots(evaluation: Evaluation) -> list[Plot]:
    """The deciding metrics against each varied name, and passes over each pair of ranges."""
    ranked = influences(evaluation)[:_MAX_NAMES]
    wanted = filter(None, [evaluation.key_requirement(), evaluation.objective])
    metrics = dict.fromkeys(each.metric for each in wanted)
    found = [_metric_plot(evaluation, metric, each) for metric in metrics for each in ranked]
    ranged = [name for _, name in evaluation.scenario.ranges]
    drawn = [each.name for each in ranked if each.name in ranged]
    pairs = [_pair_plot(evaluation.cases, *pair) for pair in itertools.combinations(drawn, 2)]
    return pairs + found


def heat_map(evaluation: Evaluation) -> HeatMap | None:
    """Of the two names that hurt most, if there are two with few enough values."""
    ranked = influences(evaluation)
    suitable = [each for each in ranked if len(each.levels) <= _MAX_HEAT_MAP_LEVELS]
    if len(suitable) < 2:
        return None
    down, across = suitable[:2]
    columns = [{case.number for case in level.cases} for level in across.levels]
    rows = [
        [CaseGroup([case for case in level.cases if case.number in each]) for each in columns]
        for level in down.levels
    ]
    return HeatMap(evaluation.key_requirement().metric, down, across, rows)


def _metric_plot(evaluation: Evaluation, metric: str, influence: Influence) -> Plot:
    name, levels, _ = influence
    cases = [case for level in levels for case in level.cases]
    if numbers := numbers_of(name, cases):
        across = Axis.around(numbers, LEFT, RIGHT, margin=0.08)
        x_ticks = across.ticks(6)
    else:
        numbers = [k for k, level in enumerate(levels) for _ in level.cases]
        across = Axis(-0.5, len(levels) - 0.5, LEFT, RIGHT)
        texts = (level.label[-_MAX_LABEL_LENGTH:] for level in levels)
        labels = [(across.place(k), text) for k, text in enumerate(texts)]
        x_ticks = labels[:: 1 + (len(labels) - 1) // _MAX_LABELS]
    values = np.array([case.comparable(metric) for case in cases], dtype=float)
    limits = [each.limit for each in evaluation.requirements if each.metric == metric]
    up = Axis.around(np.concatenate([values, limits]), BOTTOM, TOP, margin=0.08)
    x, is_known = across.place(np.array(numbers)), np.isfinite(values)
    y = np.where(is_known, up.place(np.nan_to_num(values)), BAND)
    means = ''
    if name in cases[0].combination and numbers_of(name, cases) and is_known.any():
        places = np.unique(x[is_known])
        means = line_data(places, np.array([int(y[is_known & (x == at)].mean()) for at in places]))
    unit = METRICS[metric].unit
    return Plot(
        x_title=name,
        y_title=f'{metric} ({unit})' if unit else metric,
        x_ticks=x_ticks,
        y_ticks=up.ticks(5) if is_known.any() else [],
        dots=list(zip(cases, x.tolist(), y.tolist(), strict=True)),
        band='' if is_known.all() else 'none',
        means=means,
        limits=tuple(up.place(limit) for limit in limits),
    )


def _pair_plot(cases: list[CaseResult], x_name: str, y_name: str) -> Plot:
    x, y = (np.array(numbers_of(name, cases)) for name in (x_name, y_name))
    across, up = Axis.around(x, LEFT, RIGHT), Axis.around(y, BOTTOM, BAND)
    dots = list(zip(cases, across.place(x).tolist(), up.place(y).tolist(), strict=True))
    return Plot(x_name, y_name, across.ticks(6), up.ticks(5), dots)
