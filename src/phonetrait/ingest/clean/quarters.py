"""Everyone's days as rows of quarter hours on their wall clock, and the rows that fall in them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from phonetrait.core.clocks import Integers, coded, person_of, time_of
from phonetrait.core.ranges import ranges
from phonetrait.core.stream_declaration import Stream
from phonetrait.core.units import DAY, MINUTE

Flags: TypeAlias = NDArray[np.bool_]

QUARTER = 15 * MINUTE
QUARTERS = DAY // QUARTER
"""The quarter hours of a day. Days and quarters count from 1970."""


@dataclass(frozen=True)
class Visits:
    """Runs of a stream's successive rows that share a person and a quarter."""

    person: Integers
    quarter: Integers
    rows: Integers
    last: Integers
    """The quarter in which the last of them ends, if they have a `duration`."""

    @classmethod
    def of(cls, stream: Stream, rows: pl.DataFrame) -> Self:
        """Group rows that are sorted by person and time."""
        local = rows["local"].to_numpy()
        key = coded(rows["person"].to_numpy(), local // QUARTER)
        starts = np.flatnonzero(np.append(True, key[1:] != key[:-1])[: len(key)])
        last = quarter = time_of(key[starts])
        if "duration" in stream.of_type(pl.Float64()) and rows["duration"].count():
            length = (rows["duration"].fill_null(0) * 1000).clip(1, DAY).to_numpy()
            last = np.maximum.reduceat(local + length.astype(np.int64) - 1, starts) // QUARTER
        return cls(person_of(key[starts]), quarter, np.diff(starts, append=len(key)), last)

    def where(self, kept: Flags) -> Self:
        """Keep some."""
        if kept.all():
            return self
        return type(self)(self.person[kept], self.quarter[kept], self.rows[kept], self.last[kept])

    @cached_property
    def day(self) -> Integers:
        """The day of each."""
        return self.quarter // QUARTERS


def runs(flags: Flags) -> tuple[Integers, Integers]:
    """Return where each run of true values begins and stops, reading row by row."""
    padded = np.zeros(flags.size + 2, np.bool_)
    padded[1:-1] = flags.ravel()
    edges = (padded[1:] != padded[:-1]).nonzero()[0]
    return edges[::2], edges[1::2]


def days_with(quarters: Flags) -> Flags:
    """Mark the days that have any marked quarter."""
    return np.asarray(quarters.any(axis=1))


class Calendar:
    """Has a row for each day of each person, and a column for each quarter hour.

    Two spare rows follow a person's last day: an interval may end in the first, and the second
    stays empty, so that no run goes on into the next person.
    """

    def __init__(self, first: Integers, last: Integers) -> None:
        self.first, self.last = first, last
        sizes = np.maximum(last - first + 1, 0) + 2
        self.starts = np.append(0, np.cumsum(sizes))
        self.person, self.day = ranges(first, first + sizes)

    def rows_of(self, person: int) -> slice:
        """Return one person's rows."""
        return slice(self.starts[person], self.starts[person + 1])

    def days(self, person: int, first: int, last: int) -> slice:
        """Return the rows of one person's days from `first` to `last`, as far as there are any."""
        first, last = max(first, self.first[person]), min(last, self.last[person])
        shift = self.starts[person] - self.first[person]
        return slice(first + shift, last + shift + 1) if first <= last else slice(0)

    def cells(self, visits: Visits) -> Integers:
        """Number each visit's cell, row by row. Those outside get the last, which is empty."""
        person, day = visits.person, visits.day
        cell = visits.quarter + ((self.starts[:-1] - self.first) * QUARTERS)[person]
        return np.where((day >= self.first[person]) & (day <= self.last[person]), cell, -1)

    def marked(self, visits: Visits) -> tuple[Flags, Flags]:
        """Mark the quarters in which a row begins, and the later ones through which one lasts."""
        cell = self.cells(visits)
        begun, lasting = np.zeros((2, len(self.day), QUARTERS), np.bool_)
        begun.ravel()[cell[cell >= 0]] = True
        long = (visits.last > visits.quarter) & (cell >= 0)
        following = cell[long] + 1
        lasting.ravel()[ranges(following, following + (visits.last - visits.quarter)[long])[1]] = (
            True
        )
        return begun, lasting

    def spans(self, observed: Flags) -> tuple[Integers, Integers, Integers]:
        """Return the person, start and end (ms, wall clock) of each run of marked quarters."""
        begin, stop = runs(observed)
        row = begin // QUARTERS
        start = self.day[row] * DAY + begin % QUARTERS * QUARTER
        return self.person[row], start, start + (stop - begin) * QUARTER
