"""How long a silence at the end of a log may last before it is an outage.

A log's spans end with its last day. So the rule behind them is asked about the days to come.
"""

from bisect import bisect_left
from collections.abc import Iterable

import numpy as np
import polars as pl

from phonetrait.core.clocks import Integers
from phonetrait.ingest.clean import silences
from phonetrait.ingest.clean.quarters import QUARTER, QUARTERS, Flags

_MOST_DAYS = 365


def active_quarters(streams: Iterable[pl.DataFrame]) -> dict[int, Flags]:
    """Mark for each person, by their position, the quarter hours of each day that have events."""
    marks: dict[int, list[Integers]] = {}
    for rows in filter(len, streams):
        person = rows["person"].to_physical().to_numpy()
        quarter = rows["local"].to_physical().to_numpy() // QUARTER
        starts = np.flatnonzero(np.append(True, person[1:] != person[:-1]))
        for one, own in zip(person[starts].tolist(), np.split(quarter, starts[1:]), strict=True):
            marks.setdefault(one, []).append(own)
    found = {}
    for one, parts in marks.items():
        quarter = np.concatenate(parts)
        quarter -= quarter.min() // QUARTERS * QUARTERS
        found[one] = np.zeros((quarter.max() // QUARTERS + 1, QUARTERS), np.bool_)
        found[one].ravel()[quarter] = True
    return found


def patience(active: Flags, *, dense: bool) -> int | None:
    """Return the fewest further empty days that are an outage; None if no year of them is."""

    def is_outage(days: int) -> bool:
        longer = np.concatenate([active, np.zeros((days, QUARTERS), np.bool_)])
        vouched = np.asarray(longer.any(axis=1))
        found = silences.days_off(longer, vouched) if dense else silences.stops(longer)
        return any(stop == len(longer) for _, stop in found)

    days = 1 if is_outage(1) else bisect_left(range(_MOST_DAYS + 1), True, lo=2, key=is_outage)
    return days if days <= _MOST_DAYS else None
