"""Free runs over driving that the fit did not see."""

import numpy as np

from vehicle_sim.arrays import Array
from vehicle_sim.fitting.replay import Feed, history_steps, observed, replay
from vehicle_sim.fitting.result import Validation
from vehicle_sim.fitting.starting import SIMPLEST_CAR
from vehicle_sim.fitting.stretches import Stretch, joined, moving
from vehicle_sim.models import make_model
from vehicle_sim.models.state import State
from vehicle_sim.parameters.schema import Config
from vehicle_sim.simulation.run import slip_angle
from vehicle_sim.vehicle.config import with_changes


def validate(
    before: Config, after: Config, feed: Feed, stretches: list[Stretch], source: str
) -> Validation:
    model, columns = make_model(after), stretches[0].columns
    compared = ['yaw_rate', 'slip_angle', 'vy', 'ay']
    compared += ['vx'] * (feed.drive_commanded or not model.has_actuator('steering_angle'))
    compared += ['steering_angle'] * feed.steering_commanded
    measured = {name: joined(stretches, name) for name in compared if name in columns}
    if 'vy' in measured and 'slip_angle' not in measured and 'vx' in columns:
        vx = joined(stretches, 'vx')
        measured['slip_angle'] = slip_angle(model, vx, measured['vy'], measured['yaw_rate'])
    if 'slip_angle' in measured:
        # At rest it has no meaning.
        in_motion = np.concatenate([moving(stretch) for stretch in stretches]) > 0
        measured['slip_angle'] = np.where(in_motion, measured['slip_angle'], np.nan)
    measured = {n: measured[n] for n in compared if np.isfinite(measured.get(n, np.nan)).any()}
    kinematic, at_measured_speed = {}, {}
    if model.has_actuator('steering_angle'):
        ideal = with_changes(before, {'model': SIMPLEST_CAR, **Feed().bypassed()})
        closest = Feed('vx' not in columns, 'steering_angle' not in columns)
        kinematic = free_run(ideal, closest, stretches, ['yaw_rate'])
        if feed.drive_commanded and 'vx' in columns:
            paced = feed._replace(drive_commanded=False)
            at_measured_speed = free_run(after, paced, stretches, ['yaw_rate'])
    rows = sum(map(len, stretches))
    return Validation(
        source,
        len(stretches),
        stretches[0]['time'][0] + np.arange(rows) * stretches[0].period,
        measured,
        free_run(before, feed, stretches, list(measured)),
        free_run(after, feed, stretches, list(measured)),
        at_measured_speed,
        kinematic,
    )


def free_run(
    config: Config, feed: Feed, stretches: list[Stretch], channels: list[str]
) -> dict[str, Array]:
    """One run through each stretch, from its first measured state, fed only the inputs."""
    config = with_changes(config, {**feed.bypassed(), 'rate': 1 / stretches[0].period})
    recorded = np.empty((sum(map(len, stretches)), len(State._fields)))
    slots = iter(recorded)
    for stretch in stretches:
        index = np.arange(stretch.start - history_steps(config), stretch.stop).clip(0)
        table = np.column_stack([values[index] for values in stretch.columns.values()])
        rows = (dict(zip(stretch.columns, row.tolist(), strict=True)) for row in table)
        for state in replay(config, feed, rows, batch=False):
            next(slots)[:] = state
    model, states = make_model(config), State(*recorded.T)
    return {name: observed(model, states, name) for name in channels}
