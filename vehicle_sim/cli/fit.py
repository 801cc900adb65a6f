"""Fit a vehicle's parameters to its driving log."""

import json
import warnings
from argparse import ArgumentParser, Namespace

import vehicle_sim
from vehicle_sim.cli.options import (
    add_list,
    add_log_arguments,
    assignments,
    check_picture_formats,
    names,
    overrides,
    show,
)
from vehicle_sim.files import drafts


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the sub-command's options."""
    add = parser.add_argument
    add('logs', nargs='+', metavar='LOG', help='a CSV file, a folder of them, or a ROS bag')
    add('--config', help='a preset or a parameter file with what you measured, and any guesses')
    vehicle_sim.Scenario.add_arguments(parser, ['overrides'])
    add('--out', metavar='YAML', help='write the fitted vehicle as a ROS parameter file')
    add(
        '--validate',
        action='extend',
        nargs='+',
        metavar='LOG',
        help='other driving to test the fit on (default: hold back the last quarter)',
    )
    add('--plot', metavar='PNG', help='draw measured against simulated')
    add('--json', action='store_true', help='print the result as JSON')
    add_list(parser, '--fix', 'NAME', 'keep a parameter or a group, such as tires.rear, as it is')
    add_list(parser, '--free', 'NAME', 'fit a parameter that would be kept')
    add_log_arguments(parser)
    add(
        '--inputs',
        choices=('commands', 'measured'),
        help='what steering and speed are (default: measured, unless named as commands)',
    )


def run(options: Namespace) -> None:
    """Fit, write the files that were asked for, and print the report."""
    from vehicle_sim.config.merging import merge_vehicle
    from vehicle_sim.environment.settings import files_named_by
    from vehicle_sim.fitting.procedure import VerdictWarning, fit
    from vehicle_sim.logs.reader import files_of

    check_picture_formats(options.plot)
    logs = [file for log in [*options.logs, *(options.validate or [])] for file in files_of(log)]
    with warnings.catch_warnings():
        # `fit` loads the config again, and shows its warnings then.
        warnings.simplefilter('ignore')
        _, given = merge_vehicle(options.config, overrides(options))
    inputs = [*logs, options.config, *files_named_by(given)]
    with drafts((options.out, options.plot), inputs) as (out, plot):
        # The report and the last line give the verdict.
        warnings.simplefilter('ignore', VerdictWarning)
        result = fit(
            options.logs,
            options.config,
            overrides(options),
            validate=options.validate,
            fix=names(options.fix),
            free=names(options.free),
            columns=assignments('--column', options.column),
            topics=names(options.topic),
            inputs=options.inputs,
            progress=True,
        )
        if plot:
            # The picture shows what went wrong, so it is kept even if the fit has failed.
            result.plot(options.plot if result.failures else plot)
        if out and not result.failures:
            result.write(out)
        show(json.dumps(result.as_dict(), indent=2) if options.json else result.report())
        result.check()
