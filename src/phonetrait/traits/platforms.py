"""What Qualtrics, SoSci Survey and REDCap add to a table of answers."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

import polars as pl

from phonetrait.core.tables.table import Table, fold, numbered

PLATFORM_IDS = (
    *("participant_code", "participant_number", "study_id", "prolific_pid"),
    *("ExternalReference", "ExternalDataReference", "SERIAL", "REF", "record_id"),
)
"""Columns in which survey platforms keep the researcher's own ID for a person."""

RESPONSE_IDS = ("ResponseId", "CASE", "rownames")
"""Columns that number the responses, and so say nothing of who is who in the logs."""

LEFT_OUT = "Rows left out"
"""The start of each note on which rows count. These reach the report, so they hold no ID."""

# Qualtrics' status is a sum of flags: 1 preview, 2 test, 4 imported, 8 spam, 16 offline.
_NO_RESPONSE = r"(?i)preview|test|spam|^(1|2|8|9|12|17)$"
_ASKS_FOR_ID = re.compile(
    r"(?i)(participa|subject|study|personal|your|user|teilnehm|proband|versuchsperson)\w*"
    r"[\W_]*(id|code)(?![a-z])|(participant|subject)[\W_]*number|pseudonym"
)


@dataclass(frozen=True)
class Export:
    """The real responses in a survey platform's file."""

    table: Table
    wording: Mapping[str, str] = field(default_factory=dict)
    """The second header row, by column."""

    missing: tuple[str, ...] = ()
    """The platform's own codes for no answer."""

    def column(self, name: str) -> str:
        """Return the column of this name, or the only one with this question."""
        asking = [column for column, text in self.wording.items() if fold(text) == fold(name)]
        if len(asking) == 1 and not self.table.find(name):
            return asking[0]
        return self.table.require(name)

    def id_questions(self) -> list[str]:
        """Return the columns that ask for a participant's code, and hold answers."""
        return [
            column
            for column in self.table.frame.columns
            if _ASKS_FOR_ID.search(f"{column} {self.wording.get(column, '')}")
            and self.table.text(column).is_not_null().any()
        ]


def read_export(table: Table) -> Export:
    """Set aside a platform's extra header rows and trial responses; other tables pass through."""
    if table.find("CASE") and table.find("QUESTNNR"):
        return _sosci(table)
    return _qualtrics(table)


def _qualtrics(table: Table) -> Export:
    top = table.frame.head(2).rows()
    imports = [any(str(cell).startswith(('{"ImportId"', "{'ImportId'")) for cell in r) for r in top]
    stamp = table.find("StartDate", "RecordedDate", "EndDate", "V1")
    if not any(imports) and not (stamp and table.find("ResponseId", "Finished", "Progress", "V10")):
        return Export(table)
    if any(imports):
        header_rows = imports.index(True) + 1
    else:
        header_rows = int(_starts_with_words(table, stamp, r"(?i)date|^Response ?ID$"))
    table, wording = _without_header_rows(table, header_rows)
    for name in ("Status", "DistributionChannel"):
        if column := table.find(name):
            is_trial = table.text(column).str.contains(_NO_RESPONSE).fill_null(False)
            table = _without(table, is_trial, "Qualtrics previews, tests and spam")
    return Export(table, wording)


def _sosci(table: Table) -> Export:
    has_wording = _starts_with_words(table, table.find("CASE"), r"\p{L}")
    table, wording = _without_header_rows(table, int(has_wording))
    if mode := table.find("MODE"):
        is_trial = table.text(mode).str.contains("(?i)admin|debug|pretest").fill_null(False)
        table = _without(table, is_trial, "SoSci Survey tests")
    return Export(table, wording, missing=("-9", "-1"))


def _starts_with_words(table: Table, column: str | None, pattern: str) -> bool:
    return column is not None and table.text(column).head(1).str.contains(pattern).any()


def _without_header_rows(table: Table, count: int) -> tuple[Table, dict[str, str]]:
    if not count:
        return table, {}
    wording = {column: str(cell or "") for column, cell in table.frame.row(0, named=True).items()}
    return table.filter(numbered(0, table.frame.height) >= count), wording


def _without(table: Table, is_trial: pl.Series, what: str) -> Table:
    if not is_trial.any():
        return table
    return table.filter(~is_trial).noting(f"{LEFT_OUT} as {what}: {is_trial.sum()}.")
