"""What each stream predicts alone, and what is lost without it."""

from collections.abc import Iterator

import polars as pl

from phonetrait.report import words
from phonetrait.report.blocks import TRAIT, Block, Figure, Text, label, number, table
from phonetrait.report.figures.sensors import alone_and_lost
from phonetrait.report.findings import Findings, distinct

TRAITS_DRAWN = 6


def sensors(findings: Findings) -> Iterator[Block]:
    """Draw the predicted traits' streams, and list every trait's."""
    if "stream_importance" not in findings:
        return
    skills = findings["stream_importance"].with_columns(
        lost=pl.col("skill_all") - pl.col("skill_without")
    )
    targets = distinct(skills, "target")
    skills = skills.sort(
        pl.col("target").cast(pl.Enum(targets)), -pl.col("skill_alone"), maintain_order=True
    )
    predicted = [target for target in targets if target in findings.predicted]
    yield Text(
        "Each sensor has a cost in privacy. Ridge regression was fitted to each stream alone, and "
        "to everything without it. Streams overlap, so one can predict well alone and not be "
        "missed; two that stand in for each other cannot both go. Nothing here is tested, and "
        "small differences may be chance."
        + ("" if predicted else " No trait was detected, so all of these may be.")
    )
    if drawn := list(dict.fromkeys([*findings.domains_among(predicted), *predicted])):
        shown = skills.filter(pl.col("target").is_in(drawn[:TRAITS_DRAWN]))
        yield Figure(
            "sensors",
            "What each stream gives alone, and what is lost without it",
            f"For {f'{TRAITS_DRAWN} of ' * (len(drawn) > TRAITS_DRAWN)}the predicted traits. A "
            "loss below zero means that the model did better without the stream.",
            "stream_importance",
            alone_and_lost(shown),
            shown,
        )
    columns = [
        label("Stream", "stream", words.stream),
        number("Skill alone", "skill_alone", words.percent),
        number("Without it", "skill_without", words.percent),
        number("All streams", "skill_all", words.percent),
        number("Lost without it", "lost", words.change),
    ]
    yield table(
        "Each stream alone, and everything without it",
        skills,
        columns,
        note="A feature that needs two streams is lost with either, and belongs to neither alone. "
        "The skills share their folds, by default the first repeat's, so they can differ a little "
        "from those under “Performance”.",
        source="stream_importance",
        by=TRAIT,
    )


def sensor_methods(findings: Findings) -> Iterator[str]:
    """Give the sentences of the methods text."""
    if "stream_importance" in findings:
        yield (
            "To compare sensors, we fitted a ridge regression to the features that each stream "
            "gives alone, and to all features that do not need it, "
            f"{on_the_same_folds(findings, 'sensors')}. These comparisons are descriptive."
        )


def on_the_same_folds(findings: Findings, step: str) -> str:
    """Say which of the evaluation's folds a step used."""
    repeats = min(findings.settings(name).get("repeats", 1) for name in (step, "models"))
    which = "repeat" if repeats == 1 else f"{repeats} repeats"
    return f"on the folds of the first {which} of the cross-validation"
