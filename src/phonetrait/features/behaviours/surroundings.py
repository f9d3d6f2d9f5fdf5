"""What goes on around the phone: conversation, light, and the notifications that arrive."""

import polars as pl

from phonetrait.features.batch import Batch
from phonetrait.features.declaration import Grid, Split, derived, measure
from phonetrait.features.episodes.bouts import bouts, covered
from phonetrait.features.summaries import (
    DAILY_DISTINCT_MEAN,
    DAILY_MEAN,
    DAILY_SD,
    DISTINCT,
    ENTROPY,
    ORDINARY,
    SHARE,
    TOTAL,
)
from phonetrait.features.windows import ALL_PARTS, DAY_PARTS

AMOUNTS = (TOTAL, DAILY_MEAN)
SPREAD = [Grid((DAILY_SD,))]

DARK_LUX, BRIGHT_LUX = 10, 1000
BRIGHTNESS = Split(
    "brightness",
    {
        "dark": f"below {DARK_LUX} lux",
        "indoor": f"from {DARK_LUX} lux to below {BRIGHT_LUX:,}",
        "bright": f"{BRIGHT_LUX:,} lux or more",
    },
)


@derived("conversation")
def conversations(conversation: pl.DataFrame, batch: Batch) -> pl.DataFrame:
    """Conversations with their `duration`; those that touch or overlap are one."""
    return covered(conversation, batch)


@measure(windows=ALL_PARTS, summaries=AMOUNTS, also=SPREAD, in_periods="across")
def conversation_count(conversations: pl.DataFrame) -> pl.DataFrame:
    """Conversations heard near the phone."""
    return conversations


@measure(unit="s", spans=True, windows=ALL_PARTS, summaries=(*AMOUNTS, SHARE), also=SPREAD)
def conversation_time(conversations: pl.DataFrame) -> pl.DataFrame:
    """Time near conversation."""
    return conversations.with_columns(value="duration")


@measure(unit="s", summaries=ORDINARY)
def conversation_duration(conversations: pl.DataFrame) -> pl.DataFrame:
    """Length of one conversation."""
    return conversations.with_columns(value="duration")


@measure(windows=ALL_PARTS, summaries=(*AMOUNTS, SHARE), also=SPREAD)
def notification_count(notifications: pl.DataFrame) -> pl.DataFrame:
    """Notifications."""
    return notifications


@measure(key="app", summaries=(DISTINCT, ENTROPY, DAILY_DISTINCT_MEAN), needs="app")
def notification_apps(notifications: pl.DataFrame) -> pl.DataFrame:
    """Apps that sent notifications."""
    return notifications


@measure(unit="lux", windows=DAY_PARTS, summaries=ORDINARY)
def illuminance(light: pl.DataFrame) -> pl.DataFrame:
    """Light on the phone in each reading."""
    return light.with_columns(value="lux")


@measure(
    unit="s",
    spans=True,
    by=BRIGHTNESS,
    overall=False,
    windows=DAY_PARTS,
    summaries=(DAILY_MEAN, SHARE),
)
def light_time(light: pl.DataFrame, batch: Batch) -> pl.DataFrame:
    """Time at a level of light.

    A reading holds until the next. A phone in a pocket is in the dark.
    """
    names = list(BRIGHTNESS.values or ())
    level = (light["lux"] >= DARK_LUX).cast(pl.UInt8) + (light["lux"] >= BRIGHT_LUX).cast(pl.UInt8)
    levels = light.with_columns(brightness=pl.Series(names, dtype=pl.Enum(names)).gather(level))
    return bouts(levels, "brightness", "light", batch).with_columns(value="duration")
