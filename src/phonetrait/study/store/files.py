"""Files that are either whole or absent, and that show when they are damaged."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import polars as pl

from phonetrait.core.errors import PhonetraitError
from phonetrait.core.packing import rows_at_once
from phonetrait.core.work import Tables

INDEX = "index.json"
OWNER_ONLY = 0o700
PARTIAL = ".partial"


class DamagedError(PhonetraitError):
    """Stored tables are not as they were written."""


def digest_of_file(path: Path) -> str:
    """Return the SHA-256 of a file's bytes."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest_of(value: object) -> str:
    """Return the SHA-256 of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def remove(path: Path) -> None:
    """Delete a file or folder, if it is there."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def replacing(path: Path, *, draft: Path | None = None) -> Iterator[Path]:
    """Yield a place to build a file or folder, which becomes `path` only when it is complete."""
    draft = draft or path.with_name(f".{path.name}{PARTIAL}")
    path.parent.mkdir(mode=OWNER_ONLY, parents=True, exist_ok=True)
    remove(draft)
    try:
        yield draft
        if draft.is_dir():
            remove(path)
        else:
            draft.chmod(0o600)
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
        draft.replace(path)
    finally:
        remove(draft)


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 by atomic rename."""
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")


def write_json(path: Path, value: object) -> None:
    """Write JSON by atomic rename."""
    write_text(path, json.dumps(value, indent=1))


def write_record(path: Path, record: dict[str, Any]) -> None:
    """Write bookkeeping that can be rebuilt, with a checksum."""
    write_text(path, _sealed(record))


def read_record(path: Path) -> dict[str, Any]:
    """Read what `write_record` wrote; a record that is absent or damaged is empty."""
    record = read_json(path)
    return record if record.pop("checksum", None) == digest_of(record) else {}


def _sealed(record: dict[str, Any]) -> str:
    return json.dumps(record | {"checksum": digest_of(record)}, indent=1)


def read_json(path: Path) -> dict[str, Any]:
    """Read a JSON object; one that is absent or damaged is empty."""
    try:
        value = json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return {}
    return value if isinstance(value, dict) else {}


def write_tables(folder: Path, tables: Tables, about: object = None) -> None:
    """Store tables as Parquet, beside an index of their checksums."""
    with replacing(folder) as draft:
        draft.mkdir(mode=OWNER_ONLY)
        checksums = {}
        for name, table in tables.items():
            path = draft / f"{name}.parquet"
            # Through a Python file, so that a full disk is an OSError.
            with path.open("wb") as file:
                rows = rows_at_once(table)
                table.write_parquet(file, compression="lz4", statistics=False, row_group_size=rows)
            checksums[name] = digest_of_file(path)
        (draft / INDEX).write_text(_sealed({"about": about, "tables": checksums}), "utf-8")


def read_index(folder: Path) -> dict[str, Any]:
    """Return what `write_tables` recorded, after verifying every checksum."""
    index = read_record(folder / INDEX)
    whole = index and all(
        (path := folder / f"{name}.parquet").is_file() and digest_of_file(path) == checksum
        for name, checksum in index["tables"].items()
    )
    if not whole:
        raise DamagedError(f"{folder} is damaged. Run the command that made it again.")
    return index


def read_tables(folder: Path, index: dict[str, Any]) -> Tables:
    """Read the tables that a verified index lists."""
    return {
        name: pl.read_parquet(folder / f"{name}.parquet", glob=False, hive_partitioning=False)
        for name in index["tables"]
    }
