"""Changes to Nav2's parameters. The stock ones change only where they cannot drive the vehicle."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from vehicle_sim.environment.outlines import outlines_of
from vehicle_sim.models import make_model
from vehicle_sim.models.base import Model
from vehicle_sim.parameters.schema import Config, Initial

# A parameter file as PyYAML loads it. The functions here change it in place.
Sections = dict[str, Any]
Corners = list[tuple[float, float]]

# Planned turns are this much wider than the tightest, so that steering is left for corrections.
TURN_MARGIN = 1.35
# The lateral acceleration in a planned turn, in m/s². It sets a car's cruising speed.
CORNERING_ACCELERATION = 0.6
# In ms. With the stock 20, a busy machine aborts a goal before the planner has even taken it.
SERVER_TIMEOUT = 1000

_COSTMAPS = ('local_costmap', 'global_costmap')
# From Kilted on, Nav2's bringup_launch.py replaces these words with true or false.
_ZONE_PLACEHOLDERS = ('KEEPOUT_ZONE_ENABLED', 'SPEED_ZONE_ENABLED')


def node_parameters(sections: Sections, node: str) -> dict[str, Any]:
    """Return one node's `ros__parameters`, which are added if the file has none."""
    section = sections.setdefault(f'/{node}' if f'/{node}' in sections else node, {})
    if node in _COSTMAPS:
        section = section.setdefault(node, {})
    parameters: dict[str, Any] = section.setdefault('ros__parameters', {})
    return parameters


def entries(group: dict[str, Any]) -> Iterator[tuple[dict[str, Any], str, Any]]:
    """Yield each key and value at any depth, with the dictionary that holds it."""
    for key, value in list(group.items()):
        yield group, key, value
        if isinstance(value, dict):
            yield from entries(value)


def turn_zones_off(sections: Sections) -> None:
    """Switch off the keepout and speed filters' placeholders, since no mask is served."""
    for group, key, value in entries(sections):
        if value in _ZONE_PLACEHOLDERS:
            group[key] = False


def start_amcl_at(sections: Sections, start: Initial) -> None:
    """Make AMCL start at the vehicle's pose, in place of any pose that the file has."""
    # The file may have it under a wildcard, or with dotted names.
    for group, key, _ in entries(sections):
        if str(key).partition('.')[0] in ('initial_pose', 'set_initial_pose'):
            del group[key]
    pose = {'x': start.x, 'y': start.y, 'z': 0.0, 'yaw': start.yaw}
    node_parameters(sections, 'amcl').update(set_initial_pose=True, initial_pose=pose)


def turns_on_the_spot(sections: Sections) -> bool:
    """Whether MPPI is set up for a differential drive, as it is in the stock file."""
    return any(
        key == 'motion_model' and value in ('DiffDrive', 'diff_drive')
        for _, key, value in entries(sections)
    )


def command_topic(sections: Sections) -> str:
    """Return the topic on which the collision monitor passes Nav2's commands on."""
    topics = (value for _, key, value in entries(sections) if key == 'cmd_vel_out_topic')
    return str(next(topics, 'cmd_vel'))


def adapt_stock(sections: Sections, config: Config, namespace: str) -> None:
    """Adapt Nav2's stock parameters to a vehicle.

    Args:
        sections: The stock file.
        config: The vehicle.
        namespace: Nav2's absolute namespace, or '' for none.
    """
    node_parameters(sections, 'bt_navigator')['default_server_timeout'] = SERVER_TIMEOUT
    model = make_model(config)
    outline, body = _outline_of(model), config.vehicle
    is_car = model.has_actuator('steering_angle')
    is_larger = _reach(outline) > node_parameters(sections, 'global_costmap')['robot_radius']
    if is_car or is_larger or body.radius or body.footprint:
        _set_footprint(sections, outline, float(body.radius))
    if is_car:
        _adapt_to_car(sections, config, _reach(outline))
    _use_all_lidars(sections, config)
    _use_vehicles_names(sections, config, namespace)


def _use_vehicles_names(sections: Sections, config: Config, namespace: str) -> None:
    frames = config.frames
    new_frames = {
        'base_link': frames.base,
        'base_footprint': frames.base,
        'odom': frames.odom,
        'map': frames.map,
    }
    if config.topic('odom') != 'odom':
        node_parameters(sections, 'controller_server').setdefault('odom_topic', 'odom')
    for group, key, value in entries(sections):
        if key.endswith(('frame', 'frame_id')):
            group[key] = new_frames.get(value, value)
        elif key.endswith('topic') and isinstance(value, str):
            own = value.lstrip('/')
            topic = config.topic(own) if own != 'cmd_vel' else own
            # Up to Jazzy the stock file has absolute topics, which a namespace does not move. A
            # costmap would look for a relative one under its own name.
            is_absolute = value.startswith('/') and not topic.startswith('/')
            group[key] = f'{namespace}/{topic}' if is_absolute else topic


def _use_all_lidars(sections: Sections, config: Config) -> None:
    """Give each user of the stock `scan` one source per lidar. AMCL can take only the first."""
    lidars = config.all_lidars
    if not lidars:
        return
    node_parameters(sections, 'amcl')['scan_topic'] = next(iter(lidars))
    highest = config.frames.base_height + max(lidar.z for lidar in lidars.values())
    for group, key, value in entries(sections):
        if key == 'observation_sources' and 'scan' in group:
            group[key] = ' '.join(lidars) if isinstance(value, str) else list(lidars)
            source = group.pop('scan')
            for name in lidars:
                group[name] = {**source, 'topic': source['topic'].replace('scan', name)}
    # The costmaps drop the points of a lidar that is above their heights, without a word.
    for group, key, value in entries(sections):
        if key == 'max_obstacle_height':
            group[key] = max(value, 1.2 * highest)
        elif key == 'z_resolution':
            group[key] = max(value, 1.2 * highest / group['z_voxels'])


def _outline_of(model: Model) -> Corners:
    """The body's outline in base_link. For several bodies, it is the rectangle around them."""
    first, *others = shapes = outlines_of(model, model.state_type())
    if not others:
        return [(corner.real, corner.imag) for corner in first.boundary().tolist()]
    corners = np.concatenate([shape.boundary() for shape in shapes])
    rear, front, side = corners.real.min(), corners.real.max(), np.abs(corners.imag).max()
    return [(front, side), (rear, side), (rear, -side), (front, -side)]


def _reach(outline: Corners) -> float:
    return max(math.hypot(x, y) for x, y in outline)


def _set_footprint(sections: Sections, outline: Corners, radius: float) -> None:
    """Give the costmaps a round robot's radius, or else the outline."""
    for name in _COSTMAPS:
        costmap = node_parameters(sections, name)
        if radius:
            costmap['robot_radius'] = radius
        else:
            del costmap['robot_radius']
            costmap['footprint'] = str([[round(float(each), 3) for each in xy] for xy in outline])
        # Nav2 checks the whole footprint only where the inflation says that a wall is near.
        inflation = costmap['inflation_layer']
        inflation['inflation_radius'] = max(inflation['inflation_radius'], 1.2 * _reach(outline))
    for group, key, _ in entries(node_parameters(sections, 'controller_server')):
        if key == 'consider_footprint':
            group[key] = not radius


def _adapt_to_car(sections: Sections, config: Config, reach: float) -> None:
    radius = TURN_MARGIN * config.vehicle.wheelbase / math.tan(config.steering.max_angle)
    limits = config.drive.max_speed, config.drive.max_reverse_speed
    # A limit of 0 means that there is none.
    speed = min(filter(None, [math.sqrt(CORNERING_ACCELERATION * radius), *limits]))
    window = math.ceil(4 * max(radius, reach))
    node_parameters(sections, 'local_costmap').update(width=window, height=window)

    planners = node_parameters(sections, 'planner_server')
    # Humble names its planners with a slash.
    separator = '/' if '/' in planners['GridBased']['plugin'] else '::'
    planners['GridBased'] = {
        'plugin': f'nav2_smac_planner{separator}SmacPlannerHybrid',
        'motion_model_for_search': 'REEDS_SHEPP',
        'minimum_turning_radius': radius,
        'analytic_expansion_max_length': 5 * radius,
        # The default of 20 m suits a full-size car. Filling it takes most of Nav2's start.
        'lookup_table_size': min(8 * radius, 20.0),
        # Smoothing would cut the turns tighter than the car can follow.
        'smooth_path': False,
    }
    _use_pure_pursuit(node_parameters(sections, 'controller_server'), radius, speed, window)
    yaw_rate = TURN_MARGIN * speed / radius
    node_parameters(sections, 'velocity_smoother').update(
        max_velocity=[speed, 0.0, yaw_rate],
        min_velocity=[-speed, 0.0, -yaw_rate],
        # Limiting only one of speed and yaw rate would change the steering angle.
        scale_velocities=True,
    )


def _use_pure_pursuit(server: dict[str, Any], radius: float, speed: float, window: int) -> None:
    """Set up the controller server for turns of `radius`, in a local costmap `window` m wide."""
    controller = server['FollowPath'] = {
        'plugin': 'nav2_regulated_pure_pursuit_controller::RegulatedPurePursuitController',
        'allow_reversing': True,
        'use_rotate_to_heading': False,
        'lookahead_dist': 0.5 * radius,
        'regulated_linear_scaling_min_radius': 1.5 * radius,
        'regulated_linear_scaling_min_speed': 0.4 * speed,
        'min_approach_linear_velocity': 0.2 * speed,
        'approach_velocity_scaling_dist': radius,
    }
    goal_checker = server['general_goal_checker']
    tolerance = max(goal_checker['xy_goal_tolerance'], 0.2 * radius)
    # A car cannot correct its heading on the spot, so position and heading must hold at once.
    goal_checker.update(stateful=False, xy_goal_tolerance=tolerance)
    if 'PathHandler' not in server:
        controller['desired_linear_vel'] = speed
        return
    # From Lyrical on, a path handler cuts the path for the controller: at a change of direction
    # only if told to, and after 2 m, which is less than a large car looks ahead.
    controller.update(max_linear_vel=speed, min_linear_vel=-speed)
    server['PathHandler'].update(
        enforce_path_inversion=True, inversion_xy_tolerance=tolerance, prune_distance=window / 2
    )
    goal_checker['path_length_tolerance'] = 4 * tolerance
