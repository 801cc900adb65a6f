"""The node's log does not repeat itself."""

import tracemalloc
from types import SimpleNamespace

from vehicle_sim.ros.common.reporter import Reporter


def test_a_key_gets_only_its_number_of_different_lines():
    lines = []
    reporter = Reporter(SimpleNamespace(warning=lines.append))
    for message in 'aabc':
        reporter.warn(message, key='dropped', variants=2)
        reporter.warn('always', every=0)
    assert lines == ['a', 'always', 'always', 'b', 'always', 'always']


def test_warnings_that_all_differ_are_not_kept_for_ever():
    reporter = Reporter(SimpleNamespace(warning=len))
    tracemalloc.start()
    for number in range(10_000):
        reporter.warn(f'collided with a wall at x {number}', every=0)
    kept, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert kept < 100_000
