"""The parameters of a robot as they are found, each with its source, and what the user is told."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from vehicle_sim.errors import UserError, suggestion
from vehicle_sim.formats.urdf import Urdf

GIVEN = '--set'
# Two sources agree on a number if they differ by less than this share of it.
AGREEMENT = 0.01


class Sourced(NamedTuple):
    """A parameter's value in SI units, and where it came from, in words."""

    value: Any
    source: str


@dataclass
class Description:
    """Collects values. The first that is offered for a parameter stays, so offer the best first.

    Attributes:
        values: By the parameter's dotted name.
        faults: What seems to be wrong with the user's own files.
        disagreements: Where sources differ, and which was taken.
        assumptions: What no source tells.
        left_out: What the robot has, and the simulator does not.
    """

    values: dict[str, Sourced] = field(default_factory=dict)
    faults: list[str] = field(default_factory=list)
    disagreements: list[str] = field(default_factory=list)
    assumptions: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)

    def __contains__(self, name: str) -> bool:
        return name in self.values

    def __getitem__(self, name: str) -> Any:
        return self.values[name].value

    def offer(self, name: str, value: Any, source: str) -> None:
        """Take a value unless it is None or comes second. A second that differs is reported."""
        if value is None:
            return
        if isinstance(value, float):
            # Adding zero turns -0.0 into 0.0.
            value = round(float(value), 6) + 0.0
        taken = self.values.setdefault(name, Sourced(value, source))
        if taken.source != GIVEN and not _agree(taken.value, value):
            self.disagreements.append(
                f'{name} is {taken.value} in {taken.source}, which is taken, '
                f'and {value} in {source}'
            )

    def offer_all(self, values: Mapping[str, Any], source: str, prefix: str = '') -> None:
        """Offer several values from one source, with a prefix before each name."""
        for name, value in values.items():
            self.offer(prefix + name, value, source)

    def assume(self, name: str, value: Any, reason: str) -> None:
        """Take a value that no source gives, unless there is one already, and say so."""
        if name not in self:
            self.offer(name, value, 'assumed')
            self.assumptions.append(f'{name} is {self[name]}, since {reason}')

    def require(self, name: str, problem: str, example: str) -> None:
        """Raise a UserError that names the --set to give, unless the parameter has a value."""
        if name not in self:
            raise UserError(f'{problem}; add --set {name}={example}')

    def link(self, name: str, urdf: Urdf) -> str:
        """Return the link that a parameter names. A UserError says if the URDF lacks it."""
        if self[name] not in urdf.links:
            hint = suggestion(self[name], urdf.links)
            raise UserError(f'{name} is {self[name]!r}, which is no link of {urdf.path}{hint}')
        return self[name]


def _agree(one: Any, other: Any) -> bool:
    if isinstance(one, float) and isinstance(other, float):
        return math.isclose(one, other, rel_tol=AGREEMENT)
    return one == other
