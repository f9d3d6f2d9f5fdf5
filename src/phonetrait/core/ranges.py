"""Many ranges of whole numbers at once."""

import numpy as np

from phonetrait.core.dataset import Indices


def ranges(first: Indices, stop: Indices) -> tuple[Indices, Indices]:
    """Lay the ranges `first[i]:stop[i]` end to end; return each member's `i`, and the members."""
    sizes = np.maximum(stop - first, 0)
    owner = np.repeat(np.arange(len(sizes)), sizes)
    return owner, np.arange(len(owner)) + np.repeat(first - (np.cumsum(sizes) - sizes), sizes)
