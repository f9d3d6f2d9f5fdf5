"""Ridge on many subsets of one fold's blocks of features.

The blocks' Gram matrices add up, so after one pass over the features a fit costs the same however
many it has. Those fits are in single precision, which moves a prediction by about a millionth.
"""

from collections.abc import Collection

import numpy as np

from phonetrait.core.dataset import Floats
from phonetrait.core.kernels import kernel, summing_kernel
from phonetrait.core.tridiagonal import Singles, Tridiagonal
from phonetrait.models.learners.leave_one_out import left_out_residuals
from phonetrait.models.learners.ridge import Ridge, Spectrum, posterior_of, ratios_for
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
        return _Fit(gram, y).predict(cross)

    def left_out(self, blocks: Collection[int], y: Floats) -> tuple[Floats, Floats]:
        """Return the training rows' `left_out_residuals`, and the predictions of the test rows."""
        groups = self._train.groups
        groups = groups if groups is not None and np.ptp(groups) else None
        if groups is None and self._is_wide(blocks):
            gram, cross = self._summed(blocks)
            fit = _Fit(gram, y)
            return fit.left_out_residuals(), fit.predict(cross)
        spectrum, mean = Spectrum(self._train.subset(blocks)), y.mean(axis=0)
        dual = spectrum.solve(y - mean)[0]
        predicted = spectrum.reach(self._test) @ dual + mean
        return left_out_residuals(spectrum, y - mean, dual, groups), predicted

    def _is_wide(self, blocks: Collection[int]) -> bool:
        """With far fewer features than rows, the features' own matrix is the quicker."""
        features = sum(len(self._columns.get(block, ())) for block in blocks)
        return features >= 0.4 * len(self._train) and not self._train.repeated

    def _summed(self, blocks: Collection[int]) -> tuple[Singles, Singles]:
        """Return the training rows' inner products with each other, and with the test rows."""
        first, *others = (self._products_in(b) for b in sorted(self._columns.keys() & blocks))
        total = first + others.pop(0) if others else first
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


class _Fit:
    """Ridge on a Gram matrix K = Q T Q'. Each penalty has its ratio, and I + ratio T = L D L'."""

    def __init__(self, gram: Singles, y: Floats) -> None:
        freedom, self._mean = len(y) - 1, y.mean(axis=0)
        self._ratios = ratios_for(gram.trace(dtype=np.float64), freedom)[:, 0]
        self._form, self._spread = Tridiagonal(gram), np.linalg.norm(y - self._mean, axis=0)
        varies = self._spread > 0
        self._scores = self._form.rotated(((y - self._mean) / np.where(varies, self._spread, 1)).T)
        self._factors = np.zeros((2, len(y), len(self._ratios)))
        determinants = _factorise(
            self._form.diagonal, self._form.beside, self._ratios, self._factors
        )
        unexplained = np.where(varies, _quadratic_forms(self._factors, self._scores).T, 1)
        self._posterior = posterior_of(determinants, np.log(unexplained), freedom)[0].T.copy()

    def predict(self, cross: Singles) -> Floats:
        """Predict the rows that have these inner products with the training rows."""
        dual = self._solved(self._posterior * self._ratios)
        return np.asarray(cross @ dual * self._spread + self._mean)

    def left_out_residuals(self) -> Floats:
        """Divide each residual by one less its leverage."""
        people = len(self._form.diagonal)
        axes = self._form.rotated(np.eye(people, dtype=np.float32), back=True)
        # Centring takes out the intercept's leverage. Subtracting it later would lose all digits.
        axes -= axes.mean(axis=1, keepdims=True)
        room = np.zeros((len(self._ratios), people), np.float32)
        _inverse_diagonals(self._factors, axes, room.copy(), room)
        return np.asarray(self._solved(self._posterior) * self._spread / (self._posterior @ room).T)

    def _solved(self, weights: Floats) -> Singles:
        mixed = _mixed_solutions(self._factors, self._scores, weights)
        return self._form.rotated(mixed, back=True).T


@kernel
def _factorise(diagonal: Singles, beside: Singles, ratios: Floats, factors: Floats) -> Floats:
    """Fill in D⁻¹ and L's lower band, one row a step, and return the log determinants."""
    inverse, band = factors[0], factors[1]
    determinants, products = np.zeros(len(ratios)), np.ones(len(ratios))
    for row in range(len(diagonal)):
        before, link = max(row - 1, 0), beside[row - 1] if row else 0
        for k in range(len(ratios)):
            band[row, k] = ratios[k] * link * inverse[before, k]
            # T has no negative eigenvalue, so only rounding can take a pivot below 1.
            pivot = max(1 + ratios[k] * (diagonal[row] - band[row, k] * link), 1)
            inverse[row, k] = 1 / pivot
            products[k] *= pivot
        if row % 16 == 0:  # Before the products can overflow.
            determinants += np.log(products)
            products[:] = 1
    return determinants + np.log(products)


@summing_kernel
def _forward(band: Floats, score: Singles, solved: Floats) -> None:
    """Solve L u = score, for each ratio."""
    solved[0] = score[0]
    for row in range(1, len(solved)):
        here, before, multipliers, own = solved[row], solved[row - 1], band[row], score[row]
        for k in range(len(here)):
            here[k] = own - multipliers[k] * before[k]


@kernel
def _quadratic_forms(factors: Floats, scores: Singles) -> Floats:
    """Return z'(I + ratio T)⁻¹z, as targets x ratios."""
    inverse, solved = factors[0], np.empty_like(factors[0])
    forms = np.zeros((len(scores), inverse.shape[1]))
    for target in range(len(scores)):
        _forward(factors[1], scores[target], solved)
        for row in range(len(solved)):
            for k in range(solved.shape[1]):
                forms[target, k] += solved[row, k] ** 2 * inverse[row, k]
    return forms


@kernel
def _mixed_solutions(factors: Floats, scores: Singles, weights: Floats) -> Floats:
    """Return each target's (I + ratio T)⁻¹z, summed over the ratios with its `weights`."""
    inverse, band, solved = factors[0], factors[1], np.empty_like(factors[0])
    mixed = np.empty(scores.shape)
    for target in range(len(scores)):
        _forward(band, scores[target], solved)
        owed = np.zeros(solved.shape[1])
        for row in range(len(solved) - 1, -1, -1):
            for k in range(len(owed)):
                solved[row, k] = solved[row, k] * inverse[row, k] - owed[k]
                owed[k] = band[row, k] * solved[row, k]
        mixed[target] = solved @ weights[target]
    return mixed


@summing_kernel
def _inverse_diagonals(factors: Floats, z: Singles, solved: Singles, diagonals: Singles) -> None:
    """Add the diagonal of Z'(I + ratio T)⁻¹Z to each ratio's row. `solved` starts at zero."""
    for row in range(len(z)):
        for k in range(len(solved)):
            inverse, band = np.float32(factors[0, row, k]), np.float32(factors[1, row, k])
            here, total, own = solved[k], diagonals[k], z[row]
            for person in range(len(own)):
                here[person] = value = own[person] - band * here[person]
                total[person] += value * value * inverse
