"""Grow trees: bootstrap, candidates drawn at each node, exact cuts at midpoints."""

from typing import NamedTuple

import numpy as np

from phonetrait.core.dataset import Floats
from phonetrait.core.kernels import bare_kernel
from phonetrait.models.learners.forest.arrays import Integer, Integers, plain
from phonetrait.models.learners.forest.columns import SortedColumns
from phonetrait.models.learners.forest.splits import Scratch, best_cut, scratch_for

NODE = np.dtype(
    [("threshold", "f8"), ("mean", "f8"), ("column", "i4"), ("left", "i4"), ("size", "i4")],
    align=True,
)
"""A leaf has `column` -1. Values up to `threshold` go `left` places on, others one further.
`mean` and `size` (the draws) are kept for inner nodes too, so a tree can be read at any larger
node size."""

_ROWS_A_BATCH = 2**19


class Trees(NamedTuple):
    """The nodes of all trees, end to end, and where each tree starts."""

    nodes: Integers
    roots: Integers


class _Sample(NamedTuple):
    """One tree's state."""

    random: Integers
    draws: Integers
    rows: Integers
    """The rows drawn at least once. Every node's rows are one stretch of them."""
    columns: Integers
    pending: Integers
    """A stack of node, start and end in `rows`."""


def grow(
    x: Floats, table: SortedColumns, y: Floats, *, trees: int, mtry: int, node_size: int, seed: int
) -> Trees:
    """Grow a forest on `x`, of which `table` is the sorted form."""
    rows, columns = x.shape
    sample = _Sample(
        random=np.random.SeedSequence(seed).generate_state(1, np.uint64),
        draws=np.zeros(rows, np.int64),
        rows=np.zeros(rows + 1, np.uint32),
        columns=np.arange(columns, dtype=np.uint32),
        pending=np.zeros((rows + 1, 3), np.int64),
    )
    x, y = plain(x), plain(y)
    scratch = scratch_for(rows)
    batch = min(trees, max(1, _ROWS_A_BATCH // rows))
    counts = np.zeros(trees, np.int64)
    parts = []
    for first in range(0, trees, batch):
        batch_counts, room = counts[first : first + batch], np.empty(batch * 2 * rows, NODE)
        _grow_trees(x, table, y, mtry, node_size, sample, scratch, room, batch_counts)
        parts.append(room[: batch_counts.sum()].view(np.uint8))
    return Trees(np.concatenate(parts).view(NODE), np.cumsum(counts) - counts)


@bare_kernel
def _grow_trees(
    x: Floats,
    table: SortedColumns,
    y: Floats,
    mtry: int,
    node_size: int,
    sample: _Sample,
    scratch: Scratch,
    nodes: Integers,
    counts: Integers,
) -> None:
    """Fill `nodes` with one tree for each entry of `counts`, which gets its number of nodes."""
    pending, used = sample.pending, 0
    for tree in range(len(counts)):
        root = used
        pending[0, 0], pending[0, 1], pending[0, 2] = root, 0, _bootstrap(sample)
        waiting, used = 1, used + 1
        while waiting:
            waiting -= 1
            index, start, end = pending[waiting, 0], pending[waiting, 1], pending[waiting, 2]
            node, rows = nodes[index], sample.rows[start:end]
            size, mean, varies = _summarise(y, sample.draws, rows)
            node["size"], node["mean"] = size, mean
            node["column"], node["left"], node["threshold"] = -1, 0, 0.0
            if size <= node_size or not varies:
                continue
            _draw_candidates(sample.columns, mtry, sample.random)
            candidates = sample.columns[:mtry]
            column, level = best_cut(table, y, sample.draws, rows, size, mean, candidates, scratch)
            if column < 0:
                continue
            left, threshold = _partition(x, table.levels_by_column, column, level, rows)
            node["column"], node["left"], node["threshold"] = column, used - index, threshold
            for child_start, child_end in ((start, start + left), (start + left, end)):
                pending[waiting, 0], pending[waiting, 1] = used, child_start
                pending[waiting, 2] = child_end
                waiting, used = waiting + 1, used + 1
        counts[tree] = used - root


@bare_kernel
def _random_below(state: Integers, limit: int) -> int:
    """Draw from SplitMix64 (Steele, Lea and Flood 2014), which is the same on every machine."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = state[0]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return int(np.int64((bits >> np.uint64(32)) * np.uint64(limit) >> np.uint64(32)))


@bare_kernel
def _bootstrap(sample: _Sample) -> int:
    """Draw as many rows as there are, with replacement; return how many are distinct."""
    draws = sample.draws
    for row in range(len(draws)):
        draws[row] = 0
    for _ in range(len(draws)):
        draws[_random_below(sample.random, len(draws))] += 1
    distinct = 0
    for row in range(len(draws)):
        sample.rows[distinct] = row
        distinct += draws[row] > 0
    return distinct


@bare_kernel
def _draw_candidates(columns: Integers, count: int, random: Integers) -> None:
    """Shuffle a sample without replacement to the front of `columns`."""
    for place in range(count):
        other = np.uintp(place + _random_below(random, len(columns) - place))
        columns[place], columns[other] = columns[other], columns[place]


@bare_kernel
def _summarise(y: Floats, draws: Integers, rows: Integers) -> tuple[int, float, bool]:
    """Return a node's number of draws, their mean, and whether they differ."""
    first = y[rows[0]]
    size, total, varies = 0, 0.0, False
    for row in rows:
        size += draws[row]
        total += draws[row] * (y[row] - first)
        varies |= y[row] != first
    return size, first + total / size, varies


@bare_kernel
def _partition(
    x: Floats, levels: Integers, column: Integer, cut: Integer, rows: Integers
) -> tuple[int, float]:
    """Move the rows up to level `cut` to the front; return their number and the threshold."""
    # A key orders rows by level and ends in the row, so extremes need no branch to find.
    left, below, above = 0, 0, len(x) << 32
    for place in range(len(rows)):
        row = rows[place]
        key = int(np.int64(levels[column, row]) << 32 | row)
        goes_left = levels[column, row] <= cut
        below = max(below, key if goes_left else 0)
        above = min(above, len(x) << 32 if goes_left else key)
        rows[place], rows[np.uintp(left)] = rows[np.uintp(left)], row
        left += goes_left
    low, high = x[below & 0xFFFFFFFF, column], x[above & 0xFFFFFFFF, column]
    middle = low / 2 + high / 2
    # Between neighbouring floats the midpoint may round up to the value that must go right.
    return left, middle if middle < high else low
