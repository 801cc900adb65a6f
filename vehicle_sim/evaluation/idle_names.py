"""Finding varied names that changed nothing, which would make a controller look robust.

A sensor's parameter proves nothing unless the vehicle has that sensor and the controller reads it,
so such a sweep does not pass. Nor does one whose drives all end before an event. Any other name
that changed no run is only named.
"""

from collections.abc import Collection, Sequence

from vehicle_sim.evaluation.controller import Trial
from vehicle_sim.evaluation.influences import varied_names
from vehicle_sim.evaluation.results import CaseResult, grouped
from vehicle_sim.evaluation.scenario import Scenario
from vehicle_sim.parameters.schema import Config
from vehicle_sim.simulation.changes import step_of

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


def unread_names(trial: Trial, sensors_read: Collection[str], steps: int) -> dict[str, str]:
    """Those of a case's varied or changed parameters that it never saw, each with the reason.

    Args:
        trial: The case.
        sensors_read: The names of the readings that its controller took.
        steps: How many steps of its drive were judged.
    """
    changed, events = trial.scenario.changed_by_events, trial.scenario.events
    if not trial.config.all_lidars.keys().isdisjoint(sensors_read):
        # All lidars count as one sensor here.
        sensors_read = {*sensors_read, 'scan'}
    first_changes = {n: t for t, changes in sorted(events.items(), reverse=True) for n in changes}
    unread = {
        name: f'the drive was over before its event at {time:g} s'
        for name, time in first_changes.items()
        if step_of(time, trial.config.rate) >= steps
    }
    unread |= dict.fromkeys(trial.unused_changes, f'{trial.config.model} has no use for it')
    for name in {**trial.case.parameters, **changed}:
        if (sensor := _sensor_of(name)) and sensor not in sensors_read:
            unread[name] = f'the controller never read the {sensor}'
    if 'seed' in trial.case.parameters:
        values = [*trial.config.given.items(), *changed.items()]
        noisy = {_sensor_of(name) for name, value in values if _is_random(name) and value}
        if noisy.isdisjoint(sensors_read):
            unread['seed'] = 'nothing that the controller read has noise or dropouts'
    return unread


def judge_idle_names(cases: Sequence[CaseResult], scenario: Scenario) -> list[str]:
    """Fail the cases of a sweep that proves nothing, and return the names that changed no run.

    Args:
        cases: All cases of an evaluation. They are changed in place.
        scenario: What was varied, and what events change.
    """
    driven, by_events = [case for case in cases if case.fingerprint], scenario.changed_by_events
    varied = [name for name in varied_names(driven) if len(grouped(driven, [name])) > 1]
    if scenario.ranges and 'seed' in varied:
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
        groups = [each.cases for each in grouped(cases, [n for n in fixed if n != name])]
        if comparable := [group for group in groups if len(grouped(group, [name])) > 1]:
            return all(len({c.fingerprint or c.reason for c in each}) == 1 for each in comparable)
    return False
