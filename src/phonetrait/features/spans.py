"""Observed spans, as measures and periods use them."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from phonetrait.core.dataset import Indices
from phonetrait.core.spans import covered
from phonetrait.core.units import DAY
from phonetrait.features.days import time_codes


class Spans(NamedTuple):
    """Sorted spans that do not overlap, as `time_codes`."""

    start: Indices
    end: Indices

    def holds(self, rows: pl.DataFrame) -> NDArray[np.bool_]:
        """Flag the rows that lie within a span."""
        edges = np.column_stack(self).ravel()
        return np.equal(edges.searchsorted(time_codes(rows), side="right") % 2, 1)

    def surroundings(self) -> "Spans":
        """Return the unobserved time near the spans: all that can share a day with one."""
        near = Spans(self.start - 2 * DAY, self.end + 2 * DAY)
        return _where([near, self], [1, -len(self.start) - 1], 1)


def within(parts: Collection[Spans], at_least: int) -> Spans:
    """Return the time that so many of the parts cover."""
    return _where(parts, [1] * len(parts), at_least)


def _where(parts: Collection[Spans], weights: list[int], at_least: int) -> Spans:
    """Return the time in which the weights of the parts that cover it add up to enough."""
    steps = np.repeat(weights, [len(part.start) for part in parts])
    start, end = map(np.concatenate, zip(*parts, strict=True))
    return Spans(*covered(start, end, steps, at_least))
