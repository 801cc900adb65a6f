"""The shipped RViz layout, fitted to the vehicles' size, frames and topics."""

import math
from copy import deepcopy
from pathlib import Path

import yaml

from vehicle_sim.parameters.schema import Config
from vehicle_sim.vehicle.frames import FrameNames


def fitted_layout(template: Path, configs: list[Config], namespace: str) -> str:
    """The view and the pose tool go with the first vehicle."""
    layout = yaml.safe_load(template.read_text())
    manager = layout['Visualization Manager']
    first, length = configs[0], configs[0].vehicle.length

    def topic(config: Config, name: str) -> str:
        return '/'.join([namespace, *filter(None, [config.name]), name.lstrip('/')])

    displays = {display['Name']: display for display in manager['Displays']}
    displays['Grid']['Cell Size'] = 10.0 ** round(math.log10(length / 2))
    displays['Frames']['Marker Scale'] = length
    displays['Path']['Line Width'] = length / 100
    manager['Displays'] = [display for display in displays.values() if 'Topic' not in display]
    for config in configs:
        for display in (deepcopy(each) for each in displays.values() if 'Topic' in each):
            display['Name'] = f'{display["Name"]} {config.name}'.strip()
            display['Topic']['Value'] = topic(config, display['Topic']['Value'])
            manager['Displays'].append(display)
    for tool in manager['Tools']:
        if 'Topic' in tool:
            tool['Topic']['Value'] = topic(first, tool['Topic']['Value'])
    manager['Global Options']['Fixed Frame'] = first.frames.map
    spread = max(
        math.hypot(c.initial.x - first.initial.x, c.initial.y - first.initial.y) for c in configs
    )
    manager['Views']['Current'].update(
        {'Target Frame': FrameNames(first).base, 'Distance': 5 * length + 3 * spread}
    )
    return yaml.safe_dump(layout, sort_keys=False)
