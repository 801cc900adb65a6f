"""The text of a run file: a table of numbers, whose rows can carry annotations.

Annotations stand in a last column, `events`, which only a run that has any gets. A cell holds
their number and then, as a comment, NAME=VALUE for each. NumPy therefore still reads the whole
table as numbers, and other programs see one column of text.
"""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, TextIO
from urllib.parse import quote, unquote

import numpy as np

from vehicle_sim.arrays import Array
from vehicle_sim.errors import UserError
from vehicle_sim.files import PathLike, replacing
from vehicle_sim.formats.tables import Table

# By row, the names and values that belong to it, in order.
Annotations = dict[int, list[tuple[str, Any]]]

_ANNOTATED = 'events'
_ROWS_PER_WRITE = 4096


def write_run_table(
    path: PathLike, columns: Mapping[str, Array], annotations: Sequence[Annotations]
) -> None:
    """Write a run file, or leave an existing one whole if that fails.

    Args:
        path: The file to write.
        columns: By name, each [row] or, for a batch, [vehicle, row].
        annotations: Those of each vehicle.
    """
    is_batch = any(column.ndim == 2 for column in columns.values())
    is_annotated = any(annotations)
    names, row_format = list(columns), ','.join(['%.12g'] * len(columns))
    if is_batch:
        names.insert(0, 'vehicle')
    if is_annotated:
        names.append(_ANNOTATED)
        row_format += ',0'
    with replacing(path) as draft, draft.open('w', encoding='utf-8') as file:
        file.write(','.join(names) + '\n')
        for vehicle, own_annotations in enumerate(annotations):
            own = [column[vehicle] if column.ndim == 2 else column for column in columns.values()]
            prefix = f'{vehicle},' if is_batch else ''
            _write_rows(file, f'{prefix}{row_format}\n', own, own_annotations)


def read_annotations(table: Table) -> Annotations:
    """Return the annotations of a run file, by row of the whole table.

    Raises:
        UserError: A cell of the column `events` is not as it was written.
    """
    annotations: Annotations = {}
    if _ANNOTATED not in table.names:
        return annotations
    for row, cell in enumerate(table.texts(_ANNOTATED)):
        count, _, comment = cell.partition('#')
        entries = [word.partition('=') for word in comment.split()]
        if _decoded(count) != len(entries) or not all(sign for _, sign, _ in entries):
            raise UserError(
                f'{table.place(row)}: events is {cell!r:.80}; it must be a count, and after a # '
                'that many NAME=VALUE'
            )
        if entries:
            annotations[row] = [(name, _decoded(unquote(value))) for name, _, value in entries]
    return annotations


def _write_rows(file: TextIO, line: str, columns: list[Array], annotations: Annotations) -> None:
    for start in range(0, len(columns[0]), _ROWS_PER_WRITE):
        block = np.column_stack([column[start : start + _ROWS_PER_WRITE] for column in columns])
        # Adding zero turns -0 into 0.
        text = line * len(block) % tuple((block + 0.0).ravel().tolist())
        if annotations:
            lines = text.split('\n')
            for row in annotations.keys() & range(start, start + len(block)):
                lines[row - start] = lines[row - start].removesuffix('0') + _cell(annotations[row])
            text = '\n'.join(lines)
        file.write(text)


def _cell(entries: list[tuple[str, Any]]) -> str:
    # Percent-encoding keeps separators, quotes and spaces out of the cell.
    words = [f'{name}={quote(_encoded(value), safe="/:[]+")}' for name, value in entries]
    return f'{len(words)} # {" ".join(words)}'


def _encoded(value: Any) -> str:
    """The value as JSON, but without quotes around a text that cannot be taken for a number."""
    plain = np.asarray(value).tolist()
    if not isinstance(plain, str | int | float | list | None):
        plain = str(plain)
    if isinstance(plain, str) and _decoded(plain) == plain:
        return plain
    return json.dumps(plain, separators=(',', ':'))


def _decoded(text: str) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    return text
