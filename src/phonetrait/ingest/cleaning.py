"""From one batch's staged rows to clean logs. Every rule looks at one person at a time."""

import datetime as dt
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from phonetrait.core.logs import AUDIT_SCHEMA, Logs
from phonetrait.core.streams import AUDIO_ATTRIBUTES, STREAMS
from phonetrait.ingest import validity
from phonetrait.ingest.coverage import Observation, day_number, observe
from phonetrait.ingest.ordering import event_keys, sorted_events
from phonetrait.ingest.roster import NOTES_SCHEMA, Person, audit_of
from phonetrait.ingest.spill import Lane
from phonetrait.ingest.times import DAY, EARLIEST, LATEST
from phonetrait.ingest.zones import TIME_BITS, Clocks, Integers, keys, whereabouts

_COUNTS_SCHEMA = pl.Schema({"stream": pl.String(), "read": pl.Int64(), "kept": pl.Int64()})
_DAY_MASK = 2**TIME_BITS - 1


@dataclass
class Batch:
    """Some people with their staged rows, and the record of what becomes of those rows."""

    people: Sequence[Person]
    strangers: Sequence[Person]
    described: pl.DataFrame
    """`Logs.people`."""

    words: pl.Series
    """The texts that staged rows refer to by position, in sorted order."""

    audio: pl.DataFrame | None
    max_accuracy: float
    notes: list[tuple[str | None, str | None, str]]
    _aside: Counter[tuple[str, str, str]] = field(default_factory=Counter)

    def clean(self, lanes: dict[Lane, pl.DataFrame]) -> Logs:
        """Apply every rule to rows whose `person` is a position in `people`; empties `lanes`."""
        clocks = self._clocks(list(lanes.values()))
        streams = {}
        for name in STREAMS:
            own = {lane: lanes.pop(lane) for lane in list(lanes) if lane.stream == name}
            if own:
                streams[name] = self._valid(name, self._distinct(name, own, clocks), clocks)
        coverage = self._keep_observed(streams, clocks)
        return self._logs(
            {name: rows for name, rows in streams.items() if rows.height}, coverage, clocks
        )

    def _drop(
        self, stream: str, rows: pl.DataFrame, reason: str, marked: pl.Series
    ) -> pl.DataFrame:
        if not marked.any():
            return rows
        marked = marked.fill_null(False)
        counts = np.bincount(rows["person"].filter(marked).to_numpy())
        for person in np.flatnonzero(counts):
            self._aside[self.people[person].id, stream, reason] += int(counts[person])
        return rows.filter(~marked)

    def _clocks(self, frames: Sequence[pl.DataFrame]) -> Clocks:
        first, last = np.full(len(self.people), LATEST), np.full(len(self.people), EARLIEST)
        for rows in frames:
            person, time = rows["person"].to_numpy(), rows["time"].to_numpy()
            starts = np.flatnonzero(np.append(True, person[1:] != person[:-1]))
            np.minimum.at(first, person[starts], np.minimum.reduceat(time, starts))
            np.maximum.at(last, person[starts], np.maximum.reduceat(time, starts))
        for position, one in enumerate(self.people):
            for begin, end in one.observed.values():
                first[position], last[position] = (
                    min(first[position], begin),
                    max(last[position], end),
                )
        written = _written_offsets(frames)
        moves = [whereabouts(one, written.get(i, [])) for i, one in enumerate(self.people)]
        return Clocks.of(moves, np.minimum(first, last), last)

    def _distinct(
        self, stream: str, lanes: Mapping[Lane, pl.DataFrame], clocks: Clocks
    ) -> pl.DataFrame:
        """Put a stream's rows on UTC, in order and without duplicates, and rebuild its events."""
        frames = []
        for lane, staged in lanes.items():
            rows = _complete(stream, _on_utc(staged, clocks))
            if lane.rebuild:
                rows = lane.rebuild(self._with_text(stream, self._once(stream, rows)))
                for reason in rows["aside"].drop_nulls().unique():
                    rows = self._drop(stream, rows, reason, rows["aside"] == reason)
                rows = self._with_positions(stream, rows)
            frames.append(rows.select("person", "time", *STREAMS[stream].columns))
        return self._once(stream, pl.concat(frames, how="vertical_relaxed", rechunk=True))

    def _once(self, stream: str, rows: pl.DataFrame) -> pl.DataFrame:
        rows, repeats = sorted_events(rows)
        return self._drop(stream, rows, "duplicate", repeats)

    def _with_text(self, stream: str, rows: pl.DataFrame) -> pl.DataFrame:
        return rows.with_columns(
            self.words.gather(rows[name]).alias(name) for name in _text_columns(stream)
        )

    def _with_positions(self, stream: str, rows: pl.DataFrame) -> pl.DataFrame:
        """Undo `_with_text`, and give back their types to the columns that a rebuild touched."""
        rows = rows.cast({"person": pl.UInt32, "time": pl.Int64, **STREAMS[stream].columns})
        positions = pl.int_range(len(self.words), dtype=pl.UInt32, eager=True)
        return rows.with_columns(
            pl.col(name).replace_strict(self.words, positions, default=None, return_dtype=pl.UInt32)
            for name in _text_columns(stream)
        )

    def _valid(self, stream: str, rows: pl.DataFrame, clocks: Clocks) -> pl.DataFrame:
        if stream == "locations":
            for reason, fault in validity.faulty_fixes(self.max_accuracy).items():
                rows = self._drop(stream, rows, reason, rows.select(fault).to_series())
            rows = self._drop(stream, rows, "location spike", validity.spikes(rows))
            rows = rows.with_columns(accuracy=pl.when(pl.col("accuracy") > 0).then("accuracy"))
        rows = rows.with_columns(local=rows["time"].to_numpy() + clocks.ahead(event_keys(rows)))
        if stream in ("calls", "apps", "music"):
            validity.refuse_other_units(stream, rows, [one.id for one in self.people])
            rows = self._unknown_outside(stream, rows, "duration", validity.LONGEST_DURATION)
        if stream == "calls":
            # Some phones give the time that a missed call rang, which is no talk.
            rang = (pl.col("direction") == "missed") & (pl.col("duration") > 0)
            rows = rows.with_columns(duration=pl.when(rang).then(0.0).otherwise("duration"))
            rows = self._unknown_outside(stream, rows, "ringing", validity.LONGEST_DURATION)
        if stream == "battery":
            fractions = pl.col("level").max().over("person") <= 1
            percent = pl.when(fractions).then(pl.col("level") * 100).otherwise("level")
            rows = self._unknown_outside(stream, rows.with_columns(level=percent), "level", 100)
        return rows

    def _unknown_outside(
        self, stream: str, rows: pl.DataFrame, column: str, most: float
    ) -> pl.DataFrame:
        impossible = ~rows[column].is_between(0, most)
        if not impossible.any():
            return rows
        for person in rows["person"].filter(impossible).unique().sort():
            note = f"A {column} below 0 or above {most:,g} was taken as unknown."
            self.notes.append((self.people[person].id, stream, note))
        return rows.with_columns(pl.when(~impossible).then(column).alias(column))

    def _keep_observed(self, streams: dict[str, pl.DataFrame], clocks: Clocks) -> pl.DataFrame:
        """Drop the events of days that were not observed, and return the coverage table."""
        start = np.array([day_number(one.start or dt.date.min) for one in self.people], np.int64)
        end = np.array([day_number(one.end or dt.date.max) for one in self.people], np.int64)
        runs = {name: _DayRuns.of(rows) for name, rows in streams.items()}
        active = {name: run.days_within(start, end) for name, run in runs.items()}
        seen = [self._observe(i, active, clocks) for i in range(len(self.people))]
        began = np.array([each.logging_began or 0 for each in seen], np.int64)
        tables = []
        for name in STREAMS:
            days = [
                (i << TIME_BITS) + each.days[name]
                for i, each in enumerate(seen)
                if name in each.days
            ]
            observed = np.concatenate([np.empty(0, np.int64), *days])
            events = np.zeros(len(observed), np.int64)
            if name in runs:
                run = runs[name]
                kept = np.isin(run.key, observed)
                np.add.at(events, np.searchsorted(observed, run.key[kept]), run.length[kept])
                causes = {
                    "before the start date": run.day < start[run.person],
                    "after the end date": run.day > end[run.person],
                    "history from before logging began": run.day < began[run.person],
                    "on a day when the phone was not logging": ~kept,
                }
                streams[name] = self._drop_days(name, streams[name], run, kept, causes)
            if days:
                tables.append(
                    pl.DataFrame({"key": observed, "events": events}).with_columns(
                        stream=pl.lit(name)
                    )
                )
        empty = pl.DataFrame(schema={"key": pl.Int64, "events": pl.Int64, "stream": pl.String})
        return pl.concat([empty, *tables]).select(
            person=(pl.col("key") // 2**TIME_BITS).cast(pl.UInt32),
            stream="stream",
            day=(pl.col("key") & _DAY_MASK).cast(pl.Date),
            events="events",
        )

    def _drop_days(
        self,
        stream: str,
        rows: pl.DataFrame,
        runs: "_DayRuns",
        kept: np.ndarray,
        causes: Mapping[str, np.ndarray],
    ) -> pl.DataFrame:
        if kept.all():
            return rows
        cause = np.select(list(causes.values()), range(len(causes)))
        reasons = list(causes)
        for i in np.flatnonzero(~kept):
            person = self.people[runs.person[i]].id
            self._aside[person, stream, reasons[cause[i]]] += int(runs.length[i])
        return rows.filter(pl.Series(np.repeat(kept, runs.length)))

    def _observe(
        self, position: int, active: Mapping[str, Sequence[Integers]], clocks: Clocks
    ) -> Observation:
        one = self.people[position]
        declared = {}
        for name, span in one.observed.items():
            times = np.array(span, np.int64)
            first, last = (times + clocks.ahead(keys(np.full(2, position), times))) // DAY
            declared[name] = (int(first), int(last))
        seen = observe(
            {name: days[position] for name, days in active.items() if len(days[position])},
            day_number(one.start) if one.start else None,
            day_number(one.end) if one.end else None,
            declared,
        )
        for stream, first, last in seen.silences:
            note = (
                f"No {stream} were logged from {np.datetime64(first, 'D')} to "
                f"{np.datetime64(last, 'D')}, far longer than this person's own rate makes "
                "plausible. Logging probably stopped, so these days count as unobserved."
            )
            self.notes.append((one.id, stream, note))
        return seen

    def _logs(
        self, streams: Mapping[str, pl.DataFrame], coverage: pl.DataFrame, clocks: Clocks
    ) -> Logs:
        who = pl.Enum(self.described["person"])
        ids = self.described["person"].cast(who)
        finished = {}
        for name, rows in streams.items():
            rows = self._with_audio(name, self._with_text(name, rows))
            finished[name] = rows.select(
                ids.gather(rows["person"]),
                pl.col("time").cast(pl.Datetime("ms", "UTC")),
                pl.col("local").cast(pl.Datetime("ms")),
                *STREAMS[name].columns,
            )
        coverage = coverage.sort("person", "stream", "day")
        everyone = [*self.people, *self.strangers]
        cleaned = [(*why, count) for why, count in self._aside.items()]
        audit = pl.concat([audit_of(everyone), pl.DataFrame(cleaned, AUDIT_SCHEMA, orient="row")])
        counts = [
            (
                name,
                sum(one.read[name] for one in everyone),
                streams[name].height if name in streams else 0,
            )
            for name in STREAMS
            if any(name in one.read for one in everyone)
        ]
        return Logs(
            people=self.described,
            streams=finished,
            coverage=coverage.with_columns(ids.gather(coverage["person"])),
            offsets=pl.DataFrame(
                {
                    "person": ids.gather(clocks.person),
                    "time": pl.Series(clocks.time).cast(pl.Datetime("ms", "UTC")),
                    "offset": clocks.offset,
                }
            ),
            unrecorded=self._unrecorded(who),
            audit=audit.group_by("person", "stream", "reason")
            .sum()
            .sort("person", "stream", "reason"),
            counts=pl.DataFrame(counts, _COUNTS_SCHEMA, orient="row"),
            notes=pl.DataFrame(self.notes, NOTES_SCHEMA, orient="row").sort(pl.all()),
        )

    def _with_audio(self, stream: str, rows: pl.DataFrame) -> pl.DataFrame:
        if stream != "music" or self.audio is None:
            return rows
        song = [name for name in ("track", "artist") if name in self.audio.columns]
        found = rows.select(song).join(self.audio, on=song, how="left", maintain_order="left")
        return rows.with_columns(
            rows[name].fill_null(found[name]) for name in AUDIO_ATTRIBUTES if name in found.columns
        )

    def _unrecorded(self, who: pl.Enum) -> pl.DataFrame:
        declared = sorted((one.id, *pair) for one in self.people for pair in one.unrecorded)
        schema = pl.Schema({"person": who, "stream": pl.String(), "what": pl.String()})
        return pl.DataFrame(declared, schema, orient="row")


@dataclass(frozen=True)
class _DayRuns:
    """Runs of sorted events that share a person and a local day. Flying west repeats a day."""

    person: Integers
    day: Integers
    length: Integers

    @classmethod
    def of(cls, rows: pl.DataFrame) -> "_DayRuns":
        key = keys(rows["person"].to_numpy(), rows["local"].to_numpy() // DAY)
        starts = np.flatnonzero(np.append(True, key[1:] != key[:-1])[: len(key)])
        return cls(
            key[starts] >> TIME_BITS, key[starts] & _DAY_MASK, np.diff(starts, append=len(key))
        )

    @property
    def key(self) -> Integers:
        return keys(self.person, self.day)

    def days_within(self, start: Integers, end: Integers) -> list[Integers]:
        """Return each person's distinct days between their start and end."""
        within = (self.day >= start[self.person]) & (self.day <= end[self.person])
        key = np.unique(self.key[within])
        return np.split(key & _DAY_MASK, np.searchsorted(key >> TIME_BITS, range(1, len(start))))


def _text_columns(stream: str) -> list[str]:
    return [name for name, dtype in STREAMS[stream].columns.items() if dtype == pl.String]


def _complete(stream: str, rows: pl.DataFrame) -> pl.DataFrame:
    """Add the columns that the export lacks."""
    return rows.with_columns(
        pl.lit(None, pl.UInt32 if dtype == pl.String else dtype).alias(name)
        for name, dtype in STREAMS[stream].columns.items()
        if name not in rows.columns
    )


def _on_utc(rows: pl.DataFrame, clocks: Clocks) -> pl.DataFrame:
    if "wall" in rows.columns:
        instants = clocks.instants(rows["person"].to_numpy(), rows["time"].to_numpy())
        rows = rows.with_columns(time=pl.when("wall").then(pl.Series(instants)).otherwise("time"))
    return rows.drop("wall", "offset", strict=False)


def _written_offsets(frames: Sequence[pl.DataFrame]) -> dict[int, list[tuple[int, int]]]:
    """List, by person, each instant at which the offset written in their times changes."""
    stamped = [
        rows.select("person", "time", "offset") for rows in frames if "offset" in rows.columns
    ]
    written: dict[int, list[tuple[int, int]]] = {}
    if stamped:
        rows, _ = sorted_events(pl.concat(stamped).drop_nulls())
        pair = pl.col("person", "offset")
        for person, time, offset in rows.filter(
            pl.any_horizontal(pair.ne_missing(pair.shift()))
        ).rows():
            written.setdefault(person, []).append((time, offset))
    return written
