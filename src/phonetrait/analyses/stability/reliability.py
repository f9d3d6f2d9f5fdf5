"""How well each feature ranks the same people alike in two parts of their logs."""

import numpy as np
import polars as pl

from phonetrait.core.dataset import Floats
from phonetrait.core.rarity import CROWD, FEWEST, is_rare
from phonetrait.core.statistics import centred_ranks, pearson

VALUES_AT_ONCE = 1_000_000


def agreement(one: Floats, other: Floats) -> pl.DataFrame:
    """Return `n, rho`: Spearman's correlation of matching columns, among the people with both.

    It is null where it would tell of a few people, as is a count of a few.
    """
    step = max(1, VALUES_AT_ONCE // len(one))
    strips = (slice(first, first + step) for first in range(0, one.shape[1], step))
    return pl.concat(_of_strip(one[:, strip], other[:, strip]) for strip in strips)


def _of_strip(one: Floats, other: Floats) -> pl.DataFrame:
    both = np.isfinite(one) & np.isfinite(other)
    one, other, n = np.where(both, one, np.nan), np.where(both, other, np.nan), both.sum(axis=0)
    shown = (n >= FEWEST) & ~is_rare(one) & ~is_rare(other)
    # A missing value gets the mean rank, and so adds nothing to a correlation.
    rho = np.where(shown, pearson(centred_ranks(one), centred_ranks(other)), np.nan)
    table = pl.DataFrame({"n": n, "rho": rho}, nan_to_null=True)
    return table.with_columns(pl.when(~pl.col("n").is_between(1, CROWD - 1)).then("n"))
