"""Accuracy within and between people, where each has several rows."""

from collections.abc import Iterator

import polars as pl

from phonetrait.report import words
from phonetrait.report.blocks import (
    HOLM_P,
    MODEL,
    TRAIT,
    Block,
    ReportColumn,
    Text,
    label,
    number,
    span,
    table,
)
from phonetrait.report.findings import Findings, distinct
from phonetrait.report.sections.performance import limit, verdict

TITLE = "Within and between people"
_LEVELS = {
    "within": "Within people, the predictions {} a person's ups and downs in {}.",
    "between": "Between people, the predictions {} the differences in average {}.",
}


def conclusion(findings: Findings) -> str:
    """Say at which level each target was followed."""
    counted, said = findings["within_between"].filter(pl.col("significant").is_not_null()), []
    for level, sentence in _LEVELS.items():
        rows = counted.filter(level=level)
        found = distinct(rows.filter("significant"), "target")
        if missed := [target for target in distinct(rows, "target") if target not in found]:
            not_found = words.traits(missed, last="or")
            rest = (
                f"{words.traits(found)}, but not detectably in {not_found}" if found else not_found
            )
            said.append(sentence.format("followed" if found else "did not detectably follow", rest))
        elif found:
            said.append(sentence.format("followed", words.traits(found)))
    return " ".join(said)


def within_between(findings: Findings) -> Iterator[Block]:
    """Give the accuracy at each level."""
    if "within_between" not in findings:
        return
    rows = findings["within_between"]
    yield Text(conclusion(findings))
    columns = [
        TRAIT,
        *[MODEL] * (rows["model"].n_unique() > 1),
        label("Level", "level", lambda level: f"{level.capitalize()} people"),
        number("People", "n", words.count),
        number("Rows", "rows", words.count),
        number("Held-out r", "r"),
        span(f"{words.level_of(rows['confidence'][0])} interval", "low", "high", limit),
        number("Skill", "skill", words.percent),
        HOLM_P,
        ReportColumn("Verdict", verdict, "word"),
    ]
    note = (
        "Within people, scores and predictions are taken about each person's own means, and only "
        "people whose scores vary count. Between people, each person counts once, by those means."
    )
    title = "Accuracy within and between people"
    yield table(title, rows, columns, note=note, source="within_between", strong="significant")


def method(findings: Findings) -> Iterator[str]:
    """Describe how repeated rows were handled."""
    if "within_between" in findings:
        rows = findings.get("within_between", level="between")["rows"]
        count = " to ".join(map(words.count, sorted({min(rows), max(rows)})))
        yield (
            f"People had several rows ({count} with a score in all), which stayed on one side of "
            "every split; the tests' units were people. "
            "We correlated held-out predictions with scores within people "
            "(both centred on the person's mean) and between people (those means), with Holm's "
            "adjustment over both levels. Single behaviours, the artefact checks and the "
            "descriptive statistics used each person's means."
        )
