"""Householder's reduction of a symmetric matrix, in single precision.

LAPACK passes over the matrix twice for each row: to multiply it by a reflector, and to update it.
Doing both in one pass saves a quarter of the time at a study's sizes.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy import float32, uintp
from numpy.typing import NDArray

from phonetrait.core.kernels import kernel, summing_kernel

Singles: TypeAlias = NDArray[float32]

_TILE = 8
"""Rows are kept up to a multiple of this length, so that no vector loop has a remainder."""


class Tridiagonal:
    """A symmetric matrix as Q T Q', with T tridiagonal: a fifth of the work of eigenvectors."""

    def __init__(self, matrix: Singles) -> None:
        """Take a matrix of two rows or more."""
        size, width = len(matrix), _padded(len(matrix))
        self._reflectors = _aligned_zeros(width, width)
        self._reflectors[:size, :size] = matrix
        self.diagonal, self.beside = np.zeros((2, size), float32)
        room = _aligned_zeros(5, width)
        _reduce(self._reflectors, self.diagonal, self.beside, room)

    def rotated(self, rows: NDArray[Any], *, back: bool = False) -> Singles:
        """Return Q'x for each row x, or with `back` Qx."""
        count, size = rows.shape
        padded = _aligned_zeros(count + -count % 4, len(self._reflectors))
        padded[:count, :size] = rows
        steps = np.arange(1, size)
        _reflect(self._reflectors, steps if back else steps[::-1].copy(), padded)
        return np.ascontiguousarray(padded[:count, :size])


def _aligned_zeros(rows: int, width: int) -> Singles:
    """A tile that lay across two cache lines would take twice as long to write."""
    room = np.zeros(rows * width + _TILE, float32)
    first = -(room.ctypes.data // room.itemsize) % _TILE
    return room[first : first + rows * width].reshape(rows, width)


@summing_kernel
def _reduce(matrix: Singles, diagonal: Singles, beside: Singles, room: Singles) -> None:
    """Clear one row after another from the last, and leave in it the v of its reflection I - vv'.

    A reflection takes vw' + wv' from the rows above. That is owed until the next pass over them.
    """
    v, w, new, product, sums = room[0], room[1], room[2], room[3], room[4]
    for last in range(len(diagonal) - 1, -1, -1):
        row, width = matrix[last], _padded(last)
        diagonal[last] = row[last] - 2 * v[last] * w[last]
        if not last:
            break
        for column in range(last):
            new[column] = row[column] - v[last] * w[column] - w[last] * v[column]
        new[last] = 0
        beside[last - 1] = _make_reflector(new[:last])
        _update_and_multiply(matrix, width, v, w, new, product, sums)
        half = float32(0)
        for column in range(last):
            half += product[column] * new[column] / float32(2)
        for column in range(width):
            row[column] = v[column] = new[column]
            w[column] = product[column] - half * new[column] if column < last else 0


@summing_kernel
def _make_reflector(x: Singles) -> float:
    """Turn x into the v with which I - vv' clears all of x but its end; return that end."""
    squares = 0.0
    for place in range(len(x)):
        squares += np.float64(x[place]) ** 2
    end = -np.copysign(np.sqrt(squares), x[-1])
    # Anything less is the rounding of rounding, whose reciprocal could overflow.
    scale = float32(1 / np.sqrt(squares - end * x[-1]) if squares > 1e-50 else 0)
    x[-1] -= end
    for place in range(len(x)):
        x[place] *= scale
    return float(end)


@summing_kernel
def _update_and_multiply(
    matrix: Singles, size: int, v: Singles, w: Singles, x: Singles, product: Singles, sums: Singles
) -> None:
    """Take vw' + wv' from the first rows, and multiply them by x, reading their left half only.

    An entry serves its row's sum and, mirrored, its column's. Tiles on the diagonal are whole
    and need no mirror, so their rows' sums overwrite what that added.
    """
    for i in range(0, size, 4):
        a, b, c, d, width = matrix[i], matrix[i + 1], matrix[i + 2], matrix[i + 3], _padded(i + 4)
        va, vb, vc, vd = v[i], v[i + 1], v[i + 2], v[i + 3]
        wa, wb, wc, wd = w[i], w[i + 1], w[i + 2], w[i + 3]
        xa, xb, xc, xd = x[i], x[i + 1], x[i + 2], x[i + 3]
        sa = sb = sc = sd = float32(0)
        for j in range(uintp(width)):
            vj, wj, xj = v[j], w[j], x[j]
            aj, bj = a[j] - va * wj - wa * vj, b[j] - vb * wj - wb * vj
            cj, dj = c[j] - vc * wj - wc * vj, d[j] - vd * wj - wd * vj
            a[j], b[j], c[j], d[j] = aj, bj, cj, dj
            sa, sb, sc, sd = sa + aj * xj, sb + bj * xj, sc + cj * xj, sd + dj * xj
            product[j] += aj * xa + bj * xb + cj * xc + dj * xd
        sums[i], sums[i + 1], sums[i + 2], sums[i + 3] = sa, sb, sc, sd
        if i + 4 == width:
            for j in range(uintp(width - _TILE), uintp(width)):
                product[j] = sums[j]


@summing_kernel
def _reflect(reflectors: Singles, steps: NDArray[np.intp], rows: Singles) -> None:
    """Apply the reflections in turn, to four rows at a time."""
    for i in range(0, len(rows), 4):
        a, b, c, d = rows[i], rows[i + 1], rows[i + 2], rows[i + 3]
        zeros = 0  # A reflection that reaches only these leading zeros changes nothing.
        while zeros < len(a) and not (a[zeros] or b[zeros] or c[zeros] or d[zeros]):
            zeros += 1
        for step in steps:
            if step <= zeros:
                continue
            v, width, zeros = reflectors[step], uintp(_padded(step)), 0
            sa = sb = sc = sd = float32(0)
            for j in range(width):
                vj = v[j]
                sa, sb, sc, sd = sa + a[j] * vj, sb + b[j] * vj, sc + c[j] * vj, sd + d[j] * vj
            for j in range(width):
                vj = v[j]
                a[j], b[j] = a[j] - sa * vj, b[j] - sb * vj
                c[j], d[j] = c[j] - sc * vj, d[j] - sd * vj


@kernel
def _padded(length: int) -> int:
    return length + -length % _TILE
