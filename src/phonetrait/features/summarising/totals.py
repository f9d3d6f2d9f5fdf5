"""The lists that statistics are taken over: each group's values, or its totals by day or by key.

Each function returns ascending lists, end to end, and where each starts. There is one for each
group, and a last one that stands for every group without rows.
"""

from typing import TypeAlias

import numpy as np

from phonetrait.core.dataset import Floats, Indices
from phonetrait.core.kernels import bare_kernel, kernel
from phonetrait.core.units import HOUR, SECOND
from phonetrait.features.summarising.grouping import Amounts, GroupedRows
from phonetrait.features.windows import Window

Lists: TypeAlias = tuple[Floats, Indices]

_SHORT_LIST = 100


def of_rows(rows: Amounts, window: Window) -> Lists:
    """List the values in the window, in the order that they have."""
    values, starts = np.empty(len(rows.value)), np.zeros(len(rows.starts) + 1, np.intp)
    _keep_window(rows, window.mask, values, starts)
    starts[-1] = starts[-2]
    return values, starts


def by_day(groups: GroupedRows, window: Window, rows: Amounts) -> Lists:
    """List the total of `rows` on each whole day of the window, zeros included."""
    days = groups.events.days
    ranks = days.ranks(window, whole=True)
    first, last = ranks[days.starts[groups.person]], ranks[days.starts[groups.person + 1]]
    # Two days of zeros stand for all the days of a group with no rows.
    starts = np.cumsum(np.concatenate([[0], last - first, [2]]))
    totals = np.zeros(starts[-1])
    place = np.where(np.diff(ranks), ranks[:-1], -1)
    _add_days(rows, window.mask, place, starts[:-2] - first, totals)
    _sort_each(totals, starts)
    return totals, starts


def mean_by_hour(groups: GroupedRows, window: Window, means: Floats, *, lasting: bool) -> None:
    """Replace the daily means of the people who have partly observed days.

    Each hour of the day is averaged over the days on which it was observed, and the hours are added
    up. So an outage costs what those hours usually hold. `lasting` values are seconds from then on.
    """
    events = groups.events
    exposure = events.days.exposure(window)
    partly = exposure.min(axis=1) < events.days.counts(window)
    if len(chosen := np.flatnonzero(partly[groups.person])):
        sums = np.zeros((len(chosen), 24))
        _add_hours(groups.amounts, window.mask, chosen, groups.clock, lasting, sums)
        daily = (sums / np.maximum(exposure[groups.person[chosen]], 1)).sum(axis=1)
        means[chosen] = daily / SECOND if lasting else daily


def by_key(groups: GroupedRows, window: Window) -> Lists:
    """List the total of each key that occurs in the window."""
    totals, starts = np.empty(len(groups.rows)), np.zeros(len(groups.starts) + 1, np.intp)
    place = np.full(groups.events.keys[1], -1, np.intp)
    _add_keys(groups.amounts, window.mask, groups.key, place, totals, starts)
    starts[-1] = starts[-2]
    _sort_each(totals, starts)
    return totals, starts


def keys_by_day(groups: GroupedRows, window: Window) -> Lists:
    """List the number of distinct keys on each whole day. Rows are in time order."""
    firsts = groups.amounts._replace(value=np.zeros(len(groups.rows)))
    _mark_first_of_day(firsts, window.mask, groups.key, np.full(groups.events.keys[1], -1, np.intp))
    return by_day(groups, window, firsts)


@bare_kernel
def _keep_window(rows: Amounts, mask: int, out: Floats, out_starts: Indices) -> None:
    size = 0
    for group in range(len(rows.starts) - 1):
        for row in range(rows.starts[group], rows.starts[group + 1]):
            out[size] = rows.value[row]
            size += mask >> rows.moment[row] & 1
        out_starts[group + 1] = size


@bare_kernel
def _add_days(rows: Amounts, mask: int, place: Indices, shift: Indices, out: Floats) -> None:
    """Add each row to zeroed `out` at `place[slot] + shift[group]`, unless its place is -1."""
    for group in range(len(rows.starts) - 1):
        for row in range(rows.starts[group], rows.starts[group + 1]):
            if mask >> rows.moment[row] & 1 and place[rows.slot[row]] >= 0:
                out[place[rows.slot[row]] + shift[group]] += rows.value[row]


@bare_kernel
def _add_hours(
    rows: Amounts, mask: int, chosen: Indices, clock: Indices, lasting: bool, out: Floats
) -> None:
    """Add the chosen groups' rows up by hour. Time is added in whole ms, so any order will do."""
    for i, group in enumerate(chosen):
        for row in range(rows.starts[group], rows.starts[group + 1]):
            if not mask >> rows.moment[row] & 1:
                continue
            now = clock[row]
            if not lasting:
                out[i, now // HOUR] += rows.value[row]
                continue
            end = now + round(rows.value[row] * SECOND)
            while now < end:
                step = min(end - now, HOUR - now % HOUR)
                out[i, now // HOUR % 24] += step
                now += step


@bare_kernel
def _add_keys(
    rows: Amounts, mask: int, key: Indices, place: Indices, out: Floats, out_starts: Indices
) -> None:
    """`place` (-1 at first) is where a key was last listed; before `first`, by another group."""
    size = 0
    for group in range(len(rows.starts) - 1):
        first = size
        for row in range(rows.starts[group], rows.starts[group + 1]):
            if mask >> rows.moment[row] & 1:
                if place[key[row]] < first:
                    place[key[row]], out[size] = size, 0.0
                    size += 1
                out[place[key[row]]] += rows.value[row]
        out_starts[group + 1] = size


@bare_kernel
def _mark_first_of_day(rows: Amounts, mask: int, key: Indices, last: Indices) -> None:
    """Give the first row of each key on each day the value 1. `last` (-1) is a key's latest row."""
    for group in range(len(rows.starts) - 1):
        for row in range(rows.starts[group], rows.starts[group + 1]):
            if mask >> rows.moment[row] & 1:
                before = last[key[row]]
                rows.value[row] = before < rows.starts[group] or rows.slot[before] != rows.slot[row]
                last[key[row]] = row


@kernel
def _sort_each(values: Floats, starts: Indices) -> None:
    """Most lists are a month of days, mostly zeros, for which insertion is quickest."""
    for group in range(len(starts) - 1):
        first, end = starts[group], starts[group + 1]
        if end - first > _SHORT_LIST:
            values[first:end].sort()
            continue
        for last in range(first + 1, end):
            value, place = values[last], last
            while place > first and values[place - 1] > value:
                values[place] = values[place - 1]
                place -= 1
            values[place] = value
