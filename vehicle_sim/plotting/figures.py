"""Figures that need no display, and that are saved whole or not at all."""

from pathlib import Path

from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure

from vehicle_sim.errors import UserError
from vehicle_sim.files import PathLike, replacing

ANIMATION_FORMATS = ('gif', 'webp')


def new_figure(width: float, height: float) -> Figure:
    return Figure(figsize=(width, height), dpi=100, constrained_layout=True)


def as_text(label: object) -> str:
    """A user's label, kept from being read as math or hidden from the legend."""
    text = str(label).replace('$', r'\$')
    return f' {text}' if text.startswith('_') else text


def check_formats(picture: PathLike | None, animation: PathLike | None = None) -> None:
    pictures = [name for name in FigureCanvasBase.get_supported_filetypes() if name != 'pgf']
    for path, formats in ((picture, pictures), (animation, ANIMATION_FORMATS)):
        if path and Path(path).suffix[1:].lower() not in formats:
            raise UserError(f'{path} must end in one of .{", .".join(formats)}')


def save(figure: Figure, path: PathLike | None) -> Figure:
    if path is not None:
        check_formats(path)
        with replacing(path) as draft:
            figure.savefig(draft)
    return figure
