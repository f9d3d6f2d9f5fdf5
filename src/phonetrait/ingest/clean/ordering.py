"""Sorting events and finding those that repeat."""

import numpy as np
import polars as pl

from phonetrait.core.clocks import Integers, coded
from phonetrait.core.stream_declaration import HASH


def changes(*columns: str) -> pl.Expr:
    """Mark the rows that differ in any of these columns from the row before."""
    return pl.any_horizontal(pl.col(columns).ne_missing(pl.col(columns).shift()))


def event_keys(events: pl.DataFrame) -> Integers:
    """Return numbers that sort events by person and time."""
    return coded(events["person"].to_numpy(), events["time"].to_numpy())


def sorted_events(events: pl.DataFrame) -> tuple[pl.DataFrame, pl.Series]:
    """Sort by person, time and content; also mark each row that equals the one before it.

    Only rows that share a person and a time are compared by content, which halves the time of
    polars' sort. Hashes come last, so that their key orders no rows that differ in anything else.
    """
    key = event_keys(events)
    order = None
    if (key[1:] < key[:-1]).any():
        order = np.argsort(key)
        key = key[order]
    repeats = np.zeros(len(key), np.bool_)
    tied = np.zeros(len(key), np.bool_)
    tied[1:] = key[1:] == key[:-1]
    if tied.any():
        tied[:-1] |= tied[1:]
        places = np.flatnonzero(tied)
        order = np.arange(len(key)) if order is None else order
        content = [cells for cells in events.drop("person", "time") if cells.count()]
        content.sort(key=lambda cells: cells.dtype == HASH)
        rows = order[places]
        ties = pl.DataFrame(
            [pl.Series("time", key[places]), *(cells.gather(rows) for cells in content)]
        )
        # The stable sort is the quicker one on rows that are nearly in order.
        within = ties.select(pl.arg_sort_by(ties.columns, maintain_order=True)).to_series()
        order[places] = rows[within.to_numpy()]
        same = pl.all_horizontal(pl.all().eq_missing(pl.all().shift()))
        repeats[places] = ties[within].select(same).to_series().to_numpy()
    return events if order is None else events[order], pl.Series(repeats)
