"""Describing the drive: its kind, sizes, joints and limits, from its declarations and wheels."""

import math
from statistics import fmean

from vehicle_sim.errors import UserError, suggestion
from vehicle_sim.importing.controllers import DIFFERENTIAL, MECANUM, STEERED, DeclaredDrive
from vehicle_sim.importing.description import Description
from vehicle_sim.importing.shapes import Shapes
from vehicle_sim.importing.wheels import Wheel, find_wheels
from vehicle_sim.models import MODELS
from vehicle_sim.parameters.schema import PARAMETERS
from vehicle_sim.parameters.topics import is_topic_key

# In meters. Wheels that are nearer than this along the robot are on one axle, and a wheel that is
# nearer to the center line is on it.
SAME_PLACE = 0.005
_WHEELS = "the URDF's wheels"


def describe_drive(
    description: Description, shapes: Shapes, drives: list[DeclaredDrive]
) -> list[Wheel]:
    """Add the model and its parameters to a description.

    Args:
        description: What is known so far.
        shapes: The robot.
        drives: What its controllers and plug-ins declare, the most trusted first.

    Returns:
        All of its wheels, casters included.

    Raises:
        UserError: The kind of drive or one of its sizes cannot be told, or is not simulated.
    """
    named = _named_joints(shapes, drives)
    all_wheels = find_wheels(shapes, named)
    wheels = [wheel for wheel in all_wheels if not wheel.is_caster]
    for drive in drives:
        description.offer('model', drive.model, drive.source)
    if 'model' not in description:
        _model_from_wheels(description, shapes, wheels)
    model = MODELS[description['model']]
    steered = model.has_actuator('steering_angle')
    if description['model'] == DIFFERENTIAL:
        wheels = _driven(shapes, wheels, named)

    # Gazebo's plug-ins for cars go by the joints, whatever sizes they are given.
    trusted = [drive for drive in drives if drive.is_controller or not steered]
    for drive in trusted:
        description.offer_all(drive.sizes, drive.source)
    if wheels:
        (_describe_car if steered else _describe_robot)(description, wheels)
    for drive in drives:
        if drive not in trusted:
            description.offer_all(drive.sizes, drive.source)
    _require_sizes(description, steered)
    for drive in drives:
        values = {
            name: value
            for name, value in drive.values.items()
            if is_topic_key(name) or model.uses(name)
        }
        if angle := values.get('steering.max_angle'):
            # A tricycle can steer a right angle, and the model only nearly so.
            values['steering.max_angle'] = min(angle, PARAMETERS['steering.max_angle'].high)
        description.offer_all(values, drive.source)
    _describe_limits_of_joints(description, wheels, steered)
    return all_wheels


def _named_joints(shapes: Shapes, drives: list[DeclaredDrive]) -> set[str]:
    urdf = shapes.urdf
    for drive in drives:
        for joint in drive.joints:
            if joint not in urdf.joints:
                raise UserError(
                    f'{drive.source} drives the joint {joint}, which {urdf.path.name} does not '
                    f'have{suggestion(joint, urdf.joints)}'
                )
    return {joint for drive in drives for joint in drive.joints}


def _driven(shapes: Shapes, wheels: list[Wheel], named: set[str]) -> list[Wheel]:
    """The wheels that something commands, or all if nothing says."""
    commanded = shapes.urdf.xml.iterfind('ros2_control/joint[command_interface]')
    names = named or {joint.get('name', '') for joint in commanded}
    # A wheel that mimics a driven one is driven too.
    driven = [w for w in wheels if names & {w.joint.name, w.joint.mimic and w.joint.mimic.joint}]
    return driven or wheels


def _model_from_wheels(description: Description, shapes: Shapes, wheels: list[Wheel]) -> None:
    name, driven = shapes.urdf.path.name, _driven(shapes, wheels, set())
    if any(wheel.swivel for wheel in wheels):
        description.assume('model', STEERED, 'it has steered wheels')
    elif len(driven) == 2 and len(_axles(driven)) == 1:
        description.assume('model', DIFFERENTIAL, 'it has two wheels on one axle')
    elif len(driven) > 2:
        problem = f'{name} has {len(driven)} wheels, and does not say if they skid or are mecanum'
        description.require('model', problem, f'{DIFFERENTIAL} or model={MECANUM}')
    problem = f'{name} has no drive plug-in and no pair of wheels that roll along x'
    description.require('model', f"{problem}, and no controller's file is given", DIFFERENTIAL)


def _axles(wheels: list[Wheel]) -> list[list[Wheel]]:
    """The wheels of each axle from left to right, from the front axle to the rear."""
    axles: list[list[Wheel]] = []
    for wheel in sorted(wheels, key=lambda each: -each.x):
        if axles and axles[-1][0].x - wheel.x < SAME_PLACE:
            axles[-1].append(wheel)
        else:
            axles.append([wheel])
    return [sorted(axle, key=lambda each: -each.y) for axle in axles]


def _describe_robot(description: Description, wheels: list[Wheel]) -> None:
    axles = _axles(wheels)
    front, rear = axles[0], axles[-1]
    if min(len(front), len(rear)) < 2 or any(wheel.swivel for wheel in wheels):
        description.left_out.append('the layout of the wheels, which rest while the robot moves')
        return
    _describe_axle(description, rear, (front[0].x + rear[0].x) / 2)
    if front is rear:
        _name_wheels(description, '', rear)
        return
    description.offer('vehicle.wheelbase', front[0].x - rear[0].x, _WHEELS)
    if description['model'] == DIFFERENTIAL:
        description.offer('vehicle.four_wheels', True, _WHEELS)
        description.assumptions.append(
            'the robot turns just as it is commanded, though skid steering turns less; '
            'vehicle-sim fit finds by how much'
        )
    _name_wheels(description, 'front_', front)
    _name_wheels(description, 'rear_', rear)


def _describe_car(description: Description, wheels: list[Wheel]) -> None:
    steered, fixed = ([w for w in wheels if bool(w.swivel) == kind] for kind in (True, False))
    if not steered:
        return
    if not fixed:
        raise UserError(
            'all wheels of this robot are steered, which is not simulated; for a swerve '
            f'drive, add --set model={MECANUM}'
        )
    front, rear = _axles(steered)[0], _axles(fixed)[-1]
    rear_x = fmean(wheel.x for wheel in fixed)
    if front[0].x < rear_x:
        raise UserError('this robot steers its rear wheels, which needs a model of your own')
    description.offer('vehicle.wheelbase', front[0].x - rear_x, _WHEELS)
    _describe_axle(description, rear, rear_x)
    _name_wheels(description, 'front_', front)
    _name_wheels(description, 'rear_', rear)
    for side, wheel in _by_side(front).items():
        if wheel.swivel:
            description.offer(f'joints.front_{side}_steering', wheel.swivel.name, _WHEELS)


def _describe_axle(description: Description, axle: list[Wheel], offset: float) -> None:
    left, right = axle[0], axle[-1]
    if left is not right:
        description.offer('vehicle.track_width', left.y - right.y, _WHEELS)
    description.offer('vehicle.wheel_radius', left.radius, _WHEELS)
    description.offer('vehicle.axle_offset', offset, _WHEELS)
    if abs(aside := (left.y + right.y) / 2) > SAME_PLACE:
        raise UserError(
            f'{description["frames.base"]} is {abs(aside):.3g} m to the side of the center line '
            'between the wheels; add --set frames.base=LINK with a link on that line'
        )


def _by_side(axle: list[Wheel]) -> dict[str, Wheel]:
    """An axle's outermost wheels. A lone one counts as the left."""
    return {'left': axle[0], 'right': axle[-1]} if len(axle) > 1 else {'left': axle[0]}


def _name_wheels(description: Description, prefix: str, axle: list[Wheel]) -> None:
    for side, wheel in _by_side(axle).items():
        description.offer(f'joints.{prefix}{side}_wheel', wheel.joint.name, _WHEELS)


def _require_sizes(description: Description, steered: bool) -> None:
    problem = "neither the URDF's wheels nor a controller tell the {}"
    if steered:
        description.require('vehicle.wheelbase', problem.format('wheelbase'), 'METERS')
    elif description['model'] == DIFFERENTIAL:
        description.require('vehicle.track_width', problem.format('track'), 'METERS')
    if 'vehicle.wheel_radius' not in description:
        description.assumptions.append(
            "the wheels have a usual radius, since no file tells it; only the joints' states "
            'depend on it, unless you command wheel speeds'
        )


def _describe_limits_of_joints(
    description: Description, wheels: list[Wheel], steered: bool
) -> None:
    """A declared limit and a joint's may both hold, so a joint's only fills a gap."""
    limits: dict[str, float] = {}
    speeds = [wheel.joint.limits.get('velocity', 0) for wheel in wheels]
    if speeds and min(speeds) > 0 and 'vehicle.wheel_radius' in description:
        name = 'drive.max_speed' if steered else 'drive.max_wheel_speed'
        limits[name] = min(speeds) * description['vehicle.wheel_radius']
    front = next((wheel for wheel in wheels if wheel.swivel), None) if steered else None
    if front and front.swivel:
        limits['steering.max_rate'] = front.swivel.limits.get('velocity', 0)
        inner = max(abs(front.swivel.limits.get(end, 0)) for end in ('lower', 'upper'))
        if front.swivel.type == 'revolute' and inner:
            # The inner wheel reaches its stop first, at a larger angle than the center wheel's.
            wheelbase, inner = description['vehicle.wheelbase'], min(inner, math.pi / 2)
            center = math.atan2(wheelbase, wheelbase / math.tan(inner) + abs(front.y))
            limits['steering.max_angle'] = min(center, PARAMETERS['steering.max_angle'].high)
    for name, limit in limits.items():
        # Exporters write a huge number for no limit.
        if name not in description and 0 < limit <= PARAMETERS[name].high:
            description.offer(name, limit, "the limits of the URDF's joints")
    if steered:
        default = PARAMETERS['steering.max_angle'].default
        description.assume('steering.max_angle', default, 'no file limits the steering')
