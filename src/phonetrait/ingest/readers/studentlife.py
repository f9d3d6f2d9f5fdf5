"""StudentLife (Wang et al. 2014): one file for each person and sensor, such as `gps_u00.csv`."""

import re
from collections.abc import Callable, Sequence
from functools import partial

import polars as pl

from phonetrait.core.grouping import grouped
from phonetrait.core.logs import EMPTY_PROBE
from phonetrait.core.tables.numbers import to_numbers
from phonetrait.ingest.intake import Intake
from phonetrait.ingest.readers.base import Reader, column_map
from phonetrait.ingest.sources.chunks import Chunk, read_chunks
from phonetrait.ingest.sources.files import LogFile
from phonetrait.ingest.spreading import read_spread

_NUMBERS = (
    *("time", "start", "end", "start_timestamp", "end_timestamp"),
    *("latitude", "longitude", "accuracy", "altitude", "level"),
)
_CALLS = column_map(
    {"1": "incoming", "2": "outgoing", "3": "missed"},
    time="CALLS_date",
    direction="CALLS_type",
    duration="CALLS_duration",
    contact="CALLS_number",
)
_TEXTS = column_map(
    {"1": "incoming", "2": "outgoing"},
    time="MESSAGES_date",
    direction="MESSAGES_type",
    contact="MESSAGES_address",
)
_ACTIVITY = column_map(
    {"0": "still", "1": "walking", "2": "running", "3": "unknown"},
    unrecorded=("cycling", "vehicle"),
    activity="activity inference",
)


def _people(chunk: Chunk) -> pl.Series:
    return chunk.by_file(file.stem.rpartition("_")[2] for file in chunk.files)


def _probes(chunk: Chunk, time: str) -> dict[str, pl.Expr]:
    """Mark the rows that a probe wrote when it found nothing; some files hold no others."""
    chunk.require(time, "timestamp")
    column = chunk.find(time)
    return {EMPTY_PROBE: pl.col(column).is_null() if column else pl.lit(True)}


def _calls(chunk: Chunk, intake: Intake) -> None:
    aside, unknown = _probes(chunk, "CALLS_date"), "rejected call or other call type"
    intake.events("calls", chunk, _CALLS, person=_people(chunk), aside=aside, unknown=unknown)


def _texts(chunk: Chunk, intake: Intake) -> None:
    aside, unknown = _probes(chunk, "MESSAGES_date"), "draft or unsent message"
    intake.events("texts", chunk, _TEXTS, person=_people(chunk), aside=aside, unknown=unknown)


def _gps(chunk: Chunk, intake: Intake) -> None:
    if column := chunk.find("altitude"):
        # Fixes from the network have no altitude, and say 0.
        chunk = chunk.with_columns(**{column: to_numbers(chunk, column).replace(0, None)})
    intake.events("locations", chunk, column_map(), person=_people(chunk))


def _bluetooth(chunk: Chunk, intake: Intake) -> None:
    intake.events("bluetooth", chunk, column_map(device="MAC", rssi="level"), person=_people(chunk))


def _wifi(chunk: Chunk, intake: Intake) -> None:
    intake.events("wifi", chunk, column_map(network="BSSID", rssi="level"), person=_people(chunk))


def _charges(chunk: Chunk, intake: Intake) -> None:
    intake.note("long_charges", "StudentLife records only charges of an hour or more.", "battery")
    for time, state in (("start", "charging"), ("end", "discharging")):
        form = column_map(time=time, unrecorded=("level", "full"))
        intake.events(
            "battery", chunk.with_columns(state=pl.lit(state)), form, person=_people(chunk)
        )


def _spells(stream: str, chunk: Chunk, intake: Intake) -> None:
    start, end = (chunk.require(edge, f"{edge}_timestamp") for edge in ("start", "end"))
    spells = chunk.with_columns(duration=to_numbers(chunk, end) - to_numbers(chunk, start))
    intake.events(stream, spells, column_map(time=start), person=_people(chunk))


def _activity(chunk: Chunk, intake: Intake) -> None:
    intake.events("activity", chunk, _ACTIVITY, person=_people(chunk))


_SENSORS: dict[str, Callable[[Chunk, Intake], None]] = {
    "call_log": _calls,
    "sms": _texts,
    "gps": _gps,
    "bt": _bluetooth,
    "wifi": _wifi,
    "phonecharge": _charges,
    "phonelock": partial(_spells, "idle"),
    "conversation": partial(_spells, "conversation"),
    "activity": _activity,
}
_FOLDERS = {"bt": "bluetooth"}


def _sensor(file: LogFile) -> str | None:
    named = re.fullmatch(r"(\w+)_u\d\d\.(?i:csv)", file.parts[-1])
    if not named or named[1] not in _SENSORS:
        return None
    folder = _FOLDERS.get(named[1], named[1])
    return named[1] if file.parts[-2:-1] in ([], [folder]) else None


def _read(files: Sequence[LogFile], intake: Intake) -> None:
    found = grouped(files, _sensor)
    jobs = [(partial(_read_sensor, name), found[name]) for name in _SENSORS if name in found]
    read_spread(jobs, intake)


def _read_sensor(sensor: str, files: Sequence[LogFile], intake: Intake) -> None:
    for chunk in read_chunks(files, numbers=_NUMBERS):
        _SENSORS[sensor](chunk, intake)


STUDENTLIFE = Reader(
    "studentlife", lambda files: list(filter(_sensor, files)), _read, timezone="America/New_York"
)
