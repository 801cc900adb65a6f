"""A fit in words."""

from collections import defaultdict

from vehicle_sim.fitting.result import Fit
from vehicle_sim.fitting.validation import POSITION_HORIZON, shown_unit
from vehicle_sim.parameters.schema import PARAMETERS


def report(fit: Fit) -> str:
    sections = [
        [f'Verdict: {fit.verdict}', *(f'  {reason}' for reason in fit.reasons)],
        [f'Model: {fit.config.model}'],
        ['Channels', *_table([[name, meaning] for name, meaning in fit.channels.items()])],
        _parameters(fit),
        _undetermined(fit),
        _validation(fit),
        ['Notes', *(f'  {note}' for note in fit.notes)] if fit.notes else [],
    ]
    return '\n\n'.join('\n'.join(lines) for lines in sections if lines)


def _parameters(fit: Fit) -> list[str]:
    rows = [
        [name, f'{e.start:.6g}', f'{e.value:.6g}', f'± {e.uncertainty:.2g}', PARAMETERS[name].unit]
        for name, e in fit.estimates.items()
        if e.uncertainty is not None
    ]
    return ['Fitted', *_table([['', 'start', 'fitted', '1 σ', ''], *rows])] if rows else []


def _undetermined(fit: Fit) -> list[str]:
    by_maneuver = defaultdict(list)
    for name, maneuver in fit.undetermined.items():
        start, value = fit.estimates[name][:2]
        by_maneuver[maneuver].append(
            f'{name} = {value:g}' + f' (the log rules out {start:g})' * (value != start)
        )
    lines = [f'  {", ".join(names)}: {maneuver}' for maneuver, names in by_maneuver.items()]
    return ['Not determined by this log', *lines] if lines else []


def _validation(fit: Fit) -> list[str]:
    validation = fit.validation
    titled = {
        'before': validation.rmse_before,
        'after': validation.rmse,
        'after, at measured speed': validation.rmse_at_measured_speed,
        'unfitted kinematic': validation.rmse_kinematic,
    }
    errors = [each for each in titled.values() if each]
    rows = [['', *(title for title in titled if titled[title]), '']]
    for name in validation.measured:
        unit, factor = shown_unit(name)
        rows.append(
            [name, *(f'{e[name] * factor:.3g}' if name in e else '' for e in errors), unit]
        )
    if validation.position_error is not None:
        misses = [
            f'{e:.3g}' for e in (validation.position_error_before, validation.position_error)
        ]
        rows.append(
            [f'position after {POSITION_HORIZON:g} s', *misses, *[''] * len(errors[2:]), 'm']
        )
    runs = 'one free run' if validation.runs == 1 else f'{validation.runs} free runs'
    return [
        f'RMS error of {runs} over {validation.source}, {validation.seconds:.0f} s',
        *_table(rows),
    ]


def _table(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ['  ' + '  '.join(map(str.ljust, row, widths)).rstrip() for row in rows]
