"""Staged rows on disk, ordered so that a range of people is one slice of each file."""

import uuid
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

Rebuild: TypeAlias = Callable[[pl.DataFrame], pl.DataFrame]
"""Turns a platform's rows into events once a person's rows are together; see `Intake.events`."""

_HELD_ROWS = 2_000_000


@dataclass(frozen=True)
class Lane:
    """Rows of one stream that need the same treatment."""

    stream: str
    rebuild: Rebuild | None = None


@dataclass(frozen=True)
class Written:
    """One staged file. It numbers people and words in the order that its writer met them."""

    lane: Lane
    path: Path
    counts: NDArray[np.intp]
    """The rows of each person."""

    people: pl.Series
    """The study's number for each of the file's."""

    words: pl.Series | None = None
    """Likewise, if they differ."""


@dataclass(frozen=True)
class StagedFile:
    """One staged file, as batches read it."""

    lane: Lane
    path: Path
    positions: pl.Series
    """For each person as the file numbers them, their position among the sorted IDs."""

    words: pl.Series | None
    cuts: Sequence[int]
    """The rows of batch i run from `cuts[i]` to `cuts[i + 1]`."""

    def read(self, batch: int, texts: Collection[str]) -> pl.DataFrame | None:
        """Return a batch's rows, if it has any here, with the study's numbers in `texts`."""
        start, end = self.cuts[batch], self.cuts[batch + 1]
        if start == end:
            return None
        rows = pl.scan_ipc(self.path, glob=False).slice(start, end - start).collect()
        numbers = {"person": self.positions}
        if self.words is not None:
            numbers |= {name: self.words for name in texts if name in rows.columns}
        return rows.with_columns(
            new.gather(rows[name]).alias(name) for name, new in numbers.items()
        )


def ranks(texts: Sequence[str]) -> NDArray[np.uint32]:
    """Return each text's position in sorted order."""
    return (pl.Series(texts, dtype=pl.String).rank("ordinal") - 1).to_numpy()


@dataclass
class StagedRows:
    """Holds translated rows, and writes them out sorted by person ID whenever they are many.

    The order of two IDs does not depend on who else is met later, so each file stays in order
    and batches can be drawn after the last row is read.
    """

    folder: Path
    people: list[str]
    """The IDs met so far; its owner appends to it."""

    written: list[Written] = field(default_factory=list)
    _held: dict[Lane, list[pl.DataFrame]] = field(default_factory=dict)
    _rows: int = 0

    def add(self, lane: Lane, rows: pl.DataFrame) -> None:
        """Take rows whose `person` is a position in `people`."""
        if rows.height:
            self._held.setdefault(lane, []).append(rows)
            self._rows += rows.height
        if self._rows >= _HELD_ROWS:
            self.flush()

    def flush(self) -> None:
        """Write all that is held."""
        rank = ranks(self.people)
        numbers = pl.int_range(len(rank), dtype=pl.UInt32, eager=True)
        # numpy sorts 16-bit keys by radix, in linear time.
        keys = rank.astype(np.uint16) if len(rank) < 2**16 else rank
        while self._held:
            lane, frames = self._held.popitem()
            rows = pl.concat(frames, how="diagonal_relaxed")
            person = rows["person"].to_numpy()
            order = keys[person]
            if (order[1:] < order[:-1]).any():
                rows = rows.rechunk()[np.argsort(order, kind="stable")]
            # Several workers write to one folder.
            path = self.folder / f"{uuid.uuid4().hex}-{lane.stream}.arrow"
            rows.write_ipc(path, record_batch_size=2**15)
            counts = np.bincount(person, minlength=len(rank))
            self.written.append(Written(lane, path, counts, numbers))
        self._rows = 0

    def discard(self) -> None:
        """Remove the files written."""
        while self.written:
            self.written.pop().path.unlink()

    def scans(self, streams: Collection[str]) -> list[pl.LazyFrame]:
        """Open the files written for some streams. Their words are of no use."""
        return [
            pl.scan_ipc(file.path, glob=False).with_columns(
                person=pl.lit(file.people).gather(pl.col("person"))
            )
            for file in self.written
            if file.lane.stream in streams
        ]

    def events(self) -> NDArray[np.intp]:
        """Count the rows written for each of `people`."""
        events = np.zeros(len(self.people), np.intp)
        for file in self.written:
            events[file.people.to_numpy()] += file.counts
        return events

    def parts(self, bounds: Sequence[int]) -> tuple[StagedFile, ...]:
        """Describe the files, for batches that start at these positions among the sorted IDs."""
        rank, parts = ranks(self.people), []
        for file in self.written:
            positions = rank[file.people.to_numpy()]
            order = np.argsort(positions)
            before = np.concatenate([[0], np.cumsum(file.counts[order])])
            cuts = before[positions[order].searchsorted(bounds)].tolist()
            parts.append(StagedFile(file.lane, file.path, pl.Series(positions), file.words, cuts))
        return tuple(parts)
