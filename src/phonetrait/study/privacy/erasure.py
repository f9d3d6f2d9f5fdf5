"""Taking every trace of withdrawn people out of a results folder."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePath
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from phonetrait.core.errors import InputError
from phonetrait.core.packing import matrix_of, pack
from phonetrait.core.settings import Settings
from phonetrait.core.tables.reading import read_table
from phonetrait.core.tables.writing import write_csv
from phonetrait.study.pipeline import Pipeline
from phonetrait.study.privacy.disclosure import note_mentions
from phonetrait.study.privacy.withdrawals import Forgotten
from phonetrait.study.recipe import FORGOTTEN, Agenda
from phonetrait.study.stages.results import Extracted
from phonetrait.study.steps import (
    FEATURES,
)
from phonetrait.study.store.cache import Cache
from phonetrait.study.store.files import remove, replacing
from phonetrait.study.store.publishing import set_aside_copies

_OWN_ROWS = (
    *("features", "dictionary", "scores", "audit", "coverage", "people"),
    *("period_features", "period_dictionary", "period_coverage"),
)
"""Tables in which no row was computed from another person's data."""

_NOT_YET_APPLIED = "not yet applied to the logs"
_PATTERNS = ("include", "exclude", "period_features")
_MAY_NAME_APPS = (*_PATTERNS, *(f"features.{key}" for key in _PATTERNS), "the study's apps")
ERASED = "(forgotten)"


def _telling(people: Sequence[str]) -> list[str]:
    """Keep the IDs that are too long to turn up in a text by chance."""
    return [one for one in people if len(one) >= 4]


def holds_traces(cache: Cache, people: Sequence[str], forgotten: Forgotten) -> bool:
    """Whether the steps tell of these people other than by their rows."""
    notes = (note for result in cache.held().values() for note in result.notes)
    if any(note_mentions(note, _telling(people)) for note in notes):
        return True
    if FEATURES not in cache:
        return False
    earlier = cache.provenance(FEATURES).settings.get(FORGOTTEN) == _NOT_YET_APPLIED
    return earlier and bool(_unused_apps(cache[FEATURES], forgotten))


def erase_steps(pipeline: Pipeline, people: Sequence[str], forgotten: Forgotten) -> None:
    """Keep the others' features, in case the logs are gone; all else used this person's data."""
    cache, heading = pipeline.cache, pipeline.agenda.heading
    for step in [*cache.damaged, *reversed(list(cache))]:
        if step is not FEATURES or step not in cache:
            cache.drop(step)
    apps = _unused_apps(cache[FEATURES], forgotten) if FEATURES in cache else set()
    erased = _eraser(people, apps, forgotten)
    # Settings and paths can name them too. The next command takes those from the user again.
    recipes = {
        name: replace(recipe, settings=erased(recipe.settings), values=erased(recipe.values))
        for name, recipe in pipeline.agenda.recipes.items()
    }
    heading = heading if heading.study else heading.model_copy(update={"overrides": {}})
    pipeline.replace_agenda(Agenda(recipes, heading))
    remove(cache.folder.store / "fingerprints.json")
    if FEATURES in cache:
        made = cache.provenance(FEATURES)
        made = replace(made, settings=erased(made.settings) | {FORGOTTEN: _NOT_YET_APPLIED})
        cache.put(FEATURES, _without(cache[FEATURES], apps, forgotten), made)


def _eraser(
    people: Sequence[str], apps: Collection[str], forgotten: Forgotten
) -> Callable[[Any], Any]:
    """Return a function that blanks, in nested settings, each text that names a person or app."""
    inside = re.compile("|".join(map(re.escape, _telling(people))) or "(?!)", re.IGNORECASE)

    def erased(value: Any) -> Any:
        if isinstance(value, Settings):
            given = {name: inner for name, inner in value if name in value.model_fields_set}
            return value.model_copy(update=erased(given))
        if isinstance(value, Mapping):
            naming = _MAY_NAME_APPS if apps else ()
            return {key: () if key in naming else erased(inner) for key, inner in value.items()}
        if isinstance(value, list | tuple):
            return tuple(map(erased, value))
        if not isinstance(value, str | PurePath):
            return value
        text, file = str(value), PurePath(value).name.partition(".")[0]
        names_them = forgotten(text) or forgotten(file) or inside.search(text)
        return type(value)(ERASED) if names_them else value

    return erased


def _stay(extracted: Extracted, forgotten: Forgotten) -> pl.Series:
    return pl.Series([not forgotten(one) for one in extracted.features["person"]], dtype=pl.Boolean)


def _unused_apps(extracted: Extracted, forgotten: Forgotten) -> set[str]:
    """Return the apps, as features spell them, of which none of the others has any value."""
    from phonetrait.features.plan import app_of

    values = matrix_of(extracted.features)[_stay(extracted, forgotten).to_numpy()]
    used = (np.nan_to_num(values) != 0).any(axis=0)
    apps = app_of(_feature_names(extracted))
    if extracted.period_features.width:
        periods = _others(extracted.period_features, forgotten)
        names = extracted.period_dictionary["feature"]
        in_periods = [np.nan_to_num(periods[name].to_numpy()).any() for name in names]
        used = np.concatenate([used, np.array(in_periods, bool)])
    return set(apps.drop_nulls()) - set(apps.filter(used))


def _feature_names(extracted: Extracted) -> pl.Series:
    """Return the people's features and then the periods', which can have apps of their own."""
    dictionaries = (extracted.dictionary, extracted.period_dictionary)
    return pl.concat([one["feature"] for one in dictionaries if one.width])


def _without(extracted: Extracted, apps: Collection[str], forgotten: Forgotten) -> Extracted:
    """Leave the columns that the others' logs would give, so that no gap tells of anyone either."""
    from phonetrait.features.needs import of_common_streams

    stay = _stay(extracted, forgotten)
    values = matrix_of(extracted.features)[stay.to_numpy()]
    audit, coverage = _others(extracted.audit, forgotten), _others(extracted.coverage, forgotten)
    streams = {*coverage["stream"].unique(), *audit["stream"].unique()}
    columns = ~_only_theirs(extracted.dictionary, np.isnan(values).all(axis=0), apps, streams)
    return Extracted(
        features=pack(extracted.features["person"].filter(stay).to_list(), values[:, columns]),
        dictionary=of_common_streams(extracted.dictionary.filter(columns), coverage),
        people=_others(extracted.people, forgotten),
        audit=audit,
        coverage=coverage,
        # One of several formats may have been theirs alone.
        formats=extracted.formats if extracted.formats.height == 1 else extracted.formats.clear(),
        **_periods_without(extracted, apps, streams, forgotten),
    )


def _periods_without(
    extracted: Extracted, apps: Collection[str], streams: Collection[str], forgotten: Forgotten
) -> dict[str, Any]:
    if not extracted.period_features.width:
        return {}
    values, hours = (
        _others(table, forgotten)
        for table in (extracted.period_features, extracted.period_coverage)
    )
    names = extracted.period_dictionary["feature"]
    empty = np.array([not values[name].count() for name in names], bool)
    gone = _only_theirs(extracted.period_dictionary, empty, apps, streams)
    return {
        "period_features": values.drop(names.filter(gone).to_list()),
        "period_dictionary": extracted.period_dictionary.filter(~gone),
        "period_coverage": hours.drop(set(hours.columns[4:]) - set(streams)),
    }


def _only_theirs(
    dictionary: pl.DataFrame,
    empty: NDArray[np.bool_],
    apps: Collection[str],
    streams: Collection[str],
) -> NDArray[np.bool_]:
    """Flag the features of these apps, and the empty ones that need any but these streams."""
    from phonetrait.features.missing import needing_other_streams
    from phonetrait.features.plan import app_of

    of_apps = app_of(dictionary["feature"]).is_in(list(apps)).fill_null(False).to_numpy()
    return np.asarray(of_apps | (empty & needing_other_streams(dictionary, streams)))


def _others(table: pl.DataFrame, forgotten: Forgotten) -> pl.DataFrame:
    gone = list(filter(forgotten, table["person"].drop_nulls().unique()))
    return table.filter(~pl.col("person").is_in(gone).fill_null(False))


def erase_copies(cache: Cache, forgotten: Forgotten) -> list[Path]:
    """Treat the edited copies of results as the results themselves; return those deleted.

    One that can no longer be read as its table is left for its owner.
    """
    features, deleted = _feature_names(cache[FEATURES]) if FEATURES in cache else None, []
    for path, original in set_aside_copies(cache.folder):
        if original.removesuffix(".csv") in _OWN_ROWS:
            with suppress(InputError):
                _rewrite(path, features, forgotten)
        else:
            remove(path)
            deleted.append(path)
    return deleted


def _rewrite(path: Path, features: pl.Series | None, forgotten: Forgotten) -> None:
    from phonetrait.features.plan import app_of

    def of_other_apps(names: pl.Series) -> pl.Series:
        if features is None:
            return pl.repeat(False, len(names), eager=True)
        return ~app_of(names).is_in(app_of(features).drop_nulls().to_list()).fill_null(True)

    table = whole = read_table(path, typed=False, footer=False).frame
    if "person" in table.columns:
        table = _others(table, forgotten)
    if "feature" in table.columns:
        table = table.filter(~of_other_apps(table["feature"]))
    columns = pl.Series(table.columns)
    table = table.drop(columns.filter(of_other_apps(columns)).to_list())
    if table.shape != whole.shape:
        # What is already a number must not be taken for a formula and given an apostrophe.
        numbers = (column.cast(pl.Float64, strict=False) for column in table)
        negative = [
            number
            for number in numbers
            if number.count() == table[number.name].count() and (number < 0).any()
        ]
        with replacing(path) as draft:
            write_csv(table.with_columns(negative), draft)
