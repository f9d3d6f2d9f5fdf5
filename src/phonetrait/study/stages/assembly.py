"""Who is analysed: inclusion rules, the join with the questionnaire, and the participant flow."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import polars as pl

from phonetrait.analyses.screening.run import screen
from phonetrait.analyses.screening.settings import ScreeningSettings
from phonetrait.core.covariates import covariate_named, find_covariate
from phonetrait.core.dataset import Dataset, Features
from phonetrait.core.errors import InputError, listing
from phonetrait.core.filters import meeting
from phonetrait.core.joining import Joined, join
from phonetrait.core.notes import Note, private_note, shareable_note
from phonetrait.core.packing import unpack
from phonetrait.core.settings import TextSettings
from phonetrait.core.tables.reading import TableSource
from phonetrait.core.work import Runner, Tables
from phonetrait.ingest.people.inclusion import include
from phonetrait.ingest.settings import InclusionSettings
from phonetrait.study.config.columns import TableSettings
from phonetrait.study.privacy.withdrawals import Forgotten
from phonetrait.study.stages.results import Extracted, Sample
from phonetrait.traits.loading import load_traits
from phonetrait.traits.settings import TraitSettings
from phonetrait.traits.table import load_table

NO_LOGS = "no logs"
NO_SCORES = "no questionnaire scores"
NO_VALUES = "no value on any feature"
OUTSIDE = "not in the chosen subgroup"
_NOT_COVARIATES = ("has_clock", "timezone", "start", "end", "friends")


def assemble(
    extracted: Extracted,
    inclusion: InclusionSettings,
    questionnaire: TraitSettings,
    screening: ScreeningSettings,
    *,
    groups: str | None,
    covariates: Sequence[str] | None,
    by: Sequence[str] | None,
    forgotten: Forgotten,
    runner: Runner,
) -> Sample:
    """Join a study's features, or its people alone if it kept none, with the questionnaire.

    `groups`, the controls in `covariates` and the subgroups in `by` name what later steps need.
    """
    needed = _needed(covariates, by, inclusion.only)
    traits = load_traits(questionnaire, exclude=forgotten, real=screening.real_values)
    others = [] if traits.unused is None else traits.unused.columns[1:]
    known = [] if traits.covariates is None else traits.covariates.columns
    if more := [find_covariate(name, others) for name in needed if not find_covariate(name, known)]:
        wider = {"covariates": (*questionnaire.covariates, *filter(None, more))}
        questionnaire = questionnaire.model_copy(update=wider)
        traits = load_traits(questionnaire, exclude=forgotten, real=screening.real_values)
    features = Features(extracted.people.select("person"), extracted.dictionary.clear())
    if extracted.features.width:
        names = extracted.dictionary["feature"].to_list()
        features = Features(unpack(extracted.features, names), extracted.dictionary)
    rules = include(extracted.activity, inclusion)
    if not rules["included"].any():
        reasons = rules["reason"].value_counts(sort=True)["reason"]
        raise InputError(
            f"Nobody meets the inclusion rules: {listing(reasons, most=3)}. "
            "Change them under [inclusion] in the study file."
        )
    # Everyone is joined, so that the excluded are not taken for unmatched IDs.
    joined = join(features, traits, covariates=_covariates(extracted))
    inside = _subgroup(joined, inclusion.only, needed)
    people = _fates(joined, inside).join(rules, "person", "left", suffix="_by_rule")
    reason = pl.coalesce("reason_by_rule", "reason")
    people = people.select("person", included=reason.is_null(), reason=reason).sort("person")
    flow = {
        "With logs or a questionnaire": people.height,
        "With logs": rules.height,
        "Meeting the inclusion rules": int(rules["included"].sum()),
        "Analysed": int(people["included"].sum()),
    }
    included = set(people.filter("included")["person"])
    rows = [row for row, person in enumerate(joined.dataset.people) if person in included]
    tables = _flow(people, flow) | {"scores": traits.scores}
    if traits.reliability is not None:
        tables["reliability"] = traits.reliability
    notes = [note.about("questionnaire") for note in traits.remarks]
    notes += [note.about("participants") for note in (*joined.notes, *_only(inclusion.only))]
    if left_out := [f"{count} ({reason})" for reason, count in tables["exclusions"].rows()]:
        template = "{count:person is|people are} analysed. Left out: {reasons}."
        summary = private_note("analysed", template, count=len(rows), reasons=left_out)
        notes.append(summary.about("participants"))
    return Sample.of(_screened(joined.rows(rows), screening, groups), **tables, notes=tuple(notes))


def assemble_table(
    _source_of_table: Extracted | None,
    columns: TableSettings,
    screening: ScreeningSettings,
    *,
    groups: str | None,
    covariates: Sequence[str] | None,
    by: Sequence[str] | None,
    table: TableSource,
    frames: Mapping[str, TableSource],
    described: pl.DataFrame | None,
    forgotten: Forgotten,
    runner: Runner,
) -> Sample:
    """Read a user's own feature table. `frames` stand in for files that `columns` would name.

    `described` gives the predictors their classes, and has no say in which they are.
    """
    arguments = {name: value for name, value in columns if name not in TextSettings.model_fields}
    needed = _needed(covariates, by, arguments.pop("only"))
    arguments |= {**frames, "real": screening.real_values, "groups": groups, "needed": needed}
    joined = load_table(table, **arguments, saved=columns, exclude=forgotten)
    if described is not None:
        chosen = joined.dataset.dictionary.select("feature")
        entries = chosen.join(described, "feature", "left", maintain_order="left")
        entries = entries.with_columns(pl.col("day_night").fill_null(False))
        joined = replace(joined, dataset=replace(joined.dataset, dictionary=entries))
    inside = _subgroup(joined, columns.only, needed)
    people = _fates(joined, inside, no_features="not in the feature table")
    people = people.select("person", included=pl.col("reason").is_null(), reason="reason")
    flow = {"In the tables": people.height, "Analysed": int(people["included"].sum())}
    dataset = _screened(inside, screening, groups)
    notes = tuple(note.about("participants") for note in (*joined.notes, *_only(columns.only)))
    return Sample.of(dataset, **_flow(people, flow), notes=notes)


def _needed(*entries: Sequence[str] | None) -> dict[str, str]:
    """Map the covariates that controls, subgroups and a filter name to the naming setting."""
    return {
        re.split("[=<>!]", entry)[0].strip(): setting
        for setting, own in zip(("controls", "subgroups", "only"), entries, strict=True)
        for entry in own or ()
    }


def _subgroup(joined: Joined, only: Sequence[str], needed: Mapping[str, str]) -> Joined:
    """Keep the rows that meet the conditions. A mistyped covariate stops before any model runs."""
    for name, setting in needed.items():
        covariate_named(name, joined.dataset.covariates.columns, setting)
    if not only:
        return joined
    rows = meeting(joined.dataset.covariates, only).arg_true().to_list()
    if not rows:
        raise InputError(f"Nobody has {listing(only)}. Give wider conditions under only.")
    return joined.rows(rows)


def _only(conditions: Sequence[str]) -> list[Note]:
    template = "The analysis is of one subgroup only: {conditions:50}."
    return [shareable_note("subgroup", template, conditions=list(conditions))] * bool(conditions)


def _screened(joined: Joined, screening: ScreeningSettings, groups: str | None) -> Dataset:
    joined = joined.with_covariate(groups)
    screen(joined, screening, groups)
    return joined.dataset


def _covariates(extracted: Extracted) -> pl.DataFrame:
    known = extracted.covariates.drop(_NOT_COVARIATES, strict=False)
    days = extracted.activity.select("person", "observed_days")
    return known.join(days, "person", "left", maintain_order="left")


def _fates(joined: Joined, inside: Joined, no_features: str = NO_LOGS) -> pl.DataFrame:
    reason = (
        pl.when(~pl.col("has_features"))
        .then(pl.lit(no_features))
        .when(pl.col("person").is_in(joined.featureless))
        .then(pl.lit(NO_VALUES))
        .when(~pl.col("person").is_in(joined.dataset.people))
        .then(pl.lit(NO_SCORES))
        .when(~pl.col("person").is_in(inside.dataset.people))
        .then(pl.lit(OUTSIDE))
    )
    return joined.people.select("person", reason=reason)


def _flow(people: pl.DataFrame, flow: dict[str, int]) -> Tables:
    exclusions = people.filter(~pl.col("included")).group_by("reason").len("people")
    return {
        "people": people,
        "flow": pl.DataFrame({"step": list(flow), "people": list(flow.values())}),
        "exclusions": exclusions.sort("people", "reason", descending=[True, False]),
    }
