"""Writing tables as CSV."""

from pathlib import Path
from typing import IO

import numpy as np
import polars as pl
from polars import selectors

from phonetrait.core.tables.formulas import escape

_TEXT = selectors.string() | selectors.categorical() | selectors.enum()


def write_csv(frame: pl.DataFrame, target: Path | IO[bytes], *, header: bool = True) -> None:
    """Write UTF-8 CSV in which missing is an empty cell and no text can act as a formula.

    To write a table in slices, pass an open file, and `header=False` after the first slice.
    """
    names = escape(pl.Series(frame.columns, dtype=pl.String))
    safe = frame.with_columns(
        escape(column.cast(pl.String)) for column in frame.select(_TEXT).get_columns()
    )
    # One look at all numbers, since a look at each of 15,000 columns takes as long as writing them.
    numbers = frame.select(selectors.float())
    if np.isnan(numbers.to_numpy()).sum() > numbers.null_count().to_numpy().sum():
        safe = safe.fill_nan(None)
    safe.columns = names.to_list()
    safe.write_csv(target, include_header=header)
