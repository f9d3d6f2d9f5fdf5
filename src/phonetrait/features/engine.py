"""The engine: plan a study's features, then compute them for one batch of people at a time."""

from collections.abc import Collection, Sequence
from itertools import groupby
from pathlib import Path

import numpy as np
import polars as pl

from phonetrait.core.dataset import Floats, Indices
from phonetrait.core.errors import InputError
from phonetrait.core.logs import Logs
from phonetrait.core.streams import STREAMS
from phonetrait.core.work import Tables
from phonetrait.features import catalogue
from phonetrait.features.batch import Batch, Flags
from phonetrait.features.behaviours.apps import time_by_category
from phonetrait.features.categories import load_categories
from phonetrait.features.cells import Cells, Events
from phonetrait.features.days import Days, day_codes
from phonetrait.features.declaration import Measure
from phonetrait.features.plan import Block, Plan, Variants
from phonetrait.features.settings import FeatureSettings
from phonetrait.features.summaries import Level, Statistic
from phonetrait.features.windows import ALWAYS, SECOND, Window, in_units

PLACEHOLDER_APP = "PACKAGE"
_TIMELESS = (Level.ROWS, Level.KEYS, Level.SHARE)
_IN_TIME_ORDER = (Level.KEYS_A_DAY, Level.RHYTHM)


def plan_features(
    settings: FeatureSettings,
    *,
    streams: Collection[str],
    apps: pl.DataFrame | None = None,
    vocabulary: Sequence[str] | None = None,
    measures: Sequence[Measure] = (),
) -> Plan:
    """Decide the columns of a study.

    Args:
        settings: Which features, with which thresholds.
        streams: The streams that anyone in the study logged.
        apps: `app, people`: how many people used each app.
        vocabulary: Instead of `apps`, the apps of an earlier plan, to get its columns again.
        measures: Measures of your own, besides those in `settings.modules`.
    """
    if vocabulary is None and apps is not None:
        ranked = apps.sort("people", "app", descending=[True, False])
        vocabulary = sorted(ranked["app"].head(settings.max_apps))
    plan = Plan(
        settings,
        frozenset(streams),
        tuple(vocabulary or ()),
        load_categories(settings.app_catalogue),
        tuple((path.name, _read_module(path)) for path in settings.modules),
        tuple(measures),
    )
    _ = plan.dictionary  # Mistakes in patterns and modules show now, before any work is done.
    return plan


def _read_module(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"[features] modules: cannot read {path}: {error.strerror}.") from None


def full_dictionary(settings: FeatureSettings, measures: Sequence[Measure] = ()) -> pl.DataFrame:
    """Describe the features of a study with every stream, and one app called PACKAGE."""
    plan = plan_features(settings, streams=STREAMS, vocabulary=[PLACEHOLDER_APP], measures=measures)
    return plan.dictionary


def compute(plan: Plan, logs: Logs) -> Tables:
    """Return `features`, `audit` and `app_time` (`person, category, seconds`) for these people.

    `features` is `person` and `values`, an array in the dictionary's order with NaN for missing.
    That is much cheaper to store and stack than thousands of columns.
    """
    batch = Batch(logs, plan.settings, catalogue.TABLES, plan.categories)
    # The extra last row takes the features that nobody asked for.
    matrix = np.full((plan.dictionary.height + 1, batch.size), np.nan)
    for measure, blocks in plan.work:
        days = _observed_days(measure, batch)
        if len(days.day):
            _fill(matrix, measure, blocks, batch, days)
    values = pl.Series("values", np.ascontiguousarray(matrix[:-1].T))
    features = logs.people.select("person").with_columns(values)
    app_time = time_by_category(batch)  # Before the audit is read, since it may add to it.
    return {
        "features": features,
        "audit": pl.concat(batch.audit).sort("person", "stream", "reason"),
        "app_time": app_time,
    }


def _observed_days(measure: Measure, batch: Batch) -> Days:
    if tables := catalogue.tables_of(measure):
        return batch.days(*tables)
    everyone = np.arange(batch.size)
    return Days.from_codes(day_codes(everyone, 0 * everyone), batch.size)


def _fill(matrix: Floats, measure: Measure, blocks: list[Block], batch: Batch, days: Days) -> None:
    streams = catalogue.streams_of(measure)
    unknown = ~batch.has_clock & measure.clock
    if measure.recorded:
        unknown |= batch.declared_unrecorded(streams, measure.recorded)
    for what in measure.needs:
        for stream in streams:
            unknown |= batch.lacks(stream, what)
    if unknown.all():
        return
    rows, blank = _rows(measure, blocks, batch)
    summariser = _Summariser(rows, measure, batch, days)
    has_unknowns = (measure.needs or measure.spans) and blank.height
    blanks = _Summariser(blank, measure, batch, days) if has_unknowns else None
    for variants, its_blocks in groupby(blocks, lambda block: block.variants):
        unrecorded = np.zeros((batch.size, len(variants.values)), np.bool_)
        if variants.column and batch.logs.unrecorded.height:
            for i, value in enumerate(variants.values):
                unrecorded[:, i] = batch.declared_unrecorded(streams, value)
        for block in its_blocks:
            values = summariser.values(block)
            day_count = np.diff(days.ranks(block.window)[days.starts])
            values[unknown | (day_count == 0) | (~batch.has_clock & (block.window != ALWAYS))] = (
                np.nan
            )
            values[unrecorded] = np.nan
            if blanks:  # A total of nothing but unknown values is not 0.
                values[blanks.has_rows(block) & ~summariser.has_rows(block)] = np.nan
            if block.level in (Level.DAYS, Level.KEYS_A_DAY):
                spread = [s.parameter in (Statistic.SD, Statistic.QN) for s in block.summaries]
                values[day_count == 1] += np.where(spread, np.nan, 0)
            matrix[block.columns.ravel()] = values.reshape(batch.size, -1).T


def _rows(measure: Measure, blocks: list[Block], batch: Batch) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Run a measure, and return the rows that its features can use and those of unknown value."""
    try:
        rows = batch.call(measure.function)
        rows = rows.collect() if isinstance(rows, pl.LazyFrame) else rows
        rows = _usable(rows, measure, blocks, batch)
    except Exception as error:
        if any(measure is shipped for shipped in catalogue.MEASURES):
            raise
        failure = catalogue.describe_failure(error, measure.function.__code__.co_filename)
        raise InputError(f"Measure {measure.name} failed. {failure}") from error
    blank = pl.DataFrame()
    if "value" in rows.columns and not (known := np.isfinite(rows["value"].to_numpy())).all():
        rows, blank = rows.filter(known), rows.filter(~known).drop("value")
    return batch.clocks.cut(rows, batch.night) if measure.spans else rows, blank


def _usable(rows: object, measure: Measure, blocks: list[Block], batch: Batch) -> pl.DataFrame:
    if not isinstance(rows, pl.DataFrame):
        raise InputError(f"it must return a polars frame, not {type(rows).__name__}.")
    variants = set(filter(None, [measure.apart_from, *(block.variants.column for block in blocks)]))
    filled = {"person", measure.key or "person"} | ({"time", "local", "value"} & set(rows.columns))
    required = filled | variants | ({"time", "local", "value"} if measure.spans else set())
    if any(block.window != ALWAYS or block.level not in _TIMELESS for block in blocks):
        required.add("local")
    if absent := sorted(required - set(rows.columns)):
        raise InputError(f'its rows need a column "{absent[0]}".')
    rows = pl.DataFrame([rows[name] for name in sorted(required)])
    for name in filled & {"time", "local"}:
        if rows[name].dtype.is_temporal() and getattr(rows[name].dtype, "time_unit", "") != "ms":
            rows = rows.with_columns(rows[name].cast(pl.Datetime("ms")))
    if rows["person"].dtype != batch.person_type:
        rows = rows.with_columns(rows["person"].cast(pl.String).cast(batch.person_type))
    if "value" in filled:
        if rows["value"].dtype == pl.Duration:
            rows = rows.with_columns(in_units(pl.col("value").dt.total_milliseconds(), SECOND))
        if rows["value"].dtype != pl.Float64:
            rows = rows.cast({"value": pl.Float64})
        filled.remove("value")
    return rows.drop_nulls(filled) if any(rows[name].has_nulls() for name in filled) else rows


class _Summariser:
    """Summarises the blocks of one measure, grouping its rows once for each split."""

    def __init__(self, rows: pl.DataFrame, measure: Measure, batch: Batch, days: Days) -> None:
        self._events = Events(rows, measure.key, days, batch.night)
        self._measure, self._people = measure, batch.size
        self._cells: dict[tuple[Variants, bool], Cells] = {}

    def values(self, block: Block) -> Floats:
        """Return people x variants x summaries."""
        if block.level is not Level.SHARE:
            parameters = [summary.parameter for summary in block.summaries]
            return self._summarise(block.variants, block.level, block.window, parameters)
        whole = self._total(Variants(), block.window if block.variants.column else ALWAYS)
        return self._total(block.variants, block.window) / np.where(whole == 0, np.nan, whole)

    def has_rows(self, block: Block) -> Flags:
        """Return people x variants."""
        counts = self._summarise(block.variants, Level.ROWS, block.window, [Statistic.COUNT])
        return counts[:, :, 0] > 0

    def _total(self, variants: Variants, window: Window) -> Floats:
        return self._summarise(variants, Level.ROWS, window, [Statistic.SUM])

    def _summarise(
        self, variants: Variants, level: Level, window: Window, parameters: Sequence[int]
    ) -> Floats:
        events, count = self._events, self._people * len(variants.values)
        timed = level in _IN_TIME_ORDER or (not events.valued and "local" in events.rows.columns)
        if (variants, timed) not in self._cells:
            order = events.by_time if timed else events.by_value
            self._cells[variants, timed] = Cells(events, self._cell(variants), count, order)
        cells = self._cells[variants, timed]
        source = np.full(count, -1)
        source[cells.filled] = np.arange(len(cells.filled))
        summaries = cells.summarise(level, window, parameters)
        return summaries.take(source, axis=0).reshape(
            self._people, len(variants.values), len(parameters)
        )

    def _cell(self, variants: Variants) -> Indices:
        """Return each row's cell, or -1 for a row outside these variants."""
        rows, person = self._events.rows, self._events.person
        if variants.column is None:
            apart = self._measure.apart_from
            return np.where(rows[apart].is_null().to_numpy(), person, -1) if apart else person
        column = rows[variants.column]
        if not isinstance(column.dtype, pl.Enum):
            column = column.cast(pl.String).cast(pl.Enum(variants.values), strict=False)
        assert isinstance(column.dtype, pl.Enum)
        index = {value: i for i, value in enumerate(variants.values)}
        table = np.array(
            [*(index.get(value, -1) for value in column.dtype.categories.to_list()), -1]
        )
        codes = column.to_physical()
        code = table[
            (codes.cast(pl.Int64).fill_null(-1) if codes.has_nulls() else codes).to_numpy()
        ]
        return np.where(code >= 0, person * len(index) + code, -1)
