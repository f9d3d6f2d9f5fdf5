"""Scores of one fold's predictions, for all targets at once. Undefined is NaN."""

import numpy as np

from phonetrait.core.dataset import Floats

MIN_FOR_CORRELATION = 3


def is_constant(values: Floats) -> Floats:
    """Mark the columns that vary by no more than rounding."""
    return np.asarray(np.ptp(values, axis=0) <= 1e-13 * np.abs(values).max(axis=0))


def pearson(observed: Floats, predicted: Floats) -> Floats:
    """Correlate matching columns; undefined for a constant one, or under three people."""
    a, b = observed - observed.mean(axis=0), predicted - predicted.mean(axis=0)
    undefined = is_constant(observed) + is_constant(predicted) + (len(a) < MIN_FOR_CORRELATION)
    spread = np.where(undefined, np.nan, np.sqrt((a * a).sum(axis=0) * (b * b).sum(axis=0)))
    return np.asarray(np.clip((a * b).sum(axis=0) / spread, -1, 1))


def squared_error(observed: Floats, predicted: Floats) -> Floats:
    """Sum the squared errors of each column."""
    return np.asarray(((observed - predicted) ** 2).sum(axis=0))


def r_squared(observed: Floats, predicted: Floats) -> Floats:
    """Return R² about the fold's own mean, as mlr does: the baseline scores at most zero."""
    total = np.where(is_constant(observed), np.nan, squared_error(observed, observed.mean(axis=0)))
    return 1 - squared_error(observed, predicted) / total


def fold_scores(observed: Floats, predicted: Floats) -> dict[str, Floats]:
    """Return every per-fold measure, each with one value a target."""
    return {
        "r": pearson(observed, predicted),
        "spearman": pearson(_midranks(observed), _midranks(predicted)),
        "r2": r_squared(observed, predicted),
        "sse": squared_error(observed, predicted),
        "mae": np.abs(observed - predicted).mean(axis=0),
        "constant": is_constant(predicted),
    }


def _midranks(values: Floats) -> Floats:
    """Rank each column, doubled. scipy.stats takes longer to import than a study to score."""
    ranks = np.empty(values.shape)
    for index, (column, ordered) in enumerate(zip(values.T, np.sort(values.T), strict=True)):
        ranks[:, index] = ordered.searchsorted(column) + ordered.searchsorted(column, "right")
    return ranks
