"""Telling when new people's features are not on the scale that a model was fitted on."""

import warnings

import numpy as np
from numpy.typing import NDArray

from phonetrait.core.covariates import SURE_CODES
from phonetrait.core.dataset import Floats

_FEWEST_IN_STUDY, _FEWEST_NEW = 10, 5
_OTHER_UNIT = np.log(10)
_STANDARD_ERRORS = 5
_SHARE_OF_FEATURES = 0.01


def out_of_range(study: Floats, new: Floats) -> dict[int, int]:
    """Map each row of `new` that the study cannot speak for to a column that shows it."""
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore", RuntimeWarning)  # Columns with no value compare as False.
        if (column := _rescaled_column(study, new)) is not None:
            return dict.fromkeys(range(len(new)), column)
        return _far_rows(study, new)


def _far_rows(study: Floats, new: Floats) -> dict[int, int]:
    """Find who has many more far values than any of the study's people has beside the rest.

    One value is enough if it is a usual code for missing.
    """
    known = np.isfinite(study).sum(axis=0)
    usable = np.flatnonzero(known >= _FEWEST_IN_STUDY)
    study, known, columns = study[:, usable], known[usable], np.arange(len(usable))
    ordered = np.sort(study, axis=0)
    low, high = ordered[0], ordered[known - 1, columns]
    low_of_rest = np.where(study == low, ordered[1], low)
    high_of_rest = np.where(study == high, ordered[known - 2, columns], high)
    usual = _is_far(study, low_of_rest, high_of_rest).sum(axis=1).max()
    new = new[:, usable]
    far = _is_far(new, low, high)
    coded = np.isin(new, SURE_CODES) & (far | ((new < 0) & (low >= 0)))
    telling = coded | (far & (far.sum(axis=1, keepdims=True) > 2 * (usual + 1)))
    rows = np.flatnonzero(telling.any(axis=1))
    return {int(row): int(usable[telling[row].argmax()]) for row in rows}


def _is_far(values: Floats, low: Floats, high: Floats) -> NDArray[np.bool_]:
    """Outside the range by twice its width or, for positive values, that far below it in logs."""
    margin = 2 * (high - low)
    too_small = (values > 0) & (low > 0) & (values < low * (low / high) ** 2)
    return (margin > 0) & ((values > high + margin) | (values < low - margin) | too_small)


def _rescaled_column(study: Floats, new: Floats) -> int | None:
    """Compare typical sizes: heavy tails can hide another unit inside the study's range."""
    if len(new) < _FEWEST_NEW:
        return None
    ours, theirs = (np.log(np.where(x == 0, np.nan, np.abs(x))) for x in (study, new))
    n, k = np.isfinite(ours).sum(axis=0), np.isfinite(theirs).sum(axis=0)
    comparable = (n >= _FEWEST_IN_STUDY) & (k >= _FEWEST_NEW)
    shift = np.abs(np.nanmedian(theirs, axis=0) - np.nanmedian(ours, axis=0))
    error = np.nanstd(ours, axis=0) * np.sqrt(np.pi / 2 * (1 / n + 1 / k))
    rescaled = comparable & (shift > np.maximum(_OTHER_UNIT, _STANDARD_ERRORS * error))
    if rescaled.sum() <= _SHARE_OF_FEATURES * comparable.sum():
        return None
    return int(np.where(rescaled, shift, 0).argmax())
