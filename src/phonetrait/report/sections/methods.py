"""A methods text, written from the settings that were used and from what really ran."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import polars as pl

from phonetrait.core.big_five import SCORINGS
from phonetrait.core.statistics import MIN_GROUPS
from phonetrait.report import words
from phonetrait.report.blocks import Block, Items, Text
from phonetrait.report.findings import Findings, distinct, grouped
from phonetrait.report.references import cited_in, plain
from phonetrait.report.sections import controls, data_methods, repeated_rows, subgroups
from phonetrait.report.sections.behaviours import behaviour_methods
from phonetrait.report.sections.data_methods import in_full
from phonetrait.report.sections.performance import TESTS
from phonetrait.report.sections.sensors import sensor_methods
from phonetrait.report.sections.stability import stability_methods


def method(findings: Findings) -> Iterator[Text]:
    """Give the headings and paragraphs. Each function here yields the sentences of one."""
    parts = {
        "Sample": (data_methods.people,),
        "Questionnaire": (data_methods.questionnaire,),
        "Logs and features": (data_methods.logs, data_methods.features, data_methods.locations),
        "Prediction": (
            _prediction,
            _yes_no,
            repeated_rows.method,
            controls.method,
            subgroups.method,
        ),
        "Behaviours and interpretation": (behaviour_methods, _interpretation),
        "Further analyses": (sensor_methods, stability_methods, _tertiles, _checks),
        "Software": (_software,),
    }
    for heading, writers in parts.items():
        if paragraphs := [text for write in writers if (text := " ".join(write(findings)))]:
            yield Text(heading, "heading")
            yield from map(Text, paragraphs)


def methods(findings: Findings) -> Iterator[Block]:
    """Give the page the text and its references."""
    blocks = list(method(findings))
    yield Text("This text is also in manuscript.docx and methods.txt.", "note")
    yield from blocks
    if references := _references(blocks):
        yield Text("References", "heading")
        yield Items([("", reference) for reference in references], "references")


def as_text(findings: Findings) -> str:
    """Return the same as plain text."""
    blocks = list(method(findings))
    paragraphs, references = [block.text for block in blocks], _references(blocks)
    return "\n\n".join([*paragraphs, *(["References"] if references else []), *references]) + "\n"


def _references(blocks: list[Text]) -> list[str]:
    return list(map(plain, cited_in(" ".join(block.text for block in blocks))))


def _cross_validation(folds: int, repeats: int) -> str:
    return f"{folds}-fold cross-validation" + (f" repeated {repeats} times" if repeats > 1 else "")


def _prediction(findings: Findings) -> Iterator[str]:
    settings = findings.settings("models")
    if "performance" not in findings or "protocol" not in findings or not settings:
        return
    ran = findings.rows("protocol")[0]
    grouping = f" with folds grouped by {settings['groups']}" if settings["groups"] else ""
    traits = words.counted(findings.verdicts.height, "trait")
    we = "Adapting the design of Stachl et al. (2020), we" if findings.big_five else "We"
    yield (
        f"{we} fitted models of {traits} in "
        f"{_cross_validation(ran['folds'], ran['repeats'])}{grouping}, against a baseline that "
        "predicts the training mean. All filtering, imputation, scaling and tuning used training "
        "rows only."
    )
    yield _filters(settings["preparation"])
    yield from _learners(settings, repeated="within_between" in findings)
    scored = findings["performance"].filter(pl.col("model") != "baseline")
    primary = settings["primary"]
    family = f" of the primary model, the {words.model_inside(primary)}" if primary else ""
    tests = int(scored["primary"].sum())
    adjusted = f"after adjustment (Holm, 1979) over {tests:,} tests" if tests > 1 else "in one test"
    rule = f"p ≤ {words.short(findings.alpha)} {adjusted}{family}"
    measures = (
        "We report Pearson's r and R² within test folds, and skill, 1 − SSE(model) / "
        "SSE(baseline) over all held-out rows"
    )
    if findings.confidence:
        yield f"{measures}."
        yield from _held_out_test(None if "within_between" in findings else settings["groups"])
        yield (
            f"A trait counted as predicted if {rule}. Intervals of the held-out r are at the "
            f"level {'where that procedure stopped' if tests > 1 else 'of that test'} "
            f"({findings.confidence}), so they exclude zero just where a trait was predicted. An "
            "upper limit below zero is given as zero, since cross-validation alone can push r "
            "below zero."
        )
        return
    yield f"{measures}, with variance-corrected 95% intervals (Nadeau & Bengio, 2003)."
    for test, rows in grouped(scored, "test").items():
        models = in_full(words.model_inside(name) for name in distinct(rows, "model"))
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


def _learners(settings: Mapping[str, Any], *, repeated: bool) -> Iterator[str]:
    models, forest, net = set(settings["models"]), settings["forest"], settings["net"]
    if models & {"ridge", "blend"}:
        penalty = "penalties averaged by their marginal likelihood"
        if repeated:
            penalty = "the penalty chosen by inner 5-fold cross-validation over people"
        yield (
            "Ridge regression was fitted to the features' ranks, with missing values at the middle "
            f"rank and {penalty}."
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
    clipped = f"median-imputed z scores clipped at ±{settings['preparation']['clip']:g} SD"
    classes = {own["name"]: f" ({_estimator(own)})" for own in settings.get("own", ())}
    for name in (name for name in settings["models"] if name not in words.MODELS):
        yield f"Our own model, {name}{classes.get(name, '')}, was fitted to {clipped}."
    if "net" in models:
        yield (
            f"The elastic net (Zou & Hastie, 2005) used {'ranks' if net['ranks'] else clipped}; "
            f"its mixing ({in_full(net['mixings'], 'or')}) and penalty (a path of "
            f"{net['penalties']}) were chosen by inner {net['inner_folds']}-fold cross-validation."
        )
    if "blend" in models:
        yield (
            "The blend averaged ridge regression, the forest and a ridge regression on the traits' "
            "principal components."
        )


def _estimator(own: Mapping[str, Any]) -> str:
    """Name the class and its parameters; any but a number or a word could be a path."""
    given = [
        f"{key} = {value}"
        if re.fullmatch(r"-?\d[\d.e+-]*|[A-Za-z_]\w*", str(value))
        else f"its own {key}"
        for key, value in own.get("parameters", {}).items()
    ]
    return f"{own['estimator']} with {in_full(given)}" if given else str(own["estimator"])


def _yes_no(findings: Findings) -> Iterator[str]:
    if "auc" in findings.get("performance"):
        targets = distinct(findings["performance"].drop_nulls("auc"), "target")
        yield (
            f"For {words.traits(targets, most=len(targets))}, coded 0 and 1, folds were stratified "
            "and predictions were kept between 0 and 1 as probabilities, so that skill is the "
            "Brier skill. There the held-out r was computed with the predictions' ranks, which "
            "makes its test and interval those of the AUC."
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
            f"{words.model_inside(ran['model'])} on "
            f"{words.counted(ran['repeats'], 'random half', 'random halves')} of the people"
            f"{f', keeping each {groups} together' if groups else ''}. From the mean-only model, "
            f"it added the class with the lowest {inner} until none added more than "
            f"{settings['search_gain']:g} to R², and was scored on the other half."
        )


def _ran(findings: Findings, analysis: str) -> str:
    return "; ".join(
        f"{words.model_inside(row['model'])}, {_cross_validation(row['folds'], row['repeats'])}"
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
        count, cost, gamma = (in_full(settings[key], "or") for key in ("features", "c", "gamma"))
        yield (
            "Following Mønsted et al. (2018), a support vector machine with a radial kernel "
            "classified each trait's tertiles from the features most correlated with it, in "
            f"{folds}. Cut points, the number of features ({count}), C ({cost}) and γ ({gamma}) "
            "were learned within training sets, the last three by inner "
            f"{settings['inner_folds']}-fold cross-validation. A score on a cut point went to the "
            "upper tertile. Missing values were imputed by the training median, and each feature "
            "was scaled so that its training values ran from −1 to 1. Improvement is accuracy "
            f"divided by that of always guessing {guess[settings['baseline']]}, "
            "minus 1. It was tested by the one-sided variance-corrected t test (Nadeau & Bengio, "
            "2003) with adjustment over traits (Holm, 1979). A leaky protocol that selects on all "
            "data was run only to demonstrate overfitting."
        )
        if sizes := sorted({row["people"] for row in findings.rows("overfitting")}):
            yield f"Both protocols were compared in samples of {in_full(sizes)} people."
        if settings["permutations"]:
            times = words.counted(settings["permutations"], "time")
            yield f"A permutation test repeated the whole honest protocol {times}."
    if "projections" in findings and (settings := findings.settings("projections")):
        names = [
            name for name in distinct(findings["projections"], "method") if name not in SCORINGS
        ]
        yield (
            f"We also classified the tertiles of up to {settings['components']} components of the "
            "items (Mønsted et al., 2018), from these reductions fitted within training sets: "
            f"{'; '.join(words.reduction(name).lower() for name in names)}."
        )


def _checks(findings: Findings) -> Iterator[str]:
    if shuffled := findings.rows("check_shuffled"):
        covariates = dict.fromkeys(row["covariate"] for row in findings.rows("check_covariates"))
        names = [words.check(name) for name in covariates if name != "all_covariates"]
        compared = (
            f" and compared behaviour with covariates alone ({in_full(names)})" if names else ""
        )
        yield (
            "As checks with ridge regression, we shuffled each trait "
            f"{shuffled[0]['shuffles']} times{compared}."
        )
    if "learning_curve" in findings:
        yield "For a learning curve, we refitted it on parts of each training set."
    for row in findings.rows("check_power")[:1]:
        power = words.whole_percent(row["power"])
        yield f"We estimated the smallest effect that this sample could detect with {power} power."
    if "performance" in findings and findings.big_five:
        yield (
            "For context we used Stachl et al. (2020), Mønsted et al. (2018) and the meta-analysis "
            "of Marengo et al. (2023)."
        )


def _software(findings: Findings) -> Iterator[str]:
    about = findings.about
    if versions := about.get("versions"):
        named = (f"{name} {number}" for name, number in versions.items())
        yield f"We used {in_full(named).replace('python ', 'Python ')}."
    if (seed := about.get("seed")) not in (None, ""):
        yield f"The random {'seeds were' if isinstance(seed, str) else 'seed was'} {seed}."
