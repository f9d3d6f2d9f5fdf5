"""What the comparison of sensors returns."""

import polars as pl

from phonetrait.core.results import Result, shareable


class Sensors(Result):
    """A stream has rows only if a crowd of the analysed people have a feature of its own."""

    stream_importance: pl.DataFrame = shareable(streams=("stream",))
