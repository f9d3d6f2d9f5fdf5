"""Features of some of each person's days, as if nothing had been logged on the others."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from phonetrait.core.clocks import coded, person_of, time_of
from phonetrait.core.dataset import Floats
from phonetrait.core.logs import Logs, of_phone
from phonetrait.core.stream_declaration import Streams
from phonetrait.core.units import DAY, SECOND
from phonetrait.features import catalogue
from phonetrait.features.batch import Batch, Flags
from phonetrait.features.days import day_codes, integers, time_codes
from phonetrait.features.declaration import Measure
from phonetrait.features.engine import batch_of, values_of
from phonetrait.features.periods.cutting import Periods, lasts
from phonetrait.features.plan import FeaturePlan
from phonetrait.features.spans import Spans, within

ODD, EVEN, FIRST_HALF, SECOND_HALF = "odd days", "even days", "first half", "second half"

_DAY = pl.col("day").to_physical()


def first_days(days: int) -> str:
    """Name the part that is each person's first so many days."""
    return f"first {days} days"


def study_days(coverage: pl.DataFrame, declared: Streams) -> pl.DataFrame:
    """Return each `person` and observed `day`, in order, with the `study_day`, counted from 1.

    A wearable may bring a long history, so the phone's own days are the study, if there are any.
    """
    own = coverage.filter(of_phone(declared))
    ends = own.group_by("person").agg(first=_DAY.min(), last=_DAY.max())
    days = coverage.select("person", "day").unique().join(ends, "person")
    days = days.filter(_DAY.is_between("first", "last")).sort("person", "day")
    return days.select("person", "day", study_day=_DAY - pl.col("first") + 1)


def compute_parts(
    plan: FeaturePlan, logs: Logs, days: pl.DataFrame, firsts: Sequence[int]
) -> Iterator[tuple[str, Floats]]:
    """Yield each part's name and its people x features. `days` are those of `study_days`."""
    place, count = pl.int_range(pl.len()).over("person"), pl.len().over("person")
    parts = {
        ODD: place % 2 == 0,
        EVEN: place % 2 == 1,
        FIRST_HALF: 2 * place < count,
        SECOND_HALF: 2 * place >= count,
        **{first_days(number): pl.col("study_day") <= number for number in firsts},
    }
    whole = batch_of(plan, logs)
    for name, chosen in parts.items():
        work = [(measure, blocks) for measure, blocks in plan.work if _suits(measure, name)]
        yield name, values_of(work, plan.dictionary.height, _SomeDays(whole, days.filter(chosen)))


def _suits(measure: Measure, part: str) -> bool:
    # On alternate days midnight cuts every night in two, and half a night would pass for one.
    if measure.day_night and part in (ODD, EVEN):
        return False
    # What the table of people says was measured once, and would agree with itself perfectly.
    return bool(catalogue.tables_of(measure)) or part not in (ODD, EVEN, FIRST_HALF, SECOND_HALF)


class _SomeDays(Batch):
    """Hands measures the rows of some days. What a logger can record is known from all days."""

    def __init__(self, whole: Batch, days: pl.DataFrame) -> None:
        self._whole, logs = whole, whole.logs
        kept = _time_of(days, whole)
        periods = Periods(person_of(kept.start), time_of(kept.start), time_of(kept.end))
        streams = {name: _rows_in(periods, name, whole) for name in logs.streams}
        spans = [_spans_in(kept, name, whole) for name in logs.spans["stream"].unique().sort()]
        cut = replace(
            logs,
            streams={name: rows for name, rows in streams.items() if rows.height},
            coverage=logs.coverage.join(days, ["person", "day"], "semi"),
            spans=pl.concat([logs.spans.clear(), *spans]).sort("person", "stream", "start"),
        )
        super().__init__(cut, whole.settings, catalogue.TABLES, whole.categories)

    def never_logs(self, stream: str, what: str) -> Flags:
        """Flag people whose whole log of a stream has no row with a column or value."""
        return self._whole.never_logs(stream, what)


def _time_of(days: pl.DataFrame, batch: Batch) -> Spans:
    """Return the instants at which each person's wall clock shows one of these days."""
    person, day = integers(days["person"]), integers(days["day"])
    # No wall clock is a day from UTC.
    noon = coded(person, day * DAY + DAY // 2)
    near = within([Spans(np.maximum(noon - 2 * DAY, coded(person, 0)), noon + 2 * DAY)], 1)
    start, local, length = batch.clocks.by_day(*near)
    chosen = np.isin(day_codes(person_of(start), local // DAY), day_codes(person, day))
    return within([Spans(start[chosen], (start + length)[chosen])], 1)


def _spans_in(kept: Spans, stream: str, batch: Batch) -> pl.DataFrame:
    start, end = within([kept, batch.recorded(stream)], 2)
    spans = {
        "person": batch.get("people")["person"].gather(person_of(start)),
        "stream": pl.repeat(stream, len(start), eager=True),
        "start": time_of(start),
        "end": time_of(end),
    }
    return pl.DataFrame(spans).cast(batch.logs.spans.schema)


def _rows_in(periods: Periods, stream: str, batch: Batch) -> pl.DataFrame:
    """Keep a stream's rows that begin in the periods, and end there what lasts beyond them.

    Of a stream of spells, such as sleep, the time that reaches into a period is kept too.
    """
    rows, declared = batch.logs.streams[stream], batch.logs.declared[stream]
    starts = time_codes(rows)
    if not lasts(declared):
        return rows[periods.overlapping(starts, starts)[1]]
    seconds = rows["duration"].to_numpy()
    ends = starts + np.rint(np.nan_to_num(seconds) * SECOND).astype(np.intp)
    reach = ends if "duration" in declared.required else starts
    period, row, since, _ = periods.clipped(starts, reach)
    left = (periods.code(periods.end)[period] - since) / SECOND
    duration = np.minimum(seconds[row] - (since - starts[row]) / SECOND, left)
    found: pl.DataFrame = rows[row].with_columns(
        **batch.clocks.dated(since, rows),
        duration=pl.Series(duration, nan_to_null=True),
    )
    return found.filter((since == starts[row]) | (since < reach[row]))
