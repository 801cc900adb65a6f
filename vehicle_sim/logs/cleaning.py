"""Cleaning a log's channels in place, and deriving the rates that it lacks from its pose."""

import math
from dataclasses import replace

import numpy as np

from vehicle_sim.logs.channels import COMMANDS, POSE, POSE_INTEGRALS
from vehicle_sim.logs.reader import Log
from vehicle_sim.logs.signals import MIN_SAMPLES, Signal

# In degrees: how far a heading may turn between the two samples across which it wraps.
MAX_TURN_ACROSS_WRAP = 20


def unwrap_yaw(log: Log) -> None:
    """Make the yaw continuous. One that wraps at 360 is converted from degrees."""
    yaw = log.signals.get('yaw')
    if yaw is None:
        return
    if not yaw.unit and np.any(np.abs(np.abs(np.diff(yaw.values)) - 360) < MAX_TURN_ACROSS_WRAP):
        log.note(f'{yaw.origin} wraps at 360, so it is in degrees; converted')
        yaw = replace(yaw.scaled(math.radians(1)), unit='deg')
    # Unwrapped degrees can step by more than π, which must not be taken for wrapping.
    is_in_radians = yaw.unit or math.floor(np.abs(yaw.values).max()) <= 2 * math.pi
    log.signals['yaw'] = yaw.unwrapped() if is_in_radians else yaw


def remove_spikes(log: Log) -> None:
    """Remove the spikes from each measured channel, and count them in a note."""
    counts = []
    for name, signal in log.signals.items():
        if name not in COMMANDS:
            log.signals[name] = cleaned = signal.without_spikes()
            # ax only serves to check how the IMU is mounted.
            if (count := len(signal.time) - len(cleaned.time)) and name != 'ax':
                counts.append(f'{count} of {name}')
    if counts:
        log.note(f'samples left out as spikes: {", ".join(counts)}')


def add_rates_from_pose(log: Log) -> None:
    """Derive a missing yaw rate or speed from the pose, and then a missing sideways speed too.

    Each derived rate comes with its integral, under the name that POSE_INTEGRALS gives. A fit
    compares that, since differencing a pose magnifies its noise.
    """
    signals = log.signals
    has_rates = 'vx' in signals
    if 'yaw_rate' not in signals and 'yaw' in signals:
        signals[POSE_INTEGRALS['yaw_rate']] = signals['yaw']
        signals['yaw_rate'] = signals['yaw'].rate()
        has_rates = False
    if has_rates or not signals.keys() >= {'x', 'y'}:
        return
    time = signals['x'].time
    pose = {n: np.interp(time, signals[n].time, signals[n].values) for n in POSE if n in signals}
    steps = np.diff(pose['x'] + 1j * pose['y'])
    if 'yaw' in pose:
        heading = (pose['yaw'][1:] + pose['yaw'][:-1]) / 2
    else:
        heading = np.angle(np.convolve(steps, np.ones(MIN_SAMPLES - 1), 'same'))
    # The real part is the distance driven forward, and the imaginary part that to the left.
    driven = np.cumsum(np.append(0.0, steps * np.exp(-1j * heading)))
    distances = {'vx': driven.real, 'vy': driven.imag} if 'yaw' in pose else {'vx': driven.real}
    for name, distance in distances.items():
        if distance.any() and name not in signals:
            integral = Signal(time, distance, f'{signals["x"].origin} and y', 'm')
            signals[POSE_INTEGRALS[name]], signals[name] = integral, integral.rate()
