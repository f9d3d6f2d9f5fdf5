"""Typing: how much, how fast, and how much of it is deleting."""

import polars as pl

from phonetrait.core.units import SECOND
from phonetrait.features.declaration import Grid, derived, measure
from phonetrait.features.summaries import DAILY_MEAN, DAILY_SD, MEAN, MEDIAN, RATE, SD, TOTAL
from phonetrait.features.windows import ALL_PARTS, TIME, in_units

PAUSE = 5 * SECOND
"""A pause this long ends a typing session, as in RAPIDS."""


@derived("keyboard")
def keystrokes(keyboard: pl.DataFrame) -> pl.DataFrame:
    """Keystrokes with the `gap` in seconds since the one before, unless they begin a session."""
    person, app, gap = pl.col("person"), pl.col("app"), TIME.diff()
    continues = (person == person.shift()) & app.eq_missing(app.shift()) & (gap < PAUSE)
    return keyboard.with_columns(gap=pl.when(continues).then(in_units(gap, SECOND)))


@derived("keyboard")
def typing_sessions(keystrokes: pl.DataFrame) -> pl.DataFrame:
    """Runs of keystrokes in one app with no pause of 5 s, and their `duration`."""
    opens = keystrokes["gap"].is_null()
    ends = keystrokes["time"].filter(opens.shift(-1, fill_value=True)).to_physical()
    sessions = keystrokes.select("person", "time", "local").filter(opens)
    return sessions.with_columns(duration=in_units(pl.lit(ends) - TIME, SECOND))


@measure(windows=ALL_PARTS, summaries=(TOTAL, DAILY_MEAN), also=[Grid((DAILY_SD,))])
def keystroke_count(keyboard: pl.DataFrame) -> pl.DataFrame:
    """Keystrokes."""
    return keyboard


@measure(unit="s", summaries=(MEAN, SD, MEDIAN))
def keystroke_gap(keystrokes: pl.DataFrame) -> pl.DataFrame:
    """Time between keystrokes within a typing session."""
    return keystrokes.with_columns(value="gap")


@measure(summaries=(RATE,), needs="change")
def deletions(keyboard: pl.DataFrame) -> pl.DataFrame:
    """Keystrokes that delete."""
    return keyboard.with_columns(value=pl.col("change") < 0)


@measure(summaries=(TOTAL, DAILY_MEAN), in_periods="across")
def typing_count(typing_sessions: pl.DataFrame) -> pl.DataFrame:
    """Typing sessions."""
    return typing_sessions


@measure(unit="s", summaries=(MEAN, MEDIAN))
def typing_duration(typing_sessions: pl.DataFrame) -> pl.DataFrame:
    """Length of one typing session."""
    return typing_sessions.with_columns(value="duration")
