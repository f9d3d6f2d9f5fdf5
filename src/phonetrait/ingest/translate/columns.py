"""From a table's own columns and codes to those of a plain stream."""

import hashlib
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import polars as pl

from phonetrait.core.errors import InputError, listing, suggestion
from phonetrait.core.stream_declaration import HASH, NUMBER, TEXT, Column, Stream
from phonetrait.core.streams import STREAMS
from phonetrait.core.tables.ids import ID_NAMES, VAGUE_NAMES, named_id
from phonetrait.core.tables.numbers import MISSING, to_numbers, without_missing
from phonetrait.core.tables.table import Table, fold, shown
from phonetrait.ingest.settings import ColumnMap
from phonetrait.ingest.translate.distinct import factorize_column

SKIP = "skip"
PERSON_ID = Column("person", TEXT, aliases=ID_NAMES[1:])
TIME = Column("time", aliases=("timestamp", "datetime"))
_TRUTHS = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False}
_NOBODY = (*MISSING, "unknown", "private", "anonymous", "restricted", "-1", "-2", "-3")
_SECONDS = {"s": 1.0, "ms": 1e-3, "min": 60.0}


def without_decimals(identities: pl.Series) -> pl.Series:
    """Take off the `.0` that whole numbers get in a table whose column also has gaps."""
    return identities.str.replace(r"^(-?[1-9]\d*|0)\.00?$", "$1")


@dataclass
class Codebook:
    """Stands in for text in staged rows: keyed hashes for identities, numbers for other text."""

    key: bytes = field(default_factory=lambda: os.urandom(32), repr=False)
    words: dict[str, int] = field(default_factory=dict)

    def hashes(self, identities: pl.Series) -> pl.Series:
        """Hash numbers and addresses, whatever their spacing; a withheld number is null."""
        text = pl.col("text")
        is_number = text.str.contains(r"^\+?[\d(][\d ()/.-]{5,}$")
        is_address = text.str.contains(r"^(?:[[:xdigit:]]{2}[:-]){5}[[:xdigit:]]{2}$")
        spelled = (
            without_decimals(identities)
            .to_frame("text")
            .select(
                pl.when(is_address)
                .then(text.str.to_lowercase().str.replace_all("-", ":"))
                .when(is_number)
                .then(text.str.replace_all(r"[ ()/.+-]", ""))
                .when(~text.str.to_lowercase().is_in(_NOBODY))
                .then(text)
            )
        )
        keyed = hashlib.blake2s(key=self.key, digest_size=8)

        def hashed(identity: bytes) -> int:
            state = keyed.copy()
            state.update(identity)
            return int.from_bytes(state.digest())

        encoded = spelled.to_series().cast(pl.Binary).to_list()
        return pl.Series([hashed(each) if each else None for each in encoded], dtype=HASH)

    def numbers(self, texts: pl.Series) -> pl.Series:
        """Give each text its position in `words`."""
        words = self.words
        positions = [text and words.setdefault(text, len(words)) for text in texts.to_list()]
        return pl.Series(positions, dtype=pl.UInt32)


def source_names(form: ColumnMap, column: Column) -> tuple[str, ...]:
    """Return the names under which a plain column is looked for."""
    return form.columns.get(column.name) or (column.name, *column.aliases)


def table_of(stream: str) -> str:
    """Name the table of the study file that describes a stream's files."""
    return f"logs.{stream}" if stream in STREAMS else f"logs.own.{stream}"


def check_map(stream: Stream, form: ColumnMap) -> None:
    """Refuse a user's column map that names a column or value that the stream lacks."""
    name, known = stream.name, ["person", "time", *stream.columns]
    for column in (*form.columns, *form.fixed):
        if column not in known:
            raise InputError(
                f"[{table_of(name)}]: {shown(column)} is no column of {name}; those are "
                f"{listing(known, most=20)}. The plain name goes on the left."
            )
    values = [value for dtype in stream.columns.values() for value in _categories(dtype)]
    for value in form.values.values():
        if value not in (*values, SKIP):
            raise InputError(
                f"[{table_of(name)}.values]: {shown(value)} is not "
                f"{listing([*values, SKIP], last='or')}.{suggestion(value, values)} "
                "Your own code goes on the left."
            )
    for what in form.unrecorded:
        if what not in (*values, *stream.optional):
            raise InputError(
                f"[{table_of(name)}]: unrecorded holds {shown(what)}; expected "
                f"{listing([*values, *stream.optional], last='or', most=20)}."
            )


def _categories(dtype: pl.DataType) -> list[str]:
    return dtype.categories.to_list() if isinstance(dtype, pl.Enum) else []


def require(table: Table, stream: str, column: Column, form: ColumnMap) -> str:
    """Find the source of a plain column, or say how to name it."""
    try:
        if column is PERSON_ID and column.name not in form.columns and (found := named_id(table)):
            _refuse_vague_ids(table, found)
            return found
        names = source_names(form, column)
        theirs = pl.exclude(r"^\(phonetrait .*$")  # A message lists the table's own columns.
        return table.find(*names) or replace(table, frame=table.frame.select(theirs)).require(
            *names
        )
    except InputError as error:
        place = table_of(stream) + ".columns" * (stream in STREAMS)
        raise InputError(
            f'{error}\nName the right column under [{place}]: {column.name} = "...".'
        ) from None


def _refuse_vague_ids(table: Table, column: str) -> None:
    """In a log, `id` more often numbers the events, and `study_id` may be everyone's."""
    if fold(column) not in map(fold, VAGUE_NAMES):
        return
    ids = table.frame[column]
    if len(ids) >= 3 and ids.is_unique().all():
        raise InputError(
            f"{table.name}: {shown(column)} differs on every row, so it may number events and "
            "not people."
        )
    others = [name for name in table.frame.columns if name != column]
    if rivals := [name for name in others if re.search(r"(?<!ss)id$", fold(name))]:
        raise InputError(
            f"{table.name}: {listing(map(shown, [column, *rivals]), last='or')} could hold the "
            "person's ID."
        )


@dataclass(frozen=True)
class Translation:
    """One chunk's way into one stream."""

    table: Table
    stream: Stream
    form: ColumnMap
    codebook: Codebook
    unknown: str | None
    """The audit reason for codes that the value map lacks; None stops at them."""

    aside: dict[str, pl.Series] = field(default_factory=dict)
    """By audit reason, the rows that `run` found to be no events."""

    def run(self, strict: bool) -> list[pl.Series]:
        """Return the stream's columns that the table has.

        With `strict`, a column that the map names must be there even if it is optional.
        """
        found: list[pl.Series] = []
        for column in self.stream.fields:
            if column.required or (strict and column.name in self.form.columns):
                source: str | None = require(self.table, self.stream.name, column, self.form)
            else:
                source = self.table.find(*source_names(self.form, column))
            if source is not None:
                found.append(self._cells(column, source).alias(column.name))
                if column.required and found[-1].has_nulls():
                    self.aside[f"no {column.name}"] = found[-1].is_null()
        if not found and self.stream.fields:
            require(self.table, self.stream.name, self.stream.fields[0], self.form)
        return found

    def _cells(self, column: Column, source: str) -> pl.Series:
        if column.dtype == NUMBER:
            return self._numbers(column, source)
        codes, values = factorize_column(self.table, source)
        if column.dtype == HASH:
            if column.form == "address" and (off := values.str.to_lowercase() == "disabled").any():
                self.aside["radio switched off"] = off.gather(codes)
            return self.codebook.hashes(values).gather(codes)
        if column.dtype == TEXT:
            return self.codebook.numbers(values).gather(codes)
        return self._coded(column, source, codes, without_missing(values))

    def _numbers(self, column: Column, source: str) -> pl.Series:
        cells = self.table.frame[source]
        if isinstance(cells.dtype, pl.Duration):
            return cells.dt.total_milliseconds() / 1000
        if column.form == "yes or no" and cells.dtype == pl.String:
            return cells.str.to_lowercase().replace_strict(_TRUTHS, default=None).cast(NUMBER)
        numbers = to_numbers(self.table, source)
        if column.form == "duration" and self.form.duration_unit != "s":
            return numbers * _SECONDS[self.form.duration_unit]
        return numbers

    def _coded(self, column: Column, source: str, codes: pl.Series, values: pl.Series) -> pl.Series:
        aside, dtype = self.aside, column.dtype
        meanings: Mapping[str, str | bool] = _TRUTHS
        if legal := _categories(dtype):
            known = {**column.spellings, **{value: value for value in legal}}
            meanings = {_code(c): value for c, value in (*known.items(), *self.form.values.items())}
        found = [value and meanings.get(_code(value)) for value in values.to_list()]
        is_unknown = values.is_not_null() & pl.Series([m is None for m in found], dtype=pl.Boolean)
        if is_unknown.any():
            rows = is_unknown.gather(codes)
            if self.unknown is None:
                raise self._unknown_code(source, rows.arg_max() or 0, legal or ["true", "false"])
            aside[self.unknown] = rows
        if SKIP in found:
            aside["skipped by the value map"] = pl.Series([m == SKIP for m in found]).gather(codes)
        return pl.Series([None if m == SKIP else m for m in found], dtype=dtype).gather(codes)

    def _unknown_code(self, source: str, row: int, legal: list[str]) -> InputError:
        return InputError(
            f"{self.table.place(row)}: {source} is {shown(self.table.text(source)[row])}; expected "
            f"{listing(legal, last='or')}.\n"
            f"Map it under [{table_of(self.stream.name)}.values] in study.toml."
        )


def _code(text: str) -> str:
    """Make spellings of one code equal: `Flight on` and `flight_on`, `1.0` and `1`, not `-1`."""
    try:
        return repr(float(text))
    except ValueError:
        return fold(text) or text
