"""A user's own feature table, with or without the targets in it."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import polars as pl

from phonetrait.core.covariates import (
    coded_numbers,
    find_covariate,
    read_covariates,
    unified,
    usual_names,
)
from phonetrait.core.dataset import CLASSES, PERSON, Features, Traits, class_name_problem
from phonetrait.core.errors import InputError, listing
from phonetrait.core.joining import Joined, join
from phonetrait.core.names import select
from phonetrait.core.notes import Note, private_note, shareable_note
from phonetrait.core.people import caseless_id, loose_id
from phonetrait.core.settings import UNSTATED, TextSettings
from phonetrait.core.tables.ids import ROW_NAMES
from phonetrait.core.tables.numbers import to_numbers
from phonetrait.core.tables.reading import TableSource, read_table
from phonetrait.core.tables.table import Table, fold, is_unnamed, shown
from phonetrait.traits.columns import to_flags, to_scores, trait_columns
from phonetrait.traits.platforms import read_export, response_counter
from phonetrait.traits.rows import (
    Exclude,
    Respondents,
    as_row_numbers,
    find_id,
    identify,
    refuse_blank_ids,
    refuse_repeats,
)

_DICTIONARY = {
    "feature": pl.String,
    "class": pl.String,
    "day_night": pl.Boolean,
    "unit": pl.String,
    "description": pl.String,
}
_ONE_ROW_EACH = (
    "Keep one row for each person or, if the rows are days or prompts, evaluate them with "
    "--groups person."
)
_NOT_A_PREDICTOR = (
    "Correct the cell or, if the column is no predictor, name those that are with --predictors "
    "or --dictionary."
)


def load_table(
    table: TableSource,
    *,
    targets: Sequence[str],
    id: str | None = None,
    dictionary: TableSource = None,
    predictors: Sequence[str] = (),
    traits: TableSource | Traits = None,
    covariates: Sequence[str] = (),
    missing: Collection[str] = (),
    real: Collection[str] = (),
    saved: TextSettings = UNSTATED,
    exclude: Exclude = None,
    groups: str | None = None,
    needed: Collection[str] = (),
) -> Joined:
    """Read predictors and targets for an evaluation.

    Args:
        table: One row a person, as a path or a frame. With no ID column, rows are numbered.
        targets: Names or glob patterns, in `traits` if that is given and else in `table`.
        id: The column of IDs. Of two files, one may have a usual name for it instead.
        dictionary: A table of `feature, class, day_night`, which names the predictors.
        predictors: Names or glob patterns, instead of a dictionary.
        traits: Scores to join on `person`. Unless the predictors are named, every other column
            of `table` is then one.
        covariates: Columns to keep for the checks, besides age, gender and the like.
        missing: Codes or labels that mean missing.
        real: Targets in which a value such as 99 is no code.
        saved: The encoding and decimal mark of the files, where they do not show them.
        exclude: Tells from an ID whether to leave that person out.
        groups: A column whose groups stay whole. If it is the IDs, people may have several rows.
        needed: Further covariates, by their own or their usual names.
    """
    if not targets:
        raise InputError("Name the traits to predict with --targets, such as O,C,E,A,N.")
    if traits is None and dictionary is None and not predictors:
        raise InputError(
            "Name the predictors with --dictionary or --predictors, or give the targets in a file "
            "of their own with --traits. They are never guessed: a facet left among them would "
            "predict its own domain."
        )
    sources = [table] if traits is None or isinstance(traits, Traits) else [table, traits]
    read = _read_rows(sources, id, saved, exclude, groups)
    rows, source = read[0], read[-1]
    usual = {name: column for r in read for column, name in usual_names(_data_columns(r)).items()}
    usual |= {entry.partition("=")[0].strip(): entry for entry in covariates if "=" in entry}
    for name in filter(None, (*needed, None if (groups or "").lower() == PERSON else groups)):
        covariates = [*covariates, usual.get(find_covariate(name, usual) or "", name)]
    # A covariate is taken from the feature table if it is there, and else from the scores.
    elsewhere = [name for name in covariates if source is not rows and source.table.find(name)]
    here = [name for name in covariates if name not in elsewhere or rows.table.find(name)]
    kept_apart = select(here, rows.table.frame.columns, "covariate", rows.table.name)
    features, notes = _features(rows, dictionary, predictors, kept_apart, missing, saved)
    if isinstance(traits, Traits):
        scores = traits
    else:
        scores = _scores(source, targets, elsewhere, missing, real, alone=source is not rows)
        targets = ()
    if source is not rows and dictionary is None and not predictors:
        _refuse_stray_scores(features, source.table)
    if traits is not None:
        if rows.id_column is None:
            scores = as_row_numbers(scores)
        _refuse_unsafe_numbering(rows, scores, source)
    taken = {*features.values.columns, *scores.scores.columns, rows.id_column or ""}
    known = read_covariates(rows.table, rows.people, kept_apart, taken, missing)
    numbers = rows.table.lines.to_list() if rows.people.is_duplicated().any() else None
    if numbers and known is not None and (stable := _given_once(known)):
        known = known.with_columns(pl.col(stable).drop_nulls().first().over(PERSON))
        template = "Given in only some of a person's rows, and taken for all of them: {names:20}."
        notes.append(shareable_note("given_once", template, names=stable))
    beside = {"covariates": known, "unused": rows.unused(taken)}
    joined = join(features, scores, targets=targets, row_numbers=numbers, **beside)
    places = {"predictor": _places(rows)}
    places |= {} if isinstance(traits, Traits) else {"target": _places(source)}
    if numbers and (lost := len(numbers) - len(joined.dataset.people)):
        template = "Rows with no score or no value on any feature, left out: {count:,}."
        notes.append(shareable_note("rows_without_values", template, count=lost))
    every_note = (*rows.table.notes, *notes, *scores.remarks, *joined.notes)
    return replace(joined, notes=every_note, places=places)


def _given_once(covariates: pl.DataFrame) -> list[str]:
    """Name the covariates that differ between people only, and are blank in some of their rows."""
    cells = pl.exclude(PERSON)
    values = cells.drop_nulls().n_unique()
    is_stable = (values.over(PERSON) <= 1).all()
    has_gaps = (cells.is_null() & (values.over(PERSON) == 1)).any()
    # A column with one value in all only marks some days, such as those of an illness.
    found = [covariates.select(test).row(0) for test in (is_stable, has_gaps, values > 1)]
    return [name for name, *tests in zip(covariates.columns[1:], *found, strict=True) if all(tests)]


def load_features(
    table: TableSource,
    dictionary: TableSource = None,
    *,
    id: str | None = None,
    missing: Sequence[str] = (),
    saved: TextSettings = UNSTATED,
    exclude: Exclude = None,
) -> Features:
    """Read the features that the dictionary names, or else every column."""
    (rows,) = _read_rows([table], id, saved, exclude)
    return _features(rows, dictionary, (), (), missing, saved)[0]


def _read_rows(
    sources: Sequence[TableSource],
    named: str | None,
    saved: TextSettings,
    exclude: Exclude,
    groups: str | None = None,
) -> list[Respondents]:
    tables = [read_export(read_table(source, saved=saved)).table for source in sources]
    if named and not any(table.find(named) for table in tables):
        tables[0].require(named)
    read: list[Respondents] = []
    for table in tables:
        rows = identify(table, (named and table.find(named)) or find_id(table), exclude)
        refuse_blank_ids(rows)
        if read:
            refuse_repeats(rows)
        elif _names_ids(groups, rows):
            # U01 and u01 must not end up on two sides of a split.
            first: dict[str, str] = {}
            spellings = {one: first.setdefault(caseless_id(one), one) for one in rows.people}
            rows = replace(rows, people=rows.people.replace(spellings))
            _refuse_respelled(rows)
        else:
            refuse_repeats(rows, _ONE_ROW_EACH)
        read.append(rows)
    return read


def _refuse_respelled(rows: Respondents) -> None:
    """Stop at 007 beside 7: if a spreadsheet did that, one person is on both sides of a split."""
    first: dict[str, str] = {}
    for row in rows.people.is_first_distinct().arg_true():
        person = rows.people[row]
        if (other := first.setdefault(loose_id(person), person)) != person:
            raise InputError(
                f"{rows.table.place(row)}: {shown(person)} may be the same person as "
                f"{shown(other)}. Spell one person's ID in one way, or two people's less alike."
            )


def _names_ids(groups: str | None, rows: Respondents) -> bool:
    """Tell whether the groups are the people themselves."""
    if groups and groups.lower() == PERSON:
        if rows.id_column is None:
            raise InputError(f"{rows.table.name} has no person column. Name the IDs with --id.")
        return True
    return bool(groups and rows.id_column and fold(groups) == fold(rows.id_column))


def _data_columns(rows: Respondents) -> list[str]:
    ids = (rows.id_column, *ROW_NAMES)
    return [name for name in rows.table.frame.columns if name not in ids and not is_unnamed(name)]


def _places(rows: Respondents) -> dict[str, str]:
    alone = rows.people.is_unique().arg_true()
    return dict(zip(rows.people.gather(alone), map(rows.table.place, alone), strict=True))


def _scores(
    rows: Respondents,
    targets: Sequence[str],
    covariates: Sequence[str],
    missing: Collection[str],
    real: Collection[str],
    *,
    alone: bool,
) -> Traits:
    names = select(targets, _data_columns(rows), "target", rows.table.name)
    scores = pl.DataFrame([rows.people, *(to_scores(rows.table, n, missing, real) for n in names)])
    if not alone:
        return Traits(scores)
    known = read_covariates(rows.table, rows.people, covariates, names, missing)
    unused = rows.unused({*names, rows.id_column})
    return Traits(scores, covariates=known, unused=unused, remarks=rows.table.notes)


def _refuse_stray_scores(features: Features, scores: Table) -> None:
    """Stop if "every other column" takes in a facet, which would predict its own domain."""
    if stray := [name for name in trait_columns(scores) if name in features.values]:
        raise InputError(
            f"{listing(stray)}: a trait of {scores.name} is also among the predictors. "
            "Take it out, or name the predictors with --predictors or --dictionary."
        )


def _refuse_unsafe_numbering(features: Respondents, scores: Traits, source: Respondents) -> None:
    """Let row numbers stand for IDs only if both sides count exactly the same rows."""
    numbered = [rows.table.name for rows in (features, source) if rows.id_column is None]
    sides = (features.people, scores.scores["person"])
    for rows in (features, source):
        if rows.id_column is None and response_counter(rows.table):
            raise InputError(
                f"{rows.table.name} has no person column, and its rows only count responses. "
                "Name the column of IDs with --id."
            )
    if numbered and set(map(loose_id, sides[0])) != set(map(loose_id, sides[1])):
        raise InputError(
            f"{numbered[0]} has no person column, and its row numbers do not match the other "
            'table row for row. Give both a column called "person", or name theirs with --id.'
        )


def _features(
    rows: Respondents,
    dictionary: TableSource,
    predictors: Sequence[str],
    kept_apart: Collection[str],
    missing: Collection[str],
    saved: TextSettings,
) -> tuple[Features, list[Note]]:
    table, columns, notes = rows.table, _data_columns(rows), list[Note]()
    if dictionary is not None and predictors:
        raise InputError("Give either --dictionary or --predictors, not both.")
    if dictionary is not None:
        described, notes = _read_dictionary(dictionary, table, columns, saved)
    else:
        names = select(predictors, columns, "predictor", table.name) if predictors else columns
        described = pl.DataFrame(
            [(name, None, False, None, None) for name in names], _DICTIONARY, orient="row"
        )
    if both := [name for name in described["feature"] if name in kept_apart]:
        described = described.filter(~pl.col("feature").is_in(both))
        template = "Named as covariates, and so left out of the predictors: {names:20}."
        notes.append(shareable_note("no_predictors", template, names=both))
    if described.is_empty():
        raise InputError(f"{table.name} has no predictor column.")
    values = [
        coded_numbers(table, name, missing, suspects=())
        if missing
        else to_numbers(table, name, _NOT_A_PREDICTOR)
        for name in described["feature"]
    ]
    return Features(pl.DataFrame([rows.people, *values]), described), notes


def _read_dictionary(
    source: TableSource, features: Table, columns: Collection[str], saved: TextSettings
) -> tuple[pl.DataFrame, list[Note]]:
    """Return the dictionary's entries under the table's own spelling of each feature."""
    table = read_table(source, typed=False, expect=_DICTIONARY, saved=saved)
    names, usable = table.text(table.require("feature")), set(columns)
    for row in (names.is_null() | ~names.is_first_distinct()).arg_true().head(1):
        problem = f"{shown(names[row])} is listed twice" if names[row] else "feature is blank"
        raise InputError(f"{table.place(row)}: {problem}. Give each feature one row.")
    # Loose spelling may not turn an absent feature into one that has its own entry.
    listed = set(names)
    loose = {fold(column): column for column in columns if column not in listed}
    found = [name if name in usable else loose.pop(fold(name), None) for name in names]
    optional = {name: table.find(name) for name in ("unit", "description")}
    entries = pl.DataFrame(
        {
            "feature": found,
            "class": _classes(table),
            "day_night": to_flags(table, table.require("day_night")),
            **{n: table.text(c) if c else [None] * len(found) for n, c in optional.items()},
        },
        schema=_DICTIONARY,
    )
    if column := table.find("behaviour") or table.find("behavior"):
        entries = entries.with_columns(behaviour=unified(table.text(column)))
    for name in ("phrase", "stream", "needs"):
        if column := table.find(name):
            entries = entries.with_columns(table.text(column).alias(name))
    absent = names.filter(entries["feature"].is_null())
    if len(absent) == len(names):
        raise InputError(
            f"None of the features in {table.name} is a column of {features.name}. "
            "Check that the two belong together."
        )
    notes, entries = [], entries.drop_nulls("feature")
    if len(absent):
        template = "In {dictionary} but not in {table}: {features}."
        files = {"dictionary": table.name, "table": features.name}
        notes.append(private_note("absent_features", template, features=list(absent), **files))
    if own := sorted(set(entries["class"].drop_nulls()) - set(CLASSES)):
        template = "The dictionary names classes of its own: {classes:20}."
        notes.append(shareable_note("own_classes", template, classes=own))
    return entries, notes


def _classes(table: Table) -> pl.Series:
    """Give each class one spelling: the papers', or else its commonest."""
    text = unified(table.text(table.require("class")))
    names = text.drop_nulls().unique(maintain_order=True)
    for name in names:
        if problem := class_name_problem(name):
            row = (text == name).arg_true()[0]
            raise InputError(f"{table.place(row)}: class is {shown(name)}. {problem}")
    spellings = {name: name for name in CLASSES}
    return text.replace({name: spellings.setdefault(fold(name), name) for name in names})
