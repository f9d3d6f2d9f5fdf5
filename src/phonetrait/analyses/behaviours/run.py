"""Find the behaviours that go with each trait, and gather the tables."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from phonetrait.analyses.behaviours.alone import predict_alone
from phonetrait.analyses.behaviours.associations import associations
from phonetrait.analyses.behaviours.curves import effect_curve
from phonetrait.analyses.behaviours.grouping import RELATED, Behaviour, group_features
from phonetrait.analyses.behaviours.ranking import NEAR_COPY, Correlations, rank_behaviours
from phonetrait.analyses.behaviours.results import Behaviours
from phonetrait.analyses.behaviours.settings import BehaviourSettings
from phonetrait.analyses.explain.feature_importance import described
from phonetrait.core.dataset import Dataset
from phonetrait.core.errors import InputError
from phonetrait.core.notes import shareable_note
from phonetrait.core.work import SERIAL, Runner
from phonetrait.models.design import Design
from phonetrait.models.settings import ModelSettings

CURVES = 3
"""The leading behaviours of each trait that get an effect curve."""

_PHRASE = r"^(.*)\[([^\[|\]]+)\|([^\[|\]]+)\](.*)$"


def behaviours(
    dataset: Dataset,
    model_settings: ModelSettings,
    settings: BehaviourSettings,
    *,
    seed: int = 0,
    runner: Runner = SERIAL,
) -> Behaviours:
    """Test each behaviour alone on the evaluation's folds, and correlate each feature."""
    alone = model_settings.first_repeats(settings.repeats, parts=True)
    try:
        design, entries = Design(dataset, alone, seed=seed), _entries(dataset.dictionary)
    except InputError as error:
        # People's means can be all alike, where their rows are not.
        words = "No behaviour was tested. {why}"
        return Behaviours(notes=(shareable_note("behaviours_left_out", words, why=str(error)),))
    correlated = associations(design, runner)
    named = _named(correlated, dataset).with_columns(
        column=entries["feature"].gather(correlated["column"])
    )
    named = named.rename({"column": "feature"})
    common = np.isin(np.arange(entries.height), correlated["column"].to_numpy())
    groups = group_features(dataset.x, entries.filter(design.usable & common))
    ranked = _ranked(design, groups, correlated, runner) if groups else pl.DataFrame()
    if ranked.is_empty():
        words = "No behaviour was tested, because too few people have any usable feature."
        return Behaviours(associations=named, notes=(shareable_note("no_behaviours", words),))
    ranked = ranked.hstack(entries[ranked["column"], ["feature", "class", "phrase"]])
    said = pl.when(pl.col("rho") > 0).then(_choice("${2}")).otherwise(_choice("${3}"))
    table = _named(ranked, dataset).select(
        *("target", "behaviour", "class", "rank", "r", "p_holm", "feature", "rho"),
        *("p", "significant", "directed", "copy_of", "features", "clustered", "topic"),
        phrase=pl.when("directed").then(said),
    )
    protocol = {
        "behaviours": len(groups),
        "clustered": sum(behaviour.clustered for behaviour in groups),
        "related": RELATED,
        "near_copy": NEAR_COPY,
        "folds": max(split.fold for split in design.splits),
        "repeats": max(split.repeat for split in design.splits),
    }
    return Behaviours(
        behaviours=table,
        behaviour_features=_members(groups, entries),
        behaviour_curves=_curves(ranked, dataset),
        associations=named,
        behaviour_protocol=pl.DataFrame(protocol),
    )


def _ranked(
    design: Design, groups: Sequence[Behaviour], correlated: pl.DataFrame, runner: Runner
) -> pl.DataFrame:
    tests, tables = predict_alone(design, groups, runner), []
    for target in range(len(design.targets)):
        own = Correlations.of(correlated.filter(target=target), len(design.usable))
        tables.append(rank_behaviours(design, groups, tests.filter(target=target), own))
    return pl.concat(tables, how="diagonal")


def _entries(dictionary: pl.DataFrame) -> pl.DataFrame:
    """Fill in what a user's dictionary, or one of store format 1, lacks."""
    behaviour, phrase = (
        dictionary.get_column(name, default=pl.repeat(None, dictionary.height, eager=True))
        .cast(pl.String)
        .alias(name)
        for name in ("behaviour", "phrase")
    )
    entries = described(dictionary).with_columns(behaviour, phrase)
    return entries.with_columns(pl.when(pl.col("phrase").str.contains(_PHRASE)).then("phrase"))


def _choice(words: str) -> pl.Expr:
    return pl.col("phrase").str.replace(_PHRASE, "${1}" + words + "${4}")


def _named(table: pl.DataFrame, dataset: Dataset) -> pl.DataFrame:
    return table.with_columns(target=pl.Series(dataset.targets).gather(table["target"]))


def _members(groups: Sequence[Behaviour], entries: pl.DataFrame) -> pl.DataFrame:
    names = [behaviour.name for behaviour in groups for _ in behaviour.columns]
    columns = np.concatenate([behaviour.columns for behaviour in groups])
    return pl.DataFrame({"behaviour": names, "feature": entries["feature"].gather(columns)})


def _curves(ranked: pl.DataFrame, dataset: Dataset) -> pl.DataFrame:
    leading = ranked.filter("significant", pl.col("copy_of").is_null(), pl.col("rank") <= CURVES)
    curves = [
        leading[row, ["target", "behaviour", "feature"]].join(
            effect_curve(dataset.x[:, column], dataset.y[:, target]),
            how="cross",
            maintain_order="left_right",
        )
        for row, (target, column) in enumerate(leading["target", "column"].rows())
    ]
    return _named(pl.concat(curves), dataset) if curves else pl.DataFrame()
