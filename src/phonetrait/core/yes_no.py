"""Targets with two values. They are coded 0 and 1, and predicted as the probability of 1."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from phonetrait.core.covariates import keyword
from phonetrait.core.dataset import Floats
from phonetrait.core.errors import InputError, listing
from phonetrait.core.tables.table import shown

YES = ("true", "yes", "1", "t", "y", "wahr", "ja")
NO = ("false", "no", "0", "f", "n", "falsch", "nein")


def labels_of(scores: pl.Series) -> tuple[str, str] | None:
    """Return what 0 and 1 stand for, if the scores are words or have just two values.

    1 is a word for yes, or else the later of the two in order, as it is in R.
    """
    values = scores.drop_nulls().unique().sort()
    if scores.dtype != pl.String:
        values = values.drop_nans()
        return (_spelled(values)[0], _spelled(values)[1]) if len(values) == 2 else None
    if len(values) < 2:
        raise InputError(f"Everyone has the same {scores.name}, so there is nothing to predict.")
    no, yes = sorted(values, key=keyword)
    return (yes, no) if keyword(no) in YES and keyword(yes) not in YES else (no, yes)


def coded(scores: pl.Series, labels: Sequence[str]) -> pl.Series:
    """Return the scores as 0 and 1, by the labels of those two."""
    text, codes = _spelled(scores), {keyword(label): n for n, label in enumerate(labels)}
    if keyword(labels[0]) in NO and keyword(labels[1]) in YES:
        codes = dict.fromkeys(NO, 0) | dict.fromkeys(YES, 1)
    seen = {value: codes.get(keyword(value)) for value in text.drop_nulls().unique().sort()}
    if other := [value for value, code in seen.items() if code is None and value != "NaN"]:
        raise InputError(
            f"{scores.name} is {listing(map(shown, other))}, but in the study it was "
            f"{listing(map(shown, labels), last='or')}. Spell it as the study did."
        )
    return text.replace_strict(seen, default=None, return_dtype=pl.Float64)


def _spelled(scores: pl.Series) -> pl.Series:
    return scores.cast(pl.String).str.strip_suffix(".0")


def is_yes_no(y: Floats) -> NDArray[np.bool_]:
    """Mark the columns whose known values are all 0 or 1."""
    return np.asarray(((y == 0) | (y == 1) | np.isnan(y)).all(axis=0))


def as_probability(predicted: Floats, trained_on: Floats) -> Floats:
    """Keep the predictions of yes/no targets between 0 and 1; leave others as they are.

    The limits are Laplace's: n people who all said no leave a chance of 1 in n + 2 for yes.
    """
    if not (bounded := is_yes_no(trained_on)).any():
        return predicted
    least = 1 / (len(trained_on) + 2)
    return np.where(bounded, predicted.clip(least, 1 - least), predicted)
