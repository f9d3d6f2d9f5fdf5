"""Run the artefact checks and lay out their figures."""

import math
from typing import Any

import numpy as np
import polars as pl

from phonetrait.analyses.checks.covariates import association_p, find_covariates
from phonetrait.analyses.checks.fitting import IN_GROUPS, SKILL, CheckInputs, R, fit_split
from phonetrait.analyses.checks.power import (
    detectable_by_corrected_t,
    detectable_by_correlation,
    detectable_by_held_out_r,
    effective_people,
)
from phonetrait.analyses.checks.results import Checks
from phonetrait.analyses.checks.settings import CheckSettings
from phonetrait.core.covariates import ALL_COVARIATES
from phonetrait.core.dataset import Dataset, Floats
from phonetrait.core.errors import InputError
from phonetrait.core.notes import shareable_note
from phonetrait.core.settings import ALPHA
from phonetrait.core.statistics import has_few_groups, holm, shuffle_p
from phonetrait.core.work import SERIAL, Runner, gather
from phonetrait.models.design import Design
from phonetrait.models.settings import HELD_OUT_R, ModelSettings
from phonetrait.report.check_findings import NEGLIGIBLE_SKILL, check_findings

TRIVIAL_SKILL = 0.01
SURVIVING_SHARE = 0.5
"""The part of behaviour's skill that must be left once a covariate is known."""


def checks(
    dataset: Dataset,
    model_settings: ModelSettings,
    settings: CheckSettings,
    *,
    seed: int,
    runner: Runner = SERIAL,
) -> Checks:
    """Set the ridge model against shuffled traits, covariates and smaller training sets."""
    try:
        design = Design(dataset, model_settings.first_repeats(settings.repeats), seed=seed)
    except InputError as error:
        template = "The artefact checks were left out. {why}"
        return Checks(notes=(shareable_note("checks_left_out", template, why=str(error)),))
    covariates, notes = find_covariates(dataset, model_settings.groups)
    inputs = CheckInputs(design, covariates, settings)
    sums = gather(
        runner.map("Checking for artefacts", fit_split, inputs, design.splits, threads=True)
    )
    scores = (
        sums["sums"]
        .group_by("target", "fit", "variant", maintain_order=True)
        .agg(pl.col("observed", "predicted", "product").sum(), pl.col("rows").mean())
        .with_columns(SKILL, R)
    )
    by_target = {target: scores.filter(target=target) for target in dataset.targets}
    shuffled = pl.DataFrame([_shuffled(own) for own in by_target.values()])
    power = _power(by_target, inputs, model_settings)
    rivals = _covariates(by_target, inputs) if covariates else pl.DataFrame()
    curves = pl.DataFrame()
    if "curve" in scores["fit"]:
        curves = pl.concat(map(_curve, by_target.values()))
    elif settings.curve:
        template = "The learning curve was left out: the training sets are too small to divide."
        notes.append(shareable_note("no_learning_curve", template))
    return Checks(
        checks=check_findings(shuffled, power, rivals, curves),
        check_shuffled=shuffled,
        check_covariates=rivals,
        check_power=power,
        learning_curve=curves,
        notes=tuple(notes),
    )


def _row(scores: pl.DataFrame, fit: str, variant: str = "") -> dict[str, Any]:
    return scores.filter(fit=fit, variant=variant).row(0, named=True)


def _by_chance(scores: pl.DataFrame, measure: str) -> Floats:
    fit = IN_GROUPS if IN_GROUPS in scores["fit"] else "shuffled"
    return scores.filter(fit=fit)[measure].to_numpy()


def _shuffled(scores: pl.DataFrame) -> dict[str, Any]:
    real, skills, r = _row(scores, "behaviour"), *(_by_chance(scores, m) for m in ("skill", "r"))
    free_skills, free_r = scores.filter(fit="shuffled")["skill", "r"].to_numpy().T
    error = free_skills.std(ddof=1) / math.sqrt(len(skills))
    return {
        "target": real["target"],
        "shuffles": len(skills),
        "skill": real["skill"],
        "r": real["r"],
        "shuffled_skill_mean": free_skills.mean(),
        "shuffled_skill_95": np.quantile(skills, 0.95),
        "shuffled_r_mean": free_r.mean(),
        "shuffled_r_95": np.quantile(r, 0.95),
        "p": float(shuffle_p(real["skill"], skills)),
        "flagged": bool(free_skills.mean() > max(TRIVIAL_SKILL, 3 * error)),
    }


def _covariates(by_target: dict[str, pl.DataFrame], inputs: CheckInputs) -> pl.DataFrame:
    rows, members = [], [name for name in inputs.covariates if name != ALL_COVARIATES]
    for (target, scores), values in zip(by_target.items(), inputs.design.y.T, strict=True):
        for name, covariate in inputs.covariates.items():
            alone, both = _row(scores, "alone", name), _row(scores, "both", name)
            added = both["skill"] - alone["skill"]
            # What the covariate leaves over is a trait of its own, with the same chance level.
            gain = added / max(1 - alone["skill"], 1e-12)
            rows.append(
                {
                    "target": target,
                    "covariate": name,
                    "n": int(np.isfinite(values).sum()),
                    "r_alone": alone["r"],
                    "skill_alone": alone["skill"],
                    "p_alone": association_p(covariate, values, inputs.design.groups),
                    "skill_behaviour": _row(scores, "behaviour")["skill"],
                    "skill_both": both["skill"],
                    "skill_added": added,
                    "p_added": float(shuffle_p(gain, _by_chance(scores, "skill"))),
                    "members": "+".join(members) if name == ALL_COVARIATES else None,
                }
            )
    table = pl.DataFrame(rows, schema_overrides={"members": pl.String})
    table.insert_column(6, pl.Series("p_alone_holm", holm(table["p_alone"].to_numpy())))
    adds = (pl.col("p_added") <= ALPHA) & (pl.col("skill_added") > 0)
    mostly = pl.col("skill_added") >= SURVIVING_SHARE * pl.col("skill_behaviour")
    # Gaps are partly behaviour (no calls, no call duration), so they may share most of its skill.
    survives = adds & (mostly | pl.col("covariate").is_in(["missingness", ALL_COVARIATES]))
    survives |= pl.col("skill_alone") < NEGLIGIBLE_SKILL
    return table.with_columns(
        predicts=(pl.col("p_alone_holm") <= ALPHA) & (pl.col("skill_alone") > 0),
        behaviour_adds=adds,
    ).with_columns(flagged=pl.col("predicts") & ~survives)


def _power(
    by_target: dict[str, pl.DataFrame], inputs: CheckInputs, models: ModelSettings
) -> pl.DataFrame:
    tests = len(by_target) * len(models.counted)
    level = {"alpha": models.alpha / tests, "power": inputs.settings.power}
    rows = []
    for index, (target, scores) in enumerate(by_target.items()):
        n = len(inputs.design.people_with(index))
        within = _is_tested_within_groups(inputs.design, index)
        effective = n if within else _effective_people(inputs.design, index)
        units, fisher = inputs.design.units(index), 1 / math.sqrt(max(effective - 3, 1))
        if models.test == "auto":
            r = detectable_by_held_out_r(effective, units=n if within else units, **level)
        elif models.test == "permutation":
            spread = float(np.arctanh(_by_chance(scores, "r").clip(-0.999, 0.999)).std(ddof=1))
            r = detectable_by_correlation(max(spread, fisher), **level)
        else:
            folds, repeats = min(units, models.folds), models.repeats if units > models.folds else 1
            r = detectable_by_corrected_t(effective, folds, repeats, units=units, **level)
        rows.append(
            {"target": target, "n": n, "test": HELD_OUT_R if models.test == "auto" else models.test}
            | {"tests": tests, "power": level["power"], "r_detectable": r}
            | {"r_best_case": detectable_by_correlation(fisher, **level)}
        )
    return pl.DataFrame(rows)


def _is_tested_within_groups(design: Design, target: int) -> bool:
    """A few large groups are tested by what differs within them, so each person counts."""
    groups = design.resampler(target).own_groups
    if groups is None:
        return False
    if design.settings.test == "auto":
        return has_few_groups(groups)
    return design.units(target) <= design.settings.folds


def _effective_people(design: Design, target: int) -> float:
    people = design.people_with(target)
    if design.groups is None:
        return len(people)
    return effective_people(design.y[people, target], design.groups[people])


def _curve(scores: pl.DataFrame) -> pl.DataFrame:
    return (
        scores.filter(pl.col("fit").is_in(["curve", "behaviour"]))
        .sort("rows", maintain_order=True)
        .select("target", pl.col("rows").round().cast(pl.Int64).alias("people"), "skill", "r")
    )
