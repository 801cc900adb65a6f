"""One vehicle's RViz markers.

Stamps are zero and markers are locked to their frames, so RViz moves them with TF and never waits
for it. Only the trail needs sending again.
"""

import math
import time
from collections import deque
from typing import Any

from geometry_msgs.msg import Point, Vector3
from rclpy.node import Node
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from vehicle_sim.models.appearance import LIGHT, TIRE, Part, body_parts, wheel_width
from vehicle_sim.ros.frames import set_yaw_then_pitch
from vehicle_sim.ros.member import Member
from vehicle_sim.ros.outputs import make_publisher

TRAIL_POINTS = 500
# In wall seconds: for a moving vehicle, and for late or reset viewers of a standing one.
MOVING_PERIOD = 0.15
STANDING_PERIOD = 1.0

_TYPES = {
    'box': Marker.CUBE,
    'cylinder': Marker.CYLINDER,
    'sphere': Marker.SPHERE,
    'line': Marker.LINE_STRIP,
}


class Markers:
    def __init__(self, node: Node, member: Member) -> None:
        self._member = member
        self._publisher = make_publisher(node, MarkerArray, member.topic('markers'), 1)
        self._message: MarkerArray | None = None
        self._wheels_on_body: list[tuple[int, Marker]] = []
        self._sent_at = -math.inf
        self._sent_for: Any = None
        self._track_width = member.vehicle.config.vehicle.track_width
        self._trail: deque[Any] = deque(maxlen=TRAIL_POINTS)
        self._trail_end = (math.inf, math.inf)
        self._placements = member.placements

    def extend_trail(self) -> None:
        member = self._member
        if member.placements != self._placements:
            self._placements = member.placements
            self._trail.clear()
        place = member.vehicle.state[:2]
        if not self._trail or math.dist(place, self._trail_end) > 0.4 * self._track_width:
            self._trail.append(place)
            self._trail_end = place

    def due(self) -> MarkerArray | None:
        """The markers, if someone listens and they should be sent now."""
        viewers = self._publisher.get_subscription_count()
        state = self._member.vehicle.state
        shown = viewers, state.x, state.y, state.yaw, state.steering_angle
        period = STANDING_PERIOD if shown == self._sent_for else MOVING_PERIOD
        if not viewers or time.monotonic() < self._sent_at + period:
            return None
        self._sent_at, self._sent_for = time.monotonic(), shown
        self._message = self._message or self._build()
        self.extend_trail()
        # A Point is costly to make, so each is made once, and only if someone looks.
        points = (each if isinstance(each, Point) else self._point(each) for each in self._trail)
        self._trail = deque(points, maxlen=TRAIL_POINTS)
        self._message.markers[-1].points = [*self._trail, self._point(state[:2])]
        angles = self._member.wheels.angles
        for index, marker in self._wheels_on_body:
            _lay_as_wheel(marker, angles[index])
        return self._message

    def publish(self, message: MarkerArray) -> None:
        self._publisher.publish(message)

    def _point(self, place: tuple[float, ...]) -> Point:
        # Just above the grid, which would flicker through it.
        return Point(x=place[0], y=place[1], z=0.01 * self._track_width)

    def _build(self) -> MarkerArray:
        frames, model = self._member.frames, self._member.vehicle.model
        markers = [self._marker(frames.base, part) for part in body_parts(model)]
        radius, width = model.config.vehicle.wheel_radius, wheel_width(model)
        for index, wheel in enumerate(model.wheels):
            name, size = f'{wheel.name}_wheel', (2 * radius, 2 * radius, width)
            if model.config.publish.wheel_tf:
                spoke = (1.5 * radius, 1.06 * width, 0.25 * radius)
                own = frames.of(name)
                markers.append(
                    self._marker(own, Part(f'{wheel.name}_spoke', 'box', (0, 0, 0), spoke, LIGHT))
                )
                tire = self._marker(own, Part(name, 'cylinder', (0, 0, 0), size, TIRE))
                _lay_as_wheel(tire, 0.0)
            else:
                center = wheel.x, wheel.y, radius
                tire = self._marker(frames.base, Part(name, 'cylinder', center, size, TIRE))
                self._wheels_on_body.append((index, tire))
            markers.append(tire)
        line = Part('trail', 'line', (0, 0, 0), (0.08 * self._track_width,) * 3, model.config.rgb)
        return MarkerArray(markers=[*markers, self._marker(frames.map, line)])

    def _marker(self, frame: str, part: Part) -> Marker:
        marker = Marker(
            ns=self._member.topic(part.name), type=_TYPES[part.shape], frame_locked=True
        )
        marker.header.frame_id = frame
        position = marker.pose.position
        position.x, position.y, position.z = map(float, part.center)
        marker.scale = Vector3(**dict(zip('xyz', part.size, strict=True)))
        marker.color = ColorRGBA(**dict(zip('rgb', part.color, strict=True)), a=1.0)
        return marker


def _lay_as_wheel(cylinder: Marker, steering_angle: float) -> None:
    """A cylinder's axis is z, and a wheel's points to the side."""
    set_yaw_then_pitch(cylinder.pose.orientation, steering_angle + math.pi / 2, math.pi / 2)
