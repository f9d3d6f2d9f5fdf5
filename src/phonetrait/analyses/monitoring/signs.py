"""What monitoring keeps of a batch of logs: the last signs of life, and the outages before them."""

from itertools import product

import polars as pl

from phonetrait.analyses.monitoring.overdue import active_quarters, patience
from phonetrait.core.logs import Logs, of_phone
from phonetrait.core.spans import merged
from phonetrait.core.work import Tables

_WALL, _UTC = pl.Datetime("ms"), pl.Datetime("ms", "UTC")
_KEYS = ("person", "stream")
_AS_TEXT = pl.col(*_KEYS).cast(pl.String)
_EVENT = pl.Schema({"person": pl.String(), "stream": pl.String(), "time": _UTC, "local": _WALL})
_PATIENCE = pl.Schema(
    {
        "person": pl.String(),
        "stream": pl.String(),
        "phone_days": pl.Int64(),
        "stream_days": pl.Int64(),
    }
)


def last_signs(logs: Logs) -> pl.DataFrame:
    """Return each stream's last event, for each person who has any.

    Beside `person, stream, time, local`: `of_phone`; `stopped`, whether the phone went on without
    the stream; and `overdue`, from when on a silence of the whole phone is an outage.
    """
    lasts = (
        rows.group_by("person")
        .agg(pl.col("time", "local").last())
        .select(pl.col("person").cast(pl.String), pl.lit(name).alias("stream"), "time", "local")
        for name, rows in logs.streams.items()
    )
    ends = logs.spans.group_by(_AS_TEXT).agg(pl.max("end"))
    latest = pl.col("time").filter(of_phone(logs.declared)).max().over("person")
    # An export ends in the middle of a day, which cannot be judged yet.
    stopped = pl.col("end") + pl.duration(days=1) <= latest
    waited = pl.col("time") + pl.duration(days="stream_days") <= latest
    return (
        pl.concat([_EVENT.to_frame(), *lasts])
        .join(ends, _KEYS, "left")
        .join(_patience(logs), _KEYS, "left")
        .select(
            *_EVENT,
            of_phone=of_phone(logs.declared),
            stopped=(stopped & waited).fill_null(False),
            overdue=latest + pl.duration(days="phone_days", time_unit="ms"),
        )
        .sort(_KEYS)
    )


def _patience(logs: Logs) -> pl.DataFrame:
    """Return the days of silence that are an outage of the phone, and any more to ask of a stream.

    With no dense data, spans are judged up to a person's end date, which may be still to come.
    Their streams are therefore judged again, up to the phone's last event.
    """
    ids, declared = logs.people["person"].to_list(), logs.declared
    found: list[tuple[str, str, int | None, int | None]] = []
    streams, judged = logs.streams, set[int]()
    # Each person is judged by the best kind of stream that they have.
    for shows, dense in product((True, False), repeat=2):
        kind = [
            n for n in streams if (declared[n].shows_logging, declared[n].dense) == (shows, dense)
        ]
        is_new = ~pl.col("person").to_physical().is_in(list(judged))
        own = {name: streams[name].select("person", "local").filter(is_new) for name in kind}
        of_streams = {} if dense else {name: active_quarters([own[name]]) for name in own}
        for one, active in active_quarters(own.values()).items():
            judged.add(one)
            days = patience(active, dense=dense)
            more = {n: patience(a[one], dense=False) for n, a in of_streams.items() if one in a}
            found += [(ids[one], name, days, more.get(name, 0)) for name in streams]
    return pl.DataFrame(found, _PATIENCE, orient="row")


def history(logs: Logs) -> Tables:
    """Return `days`, and `spans` on the wall clock. Those with no stream are the whole phone's."""
    spans = logs.spans.with_columns(_AS_TEXT)
    spans = pl.concat(
        [spans, merged(spans.filter(of_phone(logs.declared)), "person")], how="diagonal"
    )
    offsets = logs.offsets.cast({"person": pl.String}).sort("time")
    for edge in ("start", "end"):
        wall = pl.col(edge).dt.replace_time_zone(None) + pl.duration(
            milliseconds="offset", time_unit="ms"
        )
        spans = (
            spans.sort(edge)
            .join_asof(offsets, left_on=edge, right_on="time", by="person", check_sortedness=False)
            .select(*(wall.alias(edge) if name == edge else name for name in spans.columns))
        )
    return {
        "spans": spans.sort(*_KEYS, "start"),
        "days": logs.coverage.select(_AS_TEXT, "day", "events", "observed_hours").with_columns(
            of_phone=of_phone(logs.declared)
        ),
    }
