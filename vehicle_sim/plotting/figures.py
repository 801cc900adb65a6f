"""Figures that need no display, and that are saved whole or not at all."""

from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure
from matplotlib.transforms import ScaledTranslation

from vehicle_sim.errors import UserError
from vehicle_sim.files import PathLike, replacing

ANIMATION_FORMATS = ('gif', 'webp')
# In inches, of the ticks and the label under an axis.
_LABEL_DEPTH = 0.42


def new_figure(width: float, height: float) -> Figure:
    """Return an empty figure of this size in inches."""
    return Figure(figsize=(width, height), dpi=100, constrained_layout=True)


def legend_below(axes: Axes, columns: int = 2) -> None:
    """Put the legend under the axis's label, where it hides no curve."""
    under = axes.transAxes + ScaledTranslation(0, -_LABEL_DEPTH, axes.figure.dpi_scale_trans)
    anchor = {'bbox_to_anchor': (0.5, 0), 'bbox_transform': under}
    axes.legend(loc='upper center', ncol=columns, frameon=False, **anchor)


def as_text(label: object) -> str:
    """Escape a user's label, so that it is neither read as math nor hidden from a legend."""
    text = str(label).replace('$', r'\$')
    return f' {text}' if text.startswith('_') else text


def check_formats(picture: PathLike | None, animation: PathLike | None = None) -> None:
    """Raise a UserError unless each file's suffix is that of a format that can be written."""
    pictures = [name for name in FigureCanvasBase.get_supported_filetypes() if name != 'pgf']
    for path, formats in ((picture, pictures), (animation, ANIMATION_FORMATS)):
        if path and Path(path).suffix[1:].lower() not in formats:
            raise UserError(f'{path} must end in one of .{", .".join(formats)}')


def save(figure: Figure, path: PathLike | None) -> Figure:
    """Save a figure if a path is given, and return it."""
    if path is not None:
        check_formats(path)
        with replacing(path) as draft:
            figure.savefig(draft)
    return figure
