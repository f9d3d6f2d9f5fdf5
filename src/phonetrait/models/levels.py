"""Rank a fold's rows without sorting them.

Each feature is sorted once for a whole study, which gives the number of rows at each of its
values. A fold only takes away the rows that it leaves out.
"""

from typing import NamedTuple

import numpy as np
from numpy import uintp
from numpy.typing import NDArray

from phonetrait.core.dataset import Floats, Indices
from phonetrait.core.kernels import bare_kernel, kernel

_VALUES_AT_ONCE = 250_000


class Levels(NamedTuple):
    """A value's level is its place among its feature's distinct ones, from 1. Missing is 0."""

    of_rows: NDArray[np.uint32]
    """Features x rows."""

    totals: NDArray[np.int32]
    """The rows at each level, one feature after another."""

    starts: Indices


def levels_of(values: Floats) -> Levels:
    """Sort a table of features x rows, in which NaN is missing."""
    features, rows = values.shape
    totals = np.empty(features * (rows + 1), np.int32)
    levels = Levels(np.zeros(values.shape, np.uint32), totals, np.zeros(features + 1, np.intp))
    step = max(1, _VALUES_AT_ONCE // max(1, rows))
    for first in range(0, features, step):
        # With many ties, `argsort` takes several times as long as sorting and searching.
        strip = np.array(values[first : first + step], np.float64, order="C")
        _enter(strip, np.sort(strip, axis=1), first, levels)
    return levels._replace(totals=totals[: levels.starts[-1]])


@bare_kernel
def _enter(strip: Floats, ordered: Floats, first: int, levels: Levels) -> None:
    """Fill in the features from `first` on. Each row of `ordered` becomes the distinct values."""
    for feature in range(first, first + len(strip)):
        values, distinct = strip[feature - first], ordered[feature - first]
        totals, found = levels.totals[levels.starts[feature] :], levels.of_rows[feature]
        level, last, totals[0] = 0, np.nan, len(values)
        for place in range(len(distinct)):
            if np.isnan(distinct[place]):
                break
            if distinct[place] != last:
                distinct[level] = last = distinct[place]
                level += 1
                totals[level] = 0
            totals[level] += 1
            totals[0] -= 1
        levels.starts[feature + 1] = levels.starts[feature] + level + 1
        # All rows take each step of a binary search together, so that none waits for a load.
        while level > 1:
            half = np.uint32(level // 2)
            for row in range(len(values)):
                found[row] += half * (distinct[found[row] + half] <= values[row])
            level -= level // 2
        for row in range(len(values)):
            found[row] += not np.isnan(values[row])


@bare_kernel
def _count(levels: Levels, feature: int, left_out: Indices, counts: NDArray[np.int32]) -> int:
    """Count the training rows at each level, and return the number of levels."""
    totals = levels.totals[levels.starts[feature] : levels.starts[feature + 1]]
    for level in range(len(totals)):
        counts[level] = totals[level]
    own = levels.of_rows[feature]
    for row in left_out:
        counts[own[uintp(row)]] -= 1
    return len(totals)


@kernel
def frequencies(levels: Levels, left_out: Indices) -> Indices:
    """Return the values observed, the distinct values, and the counts of the commonest two."""
    features, rows = levels.of_rows.shape
    found, counts = np.zeros((4, features), np.intp), np.empty(rows + 1, np.int32)
    for feature in range(features):
        distinct = commonest = second = 0
        for level in range(1, _count(levels, feature, left_out, counts)):
            count = counts[uintp(level)]
            distinct += count > 0
            if count > second:
                commonest, second = max(commonest, count), min(commonest, count)
        found[0, feature], found[1, feature] = rows - len(left_out) - counts[0], distinct
        found[2, feature], found[3, feature] = commonest, second
    return found


@kernel
def fill_ranks(
    levels: Levels, left_out: Indices, features: Indices, rows: Indices, ranks: Floats
) -> None:
    """Place some rows among the training rows, in each of the features but those given as -1."""
    people = levels.of_rows.shape[1]
    counts, rank_of = np.empty(people + 1, np.int32), np.zeros(people + 1)
    for position, feature in enumerate(features):
        if feature < 0:
            continue
        count = _count(levels, feature, left_out, counts)
        below, observed = 0, people - len(left_out) - counts[0]
        for level in range(1, count):
            up_to = below + counts[uintp(level)]
            rank_of[uintp(level)], below = rank(below, up_to, observed), up_to
        own, found = levels.of_rows[feature], ranks[position]
        for place in range(len(rows)):
            found[place] = rank_of[own[uintp(rows[place])]]


@bare_kernel
def rank(below: int, up_to: int, observed: int) -> float:
    """Return the share of values below, less a half. Ties count half."""
    return (below + up_to - observed) / (2 * observed)
