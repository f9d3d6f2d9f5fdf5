"""One phone at a time, for people whose old and new phone, or phone and tablet, log together."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, permutations

import polars as pl

from phonetrait.core.clocks import Clocks
from phonetrait.core.stream_declaration import HASH, Streams
from phonetrait.core.units import DAY, HOUR
from phonetrait.ingest.clean.audit import Ledger
from phonetrait.ingest.clean.ordering import changes
from phonetrait.ingest.staged_rows import Lane

OVERLAP = "logged by a second phone at the same time"

_HASHED_ANEW = (
    "Two of this person's phones or installs have no {column} in common, so each probably hashes "
    "in its own way. Features that need the {column} are missing."
)
_MOMENT = 10_000
"""ms by which two phones may differ in stamping one call."""

_MOVED = 0.002
"""Degrees: about 200 m."""

_PHONE, _TIME = pl.col("phone"), pl.col("time")


@dataclass(frozen=True)
class _Spell:
    """One phone's rows, in all streams, with no silence of over a day among them."""

    phone: int
    first: int
    last: int
    rows: pl.DataFrame


def one_at_a_time(
    streams: Streams, lanes: dict[Lane, pl.DataFrame], clocks: Clocks, ledger: Ledger
) -> list[tuple[int, int]]:
    """Drop from `lanes` the column `phone`, and the rows of a phone that was not the one in use.

    Return the person and time of each fix at which the track passes between two such phones.
    """
    lost = [pl.DataFrame(schema={"lane": pl.Int32, "row": pl.UInt32})]
    handovers = []
    for person, log in _logs_of_several_phones(streams, lanes):
        _check_hashes(streams, person, log, ledger)
        rivals, both_tracked = _at_once(log), _at_once(log.filter("tracks"))
        spare = [
            rows
            for a, b in combinations(_spells(log), 2)
            if (a.phone, b.phone) in rivals
            and max(a.first, b.first) <= min(a.last, b.last) + _MOMENT
            for rows in _spare_rows(a, b, person, clocks)
        ]
        if spare:
            lost.append(pl.concat(spare).select("lane", "row"))
            log = log.join(lost[-1], ["lane", "row"], "anti", maintain_order="left")
        fixes = log.filter("tracks").select("time", "phone", before=_PHONE.shift())
        passes = fixes.filter(pl.col("before") != _PHONE).rows()
        handovers += [(person, time) for time, *pair in passes if tuple(pair) in both_tracked]
    gone = pl.concat(lost)
    for number, lane in enumerate(lanes):
        rows = lanes[lane].drop("phone", strict=False)
        places = gone.filter(lane=number)["row"]
        lanes[lane] = _without(places, rows, lane, ledger) if len(places) else rows
    return handovers


def _check_hashes(streams: Streams, person: int, log: pl.DataFrame, ledger: Ledger) -> None:
    """Withhold contacts, devices or networks that a new install hashed anew: they count twice."""
    hashed = log.drop_nulls("other")
    for column in {stream.counterpart for stream in streams.values() if stream.counterpart}:
        names = [name for name, stream in streams.items() if stream.counterpart == column]
        phones = hashed.filter(pl.col("stream").is_in(names)).partition_by("phone")
        seen = sorted((rows.unique(["time", "other"])["other"] for rows in phones), key=len)
        if any(
            len(own) >= max(10, len(seen[-1]) / 20) and not own.is_in(seen[-1].implode()).any()
            for own in seen[:-1]
        ):
            ledger.people[person].unrecorded.update((name, column) for name in names)
            ledger.note(person, names[0], "hashed_anew", _HASHED_ANEW, column=column)


def _spans(log: pl.DataFrame, by: str) -> pl.DataFrame:
    return log.group_by(by).agg(first=_TIME.min(), last=_TIME.max())


def _at_once(log: pl.DataFrame) -> set[tuple[int, int]]:
    """Return the pairs of phones of which neither ends before the other begins."""
    pairs = permutations(_spans(log, "phone").rows(), 2)
    return {(a[0], b[0]) for a, b in pairs if max(a[1], b[1]) <= min(a[2], b[2])}


def _logs_of_several_phones(
    streams: Streams, lanes: dict[Lane, pl.DataFrame]
) -> Iterator[tuple[int, pl.DataFrame]]:
    """Yield their `lane, row, stream, time, phone` in time order.

    `used` marks signs that the phone was handled or carried, `tracks` marks fixes, and `other` is
    the hash of who or what was met.
    """
    if not any("phone" in rows.columns for rows in lanes.values()):
        return
    frames = [
        rows.with_columns(_PHONE.fill_null(0) if "phone" in rows else pl.lit(0).alias("phone"))
        for rows in lanes.values()
    ]
    pair = (pl.col("person"), _PHONE.cast(pl.UInt32))
    is_first = changes("person", "phone")
    owned = pl.concat(rows.select(pair).filter(is_first) for rows in frames).unique()["person"]
    several = owned.filter(owned.is_duplicated()).unique()
    if several.is_empty():
        return
    logs = []
    for number, (lane, staged) in enumerate(zip(lanes, frames, strict=True)):
        rows = staged.with_row_index("row").filter(pl.col("person").is_in(several.implode()))
        stream = streams[lane.stream]
        used = pl.lit(stream.shows_use)
        if stream.is_track:
            rows = rows.sort("person", "phone", "time", "latitude", "longitude")
            used = ~is_first & pl.any_horizontal(
                pl.col("latitude", "longitude").diff().abs() > _MOVED
            )
        about = {"stream": pl.lit(stream.name, pl.Categorical), "tracks": pl.lit(stream.is_track)}
        other = stream.counterpart or pl.lit(None, HASH)
        logs.append(rows.select(*pair, "time", "row", lane=number, used=used, other=other, **about))
    for (person,), log in pl.concat(logs).partition_by("person", as_dict=True).items():
        yield int(str(person)), log.sort("time")


def _spells(log: pl.DataFrame) -> Iterator[_Spell]:
    spell = (_TIME.diff() > DAY).fill_null(False).cum_sum()
    for own in log.partition_by("phone"):
        for rows in own.with_columns(spell=spell).partition_by("spell"):
            yield _Spell(rows["phone"][0], rows["time"][0], rows["time"][-1], rows)


def _spare_rows(a: _Spell, b: _Spell, person: int, clocks: Clocks) -> Iterator[pl.DataFrame]:
    """Yield the overlap's rows from the phone that was used less that day, if the other has them.

    The other has them if it logs their stream, give or take the overlap's length. A tie goes to
    the phone that was used more in the whole overlap, then to the one that logged more,
    then to the newer.
    """
    (earliest, start), (end, latest) = sorted((a.first, b.first)), sorted((a.last, b.last))
    start, end = start - _MOMENT, end + _MOMENT
    if all(spell.rows["time"].is_between(start, end).any() for spell in (a, b)):
        # Both are logging, so what one adds just before or after is no time of its own.
        start = earliest if start - earliest <= HOUR else start
        end = latest if latest - end <= HOUR else end
    day = (_TIME + clocks.wall(person, start) - start) // DAY
    shared = [
        spell.rows.filter(_TIME.is_between(start, end)).with_columns(day=day) for spell in (a, b)
    ]
    uses = [rows.filter("used").unique("time")["day"] for rows in shared]
    a_rank, b_rank = (
        (len(used), spell.rows["time"].n_unique(), spell.first, spell.phone)
        for used, spell in zip(uses, (a, b), strict=True)
    )
    days = pl.concat(shared)["day"].unique()
    a_days = [
        today
        for today in days
        if ((uses[0] == today).sum(), a_rank) > ((uses[1] == today).sum(), b_rank)
    ]
    a_wins = pl.col("day").is_in(a_days)
    for rows, loses, winner in ((shared[0], ~a_wins, b), (shared[1], a_wins, a)):
        near = _TIME.is_between(pl.col("first") - (end - start), pl.col("last") + (end - start))
        yield rows.join(_spans(winner.rows, "stream"), "stream").filter(loses, near)


def _without(places: pl.Series, rows: pl.DataFrame, lane: Lane, ledger: Ledger) -> pl.DataFrame:
    """Audit these rows, but leave exact copies of kept ones to be counted as duplicates."""
    numbered = rows.with_row_index("row")
    is_spare = numbered["row"].is_in(places.implode())
    own = numbered.filter(is_spare).join(
        rows.filter(~is_spare), rows.columns, "anti", nulls_equal=True
    )
    return ledger.drop(lane.stream, rows, OVERLAP, numbered["row"].is_in(own["row"].implode()))
