"""The files of an evaluation, which are claimed before the work and written after it."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress

from vehicle_sim.errors import UserError
from vehicle_sim.evaluation.baseline import compare, read_baseline
from vehicle_sim.evaluation.report.page import write_report
from vehicle_sim.evaluation.results import Evaluation
from vehicle_sim.evaluation.scenario import Scenario
from vehicle_sim.evaluation.summaries import write_json, write_junit
from vehicle_sim.files import drafts, replacing, resolved_paths, user_path
from vehicle_sim.simulation.run import Run
from vehicle_sim.simulation.run_files import case_of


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
    if resolved_paths([scenario.baseline]) != resolved_paths([scenario.json]):
        inputs = [*inputs, scenario.baseline]
    with drafts((scenario.report, scenario.json, scenario.junit), inputs) as paths:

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
        scenario: Its `runs` is the folder, which is made if it does not exist.
        case_count: How many cases there will be.
        inputs: The files that are read.

    Raises:
        UserError: If the folder cannot be made, or a run's file would replace an input or
            another output.
    """

    def __init__(self, scenario: Scenario, case_count: int, inputs: Iterable[object]) -> None:
        folder = scenario.runs or ''
        others = scenario.baseline, scenario.report, scenario.json, scenario.junit
        self._folder = user_path(folder).resolve()
        self._protected, self._written = resolved_paths([*inputs, *others]), set[int]()
        for number in range(1, case_count + 1):
            if (file := self._folder / f'{number}.csv') in self._protected:
                raise UserError(f'{file} would be replaced by a run; give --runs another folder')
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise UserError(f'cannot make the folder {folder}: {error.strerror}') from None

    def keep(self, number: int, run: Run) -> None:
        """Write the run of the case with this number."""
        run.write_csv(self._folder / f'{number}.csv', with_parameters=True, case=number)
        self._written.add(number)

    def remove_earlier_runs(self) -> None:
        """Remove the runs of earlier evaluations, which would be taken for those of this one.

        Such a file says which case it is of, and has that number as its name. Any other stays.
        """
        for file in self._folder.glob('*.csv'):
            with suppress(OSError):
                if file.stem.isdecimal() and file.is_file() and file not in self._protected:
                    number = case_of(file)
                    if file.stem == str(number) and number not in self._written:
                        file.unlink()
