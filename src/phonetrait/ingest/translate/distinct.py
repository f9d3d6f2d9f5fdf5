"""Columns with few distinct values, handled once for each value and not for each row."""

import polars as pl

from phonetrait.core.tables.table import Table, tidied


def factorize(text: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Return each row's position among the distinct texts (null stays null), and those texts."""
    categories, runs = pl.Categories.random(), text.rle_id()
    # IDs and states come in long runs, and comparing texts is far quicker than hashing them.
    in_runs = len(text) > 0 and 8 * runs[-1] < len(text)
    firsts = text.filter(runs.ne_missing(runs.shift())) if in_runs else text
    # The categories last only as long as a column of them does.
    column = firsts.cast(pl.Categorical(categories))
    codes = column.to_physical()
    return codes.gather(runs) if in_runs else codes, categories.to_series()


def factorize_column(table: Table, column: str) -> tuple[pl.Series, pl.Series]:
    """Factorize any column as trimmed, composed text. Blank text is a null among the values."""
    cells = table.frame[column]
    codes, values = factorize(cells if cells.dtype == pl.String else table.text(column))
    return codes, tidied(values).str.normalize()
