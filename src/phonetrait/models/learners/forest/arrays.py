"""Array types that the forest's kernels share."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from phonetrait.core.dataset import Floats

Integers: TypeAlias = NDArray[Any]
Integer: TypeAlias = int | np.integer[Any]


def plain(values: Floats) -> Floats:
    """Return the one kind of float array that the kernels are compiled for."""
    return np.require(values, np.float64, ["C", "W"])
