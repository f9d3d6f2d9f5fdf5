"""How reliable the features are, and how accuracy grows with the days logged."""

from collections.abc import Iterator

import polars as pl

from phonetrait.core.dataset import in_class_order
from phonetrait.core.errors import listing
from phonetrait.report import words
from phonetrait.report.blocks import TRAIT, Block, ReportColumn, Text, label, number, table
from phonetrait.report.claims import claimed_features
from phonetrait.report.figures.performance import learning_curves, named_curves
from phonetrait.report.findings import Findings, distinct, grouped
from phonetrait.report.sections.sensors import on_the_same_folds

_COEFFICIENTS = (number("Odd–even", "odd_even"), number("Halves", "halves"))


def stability(findings: Findings) -> Iterator[Block]:
    """Give the reliability of each class and named behaviour, and then the skill by days."""
    if "feature_reliability" in findings:
        yield Text(
            "Each feature was computed again on each person's odd and even days, and on the first "
            "and second half of their days. Its reliability is the rank correlation of the two "
            "values over people. That is for half as many days, with no Spearman–Brown "
            "correction. Features that need a whole night or successive days have none for odd "
            "and even days."
        )
        yield from _of_classes(findings)
        yield from _of_behaviours(findings)
    if "days_curve" in findings:
        yield from _by_days(findings)


def reliability_columns(findings: Findings) -> list[ReportColumn]:
    """Return the column that a table of features gets if their reliability was measured."""
    if "feature_reliability" not in findings:
        return []
    halves = dict(findings["feature_reliability"]["feature", "halves"].rows())
    return [
        ReportColumn("Reliability (halves)", lambda row: words.decimal(halves.get(row["feature"])))
    ]


def _of_classes(findings: Findings) -> Iterator[Block]:
    classes = findings["common_features"].select("feature", "class")
    medians = (
        findings["feature_reliability"]
        .filter(pl.any_horizontal(pl.col("odd_even", "halves").is_not_null()))
        .join(classes, "feature")
        .group_by("class")
        .agg(pl.len(), pl.median("odd_even", "halves"))
        .sort("class")
    )
    order = pl.Enum(in_class_order(medians["class"]))
    yield table(
        "Median reliability of the features of each class",
        medians.sort(pl.col("class").cast(order)),
        [
            label("Class", "class", words.behaviour),
            number("Features", "len", words.count),
            *_COEFFICIENTS,
        ],
        source="feature_reliability",
    )


def _of_behaviours(findings: Findings) -> Iterator[Block]:
    if not (pairs := claimed_features(findings)):
        return
    reliability = findings["feature_reliability"]
    members = findings["behaviour_features"].join(reliability, "feature")
    medians = members.group_by("behaviour").agg(median=pl.median("halves"))
    named = pl.DataFrame(pairs, ["behaviour", "feature"], orient="row")
    for other, key in ((reliability, "feature"), (medians, "behaviour")):
        named = named.join(other, key, "left", maintain_order="left")
    columns = [
        label("Behaviour", "behaviour", style="prose"),
        label("Feature", "feature", findings.describe, "prose"),
        *_COEFFICIENTS,
        number("Halves, median of its features", "median"),
    ]
    yield table(
        "Reliability of the behaviours that go with a trait",
        named,
        columns,
        note="The feature is the one that stands for the behaviour in the text.",
        source="feature_reliability",
    )


def _by_days(findings: Findings) -> Iterator[Block]:
    curve = findings["days_curve"]
    *firsts, whole = distinct(curve, "days")
    yield from findings.figure(
        "days_curve",
        "days-curve",
        "Skill from each person's first days",
        "Ridge regression, on the same people and folds at every point. The last point is the "
        "whole logs, drawn at their median length. A line still rising there suggests that longer "
        "logging would help." + named_curves(curve),
        lambda points: learning_curves(points, "days", "Days logged"),
    )
    headers = {**{days: f"{days} days" for days in firsts}, whole: f"All (median {whole})"}
    rows = (
        {"target": target} | {headers[days]: skill for days, skill in part["days", "skill"].rows()}
        for target, part in grouped(curve, "target").items()
    )
    columns = [TRAIT, *(number(header, header, words.percent) for header in headers.values())]
    note = "Someone with a shorter log counts with all of it."
    yield table("Skill by days logged", rows, columns, note=note, source="days_curve")


def stability_methods(findings: Findings) -> Iterator[str]:
    """Give the sentences of the methods text."""
    if "feature_reliability" in findings:
        yield (
            "Each feature was computed separately on each person's odd and even observed days, and "
            "on the first and second half of those days, with all other days treated as "
            "unobserved. Reliability was Spearman's correlation of the two values over the people "
            "who had both, without the Spearman–Brown correction."
        )
    if "days_curve" in findings:
        firsts = listing(distinct(findings["days_curve"], "days")[:-1], most=20)
        yield (
            f"We computed all features from each person's first {firsts} calendar days, and fitted "
            f"a ridge regression to each set, {on_the_same_folds(findings, 'stability')}."
        )
