"""Numbers as people write them."""

import math
import re
from collections.abc import Iterable

import polars as pl

from phonetrait.core.errors import InputError
from phonetrait.core.tables.table import Decimal, Table, shown

MISSING = (
    *("", ".", "-", "--", "na", "n/a", "n.a.", "nan", "null", "none", "missing", "<na>", "\\n"),
    *("#n/a", "#null!", "#div/0!", "#num!", "#nv"),
)
"""Lower-case spellings of a missing number."""

_EXPONENT = r"(?:[eE][+-]?[0-9]+)?"
_WITH_POINT = rf"^[+-]?(?:[1-9][0-9]{{0,2}}(?:,[0-9]{{3}})+|[0-9]*)(?:\.[0-9]*)?{_EXPONENT}$"
_WITH_COMMA = rf"^[+-]?(?:[1-9][0-9]{{0,2}}(?:\.[0-9]{{3}})+|[0-9]*)(?:,[0-9]+)?{_EXPONENT}$"
_SPACED = r"^[+-]?[1-9][0-9]{0,2}(?:[ '’][0-9]{3})+(?:[.,][0-9]+)?$"
_FITS_POINT, _FITS_COMMA = re.compile(_WITH_POINT).match, re.compile(_WITH_COMMA).match


def decimal_mark(cells: Iterable[str], *, semicolons: bool = False) -> Decimal:
    """Tell the decimal mark from the cells that can be read in only one way."""
    marked = [cell for cell in cells if ("." in cell or "," in cell) and cell[-1].isdigit()]
    point = any(_FITS_POINT(cell) and not _FITS_COMMA(cell) for cell in marked)
    comma = any("," in cell and _FITS_COMMA(cell) and not _FITS_POINT(cell) for cell in marked)
    if point != comma:
        return "point" if point else "comma"
    return "unsure" if semicolons or comma else "unseen"


def to_numbers(table: Table, column: str, advice: str = "") -> pl.Series:
    """Return a column as finite Float64 or null; stop at the first cell that is no number."""
    values = table.frame.get_column(column)
    if values.dtype.is_numeric() or values.dtype in (pl.Boolean, pl.Null):
        return _finite(values.cast(pl.Float64))
    text = values if values.dtype == pl.String else table.text(column)
    numbers = text.cast(pl.Float64, strict=False)
    may_group = table.decimal in ("comma", "unsure") and text.str.contains(".", literal=True).any()
    if may_group or numbers.null_count() > text.null_count():
        plain = _plain_spelling(table, column, text)
        numbers = plain.cast(pl.Float64, strict=False)
        unread = (numbers.is_null() & plain.is_not_null()).arg_true()
        if len(unread):
            raise InputError(
                f"{table.place(unread[0])}: {column} is {shown(text[unread[0]])}; expected a "
                f"number. {advice or 'Correct the cell or leave it empty.'}"
            )
    return _finite(numbers)


def without_missing(text: pl.Series) -> pl.Series:
    """Turn every spelling of a missing value into null."""
    return text.set(text.str.to_lowercase().is_in(MISSING).fill_null(False), None)


def _finite(numbers: pl.Series) -> pl.Series:
    if math.isfinite(numbers.sum()):
        return numbers
    return numbers.set(~numbers.is_finite().fill_null(True), None)


def _plain_spelling(table: Table, column: str, text: pl.Series) -> pl.Series:
    """Respell numbers with ASCII digits, a decimal point and no thousands marks."""
    text = text.str.normalize("NFKC").str.strip_chars().str.replace("−", "-", literal=True)
    text = without_missing(text)
    text = text.str.replace_all("[ '’]", "").zip_with(text.str.contains(_SPACED), text)
    point, comma = text.str.contains(_WITH_POINT), text.str.contains(_WITH_COMMA)
    if _has_decimal_comma(table, column, text, point, comma):
        bare = text.str.replace_all(".", "", literal=True)
        return bare.str.replace(",", ".", literal=True).zip_with(comma, text)
    return text.str.replace_all(",", "", literal=True).zip_with(point, text)


def _has_decimal_comma(
    table: Table, column: str, text: pl.Series, point: pl.Series, comma: pl.Series
) -> bool:
    """Decide by the column's own cells, then by the rest of the table; never by a guess."""
    only_point, only_comma = (point & ~comma).arg_true(), (comma & ~point).arg_true()
    if len(only_point) and len(only_comma):
        earlier, later = sorted((only_point[0], only_comma[0]))
        raise InputError(
            f"{table.place(later)}: {column} is {shown(text[later])}, but {table.unit} "
            f"{table.lines[earlier]} has {shown(text[earlier])}. Use one decimal mark throughout."
        )
    if len(only_point) or len(only_comma):
        return bool(len(only_comma))
    marks = "[.,]" if table.decimal == "unsure" else ","
    either = (point & comma & text.str.contains(marks)).arg_true()
    if len(either) and table.decimal in ("unseen", "unsure"):
        raise InputError(
            f"{table.place(either[0])}: {column} is {shown(text[either[0]])}, and the mark could "
            "set off decimals or thousands. Save the file with commas between columns, decimal "
            "points and no thousands marks."
        )
    return table.decimal == "comma"
