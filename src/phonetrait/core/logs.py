"""Clean logs: what ingest makes and features read."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import polars as pl

from phonetrait.core.notes import Note
from phonetrait.core.stream_declaration import Streams
from phonetrait.core.streams import STREAMS

AUDIT_SCHEMA = pl.Schema(
    {"person": pl.String(), "stream": pl.String(), "reason": pl.String(), "rows": pl.Int64()}
)
EMPTY_PROBE = "empty probe"
"""The audit reason for a row in which a logger says that it found nothing."""

AFTER_AS_OF = "after the as-of date"


@dataclass(frozen=True)
class Logs:
    """The events of some people: deduplicated, valid, in observed time, with both clocks.

    In `streams`, `coverage`, `spans`, `offsets` and `unrecorded`, `person` is an Enum of the IDs
    in `people`, so its physical value is that person's row there.
    """

    people: pl.DataFrame
    """`person` (text, sorted), `has_clock` (false for relative time with no start), then
    what is known of each: `os`, `friends` and other covariates."""

    streams: Mapping[str, pl.DataFrame]
    """By stream name, where it has rows: `person`, `time` (ms, UTC), `local` (ms, wall clock,
    no zone) and all the stream's columns. Sorted by person and time; ties by content."""

    coverage: pl.DataFrame
    """`person, stream, day, events, observed_hours`: each local day that `spans` touch."""

    spans: pl.DataFrame
    """`person, stream, start, end` (ms, UTC): when each stream was being recorded, from `start` up
    to, not including, `end`. Sorted by these columns; a person's spans of a stream never touch."""

    offsets: pl.DataFrame
    """`person, time, offset`: from `time` (ms, UTC) on, the wall clock is `offset` ms ahead."""

    unrecorded: pl.DataFrame
    """`person, stream, what`: a value (`unlock`, `missed`, `boot`) or a column (`contact`) that
    this person's logger cannot record. Features that need it are missing, not zero."""

    audit: pl.DataFrame
    """`person, stream, reason, rows`: every row that was read and not kept."""

    counts: pl.DataFrame
    """`stream, read, kept`: rows of the source, so that read = kept + audited."""

    remarks: tuple[Note, ...] = ()
    """What the researcher should know. A note's topic is its stream, if it has one."""

    handovers: pl.DataFrame = field(default_factory=pl.DataFrame)
    """`person, time`: the track passes here from one phone to another that logged beside it."""

    beyond: Mapping[str, pl.DataFrame] = field(default_factory=dict)
    """Like `streams`: observed events outside the study's dates. They are in the audit, and only
    show what a logger can record."""

    declared: Streams = field(default_factory=lambda: STREAMS, repr=False)
    """Every stream that the study may have, with or without rows."""

    @property
    def notes(self) -> pl.DataFrame:
        """`person` (or null), `stream` (or null), `note`: the remarks in words."""
        rows = [(note.person, note.topic, str(note)) for note in self.remarks]
        schema = dict.fromkeys(("person", "stream", "note"), pl.String)
        return pl.DataFrame(rows, schema, orient="row")


def of_phone(declared: Streams) -> pl.Expr:
    """Mark the streams that show that the phone is logging, or all of someone with none."""
    shows = pl.col("stream").is_in([name for name, one in declared.items() if one.shows_logging])
    return shows | ~shows.any().over("person")
