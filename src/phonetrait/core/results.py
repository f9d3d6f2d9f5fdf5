"""What a step returns: named tables and notes. A table is personal unless declared shareable."""

import json
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, fields
from typing import Any, Self, dataclass_transform

import polars as pl

from phonetrait.core.notes import Note
from phonetrait.core.work import Tables

NOTES = "_notes"


@dataclass(frozen=True)
class Sharing:
    """What in a shareable table could tell of a few people, and so is taken out first."""

    features: tuple[str, ...] = ()
    """Columns that name a feature. A rare one's row goes, from the CSV file too."""

    of_target: bool = False
    """Whether a row relates its feature to a target, so that only that target's people count."""

    classes: tuple[str, ...] = ()
    """Columns that name one or more classes of behaviour."""

    streams: tuple[str, ...] = ()
    """Columns that name a stream."""

    people: str | None = None
    """The column that counts the people whom a row describes."""

    coarsen: Callable[[pl.DataFrame], pl.DataFrame] | None = None
    """Takes out the detail from which a person's value could be worked out."""

    only_as: str | None = None
    """The name of what is left, where the table itself stays personal."""


@dataclass(frozen=True)
class Role:
    """How one table of a result is kept and shown."""

    sharing: Sharing | None = None
    published: bool = True
    """Whether it becomes a CSV file and an attribute of `Results`."""

    stored_as: str | None = None
    columns_in: str | None = None
    """For a packed matrix, the table whose `feature` column names its columns."""

    yields: bool = False
    """Whether an earlier step's table of this name is the one that is published."""

    holds_files: bool = False
    """Whether each of its rows, `path, content`, is published as a file."""


def table(**role: Any) -> pl.DataFrame:
    """Declare a personal table, with any options of `Role`. With no column, a table is absent."""
    return field(default_factory=pl.DataFrame, metadata={"role": Role(**role)})


def shareable(**sharing: Any) -> pl.DataFrame:
    """Declare a table that the report may see, with any options of `Sharing`."""
    return table(sharing=Sharing(**sharing))


def internal(stored_as: str) -> pl.DataFrame:
    """Declare a personal table that only later steps read."""
    return table(published=False, stored_as=stored_as)


def whole_files() -> pl.DataFrame:
    """Declare a table of `path, content`, whose rows become files of the results folder."""
    return table(published=False, stored_as="_files", holds_files=True)


def files_table(files: Mapping[str, bytes]) -> pl.DataFrame:
    """Return such a table, given the content of each path."""
    return pl.DataFrame({"path": list(files), "content": list(files.values())})


@dataclass_transform(frozen_default=True, kw_only_default=True, eq_default=False)
class _Declared:
    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, kw_only=True, eq=False)(cls)


class Result(_Declared):
    """The base of each step's result. Its other fields are tables, named as their CSV files."""

    notes: tuple[Note, ...] = ()

    @classmethod
    def roles(cls) -> dict[str, Role]:
        """Return the role of each table."""
        return {f.name: f.metadata.get("role", Role()) for f in fields(cls) if f.name != "notes"}

    @classmethod
    def stored_name(cls, name: str) -> str:
        """Return the name under which the store keeps a table."""
        return cls.roles()[name].stored_as or name

    def tables(self) -> Tables:
        """Return the tables that are not absent."""
        return {name: found for name in self.roles() if (found := getattr(self, name)).width}

    def stored(self) -> Tables:
        """Return everything as the store keeps it."""
        kept = {self.stored_name(name): found for name, found in self.tables().items()}
        return kept | {NOTES: notes_as_table(self.notes)}

    @classmethod
    def from_stored(cls, stored: Mapping[str, pl.DataFrame]) -> Self:
        """Undo `stored`."""
        names = {name: cls.stored_name(name) for name in cls.roles()}
        found = {name: stored[kept] for name, kept in names.items() if kept in stored}
        return cls(**found, notes=notes_of(stored[NOTES]))


def notes_as_table(notes: tuple[Note, ...] | list[Note]) -> pl.DataFrame:
    """Return notes in a form that a task can return and the store can keep."""
    rows = [json.dumps(asdict(note), default=lambda number: number.item()) for note in notes]
    return pl.DataFrame({"note": rows}, schema={"note": pl.String})


def notes_of(kept: pl.DataFrame) -> tuple[Note, ...]:
    """Undo `notes_as_table`; a repeated note comes once."""
    return tuple(Note(**json.loads(row)) for row in kept["note"].unique(maintain_order=True))
