"""Fit the controls in each fold, and then each model to what they leave unexplained."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from phonetrait.analyses.controls.gain import Gain
from phonetrait.analyses.controls.results import Controls
from phonetrait.analyses.controls.settings import ControlSettings
from phonetrait.analyses.encoding import MOST_LEVELS, Covariate, encode
from phonetrait.core.covariates import (
    FEW_VALUES,
    covariate_named,
    covariate_values,
    find_covariate,
)
from phonetrait.core.dataset import Dataset, Floats
from phonetrait.core.errors import InputError, listing
from phonetrait.core.rarity import CROWD
from phonetrait.core.work import SERIAL, Runner, Tables, gather
from phonetrait.core.yes_no import as_probability
from phonetrait.models.design import CohortFold, Design
from phonetrait.models.evaluation import prediction_rows
from phonetrait.models.fitting import predict_with
from phonetrait.models.held_out import HeldOut, holm_family
from phonetrait.models.preparation import SortedFeatures
from phonetrait.models.settings import ModelSettings
from phonetrait.models.training import PreparedRows


@dataclass(frozen=True)
class _Job:
    design: Design
    controls: Covariate


def controls(
    dataset: Dataset,
    model_settings: ModelSettings,
    settings: ControlSettings,
    *,
    seed: int = 0,
    runner: Runner = SERIAL,
) -> Controls:
    """Say what each model adds to the controls, on the folds of the evaluation."""
    design = Design(dataset, model_settings, seed=seed)
    named = _named(dataset, settings.covariates, model_settings.groups)
    columns = np.hstack(list(map(_encoded, named)))
    _, kind, sizes = np.unique(
        np.nan_to_num(columns), axis=0, return_inverse=True, return_counts=True
    )
    # The skill of what only a few people have would tell of their scores.
    if design.count(np.flatnonzero(kind != sizes.argmax())) < CROWD:
        raise InputError(
            f"Fewer than {CROWD} people differ from the rest in {listing(v.name for v in named)}, "
            "so there is nothing to control for. Name other controls."
        )
    job = _Job(design, Covariate(SortedFeatures(columns)))
    found = gather(runner.map("Controls", _fit_split, job, design.splits, threads=True))
    rows = found["predictions"].sort("target", "model", "repeat", "person")
    over_controls = HeldOut.each(design, rows)
    over_mean = HeldOut.each(design, rows.with_columns(predicted="baseline", baseline="mean"))
    gains = [
        Gain(replace(added, yes_no=False), float(alone.skill[0]))
        for added, alone in zip(over_controls, over_mean, strict=True)
    ]
    entered = ["number" if values.dtype.is_numeric() else "category" for values in named]
    return Controls(
        increments=_increments(design, gains),
        controls=pl.DataFrame({"control": [values.name for values in named], "entered": entered}),
    )


def _named(dataset: Dataset, names: Sequence[str], groups: str | None) -> list[pl.Series]:
    known = dataset.covariates.columns
    chosen = list(dict.fromkeys(covariate_named(name, known, "controls") for name in names))
    if groups and find_covariate(groups, known) in chosen:
        raise InputError(
            f'"{groups}" cannot be a control while folds keep its groups whole: no model has seen '
            "the group that it predicts. Name it for one of the two."
        )
    return [covariate_values(dataset.covariates[name], FEW_VALUES) for name in chosen]


def _encoded(values: pl.Series) -> Floats:
    """Return a control's columns. Lacking a number counts as a category of its own."""
    if (columns := encode(values)) is None:
        raise InputError(
            f'The control "{values.name}" has {values.n_unique():,} categories; the limit is '
            f"{MOST_LEVELS}, or half the people. Merge some, or name it under groups."
        )
    return np.column_stack([columns, np.isnan(columns[:, 0])])


def _fit_split(job: _Job, split: CohortFold) -> Tables:
    design, fold = job.design, job.design.prepare(split)
    train, mean = job.controls.training_set(split.train), fold.y_train.mean(axis=0)

    def columns(rows: PreparedRows) -> Floats:
        # Least squares on values and ranks leaves behaviour no part of a control to pick up.
        return np.hstack([rows.view("scaled", train.columns), rows.view("ranks", train.columns)])

    seen = columns(train.rows)
    unseen = columns(train.others(split.test))
    seen, unseen = seen - seen.mean(axis=0), unseen - seen.mean(axis=0)
    weights = np.linalg.lstsq(seen, fold.y_train - mean, rcond=1e-8)[0]
    fitted, alone = (as_probability(x @ weights + mean, fold.y_train) for x in (seen, unseen))
    models, left_over = design.settings.models, fold.y_train - fitted
    added = predict_with(models, design.settings, fold.train, left_over, fold.seeds, fold.test)
    both = [as_probability(alone + own, fold.y_train) for own in added]
    rows = prediction_rows(split, fold.y_test, both, baseline=alone, mean=mean)
    return {"predictions": rows}


def _increments(design: Design, gains: Sequence[Gain]) -> pl.DataFrame:
    settings = design.settings
    counts = [model in settings.counted for model in settings.models] * len(gains)
    p = np.concatenate([gain.p for gain in gains])
    tail, verdicts = holm_family(p, counts, settings.alpha)
    parts = [
        pl.DataFrame(
            {
                "target": design.targets[target],
                "model": settings.models,
                "n": design.count(design.people_with(target)),
                "skill_controls": gain.skill_controls,
                "skill_both": gain.skill_controls + gain.gain,
                "gain": gain.gain,
                **dict(zip(("low", "high"), gain.interval(tail), strict=True)),
                "r_partial": gain.held_out.test.r,
            }
        )
        for target, gain in enumerate(gains)
    ]
    return pl.concat(parts).fill_nan(None).hstack(verdicts)
