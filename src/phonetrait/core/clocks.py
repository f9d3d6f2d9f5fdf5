"""A person and an instant as one number, and what that person's wall clock shows then."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from phonetrait.core.units import DAY

Integers: TypeAlias = NDArray[np.int64]

_TIME_BITS = 43
NEVER = 2 ** (_TIME_BITS - 1) // DAY * DAY
"""A midnight after 2100, and so after every event. A code has room for twice that time."""


def coded(person: NDArray[np.integer], time: Integers | int) -> Integers:
    """Combine persons and times into numbers that sort as the pairs do."""
    codes = person.astype(np.int64)
    codes <<= _TIME_BITS
    codes += time
    return codes


def person_of(codes: Integers) -> Integers:
    """Return the persons of `coded` numbers."""
    return codes >> _TIME_BITS


def time_of(codes: Integers) -> Integers:
    """Return the times of `coded` numbers."""
    return codes & (1 << _TIME_BITS) - 1


@dataclass(frozen=True)
class Clocks:
    """Offsets from UTC, through travel and clock changes, sorted by person and time.

    A person's first offset holds for all earlier times too.
    """

    person: Integers
    time: Integers
    offset: Integers

    @classmethod
    def of(cls, offsets: pl.DataFrame) -> Self:
        """Read a table like `Logs.offsets`."""
        steps = offsets.select(pl.col("person", "time", "offset").to_physical().cast(pl.Int64))
        return cls(*(column.to_numpy() for column in steps.sort("person", "time")))

    @cached_property
    def _since(self) -> Integers:
        return np.where(np.diff(self.person, prepend=-1) == 0, self.time, 0)

    @cached_property
    def _steps(self) -> Integers:
        return coded(self.person, self._since)

    def ahead(self, codes: Integers) -> Integers:
        """Return by how many ms the wall clock is ahead of UTC at these `coded` instants."""
        return self.offset.take(self._steps[1:].searchsorted(codes, side="right"))

    def wall(self, person: int, time: int) -> int:
        """Return what one person's clock shows at an instant."""
        return time + int(self.ahead(coded(np.array([person]), time))[0])

    def day(self, person: int, time: int) -> int:
        """Return the day, counted from 1970, that one person's clock shows at an instant."""
        return self.wall(person, time) // DAY

    def instants(self, person: NDArray[np.integer], wall: Integers) -> Integers:
        """Turn wall-clock times into UTC.

        A reading that occurs twice, or never, takes the offset from before the change.
        """
        larger = np.maximum(self.offset, np.roll(self.offset, 1))
        switches = coded(self.person, np.where(self._since > 0, self._since + larger, 0))
        steps = np.searchsorted(np.maximum.accumulate(switches), coded(person, wall), side="right")
        return wall - self.offset[steps - 1]
