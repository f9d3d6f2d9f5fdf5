"""Checks that tell a real result from an artefact."""

from collections.abc import Iterator

from phonetrait.core.covariates import ALL_COVARIATES
from phonetrait.core.errors import listing
from phonetrait.report import words
from phonetrait.report.blocks import PEOPLE, TRAIT, Block, Items, Row, Text, label, number, table
from phonetrait.report.check_findings import check_findings, members
from phonetrait.report.figures.performance import learning_curves, named_curves
from phonetrait.report.findings import Findings, distinct

FLAG = number("Flag", "flagged", words.yes_no)
MOST_FLAGS = 6
_IN_WORDS = "Each check in words"


def checks(findings: Findings) -> Iterator[Block]:
    """State what was flagged, and then give the evidence."""
    if "check_shuffled" not in findings or "check_power" not in findings:
        return
    figures = ("check_shuffled", "check_power", "check_covariates", "learning_curve")
    shuffled, power, covariates, curves = map(findings.get, figures)
    predicted = findings.predicted if "performance" in findings else None
    worded = check_findings(shuffled, power, covariates, curves, words.trait, predicted)
    flagged = findings.flags(worded)
    covered = listing(map(words.check, distinct(worded, "check")), most=20)
    yield Text(
        "A model can succeed for the wrong reason, such as the kind of phone or the amount of "
        f"data. The checks covered {covered}. They use ridge regression, and by default only the "
        "first repeat's folds"
        + ", so their skills can differ a little from those under “Performance”"
        * ("performance" in findings)
        + ". They take each person's means, and " * ("within_between" in findings)
        + ". They " * ("within_between" not in findings)
        + (
            f"raised {words.counted(len(flagged), 'flag')}."
            if flagged
            else "raised no flag, which does not rule out causes that were not recorded."
        )
    )
    if flagged:
        more = [("", f"“{_IN_WORDS}” has the other {len(flagged) - MOST_FLAGS}.")]
        shown = [_flag(row) for row in flagged[:MOST_FLAGS]]
        yield Items(shown + more if len(flagged) > MOST_FLAGS else shown, "warning")
    columns = [label("Check", "check", _name), label("Finding", "finding", style="prose"), FLAG]
    yield table(_IN_WORDS, worded, columns, source="checks", by=TRAIT, strong="flagged")
    yield from _evidence(findings)
    note = "A line still rising at its right end suggests that more people would help."
    note += named_curves(shuffled)
    title = "Learning curve"
    yield from findings.figure("learning_curve", "learning-curve", title, note, learning_curves)


def _name(check: str) -> str:
    return words.sentence_case(words.check(check))


def _flag(row: Row) -> tuple[str, str]:
    return f"{words.trait(row['target'])}, {words.check(row['check'])}.", row["finding"]


def _evidence(findings: Findings) -> Iterator[Block]:
    columns = [
        TRAIT,
        number("Skill, real", "skill", words.percent),
        number("Shuffled, mean", "shuffled_skill_mean", words.percent),
        number("Shuffled, 95th percentile", "shuffled_skill_95", words.percent),
        number("p", "p", words.p_value),
        FLAG,
    ]
    title = "Traits shuffled among the people"
    note = "Shuffled traits should score about zero or below; more would point to a leak."
    yield from findings.table("check_shuffled", title, columns, note=note, strong="flagged")
    columns = [
        label("Covariate", "covariate", _name),
        number("Skill alone", "skill_alone", words.percent),
        number("Holm p", "p_alone_holm", words.p_value),
        number("Skill with behaviour", "skill_both", words.percent),
        number("Behaviour adds", "skill_added", words.change),
        number("Unad\u00adjusted p", "p_added", words.p_value),
        FLAG,
    ]
    title = "What covariates predict alone, and what behaviour adds to them"
    note = "".join(
        f"“All covariates together” are {members(row)}. The check chooses this set itself, so "
        "what behaviour adds to it is not what it adds to a study's own control variables."
        for row in findings.rows("check_covariates", covariate=ALL_COVARIATES)[:1]
    )
    options = {"note": note, "by": TRAIT, "strong": "flagged"}
    yield from findings.table("check_covariates", title, columns, **options)
    columns = [
        TRAIT,
        PEOPLE,
        number("Chance of detection", "power", words.whole_percent),
        number("Smallest r", "r_detectable"),
        number("At best", "r_best_case"),
    ]
    title = "The smallest effect that this sample could detect"
    note = "“At best” is for a plain test of one correlation, with no model to fit."
    yield from findings.table("check_power", title, columns, note=note)
