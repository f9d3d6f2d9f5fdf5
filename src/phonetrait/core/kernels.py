"""The one way in which hot loops are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile with numba: cached on disk, free of the interpreter lock, x/0 as in numpy."""
    return cast("Function", numba.njit(cache=True, nogil=True, error_model="numpy")(function))
