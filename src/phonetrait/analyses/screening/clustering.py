"""Columns that repeat in many small groups, such as households, whose members score alike."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import fdtrc

from phonetrait.core.dataset import Floats, Indices, cohorts_of
from phonetrait.core.people import natural_order
from phonetrait.core.seeds import rng_for
from phonetrait.core.statistics import centred_ranks
from phonetrait.core.tables.numbers import without_missing

LEVEL = 0.004
"""The accepted chance of a false stop, over all columns and targets."""

FEWEST_VALUES = 10
FEWEST_GROUPS = 5
_SHUFFLED_CELLS = 100_000_000
_DECIMAL = r"^[-+−]?[0-9]*[.,][0-9]*[1-9]"


@dataclass(frozen=True)
class Clustering:
    """A column by which the targets cluster."""

    column: str
    target: int
    """The one that clusters most."""

    groups: int
    people: int
    correlation: float
    """The intraclass correlation of that target's ranks."""

    p: float


def find_clustering(columns: Iterable[pl.Series], y: Floats) -> list[Clustering]:
    """Test every column that has many small groups; the clearest comes first."""
    candidates = [(c.name, labels) for c in columns if (labels := small_groups(c)) is not None]
    cohorts = cohorts_of(y)
    tests = len(candidates) * sum(len(targets) + (len(targets) > 1) for targets in cohorts)
    ranks, found = centred_ranks(y), []
    for name, labels in candidates:
        for targets in cohorts:
            rows = _in_groups(np.where(np.isnan(y[:, targets[0]]), -1, labels))
            sizes = np.unique(labels[rows], return_counts=True)[1]
            if len(sizes) < FEWEST_GROUPS:
                continue
            if result := _test(ranks[:, targets][rows], sizes, LEVEL / tests):
                place, correlation, p = result
                found.append(
                    Clustering(name, int(targets[place]), len(sizes), len(rows), correlation, p)
                )
                break
    return sorted(found, key=lambda clustering: clustering.p)


def small_groups(column: pl.Series) -> Indices | None:
    """Number a column's values in their order, with -1 for no group; None if it is no grouping.

    A group is small if it has no more members than the column has values. A commonest value that is
    larger is no group, like "none" for those who live alone. Decimals are measurements.
    """
    if column.dtype.is_temporal():
        column = column.to_physical()
    if not column.dtype.is_numeric():
        if column.dtype not in (pl.String, pl.Categorical, pl.Enum):
            return None
        text = without_missing(column.cast(pl.String).str.strip_chars().str.to_lowercase())
        if text.str.contains(_DECIMAL + "0*$").sum() > text.count() / 10:
            return None
        column = text.cast(pl.Float64, strict=False)
        if column.count() < 0.9 * text.count():
            return _if_many_and_small(_numbered(text))
        if column.count() < text.count():  # A few words among numbers sort after them.
            column = column.fill_null(pl.Series(_numbered(text) * 1e15))
    values = column.cast(pl.Float64).to_numpy()
    return None if (values > np.floor(values)).any() else _if_many_and_small(values)


def _numbered(text: pl.Series) -> Floats:
    names = sorted(text.drop_nulls().unique(), key=natural_order)
    numbers = text.replace_strict(names, range(1, len(names) + 1), return_dtype=pl.Float64)
    return numbers.to_numpy()


def _if_many_and_small(values: Floats) -> Indices | None:
    known = np.isfinite(values)
    levels, sizes = np.unique(values[known], return_counts=True)
    small = sizes <= len(sizes)
    if len(sizes) < FEWEST_VALUES or (small & (sizes > 1)).sum() < FEWEST_GROUPS:
        return None
    if sizes[small].sum() < (sizes.sum() - sizes.max()) / 2:
        return None
    labels, commonest = np.searchsorted(levels, values), sizes.argmax()
    return np.where(known & (small[commonest] | (labels != commonest)), labels, -1)


def _in_groups(labels: Indices) -> Indices:
    """Return the rows that share a group with another, group by group."""
    rows = np.flatnonzero((labels >= 0) & (np.bincount(labels + 1)[labels + 1] > 1))
    return rows[np.argsort(labels[rows], kind="stable")]


def _test(ranks: Floats, sizes: Indices, level: float) -> tuple[int, float, float] | None:
    """Return the target that clusters most, its intraclass correlation and p, if p is this low.

    The F test picks out the target, or all of them together. Shuffles then have to agree, since F
    overstates what two rare answers in one group prove.
    """
    centred = ranks - ranks.mean(axis=0)
    places = np.flatnonzero(np.ptp(centred, axis=0) > 0)
    if not len(places):
        return None
    z = centred[:, places] / centred[:, places].std(axis=0)
    between, neighbours, within = _mean_squares(z, sizes)
    # A measure such as age moves a target smoothly, so that neighbouring groups stay alike.
    trend = _trend_p(z, sizes, between)
    abrupt = np.flatnonzero((neighbours >= between / 2) & (trend > 0.02))
    if not len(abrupt) or trend.min() * len(trend) < 0.005:
        return None
    sets = [abrupt[[np.argmax(neighbours[abrupt] / within[abrupt])]], abrupt]
    for chosen in sets[: 1 + (len(abrupt) > 1)]:
        # Targets that correlate count as fewer (Satterthwaite).
        count = len(chosen) ** 2 / np.sum((z[:, chosen].T @ z[:, chosen] / len(z)) ** 2)
        freedom = count * 2 * (len(sizes) - 1) / 3, count * (len(z) - len(sizes))
        p = float(fdtrc(*freedom, neighbours[chosen].sum() / within[chosen].sum()))
        if p < level and _beats_shuffles(z[:, chosen], sizes, level):
            most = sets[0][0]
            excess = (between[most] - within[most]) / sizes.mean()
            return int(places[most]), float(excess / (excess + within[most])), p
    return None


def _mean_squares(z: Floats, sizes: Indices) -> tuple[Floats, Floats, Floats]:
    """Return those between all groups, between neighbouring groups, and within groups."""
    means = np.add.reduceat(z, sizes.cumsum() - sizes) / sizes[:, None]
    between, steps = sizes @ means**2, 1 / (1 / sizes[1:] + 1 / sizes[:-1])
    return (
        between / (len(sizes) - 1),
        steps @ np.diff(means, axis=0) ** 2 / len(steps),
        np.maximum(len(z) - between, 1e-9) / (len(z) - len(sizes)),
    )


def _trend_p(z: Floats, sizes: Indices, between: Floats) -> Floats:
    """Test a line through the groups' order; 1 unless it holds a fifth of their differences."""
    order, freedom = np.arange(len(sizes)).repeat(sizes), len(sizes) - 2
    line = (order - order.mean()) / order.std()
    share = (line @ z) ** 2 / len(z) / np.maximum(between * (len(sizes) - 1), 1e-9)
    return np.where(share > 0.2, fdtrc(1, freedom, freedom * share / (1.000001 - share)), 1.0)


def _beats_shuffles(z: Floats, sizes: Indices, level: float) -> bool:
    def between(orders: Indices) -> Floats:
        sums = np.add.reduceat(z[orders], sizes.cumsum() - sizes, axis=1)
        return np.asarray((sums**2).sum(axis=2) @ (1 / sizes))

    rng, rows = rng_for(0, "clustering"), np.arange(len(z))
    observed, batch = between(rows[None])[0], max(1, 500_000 // z.size)
    # Several times the least number, so that one lucky shuffle does not decide.
    shuffles, reached = math.ceil(min(4 / level, _SHUFFLED_CELLS / z.size) / batch) * batch, 0
    for _ in range(shuffles // batch):
        orders = rng.permuted(np.tile(rows, (batch, 1)), axis=1)
        reached += np.sum(between(orders) > observed - 1e-6)
        if reached > max(0, level * shuffles - 1):
            return False
    return True
