"""Beiwe, on Android and iOS: `participant/stream/hour.csv`, one file for each hour with data."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import polars as pl

from phonetrait.core.grouping import grouped
from phonetrait.core.tables.numbers import to_numbers
from phonetrait.ingest.clean.ordering import changes
from phonetrait.ingest.intake import Intake
from phonetrait.ingest.people.identities import INSTALL
from phonetrait.ingest.readers.base import BEYOND_RESTARTS, Reader, column_map
from phonetrait.ingest.readers.radar import OTHER_OFFSET
from phonetrait.ingest.readers.rewriting import MALFORMED, RewrittenFile, blanked
from phonetrait.ingest.readers.scans import scans_from_bursts
from phonetrait.ingest.sources.chunks import Chunk, read_chunks
from phonetrait.ingest.sources.files import LogFile
from phonetrait.ingest.spreading import read_spread

_HOUR_FILE = re.compile(
    r"(?:^|/)(\w+)/\d{4}-\d\d-\d\d[ _T]\d\d[_:]\d\d[^/]*\.(?i:csv)(?:\.zst|\.gz)?$"
)
_NUMBERS = ("timestamp", "latitude", "longitude", "altitude", "accuracy", "rssi", "level")
_EXPECT = (*_NUMBERS, "UTC time", "date", "event", "hashed phone number")
_PERSON = "(person)"
_UTC_TIME = re.compile(r"\d{4}-\d\d-\d\dT[\d:.]+")

_form = partial(column_map, person=_PERSON, time="timestamp")
_CALLS = _form(
    {"Incoming Call": "incoming", "Outgoing Call": "outgoing", "Missed Call": "missed"},
    direction="call type",
    duration="duration in seconds",
)
_TEXTS = _form(
    {f"received {kind}": "incoming" for kind in ("SMS", "MMS")}
    | {f"sent {kind}": "outgoing" for kind in ("SMS", "MMS")},
    direction="sent vs received",
)
_ANDROID_SCREEN = {"Screen turned on": "on", "Screen turned off": "off"}
_IOS_SCREEN = {"Unlocked": "unlock", "Locked": "lock"}
_POWER = {
    "Power connected": "charging",
    "Power disconnected": "discharging",
    "Charging": "charging",
    "Full": "full",
    "Unplugged": "discharging",
}
_SHUTDOWNS = dict.fromkeys(
    ("Device shut down signal received", "Device reboot signal received"), "shutdown"
)
_STATUS_REPORT = "(?i)^(Power Save Mode|Device Idle|PowerUnknown|Airplane mode)"

_FULL_PART = 67
"""The fewest characters in a part of a long SMS other than the last."""


def _calls(chunk: Chunk, intake: Intake) -> None:
    intake.events("calls", chunk.with_columns(contact=_contact(chunk)), _CALLS)


def _texts(chunk: Chunk, intake: Intake) -> None:
    length = chunk.text(chunk.require("message length")).replace("MMS", None)
    chunk = chunk.with_columns(contact=_contact(chunk), length=length)
    intake.events("texts", chunk, _TEXTS, rebuild=_whole_messages)


def _contact(chunk: Chunk) -> pl.Series:
    """A hash has no spaces, unlike the error that may stand in its place."""
    number = chunk.text(chunk.require("hashed phone number"))
    return number.set(number.str.contains(" |^null_data$").fill_null(False), None)


def _whole_messages(rows: pl.DataFrame) -> pl.DataFrame:
    """Merge the parts of a long incoming SMS, which are logged one by one within a moment."""
    rows = rows.sort("person", "time", "direction", "length", descending=[False] * 3 + [True])
    length = pl.col("length")
    continues = (
        ~changes("person", "direction", "contact")
        & (pl.col("direction") == "incoming")
        & (pl.col("time").diff() <= 1000)
        & (length.shift() >= _FULL_PART)
        & length.is_not_null()
    ).fill_null(False)
    return rows.with_columns(continues=continues, message=(~continues).cum_sum()).with_columns(
        length=pl.when(length.is_not_null()).then(length.sum().over("message")),
        aside=pl.when("continues").then(pl.lit("merged into a long message")),
    )


def _gps(chunk: Chunk, intake: Intake) -> None:
    if column := chunk.find("altitude"):
        # Android gives 0 for a fix that has no altitude.
        chunk = chunk.with_columns(**{column: to_numbers(chunk, column).replace(0.0, None)})
    if INSTALL in chunk.frame.columns:
        reinstalled = chunk.frame[INSTALL].is_not_null()
        fixes, chunk = chunk.filter(reinstalled), chunk.filter(~reinstalled)
        private = {"install": pl.col(INSTALL)}
        intake.events("locations", fixes, _form(), private=private, rebuild=_one_offset)
    intake.events("locations", chunk, _form())


def _one_offset(rows: pl.DataFrame) -> pl.DataFrame:
    """Keep the fixes that share the offset of the person's main install.

    GPS fuzzing gives each install its own, of up to 1 degree north and 180 east. So one that lies
    at about the same latitude, but never comes within a degree of longitude, has another.
    """
    east = pl.col("longitude")
    installs = rows.group_by("person", "install").agg(
        fixes=pl.len(),
        north=pl.median("latitude"),
        low=east.quantile(0.01),
        high=east.quantile(0.99),
    )

    def main(name: str) -> pl.Expr:
        return pl.col(name).sort_by("fixes", "install").last().over("person")

    apart = pl.max_horizontal(pl.col("low") - main("high"), main("low") - pl.col("high"))
    is_shifted = (apart > 1) & ((pl.col("north") - main("north")).abs() <= 2)
    reasons = installs.select(
        "person", "install", aside=pl.when(is_shifted).then(pl.lit(OTHER_OFFSET))
    )
    return rows.join(reasons, ["person", "install"], "left")


def _bluetooth(chunk: Chunk, intake: Intake) -> None:
    form = _form(device="hashed MAC")
    intake.events("bluetooth", chunk, form, rebuild=scans_from_bursts, strict=True)


def _wifi(chunk: Chunk, intake: Intake) -> None:
    intake.events("wifi", chunk, _form(network="hashed MAC"), strict=True)


def _power_state(chunk: Chunk, intake: Intake) -> None:
    """Share out the one log of screen, charging and shutdowns."""
    column = chunk.require("event")
    event = chunk.text(column)
    if level := chunk.find("level"):
        fraction = to_numbers(chunk, level)
        chunk = chunk.with_columns(**{level: (100 * fraction).set(fraction < 0, None)})

    def rows(names: Sequence[str]) -> pl.Series:
        return event.str.to_lowercase().is_in([name.lower() for name in names]).fill_null(False)

    power, shutdown = rows(list(_POWER)), rows(list(_SHUTDOWNS))
    screen = _form(_ANDROID_SCREEN | _IOS_SCREEN, state=column)
    aside = {"status report": pl.col(column).str.contains(_STATUS_REPORT)}
    if (rest := ~power & ~shutdown).any():
        intake.events("screen", chunk.filter(rest), screen, aside=aside)
    if power.any():
        intake.events("battery", chunk.filter(power), _form(_POWER, state=column))
        intake.sparse(chunk.frame[_PERSON].filter(power).unique(), "battery")
    if shutdown.any():
        intake.events("system", chunk.filter(shutdown), _form(_SHUTDOWNS, event=column))
        intake.unrecorded(chunk.frame[_PERSON].unique(), "system", ("boot", *BEYOND_RESTARTS))
    _android(chunk.frame[_PERSON].filter(rows(list(_ANDROID_SCREEN))).unique(), intake)
    _iphones(chunk.filter(rows(list(_IOS_SCREEN))), intake)


def _android(people: pl.Series, intake: Intake) -> None:
    intake.facts(pl.DataFrame({"person": people}).with_columns(os=pl.lit("android")))
    intake.unrecorded(people, "screen", _IOS_SCREEN.values())


def _iphones(locks: Chunk, intake: Intake) -> None:
    """Whoever changes to an iPhone logs no calls or texts from then on."""
    times = pl.DataFrame({"person": locks.frame[_PERSON], "time": to_numbers(locks, "timestamp")})
    spans = times.drop_nulls().group_by("person").agg(first=pl.min("time"), last=pl.max("time"))
    intake.facts(spans.select("person", os=pl.lit("ios")))
    intake.unrecorded(spans["person"], "screen", _ANDROID_SCREEN.values())
    for person, first, last in spans.iter_rows():
        for stream in ("calls", "texts", "system"):
            intake.unobserved([person], stream, int(first), int(last))


def _identifiers(chunk: Chunk, intake: Intake) -> None:
    if column := chunk.find("device_os"):
        is_android = chunk.text(column).str.contains("(?i)android")
        system = is_android.replace_strict({True: "android", False: "ios"}, default=None)
        intake.facts(pl.DataFrame({"person": chunk.frame[_PERSON], "os": system}))


_STREAMS: dict[str, Callable[[Chunk, Intake], None]] = {
    "calls": _calls,
    "texts": _texts,
    "gps": _gps,
    "power_state": _power_state,
    "bluetooth": _bluetooth,
    "wifi": _wifi,
    "identifiers": _identifiers,
}


def _stream(file: LogFile) -> str | None:
    found = _HOUR_FILE.search(file.name)
    return found[1] if found and found[1] in _STREAMS else None


def _ended(lines: bytes) -> bytes:
    """Rows of texts are ragged and files lack a last line end, which looks like a cut-off file."""
    return lines if lines.endswith(b"\n") or b"\0" in lines else lines + b"\n"


def _up_to_system(lines: bytes) -> bytes:
    """Later cells are not quoted and may hold commas, as in the model `iPhone10,3`."""
    if b"\0" in lines:
        return lines
    return b"\n".join(b",".join(line.split(b",")[:7]) for line in lines.split(b"\n"))


def _mended(cells: list[str], columns: Sequence[str]) -> list[str]:
    """The server adds `UTC time` again to a row that it processes twice."""
    while len(cells) > len(columns) and all(map(_UTC_TIME.fullmatch, cells[1:3])):
        del cells[2]
    return cells if len(cells) == len(columns) else blanked(["", MALFORMED], columns, keep=1)


_REWRITES = {"texts": _ended, "identifiers": _up_to_system}


def _chunks(stream: str, files: Sequence[LogFile], top: str) -> Iterator[Chunk]:
    if rewrite := _REWRITES.get(stream):
        files = [RewrittenFile.of(file, rewrite) for file in files]
    for chunk in read_chunks(files, expect=_EXPECT, numbers=_NUMBERS, mend=_mended):
        if chunk.frame.height:
            people = ([top, *file.parts][-3].removesuffix(".zip") for file in chunk.files)
            # Old call logs name their time `date`.
            time = chunk.frame[chunk.require("timestamp", "date")]
            yield chunk.with_columns(**{_PERSON: chunk.by_file(people)}, timestamp=time)


def _read(files: Sequence[LogFile], intake: Intake) -> None:
    streams = grouped(files, _stream)
    intake.timeless = MALFORMED
    top = intake.source.path.name
    registered = [
        _moments(chunk) for chunk in _chunks("identifiers", streams.get("identifiers", ()), top)
    ]
    installs = pl.concat(registered).drop_nulls().unique() if registered else None
    found = [stream for stream in _STREAMS if stream in streams]
    read_spread([(partial(_read_stream, name, installs), streams[name]) for name in found], intake)


def _read_stream(
    stream: str, installs: pl.DataFrame | None, files: Sequence[LogFile], intake: Intake
) -> None:
    for chunk in _chunks(stream, files, intake.source.path.name):
        _STREAMS[stream](chunk if installs is None else _with_installs(chunk, installs), intake)


def _moments(chunk: Chunk) -> pl.DataFrame:
    time = chunk.frame["timestamp"].cast(pl.Float64, strict=False)
    return pl.DataFrame({"person": chunk.frame[_PERSON], "time": time})


def _with_installs(chunk: Chunk, installs: pl.DataFrame) -> Chunk:
    """Number the installs of those who registered more than once, from 0."""
    numbers = None
    repeated = installs.filter(pl.col("person").is_duplicated()).sort("time")
    if repeated["person"].is_in(chunk.frame[_PERSON].unique().implode()).any():
        numbers = pl.repeat(None, chunk.frame.height, dtype=pl.UInt32, eager=True)
        rows = _moments(chunk).with_row_index().join(repeated, "person", "semi")
        for (person,), own in rows.group_by("person"):
            later = repeated.filter(person=person)["time"][1:]
            numbers.scatter(own["index"], later.search_sorted(own["time"], "right"))
    return chunk if numbers is None else chunk.with_columns(**{INSTALL: numbers})


BEIWE = Reader("beiwe", lambda files: list(filter(_stream, files)), _read)
