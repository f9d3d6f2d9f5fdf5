"""The person's own acts on the phone, and the waking days and nights that they mark out."""

import numpy as np
import polars as pl

from phonetrait.core.units import DAY, HOUR, SECOND
from phonetrait.features.batch import Batch
from phonetrait.features.days import Days, day_codes, integers, time_codes
from phonetrait.features.declaration import derived
from phonetrait.features.episodes.sessions import LONGEST_LOCK_SCREEN
from phonetrait.features.episodes.spells import gaps
from phonetrait.features.windows import LOCAL, in_units

DAWN = 4 * HOUR
"""A waking day runs from 04:00 to 04:00."""

WAKING_DAY = (LOCAL - DAWN) // DAY
WAKING_HOUR = in_units((LOCAL - DAWN) % DAY + DAWN, HOUR)
"""The hour of the waking day, from 4 to 28: 01:00 is hour 25."""


@derived("screen", "apps", observed="any")
def uses(
    screen: pl.DataFrame,
    apps: pl.DataFrame,
    calls: pl.DataFrame,
    texts: pl.DataFrame,
    media: pl.DataFrame,
    batch: Batch,
) -> pl.DataFrame:
    """Unlocks (or, where none are logged, screen-ons), app starts, photos and outgoing contact."""
    parts = (
        screen.filter((screen["state"] == "unlock") | _stands_for_unlock(screen, batch)),
        apps,
        calls.filter(direction="outgoing"),
        texts.filter(direction="outgoing"),
        media,
    )
    events = pl.concat([part["person", "time", "local"] for part in parts], rechunk=True)
    return events[np.argsort(time_codes(events), kind="stable")]


def _stands_for_unlock(screen: pl.DataFrame, batch: Batch) -> pl.Series:
    """Mark each `on` from a logger that writes no unlocks, also if the person had another later.

    Those are the ones on days with no unlock, in a log where no unlock ever follows its `on`.
    """
    on, unlock = screen["state"] == "on", screen["state"] == "unlock"
    wakes = (on & unlock.shift(-1)) | (unlock & on.shift(-1))
    paired = wakes & (screen["time"].to_physical().diff(-1).abs() <= LONGEST_LOCK_SCREEN)
    alone = np.ones(batch.size, np.bool_)
    alone[
        integers(screen["person"].filter(paired & (screen["person"] == screen["person"].shift(-1))))
    ] = False
    alone |= batch.never_logs("screen", "unlock")
    if not (on := on & pl.Series(alone[integers(screen["person"])])).any():
        return on
    day = pl.Series(day_codes(integers(screen["person"]), integers(screen["local"]) // DAY))
    return on & ~day.is_in(day.filter(unlock).implode())


def each_waking_day(events: pl.DataFrame, days: Days, *, last: bool = False) -> pl.DataFrame:
    """Return the hour of each waking day's first or last event as `value`, with its `day`.

    The first counts only if the day before is observed, and the last only if the day after is,
    with no outage between it and 04:00: otherwise it may just show when logging began or ended.
    """
    found = events.group_by("person", day=WAKING_DAY).agg(LOCAL.max() if last else LOCAL.min())
    dawn = (pl.col("day") + int(last)) * DAY + DAWN
    found = days.without_holes(found, *((LOCAL, dawn) if last else (dawn, LOCAL)))
    found = found.with_columns(value=WAKING_HOUR, local=pl.col("day") * DAY)
    return days.keep(found, days_later=1 if last else -1)


@derived("screen", "apps", observed="any")
def first_uses(uses: pl.DataFrame, batch: Batch) -> pl.DataFrame:
    """The hour (`value`) of the first use on each waking `day`."""
    return each_waking_day(uses, batch.days("uses"))


def lost_gaps(uses: pl.DataFrame, batch: Batch) -> pl.DataFrame:
    """Return the gaps between uses that hold an outage or a boot, or last over a day."""
    person, long = integers(uses["person"]), np.diff(integers(uses["time"])) > DAY
    after = np.union1d(batch.stretches(uses, "uses")[1:-1], np.flatnonzero(long) + 1)
    after = after[person[after] == person[after - 1]]
    lost: pl.DataFrame = uses.select("person", "local")[after]
    return lost.with_columns(previous=integers(uses["local"])[after - 1])


def nightly_gap(silences: pl.DataFrame, night: tuple[int, int]) -> pl.DataFrame:
    """Return, in hours, the silence that covers most of each night, dated by the night's evening.

    A silence runs from `previous` to `local` on the wall clock, and lasts `value` seconds. If that
    is unknown or over a day, the night has none: an evening's pause must not stand in for it.
    """
    dusk, dawn = night
    silences = silences.with_columns(pl.when(pl.col("value") <= DAY // SECOND).then("value"))
    first, last = (pl.col("previous") - dawn) // DAY + 1, (LOCAL - dusk) // DAY
    # Only the first and the last night that a silence touches can hold another.
    both = pl.concat([silences.with_columns(day=first), silences.with_columns(day=last)])
    midnight = pl.col("day") * DAY
    covered = pl.min_horizontal(LOCAL, midnight + dawn) - pl.max_horizontal(
        "previous", midnight + dusk
    )
    return (
        both.with_columns(covered=covered)
        .filter(pl.col("covered") > 0)
        .sort("covered", "value")
        .unique(["person", "day"], keep="last")
        .drop_nulls("value")
        .select("person", "day", local=midnight, value=in_units(pl.col("value"), HOUR // SECOND))
    )


@derived("screen", "apps", observed="any")
def use_gaps(uses: pl.DataFrame, batch: Batch) -> pl.DataFrame:
    """Gaps of up to a day between uses: `value` in seconds, from `previous` to `local`."""
    return gaps(batch.unbroken(uses, "uses")).filter(pl.col("value") <= DAY // SECOND)
