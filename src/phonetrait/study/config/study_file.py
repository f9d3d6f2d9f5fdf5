"""The study file: one table for each stage, over the values of a preset."""

import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Self, get_args

from pydantic import Field, create_model, model_validator
from pydantic.fields import FieldInfo

from phonetrait.analyses.screening.settings import ScreeningSettings
from phonetrait.core.decoding import encoding_of
from phonetrait.core.errors import InputError, listing
from phonetrait.core.settings import Preset, Settings
from phonetrait.features.settings import FeatureSettings
from phonetrait.ingest.settings import LogSettings
from phonetrait.study.config.arguments import STUDY_FILE
from phonetrait.study.config.compute import DEFAULT_SEED, SlurmSettings
from phonetrait.study.steps import MONITOR, OF_A_STUDY, PLAN
from phonetrait.traits.settings import TraitSettings

MOST_BYTES = 1_000_000

HEADING = ("title", "preset", "simulated")
"""What the report says of the study besides its steps."""


class StudySettings(Settings):
    """What every study has. `StudyFile` adds the table of each other step."""

    title: str | None = None
    """The heading of the report. By default it says what was predicted from phone data."""

    preset: Preset | None = None
    """Follow one paper: "stachl2020" or "monsted2018". Settings that you write override it."""

    seed: int = Field(default=DEFAULT_SEED, ge=0)
    """Seed of all random choices."""

    simulated: bool = False
    """Whether the data are simulated, which the report then says."""

    logs: LogSettings
    features: FeatureSettings = FeatureSettings()
    traits: TraitSettings | None = None
    screening: ScreeningSettings = ScreeningSettings()
    slurm: SlurmSettings | None = None

    offered = ("title", "preset", "seed")

    @property
    def heading(self) -> dict[str, Any]:
        """The values of `HEADING`."""
        return self.model_dump(include=set(HEADING))

    @model_validator(mode="after")
    def _streams_exist(self) -> Self:
        from phonetrait.core.own_streams import refuse_unknown_streams  # It needs polars.

        inclusion = dict(self)["inclusion"]
        for key in ("require", "min_events"):
            names = getattr(inclusion, key)
            refuse_unknown_streams(f"inclusion.{key}", names, self.logs.stream_names)
        return self

    @model_validator(mode="before")
    @classmethod
    def _apply_preset(cls, values: Any) -> Any:
        if not isinstance(values, Mapping):
            return values
        # An empty [traits] table is what `init` writes when it finds no questionnaire.
        merged = {key: value for key, value in values.items() if (key, value) != ("traits", {})}
        if isinstance(preset := merged.get("preset"), str):
            merged["preset"] = preset = preset.strip().lower()
            # An unknown name is reported with the file's other mistakes.
            for table, kind in TABLES.items() if preset in get_args(Preset) else ():
                if kind.presets:
                    merged[table] = kind.over_preset(preset, merged.get(table, {}))
        return merged


TABLES: Mapping[str, type[Settings]] = {
    **{table: kind for step in OF_A_STUDY for table, kind in step.settings.items()},
    **MONITOR.settings,
    **PLAN.settings,
    "slurm": SlurmSettings,
}
"""Each table of a study file, in the order of the steps."""

_OTHERS: dict[str, Any] = {
    table: (kind, kind())
    for table, kind in TABLES.items()
    if table not in StudySettings.model_fields
}
StudyFile = create_model("StudyFile", __base__=StudySettings, __module__=__name__, **_OTHERS)


def table_class(field: FieldInfo) -> type[Settings] | None:
    """Return the settings class of a field that is a table of the study file."""
    kinds = (field.annotation, *get_args(field.annotation))
    return next((k for k in kinds if isinstance(k, type) and issubclass(k, Settings)), None)


def read_study_file(path: Path) -> dict[str, Any]:
    """Parse a study file."""
    if not path.is_file():
        raise InputError(f"There is no study file at {path}. `phonetrait init LOGS` writes one.")
    try:
        return _parse_toml(path)
    except InputError:
        if path.suffix.lower() == ".toml":
            raise
        raise InputError(
            f"{path.name} is not a study file. For a table of features, use `phonetrait evaluate`; "
            "for logs, `phonetrait init` writes a study file."
        ) from None


def _parse_toml(path: Path) -> dict[str, Any]:
    if path.stat().st_size > MOST_BYTES:
        raise InputError(f"{path.name} is over 1 MB, so it is not a study file.")
    content = path.read_bytes()
    try:
        return tomllib.loads(content.decode(encoding_of(content, "cp1252") or "utf-8"))
    except UnicodeError:
        raise InputError(f"{path.name} is not a text file. Name the study's .toml file.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{path.name} is not valid TOML: {error}. Put text in straight quotes, write true and "
            "false in lower case, and write paths with / or in 'single quotes'."
        ) from None
    except RecursionError:
        raise InputError(f"{path.name} nests lists or tables too deeply.") from None


def load_study(file: Path | None, overrides: Mapping[str, Any]) -> StudySettings:
    """Return a study file's settings, with the given keys of each table replaced."""
    values = read_study_file(file) if file else {}
    for name, value in overrides.items():
        both_tables = isinstance(value, Mapping) and isinstance(values.get(name), Mapping)
        values[name] = {**values[name], **value} if both_tables else value
    problems = [f"{file.name}: {problem}" for problem in _take_misplaced(values)] if file else []
    try:
        study = StudyFile.parse(values, file=file)
    except InputError as error:
        problems.append(str(error))
    if problems:
        raise InputError("\n".join(problems))
    return study


def _take_misplaced(values: dict[str, Any]) -> Iterator[str]:
    """Remove each key that is a setting of another table, and say where it belongs."""
    top = "at the top of the file"
    tables: dict[str, tuple[type[Settings], Any]] = {top: (StudyFile, values)}
    tables |= {f"under [{name}]": (kind, values.get(name)) for name, kind in TABLES.items()}
    for place, (kind, given) in tables.items():
        for key in list(given) if isinstance(given, dict) else ():
            homes = [home for home, (other, _) in tables.items() if key in other.known_keys()]
            if homes and key not in kind.known_keys():
                del given[key]
                yield f'"{key}" belongs {listing(homes, last="or")}, not {place}. Move its line.'


def study_file_at(path: Path) -> Path:
    """Let a folder stand for the study file in it."""
    return path / STUDY_FILE if (path / STUDY_FILE).is_file() else path


def results_beside(file: Path) -> Path:
    """Return the default results folder of a study file."""
    return file.with_name("results" if file.name == STUDY_FILE else f"{file.stem}-results")
