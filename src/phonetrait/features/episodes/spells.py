"""Spells in which something is switched on, and the gaps between events.

Rows come from `Batch.unbroken`, so that nothing reaches from one `stretch` into the next.
"""

import numpy as np
import polars as pl

from phonetrait.core.dataset import Indices
from phonetrait.core.units import DAY, SECOND
from phonetrait.features.batch import Batch, Flags
from phonetrait.features.days import integers, time_codes
from phonetrait.features.windows import LOCAL, TIME, in_units

_ACTIVE = pl.col("active")


def _goes_on(column: str, rows_back: int = 1) -> pl.Expr:
    return (pl.col(column) == pl.col(column).shift(rows_back)).fill_null(False)


def _only_switches(person: Indices, opens: Flags) -> Flags:
    """Flag the people at least half of whose rows open a state."""
    return np.asarray(2 * np.bincount(person, opens) >= np.bincount(person))


def spells(rows: pl.DataFrame, active: pl.Expr, longest: int = DAY) -> pl.DataFrame:
    """Keep the first row of each state (`active`), and say whether it was `switched` just then.

    An active one has the seconds for which it was `seen`, if at most `longest` ms, and has them
    as its `duration` if both its ends were seen within a day.
    """
    rows = rows.with_columns(active=active).drop_nulls("active")
    rows = rows.sort("stretch", "time", "active", maintain_order=True)
    person = integers(rows["person"])
    rows = rows.with_columns(opens=~(_goes_on("stretch") & _goes_on("active")))
    # A logger that repeats the state only shows, after a break, that a switch happened some time.
    only_switches = pl.Series(_only_switches(person, rows["opens"].to_numpy()))
    rows = rows.filter(pl.col("opens") | ~_goes_on("stretch", -1))
    resumes = only_switches.gather(integers(rows["person"])) & (_ACTIVE | _ACTIVE.shift())
    switched = _goes_on("stretch") | pl.when(_goes_on("person")).then(resumes).otherwise(_ACTIVE)
    gap = TIME.shift(-1) - TIME
    seen = pl.when(_ACTIVE, _goes_on("stretch", -1), gap <= longest).then(in_units(gap, SECOND))
    duration = pl.when(switched, ~_ACTIVE.shift(-1), gap <= DAY).then(seen)
    return (
        rows.with_columns(switched=switched, seen=seen, duration=duration)
        .filter("opens")
        .drop("opens", "stretch")
    )


def switches(spells: pl.DataFrame) -> pl.DataFrame:
    """Keep the `spells` that begin with a switch."""
    return spells.filter("switched").drop("switched", "seen")


def time_on(
    found: pl.DataFrame,
    rows: pl.DataFrame,
    active: pl.Expr,
    stream: str,
    batch: Batch,
    longest: int = DAY,
) -> pl.DataFrame:
    """Return the observed seconds (`value`) of the active spells that were `found` in the rows.

    Where a logger writes only switches, a state that was on lasted until an outage, and one that
    is first switched off after an outage held since logging resumed.
    """
    rows = rows.select("person", "time", "local", active=active).drop_nulls("active")
    person, codes, on = integers(rows["person"]), time_codes(rows), rows["active"].to_numpy()
    spans, breaks = batch.spans(stream), batch.breaks(stream)
    firsts = batch.stretches(rows, stream)[:-1]
    opens = np.append(True, on[1:] != on[:-1])[: len(on)]
    opens[firsts] = True
    after = firsts[1:][person[firsts[1:]] == person[firsts[1:] - 1]]
    after = after[_only_switches(person, opens)[person[after]]]
    last = after[on[after - 1]] - 1
    down = breaks[breaks.searchsorted(codes[last], "right")]
    ends = after[~on[after] & batch.logged(codes[after])]
    up = np.append(0, spans.start)[spans.start.searchsorted(codes[ends], "right")]
    unbroken = breaks.searchsorted(up) == breaks.searchsorted(codes[ends], "right")
    row, start, end = (
        np.append(last, ends),
        np.append(codes[last], up),
        np.append(down, codes[ends]),
    )
    kept = np.append(np.isin(down, spans.end), unbroken) & (end - start <= longest) & (end > start)
    row, start, end = row[kept], start[kept], end[kept]
    beside = {
        "person": rows["person"].gather(row),
        **batch.clocks.dated(start, rows),
        "value": (end - start) / SECOND,
    }
    seen = found.filter("active").select("person", "time", "local", value="seen")
    return pl.concat([seen, pl.DataFrame(beside)])


def gaps(events: pl.DataFrame) -> pl.DataFrame:
    """Give each event but a stretch's first the seconds since the one before, as `value`."""
    timed = events.with_columns(value=in_units(TIME.diff(), SECOND), previous=LOCAL.shift())
    return timed.filter(_goes_on("stretch")).drop("stretch")
