"""Time in apps. States and rules A1 to A5 follow "App use" in docs/reference/features.md."""

from enum import Enum, auto

import numpy as np
import polars as pl

from phonetrait.core.dataset import Indices
from phonetrait.core.kernels import kernel
from phonetrait.core.units import DAY, MINUTE, SECOND
from phonetrait.features.batch import Batch, Flags
from phonetrait.features.categories import UNCATEGORISED
from phonetrait.features.days import integers
from phonetrait.features.declaration import derived
from phonetrait.features.episodes import sessions
from phonetrait.features.episodes.sessions import LOCK, NO_END, OFF, ON, SAME_ACT, UNLOCK

APP_START = 4
"""An event's code, after the four of the screen."""

_LONG_AGO = -(2**62)


class App(Enum):
    """Whether the time of the app that was started last is being counted."""

    RUNNING = auto()
    PAUSED = auto()


@derived("apps")
def app_starts(apps: pl.DataFrame, batch: Batch) -> pl.DataFrame:
    """Every start of an app, with its `category`."""
    used = apps["app"].unique().sort()
    app = apps["app"].cast(pl.Enum(used))
    categories = [batch.categories.get(name.lower(), UNCATEGORISED) for name in used]
    category = pl.Series(categories, dtype=pl.Enum(sorted(set(categories))))
    return apps.with_columns(app, category=category.gather(app.to_physical()))


@derived("apps", observed="rows")
def app_stretches(
    app_starts: pl.DataFrame, screen: pl.DataFrame, system: pl.DataFrame, batch: Batch
) -> pl.DataFrame:
    """Unbroken stretches in an app: `duration` in seconds, and the row of its `start`."""
    stated = app_starts["duration"].to_numpy() <= DAY // SECOND
    followed = ~stated & batch.spans("screen").holds(app_starts)
    starts = app_starts.with_columns(start=np.arange(app_starts.height))
    given = starts.select("person", "app", "category", "time", "local", "duration", "start")
    if not followed.any():
        return given.filter(stated)
    events = sessions.with_events(sessions.screen_events(screen, system), starts, APP_START)
    event, length = integers(events["event"]), np.full(events.height, NO_END)
    unbroken = batch.stretches(events, "screen", "apps")
    never_unlocks = batch.never_logs("screen", "unlock")[integers(events["person"][unbroken[:-1]])]
    _follow_apps(unbroken, integers(events["time"]), event, never_unlocks, length)
    start = np.cumsum(event == APP_START) - 1
    kept = (length >= 0) & followed[start]
    seconds = np.minimum(length[kept], batch.settings.max_app_minutes * MINUTE) / SECOND
    clocks = events.select("time", "local").filter(kept)
    rebuilt = given[start[kept]].with_columns(*clocks, duration=seconds)
    return pl.concat([rebuilt, given.filter(stated)], rechunk=True)


@kernel
def _follow_apps(
    starts: Indices, time: Indices, events: Indices, never_unlocks: Flags, length: Indices
) -> None:
    """Give the event at which each stretch begins its length.

    Invariant: while RUNNING, one stretch is open, since row `since`, in the app that was started
    at the time `started`. A stretch gets a length only when its end is seen.
    """
    for part in range(len(starts) - 1):
        state, since, started = App.PAUSED, starts[part], _LONG_AGO
        last_on, on_lock_screen = _LONG_AGO, False
        for row in range(starts[part], starts[part + 1]):
            now, event = time[row], events[row]
            if _ends(state, event, now - last_on):
                length[since], state = now - time[since], App.PAUSED
            if event == APP_START:  # A2. A start begins a stretch.
                state, since, started = App.RUNNING, row, now
            elif event in (ON, UNLOCK):
                unlocks = event == UNLOCK or never_unlocks[part]
                if not _continues(state, now - time[since], unlocks and on_lock_screen):
                    state, since = _woken(unlocks, now - started), row
            if event in (ON, OFF, UNLOCK):
                on_lock_screen, last_on = event == ON, now if event == ON else last_on


@kernel
def _ends(state: App, event: int, since_on: int) -> bool:
    """A1. A start, `off` or `lock` ends the stretch; not the stray `lock` just after `on`."""
    locks = event == LOCK and since_on > SAME_ACT
    return state == App.RUNNING and (locks or event in (OFF, APP_START))


@kernel
def _continues(state: App, age: int, unlocks_lock_screen: bool) -> bool:
    """A3. Waking the phone is part of a stretch that has just begun, or began on the lock screen.

    A4. Otherwise a stretch that is still open has lost its end, and gets no length.
    """
    return state == App.RUNNING and (age <= SAME_ACT or unlocks_lock_screen)


@kernel
def _woken(unlocks: bool, since_start: int) -> App:
    """A5. Only an unlock resumes the app, and only within a day of its start."""
    return App.RUNNING if unlocks and since_start <= DAY else App.PAUSED
