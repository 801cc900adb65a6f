"""The files of an evaluation, which are claimed before the work and written after it."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager

from vehicle_sim.errors import UserError
from vehicle_sim.evaluation.baseline import compare, read_baseline
from vehicle_sim.evaluation.report.page import write_report
from vehicle_sim.evaluation.results import Evaluation
from vehicle_sim.evaluation.scenario import Scenario
from vehicle_sim.evaluation.summaries import write_json, write_junit
from vehicle_sim.files import PathLike, drafts, replacing, user_path
from vehicle_sim.simulation.run import Run


@contextmanager
def output_files(
    scenario: Scenario, inputs: Iterable[object]
) -> Iterator[Callable[[Evaluation], None]]:
    """Give a function that writes the scenario's outputs. They appear if the block succeeds.

    That function first compares the evaluation with the scenario's baseline, if it has one.

    Raises:
        UserError: At once, if the baseline cannot be read, or an output cannot be written or
            would replace one of the inputs.
    """
    baseline = read_baseline(scenario.baseline) if scenario.baseline else None
    # Today's JSON may replace the baseline, which has been read by then.
    if (
        scenario.baseline
        and user_path(scenario.baseline).resolve() != user_path(scenario.json or '').resolve()
    ):
        inputs = [*inputs, scenario.baseline]
    with ExitStack() as stack:
        paths = drafts(stack, (scenario.report, scenario.json, scenario.junit), inputs)

        def write(evaluation: Evaluation) -> None:
            if baseline is not None:
                evaluation.changes = compare(evaluation, baseline)
            for path, writer in zip(paths, (write_report, write_json, write_junit), strict=True):
                if path:
                    with replacing(path) as draft, draft.open('w', encoding='utf-8') as file:
                        writer(evaluation, file)

        yield write


class RunFolder:
    """The folder that keeps each case's run, as 1.csv and so on.

    Args:
        folder: It is made if it does not exist.
        case_count: How many cases there will be.
        protected: The files that must not be replaced.

    Raises:
        UserError: If the folder cannot be made, or a run's file would replace a protected one.
    """

    def __init__(self, folder: PathLike, case_count: int, protected: Iterable[object]) -> None:
        self._folder = user_path(folder).resolve()
        names = {f'{number}.csv' for number in range(1, case_count + 1)}
        for file in protected:
            if isinstance(file, str | os.PathLike):
                path = user_path(file).resolve()
                if path.parent == self._folder and path.name in names:
                    raise UserError(
                        f'{file} would be replaced by a run; give --runs another folder'
                    )
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise UserError(f'cannot make the folder {folder}: {error.strerror}') from None

    def keep(self, number: int, run: Run | None) -> None:
        """Write a case's run. With none, remove any earlier file, which would be taken for it."""
        if run is None:
            (self._folder / f'{number}.csv').unlink(missing_ok=True)
        else:
            run.write_csv(self._folder / f'{number}.csv', with_parameters=True)
