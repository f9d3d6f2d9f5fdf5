"""Estimates for new people, with intervals from the study's own held-out errors."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from phonetrait.analyses.prediction.extrapolation import out_of_range
from phonetrait.analyses.prediction.settings import PredictSettings
from phonetrait.core.dataset import Dataset, Floats
from phonetrait.core.statistics import (
    auc_per_r,
    centred_ranks,
    fisher_interval,
    pearson,
    skill,
    squared_error,
)
from phonetrait.core.work import SERIAL, Runner, Tables, gather
from phonetrait.core.yes_no import is_yes_no
from phonetrait.models.evaluation import fit_predict
from phonetrait.models.results import Evaluation
from phonetrait.models.settings import ModelSettings

NOT_DETECTED = "this trait did not beat the baseline in the study"
TOO_LITTLE = "too little data: under half as many known features as is usual in the study"
TOO_FEW = "the study has too few people for an interval at this level"
SEEN = "these features are a training row, so the interval is too narrow"
OUT_OF_RANGE = (
    "features far outside the study's range, such as {}: check their units, name any code for "
    "missing with --missing, or pass --no-check-range if they are right"
)
FEWEST_FOR_R = 4

_ESTIMATES = pl.Schema(
    [(name, pl.String()) for name in ("person", "target", "model")]
    + [(name, pl.Float64()) for name in ("estimate", "low", "high")]
    + [("note", pl.String())]
)
_MEASURES = ("r", "r_low", "r_high", "skill", "rmse", "mean_error", "coverage")
_AUC = ("auc", "auc_low", "auc_high")


@dataclass(frozen=True)
class NewPeople:
    """The people to estimate, with the study's predictors as columns."""

    people: Sequence[str]
    x: Floats
    excluded: Mapping[str, str]
    """Why some of them fail the study's inclusion rules."""


def estimate(
    dataset: Dataset,
    evaluation: Evaluation,
    settings: ModelSettings,
    new: NewPeople,
    wanted: PredictSettings,
    *,
    seed: int,
    for_all: bool = False,
    runner: Runner = SERIAL,
) -> pl.DataFrame:
    """Return `person, target, model, estimate, low, high, note` for each person and target.

    `detected` marks the targets whose estimates may be given out. The others are there only to
    be validated, and only if that is wanted `for_all`.
    """
    detected = _chosen_models(evaluation.performance, settings)
    chosen = dict.fromkeys(dataset.targets if for_all else (), settings.counted[0]) | detected
    models = sorted(set(chosen.values()))
    shared = (dataset, settings, new.x, seed)
    fits = gather(runner.map("Fitting on the whole study", _fit, shared, models, threads=True))
    withheld, seen = _withheld(dataset, new, wanted.check_range), _training_rows(dataset, new.x)
    rows: list[dict[str, object]] = []
    for target, yes_no in zip(dataset.targets, is_yes_no(dataset.y), strict=True):
        model = chosen.get(target)
        width = _half_width(evaluation.predictions, target, model, wanted.level) if model else None
        width = math.nan if yes_no else width  # A probability is its own statement of doubt.
        for row, person in enumerate(new.people):
            if model is None:
                outcome: dict[str, object] = {"note": NOT_DETECTED}
            elif width is None or withheld[row]:
                outcome = {"note": withheld[row] or TOO_FEW}
            else:
                value = fits[model][row, target]
                outcome = {"estimate": value, "low": value - width, "high": value + width}
                outcome["note"] = SEEN if seen[row] else None
            rows.append({"person": person, "target": target, "model": model, **outcome})
    table = pl.DataFrame(rows, _ESTIMATES).fill_nan(None)
    return table.with_columns(detected=pl.col("target").is_in(list(detected)))


def given_out(estimates: pl.DataFrame) -> pl.DataFrame:
    """Withhold the estimates of the targets that the study did not predict."""
    return estimates.with_columns(
        pl.when("detected").then(pl.col("model", "estimate", "low", "high")),
        note=pl.when("detected").then("note").otherwise(pl.lit(NOT_DETECTED)),
    ).drop("detected")


def _chosen_models(performance: pl.DataFrame, settings: ModelSettings) -> dict[str, str]:
    """Take the first listed model that beat the baseline; the best would flatter its errors."""
    # Predictions can correlate with a trait and still err more than its mean would.
    detected = performance.filter(pl.col("significant").fill_null(False), pl.col("skill") > 0)
    pairs = set(detected.select("target", "model").rows())
    return {t: model for model in reversed(settings.models) for t, m in pairs if m == model}


def _fit(shared: tuple[Dataset, ModelSettings, Floats, int], model: str) -> Tables:
    dataset, settings, x, seed = shared
    values = fit_predict(dataset, settings, model, x, seed=seed)
    return {model: pl.DataFrame(values, schema=list(dataset.targets), orient="row")}


def _withheld(dataset: Dataset, new: NewPeople, check_range: bool) -> list[str | None]:
    # Counted among the features that most people have: rare apps say nothing about coverage.
    common = np.isfinite(dataset.x).mean(axis=0) >= 0.5
    usual = np.median(np.isfinite(dataset.x[:, common]).sum(axis=1))
    known = np.isfinite(new.x[:, common]).sum(axis=1)
    enough = (known >= usual / 2) & np.isfinite(new.x).any(axis=1)
    reasons = [None if has_enough else TOO_LITTLE for has_enough in enough]
    if check_range:
        for row, column in out_of_range(dataset.x, new.x).items():
            feature = dataset.dictionary[column, "feature"]
            reasons[row] = reasons[row] or OUT_OF_RANGE.format(feature)
    return [new.excluded.get(one) or why for one, why in zip(new.people, reasons, strict=True)]


def _training_rows(dataset: Dataset, x: Floats) -> list[bool]:
    """Recognise training people by their features: two studies may well share IDs."""

    def key(row: Floats) -> int:
        return hash(np.where(np.isfinite(row), row + 0.0, np.inf).astype(np.float32).tobytes())

    training = {key(row) for row in dataset.x}
    return [key(row) in training for row in x]


def _half_width(predictions: pl.DataFrame, target: str, model: str, level: float) -> float | None:
    """Return the conformal quantile of the held-out absolute errors."""
    held_out = predictions.filter(pl.col("target") == target, pl.col("model") == model)
    people = held_out["person"].n_unique()
    share = math.ceil((people + 1) * level - 1e-9) / people
    if share > 1:
        return None
    errors = (held_out["observed"] - held_out["predicted"]).abs().to_numpy()
    return float(np.quantile(errors, share, method="inverted_cdf"))


def validate(estimates: pl.DataFrame, observed: pl.DataFrame, dataset: Dataset) -> pl.DataFrame:
    """Compare estimates with the new people's own scores; training rows do not count.

    `observed` has `person` and a column for some of the targets.
    """
    rows = []
    for column, target in enumerate(dataset.targets):
        if target not in observed.columns:
            continue
        pairs = (
            estimates.filter(pl.col("target") == target, pl.col("note").is_null())
            .join(observed.select("person", observed=pl.col(target).fill_nan(None)), "person")
            .drop_nulls("observed")
            .sort("person")
        )
        if pairs.height:
            rows.append(_agreement(pairs, dataset.y[:, column]))
    schema = pl.Schema({"target": pl.String(), "model": pl.String(), "n": pl.Int64()})
    schema.update(dict.fromkeys(_MEASURES, pl.Float64()))
    schema.update({"detected": pl.Boolean()})
    schema.update(dict.fromkeys(_AUC if is_yes_no(dataset.y).any() else (), pl.Float64()))
    return pl.DataFrame(rows, schema).fill_nan(None)


def _agreement(pairs: pl.DataFrame, study: Floats) -> dict[str, object]:
    y, value, low, high = pairs.select("observed", "estimate", "low", "high").to_numpy().T
    n, errors, baseline, yes_no = len(y), value - y, np.nanmean(study), is_yes_no(study)
    guesses = centred_ranks(value[:, None])[:, 0] if yes_no else value
    r = float(pearson(y, guesses)) if n >= FEWEST_FOR_R else math.nan
    with np.errstate(divide="ignore", invalid="ignore"):
        gain = skill(squared_error(y, value), squared_error(y, np.full(n, baseline)))
    covered = math.nan if yes_no else ((low <= y) & (y <= high)).mean()
    rmse = np.sqrt((errors**2).mean())
    numbers = [r, *fisher_interval(r, n), float(gain), rmse, errors.mean(), covered]
    row = pairs.select("target", "model", "detected", n=n).row(0, named=True)
    if yes_no and not math.isnan(r):
        auc = (0.5 + auc_per_r(y, guesses) * np.array(numbers[:3])).clip(0, 1)
        row |= dict(zip(_AUC, auc.tolist(), strict=True))
    return row | dict(zip(_MEASURES, map(float, numbers), strict=True))
