"""Commands on tables: scoring a questionnaire, and analysing a user's own features."""

import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from phonetrait.analyses.controls.settings import ControlSettings
from phonetrait.analyses.screening.settings import ScreeningSettings
from phonetrait.analyses.subgroups.settings import SubgroupSettings
from phonetrait.analyses.tertiles.settings import TertileSettings
from phonetrait.core.dataset import Traits
from phonetrait.core.errors import InputError
from phonetrait.core.settings import Preset, known_preset
from phonetrait.core.tables.reading import SUFFIXES
from phonetrait.core.tables.writing import write_csv
from phonetrait.models.settings import ModelSettings
from phonetrait.study.config.arguments import Location, Options, Source, as_path, as_source
from phonetrait.study.config.columns import TableSettings
from phonetrait.study.config.compute import ComputeSettings
from phonetrait.study.pipeline import Pipeline, open_pipeline
from phonetrait.study.privacy.withdrawals import list_in
from phonetrait.study.project import PERIOD_FEATURES, origin_of
from phonetrait.study.recipe import FORGOTTEN, TABLE, Recipe
from phonetrait.study.results import Results
from phonetrait.study.stages.reporting import conclude
from phonetrait.study.steps import (
    BEHAVIOURS,
    CHECKS,
    CONTROLS,
    DATASET_OF_TABLE,
    FEATURES,
    MODELS,
    SENSORS,
    SUBGROUPS,
    TERTILES,
    Step,
)
from phonetrait.study.store.cache import Cache
from phonetrait.study.store.files import digest_of, replacing
from phonetrait.study.store.folder import Folder
from phonetrait.traits.settings import TraitSettings

_PLAIN_TEXT = (".csv", ".txt")


def score(
    answers: Source, instrument: str | None = None, out: Location | None = None, **options: Any
) -> Traits:
    """Score a questionnaire; the result has `.scores`, `.reliability` and `.notes`.

    Args:
        answers: A table file or frame with one column an item.
        instrument: Its name, such as "bfi44", unless a `key` is given.
        out: A CSV file to write the scores to.
        **options: Settings of [traits] in a study file, such as `id` and `missing`.
    """
    from phonetrait.traits.loading import load_traits

    source = as_source(answers)
    file = {"file": source} if isinstance(source, Path) else {}
    settings = Options(options, TraitSettings).parse(TraitSettings, instrument=instrument, **file)
    path = None if out is None else as_path(out)
    if path and (path.is_dir() or path in (settings.file, settings.key)):
        raise InputError(f"{out} is a folder or one of the inputs. Name a new file for the scores.")
    if path and path.name.lower().endswith(SUFFIXES) and path.suffix.lower() not in _PLAIN_TEXT:
        raise InputError(f"Scores are written as CSV, so {path.name} would not open. Use .csv.")
    traits = load_traits(settings, None if file else source, number_rows=True)
    if path:
        with replacing(path) as draft, draft.open("wb") as stream:
            write_csv(traits.scores, stream)
    return traits


def evaluate(
    table: Source,
    targets: str | Sequence[str],
    out: Location | None = None,
    *,
    preset: Preset | None = None,
    behaviours: bool = True,
    checks: bool = True,
    sensors: bool = True,
    controls: str | Sequence[str] = (),
    subgroups: str | Sequence[str] = (),
    **options: Any,
) -> Results:
    """Cross-validate predictions of the targets from a table of features.

    Args:
        table: A table file or frame with one row a person, or several with `groups="person"`.
        targets: Names or glob patterns of the columns to predict.
        out: The results folder. Without it nothing is kept on disk.
        preset: Follow this paper's protocol.
        behaviours: Whether to test each behaviour and correlate each feature too.
        checks: Whether to run the artefact checks too.
        sensors: Whether to compare the streams too, where the dictionary names any.
        controls: Covariates, such as age and gender, over which behaviour's gain is tested.
        subgroups: Covariates by which accuracy is compared.
        **options: `dictionary` and `traits` (files or frames), `id`, `predictors`,
            `covariates`, `missing`, `only`; the settings of [models], such as `groups` and
            `models`, which also takes `{"name": estimator}`, and of [screening]; `seed`, `jobs`,
            `scheduler` and `quiet`.
    """
    chosen = Options(options, TableSettings, ScreeningSettings, ModelSettings, ComputeSettings)
    how = chosen.parse(ComputeSettings)
    settings = {
        "models": chosen.parse(ModelSettings, preset),
        "controls": ControlSettings.parse({"covariates": controls}),
        "subgroups": SubgroupSettings.parse({"by": subgroups}),
        "seed": how.seed_or(),
    }
    with open_pipeline(out, how) as pipeline:
        wanted = {MODELS: True, CONTROLS: bool(controls), SUBGROUPS: bool(subgroups)}
        wanted |= {BEHAVIOURS: behaviours, CHECKS: checks, SENSORS: sensors}
        recipes = _load(pipeline, table, targets, chosen, settings, [*filter(wanted.get, wanted)])
        for step in wanted:
            if not wanted[step]:
                pipeline.cache.drop(step)
        pipeline.intend(preset=known_preset(preset))
        for recipe in recipes:
            pipeline.make(recipe)
        return conclude(pipeline)


def tertiles(
    table: Source,
    targets: str | Sequence[str],
    out: Location | None = None,
    *,
    preset: Preset | None = None,
    groups: str | None = None,
    **options: Any,
) -> Results:
    """Classify people into thirds of each target, honestly and, as a warning, with leakage.

    Args:
        table: A table file or frame with one row a person.
        targets: Names or glob patterns of the columns to classify.
        out: The results folder. Without it nothing is kept on disk.
        preset: Use this paper's grid.
        groups: A column whose groups are never split between training and test.
        **options: The table options of `evaluate`, the settings of [tertiles] and [screening],
            and `seed`, `jobs`, `scheduler` and `quiet`.
    """
    chosen = Options(options, TableSettings, ScreeningSettings, TertileSettings, ComputeSettings)
    how = chosen.parse(ComputeSettings)
    settings = {
        "tertiles": chosen.parse(TertileSettings, preset),
        "models": ModelSettings.parse({"groups": groups}),
        "seed": how.seed_or(),
    }
    with open_pipeline(out, how) as pipeline:
        (recipe,) = _load(pipeline, table, targets, chosen, settings, [TERTILES])
        pipeline.make(recipe)
        return conclude(pipeline)


def _load(
    pipeline: Pipeline,
    table: Source,
    targets: str | Sequence[str],
    chosen: Options,
    settings: Mapping[str, Any],
    following: Sequence[Step[Any]],
) -> list[Recipe[Any]]:
    """Make the dataset step current, and return the recipes of the steps that follow."""
    source, given = as_source(table), chosen.given(TableSettings) | {"targets": targets}
    sources = {name: as_source(given.get(name)) for name in ("dictionary", "traits")}
    frames = {name: value for name, value in sources.items() if not isinstance(value, Path | None)}
    columns = TableSettings.parse({k: v for k, v in given.items() if k not in frames})
    settings = {**settings, "columns": columns, "screening": chosen.parse(ScreeningSettings)}
    pipeline.claim("tables")
    origin = origin_of(source)
    if FEATURES in pipeline.cache and origin != pipeline.folder:
        raise InputError(
            f"{pipeline.folder.path} holds features that were extracted from logs, which are not "
            "this table. Choose another --out folder."
        )
    forgotten = pipeline.forgotten(*([list_in(origin)] if origin else []))
    described = _dictionary_of(source, origin) if sources["dictionary"] is None else None
    values = {
        # A frame is read anew each time; what follows is still kept if it comes out the same.
        TABLE: source if isinstance(source, Path) and not frames else str(uuid.uuid4()),
        "the features' dictionary": None if described is None else digest_of(described.rows()),
        FORGOTTEN: forgotten.digest,
    }
    dataset = Recipe.of(DATASET_OF_TABLE, settings, values)
    recipes = [Recipe.of(step, settings) for step in following]
    pipeline.intend(dataset, *recipes)
    pipeline.make(dataset, table=source, frames=frames, described=described, forgotten=forgotten)
    return recipes


def _dictionary_of(table: Path, folder: Folder | None) -> pl.DataFrame | None:
    if folder is None or FEATURES not in (cache := Cache(folder)):
        return None
    of_periods = table.name == PERIOD_FEATURES
    return cache[FEATURES].period_dictionary if of_periods else cache[FEATURES].dictionary
