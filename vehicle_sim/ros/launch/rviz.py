"""The shipped RViz layout, fitted to the scene and to the vehicles' size, frames and topics."""

import math
import os
from collections.abc import Mapping
from copy import deepcopy
from pathlib import Path
from types import MappingProxyType
from typing import Any

import numpy as np
import yaml

from vehicle_sim.config.loading import Fleet
from vehicle_sim.parameters.schema import Config
from vehicle_sim.ros.common.compat import is_installed
from vehicle_sim.vehicle.frames import FrameNames

_FOR_EACH_VEHICLE = ('Vehicle', 'Scan', 'Path')
# How far the camera is from a vehicle in an empty world, in vehicle lengths.
_CLOSE_UP = 5
# The same with a map or a scan to show.
_WITH_SURROUNDINGS = 14
# The least distance with a map or a scan, in m, so that a small robot's whole room shows.
_ROOM = 7.0
# About this many grid cells lie between the camera and what it looks at.
_CELLS_TO_THE_FOCUS = 8


def can_show_rviz() -> bool:
    """Whether RViz is installed and there is a display for it."""
    has_display = os.environ.get('DISPLAY') or os.environ.get('WAYLAND_DISPLAY')
    return bool(has_display) and is_installed('rviz2')


def fitted_layout(
    template: Path,
    fleet: Fleet,
    namespace: str,
    renamed: Mapping[str, str] = MappingProxyType({}),
    plan_topic: str = '',
) -> str:
    """Return the text of an RViz layout for a scene.

    Args:
        template: The shipped layout.
        fleet: The vehicles and the world. The pose tool places the first vehicle.
        namespace: The simulator's absolute namespace, or '' for none.
        renamed: The simulator's remapped topics, within that namespace.
        plan_topic: A planner's topic to draw, in place of `path`.
    """
    layout = yaml.safe_load(template.read_text())
    manager = layout['Visualization Manager']
    manager['Global Options']['Fixed Frame'] = fleet.settings.frames.map
    view = manager['Views']['Current']
    view.update(_view(fleet))

    def on_topics_of(item: dict[str, Any], vehicle: str = '') -> dict[str, Any]:
        item = deepcopy(item)
        if 'Topic' in item:
            topic = f'{vehicle}{item["Topic"]["Value"]}'.lstrip('/')
            item['Topic']['Value'] = f'{namespace}/{renamed.get(topic, topic)}'
        if vehicle and 'Name' in item:
            item['Name'] += f' {vehicle}'
        return item

    displays = {display['Name']: display for display in manager['Displays']}
    start = fleet[0].initial
    cell = _round_size(view['Distance'] / _CELLS_TO_THE_FOCUS)
    offset = {'X': cell * round(start.x / cell), 'Y': cell * round(start.y / cell), 'Z': 0}
    displays['Grid'].update({'Cell Size': cell, 'Offset': offset})
    # RViz draws axes at a fifth of this length, and they must reach out of the body.
    displays['Frames']['Marker Scale'] = 2.5 * fleet[0].vehicle.length
    displays['Path']['Line Width'] = view['Distance'] / 500
    if plan_topic:
        # A planner does not latch, and a reader that asks for that would get nothing.
        displays['Path']['Topic'].update(
            {'Value': f'/{plan_topic}', 'Durability Policy': 'Volatile'}
        )
    del displays['Grid' if fleet.settings.world.map else 'Map']
    shared = [each for name, each in displays.items() if name not in _FOR_EACH_VEHICLE]
    manager['Displays'] = [on_topics_of(each) for each in shared]
    for config in fleet:
        for name in _displays_for(config, fleet):
            manager['Displays'].append(on_topics_of(displays[name], config.name))
    camera, pose_tool, goal_tool = manager['Tools']
    manager['Tools'] = [camera, on_topics_of(pose_tool, fleet[0].name), on_topics_of(goal_tool)]
    return yaml.safe_dump(layout, sort_keys=False)


def _displays_for(config: Config, fleet: Fleet) -> list[str]:
    """Only the first vehicle's scan is shown: several would hide each other, and cost time."""
    has_scan = config is fleet[0] and config.lidar.rate
    return [name for name in _FOR_EACH_VEHICLE if name != 'Scan' or has_scan]


def _view(fleet: Fleet) -> dict[str, Any]:
    """The camera follows the first vehicle, but shows all of a fleet in an empty world."""
    first, length = fleet[0], max(config.vehicle.length for config in fleet)
    if fleet.settings.world.map or first.lidar.rate:
        distance = max(_WITH_SURROUNDINGS * length, _ROOM)
        return {'Target Frame': FrameNames(first).base, 'Distance': distance}
    if len(fleet) == 1:
        return {'Target Frame': FrameNames(first).base, 'Distance': _CLOSE_UP * length}
    starts = np.array([(config.initial.x, config.initial.y) for config in fleet])
    x, y = ((starts.min(axis=0) + starts.max(axis=0)) / 2).tolist()
    spread_x, spread_y = np.ptp(starts, axis=0).tolist()
    return {
        'Target Frame': first.frames.map,
        'Focal Point': {'X': x, 'Y': y, 'Z': 0},
        'Distance': 2 * _CLOSE_UP * length + math.hypot(spread_x, spread_y),
        # The longer side runs across the window.
        'Yaw': math.pi if spread_y > spread_x else 1.5 * math.pi,
    }


def _round_size(size: float) -> float:
    """The nearest of 1, 2 or 5 times a power of ten."""
    decade = 10.0 ** math.floor(math.log10(size))
    return min((step * decade for step in (1, 2, 5, 10)), key=lambda each: abs(each - size))
