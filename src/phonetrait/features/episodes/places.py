"""Places found by DBSCAN, and the one among them that is home."""

import numpy as np
import polars as pl

from phonetrait.core.dataset import Floats, Indices
from phonetrait.core.kernels import kernel
from phonetrait.features.batch import Batch
from phonetrait.features.days import integers
from phonetrait.features.declaration import derived
from phonetrait.features.episodes.geometry import (
    EARTH_METRES,
    XYZ,
    centres,
    metres_between,
    points_of,
    squared_chord,
)
from phonetrait.features.episodes.tracks import FOLLOWS, PERSON
from phonetrait.features.windows import DAY, LOCAL, SECOND, SUN_TO_THU, TIME, falls_on, is_night

NOISE = -1


@derived("locations", observed="rows")
def stays(thinned: pl.DataFrame, batch: Batch) -> pl.DataFrame:
    """The thinned track with the `place` of each stationary fix; null while moving or in noise."""
    settings, stationary = batch.settings, thinned["stationary"].to_numpy()
    # Fixes within one small cube enter DBSCAN as one weighted point. That bounds the number of
    # neighbours, so time stays linear however often a place is visited.
    cube = (pl.col(*XYZ) * (10 * EARTH_METRES / settings.place_metres)).floor().cast(pl.Int64)
    fixes = thinned.select("person", *XYZ).filter(stationary)
    cubes = fixes.with_columns(cube).with_row_index("row")
    first_in_cube = integers(cubes.select(pl.col("row").min().over("person", *XYZ)).to_series())
    first, which, weight = np.unique(first_in_cube, return_inverse=True, return_counts=True)
    spots = fixes[first]
    labels = dbscan(
        points_of(spots), batch.starts(spots), weight, settings.place_metres, settings.place_fixes
    )
    place = np.full(thinned.height, NOISE)
    place[stationary] = labels[which]
    return thinned.with_columns(place=pl.Series(place).replace(NOISE, None))


def dbscan(points: Floats, starts: Indices, weight: Indices, metres: float, least: int) -> Indices:
    """Label each person's points with the first core point of their cluster, or NOISE.

    Unlike scikit-learn's, this keeps no lists of neighbours, so memory is linear in the points.
    A border point joins its nearest core point.
    """
    order = np.lexsort((points[:, 0], np.repeat(np.arange(len(starts) - 1), np.diff(starts))))
    around, root = weight.copy(), np.arange(len(points))
    nearest = np.full(len(points), np.inf)
    reach = 2 * np.sin(metres / EARTH_METRES / 2)
    _cluster(points[order], starts, order, weight, reach, least, around, root, nearest)
    return np.where((around >= least) | np.isfinite(nearest), root, NOISE)


@kernel
def _find(root: Indices, point: int) -> int:
    while root[point] != point:
        root[point] = root[root[point]]
        point = root[point]
    return point


@kernel
def _cluster(
    swept: Floats,
    starts: Indices,
    order: Indices,
    weight: Indices,
    reach: float,
    least: int,
    around: Indices,
    root: Indices,
    nearest: Floats,
) -> None:
    """Visit each close pair twice: to weigh neighbourhoods, then to join cores and borders."""
    for visit in range(2 * len(starts) - 2):
        person, joining = visit // 2, visit % 2
        for i in range(starts[person], starts[person + 1]):
            j = i + 1
            while j < starts[person + 1] and swept[j, 0] - swept[i, 0] <= reach:
                a, b, distance = order[i], order[j], squared_chord(swept, i, swept, j)
                j += 1
                if distance > reach * reach:
                    continue
                if not joining:
                    around[a] += weight[b]
                    around[b] += weight[a]
                elif around[a] >= least and around[b] >= least:
                    a, b = _find(root, a), _find(root, b)
                    root[max(a, b)] = min(a, b)
                elif around[a] >= least or around[b] >= least:
                    core, border = (a, b) if around[a] >= least else (b, a)
                    if distance < nearest[border]:
                        nearest[border], root[border] = distance, core
    for point in range(len(root)):
        root[point] = _find(root, point)


@derived("locations", observed="rows")
def home_track(stays: pl.DataFrame, batch: Batch) -> pl.DataFrame:
    """The thinned track of people who have a home, with `from_home` in metres and `at_home`."""
    evening = (LOCAL - batch.night[0]) // DAY
    homes = (
        stays.filter(is_night(batch.settings), falls_on(SUN_TO_THU, evening))
        .drop_nulls("place")
        .group_by("person", "place", night=evening)
        .agg(spent=(pl.col("duration") * SECOND).round().cast(pl.Int64).sum())
        .sort("spent", "place", descending=[True, False])
        .unique(["person", "night"], keep="first")
        .group_by("person", "place")
        .agg(pl.len(), pl.col("spent").sum())
        .sort("len", "spent", "place", descending=[True, True, False])
        .unique("person", keep="first")
    )
    fixes = stays.filter(PERSON.is_in(homes["person"].implode()))
    in_place = fixes["place"].is_in(homes["place"].implode()).fill_null(False)
    there = fixes.filter(in_place)
    centre = centres(points_of(there), integers(there["person"]))
    away = metres_between(points_of(fixes), centre[integers(fixes["person"])])
    at_home = in_place.to_numpy() | (away <= batch.settings.place_metres)
    return fixes.with_columns(at_home=at_home, from_home=np.where(at_home, 0.0, away))


def crossings(fixes: pl.DataFrame, inside: pl.Expr, *, inwards: bool) -> pl.DataFrame:
    """Keep the first fix after each arrival or departure that is seen within two hours."""
    seen = FOLLOWS & (TIME.diff() <= DAY // 12)
    return fixes.filter(seen, inside == inwards, inside.shift() != inwards)
