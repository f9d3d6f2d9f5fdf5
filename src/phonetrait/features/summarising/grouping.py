"""A measure's rows as arrays, and their groups: one for each person and variant.

A row's `slot` is the index of its day among all observed days, and its `moment` is the day or the
night of its weekday, which a window holds or not.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from phonetrait.core.clocks import coded
from phonetrait.core.dataset import Floats, Indices
from phonetrait.core.kernels import bare_kernel
from phonetrait.core.units import DAY
from phonetrait.features.days import Days, Moments, integers


class ObservedRows:
    """The rows of one measure that fall on observed days, as arrays."""

    def __init__(
        self, rows: pl.DataFrame, key: str | None, days: Days, night: tuple[int, int]
    ) -> None:
        self.days, self.night, self._key = days, night, key
        self.person = integers(rows["person"])
        self.slot, self.moment = 0 * self.person, np.zeros(rows.height, np.uint8)
        if "local" in rows.columns:
            self.slot, self.moment = days.locate(self.person, integers(rows["local"]), night)
            if not (kept := self.slot >= 0).all():
                rows, self.person = rows.filter(kept), self.person[kept]
                self.slot, self.moment = self.slot[kept], self.moment[kept]
        self.rows = rows
        self.valued = "value" in rows.columns

    @cached_property
    def local(self) -> Indices:
        """Each row's wall clock."""
        return integers(self.rows["local"])

    @cached_property
    def time(self) -> Indices:
        """Each row's instant."""
        return integers(self.rows["time"]) if "time" in self.rows.columns else self.local

    @cached_property
    def keys(self) -> tuple[Indices, int]:
        """Each row's key as a small number, and how many there are."""
        keys = self.rows[str(self._key)]
        if isinstance(keys.dtype, pl.Enum):
            return integers(keys), len(keys.dtype.categories)
        codes, hashes = np.empty(len(keys), np.intp), keys.to_physical().hash().to_numpy()
        table = np.full(2 << len(keys).bit_length(), -1, np.int32)
        return codes, _number_keys(hashes.view(np.intp), table, codes)

    @cached_property
    def by_value(self) -> Indices | None:
        """The order in which sums do not depend on the order of the rows; None if any will do."""
        return np.argsort(self.rows["value"].to_numpy()) if self.valued else None

    @cached_property
    def by_time(self) -> Indices | None:
        """The order by day and time; None if the rows are in it."""
        rank = coded(self.slot, self.time)
        return None if (rank[1:] >= rank[:-1]).all() else np.argsort(rank, kind="stable")


class Amounts(NamedTuple):
    """Values, group by group, each with its moment of the week and its day."""

    starts: Indices
    moment: Moments
    slot: Indices
    value: Floats


class GroupedRows:
    """Rows by group. Only groups with rows are `filled`: the i-th has `starts[i]:starts[i + 1]`."""

    def __init__(
        self, events: ObservedRows, group: Indices, count: int, order: Indices | None
    ) -> None:
        """Sort rows by `group`, which is below `count` or -1 for none, and in each by `order`."""
        sizes = np.bincount(group + 1, minlength=count + 1)[1:]
        ends = np.cumsum(sizes)
        self.events = events
        self.rows = rows = np.empty(sizes.sum(), np.intp)
        _deal(
            np.require(group, requirements="W"),
            np.arange(len(group)) if order is None else order,
            ends - sizes,
            rows,
        )
        self.filled = np.flatnonzero(sizes)
        self.starts = np.append(0, ends[self.filled])
        self.person = events.person[self.rows[self.starts[:-1]]]
        value = events.rows["value"].to_numpy()[self.rows] if events.valued else np.ones(len(rows))
        self.amounts = Amounts(self.starts, events.moment[self.rows], events.slot[self.rows], value)

    @cached_property
    def key(self) -> Indices:
        """The keys, group by group."""
        return self.events.keys[0][self.rows]

    @cached_property
    def clock(self) -> Indices:
        """The ms since midnight, group by group."""
        return self.events.local[self.rows] % DAY

    @cached_property
    def tallies(self) -> Amounts:
        """The rows for sums: counted rows that follow each other in one part of a day are one."""
        if self.events.valued:
            return self.amounts
        starts, moment, slot, _ = self.amounts
        opens = np.ones(len(slot) + 1, np.bool_)
        opens[1:-1] = (slot[1:] != slot[:-1]) | (moment[1:] != moment[:-1])
        opens[starts] = True
        bounds = np.flatnonzero(opens)
        first, counts = bounds[:-1], np.diff(bounds).astype(np.float64)
        return Amounts(bounds.searchsorted(starts), moment[first], slot[first], counts)


@bare_kernel
def _deal(group: Indices, order: Indices, free: Indices, out: Indices) -> None:
    """Put each row, in `order`, in its group's next `free` place: a third of a sort's time."""
    for row in order:
        if group[row] >= 0:
            out[free[group[row]]] = row
            free[group[row]] += 1


@bare_kernel
def _number_keys(hashes: Indices, seen_at: NDArray[np.int32], codes: Indices) -> int:
    """Number distinct hashes by first appearance, and count them: far quicker than sorting them.

    `seen_at` is an empty (-1) open-addressing table of rows, whose size is a power of two.
    """
    count, wrap = 0, len(seen_at) - 1
    for row in range(len(hashes)):
        place = hashes[row] & wrap
        while seen_at[place] >= 0 and hashes[seen_at[place]] != hashes[row]:
            place = (place + 1) & wrap
        if seen_at[place] < 0:
            seen_at[place], codes[row] = row, count
            count += 1
        else:
            codes[row] = codes[seen_at[place]]
    return count
