"""Who each row belongs to, and which row counts when a person has several."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self, TypeAlias

import numpy as np
import polars as pl

from phonetrait.core.covariates import keyword, unified
from phonetrait.core.dataset import Traits
from phonetrait.core.errors import InputError, counted, listing
from phonetrait.core.notes import private_note
from phonetrait.core.people import caseless_id, natural_order
from phonetrait.core.tables import ids as id_columns
from phonetrait.core.tables.numbers import without_missing
from phonetrait.core.tables.table import Table, numbered, shown
from phonetrait.traits.platforms import RESPONSE_IDS, response_counter, rows_left_out, tokens
from phonetrait.traits.settings import TraitSettings, advice

Exclude: TypeAlias = Callable[[str], bool] | None
"""Tells from an ID whether that person has withdrawn."""

_WAVE = re.compile(r"(?i)wave|type|time|event|session|visit|phase|occasion|welle|mzp")
_MEASURED_TIME = re.compile(r"(?i)stamp|^time\d{3}|time_(sum|rsi)|spent|taken")
_FIRST_WAVE = re.compile(r"(?i)\b(pre|prä|baseline|before|first|intake|entry|start|enrol)")
_MOST_WAVES = 12
_RESPONSE = "response_"


@dataclass(frozen=True)
class Respondents:
    """A table with a person for each row."""

    table: Table
    people: pl.Series
    id_column: str | None
    """None if the rows are merely numbered."""

    def filter(self, keep: pl.Series, why: str = "", *, always: bool = False) -> Self:
        """Keep the marked rows; `why` says in a note what the others were."""
        table = self.table.filter(keep)
        if why and (always or not keep.all()):
            table = table.noting(rows_left_out(why, int((~keep).sum())))
        return replace(self, table=table, people=self.people.filter(keep))

    def unused(self, taken: Collection[str | None]) -> pl.DataFrame:
        """Return `person`, and the columns that have no role."""
        others = (c for c in self.table.frame if c.name not in taken and c.name != "person")
        return pl.DataFrame([self.people, *others])

    def caseless(self) -> pl.Series:
        """Return the IDs in the spelling by which one person's rows are recognised."""
        return pl.Series([caseless_id(person or "") for person in self.people], dtype=pl.String)


def find_id(table: Table, *last_resorts: str) -> str | None:
    """Return the column of person IDs, which a platform's count of responses never is."""
    last_resorts = (*tokens(table), *last_resorts)
    if counter := response_counter(table):
        table = replace(table, frame=table.frame.drop(counter))
    return id_columns.find_id(table, *last_resorts)


def identify(table: Table, id_column: str | None, exclude: Exclude) -> Respondents:
    """Give each row its person, or its number if there is no ID column."""
    if table.frame.is_empty():
        raise InputError(f"{table.name} has a header but no rows of data. Export it again.")
    if id_column is None:
        people = numbered(1, table.frame.height).cast(pl.String)
        template = "{file} has no person column, so its rows were numbered."
        table = table.noting(private_note("rows_numbered", template, file=table.name))
    else:
        people = table.text(id_column)
        if id_column != "person":
            template = "{file}: person IDs are in the column {column}."
            note = private_note("id_column", template, file=table.name, column=shown(id_column))
            table = table.noting(note)
    rows = Respondents(table, people.alias("person"), id_column)
    if exclude is None:
        return rows
    return rows.filter(pl.Series([person is None or not exclude(person) for person in people]))


def as_responses(rows: Respondents) -> Respondents:
    """Spell a count of rows or responses so that it matches no person of another table."""
    counters = (None, response_counter(rows.table), *map(rows.table.find, RESPONSE_IDS))
    is_fallback = rows.id_column in counters and not find_id(rows.table)
    if not (is_fallback and rows.people.str.contains(r"^[\d.,]+$").any()):
        return rows
    note = private_note(
        "responses_counted",
        "{counter} only counts responses, so it is written as response_1 and so on. If it does "
        "tell who is who, {advice}.",
        counter=shown(rows.id_column) if rows.id_column else "A row's number",
        advice=advice("id", rows.id_column) if rows.id_column else 'put it in a column "person"',
    )
    people = (_RESPONSE + rows.people).alias("person")
    return replace(rows, table=rows.table.noting(note), people=people)


def as_row_numbers(traits: Traits) -> Traits:
    """Undo `as_responses`, for scores that go beside a table whose rows are only counted too."""
    bare = pl.col("person").str.strip_prefix(_RESPONSE)
    frames = {name: getattr(traits, name) for name in ("scores", "items", "covariates", "unused")}
    return replace(traits, **{n: f.with_columns(bare) for n, f in frames.items() if f is not None})


def matching(rows: Respondents, where: Mapping[str, str]) -> Respondents:
    """Keep the rows that have the wanted value in each named column."""
    for name, wanted in where.items():
        column = rows.table.require(name)
        values = _labelled(rows.table, column)
        codes = rows.table.labels.get(column, {})
        wanted = next((label for code, label in codes.items() if f"{code:g}" == wanted), wanted)
        seen = values.drop_nulls().unique(maintain_order=True)
        fitting = [value for value in seen if keyword(value) == keyword(wanted)]
        if not fitting:
            raise InputError(
                f"{rows.table.name} has no row in which {column} is {shown(wanted)}. "
                f"It has {listing(map(shown, seen)) or 'no values'}."
            )
        # Notes reach the report, so they name no value of the ID column.
        why = "by ID" if column == rows.id_column else f"because {column} is not {shown(wanted)}"
        rows = rows.filter(values.is_in(fitting).fill_null(False), why, always=True)
    return rows


def _labelled(table: Table, column: str) -> pl.Series:
    """Return a column as text, with SPSS value labels in place of their codes."""
    labels = table.labels.get(column, {})
    return table.text(column).replace({f"{code:g}": label for code, label in labels.items()})


def answered(
    table: Table, columns: Sequence[str], settings: TraitSettings, share: float = 0
) -> pl.Series:
    """Mark the rows with a value in any of these columns, and in at least this share of them."""
    cells = pl.concat(table.text(column) for column in columns)
    # "None" is a blank, unless it is the label of an answer.
    labels = [label.lower() for label in (*settings.codes, *settings.labels)]
    is_label = cells.str.to_lowercase().is_in(labels)
    is_given = is_label | ~without_missing(cells).is_in(settings.missing)
    given = is_given.fill_null(False).to_numpy().reshape(len(columns), -1)
    return pl.Series(np.any(given, axis=0) & (np.mean(given, axis=0) >= share - 1e-9))


def without_spare_blanks(rows: Respondents, answered: pl.Series) -> Respondents:
    """Drop rows with no answer, such as a REDCap event for other forms, but no person with them."""
    ids = rows.caseless()
    is_only_trace = ids.is_first_distinct() & ~ids.is_in(ids.filter(answered).to_list())
    keep = answered | (is_only_trace & rows.people.is_not_null())
    return rows.filter(keep, "because they hold no answer")


def refuse_blank_ids(rows: Respondents) -> None:
    """Stop at a row that belongs to nobody."""
    for row in rows.people.is_null().arg_true().head(1):
        raise InputError(
            f"{rows.table.place(row)}: {rows.id_column} is blank, so the row belongs to nobody. "
            "Fill in the ID or remove the row."
        )


def refuse_repeats(rows: Respondents, advice: str = "Keep one row for each person.") -> None:
    """Stop if anyone has more than one row."""
    ids = rows.caseless()
    repeated = ids.filter(ids.is_duplicated())
    if len(repeated):
        places = (ids == repeated[0]).arg_true()
        others = repeated.n_unique() - 1
        more = f", and {counted(others, 'more person has', 'more people have')} several rows"
        raise InputError(
            f"{rows.table.name}: {shown(rows.people[places[0]])} is on {rows.table.unit}s "
            f"{listing(rows.table.lines.gather(places))}"
            f"{more if others else ''}. {advice}"
        )


def find_waves(rows: Respondents, taken: Collection[str]) -> tuple[str, list[str]] | None:
    """Return the column that tells each person's rows apart, with its values, earliest first."""
    ids = rows.caseless()
    if ids.is_unique().all():
        return None
    for column in filter(_WAVE.search, rows.table.frame.columns):
        if column in taken or _MEASURED_TIME.search(column):
            continue
        values = unified(_labelled(rows.table, column))
        waves = values.drop_nulls().unique(maintain_order=True).to_list()
        tells_apart = len(set(zip(ids, values, strict=True))) == len(ids)
        if tells_apart and len(waves) <= _MOST_WAVES:
            return column, _earliest_first(waves)
    return None


def _earliest_first(waves: list[str]) -> list[str]:
    if len({re.sub(r"\d+", "", wave).lower() for wave in waves}) == 1:
        return sorted(waves, key=natural_order)
    return sorted(waves, key=lambda wave: not _FIRST_WAVE.search(wave))
