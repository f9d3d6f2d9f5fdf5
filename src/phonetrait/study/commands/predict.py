"""Applying a finished study to new people."""

import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from phonetrait.analyses.prediction.settings import PredictSettings
from phonetrait.core.errors import InputError, listing
from phonetrait.core.packing import matrix_of
from phonetrait.core.settings import TextSettings
from phonetrait.core.tables.reading import SUFFIXES, TableSource
from phonetrait.features.settings import DEFINITIONS, OF_PERIODS
from phonetrait.ingest.settings import LogSettings, OwnStreamSettings
from phonetrait.study.commands.logs import extract_into
from phonetrait.study.config.arguments import Location, Options, Source, as_source
from phonetrait.study.config.compute import ComputeSettings
from phonetrait.study.pipeline import Pipeline, open_pipeline
from phonetrait.study.privacy.withdrawals import Forgotten
from phonetrait.study.project import Project, origin_of, study_at
from phonetrait.study.recipe import FORGOTTEN, MEASURES, TABLE, Recipe
from phonetrait.study.results import Results
from phonetrait.study.stages.estimation import NewTables, Trained
from phonetrait.study.stages.own_code import OwnMeasures
from phonetrait.study.stages.reporting import conclude
from phonetrait.study.stages.results import Extracted
from phonetrait.study.steps import (
    DATASET,
    ESTIMATES,
    FEATURES,
    MODELS,
    REPORT,
)
from phonetrait.study.store.cache import Cache
from phonetrait.study.store.files import digest_of
from phonetrait.traits.settings import TraitSettings

if TYPE_CHECKING:
    from phonetrait.features.declaration import Measure

# Of the settings for logs, this one alone defines features and not the export.
_ACCURACY = "logs.max_accuracy"
_CHOOSING = tuple(
    f"features.{key}"
    for key in ("set", "include", "exclude", "streams", "exclude_streams", "max_apps", "modules")
) + tuple(f"features.{key}" for key in OF_PERIODS)


@dataclass(frozen=True)
class _NewPeople:
    """Where the new people's data are. They have either logs or a table of features."""

    logs: LogSettings | None = None
    table: TableSource = None
    questionnaire: TraitSettings | None = None
    lists: Sequence[Path] = ()
    """The files that say who among them has withdrawn."""

    @classmethod
    def at(cls, source: Any, chosen: Options) -> "_NewPeople":
        if not isinstance(source, Path):
            return cls(table=source)
        if not source.exists():
            raise InputError(f"{source} does not exist. Name the new people's logs or features.")
        if source.is_file() and source.name.lower().endswith(SUFFIXES):
            return cls(table=source)
        theirs, lists = study_at(source, chosen)
        return cls(theirs.logs, questionnaire=theirs.traits, lists=lists)


def predict(
    study: Location,
    new: Source,
    out: Location | None = None,
    *,
    measures: Sequence["Measure"] = (),
    **options: Any,
) -> Results:
    """Estimate new people's traits; the result has `.estimates` and perhaps `.validation`.

    Args:
        study: The study file or results folder of a finished `run` or `evaluate`.
        new: The new people's logs (a folder or zip), their features (a table file or frame), or
            a study file whose [logs] and [traits] describe them.
        out: Another results folder. Without it nothing is kept on disk.
        measures: The measures that the study was given from Python, if any.
        **options: `level`, `traits` (a file or frame), the settings of [logs], `jobs` and `quiet`.
    """
    chosen = Options(options, PredictSettings, LogSettings, ComputeSettings)
    how, project = chosen.parse(ComputeSettings), Project.at(study)
    scores = as_source(options.get("traits"))
    settings = chosen.parse(PredictSettings, traits=scores if isinstance(scores, Path) else None)
    people, trained = _NewPeople.at(as_source(new), chosen), _trained(project, how)
    if origin := origin_of(people.table):
        _refuse_other_definitions(Cache(origin), trained)
    with open_pipeline(out, how) as pipeline:
        pipeline.claim("prediction")
        forgotten = pipeline.forgotten(*project.lists, *people.lists)
        if people.logs:
            _extract(pipeline, trained, people.logs, forgotten, measures)
        elif origin == pipeline.folder:
            raise InputError(f"{people.table} would be replaced. Choose another --out folder.")
        else:
            pipeline.keep_only([ESTIMATES])
        columns = trained.agenda.recipes[DATASET.name].settings.get("columns")
        missing = (
            *(columns.missing if columns else ()),
            *chosen.parse(LogSettings, path=".").missing,
        )
        tables = NewTables(
            people.table, scores, chosen.parse(TextSettings), columns and columns.id, missing
        )
        seed = how.seed_or(trained.agenda.recipes[MODELS.name].values["seed"])
        wanted = {"predict": settings, "traits": people.questionnaire, "seed": seed}
        recipe = Recipe.of(ESTIMATES, wanted, _digests(trained, tables, forgotten))
        pipeline.make(recipe, trained=trained, tables=tables, forgotten=forgotten)
        return pipeline.results()


def _trained(project: Project, how: ComputeSettings) -> Trained:
    with project.evaluation(how) as pipeline:
        if pipeline.cache[DATASET].row_numbers.width:
            raise InputError(
                "This evaluation is of days or prompts, and `predict` gives one estimate a person. "
                "Evaluate a table with one row a person first."
            )
        pipeline.make(pipeline.agenda.recipes[MODELS.name])
        if REPORT not in pipeline.cache:
            conclude(pipeline)
        pipeline.cache.held()  # Read now, while no other command can change them.
        return Trained(pipeline.cache, pipeline.agenda)


def _digests(trained: Trained, tables: NewTables, forgotten: Forgotten) -> dict[str, object]:
    """Return what decides the estimates besides their settings. A frame is read anew each time."""
    cache, steps = trained.cache, (DATASET, MODELS)
    from_files = all(isinstance(given, Path | None) for given in (tables.features, tables.scores))
    return {
        "the study": digest_of([(cache.digest(s), cache.provenance(s).settings) for s in steps]),
        TABLE: tables.features if from_files else str(uuid.uuid4()),
        FORGOTTEN: forgotten.digest,
        "missing": tables.missing,
        **dict(tables.saved),
    }


def _extract(
    pipeline: Pipeline,
    trained: Trained,
    logs: LogSettings,
    forgotten: Forgotten,
    measures: Sequence["Measure"],
) -> None:
    """Compute the new people's features exactly as the study's were, or say why that fails."""
    if FEATURES not in trained.cache:
        raise InputError(
            "This evaluation started from a table, so it is not known how its features came "
            "from logs. Give the new people's features as a table too."
        )
    if trained.cache.provenance(FEATURES).definitions != DEFINITIONS:
        raise InputError(
            "This version of phonetrait defines some features otherwise than the one that ran the "
            "study (see the changelog). Run the study again, or use that version for `predict`."
        )
    recipe, extracted = trained.agenda.recipes[FEATURES.name], trained.cache[FEATURES]
    if recipe.values[MEASURES] != OwnMeasures.of(measures).digest:
        raise InputError("Pass the same `measures` that the study was run with.")
    apps = extracted.vocabulary["app"].to_list()
    if recipe.volatile:
        given = {"scratch": pipeline.folder.scratch, "forgotten": forgotten, "vocabulary": apps}
        _refuse_changed_measures(
            recipe, extracted, partial(pipeline.compute, measures=measures, **given)
        )
    logs = logs.read_like(recipe.settings["logs"])
    features = recipe.settings["features"].without_periods()
    extract_into(pipeline, logs, features, forgotten, measures, apps)


def _refuse_changed_measures(
    recipe: Recipe[Extracted],
    extracted: Extracted,
    compute: Callable[[Recipe[Extracted]], Extracted],
) -> None:
    """What a user's measures read may have changed, which only the study's own logs can show."""
    reason = "The study's own measures or readers import or read other files"
    if gone := [path for path in recipe.files.values() if not path.exists()]:
        raise InputError(
            f"{reason}, so {listing(gone)} is needed to confirm that they mean what they did. "
            "Bring it back, or give the new people's features as a table."
        )
    before, now = matrix_of(extracted.features), matrix_of(compute(recipe).features)
    if before.shape != now.shape or not np.allclose(before, now, equal_nan=True):
        raise InputError(f"{reason}, and now give other values. Run the study again first.")


def _own_streams(recorded: Mapping[str, Any]) -> dict[str, object]:
    """Return what each own stream means, from the record of a step's settings."""
    declarations = (value for key, value in recorded.items() if key.endswith(".own"))
    return {
        name: {key: own.get(key) for key in OwnStreamSettings.meaning}
        for streams in declarations
        for name, own in streams.items()
    }


def _refuse_other_definitions(origin: Cache, trained: Trained) -> None:
    """Stop if a table's features have the study's names, but are known to mean something else."""
    if FEATURES not in origin or FEATURES not in trained.cache:
        return
    theirs, ours = origin.provenance(FEATURES), trained.cache.provenance(FEATURES)
    defining = (key for key in theirs.settings if key.startswith("features.") or key == _ACCURACY)
    differing = [
        key
        for key in defining
        if key not in _CHOOSING
        and theirs.settings[key] != ours.settings.get(key, theirs.settings[key])
    ]
    known = _own_streams(ours.settings)
    for name, meaning in _own_streams(theirs.settings).items():
        if meaning != known.get(name, meaning):
            differing.append(f"logs.own.{name}")
    if theirs.definitions != ours.definitions:
        differing.append("version of phonetrait")
    if differing:
        raise InputError(
            f"The features in {origin.folder.path} were extracted with another "
            f"{listing(differing)} than the study's. Give `predict` the new people's logs instead."
        )
