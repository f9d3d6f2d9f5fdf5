"""Reading a study's logs once into files on disk, and cleaning them a batch of people at a time."""

import datetime as dt
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from phonetrait.core.errors import InputError, listing
from phonetrait.core.logs import EMPTY_PROBE, Logs
from phonetrait.core.notes import Note, private_note, shareable_note
from phonetrait.core.stream_declaration import TEXT, Streams
from phonetrait.core.temporary import temporary_folder
from phonetrait.core.work import SERIAL, Runner
from phonetrait.ingest.clean.audit import Ledger
from phonetrait.ingest.clean.positions import RELATIVE
from phonetrait.ingest.clean.rules import Cleaning
from phonetrait.ingest.clean.spans import OUTSIDE_STUDY
from phonetrait.ingest.declared import streams_of
from phonetrait.ingest.intake import Intake, Staging
from phonetrait.ingest.people.contacts import mark_own_ids
from phonetrait.ingest.people.enrolment import describe_people, enrol
from phonetrait.ingest.people.roster import Person, Roster
from phonetrait.ingest.people.side_tables import SideTables
from phonetrait.ingest.people.spellings import respellings
from phonetrait.ingest.readers.added import added_readers
from phonetrait.ingest.readers.base import Reader
from phonetrait.ingest.readers.interface import ENCRYPTED
from phonetrait.ingest.readers.plain import PEOPLE_TABLES
from phonetrait.ingest.readers.recognition import recognise, summarise_unused
from phonetrait.ingest.settings import LogSettings, SourceSettings
from phonetrait.ingest.sources.files import open_export
from phonetrait.ingest.staged_rows import Lane, StagedFile, StagedRows, ranks

BATCH_EVENTS = 2_250_000
BATCH_PEOPLE = 250
NO_EVENTS = (
    *(EMPTY_PROBE, "radio switched off", "status report", "skipped by the value map"),
    "step counter with nothing to subtract",
)
"""Audit reasons that say that a row never was an event, so that no rule removed one."""

_RESPELLED = (
    "The logs spell {ids} ID(s) in more than one way (letter case, spaces or leading zeros); each "
    "was taken as one person. To keep two spellings apart, list both in the people table."
)
_ABSENT = (
    "No row of your stream {stream} was found, so it has no features. Call its table {stream}.csv, "
    "or name the file under [logs.own.{stream}]."
)


@dataclass(frozen=True)
class StagedLogs:
    """A study's logs, read and on disk. It holds no event, so it is cheap to send to workers."""

    people: tuple[str, ...]
    """Every ID, sorted. A batch is a range of them."""

    enrolled: frozenset[str]
    """Those whom the table of people or of devices names, with or without logs."""

    apps: pl.DataFrame
    """`app, people`: how many people have each app in their logs."""

    declared: Streams
    streams: tuple[str, ...]
    """Those of the declared streams that have rows."""

    formats: Mapping[str, int]
    """For each format, how many people had rows read from it."""

    unused: tuple[str, ...]
    """Files and folders that were found but not read. Their names may hold IDs."""

    folder: Path
    parts: tuple[StagedFile, ...]
    bounds: tuple[int, ...]
    persons: tuple[Person, ...]
    strangers: tuple[Person, ...]
    described: pl.DataFrame
    notes: tuple[Note, ...]
    settings: LogSettings

    @property
    def batches(self) -> int:
        """The number of batches."""
        return len(self.bounds) - 1


def stage_logs(
    settings: LogSettings,
    folder: Path,
    *,
    exclude: Callable[[str], bool] | None = None,
    runner: Runner = SERIAL,
    batch_events: int | None = BATCH_EVENTS,
    streams: Streams | None = None,
    readers: Sequence[Reader] = (),
) -> StagedLogs:
    """Read every source once into `folder`, which the caller removes when it is done.

    Args:
        settings: The logs and how to read them.
        folder: Where the staged rows go.
        exclude: Tells which IDs to leave out. Nothing of them is staged, counted or audited.
        runner: Where large files are parsed. It must remember no task.
        batch_events: About the most events in a batch; None makes one batch of everyone.
        streams: The streams that the study may have; by default those of the settings.
        readers: Readers besides those of the settings. They claim files first.
    """
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    streams, readers = streams or streams_of(settings), [*readers, *added_readers(settings)]
    read = partial(_read_sources, settings, streams, readers, folder, runner)
    roster = Roster(exclude or (lambda _: False))
    staging, formats, unused = read(roster)
    if spellings := respellings(roster.people, {*staging.tables.people, *roster.owners}):
        # Staged rows are ordered by ID, and which spelling is the main one shows only at the end.
        staging.rows.discard()
        roster = Roster(roster.exclude, spellings)
        staging, formats, unused = read(roster)
        roster.note(shareable_note("respelled_ids", _RESPELLED, ids=len(set(spellings.values()))))
    staging.rows.flush()
    everyone = [*roster.people, *roster.strangers.values()]
    if not any(one.read.total() for one in everyone):
        raise InputError(
            f"{settings.path.name} holds no events. Check that the export is complete."
        )
    for name in settings.all_own:
        if not any(name in one.read for one in everyone):
            roster.note(private_note("own_stream_absent", _ABSENT, stream=name))
    enrolled = enrol(roster, staging.tables)
    mark_own_ids(streams, roster.people, staging.phone_book, staging.codebook, staging.rows)
    staging.phone_book.table(staging.codebook).write_ipc(folder / "numbers.arrow")

    words = list(staging.codebook.words)
    pl.DataFrame({"word": pl.Series(words, dtype=pl.String), "rank": ranks(words)}).write_ipc(
        folder / "words.arrow"
    )
    (folder / "audio.arrow").unlink(missing_ok=True)
    if staging.tables.audio is not None:
        staging.tables.audio.write_ipc(folder / "audio.arrow")
    order = np.argsort(ranks(roster.ids))
    persons = tuple(roster.people[number] for number in order)
    bounds = _bounds(staging.rows.events()[order].tolist(), batch_events)
    return StagedLogs(
        people=tuple(one.id for one in persons),
        enrolled=enrolled,
        apps=_app_users(staging.app_users, words),
        declared=streams,
        streams=tuple(name for name in streams if any(name in one.read for one in everyone)),
        formats={name: len(ids) for name, ids in formats.items()},
        unused=tuple(unused),
        folder=folder,
        parts=staging.rows.parts(bounds),
        bounds=bounds,
        persons=persons,
        strangers=tuple(roster.strangers.values()),
        described=describe_people(persons),
        notes=tuple(roster.notes),
        settings=settings,
    )


def _sources(settings: LogSettings) -> list[SourceSettings]:
    further = [
        source.model_copy(
            update={
                name: getattr(settings, name)
                for name in ("timezone", "date_order", "time_format", "encoding", "decimal")
                if getattr(source, name) in (None, "auto")
            }
        )
        for source in settings.sources
    ]
    return [settings, *further]


def _read_sources(
    settings: LogSettings,
    streams: Streams,
    readers: Sequence[Reader],
    folder: Path,
    runner: Runner,
    roster: Roster,
) -> tuple[Staging, dict[str, set[str]], list[str]]:
    rows = StagedRows(folder.absolute(), roster.ids)
    staging = Staging(streams, roster, rows, SideTables.of(settings), runner=runner)
    formats: dict[str, set[str]] = {}
    unused = []
    sources = _sources(settings)
    named = {value for source in sources for _, value in source if isinstance(value, Path)}
    named.update(settings.readers)
    with ExitStack() as stack:
        # Every source is recognised before any is read, so that a wrong path stops us at once.
        exports = []
        for source in sources:
            files = stack.enter_context(open_export(source.path, source))
            elsewhere = {str(path) for path in named - {source.path}}
            files = [file for file in files if file.location not in elsewhere]
            exports.append((source, files, recognise(files, source, streams, readers)))
        for source, files, claims in exports:
            for reader, claimed in claims:
                if reader is not PEOPLE_TABLES:
                    runner.announce(f"Reading {len(claimed):,} file(s) of {reader.name} logs")
                before = {one.id: one.read.total() for one in roster.people}
                reader.read(claimed, Intake(source, staging, reader.timezone))
                if reader is not PEOPLE_TABLES:
                    formats.setdefault(reader.name, set()).update(
                        one.id for one in roster.people if one.read.total() > before.get(one.id, 0)
                    )
            used = [file for _, claimed in claims for file in claimed]
            unused += summarise_unused(files, used, roster.exclude)
    return staging, formats, unused


def _bounds(events: Sequence[int], batch_events: int | None) -> tuple[int, ...]:
    """Cut the sorted people into like batches, in a number that keeps two or four cores busy."""
    if not batch_events:
        return (0, len(events))
    batches = math.ceil(sum(events) / batch_events)
    if sum(events) > batch_events / 4:
        batches += -batches % (2 if batches <= 2 else 4)
    size = sum(events) / max(1, batches)
    bounds, before, due = [0], 0, size
    for position, count in enumerate(events):
        if (position and count and before >= due) or position - bounds[-1] >= BATCH_PEOPLE:
            bounds.append(position)
            due = (before // size + 1) * size
        before += count
    return (*bounds, len(events))


def _app_users(pairs: Iterable[pl.DataFrame], words: Sequence[str]) -> pl.DataFrame:
    none = pl.DataFrame(schema={"app": pl.UInt32, "person": pl.UInt32})
    users = pl.concat([none, *pairs]).unique().group_by("app").agg(people=pl.len().cast(pl.Int64))
    return users.with_columns(app=pl.Series(words, dtype=pl.String).gather(users["app"])).sort(
        "app"
    )


def load_batch(staged: StagedLogs, index: int, *, as_of: dt.date | None = None) -> Logs:
    """Clean the logs of one batch of people. What concerns no one person comes with batch 0."""
    first, end = staged.bounds[index], staged.bounds[index + 1]
    words = pl.read_ipc((staged.folder / "words.arrow").read_bytes())
    audio = staged.folder / "audio.arrow"
    pieces: dict[Lane, list[pl.DataFrame]] = {}
    for part in staged.parts:
        rows = part.read(index, staged.declared[part.lane.stream].of_type(TEXT))
        if rows is not None:
            pieces.setdefault(part.lane, []).append(rows)
    lanes = {}
    for lane in list(pieces):
        rows = pl.concat(pieces.pop(lane), how="diagonal_relaxed", rechunk=True)
        texts = set(staged.declared[lane.stream].of_type(TEXT)).intersection(rows.columns)
        lanes[lane] = rows.with_columns(
            *(words["rank"].gather(rows[name]).alias(name) for name in texts),
            person=rows["person"] - first,
        )
    remarks = [] if index else list(staged.notes)
    batch = Cleaning(
        streams=staged.declared,
        ledger=Ledger(staged.persons[first:end], () if index else staged.strangers, remarks),
        described=staged.described[first:end],
        words=words.sort("rank")["word"],
        audio=pl.read_ipc(audio.read_bytes()) if audio.exists() else None,
        phone_book=pl.read_ipc((staged.folder / "numbers.arrow").read_bytes()),
        settings=staged.settings,
        as_of=as_of,
    )
    return batch.clean(lanes)


def read_logs(settings: LogSettings, *, exclude: Callable[[str], bool] | None = None) -> Logs:
    """Read and clean everyone's logs at once, in memory."""
    with temporary_folder() as folder:
        logs = load_batch(stage_logs(settings, folder, exclude=exclude, batch_events=None), 0)
    check_totals(logs.counts, logs.audit)
    return logs


def check_totals(counts: pl.DataFrame, audit: pl.DataFrame) -> None:
    """Given the tables of all batches, stop if a stream had events and none is left."""
    totals = counts.group_by("stream").agg(pl.col("read", "kept").sum()).sort("stream")
    for stream, read, kept in totals.iter_rows():
        reasons = audit.filter(pl.col("stream") == stream).group_by("reason").agg(pl.sum("rows"))
        if read != kept + reasons["rows"].sum():
            raise AssertionError(f"rows of {stream} were lost or counted twice")
        causes = reasons.filter(~pl.col("reason").is_in(NO_EVENTS))
        # Relative or encrypted positions are a privacy setting, and no fault of the export. Nor is
        # a stream that has nothing between dates in which others have.
        excuses = {RELATIVE, ENCRYPTED, *(OUTSIDE_STUDY if totals["kept"].sum() else ())}
        if not kept and causes.height and excuses.isdisjoint(causes["reason"]):
            ordered = causes.sort("rows", "reason", descending=True).iter_rows()
            raise InputError(
                f"None of the {read:,} rows of {stream} is left: "
                f"{listing(f'{rows:,} set aside as {reason!r}' for reason, rows in ordered)}. "
                "Check the times, the start and end dates and the IDs, or remove this stream's "
                "files to go on without it."
            )
