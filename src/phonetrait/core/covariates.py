"""Covariates and codes for no answer, in questionnaires, feature tables and people tables."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from phonetrait.core.errors import InputError, listing, suggestion
from phonetrait.core.names import select
from phonetrait.core.people import loose_id
from phonetrait.core.tables.numbers import NotANumberError, to_numbers, without_missing
from phonetrait.core.tables.table import Table, fold

_COVARIATES = {
    "age": ("age", "age_years", "alter"),
    "gender": ("gender", "sex", "geschlecht"),
    "education": ("education",),
    "wave": ("wave", "cohort"),
    "site": ("site",),
    "os": ("os", "platform", "operating_system"),
    "observed_days": ("observed_days",),
}
ALL_COVARIATES = "all_covariates"
STANDARD_COVARIATES = {
    "os": "phone type",
    "coverage": "the number of observed days",
    "missingness": "the share of missing features",
    "wave": "study wave",
    "age": "age",
    "gender": "gender",
}
"""What every study should be checked for, and how a sentence names each."""

CATEGORIES = ("gender", "os", "site", "wave")
"""Categories even when they are coded as numbers."""

FEW_VALUES = 7
"""Numbers with no more values than this may be codes, so controls and subgroups take each apart."""

USUAL_CODES = (-9999, -999, -99, -98, -88, -77, -66, -9, 99, 999, 9999)
SURE_CODES = tuple(code for code in USUAL_CODES if code != 99)
"""For columns such as age or a count, in which 99 may well be a value."""


def keyword(text: str) -> str:
    """Spell a category so that letter case and a closing full stop make no difference."""
    return loose_id(text).rstrip(".")


def unified(categories: pl.Series) -> pl.Series:
    """Give each category its most frequent spelling, so that "Female" and "female" are one."""
    categories = categories.str.normalize("NFC")
    spellings = [text for text, _ in Counter(categories.drop_nulls()).most_common()]
    usual: dict[str, str] = {}
    return categories.replace({text: usual.setdefault(keyword(text), text) for text in spellings})


def numeric_codes(missing: Collection[str]) -> list[float]:
    """Return those of the missing codes that are numbers."""
    codes = pl.Series(list(missing), dtype=pl.String).cast(pl.Float64, strict=False)
    return codes.drop_nulls().to_list()


def coded_numbers(
    table: Table,
    column: str,
    missing: Collection[str],
    suspects: Sequence[int] = USUAL_CODES,
    section: str = "traits",
) -> pl.Series:
    """Read numbers; stop at a code such as -99 that would pass for an extreme value.

    Args:
        table: The table that holds them.
        column: Their column.
        missing: Codes and labels that the user has declared to mean no answer.
        suspects: The codes to look out for.
        section: The table of the study file that takes `missing`, for the message.
    """
    numbers = to_numbers(_blanked(table, column, missing), column)
    numbers = numbers.set(numbers.is_in(numeric_codes(missing)).fill_null(False), None)
    values = numbers.to_numpy()
    is_code = np.isin(values, suspects)
    rest = values[~is_code & ~np.isnan(values)]
    if not (len(rest) and is_code.any()):
        return numbers
    low, high = rest.min(), rest.max()
    far = np.maximum(low - values, values - high) > high - low
    is_odd = np.where(values == 9, low >= 1 and high <= 5, far) & (len(rest) >= 5)
    is_odd |= (values < 0) & (low >= 0)
    for row in np.flatnonzero(is_code & is_odd)[:1].tolist():
        raise InputError(
            f"{table.place(row)}: {column} is {values[row]:g}, while the others run from "
            f"{low:g} to {high:g}. If it means no answer, empty such cells, give "
            f"--missing={values[row]:g}, or set missing = [{values[row]:g}] under [{section}]."
            + (99 in suspects)
            * f' If it is a real score, evaluate and tertiles take --real-values "{column}".'
        )
    return numbers


def _blanked(table: Table, column: str, missing: Collection[str]) -> Table:
    table.refuse_repeated(column)
    if not missing or table.frame.schema[column] != pl.String:
        return table
    text = table.text(column)
    is_missing = text.str.to_lowercase().is_in([label.lower() for label in missing])
    text = text.set(is_missing.fill_null(False), None)
    return replace(table, frame=text.to_frame())


def to_categories(table: Table, column: str, missing: Collection[str]) -> pl.Series:
    """Read a column of words, each in one spelling."""
    return unified(without_missing(_blanked(table, column, missing).text(column)))


def with_labels(table: Table, codes: pl.Series) -> pl.Series:
    """Return categories by their SPSS value labels, if each code has one of its own."""
    labels, seen = table.labels.get(codes.name, {}), codes.drop_nulls().unique()
    if not labels or len({labels[code] for code in seen if code in labels}) < len(seen):
        return codes
    return codes.replace_strict(labels, default=None, return_dtype=pl.String)


def usual_names(columns: Iterable[str]) -> dict[str, str]:
    """Map the columns that are called as a covariate usually is to its name: Sex to gender."""
    by_spelling = {fold(column): column for column in columns}
    return {
        column: name
        for name, spellings in _COVARIATES.items()
        for column in [by_spelling[s] for s in map(fold, spellings) if s in by_spelling][:1]
    }


def find_covariate(name: str, known: Collection[str]) -> str | None:
    """Return the covariate that a user means: Sex finds gender, as which it was read."""
    by_spelling = {fold(own): own for own in known}
    usual = usual_names([name]).get(name, name)
    return name if name in known else by_spelling.get(fold(name)) or by_spelling.get(fold(usual))


def covariate_named(name: str, known: Collection[str], setting: str) -> str:
    """Return the same, or stop."""
    if found := find_covariate(name, known):
        return found
    hint = suggestion(name, list(known)) or f" Covariates: {listing(known) or 'none'}."
    raise InputError(f'{setting} is "{name}", which is not a covariate of this study.{hint}')


def covariate_values(column: pl.Series, few_values: int = 0) -> pl.Series:
    """Return a covariate as numbers, or as text if it is a category or has so few values."""
    if column.dtype.is_temporal():
        column = column.to_physical()
    text = unified(column.cast(pl.String).str.strip_chars().replace(["", "NaN", "nan"], None))
    numbers = text.cast(pl.Float64, strict=False)
    # A few answers such as "prefer not to say" do not turn ages into categories.
    if numbers.count() < 0.9 * text.count():
        return text
    is_category = usual_names([column.name]).get(column.name) in CATEGORIES
    if is_category or numbers.drop_nulls().n_unique() <= few_values:
        return text.str.strip_suffix(".0")
    return numbers


def read_covariates(
    table: Table,
    people: pl.Series,
    named: Sequence[str],
    taken: Collection[str],
    missing: Collection[str] = (),
) -> pl.DataFrame | None:
    """Return `person`, the named columns, and the columns with a covariate's usual name.

    Args:
        table: The table that holds them.
        people: The ID of each row.
        named: Names or patterns that the user gave; `age=Q3` gives a column a usual name.
        taken: Columns that have another role.
        missing: Codes for no answer.
    """
    roles = [entry for entry in named if "=" in entry and entry not in table.frame]
    names: dict[str, str] = {}
    for role, _, column in (entry.partition("=") for entry in roles):
        usual = (name for name, spellings in _COVARIATES.items() if fold(role) in spellings)
        names[table.require(column.strip())] = next(usual, role.strip())
    for column, name in usual_names(c for c in table.frame.columns if c not in taken).items():
        if name not in names.values():
            names.setdefault(column, name)
    patterns = [entry for entry in named if entry not in roles]
    for column in select(patterns, table.frame.columns, "covariate", table.name):
        names.setdefault(column, column)
    columns = {
        name: read_covariate(table, column, missing, is_age=name == "age")
        for column, name in names.items()
        if name != "person"
    }
    columns |= {name: with_labels(table, columns[name]) for name in CATEGORIES if name in columns}
    return pl.DataFrame({"person": people, **columns}) if columns else None


def read_covariate(
    table: Table,
    column: str,
    missing: Collection[str] = (),
    section: str = "traits",
    *,
    is_age: bool = False,
) -> pl.Series:
    """Read one column as numbers, or else as categories.

    Codes from 0 to 98 could be an age or a category, and stay. 99 goes only if it is declared.
    """
    codes = [code for code in missing if not re.fullmatch(r"[0-8]?\d(\.0)?|9[0-8]", code)]
    try:
        return coded_numbers(table, column, codes, SURE_CODES, section)
    except NotANumberError:
        text = to_categories(table, column, codes)
    # A few words among ages must not make a category of every year.
    words = text.filter(~text.str.contains(r"^-?\d+([.,]\d+)?$"))
    if is_age and len(words) <= text.count() / 5:
        return coded_numbers(table, column, [*codes, *words], SURE_CODES, section)
    return text
