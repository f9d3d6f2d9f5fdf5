"""Periods on people's own clocks: the rows of a periods file, or the days of their logs."""

import datetime as dt
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from phonetrait.core.clocks import Clocks, Integers, coded
from phonetrait.core.errors import InputError, listing
from phonetrait.core.logs import Logs
from phonetrait.core.notes import Note, private_note
from phonetrait.core.people import lookalikes, match_ids
from phonetrait.core.tables.numbers import to_numbers, without_missing
from phonetrait.core.tables.table import Table, shown
from phonetrait.core.units import DAY
from phonetrait.ingest.clean.zones import clocks_of, whereabouts
from phonetrait.ingest.people.roster import Person
from phonetrait.ingest.people.side_tables import check_range, filled, id_column, read_side_table
from phonetrait.ingest.settings import ColumnMap, LogSettings
from phonetrait.ingest.translate.times import EARLIEST, parse_times

_TIME_NAMES = ("time", "timestamp", "datetime")
_START_NAMES, _END_NAMES = ((e, f"{e}_time", f"{e}_date") for e in ("start", "end"))
_NUMBER = r"^-?(0|[1-9][0-9]{0,14})([.,][0-9]+)?([eE][+-]?[0-9]+)?$"
_MILLISECOND = dt.timedelta(milliseconds=1)
_MONDAY = 4
"""5 January 1970."""


@dataclass(frozen=True)
class PeriodsFile:
    """The rows of a periods file."""

    name: str
    rows: pl.DataFrame
    """`row, person, start, end` (ms), and `start_wall, end_wall`: whether that is a reading of the
    person's clock, and not UTC."""

    others: pl.DataFrame
    """The file's other columns; `row` is a position in them."""

    before: int = 0
    """The ms by which each period begins before its `start`."""

    notes: tuple[Note, ...] = ()

    def refuse_names(self, taken: Collection[str]) -> None:
        """Stop at a column of the file whose name the table of periods needs."""
        for name in self.others.columns:
            if name in taken:
                raise InputError(
                    f"{self.name}: period_features.csv has a column {shown(name)} of its own. "
                    "Rename or remove yours."
                )

    def matched(self, people: Sequence[str]) -> "PeriodsFile":
        """Spell each ID as the logs do, where they have it."""
        ids = self.rows["person"].unique(maintain_order=True).to_list()
        # One at a time: a file with many rows a person may spell that person in several ways.
        matches = {one: match_ids([one], people) for one in sorted(set(ids) - set(people))}
        if unsure := [one for one, match in matches.items() if match.ambiguous]:
            raise InputError(
                f"{self.name}: {listing(map(shown, unsure))} could be several people. Spell each "
                "ID as the logs do."
            )
        spelling = {one: match.mapping[one] for one, match in matches.items() if match.mapping}
        strangers = [one for one in matches if one not in spelling]
        if strangers and len(strangers) == len(ids):
            raise InputError(
                f"{self.name} has {listing(map(shown, ids), most=3)}, but the logs have "
                f"{listing(map(shown, people), most=3)}. Spell each ID the same way in both."
            )
        notes = list(self.notes)
        if spelling:
            words = "{file}: {ids:ID was|IDs were} matched to the logs by another spelling."
            notes.append(
                private_note("periods_respelled", words, file=self.name, ids=len(spelling))
            )
        if strangers:
            alike = lookalikes(strangers[:20], set(people) - set(ids))
            named = [f"{one} (perhaps {alike[one]})" if one in alike else one for one in strangers]
            words = "{file}: the rows of {ids:20} have missing values, for lack of logs."
            notes.append(private_note("periods_without_logs", words, file=self.name, ids=named))
        rows = self.rows.with_columns(pl.col("person").replace(spelling))
        return replace(self, rows=rows, notes=tuple(notes))


def read_periods(
    path: Path, before: dt.timedelta | None, logs: LogSettings, exclude: Callable[[str], bool]
) -> PeriodsFile:
    """Read `person, start, end`, or with `before`, `person, time`. Times are spelt as in logs."""
    table = read_side_table(path, ("person", *_TIME_NAMES, "start", "end"), logs)
    person = id_column(table)
    ids = pl.Series("person", filled(table, person), pl.String)
    stay = ~ids.is_in(list(filter(exclude, ids.unique())))
    table, ids = table.filter(stay), ids.filter(stay)
    if not stay.len():
        raise InputError(f"{table.name} has no rows. Give a row for each period.")
    columns = _time_columns(table, at_times=before is not None)
    start, end = (_times(table, column, logs, dates=before is None) for column in columns)
    rows = pl.DataFrame(ids).with_columns(
        start=start["time"], end=end["time"], start_wall=start["wall"], end_wall=end["wall"]
    )
    notes = [private_note(note.code, note.template, **note.values) for note in table.notes]
    if blank := (start["time"].is_null() | end["time"].is_null()).sum():
        words = "{file}: {rows:row has|rows have} no time, and so missing values."
        notes.append(private_note("periods_without_time", words, file=table.name, rows=blank))
    if before is None:
        _refuse_backwards(table, rows, *columns)
    used = (person,) if before else (person, *columns)
    others = [_as_given(table, name) for name in table.frame.columns if name not in used]
    length = before // _MILLISECOND if before else 0
    return PeriodsFile(
        table.name, rows.with_row_index("row"), pl.DataFrame(others), length, tuple(notes)
    )


def _time_columns(table: Table, *, at_times: bool) -> tuple[str, str]:
    has_time = table.find(*_TIME_NAMES)
    has_both = table.find(*_START_NAMES) and table.find(*_END_NAMES)
    if at_times and has_both and not has_time:
        raise InputError(f"{table.name} gives each period's start and end, so leave out --before.")
    if has_time and not at_times and not has_both:
        raise InputError(
            f"{table.name} gives one time a row. Say how long the period before it is, as with "
            '--before 1h, or before = "1h" under [features] in study.toml.'
        )
    if at_times:
        return (table.require(*_TIME_NAMES),) * 2
    return table.require(*_START_NAMES), table.require(*_END_NAMES)


def _times(table: Table, column: str, logs: LogSettings, *, dates: bool) -> pl.DataFrame:
    form = ColumnMap(time_format=logs.time_format)
    times = parse_times(table, column, form, logs.date_order, dates=dates)
    check_range(table, column, times["time"])
    return times.select("time", wall=pl.col("wall").fill_null(False) if "wall" in times else False)


def _refuse_backwards(table: Table, rows: pl.DataFrame, start: str, end: str) -> None:
    comparable = rows["start_wall"] == rows["end_wall"]
    for row in ((rows["end"] <= rows["start"]) & comparable).arg_true().head(1):
        raise InputError(
            f"{table.place(row)}: {end} is {shown(table.text(end)[row])}, which is not after "
            f"{start}. A period runs up to, not including, its end: a whole day ends on the next."
        )


def _as_given(table: Table, name: str) -> pl.Series:
    """Return a column as numbers if it holds nothing else, so that R takes it for numbers too."""
    column = table.frame[name]
    if column.dtype != pl.String:
        return column
    text = without_missing(table.text(name))
    if not text.count() or not text.str.contains(_NUMBER).all():
        return column
    numbers = to_numbers(replace(table, frame=text.to_frame()), name)
    return numbers if text.str.contains("[.,eE]").any() else numbers.cast(pl.Int64)


def calendar(
    logs: Logs, days: int, parts: Mapping[str, tuple[dt.timedelta, dt.timedelta]]
) -> pl.DataFrame:
    """List everyone's days, weeks from Monday or parts of days, from their first to their last.

    The columns are those of `PeriodsFile.rows`, less `row`, and `part` if there are parts.
    """
    day = pl.col("day").to_physical().cast(pl.Int64)
    seen = logs.coverage.group_by("person").agg(first=day.min(), last=day.max())
    first, midnight = pl.col("first"), pl.col("day") * DAY
    bounds = {name: [edge // _MILLISECOND for edge in part] for name, part in parts.items()}
    # A part that runs past midnight reaches into the first day from the evening before.
    starts = seen.with_columns(
        day=pl.int_ranges(first - (first - _MONDAY) % days - days, pl.col("last") + 1, days)
    ).explode("day")
    rows = pl.concat(
        starts.with_columns(start=midnight + start, end=midnight + end, part=pl.lit(name))
        for name, (start, end) in (bounds or {"": [0, days * DAY]}).items()
    )
    return (
        rows.filter(pl.col("end") > first * DAY)
        .sort("person", "start", "end", "part")
        .with_columns(pl.col("person").cast(pl.String), start_wall=True, end_wall=True)
        .drop("first", "last", "day", *(() if parts else ("part",)))
    )


def on_clocks(
    rows: pl.DataFrame, people: Sequence[Person], before: int, offsets: pl.DataFrame | None = None
) -> pl.DataFrame:
    """Turn `start` and `end` into readings of people's clocks, and add `since, until` (ms, UTC).

    Args:
        rows: Periods of these people, with both their times.
        people: Their positions become the column `position`.
        before: The ms by which each period begins before its `start`.
        offsets: `Logs.offsets`, if the people have logs.
    """
    position = rows["person"].cast(pl.Enum([one.id for one in people])).to_physical()
    person = position.to_numpy().astype(np.int64)
    start, end = rows["start"].to_numpy(), rows["end"].to_numpy()
    first, last = start.min(initial=end.max(initial=EARLIEST)) - before, end.max(initial=EARLIEST)
    clocks = _clocks(people, first, last, offsets)
    since, until = (
        np.where(rows[f"{name}_wall"].to_numpy(), clocks.instants(person, time), time)
        for name, time in (("start", start), ("end", end))
    )
    since -= before
    until = np.maximum(since, until)  # A period within an hour that the clocks skip is empty.

    def reading(time: Integers) -> pl.Series:
        return pl.Series(time + clocks.ahead(coded(person, time))).cast(pl.Datetime("ms"))

    placed = rows.with_columns(start=reading(since), end=reading(until), since=since, until=until)
    return placed.with_columns(position=person).drop("start_wall", "end_wall")


def _clocks(
    people: Sequence[Person], first: int, last: int, offsets: pl.DataFrame | None
) -> Clocks:
    """Follow each person's zones, also beyond their logs, or the offsets that their logs wrote."""
    everyone = np.ones(len(people), np.int64)
    zoned = clocks_of([whereabouts(one, []) for one in people], first * everyone, last * everyone)
    if offsets is None:
        return zoned
    written = np.array([one.has_offsets for one in people], np.bool_)
    logged = offsets.select(pl.all().to_physical().cast(pl.Int64))
    steps = pl.concat(
        [
            logged.filter(written[logged["person"].to_numpy()]),
            pl.DataFrame(
                [zoned.person, zoned.time, zoned.offset], logged.columns, orient="col"
            ).filter(~written[zoned.person]),
        ]
    )
    return Clocks.of(steps)
