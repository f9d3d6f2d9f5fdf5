"""Events that were logged twice though their rows differ, and screen events that came late."""

import numpy as np
import polars as pl

from phonetrait.core.stream_declaration import NUMBER, Echoes, Stream
from phonetrait.core.streams import IS_LIGHT
from phonetrait.core.units import MINUTE, SECOND
from phonetrait.ingest.clean.ordering import event_keys
from phonetrait.ingest.sources.chunks import Chunk

_INSTANT = 50
"""ms. Nobody does the same thing twice this quickly."""

_DOUBLED = 2 * SECOND

_LATE = 2 * MINUTE
"""How long after the unlock a phone may report that the screen came on. Some take over a minute."""

_LOCK_SCREEN = 30 * MINUTE
"""An `on` that is older than this has lost its `off`."""

_TIME, _STATE = pl.col("time"), pl.col("state")


def ticks(chunk: Chunk, column: str, times: pl.Series) -> pl.Series | None:
    """Tell for each row if its file gives times to the minute (60,000), second (1,000) or ms (1).

    Unix times in seconds count as a file of their own, since exports get pasted together.
    """
    time, cells = times.fill_null(0).to_numpy(), chunk.frame[column]
    in_seconds = (cells < 1e11).fill_null(False).to_numpy() if cells.dtype.is_numeric() else False
    part = np.zeros(len(time), np.uint8) + in_seconds
    if len(chunk.starts) > 1:
        part = part + 2 * np.searchsorted(chunk.starts[1:], chunk.lines.to_numpy() - 1)
    firsts = np.flatnonzero(np.append(True, part[1:] != part[:-1])[: len(part)])
    # One time with a fraction settles a part, and its first nearly always has one.
    if (time[firsts] % SECOND).all():
        return None
    tick = np.ones(2 * len(chunk.starts), np.uint16)
    tick[np.bincount(part, time % SECOND, len(tick)) == 0] = SECOND
    # One time alone is a whole minute by chance too often.
    has_several = np.bincount(part, np.diff(time, prepend=0) != 0, len(tick)) > 1
    tick[has_several & (np.bincount(part, time % MINUTE, len(tick)) == 0)] = MINUTE
    return pl.Series("tick", tick[part])


def coarse_copies(stream: Stream, rows: pl.DataFrame) -> pl.Series:
    """Mark the events that a file with more exact times holds too, by the column `tick`."""
    tick = rows["tick"].fill_null(1)
    copies = pl.repeat(False, rows.height, eager=True)
    for unit in tick.unique().sort()[1:]:
        numbered = rows.drop("tick").with_row_index("row")
        coarse = numbered.filter(tick == unit).with_columns(_TIME // unit)
        finer, wanted = numbered.filter(tick < unit), pl.Series(event_keys(coarse)).implode()
        for rounding in (0, unit // 2):  # An export may cut its times short, or round them.
            near = finer.with_columns((_TIME + rounding) // unit)
            near = near.filter(pl.Series(event_keys(near)).is_in(wanted))
            copies.scatter(_with_twin(stream, coarse, near.drop("row")), True)
    return copies


def _with_twin(stream: Stream, coarse: pl.DataFrame, finer: pl.DataFrame) -> pl.Series:
    """Return the rows that agree with a finer one in all that both know, numbers as rounded."""
    content = finer.drop("person", "time").columns
    shared = [name for name in content if coarse[name].count() and finer[name].count()]
    exact = [
        name
        for name in shared
        if finer[name].dtype != NUMBER and not (coarse[name].has_nulls() or finer[name].has_nulls())
    ]
    rounding = {column.name: column.rounding for column in stream.fields}
    agrees = [pl.lit(True if exact else None, pl.Boolean)]
    for name in set(shared) - set(exact):
        one, other = pl.col(name), pl.col(f"{name}_right")
        within = rounding.get(name, 1)
        agrees.append((one - other).abs() < within if finer[name].dtype == NUMBER else one == other)
    pairs = coarse.join(finer.select("person", "time", *shared), ["person", "time", *exact])
    is_twin = pl.any_horizontal(agrees) & pl.all_horizontal(a.fill_null(True) for a in agrees)
    return pairs.filter(is_twin)["row"]


def echoes(rule: Echoes, rows: pl.DataFrame) -> pl.Series:
    """Mark the sorted, distinct events that repeat one of a moment before."""
    key, marked = event_keys(rows), np.zeros(rows.height, np.bool_)
    content = rows.drop("person", "time")
    gap = np.diff(key)
    if len(close := np.flatnonzero((gap > 0) & (gap <= _INSTANT))):
        burst = np.cumsum(np.append(False, gap > _INSTANT))
        has_several_times = np.bincount(burst[close], minlength=burst[-1] + 1) > 0
        places = np.flatnonzero(has_several_times[burst])
        alike = content[places].with_columns(burst=burst[places])
        marked[places] = ~alike.select(pl.struct(pl.all()).is_first_distinct()).to_series()
    for switch in rule.switches:
        places = np.flatnonzero(
            rows.select(switch.fill_null(False)).to_series().to_numpy() & ~marked
        )
        soon = np.flatnonzero(np.diff(key[places]) < SECOND)
        before, after = content[places[soon]], content[places[soon + 1]]
        same = after.select(pl.all_horizontal(map(pl.Series.eq_missing, after, before)))
        marked[places[soon + 1]] = same.to_series()
    if rule.doubled is not None:
        picked = rows.select(rule.doubled.fill_null(False)).to_series().to_numpy()
        marked[1:] |= picked[1:] & picked[:-1] & (gap <= _DOUBLED)
    return pl.Series(marked)


def late_ons(screen: pl.DataFrame) -> pl.Series:
    """Give each `on` that was logged after its own `unlock` the time of that unlock; else null.

    Nobody unlocks a dark screen, so the next `on` belongs to such an unlock. If the session ended
    in between, it does so only if it has no `off` of its own.
    """
    key = event_keys(screen)
    rows = screen.with_columns(key=key, is_light=IS_LIGHT)
    now, is_on = pl.col("key"), _STATE == "on"
    lit_since = pl.when("is_light").then(now * is_on).forward_fill().fill_null(0)
    in_the_dark = (_STATE == "unlock") & (now - lit_since > _LOCK_SCREEN)
    rows = rows.with_columns(dark=in_the_dark)
    if not rows["dark"].any():
        return pl.repeat(None, screen.height, dtype=pl.Int64, eager=True)
    # The latest unlock in the dark, unless an `on` has come since.
    unlocked = pl.when("dark").then(now).when(is_on).then(0).forward_fill().shift()
    next_light = pl.when("is_light").then(_STATE).backward_fill().shift(-1)
    is_its_own = (_STATE.shift() == "unlock") | next_light.ne_missing("off")
    is_late = is_on & is_its_own & (unlocked > 0) & (now - unlocked <= _LATE)
    moved = rows.select(pl.when(is_late).then(_TIME - (now - unlocked))).to_series()
    # Android's report of the lock screen comes with the `on`, and so moves with it.
    is_report = (_STATE == "lock") & (now.diff() <= _INSTANT)
    return rows.select(pl.when(is_report).then(moved.shift()).otherwise(moved)).to_series()
