"""A table together with where each of its rows came from."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, Self, TypeAlias

import polars as pl

from phonetrait.core.errors import InputError, listing, suggestion

MOST_COLUMNS = 100_000
MOST_ROWS = 5_000_000
MOST_CELLS = 250_000_000

Decimal: TypeAlias = Literal["point", "comma", "unseen", "unsure"]
"""The decimal mark that a table's first rows show. With none in sight it is `unseen`, or
`unsure` when semicolons or mixed marks suggest that a point may separate thousands."""

_NOT_A_LETTER = re.compile(r"[\W_]+")


def fold(name: str) -> str:
    """Reduce a name or label to its letters and digits, so that spellings compare equal."""
    return _NOT_A_LETTER.sub("", unicodedata.normalize("NFKC", name).casefold())


def shown(value: object) -> str:
    """Quote a user's value for a message: one short line with no control characters."""
    text = "".join(char if char.isprintable() else " " for char in str(value)[:61])
    return f'"{text}"' if len(text) <= 60 else f'"{text[:57]}..."'


@dataclass(frozen=True)
class Table:
    """Cells, and what a message needs to point at one of them."""

    name: str
    frame: pl.DataFrame
    lines: pl.Series
    """For each row, its line in the file or its row in the sheet, counted from 1."""

    unit: str = "line"
    decimal: Decimal = "unseen"
    labels: Mapping[str, Mapping[float, str]] = field(default_factory=dict)
    """By column, the label of each numeric code, as SPSS files hold them."""

    notes: tuple[str, ...] = ()

    @cached_property
    def _by_folded_name(self) -> dict[str, list[str]]:
        columns: dict[str, list[str]] = {}
        for column in self.frame.columns:
            columns.setdefault(fold(column), []).append(column)
        return columns

    def find(self, *names: str) -> str | None:
        """Return the column with the first of these names, whatever its case and spacing."""
        for name in names:
            found = self._by_folded_name.get(fold(name), [])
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
        return values.cast(pl.String).str.strip_chars().replace("", None)

    def filter(self, keep: pl.Series) -> Self:
        """Keep the rows that are marked true."""
        if keep.all(ignore_nulls=False):
            return self
        return replace(self, frame=self.frame.filter(keep), lines=self.lines.filter(keep))

    def noting(self, note: str) -> Self:
        """Add a remark on how the table was read."""
        return replace(self, notes=(*self.notes, note))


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
    """Trim a header's names, name the blank ones by position, and refuse repeated ones."""
    names = tuple(
        unicodedata.normalize("NFC", name.strip()) or unnamed(position)
        for position, name in enumerate(header)
    )
    check_size(place, 0, len(names))
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(
            f"{place}: more than one column is called {listing(map(shown, repeated))}. "
            "Give each column a name of its own, in one header row."
        )
    return names


def unnamed(position: int) -> str:
    """Return the name of a column whose header cell is blank."""
    return f"(column {position + 1})"


def is_unnamed(column: str) -> bool:
    """Tell whether a column's header cell was blank."""
    return re.fullmatch(r"\(column \d+\)", column) is not None
