"""From the IDs that one export gives, of people or of their phones, to the people of the study."""

import copy
import zlib
from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl

from phonetrait.core.errors import InputError
from phonetrait.core.stream_declaration import Stream
from phonetrait.core.tables.table import Table
from phonetrait.ingest.people.roster import Person, Roster
from phonetrait.ingest.people.side_tables import device_owners, read_side_table
from phonetrait.ingest.settings import ColumnMap, SourceSettings
from phonetrait.ingest.sources.chunks import Chunk
from phonetrait.ingest.translate.columns import PERSON_ID, require, source_names
from phonetrait.ingest.translate.distinct import factorize_column

PERSON = "(phonetrait number)"
PHONE = "(phonetrait phone)"
INSTALL = "(phonetrait install)"
"""A column in which a reader may tell a person's phones, or installs of the logger, apart."""


class Identities:
    """Says whose each ID of a source is, and enters new people in the roster."""

    def __init__(self, source: SourceSettings, roster: Roster, timezone: str | None) -> None:
        self.has_clock = True
        """A reader of relative time unsets it, for the people it names who have no events."""

        self.met: dict[str, None] = {}
        """The IDs handed in so far."""

        self.devices: dict[str, str] = {}
        """Whose each device is, if a table says so."""

        self._source, self._roster, self._timezone = source, roster, timezone
        self._owners: set[str] = set()
        if source.devices:
            names = ("device", "device_id", "person")
            self.add_devices(read_side_table(source.devices, names, source))

    def entering(self, roster: Roster) -> "Identities":
        """Return the same rules for another roster."""
        other = copy.copy(self)
        other._roster, other.met = roster, {}
        return other

    def add_devices(self, table: Table) -> None:
        """Take a table of `device, person` before any events. What an earlier one says stands."""
        self.devices = device_owners(table) | self.devices
        self._owners = set(self.devices.values())
        self._roster.owners.update(self._source.prefix + owner for owner in self._owners)

    def people(self, ids: Iterable[str | None]) -> Iterator[Person]:
        """Yield the person of each ID, unless they are not in the study."""
        return (self._roster.people[n] for n in map(self._number, ids) if n is not None)

    def written(self, stream: str, chunk: Chunk, form: ColumnMap) -> pl.Series:
        """Return each row's ID as the export has it."""
        if form.person_from == "file":
            return chunk.by_file(file.stem for file in chunk.files)
        if form.person_from == "folder":
            top = self._source.path.name
            return chunk.by_file([top, *file.parts][-2] for file in chunk.files)
        column = require(chunk, stream, PERSON_ID, form)
        return chunk.frame[column] if chunk.frame[column].dtype == pl.String else chunk.text(column)

    def identify(
        self, stream: Stream, chunk: Chunk, form: ColumnMap, ids: pl.Series | None
    ) -> Chunk:
        """Add each row's `PERSON` and any `PHONE`, and drop the rows of those not in the study."""
        ids = self.written(stream.name, chunk, form) if ids is None else ids
        cells = Table(chunk.name, ids.to_frame("person"), chunk.lines)
        codes, values = factorize_column(cells, "person")
        if codes.has_nulls() or values.has_nulls():
            row = values.gather(codes).is_null().arg_max() or 0
            raise InputError(
                f"{chunk.place(row)}: the person's ID is empty. Fill it in or remove the row."
            )
        numbers = pl.Series([self._number(raw) for raw in values], dtype=pl.UInt32)
        chunk = chunk.with_columns(**{PERSON: numbers.gather(codes)})
        if self.devices:
            chunk = chunk.with_columns(**{PHONE: _phones(codes, values)})
        elif column := _phone_column(stream, chunk, form):
            chunk = chunk.with_columns(**{PHONE: _phones(*factorize_column(chunk, column))})
        if not numbers.has_nulls():
            return chunk
        for raw, count in zip(values, np.bincount(codes.to_numpy()).tolist(), strict=True):
            if self._owner(raw) is None and not self._roster.exclude(raw):
                stranger = self._roster.strangers.setdefault(raw, Person(raw))
                stranger.read[stream.name] += count
                stranger.aside[stream.name, "device not in the device table"] += count
        return chunk.filter(chunk.frame[PERSON].is_not_null())

    def _owner(self, raw: str) -> str | None:
        if not self.devices:
            return self._source.prefix + raw
        owner = self.devices.get(raw.casefold(), raw if raw in self._owners else None)
        return owner and self._source.prefix + owner

    def _number(self, raw: str | None) -> int | None:
        if not raw:
            return None
        self.met[raw] = None
        owner = self._owner(raw)
        return self._roster.number(owner, self._new_person) if owner else None

    def _new_person(self, person: str) -> Person:
        source = self._source
        return Person(
            person, self._timezone, source.start, source.end, self.has_clock, source.prefix
        )


def _phone_column(stream: Stream, chunk: Chunk, form: ColumnMap) -> str | None:
    """Find a column that names the phone beside the person. In a scan it may name what was seen."""
    is_scan = any(column.form == "address" for column in stream.fields)
    column = chunk.find(INSTALL) if is_scan else chunk.find(INSTALL, "device_id")
    return None if column == chunk.find(*source_names(form, PERSON_ID)) else column


def _phones(codes: pl.Series, ids: pl.Series) -> pl.Series:
    """Number phones by their IDs alone, so that the order of rows decides nothing."""
    numbers = [zlib.crc32((each or "").casefold().encode()) for each in ids]
    return pl.Series(numbers, dtype=pl.UInt32).gather(codes)
