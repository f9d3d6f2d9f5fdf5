"""Low, middle and high: the classes that scores fall into."""

import numpy as np

from phonetrait.core.dataset import Floats, Indices

TERTILES = ("low", "middle", "high")


def cut_points(scores: Floats) -> Floats:
    """Return the two linearly interpolated tertile cuts."""
    return np.quantile(scores, [1 / 3, 2 / 3])


def label(scores: Floats, reference: Floats) -> Indices:
    """Label scores 0, 1 or 2 by the cuts of `reference`. A score on a cut goes to the upper class.

    Tied scores therefore always share a class, even where rounding has set them a hair apart.
    """
    rounding = 1e-9 * np.ptp(reference)
    return np.searchsorted(cut_points(reference) - rounding, scores, side="right")
