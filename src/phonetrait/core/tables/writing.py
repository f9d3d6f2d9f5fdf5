"""Writing tables as CSV."""

from pathlib import Path
from typing import IO

import polars as pl

from phonetrait.core.tables.formulas import escape


def write_csv(frame: pl.DataFrame, target: Path | IO[bytes], *, header: bool = True) -> None:
    """Write UTF-8 CSV in which missing is an empty cell and no text can act as a formula.

    To write a table in slices, pass an open file, and `header=False` after the first slice.
    """
    names = escape(pl.Series(frame.columns, dtype=pl.String))
    safe = [_safe(column).alias(name) for column, name in zip(frame, names, strict=True)]
    pl.DataFrame(safe).write_csv(target, include_header=header)


def _safe(column: pl.Series) -> pl.Series:
    dtype = column.dtype
    if dtype.is_float():
        return column.fill_nan(None) if column.is_nan().any() else column
    if dtype in (pl.String, pl.Categorical, pl.Enum):
        return escape(column.cast(pl.String))
    return column
