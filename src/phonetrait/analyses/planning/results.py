"""What planning returns."""

import polars as pl

from phonetrait.core.results import Result, shareable, whole_files


class Plan(Result):
    """Power and accuracy by sample size. Of a pilot it holds only summaries over everyone."""

    plan: pl.DataFrame = shareable()
    plan_assumptions: pl.DataFrame = shareable()
    files: pl.DataFrame = whole_files()
