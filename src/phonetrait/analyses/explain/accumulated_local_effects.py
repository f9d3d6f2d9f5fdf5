"""Accumulated local effects (Apley and Zhu 2020), with the conventions of R's iml."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from phonetrait.analyses.explain.perturbation import changes
from phonetrait.analyses.explain.resampling import Refit
from phonetrait.core.dataset import Floats, Indices
from phonetrait.core.rarity import CROWD
from phonetrait.core.work import Runner, Tables, gather
from phonetrait.models.learners.protocol import Fitted
from phonetrait.models.training import PreparedRows


@dataclass(frozen=True)
class _Curves:
    refit: Refit
    columns: Mapping[int, Indices]
    intervals: int


def local_effects(
    refit: Refit, columns: Mapping[int, Indices], intervals: int, runner: Runner
) -> pl.DataFrame:
    """Return `target, column, value, effect, people` for some columns of each target's model.

    The models are fitted on everyone: the curves describe them, and score nothing.
    """
    tasks = [cohort for cohort in refit.design.cohorts if set(cohort.tolist()) & columns.keys()]
    job = _Curves(replace(refit, wanted=list(columns)), columns, intervals)
    label = f"Local effects of {refit.model}"
    return gather(runner.map(label, _effects_of_cohort, job, tasks, threads=True))["ale"]


def _effects_of_cohort(job: _Curves, targets: Indices) -> Tables:
    design = job.refit.design
    people = design.people_with(targets[0])
    train, y = design.training_set(people), design.y[np.ix_(people, targets)]
    tables = [
        _without_tails(
            curves(fitted, output, train.rows, job.columns[target], job.intervals),
            train.rows,
            design.persons[people],
        ).with_columns(target=pl.lit(design.targets[target]))
        for fitted, outputs, places in job.refit.fits(train, targets, y, design.seeds(targets))
        for output, target in zip(outputs, targets[places], strict=True)
    ]
    return {"ale": pl.concat(tables)}


def _without_tails(points: pl.DataFrame, rows: PreparedRows, persons: Indices) -> pl.DataFrame:
    """Keep the edges that are fit to publish: an outer one is an unusual person's own value."""
    raw, edges = rows.raw(points["column"].to_numpy()), points["value"].to_numpy()
    if len(np.unique(persons)) < len(persons):
        # A person counts once, at their middle row, so that five rows never pass for five people.
        by_person = pl.DataFrame(raw, nan_to_null=True, orient="row").group_by(
            pl.Series("", persons)
        )
        raw = by_person.quantile(0.5, "lower").drop("").to_numpy()
        up_to = pl.lit(pl.Series((raw <= edges).sum(axis=0)))
        points = points.with_columns(people=up_to)
        points = points.with_columns(pl.col("people").diff().over("column").fill_null(0))
    crowded = np.minimum((raw <= edges).sum(axis=0), (raw >= edges).sum(axis=0)) >= CROWD
    return points.filter(crowded).filter(pl.len().over("column") > 1)


def curves(
    fitted: Fitted, output: int, rows: PreparedRows, columns: Indices, intervals: int
) -> pl.DataFrame:
    """Move each person to both edges of their interval, and accumulate the mean differences.

    People who lack a feature take no part in its curve.
    """
    raw = rows.raw(columns)
    sides = np.full((2, *raw.shape), np.nan)
    grids = []
    for place, values in enumerate(raw.T):
        known = ~np.isnan(values)
        edges = _edges(values[known], intervals)
        upper = np.searchsorted(edges, values[known]).clip(min=1)
        sides[:, known, place] = edges[upper - 1], edges[upper]
        grids.append((known, edges, upper))
    low, high = changes(fitted, rows, [rows.replaced(columns, side) for side in sides], output)
    tables = []
    for column, (known, edges, upper) in zip(columns, grids, strict=True):
        people = np.bincount(upper)
        steps = np.bincount(upper, high[known, column] - low[known, column]) / people.clip(min=1)
        effect = np.cumsum(steps)
        effect -= np.average(effect - steps / 2, weights=people)
        tables.append(
            pl.DataFrame({"column": column, "value": edges, "effect": effect, "people": people})
        )
    return pl.concat(tables)


def _edges(values: Floats, intervals: int) -> Floats:
    """Return the distinct type-1 quantiles, in whole numbers so that rounding cannot move one."""
    places = -(-np.arange(intervals + 1) * len(values) // intervals) - 1
    return np.unique(np.sort(values)[places.clip(min=0)])
