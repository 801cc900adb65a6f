"""The parameters that models share, so that one vehicle file serves them all."""

import math
from dataclasses import dataclass, field
from functools import partial
from operator import attrgetter
from typing import Any

import numpy as np

from vehicle_sim.arrays import Numbers
from vehicle_sim.parameters.declaration import declarations, declare
from vehicle_sim.parameters.footprint import footprint_text
from vehicle_sim.parameters.lidars import LIDARS, split_lidar_key
from vehicle_sim.parameters.topics import TOPICS
from vehicle_sim.parameters.world import WorldSettings, is_shape_key

MAX_VEHICLES = 200
MAX_BEAMS = 100_000
COLORS = {
    'blue': '#2878d0',
    'orange': '#f08020',
    'green': '#30a050',
    'red': '#d83838',
    'purple': '#9060c8',
    'yellow': '#e8c020',
    'cyan': '#20b8c8',
    'pink': '#e870b0',
    'white': '#f0f0f0',
    'gray': '#808080',
}

# Kinds of declaration. `live` can change while driving, and `modeled` also counts only for some
# models. `single` takes no array for a batch, and `shared` cannot differ between vehicles either.
live = partial(declare, live=True)
modeled = partial(live, model_specific=True)
single = partial(declare, batch=False)
shared = partial(declare, per_vehicle=False, batch=False)
size = partial(declare, None, unit='m', low=0.001, high=100)
mount = partial(declare, None, unit='m', low=-100, high=100)
frame = partial(
    declare, pattern=r'\w[\w/.-]*', pattern_in_words='a name with no spaces', is_frame=True
)
names = partial(
    shared,
    (),
    pattern=r'[A-Za-z][A-Za-z0-9]*(_[A-Za-z0-9]+)*',
    pattern_in_words='a list of different names, each of letters, digits and single underscores',
)


@dataclass(frozen=True)
class Initial:
    """`initial.*`: where and how the vehicle starts."""

    x: Numbers = declare(0.0, 'Start position of base_link in map.', 'm', -1e8, 1e8)
    y: Numbers = declare(0.0, 'Start position of base_link in map.', 'm', -1e8, 1e8)
    yaw: Numbers = declare(0.0, 'Start heading.', 'rad', -6.3, 6.3)
    speed: Numbers = declare(0.0, 'Forward speed at the start.', 'm/s', -200, 200)


@dataclass(frozen=True)
class Body:
    """`vehicle.*`: the vehicle's sizes, outline and mass."""

    wheelbase: Numbers = size('Front axle to rear axle.', derived='2.68, scaled')
    track_width: Numbers = size('Left wheel center to right.', derived='1.55, scaled')
    wheel_radius: Numbers = size('Rolling radius.', derived='0.26, scaled')
    length: Numbers = size('Of the body, which collides.', derived='scaled')
    width: Numbers = size('Of the body, which collides.', derived='scaled')
    radius: Numbers = declare(
        0.0, 'Of a round body about base_link, in place of that box; 0 is none.', 'm', 0, 100
    )
    footprint: str = declare(
        '',
        'A polygon in base_link, in place of that box, as Nav2 writes it.',
        pattern_in_words='corners in quotes, as "[[0.1, 0.15], [0.1, -0.15], [-0.2, 0]]"',
        parse=footprint_text,
    )
    axle_offset: Numbers = declare(
        0.0,
        "A car's rear axle, or the middle of a robot's wheels, ahead of base_link.",
        'm',
        -100,
        100,
        model_specific=True,
    )
    cg_to_rear_axle: Numbers = size(
        'Center of gravity ahead of the rear axle.',
        derived='59% of the wheelbase',
        model_specific=True,
    )
    mass: Numbers = modeled(1500.0, 'Total mass.', 'kg', 0.001, 1e6)
    yaw_inertia: Numbers = modeled(2873.0, 'About the center of gravity.', 'kg m²', 1e-7, 1e8)
    cg_height: Numbers = modeled(0.0, 'Moves load between the axles.', 'm', 0, 10)
    drag_area: Numbers = modeled(0.0, 'Cd x A, in air of 1.225 kg/m³.', 'm²', 0, 100)
    rolling_resistance: Numbers = modeled(0.0, 'Resisting force over weight.', '', 0, 1)
    skid_factor: Numbers = declare(
        1.0,
        'A skid-steered robot turns as if its track were this many times as wide.',
        '',
        0.1,
        10,
        model_specific=True,
    )
    four_wheels: bool = declare(
        False, 'A differential drive has two wheels on each side.', model_specific=True
    )
    urdf: str = declare(
        '',
        'Your own URDF, whose frames, joints and meshes the node sends in place of ours.',
        pattern=r'[^\0]*',
        pattern_in_words="a file's path",
    )


@dataclass(frozen=True)
class Tire:
    """The tires of one axle."""

    stiffness: Numbers = modeled(
        80000.0, 'Cornering stiffness of the whole axle.', 'N/rad', 0.01, 1e8
    )
    friction: Numbers = modeled(1.0, 'Magic Formula peak friction coefficient.', '', 0.01, 10)
    shape: Numbers = modeled(1.3, 'Magic Formula C.', '', 0.1, 10)
    curvature: Numbers = modeled(0.0, 'Magic Formula E.', '', -50, 10)


@dataclass(frozen=True)
class Tires:
    """`tires.*`: the tires of both axles."""

    front: Tire = Tire()
    rear: Tire = Tire()
    load_sensitive: bool = modeled(
        False, "Each axle's stiffness follows its load, which `vehicle.cg_height` moves."
    )


@dataclass(frozen=True)
class Steering:
    """`steering.*`: the actuator between a steering command and the wheels."""

    max_angle: Numbers = modeled(0.6, 'Largest angle of the center wheel.', 'rad', 0.001, 1.55)
    max_rate: Numbers = modeled(0.0, 'Fastest steering; 0 is no limit.', 'rad/s', 0, 1000)
    delay: Numbers = modeled(0.0, 'Dead time before a command acts.', 's', 0, 5)
    time_constant: Numbers = modeled(0.0, 'Of a first-order lag.', 's', 0, 60)
    deadband: Numbers = modeled(
        0.0, 'The wheels stop this far short of their target.', 'rad', 0, 0.5
    )
    bias: Numbers = modeled(0.0, 'Added to the commanded angle, after the gain.', 'rad', -0.5, 0.5)
    gain: Numbers = modeled(1.0, 'Multiplies the command.', '', 0.001, 100)


@dataclass(frozen=True)
class Drive:
    """`drive.*`: the actuator between a drive command and the motion."""

    max_speed: Numbers = live(0.0, 'Top speed; 0 is no limit.', 'm/s', 0, 1000)
    max_reverse_speed: Numbers = live(0.0, 'Top speed in reverse; 0 is max_speed.', 'm/s', 0, 1000)
    max_acceleration: Numbers = live(0.0, 'Of speeding up; 0 is no limit.', 'm/s²', 0, 1000)
    power_limit_speed: Numbers = live(
        0.0, 'Above it, max_acceleration falls as 1 / speed; 0 is never.', 'm/s', 0, 1000
    )
    max_deceleration: Numbers = live(0.0, 'Of slowing down; 0 is no limit.', 'm/s²', 0, 1000)
    max_wheel_speed: Numbers = modeled(
        0.0, "At a robot wheel's rim; 0 is no limit.", 'm/s', 0, 1000
    )
    max_yaw_rate: Numbers = modeled(0.0, 'Of a robot; 0 is no limit.', 'rad/s', 0, 1000)
    max_yaw_acceleration: Numbers = modeled(0.0, 'Of a robot; 0 is no limit.', 'rad/s²', 0, 1e4)
    delay: Numbers = live(0.0, 'Dead time before a command acts.', 's', 0, 5)
    time_constant: Numbers = live(0.0, 'Of a first-order lag.', 's', 0, 60)
    brake_time_constant: Numbers = live(
        None, 'Of the lag while slowing down to a speed.', 's', 0, 60, derived='`time_constant`'
    )
    deadband: Numbers = live(0.0, 'A smaller speed command counts as zero.', 'm/s', 0, 10)
    bias: Numbers = live(0.0, 'Added to the size of a speed command but zero.', 'm/s', -10, 10)
    gain: Numbers = live(1.0, 'Multiplies the command.', '', 0.001, 100)
    yaw_rate_gain: Numbers = modeled(
        1.0, "Multiplies a robot's yaw rate, on top of the gain.", '', 0.001, 100
    )
    holds_path_speed: bool = declare(
        False,
        "A speed is the center of gravity's along its path, so a sliding car is no faster.",
        model_specific=True,
    )
    traction_control: bool = modeled(
        True, 'Speed and acceleration commands use only the grip that cornering leaves.'
    )
    max_force: Numbers = modeled(
        0.0, 'Full throttle. 0 is no limit, with full throttle at half the weight.', 'N', 0, 1e8
    )
    max_brake_force: Numbers = modeled(
        0.0, 'Full brake. 0 is no limit, with full brake at all dry-road grip.', 'N', 0, 1e8
    )
    front_share: Numbers = modeled(
        0.0, 'Of the drive force: 0 is rear drive, 1 is front.', '', 0, 1
    )


@dataclass(frozen=True)
class Disturbance:
    """`disturbance.*`: a force and a moment from outside, such as wind."""

    force_x: Numbers = modeled(0.0, 'On the center of gravity, in map.', 'N', -1e7, 1e7)
    force_y: Numbers = modeled(0.0, 'On the center of gravity, in map.', 'N', -1e7, 1e7)
    yaw_moment: Numbers = modeled(0.0, 'Positive to the left.', 'N m', -1e7, 1e7)


@dataclass(frozen=True)
class Timing:
    """When a sensor's readings come."""

    rate: float = single(0.0, 'Readings per simulated second; 0 is each step.', 'Hz', 0, 1e6)
    delay: float = single(0.0, 'From a measurement to its arrival.', 's', 0, 5)
    dropout: float = single(0.0, 'The share of readings that is lost.', '', 0, 1, live=True)


@dataclass(frozen=True)
class OdometrySettings(Timing):
    """`odometry.*`: how the odometry is made."""

    source: str = declare(
        'exact',
        'The true motion, or dead reckoning from the wheels, which is blind to slip.',
        choices=('exact', 'wheels'),
        derived='`wheels` with wheel or steering noise, else `exact`',
    )


@dataclass(frozen=True)
class ImuSettings(Timing):
    """`imu.*`: the IMU's mount and frame."""

    x: Numbers = mount('Of the IMU, ahead of base_link.', derived='center of gravity')
    y: Numbers = mount('Of the IMU, to the left of base_link.', derived='0')
    z: Numbers = mount('Of the IMU, above base_link.', derived='center of gravity')
    frame: str = frame('imu_link', "The IMU's frame.")


@dataclass(frozen=True)
class LidarSettings(Timing):
    """`lidar.*` or `lidars.NAME.*`: a planar lidar's beams, mount and frame."""

    rate: float = single(
        None,
        'Scans per simulated second, at most one per step; 0 is no lidar.',
        'Hz',
        0,
        1e6,
        derived='`default_rate` with a map or obstacles, else 0',
    )
    default_rate: float = single(0.0, "A preset's real rate.", 'Hz', 0, 1e6)
    beams: int = single(360, 'Evenly spread, counterclockwise.', '', 1, MAX_BEAMS)
    angle_min: float = single(-math.pi, 'Of the first beam.', 'rad', -6.3, 6.3)
    angle_max: float = single(
        None, 'Of the last beam.', 'rad', -6.3, 12.6, derived='a full circle'
    )
    range_min: float = single(0.0, 'Anything nearer is too close to measure.', 'm', 0, 10_000)
    range_max: float = single(30.0, 'Anything farther is a miss.', 'm', 0.001, 10_000)
    miss: str = declare(
        'inf', 'What a beam reads that meets nothing.', choices=('inf', 'range_max', 'zero', 'nan')
    )
    x: float = single(0.0, 'Of the lidar, ahead of base_link.', 'm', -100, 100)
    y: float = single(0.0, 'Of the lidar, to the left of base_link.', 'm', -100, 100)
    z: float = single(0.2, 'Of its frame, above base_link.', 'm', -100, 100)
    yaw: float = single(0.0, 'Of the lidar, on base_link.', 'rad', -6.3, 6.3)
    upside_down: bool = declare(False, 'Its beams then run clockwise, seen from above.')
    frame: str = frame('laser', "The lidar's frame.")

    @property
    def angle_increment(self) -> float:
        """The angle between neighboring beams, in radians."""
        return (self.angle_max - self.angle_min) / max(self.beams - 1, 1)


@dataclass(frozen=True)
class GnssSettings(Timing):
    """`gnss.*`: the satellite receiver, and where on Earth the map lies."""

    rate: float = single(0.0, 'Fixes per simulated second; 0 is no receiver.', 'Hz', 0, 1e6)
    latitude: float = single(0.0, "Of the map's origin, with x east and y north.", '°', -90, 90)
    longitude: float = single(0.0, "Of the map's origin.", '°', -180, 180)
    altitude: float = single(
        0.0, "Of the map's origin, above the WGS 84 ellipsoid.", 'm', -1e4, 1e5
    )
    x: float = single(0.0, 'Of the antenna, ahead of base_link.', 'm', -100, 100)
    y: float = single(0.0, 'Of the antenna, to the left of base_link.', 'm', -100, 100)
    z: float = single(0.0, 'Of the antenna, above base_link.', 'm', -100, 100)
    wander_time: float = single(60.0, 'In which the wander forgets its past.', 's', 0.001, 1e6)


@dataclass(frozen=True)
class Noise:
    """`noise.*`: the standard deviation of each of the sensors' errors."""

    wheel_speed: Numbers = live(0.0, 'Of each reading of a turning wheel.', 'm/s', 0, 10)
    wheel_scale: Numbers = live(0.0, "Of a wheel's scale error, drawn per seed.", '', 0, 0.3)
    steering: Numbers = modeled(0.0, 'Of each steering reading.', 'rad', 0, 0.3)
    steering_scale: Numbers = modeled(0.0, 'Of its scale error, drawn per seed.', '', 0, 0.3)
    steering_bias: Numbers = modeled(0.0, 'Of its offset, drawn per seed.', 'rad', 0, 0.3)
    gyro: Numbers = live(0.0, 'Of each gyro reading.', 'rad/s', 0, 10)
    gyro_bias: Numbers = live(0.0, 'Of its offset, drawn per seed.', 'rad/s', 0, 10)
    accelerometer: Numbers = live(0.0, 'Of each accelerometer reading.', 'm/s²', 0, 100)
    accelerometer_bias: Numbers = live(0.0, 'Of its offset, drawn per seed.', 'm/s²', 0, 100)
    gnss: Numbers = live(0.0, 'Of each fix, on each axis.', 'm', 0, 1000)
    gnss_wander: Numbers = live(0.0, 'Of the slow error of the fixes, on each axis.', 'm', 0, 1000)
    lidar: Numbers = live(0.0, 'Of each range.', 'm', 0, 10)


@dataclass(frozen=True)
class Frames:
    """`frames.*`: the names of the TF frames."""

    map: str = frame('map', 'The world frame.', per_vehicle=False)
    odom: str = frame('odom', 'The odometry frame.')
    base: str = frame('base_link', "The vehicle's frame.")
    base_height: float = single(0.0, 'Of base_link above the ground.', 'm', 0, 10)
    left_wheel: str = frame('left_wheel', 'Of a two-wheeled robot.')
    right_wheel: str = frame('right_wheel', 'Of a two-wheeled robot.')
    prefix: str = frame(
        '',
        'Put before every frame but map, with a slash unless it ends in / or _.',
        pattern=r'(\w[\w/.-]*)?',
    )


@dataclass(frozen=True)
class Publish:
    """`publish.*`: which parts of TF and which extras the node sends."""

    map_tf: bool = declare(True, 'Send map -> odom. Turn off beside AMCL or SLAM.')
    odom_tf: bool = declare(True, 'Send odom -> base_link. Turn off beside robot_localization.')
    wheel_tf: bool = declare(True, 'Send the wheel frames. Turn off beside your own URDF.')
    body_tf: bool = declare(True, 'Send the axle, center of gravity, lidar and antenna frames.')
    imu_tf: bool = declare(True, "Send the IMU's frame.")
    footprint_tf: bool = declare(True, 'Link base_link and base_footprint.')
    racing: bool = shared(False, "Send f1tenth_gym_ros's lap_count, lap_time and opp_odom.")
    visual_rate: float = shared(
        25.0, 'Wheel frames per simulated second, at most one set per step.', 'Hz', 0.1, 10000
    )


@dataclass(frozen=True)
class Joints:
    """`joints.*`: the names of the joints in `joint_states`."""

    front_left_steering: str = frame('front_left_steering_joint', 'Of a bicycle.')
    front_right_steering: str = frame('front_right_steering_joint', 'Of a bicycle.')
    front_left_wheel: str = frame('front_left_wheel_joint', 'Of a four-wheeled vehicle.')
    front_right_wheel: str = frame('front_right_wheel_joint', 'Of a four-wheeled vehicle.')
    rear_left_wheel: str = frame('rear_left_wheel_joint', 'Of a four-wheeled vehicle.')
    rear_right_wheel: str = frame('rear_right_wheel_joint', 'Of a four-wheeled vehicle.')
    left_wheel: str = frame('left_wheel_joint', 'Of a two-wheeled robot.')
    right_wheel: str = frame('right_wheel_joint', 'Of a two-wheeled robot.')


@dataclass(frozen=True)
class Clock:
    """`clock.*`: how the node's time passes."""

    mode: str = shared(
        'follow',
        "Follow the node's ROS clock, publish /clock, or publish it in step with the controller.",
        choices=('follow', 'publish', 'lockstep'),
    )
    speed: float = shared(
        1.0,
        'In publish mode, simulated seconds per wall second; 0 is as fast as possible.',
        high=1e6,
        live=True,
    )
    control_period: float = shared(
        None,
        'Simulated time per command, in lockstep and for a controller function: whole steps.',
        's',
        1e-4,
        60,
        derived='one step',
    )
    wait_for: tuple[str, ...] = names(
        'In lockstep mode, vehicles that must have a controller before time starts.'
    )
    start_paused: bool = shared(False, 'Wait for a request to play.')


@dataclass(frozen=True)
class Config:
    """A checked set of parameters, which cannot be changed. Make one with `load_config`.

    Read a value as `config.vehicle.wheelbase`, or by its name as `config['vehicle.wheelbase']`.
    """

    preset: str = declare(
        '',
        'A preset that gives every value that is not set here.',
        pattern=r'\w*',
        pattern_in_words="a preset's name",
    )
    model: str = declare(
        'kinematic_bicycle',
        'The equations of motion.',
        pattern=r'\w+',
        pattern_in_words="a model's name",
    )
    rate: float = shared(100.0, 'Steps, and messages, per simulated second.', 'Hz', 1, 10000)
    integrator: str = live('rk4', 'How a step is integrated.', choices=('rk4', 'euler'))
    reference_point: str = declare(
        'rear_axle',
        'Where base_link sits on a bicycle.',
        choices=('rear_axle', 'center_of_gravity', 'front_axle'),
        model_specific=True,
    )
    command_timeout: float = single(
        0.5,
        'Simulated time without a drive command before the node brakes; 0 is never.',
        's',
        0,
        1e6,
        live=True,
    )
    road_friction: Numbers = modeled(1.0, "Multiplies both axles' friction.", '', 0, 10)
    seed: Numbers = declare(0, 'Of all noise.', '', 0, 1e15)
    color: str = declare(
        'blue',
        "Of the body and the trail. Each of several vehicles gets its own if this isn't set.",
        pattern=f'(?i)#[0-9a-f]{{6}}|{"|".join(COLORS)}',
        pattern_in_words=f'"#rrggbb" in quotes, or one of {", ".join(COLORS)}',
    )
    vehicles: tuple[str, ...] = names(
        'Each gets a namespace, a frame prefix, and overrides under NAME.*.'
    )
    initial: Initial = Initial()
    vehicle: Body = Body()
    tires: Tires = Tires()
    steering: Steering = Steering()
    drive: Drive = Drive()
    disturbance: Disturbance = Disturbance()
    noise: Noise = Noise()
    odometry: OdometrySettings = OdometrySettings()
    imu: ImuSettings = ImuSettings()
    lidar: LidarSettings = LidarSettings()
    gnss: GnssSettings = GnssSettings()
    world: WorldSettings = WorldSettings()
    frames: Frames = Frames()
    publish: Publish = Publish()
    joints: Joints = Joints()
    clock: Clock = Clock()

    # The further lidars, by their NAME in lidars.NAME.*.
    lidars: dict[str, LidarSettings] = field(default_factory=dict, hash=False)
    # The parameters that models declare themselves, by dotted name.
    declared_by_models: dict[str, Any] = field(default_factory=dict, hash=False)
    # Not parameters: which of `vehicles` this is, and the values that were set and not derived.
    name: str = ''
    given: dict[str, Any] = field(default_factory=dict, compare=False, repr=False)

    def __getitem__(self, name: str) -> Any:
        if name in self.declared_by_models:
            return self.declared_by_models[name]
        if name.startswith(LIDARS):
            lidar, member = split_lidar_key(name)
            return getattr(self.lidars[lidar], member) if member else self.lidars[lidar]
        return self.given[name] if is_shape_key(name) else attrgetter(name)(self)

    def topic(self, name: str) -> str:
        """Return the name that `topics.NAME` gives to one of the node's topics."""
        return self.given.get(TOPICS + name.lower(), name)

    @property
    def all_lidars(self) -> dict[str, LidarSettings]:
        """The lidars that have a rate: `lidar` as 'scan', and then each of `lidars`."""
        return {n: each for n, each in {'scan': self.lidar, **self.lidars}.items() if each.rate}

    @property
    def period_ns(self) -> int:
        """Nanoseconds per step."""
        return round(1e9 / self.rate)

    @property
    def period(self) -> float:
        """Seconds per step, rounded as the stamps are."""
        return self.period_ns / 1e9

    @property
    def batch_size(self) -> int | None:
        """How many vehicles the array values describe; None if there are no arrays."""
        sizes = (value.size for value in self.given.values() if isinstance(value, np.ndarray))
        return next(sizes, None)

    @property
    def rgb(self) -> tuple[float, ...]:
        """The red, green and blue of `color`, each from 0 to 1."""
        code = COLORS.get(self.color.lower(), self.color)
        return tuple(channel / 255 for channel in bytes.fromhex(code[1:]))


PARAMETERS = dict(declarations(Config))
# Arguments of the compiled step and not constants in it, so that changing them is cheap.
CONDITIONS = frozenset({'road_friction', *dict(declarations(Disturbance, 'disturbance.'))})
