"""Run a controller through a set of cases, and tell whether it is good enough."""

import signal
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import contextmanager

from vehicle_sim.cli.options import show_verdict
from vehicle_sim.evaluation.scenario import Scenario


def add_arguments(parser: ArgumentParser) -> None:
    """Declare this sub-command's options."""
    Scenario.add_arguments(parser)


def run(options: Namespace) -> int:
    """Evaluate, print the summary, and return the exit status."""
    with _stopped_as_by_ctrl_c(signal.SIGTERM, signal.SIGHUP):
        from vehicle_sim import evaluate
        from vehicle_sim.evaluation.results import EvaluationInterrupt

        try:
            evaluation = evaluate(Scenario.from_arguments(options), progress=True)
        except EvaluationInterrupt as interruption:
            show_verdict(interruption.evaluation)
            raise
    return show_verdict(evaluation)


@contextmanager
def _stopped_as_by_ctrl_c(*signals: int) -> Iterator[None]:
    """So that a CI job that is canceled also keeps its finished cases."""
    # A signal that is ignored, as under nohup, stays ignored.
    heeded = [number for number in signals if signal.getsignal(number) == signal.SIG_DFL]
    for number in heeded:
        signal.signal(number, signal.default_int_handler)
    try:
        yield
    finally:
        for number in heeded:
            signal.signal(number, signal.SIG_DFL)
