"""The files that users open, kept in step with the store and never written over theirs."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import count
from pathlib import Path

from phonetrait.study.store.files import digest_of_file, read_record, replacing, write_record
from phonetrait.study.store.folder import Folder

_MANUSCRIPT = "manuscript.docx"
_LARGE = 10**7


@dataclass(frozen=True)
class Output:
    """One file: a digest of what it shows, and how to write it."""

    source: str
    write: Callable[[Path], object]


def publish(folder: Folder, outputs: Mapping[str, Output], say: Callable[[str], None]) -> None:
    """Make the folder show exactly these outputs, beside whatever users have put there.

    Outdated files go before new ones come, so old and new results never lie side by side.
    """
    manifest = folder.store / "published.json"
    recorded = read_record(manifest)
    current = {}
    for name, entry in recorded.items():
        path = folder.path / name
        if not path.exists() or not path.resolve().is_relative_to(folder.path):
            continue
        if not _holds(path, entry["checksum"]):
            _set_aside(path, say)
        elif name in outputs and outputs[name].source == entry["source"]:
            current[name] = entry
        else:
            path.unlink()
    if current != recorded:
        write_record(manifest, current)
    for name, output in outputs.items():
        if name not in current:
            path = folder.path / name
            with replacing(path, draft=folder.scratch / "draft") as draft:
                output.write(draft)
                current[name] = {"source": output.source, "checksum": digest_of_file(draft)}
                if path.exists() and not _holds(path, current[name]["checksum"]):
                    _set_aside(path, say)
                # Recorded before the rename, or a kill would leave a file that seems a user's.
                write_record(manifest, current)


def _holds(path: Path, checksum: str) -> bool:
    if not path.is_file():
        return False
    stat = path.stat()
    # A small file could be edited within the tick of the clock in which it was written.
    if stat.st_size < _LARGE:
        return digest_of_file(path) == checksum
    return _digest(path, stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) == checksum


@lru_cache(maxsize=32)
def _digest(path: Path, *stamp: int) -> str:
    """Each step of a run publishes, and would read the features again."""
    return digest_of_file(path)


def unpublished(folder: Folder) -> list[str]:
    """List the recorded files that are gone or no longer as they were written."""
    return [
        name
        for name, entry in read_record(folder.store / "published.json").items()
        if not _holds(folder.path / name, entry["checksum"])
    ]


def users_files(folder: Folder) -> list[str]:
    """List what else lies in the folder, which phonetrait leaves alone."""
    ours = read_record(folder.store / "published.json")
    names = (path.relative_to(folder.path) for path in folder.path.rglob("*") if path.is_file())
    theirs = (name.parts[0] for name in names if name.as_posix() not in ours)
    return sorted({name for name in theirs if not name.startswith(".")})


def set_aside_copies(folder: Folder) -> list[tuple[Path, str]]:
    """List the edited outputs that were kept under another name, each with its first name.

    An edited manuscript is none: it is its author's own writing, and holds no personal data.
    """
    paths = sorted([*folder.path.glob("*.yours-*"), *folder.path.glob("figures/*.yours-*")])
    named = [(path, re.sub(r"\.yours-\d+(?=\.\w+$)", "", path.name)) for path in paths]
    return [
        (path, name)
        for path, name in named
        if name not in (path.name, _MANUSCRIPT) and path.is_file()
    ]


def _set_aside(path: Path, say: Callable[[str], None]) -> None:
    names = (path.with_stem(f"{path.stem}.yours-{number}") for number in count(1))
    kept = path.rename(next(name for name in names if not name.exists()))
    say(f"{path.name} is not as phonetrait wrote it, so it is kept as {kept.name}.")
