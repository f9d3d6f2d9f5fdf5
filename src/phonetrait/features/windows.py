"""Windows: the parts of the day and week to which a feature can be restricted."""

from dataclasses import dataclass
from datetime import time
from functools import cached_property

import polars as pl

from phonetrait.core.units import DAY, HOUR, MINUTE, SECOND
from phonetrait.features.settings import FeatureSettings

EPOCH_WEEKDAY = 3
"""Day 0, 1 January 1970, was a Thursday; Monday is 0."""

MOMENTS = 14
"""The day and the night of each weekday: a moment is `2 * weekday + is_night`."""


@dataclass(frozen=True)
class Window:
    """Days of the week (Monday is 0) and, optionally, only their night or only their daytime."""

    name: str
    words: str
    weekdays: tuple[int, ...] = tuple(range(7))
    night: bool | None = None

    @cached_property
    def moments(self) -> list[int]:
        """The moments of the week that are in the window."""
        parts = (0, 1) if self.night is None else (int(self.night),)
        return sorted(2 * weekday + part for weekday in self.weekdays for part in parts)

    @cached_property
    def mask(self) -> int:
        """One bit for each of its moments, for kernels."""
        return sum(1 << moment for moment in self.moments)


ALWAYS = Window("", "")
DAYTIME = Window("day", "by day", night=False)
NIGHT = Window("night", "at night", night=True)
WEEKDAY = Window("weekday", "Monday to Friday", (0, 1, 2, 3, 4))
WEEKEND = Window("weekend", "on Saturday and Sunday", (5, 6))
SUN_TO_THU = Window("sun_to_thu", "Sunday to Thursday", (6, 0, 1, 2, 3))
FRI_AND_SAT = Window("fri_and_sat", "on Friday and Saturday", (4, 5))
FRIDAY = Window("friday", "on Friday", (4,))
SATURDAY = Window("saturday", "on Saturday", (5,))
SUNDAY = Window("sunday", "on Sunday", (6,))

DAY_PARTS = (DAYTIME, NIGHT)
WEEK_PARTS = (WEEKDAY, WEEKEND)
ALL_PARTS = DAY_PARTS + WEEK_PARTS
EVENINGS = (SUN_TO_THU, FRI_AND_SAT)

TIME = pl.col("time").to_physical()
"""Milliseconds in UTC, for durations and gaps."""

LOCAL = pl.col("local").to_physical()
"""Milliseconds on the wall clock, for days and windows."""


def in_units(amount: pl.Expr, unit: int) -> pl.Expr:
    """Divide exactly. Polars divides by a constant in a way that depends on the number of rows."""
    return amount / (amount * 0 + unit)


def night_bounds(settings: FeatureSettings) -> tuple[int, int]:
    """Return a night's start and end, in ms from the midnight that begins its evening's day."""
    start, end = _since_midnight(settings.night_start), _since_midnight(settings.night_end)
    length = (end - start) % DAY
    if start < DAY // 2:
        start += DAY
    return start, start + length


def _since_midnight(clock: time) -> int:
    return clock.hour * HOUR + clock.minute * MINUTE + clock.second * SECOND


def is_night(settings: FeatureSettings) -> pl.Expr:
    """Whether a row's wall clock is in the night window."""
    start, end = night_bounds(settings)
    return (LOCAL - start) % DAY < end - start


def falls_on(window: Window, day: pl.Expr = LOCAL // DAY) -> pl.Expr:
    """Whether a day number is one of the window's days of the week."""
    return ((day + EPOCH_WEEKDAY) % 7).is_in(window.weekdays)
