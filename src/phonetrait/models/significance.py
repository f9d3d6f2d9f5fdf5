"""Tests for scores from overlapping training sets, and their adjustment for multiplicity."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

from phonetrait.core.dataset import Floats


@dataclass(frozen=True)
class CorrectedT:
    """A mean over folds, with its 95% interval and tests against zero."""

    mean: float
    low: float
    high: float
    t: float
    p: float
    """One-sided: the mean is above zero."""

    p_two_sided: float


def corrected_t(values: Floats, test_to_train: float, *, units: int | None = None) -> CorrectedT:
    """Test per-fold values by Nadeau and Bengio's variance-corrected t. NaN folds are left out.

    `test_to_train` is the ratio of test to training rows. `units` is the number of independent
    people or groups, which caps the degrees of freedom however often they are resampled.
    """
    values = values[~np.isnan(values)]
    if len(values) < 2:
        return CorrectedT(np.nan, np.nan, np.nan, np.nan, 1.0, 1.0)
    mean = float(values.mean())
    error = float(np.sqrt((1 / len(values) + test_to_train) * values.var(ddof=1)))
    # Differences that never vary arise from identical predictions, and are no evidence.
    if error < 1e-12 * abs(mean) or error == 0:
        return CorrectedT(mean, mean, mean, np.nan, 1.0, 1.0)
    freedom = min(len(values), units or len(values)) - 1
    t, margin = mean / error, error * float(stdtrit(freedom, 0.975))
    p, p_two_sided = float(stdtr(freedom, -t)), 2 * float(stdtr(freedom, -abs(t)))
    return CorrectedT(mean, mean - margin, mean + margin, t, p, p_two_sided)


def holm(p: Floats) -> Floats:
    """Adjust p-values by Holm's step-down rule. NaN is no test, and stays NaN."""
    order = np.argsort(p, kind="stable")[: np.count_nonzero(~np.isnan(p))]
    adjusted = np.full(len(p), np.nan)
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return adjusted
