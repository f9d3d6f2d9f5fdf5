"""What a results folder holds, what is missing, and what is out of date."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from phonetrait.core.errors import InputError, listing
from phonetrait.study.arguments import Location, as_path
from phonetrait.study.forgotten import list_beside, list_in, read_forgotten
from phonetrait.study.recipes import MEASURES, study_recipes
from phonetrait.study.settings import STUDY_FILE, load_study, results_beside
from phonetrait.study.store.folder import Folder, existing_folder
from phonetrait.study.store.publishing import unpublished
from phonetrait.study.store.steps import ORDER, Recipe, Steps, step_of
from phonetrait.study.workspace import Plan


@dataclass(frozen=True)
class Place:
    """A results folder, which may not exist yet, and its study file if it has one."""

    folder: Folder
    study: Path | None

    @classmethod
    def of(cls, where: Location, out: Location | None = None) -> "Place":
        """Find both from either."""
        path = as_path(where)
        if path.is_dir():
            folder = existing_folder(path)
            study = Plan.of(folder).heading.get("study")
            return cls(folder, Path(study) if study and Path(study).is_file() else None)
        if not path.exists():
            raise InputError(f"There is no study file or results folder at {where}.")
        folder = Folder(as_path(out) if out else results_beside(path))
        return cls(existing_folder(folder.path) if folder.store.exists() else folder, path)

    @property
    def lists(self) -> list[Path]:
        """The files that say who has withdrawn."""
        return [list_in(self.folder), *([list_beside(self.study)] if self.study else [])]

    def recipes(self) -> dict[str, Recipe]:
        """Return the steps that the folder should hold, by its study file as it is now."""
        plan = Plan.of(self.folder)
        if self.study is None:
            return dict(plan.recipes)
        study = load_study(self.study, plan.heading.get("overrides", {}))
        measures = plan.recipes["features"].settings[MEASURES] if plan.recipes else None
        recipes = study_recipes(study, read_forgotten(*self.lists).digest, measures)
        closing = {
            name: plan.recipes.get(name, Recipe(name)) for name in ("descriptives", "report")
        }
        return {recipe.name: recipe for recipe in recipes} | closing


def status(where: Location = STUDY_FILE, out: Location | None = None) -> pl.DataFrame:
    """Return `step, state, why`: what is done, missing, outdated or damaged. Changes nothing.

    Args:
        where: A study file or a results folder.
        out: The study's results folder, if it is not the default one.
    """
    place = Place.of(where, out)
    steps, recipes = Steps(place.folder), place.recipes()
    states: dict[str, tuple[str, str | None]] = {}
    for name in filter(recipes.__contains__, ORDER):
        states[name] = _state(steps, recipes[name], states)
    if gone := unpublished(place.folder):
        states["files"] = ("outdated", f"{listing(gone)}: deleted or edited")
    rows = [(name, *state) for name, state in states.items()]
    return pl.DataFrame(rows, dict.fromkeys(("step", "state", "why"), pl.String), orient="row")


def _state(
    steps: Steps, recipe: Recipe, earlier: dict[str, tuple[str, str | None]]
) -> tuple[str, str | None]:
    if recipe.name in steps.damaged:
        return "damaged", "it will be computed again"
    if recipe.name not in steps:
        parts = len(list(steps.folder.tasks(recipe.name).glob("*/[!.]*")))
        return "missing", f"{parts} finished parts are kept" if parts else None
    if changes := steps.changes(recipe):
        return "outdated", listing((change.reason for change in changes), most=4)
    inputs = dict.fromkeys(map(step_of, recipe.after))
    if waiting := [name for name in inputs if earlier.get(name, ("done",))[0] != "done"]:
        return "outdated", f"it depends on {listing(waiting)}"
    return "done", None


def require_current(steps: Steps) -> None:
    """Stop unless there is an evaluation of the inputs and settings as they are now.

    Inputs that have been moved away are no obstacle: the store holds all that is needed.
    """
    path = steps.folder.path
    again = "Run the command that made it again first."
    recipes = Place.of(path).recipes()
    for name in (*(["features"] if "features" in recipes else []), "dataset", "models"):
        if name not in steps or name not in recipes:
            raise InputError(f"{path} holds no finished evaluation. Run `run` or `evaluate` first.")
        changes = steps.changes(recipes[name])
        if reasons := [change.reason for change in changes if change.by_user]:
            raise InputError(
                f"The evaluation in {path} is out of date: {listing(reasons)}. {again}"
            )
