"""The training table, sorted once for every tree and every target."""

from typing import NamedTuple

import numpy as np

from phonetrait.core.dataset import Floats, Indices
from phonetrait.core.kernels import bare_kernel
from phonetrait.models.learners.forest.arrays import Integers
from phonetrait.models.levels import Levels, levels_of


class SortedColumns(NamedTuple):
    """Each value's level (0 for its column's smallest, 1 for the next), and the columns in order.

    Most of a typical column is one value: zero, or the imputed median. Its rows are never
    visited, because they are what is left of a node's total. The other rows form two runs, each
    going from an extreme towards that value: run `2 * column` upwards from the smallest, run
    `2 * column + 1` downwards from the largest.
    """

    levels_by_row: Integers
    levels_by_column: Integers
    level_counts: Indices
    run_starts: Indices
    run_rows: Integers
    run_steps: Integers
    """For each entry of `run_rows`, the number of levels between it and its run's extreme."""


def sort_columns(x: Floats) -> SortedColumns:
    """Sort a table that has no missing value."""
    (rows, columns), levels = x.shape, levels_of(x.T)
    small = np.uint16 if rows <= 2**16 else np.uint32
    by_column = (levels.of_rows - 1).astype(small)
    table = SortedColumns(
        levels_by_row=np.ascontiguousarray(by_column.T),
        levels_by_column=by_column,
        level_counts=np.diff(levels.starts) - 1,
        run_starts=np.zeros(2 * columns + 1, np.intp),
        run_rows=np.empty(x.size, small),
        run_steps=np.empty(x.size, small),
    )
    _enter_runs(levels, np.empty(rows, np.intp), table)
    return table


@bare_kernel
def _enter_runs(levels: Levels, free: Indices, table: SortedColumns) -> None:
    """Counting sort: each row takes the next `free` entry of its level."""
    for column, count in enumerate(table.level_counts):
        totals = levels.totals[levels.starts[column] + 1 : levels.starts[column + 1]]
        entry, commonest = table.run_starts[2 * column], np.argmax(totals)
        for level in range(commonest):
            free[level], entry = entry, entry + totals[level]
        table.run_starts[2 * column + 1] = entry
        for level in range(count - 1, commonest, -1):
            free[level], entry = entry, entry + totals[level]
        # The commonest value's rows land behind the runs, where the next column overwrites them.
        free[commonest] = table.run_starts[2 * column + 2] = entry
        for row, level in enumerate(table.levels_by_column[column]):
            table.run_rows[free[level]] = row
            table.run_steps[free[level]] = level if level < commonest else count - 1 - level
            free[level] += 1
