"""AWARE's tables of activity, steps, sleep, conversation, notifications, typing and light."""

from collections.abc import Callable
from functools import partial

import polars as pl

from phonetrait.core.errors import InputError
from phonetrait.core.tables.numbers import to_numbers
from phonetrait.ingest.clean.ordering import changes
from phonetrait.ingest.intake import Intake
from phonetrait.ingest.readers.base import column_map
from phonetrait.ingest.sources.chunks import Chunk
from phonetrait.ingest.translate.times import unit_by_size

form_of = partial(column_map, person="device_id", time="timestamp")

_GOOGLE_ACTIVITIES = {
    "0": "vehicle",
    "1": "cycling",
    "2": "walking",
    "3": "still",
    "4": "unknown",
    "5": "unknown",
    "7": "walking",
    "8": "running",
}
_ON_FOOT = 2
_APPLE_ACTIVITIES = ("automotive", "cycling", "running", "walking", "stationary")
"""Several can hold at once, as in a car at a red light. The first counts."""

_APPLE_SLEEP = {"1": "asleep", "2": "awake", "3": "light", "4": "deep", "5": "rem"}
_IN_BED = 0
_CONVERSATION = 2
_ONGOING = 0x2
"""Android's flag on a notification that shows a download, a route or a song."""


def _google_activity(chunk: Chunk, intake: Intake) -> None:
    """Google says "on foot" of walking and running alike, and lists the likelier of them first."""
    runs = chunk.text("activities").str.extract("(walking|running)") == "running"
    is_run = pl.lit(runs & (to_numbers(chunk, "activity_type") == _ON_FOOT))
    code = pl.when(is_run).then(pl.lit("running")).otherwise(pl.lit(chunk.text("activity_type")))
    chunk, form = chunk.with_columns(activity=code), form_of(_GOOGLE_ACTIVITIES)
    intake.events("activity", chunk, form, unknown="other type of activity")


def _apple_activity(chunk: Chunk, intake: Intake) -> None:
    """The client fills gaps with copies, of which the last falls after the next activity began."""
    holding = (pl.when(_is_set(chunk, name)).then(pl.lit(name)) for name in _APPLE_ACTIVITIES)
    chunk = chunk.with_columns(activity=pl.coalesce(*holding, pl.lit("unknown")))
    aside = {"copy that fills a gap": chunk.text("label") == "supplement"}
    intake.events("activity", chunk, form_of(), aside=aside)


def _is_set(chunk: Chunk, flag: str) -> pl.Series:
    return chunk.text(flag).str.to_lowercase().is_in(["1", "1.0", "true"]).fill_null(False)


def _pedometer(chunk: Chunk, intake: Intake) -> None:
    """Steps count at the last instant of their interval, which keeps them in its day."""
    last = (to_numbers(chunk, "end_timestamp") - 1).fill_null(to_numbers(chunk, "timestamp"))
    intake.events("steps", chunk.with_columns(timestamp=last), form_of(steps="number_of_steps"))


def _spells(chunk: Chunk, start: str, end: str) -> Chunk:
    """Date rows by their spell, in any unit; `timestamp` is when they were saved."""
    first, last = (
        times * unit_by_size(times)
        for times in (pl.lit(to_numbers(chunk, name)) for name in (start, end))
    )
    return chunk.with_columns(timestamp=first, duration=(last - first) / 1000)


def _sleep(chunk: Chunk, intake: Intake) -> None:
    aside = {
        "other HealthKit category": ~chunk.text("type").str.contains("SleepAnalysis"),
        "in bed, not known to be asleep": chunk.text("value").cast(pl.Float64, strict=False)
        == _IN_BED,
    }
    spells = _spells(chunk, "timestamp_start", "timestamp_end")
    form = form_of(_APPLE_SLEEP, stage="value")
    intake.events("sleep", spells, form, aside=aside, unknown="other sleep stage")


def _conversation(chunk: Chunk, intake: Intake) -> None:
    aside = {"sound sample, no conversation": to_numbers(chunk, "datatype") != _CONVERSATION}
    spells = _spells(chunk, "double_convo_start", "double_convo_end")
    intake.events("conversation", spells, form_of(), aside=aside)


def _notifications(chunk: Chunk, intake: Intake) -> None:
    _refuse_spilled_text(chunk)
    flags = chunk.text("flags").cast(pl.Float64, strict=False).cast(pl.Int64, strict=False)
    aside = {"ongoing notification": (flags & _ONGOING) > 0}
    intake.events("notifications", chunk, form_of(app="package_name"), aside=aside)


def _keyboard(chunk: Chunk, intake: Intake) -> None:
    """Only the lengths of texts leave this function, and not even those of passwords."""
    _refuse_spilled_text(chunk)
    before, after = (pl.col(name).cast(pl.String) for name in ("before_text", "current_text"))
    after = after.str.strip_prefix("[").str.strip_suffix("]")
    texts = {"before": before.fill_null("").str.strip_chars(), "after": after}
    texts["trimmed"] = after.str.strip_chars()
    is_open = pl.lit(~_is_set(chunk, "is_password"))
    lengths = {
        name: pl.when(is_open).then(text.str.len_chars().cast(pl.Int64))
        for name, text in texts.items()
    }
    intake.events("keyboard", chunk, form_of(app="package_name"), private=lengths, rebuild=_changes)


def _changes(rows: pl.DataFrame) -> pl.DataFrame:
    """Tables lose the spaces at the ends of `before_text`; the keystroke before still has them."""
    before, after = pl.col("before"), pl.col("after")
    continues = ~changes("person", "app") & (pl.col("trimmed").shift() == before)
    return rows.with_columns(
        change=after - pl.when(continues).then(after.shift()).otherwise(before),
        aside=pl.lit(None, pl.String),
    )


def _refuse_spilled_text(chunk: Chunk) -> None:
    """Text without quotes spills into other cells and rows, where it would pass for an ID."""
    times = chunk.frame["timestamp"].cast(pl.Float64, strict=False)
    if (spilled := ~times.is_between(1e9, 1e14).fill_null(False)).any():
        raise InputError(
            f"{chunk.place(spilled.arg_max() or 0)} has no Unix time, or too many cells. A text "
            "probably holds a comma or line break: export the table with quotes around texts."
        )


def _light(chunk: Chunk, intake: Intake) -> None:
    intake.events("light", chunk, form_of(lux="double_light_lux"))


TRANSLATIONS: dict[str, Callable[[Chunk, Intake], None]] = {
    "plugin_google_activity_recognition": _google_activity,
    "plugin_ios_activity_recognition": _apple_activity,
    "plugin_ios_pedometer": _pedometer,
    "health_kit_sleep": _sleep,
    "plugin_studentlife_audio": _conversation,
    "applications_notifications": _notifications,
    "keyboard": _keyboard,
    "light": _light,
}
"""By table."""
