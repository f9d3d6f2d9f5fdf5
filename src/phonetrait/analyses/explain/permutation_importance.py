"""Shuffle features and classes among a fold's held-out people, and record what that costs.

Losses are squared errors over the target's variance, so an importance is a drop in R².
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from phonetrait.analyses.explain.classes import FeatureClasses
from phonetrait.analyses.explain.perturbation import changes, predict_mixed
from phonetrait.analyses.explain.resampling import Refit
from phonetrait.core.dataset import Floats, Indices
from phonetrait.core.seeds import rng_for
from phonetrait.core.work import Tables, gather
from phonetrait.models.design import CohortFold
from phonetrait.models.folds import Resampler
from phonetrait.models.learners.protocol import Fitted, Linear
from phonetrait.models.training import PreparedRows

FEWEST_HELD_OUT = 3
"""Each person needs two others to take values from."""


@dataclass(frozen=True)
class PermutationImportance:
    """What all folds of one model's importance share."""

    refit: Refit
    classes: FeatureClasses
    shuffles: int

    def donors(self, split: CohortFold) -> Indices:
        """Return shuffles × 3 × people: each person, a first donor, and a different second one.

        Nobody is their own donor, which would dilute importances most in small folds. Nor is a
        member of their group, if the fold has room to avoid it.
        """
        rng = rng_for(self.refit.design.seed, "shuffles", split.repeat, split.fold)
        donors = np.empty((self.shuffles, 3, len(split.test)), np.intp)
        groups = Resampler(split.test, self.refit.design.groups).own_groups
        largest = 1 if groups is None else int(np.bincount(groups).max())
        for shuffle in donors:
            circle, stride = rng.permutation(len(split.test)), 1
            if groups is not None and FEWEST_HELD_OUT * largest <= len(circle):
                # With each group seated together, a stride of the largest always leaves it.
                seats = rng.permutation(groups.max() + 1)[groups[circle]]
                circle, stride = circle[np.argsort(seats, kind="stable")], largest
            shuffle[:, circle] = [np.roll(circle, step * stride) for step in range(3)]
        return donors


def shuffle_fold(job: PermutationImportance, split: CohortFold) -> Tables:
    """Return `features`, one column a target, and each person's losses to `classes`."""
    design = job.refit.design
    fold, donors = design.prepare(split), job.donors(split)
    features, by_person = {}, []
    for fitted, columns, places in job.refit.fits(
        fold.train, split.targets, fold.y_train, fold.seeds
    ):
        targets, y = split.targets[places], fold.y_test[:, places]
        errors, variances = fitted.predict(fold.test)[:, columns] - y, job.refit.variances(targets)
        rises = _rises(fitted, columns, fold.test, errors, donors[:, 1])
        for target, rise, variance in zip(targets, rises, variances, strict=True):
            features[str(target)] = (rise / variance).astype(np.float32)
        if job.classes.names:
            losses = class_losses(job, fitted, columns, fold.test, y, donors)
            by_person.append({"classes": _by_person(losses / variances, targets, split.test)})
    return {"features": pl.DataFrame(features), **gather(by_person)}


def _rises(
    fitted: Fitted, outputs: Indices, rows: PreparedRows, errors: Floats, orders: Indices
) -> Iterator[Floats]:
    """Average (error + change)² - error² over shuffles and people, for each output and column."""
    if isinstance(fitted, Linear) and len(rows) < len(fitted.coefficients):
        # A change is a coefficient times a difference of two rows, so all outputs share the sums.
        x, slopes = rows.view(fitted.view), fitted.coefficients[:, outputs].T
        steps = np.eye(len(x))[orders] - np.eye(len(x))
        squares = np.einsum("pc,pc->c", x, np.tensordot(steps, steps, ((0, 1), (0, 1))) @ x)
        yield from slopes * (slopes * squares + 2 * errors.T @ steps.sum(axis=0) @ x) / orders.size
        return
    everything = np.arange(len(rows.preparation.usable))
    others = [rows.shuffled(everything, order) for order in orders]
    for output, own in zip(outputs, errors.T, strict=True):
        moves = changes(fitted, rows, others, output)
        yield (np.einsum("spc,spc->c", moves, moves) + 2 * (own @ moves).sum(axis=0)) / orders.size


def class_losses(
    job: PermutationImportance,
    fitted: Fitted,
    columns: Indices,
    rows: PreparedRows,
    y: Floats,
    donors: Indices,
) -> Floats:
    """Return 3 × classes × people × targets: unique, combined and total importance.

    Combined is the loss from shuffling the class. Unique is the same with all other classes
    already shuffled, from another donor: were it the same donor, a class would be credited for
    merely correlating with the rest. Total is the loss from shuffling everything together.
    """
    blocks = np.arange(len(job.classes.block_sizes))
    member = np.array([np.isin(blocks, list(own)) for own in job.classes.blocks.values()])
    sources = [np.where(member, inside, outside) for inside, outside in ((1, 0), (0, 1), (2, 1))]
    plans = np.vstack([*sources, np.ones_like(blocks)])
    mixed = predict_mixed(fitted, rows, job.refit.design.blocks, donors[:, plans])
    losses = ((mixed[..., columns] - y) ** 2).mean(axis=0)
    shuffled, alone, neither = np.split(losses[:-1], 3)
    intact = (fitted.predict(rows)[:, columns] - y) ** 2
    total = np.broadcast_to(losses[-1] - intact, alone.shape)
    return np.stack([neither - alone, shuffled - intact, total])


def _by_person(losses: Floats, targets: Indices, people: Indices) -> pl.DataFrame:
    place, person, target = np.indices(losses.shape[1:], np.int32).reshape(3, -1)
    unique, combined, total = losses.reshape(3, -1).astype(np.float32)
    return pl.DataFrame(
        {
            "target": targets[target].astype(np.int32),
            "class": place.astype(np.int16),
            "person": people[person].astype(np.int32),
            "unique": unique,
            "combined": combined,
            "total": total,
        }
    )
