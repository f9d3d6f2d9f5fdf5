"""Which tables and files the finished steps give."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import polars as pl

from phonetrait.core.packing import unpack
from phonetrait.core.rarity import RareFeatures
from phonetrait.core.results import Result
from phonetrait.core.revisions import revision_of
from phonetrait.core.tables.writing import write_csv, write_packed
from phonetrait.study.privacy.disclosure import disclose, rare_in, without_rare_features, worded
from phonetrait.study.steps import DATASET, Step
from phonetrait.study.store.cache import Cache
from phonetrait.study.store.files import digest_of
from phonetrait.study.store.publishing import Output

Held: TypeAlias = Mapping[Step[Any], Result]
"""The results of some steps, in order."""


@dataclass(frozen=True)
class Published:
    """One table as users get it."""

    step: Step[Any]
    table: pl.DataFrame
    columns: list[str] | None = None
    """The names of a packed matrix's columns."""

    less_rare: Callable[[pl.DataFrame], pl.DataFrame] | None = None

    def whole(self) -> pl.DataFrame:
        """Return the table."""
        if self.columns is not None:
            return unpack(self.table, self.columns)
        return self.less_rare(self.table) if self.less_rare else self.table

    def write(self, path: Path) -> None:
        """Write it as CSV; a matrix in slices, so that it is never held twice."""
        with path.open("wb") as file:
            if self.columns is None:
                # R reads only the date of a time that has a T before its hour.
                clocks = pl.selectors.datetime(time_zone=None).dt.to_string("%F %T%.f")
                write_csv(self.whole().with_columns(clocks), file)
            else:
                write_packed(self.table, self.columns, file)


def published_tables(held: Held) -> dict[str, Published]:
    """Return each table that becomes a CSV file. Of two with one name, the later step's counts."""
    tables: dict[str, Published] = {}
    for step, result in held.items():
        for name, published in _published(step, result, rare_in(held)):
            if not (name in tables and result.roles()[name].yields):
                tables[name] = published
    return tables


def _published(
    step: Step[Any], result: Result, rare: RareFeatures | None
) -> Iterator[tuple[str, Published]]:
    roles = result.roles()
    for name, table in result.tables().items():
        role = roles[name]
        if role.columns_in:
            names = getattr(result, role.columns_in)["feature"].to_list()
            yield name, Published(step, table, names)
        elif rare and role.sharing and role.sharing.features and not role.sharing.only_as:
            less_rare = partial(without_rare_features, sharing=role.sharing, rare=rare)
            yield name, Published(step, table, less_rare=less_rare)
        elif role.published:
            yield name, Published(step, table)


def notes_tables(held: Held) -> dict[str, pl.DataFrame]:
    """Return `notes`, for readers of the report, and `private_notes`, for the researcher."""
    notes = [(step, note) for step, result in held.items() for note in result.notes]
    private = (note for step, note in notes if step.reads_inputs or not note.shareable)
    return {
        "notes": worded(note for _, note in notes if note.shareable).drop("person", "code"),
        "private_notes": worded(private).drop("code"),
    }


def outputs_of(cache: Cache) -> dict[str, Output]:
    """Return each file that the finished steps give. The report comes last."""
    held, outputs = cache.held(), {}
    for name, published in published_tables(held).items():
        made_of = [cache.digest(published.step, name), published.columns]
        if published.less_rare:
            made_of += [cache.digest(DATASET), revision_of(disclose.__module__)]
        outputs[f"{name}.csv"] = Output(digest_of(made_of), published.write)
    for name, notes in notes_tables(held).items() if held else ():
        outputs[f"{name}.csv"] = Output(digest_of(notes.rows()), partial(write_csv, notes))
    for step, result in held.items():
        for path, content in files_of(result).items():
            outputs[path] = Output(cache.digest(step), partial(Path.write_bytes, data=content))
    return outputs


def files_of(result: Result) -> dict[str, bytes]:
    """Return a result's whole files by path. A page comes after the files that it names."""
    tables = (table for name, table in result.tables().items() if result.roles()[name].holds_files)
    files = (row for table in tables for row in table.iter_rows())
    return dict(sorted(files, key=lambda file: (file[0].endswith(".html"), file[0])))
