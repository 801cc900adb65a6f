"""One vehicle's transforms."""

from builtin_interfaces.msg import Time
from geometry_msgs.msg import TransformStamped
from std_msgs.msg import Header

from vehicle_sim.models.appearance import cg_position
from vehicle_sim.ros.frames import PlanarPose, set_yaw, set_yaw_then_pitch
from vehicle_sim.ros.member import Member


def make_transform(
    stamp: Time, parent: str, child: str, position: tuple[float, ...] = (0.0, 0.0, 0.0)
) -> TransformStamped:
    message = TransformStamped(header=Header(stamp=stamp, frame_id=parent), child_frame_id=child)
    translation = message.transform.translation
    translation.x, translation.y, translation.z = map(float, position)
    return message


class Transforms:
    """`each_step` and `wheels` hold the messages that are switched on; `update*` fills them."""

    def __init__(self, member: Member, stamp: Time) -> None:
        self._member = member
        frames, model = member.frames, member.vehicle.model
        switches, radius = model.config.publish, model.config.vehicle.wheel_radius
        self._odom = make_transform(stamp, frames.map, frames.odom)
        self._base = make_transform(stamp, frames.odom, frames.base)
        # If odom -> base_link is another node's, map -> odom follows that: see MapCorrection.
        sends_odom = switches.map_tf and switches.odom_tf and frames.map != frames.odom
        self.each_step = [self._odom] * sends_odom + [self._base] * switches.odom_tf
        self.wheels = [
            make_transform(stamp, frames.base, frames.of(f'{w.name}_wheel'), (w.x, w.y, radius))
            for w in model.wheels
            if switches.wheel_tf
        ]

    def update(self) -> None:
        member = self._member
        if member.sensors.drifts:
            _set_pose(self._odom, member.odom_in_map())
            _set_pose(self._base, member.sensors.odometry[:3])
        else:
            _set_pose(self._base, member.vehicle.state[:3])

    def update_wheels(self) -> None:
        wheels = self._member.wheels
        for message, angle, spin in zip(
            self.wheels, wheels.angles, wheels.rotations, strict=False
        ):
            set_yaw_then_pitch(message.transform.rotation, angle, spin)

    def static(self) -> list[TransformStamped]:
        frames, model = self._member.frames, self._member.vehicle.model
        switches, radius = model.config.publish, model.config.vehicle.wheel_radius
        places: dict[str, tuple[float, ...]] = {}
        if switches.footprint_tf:
            places['base_footprint'] = 0.0, 0.0, 0.0
        if switches.imu_tf:
            places['imu_link'] = cg_position(model)
        if switches.body_tf:
            places['center_of_gravity'] = cg_position(model)
            for wheel in model.wheels:
                if wheel.name.endswith('left'):
                    places[wheel.name.replace('left', 'axle')] = wheel.x, 0.0, radius
        return [
            make_transform(Time(), frames.base, frames.of(name), place)
            for name, place in places.items()
            if frames.of(name) != frames.base
        ]


def _set_pose(message: TransformStamped, pose: PlanarPose) -> None:
    transform = message.transform
    translation = transform.translation
    translation.x, translation.y, yaw = pose
    set_yaw(transform.rotation, yaw)
