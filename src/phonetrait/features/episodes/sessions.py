"""Screen sessions, app sessions and other spells, rebuilt from their starts and ends."""

import numpy as np
import polars as pl

from phonetrait.core.dataset import Indices
from phonetrait.core.kernels import kernel
from phonetrait.features.batch import Batch, Flags
from phonetrait.features.categories import UNCATEGORISED
from phonetrait.features.days import integers, time_codes
from phonetrait.features.declaration import derived
from phonetrait.features.windows import DAY, HOUR, LOCAL, MINUTE, SECOND, TIME, in_units

ON, OFF, UNLOCK, LOCK, SHUTDOWN = range(5)
"""The first four are the codes of the screen stream's `state`."""

SAME_ACT = 2 * SECOND
"""Events this close are one act: phones log `on`, `unlock` and a stray `lock` in any order."""

LOCK_SCREEN = 30 * MINUTE
"""An unlock later than this after `on` is a new session, whose own `on` was lost."""

NO_END = -1


def _screen_events(screen: pl.DataFrame, system: pl.DataFrame) -> pl.DataFrame:
    """Return `person, time, local, state` in time order, with shutdowns among them."""
    events = screen.select("person", "time", "local", pl.col("state").to_physical().cast(pl.Int8))
    shutdowns = system.filter(event="shutdown").select(
        "person", "time", "local", state=pl.lit(SHUTDOWN, pl.Int8)
    )
    events = pl.concat([events, shutdowns])
    return events[np.argsort(time_codes(events), kind="stable")] if shutdowns.height else events


@derived("screen")
def screen_sessions(screen: pl.DataFrame, system: pl.DataFrame, batch: Batch) -> pl.DataFrame:
    """Complete screen sessions: `duration` in seconds, and whether the phone was `unlocked`."""
    events = _screen_events(screen, system)
    length, unlocked = np.full(events.height, NO_END - 1), np.zeros(events.height, np.bool_)
    time, state = integers(events["time"]), integers(events["state"])
    _pair_screen(batch.starts(events), time, state, length, unlocked)
    sessions = events.with_columns(duration=length / SECOND, unlocked=unlocked).drop("state")
    hours = batch.settings.max_screen_hours
    too_long = length > hours * HOUR
    for reason, rows in (
        ("start of a screen session with no end", length == NO_END),
        (f"start of a screen session longer than {hours:g} hours", too_long),
    ):
        batch.set_aside("screen", reason, events["person"].filter(rows))
    return sessions.filter((length >= 0) & ~too_long)


@kernel
def _pair_screen(
    starts: Indices, time: Indices, state: Indices, length: Indices, unlocked: Flags
) -> None:
    """Give the first row of each session its length, or NO_END."""
    for person in range(len(starts) - 1):
        # `first` is the open session's row. It is `lit` if `on` began it; then `off` ends it,
        # and `locked`, the row of its last lock, only stands in for an `off` that was lost.
        first, locked, lit, row = -1, -1, False, starts[person]
        while row < starts[person + 1]:
            now, begun, seen = time[row], row, 0
            while row < starts[person + 1] and time[row] == now:
                seen |= 1 << state[row]
                row += 1
            wakes, stops = seen & (1 << ON | 1 << UNLOCK), seen & (1 << OFF | 1 << SHUTDOWN)
            locks = seen & 1 << LOCK
            # Of events with one time, ends apply to the open session if there is one.
            if first >= 0 and (stops or (locks and not lit and not seen & 1 << ON)):
                end = time[locked] if locked >= 0 and now - time[locked] > MINUTE else now
                length[first], first, stops, locks = end - time[first], -1, 0, 0
            if wakes:
                unlocks_it = first >= 0 and not (unlocked[first] or seen & 1 << ON)
                if first < 0 or now - time[first] > (LOCK_SCREEN if unlocks_it else SAME_ACT):
                    first, locked, lit = begun, -1, False
                    length[first] = NO_END
                lit = lit or seen & 1 << ON > 0
                unlocked[first] |= seen & 1 << UNLOCK > 0
            if first >= 0 and (stops or (locks and not lit)):
                length[first], first = now - time[first], -1
            elif first >= 0 and locks and unlocked[first] and now - time[first] > SAME_ACT:
                locked = locked if locked >= 0 or wakes else begun
                length[first] = time[locked] - time[first] if locked >= 0 else NO_END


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
    events = _screen_events(screen, system)
    logged = app_starts["duration"].to_numpy()
    stated = logged <= DAY // SECOND
    watched = batch.days("screen").slots(app_starts) >= 0
    found = np.empty((4, app_starts.height + events.height), np.intp)
    size = _follow_apps(
        batch.starts(app_starts),
        integers(app_starts["time"]),
        integers(app_starts["local"]),
        ~stated & watched,
        batch.starts(events),
        integers(events["time"]),
        integers(events["local"]),
        integers(events["state"]),
        batch.never_logs("screen", "unlock"),
        found,
    )
    start, time, local, length = found[:, :size]
    seconds = np.minimum(length, batch.settings.max_app_minutes * MINUTE) / SECOND
    rebuilt = app_starts.select("person", "app", "category")[start].with_columns(
        pl.Series("time", time).cast(app_starts["time"].dtype),
        pl.Series("local", local).cast(app_starts["local"].dtype),
        duration=seconds,
        start=start,
    )
    given = app_starts.with_columns(start=np.arange(app_starts.height)).filter(stated)
    return pl.concat([rebuilt, given.select(rebuilt.columns)], rechunk=True)


@kernel
def _follow_apps(
    app_starts: Indices,
    app_time: Indices,
    app_local: Indices,
    followed: Flags,
    screen_starts: Indices,
    screen_time: Indices,
    screen_local: Indices,
    state: Indices,
    never_unlocks: Flags,
    found: Indices,
) -> int:
    """Write the start row, time, wall clock and length of each stretch, and count them."""
    size = 0
    for person in range(len(app_starts) - 1):
        row, last = screen_starts[person], screen_starts[person + 1]
        woke, on_lock_screen = -(2**62), False
        for app in range(app_starts[person], app_starts[person + 1]):
            since, local, running = app_time[app], app_local[app], followed[app]
            is_last = app + 1 == app_starts[person + 1]
            until = 2**62 if is_last else app_time[app + 1]
            while row < last and screen_time[row] <= until:
                now, event = screen_time[row], state[row]
                wakes = event == UNLOCK or (event == ON and never_unlocks[person])
                if now <= app_time[app] or (event == LOCK and now - woke <= SAME_ACT):
                    pass
                elif event != ON and event != UNLOCK:
                    if running:
                        found[0, size], found[1, size] = app, since
                        found[2, size], found[3, size] = local, now - since
                        size += 1
                    running = False
                elif not (running and (now - since <= SAME_ACT or (wakes and on_lock_screen))):
                    # Waking with a stretch still open means that its end was lost: it is dropped.
                    running = wakes and followed[app] and now - app_time[app] <= DAY
                    since, local = now, screen_local[row]
                woke = now if event == ON else woke
                on_lock_screen = event == ON or (event == LOCK and on_lock_screen)
                row += 1
            if running and not is_last:
                found[0, size], found[1, size] = app, since
                found[2, size], found[3, size] = local, until - since
                size += 1
    return size


def switches(rows: pl.DataFrame, active: pl.Expr) -> pl.DataFrame:
    """Keep the rows at which a state turns on or off, with the column `active`.

    A row that turns it on has the `duration` in seconds until it turns off, if within a day.
    """
    person = pl.col("person")
    rows = rows.with_columns(active=active).drop_nulls("active").sort("person", "time", "active")
    was_active = (pl.col("active").shift() & (person == person.shift())).fill_null(False)
    gap = TIME.shift(-1) - TIME
    ends = pl.col("active") & (person == person.shift(-1)) & (gap <= DAY)
    return rows.filter(pl.col("active") != was_active).with_columns(
        duration=pl.when(ends).then(in_units(gap, SECOND))
    )


def gaps(events: pl.DataFrame) -> pl.DataFrame:
    """Give each event but a person's first the seconds since the one before, as `value`."""
    person = pl.col("person")
    return events.with_columns(value=in_units(TIME.diff(), SECOND), previous=LOCAL.shift()).filter(
        person == person.shift()
    )
