"""Ridge on many subsets of one fold's blocks of features.

The blocks' Gram matrices add up, so after one pass over the features a fit costs the same however
many it has. Those fits are in single precision, which moves a prediction by about a millionth.
"""

from collections.abc import Collection

import numpy as np

from phonetrait.core.dataset import Floats
from phonetrait.core.kernels import kernel
from phonetrait.core.lapack import Singles, Tridiagonal, eigenpairs
from phonetrait.models.learners.ridge import Components, Ridge, Spectrum, posterior_of, ratios_for
from phonetrait.models.training import PreparedRows, TrainingSet


class BlockRidge:
    """Fits the training rows on any of their blocks, and predicts the same test rows."""

    def __init__(self, train: TrainingSet, test: PreparedRows) -> None:
        self._columns = {block: train.block_columns([block]) for block in train.used_blocks()}
        # A copy, so that a training set can keep this without a cycle that would delay freeing it.
        self._train, self._test = train.subset(self._columns), test
        self._products: dict[int, Singles] = {}

    def predict(self, blocks: Collection[int], y: Floats) -> Floats:
        """Return what `Ridge` predicts from these blocks. It needs no eigenvectors."""
        if not self._is_wide(blocks):
            return Ridge().fit_predict(self._train.subset(blocks), y, self._test)
        gram, cross = self._summed(blocks)
        freedom, mean = len(y) - 1, y.mean(axis=0)
        ratios = ratios_for(gram.trace(dtype=np.float64), freedom)[:, 0]
        form, spread = Tridiagonal(gram), np.linalg.norm(y - mean, axis=0)
        scores = form.rotated(((y - mean) / np.where(spread > 0, spread, 1)).T)
        pivots, multipliers = _factorise(form.diagonal, form.beside, ratios)
        unexplained = np.where(spread > 0, _quadratic_forms(pivots, multipliers, scores).T, 1)
        posterior, _ = posterior_of(np.log(pivots).sum(axis=0), np.log(unexplained), freedom)
        dual = _mixed_solutions(pivots, multipliers, scores, posterior.T * ratios)
        return np.asarray(cross @ form.rotated(dual, back=True).T * spread + mean)

    def components(self, blocks: Collection[int]) -> tuple[Components, Floats]:
        """Return the blocks' components, and what turns dual coefficients into predictions."""
        if not self._is_wide(blocks):
            spectrum = Spectrum(self._train.subset(blocks))
            return spectrum, spectrum.reach(self._test)
        gram, cross = self._summed(blocks)
        values, vectors = eigenpairs(gram)
        first = np.searchsorted(values, 1e-6 * values[-1], side="right")
        found = Components(values[first:].astype(np.float64), vectors[:, first:].astype(np.float64))
        return found, np.asarray(cross @ vectors[:, first:], np.float64)

    def _is_wide(self, blocks: Collection[int]) -> bool:
        """With far fewer features than rows, the features' own matrix is the quicker."""
        features = sum(len(self._columns.get(block, ())) for block in blocks)
        return features >= 0.4 * len(self._train) and not self._train.repeated

    def _summed(self, blocks: Collection[int]) -> tuple[Singles, Singles]:
        """Return the training rows' inner products with each other, and with the test rows."""
        first, *others = (self._products_in(b) for b in sorted(self._columns.keys() & blocks))
        total = first.copy()
        for products in others:
            total += products
        return total[: len(self._train)], total[len(self._train) :]

    def _products_in(self, block: int) -> Singles:
        if block not in self._products:
            train, test = (
                rows.view("ranks", self._columns[block]).astype(np.float32)
                for rows in (self._train.rows, self._test)
            )
            self._products[block] = np.vstack([train @ train.T, test @ train.T])
        return self._products[block]


@kernel
def _factorise(diagonal: Singles, beside: Singles, ratios: Floats) -> tuple[Floats, Floats]:
    """Write I + ratio T as L D L', for each ratio: one row a step, of D and of L's lower band."""
    pivots, multipliers = (
        np.empty((len(diagonal), len(ratios))),
        np.zeros((len(diagonal), len(ratios))),
    )
    pivots[0] = 1 + ratios * diagonal[0]
    for row in range(1, len(diagonal)):
        for k, ratio in enumerate(ratios):
            link = ratio * beside[row - 1]
            multipliers[row, k] = link / pivots[row - 1, k]
            # T has no negative eigenvalue, so only rounding can take a pivot below 1.
            pivots[row, k] = max(1 + ratio * diagonal[row] - multipliers[row, k] * link, 1)
    return pivots, multipliers


@kernel
def _forward(multipliers: Floats, score: Singles) -> Floats:
    """Solve L u = score, for each ratio."""
    solved = np.empty(multipliers.shape)
    solved[0] = score[0]
    for row in range(1, len(solved)):
        for k in range(len(solved[row])):
            solved[row, k] = score[row] - multipliers[row, k] * solved[row - 1, k]
    return solved


@kernel
def _quadratic_forms(pivots: Floats, multipliers: Floats, scores: Singles) -> Floats:
    """Return z'(I + ratio T)⁻¹z, as targets x ratios."""
    forms = np.empty((len(scores), pivots.shape[1]))
    for target, score in enumerate(scores):
        forms[target] = (_forward(multipliers, score) ** 2 / pivots).sum(axis=0)
    return forms


@kernel
def _mixed_solutions(
    pivots: Floats, multipliers: Floats, scores: Singles, weights: Floats
) -> Floats:
    """Return each target's (I + ratio T)⁻¹z, summed over the ratios with its `weights`."""
    mixed = np.empty(scores.shape)
    for target, score in enumerate(scores):
        solved = _forward(multipliers, score) / pivots * weights[target]
        for row in range(len(solved) - 2, -1, -1):
            for k in range(solved.shape[1]):
                solved[row, k] -= multipliers[row + 1, k] * solved[row + 1, k]
        mixed[target] = solved.sum(axis=1)
    return mixed
