"""Observed spans, from the whole log; then the cut to the study's dates, and the coverage."""

import datetime as dt
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from phonetrait.core.clocks import NEVER, Clocks, Integers, coded, person_of, time_of
from phonetrait.core.ranges import ranges
from phonetrait.core.spans import merged
from phonetrait.core.stream_declaration import Streams
from phonetrait.core.units import DAY, HOUR
from phonetrait.ingest.clean.audit import Ledger
from phonetrait.ingest.clean.observation import Observation, stands_alone
from phonetrait.ingest.clean.quarters import QUARTER, Calendar, Flags, Visits
from phonetrait.ingest.people.roster import Person

BEFORE_START, AFTER_END = OUTSIDE_STUDY = ("before the start date", "after the end date")

_EPOCH = dt.datetime(1970, 1, 1)
_STRAY_GAP, _STRAY_DAYS = 90, 3
_ONE_WAY = 20


@dataclass(frozen=True)
class Observed:
    """`spans`, `coverage` and `beyond` of `Logs`, with people and times as numbers."""

    spans: pl.DataFrame
    coverage: pl.DataFrame
    beyond: Mapping[str, pl.DataFrame]


@dataclass(frozen=True)
class _Dates:
    """Where each person's study starts and ends (ms, wall clock): 0 and `NEVER` if unknown."""

    start: Integers
    end: Integers


def keep_observed(
    declared: Streams, streams: dict[str, pl.DataFrame], clocks: Clocks, ledger: Ledger
) -> Observed:
    """Drop from `streams` the events of unobserved time, and those outside the study's dates."""
    people = ledger.people
    limits = [_limits(one, person, clocks) for person, one in enumerate(people)]
    dates = _Dates(*np.array(limits, np.int64).reshape(-1, 2).T)
    visits = {name: Visits.of(declared[name], rows) for name, rows in streams.items()}
    strays = _strays(visits, dates)
    genuine = {name: each.where(~strays[name]) for name, each in visits.items()}
    dense = {
        name: np.array([declared[name].dense and name not in one.sparse for one in people], bool)
        for name in streams
    }
    of_phone = {name: each for name, each in genuine.items() if not stands_alone(declared[name])}
    first, last = _logging_days(of_phone, dense, dates)
    stated = {name for one in people for name in one.observed}
    apart = [each for name, each in genuine.items() if name in stated or name not in of_phone]
    calendar = _calendar(first, last, apart, clocks, ledger)
    logging = (calendar.day >= first[calendar.person]) & (calendar.day <= last[calendar.person])
    seen = Observation(calendar, logging, genuine, dense, declared, clocks, ledger)
    pieces, beyond = [_pieces(clocks, "", *np.empty((3, 0), np.int64))], {}
    for name in (name for name in declared if name in streams or name in stated):
        observed = seen.of_stream(name)
        person, start, end = calendar.spans(observed)
        start, end = np.maximum(start, dates.start[person]), np.minimum(end, dates.end[person])
        pieces.append(_pieces(clocks, name, person, start, end))
        if each := visits.get(name):
            unobserved = ~observed.ravel()[calendar.cells(each)]
            causes = {
                "date far from the rest of the log": unobserved & strays[name],
                "history from before logging began": unobserved & (each.day < first[each.person]),
                "on a day when the phone was not logging": unobserved,
            }
            _note_one_way(name, streams[name], ledger)
            streams[name], beyond[name], visits[name] = _cut(
                name, streams[name], each, causes, dates, ledger
            )
    timed = pl.concat(pieces)
    return Observed(merged(timed, "person", "stream"), _coverage(timed, visits), beyond)


def _limits(one: Person, person: int, clocks: Clocks) -> tuple[int, int]:
    def wall(moment: dt.date) -> int:
        if not isinstance(moment, dt.datetime):
            return (moment - _EPOCH.date()).days * DAY
        if moment.tzinfo:
            return clocks.wall(person, round(moment.timestamp() * 1000))
        return (moment - _EPOCH) // dt.timedelta(milliseconds=1)

    return wall(one.start) if one.start else 0, min(wall(one.end or dt.date.max) + DAY, NEVER)


def _strays(visits: Mapping[str, Visits], dates: _Dates) -> dict[str, Flags]:
    """Mark the visits of a few days that lie months from a person's other, far more, rows."""
    codes = {name: coded(each.person, each.day) for name, each in visits.items()}
    changes = (code[np.diff(code, prepend=-1) != 0] for code in codes.values())
    days = np.unique(np.concatenate([np.empty(0, np.int64), *changes]))
    opens = np.diff(days, prepend=-NEVER) > _STRAY_GAP
    firsts, person = days[opens], person_of(days[opens])
    if len(np.unique(person)) == len(person):
        return {name: np.zeros(len(code), np.bool_) for name, code in codes.items()}
    parts = {name: firsts.searchsorted(code, "right") - 1 for name, code in codes.items()}
    rows = np.sum([np.bincount(parts[n], visits[n].rows, len(firsts)) for n in visits], axis=0)
    most = np.zeros(len(dates.start))
    np.maximum.at(most, person, rows)
    stray = (np.bincount(np.cumsum(opens) - 1) <= _STRAY_DAYS) & (2 * rows < most[person])
    time, start, end = time_of(firsts) * DAY, dates.start[person], dates.end[person]
    in_stated_study = (start > 0) & (start < time + DAY) & (time < end) & (end < NEVER)
    return {name: (stray & ~in_stated_study)[part] for name, part in parts.items()}


def _extent(visits: list[Visits], people: int) -> tuple[Integers, Integers]:
    """Return each person's first and last day; the first is the later if they have none."""
    first, last = np.full(people, NEVER // DAY), np.zeros(people, np.int64)
    for each in visits:
        starts = np.flatnonzero(np.diff(each.person, prepend=-1))
        if len(starts):
            who = each.person[starts]
            first[who] = np.minimum(first[who], np.minimum.reduceat(each.day, starts))
            last[who] = np.maximum(last[who], np.maximum.reduceat(each.day, starts))
    return first, last


def _logging_days(
    visits: Mapping[str, Visits], dense: Mapping[str, Flags], dates: _Dates
) -> tuple[Integers, Integers]:
    """Return the first and last day with dense data, or else of all events and the study."""
    people = len(dates.start)
    first, last = _extent([v.where(dense[name][v.person]) for name, v in visits.items()], people)
    if (lacking := first > last).any():
        begin, stop = _extent(list(visits.values()), people)
        lacking &= begin <= stop
        begin = np.where(dates.start > 0, np.minimum(begin, dates.start // DAY), begin)
        stop = np.where(dates.end < NEVER, np.maximum(stop, dates.end // DAY - 1), stop)
        first, last = np.where(lacking, begin, first), np.where(lacking, stop, last)
    return first, last


def _calendar(
    first: Integers, last: Integers, apart: list[Visits], clocks: Clocks, ledger: Ledger
) -> Calendar:
    """Make room for the days of logging, and for the streams that do not depend on them."""
    begin, stop = _extent(apart, len(first))
    first, last = np.minimum(first, begin), np.maximum(last, stop)
    for person, one in enumerate(ledger.people):
        for day in (clocks.day(person, time) for span in one.observed.values() for time in span):
            first[person], last[person] = min(first[person], day), max(last[person], day)
    return Calendar(first, last)


def _note_one_way(stream: str, rows: pl.DataFrame, ledger: Ledger) -> None:
    """Nobody only ever sends, so such a logger lacks the other directions. Some only receive."""
    kind = rows.schema.get("direction")
    if isinstance(kind, pl.Enum) and "outgoing" in (ways := set(kind.categories)):
        sent = pl.col("direction") == "outgoing"
        one_way = rows.group_by("person").agg(sent.all() & (pl.len() >= _ONE_WAY))
        for person in one_way.filter("direction")["person"]:
            ledger.people[person].unrecorded.update((stream, way) for way in ways - {"outgoing"})


def _cut(
    stream: str,
    rows: pl.DataFrame,
    visits: Visits,
    causes: Mapping[str, Flags],
    dates: _Dates,
    ledger: Ledger,
) -> tuple[pl.DataFrame, pl.DataFrame, Visits]:
    """Return the rows to keep, the observed ones outside the study, and the kept ones' visits."""
    unobserved = np.logical_or.reduce(list(causes.values()))
    time, start, end = visits.quarter * QUARTER, dates.start, dates.end
    if not (unobserved | (time < start[visits.person]) | (time >= end[visits.person])).any():
        return rows, rows.clear(), visits
    person, local = rows["person"].to_numpy(), rows["local"].to_numpy()
    early, late = local < start[person], local >= end[person]
    marks = {reason: np.repeat(marked, visits.rows) for reason, marked in causes.items()}
    gone = np.zeros(rows.height, np.bool_)
    for reason, marked in {BEFORE_START: early, AFTER_END: late, **marks}.items():
        ledger.count(stream, reason, person[marked & ~gone])
        gone |= marked
    left = np.add.reduceat(~gone, np.cumsum(visits.rows) - visits.rows, dtype=np.int64)
    beyond = rows.filter(gone & ~np.repeat(unobserved, visits.rows))
    return rows.filter(~gone), beyond, Visits(visits.person, visits.quarter, left, visits.last)


def _pieces(
    clocks: Clocks, stream: str, person: Integers, start: Integers, end: Integers
) -> pl.DataFrame:
    """Return the instants at which the wall clock is in these spans, cut where it changes."""
    span, step = ranges(
        clocks.person.searchsorted(person), clocks.person.searchsorted(person, "right")
    )
    following = np.append(clocks.time[1:], 0)  # The next person's first step is at time 0.
    until, offset = np.where(following > 0, following, 2 * NEVER)[step], clocks.offset[step]
    pieces = {
        "person": person[span],
        "start": np.maximum(start[span] - offset, clocks.time[step]),
        "end": np.minimum(end[span] - offset, until),
        "offset": offset,
    }
    kept = pl.DataFrame(pieces).filter(pl.col("start") < pl.col("end"))
    return kept.with_columns(stream=pl.lit(stream))


def _coverage(pieces: pl.DataFrame, visits: Mapping[str, Visits]) -> pl.DataFrame:
    """Return `person, stream, day, events, observed_hours`."""
    start, end = ((pieces[edge] + pieces["offset"]).to_numpy() for edge in ("start", "end"))
    piece, day = ranges(start // DAY, (end - 1) // DAY + 1)
    length = np.minimum(end[piece], (day + 1) * DAY) - np.maximum(start[piece], day * DAY)
    where = ("person", "stream", "day")
    days = pieces.select("person", "stream")[piece].with_columns(day=day, length=length, events=0)
    counted = [days.cast({"events": pl.Int64})]
    for name, each in visits.items():
        firsts = np.flatnonzero(np.diff(coded(each.person, each.day), prepend=-1))
        if len(firsts):
            events = np.add.reduceat(each.rows, firsts)
            table = pl.DataFrame({"person": each.person[firsts], "day": each.day[firsts]})
            counted.append(table.with_columns(stream=pl.lit(name), events=events))
    totals = pl.concat(counted, how="diagonal").group_by(where).agg(pl.sum("events", "length"))
    totals = totals.filter(pl.col("length") > 0).sort(where)
    hours = totals["length"].to_numpy() / HOUR
    return totals.drop("length").with_columns(pl.col("day").cast(pl.Date), observed_hours=hours)
