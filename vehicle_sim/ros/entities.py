"""The simulation_interfaces services that list, read and place vehicles."""

import math
import re
from typing import Any

from rclpy.node import Node
from rclpy.time import Time
from simulation_interfaces.msg import Bounds, EntityCategory, EntityState, Result
from simulation_interfaces.srv import (
    GetEntities,
    GetEntitiesStates,
    GetEntityState,
    SetEntityState,
)

from vehicle_sim.errors import UserError
from vehicle_sim.models.appearance import body_middle
from vehicle_sim.parameters.schema import PARAMETERS
from vehicle_sim.ros.control import RequestError, serve
from vehicle_sim.ros.frames import planar_pose, rotated, set_yaw
from vehicle_sim.ros.member import Member
from vehicle_sim.ros.pacing.base import Pacer
from vehicle_sim.ros.world import World

LONE_VEHICLE = 'vehicle'
_FASTEST = PARAMETERS['initial.speed'].high
# Python's regular expressions lack POSIX's named classes.
_POSIX_CLASSES = {
    '[:alnum:]': 'a-zA-Z0-9',
    '[:alpha:]': 'a-zA-Z',
    '[:digit:]': '0-9',
    '[:lower:]': 'a-z',
    '[:upper:]': 'A-Z',
}


class Entities:
    def __init__(self, node: Node, world: World, pacer: Pacer) -> None:
        self._world = world
        self._pacer = pacer
        self._members = {member.name or LONE_VEHICLE: member for member in world.members}
        serve(node, world, GetEntities, self.get_entities)
        serve(node, world, GetEntitiesStates, self.get_entities_states)
        serve(node, world, GetEntityState, self.get_entity_state)
        serve(node, world, SetEntityState, self.set_entity_state)

    def get_entities(self, request: Any, response: Any) -> None:
        filters = request.filters
        if filters.tags.tags:
            raise RequestError(Result.RESULT_FEATURE_UNSUPPORTED, 'vehicles have no tags')
        pattern, sphere = _pattern(filters.filter), _sphere(filters.bounds)
        categories = [each.category for each in filters.categories]
        if not categories or EntityCategory.CATEGORY_ROBOT in categories:
            response.entities = [
                name
                for name, member in self._members.items()
                if pattern.search(name) and _overlaps(member, *sphere)
            ]

    def get_entities_states(self, request: Any, response: Any) -> None:
        self.get_entities(request, response)
        response.states = [self._state_of(self._members[name]) for name in response.entities]

    def get_entity_state(self, request: Any, response: Any) -> None:
        response.state = self._state_of(self._find(request.entity))

    def set_entity_state(self, request: Any, response: Any) -> None:
        member, wanted = self._find(request.entity), request.state
        if wanted.header.frame_id.lstrip('/') not in ('', 'world', member.frames.map):
            frame = wanted.header.frame_id
            raise UserError(f'the frame is {frame!r:.80}; it must be {member.frames.map} or empty')
        now = member.vehicle.state
        # Version 2 of the interface can leave the pose or the twist as it is.
        pose, twist = now[:3], now[3:6]
        if getattr(request, 'set_pose', True):
            try:
                pose = planar_pose(wanted.pose)
            except UserError as error:
                raise RequestError(response.INVALID_POSE, str(error)) from None
        if getattr(request, 'set_twist', True):
            linear, yaw_rate = wanted.twist.linear, wanted.twist.angular.z
            if not math.hypot(linear.x, linear.y, yaw_rate) <= _FASTEST:
                raise UserError(f'the twist must be finite and at most {_FASTEST:g}')
            twist = (*rotated(linear.x, linear.y, -pose[2]), yaw_rate)
        member.place(pose, twist)
        self._pacer.disturbed()

    def _find(self, name: str) -> Member:
        if name not in self._members:
            raise RequestError(
                Result.RESULT_NOT_FOUND,
                f'no entity is named {name!r:.80}; there are {", ".join(self._members)}',
            )
        return self._members[name]

    def _state_of(self, member: Member) -> EntityState:
        state, message = member.vehicle.state, EntityState()
        message.header.frame_id = member.frames.map
        message.header.stamp = Time(nanoseconds=self._world.time_ns).to_msg()
        message.pose.position.x, message.pose.position.y = state.x, state.y
        set_yaw(message.pose.orientation, state.yaw)
        velocity, acceleration = message.twist.linear, message.acceleration.linear
        velocity.x, velocity.y = rotated(state.vx, state.vy, state.yaw)
        message.twist.angular.z = state.yaw_rate
        acceleration.x, acceleration.y = rotated(state.ax, state.ay, state.yaw)
        return message


def _pattern(expression: str) -> re.Pattern[str]:
    for name, members in _POSIX_CLASSES.items():
        expression = expression.replace(name, members)
    try:
        return re.compile(expression)
    except (re.error, OverflowError, RecursionError) as error:
        raise UserError(f'the filter is no regular expression: {error}') from None


def _sphere(bounds: Bounds) -> tuple[tuple[float, ...], float]:
    if bounds.type == Bounds.TYPE_EMPTY:
        return (0.0, 0.0, 0.0), math.inf
    if bounds.type != Bounds.TYPE_SPHERE:
        raise RequestError(Result.RESULT_FEATURE_UNSUPPORTED, 'bounds must be a sphere')
    if len(bounds.points) != 2:
        raise UserError('a sphere has two points: its center, and its radius in x')
    center, radius = bounds.points
    return (center.x, center.y, center.z), radius.x


def _overlaps(member: Member, center: tuple[float, ...], radius: float) -> bool:
    """With the vehicle taken as its outline on the ground."""
    state, model = member.vehicle.state, member.vehicle.model
    ahead, left = rotated(center[0] - state.x, center[1] - state.y, -state.yaw)
    body = model.config.vehicle
    beyond_ends = max(abs(ahead - body_middle(model)) - body.length / 2, 0.0)
    return math.hypot(beyond_ends, max(abs(left) - body.width / 2, 0.0), center[2]) <= radius
