"""A fold's prepared rows. Everything is made on first use and then shared by all fits."""

from collections.abc import Callable, Collection, Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np

from phonetrait.core.dataset import Floats, Indices
from phonetrait.core.seeds import seed_for
from phonetrait.models.folds import Fold, inner_folds
from phonetrait.models.preparation import (
    Preparation,
    SortedFeatures,
    View,
    by_feature,
    uncorrelated,
)
from phonetrait.models.settings import PreparationSettings

Made = TypeVar("Made")
BlockName: TypeAlias = tuple[str, bool]
"""A behaviour class, empty if unknown, and the day/night flag."""


class PreparedRows:
    """People as learners see them. Each view has one row a person and all the table's columns."""

    def __init__(self, preparation: Preparation, values: Floats, rows: Indices | None = None):
        """Take new people's `values`, or some `rows` of the study's, which ridge never copies."""
        self.preparation = preparation
        self._values, self._rows = values, rows
        self._views: dict[View, Floats] = {}

    def __len__(self) -> int:
        return int(self._values.shape[1]) if self._rows is None else len(self._rows)

    @cached_property
    def _raw(self) -> Floats:
        return self._values if self._rows is None else self._values.take(self._rows, axis=1)

    def view(self, view: View, columns: Indices | None = None) -> Floats:
        """Return one view, in column-major order. Without `columns` it is shared: never edit it."""
        if view not in self._views:
            if view != "ranks" or self._rows is None:
                self._views[view] = self.preparation.encode(view, self._raw)
            elif columns is None:
                everything = np.arange(len(self._values))
                self._views[view] = self.preparation.ranks_of(self._rows, everything)
            else:  # Most columns may be unusable, and to write their zeros takes as long.
                return self.preparation.ranks_of(self._rows, columns).T
        return (self._views[view] if columns is None else self._views[view][columns]).T

    def raw(self, columns: Indices) -> Floats:
        """Return some columns as measured, with NaN for missing."""
        return self._raw[columns].T

    def replaced(self, columns: Indices, x: Floats) -> "PreparedRows":
        """Return the same people with other raw values `x` in `columns`."""
        values = by_feature(x)
        rows = PreparedRows(self.preparation, self._raw.copy())
        rows._raw[columns] = values
        for view, encoded in self._views.items():
            rows._views[view] = encoded.copy()
            rows._views[view][columns] = self.preparation.encode(view, values, columns)
        return rows

    def shuffled(self, columns: Indices, order: Indices) -> "PreparedRows":
        """Return the same people, with row i taking its values in `columns` from row order[i]."""

        def moved(values: Floats) -> Floats:
            result = values.copy()
            result[columns] = values[columns][:, order]
            return result

        rows = PreparedRows(self.preparation, moved(self._raw))
        rows._views = {view: moved(encoded) for view, encoded in self._views.items()}
        return rows


@dataclass(frozen=True)
class TrainingSet:
    """The training rows of one fold, with the columns that learners may use."""

    rows: PreparedRows
    columns: Indices
    """The table's columns that passed the filters and belong to this subset. May be empty."""

    blocks: Indices
    """A label for each column of the table: its place in `block_names`."""

    block_names: Sequence[BlockName]
    groups: Indices | None
    seed: int
    repeated: bool = False
    """Whether the groups are people, whose rows are far from independent."""

    _block_ranks: dict[int, tuple[Indices, Floats]] = field(default_factory=dict)
    _block_grams: dict[int, Floats] = field(default_factory=dict)
    _made: dict[Hashable, Any] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.rows)

    def prepare(self, x: Floats) -> PreparedRows:
        """Transform other people's raw features by what these rows taught."""
        return PreparedRows(self.rows.preparation, by_feature(x))

    def others(self, rows: Indices) -> PreparedRows:
        """Do the same for other rows of the study that these rows were taken from."""
        return PreparedRows(self.rows.preparation, self.rows.preparation.features.values, rows)

    def cached(self, key: Hashable, make: Callable[[], Made]) -> Made:
        """Make something that depends on the features alone once, for every later fit."""
        if key not in self._made:
            self._made[key] = make()
        return cast("Made", self._made[key])

    def inner_folds(self, folds: int) -> list[Fold]:
        """Split the training rows for tuning."""
        return inner_folds(len(self), folds, seed=seed_for(self.seed, "inner"), groups=self.groups)

    def used_blocks(self) -> list[int]:
        """Return the labels of the blocks that have a usable column."""
        return list(map(int, np.bincount(self.blocks[self.columns]).nonzero()[0]))

    def block_columns(self, blocks: Collection[int]) -> Indices:
        """Return the usable columns of some blocks."""
        wanted = np.array([block in blocks for block in range(len(self.block_names))])
        return self.columns.compress(wanted[self.blocks[self.columns]])

    def block_ranks(self, block: int) -> tuple[Indices, Floats]:
        """Return one of the used blocks' columns, and the people's ranks in them."""
        if block not in self._block_ranks:
            columns = self.block_columns([block])
            self._block_ranks[block] = columns, self.rows.view("ranks", columns)
        return self._block_ranks[block]

    def block_gram(self, block: int) -> Floats:
        """Return the inner products of those ranks. Blocks' matrices add up."""
        if block not in self._block_grams:
            ranks = self.block_ranks(block)[1]
            self._block_grams[block] = ranks @ ranks.T
        return self._block_grams[block]

    def subset(self, blocks: Collection[int]) -> "TrainingSet":
        """Keep only some blocks. Views, Gram matrices and prepared test rows stay shared."""
        return replace(self, columns=self.block_columns(blocks), _made={})


def training_set(
    features: SortedFeatures,
    rows: Indices,
    settings: PreparationSettings,
    *,
    seed: int,
    classes: Sequence[BlockName] | None = None,
    groups: Indices | None = None,
    repeated: bool = False,
) -> TrainingSet:
    """Learn the preparation from `rows`. `classes` labels all columns, and `groups` all rows."""
    preparation = Preparation(features, rows, settings)
    prepared = PreparedRows(preparation, features.values, rows)
    columns = np.flatnonzero(preparation.usable)
    if settings.max_correlation is not None and len(columns):
        columns = columns[
            uncorrelated(prepared.view("scaled", columns).T, settings.max_correlation)
        ]
    blocks, names = label_blocks(classes or [("", False)] * len(features.values))
    own_groups = None if groups is None else groups[rows]
    return TrainingSet(prepared, columns, blocks, names, own_groups, seed, repeated)


def label_blocks(classes: Sequence[BlockName]) -> tuple[Indices, list[BlockName]]:
    """Number the combinations of class and day/night flag; return each column's, and the names."""
    labels = {name: label for label, name in enumerate(sorted(set(classes)))}
    return np.array([labels[name] for name in classes], dtype=np.intp), list(labels)
