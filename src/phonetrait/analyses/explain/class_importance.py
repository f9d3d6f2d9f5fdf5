"""Unique and combined importance of behaviour classes, each tested against its own null."""

from typing import Any

import numpy as np
import polars as pl

from phonetrait.analyses.explain.classes import FeatureClasses
from phonetrait.core.dataset import Floats, Indices
from phonetrait.core.statistics import TTest, holm, t_test
from phonetrait.models.design import Design

MEASURES = ("unique", "combined")

CROSS_VALIDATION_INFLATION = 2
"""Two people's chance resemblance counts twice, as each is predicted from the other. For a linear
smoother and an idle class, that exactly doubles the variance that independent losses would have."""

_NEGLIGIBLE = 1e-9


def summarise_classes(
    losses: pl.DataFrame, design: Design, classes: FeatureClasses
) -> pl.DataFrame:
    """Turn every fold's losses by person into one row a target and class."""
    rows = []
    parts = losses.partition_by("target", "class", as_dict=True)
    for (target, place), part in sorted(parts.items()):
        name, people = classes.names[place], part["person"].to_numpy()
        row: dict[str, Any] = {
            "target": design.targets[target],
            "class": name,
            "features": classes.size(classes.blocks[name]),
        }
        total = part["total"].to_numpy().mean(dtype=np.float64)
        units = _independent_units(design, people)
        for measure in MEASURES:
            test = mean_over_units(part[measure].to_numpy().astype(np.float64), units)
            row |= {
                measure: test.mean,
                f"{measure}_low": test.low,
                f"{measure}_high": test.high,
                f"{measure}_relative": test.mean / total if total > _NEGLIGIBLE else np.nan,
                f"p_{measure}": test.p,
            }
        # Shuffling one of two idle classes that correlate hurts, because their fitted weights no
        # longer cancel. So a class must also be related to the trait for its combined test to pass.
        row["p_combined"] = max(row["p_combined"], row["p_unique"])
        rows.append(row)
    return pl.DataFrame(rows)


def _independent_units(design: Design, people: Indices) -> Indices:
    """People; or groups where folds mix them, since shuffling then crosses their bounds."""
    if design.groups is None or len(np.unique(design.groups)) <= design.settings.folds:
        return design.persons[people]
    return design.groups[people]


def mean_over_units(values: Floats, units: Indices) -> TTest[float]:
    """Test the mean by t. A unit's repeats add no evidence."""
    mean = float(values.mean())
    sums = np.bincount(np.unique(units, return_inverse=True)[1], values - mean)
    freedom = max(1, len(sums) - 1)
    variance = CROSS_VALIDATION_INFLATION * (sums @ sums) * len(sums) / freedom
    error = float(np.sqrt(variance)) / len(values)
    return t_test(mean, error if error >= _NEGLIGIBLE else 0.0, freedom)


def adjusted(table: pl.DataFrame) -> pl.DataFrame:
    """Add Holm's adjustment over the classes of each target."""
    return pl.concat(
        part.with_columns(
            pl.Series(f"p_{measure}_holm", holm(part[f"p_{measure}"].to_numpy()))
            for measure in MEASURES
        )
        for part in table.partition_by("target")
    )
