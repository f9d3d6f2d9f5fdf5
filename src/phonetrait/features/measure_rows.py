"""Run a measure's function, which may be a user's, and check the rows that it returns."""

import numpy as np
import polars as pl

from phonetrait.core.errors import InputError
from phonetrait.core.units import SECOND
from phonetrait.core.user_code import describe_failure
from phonetrait.features import catalogue
from phonetrait.features.batch import Batch
from phonetrait.features.declaration import Measure
from phonetrait.features.plan import FeatureBlock
from phonetrait.features.summaries import TIMELESS
from phonetrait.features.windows import ALWAYS, in_units


def rows_of(
    measure: Measure, blocks: list[FeatureBlock], batch: Batch
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the rows that the measure's features can use, and those of unknown value."""
    try:
        rows = batch.call(measure.function)
        rows = rows.collect() if isinstance(rows, pl.LazyFrame) else rows
        rows = _usable(rows, measure, blocks, batch)
    except Exception as error:
        if catalogue.is_shipped(measure):
            raise
        failure = describe_failure(error, measure.function.__code__.co_filename)
        raise InputError(f"Measure {measure.name} failed. {failure}") from error
    unknown = pl.DataFrame()
    if "value" in rows.columns and not (known := np.isfinite(rows["value"].to_numpy())).all():
        if measure.needs or measure.spans:  # In other measures, a row without a value is no event.
            unknown = rows.filter(~known).drop("value")
        rows = rows.filter(known)
    return batch.clocks.cut(rows, batch.night) if measure.spans else rows, unknown


def _usable(
    rows: object, measure: Measure, blocks: list[FeatureBlock], batch: Batch
) -> pl.DataFrame:
    if not isinstance(rows, pl.DataFrame):
        raise InputError(f"it must return a polars frame, not {type(rows).__name__}.")
    variants = set(filter(None, [measure.apart_from, *(block.variants.column for block in blocks)]))
    filled = {"person", measure.key or "person"} | ({"time", "local", "value"} & set(rows.columns))
    required = filled | variants | ({"time", "local", "value"} if measure.spans else set())
    if any(block.window != ALWAYS or block.level not in TIMELESS for block in blocks):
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
