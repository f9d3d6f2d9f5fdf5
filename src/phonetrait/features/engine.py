"""Compute a plan's features for one batch of people."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import polars as pl

from phonetrait.core.dataset import Floats
from phonetrait.core.logs import Logs
from phonetrait.core.work import Tables
from phonetrait.features import catalogue, missing
from phonetrait.features.batch import Batch, Flags
from phonetrait.features.behaviours.apps import time_by_category
from phonetrait.features.days import Days, day_codes
from phonetrait.features.declaration import Measure
from phonetrait.features.measure_rows import rows_of
from phonetrait.features.plan import FeatureBlock, FeaturePlan
from phonetrait.features.summarising.summariser import Summariser


def batch_of(plan: FeaturePlan, logs: Logs) -> Batch:
    """Return a batch, for those who want its derived tables after `compute`."""
    return Batch(logs, plan.settings, catalogue.TABLES, plan.categories)


def compute(
    plan: FeaturePlan, logs: Logs, batch: Batch | None = None, *, only: Flags | None = None
) -> Tables:
    """Return `features`, `audit` and `app_time` (`person, category, seconds`) for these people.

    `features` is `person` and `values`, an array in the dictionary's order with NaN for missing.
    That is much cheaper to store and stack than thousands of columns.
    With `only`, which marks some columns, the others may be left missing. The audit stays whole.
    """
    batch = batch or batch_of(plan, logs)
    work = plan.work if only is None else _needed(plan, only, batch)
    values = pl.Series("values", values_of(work, plan.dictionary.height, batch))
    features = logs.people.select("person").with_columns(values)
    app_time = time_by_category(batch)  # Before the audit is read, since it may add to it.
    return {
        "features": features,
        "audit": pl.concat(batch.audit).sort("person", "stream", "reason"),
        "app_time": app_time,
    }


def _needed(
    plan: FeaturePlan, columns: Flags, batch: Batch
) -> Iterator[tuple[Measure, list[FeatureBlock]]]:
    """Yield the blocks with these columns, and measures that may yet set rows aside or fail."""
    auditing = {name for name, table in catalogue.TABLES.items() if table.audits}
    for measure, blocks in plan.work:
        tables = auditing.intersection(catalogue.behind(catalogue.tables_of(measure)))
        if not (catalogue.is_shipped(measure) and all(map(batch.has_built, tables))):
            yield measure, blocks
        elif left := [one for one in blocks if columns[one.columns[one.columns >= 0]].any()]:
            yield measure, left


def values_of(
    work: Iterable[tuple[Measure, list[FeatureBlock]]], features: int, batch: Batch
) -> Floats:
    """Return people x features, with the columns of these measures filled in."""
    # The extra last row takes the features that nobody asked for.
    matrix = np.full((features + 1, batch.size), np.nan)
    for measure, blocks in work:
        for block, found in _values(measure, blocks, batch):
            matrix[block.columns.ravel()] = found.reshape(batch.size, -1).T
    return np.ascontiguousarray(matrix[:-1].T)


def _values(
    measure: Measure, blocks: list[FeatureBlock], batch: Batch
) -> Iterator[tuple[FeatureBlock, Floats]]:
    """Yield each block with its people x variants x summaries, unless nobody can have a value."""
    days = _observed_days(measure, batch)
    if not len(days.day):
        return
    absent = absent_for(measure, batch)
    if absent.all():
        return
    for block, values in summarised(rows_of(measure, blocks, batch), measure, blocks, batch, days):
        values[absent] = np.nan
        values[missing.no_clock(measure, batch, block.window)] = np.nan
        values[missing.no_observed_day(days, block)] = np.nan
        values.swapaxes(1, 2)[missing.too_few_days(days, block)] = np.nan
        yield block, values


def absent_for(measure: Measure, batch: Batch) -> Flags:
    """Flag the people who can have none of a measure's features."""
    unlogged = missing.not_recorded(measure, batch) | missing.never_logged(measure, batch)
    return unlogged | missing.no_clock(measure, batch)


def summarised(
    rows: Sequence[pl.DataFrame],
    measure: Measure,
    blocks: list[FeatureBlock],
    batch: Batch,
    days: Days,
) -> Iterator[tuple[FeatureBlock, Floats]]:
    """Summarise what `rows_of` returns, and blank the variants that are unknown."""
    known = Summariser(rows[0], measure, batch, days)
    unknown = Summariser(rows[1], measure, batch, days) if rows[1].height else None
    for block in blocks:
        values = known.values(block)
        values[missing.variant_not_recorded(measure, batch, block)] = np.nan
        if unknown:
            values[missing.only_unknown_values(known, unknown, block)] = np.nan
        yield block, values


def _observed_days(measure: Measure, batch: Batch) -> Days:
    if tables := catalogue.tables_of(measure):
        return batch.days(*tables)
    everyone = np.arange(batch.size)
    return Days.from_codes(day_codes(everyone, 0 * everyone), batch.size)
