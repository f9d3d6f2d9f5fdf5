"""Finding AWARE's tables in its containers: flat files, SQLite, and rows of JSON."""

import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

import polars as pl

from phonetrait.core.errors import InputError
from phonetrait.core.grouping import grouped
from phonetrait.core.tables.table import fold
from phonetrait.core.tables.text import count
from phonetrait.ingest.readers.rewriting import RewrittenFile, blanked
from phonetrait.ingest.sources.chunks import (
    TEXT_SUFFIXES,
    Chunk,
    header,
    open_sqlite,
    read_chunks,
    sqlite_chunks,
    sqlite_tables,
)
from phonetrait.ingest.sources.files import LogFile

_KEYS = ("timestamp", "device_id")
_NAMES = tuple(map(fold, ("ssid", "bt_name", "application_name")))
_SQLITE_SUFFIXES = (".db", ".sqlite", ".sqlite3")


@dataclass(frozen=True)
class Sensor:
    """A table, known by its columns, since dump tools name files as they please."""

    telling: tuple[str, ...]
    others: tuple[str, ...] = ()
    """The further columns that are used."""

    never: tuple[str, ...] = ()
    """Columns of look-alike tables."""

    vouched_by: tuple[str, str] | None = None
    """Where plugins reuse the telling columns: a further column, or else a word in the name."""

    numbers: tuple[str, ...] = ()
    has_free_text: bool = False


_COORDINATES = ("double_latitude", "double_longitude")
_POWER = ("battery_status", "battery_level", "battery_scale", "battery_adaptor")
_TALK = ("double_convo_start", "double_convo_end", "datatype")
SENSORS = {
    "calls": Sensor(("call_type",), ("call_duration", "trace")),
    "messages": Sensor(("message_type",), ("trace",)),
    "screen": Sensor(("screen_status",)),
    "installations": Sensor(("installation_status",), ("package_name",), has_free_text=True),
    "keyboard": Sensor(
        ("current_text", "before_text"), ("package_name", "is_password"), has_free_text=True
    ),
    "applications_notifications": Sensor(
        ("package_name",),
        ("flags",),
        never=("is_system_app",),
        vouched_by=("sound", "notifications"),
        has_free_text=True,
    ),
    "applications_foreground": Sensor(
        ("package_name",),
        never=("process_importance", "error_short", "text", "sound", "current_text"),
        vouched_by=("is_system_app", "app"),
        has_free_text=True,
    ),
    "locations": Sensor(
        _COORDINATES,
        ("double_altitude", "accuracy", "label", "provider"),
        never=("double_radius", "radius", "geofence_label", "double_arrival"),
        vouched_by=("provider", "location"),
        numbers=(*_COORDINATES, "double_altitude", "accuracy"),
    ),
    "battery": Sensor(_POWER[:2], _POWER[2:], numbers=_POWER),
    "bluetooth": Sensor(
        ("bt_address", "bt_rssi"), ("label",), numbers=("bt_rssi",), has_free_text=True
    ),
    "wifi": Sensor(("bssid", "rssi"), ("label",), numbers=("rssi",), has_free_text=True),
    "sensor_wifi": Sensor(("bssid",), has_free_text=True),
    "network": Sensor(("network_type", "network_state")),
    "light": Sensor(("double_light_lux",), numbers=("double_light_lux",)),
    "plugin_google_activity_recognition": Sensor(
        ("activity_type", "activity_name"), ("activities",)
    ),
    "plugin_ios_activity_recognition": Sensor(
        ("stationary", "automotive", "walking", "running", "cycling"),
        ("label",),
        has_free_text=True,
    ),
    "plugin_ios_pedometer": Sensor(
        ("number_of_steps",), ("end_timestamp",), numbers=("number_of_steps", "end_timestamp")
    ),
    "plugin_studentlife_audio": Sensor(_TALK, numbers=_TALK, has_free_text=True),
    "health_kit_sleep": Sensor(
        ("timestamp_start", "timestamp_end"),
        ("type", "value"),
        never=("unit",),
        vouched_by=("sleep", "sleep"),
        has_free_text=True,
    ),
    "aware_device": Sensor(("brand",), ("manufacturer",), has_free_text=True),
    "timezone": Sensor(("timezone",)),
}
"""A table is the first of these that fits it."""

_COLUMNS = (*_KEYS, "data", *(name for sensor in SENSORS.values() for name in sensor.telling))


@dataclass
class SensorTables:
    """Where each sensor's rows are."""

    files: dict[str, list[LogFile]] = field(default_factory=dict)
    tables: dict[str, list[tuple[LogFile, str]]] = field(default_factory=dict)
    """Databases, each with the name of a table in it."""

    @classmethod
    def of(cls, files: Sequence[LogFile]) -> "SensorTables":
        """Look at the columns of each file and database table."""
        export = cls()
        for file in files:
            if file.suffix in _SQLITE_SUFFIXES:
                for sensor, table in _database_sensors(file):
                    export.tables.setdefault(sensor, []).append((file, table))
            elif found := _file_sensor(file):
                export.files.setdefault(found, []).append(file)
        return export

    @property
    def sensors(self) -> set[str]:
        """The sensors that have a table."""
        return {*self.files, *self.tables}

    @property
    def used(self) -> set[LogFile]:
        """The files that hold one."""
        databases = {file for tables in self.tables.values() for file, _ in tables}
        return databases.union(*self.files.values())

    def sources(self, name: str) -> tuple[list[LogFile], dict[str, list[str]]]:
        """Return the files that hold a sensor's rows, and its tables by the databases' names."""
        tables = self.tables.get(name, [])
        files = [*self.files.get(name, ()), *dict.fromkeys(file for file, _ in tables)]
        by_file = grouped(tables, lambda pair: pair[0].name)
        return files, {file: [table for _, table in pairs] for file, pairs in by_file.items()}


def sensor_chunks(
    name: str, files: Sequence[LogFile], tables: Mapping[str, Sequence[str]]
) -> Iterator[Chunk]:
    """Yield a sensor's rows, from some of its `sources`, in flat columns under AWARE's names."""
    sensor = SENSORS[name]
    for chunk in _raw_chunks(sensor, files, tables):
        if chunk.frame.height:
            yield _flat(chunk, (*sensor.telling, *sensor.others))


def _raw_chunks(
    sensor: Sensor, files: Sequence[LogFile], tables: Mapping[str, Sequence[str]]
) -> Iterator[Chunk]:
    rewrite = _with_any_text if sensor.has_free_text else _with_doubled_quotes
    flat = [RewrittenFile.of(file, rewrite) for file in files if file.name not in tables]
    yield from read_chunks(
        flat, expect=_COLUMNS, numbers=("timestamp", *sensor.numbers), mend=_mended
    )
    for file in files:
        for table in tables.get(file.name, ()):
            with open_sqlite(file) as database:
                yield from sqlite_chunks(database, file, table)


def _sensor(name: str, columns: Collection[str]) -> str | None:
    """Tell a table's sensor from its folded column names."""
    for found, sensor in SENSORS.items():
        fits = all(fold(column) in columns for column in sensor.telling)
        if fits and sensor.vouched_by:
            further, word = sensor.vouched_by
            fits = fold(further) in columns or word in name.lower()
        if fits and not any(fold(column) in columns for column in sensor.never):
            # Analysts add a `timezone` column to any table.
            return None if found == "timezone" and found not in fold(name) else found
    return None


def _with_json_keys(columns: frozenset[str], rows: Iterable[Chunk]) -> frozenset[str]:
    """Return the columns of an AWARE table, those inside `data` included; else nothing."""
    if not columns.issuperset(map(fold, _KEYS)):
        return frozenset()
    for chunk in islice(rows, "data" in columns):
        for text in chunk.text(chunk.require("data")).head(20):
            columns = columns.union(map(fold, _json_object(text) or ()))
    return columns


def _is_named_like_a_table(file: LogFile) -> bool:
    """Such a file must not pass as unused if it is damaged. An empty table may be dumped empty."""
    name = file.stem.lower().removeprefix("phone_").removesuffix("_raw")
    return name in (*SENSORS, "communication", "applications") and bool(file.head(1).strip())


def _file_sensor(file: LogFile) -> str | None:
    readable = RewrittenFile.of(file, _with_any_text)
    columns = header(readable, _COLUMNS)
    if not columns and file.suffix in TEXT_SUFFIXES and _is_named_like_a_table(file):
        next(read_chunks([readable]), None)  # Says what is wrong with it.
    columns = _with_json_keys(columns, read_chunks([readable], expect=_COLUMNS, mend=_mended))
    if file.stem.lower() in SENSORS and columns - {"id"} == set(map(fold, (*_KEYS, "data"))):
        return file.stem.lower()  # A JSON table with no row to tell its keys.
    return _sensor(file.name, columns)


def _database_sensors(file: LogFile) -> list[tuple[str, str]]:
    if not (file.head(16).startswith(b"SQLite format 3") or _is_named_like_a_table(file)):
        return []
    found = []
    with open_sqlite(file) as database:
        for table in sqlite_tables(database):
            names = database.execute("SELECT name FROM pragma_table_info(?)", (table,))
            columns = frozenset(fold(name) for (name,) in names)
            columns = _with_json_keys(columns, sqlite_chunks(database, file, table))
            if sensor := _sensor(table, columns):
                found.append((sensor, table))
    return found


def _flat(chunk: Chunk, wanted: Sequence[str]) -> Chunk:
    """Give the wanted columns their own names, unpacking JSON; an absent one is null."""
    data = chunk.find("data")
    if data and not chunk.find(wanted[0]):
        chunk = chunk.with_columns(**_unpacked(chunk, data, wanted).to_dict())
    found = {name: chunk.find(name) for name in (*_KEYS, *wanted)}
    columns = [
        (chunk.frame[source] if source else pl.lit(None, pl.String)).alias(name)
        for name, source in found.items()
    ]
    return replace(chunk, frame=pl.select(columns))


def _unpacked(chunk: Chunk, column: str, keys: Sequence[str]) -> pl.DataFrame:
    texts = chunk.text(column)
    try:
        rows = texts.str.json_decode(pl.Struct(dict.fromkeys(keys, pl.String))).struct.unnest()
    except pl.exceptions.PolarsError:
        row = next((i for i, text in enumerate(texts) if text and not _json_object(text)), 0)
        raise InputError(
            f"{chunk.place(row)}: {column} is not a JSON object of plain values. The row may be "
            "cut short: export the table again."
        ) from None
    return rows.select(pl.all().replace("", None))


def _json_object(text: str | None) -> dict[str, object] | None:
    try:
        value = json.loads(text or "")
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


_CELL = rb'(?:"(?:[^"]|"")*+"|[^",;\t]*+)'
_STANDARD_LINE = re.compile(rb"%b(?:[,;\t]%b)*+\r?" % (_CELL, _CELL))
_BARE_ACTIVITIES = re.compile(
    rb',\[(?:"(?:unknown|stationary|running|walking|automotive|cycling)",?)+\]'
)
"""The iOS client leaves this list unquoted. The flags beside it say the same."""


def _mended(cells: list[str], columns: Sequence[str]) -> list[str]:
    """The iOS client quotes nothing, so a comma in a name splits its cell."""
    names = list(map(fold, columns))
    for place, name in enumerate(names):
        if name in _NAMES:
            end = place + 1 + len(cells) - len(columns)
            return [*cells[:place], ",".join(cells[place:end]), *cells[end:]]
    # Only ahead of all text is the device's ID sure to be in its own cell.
    device = fold("device_id")
    return blanked(cells, columns, names.index(device)) if device in names[:3] else cells


def _with_doubled_quotes(lines: bytes) -> bytes:
    """MySQL dumps put a backslash before a quote. A line that is standard CSV is left alone."""
    if not count(lines, b'\\"'):
        return lines
    return b"\n".join(
        line
        if b'\\"' not in line or _STANDARD_LINE.fullmatch(line)
        else b"\\".join(part.replace(b'\\"', b'""') for part in line.split(b"\\\\"))
        for line in lines.split(b"\n")
    )


def _with_any_text(lines: bytes) -> bytes:
    """Names of apps and devices come in mixed encodings, and none of them is used."""
    if not lines.isascii() and b"\0" not in lines:
        lines = lines.decode(errors="replace").encode()
    if count(lines, b',["'):
        lines = _BARE_ACTIVITIES.sub(b",", lines)
    return _with_doubled_quotes(lines)
