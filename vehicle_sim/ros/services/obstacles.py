"""Obstacles as entities of simulation_interfaces: they can be spawned, moved and deleted."""

from collections.abc import Collection, Mapping
from itertools import count
from typing import Any

from simulation_interfaces.msg import Result, Spawnable
from simulation_interfaces.srv import DeleteEntity, GetSpawnables, SpawnEntity

from vehicle_sim.environment.shapes import Box, Shape
from vehicle_sim.errors import UserError
from vehicle_sim.formats.obstacle_descriptions import UnsupportedShapeError, read_obstacle
from vehicle_sim.models.links import Pose
from vehicle_sim.parameters.world import OBSTACLES, SHAPE_NAME
from vehicle_sim.ros.common.poses import planar_pose
from vehicle_sim.ros.runner import Runner
from vehicle_sim.ros.services.serving import RequestError, check_frame, refused_as, serve

# The description that each URI stands for.
SPAWNABLES = {'box': '{length: 1, width: 1}', 'circle': '{radius: 0.5}'}


class ObstacleServices:
    """Spawns, moves and deletes obstacles, and undoes that on a reset.

    Args:
        runner: The owner of the world.
        vehicles: The vehicles' names as entities, which no obstacle may take.
    """

    def __init__(self, runner: Runner, vehicles: Collection[str]) -> None:
        self._runner, self._vehicles = runner, vehicles
        # The spawned obstacles, each in the place where it was spawned.
        self._spawned: dict[str, Shape] = {}
        # Each other obstacle that a request has moved or deleted, as it was before.
        self._originals: dict[str, Shape] = {}
        serve(runner, SpawnEntity, self.spawn_entity)
        serve(runner, DeleteEntity, self.delete_entity)
        serve(runner, GetSpawnables, self.get_spawnables)
        runner.before_reset.append(self._reset)

    @property
    def shapes(self) -> Mapping[str, Shape]:
        """All obstacles by name, each where it is now."""
        world = self._runner.world
        return {**world.environment.obstacles, **world.moving_obstacles}

    def has_route(self, name: str) -> bool:
        """Whether that obstacle moves by itself."""
        return name in self._runner.world.environment.routes

    def get_spawnables(self, request: Any, response: Any) -> None:
        """Answer the service: list the URIs that can be spawned."""
        for uri, sizes in SPAWNABLES.items():
            spawnable = Spawnable(description=f'An obstacle: {sizes}')
            _resource_of(spawnable).uri = uri
            response.spawnables.append(spawnable)

    def spawn_entity(self, request: Any, response: Any) -> None:
        """Answer the service: add an obstacle from a URI or a description."""
        own_name, sizes = _described(request, response)
        name = self._unique(request.name or own_name, request.allow_renaming, response)
        check_frame(self._runner, request.initial_pose.header)
        with refused_as(response.INVALID_POSE):
            pose = planar_pose(request.initial_pose.pose)
        with refused_as(response.RESOURCE_PARSE_ERROR):
            self._change({name: {**sizes, **pose._asdict()}})
        self._spawned[name] = self.shapes[name]
        response.entity_name = name

    def delete_entity(self, request: Any, response: Any) -> None:
        """Answer the service: remove an obstacle."""
        name = request.entity
        if name in self._vehicles:
            raise UserError(f'{name} is a vehicle; only obstacles can be deleted')
        if name not in self.shapes:
            raise RequestError(Result.RESULT_NOT_FOUND, f'no obstacle is named {name!r:.80}')
        self._refuse_route(name)
        if not self._spawned.pop(name, None):
            self._originals.setdefault(name, self.shapes[name])
        self._change({name: None})

    def move(self, name: str, pose: Pose) -> None:
        """Put an obstacle at a pose in the map frame."""
        self._refuse_route(name)
        if name not in self._spawned:
            self._originals.setdefault(name, self.shapes[name])
        self._change({name: pose._asdict()})

    def _refuse_route(self, name: str) -> None:
        if self.has_route(name):
            raise UserError(f'{name} follows a route; change its parameters, {OBSTACLES}{name}.*')

    def _unique(self, name: str, may_rename: bool, response: Any) -> str:
        if not (SHAPE_NAME.fullmatch(name) or (may_rename and not name)):
            problem = f'the name is {name!r:.80}; it must be letters, digits, _ and -'
            raise RequestError(response.NAME_INVALID, problem)
        taken = {'', *self._vehicles, *self.shapes}
        if name not in taken:
            return name
        if not may_rename:
            raise RequestError(response.NAME_NOT_UNIQUE, f'there is already an entity {name}')
        numbered = (f'{name or "obstacle"}_{number}' for number in count(1))
        return next(each for each in numbered if each not in taken)

    def _change(self, obstacles: Mapping[str, Any]) -> None:
        self._runner.world.change({OBSTACLES + name: value for name, value in obstacles.items()})
        self._runner.state_changed()

    def _reset(self, state: bool, spawned: bool) -> None:
        changes: dict[str, Any] = {}
        if spawned:
            changes = dict.fromkeys(self._spawned.keys() & self.shapes.keys())
            self._spawned.clear()
        if state:
            for name, shape in (self._originals | self._spawned).items():
                kind = 'box' if isinstance(shape, Box) else 'circle'
                changes[name] = {'shape': kind, **shape._asdict()}
            # One whose name a spawned obstacle has taken must wait for that to be removed.
            self._originals = {n: s for n, s in self._originals.items() if n in self._spawned}
        if changes:
            self._runner.world.change({OBSTACLES + name: each for name, each in changes.items()})


def _resource_of(message: Any) -> Any:
    """The part with the `uri`, which version 2 of the interface has moved into a field."""
    return getattr(message, 'entity_resource', message)


def _described(request: Any, response: Any) -> tuple[str, dict[str, Any]]:
    """The name and the parameters of the obstacle that a request describes."""
    resource = _resource_of(request)
    if resource.uri and resource.uri not in SPAWNABLES:
        raise RequestError(
            response.UNSUPPORTED_FORMAT,
            f'the uri is {resource.uri!r:.80}; it must be {" or ".join(SPAWNABLES)}, or be empty '
            'with a resource_string',
        )
    text = SPAWNABLES.get(resource.uri, resource.resource_string)
    if not text:
        raise RequestError(response.NO_RESOURCE, 'give a uri, such as box, or a resource_string')
    try:
        name, values = read_obstacle(text)
    except UnsupportedShapeError as error:
        raise RequestError(response.UNSUPPORTED_ASSETS, str(error)) from None
    except UserError as error:
        raise RequestError(response.RESOURCE_PARSE_ERROR, str(error)) from None
    if 'route' in values:
        raise RequestError(response.RESOURCE_PARSE_ERROR, 'only parameters can give a route')
    if placed := values.keys() & set(Pose._fields):
        raise RequestError(response.RESOURCE_PARSE_ERROR, f'give {min(placed)} in initial_pose')
    if values.get('shape', '').lower() == 'none':
        raise RequestError(response.RESOURCE_PARSE_ERROR, 'the shape must be box or circle')
    return name, {'shape': 'circle' if 'radius' in values else 'box', **values}
