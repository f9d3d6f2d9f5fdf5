"""The Copenhagen Networks Study (Sapiezynski et al. 2019). A row is an event for both people."""

from collections.abc import Callable, Sequence

import polars as pl

from phonetrait.core.tables.numbers import to_numbers
from phonetrait.core.tables.table import fold
from phonetrait.core.units import DAY, HOUR
from phonetrait.ingest.intake import Intake
from phonetrait.ingest.readers.base import Reader
from phonetrait.ingest.settings import ColumnMap
from phonetrait.ingest.sources.chunks import TABLE_SUFFIXES, Chunk, header, read_chunks
from phonetrait.ingest.sources.files import LogFile

_DAYS = 28
_COLUMNS = {
    "calls": ("timestamp", "caller", "callee", "duration"),
    "sms": ("timestamp", "sender", "recipient"),
    "bt_symmetric": ("timestamp", "user_a", "user_b", "rssi"),
    "fb_friends": ("user_a", "user_b"),
    "genders": ("user", "female"),
}
_EMPTY_SCAN, _OUTSIDER = -1.0, -2.0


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
    intake.note(
        "one_outsider",
        "Non-participants' devices share one ID, so their variety is missing.",
        "bluetooth",
    )
    other, rssi = chunk.text(chunk.require("user_b")), chunk.require("rssi")
    code = other.str.replace("\N{MINUS SIGN}", "-").cast(pl.Float64, strict=False)
    found = code.ne_missing(_EMPTY_SCAN) & other.is_not_null()
    is_participant = found & code.ne_missing(_OUTSIDER)
    scans = chunk.with_columns(
        seen=pl.when(is_participant).then(other).when(found).then(pl.lit("outsider")),
        participant=pl.when(found).then(is_participant),
        **{rssi: pl.when(found).then(rssi)},
    )
    intake.events("bluetooth", scans, _between("user_a", "seen", "device"))
    intake.events("bluetooth", scans.filter(is_participant), _between("user_b", "user_a", "device"))
    intake.unrecorded(list(intake.ids.met), "bluetooth", ("device",))


_EVENTS: dict[str, Callable[[Chunk, Intake], None]] = {
    "calls": _calls,
    "sms": _texts,
    "bt_symmetric": _bluetooth,
}


def _claim(files: Sequence[LogFile]) -> list[LogFile]:
    """Beside a file of the study, another of its names must not pass as unused if it is damaged."""
    named = [file for file in files if file.stem in _COLUMNS and file.suffix in TABLE_SUFFIXES]
    ours = [file for file in named if _has_its_columns(file)]
    if not any(file.stem in _EVENTS for file in ours):
        return []
    folders = {tuple(file.parts[:-1]) for file in ours}
    return [file for file in named if tuple(file.parts[:-1]) in folders]


def _has_its_columns(file: LogFile) -> bool:
    return header(file, _COLUMNS[file.stem]) >= set(map(fold, _COLUMNS[file.stem]))


def _read(files: Sequence[LogFile], intake: Intake) -> None:
    intake.ids.has_clock = intake.source.start is not None
    ties = []
    for name, columns in _COLUMNS.items():
        own = [file for file in files if file.stem == name]
        for chunk in read_chunks(own, expect=columns, numbers=("timestamp", "duration", "rssi")):
            columns_found = [chunk.require(column) for column in columns]
            if name in _EVENTS:
                _EVENTS[name](chunk, intake)
                continue
            one, other = map(chunk.text, columns_found)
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
        lonely = sorted(set(intake.ids.met) - set(friends["person"]))
        intake.facts(pl.DataFrame({"person": lonely, "friends": [0] * len(lonely)}))
    zero = intake.time_zero()
    # When the clocks go forward, the last hour spills into a 29th day, which it does not observe.
    last = zero + _DAYS * DAY - HOUR - 1
    for name, stream in (("calls", "calls"), ("sms", "texts")):
        if any(file.stem == name for file in files):
            intake.observed(list(intake.ids.met), stream, zero, last)


COPENHAGEN = Reader(
    "copenhagen",
    _claim,
    _read,
    timezone="Europe/Copenhagen",
    advice={"start": "Clock features are missing until start gives the date and hour of time 0."},
)
