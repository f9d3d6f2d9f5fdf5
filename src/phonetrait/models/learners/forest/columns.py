"""The training table, sorted once for every tree and every target."""

from typing import NamedTuple

import numpy as np

from phonetrait.core.dataset import Floats, Indices
from phonetrait.core.kernels import bare_kernel
from phonetrait.models.learners.forest.arrays import Integers, plain

_COLUMNS_A_STRIP = 64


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
    rows, columns = x.shape
    small = np.uint16 if rows <= 2**16 else np.uint32
    table = SortedColumns(
        levels_by_row=np.empty((rows, columns), small),
        levels_by_column=np.empty((columns, rows), small),
        level_counts=np.empty(columns, np.intp),
        run_starts=np.zeros(2 * columns + 1, np.intp),
        run_rows=np.empty(x.size, small),
        run_steps=np.empty(x.size, small),
    )
    for first in range(0, columns, _COLUMNS_A_STRIP):
        strip = plain(x[:, first : first + _COLUMNS_A_STRIP].T)
        _enter_columns(strip, np.argsort(strip, axis=1), first, table)
    table.levels_by_row[:] = table.levels_by_column.T
    return table


@bare_kernel
def _enter_columns(strip: Floats, orders: Indices, first: int, table: SortedColumns) -> None:
    """Fill in the levels and runs of the columns from `first` on, one a row of `strip`."""
    for column in range(first, first + len(strip)):
        values, order = strip[column - first], orders[column - first]
        levels = table.levels_by_column[column]
        level = tied_from = commonest_from = commonest_to = 0
        for place, row in enumerate(order):
            if values[row] != values[order[tied_from]]:
                level, tied_from = level + 1, place
            levels[row] = level
            if place + 1 - tied_from > commonest_to - commonest_from:
                commonest_from, commonest_to = tied_from, place + 1
        table.level_counts[column] = level + 1
        entry = table.run_starts[2 * column]
        for place in range(commonest_from):
            table.run_rows[entry], table.run_steps[entry] = order[place], levels[order[place]]
            entry += 1
        table.run_starts[2 * column + 1] = entry
        for place in range(len(order) - 1, commonest_to - 1, -1):
            row = order[place]
            table.run_rows[entry], table.run_steps[entry] = row, level - levels[row]
            entry += 1
        table.run_starts[2 * column + 2] = entry
