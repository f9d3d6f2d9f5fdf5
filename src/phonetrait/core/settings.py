"""The base of every stage's settings, shared by the command line, study.toml and the API.

Settings modules import nothing heavier than pydantic, so that `--help` stays quick.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self, TypeAlias

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from phonetrait.core.errors import InputError, listing, suggestion


def _from_study_folder(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path())
    return (folder / path.expanduser()).resolve()


def split_names(value: object) -> object:
    """Turn `"a, b"` into `("a", "b")`; leave anything else for validation."""
    if isinstance(value, str):
        return tuple(name.strip() for name in value.split(",") if name.strip())
    return value


InputPath = Annotated[Path, AfterValidator(_from_study_folder)]
"""A file or folder that is read. Results that depend on it are redone when it changes."""

Names = Annotated[tuple[str, ...], BeforeValidator(split_names)]
"""A list of names or glob patterns, which may also be one comma-separated text."""

Suggestions: TypeAlias = dict[str, tuple[object, str]]
"""What `init` proposes: each setting's value and the reason. None is left to the user."""


class Settings(BaseModel):
    """Frozen options. The docstring under each field is its help text everywhere."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", use_attribute_docstrings=True, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, values: Any) -> Any:
        if isinstance(values, Mapping) and cls.model_config.get("extra") == "forbid":
            known = [field.alias or name for name, field in cls.model_fields.items()]
            offer = f" Known: {listing(known, most=40)}."
            if unknown := [str(key) for key in values if key not in known]:
                raise ValueError(
                    " ".join(
                        f'"{key}" is not a setting here.{suggestion(key, known) or offer}'
                        for key in unknown
                    )
                )
        return values

    @classmethod
    def parse(cls, values: Mapping[str, Any], *, file: Path | None = None) -> Self:
        """Validate users' values; paths count from the folder of `file`, if they came from one."""
        try:
            return cls.model_validate(values, context={"folder": file.parent} if file else None)
        except ValidationError as error:
            problems = [_describe(problem, file) for problem in error.errors()]
            raise InputError("\n".join(dict.fromkeys(problems))) from None


def _describe(problem: Mapping[str, Any], file: Path | None) -> str:
    key = ".".join(part for part in problem["loc"] if isinstance(part, str) and "[" not in part)
    place = ", ".join(part for part in (file.name if file else "", key) if part)
    if problem["type"] == "value_error":
        message = problem["msg"].removeprefix("Value error, ")
    elif problem["type"] == "missing":
        message = "this setting is required."
    else:
        message = f"{problem['msg']}; got {problem['input']!r}."
    return f"{place}: {message}" if place else str(message)
