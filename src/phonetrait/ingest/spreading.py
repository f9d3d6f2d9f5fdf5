"""Reading large exports on the workers, a piece at a time.

A worker stages its piece as if it were a whole study, with its own numbers for people and words,
and what it finds is then added to the study's. Pieces depend on the files alone.
"""

import copy
import os
import pickle
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import TypeAlias, TypeVar

import polars as pl

from phonetrait.core.errors import InputError
from phonetrait.core.work import Tables
from phonetrait.ingest.intake import Intake, Staging
from phonetrait.ingest.people.roster import Roster
from phonetrait.ingest.sources import chunks
from phonetrait.ingest.sources.files import LogFile
from phonetrait.ingest.sources.ranges import ranges_of, size_of
from phonetrait.ingest.staged_rows import StagedRows
from phonetrait.ingest.translate.columns import Codebook

Seen = TypeVar("Seen")
Read: TypeAlias = Callable[[Sequence[LogFile], Intake], Seen]
"""Hands in the rows of some files, whichever others were read before, and may return what its
reader needs to know of them. Both can be pickled."""

_CHUNKS_A_PIECE = 3


@dataclass(frozen=True)
class _Piece:
    read: Read[object]
    files: Sequence[LogFile]
    size: int

    key: bytes = field(repr=False)
    """The hash key. It goes with each task, since Dask may spill what tasks share to disk."""


def read_spread(
    jobs: Sequence[tuple[Read[Seen], Sequence[LogFile]]], intake: Intake, *, cut: bool = False
) -> list[Seen]:
    """Do `read(files, intake)` for each job, on the workers if there is enough to share.

    A job of which any piece fails is done again here, whole. That names a fault's true line, and
    serves for files that cannot be cut or that the workers cannot see.

    Args:
        jobs: What to read, and how.
        intake: Where the rows go.
        cut: Whether large files may be cut, which needs them to go to `read_chunks` as they are,
            or through `RewrittenFile`.

    Returns:
        What `read` returned for each piece, in order.
    """
    staging, key = intake.staging, intake.staging.codebook.key
    planned = [
        [_Piece(read, *share, key) for share in _shares(files, cut)] if staging.runner else []
        for read, files in jobs
    ]
    pieces = [piece for of_job in planned for piece in of_job]
    results: Iterator[Tables] = iter(())
    if staging.runner and sum(piece.size for piece in pieces) > chunks.CHUNK_BYTES:
        # All are awaited, so that no worker is still writing when an error removes the folder.
        done = staging.runner.map("Parsing", _read_piece, _blank(intake), pieces, threads=True)
        results = iter(list(done))
    seen = []
    for (read, files), of_job in zip(jobs, planned, strict=True):
        found = list(islice(results, len(of_job)))
        if found and all(found):
            for tables in found:
                findings, met, own = pickle.loads(tables["found"].item())
                staging.absorb(findings)
                intake.ids.met |= met
                seen.append(own)
        else:
            seen.append(read(files, intake))
    return seen


def _shares(files: Sequence[LogFile], cut: bool) -> Iterator[tuple[list[LogFile], int]]:
    """Group files and ranges, and give each group's bytes. A zip is open in this process alone."""
    if not all(isinstance(file.location, str) for file in files):
        return
    share: list[LogFile] = []
    size, here = 0, os.getcwd()  # noqa: PTH109  Paths are slow for tens of thousands of files.
    for file in files:
        location = os.path.join(here, str(file.location))  # noqa: PTH118
        whole = LogFile(file.name, location, saved=file.saved)
        may_cut = cut and file.suffix in chunks.TEXT_SUFFIXES
        for part in ranges_of(whole, chunks.CHUNK_BYTES) if may_cut else [whole]:
            more = size_of(part)
            if share and size + more > _CHUNKS_A_PIECE * chunks.CHUNK_BYTES:
                yield share, size
                share, size = [], 0
            share.append(part)
            size += more
    if share:
        yield share, size


def _blank(intake: Intake, key: bytes = b"") -> Intake:
    """Return an intake that reads as this one does, and has met nobody."""
    known = intake.staging
    roster = Roster(known.roster.exclude, known.roster.spellings)
    rows = StagedRows(known.rows.folder, roster.ids)
    blank = copy.copy(intake)
    blank.staging = Staging(known.streams, roster, rows, known.tables, Codebook(key))
    blank.staging.knows_zones = known.knows_zones
    blank.ids = intake.ids.entering(roster)
    return blank


def _read_piece(model: Intake, piece: _Piece) -> Tables:
    """Stage a piece, and return what was found, or nothing if it could not be read."""
    intake = _blank(model, piece.key)
    if sum(map(size_of, piece.files)) != piece.size or not intake.staging.rows.folder.is_dir():
        return {}  # This worker's machine has other files.
    try:
        seen = piece.read(piece.files, intake)
    except InputError:
        return {}
    # A task returns tables. This one is never stored, and is opened by the process that asked.
    found = intake.staging.findings(), intake.ids.met, seen
    return {"found": pl.DataFrame({"pickled": [pickle.dumps(found)]})}
