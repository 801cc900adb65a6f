"""The parameters topics.NAME, each of which gives one of the node's topics another name."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from vehicle_sim.errors import UserError, suggestion
from vehicle_sim.parameters.declaration import Parameter

TOPICS = 'topics.'
# The topics that each vehicle may have. Each further lidar adds one.
VEHICLE_TOPICS = (
    *('cmd_vel', 'drive', 'speed', 'acceleration', 'throttle', 'steering_angle', 'steering_rate'),
    *('wheel_speeds', 'initialpose', 'odom', 'ground_truth', 'drive_state', 'joint_states'),
    *('imu/data', 'gnss/fix', 'scan', 'collision', 'robot_description', 'markers'),
    *('lap_count', 'lap_time'),
)
# The topics that all vehicles share.
WORLD_TOPICS = ('map', 'world_markers')

_TOPIC = Parameter(
    '',
    'Another name for this topic.',
    pattern=r'(?a)(?=.{1,200}$)/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*',
    pattern_in_words="a topic's name, such as diff_cont/cmd_vel",
)


def is_topic_key(key: str) -> bool:
    """Whether a key is topics.NAME. A longer one is another node's, such as twist_mux's."""
    return key.lower().startswith(TOPICS) and key.count('.') == 1


def topic_parameter(key: str) -> Parameter:
    """Return the declaration of a key topics.NAME."""
    return replace(_TOPIC, per_vehicle=key.lower().removeprefix(TOPICS) not in WORLD_TOPICS)


def check_topics(given: Mapping[str, Any], lidars: Collection[str]) -> None:
    """Raise a UserError for a topic that the node lacks, or for two topics of one name.

    Args:
        given: One vehicle's values, by dotted name.
        lidars: The names of its further lidars.
    """
    for name in lidars:
        if name.lower() in (*VEHICLE_TOPICS, *WORLD_TOPICS):
            raise UserError(f'lidars.{name} is named like one of our topics; give it another name')
    names = {name.lower(): name for name in (*VEHICLE_TOPICS, *WORLD_TOPICS, *lidars)}
    renamed = {key.removeprefix(TOPICS): given[key] for key in given if is_topic_key(key)}
    for own, new in renamed.items():
        if own not in names:
            hint = suggestion(own, names) or f'; they are {", ".join(names)}'
            raise UserError(f'{TOPICS}{own} is not one of our topics{hint}')
        for other, name in (names | renamed).items():
            if other != own and name.lstrip('/') == new.lstrip('/'):
                raise UserError(
                    f'{TOPICS}{own} is {new!r}, which is taken; give {TOPICS}{other} another name'
                )
