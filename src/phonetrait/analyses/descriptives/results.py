"""What the descriptive statistics return."""

import polars as pl

from phonetrait.core.results import Result, shareable, table


class Descriptives(Result):
    """Summaries, which withhold any number that would give one person's value away."""

    sample: pl.DataFrame = shareable(people="n")
    missing_by_class: pl.DataFrame = shareable(classes=("class",))
    trait_summary: pl.DataFrame = shareable(people="n")
    feature_summary: pl.DataFrame = shareable(features=("feature",))
    densities: pl.DataFrame = shareable(features=("name",))
    correlations: pl.DataFrame = shareable(features=("first", "second"))
    extremes: pl.DataFrame = table()
