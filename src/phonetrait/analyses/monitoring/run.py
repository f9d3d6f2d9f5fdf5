"""Judging everyone who is in a study, with or without logs."""

import datetime as dt

import polars as pl

from phonetrait.analyses.monitoring.status import Standing, standing
from phonetrait.core.units import DAY
from phonetrait.ingest.staging import StagedLogs

_PEOPLE = pl.Schema(
    {
        "person": pl.String(),
        "start": pl.Date(),
        "end": pl.Date(),
        "os": pl.String(),
        "has_clock": pl.Boolean(),
    }
)


def silent_phones(staged: StagedLogs, signs: pl.DataFrame) -> pl.DataFrame:
    """Return, for `check`, the whole phones that `monitor` would list."""
    if signs.is_empty():
        return pl.DataFrame()
    urgent = judge(staged, signs, dt.datetime.now(dt.UTC)).to_contact
    return urgent.filter(pl.col("stream").is_null()).drop("stream")


def judge(
    staged: StagedLogs,
    signs: pl.DataFrame,
    now: dt.datetime,
    as_of: dt.date | None = None,
    absent: frozenset[str] = frozenset(),
) -> Standing:
    """Judge all who are enrolled or in the logs, but for those who were `absent` on that day."""
    end = staged.settings.end
    rows = [
        (one.id, one.start, one.end or end, str(one.facts.get("os") or ""), one.has_clock)
        for one in staged.persons
        if one.id not in absent
    ]
    rows += [(one, None, end, "", True) for one in staged.enrolled - set(staged.people)]
    dense = [name for name, stream in staged.declared.items() if stream.dense]
    people = pl.DataFrame(rows, _PEOPLE, orient="row")
    # A reader may know that a log is complete up to some day, however quiet its end.
    known = {
        one.id: last for one in staged.persons for _, last in sorted(one.observed.values(), key=max)
    }
    complete = pl.col("person").replace_strict(known, default=None, return_dtype=pl.Int64)
    overdue = pl.col("overdue").clip((complete.fill_null(0) + DAY).cast(signs.schema["overdue"]))
    return standing(signs.with_columns(overdue), people, dense=dense, as_of=as_of, now=now)
