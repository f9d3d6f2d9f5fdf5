"""Places found by DBSCAN, and the one among them that is home."""

import numpy as np
import polars as pl

from phonetrait.core.dataset import Floats, Indices
from phonetrait.core.units import DAY, EARTH_METRES, SECOND
from phonetrait.features.batch import Batch
from phonetrait.features.days import integers
from phonetrait.features.declaration import derived
from phonetrait.features.episodes.geometry import XYZ, centres, metres_from, points_of
from phonetrait.features.episodes.tracks import FOLLOWS, PERSON
from phonetrait.features.windows import LOCAL, SUN_TO_THU, TIME, falls_on, is_night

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
        points_of(spots),
        integers(spots["person"]),
        weight,
        settings.place_metres,
        settings.place_fixes,
    )
    place = np.full(thinned.height, NOISE)
    place[stationary] = labels[which]
    return thinned.with_columns(place=pl.Series(place).replace(NOISE, None))


def dbscan(points: Floats, person: Indices, weight: Indices, metres: float, least: int) -> Indices:
    """Label each person's points with the first core point of their cluster, or NOISE.

    A border point joins its nearest core point. In scikit-learn's DBSCAN it joins the cluster that
    is found first, and importing that takes longer than a small extraction.
    """
    from scipy.sparse import coo_array, csgraph
    from scipy.spatial import KDTree

    tree = KDTree(np.column_stack([points, person]))  # The fourth axis keeps people apart.
    reach = 2 * np.sin(metres / EARTH_METRES / 2)
    pairs = tree.sparse_distance_matrix(tree, reach, output_type="ndarray")
    core = np.bincount(pairs["i"], weight[pairs["j"]], len(points)) >= least
    pairs = pairs[core[pairs["j"]]]
    links, borders = pairs[core[pairs["i"]]], pairs[~core[pairs["i"]]]
    graph = coo_array((np.ones(len(links)), (links["i"], links["j"])), (len(points),) * 2)
    cluster = csgraph.connected_components(graph, directed=False)[1]
    label = np.where(core, np.unique(cluster, return_index=True)[1][cluster], NOISE)
    borders = np.sort(borders, order=["v", "j"])
    border, nearest = np.unique(borders["i"], return_index=True)
    label[border] = label[borders["j"][nearest]]
    return label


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
    away = metres_from(points_of(fixes), centre, integers(fixes["person"]))
    at_home = in_place.to_numpy() | (away <= batch.settings.place_metres)
    return fixes.with_columns(at_home=at_home, from_home=np.where(at_home, 0.0, away))


def crossings(fixes: pl.DataFrame, inside: pl.Expr, *, inwards: bool) -> pl.DataFrame:
    """Keep the first fix after each arrival or departure that is seen within two hours."""
    seen = FOLLOWS & (TIME.diff() <= DAY // 12)
    return fixes.filter(seen, inside == inwards, inside.shift() != inwards)
