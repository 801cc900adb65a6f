"""Run a controller through a set of cases, and tell whether it is good enough."""

import signal
from argparse import ArgumentParser, Namespace

import vehicle_sim
from vehicle_sim.cli.options import show_verdict


def add_arguments(parser: ArgumentParser) -> None:
    """Declare this sub-command's options."""
    vehicle_sim.Scenario.add_arguments(parser)


def run(options: Namespace) -> int:
    """Evaluate, print the summary, and return the exit status."""
    # These act as Ctrl-C, so that a CI job that is canceled also keeps its finished cases. One
    # that is ignored, as under nohup, stays ignored.
    heeded = [n for n in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(n) == signal.SIG_DFL]
    try:
        for number in heeded:
            signal.signal(number, signal.default_int_handler)
        evaluation = vehicle_sim.evaluate(
            vehicle_sim.Scenario.from_arguments(options), progress=True
        )
    except KeyboardInterrupt as interruption:
        if hasattr(interruption, 'evaluation'):
            show_verdict(interruption.evaluation)
        raise
    finally:
        for number in heeded:
            signal.signal(number, signal.SIG_DFL)
    return show_verdict(evaluation)
