"""What behaviour adds over the control variables that the researcher named."""

from collections.abc import Iterator

import polars as pl

from phonetrait.core.errors import listing
from phonetrait.report import words
from phonetrait.report.blocks import (
    HOLM_P,
    MODEL,
    PEOPLE,
    TRAIT,
    Block,
    Text,
    label,
    number,
    span,
    table,
)
from phonetrait.report.findings import Findings, distinct

TITLE = "Beyond the controls"


def conclusion(findings: Findings) -> str:
    """Say in a sentence where behaviour adds to the controls."""
    rows, named = (
        findings["increments"].filter(pl.col("significant").is_not_null()),
        _named(findings),
    )
    found = rows.filter("significant").unique("target", keep="first", maintain_order=True)
    if found.is_empty():
        if not (rows["skill_controls"] <= 0).all():
            return f"Behaviour added nothing detectable over {named}."
        return (
            f"Behaviour added nothing detectable over {named}, but the controls alone predicted no "
            "better than the average either."
        )
    gains = [
        f"{words.points(gain)}{' percentage points of skill' * (not place)} for {words.trait(name)}"
        for place, (name, gain) in enumerate(found["target", "gain"].rows())
    ]
    missed = [target for target in distinct(rows, "target") if target not in found["target"]]
    rest = f" It added nothing detectable for {words.traits(missed, last='or')}." if missed else ""
    return f"Over {named}, behaviour added {listing(gains)}.{rest}"


def controls(findings: Findings) -> Iterator[Block]:
    """Set the controls alone against the controls with behaviour."""
    if "increments" not in findings:
        return
    rows = findings["increments"]
    yield Text(conclusion(findings))
    columns = [
        TRAIT,
        *[MODEL] * (rows["model"].n_unique() > 1),
        PEOPLE,
        number("Controls alone", "skill_controls", words.percent),
        number("With behaviour", "skill_both", words.percent),
        number("Gain", "gain", words.points),
        span(f"{words.level_of(rows['confidence'][0])} interval", "low", "high", words.points),
        HOLM_P,
        label("Adds", "significant", words.yes_no, "word"),
    ]
    note = (
        "Skill is the share of squared error removed in held-out people, and the gain is in "
        "percentage points. Behaviour adds exactly where the interval is above zero."
    )
    note += " Only the primary model gets a verdict." * bool(
        findings.settings("models").get("primary")
    )
    title = f"Skill with and without behaviour, controlling for {_named(findings)}"
    yield table(title, rows, columns, note=note, source="increments", strong="significant")


def method(findings: Findings) -> Iterator[str]:
    """Describe the comparison."""
    if "increments" not in findings:
        return
    yield (
        f"To test what behaviour adds over {_named(findings)}, we fitted the controls by least "
        "squares in each training set, and then each model to their residuals."
    )
    if numbers := _named(findings, entered="number"):
        yield f"We entered {numbers} by value and by rank, with an indicator where missing."
    if categories := _named(findings, entered="category"):
        yield f"For {categories}, each category had an indicator."
    yield (
        "The gain in skill was tested through the held-out partial correlation, one-sided and "
        "with Holm's adjustment."
    )


def _named(findings: Findings, **where: str) -> str:
    return listing(map(words.check, findings.get("controls", **where)["control"]), most=50)
