import signal

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    'seeded',
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile('seeded')

# A background job ignores SIGINT, and so would the programs that the tests must stop with it.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_addoption(parser):
    parser.addoption('--no-skips', action='store_true', help='fail if any test is skipped')


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin('terminalreporter')
    if session.config.getoption('--no-skips') and reporter.stats.get('skipped'):
        reporter.write_line('\n--no-skips: skipped tests count as failures', red=True)
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
