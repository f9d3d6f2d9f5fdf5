"""Refit on every subset of the behaviour classes, keeping each held-out person's error."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import polars as pl
from numpy.typing import NDArray

from phonetrait.analyses.explain.classes import FeatureClasses
from phonetrait.analyses.explain.resampling import Refit, Resampling
from phonetrait.core.dataset import DAY_NIGHT, Floats, Indices
from phonetrait.core.work import Runner, Tables
from phonetrait.core.yes_no import as_probability
from phonetrait.models.design import MIN_TRAINING, CohortFold, Design, PreparedFold
from phonetrait.models.folds import Resampler
from phonetrait.models.learners.block_ridge import BlockRidge

MOST_CLASSES = 8
"""Each further class doubles the work."""


class ClassSubsets:
    """All subsets of the classes, the empty one first. Those with equal features share a fit."""

    def __init__(self, classes: FeatureClasses, *, night_apart: bool) -> None:
        self.classes, self._night_apart = classes, night_apart
        names = classes.names
        self.members = [s for size in range(len(names) + 1) for s in combinations(names, size)]
        self.fitted = list(dict.fromkeys(map(self.blocks, self.members)))
        self.fit_of_member = [self.fitted.index(self.blocks(names)) for names in self.members]

    def blocks(self, names: Collection[str]) -> frozenset[int]:
        """Return the blocks of features that a subset has."""
        own = self.classes.blocks
        night = own.get(DAY_NIGHT, frozenset())
        found = frozenset().union(*(own[name] for name in names if name != DAY_NIGHT))
        if DAY_NIGHT not in names:
            return found - night
        return found | night if self._night_apart else found


@dataclass(frozen=True)
class SubsetErrors:
    """Held-out squared errors over the target's variance."""

    subsets: ClassSubsets
    work: Resampling
    errors: NDArray[np.float32]
    """Targets × repeats × people × fitted subsets; NaN where a person has no score."""


def plan_subsets(design: Design, model: str, subsets: ClassSubsets) -> Resampling:
    """Plan refits of all targets, on each subset but the empty one."""
    refit = Refit(design, model, range(len(design.targets)))
    return Resampling("subsets", refit, _common_splits(design), len(subsets.fitted) - 1)


def _common_splits(design: Design) -> list[CohortFold]:
    """Split all people once, and give each target those of them who have its score.

    Scores are averaged over targets within a fold. If each target had folds of its own, that
    would average away the very spread from which the intervals are taken.
    """
    scored = Resampler(np.flatnonzero(~np.isnan(design.y).all(axis=1)), design.groups)
    splits = []
    for fold in scored.folds(design.settings.folds, design.settings.repeats, seed=design.seed):
        for targets in design.cohorts:
            people = design.people_with(targets[0])
            train, test = (np.intersect1d(side, people) for side in (fold.train, fold.test))
            if len(test) and len(train) >= MIN_TRAINING:
                splits.append(CohortFold(targets, fold.repeat, fold.number, train, test))
    return splits


def refit_subsets(
    work: Resampling, subsets: ClassSubsets, minutes: float | None, runner: Runner
) -> SubsetErrors:
    """Fit every subset on every planned split."""
    people, targets = work.refit.design.y.shape
    errors = np.full((targets, work.repeats, people, len(subsets.fitted)), np.nan, np.float32)
    for split, tables in work.run(_fit_subsets, (work.refit, subsets.fitted), runner, minutes):
        found = tables["errors"].to_numpy().reshape(len(split.targets), len(split.test), -1)
        errors[split.targets[:, None], split.repeat - 1, split.test] = found
    return SubsetErrors(subsets, work, errors)


def block_ridge(fold: PreparedFold) -> BlockRidge:
    """Return the fold's one ridge for all subsets."""
    return fold.train.cached(("blocks", fold.test), lambda: BlockRidge(fold.train, fold.test))


def predict_subset(
    refit: Refit, fold: PreparedFold, targets: Indices, blocks: frozenset[int]
) -> Floats:
    """Predict a fold's test rows from some blocks; with none, by the training mean."""
    predicted = np.tile(fold.y_train.mean(axis=0), (len(fold.test), 1))
    if blocks and refit.model == "ridge":
        found = block_ridge(fold).predict(blocks, fold.y_train)
        return as_probability(found, fold.y_train)
    if blocks:
        train = fold.train.subset(blocks)
        for fitted, columns, own in refit.fits(train, targets, fold.y_train, fold.seeds):
            predicted[:, own] = fitted.predict(fold.test)[:, columns]
    return predicted


def _fit_subsets(shared: tuple[Refit, Sequence[frozenset[int]]], split: CohortFold) -> Tables:
    refit, subsets = shared
    fold = refit.design.prepare(split)
    predicted = np.array([predict_subset(refit, fold, split.targets, s) for s in subsets])
    errors = (predicted - fold.y_test) ** 2 / refit.variances(split.targets)
    flat = errors.T.reshape(-1, len(subsets)).astype(np.float32)
    return {"errors": pl.DataFrame(flat, orient="row")}
