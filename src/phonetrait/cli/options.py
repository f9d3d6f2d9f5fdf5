"""Command-line flags made from settings classes, so that an option is defined only there."""

import datetime as dt
import functools
import inspect
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any, get_args, get_origin

from cyclopts import Group, Parameter
from pydantic.fields import FieldInfo

from phonetrait.core.settings import InputPath, Settings

Command = Callable[..., None]

_PLACEHOLDERS: dict[object, str] = {
    int: "INTEGER",
    float: "NUMBER",
    Path: "PATH",
    dt.date: "DATE",
    dt.datetime: "DATE",
}


def flags(title: str, kind: type[Settings], *names: str) -> Callable[[Command], Command]:
    """Offer these fields (by default all) as flags; those given reach the command's `**options`.

    Values stay text, for the settings class to validate in its own words.
    """
    fields = {name: kind.model_fields[name] for name in names or kind.model_fields}
    group = Group(title, sort_key=(title == "Running", title))

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def with_given_options(*arguments: Any, **options: Any) -> None:
            given = {
                name: _joined(value) if name in fields and not _are_paths(fields[name]) else value
                for name, value in options.items()
                if value is not None
            }
            if str(given.get("jobs")).isdigit() and int(given["jobs"]):
                # polars reads this once, when it is imported, and no command has done so yet.
                os.environ["POLARS_MAX_THREADS"] = given["jobs"]
            command(*arguments, **given)

        own = inspect.signature(command).parameters.values()
        parameters = [p for p in own if p.kind != p.VAR_KEYWORD]
        parameters += _parameters(fields, group)
        with_given_options.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        with_given_options.__annotations__ = {p.name: p.annotation for p in parameters}
        return with_given_options

    return decorate


def _joined(value: object) -> Any:
    return ",".join(value) if isinstance(value, list) else value


def _are_paths(field: FieldInfo) -> bool:
    """A path may hold a comma, so each needs a flag of its own."""
    return field.annotation == tuple[InputPath, ...]


def _parameters(fields: dict[str, FieldInfo], group: Group) -> Iterator[inspect.Parameter]:
    for name, field in fields.items():
        repeatable = get_origin(field.annotation) in (tuple, dict)
        text: Any = bool if field.annotation is bool else list[str] if repeatable else str
        negative = f"--no-{name.replace('_', '-')}" if field.default is True else ()
        metavar = _placeholder(field.annotation)
        flag = Parameter(help=_help(field), group=group, negative=negative, metavar=metavar)
        yield inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=inspect.Parameter.empty if field.is_required() else None,
            annotation=Annotated[text | None, flag],
        )


def _placeholder(annotation: Any) -> str:
    """Name the kind of value that a flag takes, with dots if it takes several."""
    if get_origin(annotation) is Annotated:
        return _placeholder(get_args(annotation)[0])
    parts = [part for part in get_args(annotation) if part not in (type(None), ...)]
    kinds = set(map(_placeholder, parts))
    kind = kinds.pop() if len(kinds) == 1 else _PLACEHOLDERS.get(annotation, "TEXT")
    return f"{kind}..." if get_origin(annotation) in (tuple, dict) else kind


def _help(field: FieldInfo) -> str:
    text, default = " ".join((field.description or "").split()), field.default
    if field.is_required() or field.default_factory or isinstance(default, bool) or not default:
        return text
    shown = ",".join(map(str, default)) if isinstance(default, tuple) else default
    return f"{text} Default: {shown}."
