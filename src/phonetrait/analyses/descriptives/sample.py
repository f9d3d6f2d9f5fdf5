"""Who the analysed people are, and how much of each class of behaviour they lack."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import polars as pl

from phonetrait.core.covariates import CATEGORIES
from phonetrait.core.dataset import Floats, in_class_order
from phonetrait.core.people import natural_order
from phonetrait.core.rarity import CROWD, is_few

MOST_LEVELS = 12
"""Any other column with more values holds names, such as those of households."""

POOLED, NOT_GIVEN = "(pooled)", "(not given)"
_SAMPLE = {"covariate": pl.String, "level": pl.String, "n": pl.Int64} | dict.fromkeys(
    ("share", "mean", "sd", "q1", "median", "q3"), pl.Float64
)
_MISSING = {
    "class": pl.String,
    "features": pl.Int64,
    "missing": pl.Float64,
    "people_without": pl.Int64,
}


def sample_table(
    covariates: pl.DataFrame, summarise: Callable[[Floats], pl.DataFrame]
) -> pl.DataFrame:
    """Return a row for age and for each level of each category; no table if there are none."""
    usual = [name for name in ("age", *CATEGORIES, "education") if name in covariates]
    rows: list[dict[str, Any]] = []
    for name in dict.fromkeys([*usual, *covariates.columns]):
        column = covariates[name]
        if name == "age" and column.dtype.is_numeric():
            (ages,) = summarise(column.cast(pl.Float64).to_numpy()[:, None]).to_dicts()
            rows += [{"covariate": name, **ages}] * (ages["n"] >= CROWD)
        elif name in usual or (not column.dtype.is_numeric() and column.n_unique() <= MOST_LEVELS):
            rows += [
                {"covariate": name, "level": level, "n": n, "share": n / len(column)}
                for level, n in _levels(column)
            ]
    return pl.DataFrame(rows, schema=_SAMPLE) if rows else pl.DataFrame()


def _levels(column: pl.Series) -> Iterator[tuple[str, int]]:
    """Count each level, with those of fewer than a crowd pooled.

    A pool that is still no crowd could be solved from the total, so a second cell joins it: the
    blanks, or else the smallest level. A few blanks alone tell of no value, and just get no row.
    """
    if column.dtype.is_float():
        column = column.fill_nan(None)
    counts = Counter(column.cast(pl.String).str.replace(r"\.0$", "").fill_null(NOT_GIVEN))
    order = sorted(counts, key=lambda name: (name == NOT_GIVEN, -counts[name], natural_order(name)))
    named = [name for name in order if counts[name] >= CROWD]
    pooled = [name for name in order if name not in named]
    if pooled == [NOT_GIVEN]:
        pooled = []
    if is_few(sum(counts[name] for name in pooled)) and named:
        pooled.append(named.pop())
    if set(named) - {NOT_GIVEN}:
        yield from ((name, counts[name]) for name in named)
        if pooled:
            yield POOLED, sum(counts[name] for name in pooled)


def missing_by_class(x: Floats, classes: pl.Series) -> pl.DataFrame:
    """Return each class's share of missing values, and the people who have none of its values."""
    rows = []
    for name in [*in_class_order(classes.drop_nulls()), *[None] * classes.has_nulls()]:
        gaps = np.isnan(x)[:, classes.eq_missing(name).to_numpy()]
        without = int(gaps.all(axis=1).sum())
        # If only a few people have gaps, or values, the share counts those people's.
        is_telling = is_few(gaps.any(axis=1).sum()) or is_few(len(x) - without)
        share = None if is_telling else float(gaps.mean())
        rows.append(
            (name, gaps.shape[1], share, None if is_telling or is_few(without) else without)
        )
    return pl.DataFrame(rows, schema=_MISSING, orient="row") if rows else pl.DataFrame()
