"""A step with the values that a command chose for it, and the agenda of a results folder."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Generic, Literal, TypeAlias

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from phonetrait.core.errors import InputError
from phonetrait.core.settings import Settings
from phonetrait.study.steps import BY_NAME, VARIANTS, Made, Step
from phonetrait.study.store.files import read_record, write_record
from phonetrait.study.store.folder import FORMAT, Folder
from phonetrait.study.store.migration import upgraded_plan

# `status` shows these words, but they are also keys in stores: never reword them.
FORGOTTEN = "the list of forgotten people"
MEASURES = "a measure passed from Python"
TABLE = "table"

Kind: TypeAlias = Literal["study", "tables", "prediction", "monitoring", "plan"]
MADE_BY: Mapping[Kind, str] = {
    "study": "a study",
    "tables": "`extract`, `evaluate` or `tertiles`",
    "prediction": "`predict`",
    "monitoring": "`monitor`",
    "plan": "`plan`",
}


@dataclass(frozen=True)
class Recipe(Generic[Made]):
    """Everything that decides a step's result, besides the steps before it."""

    step: Step[Made]
    settings: Mapping[str, Any] = field(default_factory=dict)
    """For each table that the step reads, its `Settings` or None."""

    values: Mapping[str, Any] = field(default_factory=dict)
    """The step's single settings, further input paths, and digests of whatever else counts."""

    apart_from: tuple[Path, ...] = ()
    """Files that may lie in an input folder and are not read by this step."""

    volatile: bool = False
    """Whether it runs a user's code that may read anything, so that no result can be reused."""

    @classmethod
    def of(
        cls, step: Step[Made], chosen: Mapping[str, Any], values: Mapping[str, Any] | None = None
    ) -> "Recipe[Made]":
        """Pick a step's settings from those chosen, by table; any other table has its defaults."""
        tables = {n: chosen[n] if n in chosen else kind() for n, kind in step.settings.items()}
        single = {}
        for key in step.also:
            table, _, name = key.rpartition(".")
            single[key] = getattr(chosen.get(table), name, None) if table else chosen[name]
        return cls(step, tables, {**single, **(values or {})})

    @property
    def name(self) -> str:
        """The step's name."""
        return self.step.name

    @property
    def files(self) -> dict[str, Path]:
        """The input paths, by the setting that names them."""
        return {key: value for key, value, _ in self.entries() if isinstance(value, Path)}

    def entries(self) -> Iterator[tuple[str, Any, bool]]:
        """Yield each single value with its dotted name, and whether that is its default."""
        for key, value in {**self.settings, **self.values}.items():
            yield from _entries(key, value, is_default=False)

    def updated(self, values: Mapping[str, Any]) -> "Recipe[Made]":
        """Return the recipe with those of these values that it has."""
        return replace(self, values={k: values.get(k, old) for k, old in self.values.items()})


def _entries(key: str, value: Any, *, is_default: bool) -> Iterator[tuple[str, Any, bool]]:
    if isinstance(value, Settings):
        fields = type(value).model_fields
        for name, inner in value:
            same = name in fields and inner == fields[name].get_default(call_default_factory=True)
            yield from _entries(f"{key}.{name}", inner, is_default=same)
    elif isinstance(value, tuple) and any(isinstance(item, Path | Settings) for item in value):
        for number, item in enumerate(value, start=1):
            yield from _entries(f"{key}.{number}", item, is_default=False)
    else:
        yield key, value, is_default


class Heading(BaseModel, frozen=True):
    """What a results folder is, apart from its steps."""

    kind: Kind | None = None
    study: Path | None = None
    folder: Path | None = None
    """Where the folder lay when `study` was recorded, so that the two can be moved together."""

    overrides: dict[str, Any] = {}
    """The settings that were given from Python, over those of the study file."""

    title: str | None = None
    preset: str | None = None
    simulated: bool = False


@dataclass(frozen=True)
class Agenda:
    """What a folder is meant to hold, written down in plan.json before the work starts."""

    recipes: Mapping[str, Recipe[Any]]
    heading: Heading

    @classmethod
    def of(cls, folder: Folder) -> "Agenda":
        """Read a folder's agenda."""
        stored, recipes = upgraded_plan(read_record(folder.store / "plan.json")), {}
        for record in stored["recipes"]:
            # `forget` blanks settings that name a person. The next command gives them again.
            with suppress(InputError):
                recipes[record["name"]] = _recipe_of(record)
        return cls(recipes, Heading(**stored["heading"]))

    @property
    def seeds(self) -> dict[str, int]:
        """The seed of each step that has one."""
        return {name: r.values["seed"] for name, r in self.recipes.items() if "seed" in r.values}

    def save(self, folder: Folder) -> None:
        """Write the agenda."""
        recipes = [_record_of(self.recipes[name]) for name in BY_NAME if name in self.recipes]
        record = {"format": FORMAT, "recipes": recipes, "heading": self.heading}
        write_record(folder.store / "plan.json", to_jsonable_python(record))


def _record_of(recipe: Recipe[Any]) -> dict[str, Any]:
    paths = {key: value for key, value in recipe.values.items() if isinstance(value, Path)}
    return {
        "name": recipe.name,
        "variant": recipe.step.variant,
        "settings": {
            table: settings and settings.model_dump(exclude_unset=True)
            for table, settings in recipe.settings.items()
        },
        "values": {key: value for key, value in recipe.values.items() if key not in paths},
        "files": paths,
        "apart_from": recipe.apart_from,
        "volatile": recipe.volatile,
    }


def _recipe_of(record: Mapping[str, Any]) -> Recipe[Any]:
    step, stored = VARIANTS.get(record["variant"]) or BY_NAME[record["name"]], record["settings"]
    settings = {
        table: None if stored.get(table, {}) is None else kind.parse(stored.get(table, {}))
        for table, kind in step.settings.items()
    }
    paths = {key: Path(path) for key, path in record["files"].items()}
    values = dict.fromkeys(step.also) | record["values"] | paths
    return Recipe(
        step, settings, values, tuple(map(Path, record["apart_from"])), record["volatile"]
    )
