"""Mobility: how far, how widely, to how many places, and how much at home."""

from collections.abc import Callable

import numpy as np
import polars as pl

from phonetrait.core.dataset import Floats, Indices
from phonetrait.core.units import DAY, SECOND
from phonetrait.features.batch import Batch
from phonetrait.features.days import day_codes, integers
from phonetrait.features.declaration import MOBILITY, Grid, Split, derived, measure
from phonetrait.features.episodes import geometry
from phonetrait.features.episodes.places import crossings
from phonetrait.features.episodes.tracks import FOLLOWS, LONGEST_STAY
from phonetrait.features.episodes.waking import each_waking_day
from phonetrait.features.summaries import (
    DAILY,
    DAILY_HUBER,
    DAILY_MEAN,
    DAILY_MEDIAN,
    DAILY_SD,
    HUBER,
    MAX,
    MEAN,
    MEDIAN,
    ORDINARY,
    RATE,
    ROBUST,
    SD,
    TOTAL,
    VALUE,
    VARIETY,
)
from phonetrait.features.windows import (
    ALL_PARTS,
    LOCAL,
    SATURDAY,
    TIME,
    WEEK_PARTS,
    in_units,
    is_night,
)

OVER_DAYS = (*ORDINARY, *ROBUST)
CLOCK_TIMES = (MEAN, SD, MEDIAN)
AT_HOME = pl.col("at_home")
TODAY, EVER = LOCAL // DAY, LOCAL * 0


def _spread(
    fixes: pl.DataFrame, of: Callable[[Floats, Indices], Floats], day: pl.Expr
) -> pl.DataFrame:
    """Return `person, local, value`: the spread of each person's fixes on each `day`."""
    if fixes.is_empty():
        return fixes.select("person", "local", value=pl.col("x"))
    days = integers(fixes.select(day).to_series())
    codes = day_codes(integers(fixes["person"]), days)
    order = np.argsort(codes, kind="stable")
    opens = np.diff(codes[order], prepend=-1) > 0
    first, value = order[opens], of(geometry.points_of(fixes).take(order, 0), opens.cumsum() - 1)
    return fixes.select("person")[first].with_columns(local=days[first] * DAY, value=value)


def _corners(fixes: pl.DataFrame) -> pl.DataFrame:
    """Keep one fix for each waypoint and day, which is all that outlines depend on."""
    return fixes.filter(((pl.col("waypoint").diff() != 0) | (TODAY.diff() != 0)).fill_null(True))


@measure(
    MOBILITY, unit="m", windows=ALL_PARTS, summaries=(TOTAL, *DAILY, DAILY_MEDIAN, DAILY_HUBER)
)
def distance(track: pl.DataFrame) -> pl.DataFrame:
    """Distance travelled.

    The great-circle steps between successive waypoints, each dated by its arrival.
    """
    return track.filter(pl.col("step") > 0).with_columns(value="step")


@measure(MOBILITY, unit="m", summaries=(DAILY_MEDIAN, DAILY_SD), in_periods="never")
def thinned_distance(thinned: pl.DataFrame) -> pl.DataFrame:
    """Distance travelled, from locations at least 500 s apart.

    Straight legs between fixes 500 s or more apart, each dated by its start.
    """
    return thinned.filter(pl.col("leg") > 0).with_columns(value="leg")


@measure(MOBILITY, unit="m", windows=(*ALL_PARTS, SATURDAY), summaries=(MEAN, SD))
def displacement(thinned: pl.DataFrame) -> pl.DataFrame:
    """Displacement between successive locations.

    From one thinned fix to the next, where there is any.
    """
    return thinned.filter(pl.col("leg") > 0).with_columns(value="leg")


@measure(MOBILITY, unit="share", windows=ALL_PARTS, summaries=(RATE,))
def stationary(thinned: pl.DataFrame) -> pl.DataFrame:
    """Locations at which the person was stationary.

    Over thinned fixes.
    """
    return thinned.filter(pl.col("duration") > 0).with_columns(value="stationary")


@measure(MOBILITY, unit="m", summaries=(VALUE,))
def gyration(thinned: pl.DataFrame) -> pl.DataFrame:
    """Radius of gyration over the whole study.

    √(Σd² / n), where d is the great-circle distance of a thinned fix from their centre.
    """
    return _spread(thinned, geometry.gyration_radii, EVER).drop("local")


@measure(MOBILITY, unit="m", windows=WEEK_PARTS, summaries=OVER_DAYS)
def daily_gyration(thinned: pl.DataFrame, batch: Batch) -> pl.DataFrame:
    """Radius of gyration of each day."""
    return batch.days("thinned").keep_whole(_spread(thinned, geometry.gyration_radii, TODAY))


@measure(MOBILITY, unit="m", summaries=OVER_DAYS, day_night=True)
def nightly_gyration(thinned: pl.DataFrame, batch: Batch) -> pl.DataFrame:
    """Radius of gyration of each night."""
    evening = (LOCAL - batch.night[0]) // DAY
    return _spread(thinned.filter(is_night(batch.settings)), geometry.gyration_radii, evening)


@measure(MOBILITY, unit="m", windows=WEEK_PARTS, summaries=OVER_DAYS)
def daily_circle(thinned: pl.DataFrame, batch: Batch) -> pl.DataFrame:
    """Radius of the smallest circle around each day's locations.

    Over thinned fixes. Mønsted et al. call this the radius of gyration.
    """
    return batch.days("thinned").keep_whole(
        _spread(_corners(thinned), geometry.enclosing_radii, TODAY)
    )


@measure(MOBILITY, unit="m", summaries=(VALUE,))
def extent(thinned: pl.DataFrame) -> pl.DataFrame:
    """Greatest distance between two locations over the whole study.

    Over thinned fixes.
    """
    return _spread(_corners(thinned), geometry.diameters, EVER).drop("local")


@measure(MOBILITY, unit="m", windows=WEEK_PARTS, summaries=OVER_DAYS)
def daily_extent(thinned: pl.DataFrame, batch: Batch) -> pl.DataFrame:
    """Greatest distance between two locations of each day.

    Over thinned fixes.
    """
    return batch.days("thinned").keep_whole(_spread(_corners(thinned), geometry.diameters, TODAY))


@measure(MOBILITY, key="place", windows=ALL_PARTS, summaries=VARIETY)
def places(stays: pl.DataFrame) -> pl.DataFrame:
    """Places visited.

    The entropy is that of time over places.
    """
    return stays.with_columns(value="duration")


@measure(MOBILITY, unit="m", windows=ALL_PARTS, summaries=(MEAN, MAX), clock=True)
def home_distance(home_track: pl.DataFrame) -> pl.DataFrame:
    """Distance from home.

    Over thinned fixes.
    """
    return home_track.with_columns(value="from_home")


@measure(MOBILITY, unit="m", windows=WEEK_PARTS, summaries=OVER_DAYS, clock=True)
def daily_home_range(home_track: pl.DataFrame, batch: Batch) -> pl.DataFrame:
    """Greatest distance from home on each day."""
    return batch.days("home_track").keep_whole(
        home_track.group_by("person", local=TODAY * DAY).agg(value=pl.col("from_home").max())
    )


@measure(
    MOBILITY,
    unit="s",
    spans=True,
    windows=ALL_PARTS,
    summaries=(DAILY_MEAN, DAILY_SD, DAILY_HUBER),
    clock=True,
)
def home_time(home_track: pl.DataFrame) -> pl.DataFrame:
    """Time at home.

    Each thinned fix at home counts until the next, for at most an hour.
    """
    return home_track.filter(AT_HOME).with_columns(value="duration")


@measure(MOBILITY, unit="share", summaries=(VALUE,), clock=True)
def home_share(home_track: pl.DataFrame) -> pl.DataFrame:
    """Share of tracked time that is spent at home."""
    tracked = (pl.col("duration") * SECOND).round().cast(pl.Int64)
    return home_track.group_by("person").agg(value=(tracked * AT_HOME).sum() / tracked.sum())


@measure(MOBILITY, unit="s", windows=WEEK_PARTS, summaries=(MEAN, HUBER), clock=True)
def home_stay(home_track: pl.DataFrame) -> pl.DataFrame:
    """Length of one stay at home.

    From the first fix at home to the next fix elsewhere, over stays of which both ends are seen.
    """
    breaks = ~FOLLOWS
    changes = home_track.with_columns(
        breaks=breaks, seen=~breaks & (TIME.diff() <= 2 * LONGEST_STAY)
    ).filter(breaks | (AT_HOME.shift() != AT_HOME))
    seen = pl.col("seen")
    return changes.with_columns(value=in_units(TIME.shift(-1) - TIME, SECOND)).filter(
        AT_HOME, seen, seen.shift(-1)
    )


@measure(
    MOBILITY,
    windows=WEEK_PARTS,
    summaries=(DAILY_MEAN, DAILY_SD, DAILY_HUBER),
    clock=True,
    in_periods="across",
)
def home_visits(home_track: pl.DataFrame) -> pl.DataFrame:
    """Returns home."""
    return home_track.filter(FOLLOWS, AT_HOME, ~AT_HOME.shift())


@derived("locations")
def home_exits(home_track: pl.DataFrame, batch: Batch) -> pl.DataFrame:
    """The hour (`value`) of first leaving home on each waking `day`."""
    return each_waking_day(crossings(home_track, AT_HOME, inwards=False), batch.days("thinned"))


@derived("locations")
def first_moves(thinned: pl.DataFrame, batch: Batch) -> pl.DataFrame:
    """The hour (`value`) of first setting out on each waking `day`."""
    moves = crossings(thinned.filter(pl.col("duration") > 0), pl.col("stationary"), inwards=False)
    return each_waking_day(moves, batch.days("thinned"))


def _since_waking(exits: pl.DataFrame, first_uses: pl.DataFrame) -> pl.DataFrame:
    woke = first_uses.select("person", "day", woke="value")
    hours = exits.join(woke, ["person", "day"]).with_columns(pl.col("value") - pl.col("woke"))
    return hours.filter(pl.col("value") >= 0)


@measure(
    MOBILITY, unit="h", windows=WEEK_PARTS, summaries=CLOCK_TIMES, clock=True, in_periods="never"
)
def leave_home(home_exits: pl.DataFrame) -> pl.DataFrame:
    """Hour of first leaving home each day.

    The time of the first fix elsewhere, on a day that runs from 04:00 (hour 4) to 04:00 (hour 28).
    """
    return home_exits


@measure(
    MOBILITY, unit="h", windows=WEEK_PARTS, summaries=CLOCK_TIMES, clock=True, in_periods="never"
)
def return_home(home_track: pl.DataFrame, batch: Batch) -> pl.DataFrame:
    """Hour of last coming home each day."""
    arrivals = crossings(home_track, AT_HOME, inwards=True)
    return each_waking_day(arrivals, batch.days("thinned"), last=True)


@measure(
    MOBILITY, unit="h", windows=WEEK_PARTS, summaries=CLOCK_TIMES, clock=True, in_periods="never"
)
def first_move(first_moves: pl.DataFrame) -> pl.DataFrame:
    """Hour of first setting out each day, from anywhere.

    The time of the first thinned fix that is not stationary, after one that is.
    """
    return first_moves


@measure(
    MOBILITY, unit="h", windows=WEEK_PARTS, summaries=CLOCK_TIMES, clock=True, in_periods="never"
)
def wake_to_leave_home(home_exits: pl.DataFrame, first_uses: pl.DataFrame) -> pl.DataFrame:
    """Time from the day's first use of the phone to first leaving home."""
    return _since_waking(home_exits, first_uses)


@measure(
    MOBILITY, unit="h", windows=WEEK_PARTS, summaries=CLOCK_TIMES, clock=True, in_periods="never"
)
def wake_to_move(first_moves: pl.DataFrame, first_uses: pl.DataFrame) -> pl.DataFrame:
    """Time from the day's first use of the phone to first setting out."""
    return _since_waking(first_moves, first_uses)


@measure(
    MOBILITY,
    unit="m",
    windows=WEEK_PARTS,
    summaries=(MEAN, SD, MAX),
    needs="altitude",
    recorded="sea level",
)
def elevation(thinned: pl.DataFrame) -> pl.DataFrame:
    """Altitude.

    Over thinned fixes.
    """
    return thinned.with_columns(value="altitude")


@measure(
    MOBILITY,
    unit="m",
    windows=WEEK_PARTS,
    summaries=(DAILY_MEAN, DAILY_SD),
    also=[Grid((DAILY_MEAN,), by=Split("way", {"up": "upwards", "down": "downwards"}))],
    needs="altitude",
    in_periods="never",
)
def elevation_change(thinned: pl.DataFrame) -> pl.DataFrame:
    """Metres climbed and descended.

    Between the mean altitudes of successive waypoints of the thinned track.
    """
    fixes = thinned.drop_nulls("altitude").with_columns(follows=FOLLOWS)
    _, first, group = np.unique(
        fixes["waypoint"].to_numpy(), return_index=True, return_inverse=True
    )
    height = geometry.means_by(group, fixes["altitude"].to_numpy())
    rise = pl.Series(height).diff()
    way = pl.when(rise > 0).then(pl.lit("up")).otherwise(pl.lit("down"))
    return fixes[first].with_columns(value=rise.abs(), way=way).filter("follows")
