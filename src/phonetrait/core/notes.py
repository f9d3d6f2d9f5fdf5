"""The table in which a step tells readers of the report what it left out or changed, and why."""

from collections.abc import Iterable

import polars as pl


def notes_table(topic: str, notes: Iterable[str]) -> pl.DataFrame:
    """Return `topic, note`, with a row for each note."""
    schema = {"topic": pl.String, "note": pl.String}
    return pl.DataFrame([(topic, note) for note in notes], schema=schema, orient="row")
