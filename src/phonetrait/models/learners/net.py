"""The elastic net, with mixing and penalty chosen by inner cross-validation."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from phonetrait.core.dataset import Floats, Indices
from phonetrait.models.learners.descent import Paths, Standardised
from phonetrait.models.learners.protocol import Linear
from phonetrait.models.preparation import View
from phonetrait.models.settings import NetSettings
from phonetrait.models.training import TrainingSet

# A path ends once its validation error has been past its best for a twentieth of the path and
# is this much above it, or once the training rows are fitted perfectly.
CLEAR_RISE = 1.01
PATIENCE = 0.05
PERFECT_FIT = 0.001

TARGETS_AT_ONCE = 50


@dataclass(frozen=True)
class Net:
    """glmnet's path of penalties for each mixing; the lowest inner squared error wins."""

    settings: NetSettings = field(default_factory=NetSettings)

    def fit(self, train: TrainingSet, y: Floats, seeds: Sequence[int] = ()) -> Linear:
        """Fit every column of `y`."""
        view: View = "ranks" if self.settings.ranks else "scaled"
        coefficients, intercept = np.zeros((len(train.blocks), y.shape[1])), y.mean(axis=0)
        if len(train.columns):
            x = train.cached(
                ("net", view), lambda: Standardised(train.rows.view(view, train.columns))
            )
            for start in range(0, y.shape[1], TARGETS_AT_ONCE):
                batch = slice(start, start + TARGETS_AT_ONCE)
                fitted = self._fit_tuned(train, view, x, y[:, batch])
                coefficients[train.columns, batch] = (fitted / x.sd).T
            intercept -= x.mean @ coefficients[train.columns]
        return Linear(view, coefficients, intercept)

    def _fit_tuned(self, train: TrainingSet, view: View, x: Standardised, y: Floats) -> Floats:
        targets, choices = y.shape[1], len(self.settings.mixings)
        paths = Paths(x, y.repeat(choices, axis=1), np.tile(self.settings.mixings, targets))
        depth = 0.01 if len(y) < len(train.columns) else 0.0001
        penalties = np.outer(np.geomspace(1, depth, self.settings.penalties), paths.largest_penalty)
        errors = self._validate(train, view, y.repeat(choices, axis=1), paths.mixings, penalties)
        by_target = errors.reshape(-1, targets, choices).transpose(1, 0, 2).reshape(targets, -1)
        steps, choice = np.divmod(by_target.argmin(axis=1), choices)
        chosen = np.arange(targets) * choices + choice
        for step in range(1, steps.max() + 1):
            paths.advance(chosen[steps >= step], penalties[step])
        return np.asarray(paths.coefficients[chosen])

    def _validate(
        self, train: TrainingSet, view: View, y: Floats, mixings: Floats, penalties: Floats
    ) -> Floats:
        """Return the inner squared error by penalty and problem; infinite past a path's end."""
        inner = train.cached(("inner net", view, self.settings), lambda: self._split(train, view))
        paths = [Paths(x, y[rows], mixings) for x, rows, _, _ in inner]
        errors = np.full(penalties.shape, np.inf)
        alive = np.flatnonzero(penalties[0] > 0)
        for step, penalty in enumerate(penalties):
            errors[step, alive] = 0
            for path, (_, _, held_out, rows) in zip(paths, inner, strict=True):
                path.advance(alive, penalty)
                predicted = held_out @ path.coefficients[alive].T + path.intercept[alive]
                errors[step, alive] += ((y[rows][:, alive] - predicted) ** 2).sum(axis=0)
            past_best = step - errors.argmin(axis=0) >= PATIENCE * len(penalties)
            turned = past_best & (errors[step] > CLEAR_RISE * errors.min(axis=0))
            perfect = np.max([path.unexplained() for path in paths], axis=0) < PERFECT_FIT
            alive = alive[~(turned | perfect)[alive]]
            if not len(alive):
                break
        return errors

    def _split(
        self, train: TrainingSet, view: View
    ) -> list[tuple[Standardised, Indices, Floats, Indices]]:
        """Return each inner fold's training features and rows, then its held-out ones."""
        values, inner = train.rows.view(view, train.columns), []
        for fold in train.inner_folds(self.settings.inner_folds):
            x = Standardised(values[fold.train])
            inner.append((x, fold.train, x.apply(values[fold.test]), fold.test))
        return inner
