"""Nav2's stock parameters, changed only where they cannot drive the vehicle."""

import math
from collections.abc import Mapping
from typing import Any
from xml.etree import ElementTree

from vehicle_sim.models.base import Model
from vehicle_sim.models.links import footprint
from vehicle_sim.parameters.declaration import flatten
from vehicle_sim.parameters.schema import Config

Sections = dict[str, Any]
Corners = list[tuple[float, float]]

# Planned turns are this much wider than the tightest, so that steering is left for corrections.
TURN_MARGIN = 1.35
# In m/s², sideways in a planned turn. It sets the cruising speed.
CORNERING = 0.6
# In ms. With the stock 20, a busy machine aborts a goal before the planner has even taken it.
SERVER_TIMEOUT = 500
_COSTMAPS = ('local_costmap', 'global_costmap')


def node_parameters(sections: Sections, node: str) -> dict[str, Any]:
    section = sections.setdefault(node, {})
    if node in _COSTMAPS:
        section = section.setdefault(node, {})
    parameters: dict[str, Any] = section.setdefault('ros__parameters', {})
    return parameters


def outline_of(model: Model) -> Corners:
    """The rectangle around the whole body, in base_link."""
    pieces = footprint(model.links, model.state_type())
    rear = min(pose.x - outline.length / 2 for pose, outline in pieces)
    front = max(pose.x + outline.length / 2 for pose, outline in pieces)
    side = max(outline.width / 2 for _, outline in pieces)
    return [(front, side), (rear, side), (rear, -side), (front, -side)]


def start_amcl_at_the_vehicle(sections: Sections, config: Config) -> None:
    """Or nothing starts until someone has drawn a pose in RViz."""
    amcl = node_parameters(sections, 'amcl')
    if not amcl.get('set_initial_pose'):
        start = config.initial
        pose = {'x': start.x, 'y': start.y, 'z': 0.0, 'yaw': start.yaw}
        amcl.update(set_initial_pose=True, initial_pose=pose)


def move_topics(values: dict[str, Any], namespace: str) -> None:
    """The stock file has absolute topics, such as /scan, which a namespace does not move."""
    for key, value in values.items():
        if isinstance(value, dict):
            move_topics(value, namespace)
        elif key.endswith('topic') and str(value).startswith('/'):
            values[key] = namespace + value


def is_for_a_robot(sections: Sections) -> bool:
    """As the stock file is."""
    return any(
        name.endswith('.motion_model') and value == 'DiffDrive'
        for name, value in flatten(sections)
    )


def fit_to_robot(sections: Sections, outline: Corners) -> None:
    if _reach(outline) > node_parameters(sections, 'global_costmap')['robot_radius']:
        _set_footprint(sections, outline)
        controller = node_parameters(sections, 'controller_server')['FollowPath']
        if 'CostCritic' in controller:
            controller['CostCritic']['consider_footprint'] = True


def fit_to_car(
    sections: Sections, config: Config, outline: Corners, trees: Mapping[str, str]
) -> None:
    """`trees` has the paths of behavior trees with no spin, by the navigator's parameter."""
    radius = TURN_MARGIN * config.vehicle.wheelbase / math.tan(config.steering.max_angle)
    limits = config.drive.max_speed, config.drive.max_reverse_speed
    speed = min(filter(None, [math.sqrt(CORNERING * radius), *limits]))
    _set_footprint(sections, outline)
    window = math.ceil(4 * max(radius, _reach(outline)))
    node_parameters(sections, 'local_costmap').update(width=window, height=window)
    navigator = node_parameters(sections, 'bt_navigator')
    navigator.update(trees, default_server_timeout=SERVER_TIMEOUT)

    planners = node_parameters(sections, 'planner_server')
    # Humble names its planners with a slash.
    separator = '/' if '/' in planners['GridBased']['plugin'] else '::'
    planners['GridBased'] = {
        'plugin': f'nav2_smac_planner{separator}SmacPlannerHybrid',
        'motion_model_for_search': 'REEDS_SHEPP',
        'minimum_turning_radius': radius,
        'analytic_expansion_max_length': 5 * radius,
        # Smoothing would cut the turns tighter than the car can follow.
        'smooth_path': False,
    }

    controllers = node_parameters(sections, 'controller_server')
    controllers['FollowPath'] = {
        'plugin': 'nav2_regulated_pure_pursuit_controller::RegulatedPurePursuitController',
        'allow_reversing': True,
        'use_rotate_to_heading': False,
        'desired_linear_vel': speed,
        'lookahead_dist': 0.5 * radius,
        'regulated_linear_scaling_min_radius': 1.5 * radius,
        'regulated_linear_scaling_min_speed': 0.4 * speed,
        'min_approach_linear_velocity': 0.2 * speed,
        'approach_velocity_scaling_dist': radius,
    }
    goal = controllers['general_goal_checker']
    # A car cannot mend its heading on the spot, so both must hold at once.
    goal.update(stateful=False, xy_goal_tolerance=max(goal['xy_goal_tolerance'], 0.2 * radius))

    yaw_rate = TURN_MARGIN * speed / radius
    node_parameters(sections, 'velocity_smoother').update(
        max_velocity=[speed, 0.0, yaw_rate],
        min_velocity=[-speed, 0.0, -yaw_rate],
        # Or a limit on one of the two would change the steering angle.
        scale_velocities=True,
    )


def without_spin(tree: str) -> str:
    """A behavior tree's XML, less the recovery that turns on the spot."""
    root = ElementTree.fromstring(tree)
    for parent in list(root.iter()):
        parent[:] = [child for child in parent if child.tag != 'Spin']
    return ElementTree.tostring(root, encoding='unicode')


def _set_footprint(sections: Sections, outline: Corners) -> None:
    for name in _COSTMAPS:
        costmap = node_parameters(sections, name)
        del costmap['robot_radius']
        costmap['footprint'] = str([[round(float(each), 3) for each in xy] for xy in outline])
        # Nav2 checks the whole footprint only where the inflation says that a wall is near.
        inflation = costmap['inflation_layer']
        inflation['inflation_radius'] = max(inflation['inflation_radius'], 1.2 * _reach(outline))


def _reach(outline: Corners) -> float:
    return max(math.hypot(x, y) for x, y in outline)
