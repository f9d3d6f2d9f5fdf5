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
    known = values.gather(dataset.first_rows).drop_nulls().to_numpy()
    thirds = [float(f"{cut:.3g}") for cut in np.quantile(known, [1 / 3, 2 / 3], method="higher")]
    points = sorted(set(cuts if given else thirds))
    middle = (f"{low:g} to under {high:g}" for low, high in pairwise(points))
    names = [f"under {points[0]:g}", *middle, f"{points[-1]:g} or over"]
    places = pl.Series(np.searchsorted(points, values.to_numpy(), side="right"))
    return pl.Series(name, names, pl.Enum(names)).gather(places.set(values.is_null(), None))
