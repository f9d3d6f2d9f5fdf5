"""Run the tertile study and lay out its tables."""

import math

import numpy as np
import polars as pl

from phonetrait.analyses.tertiles.improvement import IMPROVEMENT, SCORES, estimate
from phonetrait.analyses.tertiles.labels import TERTILES, cut_points, label
from phonetrait.analyses.tertiles.overfitting import overfitting_tables, subsample_tasks
from phonetrait.analyses.tertiles.results import Classification
from phonetrait.analyses.tertiles.settings import FEWEST_PEOPLE, MOST_PEOPLE, TertileSettings
from phonetrait.analyses.tertiles.trials import (
    HONEST,
    LEAKY,
    TertileStudy,
    Trial,
    resample,
    run_trials,
)
from phonetrait.core.dataset import Dataset, Floats
from phonetrait.core.errors import InputError
from phonetrait.core.notes import Note, shareable_note
from phonetrait.core.settings import ALPHA
from phonetrait.core.statistics import TAIL, holm, holm_tail, shuffle_p
from phonetrait.core.work import SERIAL, Runner, Tables, gather
from phonetrait.models.design import check_training, groups_note, label_groups

UNEVEN = 0.45
LEAKY_WARNING = "Not a result: features and parameters were chosen with the test people in view."


def tertiles(
    dataset: Dataset,
    settings: TertileSettings,
    *,
    groups: str | None = None,
    seed: int,
    runner: Runner = SERIAL,
) -> Classification:
    """Classify each target's tertiles under both protocols, and show how the gap depends on n."""
    scores, notes = _usable_scores(dataset, settings.folds)
    study = TertileStudy(dataset.x, scores, settings, seed, label_groups(dataset, groups))
    real, subsamples, shuffles = _plan(study)
    if study.groups is not None:
        notes.append(groups_note(study.groups, groups))
        for (trial,) in real:
            check_training(resample(study, trial)[2], groups, trial.target)
    runner.announce(f"Tertiles: about {_fits(real + subsamples + shuffles, settings):,} SVM fits.")

    results = gather(runner.map("Classifying tertiles", run_trials, study, real))
    splits = results["splits"]
    shuffled = gather(runner.map("Permuting tertiles", run_trials, study, shuffles))
    classes = _classes(scores)
    overfitting: Tables = {}
    if subsamples:
        small = gather(runner.map("Overfitting experiment", run_trials, study, subsamples))
        overfitting = overfitting_tables(small["splits"], splits)
    elif settings.sizes:
        room = " and has room for a whole group in each fold" if groups else ""
        words = f"The overfitting experiment was left out: no size is below the sample's{room}."
        notes.append(shareable_note("no_subsamples", words))
    uneven = classes.filter(pl.col("share") > UNEVEN)["target"].unique(maintain_order=True)
    if len(uneven):
        words = (
            "Tied scores make the tertiles of {targets} unequal, so the baseline is well above "
            "one third."
        )
        notes.append(shareable_note("unequal_tertiles", words, targets=uneven.to_list()))
    return Classification(
        tertiles=_scores(splits, shuffled.get("splits"), study),
        tertile_classes=classes,
        tertile_features=_features(results["chosen"], splits, dataset.dictionary["feature"]),
        tertile_parameters=_parameters(splits),
        **overfitting,
        notes=tuple(notes),
    )


def obstacle(people: int, folds: int, opening: str, **values: str) -> Note | None:
    """Say, after `opening`, why this many people cannot be classified, if they cannot."""
    if people < FEWEST_PEOPLE:
        code = "too_few_people"
        why = f"it has {{people}} people, and at least {FEWEST_PEOPLE} are needed"
    elif people < 2 * folds:
        code, why = "too_many_folds", "{folds} folds are too many for {people} people; use fewer"
    elif people > MOST_PEOPLE:
        code = "too_many_people"
        why = f"it has {{people:,}} people, and the limit is {MOST_PEOPLE:,}; use a random sample"
    else:
        return None
    return shareable_note(code, f"{opening}: {why}.", people=people, folds=folds, **values)


def _usable_scores(dataset: Dataset, folds: int) -> tuple[dict[str, Floats], list[Note]]:
    if not dataset.targets or not dataset.x.shape[1]:
        raise InputError("Tertiles need at least one target and one predictor. Name them.")
    scores, notes = {}, []
    for target, values in zip(dataset.targets, dataset.y.T, strict=True):
        seen = values[np.isfinite(values)]
        if note := obstacle(len(seen), folds, "{target} was not classified", target=target):
            notes.append(note)
        elif len(np.unique(seen)) == 2:
            words = "{target} was not classified: it has only two values."
            notes.append(shareable_note("two_values", words, target=target))
        elif np.ptp(label(seen, seen)) == 0:
            words = (
                "{target} was not classified: so many people share its lowest score that all fall "
                "into one tertile."
            )
            notes.append(shareable_note("one_tertile", words, target=target))
        else:
            scores[target] = values
    if not scores:
        raise InputError("\n".join(map(str, notes)))
    return scores, notes


def _plan(study: TertileStudy) -> tuple[list[list[Trial]], list[list[Trial]], list[list[Trial]]]:
    settings = study.settings
    largest_group = 0 if study.groups is None else int(np.bincount(study.groups).max())
    real, subsamples, shuffles = [], [], []
    for target in study.scores:
        people = study.resampler(target)
        n = len(people.rows)
        # With no more groups than folds, a repeat would only copy the first.
        repeats = range(settings.repeats if people.units > settings.folds else 1)
        real += [[Trial(target, n, (HONEST,), range(repeat, repeat + 1))] for repeat in repeats]
        real.append([Trial(target, n, (LEAKY,), repeats)])
        subsamples += subsample_tasks(target, n, settings, largest_group)
        shuffles += [
            [Trial(target, n, (HONEST,), repeats, shuffle=shuffle + 1)]
            for shuffle in range(settings.permutations)
        ]
    return real, subsamples, shuffles


def _fits(tasks: list[list[Trial]], settings: TertileSettings) -> int:
    cells = math.prod(map(len, (settings.features, settings.c, settings.gamma)))
    searches = sum(
        len(trial.repeats) * settings.folds if protocol == HONEST else 1
        for task in tasks
        for trial in task
        for protocol in trial.protocols
    )
    return searches * cells * settings.inner_folds


def _scores(
    splits: pl.DataFrame, shuffled: pl.DataFrame | None, study: TertileStudy
) -> pl.DataFrame:
    def estimated(own: pl.DataFrame, tail: float = TAIL) -> dict[str, float]:
        units = study.resampler(own["target"][0]).units
        return estimate(own, folds=study.settings.folds, units=units, tail=tail)

    parts = splits.partition_by("target", "protocol", "people", as_dict=True)
    p = [estimated(own)["p"] for (_, protocol, _), own in parts.items() if protocol == HONEST]
    rows, tail = [], holm_tail(np.array(p), ALPHA)
    for (target, protocol, n), own in parts.items():
        row = {"target": target, "protocol": protocol, "n": n}
        if protocol == LEAKY:
            rows.append(row | own.select(SCORES).row(0, named=True) | {"note": LEAKY_WARNING})
            continue
        row |= estimated(own, tail) | {"confidence": 1 - 2 * tail}
        row["p_permutation"] = math.nan
        if shuffled is not None:
            null = shuffled.filter(target=target).group_by("shuffle").agg(IMPROVEMENT)
            row["p_permutation"] = shuffle_p(
                row["improvement"], null["improvement"].to_numpy()
            ).item()
        rows.append(row)
    table = pl.DataFrame(rows)
    p_holm = pl.Series("p_holm", holm(table["p"].to_numpy()), nan_to_null=True)
    return table.select(
        pl.exclude("p_permutation", "note", "confidence"),
        p_holm,
        (p_holm <= ALPHA).alias("significant"),
        pl.col("p_permutation").fill_nan(None),
        "note",
        "confidence",
    )


def _classes(scores: dict[str, Floats]) -> pl.DataFrame:
    rows = []
    for target, values in scores.items():
        seen = values[np.isfinite(values)]
        counts = np.bincount(label(seen, seen), minlength=3).tolist()
        starts = [None, *cut_points(seen).tolist()]
        rows += [
            (target, tertile, count, count / len(seen), start)
            for tertile, count, start in zip(TERTILES, counts, starts, strict=True)
        ]
    columns = ["target", "tertile", "people", "share", "from_score"]
    return pl.DataFrame(rows, schema=columns, orient="row")


def _features(chosen: pl.DataFrame, splits: pl.DataFrame, names: pl.Series) -> pl.DataFrame:
    each = splits.group_by("target", "protocol").len("splits")
    table = (
        chosen.join(each, ["target", "protocol"], maintain_order="left")
        .group_by("target", "protocol", "column", maintain_order=True)
        .agg(share=pl.len() / pl.first("splits"), r=pl.col("r").mean())
    )
    table = table.with_columns(column=names.gather(table["column"])).rename({"column": "feature"})
    return _commonest_first(table, pl.col("r").abs())


def _parameters(splits: pl.DataFrame) -> pl.DataFrame:
    table = (
        splits.group_by("target", "protocol", "c", "gamma", "features", maintain_order=True)
        .agg(share=pl.len())
        .with_columns(share=pl.col("share") / pl.col("share").sum().over("target", "protocol"))
    )
    return _commonest_first(table, -pl.col("features"))


def _commonest_first(table: pl.DataFrame, then: pl.Expr) -> pl.DataFrame:
    target = pl.col("target").cast(pl.Enum(table["target"].unique(maintain_order=True)))
    return table.sort(target, "protocol", -pl.col("share"), -then, maintain_order=True)
