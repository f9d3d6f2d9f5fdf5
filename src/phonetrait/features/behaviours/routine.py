"""How varied and how regular a person's whereabouts are. Sources: docs/reference/features.md."""

import numpy as np
import polars as pl

from phonetrait.core.dataset import Floats, Indices
from phonetrait.core.units import EARTH_METRES, HOUR, SECOND
from phonetrait.features.days import day_codes, integers
from phonetrait.features.declaration import MOBILITY, measure
from phonetrait.features.episodes.geometry import centres, means_by, metres_from, points_of, sums_by
from phonetrait.features.summaries import VALUE
from phonetrait.features.windows import LOCAL

SPENT = (pl.col("duration") * SECOND).round().cast(pl.Int64)
"""The ms for which a fix counts. Whole numbers add up to the same in any order."""

OF_DAY = pl.col("hour") % 24
_ANGLES = 2 * np.pi * np.arange(24) / 24


def seen_again(hours: pl.DataFrame, least: int = 12) -> pl.DataFrame:
    """Keep the people who have this many of the day's 24 hours on two days or more."""
    days = hours.group_by("person", OF_DAY).len()
    enough = days.group_by("person").agg(n=(pl.col("len") > 1).sum()).filter(pl.col("n") >= least)
    return hours.filter(pl.col("person").is_in(enough["person"].implode()))


def people_in(rows: pl.DataFrame) -> tuple[pl.DataFrame, Indices]:
    """Return the people of sorted rows, and each row's position among them."""
    begins = np.diff(integers(rows["person"]), prepend=-1) > 0
    return rows.select("person").filter(begins), np.cumsum(begins) - 1


def _log_of_area(people: pl.DataFrame, square_metres: Floats) -> pl.DataFrame:
    # Rounding leaves a trace where the answer is 0, and ranks would make a signal of it.
    return people.with_columns(value=np.log1p(square_metres.round(6)))


@measure(MOBILITY, unit="ln m²", summaries=(VALUE,))
def location_variance(thinned: pl.DataFrame) -> pl.DataFrame:
    """Location variance.

    ln(1 + v), where v is the mean squared distance of stationary fixes from their centre, each
    weighted by its time.
    """
    fixes = thinned.filter("stationary", pl.col("duration") > 0)
    people, who = people_in(fixes)
    points, weight = points_of(fixes), fixes["duration"].to_numpy()
    away = metres_from(points, centres(points, who, weight), who)
    return _log_of_area(people, sums_by(who, weight * away**2) / sums_by(who, weight))


@measure(MOBILITY, unit="none", summaries=(VALUE,))
def normalised_entropy(stays: pl.DataFrame) -> pl.DataFrame:
    """Normalised entropy of time over places.

    The entropy divided by the log of the number of places: 1 for equal time at each, and 0 for a
    single place.
    """
    places = stays.drop_nulls("place").group_by("person", "place").agg(spent=SPENT.sum())
    places = places.filter(pl.col("spent") > 0).sort("person", "spent")
    people, who = people_in(places)
    spent = places["spent"].to_numpy().astype(np.float64)
    share = spent / sums_by(who, spent)[who]
    entropy = sums_by(who, share * np.log(1 / share))
    return people.with_columns(value=entropy / np.log(np.maximum(np.bincount(who), 2)))


@measure(MOBILITY, unit="share", summaries=(VALUE,))
def transition_time(thinned: pl.DataFrame) -> pl.DataFrame:
    """Share of tracked time that is spent moving."""
    return thinned.group_by("person").agg(value=(SPENT * ~pl.col("stationary")).sum() / SPENT.sum())


@measure(MOBILITY, unit="ln m²", summaries=(VALUE,), clock=True)
def circadian_movement(thinned: pl.DataFrame) -> pl.DataFrame:
    """Circadian movement.

    ln(1 + v), where v is the variance of the hourly positions that a sine wave of 24 hours explains
    by least squares. Needs 12 hours of the day on two days each.
    """
    fixes = thinned.with_columns(hour=LOCAL // HOUR)
    codes = day_codes(integers(fixes["person"]), integers(fixes["hour"]))
    _, first, group = np.unique(codes, return_index=True, return_inverse=True)
    positions = centres(points_of(fixes), group) * EARTH_METRES
    hours = seen_again(fixes.select("person", "hour")[first].with_row_index("row"))
    people, who = people_in(hours)

    def centred(values: Floats) -> Floats:
        return values - means_by(who, values)[who]

    of_day = integers(hours["hour"]) % 24
    cos, sin = centred(np.cos(_ANGLES)[of_day]), centred(np.sin(_ANGLES)[of_day])
    cc, cs, ss = (means_by(who, a * b) for a, b in ((cos, cos), (cos, sin), (sin, sin)))
    explained = np.zeros(people.height)
    for axis in map(centred, positions[hours["row"].to_numpy()].T):
        c, s = means_by(who, axis * cos), means_by(who, axis * sin)
        explained += (ss * c * c - 2 * cs * c * s + cc * s * s) / (cc * ss - cs * cs)
    return _log_of_area(people, explained)


@measure(MOBILITY, unit="share", summaries=(VALUE,), clock=True)
def routine_index(stays: pl.DataFrame) -> pl.DataFrame:
    """Routine index: how often two days have the same place at the same hour.

    An hour's place is the one with most of its stationary time. Hours with none are left out, and
    a stop that is no place matches nothing. Needs 12 hours of the day on two days each.
    """
    hours = (
        stays.filter("stationary")
        .group_by("person", "place", hour=LOCAL // HOUR)
        .agg(spent=SPENT.sum(), first=LOCAL.min())
        .group_by("person", "hour")
        .agg(pl.col("place").sort_by("spent", "first").last())
    )
    days, place = pl.col("len").cast(pl.Int64), pl.col("place")
    return (
        seen_again(hours)
        .group_by("person", "place", OF_DAY)
        .len()
        .group_by("person", "hour")
        .agg(
            same=(days * (days - 1) * place.is_not_null()).sum(),
            pairs=days.sum() * (days.sum() - 1),
        )
        .group_by("person")
        .agg(value=pl.sum("same") / pl.sum("pairs"))
    )
