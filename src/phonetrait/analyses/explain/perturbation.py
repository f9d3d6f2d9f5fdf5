"""Predict with some of a person's values taken from elsewhere, as cheaply as each model allows."""

from collections.abc import Sequence
from typing import cast

import numpy as np

from phonetrait.core.dataset import Floats, Indices
from phonetrait.core.yes_no import as_probability
from phonetrait.models.learners.blend import Weighted
from phonetrait.models.learners.forest.learner import FittedForest
from phonetrait.models.learners.own import FittedOwn
from phonetrait.models.learners.protocol import Fitted, Linear, Probability
from phonetrait.models.training import PreparedRows


def changes(
    fitted: Fitted, rows: PreparedRows, others: Sequence[PreparedRows], output: int
) -> Floats:
    """Return others × people × columns: the effect of taking one column at a time from `others`."""
    if isinstance(fitted, Weighted):
        return np.asarray(sum(w * changes(part, rows, others, output) for w, part in fitted.parts))
    if isinstance(fitted, Probability):
        before, y = fitted.model.predict(rows)[:, [output]], fitted.trained_on[:, [output]]
        after = before + changes(fitted.model, rows, others, output)
        return as_probability(after, y) - as_probability(before, y)
    if isinstance(fitted, Linear):
        steps = np.stack([other.view(fitted.view).T for other in others])
        steps -= rows.view(fitted.view).T
        steps *= fitted.coefficients[:, output, None]
        return steps.transpose(0, 2, 1)
    return cast("FittedForest | FittedOwn", fitted).changes(rows, others, output)


def predict_mixed(fitted: Fitted, rows: PreparedRows, blocks: Indices, orders: Indices) -> Floats:
    """Predict with each block's values taken from the people in `orders[..., block, :]`."""
    if isinstance(fitted, Weighted):
        return np.asarray(
            sum(w * predict_mixed(part, rows, blocks, orders) for w, part in fitted.parts)
        )
    if isinstance(fitted, Probability):
        return as_probability(predict_mixed(fitted.model, rows, blocks, orders), fitted.trained_on)
    columns = [np.flatnonzero(blocks == block) for block in range(orders.shape[-2])]
    if isinstance(fitted, Linear):
        # Blocks' contributions add up, so it is enough to shuffle those.
        parts = [rows.view(fitted.view, own) @ fitted.coefficients[own] for own in columns]
        moved = (part[orders[..., block, :]] for block, part in enumerate(parts))
        return np.asarray(sum(moved) + fitted.intercept)
    plans = orders.reshape(-1, *orders.shape[-2:])
    predicted = [fitted.predict(_mixed(rows, columns, plan)) for plan in plans]
    return np.reshape(predicted, (*orders.shape[:-2], len(rows), -1))


def _mixed(rows: PreparedRows, columns: Sequence[Indices], orders: Indices) -> PreparedRows:
    for order in np.unique(orders, axis=0):
        if (order != np.arange(len(rows))).any():
            blocks = np.flatnonzero((orders == order).all(axis=1)).tolist()
            rows = rows.shuffled(np.concatenate([columns[block] for block in blocks]), order)
    return rows
