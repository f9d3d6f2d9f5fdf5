"""A table together with where each of its rows came from."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, Self, TypeAlias

import polars as pl

from phonetrait.core.errors import InputError, listing, printable, suggestion
from phonetrait.core.grouping import grouped
from phonetrait.core.notes import Note

MOST_COLUMNS = 100_000
MOST_ROWS = 5_000_000
MOST_CELLS = 250_000_000

Decimal: TypeAlias = Literal["point", "comma", "semicolons", "unstated"]
"""What settles a column such as 1.234 or 1,234: the user's word, or else the separator."""

POINT_MAY_GROUP = ("comma", "semicolons")

_REPEAT = re.compile(r"(.+) \(again in column \d+\)", re.DOTALL)
_NOT_A_LETTER = re.compile(r"[\W_]+")


def fold(name: str) -> str:
    """Reduce a name or label to its letters and digits, so that spellings compare equal."""
    return _NOT_A_LETTER.sub("", unicodedata.normalize("NFKC", name).casefold())


def shown(value: object) -> str:
    """Quote a user's value for a message: one short line with no control characters."""
    text = printable(str(value)[:61])
    return f'"{text}"' if len(text) <= 60 else f'"{text[:57]}..."'


@dataclass(frozen=True)
class Table:
    """Cells, and what a message needs to point at one of them."""

    name: str
    frame: pl.DataFrame
    lines: pl.Series
    """For each row, its line in the file or its row in the sheet, counted from 1."""

    unit: str = "line"
    decimal: Decimal = "unstated"
    labels: Mapping[str, Mapping[float, str]] = field(default_factory=dict)
    """By column, the label of each numeric code, as SPSS files hold them."""

    questions: Mapping[str, str] = field(default_factory=dict)
    """By column, the variable label of an SPSS file."""

    notes: tuple[Note, ...] = ()

    @cached_property
    def _by_folded_name(self) -> dict[str, list[str]]:
        return grouped(self.frame.columns, fold)

    @cached_property
    def _repeated(self) -> set[str]:
        return repeated_names(self.frame.columns)

    def refuse_repeated(self, *columns: str) -> None:
        """Stop if the header gives the name of any of these columns to another one too."""
        refuse_repeated(columns, self._repeated, self.name)

    def find(self, *names: str) -> str | None:
        """Return the column with the first of these names, whatever its case and spacing."""
        for name in names:
            found = self._by_folded_name.get(fold(name), [])
            self.refuse_repeated(*([name] if name in found else found))
            if name in found:
                return name
            if len(found) > 1:
                raise InputError(
                    f"{self.name}: {listing(map(shown, found))} could each be the column "
                    f"{shown(name)}. Rename or remove all but one."
                )
            if found:
                return found[0]
        return None

    def require(self, *names: str) -> str:
        """Return what `find` finds, or stop with the columns that the table does have."""
        column = self.find(*names)
        if column is None:
            columns = self.frame.columns
            hint = suggestion(names[0], columns) or f" It has {listing(map(shown, columns))}."
            raise InputError(f"{self.name} has no column {shown(names[0])}.{hint}")
        return column

    def place(self, row: int) -> str:
        """Name a row for a message: `calls.csv, line 12`."""
        return f"{self.name}, {self.unit} {self.lines[row]}"

    def text(self, column: str) -> pl.Series:
        """Return a column as text; a whole number has no decimals, and blank is null."""
        values = self.frame.get_column(column)
        if values.dtype.is_float():
            return values.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
        if values.dtype.is_nested() or values.dtype in (pl.Object, pl.Binary, pl.Duration):
            raise InputError(
                f"{self.name}: the column {shown(column)} holds {values.dtype} values; "
                "expected numbers or text."
            )
        return tidied(values.cast(pl.String))

    def filter(self, keep: pl.Series) -> Self:
        """Keep the rows that are marked true."""
        if keep.all(ignore_nulls=False):
            return self
        return replace(self, frame=self.frame.filter(keep), lines=self.lines.filter(keep))

    def noting(self, note: Note) -> Self:
        """Add a remark on how the table was read."""
        return replace(self, notes=(*self.notes, note))


def tidied(text: pl.Series) -> pl.Series:
    """Trim text and make its no-break spaces plain ones; blank is null."""
    return text.str.strip_chars().str.replace_all("\u00a0", " ", literal=True).replace("", None)


def numbered(first: int, rows: int) -> pl.Series:
    """Return the line numbers of rows that follow each other."""
    return pl.int_range(first, first + rows, dtype=pl.Int64, eager=True)


def check_size(name: str, rows: int, columns: int) -> None:
    """Refuse a table that is past the stated limits."""
    sizes = (
        (columns, MOST_COLUMNS, "columns"),
        (rows, MOST_ROWS, "rows"),
        (rows * columns, MOST_CELLS, "cells"),
    )
    for size, most, what in sizes:
        if size > most:
            raise InputError(f"{name} has more than {most:,} {what}, the limit for a table.")


def column_names(header: Iterable[str], place: str) -> tuple[str, ...]:
    """Trim a header's names, and name the blank and the repeated ones by position."""
    names: dict[str, None] = {}
    for position, cell in enumerate(header):
        name = unicodedata.normalize("NFC", cell.replace("\u00a0", " ").strip())
        name = name or unnamed(position)
        while name in names:
            name = f"{name} (again in column {position + 1})"
        names[name] = None
    check_size(place, 0, len(names))
    return tuple(names)


def header_cell(column: str) -> str:
    """Return a column's name as the header has it, even if it is there more than once."""
    return again[1] if column.endswith(")") and (again := _REPEAT.fullmatch(column)) else column


def repeated_names(columns: Iterable[str]) -> set[str]:
    """Return the names that the header has more than once."""
    return {name for column in columns if (name := header_cell(column)) != column}


def refuse_repeated(used: Iterable[str], repeated: Collection[str], where: str) -> None:
    """Stop at a used column whose name is repeated: either one could be meant."""
    for name in map(header_cell, used) if repeated else ():
        if name in repeated:
            raise InputError(
                f"{where}: more than one column is called {shown(name)}. "
                "Give each column a name of its own, in one header row."
            )


def unnamed(position: int) -> str:
    """Return the name of a column whose header cell is blank."""
    return f"(column {position + 1})"


def is_unnamed(column: str) -> bool:
    """Tell whether a column's header cell was blank."""
    return re.fullmatch(r"\(column \d+\)", column) is not None
