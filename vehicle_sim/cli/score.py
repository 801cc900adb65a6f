"""Give the metrics and the verdict of a recorded drive, real or simulated."""

from argparse import ArgumentParser, Namespace

import vehicle_sim
from vehicle_sim.cli.options import add_log_arguments, assignments, names, show_verdict

# The options of `evaluate` that apply to a drive which has already happened.
_SHARED_OPTIONS = (
    'overrides', 'path', 'closed', 'laps', 'duration', 'goals', 'goal_tolerance', 'require',
    'minimize', 'maximize', 'baseline', 'report', 'json', 'junit',
)  # fmt: skip


def add_arguments(parser: ArgumentParser) -> None:
    """Declare this sub-command's options."""
    add = parser.add_argument
    add('log', metavar='LOG', help='a run file, a ROS bag, or a table with time, x and y')
    add('--config', help='a preset or a parameter file, for the outline and the map')
    vehicle_sim.Scenario.add_arguments(parser, _SHARED_OPTIONS)
    add_log_arguments(parser)


def run(options: Namespace) -> int:
    """Score the log, print the summary, and return the exit status."""
    from vehicle_sim.evaluation.recorded import score_log

    scenario = vehicle_sim.Scenario.from_arguments(options)
    columns = assignments('--column', options.column)
    return show_verdict(score_log(options.log, scenario, columns, names(options.topic)))
