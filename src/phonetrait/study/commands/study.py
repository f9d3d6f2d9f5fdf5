"""A whole study: checking it and running it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import polars as pl
from pydantic_core import to_jsonable_python

from phonetrait.core.errors import InputError, TooFewPeopleError
from phonetrait.core.notes import private_note
from phonetrait.study.config.arguments import STUDY_FILE, Location, as_path
from phonetrait.study.config.compute import ComputeSettings
from phonetrait.study.config.study_file import load_study, results_beside, study_file_at
from phonetrait.study.pipeline import Pipeline, open_pipeline
from phonetrait.study.privacy.withdrawals import Forgotten, lists_of
from phonetrait.study.project import study_recipes
from phonetrait.study.recipe import Recipe
from phonetrait.study.results import Results
from phonetrait.study.stages.own_code import OwnMeasures
from phonetrait.study.stages.reporting import conclude, report
from phonetrait.study.stages.results import Extracted, Sample
from phonetrait.study.steps import (
    ANALYSES,
    DATASET,
    DESCRIPTIVES,
    EXPLAIN,
    FEATURES,
    MODELS,
    SLOW,
    STABILITY,
    Step,
)

if TYPE_CHECKING:
    from phonetrait.features.declaration import Measure


class Study:
    """A study file, the same settings as keywords, or a file with some settings replaced.

    Examples:
        >>> Study("study.toml").run()
        >>> Study(logs={"path": "export.zip"}, traits={"file": "bfi.csv", "instrument": "bfi44"})
    """

    def __init__(
        self, file: Location | None = None, *, measures: Sequence["Measure"] = (), **settings: Any
    ) -> None:
        self.file = None if file is None else study_file_at(as_path(file))
        self.measures = tuple(measures)
        self._overrides = settings
        self.settings = load_study(self.file, settings)

    def run(self, out: Location | None = None, **compute: Any) -> Results:
        """Do everything that is missing, up to the report.

        Args:
            out: The results folder. By default `results` beside the study file; with no study
                file either, nothing is kept on disk.
            **compute: `seed`, `jobs`, `scheduler` and `quiet`.
        """
        how = ComputeSettings.parse(compute)
        overrides = self._overrides | ({} if how.seed is None else {"seed": how.seed})
        study = self.settings.model_copy(update={"seed": how.seed_or(self.settings.seed)})
        if study.traits is None:
            raise InputError(
                "The study names no questionnaire. Give its file under [traits], or use "
                "`phonetrait extract` for features alone."
            )
        folder = out or (self.file and results_beside(self.file))
        with open_pipeline(folder, how, study.slurm) as pipeline:
            pipeline.claim("study")
            forgotten = pipeline.forgotten(*(lists_of(self.file) if self.file else []))
            recipes = study_recipes(study, forgotten.digest, OwnMeasures.of(self.measures))
            features, dataset, *analyses = recipes
            if DATASET not in pipeline.cache or pipeline.cache.changes(dataset):
                self._try_questionnaire(forgotten)
            pipeline.intend(
                *recipes,
                study=self.file,
                folder=pipeline.folder.path,
                overrides=to_jsonable_python(overrides),
                **study.heading,
            )
            pipeline.make(features, **self._for_extraction(pipeline, forgotten))
            pipeline.make(dataset, forgotten=forgotten)
            made = _analyse(pipeline, [one for one in analyses if one.step is not STABILITY])
            if analyses[-1].step is STABILITY:
                given = {"scratch": pipeline.folder.scratch, "measures": self.measures}
                pipeline.make(analyses[-1], forgotten=forgotten, **given)
                made.append(STABILITY)
            pipeline.keep_only([FEATURES, DATASET, *made, DESCRIPTIVES])
            return conclude(pipeline)

    def check(self, **compute: Any) -> Results:
        """Read the logs and the questionnaire, and say what a run would use. Fits nothing."""
        study = self.settings
        with open_pipeline(None, ComputeSettings.parse(compute), study.slurm) as pipeline:
            forgotten = pipeline.forgotten(*(lists_of(self.file) if self.file else []))
            self._try_questionnaire(forgotten)
            recipes = study_recipes(study, forgotten.digest, OwnMeasures.of(self.measures))
            given = self._for_extraction(pipeline, forgotten)
            extracted = pipeline.compute(recipes[0], **given, values=False)
            if study.traits is None:
                advice = "The study names no questionnaire yet: give its file under [traits]."
                notes = (*extracted.notes, private_note("no_traits", advice).about("questionnaire"))
                return Results({FEATURES: replace(extracted, notes=notes)})
            sample = pipeline.compute(recipes[1], extracted, forgotten=forgotten)
        planned = _planned(recipes, extracted, sample)
        return Results({FEATURES: extracted, DATASET: sample}, planned=planned)

    def _for_extraction(self, pipeline: Pipeline, forgotten: Forgotten) -> dict[str, Any]:
        traits = self.settings.traits
        return {
            "scratch": pipeline.folder.scratch,
            "forgotten": forgotten,
            "measures": self.measures,
            "apart_from": [file.name for file in (traits.file, traits.key) if file]
            if traits
            else [],
        }

    def _try_questionnaire(self, forgotten: Forgotten) -> None:
        """Let a mistake in it show before the logs are read."""
        from phonetrait.traits.loading import load_traits

        if self.settings.traits:
            real = self.settings.screening.real_values
            load_traits(self.settings.traits, exclude=forgotten, real=real)


def _planned(recipes: Sequence[Recipe[Any]], extracted: Extracted, sample: Sample) -> pl.DataFrame:
    models = next(recipe for recipe in recipes if recipe.step is MODELS).settings["models"]
    fits = sample.y.width * len(models.models) * models.folds * models.repeats
    planned = {
        "people": str(sample.y.height),
        "features": f"{extracted.dictionary.height:,}",
        "targets": ", ".join(sample.y.columns),
        "models": ", ".join(models.models),
        "cross-validation": f"{models.repeats} x {models.folds} folds, {fits:,} fits",
        "steps": ", ".join(recipe.name for recipe in recipes),
    }
    return pl.DataFrame({"what": list(planned), "planned": list(planned.values())})


def _analyse(pipeline: Pipeline, recipes: Sequence[Recipe[Any]]) -> list[Step[Any]]:
    """Run the analyses and return them. Those without the regression models need fewer people."""
    try:
        pipeline.make(recipes[0])
    except TooFewPeopleError as error:
        recipes = [recipe for recipe in recipes if "models" not in recipe.settings]
        if not recipes:
            raise
        pipeline.runner.announce(f"The regression models are left out. {error}")
    later = [recipe for recipe in recipes if recipe.step in SLOW]
    for recipe in recipes:
        if recipe.step not in SLOW:
            pipeline.make(recipe)
    cache = pipeline.cache
    waiting = [one.step for one in later if one.step not in cache or cache.changes(one)]
    if EXPLAIN in waiting and not pipeline.folder.temporary:
        # The first report may show nothing that is out of date, or has been switched off.
        current = {recipe.step for recipe in recipes}.difference(waiting)
        for step in set(cache).intersection((*ANALYSES, STABILITY)).difference(current):
            cache.drop(step)
        report(pipeline, unfinished=True)
        pipeline.runner.announce("report.html has the answer. The interpretation will be added.")
    for recipe in later:
        pipeline.make(recipe)
    return [recipe.step for recipe in recipes]


def run(study: Location = STUDY_FILE, out: Location | None = None, **compute: Any) -> Results:
    """Do everything that a study file asks for and is still missing. See `Study.run`."""
    return Study(study).run(out, **compute)


def check(study: Location = STUDY_FILE, **compute: Any) -> Results:
    """Return coverage, rejected rows, ID matching and the planned work. See `Study.check`."""
    return Study(study).check(**compute)
