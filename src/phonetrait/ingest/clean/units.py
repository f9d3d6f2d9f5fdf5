"""Durations that are in another unit than seconds, and counts that are cumulative."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from phonetrait.core.clocks import Clocks
from phonetrait.core.errors import InputError
from phonetrait.core.tables.table import shown

_LONG_DURATION = 2 * 3600.0
_MOST_STEPS_A_DAY = 50_000


def refuse_other_units(
    stream: str, events: pl.DataFrame, ids: Sequence[str], clocks: Clocks, *, calls: bool
) -> None:
    """Stop where a person's durations are, or suddenly become, about a thousand times too long."""
    timed = events.select("person", "time", "duration")
    suspect = 1000.0 if calls else _LONG_DURATION
    long = timed.filter(pl.col("duration") >= suspect)["person"]
    # A few long app sessions or songs in a row are ordinary; a few such calls are not.
    fewest = 3 if calls else 10
    for person in long.filter(long.is_duplicated()).unique().sort():
        own = timed.filter(pl.col("person") == person, pl.col("duration") > 0)
        seconds = own["duration"].to_numpy()
        advice = (
            f'Convert them to seconds, or set duration_unit = "ms" under [logs.{stream}] for the '
            "files that need it. If they are right, set check_durations = false under [logs]."
        )
        cut = _step(np.log(seconds))
        shorter, longer = sorted((seconds[:cut], seconds[cut:]), key=lambda part: np.median(part))
        ratio = np.median(longer) / np.median(shorter)
        # Calls of a few seconds are under two hours even in ms: there only the ratio shows it.
        thousandfold = calls and ratio >= 700 and min(len(shorter), len(longer)) >= 4
        if thousandfold or (ratio >= 100 and len(shorter) > 1 and _too_long(longer, fewest)):
            day = np.datetime64(clocks.day(person, own["time"][cut]), "D")
            change = "longer" if np.median(seconds[cut:]) > np.median(seconds[:cut]) else "shorter"
            raise InputError(
                f"The durations in {stream} of {shown(ids[person])} become about {ratio:,.0f} "
                f"times {change} on {day}. Their unit probably changed between seconds and "
                f"milliseconds. {advice}"
            )
        if _too_long(seconds, max(fewest, 5)):
            raise InputError(
                f"Half of the durations in {stream} of {shown(ids[person])} are over "
                f"{np.median(seconds) / 3600:,.0f} hours. Their unit is probably milliseconds. "
                f"{advice}"
            )


def refuse_counters(stream: str, events: pl.DataFrame, ids: Sequence[str]) -> None:
    """Stop where a person's counts hardly ever fall, and add up to more than anyone walks."""
    count, time = pl.col(stream), pl.col("time")
    days = ((time.max() - time.min()) / 86_400_000).clip(1)
    people = (
        events.filter(pl.col("counter").is_null())
        .group_by("person")
        .agg(
            rises=(count.diff() > 0).sum(), falls=(count.diff() < 0).sum(), rate=count.sum() / days
        )
        .filter(pl.col("rises") >= 4 * (pl.col("falls") + 1), pl.col("rate") > _MOST_STEPS_A_DAY)
    )
    for person, _, _, rate in people.sort("person").head(1).rows():
        raise InputError(
            f"The {stream} of {shown(ids[person])} hardly ever fall, and add up to {rate:,.0f} a "
            "day. They are probably the readings of a cumulative counter: call the column "
            f'"counter", or name it as counter under [logs.{stream}.columns]. If they are right, '
            "set check_steps = false under [logs]."
        )


def _too_long(seconds: NDArray[np.float64], fewest: int) -> bool:
    """Tell whether durations are typically hours long; the fewer they are, the more hours."""
    typical = float(np.median(seconds)) / _LONG_DURATION
    return (
        (len(seconds) >= 4 * fewest and typical > 1)
        or (len(seconds) >= fewest and typical > 2)
        or (len(seconds) > 1 and bool(seconds.min() > 4 * _LONG_DURATION))
    )


def _step(values: NDArray[np.float64]) -> int:
    """Find where a series is best split into two levels, by least squares."""
    before = np.arange(1, len(values))
    sums = np.cumsum(values - values.mean())[:-1]
    return int(np.argmax(sums**2 / (before * (len(values) - before)))) + 1
