"""Descriptive statistics, notes from the run, and the feature dictionary."""

from collections.abc import Iterator, Mapping

import polars as pl

from phonetrait.report import words
from phonetrait.report.blocks import (
    FEATURE_CLASS,
    PEOPLE,
    TRAIT,
    Block,
    Figure,
    Items,
    Search,
    Text,
    label,
    number,
    table,
)
from phonetrait.report.figures import sample
from phonetrait.report.findings import MOST_DRAWN, Findings, distinct, grouped

PAGE = 25
"""Entries of the dictionary that are shown at a time."""

_SUMMARIES = {"Mean": "mean", "SD": "sd", "Low": "low", "Median": "median", "High": "high"}
_STATISTICS = [PEOPLE, *(number(*column, words.measured) for column in _SUMMARIES.items())]
_TOPICS = {"explain": "Interpretation", "projections": "Other item combinations"}
_ENDS = (
    "Low and high are means of the five most extreme people. Statistics are withheld for under "
    "ten people, when fewer than five differ from the rest, and where they would give away an "
    "unusual person's value."
)


def descriptives(findings: Findings) -> Iterator[Block]:
    """Describe the traits and some features, as in Appendix A of Mønsted et al."""
    yes_no = {row["target"]: row["yes"] for row in findings.rows("target_labels")}
    shares = (
        f" The mean of {words.trait(t)} is the share of “{yes}”." for t, yes in yes_no.items()
    )
    note = _ENDS + "".join(shares)
    yield from findings.table("trait_summary", "Trait scores", [TRAIT, *_STATISTICS], note=note)
    if "trait_summary" in findings:
        targets = findings["trait_summary"]["target"]
        names = {target: words.trait(target) for target in targets.head(MOST_DRAWN)}
        if len(targets) > MOST_DRAWN:
            yield Text(f"The figures show the first {MOST_DRAWN} traits; their CSV files have all.")
        yield from _distributions(findings, "trait", names)
    if shown := findings.rows("feature_summary", shown=True):
        titles = {
            row["feature"]: f"({n}) {findings.describe(row['feature'])}"
            for n, row in enumerate(shown, 1)
        }
        feature = label("Feature", "feature", titles.__getitem__, "prose")
        has_units = any(map(findings.unit, titles))
        columns = [feature, *[label("Unit", "feature", findings.unit)] * has_units, *_STATISTICS]
        title = f"{len(shown)} of the features"
        yield table(title, shown, columns, note=_ENDS, source="feature_summary")
        yield from _distributions(findings, "feature", titles)


def _distributions(findings: Findings, kind: str, titles: Mapping[str, str]) -> Iterator[Block]:
    curves = findings.get("densities", kind=kind)
    # Two values make no curve.
    if curves.height:
        yes_no = {row["target"] for row in findings.rows("target_labels")}
        curves = curves.filter(pl.col("name").is_in(list(titles.keys() - yes_no)))
    if curves.height:
        yield Figure(
            f"{kind}-densities",
            f"Distributions of the {kind}s",
            "Kernel density estimates over means of five neighbouring people, each on its own "
            "scale. Up to five outliers at each end are left out, so an axis does not show the "
            "true range.",
            "densities",
            sample.densities(curves, titles),
            curves,
        )
    pairs = findings.get("correlations", kind=kind)
    if pairs.height > 1:
        pairs = pairs.filter(pl.col(side).is_in(list(titles)) for side in ("first", "second"))
        yield Figure(
            f"{kind}-correlations",
            f"Correlations between the {kind}s",
            "Pearson's r"
            + ", grey where it is undefined or withheld" * pairs["r"].has_nulls()
            + ". Columns are numbered as the rows are.",
            "correlations",
            sample.correlations(pairs, titles),
            pairs,
        )


def notes(findings: Findings) -> Iterator[Block]:
    """List what was skipped, assumed or changed along the way."""
    if "notes" not in findings:
        return
    for topic, part in grouped(findings["notes"], "topic").items():
        yield Text(_TOPICS.get(topic) or words.sentence_case(topic), "heading")
        yield Items([("", note) for note in distinct(part, "note")])


def dictionary(findings: Findings) -> Iterator[Block]:
    """Offer the features for searching; columns that a user's dictionary lacks are left out."""
    if "common_features" not in findings:
        return
    entries = findings["common_features"]
    columns = {
        "feature": label("Feature", "feature", style="code"),
        "description": label("Meaning", "description", style="prose"),
        "unit": label("Unit", "unit"),
        "class": FEATURE_CLASS,
    }
    filled = [
        column
        for name, column in columns.items()
        if name in entries.columns and (entries[name].cast(pl.String) != "").any()
    ]
    note = "Features that fewer than five people have are not listed."
    first = table("Feature dictionary", entries.head(PAGE), filled, note=note, source="dictionary")
    yield Search(first, [[column.cell(row) for column in filled] for row in entries.to_dicts()])
