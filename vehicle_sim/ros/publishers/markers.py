"""One vehicle's RViz markers.

Stamps are zero and markers are locked to their frames, so RViz moves them with TF and never waits
for it. Only the trail needs sending again. A vehicle drives on between two sendings, so the end of
the trail is also drawn in the vehicle's own frame, where it slides along and closes the gap.
"""

import cmath
import math
import time
from collections import deque
from contextlib import AbstractContextManager
from typing import Any

from geometry_msgs.msg import Point, Vector3
from rclpy.node import Node
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from vehicle_sim.environment.outlines import outlines_of
from vehicle_sim.models.links import BASE, Link, Part, Pose, link_poses
from vehicle_sim.ros.common.endpoints import count_readers, make_publisher
from vehicle_sim.ros.common.names import topic_of
from vehicle_sim.ros.common.poses import AxisRotation, set_yaw
from vehicle_sim.ros.publishers.body import Body
from vehicle_sim.simulation.agent import Agent
from vehicle_sim.vehicle.frames import FrameNames

Place = tuple[float, float]
TRAIL_POINTS = 500
# Wall seconds between two messages for a moving vehicle.
MOVING_PERIOD = 0.15
# The same for a scene that stands still, which late or reset viewers have yet to see.
STANDING_PERIOD = 1.0
# The end of the trail that moves with the vehicle is as long as this many seconds of driving.
_TRAIL_END_LASTS = 0.3

# Turns a cylinder, whose axis is z, into a wheel, whose axis points to the side.
_TIRE = AxisRotation.about_parents_z((0.5, -0.5, 0.5, 0.5))
_TYPES = {
    'box': Marker.CUBE,
    'cylinder': Marker.CYLINDER,
    'tire': Marker.CYLINDER,
    'sphere': Marker.SPHERE,
    'line': Marker.LINE_STRIP,
}


class VehicleMarkers:
    """The topic markers: a vehicle's body, its wheels and its trail."""

    def __init__(self, node: Node, agent: Agent, body: Body) -> None:
        self._agent = agent
        self._frames = FrameNames(agent.config)
        self._draws_parts = not body.has_own_look
        topic = topic_of(node, agent.config, 'markers')
        self._publisher = make_publisher(node, MarkerArray, topic, 1)
        self._message: MarkerArray | None = None
        # The parts of links whose frames are switched off, which are drawn in the vehicle's.
        self._without_frame: list[tuple[Link, Part, Marker]] = []
        self._sent_at = -math.inf
        self._sent_for: Any = None
        self._track_width = agent.config.vehicle.track_width
        self._trail: deque[Place] = deque(maxlen=TRAIL_POINTS)
        # A Point is costly to make, so each is made once, and only if someone looks.
        self._points: dict[Place, Point] = {}
        self._placements = agent.placements

    def extend_trail(self) -> None:
        """Add the present position to the trail, if it is far enough from the last."""
        agent = self._agent
        if agent.placements != self._placements:
            self._placements = agent.placements
            self._trail.clear()
        place = agent.vehicle.state.x, agent.vehicle.state.y
        if not self._trail or math.dist(place, self._trail[-1]) > 0.4 * self._track_width:
            self._trail.append(place)

    def publish(self, lock: AbstractContextManager[None]) -> None:
        """Send the markers if they are due. `lock` is held only while they are filled in."""
        with lock:
            message = self._message_if_due()
        if message:
            self._publisher.publish(message)

    def _message_if_due(self) -> MarkerArray | None:
        viewers = count_readers(self._publisher)
        state = self._agent.vehicle.state
        shown = viewers, state.x, state.y, state.yaw, state.steering_angle
        period = STANDING_PERIOD if shown == self._sent_for else MOVING_PERIOD
        if not viewers or time.monotonic() < self._sent_at + period:
            return None
        self._sent_at, self._sent_for = time.monotonic(), shown
        self._message = self._message or self._build()
        self.extend_trail()
        places = [*self._trail, (state.x, state.y)]
        self._points = {each: self._points.get(each) or self._point(each) for each in places}
        self._message.markers[-1].points = [self._points[each] for each in places]
        self._message.markers[-2].points = self._end_of_trail()
        poses = link_poses(self._agent.links, state, Pose()) if self._without_frame else {}
        for link, part, marker in self._without_frame:
            _place(marker, part, poses[link.name])
        return self._message

    def _end_of_trail(self) -> list[Point]:
        """In the vehicle's frame. It has two points even at rest, as RViz demands of a line."""
        state = self._agent.vehicle.state
        reach = _TRAIL_END_LASTS * math.hypot(state.vx, state.vy)
        points = [self._point((0.0, 0.0))]
        for x, y in reversed(self._trail):
            place = complex(x - state.x, y - state.y) * cmath.rect(1, -state.yaw)
            points.append(self._point((place.real, place.imag)))
            if abs(place) >= reach:
                break
        return points

    def _point(self, place: Place) -> Point:
        # Just above the grid, which would flicker through it.
        return Point(x=place[0], y=place[1], z=0.01 * self._track_width)

    def _build(self) -> MarkerArray:
        config, frames = self._agent.config, self._frames
        markers, heights = [], {BASE: 0.0}
        for link in self._agent.links if self._draws_parts else ():
            heights[link.name] = height = heights[link.parent] + link.position[2]
            is_sent = getattr(config.publish, link.tf_parameter) and not config.vehicle.urdf
            has_frame = link.name != BASE and is_sent
            for part in link.parts:
                marker = self._marker(frames.of(link.name) if has_frame else frames.base, part)
                if link.name != BASE and not has_frame:
                    marker.pose.position.z += height
                    self._without_frame.append((link, part, marker))
                markers.append(marker)
        if not self._draws_parts:
            markers.append(self._outline())
        line = Part('trail', 'line', (0, 0, 0), (0.08 * self._track_width,) * 3, config.rgb)
        end = self._marker(frames.base, line._replace(name='trail_end'))
        return MarkerArray(markers=[*markers, end, self._marker(frames.map, line)])

    def _outline(self) -> Marker:
        """What collides, drawn on the ground around the user's meshes."""
        model = self._agent.model
        corners = outlines_of(model, model.state_type())[0].boundary().tolist()
        size = (0.04 * self._track_width,) * 3
        line = Part('outline', 'line', (0, 0, 0), size, self._agent.config.rgb)
        marker = self._marker(self._frames.base, line)
        marker.points = [self._point((each.real, each.imag)) for each in (*corners, corners[0])]
        return marker

    def _marker(self, frame: str, part: Part) -> Marker:
        name = f'{self._agent.name}/{part.name}'.lstrip('/')
        marker = Marker(ns=name, type=_TYPES[part.shape], frame_locked=True)
        marker.header.frame_id = frame
        marker.pose.position.z = float(part.center[2])
        if frame == self._frames.base:
            # Its parts are measured from the ground.
            marker.pose.position.z -= self._frames.base_height
        _place(marker, part, Pose())
        x, y, z = map(float, part.size)
        marker.scale = Vector3(x=x, y=z, z=y) if part.shape == 'tire' else Vector3(x=x, y=y, z=z)
        marker.color = ColorRGBA(**dict(zip('rgb', part.color, strict=True)), a=1.0)
        return marker


def _place(marker: Marker, part: Part, link: Pose) -> None:
    position = marker.pose.position
    position.x, position.y, yaw = map(float, link.compose(*part.center[:2]))
    if part.shape == 'tire':
        _TIRE.set(marker.pose.orientation, yaw)
    else:
        set_yaw(marker.pose.orientation, yaw)
