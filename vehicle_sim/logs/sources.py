"""Choosing between the topics or columns that offer the same channel."""

from typing import NamedTuple

import numpy as np

from vehicle_sim.logs.channels import COMMANDS, POSE
from vehicle_sim.logs.sheets import rank_of
from vehicle_sim.logs.signals import Signal, relation

# In correlation: by how much a source must follow the motion better to overrule the names.
CLEARLY_BETTER = 0.05

_COMMAND_SOURCES = (r'(^|/)(drive|cmd_vel|speed|steering_angle|wheel_speeds)$', '')
# Odometry's pose is only the sum of its speeds, and an IMU's yaw has a frame of its own.
_POSE_SOURCES = ('truth|mocap|opti|vicon', '^(?!.*imu|odom|.*[/ ]odom)', 'odom', '')
# The measured rate that each of these must follow.
_EFFECTS = {'speed_command': 'vx', 'yaw_rate_command': 'yaw_rate', 'yaw': 'yaw_rate'}

Offer = dict[str, Signal]


class Source(NamedTuple):
    """The channels that one topic, file or sensor offers."""

    name: str
    signals: dict[str, Signal]


def best_signals(sources: list[Source], selected: dict[str, Signal]) -> dict[str, Signal]:
    """Choose one signal for each channel.

    Measured rates are chosen by their sources' names. So are commands and poses, unless another
    source follows those rates clearly better.

    Args:
        sources: All that the log offers.
        selected: The channels that the user chose, which stay.
    """
    signals = dict(selected)
    for source in sorted(sources, key=lambda each: rank_of(each.name)):
        offered = source.signals.keys() - {*COMMANDS, *POSE} - signals.keys()
        if signals.keys() & {'vx', 'speed'}:
            offered -= {'vx', 'speed'}
        elif 'vx' in offered:
            offered.discard('speed')
        signals.update({name: source.signals[name] for name in offered})
    for group, preferred in ((COMMANDS, _COMMAND_SOURCES), (POSE, _POSE_SOURCES)):
        ranked = sorted(sources, key=lambda each: rank_of(each.name, preferred))
        offers = [{n: s for n, s in each.signals.items() if n in group} for each in ranked]
        signals = _best_offers(offers, signals) | signals
    return signals


def _best_offers(offers: list[Offer], measured: Offer) -> Offer:
    """Take offers whole, since the channels of one topic belong together."""
    # A whole pose comes before a yaw alone.
    offers = sorted(offers, key=lambda offer: 'x' not in offer)
    taken: Offer = {}
    while offers := [each for each in offers if each and not each.keys() & taken.keys()]:
        first = offers[0]
        rivals = [o for o in offers if o.keys() & first.keys() and ('x' in o) == ('x' in first)]
        mismatches = np.array([_mismatch(each, measured) for each in rivals])
        taken |= rivals[np.flatnonzero(mismatches <= mismatches.min() + CLEARLY_BETTER)[0]]
    return taken


def _mismatch(rival: Offer, measured: Offer) -> float:
    """How poorly commands or a pose follow the measured rates. 0 is a perfect match."""
    scores = []
    for name in rival.keys() & _EFFECTS.keys():
        effect = measured.get(_EFFECTS[name], measured.get('speed') if 'speed' in name else None)
        if effect:
            if name in COMMANDS:
                cause = rival[name].held(effect.time, effect.interval)
            else:
                cause = rival[name].unwrapped().rate().at(effect.time)
            correlation, ratio = relation(np.nan_to_num(cause), effect.values, effect.interval)
            # A turn may yet prove to be in degrees, so only a speed is judged by its size too.
            wrong_size = abs(np.log(ratio)) if name == 'speed_command' else 0.0
            scores.append(1 - correlation + wrong_size)
    return float(np.mean(scores)) if scores else np.inf
