"""Removing a participant who has withdrawn."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from phonetrait.core.errors import InputError, suggestion
from phonetrait.core.people import match_ids
from phonetrait.core.work import Tables
from phonetrait.study.arguments import Location
from phonetrait.study.compute import ComputeSettings
from phonetrait.study.forgotten import Forgotten, read_forgotten
from phonetrait.study.packing import matrix_of, pack
from phonetrait.study.place import Place
from phonetrait.study.recipes import FORGOTTEN
from phonetrait.study.settings import STUDY_FILE
from phonetrait.study.store.files import remove
from phonetrait.study.store.publishing import users_files
from phonetrait.study.store.steps import Recipe, Steps
from phonetrait.study.workspace import Workspace, workspace

_KEPT_FOR_THE_OTHERS = ("audit", "coverage", "people")
_STEPS_THAT_READ_INPUTS = ("features", "dataset", "estimates")


@dataclass(frozen=True)
class Withdrawal:
    """What `forget` did, and what is left for the researcher to do."""

    folder: Path
    found: bool
    """Whether the folder held anything of this person. If not, check the ID's spelling."""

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
    if not person:
        raise InputError("Name the ID of the person to forget.")
    recipes = place.recipes().values()
    inputs = dict.fromkeys(Path(file) for recipe in recipes for file in recipe.files.values())
    with workspace(place.folder.path, ComputeSettings(quiet=True)) as space:
        forgotten, known = read_forgotten(*place.lists), _ids(space.steps)
        if not forgotten(person):
            participants = _ids(space.steps, "people", "estimates")
            spelling = _match(person, participants) or _match(person, known)
            if spelling is None and _all_were_read(space.steps, recipes):
                raise InputError(
                    f'These results hold nobody called "{person}", so nothing was changed.'
                    + suggestion(person, known)
                )
            forgotten = forgotten.adding(spelling or person, participants)
        # The list comes first: if this is cut short, no later run can bring the person back.
        for path in place.lists:
            forgotten.save(path)
        found = any(map(forgotten, known))
        remove(space.folder.tasks(""))
        if found or space.steps.damaged:
            _remove_from_steps(space, forgotten)
        space.publish()
        untouched = tuple(space.folder.path / name for name in users_files(space.folder))
    sources = tuple(path for path in inputs if path.parent != place.folder.path)
    return Withdrawal(place.folder.path, found, sources, untouched)


def _ids(steps: Steps, *tables: str) -> list[str]:
    """List the IDs in the stored tables of these names, or in all."""
    ids: set[str] = set()
    for step in steps:
        for name, table in steps.tables(step).items():
            if "person" in table.columns and (name in tables or not tables):
                ids.update(table["person"].drop_nulls().unique())
    return sorted(ids)


def _match(person: str, ids: list[str]) -> str | None:
    match = match_ids([person], ids)
    if match.ambiguous:
        raise InputError(f'"{person}" could be several people. Spell the ID as in people.csv.')
    return match.mapping.get(person)


def _all_were_read(steps: Steps, recipes: Iterable[Recipe]) -> bool:
    """Whether the results know everyone who is in the inputs now."""
    reading = [recipe for recipe in recipes if recipe.name in _STEPS_THAT_READ_INPUTS]
    return bool(reading) and all(
        recipe.name in steps and not any(change.by_user for change in steps.changes(recipe))
        for recipe in reading
    )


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
    ids = {*people, *extracted["audit"]["person"].drop_nulls()}
    others = ~pl.col("person").is_in(list(filter(forgotten, ids))).fill_null(False)
    return {
        "_values": pack(people.filter(~gone).to_list(), values[~gone][:, columns]),
        "dictionary": extracted["dictionary"].filter(columns),
        "_formats": extracted["_formats"],
    } | {name: extracted[name].filter(others) for name in _KEPT_FOR_THE_OTHERS}
