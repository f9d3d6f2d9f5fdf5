"""From answers to scale scores, their reliability, and the evidence that the key fits."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from phonetrait.core.dataset import Floats
from phonetrait.core.errors import InputError, listing
from phonetrait.core.statistics import UPPER_QUANTILE, pearson
from phonetrait.traits.instruments import Instrument
from phonetrait.traits.settings import UnsettledError

_FEWEST_TO_JUDGE = 8
_IF_RIGHT = "If all is right, pass --no-check-keying or set check_keying = false under [traits]."
_RELIABILITY = {"target": pl.String, "items": pl.Int64, "n": pl.Int64} | dict.fromkeys(
    ("alpha", "alpha_low", "alpha_high"), pl.Float64
)


def keyed(
    answers: Floats, instrument: Instrument, trait: str, scale: tuple[float, float]
) -> Floats:
    """Return a trait's items, each turned so that high means more of the trait."""
    items = instrument.scales[trait]
    raw = answers[:, [instrument.items.index(item) for item in items]]
    return np.where(list(items.values()), sum(scale) - raw, raw)


def mean_score(items: Floats, min_answered: float = 0.0) -> Floats:
    """Average the answered items of those who answered at least this share of them."""
    answered = np.count_nonzero(~np.isnan(items), axis=1)
    enough = (answered > 0) & (answered >= min_answered * items.shape[1] - 1e-9)
    return np.where(enough, np.nansum(items, axis=1) / np.maximum(answered, 1), np.nan)


def sum_score(items: Floats, min_answered: float) -> Floats:
    """Add up the items, with the person's own mean for each unanswered one, and no rounding."""
    mean = mean_score(items, min_answered)
    return np.asarray(np.nansum(items, axis=1) + mean * np.isnan(items).sum(axis=1))


def cronbach_alpha(items: Floats) -> float:
    """Compute alpha from pairwise covariances, as R's psych::alpha does; NaN if undefined."""
    known = (~np.isnan(items)).astype(np.float64)
    values, count = np.nan_to_num(items), items.shape[1]
    pairs, sums = known.T @ known, values.T @ known
    if count < 2 or pairs.min() < 3:
        return np.nan
    covariance = (values.T @ values - sums * sums.T / pairs) / (pairs - 1)
    if covariance.sum() < 1e-9:
        return np.nan
    return float(count / (count - 1) * (1 - np.trace(covariance) / covariance.sum()))


def reliability(items_of: Mapping[str, Floats]) -> pl.DataFrame:
    """Tabulate Cronbach's alpha with the 95% interval of Feldt, Woodruff and Salih (1987)."""
    from scipy.special import fdtri

    rows, ends = [], [UPPER_QUANTILE, 1 - UPPER_QUANTILE]
    for trait, items in items_of.items():
        n, count = int((~np.isnan(items)).any(axis=1).sum()), items.shape[1]
        alpha = cronbach_alpha(items)
        low, high = 1 - (1 - alpha) * fdtri(n - 1, (n - 1) * (count - 1), ends)
        rows.append((trait, count, n, alpha, float(low), float(high)))
    return pl.DataFrame(rows, schema=_RELIABILITY, orient="row").fill_nan(None)


def refuse_double_reversal(
    items_of: Mapping[str, Floats], instrument: Instrument, name: str, remedy: str, *, hinted: bool
) -> None:
    """Stop if the reversed items as a whole oppose their scales.

    Args:
        items_of: The keyed items of each domain.
        instrument: The key.
        name: The file's name, for the message.
        remedy: What to do, for the message.
        hinted: Whether the items' names suggest that they are recoded; less evidence will then do.
    """
    halves = []
    for trait, items in items_of.items():
        flags = np.array(list(instrument.scales[trait].values()))
        halves.append(_fisher_z(mean_score(items[:, flags]), mean_score(items[:, ~flags])))
    z, weight = np.array(halves).T
    pooled = (z @ weight) / max(weight.sum(), 1)
    # Yea-saying alone can push the halves slightly below zero, so significance is not enough.
    below, errors = (0, 1.645) if hinted else (-0.1, 2.5)
    if pooled < below and pooled * np.sqrt(weight.sum()) < -errors:
        raise UnsettledError(
            f"{name}: once scored, the reverse-keyed items run against the other items of their "
            f"scales (r = {np.tanh(pooled):.2f}). {remedy} {_IF_RIGHT}",
            "already_reversed",
        )


def refuse_opposed_items(
    items_of: Mapping[str, Floats], instrument: Instrument, columns: Mapping[str, str], name: str
) -> None:
    """Stop if any one item clearly opposes its scale; `columns` and `name` are for the message."""
    if opposed := opposed_items(items_of, instrument, below=-0.25, errors=4):
        raise InputError(
            f"{name}: once scored, {listing(columns[item] for item in opposed)} clearly ran "
            "against the rest of the scale. Check the instrument, the order of the items, and "
            f"whether only some were reversed. {_IF_RIGHT}"
        )


def opposed_items(
    items_of: Mapping[str, Floats], instrument: Instrument, *, below: float, errors: float
) -> list[str]:
    """List items whose item-rest Fisher z is below a bound and so many standard errors below 0."""
    opposed = []
    for trait, items in items_of.items():
        for position, item in enumerate(instrument.scales[trait]):
            z, weight = _fisher_z(items[:, position], mean_score(np.delete(items, position, 1)))
            if z < below and z * np.sqrt(weight) < -errors:
                opposed.append(item)
    return list(dict.fromkeys(opposed))


def varied_rows(answers: Floats) -> Floats:
    """Mask those who ticked one box throughout: they make any key look reversed."""
    varies = np.fmax.reduce(answers, axis=1) > np.fmin.reduce(answers, axis=1)
    return np.where(varies, 1.0, np.nan)[:, np.newaxis]


def _fisher_z(first: Floats, second: Floats) -> tuple[float, int]:
    """Return a correlation's Fisher z and its inverse variance, or zeros if it says nothing."""
    both = ~np.isnan(first + second)
    first, second = first[both], second[both]
    if len(first) < _FEWEST_TO_JUDGE or min(np.ptp(first), np.ptp(second)) < 1e-9:
        return 0.0, 0
    return float(np.arctanh(np.clip(pearson(first, second), -0.95, 0.95))), len(first) - 3
