"""A measure's rows as arrays, grouped by person and variant, and their summaries."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from phonetrait.core.dataset import Floats, Indices
from phonetrait.features import levels
from phonetrait.features.days import TIME_BITS, Days, integers
from phonetrait.features.statistics import summarise
from phonetrait.features.summaries import Level, Statistic
from phonetrait.features.windows import DAY, HOUR, Window

MOMENTS = 14
"""The day and the night of each weekday."""


class Events:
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
    def value(self) -> Floats:
        """What each row counts."""
        return self.rows["value"].to_numpy() if self.valued else np.ones(self.rows.height)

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
        hashes = self.rows[str(self._key)].to_physical().hash().reinterpret(signed=True)
        codes = np.empty(len(hashes), np.intp)
        table = np.full(1 << (3 * len(hashes) // 2 + 1).bit_length(), -1, np.intp)
        return codes, levels.number_keys(integers(hashes), table, codes)

    @cached_property
    def by_value(self) -> Indices | None:
        """The order in which sums do not depend on the order of the rows; None if any will do."""
        return np.argsort(self.value) if self.valued else None

    @cached_property
    def by_time(self) -> Indices | None:
        """The order by day and time; None if the rows are in it."""
        rank = (self.slot << TIME_BITS) + self.time
        return None if (rank[1:] >= rank[:-1]).all() else np.argsort(rank, kind="stable")


class Tallies(NamedTuple):
    """Amounts to add up, cell by cell, each with its moment of the week and its day."""

    starts: Indices
    moment: levels.Moments
    slot: Indices
    value: Floats


class Cells:
    """Events grouped into one cell for each person and variant that has any."""

    def __init__(self, events: Events, cell: Indices, count: int, order: Indices | None) -> None:
        starts, rows = np.zeros(count + 2, np.intp), np.empty(len(cell), np.intp)
        levels.group(cell if order is None else cell[order], starts, rows)
        rows = rows[: starts[count]]
        self.events = events
        self.rows = rows if order is None else order[rows]
        self.filled = np.flatnonzero(np.diff(starts[:-1]))
        self.starts = np.append(starts[self.filled], len(rows))
        self.person = events.person[self.rows[self.starts[:-1]]]
        self.moment = events.moment[self.rows]

    @cached_property
    def value(self) -> Floats:
        """The values, cell by cell."""
        return self.events.value[self.rows] if self.events.valued else np.ones(len(self.rows))

    @cached_property
    def slot(self) -> Indices:
        """The days, cell by cell."""
        return self.events.slot[self.rows]

    @cached_property
    def key(self) -> Indices:
        """The keys, cell by cell."""
        return self.events.keys[0][self.rows]

    @cached_property
    def tallies(self) -> "Tallies":
        """The rows for sums: counted rows that follow each other in one part of a day are one."""
        if self.events.valued:
            return Tallies(self.starts, self.moment, self.slot, self.value)
        opens = np.ones(len(self.rows) + 1, np.bool_)
        opens[1:-1] = (self.slot[1:] != self.slot[:-1]) | (self.moment[1:] != self.moment[:-1])
        opens[self.starts] = True
        bounds = np.flatnonzero(opens)
        first, counts = bounds[:-1], np.diff(bounds).astype(np.float64)
        return Tallies(
            bounds.searchsorted(self.starts), self.moment[first], self.slot[first], counts
        )

    def summarise(self, level: Level, window: Window, parameters: Sequence[int]) -> Floats:
        """Return a row of summaries for each cell, and a last one for cells with no events."""
        wanted = np.array(parameters, np.intp)
        out = np.full((len(self.starts), len(wanted)), np.nan)
        if level is Level.RHYTHM:
            out[:-1, 0] = self._irregularity(window)
        elif level is Level.AUTOREGRESSION:
            out[:-1] = _autoregression(self._lag_products(6 * HOUR, wanted))
        elif level is Level.AUTOCORRELATION:
            out[:-1] = _autocorrelation(self._lag_products(HOUR, wanted))
        elif level is Level.ROWS and (wanted == Statistic.SUM).all():
            rows = self.tallies
            summarise(*_row_lists(rows.starts, rows.moment, window, rows.value), wanted, out)
        else:
            summarise(*self._lists(level, window), wanted, out)
        return out

    def _lists(self, level: Level, window: Window) -> tuple[Floats, Indices]:
        given = (self.starts, self.moment, window.mask)
        if level is Level.DAYS:
            return self._day_lists(window, self.tallies)
        if level is Level.KEYS_A_DAY:
            first = np.zeros(len(self.rows))
            levels.first_of_day(*given, self.slot, self.key, self._key_table(), first)
            return self._day_lists(window, Tallies(self.starts, self.moment, self.slot, first))
        if level is not Level.KEYS:
            return _row_lists(self.starts, self.moment, window, self.value)
        values, starts = np.empty(len(self.rows)), np.zeros(len(self.starts) + 1, np.intp)
        levels.key_lists(*given, self.value, self.key, self._key_table(), values, starts)
        starts[-1] = starts[-2]
        return values, starts

    def _key_table(self) -> Indices:
        return np.full(self.events.keys[1], -1, np.intp)

    def _day_lists(self, window: Window, rows: Tallies) -> tuple[Floats, Indices]:
        days = self.events.days
        ranks = days.ranks(window)
        first, last = ranks[days.starts[self.person]], ranks[days.starts[self.person + 1]]
        # Two days of zeros stand for all the days of a cell with no events.
        starts = np.cumsum(np.concatenate([[0], last - first, [2]]))
        totals = np.zeros(starts[-1])
        slot = rows.slot if len(window.weekdays) == 7 else ranks[rows.slot]
        shift = starts[:-2] - first
        levels.day_lists(
            rows.starts, rows.moment, window.mask, rows.value, slot, shift, totals, starts
        )
        return totals, starts

    def _irregularity(self, window: Window) -> Floats:
        sums = np.zeros((2, len(self.filled)))
        for moment in range(MOMENTS):
            if window.mask >> moment & 1:
                sums += self._gap_variation[:, :, moment]
        with np.errstate(invalid="ignore"):
            mean: Floats = sums[0] / sums[1]
        return mean

    @cached_property
    def _gap_variation(self) -> Floats:
        """The summed variation of gaps, and the hours that have one, by cell and moment."""
        events, (dusk, dawn) = self.events, self.events.night
        marks = np.arange(7 * 24) * HOUR + HOUR // 2
        moment = 2 * (marks // DAY) + ((marks - dusk) % DAY < dawn - dusk)
        time, local = events.time[self.rows], events.local[self.rows]
        out, room = np.zeros((2, len(self.filled), MOMENTS)), np.zeros((4, len(marks)))
        levels.irregularity(self.starts, time, local, self.slot, moment, room, out)
        return out

    def _lag_products(self, width: int, lags: Indices) -> Floats:
        """Return each cell's sums of products of 1, the count of a bin, and its lagged counts."""
        days, per_day = self.events.days, DAY // width
        first, last = days.starts[self.person], days.starts[self.person + 1]
        day_starts = np.cumsum(np.concatenate([[0], last - first]))
        shift = day_starts[:-1] - first
        bins = (self.slot + np.repeat(shift, np.diff(self.starts))) * per_day
        bins += self.events.local[self.rows] % DAY // width
        counts = np.bincount(bins, minlength=day_starts[-1] * per_day).astype(np.float64)

        slots = np.arange(len(days.day))
        breaks = (np.diff(days.day, prepend=0) != 1) | (np.diff(days.person, prepend=-1) != 0)
        unbroken = slots - np.maximum.accumulate(slots * breaks)
        before = unbroken[np.arange(day_starts[-1]) - np.repeat(shift, last - first)]
        history = (before[:, None] * per_day + np.arange(per_day)).ravel()

        products = np.zeros((len(first), len(lags) + 2, len(lags) + 2))
        levels.lag_products(counts, day_starts * per_day, history, np.append(0, lags), products)
        return products + np.tril(products, -1).transpose(0, 2, 1)


def _row_lists(
    cells: Indices, moment: levels.Moments, window: Window, value: Floats
) -> tuple[Floats, Indices]:
    values, starts = np.empty(len(value)), np.zeros(len(cells) + 1, np.intp)
    levels.row_lists(cells, moment, window.mask, value, values, starts)
    starts[-1] = starts[-2]
    return values, starts


def _centred(products: Floats) -> Floats:
    """Return n² times the covariances; exact, since the counts are whole numbers."""
    sums = products[:, 0, 1:]
    return products[:, :1, :1] * products[:, 1:, 1:] - sums[:, :, None] * sums[:, None, :]


def _autoregression(products: Floats) -> Floats:
    covariance = _centred(products)
    past, order = covariance[:, 1:, 1:], covariance.shape[1] - 1
    spectrum = np.linalg.eigvalsh(past)
    usable = (products[:, 0, 0] >= 3 * order) & (spectrum[:, 0] > 1e-10 * spectrum[:, -1])
    out = np.full((len(products), order), np.nan)
    out[usable] = np.linalg.solve(past[usable], covariance[usable, 1:, :1])[:, :, 0]
    return out


def _autocorrelation(products: Floats) -> Floats:
    covariance = _centred(products)
    variance = np.diagonal(covariance, axis1=1, axis2=2)
    with np.errstate(invalid="ignore"):
        correlation: Floats = covariance[:, 0, 1:] / np.sqrt(variance[:, :1] * variance[:, 1:])
    return correlation
