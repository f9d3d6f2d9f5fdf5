"""The last steps of a command: descriptive tables and the report of all finished steps."""

import platform
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

import polars as pl

from phonetrait.core.errors import listing
from phonetrait.core.results import Result, files_table
from phonetrait.core.work import Runner
from phonetrait.study.config.study_file import HEADING
from phonetrait.study.pipeline import Pipeline
from phonetrait.study.privacy.disclosure import disclose
from phonetrait.study.recipe import Recipe
from phonetrait.study.results import Results
from phonetrait.study.stages.results import Report
from phonetrait.study.steps import ANALYSES, DATASET, DESCRIPTIVES, FEATURES, REPORT
from phonetrait.study.store.files import digest_of

_CITED_PACKAGES = ("phonetrait", "polars", "numpy", "scipy", "scikit-learn", "numba", "matplotlib")
MAY_NAME_PEOPLE = ("sources", "prefix", "where", "id")


def conclude(pipeline: Pipeline) -> Results:
    """Describe the data, write the report and return every table."""
    cache, recipes = pipeline.cache, pipeline.agenda.recipes
    # Analyses that earlier commands left in the folder must be current too.
    for step in ANALYSES:
        if step in cache and step.name in recipes:
            pipeline.make(recipes[step.name])
    pipeline.keep_only([step for step in cache if step.name in recipes])
    return pipeline.results(report(pipeline))


def report(pipeline: Pipeline, *, unfinished: bool = False) -> dict[str, Any]:
    """Write the report of the steps that the folder holds, and return what it says of the run."""
    pipeline.make(Recipe(DESCRIPTIVES))
    about = _about(pipeline) | ({"unfinished": True} if unfinished else {})
    if not pipeline.folder.temporary:
        values = {key: about[key] for key in HEADING} | {"a setting or library": digest_of(about)}
        pipeline.make(Recipe(REPORT, values=values), about=about, drawn=pipeline.drawn)
    return about


def _about(pipeline: Pipeline) -> dict[str, Any]:
    """Say what was done, with no path or ID."""
    cache, recipes = pipeline.cache, pipeline.agenda.recipes.values()
    settings: dict[str, dict[str, Any]] = {}
    for recipe in recipes:
        settings = _shown_settings(recipe) | settings
    activity = cache[FEATURES].activity if FEATURES in cache else pl.DataFrame()
    seeds = pipeline.agenda.seeds
    each_seed = listing(f"{seed} ({step})" for step, seed in seeds.items())
    return pipeline.agenda.heading.model_dump(include=set(HEADING)) | {
        "seed": max(seeds.values()) if len(set(seeds.values())) == 1 else each_seed,
        "versions": versions(),
        "formats": cache[FEATURES].formats["format"].to_list() if FEATURES in cache else [],
        "friends_recorded": "friends" in activity and activity["friends"].count() > 0,
        "own_catalogue": any("features.app_catalogue" in recipe.files for recipe in recipes),
        "instrument": settings.get("traits", {}).get("instrument"),
        "people": cache[DATASET].x["person"].n_unique(),
        "features": cache[DATASET].dictionary.height,
        "settings": settings,
    }


def versions() -> dict[str, str]:
    """Return the version of each program that a paper should name."""
    return {name: version(name) for name in _CITED_PACKAGES} | {"python": platform.python_version()}


def _shown_settings(recipe: Recipe[Any]) -> dict[str, dict[str, Any]]:
    """Return a step's tables of settings; its single settings go into the table of its name."""
    paths = [key.split(".") for key in recipe.files]
    shown = {}
    for table, settings in recipe.settings.items():
        private = {*MAY_NAME_PEOPLE, *(path[1] for path in paths if path[0] == table)}
        shown[table] = settings.model_dump(mode="json", exclude=private) if settings else {}
    if recipe.name in shown:
        shown[recipe.name] |= {k.rpartition(".")[2]: recipe.values[k] for k in recipe.step.also}
    return shown


def write_report(
    *results: Result | None, about: Mapping[str, Any], drawn: dict[bytes, Any], runner: Runner
) -> Report:
    """Draw the report from what may be shown of the other steps' results."""
    from phonetrait.report.page import render

    runner.announce("Writing the report ...")
    pairs = zip(REPORT.needs, results, strict=True)
    files = render(disclose({need.step: result for need, result in pairs if result}), about, drawn)
    return Report(files=files_table(files))
