"""Running a user's Python file, and saying where her code failed."""

import traceback
from pathlib import Path
from types import ModuleType
from typing import TypeVar

from phonetrait.core.errors import InputError

Declared = TypeVar("Declared")


def read_module(path: Path, setting: str) -> bytes:
    """Return the text of a file that a setting names."""
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{setting}: cannot read {path}: {error.strerror}.") from None


def run_module(name: str, source: bytes) -> ModuleType:
    """Run the text of a file as a module that nothing can import."""
    module = ModuleType(__name__)  # Dataclasses look their module up by its name.
    try:
        exec(compile(source, name, "exec", dont_inherit=True), vars(module))
    except Exception as error:
        raise InputError(describe_failure(error, name)) from error
    return module


def declared_in(kind: type[Declared], *modules: ModuleType) -> list[Declared]:
    """Collect what modules declare, singly or in a list, in the order of their source."""
    found: dict[int, Declared] = {}
    for value in (value for module in modules for value in vars(module).values()):
        members = value if isinstance(value, list | tuple) else [value]
        found.update({id(member): member for member in members if isinstance(member, kind)})
    return list(found.values())


def describe_failure(error: Exception, file: str) -> str:
    """Say where in a user's file an error arose, and what it was."""
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if frame.filename == file]
    line = lines[-1] if lines else getattr(error, "lineno", None)
    what = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
    return f"{file}, line {line}: {what}" if line else f"{file}: {what}"
