"""Preparing logs: checking their channels, resampling them to steps, and cutting them at gaps."""

import math
from collections.abc import Container
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.fft import dct, idct
from scipy.ndimage import convolve1d

from vehicle_sim.arrays import Array, true_spans
from vehicle_sim.errors import UserError
from vehicle_sim.fitting.starting import traits_of
from vehicle_sim.logs.channels import COMMANDS, POSE, POSE_INTEGRALS, WHEEL_COMMANDS, WHEEL_SPEEDS
from vehicle_sim.logs.cleaning import add_rates_from_pose, remove_spikes, unwrap_yaw
from vehicle_sim.logs.reader import Log, LogTooShortError
from vehicle_sim.logs.signals import Signal, peak, smoothed
from vehicle_sim.logs.units import check_units_for_fitting
from vehicle_sim.models import make_model
from vehicle_sim.parameters.schema import Config

MAX_STEPS = 1_000_000
# In Hz. A log that is evenly sampled within this range keeps its rate, and others get the default.
OWN_RATE_RANGE = (19, 201)
DEFAULT_RATE = 100.0
# A log is evenly sampled if this share of its intervals are equal.
MIN_EVEN_SHARE = 0.9
# In seconds. No vehicle's response can be seen between samples that are further apart.
MAX_INTERVAL = 0.5
# In seconds: the least driving in a log, and the shortest stretch between two gaps.
MIN_DRIVING = 4.0
MIN_STRETCH = 1.0
# The share of each log's driving that is kept for validation.
HELD_BACK = 0.25
# A vehicle stands below this speed in m/s, or below this share of its top speed ...
STANDSTILL = 0.02
STANDSTILL_SHARE = 0.03
# ... unless it turns faster than this, in rad/s.
TURNING = 0.1
# In seconds. A recorder can find a new publisher this much sooner than the vehicle does.
DISCOVERY_TIME = 0.3
# In m/s²: the acceleration that noise in a measured speed may ask of the tires.
MAX_ACCELERATION_NOISE = 0.1
# Over how many neighboring frequencies the power of a signal is averaged.
SPECTRUM_BINS = 31

# The channels that show the sideways motion.
SIDEWAYS = ('vy', 'slip_angle', 'ay')
# For each measured input, the column that holds it cleaned of noise, to feed a model with.
FED_COLUMNS = {'vx': 'fed_speed', 'steering_angle': 'fed_steering'}
# A gap in these leaves the rest of the log usable.
_OPTIONAL = frozenset({*SIDEWAYS, *POSE, POSE_INTEGRALS['vy']})
_TWIST = ('speed_command', 'yaw_rate_command')
_OF_ALL_VEHICLES = ('vx', 'yaw_rate', *_TWIST, *POSE, *POSE_INTEGRALS.values())
_OF_CARS = ('steering_angle', 'steering_command', 'steering_rate_limit', 'acceleration_limit')


@dataclass(frozen=True, eq=False)
class Stretch:
    """A part of a log that has no gaps, with a row for each step of `period` seconds.

    It spans the rows `start` to `stop` of `columns`. Earlier rows give the commands' history. As
    in a Run, a row's commands are those of the step that ended there.
    """

    columns: dict[str, Array]
    period: float
    start: int
    stop: int
    log: Log

    def __len__(self) -> int:
        return self.stop - self.start

    def __getitem__(self, name: str) -> Array:
        return self.columns[name][self.start : self.stop]

    @property
    def moving(self) -> Any:
        """For each row, whether the vehicle drives or turns."""
        speed = self[speed_column(self.columns)]
        rolling = np.abs(speed) > max(STANDSTILL, STANDSTILL_SHARE * peak(speed))
        return rolling | (np.abs(self['yaw_rate']) > TURNING)

    def without(self, name: str) -> 'Stretch':
        """Return it without one column."""
        return replace(self, columns={n: v for n, v in self.columns.items() if n != name})

    def thinned(self, factor: int) -> 'Stretch':
        """Return it with steps that are `factor` times as long."""
        columns = {name: values[::factor] for name, values in self.columns.items()}
        for name in columns.keys() & COMMANDS:
            later = self.columns[name][1 : (len(columns[name]) - 1) * factor + 1]
            columns[name] = np.append(columns[name][0], later.reshape(-1, factor).mean(axis=1))
        if factor > 1 and 'steering_jumps' in columns:
            columns['steering_jumps'] = 0 * columns['steering_jumps']
        start, stop = self.start // factor, self.stop // factor
        return Stretch(columns, self.period * factor, start, stop, self.log)


def speed_column(columns: Container[str]) -> str:
    """Return the name of the column with the speed: the measured one, or else the command."""
    return 'fed_speed' if 'fed_speed' in columns else 'speed_command'


def joined(stretches: list[Stretch], name: str) -> Array:
    """Return one column of all stretches, end to end. 'speed' means the `speed_column`."""
    column = speed_column(stretches[0].columns) if name == 'speed' else name
    return np.concatenate([stretch[column] for stretch in stretches])


def prepare(
    logs: list[Log], validation_logs: list[Log], config: Config
) -> tuple[list[Stretch], list[Stretch]]:
    """Turn logs into stretches. What is converted or left out is noted in each log.

    Args:
        logs: The driving to fit to.
        validation_logs: Other driving. With none, the end of each log is held back instead.
        config: The vehicle that the fit starts from.

    Returns:
        The stretches to fit to, and those to validate with. All have the same columns.

    Raises:
        UserError: A channel is missing or wrong, or there is too little or too much driving.
    """
    logs, validation_logs = _usable(logs, config), _usable(validation_logs, config)
    _keep_shared_channels(logs + validation_logs, config)
    period = _step_period(logs)
    _check_size(logs + validation_logs, period)
    if not validation_logs:
        parts = [_hold_back(_stretches_of(log, period)) for log in logs]
        return [s for fitted, _ in parts for s in fitted], [s for _, held in parts for s in held]
    for log in validation_logs:
        turning = log.signals['yaw_rate'].values
        if any(np.array_equal(turning, other.signals['yaw_rate'].values) for other in logs):
            raise UserError(f'{log.name} is also fitted to, so it cannot validate the fit')
    return (
        [stretch for log in logs for stretch in _stretches_of(log, period)],
        [stretch for log in validation_logs for stretch in _stretches_of(log, period)],
    )


def _usable(logs: list[Log], config: Config) -> list[Log]:
    """The logs with their channels selected. One that is too short is left out, unless all are."""
    usable, errors = [], []
    for log in logs:
        try:
            _select_channels(log, config)
            if len(logs) > 1:
                _check_size([log], _step_period([log]))
                _stretches_of(log, _step_period([log]))
            usable.append(log)
        except LogTooShortError as error:
            errors.append(error)
            log.notes = [f'{error}; that log is left out']
    if errors and not usable:
        raise errors[0]
    return usable


def _select_channels(log: Log, config: Config) -> None:
    """Leave in the log just the channels that the model needs, cleaned and in SI units."""
    traits, signals = traits_of(config.model), log.signals
    log.check_length()
    unwrap_yaw(log)
    remove_spikes(log)
    speed_is_along_path = 'speed' in signals and 'vx' not in signals
    if speed_is_along_path:
        signals['vx'] = signals.pop('speed')
    add_rates_from_pose(log)
    _require_channels(log, traits.steered)
    check_units_for_fitting(log, traits.steered, config.given.get('vehicle.wheelbase'))
    if log.is_bag:
        _time_out_commands(log, config.command_timeout or math.inf)
    if speed_is_along_path and 'steering_angle' in signals:
        steering = np.nan_to_num(signals['steering_angle'].at(signals['vx'].time))
        signals['vx'] = signals['vx'].scaled(np.array(make_model(config).forward_share(steering)))
    wanted = set(_OF_ALL_VEHICLES)
    wanted.update(_OF_CARS if traits.steered else (*WHEEL_SPEEDS, *WHEEL_COMMANDS))
    if traits.tires:
        wanted.update(SIDEWAYS)
    if 'vy' in signals:
        # Where vy was measured can be fitted, whereas a slip angle may be the body's or a tire's.
        wanted.discard('slip_angle')
    if 'steering_command' in signals or 'speed_command' not in signals:
        wanted.remove('yaw_rate_command')
    log.signals = {name: signal for name, signal in signals.items() if name in wanted}


def _require_channels(log: Log, steered: bool) -> None:
    # A log in which the vehicle only stands has channels of zero, which count as missing.
    only_stands = log.all_zero.keys() & {'vx', 'speed'} and 'vx' not in log.signals

    def need(what: str, options: str, *choices: tuple[str, ...]) -> None:
        if not any(log.signals.keys() >= set(choice) for choice in choices):
            spare = f', out of {", ".join(log.unused):.200}' if log.unused else ''
            error = LogTooShortError if only_stands else UserError
            raise error(f'{log.name} has no {what}; record it, or use {options}{spare}')

    twist = '--column speed_command=COLUMN and --column yaw_rate_command=COLUMN'
    if steered:
        what = "steering angle, nor a robot's commands"
        options = f'--column steering_angle=COLUMN, or {twist}'
        need(what, options, ('steering_angle',), ('steering_command',), _TWIST)
        need('speed other than zero', '--column vx=COLUMN', ('vx',), ('speed_command',))
    else:
        need('commands or wheel speeds', twist, _TWIST, WHEEL_COMMANDS, WHEEL_SPEEDS)
        need('measured speed other than zero, or pose', '--column vx=COLUMN', ('vx',))
    if 'vx' in log.signals and (seconds := np.ptp(log.signals['vx'].time)) < MIN_DRIVING:
        raise _too_short_error(log, seconds)
    need('yaw rate or yaw other than zero', '--column yaw_rate=COLUMN', ('yaw_rate',))
    for name in ('yaw_rate', 'vx', 'steering_angle'):
        if (signal := log.signals.get(name)) and signal.interval > MAX_INTERVAL:
            raise UserError(
                f'{log.name}: {signal.origin} has a sample every {signal.interval:.3g} s, and '
                f'needs one every {MAX_INTERVAL} s; if time is not in seconds, say so, as in '
                '--column "time=time[ms]"'
            )


def _too_short_error(log: Log, seconds: float, cause: str = '') -> LogTooShortError:
    return LogTooShortError(
        f'{log.name} is too short: it has {seconds:.1f} s of unbroken driving, '
        f'and needs {MIN_DRIVING:g} s{cause}'
    )


def _time_out_commands(log: Log, timeout: float) -> None:
    """Let a drive command lapse as the node's does, unless the vehicle plainly drove on."""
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


def _keep_shared_channels(logs: list[Log], config: Config) -> None:
    shared = set.intersection(*(set(log.signals) for log in logs))
    for log in logs:
        if extra := sorted(log.signals.keys() - shared):
            log.note(f'left out, since another log has none: {", ".join(extra)}')
            log.signals = {name: log.signals[name] for name in log.signals if name in shared}
    together = Log(' with '.join(log.name for log in logs), logs[0].signals)
    _require_channels(together, traits_of(config.model).steered)


def _step_period(logs: list[Log]) -> float:
    """That of evenly sampled logs, which then need no resampling, unless it is extreme."""
    intervals = np.concatenate([np.diff(log.signals['yaw_rate'].time) for log in logs])
    usual = float(np.median(intervals))
    is_even = np.mean(np.abs(intervals - usual) < usual / 100) > MIN_EVEN_SHARE
    slowest, fastest = OWN_RATE_RANGE
    return 1 / (round(1 / usual, 1) if is_even and slowest < 1 / usual < fastest else DEFAULT_RATE)


def _check_size(logs: list[Log], period: float) -> None:
    signals = [log.signals['yaw_rate'] for log in logs]
    seconds = sum(np.diff(each.time).clip(max=each.longest_bridge).sum() for each in signals)
    if seconds / period > MAX_STEPS:
        raise UserError(
            f'{seconds:,.0f} s of log at {1 / period:g} Hz is {seconds / period:,.0f} steps; the '
            f'limit is {MAX_STEPS:,}, so use a part of it'
        )


def _stretches_of(log: Log, period: float) -> list[Stretch]:
    clock = log.signals['yaw_rate']
    breaks = np.flatnonzero(np.diff(clock.time) > clock.longest_bridge) + 1
    pieces = [
        part[0] + np.arange(math.floor((part[-1] - part[0]) / period + 0.01) + 1) * period
        for part in np.split(clock.time, breaks)
    ]
    # The row after each piece lies in a gap, and so separates it from the next.
    time = np.concatenate([np.append(piece, piece[-1] + period) for piece in pieces])
    columns = {
        name: signal.held(time, period) if name in COMMANDS else signal.at(time)
        for name, signal in log.signals.items()
    }
    known = np.isfinite(sum(columns[name] for name in columns if name not in _OPTIONAL))
    if not known.any():
        spans = (f'{s.origin} {s.time[0]:.1f} to {s.time[-1]:.1f}' for s in log.signals.values())
        raise UserError(f'{log.name}: its channels share no time: {", ".join(spans):.400}')
    columns['time'] = time - clock.time[0]
    spans_known = true_spans(known)
    stretches = [
        _stretch(log, {name: values[start:stop] for name, values in columns.items()}, period)
        for start, stop in spans_known
        if (stop - start) * period >= MIN_STRETCH
    ]
    if stretches and log.is_bag:
        stretches[0] = replace(stretches[0], start=round(DISCOVERY_TIME / period))
    if len(stretches) > 1:
        log.note(f'gaps cut it into {len(stretches)} stretches')
    driving = sum(stretch.moving.sum() for stretch in stretches) * period
    if driving < MIN_DRIVING:
        gappiest = max(log.signals.keys() - _OPTIONAL, key=lambda n: np.isnan(columns[n]).sum())
        cause = f'; {log.signals[gappiest].origin} has gaps' if len(spans_known) > 1 else ''
        raise _too_short_error(log, driving, cause)
    return stretches


def _stretch(log: Log, columns: dict[str, Array], period: float) -> Stretch:
    if 'vx' in columns:
        columns['fed_speed'] = _smoothed_speed(columns['vx'], log.signals['vx'], period)
    if 'steering_angle' in columns:
        source = log.signals['steering_angle']
        angle = _without_white_noise(columns['steering_angle'], source, period)
        # Real wheels move evenly between samples, so that each move resembles the one before.
        # A simulator's ideal steering jumps.
        moves = np.diff(angle)
        jumps = moves[1:] @ moves[:-1] < moves @ moves / 2
        columns.update(fed_steering=angle, steering_jumps=np.full(len(angle), float(jumps)))
    return Stretch(columns, period, 0, len(columns['time']), log)


def _smoothed_speed(speed: Array, source: Signal, period: float) -> Array:
    """Just smooth enough that following it does not use up the tires' grip."""
    excess = source.noise / source.interval / MAX_ACCELERATION_NOISE
    # Through a Gaussian of n samples, the slope of white noise keeps 0.14 / n³ of its variance.
    seconds = min((0.14 * excess**2) ** (1 / 3) * source.interval, 0.3)
    return smoothed(speed, seconds / period)


def _without_white_noise(values: Array, source: Signal, period: float) -> Array:
    """A Wiener filter. Noise looks like steering that the car ignores, and inflates inertia."""
    spectrum = dct(values, norm='ortho')
    power = convolve1d(spectrum**2, np.full(SPECTRUM_BINS, 1 / SPECTRUM_BINS))
    noise_power = source.noise**2 * max(source.interval / period, 1)
    return values - idct(spectrum * np.minimum(noise_power / (power + 1e-300), 1), norm='ortho')


def _hold_back(stretches: list[Stretch]) -> tuple[list[Stretch], list[Stretch]]:
    """Split one log's stretches into those to fit, and its last driving to validate with."""
    driven = np.cumsum(np.concatenate([stretch.moving for stretch in stretches]))
    rows_to_fit = int(np.searchsorted(driven, (1 - HELD_BACK) * driven[-1]))
    fitted, held = [], []
    for stretch in stretches:
        cut = stretch.start + min(max(rows_to_fit, 0), len(stretch))
        fitted.append(replace(stretch, stop=cut))
        held.append(replace(stretch, start=cut))
        rows_to_fit -= len(stretch)
    shortest = MIN_STRETCH / 2 / stretches[0].period
    return [s for s in fitted if len(s) > shortest], [s for s in held if len(s) > shortest]
