"""Types and compilation that the forest's kernels share."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from phonetrait.core.dataset import Floats
from phonetrait.core.kernels import Function, kernel

Integers: TypeAlias = NDArray[Any]
Integer: TypeAlias = int | np.integer[Any]


def bare_kernel(function: Function) -> Function:
    """Compile like `kernel`, for code that neither makes nor returns an array.

    numba then need not count references to the arrays passed from call to call, which would take
    a quarter of a tree's time.
    """
    return kernel(function, _nrt=False)


def plain(values: Floats) -> Floats:
    """Return the one kind of float array that the kernels are compiled for."""
    return np.require(values, np.float64, ["C", "W"])
