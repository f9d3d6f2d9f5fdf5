"""The union, overlap and difference of spans of time, all by one sweep over their edges."""

import numpy as np
import polars as pl

from phonetrait.core.clocks import coded, person_of, time_of
from phonetrait.core.dataset import Indices


def covered(start: Indices, end: Indices, weights: Indices, at_least: int) -> Indices:
    """Return the starts and the ends of the time in which the spans' weights add up to enough."""
    times, which = np.unique(np.append(start, end), return_inverse=True)
    inside = np.bincount(which, np.append(weights, -weights)).cumsum() >= at_least
    return times[np.diff(inside, prepend=False)].reshape(-1, 2).T


def merged(spans: pl.DataFrame, *by: str) -> pl.DataFrame:
    """Join those of an owner's `start, end` (ms) that touch or overlap, and sort them."""
    spans = spans.sort(by)
    owner = spans.select(pl.struct(by).rle_id().cast(pl.Int64)).to_series().to_numpy()
    start, end = (coded(owner, spans[edge].to_physical().to_numpy()) for edge in ("start", "end"))
    start, end = covered(start, end, np.ones_like(owner), 1)
    found: pl.DataFrame = spans.select(by)[owner.searchsorted(person_of(start))]
    return found.with_columns(start=time_of(start), end=time_of(end)).cast(
        spans.select("start", "end").schema
    )
