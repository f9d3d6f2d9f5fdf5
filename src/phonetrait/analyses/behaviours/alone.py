"""What each behaviour predicts alone: ridge on its features, on the folds of the evaluation."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from phonetrait.analyses.behaviours.grouping import Behaviour
from phonetrait.core.dataset import Floats, Indices
from phonetrait.core.statistics import held_out_test
from phonetrait.core.work import Runner, Tables, gather
from phonetrait.models.design import CohortFold, Design
from phonetrait.models.learners.ridge import Ridge
from phonetrait.models.preparation import SortedFeatures
from phonetrait.models.training import training_set

BEHAVIOURS_A_TASK = 50
_SCHEMA = pl.Schema(
    {
        "target": pl.Int64(),
        "number": pl.Int64(),
        "r": pl.Float64(),
        "p": pl.Float64(),
        "predicted": pl.List(pl.Float64),
    }
)


@dataclass(frozen=True)
class _Job:
    design: Design
    behaviours: Sequence[Behaviour]


def predict_alone(design: Design, behaviours: Sequence[Behaviour], runner: Runner) -> pl.DataFrame:
    """Return `target, number, r, p, predicted` for each target and behaviour, by their positions.

    `predicted` lists the people's mean held-out predictions, where p leaves a chance to pass.
    """
    numbers = range(len(behaviours))
    tasks = [numbers[first : first + BEHAVIOURS_A_TASK] for first in numbers[::BEHAVIOURS_A_TASK]]
    job = _Job(design, behaviours)
    return gather(runner.map("Behaviours", _test_some, job, tasks, threads=True))["tests"]


def _test_some(job: _Job, numbers: range) -> Tables:
    design, rows = job.design, []
    for targets in design.cohorts:
        splits = [split for split in design.splits if split.targets[0] == targets[0]]
        people = design.resampler(targets[0])
        observed = design.y[np.ix_(people.rows, targets)]
        for number in numbers:
            columns = job.behaviours[number].columns
            predicted, baseline = _held_out(design, splits, columns)[:, :, people.rows]
            test = held_out_test(observed, predicted, baseline, people.own_groups)
            for target, r, p, own in zip(
                targets, test.r, test.p, (predicted - baseline).mean(axis=0).T, strict=True
            ):
                rows.append((target, number, r, p, own.tolist() * bool(p <= design.settings.alpha)))
    return {"tests": pl.DataFrame(rows, _SCHEMA, orient="row")}


def _held_out(design: Design, splits: Sequence[CohortFold], columns: Indices) -> Floats:
    """Return the predictions and the training means, each as repeats x people x targets."""
    x, y = design.features.values[columns].T, design.y[:, splits[0].targets]
    features, preparation = SortedFeatures(x), design.settings.preparation
    found = np.full((2, splits[-1].repeat, *y.shape), np.nan)
    predicted, baseline = found
    for split in splits:
        train, scores = training_set(features, split.train, preparation, seed=0), y[split.train]
        held_out = split.repeat - 1, split.test
        predicted[held_out] = Ridge().fit(train, scores).predict(train.others(split.test))
        baseline[held_out] = scores.mean(axis=0)
    return found
