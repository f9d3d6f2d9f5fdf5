"""Coarser versions of summary tables, from which no person's value can be worked out."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from phonetrait.core.rarity import CROWD

QUANTILES = (0.025, 0.25, 0.5, 0.75, 0.975)
OTHER_REASONS = "other reasons"
_PEOPLE = pl.col("people")
_A_FEW = _PEOPLE.is_between(1, CROWD - 1)


def pooled_reasons(audit: pl.DataFrame) -> pl.DataFrame:
    """Leave unnamed the reasons that concern a few people; the rows still add up."""
    return (
        audit.with_columns(
            reason=pl.when(_A_FEW).then(pl.lit(OTHER_REASONS)).otherwise("reason"),
            people=pl.when(~_A_FEW).then(_PEOPLE),
        )
        .group_by("stream", "reason")
        .agg(pl.sum("rows"), _PEOPLE.first())
        .sort("stream", pl.col("reason") == OTHER_REASONS, "reason")
    )


def typical_days(coverage: pl.DataFrame) -> pl.DataFrame:
    """Leave out the fewest and the most days, which are one person's, and a small median."""
    median = pl.when(_PEOPLE >= 2 * CROWD).then("median_days")
    return coverage.select("stream", "people", median, "events")


def counts_in_crowds(by_day: pl.DataFrame) -> pl.DataFrame:
    """Round counts down, so that the curve has no step for each person who stops."""
    return by_day.with_columns(_PEOPLE // CROWD * CROWD).filter(_PEOPLE > 0)


def common_categories(app_time: pl.DataFrame) -> pl.DataFrame:
    """Give shares among the common categories alone, or the remainder would be the rare ones'."""
    # A stored table that does not count its people cannot be shown to be safe.
    common = app_time.filter(_PEOPLE >= CROWD) if "people" in app_time else app_time.clear()
    return common.with_columns(pl.col("share") / pl.sum("share"))


def rounded_subgroups(subgroups: pl.DataFrame) -> pl.DataFrame:
    """Blur the sizes of subgroups, and the figures that imply them, if a few people are left.

    Mean errors times sizes add up, which would give the errors of those in no subgroup, or in
    whom two covariates differ. So a subgroup's sum is only told to within a crowd's errors.
    """
    errors = pl.col("rmse", "mean_error")
    step = (CROWD * pl.col("rmse") / pl.col("n")).round_sig_figs(1).clip(lower_bound=1e-300)
    blurred, figures = pl.when("few_withheld"), pl.col(pl.Float64).exclude("p_difference", "p_holm")
    subgroups = subgroups.with_columns(((errors / step + 0.5).floor() * step).round_sig_figs(6))
    return subgroups.with_columns(
        blurred.then(pl.col("n") // CROWD * CROWD).otherwise("n"),
        blurred.then(figures.round_sig_figs(2)).otherwise(figures),
    )


def crowded_tertiles(classes: pl.DataFrame) -> pl.DataFrame:
    """Leave out a target that has a tiny tertile, whose size the other two would give away."""
    return classes.filter(~_A_FEW.any().over("target"))


def quantiles(splits: pl.DataFrame, by: Sequence[str], of: Sequence[str]) -> pl.DataFrame:
    """Reduce the scores of test sets to rounded quantiles, which are tied to no set of people."""
    scores = pl.col(of).fill_nan(None)
    grouped = splits.group_by(by, maintain_order=True)
    return pl.concat(
        grouped.agg(pl.lit(share).alias("quantile"), scores.quantile(share, "linear").round(2))
        for share in QUANTILES
    )


def fold_quantiles(folds: pl.DataFrame) -> pl.DataFrame:
    """Give the spread of r and R², for the targets whose test folds all hold a crowd."""
    crowded = folds.filter(pl.col("n_test").min().over("target") >= CROWD)
    return quantiles(crowded, ("target", "model"), ("r", "r2"))


def wide_intervals(ale: pl.DataFrame) -> pl.DataFrame:
    """Merge intervals until each holds a crowd, and round the edges: they are people's values."""
    curves = ale.partition_by("target", "model", "feature", maintain_order=True)
    return pl.concat([ale.clear(), *map(_coarse_curve, curves)], how="vertical_relaxed")


def _coarse_curve(curve: pl.DataFrame) -> pl.DataFrame:
    up_to, kept = curve["people"].cum_sum().to_numpy(), [0]
    for edge in range(1, curve.height):
        if up_to[edge] - up_to[kept[-1]] >= CROWD:
            kept.append(edge)
    if len(kept) < 2:
        return curve.clear()
    exact = curve["value"].to_numpy()
    gaps = np.diff(exact[kept], prepend=-np.inf, append=np.inf)
    # As few digits as keep the widths of its two intervals true to about a tenth.
    digits = -np.floor(np.log10(np.minimum(gaps[:-1], gaps[1:]) / 10))
    edges = [round(float(edge), int(n)) for edge, n in zip(exact[kept], digits, strict=True)]
    return curve[kept].with_columns(
        value=pl.Series(edges),
        effect=np.interp(edges, exact, curve["effect"].to_numpy()),
        people=np.diff(up_to[kept], prepend=up_to[0]),
    )
