"""Whether a drive counts, and whether it passes. Live runs and logs are judged alike."""

import math

import numpy as np

from vehicle_sim.evaluation.metrics import Drive, Metrics, measure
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
    drive = Drive(motion, attempt.task, tracking)
    result.metrics = metrics = measure(drive)
    # A collision often is the cause of the controller's failure, so both are told.
    breakdown = _joined(_collision(motion, metrics, requirements), problem)
    breakdown = breakdown or _invalid_motion(drive, metrics)
    breakdown = breakdown or _joined(attempt.shortfall(motion), _past_grip(motion))
    missed = [each.complaint(metrics) for each in requirements if not each.holds(metrics)]
    result.reason, result.broke_down = breakdown or '; '.join(missed), bool(breakdown)
    if drawing_points:
        result.drawing = draw_case(drive, requirements, drawing_points)


def _joined(*reasons: str) -> str:
    return '; '.join(filter(None, reasons))


def _collision(motion: Motion, metrics: Metrics, requirements: list[Requirement]) -> str:
    if metrics.collisions:
        is_stopped = not motion.is_recorded and motion.config.world.collisions == 'stop'  # type: ignore[union-attr]
        if not is_stopped and any(each.metric == 'collisions' for each in requirements):
            return ''
        row = np.argmax(motion.collided > 0)
        return (
            f'the vehicle collided after {motion.elapsed[row]:.2f} s, '
            f'at ({motion.x[row]:.2f}, {motion.y[row]:.2f})'
        )
    if motion.is_recorded and metrics.min_clearance == 0:
        return "the vehicle's outline reaches into a wall or an obstacle of the given world"
    return ''


def _invalid_motion(drive: Drive, metrics: Metrics) -> str:
    motion = drive.motion
    if motion.run and motion.run.diverged:
        return f'the motion diverged at {motion.time[-1]:g} s'
    has_turned = motion.has_yaw and np.ptp(motion.yaw) >= _MIN_TURN and not drive.task.path
    if math.hypot(np.ptp(motion.x), np.ptp(motion.y)) < HEADWAY and not has_turned:
        return 'the vehicle never moved'
    if motion.is_recorded:
        return why_log_misfits_world(motion, knows_outline=metrics.min_clearance is not None)
    return ''


def _past_grip(motion: Motion) -> str:
    config = motion.config
    if (
        motion.is_recorded
        or config is None
        or not issubclass(MODELS[config.model], KinematicBicycle)
    ):
        return ''
    grip = GRAVITY * min(config.tires.front.friction, config.tires.rear.friction)
    cornering = np.abs(motion.speed * motion.yaw_rate)
    is_past = cornering > _MAX_GRIP_MULTIPLE * grip
    starts, ends = np.flatnonzero(np.diff(is_past, prepend=False, append=False)).reshape(-1, 2).T
    too_long = np.flatnonzero(ends - starts >= _MAX_TIME_PAST_GRIP * config.rate)
    if not too_long.size:
        return ''
    start, end = starts[too_long[0]], ends[too_long[0]]
    return (
        f'{config.model} cornered at {cornering[start:end].max():.3g} m/s² from '
        f'{motion.time[start]:g} s on, where its tires hold {grip:.3g} m/s² and a real car would '
        'slide; use the model pacejka_bicycle'
    )
