"""How far two sets of contacts or apps overlap."""

import polars as pl


def jaccard(rows: pl.DataFrame, key: str, side: pl.Expr) -> pl.DataFrame:
    """Return a row for each of a person's keys, with `value` 1 if it occurs on both sides.

    The mean is the Jaccard index. A person with nothing on one side gets no rows.
    """
    keys = (
        rows.select("person", key, side=side)
        .drop_nulls()
        .group_by("person", key)
        .agg(here=pl.col("side").any(), there=~pl.col("side").all())
    )
    comparable = (pl.col("here").any() & pl.col("there").any()).over("person")
    return keys.filter(comparable).select("person", value=pl.col("here") & pl.col("there"))
