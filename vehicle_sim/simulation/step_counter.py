"""A world's time, in whole steps."""

from dataclasses import dataclass


@dataclass(eq=False, slots=True)
class StepCounter:
    """Shared by a world and its parts. During a step, it still has the count from before."""

    period_ns: int
    # Since time was last reset.
    steps: int = 0
    # Before that reset.
    earlier_steps: int = 0

    @property
    def total(self) -> int:
        """The steps since the world was made."""
        return self.earlier_steps + self.steps

    def seconds(self, steps: int) -> float:
        """Return how long so many steps last."""
        return steps * self.period_ns / 1e9

    def reset(self) -> None:
        """Count from 0 again."""
        self.earlier_steps, self.steps = self.total, 0
