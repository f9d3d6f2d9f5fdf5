"""The study of Mønsted et al.: tertile classification, overfitting and other item combinations."""

from collections.abc import Iterator

import polars as pl

from phonetrait.core.big_five import SCORINGS
from phonetrait.report import words
from phonetrait.report.blocks import (
    HOLM_P,
    PEOPLE,
    TRAIT,
    Block,
    Figure,
    ReportColumn,
    ReportTable,
    Text,
    label,
    number,
    span,
    table,
)
from phonetrait.report.figures import tertiles as figures
from phonetrait.report.findings import Findings
from phonetrait.report.sections.performance import verdict

PROTOCOL = label("Protocol", "protocol", words.protocol, "word")
METHOD = label("Method", "method", words.reduction)
ACCURACY = [
    number("Accuracy", "accuracy", words.percent),
    number("Baseline", "baseline", words.percent),
]


def _improvement(level: str = "95%") -> list[ReportColumn]:
    return [
        number("Improve\u00adment", "improvement", words.change),
        span(f"{level} interval", "improvement_low", "improvement_high", words.percent),
    ]


def tertiles(findings: Findings) -> Iterator[Block]:
    """Give the honest result, and then the leaky protocol as a warning."""
    if "tertiles" not in findings:
        return
    yield Text(
        "A support vector machine sorted people into the low, middle or high third of each trait. "
        "Improvement is relative: 45% correct against a baseline of 33% is +36%."
    )
    yield honest_table(findings)
    yield from _choices(findings)
    if findings.rows("tertiles", protocol="leaky"):
        yield Text("How leakage misleads", "heading")
        yield Text(
            "The leaky figures are not results. They come from choosing features and parameters on "
            "everyone, test people included, and show how a small sample then seems predictable.",
            "warning",
        )
        yield _leaky_table(findings)
    yield from findings.figure(
        "overfitting_mean",
        "overfitting",
        "Honest and leaky protocols at several sample sizes",
        "Mean over traits and random subsamples; bars span one SD between subsamples. The gap "
        "between the lines is overfitting, and the leaky line is not a result.",
        figures.overfitting,
    )


def honest_table(findings: Findings) -> ReportTable:
    """Make the main table of the tertile classification."""
    rows = findings["tertiles"].filter(protocol="honest")
    columns = [
        TRAIT,
        PEOPLE,
        *ACCURACY,
        *_improvement(words.level_of(rows["confidence"][0])),
        HOLM_P,
    ]
    if rows["p_permutation"].is_not_null().any():
        columns.append(number("Permu\u00adtation p", "p_permutation", words.p_value))
    return table(
        "Tertile classification, honest protocol",
        rows,
        [*columns, ReportColumn("Verdict", verdict, "word")],
        note="Cut points, features and parameters were chosen inside each training set. The "
        "verdict is that of a one-sided test, adjusted for the number of traits. A trait is "
        "predicted exactly when its interval lies above zero. "
        "After Table 3 of Mønsted et al. (2018).",
        source="tertiles",
        strong="significant",
        fold_over=None,
    )


def _leaky_table(findings: Findings) -> ReportTable:
    rows = findings["tertiles"]
    honest = rows.filter(protocol="honest").select("target", honest="improvement")
    both = rows.filter(protocol="leaky").join(honest, "target", maintain_order="left")
    columns = [
        TRAIT,
        number("Honest improvement", "honest", words.change),
        number("Leaky improvement (not a result)", "improvement", words.change),
        number("Leaky accuracy (not a result)", "accuracy", words.percent),
    ]
    title = "The leaky protocol beside the honest one"
    note = "After Table 4 of Mønsted et al. (2018)."
    return table(title, both, columns, note=note, source="tertiles")


def _choices(findings: Findings) -> Iterator[Block]:
    share = number("Training sets", "share", words.whole_percent)
    # The leaky protocol chooses once, on everyone, so it has no share of training sets.
    only_honest = pl.when(pl.col("protocol") == "honest").then("share")
    if "tertile_features" in findings:
        chosen = findings["tertile_features"].filter(
            (pl.col("protocol") == "leaky")
            | (pl.col("share").rank("ordinal", descending=True).over("target", "protocol") <= 5)
        )
        feature = label("Feature", "feature", findings.describe, "prose")
        yield table(
            "Selected features",
            chosen.with_columns(only_honest),
            [feature, PROTOCOL, share, number("Training r", "r")],
            by=TRAIT,
            note="For the honest protocol, the five chosen most often. Training r is inflated by "
            "the selection. After Table 1 of Mønsted et al. (2018).",
            source="tertile_features",
        )
    if "tertile_parameters" in findings:
        commonest = findings["tertile_parameters"].unique(
            ["target", "protocol"], keep="first", maintain_order=True
        )
        grid = {"C": "c", "γ": "gamma", "Features": "features"}
        yield table(
            "Parameters chosen most often",
            commonest.with_columns(only_honest),
            [TRAIT, PROTOCOL, *(number(*pair, words.amount) for pair in grid.items()), share],
            note="After Table 2 of Mønsted et al. (2018).",
            source="tertile_parameters",
        )
    columns = [
        TRAIT,
        label("Tertile", "tertile", words.sentence_case),
        number("From score", "from_score", words.amount),
        number("People", "people", words.count),
        number("Share", "share", words.whole_percent),
    ]
    note = "People with equal scores are never split, so the thirds can be unequal."
    title = "Sizes of the tertiles"
    yield from findings.table("tertile_classes", title, columns, note=note, fold_over=6)


def projections(findings: Findings) -> Iterator[Block]:
    """Compare the questionnaire's own scales with other combinations of its items."""
    if "projections" not in findings:
        return
    yield Text(
        "Would another combination of the questionnaire's items be easier to predict than its own "
        "scales? Each was fitted inside the training sets. Correlated components can count one "
        "signal several times, which raises their mean without any new information."
    )
    if "projection_summary" in findings and "projection_quantiles" in findings:
        yield Figure(
            "projections",
            "Predictability of other combinations of the items",
            "Honest protocol throughout. After Figure B.3 of Mønsted et al. (2018).",
            "projection_splits",
            figures.reductions(findings["projection_summary"], findings["projection_quantiles"]),
            findings["projection_summary"],
        )
    columns = [
        label("Component", "component", words.trait),
        *_improvement(),
        label("Closest trait", "closest_trait", words.trait),
        number("r", "closest_r"),
    ]
    title = "Predictability of each component"
    note = "The best of each method is in bold; being the best of several flatters it."
    yield from findings.table("projections", title, columns, note=note, strong="best", by=METHOD)
    yield from _components(findings)


def _components(findings: Findings) -> Iterator[Block]:
    best = findings["projections"].filter("best", ~pl.col("method").is_in(SCORINGS))
    if "projection_loadings" in findings and best.height:
        weights = findings["projection_loadings"].join(
            best, ["method", "component"], "semi", maintain_order="left"
        )
        yield Figure(
            "loadings",
            "Item weights of each method's most predictable component",
            "Narrow bars are items, signed so that up means more of their trait; wide bars are "
            "their means. After Figure B.4 of Mønsted et al. (2018).",
            "projection_loadings",
            figures.loadings(weights),
            weights,
        )
    name = "projection_correlations"
    if name in findings and not findings[name]["method"].is_in(SCORINGS).all():
        yield Figure(
            "component-correlations",
            "Correlations of the components (#) with each other and with the traits",
            "Scores of held-out people. Blue is positive and orange negative.",
            name,
            figures.component_correlations(findings[name]),
            findings[name],
        )
