"""Observed days and wall clocks: where in a person's study a row falls."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from phonetrait.core.clocks import Clocks, coded, person_of, time_of
from phonetrait.core.dataset import Floats, Indices
from phonetrait.core.kernels import kernel
from phonetrait.core.units import DAY, HOUR, SECOND
from phonetrait.features.windows import ALWAYS, EPOCH_WEEKDAY, Window

Moments = NDArray[np.uint8]

_DAY_BITS = 32
_LONGEST_SPAN = 366 * DAY
_NOTHING = np.empty(0, np.intp)
_HOURS = np.arange(24) * HOUR
_NEGLIGIBLE = 0.1
"""The share of a day, or of a shorter time, that may be unobserved while it counts as whole."""


def integers(column: pl.Series) -> Indices:
    """Return a column of times, codes or counts as kernels take it, read-only."""
    # `to_physical` runs a query, which for thousands of calls costs far more than a cast.
    if column.dtype.is_temporal():
        column = column.cast(pl.Int64)
    elif not column.dtype.is_numeric():
        column = column.to_physical()
    return _read_only(np.asarray(column.to_numpy(), dtype=np.intp))


def _read_only(values: Indices) -> Indices:
    """Numba would compile a kernel once for arrays that can be written to, and once for others."""
    view = values.view()
    view.flags.writeable = False
    return view


def person_starts(person: Indices, people: int) -> Indices:
    """Return where each person's rows begin in a table sorted by person, then its length."""
    return np.searchsorted(person, np.arange(people + 1))


def day_codes(person: Indices, day: Indices) -> Indices:
    """Return one number for each person and day, which sorts by person and then by day."""
    return (person << _DAY_BITS) + day + (1 << _DAY_BITS - 1)


def time_codes(rows: pl.DataFrame) -> Indices:
    """Return one number for each row, which sorts by person and then by time."""
    return coded(integers(rows["person"]), integers(rows["time"]))


class Holes(NamedTuple):
    """Unobserved time on the wall clock, in pieces that end with their day at the latest."""

    person: Indices = _NOTHING
    start: Indices = _NOTHING
    end: Indices = _NOTHING


@dataclass
class Days:
    """The days of a batch that are observed, if only in part, sorted by person and day.

    A day's index is its slot.
    """

    person: Indices
    day: Indices
    starts: Indices
    night: tuple[int, int] = (0, 0)
    holes: Holes = field(default_factory=Holes)
    partial: Indices = field(default_factory=_NOTHING.copy)
    """The slots that have holes."""

    missed: Floats = field(default_factory=lambda: np.empty((0, 24)))
    """For each of them, the unobserved share of each hour."""

    _ranks: dict[tuple[Window, bool], Indices] = field(default_factory=dict)
    _exposures: dict[Window, Floats] = field(default_factory=dict)

    @classmethod
    def from_codes(cls, codes: Indices, people: int) -> "Days":
        """Unpack sorted `day_codes`. The days are whole."""
        person = codes >> _DAY_BITS
        return cls(person, codes - day_codes(person, 0 * person), person_starts(person, people))

    def with_holes(self, holes: Holes, night: tuple[int, int]) -> "Days":
        """Return the same days, less this time."""
        slot = self.locate(holes.person, holes.start, night)[0]
        holes = Holes(*(column[slot >= 0] for column in holes))
        partial, which = np.unique(slot[slot >= 0], return_inverse=True)
        hours = (holes.start // DAY * DAY)[:, None] + _HOURS
        start, end = (np.clip(edge[:, None] - hours, 0, HOUR) for edge in holes[1:])
        missed = np.zeros((len(partial), 24), np.intp)
        np.add.at(missed, which, end - start)
        share = np.minimum(missed / HOUR, 1)
        return Days(self.person, self.day, self.starts, night, holes, partial, share)

    def _hours(self, window: Window) -> NDArray[np.bool_]:
        dusk, dawn = self.night
        is_night = (_HOURS + HOUR // 2 - dusk) % DAY < dawn - dusk
        return np.ones(24, np.bool_) if window.night is None else is_night == window.night

    def ranks(self, window: Window, *, whole: bool = False) -> Indices:
        """Count the days in the window before each slot, and in all; or only the `whole` ones."""
        if (window, whole) not in self._ranks:
            inside = window.mask >> 2 * ((self.day + EPOCH_WEEKDAY) % 7) & 3 > 0
            if whole:
                missed = self.missed[:, self._hours(window)]
                inside[self.partial] &= missed.sum(axis=1) <= _NEGLIGIBLE * missed.shape[1]
            self._ranks[window, whole] = np.concatenate([[0], np.cumsum(inside)])
        return self._ranks[window, whole]

    def counts(self, window: Window, *, whole: bool = False) -> Indices:
        """Count each person's days in the window, or only the `whole` ones."""
        before = self.ranks(window, whole=whole)[self.starts]
        return before[1:] - before[:-1]

    def exposure(self, window: Window) -> Floats:
        """Return, for each person and hour of the day, on how many of the days it was observed."""
        if window not in self._exposures:
            inside = np.diff(self.ranks(window))[self.partial] > 0
            missed = np.zeros((len(self.starts) - 1, 24))
            np.add.at(missed, self.person[self.partial[inside]], self.missed[inside])
            self._exposures[window] = self.counts(window)[:, None] - missed
        return self._exposures[window]

    def lacks_hours(self, window: Window) -> NDArray[np.bool_]:
        """Flag the people for whom some of the window's hours were observed on no day."""
        never = self.exposure(window)[:, self._hours(window)] <= 0
        return np.asarray(never.sum(axis=1) > _NEGLIGIBLE * never.shape[1])

    def whole_bins(self, width: int) -> NDArray[np.bool_]:
        """Flag, for each slot, the bins of so many ms that are observed."""
        whole = np.ones((len(self.day), DAY // width), np.bool_)
        missed = self.missed.reshape(len(self.partial), DAY // width, width // HOUR)
        whole[self.partial] = missed.mean(axis=2) <= _NEGLIGIBLE
        return whole

    def without_holes(self, rows: pl.DataFrame, since: pl.Expr, until: pl.Expr) -> pl.DataFrame:
        """Keep the rows for which no hole lies between two times on the wall clock."""
        first, last = (time_codes(rows.select("person", time=edge)) for edge in (since, until))
        start, end = (np.sort(coded(self.holes.person, edge)) for edge in self.holes[1:])
        return rows.filter(start.searchsorted(last) <= end.searchsorted(first, side="right"))

    def keep_whole(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Keep the rows of whole days."""
        whole = np.diff(self.ranks(ALWAYS, whole=True)) > 0
        return rows.filter(np.append(whole, False)[self.slots(rows)])

    def locate(
        self, person: Indices, local: Indices, night: tuple[int, int]
    ) -> tuple[Indices, Moments]:
        """Return each row's slot (-1 on an unobserved day) and its moment of the week."""
        slot, moment = np.empty(len(person), np.intp), np.empty(len(person), np.uint8)
        _locate(_read_only(person), _read_only(local), self.day, self.starts, *night, slot, moment)
        return slot, moment

    def slots(self, rows: pl.DataFrame, days_later: int = 0) -> Indices:
        """Return the slot of each row's day, or of a day near it; -1 if that is unobserved."""
        local = integers(rows["local"]) + days_later * DAY
        return self.locate(integers(rows["person"]), local, (0, 0))[0]

    def keep(self, rows: pl.DataFrame, days_later: int = 0) -> pl.DataFrame:
        """Keep the rows whose day, or a day near it, is observed."""
        return rows.filter(self.slots(rows, days_later) >= 0)


@kernel
def _locate(
    person: Indices,
    local: Indices,
    days: Indices,
    starts: Indices,
    night_start: int,
    night_end: int,
    slot: Indices,
    moment: Moments,
) -> None:
    who = day = found = weekday = -1
    for row in range(len(person)):
        if person[row] != who or local[row] // DAY != day:
            who, day = person[row], local[row] // DAY
            weekday = (day + EPOCH_WEEKDAY) % 7
            found = starts[who] + int(np.searchsorted(days[starts[who] : starts[who + 1]], day))
            if found == starts[who + 1] or days[found] != day:
                found = -1
        slot[row] = found
        moment[row] = 2 * weekday + ((local[row] - night_start) % DAY < night_end - night_start)


class WallClocks(Clocks):
    """Clocks that also cut time into the pieces of wall-clock days."""

    def dated(self, codes: Indices, like: pl.DataFrame) -> dict[str, pl.Series]:
        """Return `time` and `local` for these `time_codes`, in the types that other rows have."""
        time = time_of(codes)
        both = {"time": time, "local": time + self.ahead(codes)}
        return {name: pl.Series(values).cast(like[name].dtype) for name, values in both.items()}

    def by_day(self, start: Indices, end: Indices) -> tuple[Indices, Indices, Indices]:
        """Cut the time between `time_codes` at midnights and clock changes.

        Returns each piece's start as such a code and on the wall clock, and its length.
        """
        person, time = person_of(start), time_of(start)
        row, time, local, length = self._pieces(person, time, time + self.ahead(start), end - start)
        return coded(person[row], time), local, length

    def holes(self, start: Indices, end: Indices) -> Holes:
        """Put the time between these `time_codes` on the wall clock."""
        start, local, length = self.by_day(start, end)
        return Holes(person_of(start), local, local + length)

    def cut(self, spans: pl.DataFrame, night: tuple[int, int]) -> pl.DataFrame:
        """Cut spans of `value` seconds at midnight, at the ends of night and at clock changes."""
        spans = spans.filter(pl.col("value") > 0)
        start, local = integers(spans["time"]), integers(spans["local"])
        length = np.minimum(spans["value"].to_numpy() * float(SECOND), _LONGEST_SPAN)
        row, time, local, length = self._pieces(
            integers(spans["person"]), start, local, np.rint(length).astype(np.intp), night
        )
        repeated: pl.DataFrame = spans.drop("time", "local", "value")[row]
        return repeated.with_columns(time=time, local=local, value=length / SECOND)

    def _pieces(
        self,
        person: Indices,
        start: Indices,
        local: Indices,
        length: Indices,
        night: tuple[int, int] = (0, 0),
    ) -> Indices:
        given = (_read_only(person), _read_only(start), _read_only(local), length)
        starts = person_starts(self.person, person.max(initial=0) + 1)
        clocks = (starts, _read_only(self.time), _read_only(self.offset))
        pieces = np.empty((4, len(person) + len(person) // 8), np.intp)
        while (size := _cut(*given, *clocks, *night, pieces)) > pieces.shape[1]:
            pieces = np.empty((4, size), np.intp)
        return pieces[:, :size]


@kernel
def _cut(
    person: Indices,
    start: Indices,
    start_local: Indices,
    length: Indices,
    starts: Indices,
    since: Indices,
    offsets: Indices,
    night_start: int,
    night_end: int,
    pieces: Indices,
) -> int:
    """Count the pieces, and write the row, time, wall clock and length of those that fit."""
    size = 0
    for row in range(len(person)):
        now, end, offset = start[row], start[row] + length[row], start_local[row] - start[row]
        second, last = starts[person[row]] + 1, starts[person[row] + 1]
        change = second + int(np.searchsorted(since[second:last], now, side="right"))
        while now < end:
            local = now + offset
            ahead = min(
                DAY - local % DAY,
                DAY - (local - night_start) % DAY,
                DAY - (local - night_end) % DAY,
                end - now,
            )
            if change < last and since[change] <= now + ahead:
                ahead, offset = since[change] - now, offsets[change]
                change += 1
            if size < pieces.shape[1]:
                pieces[0, size], pieces[1, size] = row, now
                pieces[2, size], pieces[3, size] = local, ahead
            size += 1
            now += ahead
    return size
