"""Putting a bag's topics on one clock, by when the recorder received their messages."""

import math
from typing import NamedTuple

import numpy as np
from scipy.ndimage import percentile_filter

from vehicle_sim.arrays import Array
from vehicle_sim.logs.sheets import Sheet, check_order, rank_of

# In seconds. A smaller offset between a topic's stamps and the common clock is left alone.
MIN_CLOCK_OFFSET = 0.015
# In seconds. Stamps that wander further from the arrivals do not tell when a message was made.
MAX_STAMP_WANDER = 0.25
# Over how many commands a controller's even rhythm is looked for.
RHYTHM_COMMANDS = 51


class _Timing(NamedTuple):
    """When the messages of a topic arrived, and their stamps, both in seconds."""

    received: Array
    stamps: Array


def put_on_one_clock(sheets: list[Sheet], period: float) -> list[str]:
    """Set each sheet's time.

    Stamps give the spacing of a topic's messages, and arrivals its place among the other topics.

    Args:
        sheets: The topics of one bag.
        period: The step of the simulator that may have written the bag, in seconds.

    Returns:
        A note on each topic whose stamps were shifted or could not be used.
    """
    stamps = {sheet: _fresh_stamps(sheet) for sheet in sheets}
    sensors = {
        sheet: _Timing(sheet.read('received')[np.isfinite(own)], own[np.isfinite(own)])
        for sheet, own in stamps.items()
        if not sheet.holds_commands and np.isfinite(own).sum() > 1
    }
    if not sensors:
        for sheet in sheets:
            sheet.time = sheet.read('received')
        return []
    reference = min(sensors, key=lambda sheet: rank_of(sheet.source))
    clock, notes = sensors[reference], []
    step = float(np.median(np.diff(clock.stamps)))
    for sheet in sheets:
        received, own = sheet.read('received'), stamps[sheet]
        by_arrival = np.interp(received, clock.received, clock.stamps)
        if sheet.holds_commands and 0 < step < 1.01 * period:
            by_arrival = _answered_steps(received, list(sensors.values()), clock, step)
        # Beyond the clock's ends, time passes as it did for the recorder.
        by_arrival = by_arrival + received - received.clip(clock.received[0], clock.received[-1])
        sheet.time = by_arrival
        offsets = (own - by_arrival)[np.isfinite(own)]
        offset = float(np.median(offsets)) if offsets.size else 0.0
        if offsets.size and np.median(np.abs(offsets - offset)) < MAX_STAMP_WANDER:
            is_shifted = abs(offset) > MIN_CLOCK_OFFSET
            sheet.time = np.where(own > 0, own - offset if is_shifted else own, by_arrival)
            if is_shifted:
                notes.append(
                    f'judging by when messages arrived, the clock of {reference.name} is '
                    f'{abs(offset):.3f} s {"behind" if offset > 0 else "ahead of"} that of '
                    f'{sheet.name}; that offset is taken off'
                )
        written = sheet.read('stamp')
        stale = np.isnan(own) & (written > 0) & (np.abs(written - sheet.time) > MAX_STAMP_WANDER)
        if stale.any():
            notes.append(
                f'{stale.sum():,} messages of {sheet.name} repeat an old stamp, so they are timed '
                'by their arrival'
            )
        check_order(sheet)
    return notes


def _fresh_stamps(sheet: Sheet) -> Array:
    """The stamps, with NaN for one that is sent again and again, as a multiplexer may do."""
    stamps, received = sheet.read('stamp'), sheet.read('received')
    _, first, which, counts = np.unique(
        stamps, return_index=True, return_inverse=True, return_counts=True
    )
    if len(counts) == 1:
        return np.full(len(stamps), np.nan)
    # A simulator that was reset repeats every stamp, and `check_order` is to report that.
    is_frequent = counts[which] > 2 * np.median(counts)
    is_late = received - received[first][which] > MAX_STAMP_WANDER
    return np.where(np.isin(which, which[is_frequent & is_late]), np.nan, stamps)


def _answered_steps(received: Array, sensors: list[_Timing], clock: _Timing, step: float) -> Array:
    """For each command, the stamp of the last state before it: a simulator applies it there."""
    usual_interval = np.median(np.diff(clock.received))
    # When each step's messages arrived, for all topics that the simulator sends with every step.
    step_arrivals = [clock.received]
    for sensor in sensors:
        arrivals = np.interp(clock.stamps, sensor.stamps, sensor.received, np.nan, np.nan)
        lateness = np.nan_to_num(np.abs(arrivals - clock.received), nan=np.inf)
        comes_each_step = round(np.median(np.diff(sensor.stamps)) / step) <= 1
        if comes_each_step and np.median(lateness) < usual_interval:
            step_arrivals.append(arrivals)
    # In real time a step's first message marks it. In lockstep, that message overtakes the command
    # that set the step off, so the last one marks it.
    real_time = math.isclose(np.ptp(clock.stamps), np.ptp(clock.received), rel_tol=0.02)
    edges = np.maximum.accumulate((np.nanmin if real_time else np.nanmax)(step_arrivals, axis=0))
    stamps = clock.stamps[np.maximum(np.searchsorted(edges, received, 'right') - 1, 0)]
    if len(stamps) < RHYTHM_COMMANDS:
        return stamps
    # In lockstep the next state can reach the recorder before the command that it answers. Such a
    # command falls one step behind the controller's even rhythm, and is moved back onto it.
    rhythm = np.arange(len(stamps)) * round(np.ptp(stamps) / len(stamps) / step) * step
    even = percentile_filter(stamps - rhythm, 10, RHYTHM_COMMANDS, mode='nearest') + rhythm
    return np.where(np.abs(stamps - even - step) < step / 10, even, stamps)
