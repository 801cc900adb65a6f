"""Whether a drive counts, and whether it passes. Live runs and logs are judged alike."""

import bisect
import math
from typing import NamedTuple

import numpy as np

from vehicle_sim.arrays import true_spans
from vehicle_sim.evaluation.metrics import METRICS, Drive, Metrics, measure
from vehicle_sim.evaluation.motion import Motion
from vehicle_sim.evaluation.path_progress import HEADWAY
from vehicle_sim.evaluation.pictures.drawing import draw_case
from vehicle_sim.evaluation.requirements import Requirement
from vehicle_sim.evaluation.results import CaseResult
from vehicle_sim.evaluation.solids import why_log_misfits_world
from vehicle_sim.evaluation.task import Attempt
from vehicle_sim.models import MODELS
from vehicle_sim.models.base import GRAVITY
from vehicle_sim.models.kinematic_bicycle import KinematicBicycle

# In radians. With no path, a vehicle that turns this far on the spot has moved.
_MIN_TURN = 0.1
# A kinematic car never slides. Its result means nothing if it corners at this multiple of its
# tires' grip for this many seconds.
_MAX_GRIP_MULTIPLE, _MAX_TIME_PAST_GRIP = 1.5, 0.5


class Failure(NamedTuple):
    """A few words for its kind, a sentence, and the row in which it happened if there is one."""

    kind: str
    reason: str
    row: int | None


def judge(
    result: CaseResult,
    attempt: Attempt,
    motion: Motion,
    requirements: list[Requirement],
    drawing_points: int,
    problem: str = '',
) -> None:
    """Fill in a case's metrics, verdict and pictures.

    Args:
        result: The case, which is changed in place.
        attempt: Its progress at the task.
        motion: The part of the drive that `attempt.conclude` returned.
        requirements: What its metrics have to be.
        drawing_points: How many points its pictures may have, or 0 for no pictures.
        problem: How the controller or the log has failed, if it has.
    """
    tracking = attempt.on_path.tracking(len(motion.time)) if attempt.on_path else None
    result.goals = attempt.at_goals.results if attempt.at_goals else []
    drive = Drive(motion, attempt.task, tracking, [result.goals])
    result.metrics = metrics = measure(drive)
    last_row = len(motion.time) - 1
    # The failures of one group are told together, since one is often the cause of the other.
    collision = _collision(motion, metrics, requirements)
    failures = _found(collision, Failure('controller failed', problem, last_row))
    if failures and attempt.at_goals:
        unreached = attempt.at_goals.why_unreached('the run ended')
        failures += _found(Failure('goal not reached', unreached, last_row))
    failures = failures or _found(_invalid_motion(drive, metrics))
    if not failures:
        kind = 'goal not reached' if attempt.at_goals else 'did not finish'
        failures = _found(Failure(kind, attempt.shortfall(motion), last_row), _past_grip(motion))
    broke_down = bool(failures)
    failures = failures or [
        Failure(each.metric, each.complaint(metrics), _first_miss(drive, each))
        for each in requirements
        if not each.holds(metrics)
    ]
    row = min((each.row for each in failures if each.row is not None), default=None)
    if failures:
        result.fail(failures[0].kind, '; '.join(each.reason for each in failures), broke_down)
        result.failed_at = None if row is None else float(motion.elapsed[row])
    if drawing_points:
        result.drawing = draw_case(drive, requirements, row, drawing_points)


def _found(*failures: Failure | None) -> list[Failure]:
    return [each for each in failures if each and each.reason]


def _first_miss(drive: Drive, requirement: Requirement) -> int | None:
    """The first row by which a missed requirement is lost for good, if it has such a row."""
    metric = METRICS[requirement.metric]

    def is_missed_by(row: int) -> bool:
        value = float(metric.compute(drive.first_rows(row + 1)))
        return math.isfinite(value) and not requirement.holds({requirement.metric: value})

    is_a_limit = ('>' if metric.better == 'higher' else '<') in requirement.comparison
    if not (metric.only_worsens and (is_a_limit or requirement.limit == 0)):
        return None
    rows = range(len(drive.motion.time))
    row = bisect.bisect_left(rows, True, key=is_missed_by)
    return row if row in rows else None


def _collision(
    motion: Motion, metrics: Metrics, requirements: list[Requirement]
) -> Failure | None:
    if metrics.collisions:
        config = motion.config
        is_stopped = config and motion.simulated_with and config.world.collisions == 'stop'
        if not is_stopped and any(each.metric == 'collisions' for each in requirements):
            return None
        contact = next(each for each in motion.contacts if each.drove_into)
        row = motion.row_at(contact.time)
        speed = abs(motion.speed[max(row - 1, 0)])
        how = f'at {speed:.2g} m/s' if speed else 'as it set off or turned on the spot'
        reason = (
            f'the vehicle collided after {motion.elapsed[row]:.2f} s, at ({motion.x[row]:.2f}, '
            f'{motion.y[row]:.2f}): it drove into {contact.other} {how}'
        )
        if contact.was_hit:
            reason += ', while that was moving toward it too'
        return Failure('collision', reason, row)
    if motion.is_recorded and metrics.min_clearance == 0:
        reason = "the vehicle's outline reaches into a wall or an obstacle of the given world"
        return Failure('collision', reason, None)
    return None


def _invalid_motion(drive: Drive, metrics: Metrics) -> Failure | None:
    motion = drive.motion
    if motion.run and motion.run.diverged:
        reason = f'the motion diverged at {motion.time[-1]:g} s'
        return Failure('diverged', reason, len(motion.time) - 1)
    has_turned = motion.has_yaw and np.ptp(motion.yaw) >= _MIN_TURN and not drive.task.path
    has_moved = has_turned or math.hypot(np.ptp(motion.x), np.ptp(motion.y)) >= HEADWAY
    # A goal that was not reached has more to say.
    if not has_moved and all(goal.reached for goal in drive.goals[0]):
        return Failure('never moved', 'the vehicle never moved', None)
    if motion.is_recorded:
        knows_outline = metrics.min_clearance is not None
        return Failure('not in this world', why_log_misfits_world(motion, knows_outline), None)
    return None


def _past_grip(motion: Motion) -> Failure | None:
    """Only a simulation can fail so. What a real vehicle's log shows, its tires have held."""
    config = motion.simulated_with
    if not (config and issubclass(MODELS[config.model], KinematicBicycle)):
        return None
    grip = GRAVITY * min(config.tires.front.friction, config.tires.rear.friction)
    cornering = np.abs(motion.speed * motion.yaw_rate)
    spans = true_spans(cornering > _MAX_GRIP_MULTIPLE * grip)
    too_long = [(a, b) for a, b in spans if b - a >= _MAX_TIME_PAST_GRIP * config.rate]
    if not too_long:
        return None
    start, end = too_long[0]
    reason = (
        f'{config.model} cornered at {cornering[start:end].max():.3g} m/s² from '
        f'{motion.time[start]:g} s on, where its tires hold {grip:.3g} m/s² and a real car would '
        'slide; use the model pacejka_bicycle'
    )
    return Failure('past the grip', reason, int(start))
