"""The entry point. Sub-commands import what they need when they run, so that --help is quick."""

import argparse
import os
import sys
import warnings
from collections.abc import Sequence
from typing import Any, NoReturn

from vehicle_sim.cli import analyze, fit, simulate
from vehicle_sim.errors import SimulationWarning, UserError

SUBCOMMANDS = {'simulate': simulate, 'analyze': analyze, 'fit': fit}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f'{self.prog}: {message} (see --help)\n')


def main(arguments: Sequence[str] | None = None) -> int:
    parser = _Parser(prog='vehicle-sim', description='Simulate, analyze and fit vehicles.')
    subparsers = parser.add_subparsers(dest='command', metavar='COMMAND', required=True)
    for name, module in SUBCOMMANDS.items():
        subparser = subparsers.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(subparser)
        subparser.add_argument(
            '--set',
            action='append',
            default=[],
            metavar='NAME=VALUE',
            help='override a parameter, such as vehicle.mass=1200; may be repeated',
        )
    options = parser.parse_args(arguments)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter('default', SimulationWarning)
            warnings.showwarning = _show_warning
            SUBCOMMANDS[options.command].run(options)
            sys.stdout.flush()
    except UserError as error:
        print(f'vehicle-sim: {error}', file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # Python flushes stdout again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return 0


def _show_warning(message: Warning | str, *where: Any, **ignored: Any) -> None:
    print(f'vehicle-sim: warning: {message}', file=sys.stderr)
