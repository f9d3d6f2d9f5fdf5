"""What the comparison with control variables returns."""

import polars as pl

from phonetrait.core.results import Result, shareable


class Controls(Result):
    """Each model's gain over the controls, and how each control was entered."""

    increments: pl.DataFrame = shareable(people="n")
    controls: pl.DataFrame = shareable()
