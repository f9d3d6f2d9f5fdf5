"""What a plan takes from a pilot: a few numbers, each of them about all its people."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from phonetrait.analyses.planning.effect import Observed
from phonetrait.analyses.planning.settings import MOST_MISSING, PlanSettings
from phonetrait.core.dataset import Dataset, Floats
from phonetrait.core.errors import InputError
from phonetrait.core.names import select
from phonetrait.core.statistics import pairwise_pearson
from phonetrait.models.preparation import SortedFeatures
from phonetrait.models.settings import ModelSettings
from phonetrait.models.training import training_set
from phonetrait.synthetic.table import behaviours_like

TAKEN = ("features", "behaviours", "missing", "traits")
ENOUGH_PEOPLE = 2000
"""More would not change the estimate of the features' structure."""


@dataclass(frozen=True)
class Pilot:
    """A finished evaluation, in the terms of a simulation."""

    people: int
    features: int
    behaviours: int
    missing: float
    traits: int
    simulated: bool
    model: str
    targets: Sequence[str]
    """The traits that `observed` averages over, if only some."""

    observed: Observed | None

    def complete(self, settings: PlanSettings) -> PlanSettings:
        """Fill in what was not given. The result no longer says where the pilot's data are."""
        given = settings.model_dump(exclude_unset=True, exclude_none=True)
        taken = {name: getattr(self, name) for name in TAKEN if name not in given}
        if "behaviours" in taken:
            taken["behaviours"] = min(self.behaviours, given.get("features", self.features))
        return settings.model_copy(update=taken | {"pilot": None, "targets": ()})


def summarise_pilot(
    dataset: Dataset,
    performance: pl.DataFrame,
    models: ModelSettings,
    wanted: PlanSettings,
    *,
    simulated: bool,
) -> Pilot:
    """Describe the pilot's features and, unless an r is given, its effect."""
    people = len(dataset.people)
    if dataset.repeated:
        raise InputError("The pilot has several rows a person, but `plan` simulates one a person.")
    x = dataset.x[:: -(-people // ENOUGH_PEOPLE)]
    train = training_set(SortedFeatures(x), np.arange(len(x)), models.preparation, seed=0)
    dimensions = effective_dimensions(train.rows.view("ranks", train.columns))
    model = "ridge" if "ridge" in models.models else models.counted[0]
    chosen = select(wanted.targets, dataset.targets, "target", "the pilot")
    rows = performance.filter(pl.col("target").is_in(chosen or dataset.targets), model=model)
    return Pilot(
        people=people,
        features=len(train.columns),
        behaviours=behaviours_like(len(train.columns), dimensions),
        missing=min(round(float(np.isnan(train.rows.raw(train.columns)).mean()), 2), MOST_MISSING),
        traits=len(dataset.targets),
        simulated=simulated,
        model=model,
        targets=chosen,
        observed=_observed(dataset, rows) if wanted.r is None else None,
    )


def effective_dimensions(x: Floats) -> float:
    """Estimate tr(S)² / tr(S²) for the population's covariance matrix S.

    A sample's own matrix has no more dimensions than people, which would flatter a small pilot.
    U-centring the people's inner products gives tr(S²) without that bias.
    """
    people, features = x.shape
    products = x @ x.T
    np.fill_diagonal(products, 0)
    means = products.sum(axis=0) / (people - 2)
    products += means.sum() / (people - 1) - means - means[:, None]
    np.fill_diagonal(products, 0)
    squares = np.square(products).sum() / (people * (people - 3))
    total = x.var(axis=0, ddof=1).sum()
    return float(total**2 / max(squares, total**2 / features))


def _observed(dataset: Dataset, rows: pl.DataFrame) -> Observed:
    """Average over traits whatever their verdicts: the detected ones alone would overstate."""
    if "r" not in rows.columns:
        raise InputError("The pilot's results hold no held-out r. Run it again, or give --r.")
    y = dataset.y[:, [dataset.targets.index(target) for target in rows["target"]]]
    # Two traits' errors in r go together no more closely than the traits do.
    alike = np.abs(np.nan_to_num(pairwise_pearson(y, y)[0]))
    r, people = rows.select(pl.mean("r", "n")).row(0)
    return Observed(round(r, 3), round(people), round(float(np.sqrt(alike.mean())), 2))
