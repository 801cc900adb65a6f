"""From files, bags and arrays to logs: the best source of each channel."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from vehicle_sim.errors import UserError
from vehicle_sim.files import PathLike
from vehicle_sim.fitting.bags import bag_sheets, is_bag
from vehicle_sim.fitting.channels import CHANNELS, COMMANDS, Selector, channel_of
from vehicle_sim.fitting.sheets import TIME_COLUMNS, Sheet, array_sheet, csv_sheet
from vehicle_sim.fitting.signals import Signal
from vehicle_sim.parameters.schema import Config
from vehicle_sim.simulation.run import Run

LogSource = PathLike | Run | Mapping[str, Any]

MIN_SAMPLES = 10
# In seconds. A recorder can find a new publisher this much sooner than the vehicle does.
DISCOVERY = 0.3
_INPUTS = frozenset({'steering_angle', 'speed', 'left_wheel_speed', 'right_wheel_speed'})
_TURNS = frozenset({'steering_angle', 'left_wheel_speed', *COMMANDS})
# A sensor reads zero for a whole drive only if it is not there.
_NEVER_ZERO = frozenset({'vx', 'speed', 'vy', 'slip_angle', 'yaw_rate', 'yaw', 'ax', 'ay'})


@dataclass(eq=False)
class Log:
    name: str
    signals: dict[str, Signal]
    # Columns that mean no channel, to offer when one is missing.
    unused: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # Seconds at the start in which recorded commands may not have reached the vehicle.
    unsure_start: float = 0.0

    def note(self, text: str) -> None:
        label = f'{Path(self.name).name}:'
        self.notes.append(text if text.startswith(label) else f'{label} {text}')


@dataclass(frozen=True)
class LogReader:
    config: Config
    selectors: Mapping[str, Selector | None]
    topics: Sequence[str] = ()
    # 'commands' or 'measured', for columns that do not say.
    inputs: str | None = None
    progress: bool = False

    def read(self, sources: LogSource | Sequence[LogSource]) -> list[Log]:
        """A bag, a folder or a set of arrays is a log. Loose files may make one together."""
        single = isinstance(sources, str | os.PathLike | Run) or hasattr(sources, 'keys')
        listed: list[Any] = [sources] if single else list(sources)  # type: ignore[arg-type]
        if not listed:
            raise UserError('no log is given')
        logs: list[Log] = []
        files: list[Path] = []
        for number, source in enumerate(listed, 1):
            if not isinstance(source, str | os.PathLike):
                columns = source.columns() if isinstance(source, Run) else source
                name = f'log {number}'
                logs.append(self._log(name, [array_sheet(name, columns, self._clock)]))
                continue
            path = Path(source).expanduser()
            if not os.access(path, os.R_OK):
                raise UserError(f'{source} does not exist, or may not be read')
            if is_bag(path):
                sheets = bag_sheets(path, self.config, self.topics, self.progress)
                logs.append(replace(self._log(str(path), sheets), unsure_start=DISCOVERY))
            elif path.is_dir():
                logs += self._from_files(csv_files(path), str(path))
            else:
                files.append(path)
        if files:
            logs += self._from_files(files, f'{files[0]}{" etc." * (len(files) > 1)}')
        return logs

    @property
    def _clock(self) -> Selector | None:
        return self.selectors.get('time')

    def _from_files(self, paths: list[Path], name: str) -> list[Log]:
        if not paths:
            raise UserError(f'{name} holds neither a bag nor CSV files')
        sheets = [csv_sheet(path, self._clock) for path in paths]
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
            found = {channel_of(column, False) for column in sheet.units} - {''}
            if (
                whole
                and sheet not in whole
                and found <= {*_INPUTS, 'yaw_rate'}
                and found & _INPUTS
            ):
                sheet.holds_commands = True
        return [self._log(name, sheets)]

    def _is_whole(self, sheet: Sheet) -> bool:
        found = {channel for channel in CHANNELS if any(self._sources(channel, [sheet]))}
        turning = bool(found & {'yaw_rate', 'yaw'})
        return turning and (bool(found & _TURNS) or {'vx', 'slip_angle'} <= found)

    def _log(self, name: str, sheets: list[Sheet]) -> Log:
        sheets = sorted(sheets, key=lambda sheet: sheet.rank)
        log = Log(name, {})
        ranks: dict[str, int] = {}
        for channel in CHANNELS:
            for sheet, column in self._sources(channel, sheets):
                if signal := self._signal(channel, sheet, column):
                    log.signals[channel], ranks[channel] = signal, sheet.rank
                    break
            else:
                if selector := self.selectors.get(channel):
                    found = ', '.join(dict.fromkeys(c for s in sheets for c in s.units))
                    where = f' in {selector.sheet}' if selector.sheet else ''
                    raise UserError(
                        f'{name} has no values of {selector.column}{where} for {channel}; '
                        f'its columns are {found:.300}'
                    )
        if {'speed', 'vx'} <= ranks.keys():
            named = self.selectors.get('speed') or self.selectors.get('vx')
            speed_wins = self.selectors.get('speed') if named else ranks['speed'] < ranks['vx']
            del log.signals['vx' if speed_wins else 'speed']
        log.unused = [c for s in sheets for c in s.units if not channel_of(c, False)]
        log.unused = [column for column in log.unused if column not in TIME_COLUMNS]
        _note_other_recordings(log, sheets)
        return log

    def _sources(self, channel: str, sheets: list[Sheet]) -> Iterator[tuple[Sheet, str]]:
        selector = self.selectors.get(channel)
        taken = [each for each in self.selectors.values() if each]
        for sheet in sheets:
            for column in sheet.units:
                if selector:
                    found = _selects(selector, sheet, column)
                else:
                    found = (
                        channel not in self.selectors and self._channel(sheet, column) == channel
                    )
                    found = found and not any(_selects(each, sheet, column) for each in taken)
                if found:
                    yield sheet, column

    def _channel(self, sheet: Sheet, column: str) -> str:
        channel = channel_of(column, bool(sheet.holds_commands))
        if channel in COMMANDS and sheet.holds_commands is False:
            return ''
        if self.inputs == 'measured' and sheet.holds_commands:
            return channel_of(column, False)
        if self.inputs == 'commands' and sheet.holds_commands is None and channel in _INPUTS:
            return CHANNELS[channel].as_command
        return channel

    def _signal(self, channel: str, sheet: Sheet, column: str) -> Signal | None:
        selector = self.selectors.get(channel)
        signal = sheet.signal(column, CHANNELS[channel].unit, selector.unit if selector else '')
        if signal is None:
            return None
        if channel not in COMMANDS and len(signal.time) < MIN_SAMPLES:
            raise UserError(
                f'{sheet.name} is too short: {column} has {len(signal.time)} values to fit to'
            )
        if (channel in _NEVER_ZERO or channel.endswith('_limit')) and not np.any(signal.values):
            return None
        if channel.startswith('steering') and channel in COMMANDS:
            # Only the drive times out.
            signal = replace(signal, lifetime=np.inf)
        return signal.scaled(selector.factor) if selector else signal


def csv_files(folder: Path) -> list[Path]:
    visible = (path for path in folder.iterdir() if not path.name.startswith('.'))
    return sorted(path for path in visible if path.suffix.lower() == '.csv')


def _selects(selector: Selector, sheet: Sheet, column: str) -> bool:
    return column == selector.column and (not selector.sheet or sheet.is_called(selector.sheet))


def _note_other_recordings(log: Log, sheets: list[Sheet]) -> None:
    used = {signal.origin.rpartition(':')[0] for signal in log.signals.values()}
    files = [Path(sheet.name).name for sheet in sheets if sheet.name.lower().endswith('.csv')]
    if idle := [name for name in files if name not in used]:
        log.note(f'nothing is taken from {", ".join(idle)}')
