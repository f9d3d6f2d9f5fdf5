"""Finding a results folder and its study file, and what the folder should hold by now."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from phonetrait.core.errors import InputError, listing
from phonetrait.ingest.settings import LogSettings
from phonetrait.study.config.arguments import Location, Options, as_path
from phonetrait.study.config.compute import ComputeSettings
from phonetrait.study.config.study_file import (
    StudySettings,
    load_study,
    results_beside,
    study_file_at,
)
from phonetrait.study.pipeline import Pipeline, open_pipeline
from phonetrait.study.privacy.withdrawals import list_in, lists_around, lists_of, read_forgotten
from phonetrait.study.recipe import FORGOTTEN, MADE_BY, MEASURES, Agenda, Recipe
from phonetrait.study.stages.own_code import OwnMeasures, features_recipe
from phonetrait.study.steps import (
    ANALYSES,
    DATASET,
    DESCRIPTIVES,
    FEATURES,
    MODELS,
    REPORT,
    STABILITY,
)
from phonetrait.study.store.folder import STORE, Folder, existing_folder

PERIOD_FEATURES = "period_features.csv"
_READ_WITH_ANY_LOGS = ("people", "timezones")


def study_at(
    path: Path, chosen: Options, **tables: Mapping[str, Any]
) -> tuple[StudySettings, list[Path]]:
    """Return the study of an export or of a study file, and the lists of who withdrew from it.

    The keywords for [logs] and the further `tables` override the file. They are parsed first, so
    that their paths do not count from the file's folder.
    """
    file = path if path.suffix.lower() == ".toml" else None
    logs = chosen.parse(LogSettings, path=path)
    given = logs.model_dump(exclude_unset=True, exclude={"path"} if file else None)
    study = load_study(file, {"logs": given, **tables})
    return study, lists_of(file) if file else lists_around(path)


def study_recipes(study: StudySettings, forgotten: str, own: OwnMeasures) -> list[Recipe[Any]]:
    """List the steps of a study up to its analyses, in order."""
    chosen = dict(study)
    dataset = Recipe.of(DATASET, chosen, {FORGOTTEN: forgotten})
    # A questionnaire that lies among the logs is no reason to extract them again, unless it is
    # also their table of people.
    unread = (
        file
        for file in dataset.files.values()
        if file.name.lower().partition(".")[0] not in _READ_WITH_ANY_LOGS
    )
    features = features_recipe(study.logs, study.features, forgotten, own)
    enabled = (step for step in ANALYSES if getattr(chosen.get(step.name), "enabled", True))
    analyses = (Recipe.of(step, chosen) for step in enabled)
    recipes = [replace(features, apart_from=tuple(unread)), dataset, *analyses]
    if chosen[STABILITY.name].enabled:
        again = Recipe.of(STABILITY, chosen, features.values)
        recipes.append(replace(again, apart_from=recipes[0].apart_from, volatile=features.volatile))
    return recipes


@dataclass(frozen=True)
class Project:
    """A results folder, which may not exist yet, and its study file if it has one."""

    folder: Folder
    study: Path | None

    @classmethod
    def at(cls, where: Location, out: Location | None = None) -> "Project":
        """Find both from either, or from the folder that holds the study file."""
        path = as_path(where)
        path = path if (path / STORE).is_dir() else study_file_at(path)
        if path.is_dir():
            folder = existing_folder(path)
            return cls(folder, _study_of(folder))
        if not path.exists():
            raise InputError(f"There is no study file or results folder at {where}.")
        folder = Folder(as_path(out) if out else results_beside(path))
        if folder.path.is_file():
            raise InputError(f"{folder.path} is a file. Name the study's results folder.")
        if folder.store.exists():
            held = Agenda.of(existing_folder(folder.path)).heading.kind or "study"
            if held != "study":
                raise InputError(
                    f"{folder.path} holds the results of {MADE_BY[held]}, not of {path.name}. "
                    "Name that folder alone, or the study's own with --out."
                )
        return cls(folder, path)

    @property
    def lists(self) -> list[Path]:
        """The files that say who has withdrawn."""
        return [list_in(self.folder), *(lists_of(self.study) if self.study else [])]

    def recipes(self) -> dict[str, Recipe[Any]]:
        """Return the steps that the folder should hold, by its study file and lists as they are."""
        agenda, forgotten = Agenda.of(self.folder), read_forgotten(*self.lists).digest
        recipes = agenda.recipes
        if self.study is None:
            return {name: one.updated({FORGOTTEN: forgotten}) for name, one in recipes.items()}
        study = load_study(self.study, agenda.heading.overrides)
        # Measures that were passed from Python are known by their record alone.
        features = recipes.get(FEATURES.name, Recipe(FEATURES))
        digest = features.values.get(MEASURES)
        own = OwnMeasures(digest, volatile=bool(digest) and features.volatile)
        closing = (recipes.get(step.name, Recipe(step)) for step in (DESCRIPTIVES, REPORT))
        wanted = (*study_recipes(study, forgotten, own), *closing)
        return {recipe.name: recipe.updated(study.heading) for recipe in wanted}

    @contextmanager
    def evaluation(self, how: ComputeSettings) -> Iterator[Pipeline]:
        """Open the folder, which must hold an evaluation of the inputs and settings as they are.

        Inputs that have been moved away are no obstacle: the store holds all that is needed.
        """
        with open_pipeline(existing_folder(self.folder.path).path, how) as pipeline:
            self._take_up_evaluation(pipeline)
            yield pipeline

    def _take_up_evaluation(self, pipeline: Pipeline) -> None:
        path, cache, recipes = self.folder.path, pipeline.cache, self.recipes()
        evaluation = [FEATURES] * (FEATURES.name in recipes) + [DATASET, MODELS]
        for step in evaluation:
            if step not in cache or step.name not in recipes:
                raise InputError(
                    f"{path} holds no finished evaluation. Run `run` or `evaluate` first."
                )
            changes = cache.changes(recipes[step.name])
            if reasons := [change.reason for change in changes if change.by_user]:
                raise InputError(
                    f"The evaluation in {path} is out of date: {listing(reasons)}. "
                    "Run the command that made it again first."
                )
        # The stored agenda may be that of an abandoned run, or name paths from before a move.
        # What follows the models may have options of its own command, and keeps them.
        beside = (step for step in ANALYSES if all(n.step is not MODELS for n in step.needs))
        pipeline.intend(*(recipes[s.name] for s in (*evaluation, *beside) if s.name in recipes))


def origin_of(source: object) -> Folder | None:
    """Return the results folder whose features, of people or of periods, this file holds."""
    if isinstance(source, Path) and source.name in ("features.csv", PERIOD_FEATURES):
        return existing_folder(source.parent) if (source.parent / STORE).is_dir() else None
    return None


def _study_of(folder: Folder) -> Path | None:
    """Prefer a study file that was moved or copied along with its results."""
    heading = Agenda.of(folder).heading
    if heading.study is None:
        return None
    candidates = [heading.study]
    with suppress(ValueError):  # On Windows, no relative path leads to another drive.
        along = os.path.relpath(heading.study, heading.folder or folder.path)
        candidates.insert(0, (folder.path / along).resolve())
    return next(filter(Path.is_file, candidates), None)
