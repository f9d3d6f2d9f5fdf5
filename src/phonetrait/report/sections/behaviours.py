"""Which behaviours go with each trait: in the answer, in their own section, and in the methods."""

from collections.abc import Iterator, Mapping, Sequence

import polars as pl

from phonetrait.report import words
from phonetrait.report.blocks import (
    HOLM_P,
    PEOPLE,
    TRAIT,
    Block,
    Figure,
    Items,
    Link,
    Row,
    Sentences,
    Text,
    label,
    number,
    span,
    table,
)
from phonetrait.report.claims import SAID, claimed_features, claims, habit, higher_in, sentence
from phonetrait.report.figures import behaviours as figures
from phonetrait.report.findings import MOST_DRAWN, Findings, distinct, grouped, title_of_part
from phonetrait.report.sections.interpretation import importances_lead, most_important
from phonetrait.report.sections.stability import reliability_columns

IN_THE_ANSWER = 5
"""Traits whose sentences open the report; the others' are in the section."""

LISTED = 5
"""Rows of one trait in a table."""

TRAITS_A_FIGURE = 5

_RANKING = "The leading behaviours of each trait"


def what_goes_with(findings: Findings) -> Iterator[Block]:
    """Give the answer its sentences and figure, or under the paper's preset its top features."""
    if importances_lead(findings):
        yield from most_important(findings, IN_THE_ANSWER)
        return
    if "behaviours" not in findings:
        return
    found = claims(findings)
    shown = _opening(findings, found)
    diffuse = [t for t in distinct(findings["behaviours"], "target") if t in findings.predicted]
    diffuse = [target for target in diffuse if target not in found]
    if shown or diffuse:
        yield Text("Which behaviours go with each trait", "heading")
    yield from _sentences(findings, shown)
    if diffuse:
        which = words.traits(diffuse, last="or")
        if len(diffuse) > IN_THE_ANSWER:
            domains = findings.domains_among(diffuse)
            which = f"{len(diffuse)} of the predicted traits"
            which += f", including {words.traits(domains)}" if domains else ""
        yield Text(
            f"No single behaviour passes the adjusted test for {which}. The prediction may rest "
            f"on many weak ones; “{_RANKING}” gives leads."
        )
    if more := len(found) - len(shown):
        yield Text(f"“Behaviours” has findings for {words.counted(more, 'more trait')}.")
    if shown:
        bars = {
            f"People {higher_in(findings, target)} …": [(habit(findings, r), r["r"]) for r in rows]
            for target, rows in shown.items()
        }
        yield Figure(
            "behaviours",
            "How well each behaviour alone predicts the trait",
            "Each bar is for a model of all the behaviour's features, in people it had not seen; "
            "the words describe one of them, whose rank correlation with the trait is the ρ in the "
            "text. These are tendencies with many exceptions, and the best of many always look a "
            "little too good.",
            "behaviours",
            figures.strengths(bars),
            pl.DataFrame(
                [row for rows in shown.values() for row in rows], infer_schema_length=None
            ),
        )


def behaviours(findings: Findings) -> Iterator[Block]:
    """Give the remaining sentences, the evidence behind all of them, and the associations."""
    if "behaviours" in findings:
        found, tested = claims(findings), findings["behaviours"]["behaviour"].n_unique()
        formed = max([tested, *(ran["behaviours"] for ran in findings.rows("behaviour_protocol"))])
        named = f", of which {tested:,} are common enough to be named" * (tested < formed)
        yield Text(
            f"The features form {words.counted(formed, 'behaviour')}{named}. Each "
            "was tested by what it predicts alone in held-out people, with adjustment for their "
            "number within each trait. "
            + "Each person counts by the means of their rows. " * ("within_between" in findings)
            + (
                "Behaviours overlap, so several can pass for one reason."
                if found
                else "None passed for any trait, so the tables hold leads at most."
            )
        )
        said = {} if importances_lead(findings) else _opening(findings, found)
        yield from _sentences(findings, {t: rows for t, rows in found.items() if t not in said})
        yield from _ranking(findings)
        yield from _curves(findings)
        yield from _meanings(findings)
    yield from _associations(findings)


def _opening(findings: Findings, found: Mapping[str, Sequence[Row]]) -> dict[str, Sequence[Row]]:
    """Choose the answer's traits. Among many, a facet needs a leading behaviour that is new."""
    if len(found) <= IN_THE_ANSWER:
        return dict(found)
    chosen, domains = dict[str, Sequence[Row]](), findings.domains_among(list(found))
    for target, rows in found.items():
        new = all(rows[0]["behaviour"] != other[0]["behaviour"] for other in chosen.values())
        if len(chosen) < IN_THE_ANSWER and (new or target in domains):
            chosen[target] = rows
    return chosen


def _sentences(findings: Findings, found: Mapping[str, Sequence[Row]]) -> Iterator[Block]:
    if not found:
        return
    meanings, curves = _meaning_anchors(findings), _curve_figures(findings)
    drawn = {(row["target"], row["feature"]) for row in findings.rows("behaviour_curves")}
    items = []
    for target, rows in found.items():
        parts: list[str | Link] = []
        for place, row in enumerate(rows):
            parts += [f" {sentence(findings, row, first=False)}"] * bool(place)
            asides: list[str | Link] = []
            if row["directed"]:
                asides.append(f"ρ = {words.decimal(row['rho'])}".replace(" ", "\N{NO-BREAK SPACE}"))
            if findings.about.get("links", True):
                asides.append(Link("meaning", meanings[row["behaviour"], row["feature"]]))
                if (target, row["feature"]) in drawn and target in curves:
                    asides.append(Link("curve", f"figure-{curves[target]}"))
            for order, aside in enumerate(asides):
                parts += [", " if order else " (", aside]
            parts.append(")." if asides else ".")
        if "performance" in findings and target not in findings.predicted:
            parts.append(" The model of all features did not detect this trait.")
        items.append((sentence(findings, rows[0], first=True), parts))
    yield Sentences(items)


def _ranking(findings: Findings) -> Iterator[Block]:
    ranked = findings["behaviours"]
    copies = ranked.filter("significant").group_by("target", behaviour="copy_of").len("copies")
    listed = (
        ranked.filter(pl.col("copy_of").is_null())
        .filter(
            (pl.int_range(pl.len()) < pl.col("significant").sum().clip(1, LISTED)).over("target")
        )
        .join(copies, ["target", "behaviour"], "left", maintain_order="left")
    )
    columns = [
        label("Behaviour", "behaviour", style="prose"),
        number("r", "r"),
        HOLM_P,
        label("Direction from", "feature", findings.describe, "prose"),
        number("ρ", "rho"),
        *reliability_columns(findings),
    ]
    note = (
        "r is the correlation of the behaviour's held-out predictions with the trait, so it has "
        "no direction; ρ is one feature's rank correlation."
    )
    if listed["significant"].any():
        note += " Bold rows pass the test, and are ordered by both."
    if not listed["significant"].all():
        note += " Where no behaviour passes, the best is shown, as a lead only."
    if "feature_reliability" in findings:
        note += " Reliability is that feature's, as “Stability” explains."
    if copies.drop_nulls().height:
        columns.append(number("Near copies", "copies", words.count))
        note += " Near copies are further significant behaviours that say much the same."
    yield table(
        _RANKING,
        listed,
        columns,
        note=note,
        strong="significant",
        source="behaviours",
        by=TRAIT,
        fold_over=5 * LISTED,
    )


def _curve_figures(findings: Findings) -> dict[str, str]:
    """Name the figure that holds each trait's curves."""
    drawn = {row["target"] for row in findings.rows("behaviour_curves")}
    targets = [target for target in claims(findings) if target in drawn][:MOST_DRAWN]
    return {t: f"behaviour-curves-{n // TRAITS_A_FIGURE + 1}" for n, t in enumerate(targets)}


def _curves(findings: Findings) -> Iterator[Block]:
    pages: dict[str, list[pl.DataFrame]] = {}
    for target, name in _curve_figures(findings).items():
        pages.setdefault(name, []).append(findings.get("behaviour_curves", target=target))
    for name, parts in pages.items():
        points = pl.concat(parts)
        names = {feature: _with_unit(findings, feature) for feature in points["feature"]}
        yield Figure(
            name,
            title_of_part("Effect curves of the leading behaviours", points, parts=len(pages)),
            "People are sorted by the feature and cut into fifths, or into fewer parts where many "
            "share a value or the study is small. Each point is a part's mean score on the trait, "
            "above its median of the feature. No model is involved, and nothing is held constant.",
            "behaviour_curves",
            figures.curves(points, names),
            points,
        )


def _with_unit(findings: Findings, feature: str) -> str:
    unit = findings.unit(feature)
    # Spaces give a bare feature name somewhere to wrap.
    return findings.describe(feature).replace("_", " ") + (unit and f" ({unit})")


def _meaning_anchors(findings: Findings) -> dict[tuple[str, str], str]:
    return {pair: f"meaning-{place}" for place, pair in enumerate(claimed_features(findings), 1)}


def _meanings(findings: Findings) -> Iterator[Block]:
    if not (anchors := _meaning_anchors(findings)):
        return
    items, rows = [], (row for rows in claims(findings).values() for row in rows)
    directed = {(row["behaviour"], row["feature"]) for row in rows if row["directed"]}
    for behaviour, feature in anchors:
        meaning, unit = findings.describe(feature), findings.unit(feature)
        role = "gives the direction" if (behaviour, feature) in directed else "stands for it"
        text = f"{feature} {role}"
        text += f", and means “{meaning}”" * (meaning not in (feature, behaviour))
        text += (unit and f" ({unit})") + "."
        members = findings.rows("behaviour_features", behaviour=behaviour)
        if others := [row["feature"] for row in members if row["feature"] != feature]:
            some = ", ".join(others[:: -(-len(others) // SAID)])
            such = ", such as" if len(others) > SAID else ":"
            text += f" The model has {words.counted(len(others), 'other feature')}{such} {some}."
        items.append((f"{behaviour}.", text))
    yield Text("What these behaviours mean", "heading")
    yield Items(items, "meanings", list(anchors.values()))
    where = "In the results folder, behaviour_features.csv lists all features of each behaviour."
    yield Text(where, "note")


def _associations(findings: Findings) -> Iterator[Block]:
    if "associations" not in findings or not findings["associations"]["p"].count():
        return
    tested = findings["associations"].drop_nulls("p")
    clearest = pl.concat(
        part.sort("p", maintain_order=True).head(LISTED)
        for part in grouped(tested, "target").values()
    )
    passing = "bold rows pass" if (clearest["q"] <= findings.alpha).any() else "none passes"
    columns = [
        label("Feature", "feature", findings.describe, "prose"),
        PEOPLE,
        number("ρ", "rho"),
        span("95% interval", "low", "high"),
        number("FDR q", "q", words.p_value),
    ]
    yield table(
        "Associations: the features that correlate most clearly with each trait",
        clearest.with_columns(clear=pl.col("q") <= findings.alpha),
        columns,
        note="Spearman's ρ, over the people who have both. q is the false discovery rate over "
        f"all of a trait's features, and {passing}. The intervals do not allow for picking the "
        "largest of many, so a meta-analysis should take all features, from associations.csv.",
        strong="clear",
        source="associations",
        by=TRAIT,
        fold_over=5 * LISTED,
    )


def behaviour_methods(findings: Findings) -> Iterator[str]:
    """Give the sentences of the methods text."""
    for ran in findings.rows("behaviour_protocol"):
        ways = ["by what they measure"] * (ran["clustered"] < ran["behaviours"])
        ways += [
            "by average-linkage clustering within classes, without the traits, down to a mean "
            f"absolute rank correlation of {words.short(ran['related'])}"
        ] * bool(ran["clustered"])
        repeated = f" repeated {ran['repeats']} times" * (ran["repeats"] > 1)
        yield (
            f"Features were grouped into {words.counted(ran['behaviours'], 'behaviour')} "
            f"{' or else '.join(ways)}. We fitted a ridge regression to each behaviour alone in "
            f"{ran['folds']}-fold cross-validation{repeated}, and tested the correlation of its "
            "held-out predictions with the trait (one-sided, with the jackknife variance doubled "
            "for cross-validation), with adjustment within each trait (Holm, 1979). Its direction "
            "is that of a feature chosen without the trait or, failing that, of its strongest "
            "feature, each with Bonferroni's adjustment. Of behaviours whose features or "
            f"predictions correlated at {words.short(ran['near_copy'])} or more, one is reported."
        )
    if "associations" in findings:
        yield (
            "Each feature's Spearman correlation with each trait was tested over the people who "
            "had both, with the false discovery rate controlled within each trait (Benjamini & "
            "Hochberg, 1995)."
        )
