"""Why a rig's run does not count as driven. Each fault has fields, and prints as one line."""

from dataclasses import dataclass

from vehicle_sim.simulation.run import Run


class Fault:
    """The base of all faults. `vehicle` fields are '' for a lone vehicle, which has no name."""


@dataclass(frozen=True)
class ProcessFailed(Fault):
    """A launched process exited with a code other than 0. `last_line` is what it last printed."""

    process: str
    code: int
    last_line: str = ''

    def __str__(self) -> str:
        problem = f'{self.process} exited with code {self.code}'
        return f'{problem}, after printing: {self.last_line}' if self.last_line else problem


@dataclass(frozen=True)
class _FaultInWords(Fault):
    """A fault whose one field, `reason`, is its whole line."""

    reason: str

    def __str__(self) -> str:
        return self.reason


class LaunchFailed(_FaultInWords):
    """A program could not be started, or the launch was shut down."""


class WrongSetup(_FaultInWords):
    """The stack cannot be judged as it is set up. `reason` names the cause and the cure."""


class GoalNotReached(_FaultInWords):
    """The vehicle did not come to stand at a goal. `reason` says which, and what Nav2 reported."""


@dataclass(frozen=True)
class WrongNodeParameter(Fault):
    """An override of a node's ROS parameter did not take effect."""

    node: str
    name: str
    problem: str

    def __str__(self) -> str:
        return f'{self.node}:{self.name} could not be set: {self.problem}'


@dataclass(frozen=True)
class Stalled(Fault):
    """The `deadline`, in wall seconds, passed at the simulated `time`, while `awaited` held."""

    deadline: float
    time: float
    awaited: str

    def __str__(self) -> str:
        problem = (
            f'the deadline of {self.deadline:g} wall seconds passed at {self.time:g} simulated '
            'seconds'
        )
        return f'{problem}, while {self.awaited}' if self.awaited else problem


@dataclass(frozen=True)
class Collided(Fault):
    """A vehicle touched `other`, which is a wall, an obstacle or another vehicle."""

    vehicle: str
    other: str

    def __str__(self) -> str:
        return f'{self.vehicle or "the vehicle"} collided with {self.other}'


@dataclass(frozen=True)
class CommandsStopped(Fault):
    """The commands ended while a vehicle was told to move.

    Either `command_timeout` passed, or else the process that sent them exited.
    """

    timed_out: bool

    def __str__(self) -> str:
        if self.timed_out:
            return 'the drive command timed out'
        return 'the commands ended while the vehicle was told to move'


@dataclass(frozen=True)
class Diverged(Fault):
    """A vehicle's state is no longer finite."""

    def __str__(self) -> str:
        return 'the motion diverged'


@dataclass(frozen=True)
class Parked(Fault):
    """These vehicles stood, or if they `moved`, they only coasted or were pushed."""

    vehicles: tuple[str, ...]
    moved: bool

    def __str__(self) -> str:
        names = ' and '.join(name or 'the vehicle' for name in self.vehicles)
        return f'{names} moved, but not by any command' if self.moved else f'{names} never moved'


@dataclass(frozen=True)
class ConditionNotMet(Fault):
    """`until` did not hold within these simulated seconds."""

    seconds: float

    def __str__(self) -> str:
        return f'the condition did not hold within {self.seconds:g} simulated seconds'


@dataclass(frozen=True)
class ConditionHeldAtOnce(Fault):
    """`until` held before anything was driven."""

    def __str__(self) -> str:
        return 'the condition held from the start'


@dataclass(frozen=True)
class RunsParted(Fault):
    """The run with this `number` first differs from run 1 at the simulated `time`."""

    number: int
    time: float
    difference: str

    def __str__(self) -> str:
        return (
            f'run {self.number} parts from the first at {self.time:g} simulated seconds, where '
            f'{self.difference}'
        )


class RunFailedError(AssertionError):
    """The run cannot count as driven.

    Attributes:
        fault: What went wrong.
        clues: What may explain it. The message is the fault and these, in one line.
        run: The trajectory so far.
        output: The last lines that the stack printed.
    """

    def __init__(self, fault: Fault, clues: list[str], run: Run, output: list[str]) -> None:
        super().__init__(fault, clues, run, output)
        self.fault = fault
        self.clues = clues
        self.run = run
        self.output = output

    def __str__(self) -> str:
        return '; '.join([str(self.fault), *self.clues])
