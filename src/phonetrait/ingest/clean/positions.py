"""Fixes that are no place where the person was: relative positions, and spikes."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from numpy.typing import NDArray

from phonetrait.core.notes import shareable_note
from phonetrait.core.sphere import arc_metres, unit_vectors
from phonetrait.core.units import HOUR, MINUTE
from phonetrait.ingest.clean.audit import Ledger

RELATIVE = "position relative to an unknown place"

_OPEN_SEA = 3.0
"""Degrees around (0, 0) in which there is no land."""

_ORIGIN = 0.5
"""Degrees around (0, 0) in which not even a logger that claims true latitudes is believed."""

_LONG_STEP = 1000.0
_FAST = 100.0
"""m/s: faster than any train. Nobody goes somewhere and straight back at this speed."""

_IMPOSSIBLE = 400.0
"""m/s: faster than an airliner with the jet stream behind it."""

_GIVE_LATITUDE = (
    "Some positions lie around (0, 0), so they count from a reference point and give no true "
    "distances. They were set aside. To use them, give reference_latitude under [logs]."
)
_LATITUDE, _LONGITUDE = pl.col("latitude"), pl.col("longitude")


def _around_zero(degrees: float) -> pl.Expr:
    return (_LATITUDE.abs() < degrees) & (_LONGITUDE.abs() < degrees)


def absolute(
    stream: str, fixes: pl.DataFrame, reference: float | None, ledger: Ledger
) -> pl.DataFrame:
    """Put relative positions, which are the reference point less the fix, at their latitude.

    A person's fixes are relative if most lie in the open sea around (0, 0).
    """
    at_sea = fixes.select(_around_zero(_OPEN_SEA)).to_series()
    if not at_sea.any():
        return fixes
    claims = pl.Series([one.claims_latitude for one in ledger.people]).gather(fixes["person"])
    at_sea &= ~claims | fixes.select(_around_zero(_ORIGIN)).to_series()
    mostly = pl.col("at_sea").mean().over("person") > 0.5
    is_relative = fixes.with_columns(at_sea=at_sea).select(mostly).to_series()
    if reference is None:
        if is_relative.any():
            ledger.remarks.append(shareable_note("relative_fixes", _GIVE_LATITUDE).about(stream))
        return ledger.drop(stream, fixes, RELATIVE, is_relative | at_sea)
    # With no longitude for the reference point, true and relative positions make no one track.
    is_true = ~at_sea & ((fixes["latitude"] - reference).abs() < _OPEN_SEA)
    other_kind = (is_relative & is_true) | (~is_relative & at_sea)
    fixes = fixes.with_columns(
        latitude=pl.when(is_relative).then(reference - _LATITUDE).otherwise(_LATITUDE)
    )
    return ledger.drop(stream, fixes, "true and relative positions mixed", other_kind)


def spikes(fixes: pl.DataFrame) -> pl.Series:
    """Mark fixes that leap away and back faster than anyone travels. A flight does not return."""
    person, time = fixes["person"].to_numpy(), fixes["time"].to_numpy()
    latitude, longitude = fixes["latitude"].to_numpy(), fixes["longitude"].to_numpy()

    def metres(one: NDArray[np.intp], other: NDArray[np.intp]) -> NDArray[np.float64]:
        here, there = (unit_vectors(latitude[rows], longitude[rows]) for rows in (one, other))
        return arc_metres(np.square(here - there).sum(axis=1))

    # Step i leads from fix i to fix i + 1. No step of 1 km is shorter than 0.006 degrees both ways.
    moved = (np.abs(np.diff(latitude)) > 0.006) | (np.abs(np.diff(longitude)) > 0.006)
    steps = np.flatnonzero(moved & (person[1:] == person[:-1]))
    length = metres(steps, steps + 1)
    steps, length = steps[length > _LONG_STEP], length[length > _LONG_STEP]
    speed = length / np.maximum(time[steps + 1] - time[steps], 1) * 1000

    excursions: list[tuple[int, int, int]] = []
    for span in (1, 2, 3):
        out, back = steps[:-span], steps[span:]
        slower, faster = np.sort([speed[:-span], speed[span:]], axis=0)
        away = time[back] - time[out + 1]
        brief = (away <= HOUR) & ((slower > _FAST) | (faster > _IMPOSSIBLE))
        unreal = brief | ((away <= 24 * HOUR) & (slower > _IMPOSSIBLE))
        returns = metres(out, back + 1) < np.minimum(length[:-span], length[span:]) / 2
        found = unreal & returns & (person[out] == person[back])
        excursions += zip((back - out)[found], out[found], back[found], strict=True)
    marked, used = _shortest_first(excursions, len(time))
    for start, end in _stray_ends(steps[(speed > _IMPOSSIBLE) & ~used[steps]], person, time):
        marked[start:end] = True
    return pl.Series(marked)


def _shortest_first(
    excursions: list[tuple[int, int, int]], count: int
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Give each step to one excursion: the good fixes between two spikes look like a third."""
    marked, used = np.zeros(count, np.bool_), np.zeros(count, np.bool_)
    for _, out, back in sorted(excursions):
        if not (used[out] or used[back]):
            marked[out + 1 : back + 1] = used[out : back + 1] = True
    return marked, used


def _stray_ends(
    leaps: NDArray[np.intp], person: NDArray[np.uint32], time: NDArray[np.int64]
) -> Iterator[tuple[int, int]]:
    """Yield the few fixes that a leap cuts off at the start or end of a person's record."""
    firsts = np.searchsorted(person, person[leaps])
    ends = np.searchsorted(person, person[leaps], side="right")
    for first, cut, end in zip(firsts, leaps + 1, ends, strict=True):
        start, stop = (first, cut) if cut - first < end - cut else (cut, end)
        if 2 * (stop - start) < end - first and time[stop - 1] - time[start] <= 5 * MINUTE:
            yield start, stop
