"""Greedy forward search over classes, refitted on random halves of the people."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from functools import cache, cached_property
from typing import TypeAlias

import numpy as np
import polars as pl

from phonetrait.analyses.explain.class_subsets import ClassSubsets, block_ridge, predict_subset
from phonetrait.analyses.explain.resampling import Refit, Resampling
from phonetrait.analyses.explain.settings import ExplainSettings
from phonetrait.core.dataset import DAY_NIGHT, Floats
from phonetrait.core.seeds import seed_for
from phonetrait.core.statistics import skill
from phonetrait.core.work import Runner, Tables, gather
from phonetrait.models.design import MIN_TRAINING, CohortFold, Design, PreparedFold

INNER_FOLDS = 10
"""Folds within a half, for learners whose left-out errors have no closed form."""

SelectionPath: TypeAlias = tuple[tuple[str, ...], ...]
"""The classes added at each step."""


def plan_search(refit: Refit, subsets: ClassSubsets, halves: int) -> Resampling:
    """Plan the halves, each as one repeat. The count of fits is about the most they can need."""
    classes = len(subsets.classes.names)
    longest = min(len(subsets.fitted) - 1, classes * (classes + 1) // 2)
    inner = 1 if refit.model == "ridge" else INNER_FOLDS + 1
    splits = list(_halves(refit.design, refit.wanted, halves))
    return Resampling("search", refit, splits, inner * longest)


def _halves(design: Design, wanted: Collection[int], count: int) -> Iterator[CohortFold]:
    """Cut the people in two, keeping groups whole, and search on each side in turn."""
    for targets in design.cohorts:
        if set(targets.tolist()).isdisjoint(wanted):
            continue
        folds = design.resampler(targets[0]).folds(2, count, seed=seed_for(design.seed, "search"))
        large = [fold for fold in folds if len(fold.train) >= MIN_TRAINING]
        for number, fold in enumerate(large[:count], start=1):
            yield CohortFold(targets, number, 1, fold.train, fold.test)


def forward_selection(
    work: Resampling, subsets: ClassSubsets, settings: ExplainSettings, runner: Runner
) -> pl.DataFrame:
    """Return one row for each target and each start of a path, with the share that took it."""
    shared = work.refit, subsets, settings.search_gain
    visits = gather(found for _, found in work.run(_search_half, shared, runner, settings.minutes))
    names = work.refit.design.targets
    return (
        visits["visits"]
        .with_columns(halves=pl.col("half").n_unique().over("target"))
        .group_by("target", "step", "path", "class")
        .agg(
            (pl.len() / pl.col("halves").first()).alias("share"),
            pl.col("r2_search", "r2_rest").mean(),
        )
        .sort("target", "step", -pl.col("share"), "path")
        .select(
            pl.col("target").replace_strict(dict(enumerate(names))),
            pl.lit(work.refit.model).alias("model"),
            pl.exclude("target"),
        )
    )


def _search_half(shared: tuple[Refit, ClassSubsets, float], split: CohortFold) -> Tables:
    refit, subsets, least_gain = shared
    # A subset is fitted when the first target's path reaches it, for all targets at once.
    skills = cache(Half(refit, split).skills)
    rows = []
    for place, target in enumerate(split.targets.tolist()):
        if target not in refit.wanted:
            continue

        def inner(names: Collection[str], place: int = place) -> float:
            return float(skills(subsets.blocks(names))[0, place])

        for steps in list(greedy_steps(inner, subsets.classes.names, least_gain)) or [()]:
            search, rest = skills(subsets.blocks(sum(steps, ())))[:, place].tolist()
            rows.append(
                {
                    "target": target,
                    "half": split.repeat,
                    "step": len(steps),
                    "path": " > ".join(map("+".join, steps)) or "none",
                    "class": steps[-1][0] if steps else "none",
                    "r2_search": search,
                    "r2_rest": rest,
                }
            )
    return {"visits": pl.DataFrame(rows)}


class Half:
    """Fits within one half of the people. The other half only scores them."""

    def __init__(self, refit: Refit, split: CohortFold) -> None:
        self.refit, self.split = refit, split
        self._outer = refit.design.prepare(split)
        baseline = self._errors(frozenset())
        self._baseline = np.where(baseline > 1e-12, baseline, np.nan)

    def skills(self, blocks: frozenset[int]) -> Floats:
        """Return each target's skill in two rows: cross-validated in the half, and on the rest."""
        return np.nan_to_num(skill(self._errors(blocks), self._baseline))

    @cached_property
    def _inner(self) -> list[PreparedFold]:
        people = self.split.train
        return [
            self.refit.design.prepare(
                replace(self.split, train=people[fold.train], test=people[fold.test])
            )
            for fold in self._outer.train.inner_folds(INNER_FOLDS)
        ]

    def _errors(self, blocks: frozenset[int]) -> Floats:
        residuals = self._ridge(blocks) if self.refit.model == "ridge" else self._refitted(blocks)
        variance = self.refit.variances(self.split.targets)
        return np.array([(side**2).mean(axis=0) / variance for side in residuals])

    def _ridge(self, blocks: frozenset[int]) -> tuple[Floats, Floats]:
        outer = self._outer
        residuals, predicted = block_ridge(outer).left_out(blocks, outer.y_train)
        return residuals, outer.y_test - predicted

    def _refitted(self, blocks: frozenset[int]) -> tuple[Floats, Floats]:
        rest, *inner = (
            fold.y_test - predict_subset(self.refit, fold, self.split.targets, blocks)
            for fold in (self._outer, *self._inner)
        )
        return np.vstack(inner), rest


def greedy_steps(
    score: Callable[[Collection[str]], float], classes: Collection[str], least_gain: float
) -> Iterator[SelectionPath]:
    """Yield the path after each step, while some class gains more than `least_gain`.

    Night features need both their class and day/night, so those two may enter together when
    neither helps alone.
    """
    steps: SelectionPath = ()
    while True:
        taken = sum(steps, ())
        left = [name for name in classes if name not in taken]
        singles: list[tuple[str, ...]] = [(name,) for name in left]
        pairs: list[tuple[str, ...]] = [
            (name, DAY_NIGHT) for name in left[:-1] if DAY_NIGHT in left
        ]
        for options in (singles, pairs):
            reached = [score(taken + option) for option in options]
            if options and max(reached) - score(taken) > least_gain:
                steps += (options[int(np.argmax(reached))],)
                yield steps
                break
        else:
            return
