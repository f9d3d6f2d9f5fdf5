"""Repeated K-fold splits: plain, stratified or grouped."""

from dataclasses import dataclass

import numpy as np

from phonetrait.core.dataset import Indices
from phonetrait.core.seeds import rng_for


@dataclass(frozen=True)
class Fold:
    """One split of the rows, both sides sorted. `repeat` and `number` count from 1."""

    repeat: int
    number: int
    train: Indices
    test: Indices


def make_folds(
    rows: int,
    folds: int,
    repeats: int = 1,
    *,
    seed: int,
    groups: Indices | None = None,
    strata: Indices | None = None,
) -> list[Fold]:
    """Split `rows` rows, keeping `groups` whole or else spreading `strata` evenly.

    With no more rows or groups than folds, each is left out once. There is then only one way to
    split, so there is one repeat: copies of it would pass for new evidence.
    """
    units = np.arange(rows) if groups is None else np.unique(groups, return_inverse=True)[1]
    sizes = np.bincount(units)
    if len(sizes) <= folds:
        folds, repeats = len(sizes), 1
    made = []
    for repeat in range(1, repeats + 1):
        order = rng_for(seed, "folds", repeat).permutation(len(sizes))
        if groups is not None:
            side = _fill_smallest(order, sizes, folds)[units]
        else:
            side = _deal(order, strata, folds)
        made += [
            Fold(repeat, fold + 1, np.flatnonzero(side != fold), np.flatnonzero(side == fold))
            for fold in range(folds)
        ]
    return made


def _deal(order: Indices, strata: Indices | None, folds: int) -> Indices:
    if strata is not None:
        order = order[np.argsort(strata[order], kind="stable")]
    return np.argsort(order) % folds


def _fill_smallest(order: Indices, sizes: Indices, folds: int) -> Indices:
    side, filled = np.empty_like(order), np.zeros(folds)
    for group in order:
        side[group] = filled.argmin()
        filled[side[group]] += sizes[group]
    return side
