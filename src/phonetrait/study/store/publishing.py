"""The files that users open, kept in step with the store and never written over theirs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from phonetrait.study.store.files import digest_of_file, read_json, replacing, write_json
from phonetrait.study.store.folder import Folder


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
    recorded = read_json(manifest)
    current = {}
    for name in dict.fromkeys([*recorded, *outputs]):
        path, entry = folder.path / name, recorded.get(name, {})
        if not path.exists() or not path.resolve().is_relative_to(folder.path):
            continue
        if not path.is_file() or digest_of_file(path) != entry.get("checksum"):
            kept = _set_aside(path)
            say(f"{name} is not as phonetrait wrote it, so it is kept as {kept.name}.")
        elif name in outputs and outputs[name].source == entry.get("source"):
            current[name] = entry
        else:
            path.unlink()
    if current != recorded:
        write_json(manifest, current)
    for name, output in outputs.items():
        if name not in current:
            with replacing(folder.path / name, draft=folder.scratch / "draft") as draft:
                output.write(draft)
                # Recorded before the rename, or a kill would leave a file that seems a user's.
                current[name] = {"source": output.source, "checksum": digest_of_file(draft)}
                write_json(manifest, current)


def unpublished(folder: Folder) -> list[str]:
    """List the recorded files that are gone or no longer as they were written."""
    return [
        name
        for name, entry in read_json(folder.store / "published.json").items()
        if not (path := folder.path / name).is_file() or digest_of_file(path) != entry["checksum"]
    ]


def users_files(folder: Folder) -> list[str]:
    """List what else lies in the folder, which phonetrait leaves alone."""
    ours = {Path(name).parts[0] for name in read_json(folder.store / "published.json")}
    return sorted(
        entry.name
        for entry in folder.path.iterdir()
        if entry.name not in ours
        and not entry.name.startswith(".")
        and (entry.is_file() or any(entry.iterdir()))
    )


def _set_aside(path: Path) -> Path:
    names = (path.with_stem(f"{path.stem}.yours-{number}") for number in count(1))
    return path.rename(next(name for name in names if not name.exists()))
