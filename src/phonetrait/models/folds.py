"""Folds, subsamples and shuffles of rows. Each keeps groups whole."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from phonetrait.core.dataset import Floats, Indices
from phonetrait.core.seeds import rng_for, seed_for

MIN_INNER_TRAINING = 5
MIN_GROUP_SIZE = 5
"""A smaller group leaves too little to shuffle within it."""


@dataclass(frozen=True)
class Fold:
    """One split of the rows, both sides sorted. `repeat` and `number` count from 1."""

    repeat: int
    number: int
    train: Indices
    test: Indices


@dataclass(frozen=True)
class Resampler:
    """Some rows of a table: the source of their folds, subsamples and shuffles."""

    rows: Indices
    groups: Indices | None
    """The group of every row of the table, if there are groups."""

    @property
    def own_groups(self) -> Indices | None:
        """The group of each of these rows."""
        return None if self.groups is None else self.groups[self.rows]

    @property
    def units(self) -> int:
        """The number of independent units: the groups, or with none the rows."""
        return len(self.rows if self.groups is None else np.unique(self.groups[self.rows]))

    def renumbered(self) -> Self:
        """Return the same people as the rows of a table that holds only them."""
        return replace(self, rows=np.arange(len(self.rows)), groups=self.own_groups)

    def folds(
        self, folds: int, repeats: int = 1, *, seed: int, strata: Indices | None = None
    ) -> list[Fold]:
        """Split as `make_folds` does, into rows of the table. `strata` labels these rows."""
        rows, groups = len(self.rows), self.own_groups
        return self._in_table(
            make_folds(rows, folds, repeats, seed=seed, groups=groups, strata=strata)
        )

    def inner_folds(self, folds: int, *, seed: int, strata: Indices | None = None) -> list[Fold]:
        """Split for tuning as `inner_folds` does, into rows of the table."""
        rows, groups = len(self.rows), self.own_groups
        return self._in_table(inner_folds(rows, folds, seed=seed, groups=groups, strata=strata))

    def subsample(self, size: int, *, seed: int) -> Self:
        """Draw `size` rows, or with groups just over."""
        rng = rng_for(seed, "draw")
        if self.groups is None:
            return replace(self, rows=np.sort(rng.choice(self.rows, size, replace=False)))
        return replace(self, rows=whole_groups(rng.permutation(self.rows), size, self.groups))

    def shuffles(self, numbers: range, *, seed: int) -> Indices:
        """Return one column of positions a shuffle. Shuffle 0 is the true order."""
        rows, groups = len(self.rows), self.own_groups
        stream = np.random.PCG64(seed_for(seed, "shuffles"))
        stream.advance(numbers.start * rows)
        keys = np.random.Generator(stream).random((len(numbers), rows))
        orders = _shuffles_of(np.zeros(rows, np.intp) if groups is None else groups, keys)
        if numbers.start == 0:
            orders[:, 0] = np.arange(rows)
        return orders

    def _in_table(self, folds: list[Fold]) -> list[Fold]:
        return [Fold(f.repeat, f.number, self.rows[f.train], self.rows[f.test]) for f in folds]


def make_folds(
    rows: int,
    folds: int,
    repeats: int = 1,
    *,
    seed: int,
    groups: Indices | None = None,
    strata: Indices | None = None,
) -> list[Fold]:
    """Split `rows` rows, keeping `groups` whole and spreading `strata` evenly.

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
            if strata is not None:
                usual = np.round(np.bincount(units, strata) / sizes)
                order = order[np.argsort(usual[order], kind="stable")]
            side = _fill_smallest(order, sizes, folds)[units]
        else:
            side = _deal(order, strata, folds)
        made += [
            Fold(repeat, fold + 1, np.flatnonzero(side != fold), np.flatnonzero(side == fold))
            for fold in range(folds)
        ]
    return made


def inner_folds(
    rows: int, folds: int, *, seed: int, groups: Indices | None, strata: Indices | None = None
) -> list[Fold]:
    """Split training rows for tuning: by people only if whole groups leave too few to fit on."""
    if groups is not None:
        made = make_folds(rows, folds, seed=seed, groups=groups)
        if min(len(fold.train) for fold in made) >= MIN_INNER_TRAINING:
            return made
    return make_folds(rows, folds, seed=seed, strata=strata)


def whole_groups(order: Indices, size: int, groups: Indices | None) -> Indices:
    """Take rows in this order, each with its whole group, until there are `size` or just over."""
    if groups is None:
        return np.sort(order[:size])
    _, first, own = np.unique(groups[order], return_index=True, return_inverse=True)
    turn = first[own]
    return np.sort(order[turn <= np.sort(turn)[size - 1]])


def _shuffles_of(groups: Indices, keys: Floats) -> Indices:
    """Turn each row of uniform `keys` into a column that reorders the people.

    People swap within their group, so that what members share is kept. Small groups, which leave
    little to shuffle, also swap as wholes with others of their size.
    """
    sizes = np.bincount(groups)[groups]
    places = np.broadcast_to(groups, keys.shape)
    if (small := sizes < MIN_GROUP_SIZE).any():
        # The fraction of a sum of uniform keys is uniform, and says nothing of their order.
        drawn = np.array([np.bincount(groups, row)[groups] % 1 for row in keys])
        places = np.where(small, drawn, places)
    orders = np.empty(keys.T.shape, dtype=np.intp)
    by_size = np.broadcast_to(sizes, keys.shape)
    orders[np.lexsort((groups, sizes))] = np.lexsort((keys, places, by_size)).T
    return orders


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
