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
from phonetrait.models.fitting import cross_validated_ridge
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
    features = SortedFeatures(design.features.values[columns].T)
    return cross_validated_ridge(
        splits,
        design.y[:, splits[0].targets],
        lambda split: training_set(features, split.train, design.settings.preparation, seed=0),
    )
