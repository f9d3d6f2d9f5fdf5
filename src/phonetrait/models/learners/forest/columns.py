"""The training table, sorted once for every tree and every target."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from phonetrait.core.dataset import Floats, Indices


class SortedColumns(NamedTuple):
    """Each value's level (0 for its column's smallest, 1 for the next), and the columns in order.

    Most of a typical column is one value: zero, or the imputed median. Its rows are never
    visited, because they are what is left of a node's total. The other rows form two runs, each
    going from an extreme towards that value: run `2 * column` upwards from the smallest, run
    `2 * column + 1` downwards from the largest.
    """

    levels_by_row: NDArray[Any]
    levels_by_column: NDArray[Any]
    level_counts: Indices
    run_starts: Indices
    run_rows: NDArray[Any]
    run_steps: NDArray[Any]
    """For each entry of `run_rows`, the number of levels between it and its run's extreme."""


def sort_columns(x: Floats) -> SortedColumns:
    """Sort a table that has no missing value."""
    rows, columns = x.shape
    small = np.uint16 if rows <= 2**16 else np.uint32
    levels = np.empty((columns, rows), small)
    level_counts = np.empty(columns, np.intp)
    run_rows: list[NDArray[Any]] = []
    run_steps: list[NDArray[Any]] = []
    for column, values in enumerate(x.T):
        order = np.argsort(values).astype(small)
        ordered = values[order]
        level = np.zeros(rows, small)
        np.cumsum(ordered[1:] != ordered[:-1], out=level[1:])
        levels[column, order] = level
        ties = np.bincount(level)
        level_counts[column] = len(ties)
        commonest = ties.argmax()
        below = ties[:commonest].sum()
        above = below + ties[commonest]
        run_rows += [order[:below], order[above:][::-1]]
        run_steps += [level[:below], level[-1] - level[above:][::-1]]
    return SortedColumns(
        levels_by_row=np.ascontiguousarray(levels.T),
        levels_by_column=levels,
        level_counts=level_counts,
        run_starts=np.cumsum([0, *map(len, run_rows)], dtype=np.intp),
        run_rows=np.concatenate(run_rows or [np.empty(0, small)]),
        run_steps=np.concatenate(run_steps or [np.empty(0, small)]),
    )
