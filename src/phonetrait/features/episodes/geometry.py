"""Distances and spreads of groups of points, which are unit vectors."""

import numpy as np
import polars as pl

from phonetrait.core.dataset import Floats, Indices
from phonetrait.core.kernels import bare_kernel, kernel
from phonetrait.core.sphere import arc_metres

XYZ = ("x", "y", "z")


def points_of(rows: pl.DataFrame) -> Floats:
    """Return the columns x, y and z as one array."""
    return np.column_stack([rows[axis].to_numpy() for axis in XYZ])


def _dot(a: Floats, b: Floats) -> Floats:
    return a[:, 0] * b[:, 0] + a[:, 1] * b[:, 1] + a[:, 2] * b[:, 2]


def metres_between(a: Floats, b: Floats) -> Floats:
    """Return the great-circle distances between two lists of points."""
    return arc_metres(_squared_chords(a, b, np.arange(len(a))))


def metres_from(points: Floats, centres: Floats, group: Indices) -> Floats:
    """Return each point's great-circle distance from its group's centre."""
    return arc_metres(_squared_chords(points, centres, np.require(group, requirements="W")))


@kernel
def _squared_chords(a: Floats, b: Floats, partners: Indices) -> Floats:
    squares = np.empty(len(a))
    for row in range(len(a)):
        squares[row] = squared_chord(a, row, b, partners[row])
    return squares


@kernel
def squared_chord(a: Floats, i: int, b: Floats, j: int) -> float:
    """Return the squared straight distance between a[i] and b[j]."""
    x, y, z = a[i, 0] - b[j, 0], a[i, 1] - b[j, 1], a[i, 2] - b[j, 2]
    return float(x * x + y * y + z * z)


def sums_by(group: Indices, values: Floats) -> Floats:
    """Sum the groups 0, 1, 2 and so on, in row order, which no other group can affect."""
    return _sums(group, np.asarray(values, np.float64)[:, None])[:, 0]


def _sums(group: Indices, values: Floats) -> Floats:
    sums = np.zeros((group.max(initial=-1) + 1, values.shape[1]))
    _add_rows(np.require(group, np.intp, ["C", "W"]), np.require(values, None, ["C", "W"]), sums)
    return sums


@bare_kernel
def _add_rows(group: Indices, values: Floats, sums: Floats) -> None:
    for row in range(len(group)):
        for column in range(values.shape[1]):
            sums[group[row], column] += values[row, column]


def means_by(group: Indices, values: Floats) -> Floats:
    """Average the groups 0, 1, 2 and so on."""
    return sums_by(group, values) / np.bincount(group)


def centres(points: Floats, group: Indices, weights: Floats | None = None) -> Floats:
    """Return the centre of each of the groups 0, 1, 2 and so on."""
    scaled = points if weights is None else points * weights[:, None]
    sums = _sums(group, scaled)
    lengths = np.sqrt(_dot(sums, sums))
    centred: Floats = sums / np.where(lengths > 0, lengths, 1)[:, None]
    return centred


def _starts(group: Indices) -> Indices:
    return np.cumsum(np.append(0, np.bincount(group)))


def gyration_radii(points: Floats, group: Indices) -> Floats:
    """Return each group's root mean square distance from its centre."""
    away = metres_from(points, centres(points, group), group)
    # Rounding leaves nanometres where the answer is 0, and ranks would make a signal of them.
    return np.asarray(np.sqrt(means_by(group, away**2)).round(6), np.float64)


def enclosing_radii(points: Floats, group: Indices) -> Floats:
    """Return the radius of each sorted group's smallest enclosing circle."""
    import shapely

    centre = centres(points, group)[group]
    # An azimuthal equidistant map around each group's own centre.
    east = np.cross(np.eye(3)[np.argmin(abs(centre), axis=1)], centre)
    north = np.cross(centre, east)
    bearing = np.arctan2(_dot(points, east), _dot(points, north))
    flat = np.column_stack([np.sin(bearing), np.cos(bearing)])
    flat *= metres_between(points, centre)[:, None]
    # Each point twice, since a line needs two.
    lines = shapely.linestrings(np.repeat(flat, 2, axis=0), indices=np.repeat(group, 2))
    radii: Floats = np.round(shapely.minimum_bounding_radius(lines), 6)
    return radii


def diameters(points: Floats, group: Indices) -> Floats:
    """Return the greatest distance between two points of each sorted group."""
    starts = _starts(group)
    squared = np.empty(len(starts) - 1)
    _diameters(points, starts, np.empty((1, 3)), squared)
    return arc_metres(squared)


@kernel
def _farthest(points: Floats, first: int, last: int, origin: int) -> int:
    best, found = 0.0, origin
    for row in range(first, last):
        distance = squared_chord(points, row, points, origin)
        if distance > best:
            best, found = distance, row
    return found


@kernel
def _diameters(points: Floats, starts: Indices, middle: Floats, out: Floats) -> None:
    for group in range(len(out)):
        first, last = starts[group], starts[group + 1]
        a = _farthest(points, first, last, first)
        b = _farthest(points, first, last, a)
        out[group] = squared_chord(points, a, points, b)
        for axis in range(3):
            middle[0, axis] = (points[a, axis] + points[b, axis]) / 2
        # A longer pair must have a point outside the sphere that has the best pair as diameter.
        for row in range(first, last):
            if 4 * squared_chord(points, row, middle, len(middle) - 1) > out[group]:
                other = _farthest(points, first, last, row)
                out[group] = max(out[group], squared_chord(points, row, points, other))
