"""Removing a participant who has withdrawn."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from phonetrait.core.errors import InputError, suggestion
from phonetrait.core.people import match_ids
from phonetrait.core.work import Tables
from phonetrait.study.arguments import Location
from phonetrait.study.commands.status import Place
from phonetrait.study.compute import ComputeSettings
from phonetrait.study.forgotten import Forgotten, read_forgotten
from phonetrait.study.packing import matrix_of, pack
from phonetrait.study.recipes import FORGOTTEN
from phonetrait.study.settings import STUDY_FILE
from phonetrait.study.store.files import remove
from phonetrait.study.store.publishing import users_files
from phonetrait.study.store.steps import Steps
from phonetrait.study.workspace import Workspace, workspace

_KEPT_FOR_THE_OTHERS = ("audit", "coverage", "people")


@dataclass(frozen=True)
class Withdrawal:
    """What `forget` did, and what is left for the researcher to do."""

    folder: Path
    found: bool
    """Whether the folder held anything of this person."""

    sources: tuple[Path, ...]
    """Input files, which are never touched and may still hold the person's rows."""

    untouched: tuple[Path, ...]
    """Files in the results folder that phonetrait did not write."""


def forget(person: str, where: Location = STUDY_FILE, out: Location | None = None) -> Withdrawal:
    """Remove a person from a results folder, drop what used their data, and keep them out.

    Args:
        person: Their ID.
        where: A study file or a results folder.
        out: The study's results folder, if it is not the default one.
    """
    place, person = Place.of(where, out), str(person).strip()
    recipes = place.recipes().values()
    sources = tuple(dict.fromkeys(Path(f) for recipe in recipes for f in recipe.files.values()))
    with workspace(place.folder.path, ComputeSettings(quiet=True)) as space:
        forgotten, known = read_forgotten(*place.lists), _known_people(space.steps)
        if not forgotten(person):
            forgotten = _adding(person, forgotten, known)
        # The list comes first: if this is cut short, no later run can bring the person back.
        for path in place.lists:
            forgotten.save(path)
        found = any(map(forgotten, known))
        remove(space.folder.tasks("").resolve())
        if found or space.steps.damaged:
            _remove_from_steps(space, forgotten)
        space.publish()
        untouched = tuple(space.folder.path / name for name in users_files(space.folder))
    return Withdrawal(place.folder.path, found, sources, untouched)


def _known_people(steps: Steps) -> set[str]:
    return {
        person
        for step in steps
        for name in ("people", "estimates")
        if name in steps.checksums(step)
        for person in steps.tables(step)[name]["person"]
    }


def _adding(person: str, forgotten: Forgotten, known: set[str]) -> Forgotten:
    match = match_ids([person], sorted(known)).mapping.get(person)
    if known and match is None:
        raise InputError(
            f'These results hold nobody called "{person}", so nothing was changed.'
            + suggestion(person, sorted(known))
        )
    return forgotten.adding(match or person, known)


def _remove_from_steps(space: Workspace, forgotten: Forgotten) -> None:
    """Keep the others' features, in case the logs are gone; all else used this person's data."""
    steps = space.steps
    for name in [*steps.damaged, *reversed(list(steps))]:
        if name != "features" or name not in steps:
            steps.drop(name)
    if "features" in steps:
        sources = steps.made_from("features")
        sources["settings"] = sources["settings"] | {FORGOTTEN: "not yet applied to the logs"}
        steps.put("features", _without(steps.tables("features"), forgotten), sources)


def _without(extracted: Tables, forgotten: Forgotten) -> Tables:
    people = extracted["_values"]["person"]
    gone = np.array([forgotten(person) for person in people], dtype=bool)
    values = matrix_of(extracted["_values"])
    # The name of an app that nobody else used would still tell of this person.
    used = np.nan_to_num(values) != 0
    columns = used[~gone].any(axis=0) | ~used[gone].any(axis=0)
    others = ~pl.col("person").is_in(people.filter(gone).to_list()).fill_null(False)
    return {
        "_values": pack(people.filter(~gone).to_list(), values[~gone][:, columns]),
        "dictionary": extracted["dictionary"].filter(columns),
    } | {name: extracted[name].filter(others) for name in _KEPT_FOR_THE_OTHERS}
