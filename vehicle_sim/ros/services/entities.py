"""The simulation_interfaces services that list, read and place vehicles."""

import math
import re
from typing import Any

from rclpy.time import Time
from simulation_interfaces.msg import Bounds, EntityCategory, EntityState, Result
from simulation_interfaces.srv import (
    GetEntities,
    GetEntitiesStates,
    GetEntityState,
    SetEntityState,
)

from vehicle_sim.errors import UserError
from vehicle_sim.models.links import Outline, Pose, footprint
from vehicle_sim.models.state import Velocity
from vehicle_sim.parameters.schema import PARAMETERS
from vehicle_sim.ros.poses import planar_pose, rotated, set_yaw
from vehicle_sim.ros.runner import Runner
from vehicle_sim.ros.services.serving import RequestError, serve
from vehicle_sim.simulation.agent import Agent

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
    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self._agents = {agent.name or LONE_VEHICLE: agent for agent in runner.world.agents}
        self._map = runner.world.settings.frames.map
        serve(runner, GetEntities, self.get_entities)
        serve(runner, GetEntitiesStates, self.get_entities_states)
        serve(runner, GetEntityState, self.get_entity_state)
        serve(runner, SetEntityState, self.set_entity_state)

    def get_entities(self, request: Any, response: Any) -> None:
        filters = request.filters
        if filters.tags.tags:
            raise RequestError(Result.RESULT_FEATURE_UNSUPPORTED, 'vehicles have no tags')
        pattern, sphere = _pattern(filters.filter), _sphere(filters.bounds)
        categories = [each.category for each in filters.categories]
        if not categories or EntityCategory.CATEGORY_ROBOT in categories:
            response.entities = [
                name
                for name, agent in self._agents.items()
                if pattern.search(name) and _overlaps(agent, *sphere)
            ]

    def get_entities_states(self, request: Any, response: Any) -> None:
        self.get_entities(request, response)
        response.states = [self._state_of(self._agents[name]) for name in response.entities]

    def get_entity_state(self, request: Any, response: Any) -> None:
        response.state = self._state_of(self._find(request.entity))

    def set_entity_state(self, request: Any, response: Any) -> None:
        agent, wanted = self._find(request.entity), request.state
        if wanted.header.frame_id.lstrip('/') not in ('', 'world', self._map):
            frame = wanted.header.frame_id
            raise UserError(f'the frame is {frame!r:.80}; it must be {self._map} or empty')
        now = agent.vehicle.state
        # Version 2 of the interface can leave the pose or the twist as it is.
        sets_pose, sets_twist = (getattr(request, f'set_{n}', True) for n in ('pose', 'twist'))
        if not (sets_pose or sets_twist):
            raise UserError('neither set_pose nor set_twist is true, so nothing was changed')
        pose, twist = Pose(*now.pose), now.velocity
        if sets_pose:
            try:
                pose = planar_pose(wanted.pose)
            except UserError as error:
                raise RequestError(response.INVALID_POSE, str(error)) from None
        if sets_twist:
            linear, yaw_rate = wanted.twist.linear, wanted.twist.angular.z
            if not math.hypot(linear.x, linear.y, yaw_rate) <= _FASTEST:
                raise UserError(f'the twist must be finite and at most {_FASTEST:g}')
            twist = Velocity(*rotated(linear.x, linear.y, -pose.yaw), yaw_rate)
        self._runner.place(agent, pose, twist, moves=sets_pose)

    def _find(self, name: str) -> Agent:
        if name not in self._agents:
            raise RequestError(
                Result.RESULT_NOT_FOUND,
                f'no entity is named {name!r:.80}; there are {", ".join(self._agents)}',
            )
        return self._agents[name]

    def _state_of(self, agent: Agent) -> EntityState:
        state, message = agent.vehicle.state, EntityState()
        message.header.frame_id = self._map
        message.header.stamp = Time(nanoseconds=self._runner.time_ns).to_msg()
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


def _overlaps(agent: Agent, center: tuple[float, ...], radius: float) -> bool:
    """With the vehicle taken as its outlines on the ground."""
    outlines = footprint(agent.model.links, agent.vehicle.state)
    return any(_distance(center, *each) <= radius for each in outlines)


def _distance(point: tuple[float, ...], middle: Pose, outline: Outline) -> float:
    x, y, height = point
    ahead, left = rotated(x - middle.x, y - middle.y, -middle.yaw)
    beyond_ends = max(abs(ahead) - outline.length / 2, 0.0)
    return math.hypot(beyond_ends, max(abs(left) - outline.width / 2, 0.0), height)
