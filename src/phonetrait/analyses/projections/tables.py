"""The tables behind the paper's Figures B.3 and B.4, and the correlations between components."""

import numpy as np
import polars as pl

from phonetrait.analyses.projections.alignment import Components, correlations
from phonetrait.analyses.projections.results import Projections
from phonetrait.analyses.tertiles.improvement import SCORES, estimate
from phonetrait.core.big_five import SCORINGS


def projection_tables(
    methods: dict[str, Components], items: pl.DataFrame, *, folds: int, people: int, units: int
) -> Projections:
    """Lay out the results. `items` has `item, trait, direction`, in the order of the weights."""
    related = _correlations(methods)
    each, means, splits = [], [], []
    for method, components in methods.items():
        for (component,), own in components.splits.group_by("component", maintain_order=True):
            scores = estimate(own, folds=folds, units=units)
            each.append({"method": method, "component": component, "n": people} | scores)
        by_split = components.splits.group_by("split", maintain_order=True).agg(SCORES)
        scores = estimate(by_split, folds=folds, units=units)
        means.append({"method": method, "components": len(components.names)} | scores)
        splits.append(by_split.select(pl.lit(method).alias("method"), "split", "improvement"))
    closest = (
        related.filter(pl.col("other_method").is_in(SCORINGS))
        .sort(-pl.col("r").abs(), maintain_order=True)
        .unique(["method", "component"], keep="first")
        .select("method", "component", closest_trait="other_component", closest_r="r")
    )
    overlap = (
        related.filter(
            pl.col("method") == pl.col("other_method"),
            pl.col("component") != pl.col("other_component"),
        )
        .group_by("method")
        .agg(mean_abs_r=pl.col("r").abs().mean())
    )
    rank = pl.col("improvement").rank("ordinal", descending=True).over("method")
    return Projections(
        projections=pl.DataFrame(each)
        .drop("p")
        .with_columns(best=rank == 1)
        .join(closest, on=["method", "component"], how="left", maintain_order="left"),
        projection_summary=pl.DataFrame(means)
        .drop("p")
        .join(overlap, on="method", how="left", maintain_order="left"),
        projection_splits=pl.concat(splits),
        projection_loadings=_loadings(methods, items),
        projection_correlations=related,
    )


def _correlations(methods: dict[str, Components]) -> pl.DataFrame:
    rows = []
    for method, own in methods.items():
        for other in dict.fromkeys(name for name in (method, *SCORINGS) if name in methods):
            r = correlations(own.held_out, methods[other].held_out)
            rows += [
                (method, own.names[i], other, methods[other].names[j], float(value))
                for (i, j), value in np.ndenumerate(r)
            ]
    columns = ["method", "component", "other_method", "other_component", "r"]
    return pl.DataFrame(rows, schema=columns, orient="row")


def _loadings(methods: dict[str, Components], items: pl.DataFrame) -> pl.DataFrame:
    parts = [
        items.select(
            method=pl.lit(method),
            component=pl.lit(name),
            item="item",
            trait="trait",
            weight=pl.col("direction") * pl.Series(own.weights[:, :, place].mean(axis=0)),
            weight_sd=pl.Series(own.weights[:, :, place].std(axis=0, ddof=1)),
        ).with_columns(trait_mean=pl.col("weight").mean().over("trait"))
        for method, own in methods.items()
        for place, name in enumerate(own.names)
    ]
    return pl.concat(parts)
