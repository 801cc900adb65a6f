"""Finding varied names that changed nothing, which would make a controller look robust.

A sensor's parameter proves nothing unless the vehicle has that sensor and the controller reads it,
so such a sweep does not pass. Any other name that changed no run is only named.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from vehicle_sim.evaluation.controller import Trial
from vehicle_sim.evaluation.influences import ranged_names, varied_names
from vehicle_sim.evaluation.options import as_typed
from vehicle_sim.evaluation.results import CaseResult
from vehicle_sim.evaluation.scenario import Scenario
from vehicle_sim.parameters.schema import Config

# The sensor that a parameter acts on, by how the parameter's name begins.
_SENSOR_BY_PREFIX = {
    ('odometry.', 'noise.wheel', 'noise.steering'): 'odometry',
    ('imu.', 'noise.gyro', 'noise.accelerometer'): 'imu',
    ('gnss.', 'noise.gnss'): 'gnss',
    ('lidar.', 'lidars.', 'noise.lidar'): 'scan',
}


def missing_sensor(name: str, config: Config) -> str:
    """Why the vehicle lacks the sensor that this parameter acts on, or '' if it does not."""
    sensor = _sensor_of(name)
    if sensor == 'gnss' and not config.gnss.rate:
        return 'the vehicle has no GNSS receiver; set gnss.rate'
    has_lidar = config.lidar.rate if name.startswith('lidar.') else config.all_lidars
    if sensor == 'scan' and not has_lidar:
        return 'the vehicle has no lidar; set world.map or lidar.rate'
    return ''


def unread_names(trial: Trial, sensors_read: Collection[str]) -> dict[str, str]:
    """Those of a case's varied or changed parameters that it never saw, each with the reason."""
    changed = {k: v for changes in trial.scenario.events.values() for k, v in changes.items()}
    if not trial.config.all_lidars.keys().isdisjoint(sensors_read):
        # All lidars count as one sensor here.
        sensors_read = {*sensors_read, 'scan'}
    unread = {}
    for name in {**trial.case.parameters, **changed}:
        if (sensor := _sensor_of(name)) and sensor not in sensors_read:
            unread[name] = f'the controller never read the {sensor}'
    if 'seed' in trial.case.parameters:
        values = [*trial.config.given.items(), *changed.items()]
        noisy = {_sensor_of(name) for name, value in values if _is_random(name) and value}
        if noisy.isdisjoint(sensors_read):
            unread['seed'] = 'nothing that the controller read has noise or dropouts'
    return unread


def judge_idle_names(
    cases: Sequence[CaseResult], scenario: Scenario, by_events: Collection[str]
) -> list[str]:
    """Fail the cases of a sweep that proves nothing, and return the names that changed no run.

    Args:
        cases: All cases of an evaluation. They are changed in place.
        scenario: What was varied.
        by_events: The parameters that events change.
    """
    driven = [case for case in cases if case.fingerprint]
    varied = [name for name in varied_names(driven) if len(_by_value(driven, [name])) > 1]
    if scenario.samples and ranged_names(scenario) and 'seed' in varied:
        # Each draw has a seed of its own, whether or not there is noise.
        varied.remove('seed')
    idle = [name for name in varied if name != 'name' and _changed_no_run(name, varied, cases)]
    # A launched stack may also draw on the seed by itself, so that counts only if no run differs.
    suspects = [name for name in (*varied, *by_events) if name != 'seed' or name in idle]
    for name in suspects:
        having = [case for case in driven if name in case.varied or name in by_events]
        if all(name in case.unread for case in having):
            for case in having:
                if case.passed:
                    reason = f'changing {name} proves nothing, since {case.unread[name]}'
                    case.fail('proves nothing', reason, broke_down=False)
    return idle


def _is_random(name: str) -> bool:
    return name.startswith('noise.') or name.endswith('.dropout')


def _sensor_of(name: str) -> str | None:
    return next(
        (v for prefixes, v in _SENSOR_BY_PREFIX.items() if name.startswith(prefixes)), None
    )


def _changed_no_run(name: str, varied: list[str], cases: Sequence[CaseResult]) -> bool:
    """Whether cases that differ only in this name drove alike.

    Draws and table rows differ in several names at once. Then cases are compared within their
    combination of listed values.
    """
    for fixed in (varied, cases[0].combination):
        groups = _by_value(cases, [other for other in fixed if other != name])
        if comparable := [group for group in groups if len(_by_value(group, [name])) > 1]:
            return all(
                len({case.fingerprint or case.reason for case in group}) == 1
                for group in comparable
            )
    return False


def _by_value(cases: Iterable[CaseResult], names: list[str]) -> list[list[CaseResult]]:
    groups = defaultdict(list)
    for case in cases:
        groups[tuple(as_typed(case.varied.get(name)) for name in names)].append(case)
    return list(groups.values())
