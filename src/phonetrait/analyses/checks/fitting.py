"""The unit of work: one split, prepared once for the real, shuffled and residual traits."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from phonetrait.analyses.checks.settings import CheckSettings
from phonetrait.analyses.encoding import Covariate
from phonetrait.core.dataset import Floats
from phonetrait.core.seeds import rng_for
from phonetrait.core.work import Tables
from phonetrait.models.design import MIN_TRAINING, CohortFold, Design, PreparedFold
from phonetrait.models.folds import whole_groups
from phonetrait.models.learners.ridge import Ridge
from phonetrait.models.permutation import shuffled_orders

RIDGE = Ridge()
IN_GROUPS = "shuffled in groups"

SKILL = ((2 * pl.col("product") - pl.col("predicted")) / pl.col("observed")).alias("skill")
"""1 - SSE(model) / SSE(baseline), from sums about the baseline's prediction."""

R = (pl.col("product") / (pl.col("observed") * pl.col("predicted")).sqrt()).fill_nan(0).alias("r")
"""Pooled about each split's training mean, which keeps it from being biased downward."""


@dataclass(frozen=True)
class CheckInputs:
    """What all splits share."""

    design: Design
    covariates: dict[str, Covariate]
    settings: CheckSettings


def fit_split(inputs: CheckInputs, split: CohortFold) -> Tables:
    """Return sums over the test rows for each `target`, `fit` and `variant` of that fit."""
    design, data = inputs.design, inputs.design.prepare(split)
    names = pl.Series([design.targets[target] for target in split.targets])

    def sums(fit: str, variant: object, predicted: Floats, baseline: Floats) -> pl.DataFrame:
        return _sums(data.y_test, predicted, baseline).with_columns(
            target=names, fit=pl.lit(fit), variant=pl.lit(str(variant)), rows=len(split.train)
        )

    mean = data.y_train.mean(axis=0)
    parts = [sums("behaviour", "", RIDGE.fit_predict(data.train, data.y_train, data.test), mean)]
    for name, covariate in inputs.covariates.items():
        alone, both = _with_covariate(covariate, split, data)
        parts += [sums("alone", name, alone, mean), sums("both", name, both, mean)]
    order = rng_for(design.seed, "curve", split.repeat, split.fold).permutation(split.train)
    for share in sorted(set(inputs.settings.curve)):
        # Judged by the smallest training set, so that a share is in all splits or in none.
        if share * min(len(other.train) for other in design.splits) < MIN_TRAINING:
            continue
        rows = whole_groups(order, round(share * len(order)), design.groups)
        smaller = design.prepare(replace(split, train=rows))
        predicted = RIDGE.fit_predict(smaller.train, smaller.y_train, smaller.test)
        point = sums("curve", share, predicted, smaller.y_train.mean(axis=0))
        parts.append(point.with_columns(rows=len(rows)))
    parts += _shuffled(inputs, split, data)
    return {"sums": pl.concat(parts, how="diagonal_relaxed")}


def _with_covariate(
    covariate: Covariate, split: CohortFold, data: PreparedFold
) -> tuple[Floats, Floats]:
    """Predict from the covariate alone; then add behaviour, fitted to what that left over."""
    train = covariate.training_set(split.train)
    model = RIDGE.fit(train, data.y_train)
    alone = model.predict(train.others(split.test))
    left_over = data.y_train - model.predict(train.rows)
    return alone, alone + RIDGE.fit_predict(data.train, left_over, data.test)


def _shuffled(inputs: CheckInputs, split: CohortFold, data: PreparedFold) -> Iterator[pl.DataFrame]:
    """Fit shuffled copies of each trait. Every split sees the same ones, as it would a real trait.

    Shuffles that keep the groups show what chance gives. They also keep any real signal between
    groups, so only free shuffles can reveal a leak.
    """
    design, count = inputs.design, inputs.settings.shuffles
    people = design.people_with(split.targets[0])
    train, test = people.searchsorted(split.train), people.searchsorted(split.test)
    kept = None if design.groups is None else shuffled_orders(design, people, range(1, count + 1))
    for target in split.targets:
        name, scores = design.targets[target], design.y[people, target]
        rng = rng_for(design.seed, "shuffled", name)
        fits = {"shuffled": rng.permuted(np.tile(scores[:, None], count), axis=0)}
        if kept is not None:
            fits[IN_GROUPS] = scores[kept]
        for fit, copies in fits.items():
            predicted = RIDGE.fit_predict(data.train, copies[train], data.test)
            yield _sums(copies[test], predicted, copies[train].mean(axis=0)).with_columns(
                target=pl.lit(name), fit=pl.lit(fit), variant=pl.int_range(count).cast(pl.String)
            )


def _sums(observed: Floats, predicted: Floats, baseline: Floats) -> pl.DataFrame:
    observed, predicted = observed - baseline, predicted - baseline
    return pl.DataFrame(
        {
            "observed": (observed**2).sum(axis=0),
            "predicted": (predicted**2).sum(axis=0),
            "product": (observed * predicted).sum(axis=0),
        }
    )
