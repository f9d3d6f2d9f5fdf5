"""Features, traits and their join: what the stages after ingest hand to each other."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from phonetrait.core.big_five import levels_of
from phonetrait.core.covariates import CATEGORIES
from phonetrait.core.notes import Note
from phonetrait.core.tables.table import fold

Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]

CLASSES = ("communication", "apps", "music", "mobility", "phone")
"""The classes of behaviour in Stachl et al. A measure or dictionary may name any other."""

PERSON = "person"
"""The column of IDs. As `groups`, it lets people have several rows."""

SEVERAL = "(several)"
"""The category of a person whose rows are in more than one."""

DAY_NIGHT = "day_night"
"""The sixth group of Stachl et al.: a flag on features of any class."""


def in_class_order(names: Iterable[str]) -> list[str]:
    """Put the papers' classes first, and the others as they come; each once."""
    found = dict.fromkeys(names)
    return [name for name in dict.fromkeys([*CLASSES, *found]) if name in found]


def class_name_problem(name: str) -> str | None:
    """Say why a class of behaviour cannot have this name, if so."""
    if fold(name) == fold(DAY_NIGHT):
        return f"Day and night activity is the flag {DAY_NIGHT}, not a class."
    if not fold(name) or "+" in name or ">" in name:
        return "A class's name needs a letter, and has no + or >, which join classes in results."
    return None


@dataclass(frozen=True)
class Features:
    """One row a person, and what each column means."""

    values: pl.DataFrame
    """`person` (text), then one Float64 column a feature; missing is null."""

    dictionary: pl.DataFrame
    """`feature, class, day_night, unit, description`, in column order. `class` is null where
    a user's table came with no dictionary."""


@dataclass(frozen=True)
class Traits:
    """Trait scores, with the evidence for their quality where items were scored."""

    scores: pl.DataFrame
    """`person` (text), then a column a trait: domains, then facets. Each is Float64, or text
    with two labels."""

    items: pl.DataFrame | None = None
    """`person`, then the answer to each item as a number, not reversed."""

    key: pl.DataFrame | None = None
    """`item, trait, reversed`: one row for each item of each domain and facet."""

    reliability: pl.DataFrame | None = None
    """`target, items, n, alpha, alpha_low, alpha_high`."""

    covariates: pl.DataFrame | None = None
    """`person`, then other columns of the questionnaire that the study names, such as age."""

    unused: pl.DataFrame | None = None
    """`person`, then the file's other columns, of which one may tell who belongs together."""

    remarks: tuple[Note, ...] = ()

    @property
    def notes(self) -> tuple[str, ...]:
        """The remarks as sentences. They may name files and people."""
        return tuple(map(str, self.remarks))


@dataclass(frozen=True)
class Dataset:
    """Predictors and targets of the same people, row for row. Missing is NaN."""

    people: tuple[str, ...]
    """The person of each row."""

    x: Floats
    dictionary: pl.DataFrame
    """One row for each column of `x`, as in `Features`."""

    y: Floats
    targets: tuple[str, ...]

    covariates: pl.DataFrame = field(default_factory=pl.DataFrame)
    """Never predictors: `os`, `observed_days`, `wave`, `age`, `gender` and the like, if known."""

    items: pl.DataFrame | None = None
    """Item answers of the same rows, with no `person` column."""

    key: pl.DataFrame | None = None
    reliability: Mapping[str, float] = field(default_factory=dict)
    labels: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    """For each yes/no target, what 0 and 1 stand for."""

    row_numbers: Indices | None = None
    """Where people have several rows: each row's line in its file."""

    @cached_property
    def persons(self) -> Indices:
        """Each row's person, as a number."""
        return (pl.Series(self.people, dtype=pl.String).rle_id()).to_numpy().astype(np.intp)

    @cached_property
    def repeated(self) -> bool:
        """Whether anyone has several rows, such as days or prompts. They stand together."""
        return len(set(self.people)) < len(self.people)

    @cached_property
    def first_rows(self) -> list[int]:
        """Each person's first row."""
        return [int(row) for row in np.unique(self.persons, return_index=True)[1]]

    @cached_property
    def per_person(self) -> "Dataset":
        """One row a person: the means of their rows."""
        if not self.repeated:
            return self
        x, y = (person_means(values, self.first_rows) for values in (self.x, self.y))
        covariates = pl.DataFrame([self._of_people(column) for column in self.covariates])
        first = self.rows(self.first_rows)
        return replace(first, x=x, y=y, covariates=covariates, row_numbers=None)

    def _of_people(self, covariate: pl.Series) -> pl.Series:
        if covariate.dtype.is_numeric() and covariate.name not in CATEGORIES:
            means = person_means(covariate.cast(pl.Float64).to_numpy(), self.first_rows)
            return pl.Series(covariate.name, means, nan_to_null=True)
        own = pl.col("value").drop_nulls()
        rows = pl.DataFrame({"person": self.persons, "value": covariate.cast(pl.String)})
        category = pl.when(own.n_unique() > 1).then(pl.lit(SEVERAL)).otherwise(own.first())
        return (
            rows.group_by("person", maintain_order=True).agg(c=category)["c"].alias(covariate.name)
        )

    @cached_property
    def levels(self) -> pl.DataFrame:
        """`target, level, domain`: which targets are domains or facets, and of which trait."""
        return levels_of(self.targets, self.key)

    def rows(self, rows: Sequence[int]) -> "Dataset":
        """Return the dataset of these people alone."""
        rows = list(rows)
        return replace(
            self,
            people=tuple(self.people[row] for row in rows),
            x=self.x[rows],
            y=self.y[rows],
            covariates=self.covariates[rows] if self.covariates.width else self.covariates,
            items=None if self.items is None else self.items[rows],
            row_numbers=None if self.row_numbers is None else self.row_numbers[rows],
        )


def cohorts_of(y: Floats, alone: NDArray[np.bool_] | None = None) -> list[Indices]:
    """Put together the targets that the same rows have, but for those that are to be `alone`."""
    cohorts: dict[bytes | int, list[int]] = {}
    for target, scores in enumerate(y.T):
        key = target if alone is not None and alone[target] else np.isnan(scores).tobytes()
        cohorts.setdefault(key, []).append(target)
    return [np.array(targets) for targets in cohorts.values()]


def person_means(values: Floats, first_rows: Sequence[int] | Indices) -> Floats:
    """Average the known values of each run of rows. Equal values stay exactly equal."""
    known = np.isfinite(values)
    counts = np.add.reduceat(known, first_rows, dtype=np.intp)
    sums = np.add.reduceat(np.where(known, values, 0), first_rows)
    low, high = (end.reduceat(values, first_rows) for end in (np.fmin, np.fmax))
    means = np.where(low == high, low, sums / np.where(counts, counts, np.nan))
    # Of scores that were centred on each person's mean, only rounding is left.
    return np.where(np.abs(means) < 1e-12 * (high - low), 0, means)
