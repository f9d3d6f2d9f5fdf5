"""Compare the questionnaire's scoring with other projections of its items."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from phonetrait.analyses.projections.alignment import Components, align
from phonetrait.analyses.projections.classification import (
    SUPERVISED,
    ProjectionStudy,
    centre,
    fit_and_classify,
)
from phonetrait.analyses.projections.results import Projections
from phonetrait.analyses.projections.settings import ProjectionSettings
from phonetrait.analyses.projections.tables import projection_tables
from phonetrait.analyses.tertiles.run import obstacle
from phonetrait.analyses.tertiles.settings import TertileSettings
from phonetrait.core.big_five import BIG_FIVE, OWN_SCALES, domain_named, enclosing_scales
from phonetrait.core.dataset import Dataset, Floats
from phonetrait.core.notes import Note, shareable_note
from phonetrait.core.seeds import seed_for
from phonetrait.core.work import SERIAL, Runner
from phonetrait.models.design import check_training, label_groups
from phonetrait.models.folds import Fold, Resampler
from phonetrait.models.preparation import SortedFeatures

_WORDS = {
    "no_items": "Projections were left out: they need features and the answers to single items.",
    "no_variation": "Projections were left out: the answers hardly differ between people.",
    "few_answers": "{people} people answered under half the items and were left out.",
    "undetermined": "{method} was refused: {people} training people cannot determine {items} item "
    "weights. Leave shrinkage unset to regularise it.",
    "fewer_components": "{method} keeps {components} components: the data have no more dimensions.",
    "regularised": "{method} was regularised: with {people} training people for {items} items, "
    "their covariance was shrunk by {shrinkage:.2f} towards a sphere.",
    "not_converged": "{method} did not converge in {failed} of {splits} training sets, so its "
    "loadings are unsteady. Its scores are still those of held-out people.",
}


def _note(code: str, **values: object) -> Note:
    return shareable_note(code, _WORDS[code], **values)


def projections(
    dataset: Dataset,
    settings: ProjectionSettings,
    tertile_settings: TertileSettings,
    *,
    groups: str | None = None,
    seed: int,
    runner: Runner = SERIAL,
) -> Projections:
    """Classify the tertiles of each method's components, everything fitted on training rows."""
    if dataset.items is None or dataset.items.width < 2 or not dataset.x.shape[1]:
        return Projections(notes=(_note("no_items"),))
    answers = dataset.items.cast(pl.Float64).to_numpy()
    answered = np.isfinite(answers).mean(axis=1) >= 0.5
    answers = answers[answered]
    count = tertile_settings.folds
    if problem := obstacle(len(answers), count, "Projections were left out for this sample"):
        return Projections(notes=(problem,))
    traits, scoring, items = _scoring(dataset.items.columns, dataset.key)
    people = Resampler(np.flatnonzero(answered), label_groups(dataset, groups)).renumbered()
    folds = people.folds(count, settings.repeats, seed=seed_for(seed, "projections"))
    check_training(folds, groups, "the projections")
    counts, notes = _component_counts(answers, dataset.x.shape[1], folds, settings)
    if not counts:
        return Projections(notes=tuple(notes))
    if not answered.all():
        notes.append(_note("few_answers", people=int((~answered).sum())))
    names = {BIG_FIVE if any(map(domain_named, traits)) else OWN_SCALES: traits} if traits else {}
    names |= {method: [str(i + 1) for i in range(count)] for method, count in counts.items()}

    features = SortedFeatures(dataset.x[answered])
    study = ProjectionStudy(
        features, answers, scoring, counts, settings, tertile_settings, seed, people.groups
    )
    tasks = [(method, fold) for method in names for fold in folds]
    runner.announce(f"Projections: {sum(map(len, names.values())) * len(folds):,} grid searches.")
    fits = list(runner.map("Projecting items", fit_and_classify, study, tasks))
    methods = {
        method: align(method, own, fits[i * len(folds) : (i + 1) * len(folds)], folds, study)
        for i, (method, own) in enumerate(names.items())
    }
    notes += _fitting_notes(methods, len(folds[0].train), len(items))
    found = projection_tables(methods, items, folds=count, people=len(answers), units=people.units)
    return replace(found, notes=tuple(notes))


def _scoring(items: list[str], key: pl.DataFrame | None) -> tuple[list[str], Floats, pl.DataFrame]:
    """Return the domains, their weights, and each item's domain and direction."""
    scales: dict[str, dict[str, int]] = {}
    for item, trait, is_reversed in [] if key is None else key["item", "trait", "reversed"].rows():
        if item in items:
            scales.setdefault(trait, {})[item] = -1 if is_reversed else 1
    facets = enclosing_scales(scales)
    domains = {trait: own for trait, own in scales.items() if trait not in facets}
    weights = np.array([[own.get(item, 0) for own in domains.values()] for item in items], float)
    homes = [
        next(((item, trait, own[item]) for trait, own in domains.items() if item in own), None)
        or (item, None, 1)
        for item in items
    ]
    schema = {"item": pl.String, "trait": pl.String, "direction": pl.Int64}
    return list(domains), weights, pl.DataFrame(homes, schema=schema, orient="row")


def _component_counts(
    answers: Floats, features: int, folds: list[Fold], settings: ProjectionSettings
) -> tuple[dict[str, int], list[Note]]:
    """Return how many components each method can give, with the reasons for any shortfall."""
    rank = min(int(np.linalg.matrix_rank(centre(answers, f.train)[f.train])) for f in folds)
    if rank < 2:
        return {}, [_note("no_variation")]
    people, items = len(folds[0].train), answers.shape[1]
    counts: dict[str, int] = {}
    notes = []
    for method in settings.methods:
        if method in SUPERVISED and settings.shrinkage == 0 and rank < items:
            notes.append(_note("undetermined", method=method, people=people, items=items))
            continue
        most = min(rank, features, settings.features) if method in SUPERVISED else rank
        counts[method] = min(settings.components, most)
        if most < settings.components:
            notes.append(_note("fewer_components", method=method, components=most))
    return counts, notes


def _fitting_notes(methods: dict[str, Components], people: int, items: int) -> Iterator[Note]:
    for method, components in methods.items():
        splits = components.splits.unique("split", keep="first", maintain_order=True)
        if (shrinkage := splits["shrinkage"].to_numpy().mean()) > 0:
            yield _note(
                "regularised", method=method, people=people, items=items, shrinkage=shrinkage
            )
        if failed := splits["converged"].not_().sum():
            yield _note("not_converged", method=method, failed=failed, splits=len(splits))
