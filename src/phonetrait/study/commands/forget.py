"""Removing a participant who has withdrawn."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from phonetrait.core.errors import InputError
from phonetrait.study.config.arguments import STUDY_FILE, Location
from phonetrait.study.config.compute import ComputeSettings
from phonetrait.study.pipeline import open_pipeline
from phonetrait.study.privacy.erasure import ERASED, erase_copies, erase_steps, holds_traces
from phonetrait.study.privacy.known_ids import KnownIds
from phonetrait.study.privacy.withdrawals import (
    Forgotten,
    inputs_of,
    list_beside,
    list_in,
    list_with,
    read_forgotten,
)
from phonetrait.study.project import Project
from phonetrait.study.store.files import remove
from phonetrait.study.store.publishing import users_files


@dataclass(frozen=True)
class Withdrawal:
    """What `forget` did, and what is left for the researcher to do."""

    folder: Path
    found: bool
    """Whether the folder held anything of these people."""

    unconfirmed: tuple[str, ...]
    """IDs that were listed although the inputs could not be read. Check their spelling."""

    unmatched: tuple[str, ...]
    """IDs that only one of the inputs has. Any could be a mistyping of a forgotten one."""

    sources: tuple[Path, ...]
    """Input files, which are never touched and may still hold the person's rows."""

    untouched: tuple[Path, ...]
    """Files in the results folder that phonetrait did not write, or that were edited."""

    deleted: tuple[Path, ...] = ()
    """Edited copies of results that used their data."""

    lists: tuple[Path, ...] = ()
    """The hidden lists, beside the study file and the logs, that keep them out."""


def forget(
    person: str | Sequence[str], where: Location = STUDY_FILE, out: Location | None = None
) -> Withdrawal:
    """Remove people from a results folder, drop what used their data, and keep them out.

    Args:
        person: An ID, or a list of IDs.
        where: A study file or a results folder.
        out: The study's results folder, if it is not the default one.
    """
    project = Project.at(where, out)
    several = isinstance(person, Iterable) and not isinstance(person, str)
    people = [str(one).strip() for one in (person if several else [person])]
    if not people or not all(people):
        raise InputError("Name the ID of the person to forget.")
    recipes = list(project.recipes().values())
    with open_pipeline(project.folder.path, ComputeSettings(quiet=True)) as pipeline:
        cache, forgotten = pipeline.cache, read_forgotten(*project.lists)
        new = [one for one in people if not forgotten(one)]
        known = KnownIds.of(pipeline, recipes, forgotten, looking_for=new)
        for one in new:
            forgotten = forgotten.adding(*known.identify(one))
        # The list comes first: if this is cut short, no later run can bring the person back.
        lists = _keep_out(project, forgotten)
        held = list(filter(forgotten, known.in_results))
        found = bool(held) or holds_traces(cache, people, forgotten)
        remove(project.folder.tasks(""))
        if found or cache.damaged:
            erase_steps(pipeline, [*people, *held], forgotten)
        pipeline.publish()
        deleted = tuple(erase_copies(cache, forgotten))
    inputs = dict.fromkeys(file for recipe in recipes for file in recipe.files.values())
    folder = project.folder.path
    return Withdrawal(
        folder,
        found,
        unconfirmed=tuple(one for one in new if not known.has(one)),
        unmatched=known.unmatched(new, forgotten),
        sources=tuple(path for path in inputs if path.parent != folder and path.name != ERASED),
        untouched=tuple(folder / name for name in users_files(project.folder)),
        deleted=deleted,
        lists=lists,
    )


def _keep_out(project: Project, forgotten: Forgotten) -> tuple[Path, ...]:
    """Write the lists, and return those that lie outside the results folder."""
    forgotten.save(list_in(project.folder))
    if project.study is None:
        return ()
    lists = [list_beside(project.study)]
    forgotten.save(lists[0])
    for export in inputs_of(project.study).exports:
        # Exports are often read-only, which must hold for an administrator too.
        with suppress(OSError):
            if export.exists() and export.parent.stat().st_mode & 0o222:
                forgotten.save(list_with(export))
                lists.append(list_with(export))
    return tuple(lists)
