"""Who took part, what their phones recorded, and how reliably their traits were measured."""

import math
from collections.abc import Iterator

import polars as pl

from phonetrait.core.errors import listing
from phonetrait.report import words
from phonetrait.report.blocks import (
    PEOPLE,
    TRAIT,
    Block,
    ReportColumn,
    Row,
    Text,
    label,
    number,
    span,
    table,
)
from phonetrait.report.figures import sample
from phonetrait.report.findings import Findings

STREAM = label("Stream", "stream", words.stream)
HEAD_COUNT = number("People", "people", words.count)
REASON = label("Reason", "reason", words.sentence_case, "prose")
LOW_RELIABILITY = 0.7
_LEVELS = {"(pooled)": "in categories pooled for privacy", "(not given)": "not given"}
LEVEL = label("Level", "level", lambda name: words.SYSTEMS.get(name) or name)


def participants(findings: Findings) -> Iterator[Block]:
    """Follow people from the export to the analysis, and say who they are."""
    if "flow" in findings:
        step = label("Step", "step", words.sentence_case, "prose")
        flow = findings["flow"].with_columns(last=pl.int_range(pl.len()) == pl.len() - 1)
        yield table("Participant flow", flow, [step, HEAD_COUNT], source="flow", strong="last")
    yield from findings.table("exclusions", "Why people were left out", [REASON, HEAD_COUNT])
    if sentences := list(sample_sentences(findings)):
        yield Text(" ".join(sentences))
    if levels := [row for row in findings.rows("sample") if row["level"] is not None]:
        columns = [LEVEL, PEOPLE, number("Share", "share", words.percent)]
        note = (
            "Shares are of all analysed people, with or without a value. Levels of fewer than five "
            "people are pooled, with a further one if they could otherwise be worked out from the "
            "total. Numbered levels are the data's own codes."
        )
        by = label("Covariate", "covariate", _covariate)
        yield table("The sample", levels, columns, note=note, source="sample", by=by)
    if not findings.about.get("formats"):  # Of logs, the section on coverage tells more.
        columns = [
            ReportColumn("Class", lambda row: words.behaviour(row["class"]), "label"),
            number("Features", "features", words.count),
            number("Values missing", "missing", words.percent),
            number("People with no value", "people_without", words.count),
        ]
        note = "A dash withholds a figure that would tell of fewer than five people."
        yield from findings.table("missing_by_class", "Missing data by class", columns, note=note)


def sample_sentences(findings: Findings) -> Iterator[str]:
    """Give age, gender and phones as a methods section does."""
    for age in findings.rows("sample", covariate="age"):
        if figures := _age_figures(age):
            yield f"Age was known for {words.people(age['n'])} ({figures})."
    for name in ("gender", "os"):
        if levels := [_level(row) for row in findings.rows("sample", covariate=name)]:
            yield f"{_covariate(name)} was {listing(levels, most=len(levels))}."


def _age_figures(age: Row) -> str:
    figures = []
    if age["mean"] is not None:
        figures.append(f"M = {age['mean']:.1f}, SD = {age['sd']:.1f}")
    if age["median"] is not None:
        figures.append(f"median {words.amount(age['median'])}")
    if age["q1"] is not None:
        figures.append(f"quartiles {words.amount(age['q1'])} and {words.amount(age['q3'])}")
    return "; ".join(figures)


def _level(row: Row) -> str:
    level = (words.SYSTEMS | _LEVELS).get(row["level"]) or row["level"]
    code = "coded " * level.lstrip("-").isdecimal()
    return f"{code}{level} for {words.people(row['n'])} ({words.percent(row['share'])})"


def _covariate(name: str) -> str:
    return "Phone system" if name == "os" else words.sentence_case(name)


def coverage(findings: Findings) -> Iterator[Block]:
    """Show what was logged, and account for each row that was set aside."""
    if "coverage_summary" in findings:
        yield Text(
            "A day counts as observed when the phone was demonstrably logging. No event on an "
            "observed day is a zero; a day or stream that was not observed is missing. Streams, "
            "app categories and reasons that concern fewer than five people are not named."
        )
    columns = [STREAM, HEAD_COUNT, number("Median days", "median_days", words.amount)]
    yield from findings.table("coverage_summary", "What was logged", columns)
    note = (
        "Counts are rounded down to a multiple of five, and all streams share one vertical "
        "scale. Day 1 is each person's own first day."
    )
    title = "People observed on each day"
    yield from findings.figure("coverage_by_day", "coverage", title, note, sample.coverage)
    yield from _rows_set_aside(findings)
    for unknown in findings.rows("app_time_summary", category="uncategorised"):
        if share := unknown["share"]:
            yield Text(f"Apps with no known category took {words.percent(share)} of app time.")
    columns = [
        label("Category", "category", words.category),
        number("Share", "share", words.percent),
    ]
    note = "Shares of the time in categories that five or more people used."
    title = "App time by category"
    yield from findings.table("app_time_summary", title, columns, note=note, fold_over=8)


def _rows_set_aside(findings: Findings) -> Iterator[Block]:
    counts = {"Read": "read", "Kept": "kept", "Set aside": "set_aside"}
    columns = [STREAM, *(number(title, name, words.count) for title, name in counts.items())]
    yield from findings.table("row_counts", "Rows of the logs", columns)
    reason = label("Reason", "reason", words.reason, "prose")
    columns = [STREAM, reason, number("Rows", "rows", words.count), HEAD_COUNT]
    yield from findings.table("audit_summary", "Why rows were set aside", columns)


def reliability(findings: Findings) -> Iterator[Block]:
    """Say how consistently the questionnaire measured each trait."""
    if "reliability" not in findings:
        return
    scales = findings["reliability"]
    weak = scales.filter(pl.col("alpha") < LOW_RELIABILITY)["target"].to_list()
    yield Text(
        "Error in the questionnaire limits any prediction."
        + " No r can be expected to exceed the square root of a scale's reliability."
        * ("performance" in findings)
        + (f" Alpha is below .70 for {words.traits(weak)}." if weak else "")
    )
    columns = [
        TRAIT,
        number("Items", "items", words.count),
        PEOPLE,
        number("Cronbach's α", "alpha"),
        span("95% interval", "alpha_low", "alpha_high"),
    ]
    more = (scales["n"] > findings.about.get("people", math.inf)).any()
    note = "Of everyone who answered, whether or not they were analysed." * more
    title = "Internal consistency of the scales"
    yield table(title, scales, columns, note=note, source="reliability")
