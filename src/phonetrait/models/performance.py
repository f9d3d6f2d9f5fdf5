"""From held-out predictions and scores to the tables of performance and of comparisons."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from phonetrait.core.dataset import Floats
from phonetrait.core.statistics import (
    HeldOutTest,
    TTest,
    centred_ranks,
    corrected_t,
    holm,
    holm_tail,
    is_constant,
    pearson,
    r_squared,
    squared_error,
)
from phonetrait.models.design import Design
from phonetrait.models.held_out import HeldOut
from phonetrait.models.settings import BASELINE, HELD_OUT_R, ModelSettings

SMALL_FOLD = 20
"""With fewer people in any test fold, its r and R² mean little; t tests use squared errors."""

_COMPARISONS = pl.Schema(
    dict.fromkeys(["target", "model", "other", "measure"], pl.String())
    | dict.fromkeys(["difference", "low", "high", "r_difference", "t", "p"], pl.Float64())
)

_FIRST = (
    *("target", "model", "n", "r_median", "r_sd", "r2_mean", "r2_median"),
    *("p", "p_holm", "significant", "test", "primary", "lead"),
)
_LAST = ("r", "confidence", "rows", "auc", "auc_low", "auc_high")


def fold_scores(observed: Floats, predicted: Floats) -> dict[str, NDArray[Any]]:
    """Return every measure of one fold's predictions, each with one value a target."""
    return {
        "r": pearson(observed, predicted),
        "spearman": pearson(centred_ranks(observed), centred_ranks(predicted)),
        "r2": r_squared(observed, predicted),
        "sse": squared_error(observed, predicted),
        "mae": np.abs(observed - predicted).mean(axis=0),
        "constant": is_constant(predicted),
    }


@dataclass(frozen=True)
class _Target:
    """One target's scores: for each model and measure, one value a fold."""

    name: str
    people: int
    rows: int
    units: int
    scores: Mapping[str, Mapping[str, Floats]]

    @property
    def sizes(self) -> Floats:
        return self.scores[BASELINE]["n_test"]

    @property
    def small(self) -> bool:
        return bool(self.sizes.min() < SMALL_FOLD or np.isnan(self.scores[BASELINE]["r2"]).any())

    def test(self, values: Floats) -> TTest[float]:
        tested = float(self.sizes.mean())
        return corrected_t(values, tested / (self.people - tested), units=self.units)

    def skill(self, model: str, other: str = BASELINE) -> Floats:
        """Return each fold's gain in squared error, scaled so that the mean is the pooled skill."""
        gain = self.scores[other]["sse"] - self.scores[model]["sse"]
        return np.asarray(gain / self.scores[BASELINE]["sse"].mean())

    def compare(self, model: str, other: str) -> TTest[float]:
        if self.small:
            return self.test(self.skill(model, other))
        return self.test(self.scores[model]["r2"] - self.scores[other]["r2"])


def summarise(
    design: Design,
    folds: pl.DataFrame,
    held_out: Sequence[HeldOut],
    permutation: Mapping[str, Floats],
    reliability: Mapping[str, float],
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the tables `performance` and `comparisons`.

    `permutation` holds a p-value a target for the models that were tested that way.
    """
    settings, is_auto = design.settings, design.settings.test == "auto"
    parts = folds.partition_by("target", "model", as_dict=True, include_key=False)
    tail = _holm_tail([own.test for own in held_out], settings)
    rows, pairs = [], []
    for index, name in enumerate(design.targets):
        scores = {
            model: {column.name: column.to_numpy() for column in parts[name, model]}
            for model in (*settings.models, BASELINE)
        }
        own, people = held_out[index], design.count(design.people_with(index))
        target = _Target(name, people, len(design.people_with(index)), design.units(index), scores)
        for column, model in enumerate(settings.models):
            row = _describe(target, model, reliability.get(name)) | {"r": own.test.r[column]}
            p = float(permutation[model][index]) if model in permutation else None
            row |= _tests(target, model, p)
            row |= _held_out(own.test, column, tail) if is_auto else {}
            rows.append(row | (own.auc(column, tail) if is_auto else own.auc(column)))
        rows.append(_describe(target, BASELINE, reliability.get(name)))
        pairs += [_contrast(target, *pair) for pair in combinations(settings.models, 2)]
    comparisons = pl.DataFrame(pairs, schema=_COMPARISONS)
    comparisons = comparisons.with_columns(p_holm=holm(comparisons["p"].to_numpy()))
    return (
        _decide(pl.DataFrame(rows, infer_schema_length=None), design).fill_nan(None),
        comparisons.with_columns(significant=pl.col("p_holm") <= settings.alpha).fill_nan(None),
    )


def _describe(target: _Target, model: str, reliability: float | None) -> dict[str, object]:
    scores, sizes = target.scores[model], target.scores[model]["rows"]
    r, skill = target.test(scores["r"]), target.test(target.skill(model))
    r_median = _of_defined(np.median, scores["r"])
    return {
        "target": target.name,
        "model": model,
        "n": target.people,
        "r_median": r_median,
        "r_sd": _of_defined(lambda values: values.std(ddof=1), scores["r"]),
        "r2_mean": _of_defined(np.mean, scores["r2"]),
        "r2_median": _of_defined(np.median, scores["r2"]),
        "skill": skill.mean,
        "skill_low": skill.low,
        "skill_high": min(skill.high, 1.0),
        "r_mean": r.mean,
        "r_low": max(r.low, -1.0),
        "r_high": min(r.high, 1.0),
        "r_disattenuated": r_median / reliability**0.5
        if reliability and reliability > 0
        else np.nan,
        "spearman_median": _of_defined(np.median, scores["spearman"]),
        "rmse": float(np.sqrt(scores["sse"].sum() / sizes.sum())),
        "mae": float(np.average(scores["mae"], weights=sizes)),
        "folds": len(sizes),
        "constant_folds": int(scores["constant"].sum()),
        "lead": "skill" if target.small else "r",
        "confidence": np.nan,
        "rows": target.rows,
    }


def _tests(target: _Target, model: str, p_permutation: float | None) -> dict[str, object]:
    against = target.compare(model, BASELINE)
    t_test = "corrected_t_squared_error" if target.small else "corrected_t_r2"
    return {
        "test": t_test if p_permutation is None else "permutation",
        "p": against.p if p_permutation is None else p_permutation,
        "t": against.t,
        "p_corrected_t": against.p,
        "p_permutation": np.nan if p_permutation is None else p_permutation,
    }


def _holm_tail(tests: Sequence[HeldOutTest], settings: ModelSettings) -> float:
    counted = [settings.models.index(model) for model in settings.counted]
    return holm_tail(np.concatenate([test.p[counted] for test in tests]), settings.alpha)


def _held_out(test: HeldOutTest, column: int, tail: float) -> dict[str, object]:
    low, high = test.interval(tail)
    interval = {"r_low": low[column], "r_high": high[column], "confidence": 1 - 2 * tail}
    return {"test": HELD_OUT_R, "p": test.p[column], **interval}


def _decide(table: pl.DataFrame, design: Design) -> pl.DataFrame:
    """Adjust over the tests that count. Models beside a named primary one get no verdict."""
    settings = design.settings
    counts = table["model"].is_in(settings.counted)
    table = table.with_columns(
        primary=counts, p_holm=holm(np.where(counts.to_numpy(), table["p"].to_numpy(), np.nan))
    )
    # A shuffle test can find an association that is too weak to beat the baseline.
    above_zero = pl.col("r_low" if settings.test == "auto" else "skill") > 0
    beats = (pl.col("p_holm") <= settings.alpha) & above_zero
    table = table.with_columns(
        significant=pl.when(pl.col("primary") | (pl.col("model") == BASELINE)).then(beats)
    )
    return table.select(*_FIRST, pl.exclude(*_FIRST, *_LAST), *(c for c in _LAST if c in table))


def _contrast(target: _Target, model: str, other: str) -> dict[str, object]:
    test = target.compare(model, other)
    return {
        "target": target.name,
        "model": model,
        "other": other,
        "measure": "skill" if target.small else "r2",
        "difference": test.mean,
        "low": test.low,
        "high": test.high,
        "r_difference": _of_defined(np.mean, target.scores[model]["r"] - target.scores[other]["r"]),
        "t": test.t,
        "p": test.p_two_sided,
    }


def _of_defined(summary: Callable[[Floats], np.floating], values: Floats) -> float:
    defined = values[~np.isnan(values)]
    return float(summary(defined)) if len(defined) > 1 else np.nan
