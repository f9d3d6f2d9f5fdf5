"""A user's scikit-learn regressor as a learner. It sees the features as the elastic net does."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from phonetrait.core.dataset import Floats, Indices
from phonetrait.core.errors import InputError
from phonetrait.models.learners.protocol import Fitted, Linear
from phonetrait.models.own_model import OwnModel
from phonetrait.models.training import PreparedRows, TrainingSet

_VALUES_AT_ONCE = 4_000_000


@dataclass(frozen=True)
class FittedOwn:
    """One fitted estimator a target."""

    name: str
    estimators: Sequence[Any]
    columns: Indices

    def predict(self, rows: PreparedRows) -> Floats:
        """Return one row a person and one column a target."""
        x = rows.view("scaled", self.columns)
        return np.column_stack([self._predict(estimator, x) for estimator in self.estimators])

    def changes(self, rows: PreparedRows, others: Sequence[PreparedRows], output: int) -> Floats:
        """Return others × people × columns: the effect of taking one column from `others`."""
        estimator, x = self.estimators[output], rows.view("scaled", self.columns)
        before = self._predict(estimator, x)
        found = np.zeros((len(others), *rows.view("scaled").shape))
        for other, own in zip(others, found, strict=True):
            theirs = other.view("scaled", self.columns)
            differing, step = np.argwhere(theirs != x), max(1, _VALUES_AT_ONCE // x.shape[1])
            for first in range(0, len(differing), step):
                person, column = differing[first : first + step].T
                mixed = x[person]
                mixed[np.arange(len(person)), column] = theirs[person, column]
                own[person, self.columns[column]] = self._predict(estimator, mixed) - before[person]
        return found

    def _predict(self, estimator: Any, x: Floats) -> Floats:
        # A copy, since an estimator may change what it is given.
        predicted = _guarded(self.name, lambda: np.reshape(estimator.predict(x.copy()), len(x)))
        if not np.isfinite(predicted := predicted.astype(np.float64)).all():
            raise InputError(f'The model "{self.name}" predicted missing or infinite values.')
        return np.asarray(predicted)


@dataclass(frozen=True)
class Own:
    """Fits a copy of the estimator to each target, seeded wherever its seed was left open."""

    model: OwnModel

    def fit(self, train: TrainingSet, y: Floats, seeds: Sequence[int]) -> Fitted:
        """Fit every column of `y`."""
        from sklearn.base import clone

        coefficients = np.zeros((len(train.blocks), y.shape[1]))
        if not len(train.columns):
            return Linear("scaled", coefficients, y.mean(axis=0))
        x, made, estimators = train.rows.view("scaled", train.columns), self.model.build(), []
        for scores, seed in zip(y.T, seeds, strict=True):
            estimators.append(_seeded(clone(made), seed % 2**32))
            _guarded(self.model.name, estimators[-1].fit, x.copy(), scores.copy())
        fitted = FittedOwn(self.model.name, estimators, train.columns)
        if not type(made).__module__.startswith("sklearn.") or any(
            np.size(getattr(one, "coef_", ())) != x.shape[1] for one in estimators
        ):
            return fitted
        # A model that proves to be linear is interpreted without predicting once a feature.
        coefficients[train.columns] = np.column_stack([np.ravel(one.coef_) for one in estimators])
        rest = fitted.predict(train.rows) - x @ coefficients[train.columns]
        is_linear = (np.ptp(rest, axis=0) <= 1e-9 * y.std(axis=0)).all()
        return Linear("scaled", coefficients, rest.mean(axis=0)) if is_linear else fitted


def _seeded(estimator: Any, seed: int) -> Any:
    parameters = estimator.get_params()
    for value in parameters.values():
        # A search's splitter, such as a shuffled KFold, has a seed that is no parameter.
        if hasattr(value, "get_n_splits") and getattr(value, "random_state", 0) is None:
            value.random_state = seed
    unseeded = (key for key, value in parameters.items() if "random_state" in key and value is None)
    return estimator.set_params(**dict.fromkeys(unseeded, seed))


def _guarded(name: str, call: Callable[..., Any], *arguments: Floats) -> Any:
    try:
        return call(*arguments)
    except MemoryError:
        raise
    except Exception as error:
        raise InputError(f'The model "{name}" failed: {type(error).__name__}: {error}') from error
