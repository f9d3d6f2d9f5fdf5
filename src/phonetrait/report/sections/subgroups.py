"""Accuracy in subgroups, and whether it differs between them."""

from collections.abc import Iterator
from dataclasses import replace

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
    number,
    span,
    table,
)
from phonetrait.report.findings import Findings, distinct, grouped
from phonetrait.report.sections.sample import LEVEL


def subgroups(findings: Findings) -> Iterator[Block]:
    """Give one table for each covariate."""
    if "subgroups" not in findings:
        return
    yield Text(_conclusion(findings["subgroups"]))
    note = (
        "The models were trained on everyone, and are scored here among each subgroup's held-out "
        "people. Mean error is prediction minus score, rounded. Holm p tests the difference in "
        "accuracy between the subgroups; the intervals are not adjusted."
    )
    for covariate, rows in grouped(findings["subgroups"], "covariate").items():
        has_auc = "auc" in rows and rows["auc"].count() > 0
        columns = [
            *[MODEL] * (rows["model"].n_unique() > 1),
            replace(LEVEL, header="Subgroup"),
            PEOPLE,
            number("r", "r"),
            span("95% interval", "low", "high"),
            *[number("AUC", "auc"), span("95% interval", "auc_low", "auc_high")] * has_auc,
            number("Mean error", "mean_error", words.measured),
            HOLM_P,
        ]
        first = pl.struct("target", "model").is_first_distinct()
        rows = rows.with_columns(p_holm=pl.when(first).then("p_holm"))
        title = f"Accuracy by {words.check(covariate)}"
        rounded = " Sizes are rounded down to a multiple of five." * rows["few_withheld"].any()
        yield table(title, rows, columns, note=note + rounded, source="subgroups", by=TRAIT)


def _conclusion(rows: pl.DataFrame) -> str:
    tested = rows.filter(pl.col("differs").is_not_null())
    if tested.is_empty():
        return "No two subgroups were large enough to be compared."
    if found := tested.filter("differs")["covariate", "target"].unique(maintain_order=True).rows():
        pairs = (f"by {words.check(name)} for {words.trait(target)}" for name, target in found)
        return f"Accuracy differed {listing(pairs)}."
    names = listing(map(words.check, distinct(tested, "covariate")), last="or")
    return (
        f"No difference in accuracy was detected by {names}. That does not show equal accuracy: "
        "the intervals say how large a difference could have been missed."
    )


def method(findings: Findings) -> Iterator[str]:
    """Describe the comparison."""
    if "subgroups" in findings:
        names = listing(map(words.check, distinct(findings["subgroups"], "covariate")), most=50)
        yield (
            f"We computed the held-out r within the subgroups of {names} that were large enough, "
            "without refitting, and compared the subgroups' Fisher z values by Welch's test, with "
            "Holm's adjustment."
        )
