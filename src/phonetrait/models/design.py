"""The resampling engine: a study's splits, made once and shared by all models and analyses."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from phonetrait.core.covariates import covariate_named
from phonetrait.core.dataset import PERSON, Dataset, Floats, Indices, cohorts_of
from phonetrait.core.errors import InputError, TooFewPeopleError, listing
from phonetrait.core.notes import Note, shareable_note
from phonetrait.core.seeds import seed_for
from phonetrait.core.yes_no import is_yes_no
from phonetrait.models.folds import Fold, Resampler
from phonetrait.models.preparation import sorted_features
from phonetrait.models.settings import ModelSettings
from phonetrait.models.training import (
    BlockName,
    PreparedRows,
    TrainingSet,
    label_blocks,
    training_set,
)

MIN_PEOPLE = 20
MIN_TRAINING = 10
MIN_WITH_EACH_ANSWER = 10
MAX_PEOPLE = 200_000
MAX_SMALLER_SIDE = 25_000
"""Ridge decomposes a square matrix with a side of people or features, whichever are fewer."""

MAX_SCORE = 1e50


@dataclass(frozen=True)
class CohortFold:
    """One fold of a cohort: the targets that the same people have. Indices are the dataset's."""

    targets: Indices
    repeat: int
    fold: int
    train: Indices
    test: Indices


@dataclass(frozen=True)
class PreparedFold:
    """All that is needed to fit and score on one split."""

    train: TrainingSet
    test: PreparedRows
    y_train: Floats
    y_test: Floats
    seeds: tuple[int, ...]
    """One for each of the split's targets."""


class Design:
    """A checked dataset with its splits. Pass it to tasks as the shared value.

    Targets that different people lack get their own splits, so a target's folds are those of
    the table without the people who lack it. So does each yes/no target: its folds are stratified.
    """

    def __init__(self, dataset: Dataset, settings: ModelSettings, *, seed: int) -> None:
        _check_size(dataset)
        self.settings, self.seed = settings, seed
        self.y = np.where(np.isfinite(dataset.y), dataset.y, np.nan)
        self.targets = dataset.targets
        self.persons, self.repeated = dataset.persons, dataset.repeated
        self.yes_no = is_yes_no(self.y)
        self._check_people()
        _check_scores(self.y, self.targets)
        self._check_answers()
        self.features = sorted_features(dataset.x)
        self._classes = _classes_of(dataset.dictionary)
        self.blocks, self.block_names = label_blocks(self._classes)
        self.groups = label_groups(dataset, settings.groups)
        self.cohorts = cohorts_of(self.y, alone=self.yes_no)
        self.usable = np.zeros(len(self.blocks), dtype=np.bool_)
        """The features that pass the filters on all people; for reporting, never for fitting."""
        self.splits = [split for targets in self.cohorts for split in self._split(targets)]

    def people_with(self, target: int) -> Indices:
        """Return the rows that have a score on one target."""
        return np.flatnonzero(~np.isnan(self.y[:, target]))

    def count(self, rows: Indices) -> int:
        """Count the people whose rows these are."""
        return len(np.unique(self.persons[rows])) if self.repeated else len(rows)

    def resampler(self, target: int) -> Resampler:
        """Return the people who have a score on one target, with their groups."""
        return Resampler(self.people_with(target), self.groups)

    def units(self, target: int) -> int:
        """Count a target's independent people, or their groups if folds keep groups whole."""
        return self.resampler(target).units

    def training_set(self, rows: Indices, *identity: str | int) -> TrainingSet:
        """Prepare any rows for fitting; `identity` names them in the seed of inner folds."""
        return training_set(
            self.features,
            rows,
            self.settings.preparation,
            seed=seed_for(self.seed, "training", *identity),
            classes=self._classes,
            groups=self.groups,
            repeated=self.repeated,
        )

    def seeds(self, targets: Indices, *identity: str | int) -> tuple[int, ...]:
        """Return a seed a target, which does not depend on the other targets."""
        return tuple(seed_for(self.seed, "fit", self.targets[t], *identity) for t in targets)

    def prepare(self, split: CohortFold) -> PreparedFold:
        """Learn the preparation from a split's training rows and apply it to both sides."""
        train = self.training_set(split.train, split.repeat, split.fold)
        return PreparedFold(
            train,
            train.others(split.test),
            self.y[np.ix_(split.train, split.targets)],
            self.y[np.ix_(split.test, split.targets)],
            self.seeds(split.targets, split.repeat, split.fold),
        )

    def _split(self, targets: Indices) -> list[CohortFold]:
        people, settings = self.resampler(targets[0]), self.settings
        names = listing(self.targets[target] for target in targets)
        usable = self.training_set(people.rows).columns
        if not len(usable):
            raise InputError(
                f"None of the {len(self.blocks):,} predictors is usable for {names}: each is "
                "constant, nearly constant or mostly missing. Check the predictors, or relax "
                "max_missing and near_zero_variance under [models.preparation]."
            )
        self.usable[usable] = True
        strata = (
            self.y[people.rows, targets[0]].astype(np.intp) if self.yes_no[targets[0]] else None
        )
        folds = people.folds(settings.folds, settings.repeats, seed=self.seed, strata=strata)
        check_training(folds, settings.groups, names)
        return [CohortFold(targets, f.repeat, f.number, f.train, f.test) for f in folds]

    def _check_people(self) -> None:
        counts = {name: self.count(self.people_with(t)) for t, name in enumerate(self.targets)}
        if few := [f"{name} has {n}" for name, n in counts.items() if n < MIN_PEOPLE]:
            raise TooFewPeopleError(
                f"Too few people: cross-validation needs at least {MIN_PEOPLE} with both features "
                f"and a score, but {listing(few)}. Add people, or leave such targets out."
            )
        if (fewest := min(counts.values())) < (folds := self.settings.folds):
            raise InputError(
                f"{folds} folds need at least {folds} people, but there are {fewest}. "
                "Use fewer folds."
            )
        if self.repeated and self.settings.test != "auto":
            raise InputError(
                f'test is "{self.settings.test}", which takes a person\'s rows for independent. '
                "Use the default test, which counts people."
            )

    def _check_answers(self) -> None:
        for target in np.flatnonzero(self.yes_no):
            sides = (np.flatnonzero(self.y[:, target] == answer) for answer in (0, 1))
            if min(map(self.count, sides)) < MIN_WITH_EACH_ANSWER:
                raise TooFewPeopleError(
                    f"Too few people: {self.targets[target]} has two values, and each needs at "
                    f"least {MIN_WITH_EACH_ANSWER} people. Add people, or leave this target out."
                )


def _check_size(dataset: Dataset) -> None:
    people, features = dataset.x.shape
    if not dataset.targets:
        raise InputError("There is no target to predict. Name at least one.")
    if not features:
        raise InputError("There are no predictors. Name at least one.")
    if people > MAX_PEOPLE or min(people, features) > MAX_SMALLER_SIDE:
        raise InputError(
            f"{people:,} people by {features:,} predictors is too large. The limits are "
            f"{MAX_PEOPLE:,} people, and {MAX_SMALLER_SIDE:,} for the smaller of the two."
        )


def _check_scores(y: Floats, targets: tuple[str, ...]) -> None:
    low, high = np.nanmin(y, axis=0), np.nanmax(y, axis=0)
    size = np.maximum(-low, high)
    if constant := [targets[t] for t in np.flatnonzero(high - low <= 1e-12 * size)]:
        raise InputError(
            f"Everyone has the same score on {listing(constant)}, so there is nothing to predict. "
            "Check the scores, or leave such targets out."
        )
    if wild := [targets[t] for t in np.flatnonzero((size > MAX_SCORE) | (size < 1 / MAX_SCORE))]:
        raise InputError(
            f"The scores on {listing(wild)} are too large or too small to square. Rescale them, "
            "or empty the cells that hold a code for missing."
        )


def _classes_of(dictionary: pl.DataFrame) -> list[BlockName]:
    classes = dictionary["class"].cast(pl.String).fill_null("")
    flags = dictionary["day_night"].cast(pl.Boolean).fill_null(False)
    return list(zip(classes, flags, strict=True))


def groups_note(groups: Indices, name: str | None) -> Note:
    """Say how many independent units a grouped analysis has."""
    template = (
        "The {rows:,} rows form {groups:,} groups by {name}, which folds, subsamples and shuffles "
        "keep whole."
    )
    count = len(np.unique(groups))
    return shareable_note("grouped", template, rows=len(groups), groups=count, name=name)


def check_training(folds: Sequence[Fold], groups: str | None, purpose: str) -> None:
    """Stop if whole groups leave a fold with too few people to train on."""
    fewest = min(len(fold.train) for fold in folds)
    if groups and fewest < MIN_TRAINING:
        raise InputError(
            f'Folds grouped by "{groups}" leave {fewest} people to train on for {purpose}; at '
            f"least {MIN_TRAINING} are needed. Use a covariate with more, or more even, groups."
        )


def label_groups(dataset: Dataset, name: str | None) -> Indices | None:
    """Number each row's group: by the covariate of this name, or else by its person."""
    if dataset.repeated:
        return dataset.persons
    if name is None or name.lower() == PERSON:
        return None
    column = dataset.covariates[covariate_named(name, dataset.covariates.columns, "groups")]
    if column.dtype.is_float():
        column = column.fill_nan(None)
    labels = column.cast(pl.String).str.strip_chars().str.to_lowercase().replace("", None)
    if lacking := [dataset.people[row] for row in labels.is_null().arg_true()]:
        raise InputError(
            f'Folds are grouped by "{name}", which is missing for {listing(lacking)}. '
            "Fill it in, with a value of their own for those in no group, or leave them out."
        )
    if labels.n_unique() < 2:
        raise InputError(f'Everyone has the same "{name}"; grouped folds need two groups or more.')
    return labels.rank("dense").to_numpy().astype(np.intp)
