"""Covariates as columns for a model, in the artefact checks and as control variables."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from phonetrait.core.dataset import Floats, Indices
from phonetrait.models.preparation import SortedFeatures
from phonetrait.models.settings import PreparationSettings
from phonetrait.models.training import TrainingSet, training_set

MOST_LEVELS = 50
KEEP_ALL = PreparationSettings(max_missing=1, near_zero_variance=False)


@dataclass(frozen=True)
class Covariate:
    """The encoded columns of one or more covariates."""

    columns: SortedFeatures

    def training_set(self, rows: Indices) -> TrainingSet:
        """Prepare the columns on these rows."""
        return training_set(self.columns, rows, KEEP_ALL, seed=0)


def encode(values: pl.Series) -> Floats | None:
    """Return a number as it is, and a category as one indicator a level, unknown included."""
    if values.dtype.is_numeric():
        return values.to_numpy()[:, None]
    levels = values.fill_null("").rank("dense").to_numpy()
    if levels.max() > min(MOST_LEVELS, len(levels) // 2):
        return None
    return np.asarray(levels[:, None] == np.unique(levels), dtype=np.float64)
