"""The Copenhagen Networks Study (Sapiezynski et al. 2019). A row is an event for both people."""

from collections.abc import Callable, Sequence

import polars as pl

from phonetrait.core.tables.numbers import to_numbers
from phonetrait.core.tables.table import fold
from phonetrait.ingest.chunks import Chunk, header, read_chunks
from phonetrait.ingest.files import LogFile
from phonetrait.ingest.intake import Intake
from phonetrait.ingest.readers.base import Reader
from phonetrait.ingest.settings import ColumnMap
from phonetrait.ingest.times import DAY, HOUR

_DAYS = 28
_COLUMNS = {
    "calls": ("timestamp", "caller", "callee", "duration"),
    "sms": ("timestamp", "sender", "recipient"),
    "bt_symmetric": ("timestamp", "user_a", "user_b", "rssi"),
    "fb_friends": ("user_a", "user_b"),
    "genders": ("user", "female"),
}
_EMPTY_SCAN, _OUTSIDER = "-1", "-2"


def _between(person: str, other: str, column: str = "contact") -> ColumnMap:
    return ColumnMap(columns={"person": (person,), column: (other,)}, relative=True)


def _calls(chunk: Chunk, intake: Intake) -> None:
    column = chunk.require("duration")
    seconds = to_numbers(chunk, column)
    chunk = chunk.with_columns(**{column: seconds.replace(-1, 0)})
    received = pl.when(seconds == -1).then(pl.lit("missed")).otherwise(pl.lit("incoming"))
    made = chunk.with_columns(direction=pl.lit("outgoing"))
    intake.events("calls", made, _between("caller", "callee"))
    intake.events("calls", chunk.with_columns(direction=received), _between("callee", "caller"))


def _texts(chunk: Chunk, intake: Intake) -> None:
    sent, received = (chunk.with_columns(direction=pl.lit(way)) for way in ("outgoing", "incoming"))
    intake.events("texts", sent, _between("sender", "recipient"))
    intake.events("texts", received, _between("recipient", "sender"))


def _bluetooth(chunk: Chunk, intake: Intake) -> None:
    intake.note("All devices of non-participants share one ID, and count as one.", "bluetooth")
    other, rssi = chunk.text(chunk.require("user_b")), chunk.require("rssi")
    found, is_participant = other != _EMPTY_SCAN, ~other.is_in([_EMPTY_SCAN, _OUTSIDER])
    scans = chunk.with_columns(
        seen=pl.when(found).then(other.replace(_OUTSIDER, "outsider")),
        participant=pl.when(found).then(is_participant),
        **{rssi: pl.when(found).then(rssi)},
    )
    intake.events("bluetooth", scans, _between("user_a", "seen", "device"))
    intake.events("bluetooth", scans.filter(is_participant), _between("user_b", "user_a", "device"))


_EVENTS: dict[str, Callable[[Chunk, Intake], None]] = {
    "calls": _calls,
    "sms": _texts,
    "bt_symmetric": _bluetooth,
}


def _claim(files: Sequence[LogFile]) -> list[LogFile]:
    named = [(file, _COLUMNS[file.stem]) for file in files if file.stem in _COLUMNS]
    ours = [file for file, columns in named if header(file, columns) >= set(map(fold, columns))]
    return ours if any(file.stem in _EVENTS for file in ours) else []


def _read(files: Sequence[LogFile], intake: Intake) -> None:
    intake.has_clock = intake.source.start is not None
    ties = []
    for name, columns in _COLUMNS.items():
        own = [file for file in files if file.stem == name]
        for chunk in read_chunks(own, expect=columns, numbers=("timestamp", "duration", "rssi")):
            if name in _EVENTS:
                _EVENTS[name](chunk, intake)
                continue
            one, other = (chunk.text(chunk.require(column)) for column in columns)
            if name == "genders":
                gender = other.replace_strict({"0": "male", "1": "female"}, default=None)
                intake.facts(pl.DataFrame({"person": one, "gender": gender}))
            else:
                ties += [
                    pl.DataFrame({"person": a, "friend": b})
                    for a, b in ((one, other), (other, one))
                ]
    if ties:
        pairs = pl.concat(ties).drop_nulls().filter(pl.col("person") != pl.col("friend"))
        friends = pairs.group_by("person").agg(friends=pl.n_unique("friend")).sort("person")
        intake.facts(friends)
        lonely = sorted(set(intake.met) - set(friends["person"]))
        intake.facts(pl.DataFrame({"person": lonely, "friends": [0] * len(lonely)}))
    zero = intake.time_zero()
    # When the clocks go forward, the last hour spills into a 29th day, which it does not observe.
    last = zero + _DAYS * DAY - HOUR - 1
    for name, stream in (("calls", "calls"), ("sms", "texts")):
        if any(file.stem == name for file in files):
            intake.observed(list(intake.met), stream, zero, last)


COPENHAGEN = Reader(
    "copenhagen",
    _claim,
    _read,
    timezone="Europe/Copenhagen",
    advice={"start": "Clock features are missing until start gives the date and hour of time 0."},
)
