"""Send rows down grown trees."""

import numpy as np

from phonetrait.core.dataset import Floats
from phonetrait.core.kernels import bare_kernel
from phonetrait.models.learners.forest.arrays import Integers, plain
from phonetrait.models.learners.forest.growing import Trees


def predict(trees: Trees, x: Floats, node_size: int = 0) -> Floats:
    """Average the trees, read as if nodes of at most `node_size` draws had not been split."""
    total, (at, moving) = np.zeros(len(x)), np.empty((2, len(x)), np.uintp)
    _add_predictions(trees.nodes, trees.roots, plain(x), node_size, at, moving, total)
    return total / len(trees.roots)


def changes(trees: Trees, x: Floats, others: Floats) -> Floats:
    """Return how each prediction changes when one column at a time takes its value in `others`.

    `others` and the result are versions × rows × columns.
    """
    total = np.zeros(others.shape)
    seen = np.full((len(others), x.shape[1]), -1)
    _add_changes(trees.nodes, trees.roots, plain(x), plain(others), seen, total)
    total /= len(trees.roots)
    return total


@bare_kernel
def _add_predictions(
    nodes: Integers,
    roots: Integers,
    x: Floats,
    node_size: int,
    at: Integers,
    moving: Integers,
    total: Floats,
) -> None:
    """Move all rows down one level at a time, so that no step waits for the one before it."""
    for root in roots:
        for row in range(len(x)):
            at[row], moving[row] = root, row
        count = len(x) if nodes[root]["column"] >= 0 and nodes[root]["size"] > node_size else 0
        while count:
            still = 0
            for place in range(count):
                row = moving[place]
                node = nodes[at[row]]
                at[row] += np.uintp(node["left"] + (x[row, node["column"]] > node["threshold"]))
                child = nodes[at[row]]
                moving[np.uintp(still)] = row
                still += (child["column"] >= 0) & (child["size"] > node_size)
            count = still
        for row in range(len(x)):
            total[row] += nodes[at[row]]["mean"]


@bare_kernel
def _leaf_mean(nodes: Integers, at: int, x: Floats, row: int, swapped: int, other: float) -> float:
    """Descend from node `at`, with `other` in place of the row's value in column `swapped`."""
    while nodes[at]["column"] >= 0:
        column = nodes[at]["column"]
        value = other if column == swapped else x[row, np.uintp(column)]
        at += nodes[at]["left"] + (value > nodes[at]["threshold"])
    return float(nodes[at]["mean"])


@bare_kernel
def _add_changes(
    nodes: Integers, roots: Integers, x: Floats, others: Floats, seen: Integers, total: Floats
) -> None:
    """Follow each row's own path, leaving it only where a replaced value first turns otherwise.

    A column that is not on the path cannot change the prediction, so it costs nothing.
    """
    for row in range(len(x)):
        for tree, root in enumerate(roots):
            visit = row * len(roots) + tree
            own = _leaf_mean(nodes, root, x, row, -1, 0.0)
            at = root
            while nodes[at]["column"] >= 0:
                column, threshold = nodes[at]["column"], nodes[at]["threshold"]
                right = x[row, column] > threshold
                left = at + nodes[at]["left"]
                for version in range(len(others)):
                    other = others[version, row, column]
                    if (other > threshold) != right and seen[version, column] != visit:
                        seen[version, column] = visit
                        moved = _leaf_mean(nodes, left + 1 - right, x, row, column, other)
                        total[version, row, column] += moved - own
                at = left + right
