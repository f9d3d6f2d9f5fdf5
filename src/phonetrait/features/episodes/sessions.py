"""Screen sessions. States and rules S1 to S5 are those in docs/reference/features.md."""

from enum import Enum, auto

import numpy as np
import polars as pl

from phonetrait.core.dataset import Indices
from phonetrait.core.kernels import kernel
from phonetrait.core.units import HOUR, MINUTE, SECOND
from phonetrait.features.batch import Batch, Flags
from phonetrait.features.days import integers, time_codes
from phonetrait.features.declaration import derived

ON, OFF, UNLOCK, LOCK = range(4)
"""The codes of the screen stream's `state`."""

SAME_ACT = 2 * SECOND
"""Events this close are one act: phones log `on`, `unlock` and a stray `lock` in any order."""

LONGEST_LOCK_SCREEN = 30 * MINUTE
"""An unlock later than this after `on` is a new session, whose own `on` was lost."""

NO_END, NO_START = -1, -2
"""In place of a length: the end of what starts here was lost; nothing starts here."""


class Screen(Enum):
    """What has been logged since the open session began."""

    DARK = auto()  # No session is open.
    LOCK_SCREEN = auto()  # `on`, but no `unlock`.
    UNLOCK_ONLY = auto()  # `unlock`, but no `on`, as on iPhones.
    IN_USE = auto()  # Both.
    RELOCKED = auto()  # Both, and then `lock`.


def screen_events(screen: pl.DataFrame, system: pl.DataFrame) -> pl.DataFrame:
    """Return `person, time, local, event` in time order. A shutdown counts as `off`."""
    events = screen.select("person", "time", "local", event=pl.col("state").to_physical())
    return with_events(events, system.filter(event="shutdown"), OFF)


def with_events(events: pl.DataFrame, rows: pl.DataFrame, code: int) -> pl.DataFrame:
    """Merge in an event for each row, after any others at the same time."""
    added = rows.select("person", "time", "local", event=pl.lit(code, events["event"].dtype))
    both = pl.concat([events, added], rechunk=True)
    return both[np.argsort(time_codes(both), kind="stable")] if added.height else events


@derived("screen", audits=True)
def screen_sessions(screen: pl.DataFrame, system: pl.DataFrame, batch: Batch) -> pl.DataFrame:
    """Complete screen sessions: `duration` in seconds, and whether the phone was `unlocked`."""
    instants, logged = _by_instant(screen_events(screen, system))
    length, unlocked = np.full(instants.height, NO_START), np.zeros(instants.height, np.bool_)
    stretches = batch.stretches(instants, "screen")
    _follow_screen(stretches, integers(instants["time"]), logged, length, unlocked)
    hours = batch.settings.max_screen_hours
    too_long = length > hours * HOUR
    for reason, rows in (
        ("start of a screen session with no end", length == NO_END),
        (f"start of a screen session longer than {hours:g} hours", too_long),
    ):
        batch.set_aside("screen", reason, instants["person"].filter(rows))
    sessions = instants.with_columns(duration=length / SECOND, unlocked=unlocked)
    return sessions.filter((length >= 0) & ~too_long)


def _by_instant(events: pl.DataFrame) -> tuple[pl.DataFrame, Flags]:
    """Return a row for each instant, and which events it has: their order in it is unknown."""
    codes = time_codes(events)
    is_first = np.diff(codes, prepend=codes[:1] - 1) != 0
    logged = np.zeros((is_first.sum(), 4), np.bool_)
    logged[np.cumsum(is_first) - 1, integers(events["event"])] = True
    return events.drop("event").filter(is_first), logged


@kernel
def _follow_screen(
    starts: Indices, time: Indices, logged: Flags, length: Indices, unlocked: Flags
) -> None:
    """Give the instant at which each session starts its length, and say if it was unlocked.

    Invariant: unless the state is DARK, one session is open. It began at row `start`, and
    `length[start]` is what it gets if its end is lost: NO_END or, once RELOCKED, up to the lock.
    """
    for stretch in range(len(starts) - 1):
        state, start = Screen.DARK, starts[stretch]
        for row in range(starts[stretch], starts[stretch + 1]):
            on, off = logged[row, ON], logged[row, OFF]
            unlock, lock = logged[row, UNLOCK], logged[row, LOCK]
            age = time[row] - time[start]
            if _ends(state, off, lock and not on):
                length[start], state = _length(state, age, length[start]), Screen.DARK
                off = lock = False  # They are spent, and end no session that begins now.
            if on or unlock:
                if _begins(state, on, age):
                    state, start, age, length[row] = Screen.DARK, row, 0, NO_END
                state = _woken(state, on, unlock)
                unlocked[start] |= unlock
                if _ends(state, off, lock):  # It began and ended in one instant.
                    length[start], state = age, Screen.DARK
            elif _relocks(state, lock, age):
                length[start], state = age, Screen.RELOCKED


@kernel
def _ends(state: Screen, off: bool, lock: bool) -> bool:
    """S1. `off` ends any open session, and `lock` only one that has no `on`."""
    return (off and state != Screen.DARK) or (lock and state == Screen.UNLOCK_ONLY)


@kernel
def _begins(state: Screen, on: bool, age: int) -> bool:
    """S2. `on` or `unlock` begins a session, unless it is part of waking the open one."""
    if state == Screen.LOCK_SCREEN and not on:
        return age > LONGEST_LOCK_SCREEN
    return state == Screen.DARK or age > SAME_ACT


@kernel
def _woken(state: Screen, on: bool, unlock: bool) -> Screen:
    """S3. The state says which of `on` and `unlock` the session has had; it loses neither."""
    had_on = on or state in (Screen.LOCK_SCREEN, Screen.IN_USE)
    had_unlock = unlock or state in (Screen.UNLOCK_ONLY, Screen.IN_USE)
    if had_on and had_unlock:
        return Screen.IN_USE
    return Screen.LOCK_SCREEN if had_on else Screen.UNLOCK_ONLY


@kernel
def _relocks(state: Screen, lock: bool, age: int) -> bool:
    """S4. The first `lock` of a phone in use stands in for an `off` that may be lost."""
    return lock and state == Screen.IN_USE and age > SAME_ACT


@kernel
def _length(state: Screen, age: int, until_lock: int) -> int:
    """S5. A session lasts until its end, or until its lock if that was over a minute before."""
    return until_lock if state == Screen.RELOCKED and age - until_lock > MINUTE else age
