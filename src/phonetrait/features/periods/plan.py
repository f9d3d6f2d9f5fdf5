"""The columns of a table of periods: the study's measures, under the summaries that fit."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace

import numpy as np
import polars as pl

from phonetrait.core.errors import InputError
from phonetrait.core.own_streams import OwnStream
from phonetrait.features import catalogue, sets
from phonetrait.features.declaration import Grid, Measure, Split
from phonetrait.features.periods.hindsight import whole_log
from phonetrait.features.periods.spelling import length_of
from phonetrait.features.plan import FeaturePlan, Pass, matching, refuse_unmatched
from phonetrait.features.summaries import DISTINCT, TIMELESS, TOTAL, Level, Summary

_OF_ONE_PERIOD = {Level.DAYS: TOTAL, Level.KEYS_A_DAY: DISTINCT}
"""What is taken of each of a person's days is taken once of a period."""

_UNFINISHED = ("text_response", "call_response")
"""A reply may come after a period's end, so their counts would not add up to the person's."""

_BASIC = sets.matcher(
    sets.expand("""
        *__{total,distinct}
        *__*__total
        {call,session}_duration__mean
        {battery_level,bluetooth_crowd,illuminance}__mean
        {gyration,home_share}__value
        {stationary,proximity_time}__rate
        sleep_{duration,onset,offset}__mean
        home_distance__max
        places__entropy
    """)
)
_NOT_BASIC = sets.matcher(["*__app.*__*", "app_count__cat.*__*"])


@dataclass(frozen=True, repr=False)
class PeriodPlan(FeaturePlan):
    """The plan of the measures that give a study's people any feature."""

    wanted: frozenset[str] = frozenset()

    @classmethod
    def of(cls, plan: FeaturePlan) -> "PeriodPlan":
        """Derive the periods' plan from the people's."""
        values = {field.name: getattr(plan, field.name) for field in fields(plan)}
        return cls(**values, wanted=frozenset(measure.name for measure, _ in plan.work))

    @property
    def calendar(self) -> bool:
        """Whether the periods are days, weeks or parts of days, and not those of a file."""
        return self.settings.periods is None

    def described(self) -> pl.DataFrame:
        """Return the dictionary, with what each feature takes from the `whole_log`."""
        words = np.empty(self.dictionary.height + 1, object)
        for measure, blocks in self.work:
            for block in blocks:
                words[block.columns] = whole_log(measure, self.declared, calendar=self.calendar)
        return self.dictionary.with_columns(
            pl.col("description").str.replace("over the whole study", "in the period"),
            whole_log=pl.Series(words[:-1].tolist(), dtype=pl.String),
        )

    @property
    def _finer_than_days(self) -> bool:
        before = self.settings.before
        return bool(self.settings.parts) or (before is not None and length_of(before).days < 1)

    def _has_dates_only(self, name: str) -> bool:
        return isinstance(self.declared[name], OwnStream) and self.declared[name].dates_suffice

    def _passes(self, measure: Measure) -> Iterator[Pass]:
        if measure.name not in self.wanted or measure.in_periods == "never":
            return iter(())
        if self._finer_than_days and any(map(self._has_dates_only, catalogue.streams_of(measure))):
            return iter(())
        # The songs that someone plays most are not known until the study ends.
        grids = (grid for grid in measure.grids if _column(grid) != "favourite")
        fitting = (replace(g, summaries=[*_summaries(measure, g)], windows=()) for g in grids)
        return super()._passes(replace(measure, grids=tuple(fitting)))

    def _offers(self, measure: Measure, names: list[str], own: bool) -> list[bool]:
        if not catalogue.is_available(measure, self.streams):
            return super()._offers(measure, names, own)
        if self.settings.period_features:
            return [True] * len(names)
        return [(own or bool(_BASIC.match(n))) and not _NOT_BASIC.match(n) for n in names]

    def _select(self, names: pl.Series, offered: pl.Series) -> pl.Series:
        patterns = self.settings.period_features
        advice = 'With "*", period_dictionary.csv lists them all.'
        refuse_unmatched("period_features", patterns, names, "feature of a period", advice)
        kept = (
            offered & matching(names, patterns or ["*"]) & ~matching(names, self.settings.exclude)
        )
        if not kept.any():
            raise InputError(
                "None of the chosen features is among the basic ones of a period. Widen `include`, "
                'or ask for all with --period-features "*".'
            )
        return kept


def _column(grid: Grid) -> str | None:
    return grid.by.column if isinstance(grid.by, Split) else grid.by


def _summaries(measure: Measure, grid: Grid) -> Iterator[Summary]:
    for declared in grid.summaries:
        summary = _OF_ONE_PERIOD.get(declared.level, declared)
        if summary.level in TIMELESS and not (summary == TOTAL and measure.name in _UNFINISHED):
            yield summary
