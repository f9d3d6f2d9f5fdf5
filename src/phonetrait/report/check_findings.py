"""Each check's result as a sentence that a reader can quote, worded from the checks' figures."""

from collections.abc import Callable, Collection

import polars as pl

from phonetrait.core.big_five import domain_named
from phonetrait.core.covariates import ALL_COVARIATES, STANDARD_COVARIATES
from phonetrait.core.errors import listing
from phonetrait.core.settings import ALPHA
from phonetrait.report import words
from phonetrait.report.blocks import Row

LARGEST_PUBLISHED_R = 0.4
"""The best of the 35 traits and facets in Stachl et al. (2020)."""

NEGLIGIBLE_SKILL = 0.005
"""A covariate that explains less than this is not offered as the cause of a prediction."""


def check_findings(
    shuffled: pl.DataFrame,
    power: pl.DataFrame,
    covariates: pl.DataFrame,
    curves: pl.DataFrame,
    name: Callable[[str], str] = str,
    predicted: Collection[str] | None = None,
) -> pl.DataFrame:
    """Return `check, target, flagged, finding`, trait by trait; `name` spells a target.

    `predicted` are the traits that the study's own test detected. Without it, the shuffles decide.
    """

    def rows_of(table: pl.DataFrame, target: str) -> list[Row]:
        own = table.filter(target=target).to_dicts() if table.width else []
        return [row | {"target": name(target)} for row in own]

    found = []
    for target in shuffled["target"]:
        (real,), (reach,) = rows_of(shuffled, target), rows_of(power, target)
        beats_chance = real["p"] <= ALPHA and real["skill"] > 0
        detected = beats_chance if predicted is None else target in predicted
        found.append(("shuffled", target, real["flagged"], _shuffled(real, beats_chance, detected)))
        for row in rows_of(covariates, target):
            found.append((row["covariate"], target, row["flagged"], _covariate(row, detected)))
        weak = reach["r_detectable"] > LARGEST_PUBLISHED_R
        found.append(("detectable_effect", target, weak, _power(reach, weak, detected, target)))
        if curve := rows_of(curves, target):
            found.append(("learning_curve", target, False, _curve(curve, detected)))
    return pl.DataFrame(found, schema=["check", "target", "flagged", "finding"], orient="row")


def _share(skill: float) -> str:
    """Word a skill as variance explained; below the baseline, that is none."""
    return words.percent(skill) if skill >= 0.0005 else "under 0.1%" if skill > 0 else "none"


def _shuffled(row: Row, beats_chance: bool, detected: bool) -> str:
    target = row["target"]
    if row["flagged"]:
        return (
            f"Even with {target} shuffled among the people, the model explains "
            f"{_share(row['shuffled_skill_mean'])} of its variance. Information leaks from test "
            "to training rows: do not trust this trait's results."
        )
    verdict = "more than" if beats_chance else "no more than"
    chance = f", {verdict} shuffling gives by chance (unadjusted {words.p_clause(row['p'])})"
    return (
        f"Shuffled among the people {row['shuffles']} times, {target} is not predicted: no sign of "
        f"a leak. With the real scores, behaviour explains {_share(row['skill'])} of the "
        f"variance{chance if row['skill'] > 0 else ''}."
        + " The study's adjusted test does not confirm that."
        * (beats_chance and not detected)
    )


def _named(covariate: str) -> str:
    return STANDARD_COVARIATES.get(covariate, covariate)


def members(row: Row) -> str:
    """List what the check's own set of covariates holds."""
    names = (row.get("members") or "").split("+")
    return listing(map(_named, names), most=50) if any(names) else "all that are known"


def _covariate(row: Row, detected: bool) -> str:
    target, name = row["target"], row["covariate"]
    rival = "that set" if name == ALL_COVARIATES else _named(name)
    subject = f"{words.sentence_case(rival)} alone"
    if name == ALL_COVARIATES:
        subject = f"The set of covariates ({members(row)})"
    p = words.p_clause(row["p_added"])
    added = f"{words.points(row['skill_added'])} percentage points (unadjusted {p})"
    adds = f"Behaviour adds {added if row['behaviour_adds'] else 'nothing detectable'} to it."
    if not row["predicts"]:
        return f"{subject} was not found to predict {target}." + (f" {adds}" if detected else "")
    start = f"{subject} explains {_share(row['skill_alone'])} of the variance in {target}. {adds}"
    if row["skill_alone"] < NEGLIGIBLE_SKILL:
        return (
            f"{subject} is related to {target}, but explains {_share(row['skill_alone'])} of "
            f"its variance in held-out people. {adds}"
        )
    if name == "missingness":
        start += " A gap can mean failed logging, or a behaviour that never occurred."
    if not row["flagged"]:
        return start + f" The prediction from behaviour is not just {rival}." * detected
    if detected and row["behaviour_adds"]:
        return (
            f"{start} That is under half of the {_share(row['skill_behaviour'])} that behaviour "
            f"explains on its own: an effect remains, but most of its size may reflect {rival}."
        )
    if detected:
        return (
            f"{start} Behaviour on its own explains {_share(row['skill_behaviour'])}, so that "
            f"prediction may reflect {rival} and not {target} itself."
        )
    return f"{start} Any prediction of {target} in this sample may reflect {rival}."


def _power(row: Row, weak: bool, detected: bool, target: str) -> str:
    sentence = (
        f"With {row['n']:,} people and {row['tests']} test{'s' * (row['tests'] > 1)}, predictions "
        f"must correlate about {words.decimal(row['r_detectable'])} with {row['target']} to be "
        f"detected {row['power']:.0%} of the time"
        + ("." if detected else "; weaker effects may well be missed.")
    )
    if not weak:
        return sentence
    lesson = (
        "an effect that is found in such a sample is probably smaller than it looks"
        if detected
        else "finding nothing in such a sample says little"
    )
    if not domain_named(target):
        return f"{sentence} That is a large effect, so {lesson}."
    largest = words.decimal(LARGEST_PUBLISHED_R)
    return f"{sentence} Stachl et al. found at most {largest}, so {lesson}."


def _curve(points: list[Row], detected: bool) -> str:
    full = points[-1]
    half = min(points[:-1], key=lambda point: abs(point["people"] - full["people"] / 2))
    if not detected:
        verdict = "No effect was detected, so the curve mostly shows noise."
    elif full["skill"] > max(1.2 * half["skill"], points[-2]["skill"]):
        verdict = "The curve is still rising, so more people would probably help."
    else:
        verdict = "The curve has levelled off, as far as so rough a curve can show."
    return (
        f"Behaviour explains {_share(half['skill'])} of the variance in {full['target']} when "
        f"trained on {half['people']:,} people, and {_share(full['skill'])} when trained on "
        f"{full['people']:,}. {verdict}"
    )
