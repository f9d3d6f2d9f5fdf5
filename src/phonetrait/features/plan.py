"""From declarations to columns: which features a study gets, and what they are called."""

import fnmatch
import hashlib
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import product
from typing import Any, TypeAlias

import cloudpickle
import numpy as np
import polars as pl

from phonetrait.core.dataset import Indices
from phonetrait.core.errors import InputError, listing, suggestion
from phonetrait.core.own_streams import refuse_unknown_streams
from phonetrait.core.stream_declaration import Streams
from phonetrait.core.streams import STREAMS
from phonetrait.core.user_code import read_module
from phonetrait.features import catalogue, sets
from phonetrait.features.categories import UNCATEGORISED, load_categories
from phonetrait.features.declaration import Grid, Measure, Split
from phonetrait.features.own_streams import measures_of_own_streams
from phonetrait.features.phrases import ANY_APP, PHRASES
from phonetrait.features.settings import FeatureSettings
from phonetrait.features.summaries import Level, Summary, with_lags
from phonetrait.features.windows import ALWAYS, Window

DICTIONARY_SCHEMA = pl.Schema(
    {
        "feature": pl.String(),
        "class": pl.String(),
        "day_night": pl.Boolean(),
        "unit": pl.String(),
        "description": pl.String(),
        "behaviour": pl.String(),
        "phrase": pl.String(),
        "stream": pl.String(),
    }
)
PLACEHOLDER_APP = "PACKAGE"
_APP = "app."


@dataclass(frozen=True)
class Variants:
    """The values of one column, with their parts of names and of descriptions."""

    column: str | None = None
    values: tuple[str, ...] = ("",)
    names: tuple[str, ...] = ("",)
    words: tuple[str, ...] = ("",)
    apps: str = ""
    """Where each value is an app or a category of apps: how a sentence names its `words`."""


Pass: TypeAlias = tuple[Variants, Window, Level, tuple[Summary, ...]]


@dataclass(frozen=True)
class FeatureBlock:
    """The features of a measure that one pass over its rows yields."""

    variants: Variants
    window: Window
    level: Level
    summaries: tuple[Summary, ...]
    columns: Indices
    """For each variant and summary, the column of the result, or -1 if it is not wanted."""


@dataclass(frozen=True, repr=False)
class FeaturePlan:
    """Everything that decides a study's columns. It travels to workers without any file."""

    settings: FeatureSettings
    declared: Streams
    streams: frozenset[str]
    """The declared streams that anyone logged."""

    vocabulary: tuple[str, ...]
    """The apps that have features of their own."""

    categories: Mapping[str, str]
    """The category of each package, by its name in lower case."""

    modules: tuple[tuple[str, bytes], ...] = ()
    """The file name and text of each of the user's modules."""

    measures: tuple[Measure, ...] = ()

    def __reduce__(self) -> tuple[Any, ...]:
        # Measures from a notebook need cloudpickle, and the layout is made again where it is used.
        values = [getattr(self, field.name) for field in fields(self)]
        return _restore, (type(self), cloudpickle.dumps(values))

    @property
    def dictionary(self) -> pl.DataFrame:
        """The columns of `DICTIONARY_SCHEMA`, with a row for each feature in column order."""
        return self._layout[0]

    @property
    def work(self) -> list[tuple[Measure, list[FeatureBlock]]]:
        """Each measure that has features in this study, with its blocks."""
        return self._layout[1]

    @cached_property
    def _layout(self) -> tuple[pl.DataFrame, list[tuple[Measure, list[FeatureBlock]]]]:
        of_streams = measures_of_own_streams(self.declared)
        own = (*of_streams, *catalogue.run_modules(self.modules), *self.measures)
        entries: list[tuple[Any, ...]] = []
        offered: list[bool] = []
        work = []
        for measure in catalogue.checked((*catalogue.MEASURES, *own), self.declared):
            first, blocks = len(entries), []
            behaviour = catalogue.class_of(measure, self.declared)
            for variants, window, level, summaries in self._passes(measure):
                shape = (len(variants.values), len(summaries))
                columns = len(entries) + np.arange(shape[0] * shape[1]).reshape(shape)
                entries.extend(_entries(measure, behaviour, variants, window, summaries))
                blocks.append(FeatureBlock(variants, window, level, summaries, columns))
            names = [entry[0] for entry in entries[first:]]
            offered.extend(self._offers(measure, names, any(measure is mine for mine in own)))
            work.append((measure, blocks))
        dictionary = pl.DataFrame(entries, DICTIONARY_SCHEMA, orient="row")
        kept = self._select(dictionary["feature"], pl.Series(offered, dtype=pl.Boolean)).to_numpy()
        position = np.where(kept, np.cumsum(kept) - 1, -1)
        for _, blocks in work:
            for block in blocks:
                block.columns[:] = position[block.columns]
            blocks[:] = [block for block in blocks if (block.columns >= 0).any()]
        return dictionary.filter(kept), [step for step in work if step[1]]

    def _offers(self, measure: Measure, names: list[str], own: bool) -> list[bool]:
        sources, chosen = set(catalogue.sources_of(measure)), set(self.settings.streams)
        if (chosen and sources - chosen) or sources.intersection(self.settings.exclude_streams):
            return [False] * len(names)
        if not catalogue.is_available(measure, self.streams):
            return [self.settings.set == "all" and name in sets.CORE for name in names]
        if own or self.settings.set == "all":
            return [True] * len(names)
        in_set = sets.matcher(sets.SETS[self.settings.set])
        return [bool(in_set.match(name)) for name in names]

    def _select(self, names: pl.Series, offered: pl.Series) -> pl.Series:
        return _select(names, offered, self.settings)

    def _passes(self, measure: Measure) -> Iterator[Pass]:
        passes: dict[tuple[Variants, Window, Level], dict[Summary, None]] = {}
        for grid in measure.grids:
            for variants, window, declared in product(
                self._variants(measure, grid), (ALWAYS, *grid.windows), grid.summaries
            ):
                if _makes_sense(declared.level, variants, window):
                    lagged = with_lags(declared, self.settings.autoregression_order)
                    passes.setdefault((variants, window, declared.level), {}).update(
                        dict.fromkeys(lagged)
                    )
        return ((*where, tuple(summaries)) for where, summaries in passes.items())

    def _variants(self, measure: Measure, grid: Grid) -> list[Variants]:
        if grid.by is None:
            return [Variants()]
        split = Split(grid.by) if isinstance(grid.by, str) else grid.by
        prefix = apps = ""
        if split.values is not None:
            words = split.values
        elif split.column == "app":
            prefix, words = _APP, {app: f"app {app}" for app in self.vocabulary}
            apps = "the {}"
        elif split.column == "category" and not _of_own_stream(measure, self.declared):
            known = sorted({*self.categories.values(), UNCATEGORISED})
            prefix, words = "cat.", {name: f"category {name.replace('_', ' ')}" for name in known}
            apps = "apps of the {}"
        else:
            known = _enum_values(measure, split.column, self.declared)
            words = {value: value.replace("_", " ") for value in known}
        names = tuple(f"__{prefix}{_legal(value)}" for value in words)
        variants = Variants(split.column, tuple(words), names, tuple(words.values()), apps)
        return [Variants(), variants] if grid.overall else [variants]


def plan_features(
    settings: FeatureSettings,
    *,
    streams: Collection[str],
    apps: pl.DataFrame | None = None,
    vocabulary: Sequence[str] | None = None,
    measures: Sequence[Measure] = (),
    declared: Streams = STREAMS,
) -> FeaturePlan:
    """Decide the columns of a study.

    Args:
        settings: Which features, with which thresholds.
        streams: The streams that anyone in the study logged.
        apps: `app, people`: how many people used each app.
        vocabulary: Instead of `apps`, the apps of an earlier plan, to get its columns again.
        measures: Measures of your own, besides those in `settings.modules`.
        declared: Every stream that a measure may name.
    """
    for key in ("streams", "exclude_streams"):
        refuse_unknown_streams(f"[features] {key}", getattr(settings, key), [*declared, "people"])
    if vocabulary is None and apps is not None:
        ranked = apps.sort("people", "app", descending=[True, False])
        vocabulary = sorted(ranked["app"].head(settings.max_apps))
    plan = FeaturePlan(
        settings,
        declared,
        frozenset(streams),
        tuple(vocabulary or ()),
        load_categories(settings.app_catalogue),
        tuple((path.name, read_module(path, "[features] modules")) for path in settings.modules),
        tuple(measures),
    )
    _ = plan.dictionary  # Mistakes in patterns and modules show now, before any work is done.
    return plan


def full_dictionary(
    settings: FeatureSettings, measures: Sequence[Measure] = (), declared: Streams = STREAMS
) -> pl.DataFrame:
    """Describe the features of a study with every stream, and one app called PACKAGE."""
    plan = plan_features(
        settings,
        streams=declared,
        vocabulary=[PLACEHOLDER_APP],
        measures=measures,
        declared=declared,
    )
    return plan.dictionary


def _restore(kind: type[FeaturePlan], values: bytes) -> FeaturePlan:
    return kind(*cloudpickle.loads(values))


def _makes_sense(level: Level, variants: Variants, window: Window) -> bool:
    if level in (Level.AUTOREGRESSION, Level.AUTOCORRELATION):
        return window == ALWAYS
    return level is not Level.SHARE or variants.column is not None or window != ALWAYS


def _of_own_stream(measure: Measure, declared: Streams) -> bool:
    """Tell whether `category` is a stream's own column, and not that of an app."""
    return any("category" in declared[name].columns for name in catalogue.streams_of(measure))


def _enum_values(measure: Measure, column: str, declared: Streams) -> list[str]:
    for stream in catalogue.streams_of(measure):
        if isinstance(kind := declared[stream].columns.get(column), pl.Enum):
            return kind.categories.to_list()
    raise InputError(
        f'Measure {measure.name}: the values of "{column}" are not known in advance. List them:'
        f' by=Split("{column}", {{"value": "its words", ...}}).'
    )


def app_of(features: pl.Series) -> pl.Series:
    """Read each feature's app, or null, off its name: stored tables come with no plan."""
    return features.str.extract(f"__{re.escape(_APP)}(.+?)__")


def _legal(value: str) -> str:
    """Spell a value for R. One that has to change gets a digest, so no two become the same."""
    spelled = "_".join(re.findall(r"[A-Za-z0-9.]+", value))[:80].strip("_")
    if spelled == value and value:
        return value
    return f"{spelled}.{hashlib.blake2b(value.encode(), digest_size=4).hexdigest()}"


def _entries(
    measure: Measure,
    behaviour: str,
    variants: Variants,
    window: Window,
    summaries: Sequence[Summary],
) -> Iterator[tuple[Any, ...]]:
    title, day_night = measure.title, measure.day_night or window.night is not None
    endings = [
        (
            (window.name and f"__{window.name}") + f"__{summary.name}",
            summary.unit.format(measure.unit),
            (window.words and f", {window.words}") + (summary.words and f": {summary.words}"),
        )
        for summary in summaries
    ]
    stream = "+".join(catalogue.sources_of(measure))
    of_use = "apps" in catalogue.streams_of(measure)
    for name, words in zip(variants.names, variants.words, strict=True):
        start, opening = measure.name + name, title + (words and f" ({words})")
        # An app's starts, time and durations are one behaviour; other variants are their measure's.
        group, key, apps = title, start, variants.apps.format(words)
        if apps:
            group, key = f"Use of {apps}" if of_use else opening, measure.name + ANY_APP
        for ending, unit, closing in endings:
            phrase = PHRASES.get(key + ending, "").format(apps) or None
            yield (
                start + ending,
                behaviour,
                day_night,
                unit,
                opening + closing,
                group,
                phrase,
                stream,
            )


def _matcher(patterns: Sequence[str]) -> re.Pattern[str]:
    return re.compile("|".join(map(fnmatch.translate, patterns)))


def matching(names: pl.Series, patterns: Sequence[str]) -> pl.Series:
    """Mark the names that match any of these names or glob patterns."""
    match = _matcher(patterns).match
    return pl.Series([bool(patterns and match(name)) for name in names], dtype=pl.Boolean)


def refuse_unmatched(
    option: str, patterns: Sequence[str], names: pl.Series, what: str, advice: str
) -> None:
    """Stop at a pattern that matches no name. Those of apps pass: each study has its own apps."""
    known = names.to_list()
    for pattern in patterns:
        if _APP not in pattern and not any(map(_matcher([pattern]).match, known)):
            hint = suggestion(pattern, known)
            raise InputError(f'[features] {option}: "{pattern}" matches no {what}.{hint} {advice}')


def _select(names: pl.Series, kept: pl.Series, settings: FeatureSettings) -> pl.Series:
    if names.is_duplicated().any():
        twice = names.filter(names.is_duplicated()).unique(maintain_order=True)
        raise InputError(f"Two features would be called {listing(twice)}. Rename a variant.")
    for option, patterns in (("include", settings.include), ("exclude", settings.exclude)):
        refuse_unmatched(option, patterns, names, "feature", "`phonetrait features` lists them.")
        if patterns:
            matches = matching(names, patterns)
            kept &= matches if option == "include" else ~matches
    if not kept.any():
        raise InputError(
            "No feature is left for these logs. Widen `set`, `streams`, `include` or `exclude` in "
            "[features]."
        )
    return kept
