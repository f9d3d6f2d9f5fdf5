"""Who is nearby, from Bluetooth scans."""

import polars as pl

from phonetrait.core.units import DAY, HOUR, MINUTE
from phonetrait.features.declaration import COMMUNICATION, PHONE, derived, measure
from phonetrait.features.settings import FeatureSettings
from phonetrait.features.summaries import (
    AUTOREGRESSION,
    DAILY_MEAN,
    DAILY_SD,
    ENTROPY,
    IRREGULARITY,
    MAX,
    MEAN,
    RATE,
    SD,
    VARIETY,
)
from phonetrait.features.windows import ALL_PARTS, LOCAL, TIME

SLICE = 5 * MINUTE


@derived("bluetooth", observed="rows")
def sightings(bluetooth: pl.DataFrame, settings: FeatureSettings) -> pl.DataFrame:
    """Rows of Bluetooth scans, with whether the device is `near`."""
    strong = (pl.col("rssi") >= settings.min_rssi).fill_null(True)
    scanned = bluetooth.filter((pl.col("state") == "visible").fill_null(True))
    return scanned.with_columns(near=pl.col("device").is_not_null() & strong)


def _runs(rows: pl.DataFrame, of: pl.Expr, **counted: pl.Expr) -> pl.DataFrame:
    """Keep one row for each run of a person's equal values, with its sums of whole numbers."""
    person = pl.col("person")
    ends = ((of != of.shift(-1)) | (person != person.shift(-1))).fill_null(True)
    running = {name: count.fill_null(0).cast(pl.Int64).cum_sum() for name, count in counted.items()}
    last = rows.select("person", "time", "local", ends=ends, **running).filter("ends").drop("ends")
    return last.with_columns(pl.col(*counted) - pl.col(*counted).shift(fill_value=0))


@derived("bluetooth", observed="rows")
def scans(sightings: pl.DataFrame) -> pl.DataFrame:
    """One row for each Bluetooth scan: how many `devices` and `participants` were near."""
    near = pl.col("near")
    counted = pl.when(pl.col("device").is_null()).then("nearby").otherwise(near)
    return _runs(sightings, TIME, devices=counted, participants=near & pl.col("participant"))


@derived("bluetooth", observed="rows")
def scanned_slices(scans: pl.DataFrame) -> pl.DataFrame:
    """One row for each five minutes with a scan, with its sums of `devices` and `participants`."""
    devices, participants = pl.col("devices"), pl.col("participants")
    return _runs(scans, TIME // SLICE, devices=devices, participants=participants)


@measure(COMMUNICATION, unit="share", windows=ALL_PARTS, summaries=(RATE,), needs="participant")
def proximity_time(scanned_slices: pl.DataFrame) -> pl.DataFrame:
    """Time near another participant.

    Counted in five-minute slices, over those that have a scan.
    """
    return scanned_slices.with_columns(value=pl.col("participants") > 0)


@measure(
    COMMUNICATION,
    windows=ALL_PARTS,
    summaries=(DAILY_MEAN, DAILY_SD, IRREGULARITY, AUTOREGRESSION),
    needs="participant",
)
def proximity_count(scanned_slices: pl.DataFrame) -> pl.DataFrame:
    """Five-minute slices near another participant."""
    return scanned_slices.filter(pl.col("participants") > 0)


@measure(COMMUNICATION, key="device", windows=ALL_PARTS, summaries=VARIETY, needs="participant")
def proximity_contacts(sightings: pl.DataFrame) -> pl.DataFrame:
    """Participants seen nearby."""
    return sightings.filter("near", "participant")


@measure(COMMUNICATION, key="hour", summaries=(ENTROPY,), needs="participant")
def proximity_hours(sightings: pl.DataFrame) -> pl.DataFrame:
    """Hours of the day at which participants were seen nearby."""
    return sightings.filter("near", "participant").with_columns(hour=LOCAL % DAY // HOUR)


@measure(COMMUNICATION, key="device", summaries=VARIETY, needs=("participant", "device"))
def other_devices(sightings: pl.DataFrame) -> pl.DataFrame:
    """Bluetooth devices seen nearby that are not participants'."""
    return sightings.filter("near", ~pl.col("participant"))


@measure(PHONE, key="device", windows=ALL_PARTS, summaries=VARIETY, needs="device")
def bluetooth_devices(sightings: pl.DataFrame) -> pl.DataFrame:
    """Bluetooth devices seen nearby, anyone's."""
    return sightings.filter("near")


@measure(PHONE, windows=ALL_PARTS, summaries=(MEAN, SD, MAX))
def bluetooth_crowd(scans: pl.DataFrame) -> pl.DataFrame:
    """Bluetooth devices nearby in one scan."""
    return scans.with_columns(value="devices")


@measure(PHONE, windows=ALL_PARTS, summaries=(DAILY_MEAN, DAILY_SD, IRREGULARITY, AUTOREGRESSION))
def bluetooth_company(scanned_slices: pl.DataFrame) -> pl.DataFrame:
    """Five-minute slices near any Bluetooth device."""
    return scanned_slices.filter(pl.col("devices") > 0)


@measure(PHONE, summaries=(DAILY_MEAN, DAILY_SD), needs=("state", "connected"))
def bluetooth_connections(bluetooth: pl.DataFrame) -> pl.DataFrame:
    """Connections to a Bluetooth device."""
    return bluetooth.filter(state="connected")
