"""What a report is made of. Blocks hold plain text only, which the template escapes.

To refer to a section, table, figure or feature, put its title or meaning in “quotation marks”.
The page makes that a link.
"""

from collections import UserDict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from itertools import product
from typing import Any, ClassVar, TypeAlias

import polars as pl
import polars.selectors as cs

from phonetrait.report import words

Row: TypeAlias = Mapping[str, Any]
Writer: TypeAlias = Callable[[Any], str]

LONG_TABLE = 16
"""A supporting table with more rows than this starts folded."""

_IN_PEOPLES_UNITS = (words.amount, words.measured)


@dataclass(frozen=True)
class Text:
    """A paragraph. Its `role` is `plain`, `lead`, `warning`, `heading` or `note`."""

    text: str
    role: str = "plain"
    kind: ClassVar[str] = "text"


@dataclass(frozen=True)
class Items:
    """A list whose items may each start with a few words in bold."""

    items: Sequence[tuple[str, str]]
    role: str = "plain"
    anchors: Sequence[str] = ()
    """For each item, the name by which a `Link` leads to it."""

    kind: ClassVar[str] = "items"


@dataclass(frozen=True)
class Link:
    """Words that lead to an item's anchor, or to `figure-NAME`."""

    text: str
    anchor: str


@dataclass(frozen=True)
class Sentences:
    """A list of findings. Each starts in bold, and goes on in words and links."""

    items: Sequence[tuple[str, Sequence[str | Link]]]
    kind: ClassVar[str] = "sentences"


@dataclass(frozen=True)
class ReportColumn:
    """A table's column: its header, and how a row becomes its cell."""

    header: str
    cell: Callable[[Row], str]
    style: str = "number"
    rounded: bool = False
    """Whether its numbers may be one person's own, so that a download adds no digits."""


@dataclass(frozen=True)
class ReportTable:
    """A numbered table. `source` names the CSV file that holds all its values."""

    title: str
    columns: Sequence[ReportColumn]
    rows: Sequence[Sequence[str]]
    strong: Sequence[bool]
    groups: Sequence[str]
    """For each row, the heading of its group of rows; empty if the table has no groups."""

    note: str
    source: str
    folded: bool
    data: pl.DataFrame = field(default_factory=pl.DataFrame, compare=False)
    """The values behind the cells, for download."""

    kind: ClassVar[str] = "table"


@dataclass(frozen=True)
class Drawing:
    """One picture in each format, with its size in inches."""

    svg: bytes
    pdf: bytes
    width: float
    height: float
    png: bytes = b""


DRAWN: ContextVar[dict[bytes, Drawing]] = ContextVar("drawn")
"""The pictures of one command by what they show, since `run` writes its report twice."""


@dataclass(frozen=True)
class Figure:
    """A numbered figure, saved as `figures/NAME.svg` and `.pdf`."""

    name: str
    title: str
    note: str
    source: str
    drawing: Drawing
    data: pl.DataFrame = field(default_factory=pl.DataFrame, compare=False)
    """The rows of the findings that were drawn, for download."""

    kind: ClassVar[str] = "figure"


@dataclass(frozen=True)
class Search:
    """A table too long to show, which the page's script searches and pages."""

    first_page: ReportTable
    rows: Sequence[Sequence[str]]
    kind: ClassVar[str] = "search"


Block: TypeAlias = Text | Items | Sentences | ReportTable | Figure | Search


def label(header: str, name: str, write: Writer = str, style: str = "label") -> ReportColumn:
    """Make a column of words; the styles `prose` and `code` are for long ones."""
    return ReportColumn(
        header, lambda row: words.MISSING if row[name] is None else write(row[name]), style
    )


def number(header: str, name: str, write: Writer = words.decimal) -> ReportColumn:
    """Make a column of numbers."""
    return ReportColumn(header, lambda row: write(row[name]), rounded=write in _IN_PEOPLES_UNITS)


def span(header: str, low: str, high: str, write: Writer = words.decimal) -> ReportColumn:
    """Make a column of intervals."""

    def cell(row: Row) -> str:
        ends = write(row[low]), write(row[high])
        return words.MISSING if words.MISSING in ends else f"[{ends[0]}, {ends[1]}]"

    return ReportColumn(header, cell, rounded=write in _IN_PEOPLES_UNITS)


TRAIT = label("Trait", "target", words.trait)
MODEL = label("Model", "model", words.model)
MEASURE = label("Measure", "measure", lambda name: words.sentence_case(words.measure(name)))
FEATURE_CLASS = ReportColumn(
    "Class",
    lambda row: words.behaviour(row["class"]) + (", day/night" if row.get("day_night") else ""),
    "label",
)
PEOPLE = number("n", "n", words.count)
HOLM_P = number("Holm p", "p_holm", words.p_value)


def table(
    title: str,
    data: pl.DataFrame | Iterable[Row],
    columns: Sequence[ReportColumn],
    *,
    note: str = "",
    source: str = "",
    by: ReportColumn | None = None,
    strong: str | None = None,
    fold_over: int | None = LONG_TABLE,
) -> ReportTable:
    """Write out a table. `by` heads groups of rows; those where `strong` is true are bold."""
    records = list(data.iter_rows(named=True) if isinstance(data, pl.DataFrame) else data)
    return ReportTable(
        title=title,
        columns=columns,
        rows=[[column.cell(record) for column in columns] for record in records],
        strong=[bool(strong and record[strong]) for record in records],
        groups=[by.cell(record) if by else "" for record in records],
        note=note,
        source=source,
        folded=fold_over is not None and len(records) > fold_over,
        data=_values(records, [by, *columns] if by else columns),
    )


class _Watched(UserDict[str, Any]):
    """A row that remembers which of its fields were read."""

    def __init__(self, row: Row) -> None:
        self.data, self.read = dict(row), list[str]()

    def __getitem__(self, name: str) -> Any:
        value = self.data[name]
        self.read.append(name)
        return value


def _values(records: Sequence[Row], columns: Sequence[ReportColumn]) -> pl.DataFrame:
    """Keep only the fields that some cell was written from."""
    rounded: dict[str, bool] = {}
    for column, record in product(columns, records):
        column.cell(row := _Watched(record))
        rounded |= {name: rounded.get(name) or column.rounded for name in row.read}
    values = pl.DataFrame({name: [r.get(name) for r in records] for name in rounded}, strict=False)
    coarse = cs.by_name([name for name in rounded if rounded[name]]) & cs.float()
    # As `words.amount` rounds: to three figures, or to a whole number from 100 up.
    return values.with_columns(
        pl.when(coarse.abs() < 100).then(coarse.round_sig_figs(3)).otherwise(coarse.round())
    )
