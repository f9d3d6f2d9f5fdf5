"""Everything that a report may draw on, and the few questions that several sections ask of it."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import polars as pl
import polars.selectors as cs

from phonetrait.core.big_five import DOMAINS, levels_of
from phonetrait.core.settings import ALPHA
from phonetrait.report import words
from phonetrait.report.blocks import Drawing, Figure, ReportColumn, ReportTable, Row, table

MOST_DRAWN = 40
"""Traits that get curves of their own. The tables have all."""


class Findings:
    """Summary tables and facts about the run. A table with no rows counts as absent."""

    def __init__(self, tables: Mapping[str, pl.DataFrame], about: Mapping[str, Any]) -> None:
        self.about = about
        self._tables = {
            name: frame.with_columns(cs.float().fill_nan(None))
            for name, frame in tables.items()
            if frame.height
        }

    def __contains__(self, name: str) -> bool:
        return name in self._tables

    def __getitem__(self, name: str) -> pl.DataFrame:
        return self._tables[name]

    @property
    def tables(self) -> Iterable[pl.DataFrame]:
        """All that are present."""
        return self._tables.values()

    def get(self, name: str, **where: object) -> pl.DataFrame:
        """Return a table's rows that have the given values; none if the table is absent."""
        found = self._tables.get(name, pl.DataFrame())
        return found.filter(**where) if where and found.width else found

    def rows(self, name: str, **where: object) -> list[dict[str, Any]]:
        """Return the same row by row."""
        return self.get(name, **where).to_dicts()

    def table(
        self, source: str, title: str, columns: Sequence[ReportColumn], **options: Any
    ) -> Iterator[ReportTable]:
        """Show a whole table if it is present, with the options of `blocks.table`."""
        if source in self:
            yield table(title, self[source], columns, source=source, **options)

    def figure(
        self, source: str, name: str, title: str, note: str, draw: Callable[[pl.DataFrame], Drawing]
    ) -> Iterator[Figure]:
        """Draw a table if it is present."""
        if source in self:
            yield Figure(name, title, note, source, draw(self[source]), self[source])

    def settings(self, step: str) -> Mapping[str, Any]:
        """Return the settings of a step; they are empty if it did not run."""
        values: Mapping[str, Any] = self.about.get("settings", {}).get(step) or {}
        return values

    @property
    def alpha(self) -> float:
        """The level of the tests."""
        return float(self.settings("models").get("alpha", ALPHA))

    @property
    def predicted(self) -> set[str]:
        """The traits that some model predicted."""
        return {row["target"] for row in self.rows("performance", significant=True)}

    @cached_property
    def verdicts(self) -> pl.DataFrame:
        """One row of `performance` a trait: its first significant model, else its first model.

        Only models whose tests count are eligible, and none is picked for having the best score.
        """
        counted = self["performance"].filter("primary")
        chosen = pl.int_range(pl.len()) == pl.col("significant").arg_max()
        return counted.with_columns(pl.col("significant").fill_null(False)).filter(
            chosen.over("target")
        )

    @property
    def small(self) -> bool:
        """Whether any trait's test folds hold too few people for r and R² to mean much."""
        return "skill" in self.verdicts["lead"]

    @property
    def confidence(self) -> str | None:
        """The level of the intervals that belong to the verdicts; only the default test has any."""
        if "confidence" not in self.verdicts or (level := self.verdicts["confidence"][0]) is None:
            return None
        return words.level_of(level)

    @cached_property
    def big_five(self) -> bool:
        """Whether any target is a Big Five domain or facet. If none is, a report is of outcomes."""
        named = (self[name]["target"] for name in ("performance", "tertiles") if name in self)
        levels = self.get("levels") if "levels" in self else levels_of(list(next(named, ())))
        return levels.is_empty() or levels["domain"].count() > 0

    def flags(self, checks: pl.DataFrame) -> list[Row]:
        """Return the flagged checks; those that cast doubt on a predicted trait come first."""
        predicted = self.predicted
        flagged = checks.filter("flagged").to_dicts() if checks.width else []
        return sorted(flagged, key=lambda row: row["target"] not in predicted)

    def domains_among(self, targets: list[str]) -> list[str]:
        """Return those of the targets that are Big Five domains. Store format 1 has no `levels`."""
        levels = self["levels"] if "levels" in self else levels_of(targets)
        return levels.filter(pl.col("target").is_in(targets), level=DOMAINS)["target"].to_list()

    def describe(self, feature: str) -> str:
        """Say what a feature is in the dictionary's words, or else give its name."""
        return self._entry(feature, "description") or feature

    def unit(self, feature: str) -> str:
        """Give a feature's unit; it is empty if there is none."""
        unit = self._entry(feature, "unit")
        return "" if unit == "none" else unit

    def _entry(self, feature: str, column: str) -> str:
        rows = self.rows("common_features", feature=feature)
        return str(rows[0].get(column) or "") if rows else ""


def distinct(frame: pl.DataFrame, column: str) -> list[Any]:
    """Return a column's values in order of first appearance."""
    return frame[column].unique(maintain_order=True).to_list()


def title_of_part(title: str, rows: pl.DataFrame, *, parts: int) -> str:
    """Title a figure. One of several parts names the traits that it holds."""
    targets = distinct(rows, "target")
    return f"{title}: {words.traits(targets, most=len(targets))}" if parts > 1 else title


def grouped(frame: pl.DataFrame, *columns: str) -> dict[Any, pl.DataFrame]:
    """Split a table, keeping its order. Keys are values for one column and tuples for more."""
    parts = frame.partition_by(*columns, as_dict=True, maintain_order=True)
    return {key[0] if len(columns) == 1 else key: part for key, part in parts.items()}
