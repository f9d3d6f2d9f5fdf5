"""Ridge regression on within-training ranks, in closed form for all targets at once.

No single penalty is picked. Ridge is the posterior mean under normal coefficients, so each
penalty has a marginal likelihood, and the fits are averaged by it. That is steadier than the best
penalty of a cross-validation, and one eigendecomposition serves all penalties and targets.

That likelihood takes rows for independent. Given a person's many rows it would have the model learn
the training people by heart, so there the penalty is the one that predicts left-out people best.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from phonetrait.core.dataset import Floats
from phonetrait.core.statistics import squared_error
from phonetrait.models.learners.protocol import Linear
from phonetrait.models.training import PreparedRows, TrainingSet

SIGNAL_TO_NOISE = np.logspace(-3, 4, 36)
"""The penalties, each as the ratio of explained to unexplained variance that it assumes."""

_EXPLAINED = SIGNAL_TO_NOISE / (1 + SIGNAL_TO_NOISE)
LOG_PRIOR = 0.5 * np.log(_EXPLAINED) + 2 * np.log1p(-_EXPLAINED)
"""Beta(1/2, 2) on the explained share, whose mean is 0.2: behaviour says little about traits."""

RANK_TOLERANCE = 1e-10
INNER_FOLDS = 5


def ratios_for(total_variance: float, freedom: int) -> Floats:
    """Return, as a column, each penalty's prior variance over the noise's."""
    return SIGNAL_TO_NOISE[:, None] * freedom / total_variance


def posterior_of(
    log_determinants: Floats, log_unexplained: Floats, freedom: int
) -> tuple[Floats, Floats]:
    """Weigh the penalties by marginal likelihood, for each target; return its log evidence too."""
    return normalise((LOG_PRIOR - log_determinants / 2)[:, None] - freedom / 2 * log_unexplained)


class Spectrum:
    """The principal components of a training set's ranks, with a weight on each block.

    They come from the smaller of the two Gram matrices: people by people, or feature by feature.
    """

    def __init__(self, train: TrainingSet, weights: Mapping[int, float] | None = None) -> None:
        weights = {b: weights.get(b, 0) if weights else 1 for b in train.used_blocks()}
        self._blocks = [(weight, *train.block_ranks(block)) for block, weight in weights.items()]
        self._features = len(train.blocks)
        if len(train.columns) >= len(train):
            gram = np.zeros((len(train), len(train)))
            for block, weight in weights.items():
                gram += train.block_gram(block) if weight == 1 else weight * train.block_gram(block)
            variances, components = _positive_eigenpairs(gram)
        else:
            parts = (np.sqrt(weight) * ranks for weight, _, ranks in self._blocks)
            ranks = np.hstack([np.empty((len(train), 0)), *parts])
            variances, axes = _positive_eigenpairs(ranks.T @ ranks)
            components = ranks @ (axes / np.sqrt(variances))
        self.variances, self.components = variances, components
        # These choose the penalty, where the marginal likelihood cannot.
        self.inner = train.inner_folds(INNER_FOLDS) if train.repeated else []

    def solve(self, centred: Floats) -> tuple[Floats, Floats]:
        """Return each target's dual coefficients on the components, and its log evidence."""
        freedom = len(centred) - 1
        scores = self.components.T @ centred
        if not len(scores):
            return scores, np.zeros(centred.shape[1])
        ratio = ratios_for(self.variances.sum(), freedom)
        inflation = 1 + ratio * self.variances
        total = np.einsum("ij,ij->j", centred, centred)
        explained = (1 - 1 / inflation) @ scores**2 / np.where(total > 0, total, 1)
        determinants = np.log(inflation).sum(axis=1)
        posterior, evidence = posterior_of(determinants, np.log1p(-explained), freedom)
        if self.inner:
            posterior = np.eye(len(ratio))[:, self._left_out_errors(centred, ratio).argmin(axis=0)]
        scores *= (ratio / inflation).T @ posterior
        return scores, evidence

    def _left_out_errors(self, y: Floats, ratio: Floats) -> Floats:
        """Return each penalty's and target's squared error over the inner folds."""
        x, errors = self.components * np.sqrt(self.variances), np.zeros((len(ratio), y.shape[1]))
        for fold in self.inner:
            own, scores = x - x[fold.train].mean(axis=0), y - y[fold.train].mean(axis=0)
            variances, axes = _positive_eigenpairs(own[fold.train].T @ own[fold.train])
            products, reach = (
                axes.T @ (own[fold.train].T @ scores[fold.train]),
                own[fold.test] @ axes,
            )
            for error, weights in zip(errors, ratio / (1 + ratio * variances), strict=True):
                error += squared_error(scores[fold.test], reach @ (weights[:, None] * products))
        return errors

    def coefficients(self, dual: Floats) -> Floats:
        """Turn dual coefficients into one coefficient a feature."""
        found, of_people = np.zeros((self._features, dual.shape[1])), self.components @ dual
        for weight, columns, ranks in self._blocks:
            found[columns] = weight * (ranks.T @ of_people)
        return found

    def reach(self, rows: PreparedRows) -> Floats:
        """Return the matrix that turns dual coefficients into predictions for `rows`."""
        found = np.zeros((len(rows), len(self.variances)))
        for weight, columns, ranks in self._blocks:
            theirs = weight * rows.view("ranks", columns)
            found += np.linalg.multi_dot([theirs, ranks.T, self.components])
        return found


def normalise(log_weights: Floats) -> tuple[Floats, Floats]:
    """Return weights that sum to one down the first axis, and the log of their former sum."""
    top = log_weights.max(axis=0)
    # The floor keeps weights out of the subnormal range, where arithmetic is very slow.
    weights = np.exp(np.maximum(log_weights - top, -200))
    total = weights.sum(axis=0)
    return weights / total, top + np.log(total)


def spectrum_of(train: TrainingSet) -> Spectrum:
    """Return the unweighted spectrum, which is computed once for a training set."""
    return train.cached("spectrum", lambda: Spectrum(train))


def _positive_eigenpairs(gram: Floats) -> tuple[Floats, Floats]:
    values, vectors = np.linalg.eigh(gram)
    first = np.searchsorted(values, RANK_TOLERANCE * values.max(initial=0), side="right")
    return values[first:], vectors[:, first:]


@dataclass(frozen=True)
class Ridge:
    """The default learner. Each target is fitted on its own, and nothing is random."""

    def fit(self, train: TrainingSet, y: Floats, seeds: Sequence[int] = ()) -> Linear:
        """Fit every column of `y`."""
        spectrum, mean = spectrum_of(train), y.mean(axis=0)
        return Linear("ranks", spectrum.coefficients(spectrum.solve(y - mean)[0]), mean)

    def fit_predict(self, train: TrainingSet, y: Floats, rows: PreparedRows) -> Floats:
        """Predict `rows` without forming coefficients: the way for thousands of targets."""
        spectrum, mean = spectrum_of(train), y.mean(axis=0)
        reach = train.cached(("reach", rows), lambda: spectrum.reach(rows))
        return np.asarray(reach @ spectrum.solve(y - mean)[0] + mean)
