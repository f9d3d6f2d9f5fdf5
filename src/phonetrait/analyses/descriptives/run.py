"""Summaries, density curves and correlations of traits and features (Mønsted's Appendix A).

Every table but `extremes` is fit for publication: none lets an unusual person's value be read off.
"""

import numpy as np
import polars as pl

from phonetrait.analyses.descriptives.results import Descriptives
from phonetrait.analyses.descriptives.sample import missing_by_class, sample_table
from phonetrait.core.dataset import Dataset, Floats
from phonetrait.core.rarity import CROWD, DOMINANT, FEWEST, is_rare
from phonetrait.core.statistics import pairwise_pearson
from phonetrait.core.work import SERIAL, Runner

TAIL = CROWD
"""People whose mean stands for each end of a distribution."""

FEWEST_FOR_QUARTILES = 4 * TAIL - 3
"""With fewer people, a quartile lies among the five most extreme."""

MOST_SHOWN = 24
SHOWN_BY_DEFAULT = 12
CURVE_POINTS = 64


def describe(
    dataset: Dataset, *leading: pl.DataFrame | None, runner: Runner = SERIAL
) -> Descriptives:
    """Summarise the people, all traits and features, and give curves and correlations for a few.

    Those are the first 24 features that the `leading` tables name, or else a dozen well-recorded
    ones across the classes.
    """
    named = (table["feature"] for table in leading if table is not None and table.width)
    features = list(dict.fromkeys(name for names in named for name in names))
    x = np.where(np.isfinite(dataset.x), dataset.x, np.nan)
    names = dataset.dictionary["feature"].to_list()
    traits = _summaries(dataset.y).insert_column(0, pl.Series("target", dataset.targets))
    summary = dataset.dictionary.select("feature", "class").hstack(_summaries(x))
    shown = features[:MOST_SHOWN] or _representative(summary)
    places = [names.index(name) for name in shown]
    groups = {
        "trait": (list(dataset.targets), np.where(traits["median"].is_null(), np.nan, dataset.y)),
        "feature": (
            shown,
            np.where(summary["median"].gather(places).is_null(), np.nan, x[:, places]),
        ),
    }
    # A correlation with what one person dominates is little more than that person's value.
    means = {"trait": traits["mean"], "feature": summary["mean"].gather(places)}
    correlations = pl.concat(
        _correlations(kind, labels, np.where(means[kind].is_null(), np.nan, values))
        for kind, (labels, values) in groups.items()
    )
    densities = pl.concat(_densities(kind, *group) for kind, group in groups.items())
    drawn = densities.filter(kind="feature")["name"].unique().to_list()
    extremes = pl.concat(
        [
            traits.select(kind=pl.lit("trait"), name="target", min="min", max="max"),
            summary.select(kind=pl.lit("feature"), name="feature", min="min", max="max"),
        ]
    )
    return Descriptives(
        sample=sample_table(dataset.covariates, _summaries),
        missing_by_class=missing_by_class(x, dataset.dictionary["class"]),
        trait_summary=traits.drop("min", "max"),
        feature_summary=summary.drop("min", "max").with_columns(
            shown=pl.col("feature").is_in(drawn)
        ),
        densities=densities,
        correlations=correlations,
        extremes=extremes,
    )


def _summaries(values: Floats) -> pl.DataFrame:
    ordered = np.sort(values.T, axis=1)
    n = np.count_nonzero(~np.isnan(ordered), axis=1)

    def at(positions: Floats) -> Floats:
        """Interpolate in each sorted column; `positions` is columns x any number."""
        inside = np.clip(positions, 0, np.maximum(n - 1, 0)[:, None])
        below = np.take_along_axis(ordered, np.floor(inside).astype(np.intp), axis=1)
        above = np.take_along_axis(ordered, np.ceil(inside).astype(np.intp), axis=1)
        return below + (above - below) * (inside % 1)

    last = (n - 1.0)[:, None]
    mean = np.nansum(ordered, axis=1) / np.maximum(n, 1)
    squares = np.nan_to_num((ordered - mean[:, None]) ** 2)
    variance = squares.sum(axis=1) / np.maximum(n - 1, 1)
    lowest, highest = at(np.zeros_like(last) + np.arange(TAIL)), at(last - np.arange(TAIL))
    q1, median, q3 = at(last * [0.25, 0.5, 0.75]).T
    statistics = {
        "mean": mean,
        "sd": np.sqrt(variance),
        "low": lowest.mean(axis=1),
        "q1": q1,
        "median": median,
        "q3": q3,
        "high": highest.mean(axis=1),
    }
    safe = (n >= FEWEST) & (~is_rare(values) | (lowest[:, 0] == highest[:, 0]))
    public = {name: np.where(safe, value, np.nan) for name, value in statistics.items()}
    dominated = squares.max(axis=1, initial=0) > DOMINANT * squares.sum(axis=1)
    # Where a tail is a few people and then the quartile's own value, its mean gives their sum.
    inner = at(np.hstack([np.full_like(last, TAIL), last - TAIL]))
    lone = {
        end: (tail[:, 0] != quartile) & (tail[:, -1] == quartile) & (beside == quartile)
        for end, tail, quartile, beside in zip(
            ("low", "high"), (lowest, highest), (q1, q3), inner.T, strict=True
        )
    }
    few_levels = np.count_nonzero(np.diff(ordered, axis=1) > 0, axis=1) < 3
    moments = dominated | (few_levels & (lone["low"] | lone["high"]))
    for name in ("mean", "sd"):
        public[name][moments] = np.nan
    for name in ("low", "high"):
        public[name][dominated | lone[name]] = np.nan
    for name in ("q1", "q3"):
        public[name][n < FEWEST_FOR_QUARTILES] = np.nan
    return pl.DataFrame(
        {
            "n": n,
            "missing": 1 - n / len(values),
            **public,
            "min": lowest[:, 0],
            "max": highest[:, 0],
        },
        nan_to_null=True,
    )


def _representative(summary: pl.DataFrame) -> list[str]:
    """Take, from each class in turn, evenly spaced features that vary and are seldom missing."""
    varies = (pl.col("q3") > pl.col("q1")).fill_null(pl.col("high") > pl.col("low"))
    usable = summary.filter(varies).filter(
        pl.col("missing") <= pl.col("missing").median().over("class").clip(lower_bound=0.1)
    )
    classes = usable.partition_by("class", maintain_order=True)
    each = max(1, SHOWN_BY_DEFAULT // max(len(classes), 1))
    return [
        name
        for members in classes
        for name in members["feature"].gather_every(max(1, len(members) // each)).head(each)
    ][:MOST_SHOWN]


def _densities(kind: str, names: list[str], values: Floats) -> pl.DataFrame:
    from scipy.stats import gaussian_kde

    schema = {"kind": pl.String, "name": pl.String, "value": pl.Float64, "density": pl.Float64}
    rows = []
    for name, column in zip(names, values.T, strict=True):
        seen = np.sort(column[~np.isnan(column)])
        seen = _without_outliers(seen) if len(seen) else seen
        if len(seen) < FEWEST or seen[0] == seen[-1] or is_rare(seen[:, None])[0]:
            continue
        # A curve can be solved for the points under it, so those are means of neighbours.
        crowds = np.array_split(seen, len(seen) // CROWD)
        curve = gaussian_kde(np.concatenate([np.full(len(one), one.mean()) for one in crowds]))
        margin = 3 * np.sqrt(curve.covariance[0, 0])
        floor = 0 if seen[0] >= 0 else -np.inf
        low, high = seen[:TAIL].mean(), seen[-TAIL:].mean()
        start, end = max(low - margin, floor), high + margin
        if kind == "trait":
            # Rating scales end at whole numbers, which smoothing must not pass.
            start, end = max(start, np.floor(low)), min(end, np.ceil(high))
        grid = np.linspace(start, end, CURVE_POINTS)
        rows += [(kind, name, *point) for point in zip(grid, curve(grid), strict=True)]
    return pl.DataFrame(rows, schema=schema, orient="row")


def _without_outliers(ordered: Floats) -> Floats:
    """Drop those of each tail who lie beyond Tukey's fences: each would get a bump of their own."""
    q1, q3 = np.quantile(ordered, [0.25, 0.75])
    # Beyond a tie that fills the rest of the tail, anyone stands out.
    edges = (ordered[TAIL - 1 : TAIL + 1], q1), (ordered[-TAIL - 1 : 1 - TAIL], q3)
    reach = [0 if (edge == quartile).all() else 1.5 * (q3 - q1) for edge, quartile in edges]
    below = np.count_nonzero(ordered[:TAIL] < q1 - reach[0])
    above = np.count_nonzero(ordered[-TAIL:] > q3 + reach[1])
    return ordered[below : len(ordered) - above]


def _correlations(kind: str, names: list[str], values: Floats) -> pl.DataFrame:
    """Pearson's r of every pair, over the people who have both."""
    r, n = pairwise_pearson(values, values)
    return pl.DataFrame(
        {
            "kind": pl.Series([kind] * n.size, dtype=pl.String),
            "first": pl.Series([name for name in names for _ in names], dtype=pl.String),
            "second": pl.Series(names * len(names), dtype=pl.String),
            "r": np.where(n >= FEWEST, r, np.nan).ravel(),
            "n": n.ravel().astype(np.int64),
        },
        nan_to_null=True,
    )
