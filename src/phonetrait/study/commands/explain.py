"""Interpreting a finished evaluation."""

from typing import Any

from phonetrait.analyses.explain.settings import ExplainSettings
from phonetrait.study.config.arguments import Location, Options
from phonetrait.study.config.compute import ComputeSettings
from phonetrait.study.config.study_file import load_study
from phonetrait.study.project import Project
from phonetrait.study.recipe import Recipe
from phonetrait.study.results import Results
from phonetrait.study.stages.reporting import conclude
from phonetrait.study.steps import BEHAVIOURS, EXPLAIN, MODELS


def explain(folder: Location, **options: Any) -> Results:
    """Add behaviours, importances, local effects and class analyses to a folder's evaluation.

    Args:
        folder: The results folder of `run` or `evaluate`, or a study file.
        **options: The settings of [explain], such as `targets`; `jobs`, `scheduler`, `quiet`; and
            `seed`, by default the evaluation's, which gives the very folds that were scored.
    """
    chosen = Options(options, ExplainSettings, ComputeSettings)
    how, project = chosen.parse(ComputeSettings), Project.at(folder)
    with project.evaluation(how) as pipeline:
        heading, evaluation = pipeline.agenda.heading, pipeline.agenda.recipes[MODELS.name]
        study = dict(load_study(project.study, heading.overrides)) if project.study else {}
        values = ExplainSettings.over_preset(heading.preset, study.get("explain", {}))
        settings = ExplainSettings.parse(values | chosen.given(ExplainSettings))
        seed = how.seed_or(evaluation.values["seed"])
        recipe = Recipe.of(EXPLAIN, {**evaluation.settings, "explain": settings, "seed": seed})
        pipeline.intend(recipe)
        pipeline.make(evaluation)
        alone = Recipe.of(BEHAVIOURS, {**study, **evaluation.settings, **evaluation.values})
        if alone.settings["behaviours"].enabled:
            pipeline.make(alone)
        pipeline.make(recipe)
        return conclude(pipeline)
