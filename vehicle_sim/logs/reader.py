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
    WHEEL_SPEEDS,
    Meaning,
    Selector,
    meaning_of,
)
from vehicle_sim.logs.clocks import put_on_one_clock
from vehicle_sim.logs.sheets import TIME_COLUMNS, Sheet, array_sheet, table_sheet
from vehicle_sim.logs.signals import MIN_SAMPLES, Signal
from vehicle_sim.logs.sources import Source, best_signals

LogSource = PathLike | Mapping[str, Any]

TABLE_SUFFIXES = ('.csv', '.tsv', '.dat')
_INPUTS = frozenset({'steering_angle', 'speed', *WHEEL_SPEEDS})
_TURNS = frozenset({'steering_angle', 'left_wheel_speed', *COMMANDS})
# A sensor reads zero for a whole drive only if it is not there, and a limit of zero is none.
_NEVER_ZERO = frozenset({'vx', 'speed', 'vy', 'slip_angle', 'yaw_rate', 'yaw', 'ax', 'ay'})
_NEVER_ZERO |= {'steering_rate_limit', 'acceleration_limit'}


@dataclass(eq=False)
class Log:
    name: str
    signals: dict[str, Signal]
    # Columns that mean no channel, to offer when one is missing.
    unused: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    is_bag: bool = False

    def note(self, text: str) -> None:
        label = f'{Path(self.name).name}:'
        self.notes.append(text if text.startswith(label) else f'{label} {text}')


@dataclass(frozen=True)
class LogReader:
    selectors: Mapping[str, Selector | None]
    topics: Sequence[str] = ()
    # 'commands' or 'measured', for columns that do not say.
    inputs: str | None = None
    progress: bool = False
    # Of the simulator that may have written a bag: its joints' names, and its step.
    joints: Mapping[str, str] = field(default_factory=dict)
    period: float = 0.01
    collisions: bool = False

    def read(self, sources: Sequence[LogSource]) -> list[Log]:
        """A bag, a folder or a set of arrays is a log. Loose files may make one together."""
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
                logs += self._from_files(table_files(path), str(path))
            else:
                files.append(path)
        if files:
            logs += self._from_files(files, f'{files[0]}{" etc." * (len(files) > 1)}')
        return logs

    def _from_bag(self, path: Path) -> Log:
        sheets = bag_sheets(path, self.topics, self.joints, self.progress)
        notes = list(put_on_one_clock(sheets, self.period))
        log = self._log(str(path), sheets)
        log.is_bag = True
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
        for sheet in sheets if whole else ():
            # Beside a whole log, a file with nothing but inputs is what was commanded.
            found = {meaning_of(column).channel for column in sheet.units} - {'', 'time'}
            if sheet not in whole and found <= {*_INPUTS, 'yaw_rate'} and found & _INPUTS:
                sheet.holds_commands = True
        log = self._log(name, sheets)
        used = {signal.origin.rpartition(':')[0] for signal in log.signals.values()}
        if idle := [sheet.label for sheet in sheets if sheet.label not in used]:
            log.note(f'nothing is taken from {", ".join(idle)}')
        return [log]

    def _is_whole(self, sheet: Sheet) -> bool:
        found = {self._meaning(sheet, column).channel for column in sheet.units}
        turning = bool(found & {'yaw_rate', 'yaw'})
        return turning and (bool(found & _TURNS) or {'vx', 'slip_angle'} <= found)

    def _log(self, name: str, sheets: list[Sheet]) -> Log:
        if (rows := max((len(sheet.time) for sheet in sheets), default=0)) < MIN_SAMPLES:
            raise UserError(f'{name} is too short: it has {rows} rows')
        sources: list[Source] = []
        named: dict[str, Signal] = {}
        for sheet in sheets:
            offers: dict[str, dict[str, Signal]] = defaultdict(dict)
            meanings = {column: self._meaning(sheet, column) for column in sheet.units}
            for column, meaning in sorted(meanings.items(), key=lambda item: item[1].doubt):
                offered = named if meaning.channel in self.selectors else offers[meaning.source]
                if meaning.channel in ('', 'time', *offered):
                    continue
                if signal := self._signal(sheet, column, meaning):
                    offered[meaning.channel] = signal
            sources += [Source(f'{sheet.source} {s}'.strip(), offers[s]) for s in offers]
        columns = list(dict.fromkeys(column for sheet in sheets for column in sheet.units))
        for channel, selector in self.selectors.items():
            is_read = selector and channel == 'time' and selector.column in columns
            if selector and not (is_read or channel in named):
                where = f' in {selector.sheet}' if selector.sheet else ''
                raise UserError(
                    f'{name} has no values of {selector.column}{where} for {channel}; '
                    f'its columns are {", ".join(columns):.300}'
                )
        signals = best_signals(sources, named)
        unused = [c for c in columns if not meaning_of(c).channel and c not in TIME_COLUMNS]
        return Log(name, {n: signals[n] for n in CHANNELS if n in signals}, unused)

    def _meaning(self, sheet: Sheet, column: str) -> Meaning:
        for channel, selector in self.selectors.items():
            if selector and sheet.selected_by(selector, column):
                own = meaning_of(column)
                fits = own.channel and CHANNELS[own.channel].unit == CHANNELS[channel].unit
                return Meaning(channel, selector.unit or (own.unit if fits else ''))
        meaning = meaning_of(column, bool(sheet.holds_commands) and self.inputs != 'measured')
        channel = meaning.channel
        if self.inputs == 'commands' and sheet.holds_commands is None and channel in _INPUTS:
            channel = CHANNELS[channel].as_command
        if channel == 'collided' and not self.collisions:
            channel = ''
        if channel in self.selectors or (channel in COMMANDS and sheet.holds_commands is False):
            channel = ''
        return meaning._replace(channel=channel)

    def _signal(self, sheet: Sheet, column: str, meaning: Meaning) -> Signal | None:
        """None if the column holds too little to use."""
        channel, selector = meaning.channel, self.selectors.get(meaning.channel)
        signal = sheet.signal(column, CHANNELS[channel].unit, meaning.unit)
        too_few = len(signal.time) < (1 if channel in (*COMMANDS, 'collided') else MIN_SAMPLES)
        if too_few or (channel in _NEVER_ZERO and not np.any(signal.values)):
            return None
        factor = selector.factor if selector else 1.0
        return replace(signal.scaled(factor), factor=factor)


def table_files(folder: Path) -> list[Path]:
    visible = (path for path in folder.glob('*') if not path.name.startswith('.'))
    return sorted(path for path in visible if path.suffix.lower() in TABLE_SUFFIXES)
