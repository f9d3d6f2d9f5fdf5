"""Cross-validated performance in full, and beside published results."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from phonetrait.report import words
from phonetrait.report.blocks import (
    HOLM_P,
    MEASURE,
    MODEL,
    PEOPLE,
    TRAIT,
    Block,
    Figure,
    ReportColumn,
    ReportTable,
    Row,
    Text,
    Writer,
    label,
    number,
    span,
    table,
)
from phonetrait.report.figures.performance import fold_boxes
from phonetrait.report.findings import Findings, distinct, grouped

TESTS = {
    "held_out_r": "a t test of the held-out r",
    "permutation": "a permutation test of the whole pipeline",
    "corrected_t_r2": "the variance-corrected t test on R²",
    "corrected_t_squared_error": "the variance-corrected t test on squared errors",
}
_NOT_BASELINE = pl.col("model") != "baseline"

PUBLISHED = pl.DataFrame(
    {
        "target": ["O", "C", "E", "A", "N"],
        "stachl_r": [0.29, 0.31, 0.37, 0.05, None],
        "marengo_r_from": [0.23, 0.23, 0.35, 0.23, 0.23],
        "marengo_r_to": [0.25, 0.25, 0.35, 0.25, 0.25],
        "monsted_improvement": [0.034, -0.012, 0.356, 0.0, -0.008],
    }
)


def performance(findings: Findings) -> Iterator[Block]:
    """Give every model's scores."""
    if "performance" not in findings:
        return
    yield Text(
        "Every score comes from people who were held out while the model was prepared, tuned and "
        "fitted. The baseline guesses the training set's average for everyone."
    )
    yield from performance_tables(findings)
    yield from _yes_no(findings)
    if "fold_quantiles" in findings:
        noise = " With folds this small, the spread is mostly noise." if findings.small else ""
        bold = " Predicted traits are in bold." * bool(findings.predicted)
        quantiles = findings["fold_quantiles"].filter(_NOT_BASELINE)
        yield Figure(
            "performance",
            "Performance over the test folds",
            "Symbols are medians, boxes span the middle half of the folds and whiskers the middle "
            f"95%.{bold} After Figure 1 of Stachl et al. (2020).{noise}",
            "folds",
            fold_boxes(quantiles, findings.verdicts),
            quantiles,
        )
    yield _further_measures(findings)
    yield from _comparisons(findings)


def performance_tables(findings: Findings) -> Iterator[ReportTable]:
    """Make the main table of each model."""
    for model, rows in grouped(findings["performance"].filter(_NOT_BASELINE), "model").items():
        tests = " or ".join(TESTS[test] for test in distinct(rows, "test"))
        note = (
            "Skill is 1 − SSE(model) / SSE(baseline) over all held-out rows. "
            f"One-sided p from {tests}. "
        )
        level, permuted = words.short(findings.alpha), "permutation" in rows["test"]
        if permuted:
            note += (
                "It asks whether the trait is related to behaviour at all. The last column, the "
                "unadjusted variance-corrected t test against the baseline, is more cautious and "
                "does not enter the verdict. "
            )
        if not rows["primary"].any():
            note += "Another model is the primary one, so this one gets no verdict."
        elif findings.confidence:
            note += f"“Predicted” means Holm p ≤ {level}, or equally an interval above zero."
        else:
            note += (
                f"“Predicted” needs Holm p ≤ {level} and skill above zero. The variance-corrected "
                "intervals are not adjusted, and are no part of that test."
            )
        columns = [
            TRAIT,
            PEOPLE,
            *_estimates(findings),
            number("p", "p", words.p_value),
            HOLM_P,
            ReportColumn("Verdict", verdict, "word"),
            *([number("t test p", "p_corrected_t", words.p_value)] if permuted else []),
        ]
        yield table(
            _title(model),
            rows,
            columns,
            note=note,
            source="performance",
            strong="significant",
            fold_over=None if rows["primary"].any() else 16,
        )


def _yes_no(findings: Findings) -> Iterator[Block]:
    if "auc" not in findings["performance"]:
        return
    rows = findings["performance"].drop_nulls("auc")
    yield Text(" ".join(note["note"] for note in findings.rows("notes", code="yes_no")))
    columns = [
        TRAIT,
        MODEL,
        PEOPLE,
        number("AUC", "auc", words.fine),
        span(f"{findings.confidence or '95%'} interval", "auc_low", "auc_high", words.fine),
        number("Brier skill", "skill", words.percent),
    ]
    note = (
        "AUC is the chance that, of a held-out person with each value, the right one gets the "
        "higher probability; guessing gives .5. The held-out r is the AUC on another scale, so "
        "the two have one test."
    )
    title = "Accuracy of the probabilities"
    yield table(title, rows, columns, note=note, source="performance", strong="significant")


def _title(model: str) -> str:
    return f"Performance: {words.model_inside(model)}"


def _estimates(findings: Findings) -> list[ReportColumn]:
    skill = number("Skill", "skill", words.percent)
    if findings.confidence:
        interval = span(f"{findings.confidence} interval", "r_low", "r_high", limit)
        return [number("Held-out r", "r"), interval, skill]
    skills = [skill, span("95% interval", "skill_low", "skill_high", words.whole_percent)]
    r = [number("Mean r", "r_mean"), span("95% interval", "r_low", "r_high")]
    return [*skills, *r] if findings.small else [*r, *skills]


def limit(value: float | None) -> str:
    """Write an end of r's interval, with digits enough to show its side of zero."""
    digits = (d for d in range(2, 9) if not value or round(value, d))
    return words.decimal(value, next(digits, 9))


def verdict(row: Row) -> str:
    """Put a test's outcome into words."""
    if row["significant"] is None:
        return words.MISSING
    return "Predicted" if row["significant"] else "Not detected"


def _further_measures(findings: Findings) -> ReportTable:
    rows = findings["performance"]
    columns = [
        TRAIT,
        MODEL,
        number("Median r", "r_median"),
        number("SD of r", "r_sd"),
        number("Mean R²", "r2_mean", words.fine),
        number("Median R²", "r2_median", words.fine),
        replace(number("RMSE", "rmse", words.measured), rounded=False),
    ]
    note = (
        "R² uses each test fold's own mean, so even the baseline scores below zero. The SD over "
        "folds is no standard error."
    )
    if findings.small:
        main = _title(findings.verdicts["model"][0])
        note += f" In test folds this small, r and R² are erratic; rely on “{main}”."
    if rows["r_disattenuated"].is_not_null().any():
        columns.append(number("Corrected r", "r_disattenuated"))
        note += " Corrected r is the median r over the square root of the scale's reliability."
    if rows.filter(_NOT_BASELINE)["constant_folds"].sum():
        columns.append(number("Constant folds", "constant_folds", words.count))
        note += " In a constant fold, the model gave everyone the same score."
    title = "The measures of Stachl et al. (2020)" if findings.big_five else "Scores by test fold"
    return table(title, rows, columns, note=note, source="performance")


def _comparisons(findings: Findings) -> Iterator[ReportTable]:
    columns = [
        TRAIT,
        MODEL,
        label("Against", "other", words.model),
        MEASURE,
        number("Difference", "difference", words.fine),
        span("95% interval", "low", "high", words.fine),
        HOLM_P,
    ]
    title, note = "Models compared on the same folds", "Two-sided, variance-corrected t tests."
    return findings.table("comparisons", title, columns, note=note, strong="significant")


def context(findings: Findings) -> Iterator[Block]:
    """Set the study beside the two papers and the meta-analysis."""
    if not findings.big_five or not ("performance" in findings or "tertiles" in findings):
        return
    yield Text(
        "Published associations are small to moderate, and strongest for extraversion. Samples, "
        "questionnaires and sensors differ, so these figures are context and not targets. A "
        "result far above them, especially from a small sample, deserves a second look."
    )
    columns, note = [label("Trait", "target", _either_pole)], ""
    rows = PUBLISHED
    if "performance" in findings:
        note += (
            "Stachl et al. (2020): median r of a random forest, 624 people; emotional stability "
            "was not significant. Marengo et al. (2023): meta-analysis of 21 studies. "
        )
        verdicts = findings.verdicts
        if not findings.small:
            rows, own = _with_own(rows, "This study (r)", verdicts, "r_median", words.decimal)
            about_r = "This study's r is a median over folds too, unlike that in “The answer”. "
        else:
            header = "This study (held-out r)"
            rows, own = _with_own(rows, header, verdicts, "r", words.decimal)
            about_r = (
                "This study's test folds are too small for an r of their own, so its r pools all "
                "held-out people. "
            )
        note += about_r * bool(own)
        meta_analysis = ReportColumn("Marengo et al. (r)", _meta_analysis)
        columns += [*own, number("Stachl et al. (r)", "stachl_r"), meta_analysis]
    if "tertiles" in findings:
        honest, header = findings.get("tertiles", protocol="honest"), "This study (improvement)"
        rows, own = _with_own(rows, header, honest, "improvement", words.change)
        columns += own
    columns.append(number("Mønsted et al. (improvement)", "monsted_improvement", words.change))
    note += (
        "Mønsted et al. (2018): relative gain in accuracy on tertiles without leakage, 636 people."
    )
    if not all(rows[name].all() for name in rows.columns if name.endswith("_significant")):
        note += " This study's figures marked n.s. were not significant and may be chance alone."
    yield table("Published results for the Big Five", rows, columns, note=note, source="published")


def _meta_analysis(row: Row) -> str:
    ends = row["marengo_r_from"], row["marengo_r_to"]
    return " to ".join(dict.fromkeys(map(words.decimal, ends)))


def _either_pole(target: str) -> str:
    return "Neuroticism or emotional stability" if target == "N" else words.trait(target)


def _with_own(
    published: pl.DataFrame, header: str, scores: pl.DataFrame, name: str, write: Writer
) -> tuple[pl.DataFrame, list[ReportColumn]]:
    """Add this study's figures and their column, if it has any of the Big Five."""
    if name not in scores or not words.DOMAINS.keys() & set(scores["target"]):
        return published, []
    value, significant = f"own_{name}", f"own_{name}_significant"
    own = scores.select(
        pl.col("target").replace("ES", "N"),
        pl.col(name).alias(value),
        pl.col("significant").fill_null(False).alias(significant),
    ).unique("target", keep="last")

    def cell(row: Row) -> str:
        return write(row[value]) + " (n.s.)" * (row[significant] is False)

    rows = published.join(own, "target", "left", maintain_order="left")
    return rows, [ReportColumn(header, cell)]
