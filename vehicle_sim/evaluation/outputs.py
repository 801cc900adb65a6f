"""The files of an evaluation, which are claimed before the work and written after it."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager

from vehicle_sim.evaluation.report.page import write_report
from vehicle_sim.evaluation.results import Evaluation
from vehicle_sim.evaluation.scenario import Scenario
from vehicle_sim.evaluation.summaries import write_json, write_junit
from vehicle_sim.files import drafts, replacing


@contextmanager
def output_files(
    scenario: Scenario, inputs: Iterable[object]
) -> Iterator[Callable[[Evaluation], None]]:
    """Give a function that writes the scenario's outputs. They appear if the block succeeds.

    Raises:
        UserError: At once, if an output cannot be written or would replace one of the inputs.
    """
    with ExitStack() as stack:
        paths = drafts(stack, (scenario.report, scenario.json, scenario.junit), inputs)

        def write(evaluation: Evaluation) -> None:
            for path, writer in zip(paths, (write_report, write_json, write_junit), strict=True):
                if path:
                    with replacing(path) as draft, draft.open('w', encoding='utf-8') as file:
                        writer(evaluation, file)

        yield write
