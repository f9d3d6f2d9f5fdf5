"""Notes as a reader of the report gets them: with names in place of the settings' codes."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from phonetrait.core.notes import Note
from phonetrait.report import words


def _class(name: str) -> str:
    return words.behaviour(name).lower() if name in words.BEHAVIOURS else name


_WRITERS: Mapping[str, Callable[[str], str]] = {
    **dict.fromkeys(("target", "targets"), words.trait),
    **dict.fromkeys(("model", "models", "others", "used"), words.model_inside),
    "classes": _class,
    "method": lambda name: f"The method “{words.reduction(name)}”",
}
"""How a note's value is written, by the name of its field."""


def spelled_out(note: Note) -> Note:
    """Name a note's traits, models, classes and methods as the rest of the report does."""

    def write(field: str, value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [write(field, item) for item in value]
        # A value in straight quotes is what one would type into the study file.
        typed = f'"{{{field}}}"' in note.template
        is_code = field in _WRITERS and isinstance(value, str) and not typed
        return _WRITERS[field](value) if is_code else value

    return replace(note, values={field: write(field, v) for field, v in note.values.items()})
