"""What cross-validation returns."""

import polars as pl

from phonetrait.core.coarsening import fold_quantiles
from phonetrait.core.results import Result, shareable, table


class Evaluation(Result):
    """Every model's held-out predictions and scores."""

    performance: pl.DataFrame = shareable(people="n")
    # Sums over folds, with the seed, can be solved for each person's score.
    folds: pl.DataFrame = shareable(only_as="fold_quantiles", coarsen=fold_quantiles)
    predictions: pl.DataFrame = table()
    within_between: pl.DataFrame = shareable(people="n")
    comparisons: pl.DataFrame = shareable()
    target_labels: pl.DataFrame = shareable()
    """What 0 and 1 stand for. Only here is it known that enough people have each."""

    protocol: pl.DataFrame = shareable()
