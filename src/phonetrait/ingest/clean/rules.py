"""From one batch's staged rows to clean logs. Every rule looks at one person at a time."""

import datetime as dt
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from phonetrait.core.clocks import Clocks
from phonetrait.core.logs import AFTER_AS_OF, Logs
from phonetrait.core.stream_declaration import (
    TEXT,
    Correction,
    Placeholders,
    Procedure,
    Range,
    Rule,
    SetAside,
    Stream,
    Streams,
)
from phonetrait.core.streams import AUDIO_ATTRIBUTES
from phonetrait.core.units import DAY
from phonetrait.ingest.clean import near_duplicates, positions
from phonetrait.ingest.clean.audit import Ledger
from phonetrait.ingest.clean.ordering import changes, event_keys, sorted_events
from phonetrait.ingest.clean.phones import one_at_a_time
from phonetrait.ingest.clean.spans import Observed, keep_observed
from phonetrait.ingest.clean.units import refuse_counters, refuse_other_units
from phonetrait.ingest.clean.zones import clocks_of, whereabouts
from phonetrait.ingest.people import contacts
from phonetrait.ingest.settings import LogSettings
from phonetrait.ingest.staged_rows import Lane
from phonetrait.ingest.translate.times import EARLIEST, LATEST

_COUNTS_SCHEMA = pl.Schema({"stream": pl.String(), "read": pl.Int64(), "kept": pl.Int64()})
_OUT_OF_RANGE = "A {column} below {least:g} or above {most:g} was taken as unknown."
_ALL_UTC = (
    "Every time is written with +00:00 and no zone is given, so the wall clock was taken to be "
    "UTC. If this person lives elsewhere, give their time zone."
)


@dataclass
class Cleaning:
    """Some people, and what is needed to clean their staged rows."""

    streams: Streams
    ledger: Ledger
    described: pl.DataFrame
    """`Logs.people`."""

    words: pl.Series
    """The texts that staged rows refer to by position, in sorted order."""

    audio: pl.DataFrame | None
    phone_book: pl.DataFrame
    settings: LogSettings
    as_of: dt.date | None = None
    """Rows after this local day go before any rule sees them, as if not yet exported."""

    def clean(self, lanes: dict[Lane, pl.DataFrame]) -> Logs:
        """Apply every rule to rows whose `person` is a position in `people`; empties `lanes`."""
        clocks = self._clocks(list(lanes.values()))
        for lane in lanes:
            lanes[lane] = _complete(self.streams[lane.stream], _on_utc(lanes[lane], clocks))
        if self.as_of:
            self._cut(lanes, clocks, self.as_of)
        contacts.unify_numbers(lanes, self.phone_book)
        handovers = one_at_a_time(self.streams, lanes, clocks, self.ledger)
        streams = {}
        for name, stream in self.streams.items():
            if own := {lane: lanes.pop(lane) for lane in list(lanes) if lane.stream == name}:
                rows = self._distinct(stream, own)
                for rule in stream.rules:
                    rows = self._apply(rule, stream, rows, clocks)
                local = rows["time"].to_numpy() + clocks.ahead(event_keys(rows))
                streams[name] = rows.with_columns(local=local)
        observed = keep_observed(self.streams, streams, clocks, self.ledger)
        filled = {name: rows for name, rows in streams.items() if rows.height}
        return self._logs(filled, observed, clocks, handovers)

    def _cut(self, lanes: dict[Lane, pl.DataFrame], clocks: Clocks, last: dt.date) -> None:
        everyone = np.arange(len(self.ledger.people))
        midnight = ((last - dt.date(1970, 1, 1)).days + 1) * DAY
        ends = pl.Series(
            clocks.instants(everyone, np.full(len(everyone), np.clip(midnight, 0, LATEST)))
        )
        for lane, rows in list(lanes.items()):
            later = rows["time"] >= ends.gather(rows["person"])
            lanes[lane] = self.ledger.drop(lane.stream, rows, AFTER_AS_OF, later)
            if lanes[lane].is_empty():
                del lanes[lane]
        self.ledger.people = [
            replace(one, observed={s: (a, min(b, end - 1)) for s, (a, b) in one.observed.items()})
            for one, end in zip(self.ledger.people, ends, strict=True)
        ]

    def _clocks(self, frames: Sequence[pl.DataFrame]) -> Clocks:
        first, last = (np.full(len(self.ledger.people), edge) for edge in (LATEST, EARLIEST))
        for rows in frames:
            person, time = rows["person"].to_numpy(), rows["time"].to_numpy()
            starts = np.flatnonzero(np.append(True, person[1:] != person[:-1]))
            np.minimum.at(first, person[starts], np.minimum.reduceat(time, starts))
            np.maximum.at(last, person[starts], np.maximum.reduceat(time, starts))
        for position, one in enumerate(self.ledger.people):
            for begin, end in (*one.observed.values(), *(span for _, span in one.unobserved)):
                first[position] = min(first[position], begin)
                last[position] = max(last[position], end)
        written = _written_offsets(frames)
        for position, offsets in written.items():
            one = self.ledger.people[position]
            if not (one.timezone or one.moves or any(minutes for _, minutes in offsets)):
                self.ledger.note(position, None, "all_utc", _ALL_UTC)
        moves = [whereabouts(one, written.get(i, [])) for i, one in enumerate(self.ledger.people)]
        return clocks_of(moves, np.minimum(first, last), last)

    def _distinct(self, stream: Stream, lanes: Mapping[Lane, pl.DataFrame]) -> pl.DataFrame:
        """Put a stream's rows in order, rebuild its events, and keep each of them once."""
        frames = []
        for lane, staged in lanes.items():
            rows = staged
            if lane.rebuild:
                rows = lane.rebuild(self._with_text(stream, self._once(stream, rows)))
                for reason in rows["aside"].drop_nulls().unique():
                    rows = self.ledger.drop(stream.name, rows, reason, rows["aside"] == reason)
                rows = self._with_positions(stream, rows)
            frames.append(rows.select("person", "time", *stream.columns, "^tick$"))
        rows = self._once(stream, pl.concat(frames, how="diagonal_relaxed"))
        if stream.echoes is None:
            return rows
        echoes = near_duplicates.echoes(stream.echoes, rows)
        return self.ledger.drop(stream.name, rows, "echo of an event", echoes)

    def _once(self, stream: Stream, rows: pl.DataFrame) -> pl.DataFrame:
        if "tick" in rows.columns:
            rows = self.ledger.drop(
                stream.name, rows, "duplicate", near_duplicates.coarse_copies(stream, rows)
            )
        rows, copies = sorted_events(rows.drop("tick", strict=False))
        return self.ledger.drop(stream.name, rows, "duplicate", copies)

    def _with_text(self, stream: Stream, rows: pl.DataFrame) -> pl.DataFrame:
        return rows.with_columns(
            self.words.gather(rows[name]).alias(name) for name in stream.of_type(TEXT)
        )

    def _with_positions(self, stream: Stream, rows: pl.DataFrame) -> pl.DataFrame:
        """Undo `_with_text`, and give back their types to the columns that a rebuild touched."""
        types = {"person": pl.UInt32(), "time": pl.Int64(), **stream.columns}
        rows = rows.cast(pl.Schema(types))
        places = pl.int_range(len(self.words), dtype=pl.UInt32, eager=True)
        return rows.with_columns(
            pl.col(name).replace_strict(self.words, places, default=None, return_dtype=pl.UInt32)
            for name in stream.of_type(TEXT)
        )

    def _apply(
        self, rule: Rule, stream: Stream, rows: pl.DataFrame, clocks: Clocks
    ) -> pl.DataFrame:
        match rule:
            case SetAside(reason, where):
                return self.ledger.drop(stream.name, rows, reason, rows.select(where).to_series())
            case Correction(column, where, value):
                if not (wrong := rows.select(where).to_series()).any():
                    return rows
                return rows.with_columns(pl.when(wrong).then(value).otherwise(column).alias(column))
            case Range():
                return self._unknown_outside(rule, stream.name, rows)
            case Placeholders():
                return self._without_placeholders(rule, stream, rows)
        return self._run(rule, stream, rows, clocks)

    def _run(
        self, procedure: Procedure, stream: Stream, rows: pl.DataFrame, clocks: Clocks
    ) -> pl.DataFrame:
        name, ledger, settings = stream.name, self.ledger, self.settings
        match procedure:
            case Procedure.TO_ONESELF:
                own = contacts.to_oneself(rows, ledger.people)
                return ledger.drop(name, rows, "to oneself", own)
            case Procedure.UNIT_OF_CALLS | Procedure.UNIT_OF_SESSIONS:
                if settings.check_durations:
                    ids, calls = (
                        [one.id for one in ledger.people],
                        procedure is Procedure.UNIT_OF_CALLS,
                    )
                    refuse_other_units(name, rows, ids, clocks, calls=calls)
                return rows
            case Procedure.COUNTER_AS_STEPS:
                if settings.check_steps:
                    refuse_counters(name, rows, [one.id for one in ledger.people])
                return rows
            case Procedure.LATE_SCREEN_EVENTS:
                # Once an `on` is in its place, the next unlock may turn out to be in the dark too.
                while (moved := near_duplicates.late_ons(rows)).count():
                    rows = self._once(stream, rows.with_columns(time=moved.fill_null(rows["time"])))
                return rows
            case Procedure.MAX_ACCURACY:
                reason = f"accuracy worse than {settings.max_accuracy:g} m"
                return ledger.drop(name, rows, reason, rows["accuracy"] > settings.max_accuracy)
            case Procedure.RELATIVE_POSITIONS:
                return positions.absolute(name, rows, settings.reference_latitude, ledger)
            case Procedure.LOCATION_SPIKES:
                return ledger.drop(name, rows, "location spike", positions.spikes(rows))

    def _without_placeholders(
        self, rule: Placeholders, stream: Stream, rows: pl.DataFrame
    ) -> pl.DataFrame:
        placeholders = self.words.str.to_lowercase().is_in(rule.texts).arg_true().implode()
        for name in stream.of_type(TEXT):
            unknown = rows[name].is_in(placeholders)
            if name in stream.required:
                rows = self.ledger.drop(stream.name, rows, f"unknown {name}", unknown)
            else:
                rows = rows.with_columns(pl.when(~unknown).then(name).alias(name))
        return rows

    def _unknown_outside(self, rule: Range, stream: str, rows: pl.DataFrame) -> pl.DataFrame:
        impossible = ~rows[rule.column].is_between(rule.least, rule.most)
        if not impossible.any():
            return rows
        for person in rows["person"].filter(impossible).unique():
            self.ledger.note(person, stream, "out_of_range", _OUT_OF_RANGE, **vars(rule))
        return rows.with_columns(pl.when(~impossible).then(rule.column).alias(rule.column))

    def _logs(
        self,
        streams: Mapping[str, pl.DataFrame],
        observed: Observed,
        clocks: Clocks,
        handovers: list[tuple[int, int]],
    ) -> Logs:
        who = pl.Enum(self.described["person"])
        ids = self.described["person"].cast(who)

        def finished(name: str, rows: pl.DataFrame) -> pl.DataFrame:
            rows = self._with_audio(self._with_text(self.streams[name], rows))
            return rows.select(
                ids.gather(rows["person"]),
                pl.col("time").cast(pl.Datetime("ms", "UTC")),
                pl.col("local").cast(pl.Datetime("ms")),
                *self.streams[name].columns,
            )

        read = self.ledger.read()
        kept = {name: rows.height for name, rows in streams.items()}
        counts = [(name, read[name], kept.get(name, 0)) for name in self.streams if name in read]
        moment = pl.Datetime("ms", "UTC")
        offsets = pl.DataFrame({"time": clocks.time, "offset": clocks.offset})
        passes = pl.DataFrame(handovers, {"person": pl.UInt32, "time": pl.Int64}, orient="row")
        lacking = sorted((one.id, *pair) for one in self.ledger.people for pair in one.unrecorded)
        lacks = pl.Schema({"person": who, "stream": TEXT, "what": TEXT})
        spans, coverage = observed.spans, observed.coverage
        return Logs(
            people=self.described,
            streams={name: finished(name, rows) for name, rows in streams.items()},
            coverage=coverage.with_columns(ids.gather(coverage["person"])),
            spans=spans.with_columns(
                ids.gather(spans["person"]), pl.col("start", "end").cast(moment)
            ),
            offsets=offsets.select(
                ids.gather(clocks.person), pl.col("time").cast(moment), "offset"
            ),
            unrecorded=pl.DataFrame(lacking, lacks, orient="row"),
            audit=self.ledger.audit(),
            counts=pl.DataFrame(counts, _COUNTS_SCHEMA, orient="row"),
            remarks=self.ledger.notes(),
            handovers=passes.select(ids.gather(passes["person"]), pl.col("time").cast(moment)),
            beyond={name: finished(name, r) for name, r in observed.beyond.items() if r.height},
            declared=self.streams,
        )

    def _with_audio(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Fill in attributes from the table of audio features, if a stream has its columns."""
        if self.audio is None or not set(self.audio.columns) <= set(rows.columns):
            return rows
        song = [name for name in ("track", "artist") if name in self.audio.columns]
        found = rows.select(song).join(self.audio, on=song, how="left", maintain_order="left")
        return rows.with_columns(
            rows[name].fill_null(found[name]) for name in AUDIO_ATTRIBUTES if name in found.columns
        )


def _complete(stream: Stream, rows: pl.DataFrame) -> pl.DataFrame:
    """Add the columns that the export lacks."""
    return rows.with_columns(
        pl.lit(None, pl.UInt32 if dtype == pl.String else dtype).alias(name)
        for name, dtype in stream.columns.items()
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
        for person, time, offset in rows.filter(changes("person", "offset")).rows():
            written.setdefault(person, []).append((time, offset))
    return written
