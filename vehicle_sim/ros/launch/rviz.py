"""The shipped RViz layout, fitted to the scene and to the vehicles' size, frames and topics."""

import math
import os
from collections.abc import Mapping
from copy import deepcopy
from typing import Any

import numpy as np
import yaml
from ament_index_python import get_package_share_path

from vehicle_sim.config.loading import Fleet
from vehicle_sim.parameters.schema import Config
from vehicle_sim.ros.common.compat import is_installed
from vehicle_sim.ros.common.names import configured_topic
from vehicle_sim.vehicle.frames import FrameNames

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
    fleet: Fleet, namespace: str, renamed: Mapping[str, str], plan_topic: str = ''
) -> str:
    """Return the text of an RViz layout for a scene.

    Args:
        fleet: The vehicles and the world. The pose tool places the first vehicle.
        namespace: The simulator's absolute namespace, or '' for none.
        renamed: The simulator's remapped topics, within that namespace.
        plan_topic: A planner's topic to draw, in place of `path`.
    """
    template = get_package_share_path('vehicle_sim') / 'rviz' / 'vehicle_sim.rviz'
    layout = yaml.safe_load(template.read_text())
    manager = layout['Visualization Manager']
    manager['Global Options']['Fixed Frame'] = fleet.settings.frames.map
    view = manager['Views']['Current']
    view.update(_view(fleet))

    def full_name(config: Config, topic: str) -> str:
        own = f'{config.name}/{topic}'.lstrip('/')
        name = configured_topic(config, topic)
        name = renamed.get(own) or renamed.get(name, name)
        return name if name.startswith('/') else f'{namespace}/{name}'

    displays = {display['Name']: display for display in manager['Displays']}
    _fit_to_scene(displays, fleet[0], view['Distance'])
    if plan_topic:
        # A planner does not latch, and a reader that asks for that would get nothing.
        displays['Path']['Topic']['Durability Policy'] = 'Volatile'
    ground = 'Map' if fleet.settings.world.map else 'Grid'
    manager['Displays'] = [displays[ground], displays['World'], displays['Frames']]
    _set_topic(displays['Map'], full_name(fleet[0], 'map'))
    _set_topic(displays['World'], full_name(fleet[0], 'world_markers'))
    for config in fleet:
        for kind, name, topic in _displays_for(config, fleet, plan_topic or 'path'):
            display = deepcopy(displays[kind])
            display.update(Name=f'{name} {config.name}'.strip(), Enabled=True)
            _set_topic(display, full_name(config, topic))
            manager['Displays'].append(display)
    _, pose_tool, goal_tool = manager['Tools']
    _set_topic(pose_tool, full_name(fleet[0], 'initialpose'))
    _set_topic(goal_tool, full_name(fleet.settings, 'goal_pose'))
    return yaml.safe_dump(layout, sort_keys=False)


def _set_topic(item: dict[str, Any], topic: str) -> None:
    item['Description Topic' if 'Description Topic' in item else 'Topic']['Value'] = topic


def _fit_to_scene(displays: dict[str, Any], first: Config, distance: float) -> None:
    """Size the grid, the axes and the path for a camera at that distance, in m."""
    start, cell = first.initial, _round_size(distance / _CELLS_TO_THE_FOCUS)
    offset = {'X': cell * round(start.x / cell), 'Y': cell * round(start.y / cell), 'Z': 0}
    displays['Grid'].update({'Cell Size': cell, 'Offset': offset})
    # RViz draws axes at a fifth of this length, and they must reach out of the body.
    displays['Frames']['Marker Scale'] = 2.5 * first.vehicle.length
    displays['Path']['Line Width'] = distance / 500


def _displays_for(config: Config, fleet: Fleet, path_topic: str) -> list[tuple[str, str, str]]:
    """A vehicle's displays: the name of each in the template, its own name, and its topic."""
    displays = [('Vehicle', 'Vehicle', 'markers')]
    if config.vehicle.urdf:
        displays.append(('Robot', 'Robot', 'robot_description'))
    # The scans of several vehicles would hide each other, and each costs the simulator time.
    if config is fleet[0]:
        displays += [('Scan', name.capitalize(), name) for name in config.all_lidars]
    return [*displays, ('Path', 'Path', path_topic)]


def _view(fleet: Fleet) -> dict[str, Any]:
    """The camera follows the first vehicle, but shows all of a fleet in an empty world."""
    first, length = fleet[0], max(config.vehicle.length for config in fleet)
    if fleet.settings.world.map or first.all_lidars:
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
