"""The environments that a finished run went through."""

from collections.abc import Iterator

from vehicle_sim.config.loading import as_fleet
from vehicle_sim.environment.environment import Environment
from vehicle_sim.environment.settings import environment_of
from vehicle_sim.parameters.declaration import flatten
from vehicle_sim.parameters.world import is_shape_key
from vehicle_sim.simulation.changes import by_time, changed_fleet
from vehicle_sim.simulation.run import Run


def environments_of(run: Run) -> Iterator[tuple[slice, Environment]]:
    """Each environment, in order, with the rows of the run that were reached in it."""
    fleet = as_fleet(run.config)
    start, environment = 0, environment_of(fleet.settings)
    for time, changes in by_time(run.events):
        if shapes := {key: value for key, value in flatten(changes) if is_shape_key(key)}:
            end = min(run.row_at(time) + 1, len(run.time))
            if end > start:
                yield slice(start, end), environment
            fleet, _ = changed_fleet(fleet, shapes)
            start, environment = max(start, end), environment_of(fleet.settings, environment)
    if start < len(run.time):
        yield slice(start, len(run.time)), environment
