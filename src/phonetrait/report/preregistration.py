"""The paragraph that justifies a sample size, with every assumption behind it."""

from collections.abc import Iterator, Mapping
from typing import Any

import polars as pl

from phonetrait.core.errors import listing
from phonetrait.report import words
from phonetrait.report.words import count, counted, decimal, whole_percent

USUAL_POWER = 0.8
SMALL_STUDY = 200

_TAKEN = {
    "features": "the number of usable features",
    "behaviours": "the effective number of behaviours",
    "missing": "the share missing",
    "traits": "the number of traits",
}


def paragraph(plan: pl.DataFrame, assumptions: pl.DataFrame, version: str) -> str:
    """Word a plan for a preregistration."""
    assumed = assumptions.row(0, named=True)
    parts = (_method(assumed, version), _effect(assumed), _results(plan, assumed))
    return " ".join(sentence for part in parts for sentence in part)


def _method(assumed: Mapping[str, Any], version: str) -> Iterator[str]:
    yield f"We estimated power by simulation with phonetrait {version} (seed {assumed['seed']})."
    repeats, run = (counted(assumed[name], "repeat") for name in ("repeats", "simulated_repeats"))
    adjusted = f", with Holm's adjustment over {assumed['traits']} traits (Holm, 1979)"
    yield (
        f"The analysis was ridge regression on ranked features, in {repeats} of "
        f"{assumed['folds']}-fold cross-validation{f' (simulated with {run})' * (run != repeats)}, "
        "and a one-sided test of the correlation between held-out predictions and scores (the "
        f"held-out r) at α = {words.short(assumed['alpha'])}{adjusted * (assumed['traits'] > 1)}."
    )
    if assumed["other_analysis"]:
        yield "Our own analysis differs in its models, test, groups or filters, as may its power."
    spread = "in equal shares"
    if assumed["families"] > assumed["behaviours"]:
        spread = f"so unevenly, by a power law, as to amount to {count(assumed['behaviours'])}"
    yield (
        f"Simulated people were independent, and had {counted(assumed['features'], 'feature')}, "
        f"spread over {counted(assumed['families'], 'independent behaviour')} {spread}. A feature "
        f"correlated {decimal(assumed['loading'])} with its behaviour before being skewed, and "
        f"behaviours were missing at random for {whole_percent(assumed['missing'])} of people."
    )
    yield (
        "Trait scores were continuous and normal. Each was noise plus a linear signal, whose "
        "weights on the behaviours were random, with variances proportional to their numbers of "
        "features."
    )
    if taken := assumed.get("from_pilot"):
        pilot = "a simulated pilot" if assumed["pilot_simulated"] else "a pilot"
        names = listing(_TAKEN[name] for name in taken.split(", "))
        yield f"From {pilot} of {words.people(assumed['pilot_people'])} we took {names}."


def _effect(assumed: Mapping[str, Any]) -> Iterator[str]:
    yield (
        f"We assumed a true r of {decimal(assumed['r_true'])}: the population correlation between "
        "the scores, measurement error included, and the best possible prediction from behaviour. "
        "A model that is fitted to a sample reaches less."
    )
    if "r_at" not in assumed:
        return
    source = "an earlier study, taken to have had features like these"
    if "pilot_model" in assumed:
        chosen = assumed["pilot_targets"] or f"its {counted(assumed['pilot_traits'], 'trait')}"
        source = f"the {'simulated ' * assumed['pilot_simulated']}pilot"
        source += f" ({words.model(assumed['pilot_model']).lower()}; mean over {chosen})"
    relation = "best fits" if assumed["r_true"] else "is the nearest possible to"
    yield (
        f"This value {relation} the held-out r of {decimal(assumed['r_observed'])} among "
        f"{words.people(assumed['r_at'])} in {source}. Its {whole_percent(assumed['confidence'])} "
        f"interval is {decimal(assumed['r_true_low'])} to {decimal(assumed['r_true_high'])}"
        f"{', which does not rule out that there is no effect' * (not assumed['r_true_low'])}."
    )
    yield (
        "An effect that was published, picked or followed up because it looked promising is "
        f"overstated{', most of all in so small a study' * (assumed['r_at'] < SMALL_STUDY)}, so "
        "the interval's lower end is the safer assumption."
    )


def _results(plan: pl.DataFrame, assumed: Mapping[str, Any]) -> Iterator[str]:
    def each(column: str) -> str:
        write = {"people": count, "r_expected": decimal}.get(column, _power)
        return listing(map(write, plan[column]), most=plan.height)

    several = assumed["traits"] > 1
    throughout = " in all traits" * several
    yield (
        f"With {each('people')} people after exclusions, the expected held-out r was "
        f"{each('r_expected')}, and the power to detect {'a given' if several else 'the'} trait "
        f"was {each('power')}{' if all traits have this effect' * several}."
    )
    if several:
        yield f"If it is the only trait with an effect, power was {each('power_alone')}."
    if "power_low" in plan:
        yield f"At the interval's lower end{throughout}, it was {each('power_low')}."
    enough, usual = plan.filter(pl.col("power") >= USUAL_POWER), whole_percent(USUAL_POWER)
    case = f"At the assumed true r{throughout}"
    if enough.is_empty():
        yield f"{case}, no size that we tried reached {usual} power."
    else:
        smallest = count(enough[0, "people"])
        yield f"{case}, the smallest size that we tried with {usual} power was {smallest}."
    fewest, error = plan.select(pl.min("simulated_traits"), pl.max("power_error")).row(0)
    yield (
        f"Each size rests on at least {count(fewest)} simulated traits, and the Monte Carlo "
        f"standard error of power was at most {max(100 * error, 0.1):.1f} percentage points."
    )


def _power(value: float) -> str:
    """No simulation can show that detection is certain, or impossible."""
    return ">99%" if value > 0.99 else "<1%" if value < 0.01 else whole_percent(value)
