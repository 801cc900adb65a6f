"""What a case drives among, drawn once for all the cases of a report that share it."""

from collections.abc import Iterator

import numpy as np

from vehicle_sim.analysis.polyline import Polyline
from vehicle_sim.parameters.schema import Config

# The parameters of a world, by name.
Scenery = tuple[tuple[str, object], ...]

_MOST_PATH_POINTS = 4000


def scenery_of(config: Config | None) -> Scenery:
    given = config.given.items() if config else ()
    return tuple(sorted((name, value) for name, value in given if name.startswith('world.')))


class SceneryBook:
    """SVG in meters, from the path's first point, with y up."""

    def __init__(self, path: Polyline | None) -> None:
        self._path = path
        self._names: dict[Scenery, str] = {}

    def name_of(self, scenery: Scenery) -> str:
        return self._names.setdefault(scenery, f'scene{len(self._names)}')

    def definitions(self) -> Iterator[str]:
        if self._path:
            points = self._path.points
            rows = np.linspace(0, len(points) - 1, min(len(points), _MOST_PATH_POINTS)).round()
            listed = ' '.join(f'{v:.3f}' for v in (points[rows.astype(int)] - points[0]).flat)
            yield (
                f'<path id="path" d="M{listed}" stroke="#aab1bd" stroke-width="2" '
                'vector-effect="non-scaling-stroke"/>'
            )
        for name in self._names.values():
            yield f'<g id="{name}"><use href="#path"/></g>'
