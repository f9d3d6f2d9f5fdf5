"""Cross-validate a study's models on all its targets, and predict new people."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from phonetrait.core.dataset import Dataset, Floats
from phonetrait.core.errors import InputError, listing
from phonetrait.core.notes import Note, shareable_note
from phonetrait.core.statistics import has_few_groups
from phonetrait.core.work import SERIAL, Runner, Tables, gather
from phonetrait.models.design import CohortFold, Design, groups_note
from phonetrait.models.fitting import predict_with
from phonetrait.models.held_out import HeldOut
from phonetrait.models.performance import SMALL_FOLD, fold_scores, summarise
from phonetrait.models.permutation import permutation_p, shuffles_needed
from phonetrait.models.results import Evaluation
from phonetrait.models.settings import BASELINE, ModelSettings
from phonetrait.models.within_between import within_between


def evaluate(
    dataset: Dataset, settings: ModelSettings, *, seed: int = 0, runner: Runner = SERIAL
) -> Evaluation:
    """Score every model and the baseline on the same folds, and test them."""
    design = Design(dataset, settings, seed=seed)
    if settings.models != ("ridge",):
        fits = sum(len(split.targets) for split in design.splits)
        runner.announce(f"{fits:,} fits of {listing(settings.models)}.")
    scored = gather(runner.map("Cross-validation", _score, design, design.splits, threads=True))
    folds = _named(scored["folds"].sort("target", "model", "repeat", "fold"), design)
    predictions = _named(scored["predictions"].sort("target", "model", "repeat", "person"), design)
    permuted = settings.models if settings.test == "permutation" else ()
    permutation = {model: permutation_p(design, model, runner) for model in permuted}
    held_out = list(HeldOut.each(design, predictions))
    performance, comparisons = summarise(design, folds, held_out, permutation, dataset.reliability)
    people = pl.Series(dataset.people, dtype=pl.String).gather(predictions["person"])
    if dataset.row_numbers is not None:
        predictions = predictions.with_columns(line=dataset.row_numbers[predictions["person"]])
    labels = [{"target": name, "no": no, "yes": yes} for name, (no, yes) in dataset.labels.items()]
    return Evaluation(
        performance=performance,
        folds=folds.fill_nan(None),
        predictions=predictions.with_columns(person=people),
        within_between=within_between(design, held_out) if design.repeated else pl.DataFrame(),
        comparisons=comparisons,
        target_labels=pl.DataFrame(labels),
        protocol=_protocol(design),
        notes=(*_notes(design, performance), *label_notes(dataset)),
    )


def fit_predict(
    dataset: Dataset, settings: ModelSettings, model: str, x_new: Floats, *, seed: int = 0
) -> Floats:
    """Fit one model on all people, and return a prediction for each new row and target."""
    if x_new.ndim != 2 or x_new.shape[1] != dataset.x.shape[1]:
        raise InputError(f"New people need the study's {dataset.x.shape[1]:,} predictors.")
    (model,) = ModelSettings.parse({"models": [model], "own": settings.own}).models
    design = Design(dataset, settings, seed=seed)
    predicted = np.empty((len(x_new), len(dataset.targets)))
    for targets in design.cohorts:
        people = design.people_with(targets[0])
        train, y = design.training_set(people), design.y[np.ix_(people, targets)]
        seeds, rows = design.seeds(targets), train.prepare(x_new)
        (predicted[:, targets],) = predict_with([model], settings, train, y, seeds, rows)
    return predicted


def _score(design: Design, split: CohortFold) -> Tables:
    """Fit and score one split. Targets, models and people are numbers here, to stay small."""
    prepared, settings = design.prepare(split), design.settings
    models = predict_with(
        settings.models, settings, prepared.train, prepared.y_train, prepared.seeds, prepared.test
    )
    targets, people = len(split.targets), len(split.test)
    baseline = np.tile(prepared.y_train.mean(axis=0), (people, 1))
    models.append(baseline)
    observed, predicted = np.tile(prepared.y_test, len(models)), np.hstack(models)
    keys: dict[str, NDArray[np.integer]] = {
        "target": np.tile(split.targets, len(models)).astype(np.uint32),
        "model": np.arange(len(models), dtype=np.uint8).repeat(targets),
        "repeat": np.full(targets * len(models), split.repeat, dtype=np.int16),
        "fold": np.full(targets * len(models), split.fold, dtype=np.int16),
    }
    sizes = {"n_train": design.count(split.train), "n_test": design.count(split.test)}
    sizes |= {"features": len(prepared.train.columns), "rows": people}
    counts = {name: np.full(len(keys["fold"]), size) for name, size in sizes.items()}
    return {
        "folds": pl.DataFrame({**keys, **counts, **fold_scores(observed, predicted)}),
        "predictions": prediction_rows(split, prepared.y_test, models[:-1], baseline=baseline),
    }


def prediction_rows(
    split: CohortFold, observed: Floats, predicted: Sequence[Floats], **beside: Floats
) -> pl.DataFrame:
    """Lay out each model's predictions of one split. `beside` broadcast to `observed`."""
    shape = len(predicted), *observed.shape
    model, row, target = np.indices(shape).reshape(3, -1)
    keys = {
        "person": split.test[row].astype(np.uint32),
        "target": split.targets[target].astype(np.uint32),
        "model": model.astype(np.uint8),
        "repeat": np.full(len(row), split.repeat, np.int16),
        "fold": np.full(len(row), split.fold, np.int16),
    }
    values = {"observed": observed, "predicted": np.array(predicted), **beside}
    return pl.DataFrame(keys | {n: np.broadcast_to(v, shape).ravel() for n, v in values.items()})


def _named(table: pl.DataFrame, design: Design) -> pl.DataFrame:
    return table.with_columns(
        target=pl.Series(design.targets).gather(table["target"]),
        model=pl.Series([*design.settings.models, BASELINE]).gather(table["model"]),
    )


def _protocol(design: Design) -> pl.DataFrame:
    """Say what really ran, where that can differ from the settings."""
    return pl.DataFrame(
        {
            "folds": max(split.fold for split in design.splits),
            "repeats": max(split.repeat for split in design.splits),
            "permutations": shuffles_needed(design) if design.settings.test == "permutation" else 0,
            "features": len(design.usable),
            "usable_features": int(design.usable.sum()),
        }
    )


def label_notes(dataset: Dataset) -> Iterator[Note]:
    """Say which value of each yes/no target the probabilities are of."""
    template = (
        "{target} has two values. The models give the probability that it is “{yes}” and not "
        "“{no}”."
    )
    for target, (no, yes) in dataset.labels.items():
        yield shareable_note("yes_no", template, target=target, no=no, yes=yes)


def _notes(design: Design, performance: pl.DataFrame) -> Iterator[Note]:
    settings = design.settings
    if unusable := int((~design.usable).sum()):
        template = (
            "{count:,} of {total:,} features are constant, nearly constant, mostly missing or "
            "redundant. Each fold drops such features by its own training rows."
        )
        yield shareable_note("unusable", template, count=unusable, total=len(design.usable))
    everyone = design.count(np.arange(len(design.y)))
    fewer = performance.filter(pl.col("n") < everyone, model=BASELINE).select("target", "n")
    for (n,), same in fewer.group_by("n", maintain_order=True):
        template = "People without a score are left out for that trait only: {targets} (n = {n})."
        yield shareable_note("fewer_people", template, targets=same["target"].to_list(), n=n)
    if design.repeated:
        template = (
            "The {rows:,} rows are those of {people:,} people. Each person is on one side of every "
            "split, and the tests count people. Behaviours, checks and descriptive statistics "
            "use each person's means, so they say nothing of changes within a person."
        )
        yield shareable_note("repeated_rows", template, rows=len(design.y), people=everyone)
    elif design.groups is not None:
        yield groups_note(design.groups, settings.groups)
        if within := [
            name
            for target, name in enumerate(design.targets)
            if has_few_groups(design.groups[design.people_with(target)])
        ]:
            template = (
                "The groups by {name} are too few or too unequal to be the units of a test, so "
                "the held-out r and any AUC compare people within a group, and hold for these "
                "groups only: "
                "{targets}."
            )
            yield shareable_note("within_groups", template, name=settings.groups, targets=within)
    if (performance["lead"] == "skill").any():
        template = (
            "Some test folds hold fewer than {people} people, or people who all have one score, "
            "so r and R² in a fold mean little. Read the held-out r and skill, which pool all "
            "held-out people."
        )
        yield shareable_note("small_folds", template, people=SMALL_FOLD)
    if (performance["folds"] < settings.folds * settings.repeats).any():
        by_person = design.groups is None or design.repeated
        unit = "person" if by_person else f"group of {settings.groups}"
        template = "Each {unit} was left out once; repeats would only copy the same folds."
        yield shareable_note("left_out_once", template, unit=unit)
    constant = performance.filter(pl.col("model") != BASELINE, pl.col("constant_folds") > 0)
    if constant.height and max(len(split.test) for split in design.splits) > 1:
        template = (
            "In some folds {models} predicted one value for everyone. Those folds have no r, "
            "which flatters its median; R² and skill include them."
        )
        models = constant["model"].unique(maintain_order=True).to_list()
        yield shareable_note("constant_folds", template, models=models)
