"""Coordinate descent for glmnet's objective, on many targets and mixings side by side.

Each problem minimises RSS/(2n) + penalty * (mixing * |b|_1 + (1 - mixing) * |b|^2 / (2 * sd(y)))
over standardised features. It descends on the Gram matrix of the few features that can be active,
and one matrix product then checks all other features for all problems.
"""

import numpy as np

from phonetrait.core.dataset import Floats, Indices
from phonetrait.core.kernels import kernel

TOLERANCE = 1e-7
"""glmnet's: stop when no squared step exceeds this share of the target's variance."""

MAX_SWEEPS = 100_000
MAX_SHARED_GRAM = 2500
"""With more features, parts of the Gram matrix are computed as needed: the whole is too large."""


class Standardised:
    """Features scaled to mean 0 and variance 1, one row each; constant ones are all zero."""

    def __init__(self, x: Floats) -> None:
        self.mean = x.mean(axis=0)
        self.sd = np.where(np.ptp(x, axis=0) > 0, x.std(axis=0), np.inf)
        self.values = np.ascontiguousarray(self.apply(x).T)
        shared = x.shape[1] <= MAX_SHARED_GRAM
        self._gram = self.values @ self.values.T / len(x) if shared else None

    def apply(self, x: Floats) -> Floats:
        """Scale other rows in the same way."""
        return np.asarray((x - self.mean) / self.sd)

    def gram(self, features: Indices) -> Floats:
        """Return the correlations among some features."""
        if self._gram is not None:
            return _gather(self._gram, features)
        chosen = self.values[features]
        return np.asarray(chosen @ chosen.T / chosen.shape[1])


class Paths:
    """Problems that move down their own penalties, each starting from its last solution."""

    def __init__(self, x: Standardised, y: Floats, mixings: Floats) -> None:
        """Start at zero, with one problem for each column of `y` and entry of `mixings`."""
        self.x, self.mixings = x, mixings
        self.intercept, self._sd = y.mean(axis=0), y.std(axis=0)
        self._residuals = np.ascontiguousarray((y - self.intercept).T)
        self._gradient = self._residuals @ x.values.T / len(y)
        self._lasso = np.abs(self._gradient).max(axis=1)
        self.coefficients = np.zeros(self._gradient.shape)
        self.largest_penalty = self._lasso / np.maximum(mixings, 0.001)

    def unexplained(self) -> Floats:
        """Return each problem's share of training variance that is left."""
        return np.asarray(self._residuals.var(axis=1) / np.where(self._sd > 0, self._sd**2, 1))

    def advance(self, problems: Indices, penalties: Floats, tolerance: float = TOLERANCE) -> None:
        """Solve some problems at new penalties; `penalties` has an entry for every problem."""
        lasso = penalties * self.mixings
        ridge = (penalties - lasso) / np.where(self._sd > 0, self._sd, 1)
        # Tibshirani's strong rule guesses who can enter; the loop below corrects its misses.
        bar = np.clip(2 * lasso - self._lasso, lasso / 2, lasso)[problems, None]
        working = (self.coefficients[problems] != 0) | (np.abs(self._gradient[problems]) > bar)
        self._lasso[problems] = lasso[problems]
        while len(problems):
            for problem, chosen in zip(problems, working, strict=True):
                features = chosen.nonzero()[0]
                before = self.coefficients[problem][features]
                after = _descend(
                    self.x.gram(features),
                    self._gradient[problem][features],
                    before,
                    lasso[problem],
                    ridge[problem],
                    tolerance * self._sd[problem] ** 2,
                )
                self.coefficients[problem][features] = after
                _subtract(self._residuals[problem], self.x.values, features, after - before)
            gradient = self._residuals[problems] @ self.x.values.T / self._residuals.shape[1]
            self._gradient[problems] = gradient
            missed = (np.abs(gradient) > lasso[problems, None]) & ~working
            again = missed.any(axis=1)
            problems, working = problems[again], (working | missed)[again]


@kernel
def _descend(
    gram: Floats, gradient: Floats, start: Floats, lasso: float, ridge: float, tolerance: float
) -> Floats:
    """Sweep until still. `gradient` stays each feature's covariance with the residual."""
    coefficients = start.copy()
    for _ in range(MAX_SWEEPS):
        largest = 0.0
        for feature in range(len(start)):
            free = gradient[feature] + coefficients[feature]
            shrunk = np.sign(free) * max(abs(free) - lasso, 0.0) / (1 + ridge)
            step = shrunk - coefficients[feature]
            if step != 0:
                coefficients[feature] = shrunk
                largest = max(largest, step * step)
                row = gram[feature]
                for other in range(len(row)):
                    gradient[other] -= step * row[other]
        if largest <= tolerance:
            break
    return coefficients


@kernel
def _subtract(residuals: Floats, values: Floats, features: Indices, steps: Floats) -> None:
    for place in range(len(features)):
        row, step = values[features[place]], steps[place]
        if step != 0:
            for person in range(len(row)):
                residuals[person] -= step * row[person]


@kernel
def _gather(gram: Floats, features: Indices) -> Floats:
    part = np.empty((len(features), len(features)))
    for i in range(len(features)):
        row = gram[features[i]]
        for j in range(i + 1):
            part[i, j] = part[j, i] = row[features[j]]
    return part
