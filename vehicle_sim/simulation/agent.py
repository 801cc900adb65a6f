"""A vehicle in a world, with its sensors and its timeout."""

import math
from collections.abc import Callable
from typing import Any

from vehicle_sim.arrays import Numbers
from vehicle_sim.environment.environment import Thing
from vehicle_sim.environment.shapes import Box
from vehicle_sim.equations import limit
from vehicle_sim.equations.compiler import Kernel
from vehicle_sim.errors import UserError
from vehicle_sim.models.base import Inputs, Model
from vehicle_sim.models.links import Link, Pose
from vehicle_sim.models.state import State, Velocity
from vehicle_sim.parameters.schema import Config
from vehicle_sim.sensors.suite import Sensors
from vehicle_sim.simulation.model_range import Objection, RangeMonitor
from vehicle_sim.simulation.notices import Notice, TimeoutNotice
from vehicle_sim.simulation.outlines import compiled_outlines
from vehicle_sim.vehicle.frames import check_lidar_frame
from vehicle_sim.vehicle.physics import initial_state
from vehicle_sim.vehicle.vehicle import Vehicle
from vehicle_sim.vehicle.watchdog import Watchdog

# In m/s and rad/s: how far a twist that is asked for may be from one that the model can have.
_TWIST_TOLERANCE = 1e-3
_STANDING = Velocity()


class Agent:
    def __init__(
        self,
        config: Config,
        notify: Callable[['Agent', type[Notice], str], None],
        timeouts: bool,
        namespace: str,
    ) -> None:
        self.name = config.name
        self.vehicle = Vehicle(config)
        self.sensors = Sensors(config, self.vehicle.state, namespace)
        if config.lidar.rate:
            check_lidar_frame(config, self.links)
        self.watchdog = Watchdog(self.vehicle) if timeouts else None
        self.timeouts = 0
        # Counts the times that the vehicle was put somewhere, and did not drive there.
        self.placements = 0
        self.notify = notify
        self._told: set[Objection] = set()
        self._range: RangeMonitor | None = None
        self._outlines: Kernel | None = None
        # What it has collided with, for as long as it touches that.
        self.touching: Thing | None = None
        # Its World must know when it is placed, or becomes a batch.
        self.on_placed: Callable[[Agent], None] = lambda agent: None

    @property
    def config(self) -> Config:
        return self.vehicle.config

    @property
    def model(self) -> Model:
        return self.vehicle.model

    @property
    def links(self) -> list[Link]:
        """The model's, and those of the sensors."""
        return [*self.model.links, *self.sensors.links]

    @property
    def state(self) -> State:
        """The exact state, with what the sensors last gave as its `readings`."""
        # A copy, since readings refer to states, and a cycle would wait for the garbage collector.
        state = tuple.__new__(type(self.vehicle.state), self.vehicle.state)
        state.readings = self.sensors.readings
        return state

    def outlines(self, state: State) -> tuple[Box, ...]:
        """The rectangles that it covers in that state."""
        self._outlines = self._outlines or compiled_outlines(self.vehicle.kernels)
        return tuple(map(Box._make, self._outlines(state)))

    def command(self, **inputs: Numbers) -> None:
        """Set commands, named as in a commands file. They hold until the next."""
        self.take(inputs)

    def take(self, inputs: dict[str, Numbers], steps_behind: int = 0) -> None:
        """As `command`, for one that arrives `steps_behind` steps after the world's present."""
        vehicles = self.vehicle.batch_size
        if self.watchdog:
            self.watchdog.command(inputs, steps_behind)
        else:
            self.vehicle.take(inputs)
        if self.vehicle.batch_size != vehicles:
            self.configure(self.config)
            self.on_placed(self)

    def become_batch(self, size: int) -> None:
        self.vehicle.become_batch(size)
        self.configure(self.config)
        self.on_placed(self)

    def configure(self, config: Config, recompile: bool = True) -> None:
        self.vehicle.configure(config, recompile)
        if recompile:
            self.sensors.configure(config, self.vehicle.batch_size is not None)
            self._range = self._outlines = None

    def move(self) -> None:
        if self.watchdog and self.watchdog.check():
            self.timeouts += 1
            text = (
                f'no drive command for {self.config.command_timeout:g} s, so the vehicle stops; '
                'publish more often, or raise command_timeout (0 is never)'
            )
            self.notify(self, TimeoutNotice, text)
        self.vehicle.step()

    def check_range(self) -> None:
        """Say once how the vehicle has left its model's range, and each time why it is held."""
        self._range = self._range or RangeMonitor(self.vehicle, self._told)
        for kind, text in self._range.news():
            self.notify(self, kind, f'{self.config.model}: {text}')

    def reset(self, state: State | None = None, keep_odometry: bool = False) -> None:
        self.vehicle.reset(state)
        self.sensors.reset(self.vehicle.state, keep_odometry)
        if self.watchdog:
            self.watchdog.reset()
        self._told.clear()
        self.placements += 1
        self.configure(self.config)

    def place(self, pose: Pose, twist: Velocity = _STANDING, keep_odometry: bool = False) -> None:
        """Start afresh at a pose in map, with a twist in the body frame."""
        model = self.model
        state = initial_state(model)._replace(
            **Pose(*pose)._asdict(), **Velocity(*twist)._asdict()
        )
        if state.pose == self.vehicle.state.pose:
            # Such as a trailer, which stays where it is.
            state = state._replace(
                **{n: getattr(self.vehicle.state, n) for n in model.own_states()}
            )
        if model.has_actuator('steering_angle') and state.vx and state.yaw_rate:
            angle = model.steering_for(state.vx, state.yaw_rate)
            angle = limit(angle, model.config.steering.max_angle)
            state = state._replace(steering_angle=angle, steering_target=angle)
        asked: Any = state.velocity
        state = model.moving(state, Inputs(state.steering_angle, *asked))
        if math.dist((state.vx, state.vy, state.yaw_rate), asked) > _TWIST_TOLERANCE:
            raise UserError(
                f'{model.config.model} cannot move like that; the nearest twist in its own frame '
                f'is vx {state.vx:.4g}, vy {state.vy:.4g}, yaw rate {state.yaw_rate:.4g}'
            )
        self.reset(state, keep_odometry)
        self.on_placed(self)
