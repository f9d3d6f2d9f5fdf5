"""The files of an export, whether they lie in a folder, a zip, or a zip in either."""

import os
import re
import shutil
import uuid
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import IO

from phonetrait.core.errors import InputError
from phonetrait.core.settings import UNSTATED, TextSettings
from phonetrait.core.tables.opening import (
    DAMAGE,
    cannot_open,
    check_inflation,
    damaged,
    open_file,
    unpacked,
)
from phonetrait.core.temporary import temporary_folder

MAX_ZIP_DEPTH = 3
MAX_FOLDER_DEPTH = 32
_FEW_MEMBERS = 32
"""A zip with no more is opened for each of them: an export may be more zips than can stay open."""


@dataclass(frozen=True, eq=False, slots=True)
class LogFile:
    """One file of an export."""

    name: str
    """Its path from the top of the export, with forward slashes, as messages show it."""

    location: str | tuple[zipfile.ZipFile, zipfile.ZipInfo]
    saved: TextSettings = field(default_factory=lambda: UNSTATED, kw_only=True)
    headers: dict[tuple[str, ...], frozenset[str]] = field(default_factory=dict, init=False)
    """Its column names by those that were expected, since claiming and reading both ask."""

    @property
    def parts(self) -> list[str]:
        """Its folders, then its own name with no .gz or .zst."""
        return self.name.removesuffix(self._packing).split("/")

    @property
    def _packing(self) -> str:
        ending = self.name[self.name.rfind(".") :]
        return ending if ending.lower() in (".gz", ".zst") else ""

    @property
    def stem(self) -> str:
        """Its name with no folder and no extension."""
        own = self.parts[-1]
        return own.rpartition(".")[0] or own

    @property
    def suffix(self) -> str:
        """Its extension in lower case, such as `.csv` for `calls.CSV.gz`."""
        _, dot, extension = self.parts[-1].rpartition(".")
        return f".{extension.lower()}" if dot else ""

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """Give the unpacked content as a stream that has only `read(size)`."""
        with ExitStack() as stack:
            file: IO[bytes]
            if isinstance(self.location, str):
                file, packed = stack.enter_context(open_file(self.location, self.name)), None
            else:
                archive, member = self.location
                check_inflation(self.name, member.compress_size, member.file_size)
                try:
                    if archive.fp is None:
                        archive = stack.enter_context(zipfile.ZipFile(str(archive.filename)))
                    file, packed = stack.enter_context(archive.open(member)), member.compress_size
                except DAMAGE as error:
                    raise damaged(self.name, error) from None
            yield stack.enter_context(unpacked(file, self.name, packed))

    def head(self, size: int = 2**14) -> bytes:
        """Return the first bytes of the unpacked content."""
        with self.open() as stream:
            return stream.read(size)

    @contextmanager
    def on_disk(self) -> Iterator[Path]:
        """Give a path to the unpacked content, for libraries that need one, such as SQLite."""
        if isinstance(self.location, str) and not self._packing:
            open_file(self.location, self.name).close()  # Libraries hide the cause.
            yield Path(self.location)
            return
        with temporary_folder() as folder:
            own = self.parts[-1]
            path = folder / (own if re.fullmatch(r"\w[\w. -]{0,80}", own, re.ASCII) else "unpacked")
            self.copy_to(path)
            yield path

    def copy_to(self, path: Path) -> None:
        """Write the unpacked content to a file."""
        with self.open() as stream, path.open("wb") as copy:
            shutil.copyfileobj(stream, copy)

    def beside(self, ending: str) -> "LogFile | None":
        """Return the file that has this one's name and a further ending, if there is one."""
        if isinstance(self.location, str):
            path = self.location + ending
            return LogFile(self.name + ending, path) if Path(path).is_file() else None
        archive, member = self.location
        other = archive.NameToInfo.get(member.filename + ending)
        return LogFile(self.name + ending, (archive, other)) if other else None


@contextmanager
def open_export(path: Path, saved: TextSettings = UNSTATED) -> Iterator[list[LogFile]]:
    """List an export's files by name. They can be read until the context ends."""
    if not os.path.lexists(path):
        raise InputError(f"{path} does not exist. Give the folder or zip that holds the logs.")
    found = _walk(str(path), "", 0) if path.is_dir() else [LogFile(path.name, str(path))]
    with ExitStack() as stack:
        spare = cache(lambda: stack.enter_context(temporary_folder()))
        unzipped = (inner for file in found for inner in _unzipped(file, stack, spare, 1))
        files = [replace(file, saved=saved) for file in unzipped]
        yield sorted(files, key=lambda file: file.name)


def is_hidden(name: str) -> bool:
    """Whether a file or folder is no part of an export. ~$ marks a workbook open in Excel."""
    return name.startswith((".", "~$", "__MACOSX")) or name.endswith(".toml")


def _walk(folder: str, prefix: str, depth: int) -> Iterator[LogFile]:
    if depth > MAX_FOLDER_DEPTH:
        raise InputError(
            f"{prefix} lies more than {MAX_FOLDER_DEPTH} folders deep. Is a link going in circles?"
        )
    try:
        entries = list(os.scandir(folder))
    except OSError as error:
        raise cannot_open(Path(folder), prefix or folder, error) from None
    if depth and any(entry.name == ".phonetrait" for entry in entries):
        return
    for entry in entries:
        if is_hidden(entry.name):
            continue
        try:
            is_folder = entry.is_dir()
            if entry.is_symlink() and "." not in entry.name:
                entry.stat()  # A dead link may stand for a whole folder of logs.
        except OSError as error:
            raise cannot_open(Path(entry), prefix + entry.name, error) from None
        if is_folder:
            yield from _walk(entry.path, f"{prefix}{entry.name}/", depth + 1)
        elif entry.is_file() or not Path(entry).exists():
            yield LogFile(prefix + entry.name, entry.path)


def _unzipped(
    file: LogFile, stack: ExitStack, spare: Callable[[], Path], depth: int
) -> Iterator[LogFile]:
    """Yield a file, or the files in it. A zip within a zip is copied to the `spare` folder."""
    if not file.name.lower().endswith(".zip"):
        yield file
        return
    if depth > MAX_ZIP_DEPTH:
        raise InputError(
            f"{file.name}: zips are nested more than {MAX_ZIP_DEPTH} deep. Unpack the outer ones."
        )
    if isinstance(file.location, str):
        path = stack.enter_context(file.on_disk())
    else:
        file.copy_to(path := spare() / uuid.uuid4().hex)
    try:
        archive = stack.enter_context(zipfile.ZipFile(path))
    except (*DAMAGE, ValueError) as error:
        raise damaged(file.name, error) from None
    members = [member for member in archive.infolist() if not member.is_dir()]
    check_inflation(file.name, path.stat().st_size, sum(member.file_size for member in members))
    if len(members) <= _FEW_MEMBERS:
        archive.close()
    for member in members:
        name = member.filename.replace("\\", "/").removeprefix("./")
        if not any(map(is_hidden, name.split("/"))):
            inner = LogFile(f"{file.name}/{name}", (archive, member))
            yield from _unzipped(inner, stack, spare, depth + 1)
