"""What evaluation asks of a controller, whether it is a Python function or a launched stack."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from vehicle_sim.evaluation.cases import Case
from vehicle_sim.evaluation.requirements import Requirement
from vehicle_sim.evaluation.scenario import Scenario
from vehicle_sim.evaluation.task import Attempt, Task
from vehicle_sim.files import PathLike
from vehicle_sim.parameters.schema import Config
from vehicle_sim.simulation.run import Run

# With no duration, a run has at most this many steps. That is five hours at 100 Hz.
MAX_STEPS = 1_800_000

# It is called with the state at the start and after each step, and says whether to stop.
StopCondition = Callable[[Any], bool]


@dataclass(frozen=True)
class Trial:
    """All that is needed to run one case, in any process.

    Attributes:
        scenario: The scenario of this case alone, with nothing varied.
        drawing_points: How many points its pictures may have, or 0 if there is no report.
        keeps_run: Whether the whole run is wanted, and not only its result.
        unused_changes: The parameters of the events that were left out, since the case's model
            has no use for them.
    """

    case: Case
    scenario: Scenario
    controller: 'Controller'
    config: Config
    task: Task
    requirements: list[Requirement]
    drawing_points: int
    keeps_run: bool
    unused_changes: set[str]

    @property
    def time_limit(self) -> float:
        """The most simulated seconds that the run may last."""
        return self.task.duration or MAX_STEPS / self.config.rate


class Driven(NamedTuple):
    """What came of letting a controller drive.

    Attributes:
        run: As much as was driven, or None if nothing was.
        problem: How the controller failed, or '' if it did not.
        sensors_read: The names of the readings that it took, such as 'scan'.
        output_at: Gives the lines that it printed up to a simulated time, or just after.
        could_start: False if it was not set up as the case asks, or ended before it drove.
    """

    run: Run | None
    problem: str = ''
    sensors_read: Collection[str] = ()
    output_at: Callable[[float], list[str]] | None = None
    could_start: bool = True


class Controller(Protocol):
    """A kind of controller.

    Attributes:
        name: What the user calls it.
        files: What it reads, which no output may replace.
        parameters: What it needs of the simulator, unless the user says otherwise.
        uses_ros: If so, each run needs a new interpreter. ROS hangs in the fork of a process that
            has used it, as a test suite often has.
    """

    name: str
    files: list[PathLike]
    parameters: dict[str, Any]
    uses_ros: bool

    def adapted(self, config: Config, case: Case) -> Config:
        """The config with whatever must change for this controller to drive that vehicle."""

    def check(self, trial: Trial) -> None:
        """Raise a UserError if this trial could not start, as with an unknown argument."""

    def drive(self, trial: Trial, attempt: Attempt, should_stop: StopCondition) -> Driven:
        """Drive until the condition holds, the trial's time limit is up, or something fails.

        The attempt has the present goal, and is told what a launched stack reports.
        """
