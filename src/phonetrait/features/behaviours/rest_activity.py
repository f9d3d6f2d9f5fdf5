"""Actigraphy's non-parametric measures of rest and activity, on uses of the phone and on steps."""

from collections.abc import Callable
from inspect import getdoc

import numpy as np
import polars as pl

from phonetrait.core.dataset import Floats
from phonetrait.core.units import HOUR
from phonetrait.features.batch import Batch
from phonetrait.features.behaviours.routine import OF_DAY, people_in, seen_again
from phonetrait.features.days import day_codes, integers
from phonetrait.features.declaration import PHONE, Measure, derived, measure
from phonetrait.features.episodes.geometry import means_by, sums_by
from phonetrait.features.summaries import VALUE
from phonetrait.features.windows import TIME

_FEWEST_ACTIVE_HOURS = 4
"""Rows at fewer hours of the day are daily totals, or too few to show a rhythm."""


def _observed_hours(batch: Batch, *streams: str) -> pl.DataFrame:
    """Return `person, hour` for each hour of the wall clock that a stream observes whole, once."""
    start, end, offset = (
        pl.col("start").to_physical(),
        pl.col("end").to_physical(),
        pl.col("offset"),
    )
    clocks = batch.logs.offsets.sort("person", "time").select(
        "person",
        "offset",
        since=pl.when(~pl.col("person").is_first_distinct()).then(TIME),
        until=TIME.shift(-1).over("person"),
    )
    first = (pl.max_horizontal(start, "since") + offset + HOUR - 1) // HOUR
    last = (pl.min_horizontal(end, "until") + offset) // HOUR
    return (
        batch.logs.spans.filter(pl.col("stream").is_in(streams))
        .join(clocks, "person")
        .filter(first < last)
        .select("person", "stream", hour=pl.int_ranges(first, last))
        .explode("hour")
        .unique(keep="none")  # A clock that is set back shows an hour twice.
        .select("person", "hour")
    )


def _hourly(rows: pl.DataFrame, amounts: Floats | None, observed: pl.DataFrame) -> pl.DataFrame:
    codes = day_codes(integers(observed["person"]), integers(observed["hour"]))
    codes, first = np.unique(codes, return_index=True)
    of_rows = day_codes(integers(rows["person"]), integers(rows["local"]) // HOUR)
    slot = np.searchsorted(codes, of_rows)
    slot[np.append(codes, -1)[slot] != of_rows] = len(codes)
    totals = np.bincount(slot, amounts, len(codes) + 1)[:-1].astype(np.float64)
    hours = observed[first].with_columns(value=totals)
    active = hours.filter(pl.col("value") > 0).group_by("person").agg(n=OF_DAY.n_unique())
    enough = active.filter(pl.col("n") >= _FEWEST_ACTIVE_HOURS)["person"]
    return seen_again(hours.filter(pl.col("person").is_in(enough.implode())))


@derived("screen", "apps", observed="any")
def hourly_uses(uses: pl.DataFrame, batch: Batch) -> pl.DataFrame:
    """The uses (`value`) in each wholly observed `hour`, of people with enough for a rhythm."""
    return _hourly(uses, None, _observed_hours(batch, "screen", "apps"))


@derived("steps")
def hourly_steps(steps: pl.DataFrame, batch: Batch) -> pl.DataFrame:
    """The steps (`value`) in each wholly observed `hour`, of people with enough for a rhythm."""
    return _hourly(steps, steps["steps"].fill_null(0).to_numpy(), _observed_hours(batch, "steps"))


def _over_variance(hours: pl.DataFrame, squares: Floats) -> pl.DataFrame:
    """Divide each person's mean of the squares that are known by the variance of their hours."""
    people, who = people_in(hours)
    value, known = hours["value"].to_numpy(), ~np.isnan(squares)
    variance = means_by(who, (value - means_by(who, value)[who]) ** 2).round(9)
    total, count = sums_by(who, np.nan_to_num(squares)), sums_by(who, known.astype(np.float64))
    return people.with_columns(value=pl.Series(total) / pl.Series(count * variance))


def _profiles(hours: pl.DataFrame) -> Floats:
    """Return people x 24: the mean of each hour of the day, or NaN if it was never observed."""
    people, who = people_in(hours)
    cell, size = 24 * who + integers(hours["hour"]) % 24, 24 * people.height
    days = np.bincount(cell, minlength=size)
    totals = np.bincount(cell, hours["value"].to_numpy(), size)
    return np.asarray(totals / np.where(days, days, np.nan)).reshape(-1, 24)


def interdaily_stability(hours: pl.DataFrame) -> pl.DataFrame:
    """Interdaily stability of {}.

    The share of the variance of hourly totals that the hour of the day explains.
    """
    _, who = people_in(hours)
    typical = _profiles(hours)[who, integers(hours["hour"]) % 24]
    return _over_variance(hours, (typical - means_by(who, hours["value"].to_numpy())[who]) ** 2)


def intradaily_variability(hours: pl.DataFrame) -> pl.DataFrame:
    """Intradaily variability of {}.

    The mean squared difference between successive hourly totals, over their variance.
    """
    follows = (pl.col("hour").diff() == 1) & ~pl.col("person").is_first_distinct()
    change = hours.select(pl.when(follows).then(pl.col("value").diff())).to_series().to_numpy()
    return _over_variance(hours, change**2)


def relative_amplitude(hours: pl.DataFrame) -> pl.DataFrame:
    """Relative amplitude of {}.

    (M10 − L5) / (M10 + L5), the means of the busiest 10 and quietest 5 hours in a row of the
    average day. Needs every hour of the day.
    """
    day = _profiles(hours)
    m10, l5 = (sum((np.roll(day, k, 1) for k in range(1, n)), day) / n for n in (10, 5))
    most, least = m10.max(axis=1), l5.min(axis=1)
    return people_in(hours)[0].with_columns(value=(most - least) / (most + least))


def _both(formula: Callable[[pl.DataFrame], pl.DataFrame]) -> list[Measure]:
    return [
        measure(
            behaviour,
            unit="none",
            summaries=(VALUE,),
            day_night=True,
            name=f"{prefix}_{formula.__name__}",
            description=(getdoc(formula) or "").format(words),
        )(function)
        for prefix, words, behaviour, function in (
            ("use", "phone use", PHONE, lambda hourly_uses: formula(hourly_uses)),
            ("step", "steps", None, lambda hourly_steps: formula(hourly_steps)),
        )
    ]


RHYTHMS = [*_both(interdaily_stability), *_both(intradaily_variability), *_both(relative_amplitude)]
