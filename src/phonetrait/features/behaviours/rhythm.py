"""The daily rhythm of use: first and last use, the night's rest, and use after midnight."""

import polars as pl

from phonetrait.core.units import DAY, HOUR, SECOND
from phonetrait.features.batch import Batch
from phonetrait.features.declaration import PHONE, measure
from phonetrait.features.episodes.waking import DAWN, each_waking_day, lost_gaps, nightly_gap
from phonetrait.features.summaries import (
    AUTOCORRELATION,
    DAILY,
    DAILY_MEAN,
    DAILY_SD,
    ENTROPY,
    IRREGULARITY,
    MAX,
    MEAN,
    MEDIAN,
    ROBUST,
    SD,
    SHARE,
)
from phonetrait.features.windows import (
    ALL_PARTS,
    EVENINGS,
    FRIDAY,
    LOCAL,
    SATURDAY,
    SUNDAY,
    WEEK_PARTS,
)

OVER_DAYS = (MEAN, SD, MEDIAN, *ROBUST)


@measure(PHONE, windows=ALL_PARTS, summaries=(*DAILY, SHARE, IRREGULARITY, AUTOCORRELATION))
def use_count(uses: pl.DataFrame) -> pl.DataFrame:
    """Uses of the phone.

    A use is an unlock (a screen-on, where no unlocks are logged), an app start, an outgoing call
    or text, or a photo or video.
    """
    return uses


@measure(PHONE, key="hour", summaries=(ENTROPY,))
def use_hours(uses: pl.DataFrame) -> pl.DataFrame:
    """Hours of the day at which the phone was used."""
    return uses.with_columns(hour=LOCAL % DAY // HOUR)


@measure(PHONE, unit="s", summaries=(MEAN, SD, MEDIAN, MAX))
def use_gap(use_gaps: pl.DataFrame) -> pl.DataFrame:
    """Time between successive uses of the phone, up to 24 hours."""
    return use_gaps


@measure(PHONE, unit="h", windows=WEEK_PARTS, summaries=OVER_DAYS, day_night=True)
def first_use(first_uses: pl.DataFrame) -> pl.DataFrame:
    """Hour of the day's first use of the phone.

    The day runs from 04:00 to 04:00, and counts if the day before is observed.
    """
    return first_uses


@measure(PHONE, unit="h", windows=WEEK_PARTS + EVENINGS, summaries=OVER_DAYS, day_night=True)
def last_use(uses: pl.DataFrame, batch: Batch) -> pl.DataFrame:
    """Hour of the day's last use of the phone.

    The day runs from 04:00 to 04:00, so 01:00 is hour 25; it counts if the day after is observed.
    """
    return each_waking_day(uses, batch.days("uses"), last=True)


@measure(PHONE, unit="h", windows=EVENINGS, summaries=OVER_DAYS, day_night=True)
def downtime(use_gaps: pl.DataFrame, uses: pl.DataFrame, batch: Batch) -> pl.DataFrame:
    """Nightly downtime, a proxy for sleep.

    The whole length of the gap between uses that covers most of the night, if it is between ten
    minutes and 24 hours. A night belongs to the day of its evening.
    """
    silences = [use_gaps.filter(pl.col("value") >= 600), lost_gaps(uses, batch)]
    found = nightly_gap(pl.concat(silences, how="diagonal"), batch.night)
    return batch.days("uses").keep(found, days_later=1)


@measure(PHONE, windows=(*EVENINGS, FRIDAY, SATURDAY, SUNDAY), summaries=(MEAN, SD), day_night=True)
def after_midnight(uses: pl.DataFrame, batch: Batch) -> pl.DataFrame:
    """Uses of the phone in a night between 00:00 and 04:00.

    A night belongs to the day of its evening, and counts if both its days, and these hours, are
    observed.
    """
    days = batch.days("uses")
    person = batch.get("people")["person"].gather(days.person)
    nights = pl.DataFrame({"person": person, "local": (days.day - 1) * DAY})
    nights = days.without_holes(nights, LOCAL + DAY, LOCAL + DAY + DAWN)
    late = uses.filter(LOCAL % DAY < DAWN).group_by("person", local=(LOCAL // DAY - 1) * DAY)
    return nights.join(late.len("value"), ["person", "local"], "left").fill_null(0)


@measure(PHONE, unit="s", spans=True, windows=ALL_PARTS, summaries=(DAILY_MEAN, DAILY_SD))
def idle_time(idle: pl.DataFrame) -> pl.DataFrame:
    """Time in long spells with the phone locked."""
    return idle.with_columns(value="duration")


@measure(PHONE, unit="h", windows=EVENINGS, summaries=OVER_DAYS, day_night=True)
def idle_downtime(idle: pl.DataFrame, batch: Batch) -> pl.DataFrame:
    """Nightly downtime with the phone locked, a proxy for sleep.

    The locked spell that covers most of the night.
    """
    end = LOCAL + (pl.col("duration") * SECOND).cast(pl.Int64)
    return nightly_gap(idle.with_columns(previous=LOCAL, local=end, value="duration"), batch.night)
