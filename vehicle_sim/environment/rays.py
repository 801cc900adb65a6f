"""A lidar's beams, and exact distances along them to boxes and circles."""

import cmath
import math
from functools import lru_cache

import numpy as np

from vehicle_sim.arrays import Array, Complexes, Integers, concatenated_ranges
from vehicle_sim.environment.shapes import ShapeTable

# Surfaces are widened by this angle, so that no beam slips between two that meet in a corner.
OVERLAP = 1e-11
_BOTH_WAYS = np.array([[-1.0], [1.0]])


class Beams:
    """Evenly spread beams, counterclockwise over at most one turn. Both angles are a beam's."""

    def __init__(self, count: int, angle_min: float, angle_max: float, reach: float) -> None:
        self.count, self.angle_min, self.reach = count, angle_min, reach
        # Angles that were rounded, such as ±3.1416, may span a little more than a turn.
        self._spread = min(angle_max - angle_min, math.tau - 1e-12) if count > 1 else 0.0
        self.directions = np.exp(1j * np.linspace(0, self._spread, count))

    def between(self, angles: Array, turns: int) -> tuple[Integers, Integers, Integers]:
        """Find the beams that lie in sectors.

        Args:
            angles: Where each sector starts and ends, from the first beam, as [end, sector].
            turns: How many turns the angles span. The beams are numbered on through all of them.

        Returns:
            The beams, sector after sector; the sectors that have any; and how many each has.
        """
        passed = np.interp(angles, *_beams_passed(self.count, self._spread, turns), 0.0)
        passed = passed.astype(np.intp)
        starts = passed[0]
        counts = passed[1] - starts
        (sectors,) = (counts > 0).nonzero()
        counts = counts[sectors]
        return concatenated_ranges(starts[sectors], counts), sectors, counts


@lru_cache(maxsize=64)
def _beams_passed(count: int, spread: float, turns: int) -> tuple[Array, Array]:
    """The angles of the first and the last beam of each turn, and the beams passed there."""
    turn = np.arange(turns, dtype=float)[:, None]
    return (turn * math.tau + [0.0, spread]).ravel(), (turn * count + [1.0, count]).ravel()


def cast_shapes(
    ranges: Array, beams: Beams, sensor: complex, yaw: float, shapes: ShapeTable
) -> None:
    """Shorten the ranges of the beams that meet a shape first. From inside one they are zero."""
    # In a frame in which the first beam runs along x.
    turn_back = cmath.rect(1, -yaw - beams.angle_min)
    offsets = (shapes.centers - sensor) * turn_back
    distances = abs(offsets)
    # Only the beams through a shape's bounding circle are tried. From inside it, that is all.
    half_angles = np.arcsin(shapes.radii / np.maximum(distances, shapes.radii))
    half_angles[distances <= shapes.radii] = math.pi
    bearings = np.arctan2(offsets.imag, offsets.real)
    sectors = (half_angles + OVERLAP) * _BOTH_WAYS + (bearings + math.tau)
    covered, met, counts = beams.between(sectors, turns=2)
    covered %= beams.count
    # From here on, there is an entry for each pair of a beam and a shape.
    shape_of, rays = met.repeat(counts), beams.directions[covered]
    circles = np.count_nonzero(shapes.roundings)
    with np.errstate(divide='ignore', invalid='ignore'):
        if circles:
            radii = shapes.roundings[shape_of]
            entries, exits = _through_circles(rays, offsets[shape_of], radii)
        if circles < len(offsets):
            # Each box is taken in its own frame.
            into_boxes = (shapes.headings * turn_back).conj()
            centers, halves = (offsets * into_boxes)[shape_of], shapes.half_sizes[shape_of]
            of_boxes = _through_boxes(rays * into_boxes[shape_of], centers, halves)
            entries, exits = (
                np.where(radii > 0, (entries, exits), of_boxes) if circles else of_boxes
            )
        np.maximum(entries, 0.0, out=entries)
        is_hit = entries <= exits
    np.minimum.at(ranges, covered[is_hit], entries[is_hit])


def _through_circles(rays: Complexes, centers: Complexes, radii: Array) -> tuple[Array, Array]:
    """Where rays from the origin enter and leave circles, or NaN if they miss."""
    seen = centers * rays.conj()
    along, aside = seen.real, seen.imag
    half_chords = np.sqrt(radii * radii - aside * aside)
    return along - half_chords, along + half_chords


def _through_boxes(
    rays: Complexes, centers: Complexes, half_sizes: Complexes
) -> tuple[Array, Array]:
    """Where rays from the origin enter and leave boxes that lie along the axes."""
    slopes, middles, halves = rays.view(float), centers.view(float), half_sizes.view(float)
    halves = np.copysign(halves, slopes)
    entries, exits = (middles - halves) / slopes, (middles + halves) / slopes
    return np.fmax(entries[::2], entries[1::2]), np.fmin(exits[::2], exits[1::2])
