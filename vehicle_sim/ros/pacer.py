"""What the runner asks of, and tells, whatever decides when it steps."""

from vehicle_sim.simulation.agent import Agent


class Pacer:
    """Decides when the runner steps. This base does nothing, and each clock mode has a subclass.

    All methods but `start` and `join` are called with the runner's lock held.

    Attributes:
        description: How time is paced, for the log's first line.
        owns_clock: Whether time is ours to publish and to reset.
        publishes_each_step: Whether the states within one request to step are published too.
    """

    description = ''
    owns_clock = True
    publishes_each_step = False

    @property
    def watches_publishers(self) -> bool:
        """Whether it needs a fresh view of every vehicle's command publishers on each tick."""
        return False

    @property
    def may_resend(self) -> bool:
        """Whether TF and the map may be sent again for a viewer, at moments of the wall clock."""
        return True

    def start(self) -> None:
        """Begin pacing."""

    def join(self) -> None:
        """Wait for its thread, if it has one, once the runner is quitting."""

    def tick(self) -> None:
        """Do the housekeeping, ten times in a wall second."""

    def resumed(self) -> None:
        """The runner is playing again."""

    def state_changed(self) -> None:
        """A request has changed the time or the state of a vehicle."""

    def before_paused_steps(self, steps: int) -> None:
        """Get ready for a request to step, or refuse it with a UserError."""

    def steps_behind(self) -> int:
        """By how many steps the world lags behind a command that arrives now."""
        return 0

    def accepts_commands(self) -> bool:
        """Whether a command that arrives now counts."""
        return True

    def heard(self, agent: Agent, topic: str) -> None:
        """A command for this vehicle has arrived on the topic of that name."""
