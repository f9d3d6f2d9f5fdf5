"""The paper's score S = accuracy / baseline - 1, with its uncertainty."""

import polars as pl

from phonetrait.core.statistics import TAIL, corrected_t

IMPROVEMENT = (pl.col("accuracy").mean() / pl.col("baseline").mean() - 1).alias("improvement")
"""A ratio of means: the ratios of single small splits are biased upwards, or undefined."""

SCORES = (pl.col("accuracy").mean(), pl.col("baseline").mean(), IMPROVEMENT)


def estimate(
    splits: pl.DataFrame, *, folds: int, units: int, tail: float = TAIL
) -> dict[str, float]:
    """Summarise the `accuracy` and `baseline` of splits, with an interval and one-sided p.

    `units` counts the people or groups. With fewer than `folds`, each was left out once.
    """
    scores: dict[str, float] = splits.select(SCORES).row(0, named=True)
    gains = (splits["accuracy"] - splits["baseline"]).to_numpy()
    test = corrected_t(gains, 1 / (min(folds, units) - 1), units=units, tail=tail)
    baseline = scores["baseline"]
    return scores | {
        "improvement_low": max(test.low, -baseline) / baseline,
        "improvement_high": min(test.high, 1 - baseline) / baseline,
        "p": test.p,
    }
