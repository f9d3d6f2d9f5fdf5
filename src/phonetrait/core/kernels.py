"""The one way in which hot loops are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function, **options: bool) -> Function:
    """Compile with numba: cached on disk, free of the interpreter lock, x/0 as in numpy."""
    compiler: Callable[..., Any] = numba.njit
    return cast(
        "Function", compiler(cache=True, nogil=True, error_model="numpy", **options)(function)
    )


def bare_kernel(function: Function) -> Function:
    """Compile like `kernel`, for code that neither makes nor returns an array.

    numba then need not count references to the arrays passed from call to call, which would take
    a quarter of a tree's time.
    """
    return kernel(function, _nrt=False)
