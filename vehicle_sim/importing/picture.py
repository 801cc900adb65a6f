"""An imported robot from above, to check at a glance."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from vehicle_sim.arrays import Complexes
from vehicle_sim.importing.outline import Nav2Footprint
from vehicle_sim.importing.wheels import Wheel
from vehicle_sim.parameters.schema import Config
from vehicle_sim.plotting.figures import as_text, legend_below, new_figure

# As shares of the robot's size: how far a field of view is drawn, and how long an axis is.
VIEW_REACH = 0.55
AXIS_LENGTH = 0.2
# A wheel is drawn this many times as wide as its radius.
WHEEL_WIDTH = 0.5


def draw_robot(
    config: Config,
    outline: Complexes,
    parts: list[Complexes],
    wheels: list[Wheel],
    footprints: list[Nav2Footprint],
) -> Figure:
    """Draw the URDF's shapes and wheels, with the outline and the lidars that are simulated.

    Points are x + iy in the base frame.
    """
    figure = new_figure(7.5, 8)
    axes = figure.subplots()
    size = max(np.ptp(outline.real), np.ptp(outline.imag))
    for number, part in enumerate(parts):
        label = None if number else "the URDF's shapes"
        axes.fill(part.real, part.imag, facecolor='#00000018', edgecolor='0.6', label=label)
    axes.fill(outline.real, outline.imag, fill=False, color='C0', linewidth=2, label='outline')
    for number, footprint in enumerate(footprints):
        corners, label = footprint.corners, None if number else "Nav2's footprint"
        axes.fill(corners.real, corners.imag, fill=False, color='C3', linestyle='--', label=label)
    _draw_wheels(axes, wheels, config.vehicle.wheel_radius)
    _draw_lidars(axes, config, VIEW_REACH * size)
    axes.plot(config.imu.x, config.imu.y, 's', color='C4', label=as_text(config.imu.frame))
    length = AXIS_LENGTH * size
    axes.plot([0, length], [0, 0], color='red', linewidth=2, label=as_text(config.frames.base))
    axes.plot([0, 0], [0, length], color='green', linewidth=2)
    axes.set(xlabel='x, forward (m)', ylabel='y, left (m)', title=config.model)
    axes.set_aspect('equal', adjustable='datalim')
    axes.grid(alpha=0.3)
    legend_below(axes, columns=3)
    return figure


def _draw_wheels(axes: Axes, wheels: list[Wheel], usual_radius: float) -> None:
    labeled = set()
    for wheel in wheels:
        kind, color = ('steered wheel', 'C1') if wheel.swivel else ('wheel', '0.15')
        if wheel.is_caster:
            kind, color = 'caster', '0.55'
        radius = wheel.radius or usual_radius
        width = WHEEL_WIDTH * radius
        corner = wheel.x - radius, wheel.y - width / 2
        label = None if kind in labeled else kind
        axes.add_patch(Rectangle(corner, 2 * radius, width, color=color, label=label))
        labeled.add(kind)


def _draw_lidars(axes: Axes, config: Config, reach: float) -> None:
    """Each field of view, with a line along its first beam."""
    for number, (name, lidar) in enumerate(config.all_lidars.items()):
        angles = np.linspace(lidar.angle_min, lidar.angle_max, 90)
        place, color = complex(lidar.x, lidar.y), ('C2', 'C9', 'C8', 'C6')[number % 4]
        arc = place + reach * np.exp(1j * (lidar.yaw + (-angles if lidar.upside_down else angles)))
        fan = np.append(place, arc)
        axes.fill(fan.real, fan.imag, color=color, alpha=0.15, linewidth=0, zorder=0)
        label = as_text(f'{config.topic(name)}, and its first beam')
        axes.plot(fan[:2].real, fan[:2].imag, color=color, marker='o', markevery=[0], label=label)
