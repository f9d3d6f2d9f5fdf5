"""A folder that may be published, made from finished results."""

from collections.abc import Mapping
from pathlib import Path

import polars as pl

from phonetrait.core.errors import InputError, listing
from phonetrait.core.tables.writing import write_csv
from phonetrait.study.config.arguments import STUDY_FILE, Location, as_path
from phonetrait.study.outputs import files_of
from phonetrait.study.privacy.disclosure import disclose
from phonetrait.study.privacy.withdrawals import read_forgotten
from phonetrait.study.project import Project
from phonetrait.study.recipe import FORGOTTEN, MADE_BY, Agenda, Recipe
from phonetrait.study.sharing import data
from phonetrait.study.sharing.readme import readme
from phonetrait.study.sharing.settings import known_words, settings_text
from phonetrait.study.stages.reporting import versions
from phonetrait.study.steps import DATASET, EXPLAIN, MODELS, REPORT
from phonetrait.study.store.cache import Cache
from phonetrait.study.store.files import OWNER_ONLY, remove
from phonetrait.study.store.fingerprints import library_versions
from phonetrait.study.store.folder import existing_folder, opened, refuse_users_files

_AGAIN = "Run the command that made them again, and then share."


def share(results: Location, out: Location, *, with_data: bool = False) -> Path:
    """Write the report, its tables, the settings and a README into a folder for a repository.

    Args:
        results: The results folder of `run`, `evaluate` or `tertiles`, or a study file.
        out: A new or empty folder, which is returned.
        with_data: Add each person's features and scores under a new random ID. Such data are
            pseudonymous, not anonymous.
    """
    project, target = Project.at(results), as_path(out)
    path = existing_folder(project.folder.path).path
    refuse_users_files(target)
    if target.is_relative_to(path):
        raise InputError(f"{out} lies among the results, which are personal. Name another place.")
    with opened(path) as folder:
        cache, agenda = Cache(folder), Agenda.of(folder)
        _refuse_unless_current(project, cache, agenda)
        held = cache.held()
    # All comes from the store: the visible files have more detail, and may have been edited.
    tables, report = disclose(held), files_of(cache[REPORT])
    known = known_words(tables, report["methods.txt"].decode())
    used = versions() | library_versions()
    settings = STUDY_FILE if agenda.heading.kind == "study" else "settings.toml"
    files: dict[str, bytes | pl.DataFrame] = {
        **report,
        **{f"tables/{name}.csv": table for name, table in tables.items()},
        settings: settings_text(agenda, known).encode(),
        "versions.csv": pl.DataFrame({"program": list(used), "version": list(used.values())}),
    }
    commands = None
    if with_data:
        files[data.DICTIONARY] = dictionary = tables.get("common_features", pl.DataFrame())
        files[data.DATA] = data.pseudonymous(cache[DATASET], dictionary, agenda)
        commands = list(data.rerun_commands(cache[DATASET], agenda))
    files["README.md"] = readme(agenda.heading, files, tables, commands).encode()
    _write(target, files)
    return target


def _refuse_unless_current(project: Project, cache: Cache, agenda: Agenda) -> None:
    """Stop unless the report is that of the inputs, settings and software as they are now.

    Inputs that have been moved away are no obstacle: the store holds all that is needed.
    """
    path, kind = project.folder.path, agenda.heading.kind
    if kind not in (None, "study", "tables"):
        raise InputError(f"{path} holds the results of {MADE_BY[kind]}, which are personal.")
    if DATASET.name not in agenda.recipes:
        raise InputError(f"{path} holds no analysis. Run `run`, `evaluate` or `tertiles` first.")
    forgotten = read_forgotten(*project.lists)
    then = agenda.recipes[DATASET.name].values.get(FORGOTTEN)
    if forgotten.entries and then != forgotten.digest:
        raise InputError(f"Someone was forgotten since the results in {path} were made. {_AGAIN}")
    # `explain` may have run with options of its own.
    own = {name: one for name, one in agenda.recipes.items() if one.step is EXPLAIN}
    wanted = project.recipes() | own
    if MODELS.name not in agenda.recipes:  # A study of too few people goes without them.
        wanted = {name: one for name, one in wanted.items() if "models" not in one.settings}
    recipes = {REPORT.name: Recipe(REPORT), **agenda.recipes, **wanted}
    if lacking := [name for name, recipe in recipes.items() if recipe.step not in cache]:
        raise InputError(
            f"The results in {path} are unfinished: no {listing(lacking, last='or')} step. {_AGAIN}"
        )
    reasons = [
        change.reason
        for recipe in recipes.values()
        for change in cache.changes(recipe)
        if change.by_user or recipe.step is REPORT
    ]
    if reasons:
        changed = listing(dict.fromkeys(reasons))
        raise InputError(f"The results in {path} are out of date: {changed}. {_AGAIN}")


def _write(folder: Path, files: Mapping[str, bytes | pl.DataFrame]) -> None:
    """Write all of the files or none, so that no half of a folder is published."""
    folder.mkdir(mode=OWNER_ONLY, parents=True, exist_ok=True)
    try:
        for name, content in files.items():
            (folder / name).parent.mkdir(exist_ok=True)
            with (folder / name).open("wb") as file:
                if isinstance(content, bytes):
                    file.write(content)
                else:
                    write_csv(content, file)
    except BaseException:
        for entry in {name.partition("/")[0] for name in files}:
            remove(folder / entry)
        raise
