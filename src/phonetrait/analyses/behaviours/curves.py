"""Effect curves: a trait's mean in each fifth of a feature, which no model can turn around."""

import numpy as np
import polars as pl

from phonetrait.core.dataset import Floats
from phonetrait.core.rarity import DOMINANT, FEWEST, is_rare
from phonetrait.core.statistics import centred_ranks

PARTS = 5


def effect_curve(x: Floats, y: Floats) -> pl.DataFrame:
    """Return `value, mean, people`: each part's median feature, rounded, and its mean score.

    There are fewer parts, or none, where one would tell of a few people.
    """
    both = np.isfinite(x) & np.isfinite(y)
    x, y = x[both], y[both]
    ranks, squares = centred_ranks(x[:, None])[:, 0] + 0.5, (y - y.mean()) ** 2
    rows = []
    for count in range(PARTS, 1, -1) if squares.max() <= DOMINANT * squares.sum() else ():
        labels = (ranks * count).astype(int)
        parts = [labels == label for label in np.unique(labels)]
        if len(parts) > 1 and all(p.sum() >= FEWEST and not is_rare(y[p, None])[0] for p in parts):
            rows = [(float(f"{np.median(x[p]):.3g}"), y[p].mean(), p.sum()) for p in parts]
            break
    schema = {"value": pl.Float64, "mean": pl.Float64, "people": pl.Int64}
    return pl.DataFrame(rows, schema, orient="row")
