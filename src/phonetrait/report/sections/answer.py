"""The answer in plain words: which traits, how well, how surely, and what that does not mean."""

from collections.abc import Collection, Iterator, Sequence

from phonetrait.core.errors import listing
from phonetrait.report import words
from phonetrait.report.blocks import Block, Figure, Items, Row, Text
from phonetrait.report.claims import claims
from phonetrait.report.figures.performance import estimates
from phonetrait.report.findings import Findings
from phonetrait.report.sections import controls, repeated_rows
from phonetrait.report.sections.behaviours import what_goes_with
from phonetrait.report.sections.performance import limit

FEW_PEOPLE = 100
"""Below this, a study is unlikely to detect even the strongest published effects."""

SPELLED_OUT = 5
"""Traits that get a sentence of their own; the figure and the tables hold all."""


def answer(findings: Findings) -> Iterator[Block]:
    """Open the report."""
    scored, classified = "performance" in findings, "tertiles" in findings
    verdicts = findings.verdicts.to_dicts() if scored else _honest(findings)
    yield Text(_headline(findings, verdicts, scored=scored), "lead")
    if warnings := list(_warnings(findings)):
        yield Items(warnings, "warning")
    if not verdicts:
        return
    if leading := list(what_goes_with(findings)):
        yield from (*leading, Text("How well all features together predict", "heading"))
    if scored:
        yield from _scores(findings, verdicts)
    for name, section in (("within_between", repeated_rows), ("increments", controls)):
        if name in findings:
            yield Text(f"{section.conclusion(findings)} See “{section.TITLE}”.")
    if classified:
        yield from _tertiles(findings, alone=not scored)
    yield Text("What this does not mean", "heading")
    yield Items(list(_limits(findings, verdicts)))


def _honest(findings: Findings) -> Sequence[Row]:
    return findings.rows("tertiles", protocol="honest")


def _headline(findings: Findings, verdicts: Sequence[Row], *, scored: bool) -> str:
    if not verdicts:
        return "No model was evaluated, so this report makes no claim about any trait."
    found = [row["target"] for row in verdicts if row["significant"]]
    missed = [row["target"] for row in verdicts if not row["significant"]]
    counts = [row["n"] for row in verdicts if row["significant"] or not found]
    people = " to ".join(dict.fromkeys(map(words.count, (min(counts), max(counts)))))
    depending = " (depending on the trait)" if min(counts) < max(counts) else ""
    simulated = "simulated " if findings.about.get("simulated") else ""
    start = f"Among {people} {simulated}people{depending}, phone data"
    if "within_between" in findings:
        start = f"Over all rows of {people} {simulated}people{depending}, phone data"
    task = "" if scored else " as low, middle or high"
    verb = "predicted" if scored else "classified"
    if not found:
        which = words.traits(missed) if len(missed) == 1 else f"any of the {len(missed)} traits"
        return (
            f"{start} did not detectably {'predict' if scored else 'classify'} {which}{task} "
            "better than a guess that ignores the phone."
        )
    weak = [r["target"] for r in verdicts if scored and r["significant"] and r["skill"] <= 0]
    found = [target for target in found if target not in weak]
    which = words.traits(found)
    if len(found) > SPELLED_OUT:
        domains = findings.domains_among(found)
        which = f"{len(found)} of {len(verdicts)} traits"
        which += f", including {words.traits(domains)}," if domains else ""
    sentence = f"{start} {verb} {which}{task} better than a guess that ignores the phone."
    if weak:
        linked = (
            f"were linked to {words.traits(weak, most=SPELLED_OUT)}, but did not yet predict "
            f"{'it' if len(weak) == 1 else 'them'} better than"
        )
        sentence = (
            f"{sentence} They {linked} the guess."
            if found
            else f"{start} {linked} a guess that ignores the phone."
        )
    if len(missed) > SPELLED_OUT:
        return f"{sentence} No signal was detected for the other {len(missed)}."
    if missed:
        return f"{sentence} No signal was detected for {words.traits(missed, last='or')}."
    return sentence


def _warnings(findings: Findings) -> Iterator[tuple[str, str]]:
    flags = findings.flags(findings.get("checks"))
    if findings.about.get("unfinished"):
        yield "Not finished.", "The interpretation is yet to come. This page will then be replaced."
    if findings.about.get("simulated"):
        yield "Simulated data.", "The effects were planted, and say nothing about real people."
    for note in findings.rows("notes", code="subgroup"):
        yield "One subgroup.", note["note"]
    # A covariate casts doubt only on a trait of which something is claimed; a leak does on any.
    claimed = {*findings.predicted, *claims(findings)}
    claimed |= {row["target"] for row in _honest(findings) if row["significant"]}
    doubts = (row for row in flags if row["target"] in claimed or row["check"] == "shuffled")
    if flagged := [row for row in doubts if row["check"] != "detectable_effect"]:
        targets = dict.fromkeys(row["target"] for row in flagged)
        checks = dict.fromkeys(words.check(row["check"]) for row in flagged)
        yield (
            "Read with care.",
            f"Artefact checks raised a flag for {words.traits(targets, most=SPELLED_OUT)} "
            f"({listing(checks)}). See “Artefact checks” before you rely on these results.",
        )
    if any(row["n"] < FEW_PEOPLE for row in findings.rows("performance", significant=True)):
        yield (
            "Small samples overstate.",
            "With so few people, only an effect that looks large can pass the test, so one "
            "that passes is probably smaller than it looks. Replicate before you rely on it.",
        )
    underpowered = (row["target"] for row in flags if row["check"] == "detectable_effect")
    if weak := [target for target in underpowered if target not in findings.predicted]:
        effect = "the strongest published effect" if findings.big_five else "a large effect"
        effect += " between people" * ("within_between" in findings)
        yield (
            "Too few people to rule much out.",
            f"Even {effect} could well have been missed for "
            f"{words.traits(weak, most=SPELLED_OUT)}.",
        )


def _scores(findings: Findings, verdicts: Sequence[Row]) -> Iterator[Block]:
    measure = "r" if findings.confidence else "skill"
    found = sorted((row for row in verdicts if row["significant"]), key=lambda row: -row[measure])
    several = findings["performance"].filter("primary")["model"].n_unique() > 1
    if len(found) > SPELLED_OUT:
        yield Text(f"The {SPELLED_OUT} strongest (the best of many always look a little too good):")
    if found:
        yield Items(
            [
                _how_well(row, _own_n(row, verdicts), findings.confidence, name_model=several)
                for row in found[:SPELLED_OUT]
            ]
        )
    if len(found) > SPELLED_OUT:
        yield Text(f"“Performance” gives all {len(verdicts)} traits.")
    doubtful = [
        row["target"]
        for row in found
        if row["test"] == "permutation" and row["p_corrected_t"] > findings.alpha
    ]
    if doubtful:
        yield Text(
            f"For {words.traits(doubtful)}, shuffling shows a link with behaviour, but the more "
            "cautious t test does not confirm the gain over the guess."
        )
    if findings.small and not findings.confidence:
        yield Text(
            "Test folds this small make correlations erratic, so the measure to read is skill: "
            "the share of the guess's squared error that the model removes, over all held-out "
            "people. Zero is no better than guessing the average; below zero is worse."
        )
    yield Figure(
        "answer",
        "How well each trait was predicted in people the model had not seen",
        _caption(findings)
        + (" Each trait shows its first significant model, else its first." if several else ""),
        "performance",
        estimates(findings.verdicts, bounded=bool(findings.confidence), small=findings.small),
        findings.verdicts,
    )


def _caption(findings: Findings) -> str:
    if not findings.confidence:
        return (
            "Means over test folds. Skill is the share of squared error removed, compared with "
            "guessing the training average. The verdict is adjusted for the number of traits; its "
            "test gives no interval of these measures."
        )
    return (
        "The correlation between predictions and scores over all held-out people, "
        f"with {findings.confidence} intervals. That level follows from the one-sided test and "
        "its adjustment for the number of traits, so a trait passes the test exactly when its "
        "interval lies above zero."
    )


def _own_n(row: Row, verdicts: Sequence[Row]) -> str:
    """Give a trait's number of people, where the traits differ in it."""
    return f", n = {words.count(row['n'])}" if any(o["n"] != row["n"] for o in verdicts) else ""


def _how_well(
    row: Row, people: str, confidence: str | None, *, name_model: bool
) -> tuple[str, str]:
    text = f"{words.whole_percent(row['skill'])} less squared error than the guess"
    if row["skill"] <= 0:
        text = "but no less squared error than guessing the average"
    elif row["skill"] < 0.005:
        text = "under 1% less squared error than the guess"
    if row.get("auc") is not None:
        ends = (words.fine(row[end]) for end in ("auc_low", "auc_high"))
        interval = f"{confidence or '95%'} interval {' to '.join(ends)}"
        text = f"AUC = {words.fine(row['auc'])} ({interval}), {text} (Brier skill)"
    elif confidence:
        interval = f"{confidence} interval {limit(row['r_low'])} to {limit(row['r_high'])}"
        text = f"r = {words.decimal(row['r'])} ({interval}), {text}"
    elif row["lead"] == "r":
        text = f"r = {words.decimal(row['r_mean'])}, {text}"
    model = f" ({words.model_inside(row['model'])})" if name_model else ""
    return (
        f"{words.trait(row['target'])}{model}:",
        f"{text}, adjusted {words.p_clause(row['p_holm'])}{people}.",
    )


def _tertiles(findings: Findings, *, alone: bool) -> Iterator[Block]:
    rows = _honest(findings)
    found = [row for row in rows if row["significant"]]
    if not alone:
        outcome = (
            f"beat the baseline for {words.traits(row['target'] for row in found)}"
            if found
            else "did not detectably beat the baseline for any trait"
        )
        sentence = f"A second analysis, which sorts people into low, middle and high, {outcome}"
        yield Text(f"{sentence} (see “Tertile classification”).")
        return
    shown = found or rows
    yield Items([_how_often(row, _own_n(row, rows)) for row in shown[:SPELLED_OUT]])
    if len(shown) > SPELLED_OUT:
        yield Text(f"“Tertile classification” gives all {len(rows)} traits.")


def _how_often(row: Row, people: str) -> tuple[str, str]:
    low, high = words.change(row["improvement_low"]), words.change(row["improvement_high"])
    return (
        f"{words.trait(row['target'])}:",
        f"{words.percent(row['accuracy'])} correct against {words.percent(row['baseline'])} for "
        f"the guess, a relative change of {words.change(row['improvement'])} "
        f"({words.level_of(row['confidence'])} interval {low} to {high}), adjusted "
        f"{words.p_clause(row['p_holm'])}{people}.",
    )


def _limits(findings: Findings, verdicts: Sequence[Row]) -> Iterator[tuple[str, str]]:
    found = [row for row in verdicts if row["significant"]]
    if found:
        if "performance" in findings:
            left = words.whole_percent(1 - max(0, *(row["skill"] for row in found)))
            error = f"leaves {left} of the variance unexplained"
        else:
            wrong = words.whole_percent(1 - max(row["accuracy"] for row in found))
            error = f"puts {wrong} of people in the wrong third"
        yield (
            "It is not a test for individuals.",
            f"The {'best ' * (len(found) > 1)}model {error}. These results support research on "
            "groups, not decisions about a person.",
        )
    if found or claims(findings):
        yield (
            "It does not show a cause.",
            "Age, occupation or the kind of phone can shape both behaviour and answers.",
        )
    if missed := {row["target"] for row in verdicts if not row["significant"]}:
        yield "“Not detected” is not “absent”.", _what_could_be_missed(findings, missed)
    yield (
        "It may not carry over.",
        "The figures hold for people, phones and measures like those of this study.",
    )
    if findings.rows("tertiles", protocol="leaky"):
        yield (
            "Leaky figures are not results.",
            "They appear under “Tertile classification” only to show how far choosing features on "
            "all the data misleads.",
        )


def _what_could_be_missed(findings: Findings, missed: Collection[str]) -> str:
    sentence = "More people, longer logs or other sensors might reveal a signal."
    rows = [row for row in findings.rows("check_power") if row["target"] in missed]
    limits = [row["r_detectable"] for row in rows if row["r_detectable"] is not None]
    if not limits or "performance" not in findings:
        return sentence
    needed = " to ".join(dict.fromkeys(map(words.decimal, (min(limits), max(limits)))))
    effect = "an effect between people" if "within_between" in findings else "an effect"
    return (
        f"In this sample, {effect} must reach about r = {needed} to be detected "
        f"{words.whole_percent(rows[0]['power'])} of the time. {sentence}"
    )
