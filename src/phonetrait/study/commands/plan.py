"""Planning a study: how many people it needs."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from phonetrait.analyses.planning.pilot import Pilot, summarise_pilot
from phonetrait.analyses.planning.settings import PlanSettings
from phonetrait.core.errors import InputError
from phonetrait.models.settings import ModelSettings
from phonetrait.study.config.arguments import Location, Options, as_path
from phonetrait.study.config.compute import ComputeSettings
from phonetrait.study.config.study_file import (
    StudySettings,
    load_study,
    read_study_file,
    study_file_at,
)
from phonetrait.study.pipeline import open_pipeline
from phonetrait.study.project import Project
from phonetrait.study.recipe import Recipe
from phonetrait.study.results import Results
from phonetrait.study.steps import DATASET, MODELS, PLAN


def plan(study: Location | None = None, out: Location | None = None, **options: Any) -> Results:
    """Simulate the power and accuracy at each sample size; the result has `.plan`.

    Args:
        study: A study file, whose [plan], [models] and seed then count. It needs no [logs] yet.
        out: A folder for the plan alone, which may be used again. Without it nothing is kept.
        **options: `r`, `people`, `pilot` and the other settings of [plan]; those of [models], such
            as `alpha` and `folds`; `seed`, `jobs`, `scheduler` and `quiet`.
    """
    chosen = Options(options, PlanSettings, ModelSettings, ComputeSettings)
    how, whole = chosen.parse(ComputeSettings), _study_with(study, chosen)
    tables: dict[str, Any] = dict(whole) | {"seed": how.seed_or(whole.seed)}
    settings: PlanSettings = tables["plan"]
    if not settings.people:
        raise InputError("Name the sample sizes to compare, such as --people 100,300,1000.")
    if settings.r is None and settings.pilot is None:
        raise InputError(
            "Name the effect: a true r (--r 0.4), a published r with its sample size "
            "(--r 0.3 --r-at 624), or a pilot's results folder (--pilot results)."
        )
    pilot = _pilot_at(settings.pilot, settings, how) if settings.pilot else None
    tables["plan"] = pilot.complete(settings) if pilot else settings
    recipe = Recipe.of(PLAN, tables, {"the pilot": pilot and asdict(pilot)})
    with open_pipeline(out, how) as pipeline:
        pipeline.claim("plan")
        pipeline.make(recipe, pilot=pilot)
        return pipeline.results()


def _study_with(study: Location | None, chosen: Options) -> StudySettings:
    file = None if study is None else study_file_at(as_path(study))
    given = {"plan": chosen.given(PlanSettings), "models": chosen.given(ModelSettings)}
    if given["plan"].get("pilot"):
        given["plan"]["pilot"] = as_path(given["plan"]["pilot"])
    # A study that is being planned has no logs yet, and none are read.
    has_logs = file is not None and "logs" in read_study_file(file)
    return load_study(file, given if has_logs else given | {"logs": {"path": "."}})


def _pilot_at(where: Path, settings: PlanSettings, how: ComputeSettings) -> Pilot:
    with Project.at(where).evaluation(how) as pipeline:
        cache, agenda = pipeline.cache, pipeline.agenda
        return summarise_pilot(
            cache[DATASET].dataset,
            cache[MODELS].performance,
            agenda.recipes[MODELS.name].settings["models"],
            settings,
            simulated=agenda.heading.simulated,
        )
