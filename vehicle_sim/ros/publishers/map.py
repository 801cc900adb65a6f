"""The topic map, and the service that map_server has for it."""

from array import array
from collections.abc import Callable
from functools import partial
from typing import Any

from nav_msgs.msg import OccupancyGrid
from nav_msgs.srv import GetMap
from rclpy.node import Node

from vehicle_sim.ros.common.endpoints import LATCHED, make_publisher
from vehicle_sim.ros.common.names import topic_of
from vehicle_sim.ros.common.poses import pose_message
from vehicle_sim.simulation.world import World


def offer_map(node: Node, world: World) -> Callable[[], None]:
    """Publish and serve the world's map.

    If a localizer sends map -> odom for every vehicle, the map is left to that localizer's stack.

    Returns:
        A function that publishes the map again.
    """
    grid = world.environment.grid
    if grid is None or not any(config.publish.map_tf for config in world.fleet):
        return lambda: None
    message = OccupancyGrid(data=array('b', grid.cells.tobytes()))
    message.header.frame_id = world.settings.frames.map
    info = message.info
    info.resolution = grid.resolution
    info.height, info.width = grid.cells.shape
    info.origin = pose_message(*grid.origin)
    topic = topic_of(node, world.fleet[0], 'map')
    send = partial(make_publisher(node, OccupancyGrid, topic, LATCHED).publish, message)
    send()

    def get_map(request: Any, response: Any) -> Any:
        response.map = message
        return response

    node.create_service(GetMap, 'map_server/map', get_map)
    return send
