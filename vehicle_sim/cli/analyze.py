"""Report a car's linear handling at one speed."""

import json
from argparse import ArgumentParser, Namespace

import vehicle_sim
from vehicle_sim.cli.options import config_files, overrides, radians
from vehicle_sim.files import check_outputs


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the sub-command's options."""
    add = parser.add_argument
    vehicle_sim.Scenario.add_arguments(parser, ['config', 'overrides'])
    add('--speed', type=float, required=True, help='forward speed in m/s')
    add('--steer-deg', type=float, default=1.0, help='for the steady state (default: 1)')
    add('--json', action='store_true', help='print JSON, in SI units and radians')
    add('--plot', metavar='PNG', help='draw the step response, Bode plot and yaw gain')


def run(options: Namespace) -> None:
    """Print the analysis, and draw it if asked to."""
    from vehicle_sim.analysis.handling_report import report

    config = vehicle_sim.load_config(options.config, overrides(options))
    handling = vehicle_sim.analyze(config, options.speed, radians(options.steer_deg))
    if options.plot:
        check_outputs([options.plot], config_files(options.config, config))
        vehicle_sim.plot_handling(handling, options.plot)
    print(json.dumps(handling.as_dict(), indent=2) if options.json else report(handling))
