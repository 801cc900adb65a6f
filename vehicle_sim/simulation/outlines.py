"""A vehicle's outlines as equations of its state."""

from functools import reduce

from vehicle_sim.equations import Value, maximum, sqrt
from vehicle_sim.equations.compiler import Kernel
from vehicle_sim.models.base import Model
from vehicle_sim.models.links import Pose, footprint, link_poses
from vehicle_sim.models.state import State
from vehicle_sim.vehicle.kernels import Kernels


def outlines(model: Model, state: State) -> tuple[tuple[Value, ...], ...]:
    """The fields of a Box for each."""
    return tuple(
        (*middle, outline.length, outline.width)
        for middle, outline in footprint(model.links, state)
    )


def travel(model: Model, before: State, state: State) -> Value:
    """At least how far any point of the outlines has moved in a step."""
    starts, ends = (link_poses(model.links, each, Pose(*each.pose)) for each in (before, state))
    ways = []
    for link in model.links:
        if link.outline:
            ahead, length, width = link.outline
            start, end = starts[link.name], ends[link.name]
            dx, dy, turn = end.x - start.x, end.y - start.y, abs(end.yaw - start.yaw)
            reach = abs(ahead) + sqrt(length * length + width * width) / 2
            # An arc is at most 1 + turn times as long as its chord.
            ways.append(sqrt(dx * dx + dy * dy) * (1 + turn) + reach * turn)
    return reduce(maximum, ways)


def compiled_outlines(kernels: Kernels) -> Kernel:
    return kernels.compiled(outlines, kernels.model.state_type())


def compiled_travel(kernels: Kernels) -> Kernel:
    example = kernels.model.state_type()
    return kernels.compiled(travel, example, example)
