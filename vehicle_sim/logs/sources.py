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
_EFFECTS = {'speed_command': 'vx', 'yaw_rate_command': 'yaw_rate', 'yaw': 'yaw_rate'}


class Source(NamedTuple):
    name: str
    signals: dict[str, Signal]


def best_signals(sources: list[Source], named: dict[str, Signal]) -> dict[str, Signal]:
    """Measured rates go by their sources' names. Commands and poses must also follow those."""
    signals = dict(named)
    for source in sorted(sources, key=lambda each: rank_of(each.name)):
        offered = source.signals.keys() - {*COMMANDS, *POSE} - signals.keys()
        if signals.keys() & {'vx', 'speed'}:
            offered -= {'vx', 'speed'}
        elif 'vx' in offered:
            offered.discard('speed')
        signals.update({name: source.signals[name] for name in offered})
    for group, preferred in ((COMMANDS, _COMMAND_SOURCES), (POSE, _POSE_SOURCES)):
        ranked = sorted(sources, key=lambda each: rank_of(each.name, preferred))
        rivals = [{n: s for n, s in each.signals.items() if n in group} for each in ranked]
        rivals.sort(key=lambda rival: 'x' not in rival)
        taken: dict[str, Signal] = {}
        while rivals := [each for each in rivals if each and not each.keys() & taken.keys()]:
            # The channels of one topic belong together.
            alike = [each for each in rivals if each.keys() & rivals[0].keys()]
            alike = [each for each in alike if ('x' in each) == ('x' in rivals[0])]
            scores = [_mismatch(each, signals) for each in alike]
            taken |= alike[np.flatnonzero(np.array(scores) <= min(scores) + CLEARLY_BETTER)[0]]
        signals = taken | signals
    return signals


def _mismatch(rival: dict[str, Signal], measured: dict[str, Signal]) -> float:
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
            scores.append(1 - correlation + abs(np.log(ratio)) * (name == 'speed_command'))
    return float(np.mean(scores)) if scores else np.inf
