"""The power and the accuracy to expect at each sample size."""

import math
from collections.abc import Sequence

import polars as pl

from phonetrait.analyses.planning.effect import CONFIDENCE, Observed, true_r_behind
from phonetrait.analyses.planning.pilot import TAKEN, Pilot
from phonetrait.analyses.planning.results import Plan
from phonetrait.analyses.planning.settings import (
    MOST_FEATURES,
    MOST_PEOPLE,
    MOST_TRAITS,
    PlanSettings,
)
from phonetrait.analyses.planning.simulation import Simulation
from phonetrait.core.errors import InputError
from phonetrait.core.work import SERIAL, Runner
from phonetrait.models.settings import ModelSettings
from phonetrait.synthetic.table import FAMILY, LOADING, families_of

DRAWS = 1500
"""Simulated traits for each size."""

REPEATS = 2
"""More repeats of the cross-validation move power by under a point; more tables are worth more."""

MOST_SECONDS = 1200
_NOT_SIMULATED = ("counted", "test", "groups", "preparation")


def plan(
    settings: PlanSettings,
    models: ModelSettings,
    *,
    pilot: Pilot | None = None,
    seed: int,
    runner: Runner = SERIAL,
) -> Plan:
    """Simulate studies of each size, at the true r and at any ends of its interval."""
    kind = _kind_of_study(settings, models, seed)
    observed, earlier = None, kind
    if pilot and pilot.observed:
        observed = pilot.observed
        earlier = Simulation(pilot.features, pilot.behaviours, pilot.missing, 1, kind.models, seed)
    elif settings.r is not None and settings.r_at:
        observed = Observed(settings.r, settings.r_at)
    work = [(kind, people) for people in settings.people]
    _refuse_too_much(work + ([(earlier, observed.people)] if observed else []), runner)
    true_rs = true_r_behind(observed, earlier, runner) if observed else [settings.r or 0.0]
    traits = kind.run("Simulating studies", settings.people, true_rs, DRAWS, runner)
    assumed = {
        **dict(zip(("r_true", "r_true_low", "r_true_high"), true_rs, strict=False)),
        **{name: getattr(kind, name) for name in TAKEN},
        "loading": LOADING,
        "families": int(families_of(kind.features, kind.behaviours).max()) + 1,
        "alpha": models.alpha,
        "folds": models.folds,
        "repeats": models.repeats,
        "simulated_repeats": kind.models.repeats,
        "other_analysis": any(
            getattr(models, n) != getattr(kind.models, n) for n in _NOT_SIMULATED
        ),
        "seed": seed,
    }
    if observed:
        assumed |= {"r_observed": observed.r, "r_at": observed.people, "confidence": CONFIDENCE}
    if pilot:
        taken = [name for name in TAKEN if getattr(kind, name) == getattr(pilot, name)]
        assumed |= {"pilot_people": pilot.people, "pilot_simulated": pilot.simulated}
        assumed |= {"from_pilot": ", ".join(taken)}
    if pilot and pilot.observed:
        assumed |= {"pilot_model": pilot.model, "pilot_traits": pilot.traits}
        assumed |= {"pilot_targets": ", ".join(pilot.targets) or None}
    return Plan(plan=summarise(traits, kind), plan_assumptions=pl.DataFrame([assumed]))


def _kind_of_study(settings: PlanSettings, models: ModelSettings, seed: int) -> Simulation:
    features = settings.features
    behaviours = settings.behaviours or math.ceil(features / FAMILY)
    if behaviours > features:
        raise InputError(
            f"{features:,} features cannot measure {behaviours:,} independent behaviours. "
            "Give more --features or fewer --behaviours."
        )
    simulated = ModelSettings(
        folds=models.folds, repeats=min(models.repeats, REPEATS), alpha=models.alpha
    )
    return Simulation(features, behaviours, settings.missing, settings.traits, simulated, seed)


def _refuse_too_much(work: Sequence[tuple[Simulation, int]], runner: Runner) -> None:
    for kind, people in work:
        if people > MOST_PEOPLE or kind.features > MOST_FEATURES or kind.traits > MOST_TRAITS:
            raise InputError(
                f"The pilot is too large to simulate. The limits are {MOST_PEOPLE:,} people, "
                f"{MOST_FEATURES:,} features and {MOST_TRAITS} traits. Give --r, --features and "
                "--traits yourself."
            )
    seconds = sum(kind.seconds(people) for kind, people in work)
    if seconds > MOST_SECONDS:
        raise InputError(
            f"This plan would take about {seconds / 60:,.0f} minutes of one core, and the limit is "
            f"{MOST_SECONDS // 60}. Ask for fewer or smaller sizes, or for fewer --features."
        )
    if seconds > 120:
        runner.announce(f"This takes about {seconds / 60:.0f} minutes of one core.")


def summarise(traits: pl.DataFrame, kind: Simulation) -> pl.DataFrame:
    """Return one row a size. The first effect is the assumed one; any others bound it."""
    alpha = kind.models.alpha
    traits = traits.with_columns(detected=pl.col("p_holm") <= alpha)
    assumed = traits.filter(effect=0)
    sizes = assumed.group_by("people").agg(
        power=pl.mean("detected"),
        r_expected=pl.mean("r"),
        r_10th=pl.quantile("r", 0.1),
        r_90th=pl.quantile("r", 0.9),
        # Holm's strictest step, which a trait faces when no other is detected.
        power_alone=(pl.col("p") <= alpha / kind.traits).mean(),
        simulated_traits=pl.len(),
    )
    parts = [
        _error(assumed, "detected", "power_error"),
        _error(assumed, "r", "r_error"),
        *(
            bound.group_by("people").agg(pl.mean("detected").alias(name))
            for effect, name in enumerate(("power_low", "power_high"), start=1)
            if (bound := traits.filter(effect=effect)).height
        ),
    ]
    for part in parts:
        sizes = sizes.join(part, "people")
    return sizes.sort("people").with_columns(pl.selectors.float().round(4))


def _error(traits: pl.DataFrame, column: str, name: str) -> pl.DataFrame:
    """Return a mean's Monte Carlo error: over tables, or over studies where few tables agree."""
    value = pl.col(column)
    over_tables, over_studies = (
        traits.group_by("people", *unit)
        .agg(value.mean())
        .group_by("people")
        .agg((value.std() / pl.len().sqrt()).alias(name))
        for unit in (("table",), ("table", "study"))
    )
    return pl.concat([over_tables, over_studies]).group_by("people").max()
