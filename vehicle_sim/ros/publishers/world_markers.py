"""RViz markers for the obstacles, the friction zones, and where vehicles have collided."""

import math
import time
from collections.abc import Sequence
from typing import Any

from geometry_msgs.msg import Vector3
from rclpy.node import Node
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from vehicle_sim.environment.shapes import Box, Shape
from vehicle_sim.ros.common.graph import topic_of
from vehicle_sim.ros.common.poses import set_yaw
from vehicle_sim.ros.publishers.collision import CollisionOutput
from vehicle_sim.ros.publishers.markers import STANDING_PERIOD
from vehicle_sim.ros.publishers.output import make_publisher
from vehicle_sim.simulation.world import World

_OBSTACLE = ColorRGBA(r=0.72, g=0.5, b=0.28, a=1.0)
_SLIPPERY = ColorRGBA(r=0.35, g=0.75, b=1.0, a=0.45)
_GRIPPY = ColorRGBA(r=0.3, g=0.7, b=0.3, a=0.45)
_COLLISION = ColorRGBA(r=1.0, g=0.0, b=0.0, a=0.5)
# A collision is drawn this many times the size of the body, so that it shows around it.
_HALO = 1.3


class WorldMarkers:
    """The topic world_markers, which all vehicles share."""

    def __init__(self, node: Node, world: World, collisions: Sequence[CollisionOutput]) -> None:
        self._world = world
        self._collisions = collisions
        topic = topic_of(node, world.fleet[0], 'world_markers')
        self._publisher = make_publisher(node, MarkerArray, topic, 1)
        # The world is flat. Obstacles are drawn tall enough for the scan to lie on them.
        self._height = 1.2 * max(
            max(config.vehicle.width, config.lidar.z) for config in world.fleet
        )
        self._message = MarkerArray()
        self._shown: Any = None
        self._sent_at = -math.inf

    def publish(self) -> None:
        """Send them on a change, and now and then for late viewers. This needs no lock."""
        if not self._publisher.get_subscription_count():
            return
        hits = [s.bounding_box() for each in self._collisions for hit in each.hits for s in hit]
        environment = self._world.environment
        if (environment, hits) != self._shown:
            self._shown = environment, hits
            markers = [Marker(action=Marker.DELETEALL)]
            for name, shape in environment.obstacles.items():
                markers.append(self._marker(f'obstacles/{name}', shape, self._height, _OBSTACLE))
            for name, (shape, friction) in environment.zones.items():
                color = _SLIPPERY if friction < 1 else _GRIPPY
                markers.append(self._marker(f'zones/{name}', shape, self._height / 500, color))
            for number, box in enumerate(hits):
                halo = box._replace(length=_HALO * box.length, width=_HALO * box.width)
                markers.append(self._marker('collisions', halo, box.width, _COLLISION))
                markers[-1].id = number
            self._message.markers = markers
        elif time.monotonic() < self._sent_at + STANDING_PERIOD:
            return
        self._sent_at = time.monotonic()
        self._publisher.publish(self._message)

    def _marker(self, name: str, shape: Shape, height: float, color: ColorRGBA) -> Marker:
        marker = Marker(ns=name, color=color, frame_locked=True)
        marker.header.frame_id = self._world.settings.frames.map
        position = marker.pose.position
        position.x, position.y, position.z = float(shape.x), float(shape.y), height / 2
        if isinstance(shape, Box):
            marker.type = Marker.CUBE
            marker.scale = Vector3(x=float(shape.length), y=float(shape.width), z=height)
            set_yaw(marker.pose.orientation, shape.yaw)
        else:
            marker.type = Marker.CYLINDER
            marker.scale = Vector3(x=2.0 * shape.radius, y=2.0 * shape.radius, z=height)
        return marker
