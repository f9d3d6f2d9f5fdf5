"""What the analysis of stability returns."""

import polars as pl

from phonetrait.core.results import Result, shareable


class Stability(Result):
    """No coefficient rests on a few people, and no count is of a few."""

    feature_reliability: pl.DataFrame = shareable(features=("feature",))
    days_curve: pl.DataFrame = shareable()
