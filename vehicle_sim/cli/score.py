"""Give the metrics and the verdict of a recorded drive, real or simulated."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from vehicle_sim.cli.options import (
    add_judging_arguments,
    add_list,
    assignments,
    overrides,
    show_verdict,
)


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add('log', metavar='LOG', help='a run file, a ROS bag, or a table with time, x and y')
    add_judging_arguments(parser)
    add('--config', help='a preset or a parameter file, for the outline and the map')
    add_list(parser, '--column', 'CHANNEL=COLUMN', 'where a channel is, such as "x=east[mm]"')
    add_list(parser, '--topic', 'NAME', 'read only this topic or namespace of a bag')


def run(options: Namespace) -> int:
    from vehicle_sim import load_config
    from vehicle_sim.evaluation.logs import judge_log
    from vehicle_sim.evaluation.outputs import output_files

    given = options.config or options.set
    config = load_config(options.config, overrides(options.set)) if given else None
    inputs = [options.log, *Path(options.log).expanduser().glob('*'), options.path, options.config]
    with output_files(options.report, options.json, options.junit, inputs) as write:
        evaluation = judge_log(
            options.log,
            config,
            options.path,
            options.closed,
            options.laps,
            options.require,
            assignments('--column', options.column),
            options.topic,
        )
        write(evaluation)
    return show_verdict(evaluation)
