"""The entry point. Sub-commands import what they need when they run, so that --help is quick."""

import argparse
import atexit
import gc
import os
import re
import sys
import warnings
from collections.abc import Sequence
from typing import Any, NoReturn

from vehicle_sim import __version__
from vehicle_sim.cli import analyze, evaluate, fit, importing, score, simulate, urdf
from vehicle_sim.errors import SimulationWarning, UserError, enough_memory
from vehicle_sim.files import NO_ROOM

SUBCOMMANDS = {
    'simulate': simulate,
    'analyze': analyze,
    'fit': fit,
    'evaluate': evaluate,
    'score': score,
    'import': importing,
    'urdf': urdf,
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f'{self.prog}: {message} (see --help)\n')


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the `vehicle-sim` command, by default on `sys.argv`, and return its exit status."""
    parser = _Parser(
        prog='vehicle-sim',
        description='Simulate, analyze and fit vehicles, and judge their controllers.',
    )
    parser.add_argument('--version', action='version', version=f'%(prog)s {__version__}')
    subparsers = parser.add_subparsers(dest='command', metavar='COMMAND', required=True)
    words = sys.argv[1:] if arguments is None else arguments
    for name, module in SUBCOMMANDS.items():
        subparser = subparsers.add_parser(name, help=module.__doc__, description=module.__doc__)
        if name in words:
            module.add_arguments(subparser)
    options = parser.parse_args(_with_negative_values_joined(words))
    # Collecting the libraries' objects as Python exits would add a tenth to a short command.
    atexit.register(gc.freeze)
    status = 0
    try:
        with warnings.catch_warnings(), enough_memory(options.command):
            warnings.simplefilter('default', SimulationWarning)
            warnings.showwarning = _show_warning
            status = SUBCOMMANDS[options.command].run(options) or 0
            sys.stdout.flush()
    except UserError as error:
        print(f'vehicle-sim: {error}', file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        _drop_output()
    except ImportError as error:
        # A lack of memory while a library loads shows like this too. NumPy's message is long, and
        # has the cause in its last line.
        cause = str(error).strip().rpartition('\n')[2]
        print(f'vehicle-sim: cannot load a library: {cause}', file=sys.stderr)
        return 1
    except OSError as error:
        print(f'vehicle-sim: {_explain(error)}', file=sys.stderr)
        return 1
    return status


def _with_negative_values_joined(words: Sequence[str]) -> list[str]:
    """argparse would take the value in `--goal -2,3` for an option, but not in `--goal=-2,3`."""
    joined: list[str] = []
    for word in words:
        if joined and re.fullmatch(r'--[\w-]+', joined[-1]) and re.match(r'-\.?\d.*,', word):
            joined[-1] += f'={word}'
        else:
            joined.append(word)
    return joined


def _explain(error: OSError) -> str:
    if error.filename:
        return f'{error.filename}: {error.strerror}'
    if error.errno in NO_ROOM:
        # A failure to write a file has that file's name, so this one is of the standard output.
        _drop_output()
        return f'cannot write the standard output: {error.strerror}'
    return error.strerror or str(error)


def _drop_output() -> None:
    """Keep Python from failing again when it flushes the standard output at its exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _show_warning(message: Warning | str, *where: Any, **ignored: Any) -> None:
    print(f'vehicle-sim: warning: {message}', file=sys.stderr)
