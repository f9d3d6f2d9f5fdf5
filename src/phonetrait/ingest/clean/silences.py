"""Whether a silence is an outage, judged by one person's own logs.

The rules are those of "Observed time" in docs/reference/logs.md. Each function takes `active`,
which has a row for each day and marks the quarter hours in which something was logged.
"""

import math
from collections.abc import Iterator

import numpy as np

from phonetrait.core.clocks import Integers
from phonetrait.core.dataset import Floats
from phonetrait.ingest.clean.quarters import QUARTERS, Flags, days_with, runs

_HOUR = QUARTERS // 24

SHORTEST_OUTAGE = 3 * _HOUR
SHORTEST_STOP = 3
"""Days. A sparse stream may well rest for a weekend."""

_WEEK = 7
_NIGHT = (np.arange(QUARTERS) - 22 * _HOUR) % QUARTERS < 12 * _HOUR


def _surprise(busy: Integers, days: int | Integers) -> Floats:
    """Return -ln of the chance that a quarter hour is silent, if it is busy on so many days."""
    with np.errstate(divide="ignore"):
        return -np.log1p(-busy / days)


def _longest_first(silent: Flags) -> list[tuple[int, int]]:
    begin, stop = runs(silent)
    return sorted(zip(begin.tolist(), stop.tolist(), strict=True), key=lambda run: run[0] - run[1])


def days_off(active: Flags, vouched: Flags) -> Iterator[tuple[int, int]]:
    """Find the runs of days without dense data, except those of a person who is just quiet.

    `vouched` marks the days on which something else shows that the phone was on.
    """
    busy, days = active.sum(axis=0), len(active)
    empty = ~days_with(active)
    found = _longest_first(empty)
    for begin, stop in found:
        rest = days - (stop - begin)
        # With nothing to vouch for them, empty days must also be a habit.
        bearable = 8 if vouched[begin:stop].any() else 3 if len(found) >= 3 else 0
        if (~empty).sum() < _WEEK or (stop - begin) * _surprise(busy, rest).sum() >= bearable:
            yield begin, stop
            days = rest


def stops(active: Flags) -> Iterator[tuple[int, int]]:
    """Find the runs of days in which a sparse stream is silent for too long to be chance.

    If the k busy days fell at random among all n, a given gap would be at least g days long with
    probability C(n - g, k) / C(n, k). There are k + 1 gaps to choose from, but only one in which a
    logger stops for good. Days are counted and not events, because events come in bursts; but less
    is asked of the days where each is busy at many hours.
    """
    empty = ~days_with(active)
    days, busy = len(empty), int((~empty).sum())
    for begin, stop in _longest_first(empty):
        if stop - begin < SHORTEST_STOP:
            return
        rest = days - (stop - begin)
        tries = 1 if stop == len(empty) else busy + 1
        chance = tries * math.comb(rest, busy) / math.comb(days, busy)
        if chance < 0.002 or (
            chance < 0.05
            and busy >= SHORTEST_STOP
            and (stop - begin) * _surprise(active.sum(axis=0), rest + 1).sum() > 25
        ):
            yield begin, stop
            days = rest


def outages(active: Flags, observed: Flags, expected: Flags | None) -> Iterator[slice]:
    """Find the implausible silences in observed quarters, as slices of the flattened days.

    `expected` marks the quarters in which rows can be expected. Without it, only a log that
    usually runs round the clock has outages.
    """
    silent = observed & ~active
    begin, stop = runs(silent)
    doubtful = stop - begin >= _beyond_clockwork(silent, observed)
    if expected is not None:
        doubtful |= _surprising(active, expected & observed, begin, stop)
    doubtful &= stop - begin >= SHORTEST_OUTAGE
    if doubtful.any():
        doubtful[doubtful] = ~_are_habits(silent, observed, begin[doubtful], stop[doubtful])
    for first, end in zip(begin[doubtful].tolist(), stop[doubtful].tolist(), strict=True):
        follows_row = first > 0 and active.ravel()[first - 1]
        yield slice(first + (_pause(active) if follows_row else 0), end)


def _pause(active: Flags) -> int:
    """Return the quarters until the next row is usually due, within an hour: no outage yet."""
    steps = np.diff(np.flatnonzero(active))
    return min(int(np.median(steps)), _HOUR) - 1 if len(steps) else 0


def _beyond_clockwork(silent: Flags, observed: Flags) -> float:
    """Return the quarters from which a silence is too long for a log that never rests for long."""
    days = silent[observed.all(axis=1)]
    if not len(days):
        return math.inf
    awake = np.maximum.accumulate(np.where(days, -1, np.arange(QUARTERS)), axis=1)
    longest = np.sort((np.arange(QUARTERS) - awake).max(axis=1))
    usual = 1 + int(longest[len(days) // 4])
    return 3 * usual if usual <= 2 * _HOUR else math.inf


def _surprising(active: Flags, expected: Flags, begin: Integers, stop: Integers) -> Flags:
    """Mark the silences that are unlikely at their time of day, even for this person's bursts."""
    # A quarter hour that is always busy is in no silence.
    days = expected.sum(axis=0)
    busy = np.minimum((active & expected).sum(axis=0), np.maximum(days - 1, 0))
    so_far = np.append(0, np.cumsum(_surprise(busy, np.maximum(days, 1)) * expected))
    surprise = so_far[stop] - so_far[begin]
    # Even with an outage on every day, the silence of this rank is an ordinary one.
    rank = 3 * int(days_with(expected).sum()) // 2
    ordinary = np.sort(surprise)[-rank - 1] if rank < len(surprise) else 0
    return np.asarray(surprise > 6 + 2 * ordinary)


def _are_habits(silent: Flags, observed: Flags, begin: Integers, stop: Integers) -> Flags:
    """Mark the hours that are mostly silent on half the other days or, at night, on a fifth."""
    marks = (silent, observed, np.tile(_NIGHT, len(silent)))
    quiet, seen, night = (np.append(0, np.cumsum(flags)) for flags in marks)
    length = (stop - begin)[:, None]
    first = (begin % QUARTERS)[:, None] + np.arange(0, silent.size, QUARTERS)
    end = np.minimum(first + length, silent.size)
    others = (first != begin[:, None]) & (seen[end] - seen[first] == length)
    alike = (others & (quiet[end] - quiet[first] >= 3 / 4 * length)).sum(axis=1)
    at_night = night[stop] - night[begin] >= 3 / 4 * (stop - begin)
    return np.asarray(alike >= np.maximum(2, others.sum(axis=1) / np.where(at_night, 5, 2)))
