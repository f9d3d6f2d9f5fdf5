"""The unit of work: fit one reduction on one training set, and classify each component."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from phonetrait.analyses.projections.reductions import (
    related_features,
    shrinkage_for,
    supervised,
    unsupervised,
)
from phonetrait.analyses.projections.settings import ProjectionSettings
from phonetrait.analyses.tertiles.protocols import TertileClassifier
from phonetrait.analyses.tertiles.settings import TertileSettings
from phonetrait.core.big_five import SCORINGS
from phonetrait.core.dataset import Floats, Indices
from phonetrait.core.seeds import seed_for
from phonetrait.core.work import Tables
from phonetrait.models.folds import Fold
from phonetrait.models.preparation import SortedFeatures

SUPERVISED = ("sdr", "sdr_uncorrelated")


@dataclass(frozen=True)
class ProjectionStudy:
    """What all tasks share."""

    features: SortedFeatures
    answers: Floats
    scoring: Floats
    """The questionnaire's own weights, items x traits: 1, -1 for a reversed item, or 0."""

    components: dict[str, int]
    settings: ProjectionSettings
    tertile_settings: TertileSettings
    seed: int
    groups: Indices | None = None


def centre(answers: Floats, train: Indices) -> Floats:
    """Subtract each item's training mean, which also stands in for a skipped item."""
    known = answers[train]
    means = np.nansum(known, axis=0) / np.maximum(np.isfinite(known).sum(axis=0), 1)
    return np.asarray(np.nan_to_num(answers - means))


def fit_and_classify(study: ProjectionStudy, task: tuple[str, Fold]) -> Tables:
    """Return the reduction's weights (a column a component) and each component's accuracy."""
    method, fold = task
    seed = seed_for(study.seed, "projections", fold.repeat, fold.number)
    features, answers = study.features, centre(study.answers, fold.train)
    known, converged, shrinkage = answers[fold.train], True, 0.0
    if method in SCORINGS:
        weights = study.scoring
    elif method in SUPERVISED:
        columns, x = related_features(features, answers, fold.train, study.settings.features)
        # As in the paper, the classifier gets the features that shaped the projection.
        features = SortedFeatures(features.values[columns].T)
        shrinkage = shrinkage_for(known, study.settings.shrinkage)
        weights = supervised(
            known, x, study.components[method], uncorrelated=method != "sdr", shrinkage=shrinkage
        )
    else:
        weights, converged = unsupervised(method, known, study.components[method], seed=seed)
    classifiers = [
        TertileClassifier(features, scores, study.tertile_settings, study.groups)
        for scores in (answers @ weights).T
    ]
    outcomes = [classifier.honest(fold, seed=seed) for classifier in classifiers]
    scores = {
        "accuracy": [outcome.accuracy for outcome in outcomes],
        "baseline": [outcome.baseline for outcome in outcomes],
        "converged": bool(converged),
        "shrinkage": float(shrinkage),
    }
    return {"weights": pl.DataFrame(weights, orient="row"), "scores": pl.DataFrame(scores)}
