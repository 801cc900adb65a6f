"""What the launched processes print, line by line."""

import re
from collections import deque
from typing import NamedTuple

_LINES_KEPT = 10_000
_LONGEST_LINE = 2000
_COLORS = re.compile(r'\x1b\[[0-9;]*m')


class OutputLine(NamedTuple):
    """A line that a launched process printed, at a simulated `time` in seconds."""

    time: float
    process: str
    text: str

    def __str__(self) -> str:
        return f'[{self.process}] {self.text}'


class Transcript:
    """The last 10,000 lines. The launch's thread writes, and any thread may read."""

    def __init__(self) -> None:
        self._lines: deque[OutputLine] = deque(maxlen=_LINES_KEPT)
        # By process and stream: the start of a line whose end has not come yet, and its time.
        self._unfinished: dict[tuple[str, bool], tuple[bytes, float]] = {}

    def add(self, time: float, process: str, is_stdout: bool, text: bytes) -> None:
        """Take a piece of a process's output, which need not end with a line."""
        start, _ = self._unfinished.get((process, is_stdout), (b'', time))
        *lines, rest = (start + text).split(b'\n')
        self._unfinished[process, is_stdout] = rest[-_LONGEST_LINE:], time
        self._lines.extend(_decoded(time, process, line) for line in lines[-_LINES_KEPT:])

    def lines(self) -> list[OutputLine]:
        """In the order of printing, with the unfinished ones last."""
        unfinished = [
            _decoded(time, process, text)
            for (process, _), (text, time) in self._unfinished.copy().items()
            if text
        ]
        return [*self._lines.copy(), *unfinished]

    def last_line_of(self, process: str) -> str:
        """The last line with any text that this process printed, or ''."""
        texts = (line.text.strip() for line in reversed(self.lines()) if line.process == process)
        return next(filter(None, texts), '')


def _decoded(time: float, process: str, text: bytes) -> OutputLine:
    plain = _COLORS.sub('', text[:_LONGEST_LINE].decode(errors='replace'))
    return OutputLine(time, process, plain.rstrip())
