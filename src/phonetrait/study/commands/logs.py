"""Commands on logs alone: reading them, extracting features and searching the dictionary."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from fnmatch import translate
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from phonetrait.core.errors import InputError, listing
from phonetrait.core.logs import Logs
from phonetrait.core.notes import private_note
from phonetrait.core.search import ranked
from phonetrait.core.settings import Preset, TextSettings
from phonetrait.core.streams import STREAMS
from phonetrait.core.temporary import temporary_folder
from phonetrait.features.settings import OF_PERIODS, FeatureSettings
from phonetrait.ingest.settings import LogSettings
from phonetrait.study.config.arguments import Location, Options, Source, as_path, as_source
from phonetrait.study.config.compute import ComputeSettings
from phonetrait.study.config.study_file import load_study, study_file_at
from phonetrait.study.pipeline import Pipeline, open_pipeline
from phonetrait.study.privacy.withdrawals import Forgotten, lists_around, read_forgotten
from phonetrait.study.project import study_at
from phonetrait.study.results import Results
from phonetrait.study.stages.own_code import OwnMeasures, features_recipe
from phonetrait.study.stages.results import Extracted
from phonetrait.study.steps import (
    DATASET,
    FEATURES,
)

if TYPE_CHECKING:
    from phonetrait.features.declaration import Measure


@contextmanager
def export_at(logs: Location | Mapping[str, Source], options: Mapping[str, Any]) -> Iterator[Path]:
    """Yield the path of an export; frames are first laid out in the plain format."""
    if not isinstance(logs, Mapping):
        yield as_path(logs)
        return
    from phonetrait.core.tables.reading import read_table

    saved = TextSettings.parse(
        {key: options[key] for key in TextSettings.model_fields if key in options}
    )
    with temporary_folder() as folder:
        for name, source in logs.items():
            if name not in (known := [*options.get("own", ()), *STREAMS, "people"]):
                raise InputError(f'"{name}" is not a stream; expected {listing(known, most=40)}.')
            table = read_table(as_source(source), typed=False, saved=saved, footer=name == "people")
            table.frame.write_parquet(folder / f"{name}.parquet")
        yield folder


@contextmanager
def _periods_on_disk(options: Mapping[str, Any]) -> Iterator[Mapping[str, Any]]:
    """Yield the options, with a frame of periods turned into a file."""
    periods = as_source(options.get("periods"))
    if periods is None or isinstance(periods, Path):
        yield options
        return
    from phonetrait.core.tables.reading import read_table

    with temporary_folder() as folder:
        read_table(periods).frame.write_parquet(folder / "periods.parquet")
        yield {**options, "periods": folder / "periods.parquet"}


def read_logs(logs: Location | Mapping[str, Source], **options: Any) -> Logs:
    """Read and clean a whole export in memory.

    Args:
        logs: A folder, zip or file; or frames in the plain format, by stream name.
        **options: Settings of [logs] in a study file, such as `timezone`.
    """
    from phonetrait.ingest import staging

    with export_at(logs, options) as path:
        settings = Options(options, LogSettings).parse(LogSettings, path=path)
        forgotten = read_forgotten(*lists_around(path))
        read = staging.read_logs(settings, exclude=forgotten)
    if not forgotten.entries:
        return read
    remark = private_note("withdrawn", "{remark}", remark=str(forgotten.remark))
    return replace(read, remarks=(*read.remarks, remark))


def extract(
    logs: Location | Mapping[str, Source],
    out: Location | None = None,
    *,
    preset: Preset | None = None,
    measures: Sequence["Measure"] = (),
    **options: Any,
) -> Results:
    """Compute everyone's features, with their dictionary and the audit of rows set aside.

    Args:
        logs: A folder, zip or file; frames in the plain format, by stream name; or a study file,
            whose [logs], [features] and withdrawals then count.
        out: The results folder. Without it nothing is kept on disk.
        preset: Compute only the features of this paper.
        measures: Measures of your own.
        **options: Settings of [logs] and [features], and `jobs`, `scheduler` and `quiet`.
            With `by`, `parts` or `periods` (a file or a frame), there are `period_features` too.
    """
    with _periods_on_disk(options) as keywords, export_at(logs, options) as path:
        chosen = Options(keywords, LogSettings, FeatureSettings, ComputeSettings)
        features = chosen.parse(FeatureSettings, preset)
        given = features.model_dump(exclude_unset=True)
        if features.has_periods:  # They take the place of a study file's own.
            given |= features.model_dump(include=set(OF_PERIODS))
        study, lists = study_at(path, chosen, features=given)
        with open_pipeline(out, chosen.parse(ComputeSettings)) as pipeline:
            pipeline.claim("tables")
            if DATASET in pipeline.cache and FEATURES not in pipeline.cache:
                raise InputError(
                    f"{out} holds the analysis of a table, which these features would be taken "
                    "for. Choose another --out folder."
                )
            extract_into(pipeline, study.logs, study.features, pipeline.forgotten(*lists), measures)
            return pipeline.results()


def extract_into(
    pipeline: Pipeline,
    logs: LogSettings,
    features: FeatureSettings,
    forgotten: Forgotten,
    measures: Sequence["Measure"] = (),
    vocabulary: Sequence[str] | None = None,
) -> Extracted:
    """Make a folder's features step current."""
    apps = {"the study's apps": vocabulary}
    recipe = features_recipe(logs, features, forgotten.digest, OwnMeasures.of(measures), **apps)
    given = {"forgotten": forgotten, "measures": measures, "vocabulary": vocabulary}
    return pipeline.make(recipe, scratch=pipeline.folder.scratch, **given)


def find_features(
    pattern: str = "", *, study: Location | None = None, measures: Sequence["Measure"] = ()
) -> pl.DataFrame:
    """Search the feature dictionary.

    Args:
        pattern: A glob pattern for names, or words that all occur in a feature's name,
            description, unit or class, in any form. The best matches come first.
        study: A study file, whose own streams and measures, and choice of features, then count.
        measures: Measures of your own.
    """
    from phonetrait.features.plan import full_dictionary
    from phonetrait.ingest.declared import streams_of

    if study:
        settings = load_study(study_file_at(as_path(study)), {})
        dictionary = full_dictionary(settings.features, measures, streams_of(settings.logs))
    else:
        dictionary = full_dictionary(FeatureSettings(), measures)
    if set(pattern) & set("*?["):
        name = re.compile(translate(pattern.strip(" \"'“”‘’")), re.IGNORECASE)
        return dictionary.filter([bool(name.match(feature)) for feature in dictionary["feature"]])
    entries = dictionary.select("feature", "description", "unit", "class").fill_null("")
    return dictionary[ranked(pattern, entries.iter_rows())]
