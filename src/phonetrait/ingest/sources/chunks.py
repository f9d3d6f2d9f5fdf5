"""Rows of log files in chunks: a large file is cut up, and small ones are parsed together."""

import re
import sqlite3
from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from typing import Self

import polars as pl

from phonetrait.core.errors import InputError
from phonetrait.core.tables import delimited
from phonetrait.core.tables.binary import is_binary_table
from phonetrait.core.tables.delimited import Mend
from phonetrait.core.tables.layout import Layout, detect_layout
from phonetrait.core.tables.opening import CannotOpenError, UnreadableError
from phonetrait.core.tables.reading import SUFFIXES, read_table
from phonetrait.core.tables.table import Table, fold, numbered, shown
from phonetrait.core.tables.text import MEGABYTE, text_chunks
from phonetrait.core.temporary import temporary_folder
from phonetrait.ingest.sources.files import LogFile
from phonetrait.ingest.sources.ranges import FileRange
from phonetrait.ingest.translate.times import PLAIN_NUMBER

TEXT_SUFFIXES = (".csv", ".tsv", ".txt")
TABLE_SUFFIXES = (
    *TEXT_SUFFIXES,
    *(suffix for suffix in SUFFIXES if suffix.count(".") == 1 and suffix not in TEXT_SUFFIXES),
)

CHUNK_BYTES = 16 * MEGABYTE
CHUNK_ROWS = 250_000
_SMALL_FILE = MEGABYTE // 2


@dataclass(frozen=True)
class Chunk(Table):
    """Rows of one or more files with the same columns. `lines` count on from file to file."""

    files: Sequence[LogFile] = ()
    starts: Sequence[int] = (0,)
    """For each file, what to subtract from `lines` to get its own line numbers."""

    @classmethod
    def of(cls, table: Table, file: LogFile) -> Self:
        """Wrap the rows of one file."""
        return cls(file.name, table.frame, table.lines, table.unit, table.decimal, files=(file,))

    def place(self, row: int) -> str:
        """Name a row's own file and line."""
        position = max(0, bisect_right(self.starts, self.lines[row] - 2) - 1)
        name = self.files[position].name if len(self.files) > 1 else self.name
        return f"{name}, {self.unit} {self.lines[row] - self.starts[position]}"

    def by_file(self, values: Iterable[str]) -> pl.Series:
        """Spread one value for each of `files`, such as the person in its path, over the rows."""
        positions = pl.Series(self.starts[1:], dtype=pl.Int64).search_sorted(self.lines - 1)
        return pl.Series(list(values), dtype=pl.String).gather(positions)

    def with_columns(self, **columns: pl.Expr | pl.Series) -> Self:
        """Add or replace columns; the rows keep their places."""
        return replace(self, frame=self.frame.with_columns(**columns))


def header(file: LogFile, expect: Collection[str] = (), *, sure: bool = False) -> frozenset[str]:
    """Return a table's column names, folded; nothing for a file that is no readable table.

    One that cannot be opened may hold anything, and stops us. So does a damaged one if its name
    makes it `sure` to hold logs.
    """
    if file.suffix not in TABLE_SUFFIXES:
        return frozenset()
    if (known := file.headers.get(tuple(expect))) is not None:
        return known
    try:
        if _is_binary(file):
            names = tuple(next(read_chunks([file], expect=expect)).frame.columns)
        else:
            with file.open() as stream:
                top = next(text_chunks(stream, file.name, 2**12, file.saved.encoding), b"")
            names = detect_layout(top, file.name, expect=expect).columns
    except InputError as error:
        if isinstance(error, CannotOpenError) or (sure and isinstance(error, UnreadableError)):
            raise
        return frozenset()
    return file.headers.setdefault(tuple(expect), frozenset(map(fold, names)))


def _is_binary(file: LogFile) -> bool:
    return is_binary_table(file.head(16))


def read_chunks(
    files: Sequence[LogFile],
    *,
    expect: Collection[str] = (),
    numbers: Collection[str] = (),
    mend: Mend = None,
) -> Iterator[Chunk]:
    """Yield every row of the files once. Cells of text files are trimmed text, null if empty.

    Args:
        files: Delimited text, Parquet, or any other table that `read_table` knows.
        expect: Column names that mark the header row.
        numbers: Columns to parse straight to Float64 where the text allows it, for speed.
        mend: Repairs the overlong rows that a platform is known to write.
    """
    bundles: dict[bytes, _Bundle] = {}
    for file in files:
        bundle = _add_to_bundle(file, bundles, expect) if len(files) > 1 else None
        if bundle is None:
            yield from _read_alone(file, expect, numbers, mend)
        elif bundle.size > CHUNK_BYTES:
            yield from bundle.drain(expect, numbers, mend)
    for bundle in bundles.values():
        yield from bundle.drain(expect, numbers, mend)


def _floats(layout: Layout, numbers: Collection[str]) -> list[str]:
    wanted = set(map(fold, numbers))
    return [
        name
        for position, name in enumerate(layout.columns)
        if fold(name) in wanted
        and all(
            PLAIN_NUMBER.fullmatch(row[position] or "0")
            for row in layout.sample
            if position < len(row)
        )
    ]


def _read_alone(
    file: LogFile, expect: Collection[str], numbers: Collection[str], mend: Mend
) -> Iterator[Chunk]:
    if isinstance(file, FileRange):
        yield _read_range(file, expect, numbers, mend)
    elif file.suffix == ".parquet":
        yield from _read_parquet(file)
    elif _is_binary(file):
        with file.on_disk() as path:
            yield Chunk.of(
                read_table(path, typed=False, expect=expect, saved=file.saved, footer=False), file
            )
    else:
        with file.open() as stream:
            tables = delimited.read_chunks(
                stream,
                file.name,
                expect=expect,
                saved=file.saved,
                size=CHUNK_BYTES,
                floats=lambda layout: _floats(layout, numbers),
                mend=mend,
            )
            yield from (Chunk.of(table, file) for table in tables)


def _read_range(
    file: FileRange, expect: Collection[str], numbers: Collection[str], mend: Mend
) -> Chunk:
    layout = detect_layout(file.top(), file.name, expect=expect, decimal=file.saved.decimal)
    text = file.records() if file.start else file.records()[layout.start :]
    span = delimited.line_span(text, layout.first_line + bool(file.start))
    floats = _floats(layout, numbers)
    table = delimited.parse_part(text, layout, file.name, span, floats=floats, mend=mend)
    return Chunk.of(table, file)


def _read_parquet(file: LogFile) -> Iterator[Chunk]:
    with file.on_disk() as path:
        try:
            scan = pl.scan_parquet(path, glob=False, hive_partitioning=False)
            rows = scan.select(pl.len()).collect().item()
            for start in range(0, max(rows, 1), 4 * CHUNK_ROWS):
                frame = scan.slice(start, 4 * CHUNK_ROWS).collect()
                lines = numbered(start + 1, frame.height)
                yield Chunk(file.name, frame, lines, "row", files=(file,))
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            raise InputError(
                f"{file.name} is damaged or no Parquet file ({shown(error)}). Export it again."
            ) from None


@dataclass
class _Bundle:
    """The records of small files that share a header line."""

    layout: Layout
    files: list[LogFile] = field(default_factory=list)
    bodies: list[bytes] = field(default_factory=list)
    size: int = 0

    def drain(
        self, expect: Collection[str], numbers: Collection[str], mend: Mend
    ) -> Iterator[Chunk]:
        files, bodies = self.files, self.bodies
        self.files, self.bodies, self.size = [], [], 0
        if not files:
            return
        starts = [0]
        for body in bodies[:-1]:
            starts.append(starts[-1] + body.count(b"\n"))
        floats, text = _floats(self.layout, numbers), b"".join(bodies)
        span = delimited.line_span(text, 2)
        try:
            table = delimited.parse_chunk(text, self.layout, "", span, floats=floats, mend=mend)
        except InputError:
            # One by one, the faulty file is named, or turns out to need its own layout.
            for file in files:
                yield from _read_alone(file, expect, numbers, mend)
        else:
            yield replace(Chunk.of(table, files[0]), files=files, starts=starts)


def _add_to_bundle(
    file: LogFile, bundles: dict[bytes, _Bundle], expect: Collection[str]
) -> _Bundle | None:
    """Add a small text file whose first line is its header; return None for any other."""
    if file.suffix not in TEXT_SUFFIXES or isinstance(file, FileRange):
        return None
    try:
        with file.open() as stream:
            pieces = text_chunks(stream, file.name, _SMALL_FILE, file.saved.encoding)
            text = next(pieces, b"")
            if next(pieces, None) is not None:
                return None
    except UnreadableError:
        return None  # Read alone, it is a table of another format, or its fault is named.
    names, _, body = text.partition(b"\n")
    bundle = bundles.get(names)
    if bundle is None:
        layout = detect_layout(text, file.name, expect=expect, decimal=file.saved.decimal)
        if layout.start != len(names) + 1 or not layout.sample:
            return None
        bundle = bundles[names] = _Bundle(layout)
    if body and not body.endswith(b"\n"):
        mark = bundle.layout.separator.encode()
        if body[body.rfind(b"\n") + 1 :].count(mark) < names.count(mark):
            return None  # It may be cut short.
        body += b"\n"
    bundle.files.append(file)
    bundle.bodies.append(body)
    bundle.size += len(body)
    return bundle


def database_of(name: str) -> str:
    """Name the database that one of SQLite's side files belongs to; any other name stays."""
    return re.sub(r"-(wal|shm|journal)$", "", name)


@contextmanager
def _database_uri(file: LogFile) -> Iterator[str]:
    """Android keeps the newest rows in a `-wal` file. Reading one writes beside it: use a copy."""
    recent = file.beside("-wal")
    if recent is None or not recent.head(1):
        with file.on_disk() as path:
            yield f"{path.resolve().as_uri()}?immutable=1"
        return
    with temporary_folder() as folder:
        path = folder / "copy"
        file.copy_to(path)
        recent.copy_to(path.with_name("copy-wal"))
        yield f"{path.resolve().as_uri()}?mode=ro"


@contextmanager
def open_sqlite(file: LogFile) -> Iterator[sqlite3.Connection]:
    """Open a database for reading; its faults, then or later, become messages."""
    with _database_uri(file) as uri:
        try:
            with closing(sqlite3.connect(uri, uri=True)) as database:
                database.text_factory = lambda text: text.decode(errors="replace")
                yield database
        except (sqlite3.Error, UnicodeDecodeError) as error:
            raise InputError(
                f"{file.name} cannot be read as SQLite ({error}). Copy or export it again."
            ) from None


def sqlite_tables(database: sqlite3.Connection) -> list[str]:
    """Return the names of a database's tables."""
    query = "SELECT name FROM sqlite_master WHERE type = 'table' ORDER BY name"
    return [name for (name,) in database.execute(query)]


def sqlite_chunks(database: sqlite3.Connection, file: LogFile, table: str) -> Iterator[Chunk]:
    """Yield the rows of one table. A column is text unless all its cells are numbers."""
    cursor = database.execute('SELECT * FROM "{}"'.format(table.replace('"', '""')))
    names, start = [column[0] for column in cursor.description], 1
    while rows := cursor.fetchmany(CHUNK_ROWS // 4):
        frame = pl.DataFrame(list(map(_sqlite_column, names, zip(*rows, strict=True))))
        lines = numbered(start, len(rows))
        yield Chunk(f"{file.name}, table {table}", frame, lines, "row", files=(file,))
        start += len(rows)


def _sqlite_column(name: str, cells: Sequence[object]) -> pl.Series:
    kinds = set(map(type, cells)) - {type(None)}
    if kinds and kinds <= {int, float}:
        return pl.Series(name, cells, dtype=pl.Float64 if float in kinds else pl.Int64)
    if kinds - {str}:
        cells = [_as_text(cell) for cell in cells]
    return pl.Series(name, cells, dtype=pl.String).replace("", None)


def _as_text(cell: object) -> str | None:
    if isinstance(cell, bytes):
        return cell.decode(errors="replace")
    return None if cell is None else str(cell)
