"""Where readers hand in what they find: the whole interface between a reader and the rest."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import polars as pl

from phonetrait.core.notes import Note
from phonetrait.core.stream_declaration import Stream, Streams
from phonetrait.core.streams import CONTACT
from phonetrait.core.work import Runner
from phonetrait.ingest.clean.near_duplicates import ticks
from phonetrait.ingest.clean.zones import instant, no_zone
from phonetrait.ingest.people.contacts import PhoneBook
from phonetrait.ingest.people.identities import PERSON, PHONE, Identities
from phonetrait.ingest.people.roster import NO_TIME, Person, Roster
from phonetrait.ingest.people.side_tables import (
    SideTables,
    zone_rows,
)
from phonetrait.ingest.settings import ColumnMap, SourceSettings
from phonetrait.ingest.sources.chunks import Chunk
from phonetrait.ingest.staged_rows import Lane, Rebuild, StagedRows, Written
from phonetrait.ingest.translate.columns import TIME, Codebook, Translation, require, source_names
from phonetrait.ingest.translate.distinct import factorize, factorize_column
from phonetrait.ingest.translate.times import EARLIEST, LATEST, RELATIVE_ZERO, parse_times

_NO_MAP = ColumnMap()

Faults: TypeAlias = dict[str, pl.Series]
"""By audit reason, the rows to set aside. A row counts under the first that applies to it."""


@dataclass(frozen=True)
class Findings:
    """What one staging passes on to another. It holds no contact as written, and no hash key."""

    people: list[Person]
    strangers: list[Person]
    notes: list[Note]
    files: list[Written]
    words: list[str]
    numbers: pl.DataFrame
    serials: set[int]
    knows_zones: bool
    app_users: list[pl.DataFrame]


@dataclass
class Staging:
    """What all the sources of a study add to."""

    streams: Streams
    roster: Roster
    rows: StagedRows
    tables: SideTables
    codebook: Codebook = field(default_factory=Codebook)
    phone_book: PhoneBook = field(default_factory=PhoneBook)
    knows_zones: bool = False
    app_users: list[pl.DataFrame] = field(default_factory=list)
    """Distinct pairs of a vocabulary's word (`app`) and a `person`, as numbers."""

    runner: Runner | None = None
    """Where a reader may have its files read; see `spreading`."""

    def findings(self) -> Findings:
        """Write the rows that are held, and return all that was learned."""
        self.rows.flush()
        return Findings(
            people=self.roster.people,
            strangers=list(self.roster.strangers.values()),
            notes=self.roster.notes,
            files=self.rows.written,
            words=list(self.codebook.words),
            numbers=self.phone_book.table(self.codebook),
            serials=self.phone_book.serials,
            knows_zones=self.knows_zones,
            app_users=self.app_users,
        )

    def absorb(self, found: Findings) -> None:
        """Add the findings of a staging with the same hash key."""
        people = self.roster.absorb(found.people, found.strangers)
        words = self.codebook.numbers(pl.Series(found.words, dtype=pl.String))
        for note in found.notes:
            self.roster.note(note)
        self.rows.written += [replace(file, people=people, words=words) for file in found.files]
        self.phone_book.absorb(found.numbers, found.serials)
        self.knows_zones |= found.knows_zones
        self.app_users += [
            pl.DataFrame(
                {"app": words.gather(pairs["app"]), "person": people.gather(pairs["person"])}
            )
            for pairs in found.app_users
        ]


class Intake:
    """Takes one source's rows and facts. IDs are given as the export has them, devices too."""

    def __init__(self, source: SourceSettings, staging: Staging, timezone: str | None) -> None:
        self.source = source
        self.streams = staging.streams
        self.tables = staging.tables
        self.timezone = source.timezone or timezone
        self.ids = Identities(source, staging.roster, self.timezone)
        self.timeless = NO_TIME
        """The audit reason for rows with no time."""

        self.staging = staging

    @property
    def _roster(self) -> Roster:
        return self.staging.roster

    def events(
        self,
        stream: str,
        chunk: Chunk,
        form: ColumnMap,
        *,
        person: pl.Series | None = None,
        aside: Mapping[str, pl.Expr | pl.Series] | None = None,
        unknown: str | None = None,
        private: Mapping[str, pl.Expr | pl.Series] | None = None,
        rebuild: Rebuild | None = None,
        strict: bool = False,
    ) -> None:
        """Count every row of a chunk as read for one stream, and stage it or audit it.

        Args:
            stream: The plain stream.
            chunk: The rows, as the platform wrote them or with columns added.
            form: The translation. Its `unrecorded` is declared for everyone in the chunk.
            person: Each row's ID, if it is not where `form` says; see `Chunk.by_file`.
            aside: By audit reason, the rows that are no events. They need only a person.
            unknown: The audit reason for codes that the value map lacks, instead of an error.
            private: Further columns for `rebuild`. Text is hashed, so only equality survives.
            rebuild: A module-level function that gets a batch's rows without duplicates, sorted
                by `person` (a number) and `time` (Int64, ms, UTC), with the stream's columns and
                the private ones. It returns as many rows, in any order, with the text column
                `aside`: null for an event, else the audit reason, such as "merged into a call".
            strict: Whether the optional columns that `form` names must be there.
        """
        declared, form = self.staging.streams[stream], self._completed(stream, form)
        added = {name: pl.lit(value) for name, value in form.fixed.items()}
        further = {**added, **(aside or {}), **(private or {})}
        chunk = chunk.with_columns(**{_own(name): cells for name, cells in further.items()})

        # The stages are those under "Audit reasons" in docs/reference/logs.md.
        chunk = self.ids.identify(declared, chunk, form, person)
        self._count_as_read(stream, chunk, form)
        chunk = self._without_non_events(stream, chunk, aside or ())
        if aside and chunk.frame.is_empty():
            return
        times, bad_times = self._times(declared, chunk, form)
        translation = Translation(chunk, declared, form, self.staging.codebook, unknown)
        rows = times.with_columns(*translation.run(strict), *self._carried(chunk, private or ()))
        rows, own_devices = self._with_participants(declared, rows)
        rows = self._without_faults(stream, rows, bad_times | translation.aside | own_devices)
        self._list_contacts_and_apps(declared, chunk, form, rows)
        self.staging.rows.add(Lane(stream, rebuild), rows)

    def zones(self, chunk: Chunk, form: ColumnMap) -> None:
        """Take the zones that phones logged; call it before `events`.

        `form` finds `person`, `time` and `timezone`: a zone's name, text that holds one, or an
        offset such as `+05:30`. Rows with no zone in them are passed over.
        """
        form = self._completed("timezones", form)
        ids = self.ids.written("timezones", chunk, form)
        for raw, time, zone in zone_rows(chunk, ids, form, self.source.date_order, lenient=True):
            for one in self.ids.people([raw]):
                one.moves.append((time, zone))
                self.staging.knows_zones = True

    def facts(self, facts: pl.DataFrame) -> None:
        """Take `person` and columns such as `os` or `friends`. Text that differs is "mixed"."""
        for row in facts.iter_rows(named=True):
            for one in self.ids.people([row.pop("person")]):
                one.learn(row)

    def unrecorded(self, ids: Iterable[str], stream: str, what: Iterable[str]) -> None:
        """Declare values or columns of a stream that these people's loggers cannot record."""
        pairs = [(stream, each) for each in what]
        for one in self.ids.people(ids):
            one.unrecorded.update(pairs)

    def observed(self, ids: Iterable[str], stream: str, first: int, last: int) -> None:
        """Declare a stream observed between two instants (ms, UTC), with or without events."""
        for one in self.ids.people(ids):
            one.observed[stream] = (first, last)
            one.read[stream] += 0

    def unobserved(self, ids: Iterable[str], stream: str, first: int, last: int) -> None:
        """Declare that a sparse stream had no logger between two instants (ms, UTC)."""
        span = max(first, EARLIEST), min(last, LATEST)
        for one in self.ids.people(ids if span[0] <= span[1] else ()):
            one.unobserved.append((stream, span))

    def sparse(self, ids: Iterable[str], stream: str) -> None:
        """Declare that a dense stream is written only on change, so a quiet day is observed."""
        for one in self.ids.people(ids):
            one.sparse.add(stream)

    def claims_latitude(self, ids: Iterable[str]) -> None:
        """Declare that these people's loggers write latitudes that are true, or nearly so."""
        for one in self.ids.people(ids):
            one.claims_latitude = True

    def note(self, code: str, template: str, /, stream: str | None = None, **values: Any) -> None:
        """Tell the researcher something about the export. It may reach the report: give no ID."""
        self._roster.note(Note(code, template, values, shareable=True, topic=stream))

    def remark(self, note: Note) -> None:
        """Take a finished note, which may be for the researcher alone."""
        self._roster.note(note)

    def time_zero(self) -> int:
        """Return the instant (ms, UTC) from which relative times count."""
        start = self.source.start
        if start is None:
            return RELATIVE_ZERO
        if start.tzinfo is not None:
            return round(start.timestamp() * 1000)
        if self.timezone is None:
            raise no_zone("the start of the study")
        return instant(start, self.timezone)

    def _completed(self, stream: str, form: ColumnMap) -> ColumnMap:
        """Point the map at its fixed values, and add the user's codes and unit to a reader's."""
        own = self.source.maps.get(stream, _NO_MAP)
        return form.model_copy(
            update={
                "columns": form.columns | {name: (_own(name),) for name in form.fixed},
                "duration_unit": (form if own.duration_unit == "s" else own).duration_unit,
                "time_format": form.time_format or own.time_format or self.source.time_format,
                "values": form.values | own.values,
                "unrecorded": (*form.unrecorded, *own.unrecorded),
            }
        )

    def _count_as_read(self, stream: str, chunk: Chunk, form: ColumnMap) -> None:
        for one, count in self._roster.tally(chunk.frame[PERSON]):
            one.read[stream] += count
            one.unrecorded.update((stream, what) for what in form.unrecorded)

    def _without_non_events(self, stream: str, chunk: Chunk, reasons: Iterable[str]) -> Chunk:
        """Audit the rows that the reader marked, such as status reports, before any is parsed."""
        marked = {reason: chunk.frame[_own(reason)] for reason in reasons}
        return chunk.filter(self._audit(stream, chunk.frame[PERSON], marked))

    def _times(self, stream: Stream, chunk: Chunk, form: ColumnMap) -> tuple[pl.DataFrame, Faults]:
        """Read the times, and mark those that are empty or from an unset clock."""
        column = require(chunk, stream.name, TIME, form)
        times = parse_times(chunk, column, form, self.source.date_order, dates=stream.dates_suffice)
        if (tick := ticks(chunk, column, times["time"])) is not None:
            times = times.with_columns(tick)
        if form.relative:
            times = times.with_columns(pl.col("time") + self.time_zero())
        self._learn_clocks(chunk, times, not form.relative or self.source.start is not None)
        time = times["time"]
        return times, {
            self.timeless: time.is_null(),
            "time before 2000 or after 2099": (time < EARLIEST) | (time >= LATEST),
        }

    def _learn_clocks(self, chunk: Chunk, times: pl.DataFrame, has_clock: bool) -> None:
        """Record whose times tell their wall clock; stop early if nothing could tell anyone's."""
        people, staging = chunk.frame[PERSON], self.staging
        if "offset" in times.columns:
            for one, _ in self._roster.tally(people.filter(times["offset"].is_not_null())):
                one.has_offsets = staging.knows_zones = True
        if not has_clock:
            for one, _ in self._roster.tally(people):
                one.has_clock = False
        elif times.height and not (self.timezone or staging.knows_zones or self.tables.has_zones):
            raise no_zone(chunk.name)

    def _carried(self, chunk: Chunk, private: Iterable[str]) -> Iterator[pl.Series]:
        """Yield what is staged beside the stream's columns. Private text is hashed."""
        for name in private:
            cells = chunk.frame[_own(name)]
            if cells.dtype == pl.String:
                codes, values = factorize(cells)
                cells = self.staging.codebook.hashes(values).gather(codes)
            yield cells.alias(name)
        yield chunk.frame[PERSON].alias("person")
        if PHONE in chunk.frame.columns:
            yield chunk.frame[PHONE].alias("phone")

    def _with_participants(self, stream: Stream, rows: pl.DataFrame) -> tuple[pl.DataFrame, Faults]:
        """Mark other participants' devices by the table of addresses; one's own is a fault."""
        table, seen = self.tables.addresses, stream.counterpart or ""
        if table is None or "participant" not in stream.columns or seen not in rows.columns:
            return rows, {}
        addresses = self.staging.codebook.hashes(table["address"])
        owners = rows[seen].replace_strict(addresses, table["person"], default=None)
        ids = pl.Series(self._roster.ids, dtype=pl.String)
        is_own = owners == ids.gather(rows["person"])
        is_participant = pl.when(pl.col(seen).is_not_null()).then(owners.is_not_null())
        return rows.with_columns(participant=is_participant), {"own device": is_own}

    def _without_faults(self, stream: str, rows: pl.DataFrame, faults: Faults) -> pl.DataFrame:
        keep = self._audit(stream, rows["person"], faults)
        return rows if keep.all() else rows.filter(keep)

    def _list_contacts_and_apps(
        self, stream: Stream, chunk: Chunk, form: ColumnMap, rows: pl.DataFrame
    ) -> None:
        """Keep what only the whole study shows: a number's spellings, and each app's users."""
        if "contact" in rows.columns and (source := chunk.find(*source_names(form, CONTACT))):
            self.staging.phone_book.add(factorize_column(chunk, source)[1], self.staging.codebook)
        if stream.vocabulary:
            self.staging.app_users.append(
                rows.select(app=stream.vocabulary, person="person").unique()
            )

    def _audit(self, stream: str, people: pl.Series, faults: Faults) -> pl.Series:
        """Enter the faulty rows in the audit, and mark the others."""
        keep = pl.repeat(True, len(people), eager=True)
        for reason, marked in faults.items():
            if marked.any():
                marked = marked.fill_null(False) & keep
                for one, count in self._roster.tally(people.filter(marked)):
                    one.aside[stream, reason] += count
                keep &= ~marked
        return keep


def _own(name: str) -> str:
    """Name a helper column so that it cannot be taken for one of the export's."""
    return f"(phonetrait {name})"
