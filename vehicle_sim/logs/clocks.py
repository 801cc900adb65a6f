"""Putting a bag's topics on one clock, by when the recorder received them."""

import math
from collections.abc import Iterator

import numpy as np
from scipy.ndimage import percentile_filter

from vehicle_sim.arrays import Array
from vehicle_sim.logs.sheets import Sheet, check_order, rank_of

# In seconds. Stamps that agree with the arrivals this well are taken as they are.
SAME_CLOCK = 0.015
# Stamps that wander from the arrivals by more are of a clock that runs at another pace.
SAME_PACE = 0.25
# Over how many commands a controller's even beat is looked for.
BEATS = 51


def put_on_one_clock(sheets: list[Sheet], period: float) -> Iterator[str]:
    """Set each sheet's time, and give a note on each that had another clock.

    Stamps give the spacing of a topic's messages, and arrivals its place among the other topics.
    `period` is the step of the simulator that may have written the bag.
    """
    stamped = [s for s in sheets if not s.holds_commands and np.ptp(s.read('stamp')) > 0]
    if not stamped:
        for sheet in sheets:
            sheet.time = sheet.read('received')
        return
    clock = min(stamped, key=lambda sheet: rank_of(sheet.source))
    arrivals, stamps = clock.read('received'), clock.read('stamp')
    step = float(np.median(np.diff(stamps)))
    for sheet in sheets:
        received, own = sheet.read('received'), sheet.read('stamp')
        placed = np.interp(received, arrivals, stamps)
        if sheet.holds_commands and 0 < step < 1.01 * period:
            placed = _answered_steps(received, stamped, clock, step)
        # Beyond the clock's ends, time passes as it did for the recorder.
        sheet.time = placed = placed + received - received.clip(arrivals[0], arrivals[-1])
        offset = float(np.median(own - placed))
        if np.ptp(own) > 0 and np.median(np.abs(own - placed - offset)) < SAME_PACE:
            apart = abs(offset) > SAME_CLOCK
            sheet.time = np.where(own > 0, own - offset * apart, placed)
            if apart:
                yield (
                    f'judging by when messages arrived, the clock of {clock.name} is '
                    f'{abs(offset):.3f} s {"behind" if offset > 0 else "ahead of"} that of '
                    f'{sheet.name}; that offset is taken off'
                )
        check_order(sheet)


def _answered_steps(received: Array, stamped: list[Sheet], clock: Sheet, period: float) -> Array:
    """For each command, the stamp of the last state before it: a simulator applies it there."""
    steps, arrivals = clock.read('stamp'), clock.read('received')
    cycle = np.median(np.diff(arrivals))
    burst = [arrivals]
    for sheet in stamped:
        own = np.interp(steps, sheet.read('stamp'), sheet.read('received'), np.nan, np.nan)
        # A slower topic, or one that lags by a step or more, comes from somewhere else.
        each_step = round(np.median(np.diff(sheet.read('stamp'))) / period) <= 1
        if each_step and np.median(np.nan_to_num(np.abs(own - arrivals), nan=np.inf)) < cycle:
            burst.append(own)
    # In real time a step's first message marks it. In lockstep, that message overtakes the command
    # that set the step off.
    real_time = math.isclose(np.ptp(steps), np.ptp(arrivals), rel_tol=0.02)
    edges = np.maximum.accumulate((np.nanmin if real_time else np.nanmax)(burst, axis=0))
    stamps = steps[np.maximum(np.searchsorted(edges, received, 'right') - 1, 0)]
    if len(stamps) < BEATS:
        return stamps
    # In lockstep the next state races the command to the recorder. An even beat shows who lost.
    beat = np.arange(len(stamps)) * round(np.ptp(stamps) / len(stamps) / period) * period
    even = percentile_filter(stamps - beat, 10, BEATS, mode='nearest') + beat
    return np.where(np.abs(stamps - even - period) < period / 10, even, stamps)
