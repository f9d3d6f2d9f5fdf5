"""Sleep as a wearable or the phone detected it: how long, when, and in which stages."""

import numpy as np
import polars as pl

from phonetrait.core.units import DAY, HOUR, SECOND
from phonetrait.features.batch import Batch
from phonetrait.features.days import time_codes
from phonetrait.features.declaration import Split, derived, measure
from phonetrait.features.episodes.bouts import covered
from phonetrait.features.summaries import MEAN, MEDIAN, SD, SHARE, TOTAL
from phonetrait.features.windows import LOCAL, TIME, WEEK_PARTS, in_units

LONGEST_WAKING = HOUR
"""A longer waking ends a sleep."""

SHORTEST_MAIN_SLEEP = 3 * HOUR
"""Where the night went unrecorded, a nap must not stand in for it."""

STAGE = Split("stage", {"light": "light", "deep": "deep", "rem": "REM"})

in_hours = measure(
    unit="h", windows=WEEK_PARTS, summaries=(MEAN, SD, MEDIAN), day_night=True, in_periods="inside"
)


@derived("sleep")
def asleep(sleep: pl.DataFrame, batch: Batch) -> pl.DataFrame:
    """The spells, with their `duration`, that some row calls sleep and none calls awake."""
    return covered(sleep, batch, but=sleep["stage"].eq_missing("awake"))


@derived("sleep")
def main_sleeps(asleep: pl.DataFrame, batch: Batch) -> pl.DataFrame:
    """The longest sleep that ends on each day, dated by its last instant.

    It lasts three hours or more from `onset` to `offset`, which are hours from that day's midnight,
    and has no waking of over an hour. Of its `length` in hours, `slept` were sleep.
    """
    start = time_codes(asleep)
    length = np.rint(asleep["duration"].to_numpy() * SECOND).astype(np.intp)
    end = start + length
    opens = np.ones(len(start) + 1, np.bool_)
    opens[1:-1] = start[1:] - end[:-1] > LONGEST_WAKING
    bounds = np.flatnonzero(opens)
    first, last = bounds[:-1], bounds[1:] - 1
    sleeps: pl.DataFrame = asleep[first].with_columns(
        length=end[last] - start[first],
        slept=np.diff(np.append(0, length.cumsum())[bounds]),
        ahead=batch.clocks.ahead(end[last]),
    )
    woke = TIME + pl.col("length") + pl.col("ahead")
    midnight = (woke - 1) // DAY * DAY
    return (
        sleeps.filter(pl.col("length") >= SHORTEST_MAIN_SLEEP)
        .filter(
            pl.int_range(pl.len()).over("person", midnight)
            == pl.col("slept").arg_max().over("person", midnight)
        )
        .select(
            "person",
            time=(TIME + pl.col("length") - 1).cast(asleep["time"].dtype),
            local=(woke - 1).cast(asleep["local"].dtype),
            onset=in_units(LOCAL - midnight, HOUR),
            offset=in_units(woke - midnight, HOUR),
            length=in_units(pl.col("length"), HOUR),
            slept=in_units(pl.col("slept"), HOUR),
        )
    )


@measure(unit="s", spans=True)
def sleep_time(asleep: pl.DataFrame) -> pl.DataFrame:
    """Time asleep, naps included."""
    return asleep.with_columns(value="duration")


@measure(
    unit="s",
    spans=True,
    by=STAGE,
    overall=False,
    summaries=(TOTAL, SHARE),
    needs="deep or rem",
)
def sleep_stage_time(sleep: pl.DataFrame) -> pl.DataFrame:
    """Time in a stage of sleep."""
    staged = sleep.filter(pl.col("stage").is_in(list(STAGE.values or ())))
    return staged.with_columns(value="duration")


@in_hours
def sleep_duration(main_sleeps: pl.DataFrame) -> pl.DataFrame:
    """Time asleep in the day's main sleep.

    A sleep belongs to the day on which it ends.
    """
    return main_sleeps.with_columns(value="slept")


@in_hours
def sleep_onset(main_sleeps: pl.DataFrame) -> pl.DataFrame:
    """Hour of falling asleep.

    It counts from the start of the day before waking, so 01:00 is hour 25.
    """
    return main_sleeps.with_columns(value=pl.col("onset") + 24)


@in_hours
def sleep_offset(main_sleeps: pl.DataFrame) -> pl.DataFrame:
    """Hour of waking from the main sleep."""
    return main_sleeps.with_columns(value="offset")


@in_hours
def sleep_midpoint(main_sleeps: pl.DataFrame) -> pl.DataFrame:
    """Hour of the middle of the main sleep.

    It counts from the midnight before waking, so 23:00 is hour -1.
    """
    return main_sleeps.with_columns(value=(pl.col("onset") + pl.col("offset")) / 2)


@measure(unit="share", summaries=(MEAN, SD), needs="awake", clock=True)
def sleep_efficiency(main_sleeps: pl.DataFrame) -> pl.DataFrame:
    """Share of the main sleep, from onset to final waking, that was spent asleep."""
    return main_sleeps.with_columns(value=pl.col("slept") / pl.col("length"))
