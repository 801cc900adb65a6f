"""RViz markers for the obstacles, the friction zones, and where vehicles have collided."""

import math
import time
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from itertools import pairwise
from typing import Any

from geometry_msgs.msg import Point, Vector3
from rclpy.node import Node
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from vehicle_sim.environment.shapes import Box, Circle, Shape
from vehicle_sim.ros.common.endpoints import count_readers, make_publisher
from vehicle_sim.ros.common.names import topic_of
from vehicle_sim.ros.common.poses import set_yaw
from vehicle_sim.ros.publishers.collision import CollisionOutput
from vehicle_sim.ros.publishers.markers import STANDING_PERIOD
from vehicle_sim.simulation.world import World

_OBSTACLE = ColorRGBA(r=0.72, g=0.5, b=0.28, a=1.0)
_MOVING_OBSTACLE = ColorRGBA(r=0.75, g=0.3, b=0.75, a=1.0)
_SLIPPERY = ColorRGBA(r=0.35, g=0.75, b=1.0, a=0.45)
_GRIPPY = ColorRGBA(r=0.3, g=0.7, b=0.3, a=0.45)
_COLLISION = ColorRGBA(r=1.0, g=0.0, b=0.0, a=0.5)
# A collision is drawn this many times the size of the body, so that it shows around it.
_HALO = 1.3


class WorldMarkers:
    """The topic world_markers, which all vehicles share.

    The whole scene is sent on a change, and now and then for late viewers. In between, only the
    obstacles that have moved along their routes are.
    """

    def __init__(self, node: Node, world: World, collisions: Sequence[CollisionOutput]) -> None:
        self._world = world
        self._collisions = collisions
        topic = topic_of(node, world.fleet[0], 'world_markers')
        self._publisher = make_publisher(node, MarkerArray, topic, 1)
        # The world is flat. Obstacles are drawn tall enough for every scan to lie on them.
        self._height = 1.2 * max(
            max(config.vehicle.width, config.frames.base_height + lidar.z)
            for config in world.fleet
            for lidar in (config.lidar, *config.lidars.values())
        )
        self._still_markers: list[Marker] = []
        self._still_shown: Any = None
        self._moving_shown: Mapping[str, Shape] = {}
        self._all_sent_at = -math.inf

    def publish(self, lock: AbstractContextManager[None]) -> None:
        """Send what is due. `lock` is held only while the world is read."""
        if not count_readers(self._publisher):
            return
        with lock:
            environment, moving = self._world.environment, self._world.moving_obstacles
            hits = [shape for each in self._collisions for hit in each.hits for shape in hit]
        if (environment, hits) != self._still_shown:
            self._still_shown, self._all_sent_at = (environment, hits), -math.inf
            self._still_markers = self._draw_still(hits)
        markers = []
        if time.monotonic() >= self._all_sent_at + STANDING_PERIOD:
            self._all_sent_at, self._moving_shown = time.monotonic(), {}
            markers = [Marker(action=Marker.DELETEALL), *self._still_markers]
        markers += [
            self._marker(f'obstacles/{name}', shape, self._height, _MOVING_OBSTACLE)
            for name, shape in moving.items()
            if shape != self._moving_shown.get(name)
        ]
        self._moving_shown = moving
        if markers:
            self._publisher.publish(MarkerArray(markers=markers))

    def _draw_still(self, hits: Sequence[Shape]) -> list[Marker]:
        environment, markers = self._world.environment, []
        for name, shape in environment.obstacles.items():
            markers.append(self._marker(f'obstacles/{name}', shape, self._height, _OBSTACLE))
        for name, (shape, friction) in environment.zones.items():
            color = _SLIPPERY if friction < 1 else _GRIPPY
            markers.append(self._marker(f'zones/{name}', shape, self._height / 500, color))
        for number, shape in enumerate(hits):
            halo = self._marker('collisions', shape, shape.bounding_box().width, _COLLISION)
            halo.id = number
            halo.scale.x *= _HALO
            halo.scale.y *= _HALO
            markers.append(halo)
        return markers

    def _marker(self, name: str, shape: Shape, height: float, color: ColorRGBA) -> Marker:
        marker = Marker(ns=name, color=color, frame_locked=True)
        marker.header.frame_id = self._world.settings.frames.map
        position = marker.pose.position
        position.x, position.y, position.z = float(shape.x), float(shape.y), height / 2
        if isinstance(shape, Box):
            marker.type = Marker.CUBE
            marker.scale = Vector3(x=float(shape.length), y=float(shape.width), z=height)
            set_yaw(marker.pose.orientation, shape.yaw)
        elif isinstance(shape, Circle):
            marker.type = Marker.CYLINDER
            marker.scale = Vector3(x=2.0 * shape.radius, y=2.0 * shape.radius, z=height)
        else:
            marker.type = Marker.TRIANGLE_LIST
            marker.scale = Vector3(x=1.0, y=1.0, z=height)
            marker.points = _sides((shape.boundary() - complex(shape.x, shape.y)).tolist())
        return marker


def _sides(corners: list[complex]) -> list[Point]:
    """Two triangles for each side of a polygon, which make a wall of height 1 around it."""
    points = []
    for start, end in pairwise([*corners, corners[0]]):
        for corner, z in (start, -1), (start, 1), (end, 1), (start, -1), (end, 1), (end, -1):
            points.append(Point(x=corner.real, y=corner.imag, z=z / 2))
    return points
