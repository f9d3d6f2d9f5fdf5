"""What monitoring returns."""

import polars as pl

from phonetrait.core.results import Result, table, whole_files


class Monitoring(Result):
    """The state of everyone's phone and streams. All of it is personal."""

    monitor: pl.DataFrame = table()
    to_contact: pl.DataFrame = table()
    files: pl.DataFrame = whole_files()
