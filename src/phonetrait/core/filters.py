"""Conditions on covariates, such as gender=female or age=18..30, which choose a subgroup."""

from collections.abc import Sequence

import polars as pl

from phonetrait.core.covariates import covariate_named, covariate_values, keyword
from phonetrait.core.errors import InputError, listing
from phonetrait.core.tables.table import shown


def meeting(covariates: pl.DataFrame, conditions: Sequence[str]) -> pl.Series:
    """Mark the rows that meet, for each covariate that is named, one of its conditions."""
    met: dict[str, pl.Series] = {}
    for condition in conditions:
        name, _, wanted = (part.strip() for part in condition.partition("="))
        if not wanted or not name or name[-1] in "<>!":
            raise InputError(
                f"only is {shown(condition)}; expected a covariate and a value, such as "
                "gender=female, or a range, such as age=18..30 or age=30.."
            )
        name = covariate_named(name, covariates.columns, "only")
        fits = _fitting(covariate_values(covariates[name]), wanted).fill_null(False)
        met[name] = fits | met.get(name, False)
    return pl.DataFrame(met).select(pl.all_horizontal(pl.all())).to_series()


def _fitting(values: pl.Series, wanted: str) -> pl.Series:
    first, is_range, last = wanted.partition("..")
    ends = pl.Series([first or "-inf", (last or "inf") if is_range else first])
    low, high = ends.str.strip_chars().cast(pl.Float64, strict=False)
    if low is not None and high is not None:
        fits = values.cast(pl.Float64, strict=False).is_between(low, high)
    else:
        spellings = values.cast(pl.String).drop_nulls().unique()
        fits = values.cast(pl.String).is_in([s for s in spellings if keyword(s) == keyword(wanted)])
    if not fits.any():
        seen = values.drop_nulls().unique().sort().cast(pl.String).str.strip_suffix(".0")
        raise InputError(f"Nobody's {values.name} is {shown(wanted)}. It has {listing(seen)}.")
    return fits
