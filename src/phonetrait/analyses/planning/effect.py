"""From the held-out r that one study found to the true r that would produce it."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import ndtri

from phonetrait.analyses.planning.simulation import Simulation
from phonetrait.core.errors import InputError
from phonetrait.core.work import Runner

CONFIDENCE = 0.8
DRAWS = 400
GRID = np.linspace(0, 1, 11)


@dataclass(frozen=True)
class Observed:
    """A held-out r, or the mean of several, from a study of a known size."""

    r: float
    people: int
    spread: float = 1.0
    """Its standard error, as a share of that of one trait's r."""


def true_r_behind(observed: Observed, kind: Simulation, runner: Runner) -> list[float]:
    """Return the true r at which such studies find this r on average, and its interval's ends."""
    found = kind.run("Finding the true r", [observed.people], GRID.tolist(), DRAWS, runner)
    moments = found.group_by("effect").agg(mean=pl.mean("r"), sd=pl.std("r")).sort("effect")
    mean, sd = moments.select("mean", "sd").to_numpy().T
    if observed.r >= mean[-1]:
        raise InputError(
            f"A held-out r of {observed.r:.2f} is more than {observed.people:,} people can be "
            f"expected to give: with {kind.behaviours:,} independent behaviours, even a perfect "
            f"signal gives {mean[-1]:.2f}. That study was lucky, or its features measured fewer "
            "behaviours. Assume a smaller effect with --r, or fewer --behaviours."
        )
    margin = ndtri((1 + CONFIDENCE) / 2) * sd * observed.spread
    # While a signal is weak, the held-out r grows with the square of the true r.
    return [
        round(float(np.sqrt(np.interp(observed.r, np.maximum.accumulate(curve), GRID**2))), 3)
        for curve in (mean, mean + margin, mean - margin)
    ]
