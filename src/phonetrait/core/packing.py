"""Matrices as stored tables. One array column is far quicker than 15,000 columns."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from phonetrait.core.dataset import Floats

_VALUES_AT_ONCE = 2**19


def pack(people: Sequence[str], matrix: Floats) -> pl.DataFrame:
    """Return `person, values`."""
    values = pl.Series("values", np.ascontiguousarray(matrix))
    return pl.DataFrame([pl.Series("person", people, pl.String), values])


def matrix_of(packed: pl.DataFrame) -> Floats:
    """Return the matrix of a packed table; missing is NaN."""
    return packed["values"].to_numpy(writable=True)


def rows_at_once(table: pl.DataFrame) -> int:
    """Return how many rows to write at a time, since writing takes many times their memory."""
    widths = (kind.size for kind in table.dtypes if isinstance(kind, pl.Array))
    return max(1, _VALUES_AT_ONCE // (1 + sum(widths)))


def unpack(packed: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
    """Return `person` and one column for each name; missing is null."""
    columns = np.asfortranarray(packed["values"].to_numpy())
    values = pl.DataFrame(columns, schema=list(names), orient="row", nan_to_null=True)
    return values.insert_column(0, packed["person"])
