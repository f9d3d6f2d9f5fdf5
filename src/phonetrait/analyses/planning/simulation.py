"""Simulated studies, cross-validated and tested as `evaluate` does it.

Ridge decomposes the features alone, so one simulated table serves hundreds of simulated traits.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from phonetrait.core.dataset import Floats
from phonetrait.core.seeds import rng_for, seed_for
from phonetrait.core.statistics import held_out_test, holm
from phonetrait.core.work import Runner, Tables, gather
from phonetrait.models.design import Design
from phonetrait.models.fitting import cross_validated_ridge
from phonetrait.models.settings import ModelSettings
from phonetrait.synthetic.table import families_of, simulate_signals

FEWEST_TABLES, MOST_TABLES = 3, 20
SECONDS_A_SIZE = 4
"""Tables differ most where they are small, and there this much work buys many of them."""


@dataclass(frozen=True)
class Simulation:
    """One kind of study, of any size and effect."""

    features: int
    behaviours: int
    missing: float
    traits: int
    models: ModelSettings
    seed: int

    def tables(self, people: int) -> int:
        """Return how many tables of features are simulated for one size."""
        affordable = int(SECONDS_A_SIZE / self._seconds_a_table(people))
        return min(max(affordable, FEWEST_TABLES), MOST_TABLES)

    def seconds(self, people: int) -> float:
        """Return a rough time for one size on one core. It is a formula, so results never vary."""
        return self.tables(people) * self._seconds_a_table(people)

    def _seconds_a_table(self, people: int) -> float:
        cells, side = people * self.features, min(people, self.features)
        a_fold = 3e-3 + 4e-8 * cells + 5e-11 * cells * side + 1.5e-10 * side**3
        return a_fold * min(self.models.folds, people) * self.models.repeats

    def run(
        self,
        label: str,
        sizes: Sequence[int],
        true_rs: Sequence[float],
        draws: int,
        runner: Runner,
    ) -> pl.DataFrame:
        """Return `people, table, study, effect, r, p, p_holm` for `draws` traits or just over.

        That many are simulated for each size and each true r, whose position is `effect`.
        """
        tasks = [
            (people, table, math.ceil(draws / self.traits / self.tables(people)))
            for people in sorted(sizes, reverse=True)
            for table in range(self.tables(people))
        ]
        shared = (self, label, true_rs)
        return gather(runner.map(label, _simulate, shared, tasks, threads=True))["traits"]


def _simulate(
    shared: tuple[Simulation, str, Sequence[float]], task: tuple[int, int, int]
) -> Tables:
    (kind, label, true_rs), (people, table, studies) = shared, task
    seed, count = seed_for(kind.seed, label, people, table), studies * kind.traits
    family = families_of(kind.features, kind.behaviours)
    dataset, signal = simulate_signals(people, family, count, missing=kind.missing, seed=seed)
    # Every true r gets the same signals and noise, so that their results differ by it alone.
    noise = rng_for(seed, "noise").standard_normal((people, count))
    y = np.hstack([r * signal + math.sqrt(1 - r**2) * noise for r in true_rs])
    r, p = held_out_ridge(Design(dataset, kind.models, seed=seed), y)
    effect, trait = np.divmod(np.arange(len(r)), count)
    columns = {"people": people, "table": table, "study": trait // kind.traits, "effect": effect}
    adjusted = np.concatenate([holm(study) for study in p.reshape(-1, kind.traits)])
    return {"traits": pl.DataFrame({**columns, "r": r, "p": p, "p_holm": adjusted})}


def held_out_ridge(design: Design, y: Floats) -> tuple[Floats, Floats]:
    """Return the held-out r and p of each column of `y`, on the folds of a complete target."""
    found = cross_validated_ridge(design.splits, y, lambda split: design.prepare(split).train)
    test = held_out_test(y, *found)
    return test.r, test.p
