"""The statistics that several analyses share. Columns are variables, and undefined is NaN.

SciPy's special functions are imported on use, and scipy.stats never: it takes longer to import
than a study to score.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from phonetrait.core.dataset import Floats, Indices

UPPER_QUANTILE = 0.975
"""Where every 95% interval ends."""

TAIL = 1 - UPPER_QUANTILE

MIN_FOR_CORRELATION = 3

MIN_GROUPS = 10
"""Fewer groups than this, in effect, say too little about how groups vary to be a test's units."""

Numbers = TypeVar("Numbers", float, Floats)


def is_constant(values: Floats) -> NDArray[np.bool_]:
    """Mark the columns that vary by no more than rounding."""
    return np.asarray(np.ptp(values, axis=0) <= 1e-13 * np.abs(values).max(axis=0))


def pearson(x: Floats, y: Floats) -> Floats:
    """Correlate matching, complete columns; undefined for a constant, or under three people."""
    a, b = x - x.mean(axis=0), y - y.mean(axis=0)
    undefined = is_constant(x) | is_constant(y) | (len(a) < MIN_FOR_CORRELATION)
    spread = np.where(undefined, np.nan, np.sqrt((a * a).sum(axis=0) * (b * b).sum(axis=0)))
    return np.asarray(np.clip((a * b).sum(axis=0) / spread, -1, 1))


def pairwise_pearson(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Correlate each column of `x` with each of `y` over the rows that have both; return r, n."""
    with np.errstate(all="ignore"):
        (x, has_x), (y, has_y) = _shifted(x), _shifted(y)
        n, sum_x, sum_y = has_x.T @ has_y, x.T @ has_y, has_x.T @ y
        squares_x, squares_y = (x * x).T @ has_y, has_x.T @ (y * y)
        spread_x, spread_y = squares_x - sum_x**2 / n, squares_y - sum_y**2 / n
        r = (x.T @ y - sum_x * sum_y / n) / np.sqrt(spread_x * spread_y)
        varies = (spread_x > 1e-12 * squares_x) & (spread_y > 1e-12 * squares_y)
    return np.where(varies & np.isfinite(r), r.clip(-1, 1), np.nan), n


def _shifted(values: Floats) -> tuple[Floats, Floats]:
    """Shift each column by one of its own values, so that a constant becomes exactly 0."""
    known = np.isfinite(values)
    first = values[known.argmax(axis=0), np.arange(values.shape[1])]
    return np.where(known, values - first, 0.0), known.astype(np.float64)


def centred_ranks(values: Floats) -> Floats:
    """Return each column's mid-ranks from -0.5 to 0.5. A missing value gets the middle, 0."""
    ranks = np.zeros(values.shape)
    for column, own in zip(values.T, ranks.T, strict=True):
        known = np.isfinite(column)
        seen = column[known]
        ordered = np.sort(seen)
        doubled = ordered.searchsorted(seen) + ordered.searchsorted(seen, "right")
        own[known] = doubled / max(1, 2 * len(seen)) - 0.5
    return ranks


def spearman(x: Floats, y: Floats) -> float:
    """Correlate the ranks of two variables, over the people who have both."""
    both = np.column_stack([x, y])[np.isfinite(x) & np.isfinite(y)]
    return float(pearson(*centred_ranks(both).T)) if len(both) else np.nan


def fisher_interval(r: float, n: float, quantile: float = UPPER_QUANTILE) -> tuple[float, float]:
    """Return the interval of a correlation among `n` people, by Fisher's z."""
    from scipy.special import ndtri

    with np.errstate(divide="ignore"):
        z, margin = np.arctanh(r), ndtri(quantile) / np.sqrt(max(n - 3, 1e-9))
    return float(np.tanh(z - margin)), float(np.tanh(z + margin))


def auc_per_r(yes: Floats, ranks: Floats) -> float:
    """Return k in AUC = 1/2 + k r, where r correlates 0/1 scores with their `centred_ranks`."""
    return float(np.sqrt(np.mean(ranks**2) / yes.var()))


def squared_error(observed: Floats, predicted: Floats) -> Floats:
    """Sum the squared errors of each column."""
    return np.asarray(((observed - predicted) ** 2).sum(axis=0))


def skill(error: Numbers, baseline_error: Numbers) -> Numbers:
    """Return the share of a baseline's squared error that a model removes."""
    return 1 - error / baseline_error


def r_squared(observed: Floats, predicted: Floats) -> Floats:
    """Return the skill over the fold's own mean, as mlr does: the baseline scores at most zero."""
    total = np.where(is_constant(observed), np.nan, squared_error(observed, observed.mean(axis=0)))
    return skill(squared_error(observed, predicted), total)


@dataclass(frozen=True)
class TTest(Generic[Numbers]):
    """One mean or many, with intervals (95% by default) and tests against zero."""

    mean: Numbers
    low: Numbers
    high: Numbers
    t: Numbers
    p: Numbers
    """One-sided: the mean is above zero."""

    p_two_sided: Numbers


def t_test(mean: Numbers, error: Numbers, freedom: int, tail: float = TAIL) -> TTest[Numbers]:
    """Test means by their standard errors. What never varies is no evidence, and gets p = 1."""
    from scipy.special import stdtr, stdtrit

    varies = np.greater(error, 1e-12 * np.abs(mean))
    t = mean / np.where(varies, error, np.nan)
    margin = np.where(varies, -error * stdtrit(freedom, tail), 0)
    tails: Floats = np.where(varies, [stdtr(freedom, -t), 2 * stdtr(freedom, -np.abs(t))], 1)
    found = np.array([mean, mean - margin, mean + margin, t, *tails])
    return TTest(*(found if np.ndim(mean) else found.tolist()))


def corrected_t_of_moments(
    mean: Numbers,
    variance: Numbers,
    folds: int,
    test_to_train: float,
    *,
    units: int | None = None,
    tail: float = TAIL,
) -> TTest[Numbers]:
    """Test means over overlapping training sets by Nadeau and Bengio's variance-corrected t.

    `test_to_train` is the ratio of test to training rows. `units` is the number of independent
    people or groups, which caps the degrees of freedom however often they are resampled.
    """
    error = ((1 / folds + test_to_train) * variance) ** 0.5
    return t_test(mean, error, min(folds, units or folds) - 1, tail)


def corrected_t(
    values: Floats, test_to_train: float, *, units: int | None = None, tail: float = TAIL
) -> TTest[float]:
    """Test one value a fold by the corrected t. NaN folds are left out."""
    values = values[~np.isnan(values)]
    if len(values) < 2:
        return TTest(np.nan, np.nan, np.nan, np.nan, 1.0, 1.0)
    mean, variance = float(values.mean()), float(values.var(ddof=1))
    return corrected_t_of_moments(
        mean, variance, len(values), test_to_train, units=units, tail=tail
    )


@dataclass(frozen=True)
class HeldOutTest:
    """Held-out correlations, with the one standard error behind their tests and intervals."""

    r: Floats
    error: Floats
    """Of Fisher's z."""

    freedom: float

    @property
    def t(self) -> Floats:
        """Fisher's z in standard errors."""
        return _fisher_z(self.r) / self.error

    @property
    def p(self) -> Floats:
        """One-sided: r is above zero."""
        return self.p_above(np.zeros(1))

    def p_above(self, least: Floats) -> Floats:
        """One-sided: r is above `least`."""
        from scipy.special import stdtr

        return np.asarray(stdtr(self.freedom, _fisher_z(least) / self.error - self.t))

    def interval(self, tail: float = TAIL) -> tuple[Floats, Floats]:
        """Return limits with `tail` beyond each. They exclude zero exactly when p < `tail`.

        Without a signal, cross-validation can push r far below zero. That is no finding, so the
        upper limit is at least zero.
        """
        from scipy.special import stdtrit

        z, margin = _fisher_z(self.r), -stdtrit(self.freedom, tail) * self.error
        low, high = np.tanh(z - margin), np.tanh(z + margin)
        return np.minimum(low, self.r), np.maximum(high, self.r).clip(min=0)


def held_out_test(
    observed: Floats,
    predicted: Floats,
    baseline: Floats,
    groups: Indices | None = None,
    *,
    count_groups: bool = False,
) -> HeldOutTest:
    """Test whether held-out predictions go with the scores, for any learner and many columns.

    `predicted` is repeats x people x columns; `observed` and `baseline`, the training means,
    broadcast to it. r correlates the scores' and the predictions' distances from the training
    mean, and is 0 for a model that only predicts that mean. Its variance is the jackknife's over
    people or groups, at least that of normal data, and doubled: each of two people is predicted
    from the other, so their agreement by chance is counted twice. With few groups it compares
    people within them, unless `count_groups` says that a group's rows are not independent.
    """
    scores, guesses = np.broadcast_arrays(observed - baseline, predicted - baseline)
    people, means = scores.shape[1], 1
    freedom, correction = people - 1.0, 1.0
    if groups is not None and not count_groups and has_few_groups(groups):
        strata = _strata(groups)
        scores, guesses = _within(scores, strata), _within(guesses, strata)
        means, groups = int(strata.max()) + 1, None
        freedom = max(people - means, 1.0)
        correction = (people - 1) / freedom
    pairs = (scores, guesses), (scores, scores), (guesses, guesses)
    terms = np.stack([(a * b).mean(axis=0) for a, b in pairs], axis=1)
    if groups is not None:
        # The mean of the terms varies twice as much as usual, so it takes two degrees of freedom.
        terms, freedom = group_sums(terms, groups), max(_effective_groups(groups) - 2, 1)
        correction = (freedom + 1) / freedom
    # Rounding leaves a constant a hair away from its mean, and those hairs can correlate.
    least = 1e-28 * people * np.square(baseline).max(axis=(0, 1))
    total = terms.sum(axis=0)
    without = _fisher_z(_cosine(total - terms, np.maximum(least, 1e-12 * total[1:])))
    jackknife = (len(terms) - 1) * without.var(axis=0) * correction
    normal = np.full(len(jackknife), 1 / max(people - means - 2, 1))
    if count_groups and groups is not None:
        # What scores and predictions both owe to the groups has only as many cases as those.
        shares = _share_between(scores, groups) * _share_between(guesses, groups)
        normal += shares * (1 / max(freedom - 1, 1) - normal)
    return HeldOutTest(_cosine(total, least), np.sqrt(2 * np.maximum(jackknife, normal)), freedom)


def _share_between(values: Floats, groups: Indices) -> Floats:
    """Return the share of each column's squares that lies in the groups' means."""
    within = np.square(_within(values, np.unique(groups, return_inverse=True)[1])).sum(axis=(0, 1))
    return np.asarray(1 - within / np.square(values).sum(axis=(0, 1)).clip(min=1e-300))


def difference_p(tests: Sequence[HeldOutTest]) -> Floats:
    """Test whether r differs between sets of people, by Welch's test of the Fisher z's.

    The variances are not doubled. What two people's chance agreement adds to r, it adds to both
    their sets alike, and so it drops out of a difference.
    """
    from scipy.special import fdtrc

    z, count = np.array([_fisher_z(test.r) for test in tests]), len(tests)
    weights = np.array([2 / test.error**2 for test in tests])
    shares, freedom = weights / weights.sum(axis=0), np.array([[test.freedom] for test in tests])
    spread = (weights * (z - (shares * z).sum(axis=0)) ** 2).sum(axis=0) / (count - 1)
    doubt = ((1 - shares) ** 2 / freedom).sum(axis=0) / (count**2 - 1)
    return np.asarray(fdtrc(count - 1, 1 / (3 * doubt), spread / (1 + 2 * (count - 2) * doubt)))


def has_few_groups(groups: Indices) -> bool:
    """Say whether `held_out_test` compares people within groups, instead of counting groups."""
    return _effective_groups(groups) < MIN_GROUPS


def _effective_groups(groups: Indices) -> float:
    """Return Kish's count, in which unequal groups are worth fewer equal ones."""
    return float(len(groups) ** 2 / (np.unique(groups, return_counts=True)[1] ** 2).sum())


def _strata(groups: Indices) -> Indices:
    """Number the groups from 0. People who are alone in theirs are compared with each other."""
    _, own, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    return np.unique(np.where(sizes[own] > 1, own, -1), return_inverse=True)[1]


def group_sums(values: Floats, groups: Indices) -> Floats:
    """Add up the rows of each group, in the order of the groups' numbers."""
    order = np.argsort(groups, kind="stable")
    return np.add.reduceat(values[order], np.unique(groups[order], return_index=True)[1])


def group_means(values: Floats, groups: Indices) -> Floats:
    """Average the rows of each group; the groups are numbered from 0, without a gap."""
    return np.asarray((group_sums(values, groups).T / np.bincount(groups)).T)


def means_in_repeats(values: Floats, groups: Indices) -> Floats:
    """Do the same in each repeat of repeats x rows x columns."""
    return group_means(values.swapaxes(0, 1), groups).swapaxes(0, 1)


def _within(values: Floats, strata: Indices) -> Floats:
    return np.asarray(values - means_in_repeats(values, strata)[:, strata])


def _cosine(sums: Floats, least: Floats) -> Floats:
    """Correlate from sums of products and of both squares; 0 if either is at most `least`."""
    squares = sums[..., 1:, :]
    spread = np.sqrt(np.where(squares > least, squares, np.inf)).prod(axis=-2)
    return np.asarray((sums[..., 0, :] / spread).clip(-1, 1))


def _fisher_z(r: Floats) -> Floats:
    return np.asarray(np.arctanh(r.clip(-1 + 1e-9, 1 - 1e-9)))


def shuffle_p(observed: Floats | float, by_chance: Floats) -> Floats:
    """Return the share of shuffles, one a row, that score as high; the true order counts as one.

    A shuffle that falls short by rounding alone counts as a tie.
    """
    reached = by_chance >= observed - 1e-12 * np.maximum(np.abs(observed), 1)
    return np.asarray((1 + reached.sum(axis=0)) / (1 + len(by_chance)))


def holm(p: Floats) -> Floats:
    """Adjust p-values by Holm's step-down rule. NaN is no test, and stays NaN."""
    order = np.argsort(p, kind="stable")[: np.count_nonzero(~np.isnan(p))]
    adjusted = np.full(len(p), np.nan)
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return adjusted


def holm_tail(p: Floats, alpha: float) -> float:
    """Return the level at which Holm's rule stops: only the significant p-values are within it.

    Intervals with this tail therefore exclude zero exactly where the adjusted p is significant.
    """
    return alpha / max(1, int((holm(p) > alpha).sum()))
