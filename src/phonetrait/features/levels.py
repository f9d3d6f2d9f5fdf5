"""Compiled steps from rows to the lists that statistics are taken over.

Rows are grouped into cells, one for each person and variant that has any: cell i holds rows
`starts[i]:starts[i + 1]`. A row's `slot` is the index of its day among all observed days, and its
`moment` is the bit that a window's `mask` must have set for the row to count.
"""

import numpy as np
from numpy.typing import NDArray

from phonetrait.core.dataset import Floats, Indices
from phonetrait.core.kernels import bare_kernel
from phonetrait.features.windows import DAY, EPOCH_WEEKDAY, HOUR

Moments = NDArray[np.uint8]
_WEEK_HOURS = 7 * 24


@bare_kernel
def group(cell: Indices, starts: Indices, order: Indices) -> None:
    """Counting sort: list the rows of each cell in their order. Cell -1 is left out.

    `starts` comes zeroed, with two more entries than there are cells.
    """
    for row in range(len(cell)):
        if cell[row] >= 0:
            starts[cell[row] + 2] += 1
    for i in range(2, len(starts)):
        starts[i] += starts[i - 1]
    for row in range(len(cell)):
        if cell[row] >= 0:
            order[starts[cell[row] + 1]] = row
            starts[cell[row] + 1] += 1


@bare_kernel
def number_keys(hashes: Indices, seen_at: Indices, codes: Indices) -> int:
    """Number distinct hashes by first appearance, and count them.

    `seen_at` is an empty (-1) open-addressing table of rows, whose size is a power of two.
    """
    count, wrap = 0, len(seen_at) - 1
    for row in range(len(hashes)):
        place = hashes[row] & wrap
        while seen_at[place] >= 0 and hashes[seen_at[place]] != hashes[row]:
            place = (place + 1) & wrap
        if seen_at[place] < 0:
            seen_at[place] = row
            codes[row] = count
            count += 1
        else:
            codes[row] = codes[seen_at[place]]
    return count


@bare_kernel
def row_lists(
    starts: Indices, moment: Moments, mask: int, value: Floats, out: Floats, out_starts: Indices
) -> None:
    """List each cell's values in the window."""
    size = 0
    for cell in range(len(starts) - 1):
        for row in range(starts[cell], starts[cell + 1]):
            out[size] = value[row]
            size += mask >> moment[row] & 1
        out_starts[cell + 1] = size


@bare_kernel
def day_lists(
    starts: Indices,
    moment: Moments,
    mask: int,
    value: Floats,
    slot: Indices,
    shift: Indices,
    out: Floats,
    out_starts: Indices,
) -> None:
    """Add each row to its day in zeroed `out`: day `slot` of a cell is at `slot + shift[cell]`."""
    for cell in range(len(starts) - 1):
        for row in range(starts[cell], starts[cell + 1]):
            if mask >> moment[row] & 1:
                out[slot[row] + shift[cell]] += value[row]
        _sort(out[out_starts[cell] : out_starts[cell + 1]])


@bare_kernel
def key_lists(
    starts: Indices,
    moment: Moments,
    mask: int,
    value: Floats,
    key: Indices,
    place: Indices,
    out: Floats,
    out_starts: Indices,
) -> None:
    """List each cell's total for each key. `place` (-1 at first) is where a key was last listed."""
    size = 0
    for cell in range(len(starts) - 1):
        first = size
        for row in range(starts[cell], starts[cell + 1]):
            if mask >> moment[row] & 1:
                if place[key[row]] < first:
                    place[key[row]] = size
                    out[size] = 0.0
                    size += 1
                out[place[key[row]]] += value[row]
        _sort(out[first:size])
        out_starts[cell + 1] = size


@bare_kernel
def first_of_day(
    starts: Indices,
    moment: Moments,
    mask: int,
    slot: Indices,
    key: Indices,
    last: Indices,
    out: Floats,
) -> None:
    """Mark with 1 the first row of each key on each day. `last` (-1) is a key's latest row."""
    for cell in range(len(starts) - 1):
        for row in range(starts[cell], starts[cell + 1]):
            if mask >> moment[row] & 1:
                before = last[key[row]]
                out[row] = before < starts[cell] or slot[before] != slot[row]
                last[key[row]] = row


@bare_kernel
def _sort(x: Floats) -> None:
    """Sort in place. Most lists are mostly zeros, so only the other values are compared."""
    zeros, negative = len(x), False
    for i in range(len(x) - 1, -1, -1):
        value = x[i]
        x[i] = 0.0
        x[zeros - 1] = value
        zeros -= value != 0
        negative |= value < 0
    _shell_sort(x[0 if negative else zeros :])


@bare_kernel
def _shell_sort(x: Floats) -> None:
    # The lists are short and full of ties, and numba's own sort is slow to compile.
    gap = 1
    while gap < len(x) // 9:
        gap = 3 * gap + 1
    while gap > 0:
        for i in range(gap, len(x)):
            moved, j = x[i], i
            while j >= gap and x[j - gap] > moved:
                x[j] = x[j - gap]
                j -= gap
            x[j] = moved
        gap //= 3


@bare_kernel
def irregularity(
    starts: Indices,
    time: Indices,
    local: Indices,
    slot: Indices,
    moment: Indices,
    room: Floats,
    out: Floats,
) -> None:
    """Compare gaps across weeks, at each hour of the week. Rows are in time order.

    An hour's SD / mean is added to `out[0, cell, moment[hour]]`, and counted in `out[1]`.
    `room` has four rows of a week's hours. Sums are of deviations from an hour's first gap, so that
    equal gaps have a spread of exactly 0.
    """
    count, origin, sums, squares = room[0], room[1], room[2], room[3]
    for cell in range(len(starts) - 1):
        for hour in range(_WEEK_HOURS):
            count[hour] = sums[hour] = squares[hour] = 0.0
        last = (local[starts[cell]] + HOUR // 2) // HOUR
        for row in range(starts[cell] + 1, starts[cell + 1]):
            mark = last
            if -HOUR // 2 <= local[row] - last * HOUR < HOUR // 2:
                continue  # No mark lies in this gap, as in most.
            last = (local[row] + HOUR // 2) // HOUR
            if (
                mark >= last
                or slot[row] - slot[row - 1] < local[row] // DAY - local[row - 1] // DAY
            ):
                continue
            gap = float(abs(time[row] - time[row - 1]))
            while mark < last:
                first = (mark + 24 * EPOCH_WEEKDAY) % _WEEK_HOURS
                hours = min(last - mark, _WEEK_HOURS - first)
                for hour in range(np.uint64(first), np.uint64(first + hours)):
                    origin[hour] = origin[hour] if count[hour] else gap
                    deviation = gap - origin[hour]
                    count[hour] += 1
                    sums[hour] += deviation
                    squares[hour] += deviation * deviation
                mark += hours
        for hour in range(_WEEK_HOURS):
            if count[hour] > 1:
                spread = np.sqrt(count[hour] * squares[hour] - sums[hour] * sums[hour])
                out[0, cell, moment[hour]] += spread / (count[hour] * origin[hour] + sums[hour])
                out[1, cell, moment[hour]] += 1


@bare_kernel
def lag_products(
    counts: Floats, starts: Indices, history: Indices, lags: Indices, out: Floats
) -> None:
    """Sum the products of 1 and the lagged counts of each cell, into the lower triangle of `out`.

    `history` is the number of bins observed without a break before each bin; `lags` ascend.
    """
    for cell in range(len(starts) - 1):
        for now in range(starts[cell], starts[cell + 1]):
            if history[now] < lags[len(lags) - 1]:
                continue
            out[cell, 0, 0] += 1
            for i in range(len(lags)):
                count = counts[now - lags[i]]
                if count:
                    out[cell, i + 1, 0] += count
                    for j in range(i + 1):
                        out[cell, i + 1, j + 1] += count * counts[now - lags[j]]
