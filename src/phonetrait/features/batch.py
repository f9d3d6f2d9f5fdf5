"""One batch of people: their streams, the tables derived from them, and what is observed."""

import inspect
from collections.abc import Callable, Mapping
from functools import cached_property, reduce
from typing import Any, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from phonetrait.core.clocks import person_of
from phonetrait.core.dataset import Indices
from phonetrait.core.logs import AUDIT_SCHEMA, Logs
from phonetrait.core.stream_declaration import Stream
from phonetrait.features.days import (
    Days,
    WallClocks,
    day_codes,
    integers,
    person_starts,
    time_codes,
)
from phonetrait.features.declaration import Derived
from phonetrait.features.settings import FeatureSettings
from phonetrait.features.spans import Spans, within
from phonetrait.features.windows import night_bounds

Flags: TypeAlias = NDArray[np.bool_]

CONTEXT = ("people", "settings", "batch")
"""What a measure may ask for besides streams and derived tables."""


class Batch:
    """Hands measures their inputs, building each derived table once."""

    def __init__(
        self,
        logs: Logs,
        settings: FeatureSettings,
        tables: Mapping[str, Derived],
        categories: Mapping[str, str],
    ) -> None:
        self.logs = logs
        self.settings = settings
        self.categories = categories
        self.size = logs.people.height
        self.person_type = pl.Enum(logs.people["person"])
        self.night = night_bounds(settings)
        self.has_clock: Flags = logs.people["has_clock"].to_numpy()
        self.audit = [pl.DataFrame(schema=AUDIT_SCHEMA)]
        self._tables = tables
        self._inputs: dict[str, Any] = {
            **logs.streams,
            "people": logs.people.cast({"person": self.person_type}),
            "settings": settings,
        }
        self._days: dict[tuple[str, ...], Days] = {}
        self._codes: dict[str, Indices] = {
            stream: np.unique(day_codes(integers(days["person"]), integers(days["day"])))
            for (stream,), days in logs.coverage.group_by("stream")
        }
        self._spans: dict[tuple[str, ...], Spans] = {}
        self._never: dict[tuple[str, str], Flags] = {}

    @cached_property
    def clocks(self) -> WallClocks:
        """Everyone's offsets from UTC."""
        return WallClocks.of(self.logs.offsets)

    @cached_property
    def _boots(self) -> Indices:
        return time_codes(self.get("system").filter(event="boot"))

    def call(self, function: Callable[..., Any]) -> Any:
        """Call a function with the inputs that its parameters name."""
        names = inspect.signature(function).parameters
        return function(**{name: self if name == "batch" else self.get(name) for name in names})

    def get(self, name: str) -> Any:
        """Return a stream, empty if nobody here logged it, or a derived table."""
        if name not in self._inputs and name in self._tables:
            self._inputs[name] = self.call(self._tables[name].function)
        elif name not in self._inputs:
            clocks = {"time": pl.Datetime("ms", "UTC"), "local": pl.Datetime("ms")}
            schema = {"person": self.person_type, **clocks, **self.logs.declared[name].columns}
            self._inputs[name] = pl.DataFrame(schema=schema)
        found = self._inputs[name]
        # A shallow copy, so that no measure can change what the next one sees.
        return found.clone() if isinstance(found, pl.DataFrame) else found

    def has_built(self, name: str) -> bool:
        """Tell whether anything has asked for a derived table yet."""
        return name in self._inputs

    def starts(self, table: pl.DataFrame) -> Indices:
        """Return where each person's rows begin in a table sorted by person."""
        return person_starts(integers(table["person"]), self.size)

    def days(self, *inputs: str) -> Days:
        """Return the days that all these streams and derived tables observe."""
        if inputs not in self._days:
            codes = reduce(np.intersect1d, map(self._observed, inputs))
            holes = self.clocks.holes(*self.recorded(*inputs).surroundings())
            self._days[inputs] = Days.from_codes(codes, self.size).with_holes(holes, self.night)
        return self._days[inputs]

    def spans(self, *inputs: str) -> Spans:
        """Return the time that all these streams and derived tables observe."""
        start, end = self.recorded(*inputs)
        has_days = np.isin(person_of(start), self.days(*inputs).person)
        return Spans(start[has_days], end[has_days])

    def recorded(self, *inputs: str) -> Spans:
        """Return when the streams behind the inputs were recorded, without building any table."""
        if inputs not in self._spans:
            if len(inputs) > 1:
                found = within([self.recorded(name) for name in inputs], len(inputs))
            elif table := self._tables.get(inputs[0]):
                parts = [self.recorded(name) for name in table.streams]
                found = within(parts, 1 if table.observed == "any" else len(parts))
            else:
                rows = self.logs.spans.filter(stream=inputs[0])
                found = Spans(*(time_codes(rows.with_columns(time=e)) for e in ("start", "end")))
            self._spans[inputs] = found
        return self._spans[inputs]

    def breaks(self, *inputs: str) -> Indices:
        """Return the sorted `time_codes` of every boot, and of each end of the inputs' spans."""
        ends = [self.recorded(*inputs).end] if inputs else []
        return np.sort(np.concatenate([self._boots, *ends]))

    def stretches(self, rows: pl.DataFrame, *inputs: str) -> Indices:
        """Return where each run of rows without a break begins, then the table's length.

        The rows are sorted by person and time, and each person begins a run.
        """
        return np.union1d(self.starts(rows), time_codes(rows).searchsorted(self.breaks(*inputs)))

    def unbroken(self, rows: pl.DataFrame, *inputs: str) -> pl.DataFrame:
        """Add a column that numbers each row's `stretch`; see `stretches`."""
        sizes = np.diff(self.stretches(rows, *inputs))
        return rows.with_columns(stretch=np.repeat(np.arange(len(sizes)), sizes))

    def logged(self, codes: Indices) -> Flags:
        """Flag the `time_codes` of rows that a phone wrote: a period adds an end of its own."""
        return np.ones(len(codes), np.bool_)

    def _observed(self, name: str) -> Indices:
        if name not in self._codes:
            known = self._tables.get(name)
            self._codes[name] = self._observed_by(known) if known else np.empty(0, np.intp)
        return self._codes[name]

    def _observed_by(self, table: Derived) -> Indices:
        combine = np.union1d if table.observed == "any" else np.intersect1d
        codes: Indices = reduce(combine, map(self._observed, table.streams))
        if table.observed in ("all", "any") or not len(codes):
            return codes
        days, rows = Days.from_codes(codes, self.size), self.get(table.name)
        if table.observed == "people":
            return codes[np.isin(days.person, integers(rows["person"]))]
        has_rows = np.bincount(days.slots(rows) + 1, minlength=len(codes) + 1)[1:] > 0
        if all(self.logs.declared[name].shows_use for name in table.streams):
            # A day without any use needs no rows, for someone who has them on other days.
            used = self.logs.coverage.filter(
                pl.col("stream").is_in(table.streams), pl.col("events") > 0
            )
            unused = ~np.isin(codes, day_codes(integers(used["person"]), integers(used["day"])))
            has_rows |= unused & np.isin(days.person, days.person[has_rows])
        return codes[has_rows]

    @cached_property
    def unrecorded(self) -> dict[tuple[Any, ...], Indices]:
        """By stream and value or column, the people whose logger is known not to record it."""
        groups = self.logs.unrecorded.group_by("stream", "what")
        return {names: integers(rows["person"]) for names, rows in groups}

    def never_logs(self, stream: str, what: str) -> Flags:
        """Flag people whose log of a stream has no row with a column or value."""
        if (stream, what) not in self._never:
            evidence = evidence_of(self.logs.declared[stream], what)
            never = self._never[stream, what] = np.ones(self.size, np.bool_)
            for rows in (self.get(stream), self.logs.beyond.get(stream)):
                if rows is not None:
                    having = rows["person"].filter(rows.select(evidence).to_series())
                    never[integers(having)] = False
        return self._never[stream, what]

    def set_aside(self, stream: str, reason: str, people: pl.Series) -> None:
        """Record one row of a stream, for each entry of `people`, as unusable."""
        counts = people.cast(pl.String).alias("person").value_counts(name="rows").sort("person")
        rows = counts.with_columns(stream=pl.lit(stream), reason=pl.lit(reason))
        self.audit.append(rows.select(AUDIT_SCHEMA.names()).cast(AUDIT_SCHEMA))


def evidence_of(stream: Stream, what: str) -> pl.Expr | None:
    """Return a test for rows that hold a column or value (`off or lock`), if the stream has it."""
    values = what.split(" or ")
    for name, kind in stream.columns.items():
        if name == what:
            return pl.col(name).is_not_null()
        if isinstance(kind, pl.Enum) and set(values) <= set(kind.categories.to_list()):
            return pl.any_horizontal(pl.col(name) == value for value in values)
    return None
