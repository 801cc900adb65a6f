"""Give the metrics and the verdict of a recorded drive, real or simulated."""

from argparse import ArgumentParser, Namespace

from vehicle_sim.cli.options import (
    add_judging_arguments,
    add_log_arguments,
    assignments,
    config_files,
    names,
    overrides,
    show_verdict,
)
from vehicle_sim.files import user_path


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add('log', metavar='LOG', help='a run file, a ROS bag, or a table with time, x and y')
    add_judging_arguments(parser)
    add('--config', help='a preset or a parameter file, for the outline and the map')
    add_log_arguments(parser)


def run(options: Namespace) -> int:
    from vehicle_sim import load_config
    from vehicle_sim.evaluation.logs import judge_log
    from vehicle_sim.evaluation.outputs import output_files

    given = options.config or options.set
    config = load_config(options.config, overrides(options.set)) if given else None
    inputs = [options.log, *user_path(options.log).glob('*'), options.path]
    inputs += config_files(options.config, config)
    with output_files(options.report, options.json, options.junit, inputs) as write:
        evaluation = judge_log(
            options.log,
            config,
            options.path,
            options.closed,
            options.laps,
            options.require,
            assignments('--column', options.column),
            names(options.topic),
        )
        write(evaluation)
    return show_verdict(evaluation)
