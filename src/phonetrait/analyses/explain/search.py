"""Greedy forward search over classes, repeated on random halves of the people."""

from collections.abc import Iterable, Iterator
from typing import TypeAlias

import numpy as np
import polars as pl

from phonetrait.analyses.explain.settings import ExplainSettings
from phonetrait.analyses.explain.subsets import SubsetErrors, Subsets
from phonetrait.core.dataset import DAY_NIGHT, Floats
from phonetrait.core.seeds import rng_for

Steps: TypeAlias = tuple[tuple[str, ...], ...]
"""The classes added at each step."""


def forward_search(
    found: SubsetErrors, targets: Iterable[int], settings: ExplainSettings
) -> pl.DataFrame:
    """Return one row for each target and each start of a path, with the share that took it.

    Every subset has been cross-validated already, so a search only averages held-out errors. The
    mean of a random half varies about the whole as the whole does about the population.
    """
    design, rows = found.work.refit.design, []
    for target in targets:
        name = design.targets[target]
        rng, errors = rng_for(design.seed, "search", name), found.errors[target]
        visits: dict[Steps, list[tuple[float, float]]] = {}
        for resample in range(settings.search_resamples):
            repeat = errors[resample % len(errors)]
            people = rng.permutation(np.flatnonzero(~np.isnan(repeat[:, 0])))
            search, rest = (_skill(repeat[half]) for half in np.array_split(people, 2))
            for steps in list(greedy_steps(search, found.subsets, settings.search_gain)) or [()]:
                fit = found.subsets.fit_of(sum(steps, ()))
                visits.setdefault(steps, []).append((search[fit], rest[fit]))
        rows += [
            {
                "target": name,
                "model": found.work.refit.model,
                "step": len(steps),
                "path": " > ".join(map("+".join, steps)) or "none",
                "class": steps[-1][0] if steps else "none",
                "share": len(scores) / settings.search_resamples,
                "r2_search": float(np.mean(scores, axis=0)[0]),
                "r2_rest": float(np.mean(scores, axis=0)[1]),
            }
            for steps, scores in sorted(visits.items(), key=lambda v: (len(v[0]), -len(v[1]), v[0]))
        ]
    return pl.DataFrame(rows).fill_nan(None)


def _skill(errors: Floats) -> Floats:
    total = errors.sum(axis=0, dtype=np.float64)
    return np.asarray(1 - total / total[0]) if total[0] else np.zeros(len(total))


def greedy_steps(scores: Floats, subsets: Subsets, least_gain: float) -> Iterator[Steps]:
    """Yield the path after each step, while some class gains more than `least_gain`.

    Night features need both their class and day/night, so those two may enter together when
    neither helps alone.
    """
    steps: Steps = ()
    while True:
        taken = sum(steps, ())
        left = [name for name in subsets.behaviours.names if name not in taken]
        singles: list[tuple[str, ...]] = [(name,) for name in left]
        pairs: list[tuple[str, ...]] = [
            (name, DAY_NIGHT) for name in left[:-1] if DAY_NIGHT in left
        ]
        for options in (singles, pairs):
            reached = [scores[subsets.fit_of(taken + option)] for option in options]
            if options and max(reached) - scores[subsets.fit_of(taken)] > least_gain:
                steps += (options[int(np.argmax(reached))],)
                yield steps
                break
        else:
            return
