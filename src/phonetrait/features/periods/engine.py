"""Compute a plan's features for the periods of one batch of people."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from phonetrait.core.dataset import Floats
from phonetrait.core.errors import InputError
from phonetrait.core.units import HOUR, SECOND
from phonetrait.features import catalogue
from phonetrait.features.batch import Batch
from phonetrait.features.days import Days, day_codes
from phonetrait.features.declaration import Measure
from phonetrait.features.engine import absent_for, summarised
from phonetrait.features.measure_rows import rows_of
from phonetrait.features.periods.cutting import PeriodBatch, Periods, Timelines, in_time_order
from phonetrait.features.periods.plan import PeriodPlan
from phonetrait.features.plan import FeatureBlock
from phonetrait.features.spans import within


def compute_periods(
    plan: PeriodPlan, people: Batch, periods: Periods, streams: Sequence[str]
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the periods' features, and their `observed_hours`: of any stream, then of each."""
    whole, names = Timelines(people), plan.dictionary["feature"].to_list()
    # The extra last row takes the features that nobody asked for.
    matrix = np.full((len(names) + 1, len(periods)), np.nan)
    for chunk in whole.chunks(periods) if len(periods) else ():
        batch = PeriodBatch(whole, periods[chunk], calendar=plan.calendar)
        for measure, blocks in plan.work:
            for block, found in _values(measure, blocks, batch):
                matrix[block.columns.ravel(), chunk] = found.reshape(batch.size, -1).T
    spans = {name: people.spans(name) for name in streams}
    hours = {"observed_hours": within(spans.values(), 1), **spans}
    if plan.settings.parts or not plan.calendar:
        matrix[:, ~people.has_clock[periods.person]] = np.nan
    return (
        pl.DataFrame(dict(zip(names, matrix, strict=False)), nan_to_null=True),
        pl.DataFrame({name: periods.covered(one) / HOUR for name, one in hours.items()}),
    )


def _values(
    measure: Measure, blocks: list[FeatureBlock], batch: PeriodBatch
) -> Iterator[tuple[FeatureBlock, Floats]]:
    """Yield each block with its periods x variants x summaries, unless none can have a value."""
    absent = absent_for(measure, batch)
    if tables := catalogue.tables_of(measure):
        absent |= batch.periods.covered(batch.whole.batch.spans(*tables)) == 0
    if absent.all():
        return
    everyone = np.arange(batch.size)
    one_day = Days.from_codes(day_codes(everyone, 0 * everyone), batch.size)
    for block, values in summarised(_rows(measure, blocks, batch), measure, blocks, batch, one_day):
        values[absent] = np.nan
        yield block, values


def _rows(measure: Measure, blocks: list[FeatureBlock], batch: PeriodBatch) -> list[pl.DataFrame]:
    """Return the periods' rows of known and of unknown value, without their times."""
    if measure.in_periods == "inside":
        found = [_observed(rows, measure, batch) for rows in rows_of(measure, blocks, batch)]
    else:
        source, periods = batch.across
        found = [
            _shared(_observed(rows, measure, source.batch), measure, periods, batch)
            for rows in rows_of(measure, blocks, source.batch)
        ]
    return [rows.drop("time", "local", strict=False) for rows in found]


def _observed(rows: pl.DataFrame, measure: Measure, batch: Batch) -> pl.DataFrame:
    tables = catalogue.tables_of(measure)
    if not tables or "time" not in rows:
        return rows
    held = batch.spans(*tables).holds(rows)
    return rows if held.all() else rows.filter(held)


def _shared(
    rows: pl.DataFrame, measure: Measure, periods: Periods, batch: PeriodBatch
) -> pl.DataFrame:
    """Give each period the rows that begin in it, or its share of those that last."""
    if not rows.width:
        return rows
    if "time" not in rows:
        raise InputError(
            f'Measure {measure.name}: to reach across periods, its rows need a "time".'
        )
    rows, starts = in_time_order(rows)
    if "value" not in rows or not (measure.spans or measure.unit == "s"):
        return batch.relabelled(rows, *periods.overlapping(starts, starts))
    ends = starts + np.rint(rows["value"].to_numpy() * SECOND).astype(np.intp)
    period, row, since, until = periods.clipped(starts, ends)
    length = until - since
    kept = (length > 0) | (starts[row] == since)
    shares = batch.relabelled(rows.drop("time", "local", strict=False), period[kept], row[kept])
    return shares.with_columns(value=length[kept] / SECOND)
