"""The base of every stage's settings, shared by the command line, study.toml and the API.

Settings modules import nothing heavier than pydantic, so that `--help` stays quick.
"""

import codecs
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self, TypeAlias, cast, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from phonetrait.core.errors import InputError, listing, suggestion, suggestion_or_all


def _from_study_folder(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path())
    return (folder / path.expanduser()).resolve()


def split_names(value: object) -> object:
    """Turn `"a, b"` into `("a", "b")`; leave anything else for validation."""
    if isinstance(value, str):
        return tuple(name.strip() for name in value.split(",") if name.strip())
    return value


def _texts(value: object) -> object:
    values = split_names(value)
    if isinstance(values, int | float):
        values = [values]
    return tuple(map(str, values)) if isinstance(values, list | tuple) else values


def _known_encoding(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise ValueError(
            f'"{name}" is not an encoding. Give a name such as "cp1251", "mac_roman" or "gbk".'
        ) from None
    return codecs.lookup(name).name


def _mark_name(value: object) -> object:
    word = str(value).strip().lower()
    return {".": "point", "dot": "point", ",": "comma"}.get(word, word)


InputPath = Annotated[Path, AfterValidator(_from_study_folder)]
"""A file or folder that is read. Results that depend on it are redone when it changes."""

Names = Annotated[tuple[str, ...], BeforeValidator(split_names)]
"""A list of names or glob patterns, which may also be one comma-separated text."""

Codes = Annotated[tuple[str, ...], BeforeValidator(_texts)]
"""Like `Names`, but numbers such as -99 need no quotes."""

Suggestions: TypeAlias = dict[str, tuple[object, str]]
"""What `init` proposes: each setting's value and the reason. None is left to the user."""


ALPHA = 0.05
"""The level of significance, wherever no setting gives another."""

Preset = Literal["stachl2020", "monsted2018"]
Presets: TypeAlias = Mapping[Preset, Mapping[str, Any]]


def known_preset(preset: object) -> Preset | None:
    """Return a preset's name as it is stored, or stop: no other name may pass for a paper's."""
    if preset is None:
        return None
    name, known = str(preset).strip().lower(), get_args(Preset)
    if name not in known:
        raise InputError(
            f'preset is "{preset}"; expected {listing(known, last="or")}.{suggestion(name, known)}'
        )
    return cast("Preset", name)


class Settings(BaseModel):
    """Frozen options. The docstring under each field is its help text everywhere."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", use_attribute_docstrings=True, defer_build=True
    )
    presets: ClassVar[Presets] = {}
    """The values that each paper's preset gives."""

    offered: ClassVar[tuple[str, ...]] = ()
    """The settings that a starter file offers; the manual lists the rest."""

    @classmethod
    def known_keys(cls) -> list[str]:
        """Return the keys that its table takes."""
        return [field.alias or name for name, field in cls.model_fields.items()]

    @classmethod
    def over_preset(cls, preset: str | None, given: Any) -> Any:
        """Lay the values that a user gave over those of the preset."""
        name = known_preset(preset)
        if isinstance(given, Settings):
            given = given.model_dump(exclude_unset=True)
        if not isinstance(given, Mapping):
            return given
        values = dict(cls.presets.get(name, {}) if name else {})
        if "models" in given:
            values.pop("primary", None)
        return values | dict(given)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, values: Any) -> Any:
        if isinstance(values, Mapping):
            known = cls.known_keys()
            if unknown := [str(key) for key in values if key not in known]:
                raise ValueError(
                    " ".join(
                        f'"{key}" is not a setting here.{suggestion_or_all(key, known)}'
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


class TextSettings(Settings):
    """How table files were saved, where they do not show it."""

    encoding: Annotated[str, AfterValidator(_known_encoding)] | None = None
    """Code page of text files that are neither Unicode nor Windows-1252, such as "cp1251"."""

    decimal: Annotated[Literal["point", "comma"], BeforeValidator(_mark_name)] | None = None
    """The decimal mark, "point" or "comma", of columns that do not show it, as with 1,234."""

    def or_else(self, other: "TextSettings") -> "TextSettings":
        """Return these two settings, with those of `other` for any that is not given."""
        return TextSettings(
            encoding=self.encoding or other.encoding, decimal=self.decimal or other.decimal
        )


UNSTATED = TextSettings.model_construct()
"""For files of which the user has said nothing."""


def how_to_set(name: str, value: str) -> str:
    """Word the advice to give a setting that reading a file needs."""
    return (
        f'give --{name.replace("_", "-")} "{value}", or set {name} = "{value}" in study.toml '
        "under the table that names the file, such as [logs]"
    )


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
