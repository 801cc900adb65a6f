"""How figures are read and printed."""

import re
from pathlib import Path


def peak_megabytes() -> float:
    """This process's peak memory. ru_maxrss would give its parent's, where that is higher."""
    return int(re.findall(r'VmHWM:\s*(\d+)', Path('/proc/self/status').read_text())[0]) / 1024


def heading(title: str, ours: str = 'ours', baseline: str = 'baseline') -> None:
    print(f'\n{title:<58}{ours:>11}{baseline:>11}{"ratio":>8}  target', flush=True)


def row(work: str, ours: float, baseline: float, target: str = '') -> None:
    ratio = ours / baseline if baseline else float('nan')
    print(f'  {work:<56}{_figure(ours)}{_figure(baseline)}{ratio:>8.3g}  {target}', flush=True)


def _figure(value: float) -> str:
    return f'{value:>11,.0f}' if value >= 999.5 else f'{value:>11.3g}'
