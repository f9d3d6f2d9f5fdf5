"""What is learned about each feature from training rows: ranks, medians, limits and filters.

Arrays here have one row a feature.
"""

import weakref
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np
import xxhash
from numpy.typing import NDArray

from phonetrait.core.dataset import Floats, Indices
from phonetrait.core.kernels import kernel
from phonetrait.models.levels import Levels, fill_ranks, frequencies, levels_of, rank
from phonetrait.models.settings import PreparationSettings

View: TypeAlias = Literal["ranks", "values", "scaled"]
"""`ranks`: the share of training values below, less a half; missing is 0, the middle.
`values`: as measured, with the training median for missing.
`scaled`: `values` in training standard deviations from the training mean, clipped."""

# caret's nearZeroVar defaults.
FREQUENCY_RATIO = 19
DISTINCT_SHARE = 0.1

CORRELATION_CHUNK = 512


def by_feature(x: Floats) -> Floats:
    """Copy a table so that each feature is one contiguous row; infinite becomes missing."""
    values = np.array(x.T, dtype=np.float64, order="C")
    values[np.isinf(values)] = np.nan
    return values


class SortedFeatures:
    """All people's features with what follows from sorting each."""

    def __init__(self, x: Floats) -> None:
        self.values = by_feature(x)

    @cached_property
    def order(self) -> NDArray[np.int32]:
        """Each feature's rows by ascending value, missing last."""
        return np.argsort(self.values, axis=1).astype(np.int32)

    @cached_property
    def levels(self) -> Levels:
        """The values as their places among each feature's distinct ones."""
        return levels_of(self.values)

    def correlate(self, scores: Floats, rows: Indices) -> tuple[Floats, Floats]:
        """Return each feature's median over `rows`, and its Pearson r with `scores` once imputed.

        A search that ranks features hundreds of times cannot afford a `Preparation` for each.
        An undefined correlation is 0.
        """
        chosen = np.zeros(len(scores), dtype=np.uint8)
        chosen[rows] = 1
        centred = np.zeros(len(scores))
        centred[rows] = scores[rows] - scores[rows].mean()
        return _medians_and_correlations(self.values, self.order, chosen, centred)


_SORTED: dict[int, tuple[int, SortedFeatures]] = {}


def sorted_features(x: Floats) -> SortedFeatures:
    """Sort a table once for all of a study's analyses, while it exists and is unchanged."""
    digest = xxhash.xxh3_128_intdigest(np.ascontiguousarray(x).data)
    if id(x) not in _SORTED:
        weakref.finalize(x, _SORTED.pop, id(x), None)
    elif _SORTED[id(x)][0] == digest:
        return _SORTED[id(x)][1]
    _SORTED[id(x)] = digest, (features := SortedFeatures(x))
    return features


def impute(values: Floats, medians: Floats) -> Floats:
    """Fill each feature's gaps with its training median."""
    return np.where(np.isnan(values), medians[:, None], values)


class Preparation:
    """The transformations of each feature, learned from the given rows alone."""

    def __init__(self, features: SortedFeatures, rows: Indices, settings: PreparationSettings):
        self.settings, self.features = settings, features
        self._rows = rows
        self._others = np.delete(np.arange(features.values.shape[1]), rows)
        self.observed, distinct, commonest, second = frequencies(features.levels, self._others)
        self.usable: NDArray[np.bool_] = (distinct > 1) & (
            len(rows) - self.observed <= settings.max_missing * len(rows)
        )
        if settings.near_zero_variance:
            lopsided = commonest > FREQUENCY_RATIO * second
            self.usable &= ~(lopsided & (distinct <= DISTINCT_SHARE * len(rows)))
        self._scaling: tuple[Floats, Floats, Floats, Floats] | None = None

    @cached_property
    def ordered(self) -> Floats:
        """Each feature's training values in ascending order, missing last."""
        ordered = self.features.values.take(self._rows, axis=1)
        ordered.sort(axis=1)
        return ordered

    @cached_property
    def medians(self) -> Floats:
        """Each feature's training median."""
        return self._quantile(0.5)

    def ranks_of(self, rows: Indices, columns: Indices) -> Floats:
        """Return what `encode` would for the ranks of any of the study's rows, with no search."""
        ranks, wanted = (
            np.zeros((len(columns), len(rows))),
            np.where(self.usable[columns], columns, -1),
        )
        fill_ranks(self.features.levels, self._others, wanted, np.array(rows, np.intp), ranks)
        return ranks

    def encode(self, view: View, values: Floats, columns: Indices | slice = slice(None)) -> Floats:
        """Transform raw `values`, one row for each of `columns`, as the training rows were."""
        if view == "ranks":
            which = np.arange(len(self.ordered))[columns]
            observed = self.observed * self.usable  # No learner reads the others.
            return _rank_new(self.ordered, observed, which, np.ascontiguousarray(values))
        filled = impute(values, self.medians[columns])
        if view == "values":
            return filled
        mean, sd, low, high = (part[columns, None] for part in self._learn_scaling())
        return np.asarray((np.clip(filled, low, high) - mean) / sd)

    def _quantile(self, share: float) -> Floats:
        place = share * np.maximum(self.observed - 1, 0)
        sides = np.column_stack([np.floor(place), np.ceil(place)]).astype(np.intp)
        halves = np.nan_to_num(np.take_along_axis(self.ordered, sides, axis=1) / 2)
        return np.asarray(halves.sum(axis=1))

    def _learn_scaling(self) -> tuple[Floats, Floats, Floats, Floats]:
        if self._scaling is None:
            low, high = self._quantile(0), self._quantile(1)
            # In units of the largest value, squares can neither overflow nor vanish.
            unit = np.maximum(np.maximum(-low, high), np.finfo(float).tiny)
            filled = self.encode("values", self.ordered) / unit[:, None]
            mean = filled.mean(axis=1) * unit
            sd = np.where(high > low, filled.std(axis=1) * unit, 1.0)
            reach = self.settings.clip * sd
            self._scaling = mean, sd, np.maximum(low, mean - reach), np.minimum(high, mean + reach)
        return self._scaling


def uncorrelated(values: Floats, limit: float) -> NDArray[np.bool_]:
    """Mark the features to keep, as caret's one-pass filter does.

    Of each pair that correlates above `limit`, the one with the larger mean absolute correlation
    goes. The matrix is made in strips, since all of it can take gigabytes.
    """
    unit = values - values.mean(axis=1, keepdims=True)
    unit /= np.linalg.norm(unit, axis=1, keepdims=True)
    strips = [slice(i, i + CORRELATION_CHUNK) for i in range(0, len(unit), CORRELATION_CHUNK)]
    overall = np.concatenate([np.abs(unit[strip] @ unit.T).mean(axis=1) for strip in strips])
    place = np.argsort(np.argsort(overall.round(12), kind="stable"))
    beaten = [
        ((np.abs(unit[strip] @ unit.T) > limit) & (place < place[strip, None])).any(axis=1)
        for strip in strips
    ]
    return ~np.concatenate(beaten)


@kernel
def _rank_new(ordered: Floats, observed: Indices, columns: Indices, values: Floats) -> Floats:
    """Place new values among the training values."""
    ranks = np.zeros(values.shape)
    for place in range(len(columns)):
        column, count = ordered[columns[place]], observed[columns[place]]
        for row in range(values.shape[1] if count else 0):
            value = values[place, row]
            if not np.isnan(value):
                below = up_to = 0
                left = count
                while left > 1:
                    half = left // 2
                    below += half * (column[below + half] < value)
                    up_to += half * (column[up_to + half] <= value)
                    left -= half
                below += column[below] < value
                up_to += column[up_to] <= value
                ranks[place, row] = rank(below, up_to, count)
    return ranks


@kernel
def _medians_and_correlations(
    x: Floats, order: NDArray[np.int32], chosen: NDArray[np.uint8], centred: Floats
) -> tuple[Floats, Floats]:
    medians, r = np.zeros(len(x)), np.zeros(len(x))
    n = chosen.sum()
    spread = (centred * centred).sum()
    values, partners = np.empty(len(chosen)), np.empty(len(chosen))
    for column in range(len(x)):
        # Gather the chosen rows in ascending order, without a branch on `chosen`; NaN sorts last.
        seen = 0
        for row in order[column]:
            if np.isnan(x[column, row]):
                break
            values[seen], partners[seen] = x[column, row], centred[row]
            seen += chosen[row]
        if seen == 0:
            continue
        median = (values[(seen - 1) // 2] + values[seen // 2]) / 2
        # Measured from the median, a filled gap is 0 and adds to none of the sums.
        total = squares = products = 0.0
        for position in range(seen):
            deviation = values[position] - median
            total += deviation
            squares += deviation * deviation
            products += deviation * partners[position]
        scale = (squares - total * total / n) * spread
        medians[column] = median
        if scale > 0:
            r[column] = products / np.sqrt(scale)
    return medians, r
