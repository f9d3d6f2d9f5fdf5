"""Handling the phone itself: screen, charging, flight mode, restarts and Wi-Fi."""

import polars as pl

from phonetrait.core.units import DAY
from phonetrait.features.batch import Batch
from phonetrait.features.declaration import PHONE, Grid, Split, derived, measure
from phonetrait.features.episodes.spells import spells, switches, time_on
from phonetrait.features.summaries import (
    AUTOCORRELATION,
    DAILY,
    DAILY_MEAN,
    DAILY_SD,
    DISTINCT,
    HUBER,
    IRREGULARITY,
    MEAN,
    MEDIAN,
    MIN,
    ORDINARY,
    QN,
    RATE,
    SD,
    SHARE,
    TOTAL,
    VARIETY,
)
from phonetrait.features.windows import ALL_PARTS, WEEK_PARTS

AMOUNTS = (TOTAL, *DAILY, SHARE)
PER_DAY = (DAILY_MEAN, DAILY_SD)
LENGTHS = (MEAN, SD, MEDIAN)
PLUGGED = pl.col("state") != "discharging"
CONNECTED = pl.when(pl.col("state") != "visible").then(pl.col("state") == "connected")
LONGEST_CONNECTION = 3 * DAY
"""A weekend at home is one connection; a longer one has probably lost its end."""

DRAINED = 10
"""Percentage points: more than a battery loses before its unplugging is logged."""

SYSTEM_EVENT = Split(
    "event",
    {
        "boot": "starting up",
        "shutdown": "shutting down",
        "flight_on": "flight mode switched on",
        "install": "app installed",
        "uninstall": "app removed",
    },
)


@measure(
    PHONE, windows=ALL_PARTS, summaries=(*AMOUNTS, IRREGULARITY, AUTOCORRELATION), needs="unlock"
)
def unlock_count(screen: pl.DataFrame) -> pl.DataFrame:
    """Unlocks."""
    return screen.filter(state="unlock")


@measure(PHONE, windows=ALL_PARTS, summaries=PER_DAY, needs="off")
def screen_off_count(screen: pl.DataFrame) -> pl.DataFrame:
    """Times the screen went off."""
    return screen.filter(state="off")


@measure(PHONE, windows=ALL_PARTS, summaries=(*AMOUNTS, IRREGULARITY), needs="off or lock")
def session_count(screen_sessions: pl.DataFrame) -> pl.DataFrame:
    """Complete screen sessions."""
    return screen_sessions


@measure(PHONE, unit="s", spans=True, windows=ALL_PARTS, summaries=AMOUNTS, needs="off or lock")
def screen_time(screen_sessions: pl.DataFrame) -> pl.DataFrame:
    """Time in complete screen sessions."""
    return screen_sessions.with_columns(value="duration")


@measure(PHONE, unit="s", windows=ALL_PARTS, summaries=(*ORDINARY, HUBER), also=[Grid((QN,))])
def session_duration(screen_sessions: pl.DataFrame) -> pl.DataFrame:
    """Length of one screen session."""
    return screen_sessions.with_columns(value="duration")


@measure(PHONE, windows=ALL_PARTS, summaries=(*PER_DAY, RATE), needs=("on", "unlock"))
def check_count(screen_sessions: pl.DataFrame) -> pl.DataFrame:
    """Checks: screen sessions without an unlock."""
    return screen_sessions.with_columns(value=~pl.col("unlocked"))


@derived("battery")
def power_spells(battery: pl.DataFrame, batch: Batch) -> pl.DataFrame:
    """Spells plugged in (`active`) and not, each with the seconds for which it was `seen`."""
    # A phone that is next seen unplugged and well emptier was unplugged at some unknown time.
    drained = PLUGGED.shift() & ~PLUGGED & (pl.col("level").diff() < -DRAINED)
    drained = (drained & (pl.col("person") == pl.col("person").shift())).fill_null(False)
    rows = batch.unbroken(battery, "battery").with_columns(drained=drained)
    found = spells(rows.with_columns(pl.col("stretch") + pl.col("drained").cum_sum()), PLUGGED)
    return found.filter(~pl.col("drained")).drop("drained")


@derived("battery")
def charges(power_spells: pl.DataFrame) -> pl.DataFrame:
    """Plugging in (`active`, with the `duration` of the charge) and unplugging."""
    return switches(power_spells)


@measure(PHONE, windows=ALL_PARTS, summaries=PER_DAY, needs="state")
def charge_count(charges: pl.DataFrame) -> pl.DataFrame:
    """Times the phone was plugged in."""
    return charges.filter("active")


@measure(
    PHONE,
    unit="s",
    spans=True,
    windows=ALL_PARTS,
    summaries=PER_DAY,
    needs=("state", "discharging"),
)
def charge_time(power_spells: pl.DataFrame, battery: pl.DataFrame, batch: Batch) -> pl.DataFrame:
    """Time plugged in."""
    return time_on(power_spells, battery, PLUGGED, "battery", batch)


@measure(PHONE, unit="s", summaries=LENGTHS)
def charge_duration(charges: pl.DataFrame) -> pl.DataFrame:
    """Length of one charge."""
    return charges.with_columns(value="duration")


@measure(PHONE, unit="%", summaries=LENGTHS)
def plug_level(charges: pl.DataFrame) -> pl.DataFrame:
    """Battery level when plugged in."""
    return charges.filter("active").with_columns(value="level")


@measure(PHONE, unit="%", summaries=LENGTHS)
def unplug_level(charges: pl.DataFrame) -> pl.DataFrame:
    """Battery level when unplugged."""
    return charges.filter(~pl.col("active")).with_columns(value="level")


@measure(PHONE, unit="%", windows=ALL_PARTS, summaries=(MEAN, SD, MIN))
def battery_level(battery: pl.DataFrame) -> pl.DataFrame:
    """Battery level in each reading."""
    return battery.with_columns(value="level")


@measure(PHONE, by=SYSTEM_EVENT, overall=False, summaries=PER_DAY)
def system_count(system: pl.DataFrame) -> pl.DataFrame:
    """System events."""
    return system


@measure(
    PHONE, unit="s", spans=True, windows=ALL_PARTS, summaries=(DAILY_MEAN,), recorded="flight_on"
)
def flight_time(system: pl.DataFrame, batch: Batch) -> pl.DataFrame:
    """Time in flight mode."""
    toggles = system.filter(pl.col("event").is_in(["flight_on", "flight_off"]))
    on = pl.col("event") == "flight_on"
    return time_on(spells(batch.unbroken(toggles, "system"), on), toggles, on, "system", batch)


@derived("wifi")
def wifi_spells(wifi: pl.DataFrame, batch: Batch) -> pl.DataFrame:
    """Spells connected (`active`) and not, each with the seconds for which it was `seen`."""
    return spells(
        batch.unbroken(wifi.filter(CONNECTED.is_not_null()), "wifi"), CONNECTED, LONGEST_CONNECTION
    )


@derived("wifi")
def wifi_sessions(wifi_spells: pl.DataFrame) -> pl.DataFrame:
    """Spells of connection to any Wi-Fi network, with their `duration` where the end is seen."""
    return switches(wifi_spells).filter("active")


@measure(PHONE, windows=WEEK_PARTS, summaries=PER_DAY, needs=("state", "connected", "disconnected"))
def wifi_connections(wifi_sessions: pl.DataFrame) -> pl.DataFrame:
    """Connections to Wi-Fi."""
    return wifi_sessions


@measure(
    PHONE,
    unit="s",
    spans=True,
    windows=ALL_PARTS,
    summaries=PER_DAY,
    needs=("state", "disconnected"),
)
def wifi_time(wifi_spells: pl.DataFrame, wifi: pl.DataFrame, batch: Batch) -> pl.DataFrame:
    """Time connected to Wi-Fi."""
    return time_on(wifi_spells, wifi, CONNECTED, "wifi", batch, LONGEST_CONNECTION)


@measure(PHONE, unit="s", summaries=LENGTHS)
def wifi_duration(wifi_sessions: pl.DataFrame) -> pl.DataFrame:
    """Length of one connection to Wi-Fi."""
    return wifi_sessions.with_columns(value="duration")


@measure(PHONE, key="network", windows=ALL_PARTS, summaries=VARIETY, needs="network")
def wifi_networks(wifi: pl.DataFrame) -> pl.DataFrame:
    """Wi-Fi networks seen or joined."""
    return wifi


@measure(PHONE, key="network", summaries=(DISTINCT,), needs=("network", "state", "connected"))
def wifi_joined(wifi: pl.DataFrame) -> pl.DataFrame:
    """Wi-Fi networks joined."""
    return wifi.filter(state="connected")
