"""A vehicle in a world, with its sensors and its timeout."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from vehicle_sim.arrays import Numbers
from vehicle_sim.environment.environment import Solid
from vehicle_sim.environment.outlines import CompiledOutlines
from vehicle_sim.environment.shapes import Shape
from vehicle_sim.models.base import Model
from vehicle_sim.models.links import Link
from vehicle_sim.models.state import State, Velocity
from vehicle_sim.parameters.schema import Config
from vehicle_sim.sensors.suite import Sensors
from vehicle_sim.simulation.contacts import Contact
from vehicle_sim.simulation.model_range import Objection, RangeMonitor
from vehicle_sim.simulation.notices import TimeoutNotice
from vehicle_sim.simulation.placing import placed_state
from vehicle_sim.vehicle.frames import check_frames, is_a_name
from vehicle_sim.vehicle.vehicle import Vehicle
from vehicle_sim.vehicle.watchdog import Watchdog

_STANDING = Velocity()


class Agent:
    """One of a World's vehicles, or a batch. Get it as `world[name]` or from `world.agents`.

    Args:
        config: The vehicle's parameters.
        notify: Is given the agent, the kind of notice, its text, and optionally its time.
        timeouts: Whether `command_timeout` applies.
        namespace: Gives the sensors other noise.
        says_once: Whether it tells of each thing only the first time that it hits it.

    Attributes:
        timeouts: How often its drive command has timed out.
        placements: How often it was put somewhere, and did not drive there.
        touching: What it last collided with, for as long as it touches that.
        on_contact: Each of these is called with every new Contact.
        on_placed: Its World sets this, to learn when it is placed or becomes a batch.
    """

    def __init__(
        self,
        config: Config,
        notify: Callable[..., None],
        timeouts: bool,
        namespace: str,
        says_once: bool,
    ) -> None:
        self.name = config.name
        self.vehicle = Vehicle(config)
        self.sensors = Sensors(config, self.vehicle.state, namespace)
        # The names that we give by default all differ, and making the links takes time.
        if not self.model.is_shipped or any(map(is_a_name, config.given)):
            check_frames(config, self.links)
        self.watchdog = Watchdog(self.vehicle) if timeouts else None
        self.timeouts = self.placements = 0
        self.notify = partial(notify, self)
        self.touching: Solid | None = None
        self.on_contact: list[Callable[[Contact], None]] = []
        self.on_placed: Callable[[Agent], None] = lambda agent: None
        self._says_once = says_once
        self._range: RangeMonitor | None = None
        self._outlines: CompiledOutlines | None = None
        self._told_objections: set[Objection] = set()
        self._told_solids: set[Solid] = set()
        self._contacts: tuple[Contact, ...] = ()
        self._new_contacts: list[Contact] = []

    @property
    def config(self) -> Config:
        """The vehicle's parameters, with the live changes so far."""
        return self.vehicle.config

    @property
    def model(self) -> Model:
        """The vehicle's equations."""
        return self.vehicle.model

    @property
    def links(self) -> list[Link]:
        """The model's links, and those of the sensors."""
        return [*self.model.links, *self.sensors.links]

    @property
    def contacts(self) -> tuple[Contact, ...]:
        """Its contacts since it was last placed or reset."""
        if self._new_contacts:
            self._contacts, self._new_contacts = (*self._contacts, *self._new_contacts), []
        return self._contacts

    @property
    def state(self) -> State:
        """The exact state, with its `readings` and `contacts`. It is the caller's own to edit."""
        vehicle = self.vehicle
        fields: Any = vehicle.state
        if vehicle.batch_size:
            fields = [each.copy() if isinstance(each, np.ndarray) else each for each in fields]
        # A new tuple in any case, since readings refer to states, which would make a cycle.
        state = tuple.__new__(type(vehicle.state), fields)
        state.readings = self.sensors.readings
        if self._contacts or self._new_contacts:
            state.contacts = self.contacts
        return state

    def outlines(self, state: State) -> tuple[Shape, ...]:
        """Return the shapes that it covers in that state, in the map frame."""
        self._outlines = self._outlines or CompiledOutlines(self.vehicle.kernels)
        return self._outlines(state)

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
            self._configure_sensors()
            self.on_placed(self)

    def become_batch(self, size: int) -> None:
        """Become so many vehicles, each in the present state."""
        self.vehicle.become_batch(size)
        self._configure_sensors()
        self.on_placed(self)

    def configure(self, config: Config, recompile: bool = True) -> None:
        """Take a config with live changes. Changed CONDITIONS alone need no `recompile`."""
        self.vehicle.configure(config, recompile)
        if recompile:
            self._configure_sensors()

    def move(self) -> None:
        """Take a step as if nothing were in the way."""
        if self.watchdog and self.watchdog.check():
            self.timeouts += 1
            text = (
                f'no drive command for {self.config.command_timeout:g} s, so the vehicle stops; '
                'publish more often, or raise command_timeout (0 is never)'
            )
            self.notify(TimeoutNotice, text)
        self.vehicle.step()

    def check_range(self) -> None:
        """Warn once of each way of leaving the model's range, and of each new standstill."""
        self._range = self._range or RangeMonitor(self.vehicle, self._told_objections)
        for kind, text in self._range.new_objections():
            self.notify(kind, f'{self.config.model}: {text}')

    def add_contact(self, contact: Contact) -> None:
        """Record a new contact."""
        self._new_contacts.append(contact)
        for observer in self.on_contact:
            observer(contact)

    def should_report(self, solid: Solid) -> bool:
        """Return whether to warn of a contact with this solid, and note it as reported."""
        is_new = solid not in self._told_solids
        if self._says_once or self.vehicle.batch_size:
            self._told_solids.add(solid)
        return is_new

    def reset(self, config: Config) -> None:
        """Start as a new agent of this config would. Its World must then refresh its scene."""
        self._told_solids.clear()
        self.vehicle.reset(config=config)
        self._start(keep_odometry=False)

    def place(
        self, pose: Sequence[Numbers], twist: Velocity = _STANDING, keep_odometry: bool = False
    ) -> None:
        """Start afresh somewhere else.

        Args:
            pose: The x, y and yaw of base_link in map. In a batch, each may be an array.
            twist: The velocity in the body frame, likewise.
            keep_odometry: Whether odometry goes on from where it was, as if the vehicle had been
                carried.

        Raises:
            UserError: The pose is not finite, or the model cannot have that twist.
        """
        self.vehicle.reset(placed_state(self.vehicle, pose, twist))
        self._start(keep_odometry)
        self.on_placed(self)

    def _start(self, keep_odometry: bool) -> None:
        self._configure_sensors(goes_on=False)
        self.sensors.reset(self.vehicle.state, keep_odometry)
        if self.watchdog:
            self.watchdog.reset()
        self._told_objections.clear()
        self._contacts, self._new_contacts, self.touching = (), [], None
        self.placements += 1

    def _configure_sensors(self, goes_on: bool = True) -> None:
        self.sensors.configure(self.config, self.vehicle.batch_size is not None, goes_on)
        self._range = self._outlines = None
