"""Cutting a batch of people into a batch of periods, each of which stands in for a person."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from phonetrait.core.clocks import coded, person_of, time_of
from phonetrait.core.dataset import Indices
from phonetrait.core.ranges import ranges
from phonetrait.core.stream_declaration import Stream
from phonetrait.core.units import DAY, SECOND
from phonetrait.features import catalogue
from phonetrait.features.batch import Batch, Flags
from phonetrait.features.days import Days, day_codes, integers, time_codes
from phonetrait.features.episodes.tracks import LONGEST_STAY
from phonetrait.features.periods.hindsight import ENDINGS, EPISODES, LEARNED, SWITCHES
from phonetrait.features.spans import Spans

CONTEXT_ROWS = 8
"""How many rows before a period show the state in which it begins: more than one waking of the
phone logs, and the fixes that say where the person was."""

_RUNS = ("carrier", "waypoint")
"""Columns that number runs of rows. No run may go on from one period into the next."""

_MOST_ROWS = 3_000_000
_MOST_PERIODS = 20_000


@dataclass(frozen=True)
class Periods:
    """Each period's person, and the instants (ms, UTC) from and up to which it runs."""

    person: Indices
    start: Indices
    end: Indices

    def __len__(self) -> int:
        return len(self.person)

    def __getitem__(self, rows: slice) -> "Periods":
        return Periods(self.person[rows], self.start[rows], self.end[rows])

    def code(self, time: Indices | int) -> Indices:
        """Return an instant for each period as `time_codes` would."""
        return coded(self.person, time)

    def overlapping(self, starts: Indices, ends: Indices) -> tuple[Indices, Indices]:
        """Pair periods with the spells, sorted by start, that may reach into them."""
        first = np.searchsorted(np.maximum.accumulate(ends), self.code(self.start), side="right")
        first = np.minimum(first, np.searchsorted(starts, self.code(self.start)))
        return ranges(first, np.searchsorted(starts, self.code(self.end)))

    def clipped(self, starts: Indices, ends: Indices) -> tuple[Indices, Indices, Indices, Indices]:
        """Return those pairs, and where the spell of each starts and ends within its period."""
        period, spell = self.overlapping(starts, ends)
        since = np.maximum(starts[spell], self.code(self.start)[period])
        return period, spell, since, np.minimum(ends[spell], self.code(self.end)[period])

    def covered(self, spans: Spans) -> Indices:
        """Return the ms of each period that lie within the spans."""
        period, _, since, until = self.clipped(*spans)
        return np.bincount(period, until - since, len(self)).astype(np.intp)


def lasts(stream: Stream) -> bool:
    """Tell whether a stream's rows have a `duration`, in seconds from their `time`."""
    return any(field.name == field.form == "duration" for field in stream.fields)


def in_time_order(rows: pl.DataFrame) -> tuple[pl.DataFrame, Indices]:
    """Return rows by person and time, with their `time_codes`."""
    codes = time_codes(rows)
    if (codes[1:] >= codes[:-1]).all():
        return rows, codes
    order = np.argsort(codes, kind="stable")
    return rows[order], codes[order]


class Timelines:
    """The tables of a batch in time order, for cutting again and again."""

    def __init__(self, batch: Batch) -> None:
        self.batch = batch
        self._tables: dict[str, tuple[pl.DataFrame, Indices]] = {}

    def __getitem__(self, name: str) -> tuple[pl.DataFrame, Indices]:
        if name not in self._tables:
            self._tables[name] = in_time_order(self.batch.get(name))
        return self._tables[name]

    def chunks(self, periods: Periods) -> Iterator[slice]:
        """Split periods into runs whose rows fit in memory, however much they overlap."""
        rows = np.full(len(periods), _MOST_ROWS // _MOST_PERIODS)
        for name in self.batch.logs.streams:
            first, last = self[name][1].searchsorted(
                [periods.code(periods.start), periods.code(periods.end)]
            )
            rows += last - first
        firsts = np.unique(np.cumsum(rows) // _MOST_ROWS, return_index=True)[1]
        return map(slice, firsts, [*firsts[1:], len(periods)])


class PeriodBatch(Batch):
    """Hands measures the rows inside periods, with a period's number in place of `person`."""

    _episodes: Collection[str] = EPISODES

    def __init__(self, whole: Timelines, periods: Periods, *, calendar: bool) -> None:
        self.whole, self.periods, self.calendar = whole, periods, calendar
        people, logs = whole.batch, whole.batch.logs
        numbers = pl.int_range(len(periods), eager=True).cast(pl.String).alias("person")
        self._ids = numbers.cast(pl.Enum(numbers))
        cut = replace(
            logs,
            people=logs.people[periods.person].with_columns(numbers),
            streams={},
            coverage=logs.coverage.clear(),
            spans=self._spans_so_far(logs.spans),
            offsets=self._of_each_person(logs.offsets),
            unrecorded=self._of_each_person(logs.unrecorded),
            handovers=self._of_each_person(logs.handovers),
        )
        super().__init__(cut, people.settings, catalogue.TABLES, people.categories)

    def _of_each_person(self, rows: pl.DataFrame) -> pl.DataFrame:
        if not rows.width:
            return rows
        rows = rows.sort("person", maintain_order=True)
        starts, person = self.whole.batch.starts(rows), self.periods.person
        return self.relabelled(rows, *ranges(starts[person], starts[person + 1]))

    def _spans_so_far(self, spans: pl.DataFrame) -> pl.DataFrame:
        """Cut the observed spans to each period and the day before it."""
        reach, parts = replace(self.periods, start=self.periods.start - DAY), []
        for own in spans.partition_by("stream") or [spans]:
            edges = (time_codes(own.with_columns(time=edge)) for edge in ("start", "end"))
            parts.append(self.relabelled(own, *reach.overlapping(*edges)))
        cut = pl.concat(parts).sort("person", maintain_order=True)
        # A span that is open at the period's end holds the row that ends its episodes.
        end, last = integers(cut["end"]), self.periods.end[integers(cut["person"])]
        ends = pl.Series("end", np.where(end >= last, last + 1, end))
        return cut.with_columns(ends.cast(cut["end"].dtype))

    def relabelled(self, rows: pl.DataFrame, period: Indices, row: Indices) -> pl.DataFrame:
        """Pick rows, and give each the period that it stands in as its `person`."""
        return rows[row].with_columns(self._ids.gather(period))

    @cached_property
    def across(self) -> tuple[Timelines, Periods]:
        """Where rows that reach across a boundary are made, and the periods as they lie there."""
        if self.calendar:
            return self.whole, self.periods
        so_far = _LogSoFar(self.whole, self.periods, calendar=False)
        return Timelines(so_far), replace(self.periods, person=np.arange(self.size))

    def get(self, name: str) -> Any:
        """Return the periods' rows of a stream or derived table."""
        if name not in self._inputs and (rows := self._take(name)) is not None:
            if name in catalogue.TABLES and "waypoint" in rows:
                rows = self._as_own_track(rows)
            self._inputs[name] = rows
        return super().get(name)

    def _take(self, name: str) -> pl.DataFrame | None:
        """Cut a table out of a longer one, unless it is to be built from the periods' rows."""
        if name in self.logs.declared or name in LEARNED:
            return self._cut(name, self.whole, self.periods)
        return self._cut(name, *self.across) if name in self._episodes else None

    def _lasts(self, name: str, rows: pl.DataFrame) -> bool:
        """Tell whether a table's rows have a `duration`, in seconds from their `time`."""
        declared = self.logs.declared
        return lasts(declared[name]) if name in declared else "duration" in rows

    def _cut(self, name: str, source: Timelines, periods: Periods) -> pl.DataFrame:
        """Keep the rows that begin in each period. What lasts beyond it is taken to end with it."""
        rows, codes = source[name]
        first, last = codes.searchsorted([periods.code(periods.start), periods.code(periods.end)])
        rows = self.relabelled(rows, *ranges(first, last))
        if not self._lasts(name, rows):
            return rows
        return rows.with_columns(pl.col("duration").clip(upper_bound=self._seconds_left(rows)))

    def _seconds_left(self, rows: pl.DataFrame) -> pl.Series:
        ends = self.periods.end[integers(rows["person"])]
        return pl.Series((ends - integers(rows["time"])) / SECOND)

    def _as_own_track(self, fixes: pl.DataFrame) -> pl.DataFrame:
        """Keep periods' tracks apart, and take from each last fix what only the next one tells."""
        fixes = fixes.with_columns(
            pl.struct("person", name).rle_id().cast(pl.Int64).alias(name) for name in _RUNS
        )
        if "stationary" not in fixes:
            return fixes
        last = pl.col("person").ne_missing(pl.col("person").shift(-1))
        unknown: dict[str, Any] = {
            "duration": self._seconds_left(fixes).clip(upper_bound=LONGEST_STAY / SECOND),
            "leg": 0.0,
            "stationary": False,
            "place": None,
        }
        return fixes.with_columns(
            pl.when(last).then(value).otherwise(name).alias(name) for name, value in unknown.items()
        )

    def days(self, *inputs: str) -> Days:
        """Return the days in and around each period that the inputs observe in the whole log."""
        if inputs not in self._days:
            days, periods = self.whole.batch.days(*inputs), self.periods
            edges = [periods.start // DAY - 2, periods.end // DAY + 2]
            bounds = [day_codes(periods.person, edge) for edge in edges]
            period, slot = ranges(*day_codes(days.person, days.day).searchsorted(bounds))
            self._days[inputs] = Days.from_codes(day_codes(period, days.day[slot]), self.size)
        return self._days[inputs]

    def never_logs(self, stream: str, what: str) -> Flags:
        """Flag the periods of people whose whole log has no row with a column or value."""
        return self.whole.batch.never_logs(stream, what)[self.periods.person]

    def set_aside(self, stream: str, reason: str, people: pl.Series) -> None:
        """Record nothing: the audit is that of the whole log."""


class _LogSoFar(PeriodBatch):
    """Each period's rows, the last ones before it, and an end to all that is going on."""

    _episodes = ()

    def logged(self, codes: Indices) -> Flags:
        """Flag the `time_codes` that lie before their period's end."""
        return np.asarray(time_of(codes) < self.periods.end[person_of(codes)])

    def _cut(self, name: str, source: Timelines, periods: Periods) -> pl.DataFrame:
        rows, codes = source[name]
        start = periods.code(periods.start)
        first = codes.searchsorted(start) - CONTEXT_ROWS
        if self._lasts(name, rows) and rows["duration"].count():
            ends = codes + (rows["duration"].fill_null(0).to_numpy() * SECOND).astype(np.intp)
            first = np.minimum(first, np.maximum.accumulate(ends).searchsorted(start, "right"))
        first = np.maximum(first, codes.searchsorted(periods.code(0)))
        period, row = ranges(first, codes.searchsorted(periods.code(periods.end)))
        if name in SWITCHES:
            switches = integers(rows.select(SWITCHES[name].arg_true()).to_series())
            latest = np.append(-1, switches)[switches.searchsorted(first)]
            having = np.flatnonzero(latest >= codes.searchsorted(periods.code(0)))
            places = period.searchsorted(having)
            period, row = np.insert(period, places, having), np.insert(row, places, latest[having])
        rows = self.relabelled(rows, period, row)
        return self._ended(rows, period, ENDINGS[name]) if name in ENDINGS else rows

    def _ended(self, rows: pl.DataFrame, period: Indices, ending: dict[str, Any]) -> pl.DataFrame:
        last = rows.filter(np.diff(period, append=-1) != 0)
        left = self.periods.end[integers(last["person"])] - integers(last["time"])
        ends = last.select(
            "person",
            *(
                (last[name].to_physical() + left).cast(last[name].dtype)
                for name in ("time", "local")
            ),
            *(pl.lit(value, last[name].dtype).alias(name) for name, value in ending.items()),
        )
        return in_time_order(pl.concat([rows, ends], how="diagonal", rechunk=True))[0]
