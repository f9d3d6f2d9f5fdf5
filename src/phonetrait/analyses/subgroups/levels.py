"""From a covariate to subgroups: its categories, or bands of its values."""

from itertools import pairwise

import numpy as np
import polars as pl

from phonetrait.core.covariates import FEW_VALUES, covariate_named, covariate_values
from phonetrait.core.dataset import Dataset
from phonetrait.core.errors import InputError
from phonetrait.core.people import natural_order


def levels_by(dataset: Dataset, entry: str) -> pl.Series:
    """Return each row's subgroup for an entry such as `gender` or `age=25:40`, as an Enum."""
    name, _, given = (part.strip() for part in entry.partition("="))
    name = covariate_named(name, dataset.covariates.columns, "subgroups")
    values = covariate_values(dataset.covariates[name], 0 if given else FEW_VALUES)
    cuts = pl.Series(given.split(":")).cast(pl.Float64, strict=False).sort().unique()
    if given and (values.dtype == pl.String or not cuts.is_finite().all(ignore_nulls=False)):
        raise InputError(
            f'subgroups is "{entry}". Only a number can be cut, at points such as age=25:40.'
        )
    if values.dtype == pl.String:
        return values.cast(pl.Enum(sorted(values.drop_nulls().unique(), key=natural_order)))
    points = sorted(set(cuts if given else _thirds(values, dataset)))
    ends = [f"{point:.15g}" for point in points]
    middle = (f"{low} to under {high}" for low, high in pairwise(ends))
    names = [f"under {ends[0]}", *middle, f"{ends[-1]} or over"]
    places = pl.Series(np.searchsorted(points, values.to_numpy(), side="right"))
    return pl.Series(name, names, pl.Enum(names)).gather(places.set(values.is_null(), None))


def _thirds(values: pl.Series, dataset: Dataset) -> list[float]:
    """Cut so that each person weighs the same, at points that are round for the values' spread."""
    known = values.is_finite().fill_null(False).to_numpy()
    numbers, persons = values.to_numpy()[known], dataset.persons[known]
    weights = 1 / np.bincount(persons)[persons]
    shares = np.array([1 / 3, 2 / 3]) + 1e-9  # A band starts at its cut.
    low, high = np.quantile(numbers, shares, weights=weights, method="inverted_cdf")
    digits = 1 - int(np.floor(np.log10(high - low or np.ptp(numbers))))
    return [round(float(cut), digits) for cut in (low, high)]
