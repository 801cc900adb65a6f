"""Giving a log the channels that a model needs, free of spikes and in SI units."""

from dataclasses import replace

import numpy as np

from vehicle_sim.errors import UserError
from vehicle_sim.fitting.plausibility import check_units_and_signs
from vehicle_sim.formats.logs.channels import COMMANDS, WHEEL_COMMANDS, WHEEL_SPEEDS
from vehicle_sim.formats.logs.reader import Log
from vehicle_sim.formats.logs.signals import Signal
from vehicle_sim.models import make_model
from vehicle_sim.models.base import Model
from vehicle_sim.parameters.schema import Config

# In seconds. No vehicle's response can be seen between samples this far apart.
MAX_INTERVAL = 0.5

_SHARED = ('vx', 'yaw_rate', 'speed_command', 'yaw_rate_command')
_OF_CARS = ('steering_angle', 'steering_command', 'steering_rate_limit', 'acceleration_limit')


def prepare(log: Log, config: Config) -> None:
    """Leave in the log just the channels to use, or say which is missing."""
    model, signals = make_model(config), log.signals
    _check_intervals(log)
    _unwrap_yaw(log)
    _remove_spikes(log)
    if 'vx' not in signals and 'speed' not in signals and {'x', 'y'} <= signals.keys():
        _speed_from_pose(log)
    if 'yaw_rate' not in signals and 'yaw' in signals:
        signals['yaw_rate'] = signals.pop('yaw').rate()
    along_path = 'speed' in signals
    if along_path:
        signals['vx'] = signals.pop('speed')
    _require(log, model)
    check_units_and_signs(log, config)
    if along_path and 'steering_angle' in signals:
        speed = signals['vx']
        steering = np.nan_to_num(signals['steering_angle'].at(speed.time))
        signals['vx'] = replace(
            speed, values=np.asarray(speed.values * model.forward_share(steering))
        )
    wanted = {
        *_SHARED,
        *(_OF_CARS if model.has_actuator('steering_angle') else (*WHEEL_SPEEDS, *WHEEL_COMMANDS)),
    }
    if model.states:
        wanted |= {'vy', 'slip_angle', 'ay'}
    if 'steering_command' in signals or 'speed_command' not in signals:
        wanted.remove('yaw_rate_command')
    log.signals = {name: signal for name, signal in signals.items() if name in wanted}


def keep_shared_channels(logs: list[Log], config: Config) -> None:
    """One fit compares the same channels everywhere."""
    shared = set.intersection(*(set(log.signals) for log in logs))
    for log in logs:
        if extra := sorted(log.signals.keys() - shared):
            log.note(f'left out, since another log has none: {", ".join(extra)}')
            log.signals = {name: log.signals[name] for name in log.signals if name in shared}
    together = Log(' with '.join(log.name for log in logs), logs[0].signals)
    _require(together, make_model(config))


def _require(log: Log, model: Model) -> None:
    def need(what: str, channel: str, *choices: tuple[str, ...]) -> None:
        if not any(log.signals.keys() >= set(choice) for choice in choices):
            spare = ', '.join(dict.fromkeys(log.unused))
            raise UserError(
                f'{log.name} has no {what}; record it, or name it with --column {channel}=COLUMN'
                + (f', out of {spare:.200}' if spare else '')
            )

    twist = 'speed_command', 'yaw_rate_command'
    if model.has_actuator('steering_angle'):
        steering = ('steering_angle',), ('steering_command',), twist
        need('steering angle', 'steering_angle', *steering)
        need('speed other than zero', 'vx', ('vx',), ('speed_command',))
    else:
        need('commands or wheel speeds', 'yaw_rate_command', twist, WHEEL_COMMANDS, WHEEL_SPEEDS)
        need('measured speed other than zero', 'vx', ('vx',))
    need('yaw rate or yaw other than zero', 'yaw_rate', ('yaw_rate',))


def _check_intervals(log: Log) -> None:
    for name in ('yaw_rate', 'vx', 'speed', 'steering_angle'):
        signal = log.signals.get(name)
        if signal and signal.interval > MAX_INTERVAL:
            raise UserError(
                f'{log.name}: {signal.origin} has a sample every {signal.interval:.3g} s, and '
                f'needs one every {MAX_INTERVAL} s; if time is not in seconds, say so, as in '
                '--column "time=time[ms]"'
            )


def _unwrap_yaw(log: Log) -> None:
    yaw = log.signals.get('yaw')
    if yaw is None:
        return
    steps = np.abs(np.diff(yaw.values))
    wraps_at_360 = np.any(np.abs(steps - 360) < 20) and np.abs(yaw.values).max() <= 360
    if wraps_at_360:
        log.note(f'{yaw.origin} wraps at 360, so it is in degrees; converted')
        yaw = yaw.scaled(np.pi / 180)
    # Unwrapped degrees can step by more than π, which must not be taken for wrapping.
    if np.abs(yaw.values).max() < 2 * np.pi + 0.01:
        yaw = replace(yaw, values=np.unwrap(yaw.values))
    log.signals['yaw'] = yaw


def _remove_spikes(log: Log) -> None:
    found = []
    for name, signal in log.signals.items():
        if name not in COMMANDS:
            log.signals[name] = cleaned = signal.without_spikes()
            if (count := len(signal.time) - len(cleaned.time)) and name != 'ax':
                found.append(f'{count} of {name}')
    if found:
        log.note(f'samples left out as spikes: {", ".join(found)}')


def _speed_from_pose(log: Log) -> None:
    east, north = log.signals['x'].rate(), log.signals['y'].rate()
    northward = north.at(east.time)
    if 'yaw' in log.signals:
        yaw = log.signals['yaw'].at(east.time)
        forward = east.values * np.cos(yaw) + northward * np.sin(yaw)
    else:
        forward = np.hypot(east.values, northward)
    known = np.isfinite(forward)
    if known.sum() > 2:
        log.signals['vx'] = Signal(east.time[known], forward[known], f'{east.origin} and y')
