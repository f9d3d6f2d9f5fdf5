"""Which behaviours the models rely on: the interpretation of Stachl et al."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import polars as pl

from phonetrait.core.dataset import DAY_NIGHT
from phonetrait.report import words
from phonetrait.report.blocks import (
    FEATURE_CLASS,
    HOLM_P,
    MEASURE,
    TRAIT,
    Block,
    Figure,
    Items,
    ReportColumn,
    Text,
    label,
    number,
    span,
    table,
)
from phonetrait.report.figures import classes, effects
from phonetrait.report.findings import Findings, distinct, grouped, title_of_part

CLASS = label("Class", "class", words.behaviour)

_IN_R2 = "Class importance in units of R²"

_TABLES = (
    "feature_importance",
    "top_features",
    "class_importance",
    "ale",
    "class_effects",
    "class_effects_by_target",
    "class_search",
)


def importances_lead(findings: Findings) -> bool:
    """Say whether the paper's importances come before the behaviours, as under its preset."""
    return findings.about.get("preset") == "stachl2020" and "top_features" in findings


def most_important(findings: Findings, traits: int) -> Iterator[Block]:
    """Name the first explained model's top features in the answer; domains come first."""
    model = findings["top_features"]["model"][0]
    top = grouped(findings.get("top_features", model=model), "target")
    shown = list(dict.fromkeys([*findings.domains_among(list(top)), *top]))[:traits]
    yield Text(f"What the {words.model_inside(model)} relies on most", "heading")
    yield Items([(f"{words.trait(t)}:", _with_directions(top[t].head(3))) for t in shown])
    yield Text(
        "The order is by permutation importance, as in Stachl et al. (2020), and ρ gives each "
        "feature's direction. “Interpretation” says whether any stands out from chance."
    )


def _with_directions(top: pl.DataFrame) -> str:
    rows = top.select(pl.coalesce("description", "feature"), "spearman").rows()
    return "; ".join(f"“{meaning}” (ρ = {words.decimal(rho)})" for meaning, rho in rows) + "."


def interpretation(findings: Findings) -> Iterator[Block]:
    """Interpret each explained model in turn."""
    present = [name for name in _TABLES if name in findings]
    models = list(dict.fromkeys(m for name in present for m in distinct(findings[name], "model")))
    if models:
        yield Text(
            "These results describe what the models use, not what causes a trait. Correlated "
            "features share their importance"
            + ", and a large class gains from its size" * ("class_importance" in findings)
            + ". Treat single features as leads for another study."
            + " “Notes” says what was left out, and why."
            * bool(findings.rows("notes", topic="explain"))
        )
    if models and "performance" in findings and not findings.verdicts["significant"].any():
        yield Text("No trait was detectably predicted, so what follows may be noise.", "warning")
    for model in models:
        own = {name: findings.get(name, model=model) for name in (*present, "performance")}
        part = Findings(own, findings.about)
        if len(models) > 1:
            yield Text(words.model(model), "heading")
        yield from _unproven(part)
        builds: Sequence[Callable[[Findings, str], Iterator[Block]]]
        if "behaviours" in findings and not importances_lead(findings):
            of_classes = (_class_importance, _class_effects, _search)
            builds = (*of_classes, partial(_top_features, aside=True), _local_effects)
        else:
            builds = (_top_features, _class_importance, _local_effects, _class_effects, _search)
        for build in builds:
            yield from build(part, model)


def _unproven(findings: Findings) -> Iterator[Block]:
    shown = {
        row["target"] for row in findings.rows("top_features") + findings.rows("class_importance")
    }
    missed = [row["target"] for row in findings.rows("performance", significant=False)]
    if unproven := [target for target in missed if target in shown]:
        yield Text(
            f"The model did not detectably beat the baseline for {words.traits(unproven)}, so what "
            "it relies on there may be noise.",
            "warning",
        )


def _top_features(findings: Findings, model: str, *, aside: bool = False) -> Iterator[Block]:
    if "top_features" not in findings:
        return
    top = findings["top_features"].with_columns(clear=pl.col("p_holm") <= findings.alpha)
    sure = set(top.filter("clear")["target"])
    unsure = [target for target in distinct(top, "target") if target not in sure]
    if aside:
        yield Text(
            "The importance of single features is given for comparison with Stachl et al. (2020). "
            * findings.big_five
            + "A behaviour's importance is split among all the features that measure it, so an "
            "unrelated feature can outrank each of them. To learn what goes with a trait, read "
            "“Behaviours”."
        )
    elif unsure:
        yield Text(
            f"No listed feature stands out from chance for {words.traits(unsure)}, so another "
            "sample may well give another list. A behaviour's importance is split among all the "
            "features that measure it, and an unrelated feature can outrank each of them.",
            "warning",
        )
    columns = [
        ReportColumn("Feature", lambda row: row["description"] or row["feature"], "prose"),
        *[FEATURE_CLASS] * (top["class"].count() > 0),
        number("Importance", "importance", lambda value: words.decimal(value, 4)),
        span("95% interval", "low", "high", lambda value: words.decimal(value, 4)),
        HOLM_P,
        number("ρ", "spearman"),
    ]
    yield table(
        f"The most important features: {words.model_inside(model)}",
        top,
        columns,
        note="Importance is the fall in R² when the feature is shuffled among held-out people. "
        "The intervals do not allow for picking the largest of many; Holm p, adjusted over all "
        "features, does. ρ, the feature's rank correlation with the trait, gives the direction. "
        "After Table 1 of Stachl et al. (2020).",
        strong="clear",
        source="top_features",
        by=TRAIT,
        fold_over=0 if aside else None,
    )


def _class_importance(findings: Findings, model: str) -> Iterator[Block]:
    if "class_importance" not in findings:
        return
    importance = findings["class_importance"]
    test = (
        "Each class is tested against the null that it is unrelated to the trait, with Holm's "
        "adjustment within a trait; to pass as combined, it must also pass as unique."
    )
    if "pimp" in importance["test"]:
        test = (
            "The p-values are PIMP's, with Holm's adjustment within a trait. PIMP tests whether "
            "the trait is unrelated to every feature, so it often calls a useless class "
            "significant when another class predicts."
        )
    if "performance" in findings and "feature_importance" in findings:
        ranked = findings["feature_importance"].join(
            importance, "target", "semi", maintain_order="left"
        )
        # Rare features have left gaps in the ranks.
        ranked = ranked.with_columns(pl.col("rank").rank("ordinal").over("target"))
        grey = importance["unique_relative"].has_nulls()
        yield Figure(
            f"class-importance-{model}",
            "Importance of the classes of behaviour",
            "Panels b and c give shares of the loss from shuffling all features, which need not "
            f"sum to 1; see also “{_IN_R2}”. "
            + "They are grey where the model has no skill. " * grey
            + "Day and night overlaps the other classes. " * (DAY_NIGHT in importance["class"])
            + f"Stars mark significant classes. {test} After Figure 2 of Stachl et al. (2020).",
            "class_importance",
            classes.overview(findings["performance"], importance, ranked, findings.alpha),
            importance,
        )
    columns = [CLASS]
    for kind, gloss in (("unique", "alone"), ("combined", "added")):
        columns += [
            number(f"{kind.capitalize()} ({gloss})", kind, words.fine),
            span("95% interval", f"{kind}_low", f"{kind}_high", words.fine),
            number("Holm p", f"p_{kind}_holm", words.p_value),
        ]
    yield table(
        _IN_R2,
        importance,
        columns,
        note="Unique is what a class achieves alone; combined is what the fitted model loses when "
        "only that class is shuffled, even if a refit could replace it. Shuffling "
        "adds noise as well as removing signal, so these can be about twice the model's own R². "
        f"{test}",
        source="class_importance",
        by=TRAIT,
    )


def _pages(frame: pl.DataFrame, title: str, traits: int) -> Iterator[tuple[int, str, pl.DataFrame]]:
    """Split a table into numbered, titled parts whose figures each fit a printed page."""
    targets = distinct(frame, "target")
    starts = range(0, len(targets), traits)
    for page, start in enumerate(starts, 1):
        part = frame.filter(pl.col("target").is_in(targets[start : start + traits]))
        yield page, title_of_part(title, part, parts=len(starts)), part


def _local_effects(findings: Findings, model: str) -> Iterator[Block]:
    if "ale" not in findings:
        return
    whole = "Accumulated local effects of the top features"
    for page, title, part in _pages(findings["ale"], whole, traits=4):
        yield Figure(
            f"local-effects-{model}-{page}",
            title,
            f"Up to {effects.COLUMNS} features for each trait. "
            "Each curve shows how the prediction, in the trait's own units, changes with one "
            "feature. Grey bars show where people lie. Long tails are compressed, so read the "
            "ticks. Each stretch holds five or more people, and the ends are cut off.",
            "ale",
            effects.local_effects(part),
            part,
        )


def _class_effects(findings: Findings, model: str) -> Iterator[Block]:
    gain = [
        CLASS,
        MEASURE,
        number("Gain", "effect", words.fine),
        span("95% interval", "low", "high", words.fine),
        HOLM_P,
    ]
    yield from findings.figure(
        "class_effects",
        f"class-effects-{model}",
        "What each class adds, over all combinations of classes",
        f"{words.model(model)} was refitted on every combination, for all traits. The mixed "
        f"model{' of Stachl et al. (2020)' * findings.big_five} treats folds as independent "
        "although they share people, so rely on the wider interval.",
        classes.effects,
    )
    mixed = span("Mixed model's interval", "mixed_low", "mixed_high", words.fine)
    level = label("Level", "level", words.level)
    yield from findings.table("class_effects", "Class effects", [*gain, mixed], by=level)
    title = "Class effects for each trait"
    yield from findings.table("class_effects_by_target", title, gain, by=TRAIT)


def _search(findings: Findings, model: str) -> Iterator[Block]:
    if "class_search" not in findings:
        return
    search = findings["class_search"]
    whole = "The order in which a forward search adds classes"
    for page, title, part in _pages(search, whole, traits=12):
        paired = part["path"].str.contains(f"+{DAY_NIGHT}", literal=True).any()
        yield Figure(
            f"search-paths-{model}-{page}",
            title,
            "On each random half of the people, models are refitted and the class that lowers the "
            "cross-validated error most is added, until none helps. A bar's width "
            "is the share of halves that took that path, and it lies under the step before it. "
            "White space is searches that had stopped."
            + " +D marks a class that entered together with day and night."
            * paired,
            "class_search",
            classes.search_paths(part),
            part,
        )
    columns = [
        label("Path", "path", lambda path: " → ".join(map(_step, path.split(" > "))), "prose"),
        number("Halves", "share", words.whole_percent),
        number("R² in the search", "r2_search", words.fine),
        number("R² on the rest", "r2_rest", words.fine),
    ]
    yield table(
        "Paths taken by at least a tenth of the searches",
        search.filter(pl.col("share") >= 0.1),
        columns,
        note="R² in the search is optimistic, because the path was chosen by it. The rest are the "
        "other half of the people. Both come from models of half the sample, so they tend to be "
        "below the study's own.",
        source="class_search",
        by=TRAIT,
    )


def _step(name: str) -> str:
    if name == "none":
        return "No class helped"
    return " + ".join(map(words.behaviour, name.split("+")))
