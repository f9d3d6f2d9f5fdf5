"""What counts as rare: nothing that leaves a results folder may tell of fewer than five people."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from phonetrait.core.dataset import DAY_NIGHT, Floats, Indices

CROWD = 5
"""The fewest people of whom anything shareable may tell."""

FEWEST = 2 * CROWD
"""The fewest people of whom a mean or a correlation is shown."""

DOMINANT = 0.8
"""If one person makes up more of the variance, the SD and the means give their value away."""


def is_few(people: int) -> bool:
    """Whether a count tells of some people, but of fewer than a crowd."""
    return bool(0 < people < CROWD)


def common_streams(coverage: pl.DataFrame) -> set[str]:
    """Name the streams in which a crowd have any event."""
    people = coverage.filter(pl.col("events") > 0).group_by("stream").agg(pl.n_unique("person"))
    return set(people.filter(pl.col("person") >= CROWD)["stream"])


def holders(values: Floats) -> Indices:
    """Count the people who have each column, given one row a person.

    Those with no value or zero do not have it. Nor do those with its commonest value, which is
    what "none" becomes when a column is standardised or coded 1 and 2.
    """
    ordered = np.sort(np.where(np.isfinite(values), values, np.nan).T, axis=1)
    known = np.count_nonzero(~np.isnan(ordered), axis=1)
    # Only a value that most people share matters, and such a value is the median.
    median = np.take_along_axis(ordered, known[:, None] // 2, axis=1)
    usual = np.count_nonzero(ordered == median, axis=1)
    none = np.maximum(np.count_nonzero(ordered == 0, axis=1), np.where(usual > 1, usual, 0))
    return np.asarray(known - none)


def is_rare(values: Floats) -> NDArray[np.bool_]:
    """Mark the columns that fewer than a crowd have. One that is the same for a crowd is not."""
    present = np.count_nonzero(np.isfinite(values) & (values != 0), axis=0)
    alike = np.fmax.reduce(values, axis=0) == np.fmin.reduce(values, axis=0)
    return np.asarray(np.where(alike, present, holders(values)) < CROWD)


@dataclass(frozen=True, eq=False)
class RareFeatures:
    """The features and classes that fewer than a crowd of the analysed people have."""

    packed: pl.DataFrame
    dictionary: pl.DataFrame
    scores: pl.DataFrame

    @cached_property
    def _x(self) -> Floats:
        return self.packed["values"].to_numpy()

    @cached_property
    def _marked(self) -> pl.DataFrame:
        return self.dictionary.with_columns(rare=is_rare(self._x))

    @cached_property
    def features(self) -> list[str]:
        """Their names."""
        return self._marked.filter("rare")["feature"].to_list()

    @cached_property
    def classes(self) -> list[str]:
        """The classes that have rare features only."""
        rare = self._marked.filter(pl.col("rare").all().over("class"))["class"]
        night = self._marked.filter("day_night")["rare"]
        return [*rare.drop_nulls().unique(), *[DAY_NIGHT] * bool(len(night) and night.all())]

    def among_those_with(self, target: str, features: pl.Series) -> list[str]:
        """Return those of the features that are rare among the people who have this target."""
        names = self.dictionary["feature"]
        asked = names.is_in(features.to_list())
        scored = np.isfinite(self.scores[target].to_numpy())
        return names.filter(asked).filter(is_rare(self._x[:, asked.to_numpy()][scored])).to_list()
