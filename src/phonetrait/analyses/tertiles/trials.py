"""The unit of work: one protocol on one trait, for everybody, a subsample or shuffled scores."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from phonetrait.analyses.tertiles.labels import label
from phonetrait.analyses.tertiles.protocols import Outcome, honest, leaky
from phonetrait.analyses.tertiles.selection import Candidates
from phonetrait.analyses.tertiles.settings import TertileSettings
from phonetrait.core.dataset import Floats
from phonetrait.core.seeds import rng_for, seed_for
from phonetrait.core.work import Tables
from phonetrait.models.folds import make_folds

HONEST, LEAKY = "honest", "leaky"


@dataclass(frozen=True)
class Material:
    """What all trials share."""

    x: Floats
    scores: dict[str, Floats]
    """By target, with NaN for people who lack it."""

    settings: TertileSettings
    seed: int


@dataclass(frozen=True)
class Trial:
    """Some repeats of the cross-validation. A `draw` or `shuffle` of 0 means none."""

    target: str
    people: int
    protocols: tuple[str, ...]
    repeats: range
    draw: int = 0
    shuffle: int = 0


def run_trials(material: Material, trials: Sequence[Trial]) -> Tables:
    """Return a row for each split, and for the real sample each split's chosen features."""
    splits, chosen = [], []
    for trial in trials:
        for protocol, outcome in _outcomes(material, trial):
            (count,), (c,), (gamma,) = outcome.cell.features, outcome.cell.c, outcome.cell.gamma
            names = {"target": trial.target, "protocol": protocol}
            splits.append(
                names
                | {"people": trial.people, "draw": trial.draw, "shuffle": trial.shuffle}
                | {"accuracy": outcome.accuracy, "baseline": outcome.baseline}
                | {"c": c, "gamma": gamma, "features": count}
            )
            if not trial.draw and not trial.shuffle:
                top = zip(outcome.selection.columns[:count], outcome.selection.r, strict=False)
                chosen += [names | {"column": int(column), "r": float(r)} for column, r in top]
    return {"splits": pl.DataFrame(splits)} | ({"chosen": pl.DataFrame(chosen)} if chosen else {})


def _outcomes(material: Material, trial: Trial) -> list[tuple[str, Outcome]]:
    settings = material.settings
    seed = seed_for(
        material.seed, "tertiles", trial.target, trial.people, trial.draw, trial.shuffle
    )
    rows = np.flatnonzero(np.isfinite(material.scores[trial.target]))
    if trial.draw:
        rows = np.sort(rng_for(seed, "draw").choice(rows, trial.people, replace=False))
    candidates, scores = Candidates(material.x[rows]), material.scores[trial.target][rows]
    if trial.shuffle:
        scores = rng_for(seed, "shuffle").permutation(scores)
    count, strata = min(settings.folds, len(rows) // 2), label(scores, scores)
    folds = {
        (repeat, fold.number): fold
        for repeat in trial.repeats
        for fold in make_folds(len(rows), count, seed=seed_for(seed, repeat), strata=strata)
    }
    outcomes = []
    if HONEST in trial.protocols:
        outcomes += [
            (HONEST, honest(candidates, scores, fold, settings, seed=seed_for(seed, *name)))
            for name, fold in folds.items()
        ]
    if LEAKY in trial.protocols:
        demonstration = leaky(candidates, scores, list(folds.values()), settings, seed=seed)
        outcomes += [(LEAKY, outcome) for outcome in demonstration]
    return outcomes
