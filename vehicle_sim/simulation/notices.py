"""What a simulation tells its user while it goes on, as a type of warning for each kind."""

from vehicle_sim.errors import SimulationWarning


class Notice(SimulationWarning):
    """Something that happened to a vehicle.

    Attributes:
        time: When it happened, in simulated seconds.
        vehicle: The vehicle's name, or '' for a lone one.
    """

    def __init__(self, message: str, time: float = 0.0, vehicle: str = '') -> None:
        super().__init__(message)
        self.time, self.vehicle = time, vehicle


class CollisionNotice(Notice):
    """The vehicle has run into something, was hit, or was put inside something."""


class TimeoutNotice(Notice):
    """The drive command is older than `command_timeout`, so the vehicle brakes."""


class NoEffectNotice(Notice):
    """Something that the user has set makes no difference to this vehicle."""


class RangeNotice(Notice):
    """The vehicle has left the range in which its model is valid."""


class StandstillNotice(Notice):
    """The model holds the vehicle still, as after a jackknife."""


class DivergenceNotice(Notice):
    """The motion did not stay finite, and the vehicle was stopped."""
