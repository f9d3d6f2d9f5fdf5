"""Writing tables as CSV."""

from collections.abc import Sequence
from pathlib import Path
from typing import IO

import numpy as np
import polars as pl
from polars import selectors

from phonetrait.core.packing import rows_at_once
from phonetrait.core.tables.formulas import escape

_TEXT = selectors.string() | selectors.categorical() | selectors.enum()


def write_csv(frame: pl.DataFrame, target: Path | IO[bytes]) -> None:
    """Write UTF-8 CSV in which missing is an empty cell and no text can act as a formula."""
    names = escape(pl.Series(frame.columns, dtype=pl.String))
    safe = frame.with_columns(
        escape(column.cast(pl.String)) for column in frame.select(_TEXT).get_columns()
    )
    # One look at all numbers, since a look at each of 15,000 columns takes as long as writing them.
    numbers = frame.select(selectors.float())
    if np.isnan(numbers.to_numpy()).sum() > numbers.null_count().to_numpy().sum():
        safe = safe.fill_nan(None)
    safe.columns = names.to_list()
    safe.write_csv(target)


def write_packed(packed: pl.DataFrame, names: Sequence[str], file: IO[bytes]) -> None:
    """Write a packed matrix as `write_csv` would write it unpacked, in a third of the time."""
    file.write(",".join(_quoted(pl.Series(["person", *names]))).encode() + b"\n")
    for part in packed.iter_slices(rows_at_once(packed)):
        matrix = part["values"].to_numpy()
        cells = pl.Series(matrix.ravel(), nan_to_null=True).cast(pl.String).fill_null("")
        numbers = cells.reshape(matrix.shape).arr.join(",")
        lines = pl.DataFrame({"person": _quoted(part["person"]), "numbers": numbers})
        lines.write_csv(file, include_header=False, quote_style="never")


def _quoted(text: pl.Series) -> pl.Series:
    text = escape(text).str.replace_all('"', '""', literal=True)
    return text.str.replace(r'(?s)^.*[",\r\n].*$', '"${0}"')
