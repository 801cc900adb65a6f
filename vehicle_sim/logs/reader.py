"""From files, bags and arrays to logs."""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from vehicle_sim.errors import UserError
from vehicle_sim.files import PathLike, user_path
from vehicle_sim.logs.bags import bag_sheets, is_bag
from vehicle_sim.logs.channels import (
    CHANNELS,
    COMMANDS,
    POSE,
    WHEEL_SPEEDS,
    Meaning,
    Selector,
    meaning_of,
)
from vehicle_sim.logs.clocks import put_on_one_clock
from vehicle_sim.logs.frames import FrameNames
from vehicle_sim.logs.sheets import TIME_COLUMNS, Sheet, array_sheet, table_sheet
from vehicle_sim.logs.signals import MIN_SAMPLES, Signal
from vehicle_sim.logs.sources import Source, best_signals

LogSource = PathLike | Mapping[str, Any]

TABLE_SUFFIXES = ('.csv', '.tsv', '.dat')
_INPUTS = frozenset({'steering_angle', 'speed', *WHEEL_SPEEDS})
_CAUSES_OF_TURNING = frozenset({'steering_angle', 'left_wheel_speed', *COMMANDS})
# A sensor reads zero for a whole drive only if it is not there, and a limit of zero is none.
_NEVER_ZERO = frozenset({'vx', 'speed', 'vy', 'slip_angle', 'yaw_rate', 'yaw', 'ax', 'ay'})
_NEVER_ZERO |= {'steering_rate_limit', 'acceleration_limit'}


class LogTooShortError(UserError):
    """A log that may be sound, but has too little driving in it."""


@dataclass(eq=False)
class Log:
    """One recording.

    Attributes:
        name: Its path, or its number among the logs that were given as arrays.
        signals: The channels that it has, by name.
        rows: How many rows its longest table or topic has.
        unused: The columns that mean no channel, to offer when one is missing.
        all_zero: The channels that were left out because they read zero throughout.
        notes: What was assumed, converted or left out.
        doubts: What suggests that the log is wrong, though it can be read.
        is_bag: Whether it is a ROS bag.
        pose_frames: By topic, the frame of its poses and each frame that they were moved into.
    """

    name: str
    signals: dict[str, Signal]
    rows: int = 0
    unused: list[str] = field(default_factory=list)
    all_zero: dict[str, Signal] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    is_bag: bool = False
    pose_frames: dict[str, list[str]] = field(default_factory=dict)

    def note(self, text: str) -> None:
        """Add a note, once, with the log's name before it."""
        label = f'{Path(self.name).name}:'
        note = text if text.startswith(label) else f'{label} {text}'
        if note not in self.notes:
            self.notes.append(note)

    def check_length(self) -> None:
        """Raise a LogTooShortError if there were too few rows to read any channel from."""
        if self.rows < MIN_SAMPLES:
            raise LogTooShortError(f'{self.name} is too short: it has {self.rows} rows')


@dataclass(frozen=True)
class LogReader:
    """Reads logs, and finds the channels in them.

    Attributes:
        selectors: The user's --column options, by channel.
        topics: If there are any, only these topics or namespaces of a bag are read.
        inputs: 'commands' or 'measured', for columns of steering and speed that do not say.
        progress: Whether a terminal shows a progress bar.
        joints: The names of the vehicle's joints, as the `joints.*` parameters give them.
        period: The step of the simulator that may have written a bag, in seconds.
        frames: Given for a drive that is to be judged in a map. Then poses in `frames.map` come
            before all others, and collisions are read too.
    """

    selectors: Mapping[str, Selector | None]
    topics: Sequence[str] = ()
    inputs: str | None = None
    progress: bool = False
    joints: Mapping[str, str] = field(default_factory=dict)
    period: float = 0.01
    frames: FrameNames | None = None

    def read(self, sources: Sequence[LogSource]) -> list[Log]:
        """Read each bag, folder or set of arrays as a log. Loose files may make one together.

        Raises:
            UserError: A source cannot be read, or lacks a column that a selector names.
        """
        if not sources:
            raise UserError('no log is given')
        logs: list[Log] = []
        files: list[Path] = []
        for number, source in enumerate(sources, 1):
            if not isinstance(source, str | os.PathLike):
                sheet = array_sheet(f'log {number}', source, self.selectors.get('time'))
                logs.append(self._log(sheet.name, [sheet]))
            elif not os.access(path := user_path(source), os.R_OK):
                raise UserError(f'{source} does not exist, or may not be read')
            elif is_bag(path):
                logs.append(self._from_bag(path))
            elif path.is_dir():
                logs += self._from_files(_table_files(path), str(path))
            else:
                files.append(path)
        if files:
            logs += self._from_files(files, f'{files[0]} etc.' if files[1:] else str(files[0]))
        return logs

    def _from_bag(self, path: Path) -> Log:
        sheets = bag_sheets(path, self.topics, self.joints, self.frames, self.progress)
        notes = put_on_one_clock(sheets, self.period)
        log = self._log(str(path), sheets)
        log.is_bag = True
        log.pose_frames = {sheet.label: sheet.pose_frames for sheet in sheets if sheet.pose_frames}
        for note in notes:
            log.note(note)
        return log

    def _from_files(self, paths: list[Path], name: str) -> list[Log]:
        if not paths:
            raise UserError(f'{name} holds neither a bag nor CSV files')
        sheets = [table_sheet(path, self.selectors.get('time')) for path in paths]
        whole = [sheet for sheet in sheets if self._is_whole(sheet)]
        if len(whole) == len(sheets):
            return [self._log(sheet.name, [sheet]) for sheet in sheets]
        if len(whole) > 1:
            raise UserError(
                f'{whole[0].name} and {whole[1].name} are logs of their own, and other files are '
                "not; put each log's files in a folder"
            )
        for sheet in sheets:
            # Beside a whole log, a file with nothing but inputs is what was commanded.
            found = {meaning_of(column).channel for column in sheet.units} - {'', 'time'}
            has_only_inputs = found & _INPUTS and found <= {*_INPUTS, 'yaw_rate'}
            if whole and sheet not in whole and has_only_inputs:
                sheet.holds_commands = True
        log = self._log(name, sheets)
        used = {signal.origin.rpartition(':')[0] for signal in log.signals.values()}
        if idle := [sheet.label for sheet in sheets if sheet.label not in used]:
            log.note(f'nothing is taken from {", ".join(idle)}')
        return [log]

    def _is_whole(self, sheet: Sheet) -> bool:
        """Whether a table has both how the vehicle turned and what made it turn."""
        found = {self._meaning(sheet, column).channel for column in sheet.units}
        turning = bool(found & {'yaw_rate', 'yaw'})
        return turning and (bool(found & _CAUSES_OF_TURNING) or {'vx', 'slip_angle'} <= found)

    def _log(self, name: str, sheets: list[Sheet]) -> Log:
        log = Log(name, {}, max((len(sheet.time) for sheet in sheets), default=0))
        if log.rows < MIN_SAMPLES:
            return log
        sources: list[Source] = []
        selected: dict[str, Signal] = {}
        outside_map = self._outside_map(sheets)
        for sheet in sheets:
            offers: dict[str, dict[str, Signal]] = defaultdict(dict)
            meanings = {column: self._meaning(sheet, column) for column in sheet.units}
            for column, meaning in sorted(meanings.items(), key=lambda item: item[1].rank):
                channel = meaning.channel
                offered = selected if channel in self.selectors else offers[meaning.source]
                if channel in ('', 'time', *offered):
                    continue
                if channel in POSE and sheet in outside_map and offered is not selected:
                    continue
                signal = self._signal(sheet, column, meaning)
                if signal and channel in _NEVER_ZERO and not np.any(signal.values):
                    log.all_zero.setdefault(channel, signal)
                elif signal:
                    offered[channel] = signal
            sources += [Source(f'{sheet.source} {s}'.strip(), offers[s]) for s in offers]
        columns = list(dict.fromkeys(column for sheet in sheets for column in sheet.units))
        self._check_selectors(name, columns, {*selected, *log.all_zero.keys() & {'yaw'}})
        signals = best_signals(sources, selected)
        log.signals = {channel: signals[channel] for channel in CHANNELS if channel in signals}
        log.unused = [c for c in columns if not meaning_of(c).channel and c not in TIME_COLUMNS]
        return log

    def _outside_map(self, sheets: list[Sheet]) -> list[Sheet]:
        """The sheets whose poses are passed over, because another one has poses in the map."""
        wanted = [self.frames.map] if self.frames else None
        inside = [s for s in sheets if s.pose_frames[-1:] == wanted and len(s.time) >= MIN_SAMPLES]
        return [sheet for sheet in sheets if sheet not in inside] if inside else []

    def _check_selectors(self, name: str, columns: list[str], found: set[str]) -> None:
        for channel, selector in self.selectors.items():
            if not selector or channel in found:
                continue
            if channel != 'time' or selector.column not in columns:
                where = f' in {selector.sheet}' if selector.sheet else ''
                raise UserError(
                    f'{name} has no values of {selector.column}{where} for {channel}; '
                    f'its columns are {", ".join(columns):.300}'
                )

    def _meaning(self, sheet: Sheet, column: str) -> Meaning:
        """What a column holds, by the user's options and else by its name."""
        for channel, selector in self.selectors.items():
            if selector and sheet.selected_by(selector, column):
                own = meaning_of(column)
                fits = own.channel and CHANNELS[own.channel].unit == CHANNELS[channel].unit
                return Meaning(channel, selector.unit or (own.unit if fits else ''))
        meaning = meaning_of(column, bool(sheet.holds_commands) and self.inputs != 'measured')
        channel = meaning.channel
        if self.inputs == 'commands' and sheet.holds_commands is None and channel in _INPUTS:
            channel = CHANNELS[channel].as_command
        if channel == 'collided' and not self.frames:
            channel = ''
        if channel in self.selectors or (channel in COMMANDS and sheet.holds_commands is False):
            channel = ''
        return meaning._replace(channel=channel)

    def _signal(self, sheet: Sheet, column: str, meaning: Meaning) -> Signal | None:
        """None if the column holds too little to use."""
        channel, selector = meaning.channel, self.selectors.get(meaning.channel)
        signal = sheet.signal(column, CHANNELS[channel].unit, meaning.unit)
        if len(signal.time) < (1 if channel in (*COMMANDS, 'collided') else MIN_SAMPLES):
            return None
        if not selector:
            return signal
        values = signal.values * selector.factor + selector.offset
        return replace(signal, values=values, factor=selector.factor, offset=selector.offset)


def files_of(source: PathLike) -> list[Path]:
    """Return the paths that reading a log may open: its own, and its tables or its bag's files."""
    path = user_path(source)
    return [path, *_table_files(path), *filter(is_bag, path.glob('*'))]


def _table_files(folder: Path) -> list[Path]:
    """The tables in a folder, in order of their names and without hidden ones."""
    visible = (path for path in folder.glob('*') if not path.name.startswith('.'))
    return sorted(path for path in visible if path.suffix.lower() in TABLE_SUFFIXES)
