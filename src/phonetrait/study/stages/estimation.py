"""From a finished study and new people's features to their estimates."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from phonetrait.analyses.prediction.estimates import NewPeople, estimate, given_out, validate
from phonetrait.analyses.prediction.settings import PredictSettings
from phonetrait.core.dataset import Dataset, Floats
from phonetrait.core.errors import InputError, listing
from phonetrait.core.notes import Note, private_note, shareable_note
from phonetrait.core.packing import matrix_of
from phonetrait.core.people import match_ids
from phonetrait.core.settings import TextSettings
from phonetrait.core.tables.reading import TableSource, read_table
from phonetrait.core.work import Runner
from phonetrait.core.yes_no import coded
from phonetrait.ingest.people.inclusion import include
from phonetrait.models.evaluation import label_notes
from phonetrait.study.privacy.withdrawals import Forgotten
from phonetrait.study.recipe import Agenda
from phonetrait.study.stages.results import Estimates, Extracted
from phonetrait.study.steps import DATASET, FEATURES, MODELS
from phonetrait.study.store.cache import Cache
from phonetrait.traits.loading import load_traits
from phonetrait.traits.settings import TraitSettings
from phonetrait.traits.table import load_features

_OF_A_SUBGROUP = (
    "The models are of one subgroup only: {conditions:50}. The new people were not checked for "
    "that, so leave out those who are not in it."
)


@dataclass(frozen=True)
class Trained:
    """A finished study, with the results that were read while its folder was locked."""

    cache: Cache
    agenda: Agenda

    @property
    def dataset(self) -> Dataset:
        """Its people and columns."""
        return self.cache[DATASET].dataset


@dataclass(frozen=True)
class NewTables:
    """The tables of new people that were given as files or frames."""

    features: TableSource
    scores: TableSource
    saved: TextSettings
    id: str | None
    """The ID column of the study's own table, which theirs may share."""
    missing: tuple[str, ...]
    """The codes for missing: those of the study's own table, and any that were given."""


def estimate_traits(
    extracted: Extracted | None,
    settings: PredictSettings,
    traits: TraitSettings | None,
    *,
    trained: Trained,
    tables: NewTables,
    forgotten: Forgotten,
    seed: int,
    runner: Runner,
) -> Estimates:
    """Estimate the traits of the extracted people, or else of those in `tables`."""
    dataset, models = trained.dataset, trained.agenda.recipes[MODELS.name].settings["models"]
    people = (
        _from_logs(extracted, trained) if extracted else _from_table(tables, dataset, forgotten)
    )
    arguments = (dataset, trained.cache[MODELS], models, people, settings)
    if tables.scores is not None:
        traits = _columns_of(tables, dataset)
    estimates = estimate(*arguments, seed=seed, for_all=traits is not None, runner=runner)
    notes = tuple(
        shareable_note("trained_on_subgroup", _OF_A_SUBGROUP, **note.values).about("estimates")
        for note in trained.cache[DATASET].notes
        if note.code == "subgroup"
    ) + tuple(note.about("estimates") for note in label_notes(dataset))
    if traits is None:
        return Estimates(estimates=given_out(estimates), notes=notes)
    observed = load_traits(traits, tables.scores, exclude=forgotten)
    return _validated(estimates, observed.scores, dataset, notes)


def _from_logs(extracted: Extracted, trained: Trained) -> NewPeople:
    inclusion = trained.agenda.recipes[DATASET.name].settings["inclusion"]
    # Which rules apply depends on what the study recorded, never on the other new people.
    study = trained.cache[FEATURES].activity
    new = extracted.activity.with_columns(
        pl.lit(None).alias(c.name) for c in study if not c.count()
    )
    rules = include(pl.concat([study, new], how="diagonal_relaxed"), inclusion).tail(new.height)
    failed = rules.filter(~pl.col("included"))
    # A stream that none of the new people logged gives no columns: it is missing for them.
    x = _aligned(matrix_of(extracted.features), extracted.dictionary["feature"], trained.dataset)
    people = extracted.features["person"].to_list()
    return NewPeople(people, x, dict(failed.select("person", "reason").rows()))


def _from_table(tables: NewTables, dataset: Dataset, forgotten: Forgotten) -> NewPeople:
    table, wanted = tables.features, dataset.dictionary["feature"]
    named = tables.id and read_table(table, typed=False, saved=tables.saved).find(tables.id)
    features = load_features(
        table,
        dataset.dictionary,
        id=named or None,
        missing=tables.missing,
        saved=tables.saved,
        exclude=forgotten,
    )
    names = features.dictionary["feature"]
    if absent := wanted.filter(~wanted.is_in(names.to_list())).to_list():
        raise InputError(
            f"The table lacks predictors of the study: {listing(absent, most=5)}. Add them, as "
            "empty columns if they are unknown, or give `predict` the new people's logs."
        )
    values = features.values.select(names.to_list()).to_numpy()
    return NewPeople(features.values["person"].to_list(), _aligned(values, names, dataset), {})


def _aligned(values: Floats, names: pl.Series, dataset: Dataset) -> Floats:
    position = {name: column for column, name in enumerate(names)}
    padded = np.column_stack([values, np.full(len(values), np.nan)])
    return padded[:, [position.get(name, -1) for name in dataset.dictionary["feature"]]]


def _columns_of(tables: NewTables, dataset: Dataset) -> TraitSettings:
    """Ask for the study's targets by name, since they need not be Big Five traits."""
    table = read_table(tables.scores, typed=False, saved=tables.saved)
    found = tuple(name for name in dataset.targets if name in table.frame.columns)
    named = table.find(tables.id) if tables.id else None
    return TraitSettings(
        scores=found or dataset.targets, id=named, missing=tables.missing, **dict(tables.saved)
    )


def _validated(
    estimates: pl.DataFrame, scores: pl.DataFrame, dataset: Dataset, earlier: tuple[Note, ...]
) -> Estimates:
    if not set(dataset.targets) & set(scores.columns):
        targets = listing(dataset.targets, last="or")
        raise InputError(f"The new people's scores have no column {targets}.")
    match = match_ids(scores["person"], estimates["person"])
    if not match.mapping:
        raise InputError(
            f"None of the scores' IDs ({listing(match.unmatched, most=3)}) is among the new "
            "people. Spell each ID the same way in both."
        )
    labelled = (
        coded(scores[name], pair) for name, pair in dataset.labels.items() if name in scores
    )
    scores = scores.with_columns(labelled)
    if worded := [name for name in dataset.targets if scores.schema.get(name) == pl.String]:
        raise InputError(
            f"{listing(worded)} is a score in the study, but holds words. Give numbers."
        )
    observed = scores.with_columns(pl.col("person").replace_strict(match.mapping, default=None))
    notes = [replace(note, shareable=False) for note in match.notes]
    if match.unmatched:
        notes.append(private_note("only_scored", "Only in the scores: {ids}.", ids=match.unmatched))
    return Estimates(
        estimates=given_out(estimates),
        validation=validate(estimates, observed, dataset),
        notes=(*earlier, *(note.about("validation") for note in notes)),
    )
