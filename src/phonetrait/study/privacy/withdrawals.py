"""The people who have withdrawn, kept as salted hashes so that no list of IDs remains."""

import hashlib
import json
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from phonetrait.core.errors import InputError, counted
from phonetrait.core.people import loose_id
from phonetrait.study.config.study_file import load_study, results_beside
from phonetrait.study.store.files import digest_of, write_json
from phonetrait.study.store.folder import Folder

_OF_STUDY = ".forgotten.json"
_OF_LOGS = ".withdrawn.json"


@dataclass(frozen=True)
class Forgotten:
    """Callable with an ID: has this person withdrawn?"""

    entries: frozenset[str] = frozenset()
    """Each is `salt:hash`, of an ID as it is written or of its loose spelling."""

    def __call__(self, person: str) -> bool:
        """Whether this person is on the list."""
        return bool(self.entries) and any(
            _entry(entry.partition(":")[0], spelling) == entry
            for spelling in (f"exact {person}", f"loose {loose_id(person)}")
            for entry in self.entries
        )

    @property
    def digest(self) -> str:
        """Changes whenever the list does."""
        return digest_of(sorted(self.entries))

    @property
    def remark(self) -> str:
        """Says that people are left out, since no table counts them."""
        return f"Left out as withdrawn, wherever they occur: {counted(len(self.entries))}."

    def adding(self, person: str, participants: Iterable[str]) -> "Forgotten":
        """Add a person: under any spelling, unless that could also mean another participant."""
        shared = any(loose_id(one) == loose_id(person) and one != person for one in participants)
        spelling = f"exact {person}" if shared else f"loose {loose_id(person)}"
        return Forgotten(self.entries | {_entry(os.urandom(8).hex(), spelling)})

    def save(self, path: Path) -> None:
        """Write the list."""
        write_json(path, {"forgotten": sorted(self.entries)})


def _entry(salt: str, spelling: str) -> str:
    return f"{salt}:{hashlib.sha256(f'{salt} {spelling}'.encode()).hexdigest()}"


def list_in(folder: Folder) -> Path:
    """Where a results folder keeps its list."""
    return folder.store / "forgotten.json"


def list_beside(study_file: Path) -> Path:
    """Where a study keeps its list, which outlives any results folder."""
    return study_file.with_name(f".{study_file.stem}{_OF_STUDY}")


def list_with(export: Path) -> Path:
    """Where a study leaves its list for whatever else reads the same logs."""
    return export.parent / f".{export.name}{_OF_LOGS}"


def lists_around(export: Path) -> list[Path]:
    """Return the lists of an export, of any folder that it is part of, and of any part of it."""
    export = export.resolve()
    return [*map(list_with, (export, *export.parents)), *export.glob(f"**/.*{_OF_LOGS}")]


def lists_of(study_file: Path) -> list[Path]:
    """Return the lists that count for a study, whatever its file was called when they were made.

    A neighbour's list counts unless that study is still there and shares no input with this
    one: its IDs may then be other people's.
    """
    lists = [list_beside(study_file), list_in(Folder(results_beside(study_file)))]
    ours = inputs_of(study_file)
    for path in sorted(set(study_file.parent.glob(f".*{_OF_STUDY}")) - set(lists)):
        theirs = inputs_of(path.with_name(f"{path.name[1:].removesuffix(_OF_STUDY)}.toml"))
        if not ours.every or not theirs.every or ours.every & theirs.every:
            lists.append(path)
    return [*lists, *(path for export in ours.exports for path in lists_around(export))]


@dataclass(frozen=True)
class Inputs:
    """A study's files and folders that hold people's IDs."""

    exports: tuple[Path, ...] = ()
    """Its logs, and the further sources that spell IDs as it does."""

    questionnaire: Path | None = None

    @property
    def every(self) -> set[Path]:
        """All of them."""
        return {path for path in (*self.exports, self.questionnaire) if path}


def inputs_of(study_file: Path) -> Inputs:
    """Return a study's inputs, or none if it cannot be read."""
    try:
        study = load_study(study_file, {})
    except (InputError, OSError):
        return Inputs()
    # A source with a prefix has other people under the same IDs.
    alike = (study.logs, *(source for source in study.logs.sources if not source.prefix))
    answers = study.traits.file if study.traits else None
    return Inputs(tuple(source.path.resolve() for source in alike), answers and answers.resolve())


def read_forgotten(*paths: Path) -> Forgotten:
    """Read and unite the lists that exist."""
    entries: set[str] = set()
    for path in filter(Path.exists, paths):
        try:
            entries.update(map(str, json.loads(path.read_bytes())["forgotten"]))
        except (ValueError, KeyError, TypeError):
            # Ignoring it would bring withdrawn people back into the study.
            raise InputError(
                f"{path}, the list of people who withdrew, is damaged. Restore it from a backup, "
                "or delete it and run `phonetrait forget` again for each of them."
            ) from None
    return Forgotten(frozenset(entries))
