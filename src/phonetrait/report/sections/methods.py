"""A methods text, written from the settings that were used and from what really ran."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import polars as pl

from phonetrait.core.errors import listing
from phonetrait.core.statistics import MIN_GROUPS
from phonetrait.report import words
from phonetrait.report.blocks import Block, Items, Text
from phonetrait.report.findings import Findings, distinct, grouped
from phonetrait.report.references import cited_in
from phonetrait.report.sections.behaviours import behaviour_methods
from phonetrait.report.sections.performance import TESTS

SCORING_NOTES = (
    *("rows_left_out", "no_answer", "reversed_in_file", "unanswered", "doubtful_items"),
    "questionnaire",  # Any of them, in store format 1.
)
"""The codes of the notes that belong in a manuscript."""

_PROPER_NAMES = {
    "aware": "AWARE",
    "beiwe": "Beiwe",
    "radar": "RADAR-base",
    "studentlife": "StudentLife",
    "copenhagen": "Copenhagen Networks Study",
    "spotify": "Spotify",
    "python": "Python",
    "bfi44": "BFI-44",
    "bfi2": "BFI-2",
    "bfi2s": "BFI-2-S",
    "bfi2xs": "BFI-2-XS",
    "bfi10": "BFI-10",
    "tipi": "TIPI",
    "miniipip": "Mini-IPIP",
    "ipip50": "IPIP-50",
    "ipipneo120": "IPIP-NEO-120",
}


def methods(findings: Findings) -> Iterator[Block]:
    """Give the text and its references."""
    paragraphs = _paragraphs(findings)
    yield Text("This text is also in methods.txt, to adapt for a manuscript.", "note")
    yield from map(Text, paragraphs)
    if references := cited_in(" ".join(paragraphs)):
        yield Text("References", "heading")
        yield Items([("", reference) for reference in references], "references")


def as_text(findings: Findings) -> str:
    """Return the same as plain text."""
    paragraphs = _paragraphs(findings)
    references = cited_in(" ".join(paragraphs))
    return "\n\n".join([*paragraphs, *(["References"] if references else []), *references]) + "\n"


def _paragraphs(findings: Findings) -> list[str]:
    parts = (_data, _prediction, behaviour_methods, _interpretation, _tertiles, _closing)
    return [text for part in parts if (text := " ".join(part(findings)))]


def _all(items: Iterable[object], last: str = "and") -> str:
    """List items in full: a methods text may leave none out."""
    names = (f"{item:g}" if isinstance(item, float) else item for item in items)
    return listing(names, most=10_000, last=last)


def _named(name: str) -> str:
    return _PROPER_NAMES.get(name, name)


def _cross_validation(folds: int, repeats: int) -> str:
    return f"{folds}-fold cross-validation" + (f" repeated {repeats} times" if repeats > 1 else "")


def _data(findings: Findings) -> Iterator[str]:
    about = findings.about
    if about.get("simulated"):
        yield "All data were simulated."
    if about.get("people") and about.get("features"):
        features = words.counted(about["features"], "behavioural feature")
        yield f"The data were {features} of {words.people(about['people'])}."
        for ran in findings.rows("protocol")[:1]:
            if ran["usable_features"] < ran["features"]:
                usable = words.count(ran["usable_features"])
                yield f"On the whole sample, {usable} of them passed the filters described below."
    if about.get("formats"):
        formats = _all(map(_named, about["formats"]))
        yield (
            f"Features were computed from phone logs in the {formats} format, on each person's "
            "local clock and over observed days only."
        )
    if extraction := findings.settings("features"):
        yield f"Night ran from {extraction['night_start'][:5]} to {extraction['night_end'][:5]}."
    if rules := list(_inclusion_rules(findings)):
        yield f"To be included, people needed {_all(rules)}."
    if "reliability" in findings and (scoring := findings.settings("traits")):
        instrument = about.get("instrument")
        key = f"on the {_named(instrument)}" if instrument else "by the study's own key"
        yield (
            f"Traits were scored {key} as item means, where at least "
            f"{words.whole_percent(scoring['min_answered'])} of a scale's items were answered."
        )
        yield from (row["note"] for row in findings.rows("notes") if row["code"] in SCORING_NOTES)


def _inclusion_rules(findings: Findings) -> Iterator[str]:
    rules = findings.settings("inclusion")
    if not rules or not findings.about.get("formats"):
        return
    logged = {row["stream"] for row in findings.rows("coverage_summary") if row["people"]}

    def applied(stream: str) -> bool:
        return stream in logged or not rules["only_recorded"]

    if rules["min_days"]:
        yield f"at least {words.counted(rules['min_days'], 'observed day')}"
    for stream, least in rules["min_events"].items():
        if least and applied(stream):
            yield f"at least {words.counted(least, 'record')} of {stream}"
    yield from (f"a log of {stream}" for stream in rules["require"] if applied(stream))
    recorded = findings.about.get("friends_recorded")
    if rules["min_friends"] and (recorded or not rules["only_recorded"]):
        yield f"at least {words.counted(rules['min_friends'], 'friend')}"


def _prediction(findings: Findings) -> Iterator[str]:
    settings = findings.settings("models")
    if "performance" not in findings or "protocol" not in findings or not settings:
        return
    ran = findings.rows("protocol")[0]
    grouping = f" with folds grouped by {settings['groups']}" if settings["groups"] else ""
    traits = words.counted(findings.verdicts.height, "trait")
    yield (
        f"Adapting the design of Stachl et al. (2020), we fitted models of {traits} in "
        f"{_cross_validation(ran['folds'], ran['repeats'])}{grouping}, against a baseline that "
        "predicts the training mean. All filtering, imputation, scaling and tuning used training "
        "rows only."
    )
    yield _filters(settings["preparation"])
    yield from _learners(settings)
    scored = findings["performance"].filter(pl.col("model") != "baseline")
    primary = settings["primary"]
    family = f" of the primary model, the {words.model(primary).lower()}" if primary else ""
    tests = words.counted(int(scored["primary"].sum()), "test")
    rule = f"p ≤ {words.short(findings.alpha)} after adjustment (Holm, 1979) over {tests}{family}"
    measures = (
        "We report Pearson's r and R² within test folds, and skill, 1 − SSE(model) / "
        "SSE(baseline) over all held-out rows"
    )
    if findings.confidence:
        yield f"{measures}."
        yield from _held_out_test(settings["groups"])
        yield (
            f"A trait counted as predicted if {rule}. Intervals of the held-out r are at the "
            f"level where that procedure stopped ({findings.confidence}), so they exclude zero "
            "for just these traits."
        )
        return
    yield f"{measures}, with variance-corrected 95% intervals (Nadeau & Bengio, 2003)."
    for test, rows in grouped(scored, "test").items():
        models = _all(words.model(name).lower() for name in distinct(rows, "model"))
        kept = f" that kept each {settings['groups']} together" if settings["groups"] else ""
        shuffles = f"{words.count(ran['permutations'])} shuffles of the scores{kept}"
        detail = f"{shuffles}, with skill on the first repeat's folds as the statistic, "
        yield (
            f"We compared the {models} with the baseline by {TESTS[test]} "
            f"({detail if test == 'permutation' else ''}one-sided)."
        )
    yield f"A trait counted as predicted if skill was above zero and {rule}."


def _held_out_test(groups: str | None) -> Iterator[str]:
    yield (
        "We tested the held-out r, the correlation between the scores' and the held-out "
        "predictions' deviations from the training mean, pooled over folds and repeats, by a "
        "one-sided t test of Fisher's z. Its variance was the jackknife's, at least that of "
        "normal data, and doubled because each person helps to predict the others."
    )
    if groups:
        yield (
            f"The jackknife left out whole groups by {groups}; where these were effectively "
            f"fewer than {MIN_GROUPS}, it left out people, and deviations were centred within "
            "groups."
        )


def _filters(preparation: Mapping[str, Any]) -> str:
    reasons = ["constant or nearly so" if preparation["near_zero_variance"] else "constant"]
    if (most := preparation["max_missing"]) < 1:
        reasons.append(f"missing for over {words.whole_percent(most)} of people")
    if limit := preparation["max_correlation"]:
        reasons.append(f"correlated above {words.decimal(limit)} with another")
    return f"Features were dropped if {', or '.join(reasons)}."


def _learners(settings: Mapping[str, Any]) -> Iterator[str]:
    models, forest, net = set(settings["models"]), settings["forest"], settings["net"]
    if models & {"ridge", "blend"}:
        yield (
            "Ridge regression was fitted to the features' ranks, with missing values at the middle "
            "rank and penalties averaged by their marginal likelihood."
        )
    if models & {"forest", "blend"}:
        tried = forest["mtry"] or "the square root of the number of"
        shape = f"trying {tried} features at each split, with a node size of {forest['node_size']}"
        if forest["tune"]:
            shape = (
                "with the features tried at each split and the node size tuned by inner "
                f"{forest['inner_folds']}-fold cross-validation"
            )
        yield (
            f"The random forest (Breiman, 2001) grew {words.counted(forest['trees'], 'tree')} on "
            f"median-imputed features, {shape}."
        )
    if "net" in models:
        clipped = f"standardised features clipped at ±{settings['preparation']['clip']:g} SD"
        yield (
            f"The elastic net (Zou & Hastie, 2005) used {'ranks' if net['ranks'] else clipped}; "
            f"its mixing ({_all(net['mixings'], 'or')}) and penalty (a path of {net['penalties']}) "
            f"were chosen by inner {net['inner_folds']}-fold cross-validation."
        )
    if "blend" in models:
        yield (
            "The blend averaged ridge regression, the forest and a ridge regression on the traits' "
            "principal components."
        )


def _interpretation(findings: Findings) -> Iterator[str]:
    settings = findings.settings("explain")
    if not settings:
        return
    if "top_features" in findings:
        chosen = "chosen" if settings["targets"] else "significantly predicted"
        yield (
            f"For the {chosen} traits, we measured importance by shuffling each feature "
            f"{words.counted(settings['shuffles'], 'time')} among held-out people "
            f"({_ran(findings, 'importance')}), and tested it by the one-sided variance-corrected "
            "t test with adjustment over all features (Holm, 1979)."
        )
    if "ale" in findings:
        yield (
            f"Accumulated local effects (Apley & Zhu, 2020) of the top {settings['top']} features "
            f"used up to {settings['ale_intervals']} quantile intervals."
        )
    if "class_importance" in findings:
        test = (
            "by one-sided t tests of the rise in held-out loss when a class was shuffled, without "
            "refitting and with the variance doubled for cross-validation"
        )
        if settings["class_test"] == "pimp":
            test = (
                f"by PIMP (Altmann et al., 2010) with {settings['pimp_permutations']} permutations"
            )
        yield (
            "The unique and combined importance of classes of behaviour (what a class achieves "
            "alone, and what it adds to the others; Au et al., 2022) was "
            f"tested {test}, with adjustment within each trait (Holm, 1979)."
        )
    if "class_effects" in findings:
        needs = "the class day and night"
        if settings["night_features"] != "apart":
            needs = f"both its own class and {needs}"
        yield (
            "Class effects are mean gains over refits on all combinations of classes "
            f"({_ran(findings, 'subsets')}); a day or night feature needed {needs}."
        )
    for ran in findings.rows("explain_protocol", analysis="search"):
        groups = findings.settings("models").get("groups")
        inner = "10-fold cross-validated error"
        if ran["model"] == "ridge":
            inner = (
                f"leave-one-{'group-' if groups else ''}out error (in closed form, at the half's "
                "ranks and shrinkage)"
            )
        yield (
            "A greedy forward search over classes refitted the "
            f"{words.model(ran['model']).lower()} on "
            f"{words.counted(ran['repeats'], 'random half', 'random halves')} of the people"
            f"{f', keeping each {groups} together' if groups else ''}. From the mean-only model, "
            f"it added the class with the lowest {inner} until none added more than "
            f"{settings['search_gain']:g} to R², and was scored on the other half."
        )


def _ran(findings: Findings, analysis: str) -> str:
    return "; ".join(
        f"{words.model(row['model']).lower()}, {_cross_validation(row['folds'], row['repeats'])}"
        for row in findings.rows("explain_protocol", analysis=analysis)
    )


def _tertiles(findings: Findings) -> Iterator[str]:
    settings = findings.settings("tertiles")
    if "tertiles" in findings and settings:
        guess = {
            "sample": "the training set's commonest tertile, scored on the whole sample",
            "training": "the training set's commonest tertile",
            "test": "the test set's commonest tertile",
        }
        folds = _cross_validation(settings["folds"], settings["repeats"])
        groups = settings.get("groups")
        folds = f"{folds}, with folds grouped by {groups}" if groups else f"stratified {folds}"
        yield (
            "Following Mønsted et al. (2018), a support vector machine with a radial kernel "
            "classified each trait's tertiles from the features most correlated with it, in "
            f"{folds}. Cut points, "
            f"the number of features ({_all(settings['features'], 'or')}), C "
            f"({_all(settings['c'], 'or')}) and γ ({_all(settings['gamma'], 'or')}) were learned "
            "within training sets, the last three by inner "
            f"{settings['inner_folds']}-fold cross-validation. Improvement is accuracy divided by "
            f"that of always guessing {guess[settings['baseline']]}, "
            "minus 1. It was tested by the one-sided variance-corrected t test (Nadeau & Bengio, "
            "2003) with adjustment over traits (Holm, 1979). A leaky protocol that selects on all "
            "data was run only to demonstrate overfitting."
        )
        if settings["permutations"]:
            times = words.counted(settings["permutations"], "time")
            yield f"A permutation test repeated the whole honest protocol {times}."
    if "projections" in findings and (settings := findings.settings("projections")):
        names = [name for name in distinct(findings["projections"], "method") if name != "big_five"]
        yield (
            f"We also classified the tertiles of up to {settings['components']} components of the "
            "items (Mønsted et al., 2018), from these reductions fitted within training sets: "
            f"{'; '.join(words.reduction(name).lower() for name in names)}."
        )


def _closing(findings: Findings) -> Iterator[str]:
    if shuffled := findings.rows("check_shuffled"):
        covariates = dict.fromkeys(row["covariate"] for row in findings.rows("check_covariates"))
        names = [words.check(name) for name in covariates if name != "all_covariates"]
        compared = f" and compared behaviour with covariates alone ({_all(names)})" if names else ""
        yield (
            "As checks with ridge regression, we shuffled each trait "
            f"{shuffled[0]['shuffles']} times{compared}."
        )
    if "performance" in findings:
        yield (
            "For context we used Stachl et al. (2020), Mønsted et al. (2018) and the meta-analysis "
            "of Marengo et al. (2023)."
        )
    about = findings.about
    if versions := about.get("versions"):
        yield f"We used {_all(f'{_named(name)} {number}' for name, number in versions.items())}."
    if (seed := about.get("seed")) not in (None, ""):
        yield f"The random {'seeds were' if isinstance(seed, str) else 'seed was'} {seed}."
