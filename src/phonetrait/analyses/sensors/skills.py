"""The skill of ridge on subsets of a study's blocks of features, all on the same folds."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from phonetrait.analyses.explain.class_subsets import predict_subset
from phonetrait.analyses.explain.resampling import Refit
from phonetrait.core.dataset import Floats
from phonetrait.core.statistics import skill, squared_error
from phonetrait.core.work import Runner, Tables
from phonetrait.models.design import CohortFold, Design


def ridge_skills(
    design: Design, subsets: Sequence[frozenset[int]], label: str, runner: Runner
) -> Floats:
    """Return targets x subsets, pooled over the folds. Equal subsets share a fit."""
    fitted = list(dict.fromkeys([frozenset[int](), *subsets]))
    shared = Refit(design, "ridge", range(len(design.targets))), fitted
    errors = np.zeros((len(design.targets), len(fitted)))
    found = runner.map(label, _squared_errors, shared, design.splits, threads=True)
    for split, tables in zip(design.splits, found, strict=True):
        errors[split.targets] += tables["errors"].to_numpy()
    return skill(errors[:, list(map(fitted.index, subsets))], errors[:, :1])


def _squared_errors(shared: tuple[Refit, Sequence[frozenset[int]]], split: CohortFold) -> Tables:
    refit, subsets = shared
    fold = refit.design.prepare(split)
    predicted = (predict_subset(refit, fold, split.targets, blocks) for blocks in subsets)
    errors = np.column_stack([squared_error(fold.y_test, each) for each in predicted])
    return {"errors": pl.DataFrame(errors, orient="row")}
