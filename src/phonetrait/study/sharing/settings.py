"""The settings that made the results, less all that could tell of a person or a computer."""

import fnmatch
import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import polars as pl
from pydantic_core import to_jsonable_python

from phonetrait.core.settings import Settings
from phonetrait.core.work import Tables
from phonetrait.features.plan import full_dictionary
from phonetrait.features.settings import FeatureSettings
from phonetrait.study.config.starter import toml_value
from phonetrait.study.config.study_file import HEADING, TABLES, StudyFile
from phonetrait.study.recipe import Agenda
from phonetrait.study.stages.reporting import MAY_NAME_PEOPLE
from phonetrait.study.steps import OF_A_STUDY

_WITHHELD = (*MAY_NAME_PEOPLE, "timezone", "start", "end", "reference_latitude", "file", "fixed")
"""Settings that hold IDs, dates, places or the names of files, whatever their words."""


def known_words(tables: Tables, *texts: str) -> set[str]:
    """Collect the words of what is shared anyway, and phonetrait's own.

    A setting can name anything, such as a participant or an app that was excluded because few use
    it. So its text is shared only if it brings no new word.
    """
    own = full_dictionary(FeatureSettings(), ()).select("feature", "stream")
    columns = (column for table in (own, *tables.values()) for column in table.get_columns())
    cells = {cell for c in columns if c.dtype == pl.String for cell in c.drop_nulls().unique()}
    words = _words(" ".join([*texts, *cells, json.dumps(StudyFile.model_json_schema())]))
    # Any small number occurs somewhere, and would let "P-07" pass.
    return cells | {word for word in words if not word.isdigit()}


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.casefold())


def _is_known(text: str, known: Collection[str]) -> bool:
    """Whether it is known words, a code such as -99, or a pattern that fits a shared name."""
    if text in known or all(word in known for word in _words(text)):
        return True
    return bool(re.fullmatch(r"-?\d{1,4}(\.\d)?", text) or fnmatch.filter(known, text))


def settings_text(agenda: Agenda, known: Collection[str]) -> str:
    """Write the settings as TOML. A study's are a study file, once its paths are filled in."""
    values, seeds = _settings_of(agenda), agenda.seeds
    withheld: list[str] = []
    heading = agenda.heading.model_dump(include=set(HEADING), exclude_none=True)
    lines = [_line(key, value) for key, value in heading.items()]
    if len(set(seeds.values())) == 1:
        lines.append(_line("seed", max(seeds.values())))
    else:
        lines += [f"# The seed of {step} was {seed}." for step, seed in seeds.items()]
    for table, entries in values.items():
        shown = _shown(table, entries, known, withheld)
        lines += ["", f"[{table}]", *(_line(key, value) for key, value in shown.items())]
    comments = ["# The settings that phonetrait used. Each PATH stands for a file or folder."]
    if withheld:
        comments += ["# Withheld, wholly or in part, in case they tell of a participant:"]
        comments += [f"#   {key}" for key in dict.fromkeys(withheld)]
    return "\n".join([*comments, "", *lines]) + "\n"


def _line(key: str, value: object) -> str:
    # JSON leaves this one control character as it is, and TOML refuses it.
    return f"{key} = {toml_value(value)}".replace("\x7f", r"\u007f")


def _settings_of(agenda: Agenda) -> dict[str, dict[str, Any]]:
    """Return the tables of settings that the steps read."""
    tables: dict[str, dict[str, Any]] = {}
    for recipe in agenda.recipes.values():
        for table, settings in recipe.settings.items():
            tables[table] = dict(settings or ()) | tables.get(table, {})
        for table, key in (name.split(".") for name in recipe.step.also if "." in name):
            tables.setdefault(table, {}).setdefault(key, recipe.values[f"{table}.{key}"])
    for name in (step.name for step in OF_A_STUDY):
        if name in TABLES and "enabled" in TABLES[name].model_fields:
            tables.setdefault(name, {})["enabled"] = name in agenda.recipes
    return tables


def _shown(place: str, value: Any, known: Collection[str], withheld: list[str]) -> Any:
    """Return what may be shown of a value, or None; note the place of all that may not."""
    if isinstance(value, Path):
        return "PATH"
    if isinstance(value, Settings | Mapping):
        return dict(_entries(place, dict(value).items(), known, withheld))
    if isinstance(value, tuple | list):
        items = (_shown(place, item, known, withheld) for item in value)
        return [item for item in items if item is not None]
    if isinstance(value, str) and not _is_known(_without_cuts(place, value), known):
        withheld.append(place)
        return None
    return to_jsonable_python(value)


def _without_cuts(place: str, text: str) -> str:
    """Drop the numbers of "age=25:40": the report names its subgroups by them."""
    return re.sub(r"=[\d.:]+$", "", text) if place in ("subgroups.by", "inclusion.only") else text


def _entries(
    place: str, entries: Iterable[tuple[str, Any]], known: Collection[str], withheld: list[str]
) -> Iterator[tuple[str, Any]]:
    for key, value in entries:
        if value is None or key == "revision" or _shown(place, key, known, withheld) is None:
            continue
        inner = f"{place}.{key if key.isidentifier() else '*'}"
        if key in _WITHHELD and not isinstance(value, Path):
            withheld += [inner] * (value not in ("", (), {}))
        elif (shown := _shown(inner, value, known, withheld)) is not None:
            yield key, shown
