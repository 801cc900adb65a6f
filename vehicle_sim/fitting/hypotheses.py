"""What a log does not say about its sideways motion, decided by fitting each possibility."""

from dataclasses import replace

from vehicle_sim.fitting.objective import Solution
from vehicle_sim.fitting.plausibility import swapped
from vehicle_sim.fitting.search import first_solution, rough_solution
from vehicle_sim.fitting.stretches import Stretch, joined
from vehicle_sim.fitting.unknowns import Unknown
from vehicle_sim.fitting.windows import Windows
from vehicle_sim.formats.logs.reader import Log
from vehicle_sim.formats.logs.signals import rms
from vehicle_sim.models import make_model
from vehicle_sim.parameters.schema import PARAMETERS, Config
from vehicle_sim.simulation.run import slip_angle
from vehicle_sim.vehicle.config import with_changes

# The share of the sideways motion left unexplained at which its sign is doubted.
POOR_FIT = 0.1
# In Solution.misfit: by how much another point, or the other sign, must do better.
BETTER_POINT = 0.02
BETTER_SIGN = 0.4


def possible_points(config: Config, stretches: list[Stretch]) -> list[Config]:
    """The config with base_link at each place where the log's vy may have been measured."""
    columns = stretches[0].columns
    if 'vy' not in columns or 'reference_point' in config.given:
        return [config]
    choices = PARAMETERS['reference_point'].choices
    configs = [with_changes(config, {'reference_point': point}) for point in choices]
    if 'slip_angle' not in columns or 'vx' not in columns:
        return configs
    vx, vy, yaw_rate, slip = (joined(stretches, n) for n in ('vx', 'vy', 'yaw_rate', 'slip_angle'))

    def mismatch(each: Config) -> float:
        return rms((slip_angle(make_model(each), vx, vy, yaw_rate) - slip) * vx)

    return [min(configs, key=mismatch)]


def best_point(windows: Windows, unknowns: list[Unknown], log: Log) -> Solution:
    """The rough solution with vy where it fits best. Refuses a log that fits better flipped."""
    configs = possible_points(windows.config, windows.stretches)
    solutions = [rough_solution(replace(windows, config=each), unknowns) for each in configs]
    solution = min(solutions, key=lambda each: each.misfit)
    if solution.misfit > solutions[0].misfit - BETTER_POINT:
        solution = solutions[0]
    for name in {'vy', 'slip_angle'} & set(windows.outputs):
        if rms(solution.errors[name]) > POOR_FIT * rms(solution.objective.windows.measured[name]):
            flipped = [each.changed(name, -each.columns[name]) for each in windows.stretches]
            mirrors = (replace(windows, config=each, stretches=flipped) for each in configs)
            misfits = (first_solution(mirror, unknowns, 4).misfit for mirror in mirrors)
            if any(misfit < solution.misfit - BETTER_SIGN for misfit in misfits):
                raise swapped(log, name, 'fits the steering and the yaw rate only when flipped')
    return solution
