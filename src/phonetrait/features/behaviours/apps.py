"""App use, overall, by category and app by app; photos and videos."""

import numpy as np
import polars as pl

from phonetrait.core.units import SECOND
from phonetrait.features.batch import Batch
from phonetrait.features.declaration import APPS, Grid, measure
from phonetrait.features.overlap import jaccard
from phonetrait.features.settings import FeatureSettings
from phonetrait.features.summaries import (
    ACTIVE_DAYS,
    DAILY,
    DAILY_DISTINCT_MEAN,
    DAILY_MEAN,
    DAILY_SD,
    DISTINCT,
    ENTROPY,
    HUBER,
    IRREGULARITY,
    JACCARD,
    MAX,
    MEAN,
    QN,
    SHARE,
    VARIETY,
)
from phonetrait.features.windows import (
    ALL_PARTS,
    NIGHT,
    WEEK_PARTS,
    WEEKEND,
    falls_on,
    in_units,
    is_night,
)

NIGHT_AND_WEEK = (NIGHT, *WEEK_PARTS)
"""A mean by day is the overall mean less the night's: a thousand columns that would add nothing."""


@measure(
    APPS,
    windows=ALL_PARTS,
    summaries=(*DAILY, SHARE, IRREGULARITY),
    also=[
        Grid((DAILY_MEAN,), NIGHT_AND_WEEK, by="category"),
        Grid((DAILY_SD,), ALL_PARTS, by="category"),
        Grid((SHARE, ACTIVE_DAYS, IRREGULARITY), by="category", overall=False),
        Grid((DAILY_MEAN,), NIGHT_AND_WEEK, by="app"),
        Grid((DAILY_SD, SHARE, ACTIVE_DAYS, IRREGULARITY), by="app", overall=False),
    ],
)
def app_count(app_starts: pl.DataFrame) -> pl.DataFrame:
    """App starts."""
    return app_starts


@measure(
    APPS,
    key="app",
    windows=ALL_PARTS,
    summaries=VARIETY,
    also=[
        Grid((DISTINCT, ENTROPY), by="category"),
        Grid((DAILY_DISTINCT_MEAN,), WEEK_PARTS, by="category"),
    ],
)
def app_variety(app_starts: pl.DataFrame) -> pl.DataFrame:
    """Apps started."""
    return app_starts


@measure(APPS, key="category", summaries=VARIETY)
def app_categories(app_starts: pl.DataFrame) -> pl.DataFrame:
    """Categories of the apps started."""
    return app_starts


@measure(
    APPS,
    unit="s",
    key="app",
    spans=True,
    windows=ALL_PARTS,
    summaries=(*DAILY, SHARE),
    also=[
        Grid((DAILY_MEAN,), NIGHT_AND_WEEK, by="category"),
        Grid((DAILY_SD, SHARE, ENTROPY), by="category"),
        Grid((DAILY_MEAN,), (NIGHT, WEEKEND), by="app"),
        Grid((DAILY_SD, SHARE), by="app"),
    ],
)
def app_time(app_stretches: pl.DataFrame, batch: Batch) -> pl.DataFrame:
    """Time in apps.

    The entropy is that of time over apps.
    """
    starts = batch.get("app_starts")
    untimed = np.bincount(app_stretches["start"].to_numpy(), minlength=starts.height) == 0
    unknown = starts.filter(untimed).drop("duration")
    return pl.concat([app_stretches, unknown], how="diagonal").with_columns(value="duration")


@measure(
    APPS,
    unit="s",
    windows=ALL_PARTS,
    summaries=(MEAN, HUBER),
    also=[
        Grid((HUBER,), (NIGHT,), by="category"),
        Grid((MEAN, QN), by="category"),
        Grid((HUBER,), (NIGHT,), by="app"),
        Grid((QN, MAX), by="app"),
    ],
    in_periods="never",
)
def app_duration(app_starts: pl.DataFrame, app_stretches: pl.DataFrame) -> pl.DataFrame:
    """Length of one use of an app.

    A use runs from a start to the next start, without the time for which the screen was off.
    """
    start, size = app_stretches["start"].to_numpy(), app_starts.height
    seconds = np.bincount(start, app_stretches["duration"].to_numpy(), size)
    return app_starts.with_columns(value=seconds).filter(np.bincount(start, minlength=size) > 0)


@measure(APPS, unit="share", summaries=(JACCARD,), day_night=True)
def app_day_night_similarity(app_starts: pl.DataFrame, settings: FeatureSettings) -> pl.DataFrame:
    """Similarity of the apps used by day and at night."""
    return jaccard(app_starts, "app", is_night(settings))


@measure(APPS, unit="share", summaries=(JACCARD,), clock=True)
def app_week_similarity(app_starts: pl.DataFrame) -> pl.DataFrame:
    """Similarity of the apps used on weekdays and at weekends."""
    return jaccard(app_starts, "app", falls_on(WEEKEND))


@measure(APPS, by="kind", windows=ALL_PARTS, summaries=(DAILY_MEAN, DAILY_SD))
def media_count(media: pl.DataFrame) -> pl.DataFrame:
    """Shots taken with the camera."""
    return media


def time_by_category(batch: Batch) -> pl.DataFrame:
    """Return `person, category, seconds`, which shows how much app time has no category."""
    stretches: pl.DataFrame = batch.get("app_stretches")
    milliseconds = (pl.col("duration") * SECOND).round().cast(pl.Int64)
    return (
        stretches.group_by("person", "category")
        .agg(seconds=milliseconds.sum())
        .with_columns(in_units(pl.col("seconds"), SECOND))
        .cast({"person": pl.String, "category": pl.String})
        .sort("person", "category")
    )
