"""Describing the lidars, the IMU and the GNSS receiver, from Gazebo's tags or the links' names."""

import math
import re
from dataclasses import dataclass

import numpy as np
from transforms3d.euler import euler2mat

from vehicle_sim.errors import UserError
from vehicle_sim.formats.urdf import Matrix, lidar_mount
from vehicle_sim.importing.description import Description
from vehicle_sim.importing.settings import Settings, tag_settings
from vehicle_sim.importing.shapes import Shapes
from vehicle_sim.parameters.schema import PARAMETERS

# In radians. A lidar that is tilted by more does not scan the plane.
MAX_TILT = math.radians(5)
# In meters, and in the elements of a rotation matrix: two poses that differ by less are the same.
SAME_POSE = 0.01
# In Hz: the rate of a sensor that states none.
USUAL_RATE = 10.0

_LIDAR_TYPES = ('ray', 'gpu_ray', 'lidar', 'gpu_lidar')
_LIDAR_LINK = re.compile('laser|lidar|scan|hokuyo|sick', re.IGNORECASE)
_IMU_LINK = re.compile(r'(^|[\W_])imu', re.IGNORECASE)
_NOT_THE_SENSOR = re.compile(
    'mount|bracket|holder|plate|support|virtual|cam|oak|zed', re.IGNORECASE
)


@dataclass(frozen=True)
class _GazeboSensor:
    """A `<sensor>` on a link, and the settings of its ROS plug-in, which the new Gazebo lacks."""

    type: str
    link: str
    tags: Settings
    plugin: Settings | None

    @property
    def frame(self) -> str:
        """The frame that its messages name."""
        own = self.tags.frame('gz_frame_id', 'ignition_frame_id', 'frame_id')
        of_plugin = self.plugin and self.plugin.frame('frame_name', 'ros.frame_name')
        return of_plugin or own or self.link

    def topic(self, default: str) -> str:
        """Its topic in ROS. A bridge is taken to keep the name that the new Gazebo has."""
        if not self.plugin:
            return self.tags.topic(self.tags.text('topic') or default)
        if '~/out' in self.plugin.remappings:
            return self.plugin.topic('~/out')
        return self.plugin.topic(self.plugin.text('topic_name') or '~/out')


def describe_sensors(description: Description, shapes: Shapes, height: float) -> None:
    """Add the sensors to a description, and list those that are not simulated.

    Args:
        description: What is known so far.
        shapes: The robot.
        height: The z in the base frame from which the mounts' heights count.
    """
    describer = _SensorDescriber(description, shapes, height)
    lidars: list[_GazeboSensor] = []
    imu = receiver = None
    for sensor in _gazebo_sensors(shapes):
        name = f'the {sensor.type} sensor {sensor.tags.name} on {sensor.link}'
        if sensor.type in _LIDAR_TYPES:
            if reason := describer.why_no_planar_lidar(sensor):
                description.left_out.append(f'{name}, which {reason}')
            else:
                lidars.append(sensor)
        elif sensor.type == 'imu' and not imu:
            imu = sensor
        elif sensor.type in ('gps', 'navsat') and not receiver:
            receiver = sensor
        else:
            description.left_out.append(name)
    lidars.sort(key=lambda sensor: sensor.topic('scan') != 'scan')
    topics: list[str] = []
    for sensor in lidars:
        if (topic := sensor.topic('scan')) in topics:
            description.left_out.append(f'{sensor.tags.source}, as another lidar is on {topic}')
        else:
            describer.lidar(sensor, is_first=not topics)
            topics.append(topic)
    if not lidars:
        describer.lidar_from_link()
    describer.imu(imu)
    if receiver:
        describer.receiver(receiver)


def _gazebo_sensors(shapes: Shapes) -> list[_GazeboSensor]:
    sensors = []
    for gazebo in shapes.urdf.xml.iterfind('gazebo'):
        link = gazebo.get('reference', shapes.urdf.root)
        for element in gazebo.iterfind('sensor'):
            name, plugin = element.get('name', ''), element.find('plugin')
            source = f'the Gazebo sensor {name}'
            # The new Gazebo's own systems may be listed here too, and say nothing of ROS.
            if plugin is not None and 'ros' in plugin.get('filename', ''):
                of_plugin = tag_settings(plugin, plugin.get('name', ''), source)
            else:
                of_plugin = None
            tags = tag_settings(element, name, source)
            sensors.append(_GazeboSensor(element.get('type', 'unnamed'), link, tags, of_plugin))
    return sensors


def _scan_number(sensor: _GazeboSensor, name: str) -> float | None:
    return sensor.tags.number(f'ray.{name}', f'lidar.{name}')


@dataclass
class _SensorDescriber:
    description: Description
    shapes: Shapes
    height: float

    def why_no_planar_lidar(self, sensor: _GazeboSensor) -> str:
        output = (sensor.plugin and sensor.plugin.text('output_type')) or 'LaserScan'
        layers = _scan_number(sensor, 'scan.vertical.samples') or 1
        if sensor.link not in self.shapes.urdf.links:
            return 'is no link of the URDF'
        if output.endswith('Range') or (_scan_number(sensor, 'scan.horizontal.samples') or 2) < 2:
            return 'measures one range'
        if 'PointCloud' in output or layers > 1:
            return 'gives a point cloud'
        if abs(self._pose(sensor)[2, 2]) < math.cos(MAX_TILT):
            return 'is tilted'
        return ''

    def lidar(self, sensor: _GazeboSensor, is_first: bool) -> None:
        description, topic, source = self.description, sensor.topic('scan'), sensor.tags.source
        name = 'scan' if is_first else re.sub(r'\W+', '_', topic).strip('_').lower()
        group = 'lidar.' if is_first else f'lidars.{name}.'
        first, last = (_scan_number(sensor, f'scan.horizontal.{e}_angle') for e in ('min', 'max'))
        if first is not None and last is not None:
            # Files round a full turn up, as to 6.3.
            last = min(last, first + math.tau)
        beams = _scan_number(sensor, 'scan.horizontal.samples')
        specification = {
            'frame': sensor.frame,
            'rate': sensor.tags.size('update_rate'),
            'beams': beams and round(beams),
            'angle_min': first,
            'angle_max': last,
            'range_min': _scan_number(sensor, 'range.min'),
            'range_max': _scan_number(sensor, 'range.max'),
        }
        description.offer_all(specification, source, group)
        description.assume(f'{group}rate', USUAL_RATE, f'{source} states no rate')
        self._mount_lidar(group, self._pose_of_frame(sensor, description[f'{group}frame']))
        description.offer('noise.lidar', _scan_number(sensor, 'noise.stddev') or None, source)
        description.offer(f'topics.{name}', topic, source)

    def lidar_from_link(self) -> None:
        """A real robot's URDF often has a lidar's link, and no word of what the lidar sees."""
        description = self.description
        if 'lidar.rate' in description and not description['lidar.rate']:
            return
        if 'lidar.frame' not in description:
            links = self._links_named(_LIDAR_LINK)
            if not links:
                description.assumptions.append(
                    'there is no lidar, since no sensor or link tells of a planar one; '
                    'if there is, add --set lidar.frame=LINK'
                )
                return
            if len(links) > 1:
                problem = f'any of {", ".join(links)} may be the frame of a lidar'
                description.require('lidar.frame', problem, 'LINK, or lidar.rate=0 for none')
            description.assume('lidar.frame', links[0], "that link's name suggests a lidar")
        description.assume('lidar.rate', USUAL_RATE, 'no sensor describes the lidar')
        for name in ('lidar.beams', 'lidar.range_max'):
            description.assume(name, PARAMETERS[name].default, 'no sensor describes the lidar')
        self._mount_lidar('lidar.', self._pose_of_link('lidar.frame'))

    def imu(self, sensor: _GazeboSensor | None) -> None:
        description = self.description
        if sensor:
            source, tags = sensor.tags.source, sensor.tags
            values = {
                'imu.frame': sensor.frame,
                'imu.rate': tags.size('update_rate'),
                'noise.gyro': tags.size('imu.angular_velocity.z.noise.stddev'),
                'noise.accelerometer': tags.size('imu.linear_acceleration.y.noise.stddev'),
                'topics.imu/data': sensor.topic('imu'),
            }
            description.offer_all(values, source)
            self._mount('imu.', self._pose_of_frame(sensor, description['imu.frame']))
            return
        if links := self._links_named(_IMU_LINK):
            description.assume('imu.frame', links[0], "that link's name suggests an IMU")
        if 'imu.frame' in description:
            self._mount('imu.', self._pose_of_link('imu.frame'))

    def receiver(self, sensor: _GazeboSensor) -> None:
        description, source = self.description, sensor.tags.source
        description.offer('gnss.rate', sensor.tags.size('update_rate'), source)
        description.assume('gnss.rate', USUAL_RATE, f'{source} states no rate')
        description.offer('topics.gnss/fix', sensor.topic('navsat'), source)
        self._mount('gnss.', self._pose(sensor))

    def _links_named(self, pattern: re.Pattern[str]) -> list[str]:
        """Those with such a name that have no other below them, which is then the sensor's own."""
        links = [
            link
            for link in self.shapes.urdf.links
            if pattern.search(link) and not _NOT_THE_SENSOR.search(link)
        ]
        above = {joint.parent for link in links for joint in self.shapes.joints_above(link)}
        return [link for link in links if link not in above]

    def _pose_of_link(self, parameter: str) -> Matrix:
        return self.shapes.pose(self.description.link(parameter, self.shapes.urdf))

    def _pose(self, sensor: _GazeboSensor) -> Matrix:
        """Where Gazebo puts it."""
        text, offset = sensor.tags.text('pose') or '0 0 0 0 0 0', np.eye(4)
        try:
            x, y, z, roll, pitch, yaw = map(float, text.split())
        except ValueError:
            raise UserError(
                f'{sensor.tags.source} has the pose {text!r:.60}; give six numbers'
            ) from None
        offset[:3, :3], offset[:3, 3] = euler2mat(roll, pitch, yaw), (x, y, z)
        link = sensor.link if sensor.link in self.shapes.urdf.links else self.shapes.base
        return self.shapes.pose(link) @ offset

    def _pose_of_frame(self, sensor: _GazeboSensor, frame: str) -> Matrix:
        """A stack places readings by their frame, so they must be taken there to be right."""
        in_gazebo = self._pose(sensor)
        if frame not in self.shapes.urdf.links:
            self.description.faults.append(
                f'{sensor.tags.source} names the frame {frame}, which the URDF lacks; it is added'
            )
            return in_gazebo
        pose = self.shapes.pose(frame)
        # A sensor's height does not change what it reads in the plane.
        if np.abs(pose - in_gazebo)[:2].max() > SAME_POSE:
            self.description.disagreements.append(
                f'{sensor.tags.source} is placed or turned otherwise than its frame {frame}; '
                'the frame is taken'
            )
        return pose

    def _mount(self, group: str, pose: Matrix) -> None:
        x, y, z = pose[:3, 3].tolist()
        self.description.offer_all({'x': x, 'y': y, 'z': z - self.height}, 'the URDF', group)

    def _mount_lidar(self, group: str, pose: Matrix) -> None:
        if abs(pose[2, 2]) < math.cos(MAX_TILT):
            raise UserError(
                f'{self.description[f"{group}frame"]} is tilted, so a lidar there would not scan '
                f'the plane; add --set {group}frame=LINK, or {group}rate=0 for none'
            )
        self._mount(group, pose)
        self.description.offer_all(lidar_mount(pose)._asdict(), 'the URDF', group)
