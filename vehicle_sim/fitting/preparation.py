"""Giving a log the channels that a model needs, free of spikes and in SI units."""

import math
from dataclasses import replace

import numpy as np

from vehicle_sim.errors import UserError
from vehicle_sim.fitting.coverage import coverage
from vehicle_sim.fitting.stretches import POSED, SIDEWAYS, STANDSTILL, TURNING
from vehicle_sim.logs.channels import POSE, WHEEL_COMMANDS, WHEEL_SPEEDS
from vehicle_sim.logs.cleaning import add_rates_from_pose, remove_spikes, unwrap_yaw
from vehicle_sim.logs.reader import Log
from vehicle_sim.logs.units import check_units_for_fitting
from vehicle_sim.models import make_model
from vehicle_sim.parameters.schema import Config

# In seconds. No vehicle's response can be seen between samples this far apart.
MAX_INTERVAL = 0.5

_TWIST = ('speed_command', 'yaw_rate_command')
_SHARED = ('vx', 'yaw_rate', *_TWIST, *POSE, *POSED.values())
_OF_CARS = ('steering_angle', 'steering_command', 'steering_rate_limit', 'acceleration_limit')


def prepare(log: Log, config: Config) -> None:
    """Leave in the log just the channels to use, or say which is missing."""
    covered, signals = coverage(config.model), log.signals
    log.check_length()
    unwrap_yaw(log)
    remove_spikes(log)
    along_path = 'speed' in signals and 'vx' not in signals
    if along_path:
        signals['vx'] = signals.pop('speed')
    add_rates_from_pose(log)
    _require(log, covered.steered)
    check_units_for_fitting(log, covered.steered, config.given.get('vehicle.wheelbase'))
    if log.is_bag:
        _time_out_commands(log, config.command_timeout or math.inf)
    if along_path and 'steering_angle' in signals:
        steering = np.nan_to_num(signals['steering_angle'].at(signals['vx'].time))
        signals['vx'] = signals['vx'].scaled(np.array(make_model(config).forward_share(steering)))
    wanted = {*_SHARED, *(_OF_CARS if covered.steered else (*WHEEL_SPEEDS, *WHEEL_COMMANDS))}
    wanted.update(SIDEWAYS if covered.tires else ())
    if 'vy' in signals:
        # Its place is fitted, whereas a column of slip may be the body's or a tire's.
        wanted.discard('slip_angle')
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
    _require(together, coverage(config.model).steered)


def _require(log: Log, steered: bool) -> None:
    def need(what: str, options: str, *choices: tuple[str, ...]) -> None:
        if not any(log.signals.keys() >= set(choice) for choice in choices):
            spare = f', out of {", ".join(log.unused):.200}' if log.unused else ''
            raise UserError(f'{log.name} has no {what}; record it, or use {options}{spare}')

    twist = '--column speed_command=COLUMN and --column yaw_rate_command=COLUMN'
    if steered:
        what = "steering angle, nor a robot's commands"
        options = f'--column steering_angle=COLUMN, or {twist}'
        need(what, options, ('steering_angle',), ('steering_command',), _TWIST)
        need('speed other than zero', '--column vx=COLUMN', ('vx',), ('speed_command',))
    else:
        need('commands or wheel speeds', twist, _TWIST, WHEEL_COMMANDS, WHEEL_SPEEDS)
        need('measured speed other than zero, or pose', '--column vx=COLUMN', ('vx',))
    need('yaw rate or yaw other than zero', '--column yaw_rate=COLUMN', ('yaw_rate',))
    for name in ('yaw_rate', 'vx', 'steering_angle'):
        if (signal := log.signals.get(name)) and signal.interval > MAX_INTERVAL:
            raise UserError(
                f'{log.name}: {signal.origin} has a sample every {signal.interval:.3g} s, and '
                f'needs one every {MAX_INTERVAL} s; if time is not in seconds, say so, as in '
                '--column "time=time[ms]"'
            )


def _time_out_commands(log: Log, timeout: float) -> None:
    """A drive command lapses as the node's does, unless the vehicle plainly drove on."""
    signals, clock = log.signals, log.signals['yaw_rate']
    names = signals.keys() & {*_TWIST, *WHEEL_COMMANDS}
    lapsing = {name: replace(signals[name], lifetime=timeout) for name in names}
    lapsed = np.zeros(len(clock.time), bool)
    for name in names:
        held, expiring = (s[name].held(clock.time, clock.interval) for s in (signals, lapsing))
        lapsed |= np.isnan(expiring) & (np.abs(held) > 0)
    speed = signals['vx'].at(clock.time) if 'vx' in signals else 0.0
    in_motion = (np.abs(speed) > STANDSTILL) | (np.abs(clock.values) > TURNING)
    if (lapsed & in_motion).sum() > (lapsed & ~in_motion).sum():
        log.note(
            f'the vehicle drove on for over {timeout:g} s with no new command, so each is held '
            'until the next; set command_timeout to 0 for the node to do the same'
        )
    else:
        signals.update(lapsing)
