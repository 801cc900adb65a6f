"""The simulation_interfaces services that list, read and place vehicles and obstacles."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

from rclpy.time import Time
from simulation_interfaces.msg import Bounds, EntityCategory, EntityState, Result
from simulation_interfaces.srv import (
    GetEntities,
    GetEntitiesStates,
    GetEntityState,
    SetEntityState,
)

from vehicle_sim.environment.shapes import Shape
from vehicle_sim.errors import UserError
from vehicle_sim.models.links import Pose
from vehicle_sim.models.state import State, Velocity
from vehicle_sim.parameters.schema import PARAMETERS
from vehicle_sim.ros.common.poses import planar_pose, pose_message, rotated
from vehicle_sim.ros.runner import Runner
from vehicle_sim.ros.services.obstacles import ObstacleServices
from vehicle_sim.ros.services.serving import RequestError, check_frame, refused_as, serve

# The entity's name for a vehicle that is not one of several.
LONE_VEHICLE = 'vehicle'
_FASTEST = PARAMETERS['initial.speed'].high
# The interface's filters are POSIX regular expressions, whose named classes Python lacks.
_POSIX_CLASSES = {
    '[:alnum:]': 'a-zA-Z0-9',
    '[:alpha:]': 'a-zA-Z',
    '[:digit:]': '0-9',
    '[:lower:]': 'a-z',
    '[:upper:]': 'A-Z',
}


class EntityServices:
    """Each public method answers the service of its name. See `serve`."""

    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self._agents = {agent.name or LONE_VEHICLE: agent for agent in runner.world.agents}
        self._map = runner.world.settings.frames.map
        self._obstacles = ObstacleServices(runner, self._agents)
        serve(runner, GetEntities, self.get_entities)
        serve(runner, GetEntitiesStates, self.get_entities_states)
        serve(runner, GetEntityState, self.get_entity_state)
        serve(runner, SetEntityState, self.set_entity_state)

    def get_entities(self, request: Any, response: Any) -> None:
        """List the entities that pass the request's filters on name, category and place."""
        filters = request.filters
        if filters.tags.tags:
            raise RequestError(Result.RESULT_FEATURE_UNSUPPORTED, 'entities have no tags')
        pattern, sphere = _pattern(filters.filter), _sphere(filters.bounds)
        categories = [each.category for each in filters.categories]
        shapes: dict[str, Sequence[Shape]] = {
            **{name: each.outlines(each.vehicle.state) for name, each in self._agents.items()},
            **{name: [shape] for name, shape in self._obstacles.shapes.items()},
        }
        response.entities = [
            name
            for name in shapes
            if (not categories or self._category_of(name) in categories)
            and pattern.search(name)
            and _overlaps(shapes[name], *sphere)
        ]

    def get_entities_states(self, request: Any, response: Any) -> None:
        """List the same entities, each with its state."""
        self.get_entities(request, response)
        obstacles = self._obstacles.shapes
        response.states = [self._message(self._state_of(n, obstacles)) for n in response.entities]

    def get_entity_state(self, request: Any, response: Any) -> None:
        """Give one entity's pose, twist and acceleration, all in the map frame."""
        response.state = self._message(self._state_of(request.entity, self._obstacles.shapes))

    def set_entity_state(self, request: Any, response: Any) -> None:
        """Place a vehicle with a twist, or move an obstacle."""
        name, wanted = request.entity, request.state
        now = self._state_of(name, self._obstacles.shapes)
        check_frame(self._runner, wanted.header)
        # Version 2 of the interface can leave the pose or the twist as it is.
        sets_pose = getattr(request, 'set_pose', True)
        sets_twist = getattr(request, 'set_twist', True)
        if not (sets_pose or sets_twist):
            raise UserError('neither set_pose nor set_twist is true, so nothing was changed')
        pose, twist = Pose(*now.pose), now.velocity
        if sets_pose:
            with refused_as(response.INVALID_POSE):
                pose = planar_pose(wanted.pose)
        if sets_twist:
            linear, yaw_rate = wanted.twist.linear, wanted.twist.angular.z
            if not math.hypot(linear.x, linear.y, yaw_rate) <= _FASTEST:
                raise UserError(f'the twist must be finite and at most {_FASTEST:g}')
            twist = Velocity(*rotated(linear.x, linear.y, -pose.yaw), yaw_rate)
        if name in self._agents:
            self._runner.place(self._agents[name], pose, twist, moves=sets_pose)
        elif any(twist):
            raise UserError(
                f'{name} is an obstacle, which has no twist; set its pose again and again'
            )
        else:
            self._obstacles.move(name, pose)

    def _category_of(self, name: str) -> int:
        if name in self._agents:
            return EntityCategory.CATEGORY_ROBOT
        if self._obstacles.has_route(name):
            return EntityCategory.CATEGORY_DYNAMIC_OBJECT
        return EntityCategory.CATEGORY_STATIC_OBJECT

    def _state_of(self, name: str, obstacles: Mapping[str, Shape]) -> State:
        if name in self._agents:
            return self._agents[name].vehicle.state
        if shape := obstacles.get(name):
            return State(shape.x, shape.y, shape.yaw)
        names = ', '.join([*self._agents, *obstacles])
        raise RequestError(
            Result.RESULT_NOT_FOUND, f'no entity is named {name!r:.80}; there are {names:.500}'
        )

    def _message(self, state: State) -> EntityState:
        message = EntityState(pose=pose_message(state.x, state.y, state.yaw))
        message.header.frame_id = self._map
        message.header.stamp = Time(nanoseconds=self._runner.time_ns).to_msg()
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
    """The center and radius of the bounds. Empty bounds are an endless sphere."""
    if bounds.type == Bounds.TYPE_EMPTY:
        return (0.0, 0.0, 0.0), math.inf
    if bounds.type != Bounds.TYPE_SPHERE:
        raise RequestError(Result.RESULT_FEATURE_UNSUPPORTED, 'bounds must be a sphere')
    if len(bounds.points) != 2:
        raise UserError('a sphere has two points: its center, and its radius in x')
    center, radius = bounds.points
    return (center.x, center.y, center.z), radius.x


def _overlaps(shapes: Sequence[Shape], center: tuple[float, ...], radius: float) -> bool:
    """Whether a sphere reaches any of an entity's shapes, which lie flat on the ground."""
    x, y, height = center
    return any(math.hypot(shape.distance_to(x, y), height) <= radius for shape in shapes)
