"""Recognise the same component in different training sets, where sign and order are arbitrary."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.optimize import linear_sum_assignment

from phonetrait.analyses.projections.classification import (
    SUPERVISED,
    ProjectionStudy,
    centre,
)
from phonetrait.core.big_five import SCORINGS
from phonetrait.core.dataset import Floats
from phonetrait.core.statistics import pairwise_pearson
from phonetrait.core.work import Tables
from phonetrait.models.folds import Fold


@dataclass(frozen=True)
class Components:
    """One method's components over all splits, in one order and direction."""

    names: list[str]
    weights: Floats
    """Splits x items x components, of unit length."""

    held_out: Floats
    """The scores of all splits' test rows, in training SDs: rows x components."""

    splits: pl.DataFrame
    """`split, component, accuracy, baseline, converged, shrinkage`."""


def align(
    method: str,
    names: list[str],
    fits: Sequence[Tables],
    folds: Sequence[Fold],
    study: ProjectionStudy,
) -> Components:
    """Match each split's components to the first split's. Accuracies play no part in it.

    Supervised components keep their order, which says how predictable they were in training.
    Each points so that the trait nearest to it in the first split rises with it.
    """
    all_weights: list[Floats] = []
    held_out, splits = [], []
    for split, (fit, fold) in enumerate(zip(fits, folds, strict=True)):
        answers, weights = centre(study.answers, fold.train), fit["weights"].to_numpy()
        weights = weights / np.maximum(np.linalg.norm(weights, axis=0), 1e-300)
        known, order = answers[fold.train], np.arange(len(names))
        if method not in SCORINGS and split == 0:
            guide = known @ study.scoring if study.scoring.size else known
            r = correlations(known @ weights, guide)
            weights = weights * _signs(r[order, np.abs(r).argmax(axis=1)])
        elif method not in SCORINGS:
            r = correlations(known @ all_weights[0], known @ weights)
            if method not in SUPERVISED:
                order = linear_sum_assignment(-np.abs(r))[1]
            weights = weights[:, order] * _signs(r[:, order].diagonal())
        all_weights.append(weights)
        spread = (known @ weights).std(axis=0)
        held_out.append(answers[fold.test] @ weights / np.where(spread > 0, spread, 1))
        splits.append(
            fit["scores"][order].with_columns(split=split + 1, component=pl.Series(names))
        )
    return Components(names, np.array(all_weights), np.concatenate(held_out), pl.concat(splits))


def correlations(first: Floats, second: Floats) -> Floats:
    """Correlate each column of `first` with each of `second`; a constant one gives 0."""
    return np.nan_to_num(pairwise_pearson(first, second)[0])


def _signs(values: Floats) -> Floats:
    return np.where(values < 0, -1.0, 1.0)
