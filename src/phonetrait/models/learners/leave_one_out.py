"""Ridge's errors on people or groups left out in turn, from one fit instead of one for each."""

import numpy as np

from phonetrait.core.dataset import Floats, Indices
from phonetrait.models.learners.ridge import Spectrum


def left_out_residuals(
    spectrum: Spectrum, centred: Floats, dual: Floats, groups: Indices | None
) -> Floats:
    """Return each person's residual had they, or their group, been left out of the fit.

    The intercept and coefficients are those of a refit. The ranks and the shrinkage of each
    component stay as the whole training set made them.
    """
    components, people = spectrum.components, len(centred)
    scores, kept = components.T @ centred, spectrum.variances[:, None] * dual
    shrinkage = np.divide(kept, scores, out=np.zeros_like(kept), where=scores != 0)
    residuals = centred - components @ kept
    if groups is None:
        return np.asarray(residuals / (1 - 1 / people - components**2 @ shrinkage))
    labels, sizes = np.unique(groups, return_inverse=True, return_counts=True)[1:]
    order = np.argsort(labels, kind="stable")
    for size in np.unique(sizes):
        members = order[sizes[labels[order]] == size].reshape(-1, size)
        intercept = np.full((*members.shape, 1), people**-0.5)
        for target, shares in enumerate(shrinkage.T):
            root = np.concatenate([intercept, components[members] * np.sqrt(shares)], axis=2)
            residuals[members, target] = _inflated(root, residuals[members, target, None])[..., 0]
    return np.asarray(residuals)


def _inflated(root: Floats, residuals: Floats) -> Floats:
    """Solve (I − root root') x = residuals for each group, on the shorter side of `root`."""
    (size, rank), flipped = root.shape[1:], root.swapaxes(1, 2)
    if size <= rank:
        return np.asarray(np.linalg.solve(np.eye(size) - root @ flipped, residuals))
    inner = np.linalg.solve(np.eye(rank) - flipped @ root, flipped @ residuals)
    return np.asarray(residuals + root @ inner)
