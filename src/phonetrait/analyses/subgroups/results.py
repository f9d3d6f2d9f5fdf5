"""What the analysis of subgroups returns."""

import polars as pl

from phonetrait.core.coarsening import rounded_subgroups
from phonetrait.core.results import Result, shareable


class Subgroups(Result):
    """Accuracy in each subgroup that is large enough to report."""

    subgroups: pl.DataFrame = shareable(people="n", coarsen=rounded_subgroups)
