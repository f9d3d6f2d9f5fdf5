"""Writing a study file, with the help text of each setting as its comment."""

import datetime as dt
import json
import textwrap
from collections.abc import Iterator, Mapping
from typing import Any

from pydantic.fields import FieldInfo

from phonetrait.core.errors import printable
from phonetrait.core.settings import Settings
from phonetrait.study.config.study_file import TABLES, StudySettings, table_class

_INTRODUCTION = """\
# A phonetrait study. `phonetrait check` shows what it would use; `phonetrait run` runs it.
# Paths count from this file's folder. A setting that starts with # is not in force: it shows
# the default, or "" where there is none. To change it, remove the # and keep it under its [table].
"""


def study_file_text(values: Mapping[str, Any], reasons: Mapping[str, str] | None = None) -> str:
    """Return a commented study file with these values; `reasons` are by `table.key`."""
    blocks = [_INTRODUCTION]
    tables: dict[str, type[Settings]] = {"": StudySettings, **TABLES}
    for table, kind in tables.items():
        if not kind.offered:
            continue
        given = values.get(table, {}) if table else values
        lines = [f"[{table}]"] if table else []
        of_preset = kind.over_preset(values.get("preset"), {})
        for key, field in kind.model_fields.items():
            if key in kind.offered or (key in given and (table or not table_class(field))):
                comment = (reasons or {}).get(f"{table}.{key}")
                default = (
                    None if field.is_required() else field.get_default(call_default_factory=True)
                )
                lines += _setting(key, field, given.get(key), of_preset.get(key, default), comment)
        blocks.append("\n".join(lines))
    return "\n".join(blocks)


def _setting(
    key: str, field: FieldInfo, value: object, default: object, reason: str | None
) -> Iterator[str]:
    if reason and value is None:
        reason = f"TO FILL IN: {reason} Remove the # before {key}."
    for text in filter(None, (field.description, reason)):
        yield from textwrap.wrap(printable(text), 96, initial_indent="# ", subsequent_indent="# ")
    if value is None:
        yield f"# {key} = {toml_value('' if default is None else default)}\n"
    else:
        yield f"{key} = {toml_value(value)}\n"


def toml_value(value: object) -> str:
    """Spell a value in TOML, whose texts, numbers and truth values are JSON's."""
    if isinstance(value, Mapping):
        pairs = (f"{toml_value(key)} = {toml_value(inner)}" for key, inner in value.items())
        return f"{{{', '.join(pairs)}}}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(toml_value, value))}]"
    if isinstance(value, dt.time):
        value = value.isoformat("minutes")
    return json.dumps(value, ensure_ascii=False, default=str)
