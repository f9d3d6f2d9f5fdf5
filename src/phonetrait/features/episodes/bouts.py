"""Bouts of a state that lasts from its row on, and the time that overlapping spells cover."""

import numpy as np
import polars as pl

from phonetrait.core import spans
from phonetrait.core.clocks import person_of
from phonetrait.core.dataset import Indices
from phonetrait.core.units import SECOND
from phonetrait.features.batch import Batch
from phonetrait.features.days import integers, time_codes


def _milliseconds(duration: pl.Series) -> Indices:
    """An unknown duration is -1."""
    return integers((duration * SECOND).round().cast(pl.Int64).fill_null(-1))


def bouts(rows: pl.DataFrame, state: str, stream: str, batch: Batch) -> pl.DataFrame:
    """Join a stream's successive rows of one state, and give each bout its `duration` in seconds.

    A row lasts until the next, unless an outage or a boot lies between them, or its own `duration`
    ends sooner. A bout whose end was not seen runs to its last row, and has not `ended`.
    """
    start = time_codes(rows)
    following = np.append(start[1:], np.iinfo(np.intp).max)[: len(start)]
    ended = np.ones(len(start), np.bool_)
    ended[batch.stretches(rows, stream)[1:] - 1] = False
    end = np.where(ended, following, start)
    if "duration" in rows.columns and rows["duration"].count():
        stated = _milliseconds(rows["duration"])
        end = np.where(stated >= 0, np.minimum(start + stated, following), end)
        ended = ended | (stated >= 0)
    # A row that another replaces at once would only split a bout in two.
    kept = np.flatnonzero(start != following)
    start, end, kind = start[kept], end[kept], integers(rows[state])[kept]
    opens = np.ones(len(kept) + 1, np.bool_)
    opens[1:-1] = (start[1:] != end[:-1]) | (kind[1:] != kind[:-1])
    bounds = np.flatnonzero(opens)
    first, last = bounds[:-1], bounds[1:] - 1
    found: pl.DataFrame = rows.select("person", "time", "local", state)[kept[first]]
    found = found.with_columns(
        duration=(end[last] - start[first]) / SECOND, ended=ended[kept[last]]
    )
    return found.with_columns(pl.when(pl.col("ended") | (pl.col("duration") > 0)).then("duration"))


def covered(rows: pl.DataFrame, batch: Batch, *, but: pl.Series | None = None) -> pl.DataFrame:
    """Merge spells that touch or overlap, and leave out the time of those that `but` marks."""
    start = time_codes(rows)
    weight = np.ones(len(start), np.intp)
    if but is not None:
        weight[but.to_numpy()] = -len(start)  # It outweighs all the others together.
    start, end = spans.covered(start, start + _milliseconds(rows["duration"]), weight, 1)
    return pl.DataFrame(
        {
            "person": batch.get("people")["person"].gather(person_of(start)),
            **batch.clocks.dated(start, rows),
            "duration": (end - start) / SECOND,
        }
    )
