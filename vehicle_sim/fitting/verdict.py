"""Whether a fit can be trusted, judged on the driving that it did not see."""

import numpy as np

from vehicle_sim.arrays import Array
from vehicle_sim.fitting.result import Fit
from vehicle_sim.fitting.stages import STRAIGHT
from vehicle_sim.fitting.validation import Validation
from vehicle_sim.logs.signals import COMPARISON_SMOOTHING, rms, smoothed

# A run is clearly worse if it misses by this factor more, and by this share of the channel more.
WORSE_FACTOR = 1.25
NEGLIGIBLE = 0.05
# The share of a channel that a good fit misses at most, and that any fit does.
GOOD = 0.3
UNEXPLAINED = 0.7
# These decide where the vehicle goes.
_DECISIVE = ('yaw_rate', 'vx')


def _miss(validation: Validation, run: dict[str, Array], channel: str) -> float:
    """A run's error as a share of the channel, without the noise that no vehicle could match."""
    measured, rows = (
        validation.measured[channel],
        COMPARISON_SMOOTHING / np.diff(validation.time[:2])[0],
    )
    error, size = (smoothed(np.nan_to_num(v), rows) for v in (run[channel] - measured, measured))
    return rms(error) / max(rms(size), STRAIGHT * (channel == 'yaw_rate'), 1e-9)


def _is_clearly_worse(missed: float, other: float) -> bool:
    return missed > max(WORSE_FACTOR * other, other + NEGLIGIBLE)


def _decisive_misses(validation: Validation) -> dict[str, float]:
    return {n: _miss(validation, validation.after, n) for n in _DECISIVE if n in validation.after}


def is_accurate(validation: Validation) -> bool:
    """Whether no other vehicle could be clearly better."""
    return max(_decisive_misses(validation).values()) < NEGLIGIBLE


def why_worse(fit: Fit, rival: Fit) -> str:
    """Nothing, unless the rival is clearly better in one respect and worse in none."""
    own, other = (_decisive_misses(each.validation) for each in (fit, rival))
    if rival.failures or any(_is_clearly_worse(other[name], own[name]) for name in own):
        return ''
    worse = [name for name in own if fit.failures or _is_clearly_worse(own[name], other[name])]
    strays, rival_strays = fit.validation.position_error, rival.validation.position_error
    # Wheels that spin overstate the speed, so the pose may overrule it.
    if not worse or (worse == ['vx'] and (rival_strays or 0) > WORSE_FACTOR * (strays or np.inf)):
        return ''
    name = worse[0]
    return (
        f'{fit.config.model} misses the unseen {name} by {own[name]:.0%}, '
        f'and {rival.config.model} by {other[name]:.0%}'
    )


def objections(validation: Validation) -> tuple[list[str], list[str]]:
    """The reasons for which the fit has failed, and those for which it is doubtful."""
    failures: list[str] = []
    doubts: list[str] = []
    if rms(validation.measured['yaw_rate']) < STRAIGHT:
        doubts.append('the unseen driving has no turns, so it tests little; add --validate LOG')
    for name in validation.measured:
        before, after = (
            _miss(validation, run, name) for run in (validation.before, validation.after)
        )
        if _is_clearly_worse(after, before):
            (failures if name in _DECISIVE else doubts).append(
                f'the unseen {name} is missed by {after:.0%}, and by {before:.0%} before the fit'
            )
        elif name in _DECISIVE and after > GOOD:
            (failures if after > UNEXPLAINED else doubts).append(
                f'the unseen {name} is missed by {after:.0%}; check the channels and the model'
            )
    return failures, doubts
