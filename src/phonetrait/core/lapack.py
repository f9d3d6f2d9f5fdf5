"""Single-precision LAPACK routines that let other threads run, which SciPy's wrappers do not."""

import ctypes
from collections.abc import Callable
from functools import cache
from typing import Any, TypeAlias

import numpy as np
from numba.extending import get_cython_function_address
from numpy.typing import NDArray
from scipy.linalg import cython_lapack

Singles: TypeAlias = NDArray[np.float32]

_BLOCK = 32
"""Columns of workspace, with which LAPACK works in blocks."""


class Tridiagonal:
    """A symmetric matrix as Q T Q', with T tridiagonal: a fifth of the work of eigenvectors."""

    def __init__(self, matrix: Singles) -> None:
        """Overwrite the matrix with what makes up Q."""
        self._reflectors, size = matrix, len(matrix)
        self.diagonal, self.beside, self._scales = np.zeros((3, size), np.float32)
        parts = self.diagonal, self.beside, self._scales
        _call("ssytrd", b"L", size, matrix, size, *parts, *_workspace(size * _BLOCK))

    def rotated(self, rows: NDArray[Any], *, back: bool = False) -> Singles:
        """Return Q'x for each row x, or with `back` Qx."""
        rows = np.array(rows, np.float32, order="C")
        (count, size), side = rows.shape, b"N" if back else b"T"
        parts = self._reflectors, size, self._scales, rows, size
        _call("sormtr", b"L", b"L", side, size, count, *parts, *_workspace(count * _BLOCK))
        return rows


def eigenpairs(matrix: Singles) -> tuple[Singles, Singles]:
    """Return what `numpy.linalg.eigh` does, overwriting the matrix."""
    size = len(matrix)
    values, whole_numbers = np.empty(size, np.float32), np.empty(3 + 5 * size, np.intc)
    space = *_workspace(1 + (6 + _BLOCK) * size + 2 * size**2), whole_numbers, len(whole_numbers)
    _call("ssyevd", b"V", b"L", size, matrix, size, values, *space)
    return values, matrix.T


def _workspace(size: int) -> tuple[Singles, int]:
    return np.empty(size, np.float32), size


def _call(name: str, *arguments: bytes | int | NDArray[Any]) -> None:
    """Pass everything by address, as Fortran takes it; arrays must be contiguous."""
    status = np.zeros(1, np.intc)
    held = [np.array(a, np.intc) if isinstance(a, int) else np.asarray(a) for a in arguments]
    _routine(name, len(held) + 1)(*(one.ctypes.data for one in (*held, status)))
    if status[0]:
        raise np.linalg.LinAlgError(f"{name} failed with status {status[0]}.")


@cache
def _routine(name: str, arguments: int) -> Callable[..., None]:
    address = get_cython_function_address(cython_lapack.__name__, name)
    return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * arguments)(address)
