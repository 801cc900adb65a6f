"""The files of an evaluation, which are claimed before the work and written after it."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager

from vehicle_sim.evaluation.report import write_report
from vehicle_sim.evaluation.results import Evaluation
from vehicle_sim.evaluation.summaries import write_json, write_junit
from vehicle_sim.files import PathLike, drafts, replacing


@contextmanager
def output_files(
    report: PathLike | None,
    json: PathLike | None,
    junit: PathLike | None,
    inputs: Iterable[object],
) -> Iterator[Callable[[Evaluation], None]]:
    """Gives the function that writes them. They take their places if the block succeeds."""
    with ExitStack() as stack:
        paths = drafts(stack, (report, json, junit), inputs)

        def write(evaluation: Evaluation) -> None:
            for path, writer in zip(paths, (write_report, write_json, write_junit), strict=True):
                if path:
                    with replacing(path) as draft, draft.open('w', encoding='utf-8') as file:
                        writer(evaluation, file)

        yield write
