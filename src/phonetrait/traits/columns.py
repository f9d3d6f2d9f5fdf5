"""The kinds of column that questionnaires and feature tables share: scores and flags."""

from collections.abc import Collection, Sequence

import polars as pl

from phonetrait.core.big_five import domain_named
from phonetrait.core.covariates import (
    CATEGORIES,
    USUAL_CODES,
    coded_numbers,
    keyword,
    to_categories,
    usual_names,
    with_labels,
)
from phonetrait.core.errors import InputError, listing
from phonetrait.core.joining import is_among
from phonetrait.core.tables.numbers import NotANumberError
from phonetrait.core.tables.table import Table, shown
from phonetrait.core.yes_no import NO, YES


def trait_columns(table: Table) -> list[str]:
    """Return the columns that are named as Big Five domains or facets."""
    return list(filter(domain_named, table.frame.columns))


def to_scores(
    table: Table, column: str, missing: Collection[str] = (), real: Collection[str] = ()
) -> pl.Series:
    """Read ready-made scores, or two labels; stop at a code such as -99 among scores."""
    suspects = () if is_among(column, real) else (*USUAL_CODES, 9)
    try:
        scores = coded_numbers(table, column, missing, suspects)
        is_category = usual_names([column]).get(column) in CATEGORIES
    except NotANumberError:
        scores, is_category = to_categories(table, column, missing), True
        # Among numbers, a word is a slip and no label.
        if scores.str.contains(r"^[-+]?[\d.,]+$").sum() > scores.count() / 2:
            raise
    kinds = scores.drop_nulls().value_counts(sort=True)[:, 0].cast(pl.String)
    if is_category and len(kinds) > 2:
        raise InputError(
            f"{table.name}: {column} has {len(kinds):,} categories: "
            f"{listing(map(shown, kinds.str.strip_suffix('.0')), most=6)}. A target is a score or "
            "has two categories. Make a yes/no column of it, give ordered answers as numbers, or "
            "leave categories out with --missing (`missing` under [traits])."
        )
    # SPSS files often code yes as 1 and no as 2.
    said = with_labels(table, scores)
    is_answer = said.dtype == pl.String and set(map(keyword, said.drop_nulls())) <= {*YES, *NO}
    return said if is_answer and len(kinds) <= 2 else scores


def to_flags(
    table: Table,
    column: str,
    yes: Sequence[str] = (*YES, "r", "x"),
    no: Sequence[str] = NO,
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
