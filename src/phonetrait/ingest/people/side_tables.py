"""The small tables beside the logs: people, zones over time, devices and audio features."""

import datetime as dt
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import polars as pl

from phonetrait.core.covariates import USUAL_CODES, coded_numbers, read_covariate, usual_names
from phonetrait.core.errors import InputError
from phonetrait.core.settings import UNSTATED, TextSettings
from phonetrait.core.streams import AUDIO_ATTRIBUTES
from phonetrait.core.tables.ids import ID_NAMES, named_id
from phonetrait.core.tables.numbers import to_numbers, without_missing
from phonetrait.core.tables.reading import read_table
from phonetrait.core.tables.table import Table, fold, header_cell, is_unnamed, repeated_names, shown
from phonetrait.core.units import DAY, MINUTE
from phonetrait.ingest.clean.ordering import changes
from phonetrait.ingest.clean.zones import instant
from phonetrait.ingest.settings import (
    ColumnMap,
    DateOrder,
    LogSettings,
    SourceSettings,
    chosen_zone,
    zone_name,
)
from phonetrait.ingest.translate.columns import TIME, source_names
from phonetrait.ingest.translate.times import EARLIEST, LATEST, parse_times

PEOPLE_COLUMNS = ("person", "timezone", "start", "end", "os", "friends")
_ZONE_NAMES = ("timezone", "zone", "tz")
_IDENTIFYING = re.compile(r"(first|last|full|sur)?name|e?mail(address)?|phone(number)?|address")
_ZONE_IN_TEXT = re.compile(r"[A-Z][A-Za-z]+(?:/[A-Za-z0-9_+-]+)+|^(?:GMT|UTC)(?:[+-][\d:]+)?")
_NEGATIVE_CODES = [code for code in USUAL_CODES if code < 0]
_EPOCH = dt.datetime(1970, 1, 1)


@dataclass
class SideTables:
    """What the tables say, by the IDs that they use."""

    missing: tuple[str, ...] = ()
    """Codes for no answer in the people tables."""

    people: dict[str, dict[str, Any]] = field(default_factory=dict)
    moves: dict[str, list[tuple[int, str]]] = field(default_factory=dict)

    addresses: pl.DataFrame | None = None
    """`address, person`."""

    audio: pl.DataFrame | None = None
    """`track`, perhaps `artist`, and audio attributes; one row a song."""

    @classmethod
    def of(cls, settings: LogSettings) -> "SideTables":
        """Read the tables that the settings name."""
        tables = cls(settings.missing)
        if settings.people:
            tables.add_people(read_side_table(settings.people, PEOPLE_COLUMNS, settings), settings)
        if settings.timezones:
            table = read_side_table(settings.timezones, ("person", "time", "timezone"), settings)
            tables.add_moves(table, settings)
        if settings.bluetooth_addresses:
            table = read_side_table(settings.bluetooth_addresses, ("person", "address"), settings)
            owners = _owners(table, table.require("address", "device", "mac", "bt_address"))
            addresses = {
                key.replace("-", ":") if len(key) == 17 else key: owner
                for key, owner in owners.items()
            }
            tables.addresses = pl.DataFrame(
                {"address": list(addresses), "person": list(addresses.values())},
                schema={"address": pl.String, "person": pl.String},
            )
        if settings.audio_features:
            tables.add_audio(read_side_table(settings.audio_features, AUDIO_ATTRIBUTES, settings))
        return tables

    @property
    def has_zones(self) -> bool:
        """Whether the zone of anyone is given here."""
        return bool(self.moves) or any("timezone" in facts for facts in self.people.values())

    def add_people(self, table: Table, source: SourceSettings, prefix: str = "") -> None:
        """Take a people table. What an earlier table said of a person stands."""
        ids = id_column(table)
        columns = _people_columns(table, ids, source, self.missing)
        seen: dict[str, dict[str, Any]] = {}
        for row, person in enumerate(filled(table, ids)):
            facts = {name: cells[row] for name, cells in columns.items() if cells[row] is not None}
            if seen.setdefault(person, facts) != facts:
                raise InputError(
                    f"{table.place(row)}: {shown(person)} already has a row that says something "
                    "else. Keep one row a person; journeys go in a table of zones over time."
                )
            if facts.get("start", dt.date.min) > facts.get("end", dt.date.max):
                raise InputError(f"{table.place(row)}: start is after end. Correct the dates.")
            self.people[prefix + person] = facts | self.people.get(prefix + person, {})

    def add_moves(self, table: Table, source: SourceSettings, prefix: str = "") -> None:
        """Take a table of zones over time."""
        ids = pl.Series(filled(table, id_column(table)), dtype=pl.String)
        names = ("time", "timestamp", "from", "start", "date")
        form = ColumnMap(columns={"time": names}, time_format=source.time_format)
        for person, time, zone in zone_rows(table, ids, form, source.date_order, lenient=False):
            self.moves.setdefault(prefix + person, []).append((time, zone))

    def add_audio(self, table: Table) -> None:
        """Take a table of audio features, unless there is one. Namesakes are left out."""
        if self.audio is not None:
            return
        names = ("track", "track_name", "name", "title", "song")
        first = table.frame.columns[0]
        track = table.find(*names) or (first if is_unnamed(first) else table.require(*names))
        songs = {"track": table.text(track).str.normalize()}
        if artist := table.find("artist", "artist_name"):
            songs["artist"] = table.text(artist).str.normalize()
        attributes = {}
        for name in AUDIO_ATTRIBUTES:
            if column := table.find(name):
                truth = table.text(column).str.to_lowercase().replace({"true": "1", "false": "0"})
                cells = replace(table, frame=truth.to_frame())
                attributes[name] = to_numbers(cells, column)
        if not attributes:
            table.require(*AUDIO_ATTRIBUTES)
        distinct = pl.DataFrame(songs | attributes).unique(maintain_order=True)
        self.audio = distinct.unique(list(songs), keep="none", maintain_order=True)


def read_side_table(path: Path, expect: tuple[str, ...], saved: TextSettings = UNSTATED) -> Table:
    """Read a table that the settings name, as text."""
    return read_table(path, typed=False, expect=expect, saved=saved)


def id_column(table: Table) -> str:
    """Return the column of IDs."""
    return named_id(table) or table.require(*ID_NAMES)


def filled(table: Table, column: str) -> list[str]:
    """Return a column as text; stop at an empty cell."""
    text = table.text(column)
    if text.has_nulls():
        row = text.is_null().arg_max() or 0
        raise InputError(f"{table.place(row)}: {column} is empty. Fill it in or remove the row.")
    return text.str.normalize().to_list()


def _people_columns(
    table: Table, id_column: str, source: SourceSettings, missing: tuple[str, ...]
) -> dict[str, list[Any]]:
    columns: dict[str, list[Any]] = {}
    zone = table.find(*_ZONE_NAMES)
    days = {table.find(name, f"{name}_date"): name for name in ("start", "end")}
    usual, repeated = usual_names(table.frame.columns), repeated_names(table.frame.columns)
    table.refuse_repeated(*usual, *filter(None, map(table.find, PEOPLE_COLUMNS)))
    for column in table.frame.columns:
        name = fold(column)
        if column == zone:
            texts = without_missing(table.text(column))
            columns["timezone"] = [
                text and _zone(table, row, text) for row, text in enumerate(texts)
            ]
        elif column in days:
            columns[days[column]] = _dates(table, column, source)
        elif name == "friends":
            columns[name] = coded_numbers(table, column, missing, _NEGATIVE_CODES, "logs").to_list()
        elif name == "os":
            columns[name] = without_missing(table.text(column)).str.to_lowercase().to_list()
        elif column in usual:
            values = read_covariate(table, column, missing, "logs", is_age=usual[column] == "age")
            columns[usual[column]] = values.to_list()
        elif not (
            column == id_column
            or is_unnamed(column)
            or _IDENTIFYING.fullmatch(name)
            or header_cell(column) in repeated
        ):
            columns[column] = read_covariate(table, column, missing, "logs").to_list()
    return columns


def _dates(table: Table, column: str, source: SourceSettings) -> list[dt.date | None]:
    form = ColumnMap(time_format=source.time_format)
    times = parse_times(table, column, form, source.date_order, dates=True)
    written = times["time"]
    if "offset" in times.columns:
        written += times["offset"].cast(pl.Int64).fill_null(0) * MINUTE
    check_range(table, column, written)
    return (written // DAY).cast(pl.Date).to_list()


def check_range(table: Table, column: str, times: pl.Series) -> None:
    """Stop at a time that no log can have."""
    if (outside := (times < EARLIEST) | (times >= LATEST)).any():
        row = outside.arg_max() or 0
        raise InputError(
            f"{table.place(row)}: {column} is {shown(table.text(column)[row])}; expected a date "
            "from 2000 to 2099."
        )


def _zone(table: Table, row: int, text: str) -> str:
    try:
        return chosen_zone(text)
    except ValueError as error:
        raise InputError(f"{table.place(row)}: {error}") from None


def _zone_within(text: str) -> str | None:
    for candidate in (*_ZONE_IN_TEXT.findall(text), text):
        try:
            return zone_name(candidate)
        except ValueError:
            continue
    return None


def zone_rows(
    table: Table, ids: pl.Series, form: ColumnMap, order: DateOrder, *, lenient: bool
) -> Iterator[tuple[str, int, str]]:
    """Yield each change of zone: the ID, the instant and the zone.

    A wall-clock time is read in the zone that it leads to. With `lenient`, the zone may lie inside
    other text, and rows with no zone or time are passed over.
    """
    time = table.require(*source_names(form, TIME))
    column = table.require(*form.columns.get("timezone", _ZONE_NAMES))
    texts, times = table.text(column), parse_times(table, time, form, order, dates=True)
    if lenient:
        zones = {text: _zone_within(text) for text in texts.drop_nulls().unique()}
    else:
        filled(table, time)
        check_range(table, time, times["time"])
        zones = {text: _zone(table, row, text) for row, text in enumerate(filled(table, column))}
    rows = (
        times.select(
            id=ids,
            time="time",
            zone=texts.replace_strict(zones, default=None, return_dtype=pl.String),
            wall=pl.col("wall").fill_null(False) if "wall" in times.columns else False,
        )
        .drop_nulls()
        .filter(pl.col("time").is_between(EARLIEST, LATEST))
        .sort("id", "time", "zone")
        .filter(changes("id", "zone"))
    )
    for person, moment, zone, is_wall in rows.iter_rows():
        if is_wall:
            moment = instant(_EPOCH + dt.timedelta(milliseconds=moment), zone)
        yield person, moment, zone


def _owners(table: Table, column: str) -> dict[str, str]:
    """Map each device to its person. A cell may list several devices, with `;` between them."""
    names = [name for name in ID_NAMES if name != "SERIAL"]  # Beside a device, it is the phone's.
    people = filled(table, table.require(*names, "label", "SERIAL"))
    owners: dict[str, str] = {}
    for row, (cell, person) in enumerate(zip(table.text(column), people, strict=True)):
        for device in filter(None, map(str.strip, (cell or "").split(";"))):
            key = device.lower() if re.fullmatch(r"[0-9A-Fa-f:-]{17,}", device) else device
            if owners.setdefault(key, person) != person:
                raise InputError(
                    f"{table.place(row)}: {shown(device)} is given to both {shown(owners[key])} "
                    f"and {shown(person)}. Give each device to one person."
                )
    return owners


def device_owners(table: Table) -> dict[str, str]:
    """Map each device ID, in folded case, to its person."""
    owners = _owners(table, table.require("device", "device_id"))
    return {device.casefold(): person for device, person in owners.items()}
