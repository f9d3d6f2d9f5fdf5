"""From the features of parts of the logs to their reliability, and to skill by days."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from phonetrait.analyses.sensors.skills import ridge_skills
from phonetrait.analyses.stability.reliability import agreement
from phonetrait.analyses.stability.results import Stability
from phonetrait.core.dataset import Dataset, Floats
from phonetrait.core.errors import InputError
from phonetrait.core.notes import shareable_note
from phonetrait.core.rarity import FEWEST
from phonetrait.core.work import Runner
from phonetrait.features.parts import EVEN, FIRST_HALF, ODD, SECOND_HALF, first_days
from phonetrait.models.design import Design
from phonetrait.models.settings import ModelSettings

FIRST_DAYS = (3, 7, 14)

_NO_RELIABILITY = (
    "No feature has a reliability: that takes {fewest} people with two observed days or more, and "
    "a value on both."
)
_TOO_SHORT = (
    "Accuracy by days was left out: the median log covers {days:day|days}, which is no longer "
    "than the curve's first point of {least}."
)
_NO_MODELS = "Accuracy by days was left out, as there are too few people for regression models."
_UNUSABLE = "The first {days} days give no usable feature, so they have no skill."


def points_of_curve(whole: int) -> list[int]:
    """Choose the numbers of first days, where the median log covers `whole` days.

    Past the fixed ones they double up to half of that, so that all together cost about one log.
    """
    points = [days for days in FIRST_DAYS if days < whole]
    while points and 4 * points[-1] <= whole:
        points.append(2 * points[-1])
    return points


def stability(
    dataset: Dataset,
    features_of: Callable[[str], Floats],
    whole: int,
    models: ModelSettings | None,
    *,
    seed: int,
    runner: Runner,
) -> Stability:
    """Correlate the parts, and fit the first days.

    Args:
        dataset: The study, from its whole logs.
        features_of: Loads the dataset's `x` as one part of the logs gives it.
        whole: The days that the median log covers.
        models: The folds and preparation; None if the study has no models.
        seed: That of the evaluation, which gives its folds.
        runner: Where the folds run.
    """
    odd_even = agreement(features_of(ODD), features_of(EVEN))
    halves = agreement(features_of(FIRST_HALF), features_of(SECOND_HALF))
    reliability = dataset.dictionary.select("feature").with_columns(
        n=odd_even["n"], odd_even=odd_even["rho"], halves=halves["rho"], n_halves=halves["n"]
    )
    notes, curve, points = [], pl.DataFrame(), points_of_curve(whole)
    if not odd_even["rho"].count() + halves["rho"].count():
        notes.append(shareable_note("no_reliability", _NO_RELIABILITY, fewest=FEWEST))
        reliability = pl.DataFrame()
    if models is None:
        notes.append(shareable_note("no_days_curve", _NO_MODELS))
    elif not points:
        notes.append(shareable_note("no_days_curve", _TOO_SHORT, days=whole, least=FIRST_DAYS[0]))
    else:
        skills = []
        for days in points:
            early = replace(dataset, x=features_of(first_days(days)))
            skills.append(_skill(early, models, f"Fitting the first {days} days", seed, runner))
            if np.isnan(skills[-1]).all():
                notes.append(shareable_note("unusable_days", _UNUSABLE, days=days))
        skills.append(_skill(dataset, models, "Fitting all days", seed, runner))
        curve = _curve(dataset.targets, [*points, whole], np.column_stack(skills))
    return Stability(feature_reliability=reliability, days_curve=curve, notes=tuple(notes))


def _skill(
    dataset: Dataset, models: ModelSettings, label: str, seed: int, runner: Runner
) -> Floats:
    try:
        design = Design(dataset, models, seed=seed)
    except InputError:  # The evaluation passed every other check with these people.
        return np.full(len(dataset.targets), np.nan)
    return ridge_skills(design, [frozenset(range(len(design.block_names)))], label, runner)[:, 0]


def _curve(targets: Sequence[str], days: list[int], skills: Floats) -> pl.DataFrame:
    table = {
        "target": [target for target in targets for _ in days],
        "days": days * len(targets),
        "skill": skills.ravel(),
    }
    return pl.DataFrame(table, nan_to_null=True).with_columns(whole=pl.col("days") == days[-1])
