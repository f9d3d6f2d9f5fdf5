"""Find the cut of one node that lowers the squared error most, among all cuts of its candidates.

With residuals taken from the node's mean, a cut that puts `w` of `W` draws and a residual sum
`s` on one side gains `s² / (w (W - w))`, up to a factor that the whole node shares. Each row is
therefore one integer, a *tally*: its fixed-point residual sum in the high bits and its number of
draws in the low bits. One addition accumulates both, and exactly, so cuts that separate the same
rows tie and the first candidate drawn wins.

Indices are unsigned in the hot loops, which spares numba's test for negative ones.
"""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy import uintp

from phonetrait.core.dataset import Floats
from phonetrait.core.kernels import bare_kernel
from phonetrait.models.learners.forest.arrays import Integer, Integers
from phonetrait.models.learners.forest.columns import SortedColumns

Cut: TypeAlias = tuple[Integer, Integer]
"""A column, or -1 if nothing can be cut, and the highest level that goes left."""

SMALL_NODE = 32
"""Up to this many rows, comparing all pairs is quicker than putting them in order."""

TILE = 1024
"""Values compared at a time, so that they stay in the fastest cache."""

SHORT_DRAW_BITS, SHORT_SUM_BITS = 8, 22
DRAW_BITS, SUM_BITS = 26, 36

_DE_BRUIJN = np.uint64(0x03F79D71B4CB0A89)
_BIT_OF_HASH = np.argsort([(int(_DE_BRUIJN) << bit) % 2**64 >> 58 for bit in range(64)])


class Scratch(NamedTuple):
    """Working memory of the search. The first three are all zero between nodes."""

    tally_of_row: Integers
    tally_of_level: Integers
    level_bits: Integers
    side_tallies: Integers
    side_levels: Integers
    tile_levels: Integers
    tile_tallies: Integers
    tile_sides: Integers


def scratch_for(rows: int) -> Scratch:
    """Allocate the working memory for a table of this many rows."""
    return Scratch(
        tally_of_row=np.zeros(rows, np.int64),
        tally_of_level=np.zeros(rows, np.int64),
        level_bits=np.zeros(rows // 64 + 1, np.uint64),
        side_tallies=np.zeros(rows, np.int64),
        side_levels=np.zeros(rows, np.int64),
        tile_levels=np.zeros(4 * TILE, np.int32),
        tile_tallies=np.zeros(4 * TILE, np.int32),
        tile_sides=np.zeros(TILE, np.int32),
    )


@bare_kernel
def best_cut(
    table: SortedColumns,
    y: Floats,
    draws: Integers,
    rows: Integers,
    size: int,
    mean: float,
    candidates: Integers,
    scratch: Scratch,
) -> Cut:
    """Search a node of `size` draws of `rows`, whose targets are not all equal."""
    small = len(rows) <= SMALL_NODE and size < 1 << SHORT_DRAW_BITS
    draw_bits, sum_bits = (SHORT_DRAW_BITS, SHORT_SUM_BITS) if small else (DRAW_BITS, SUM_BITS)
    spread = 0.0
    for row in rows:
        spread += draws[row] * abs(y[row] - mean)
    scale = (1 << sum_bits) / spread
    tallies = scratch.tally_of_row
    total = 0
    for row in rows:
        residual = int(np.rint(draws[row] * (y[row] - mean) * scale))
        tallies[row] = (residual << draw_bits) + draws[row]
        total += residual
    # Residuals must sum to zero after rounding too, or the two sides of a cut would gain unequally.
    tallies[rows[0]] -= total << draw_bits
    if small:
        cut = _cut_by_pairs(table.levels_by_row, rows, size, candidates, scratch)
    else:
        cut = _cut_in_order(table, rows, size, candidates, scratch)
    for row in rows:
        tallies[row] = 0
    return cut


@bare_kernel
def _cut_in_order(
    table: SortedColumns, rows: Integers, size: int, candidates: Integers, scratch: Scratch
) -> Cut:
    """Accumulate each candidate's rows from one end, by whichever way visits less."""
    starts, sides = table.run_starts, scratch.side_tallies
    best, best_level = -1.0, 0
    best_column: Integer = -1
    for candidate in candidates:
        column = np.intp(candidate)
        if starts[2 * column + 2] - starts[2 * column] > 3 * len(rows):
            count = _sides_from_rows(table.levels_by_column, column, rows, scratch)
            best, side = _better_side(sides, count, size, best)
            if side >= 0:
                best_column, best_level = column, scratch.side_levels[side]
            continue
        for downwards in range(2):
            run = 2 * column + downwards
            count = _sides_from_run(
                table.run_rows, table.run_steps, starts[run], starts[run + 1],
                scratch.tally_of_row, sides,
            )  # fmt: skip
            best, side = _better_side(sides, count, size, best)
            if side >= 0:
                best_column = column
                best_level = table.level_counts[column] - 2 - side if downwards else side
    return best_column, best_level


@bare_kernel
def _sides_from_run(
    rows: Integers, steps: Integers, start: int, end: int, tallies: Integers, sides: Integers
) -> int:
    """Set `sides[k]` to the tally of a run's first `k + 1` levels; rows of other nodes add 0."""
    if start == end:
        return 0
    total = 0
    for entry in range(uintp(start), uintp(end)):
        total += tallies[rows[entry]]
        sides[steps[entry]] = total
    return int(np.intp(steps[end - 1]) + 1)


@bare_kernel
def _sides_from_rows(levels: Integers, column: Integer, rows: Integers, scratch: Scratch) -> int:
    """Tally the left side of each level in the node, sorting the levels through a bit set."""
    bits, tallies = scratch.level_bits, scratch.tally_of_level
    one = np.uint64(1)
    for row in rows:
        level = levels[uintp(column), row]
        tallies[level] += scratch.tally_of_row[row]
        bits[uintp(level >> 6)] |= one << np.uint64(level & 63)
    count = total = 0
    for index in range(len(bits)):
        word, bits[index] = bits[index], 0
        while word:
            lowest = word & (~word + one)
            word ^= lowest
            present = uintp(64 * index + _BIT_OF_HASH[lowest * _DE_BRUIJN >> np.uint64(58)])
            total += tallies[present]
            tallies[present] = 0
            scratch.side_tallies[uintp(count)] = total
            scratch.side_levels[uintp(count)] = present
            count += 1
    return count


@bare_kernel
def _as_float(whole: np.uint64) -> float:
    """Convert a number below 2^52 by its bits: most processors' vectors have no other way."""
    return float(np.uint64(whole | np.uint64(0x433 << 52)).view(np.float64) - 2.0**52)


@bare_kernel
def _gain(tally: int, size: int) -> tuple[float, float]:
    """Return the gain as a fraction, which is 0 / 0 if either side is empty."""
    raised = np.uint64(tally) + np.uint64(1 << 63)
    residual = _as_float(raised >> np.uint64(DRAW_BITS)) - 2.0 ** (63 - DRAW_BITS)
    drawn = _as_float(raised & np.uint64((1 << DRAW_BITS) - 1))
    return residual * residual, drawn * (size - drawn)


@bare_kernel
def _better_side(sides: Integers, count: int, size: int, best: float) -> tuple[float, int]:
    """Return the best gain so far, and the side that reaches it or -1 if none is an advance."""
    # Few candidates are an advance, and counting is vectorised where searching is not.
    advances, nearly = 0, best * (1 - 1e-12)
    for side in range(count):
        square, pairs = _gain(sides[side], size)
        advances += square > nearly * pairs
    best_side = -1
    if advances:
        for side in range(count):
            square, pairs = _gain(sides[side], size)
            if square > nearly * pairs and square / pairs > best:
                best, best_side = square / pairs, side
                nearly = best * (1 - 1e-12)
    return best, best_side


@bare_kernel
def _cut_by_pairs(
    levels: Integers, rows: Integers, size: int, candidates: Integers, scratch: Scratch
) -> Cut:
    """Try every row's value as the cut, for a tile of rows × candidates at a time."""
    tile, tallies, sides = scratch.tile_levels, scratch.tile_tallies, scratch.tile_sides
    height = len(rows)
    best, best_column, best_level = -1, -1, 0
    for first in range(0, len(candidates), TILE // height):
        width = min(TILE // height, len(candidates) - first)
        for index, row in enumerate(rows):
            for lane in range(width):
                column = candidates[uintp(first + lane)]
                tile[uintp(index * width + lane)] = levels[row, column]
            tally = scratch.tally_of_row[row]
            for lane in range(width):
                tallies[uintp(index * width + lane)] = tally
        _tally_left_sides(tile, tallies, height, width, sides)
        gain = _replace_by_gains(sides, height * width, size)
        if gain > best:
            cell = _first_by_candidate(sides, height, width, gain)
            best, best_column, best_level = gain, candidates[first + cell % width], tile[cell]
    return best_column, best_level


@bare_kernel
def _tally_left_sides(
    levels: Integers, tallies: Integers, height: int, width: int, sides: Integers
) -> None:
    """For each cell, sum the tallies of the cells in its column whose level is no higher.

    The tile is repeated below itself, so that meeting every other row is a series of shifts of
    one flat array: long loops with no branch, whatever the tile's shape.
    """
    cells = height * width
    for cell in range(cells):
        sides[cell] = tallies[cell]
    for cell in range(cells):
        levels[uintp(cells + cell)] = levels[cell]
    for cell in range(cells):
        tallies[uintp(cells + cell)] = tallies[cell]
    shift = 1
    while shift + 4 <= height:
        for cell in range(cells):
            total = sides[cell]
            for step in range(4):
                other = uintp(cell + (shift + step) * width)
                total += tallies[other] & -np.int32(levels[other] <= levels[cell])
            sides[cell] = total
        shift += 4
    for last in range(shift, height):
        for cell in range(cells):
            other = uintp(cell + last * width)
            sides[cell] += tallies[other] & -np.int32(levels[other] <= levels[cell])


@bare_kernel
def _replace_by_gains(sides: Integers, cells: int, size: int) -> int:
    """Turn tallies into gains, -1 where nothing goes right, and return the highest.

    A gain is kept as its bits: those order like the number, and integers' maxima vectorise.
    """
    highest = np.int32(-1)
    for cell in range(cells):
        drawn = np.float32(np.int32(sides[cell] & ((1 << SHORT_DRAW_BITS) - 1)))
        residual = np.float32(np.int32(sides[cell] >> SHORT_DRAW_BITS))
        pairs = drawn * (np.float32(size) - drawn)
        bits = np.float32(residual * residual / pairs).view(np.int32)
        sides[cell] = gain = bits if pairs > 0 else np.int32(-1)
        highest = max(highest, gain)
    return int(highest)


@bare_kernel
def _first_by_candidate(gains: Integers, height: int, width: int, wanted: int) -> int:
    """Return the cell with this gain that belongs to the earliest candidate."""
    for lane in range(width):
        for index in range(height):
            if gains[uintp(index * width + lane)] == wanted:
                return index * width + lane
    return -1
