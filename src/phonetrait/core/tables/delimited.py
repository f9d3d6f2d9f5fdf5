"""Delimited text to tables, a chunk at a time, with true line numbers."""

import csv
import io
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import IO, Any, TypeAlias

import polars as pl

from phonetrait.core.errors import InputError
from phonetrait.core.settings import UNSTATED, TextSettings
from phonetrait.core.tables.formulas import unescape
from phonetrait.core.tables.layout import (
    Layout,
    detect_layout,
    is_remark,
    without_blank_rows,
    without_units,
)
from phonetrait.core.tables.table import (
    MOST_CELLS,
    POINT_MAY_GROUP,
    Table,
    header_cell,
    is_unnamed,
    numbered,
)
from phonetrait.core.tables.text import CHUNK, count, text_chunks

_SHAPE = bytes.maketrans(b"0123456789", b"9" * 10)
_FEWEST_COMPARED, _COMPARED_ROWS = 20, 1000

Mend: TypeAlias = Callable[[list[str], Sequence[str]], list[str]] | None
"""Given the cells of a row that has too many, and the column names, returns the right cells."""


def read_chunks(
    stream: IO[bytes],
    name: str,
    *,
    expect: Collection[str] = (),
    saved: TextSettings = UNSTATED,
    short_rows: bool = True,
    size: int = CHUNK,
    floats: Callable[[Layout], Collection[str]] = lambda _: (),
    mend: Mend = None,
) -> Iterator[Table]:
    """Yield one or more tables of trimmed text, in which an empty cell is null.

    Args:
        stream: The file's bytes, already unpacked.
        name: The file's name, for messages.
        expect: Column names that mark the header row, if any of them is there.
        saved: The encoding and decimal mark, if the user gave them.
        short_rows: Whether a row may leave out its last cells.
        size: About how many bytes go into one table.
        floats: Picks the columns to parse straight to Float64 where a chunk allows it.
        mend: Repairs the overlong rows that a platform is known to write.
    """
    chunks = text_chunks(stream, name, size, saved.encoding)
    chunk: bytes | None = next(chunks, b"")
    layout = detect_layout(chunk or b"", name, expect=expect, decimal=saved.decimal)
    chunk, line, numeric = (chunk or b"")[layout.start :], layout.first_line, floats(layout)
    while chunk is not None:
        span = line_span(chunk, line)
        table = parse_part(
            chunk, layout, name, span, short_rows=short_rows, floats=numeric, mend=mend
        )
        chunk, line = next(chunks, None), span.stop
        yield table


def parse_part(chunk: bytes, layout: Layout, name: str, span: range, **options: Any) -> Table:
    """Do as `parse_chunk` does, and mind what only a file's first and last records may be."""
    table = parse_chunk(chunk, layout, name, span, **options)
    if not chunk.endswith(b"\n"):
        _refuse_cut_cell(chunk, layout.separator, f"{name}, line {span.stop - 1}")
    return without_units(table) if span.start == layout.first_line else table


def _refuse_cut_cell(chunk: bytes, separator: str, place: str) -> None:
    """Stop if a file ends with no line end, in a cell that is but the start of those above it."""
    lines = chunk[-(2**20) :].rsplit(b"\n", _COMPARED_ROWS)[1:]
    *above, last = (
        line.rpartition(separator.encode())[2].translate(_SHAPE) for line in lines or [b""]
    )
    is_start = all(
        b"999" in cell.replace(b".", b"") and cell.startswith(last) and cell != last
        for cell in above
    )
    if len(above) >= _FEWEST_COMPARED and last and is_start:
        raise InputError(
            f"{place}: the last cell is shorter than any above it, and no line end follows. The "
            "file may be cut short: copy or export it again or, if it is whole, add a line end."
        )


def line_span(chunk: bytes, first: int) -> range:
    """Return the numbers of a chunk's lines, of which the last may lack its end."""
    return range(first, first + count(chunk, b"\n") + (not chunk.endswith(b"\n") and bool(chunk)))


def parse_chunk(
    chunk: bytes,
    layout: Layout,
    name: str,
    span: range,
    *,
    short_rows: bool = True,
    floats: Collection[str] = (),
    mend: Mend = None,
) -> Table:
    """Parse whole records on the lines in `span`; the options are those of `read_chunks`."""
    first_line, rows = span.start, len(span)
    if rows * len(layout.columns) > min(MOST_CELLS, 4 * len(chunk) + 10**7):
        raise InputError(
            f"{name}: most lines are empty or far shorter than the header. Remove those lines."
        )
    frame = _parse_regular(chunk, layout, floats) if floats else None
    if frame is None:
        frame = _parse_regular(chunk, layout, ())
    if frame is not None and frame.height == rows and _is_whole(chunk, layout, frame, short_rows):
        lines = numbered(first_line, rows)
    else:
        frame, lines = _parse_irregular(chunk, layout, name, first_line, short_rows, mend)
    table = without_blank_rows(Table(name, _trimmed(frame, chunk), lines, decimal=layout.decimal))
    return _without_repeated_header(table)


def _parse_regular(chunk: bytes, layout: Layout, floats: Collection[str]) -> pl.DataFrame | None:
    """Parse records with standard quoting; give up on anything else."""
    padded = (f'{layout.separator} "'.encode(), b'\n "')
    if chunk.startswith(b' "') or any(count(chunk, quote) for quote in padded):
        return None
    decimal_comma = layout.decimal in POINT_MAY_GROUP and layout.separator != ","
    if floats and layout.decimal in POINT_MAY_GROUP and b"." in chunk:
        # Elsewhere a point could be a thousands mark.
        floats, decimal_comma = layout.pointed.intersection(floats), False
    number, text = pl.Float64(), pl.String()
    try:
        return pl.read_csv(
            chunk,
            has_header=False,
            separator=layout.separator,
            schema={name: number if name in floats else text for name in layout.columns},
            null_values=dict.fromkeys(floats, "NA") if floats and count(chunk, b"NA") else None,
            decimal_comma=decimal_comma,
            missing_columns="insert",
        )
    except pl.exceptions.PolarsError:
        return None


def _is_whole(chunk: bytes, layout: Layout, frame: pl.DataFrame, short_rows: bool) -> bool:
    """Tell whether the rows that end in a null have all their fields, as far as they must."""
    last = frame.to_series(frame.width - 1)
    if not last.has_nulls():
        return True
    separator, needed = layout.separator.encode(), _named_width(layout) - 1
    if short_rows:
        suspects = [chunk[chunk.rfind(b"\n") + 1 :]]
    elif b'"' not in chunk and count(chunk, separator) == frame.height * (frame.width - 1):
        suspects = []
    else:
        lines = chunk.split(b"\n")
        suspects = [lines[row] for row in last.is_null().arg_true()]
    for line in filter(bytes.strip, suspects):
        if sum(part.count(separator) for part in line.split(b'"')[::2]) < needed:
            return False
    return True


def _parse_irregular(
    chunk: bytes, layout: Layout, name: str, first_line: int, short_rows: bool, mend: Mend
) -> tuple[pl.DataFrame, pl.Series]:
    """Parse cells that span lines, loose quotes and ragged rows, or say which line is wrong."""
    width, needed = len(layout.columns), _named_width(layout)
    text = io.TextIOWrapper(io.BytesIO(chunk), encoding="utf-8", newline="\n")
    reader = csv.reader(text, delimiter=layout.separator, skipinitialspace=True, strict=True)
    cut_line = 0 if chunk.endswith(b"\n") else count(chunk, b"\n") + 1
    cells: list[str] = []
    parts, lines, line = [], [], first_line
    try:
        for row in reader:
            may_be_short = short_rows and reader.line_num != cut_line
            if mend and len(row) > width:
                row = mend(row, layout.columns)
            if len(row) != width:
                _check_width(row, 0 if may_be_short else needed, width, f"{name}, line {line}")
                row = row[:width] + [""] * (width - len(row))
            cells += row
            lines.append(line)
            line = first_line + reader.line_num
            if len(cells) > 10**6:
                parts.append(pl.Series(cells, dtype=pl.String))
                cells.clear()
    except csv.Error as error:
        raise InputError(
            f"{name}, line {line}: a quoted cell is not closed where it should be, or is too long "
            f"({error}). Check the quotes there, and that the file is complete."
        ) from None
    flat = pl.concat([*parts, pl.Series(cells, dtype=pl.String)], rechunk=True).replace("", None)
    columns = {column: flat.gather_every(width, i) for i, column in enumerate(layout.columns)}
    return pl.DataFrame(columns), pl.Series(lines, dtype=pl.Int64)


def _check_width(row: Sequence[str], least: int, most: int, place: str) -> None:
    if any(map(str.strip, row[most:])):
        raise InputError(
            f"{place} has {len(row)} cells, but the header has {most}. Put quotes around any "
            "value that holds the separator, such as a number with a decimal comma."
        )
    if len(row) < least and any(map(str.strip, row)) and not is_remark(row[0] * (len(row) == 1)):
        raise InputError(
            f"{place} has {len(row)} of the header's {least} cells. The file may be cut short: "
            "copy or export it again, or complete the line."
        )


def _named_width(layout: Layout) -> int:
    width = len(layout.columns)
    while width > 1 and is_unnamed(layout.columns[width - 1]):
        width -= 1
    return width


def _trimmed(frame: pl.DataFrame, chunk: bytes) -> pl.DataFrame:
    """Trim text cells and undo formula escapes, unless the bytes show that there is no need."""
    padded = any(mark in chunk for mark in (b" ", b"\t", b'"', b"\xc2"))
    escaped = b"'" in chunk
    if not (padded or escaped):
        return frame
    columns = frame.get_columns()
    for position, column in enumerate(columns):
        if column.dtype == pl.String:
            if padded:
                column = column.str.strip_chars()
                column = column.replace("", None) if (column == "").any() else column
            columns[position] = unescape(column) if escaped else column
    return pl.DataFrame(columns)


def _without_repeated_header(table: Table) -> Table:
    """Drop the header lines that files pasted end to end leave among the records."""
    repeated = pl.repeat(table.frame.width > 1, table.frame.height, eager=True)
    for column in map(table.frame.get_column, table.frame.columns):
        if column.dtype != pl.String:
            return table
        if not is_unnamed(column.name):
            repeated &= column.eq_missing(header_cell(column.name))
            if not repeated.any():
                return table
    return table.filter(~repeated)
