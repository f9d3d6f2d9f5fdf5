"""Digests of what a result was made from: input files and libraries."""

import hashlib
import os
import time
from collections.abc import Collection, Iterator
from functools import cache
from importlib.metadata import version
from pathlib import Path

import xxhash

from phonetrait.ingest.sources.files import is_hidden
from phonetrait.study.store.files import digest_of, read_record, write_record
from phonetrait.study.store.folder import STORE, Folder

ABSENT = "absent"
_COARSEST_FILE_CLOCK_NS = 2 * 10**9
_COMPUTING = ("polars", "numpy", "scipy", "scikit-learn", "numba", "shapely", "tzdata")


@cache
def library_versions() -> dict[str, str]:
    """Return the versions of the libraries that can change a number."""
    return {name: version(name) for name in _COMPUTING}


class Fingerprints:
    """Digests of input files and folders, read again only when their sizes or times change."""

    def __init__(self, folder: Folder) -> None:
        self._file = folder.store / "fingerprints.json"
        self._known = read_record(self._file)

    def of(self, path: Path, *, apart_from: Collection[Path] = ()) -> str:
        """Digest the names and bytes of a file, or of all input files in a folder."""
        if not path.exists():
            return ABSENT
        names = sorted(_input_files(path, apart_from) if path.is_dir() else _with_journal(path))
        stats = [Path(name).stat() for name in names]
        stamp = digest_of([names, [(s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in stats]])
        known = self._known.get(str(path))
        if isinstance(known, dict) and known.get("stamp") == stamp:
            return str(known.get("digest"))
        # A file written a moment ago could change again without its time changing.
        settled = time.time_ns() - _COARSEST_FILE_CLOCK_NS
        start = len(str(path if path.is_dir() else path.parent))
        digest = digest_of(
            [(name[start:].replace(os.sep, "/"), _quick_digest(name)) for name in names]
        )
        if all(stat.st_mtime_ns < settled for stat in stats):
            self._known[str(path)] = {"stamp": stamp, "digest": digest}
        return digest

    def save(self) -> None:
        """Remember the digests for the next command."""
        write_record(self._file, self._known)


def _quick_digest(name: str) -> str:
    # Gigabytes of logs, and only accidents to tell apart: SHA-256 would take as long as parsing.
    with Path(name).open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()


def _with_journal(file: Path) -> list[str]:
    """SQLite keeps a database's newest rows in a file beside it."""
    journal = f"{file}-wal"
    return [str(file), journal] if _holds_input(journal) else [str(file)]


def _holds_input(path: str) -> bool:
    # Merely reading a database rewrites its -shm index, and may leave an empty -wal.
    if path.endswith("-shm") or not Path(path).is_file():
        return False
    return not path.endswith("-wal") or Path(path).stat().st_size > 0


def _input_files(top: Path, apart_from: Collection[Path]) -> Iterator[str]:
    skipped = {str(path) for path in apart_from}
    seen = set()
    for folder, folders, files in os.walk(top, followlinks=True):
        real = os.path.realpath(folder)
        if real in seen or (STORE in folders and folder != str(top)):
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not is_hidden(name))
        for name in files:
            path = f"{folder}{os.sep}{name}"
            # Broken links and pipes are no files.
            if not is_hidden(name) and path not in skipped and _holds_input(path):
                yield path
