"""The one way in which hot loops are compiled."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, cast

import numba

from phonetrait.core.revisions import revision_of

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function, **options: object) -> Function:
    """Compile with numba: cached on disk, free of the interpreter lock, x/0 as in numpy."""
    compiler: Callable[..., Any] = partial(numba.njit, nogil=True, error_model="numpy", **options)
    # numba watches a kernel's own file, but compiles in the kernels and constants of others.
    # It names the cache after the function, so another revision finds no old code.
    function.__qualname__ += f"_{revision_of(function.__module__)[:12]}"
    try:
        return cast("Function", compiler(function, cache=True))
    except RuntimeError:  # Neither the package's folder nor the home folder can be written to.
        return cast("Function", compiler(function))


def bare_kernel(function: Function) -> Function:
    """Compile like `kernel`, for code that neither makes nor returns an array.

    numba then need not count references to the arrays passed from call to call, which would take
    a quarter of a tree's time.
    """
    return kernel(function, _nrt=False)


def summing_kernel(function: Function) -> Function:
    """Compile like `bare_kernel`, but free to add in any fixed order, so that sums vectorise."""
    return kernel(function, _nrt=False, fastmath={"reassoc", "contract"})
