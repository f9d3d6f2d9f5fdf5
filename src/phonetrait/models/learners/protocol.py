"""What the resampling engine and the analyses need from a learner."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from phonetrait.core.dataset import Floats
from phonetrait.core.yes_no import as_probability
from phonetrait.models.preparation import View
from phonetrait.models.training import PreparedRows, TrainingSet


class Fitted(Protocol):
    """A model of one or more targets."""

    def predict(self, rows: PreparedRows) -> Floats:
        """Return one row a person and one column a target."""


class Learner(Protocol):
    """Fits every column of `y`, which has no missing values, on one training set."""

    def fit(self, train: TrainingSet, y: Floats, seeds: Sequence[int]) -> Fitted:
        """Fit with one seed a target. With no usable column, predict the training mean."""


@dataclass(frozen=True)
class Probability:
    """A model of yes/no targets, whose predictions are kept between 0 and 1."""

    model: Fitted
    trained_on: Floats

    def predict(self, rows: PreparedRows) -> Floats:
        """Return one row a person and one column a target."""
        return as_probability(self.model.predict(rows), self.trained_on)


@dataclass(frozen=True)
class Linear:
    """A model that is linear in one view of the features."""

    view: View
    coefficients: Floats
    """One row for each column of the table, zero where unused, and one column a target."""

    intercept: Floats

    def predict(self, rows: PreparedRows) -> Floats:
        """Return one row a person and one column a target."""
        return rows.view(self.view) @ self.coefficients + self.intercept
