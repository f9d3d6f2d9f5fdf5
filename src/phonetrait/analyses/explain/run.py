"""Interpret an evaluation: plan the work, announce it, and gather the tables."""

from collections.abc import Collection, Iterator, Sequence
from functools import cache

import numpy as np
import polars as pl

from phonetrait.analyses.explain.class_effects import class_effects
from phonetrait.analyses.explain.class_subsets import (
    MOST_CLASSES,
    ClassSubsets,
    plan_subsets,
    refit_subsets,
)
from phonetrait.analyses.explain.classes import FeatureClasses
from phonetrait.analyses.explain.explained_models import models_to_explain
from phonetrait.analyses.explain.forward_selection import forward_selection, plan_search
from phonetrait.analyses.explain.importance import explain_model, plan_importance
from phonetrait.analyses.explain.permutation_importance import FEWEST_HELD_OUT
from phonetrait.analyses.explain.pimp import PIMP_NOTE, plan_pimp
from phonetrait.analyses.explain.resampling import Refit, Resampling
from phonetrait.analyses.explain.results import Explanation
from phonetrait.analyses.explain.settings import REPEATS, ExplainSettings
from phonetrait.core.dataset import Dataset
from phonetrait.core.errors import InputError
from phonetrait.core.notes import Note, shareable_note
from phonetrait.core.work import SERIAL, Runner, gather
from phonetrait.models.design import Design
from phonetrait.models.settings import ModelSettings


def explain(
    dataset: Dataset,
    performance: pl.DataFrame,
    model_settings: ModelSettings,
    settings: ExplainSettings,
    *,
    seed: int = 0,
    runner: Runner = SERIAL,
) -> Explanation:
    """Say which features and classes the models of an evaluation rely on.

    `performance`, `model_settings` and `seed` are those of the evaluation, so that the same folds
    and models come back. A table is absent when it does not apply, and `notes` says why.
    """
    if dataset.repeated and settings.class_test == "pimp":
        raise InputError("pimp takes a person's rows for independent. Use the default class_test.")
    chosen, notes = models_to_explain(dataset.targets, performance, model_settings, settings)
    folds = _folds_with_room(dataset, model_settings.folds, notes)

    @cache
    def design_with(repeats: int) -> Design:
        resampled = model_settings.model_copy(update={"folds": folds, "repeats": repeats})
        return Design(dataset, resampled, seed=seed)

    def refit_of(model: str, wanted: Collection[int]) -> Refit:
        repeats = min(settings.repeats or REPEATS.get(model, 1), model_settings.repeats)
        return Refit(design_with(repeats), model, wanted)

    design = refit_of(settings.subset_model, ()).design
    classes = FeatureClasses.of(design)
    notes += classes.notes()

    planned = [plan_importance(refit_of(*pair)) for pair in chosen.items()]
    importances = [work for work in planned if work.splits]
    if len(importances) < len(planned):
        words = "Importance needs a fold with {people} held-out people to shuffle."
        notes.append(shareable_note("folds_too_small", words, people=FEWEST_HELD_OUT))
    works = list(importances)
    if settings.class_test == "pimp" and classes.names and importances:
        works += [plan_pimp(work, settings.pimp_permutations) for work in importances]
        notes.append(PIMP_NOTE)
    subsets = _subsets(classes, settings, notes)
    refits = search = None
    if subsets:
        works.append(refits := plan_subsets(design, settings.subset_model, subsets))
        if explained := {target for targets in chosen.values() for target in targets}:
            refit = Refit(design, settings.subset_model, explained)
            works.append(search := plan_search(refit, subsets, settings.search_resamples))
            notes += _search_notes(search, refits, list(chosen), settings.search_resamples)
    for work in works:
        runner.announce(f"{work.title}: {work.fits:,} fits of {work.refit.model}.")

    repeats_planned = [work.repeats for work in works]
    tables = gather(explain_model(dataset, w, classes, settings, runner) for w in importances)
    if subsets and refits:
        tables |= class_effects(dataset, refit_subsets(refits, subsets, settings.minutes, runner))
    if subsets and search:
        tables["class_search"] = forward_selection(search, subsets, settings, runner)
    notes += _cut_short(works, repeats_planned)
    return Explanation(**tables, explain_protocol=_protocol(works), notes=tuple(notes))


def _folds_with_room(dataset: Dataset, folds: int, notes: list[Note]) -> int:
    """Use fewer folds than the evaluation if its folds hold too few people to shuffle among."""
    most = int(np.isfinite(dataset.per_person.y).sum(axis=0).min()) // FEWEST_HELD_OUT
    if folds <= most or most < 2:
        return folds
    words = (
        "The interpretation uses {used} folds instead of {asked}, so that each holds {people} "
        "people or more to shuffle features among."
    )
    notes.append(
        shareable_note("fewer_folds", words, used=most, asked=folds, people=FEWEST_HELD_OUT)
    )
    return most


def _subsets(
    classes: FeatureClasses, settings: ExplainSettings, notes: list[Note]
) -> ClassSubsets | None:
    count = len(classes.names)
    if not settings.subsets or not count:
        return None
    if 2 <= count <= MOST_CLASSES:
        return ClassSubsets(classes, night_apart=settings.night_features == "apart")
    words = (
        "Subsets of classes were not compared: that needs 2 to {most} classes, and this study has "
        "{classes}."
    )
    notes.append(shareable_note("no_subsets", words, most=MOST_CLASSES, classes=count))
    return None


def _search_notes(
    search: Resampling, subsets: Resampling, models: Sequence[str], halves: int
) -> Iterator[Note]:
    """Say where the refits differ from the explained models, or from the settings."""
    used, fits = search.refit.model, subsets.fits // subsets.repeats
    words = (
        'Class subsets and the forward search use {used}. With subset_model = "{model}", each '
        "repeat of the cross-validation would take {fits:,} fits of it."
    )
    for model in models:
        if model != used:
            yield shareable_note("subset_model", words, used=used, model=model, fits=fits)
    if search.repeats < halves:
        words = "The forward search used {used} of {asked} halves, for lack of groups."
        yield shareable_note("fewer_halves", words, used=search.repeats, asked=halves)


def _cut_short(works: Sequence[Resampling], planned: Sequence[int]) -> Iterator[Note]:
    for work, repeats in zip(works, planned, strict=True):
        if work.repeats < repeats:
            unit = "halves" if work.analysis == "search" else "repeats"
            words = (
                f"{work.title} with {{model}}: only {{used}} of {{asked}} {unit} ran, because the "
                "time under minutes was up. Another machine may give other results."
            )
            yield shareable_note(
                "out_of_time", words, model=work.refit.model, used=work.repeats, asked=repeats
            )


def _protocol(works: Sequence[Resampling]) -> pl.DataFrame:
    """Say what really ran, for the methods text."""
    return pl.DataFrame(
        {
            "analysis": work.analysis,
            "model": work.refit.model,
            "folds": max(split.fold for split in work.splits),
            "repeats": work.repeats,
            "fits": work.fits,
        }
        for work in works
    )
