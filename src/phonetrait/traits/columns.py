"""The kinds of column that questionnaires and feature tables share: scores, flags, covariates."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np
import polars as pl

from phonetrait.core.dataset import Floats
from phonetrait.core.errors import InputError, listing
from phonetrait.core.names import select
from phonetrait.core.people import loose_id
from phonetrait.core.tables.numbers import to_numbers, without_missing
from phonetrait.core.tables.table import Table, fold, shown

_COVARIATES = {
    "age": ("age", "age_years", "alter"),
    "gender": ("gender", "sex", "geschlecht"),
    "education": ("education",),
    "wave": ("wave", "cohort"),
    "site": ("site",),
    "os": ("os", "platform", "operating_system"),
    "observed_days": ("observed_days",),
}
_TRAIT = re.compile(
    r"(?:bfi\d*|big5|bigfive|tipi|ipip|neo)?(?:[ocean]|es|openness(?:toexperience)?"
    r"|openmindedness|intellect|conscientiousness|extr[ao]version|agreeableness|neuroticism"
    r"|negativeemotionality|emotionalstability)(?:score|mean|sum|total)?"
)
_FACET = re.compile(r"(?:ES|[OCEAN])[1-6]\.[A-Za-z]")
_USUAL_CODES = (-9999, -999, -99, -98, -88, -77, -66, -9, 99, 999, 9999)


def keyword(text: str) -> str:
    """Spell a category so that letter case and a closing full stop make no difference."""
    return loose_id(text).rstrip(".")


def unified(categories: pl.Series) -> pl.Series:
    """Give each category its most frequent spelling, so that "Female" and "female" are one."""
    categories = categories.str.normalize("NFC")
    spellings = [text for text, _ in Counter(categories.drop_nulls()).most_common()]
    usual: dict[str, str] = {}
    return categories.replace({text: usual.setdefault(keyword(text), text) for text in spellings})


def trait_columns(table: Table) -> list[str]:
    """Return the columns that are named as Big Five domains or facets."""
    return [c for c in table.frame.columns if _TRAIT.fullmatch(fold(c)) or _FACET.match(c)]


def numeric_codes(missing: Collection[str]) -> list[float]:
    """Return those of the missing codes that are numbers."""
    codes = pl.Series(list(missing), dtype=pl.String).cast(pl.Float64, strict=False)
    return codes.drop_nulls().to_list()


def to_scores(table: Table, column: str, missing: Collection[str] = ()) -> pl.Series:
    """Read ready-made scores; stop at a code such as -99 that would pass for an extreme one."""
    scores = to_numbers(_blanked(table, column, missing), column)
    scores = scores.set(scores.is_in(numeric_codes(missing)).fill_null(False), None)
    _refuse_codes(table, column, scores.to_numpy(), (*_USUAL_CODES, 9))
    return scores


def _refuse_codes(table: Table, column: str, values: Floats, codes: Sequence[int]) -> None:
    is_code = np.isin(values, codes)
    rest = values[~is_code & ~np.isnan(values)]
    if len(rest) >= 5:
        low, high = rest.min(), rest.max()
        far = np.maximum(low - values, values - high) > high - low
        is_rating = low >= 1 and high <= 5
        for row in np.flatnonzero(is_code & np.where(values == 9, is_rating, far))[:1].tolist():
            raise InputError(
                f"{table.place(row)}: {column} is {values[row]:g}, while the others run from "
                f"{low:g} to {high:g}. If it means no answer, empty such cells or, in a study "
                f"file, set missing = [{values[row]:g}] under [traits]."
            )


def _blanked(table: Table, column: str, missing: Collection[str]) -> Table:
    if not missing or table.frame.schema[column] != pl.String:
        return table
    text = table.text(column)
    is_missing = text.str.to_lowercase().is_in([label.lower() for label in missing])
    text = text.set(is_missing.fill_null(False), None)
    return Table(table.name, text.to_frame(), table.lines, table.unit, table.decimal)


def to_flags(
    table: Table,
    column: str,
    yes: Sequence[str] = ("true", "yes", "1", "t", "y", "r", "x", "wahr", "ja"),
    no: Sequence[str] = ("false", "no", "0", "f", "n", "falsch", "nein"),
) -> pl.Series:
    """Read a yes-or-no column, in which blank is no."""
    text = table.text(column).fill_null(no[0])
    words = text.str.normalize("NFKC").str.to_lowercase().str.replace(r"\.0*$", "")
    for row in (~words.is_in([*yes, *no])).arg_true().head(1):
        raise InputError(
            f"{table.place(row)}: {column} is {shown(text[row])}; expected "
            f"{listing((yes[0], no[0]), last='or')}."
        )
    return words.is_in(yes)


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
        missing: Codes for no answer. Those from 0 to 98 could be an age or a category, and stay.
    """
    free = {fold(column): column for column in table.frame.columns if column not in taken}
    roles = [entry for entry in named if "=" in entry and entry not in table.frame]
    names: dict[str, str] = {}
    for role, _, column in (entry.partition("=") for entry in roles):
        usual = (name for name, spellings in _COVARIATES.items() if fold(role) in spellings)
        names[table.require(column.strip())] = next(usual, role.strip())
    for name, spellings in _COVARIATES.items():
        for column in [free[fold(s)] for s in spellings if fold(s) in free][:1]:
            if name not in names.values():
                names.setdefault(column, name)
    patterns = [entry for entry in named if entry not in roles]
    for column in select(patterns, table.frame.columns, "covariate", table.name):
        names.setdefault(column, column)
    codes = [code for code in missing if not re.fullmatch(r"[0-8]?\d(\.0)?|9[0-8]", code)]
    columns = {
        name: _covariate(_blanked(table, column, codes), column, numeric_codes(codes))
        for column, name in names.items()
        if name != "person"
    }
    return pl.DataFrame({"person": people, **columns}) if columns else None


def _covariate(table: Table, column: str, codes: Sequence[float]) -> pl.Series:
    try:
        numbers = to_numbers(table, column)
    except InputError:
        return unified(without_missing(table.text(column)))
    numbers = numbers.set(numbers.is_in(codes).fill_null(False), None)
    # 99 could be an age.
    _refuse_codes(table, column, numbers.to_numpy(), [c for c in _USUAL_CODES if c != 99])
    return numbers
