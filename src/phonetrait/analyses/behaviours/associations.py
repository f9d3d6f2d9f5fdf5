"""Each feature's Spearman correlation with each trait, over the people who have both."""

import numpy as np
import polars as pl

from phonetrait.core.dataset import Floats, Indices
from phonetrait.core.rarity import CROWD, FEWEST, is_rare
from phonetrait.core.statistics import UPPER_QUANTILE, centred_ranks, group_sums, has_few_groups
from phonetrait.core.work import SERIAL, Runner, Tables, gather
from phonetrait.models.design import Design

VALUES_AT_ONCE = 400_000


def associations(design: Design, runner: Runner = SERIAL) -> pl.DataFrame:
    """Return `target, column, n, rho, low, high, p, q`, by the positions of target and feature.

    A feature that is rare among a target's people has no row, and is not counted in `q`.
    """
    step = max(1, VALUES_AT_ONCE // len(design.y))
    strips = [slice(first, first + step) for first in range(0, len(design.usable), step)]
    table = gather(runner.map("Associations", _of_strip, design, strips, threads=True))["tests"]
    tested = pl.col("p").count()
    steps = (pl.col("p") * tested / pl.col("p").rank("max")).cum_min()
    # Benjamini and Hochberg: from the largest p down, keep the least of p x tests / rank.
    table = table.fill_nan(None).sort("p", descending=True)
    return table.with_columns(q=steps.over("target")).sort("target", "column")


def _of_strip(design: Design, strip: slice) -> Tables:
    parts = []
    for targets in design.cohorts:
        people = design.resampler(targets[0])
        groups = people.own_groups
        if groups is not None and has_few_groups(groups):
            groups = None
        x = design.features.values[strip, people.rows].T
        common = np.flatnonzero(~is_rare(x))
        ranks, known = centred_ranks(x[:, common]), ~np.isnan(x[:, common])
        for target in targets:
            found = _spearman(ranks, known, design.y[people.rows, target], groups)
            keys = {"target": np.full(len(common), target), "column": strip.start + common}
            parts.append(pl.DataFrame(keys | found))
    return {"tests": pl.concat(parts)}


def _spearman(a: Floats, known: Floats, y: Floats, groups: Indices | None) -> dict[str, Floats]:
    """Correlate the features' centred ranks `a` with the scores' ranks among the same people."""
    from scipy.special import stdtr, stdtrit

    n = known.sum(axis=0)
    levels = np.unique(y, return_inverse=True)[1]
    tied = group_sums(known.astype(np.float64), levels)
    b = (tied.cumsum(axis=0) - (tied + n) / 2)[levels] * known
    usual = tied.max(axis=0)
    shown = (n >= FEWEST) & (n - usual >= CROWD)
    with np.errstate(all="ignore"):
        a, b = a / np.linalg.norm(a, axis=0), b / np.linalg.norm(b, axis=0)
        rho = np.where(shown, np.einsum("ij,ij->j", a, b).clip(-1, 1), np.nan)
        worth, freedom = (n, n - 2.0) if groups is None else _worth(a, b, rho, known, groups)
        p = 2 * stdtr(freedom, -np.abs(rho) * np.sqrt((worth - 2) / (1 - rho**2)))
        # Fisher's z, with the margin of the least rho that this test finds: the two then agree.
        z, margin = (
            np.arctanh(rho),
            np.arcsinh(stdtrit(freedom, UPPER_QUANTILE) / (worth - 2) ** 0.5),
        )
    return {"n": n, "rho": rho, "low": np.tanh(z - margin), "high": np.tanh(z + margin), "p": p}


def _worth(
    a: Floats, b: Floats, rho: Floats, known: Floats, groups: Indices
) -> tuple[Floats, Floats]:
    """Return how many independent people the groups are worth, and the degrees of freedom."""
    influence = a * b - rho * (a**2 + b**2) / 2
    n, units = known.sum(axis=0), (group_sums(known.astype(np.float64), groups) > 0).sum(axis=0)
    between = (group_sums(influence, groups) ** 2).sum(axis=0) * units / (units - 1)
    worth = n / np.fmax(1, between / (influence**2).sum(axis=0))
    return worth, np.minimum(worth, units) - 2
