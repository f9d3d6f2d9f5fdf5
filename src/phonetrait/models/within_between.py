"""Accuracy on repeated rows, apart for a person's ups and downs and for people's averages."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from phonetrait.core.statistics import MIN_GROUPS, is_constant
from phonetrait.models.design import Design
from phonetrait.models.held_out import HeldOut, holm_family


def within_between(design: Design, held_out: Sequence[HeldOut]) -> pl.DataFrame:
    """Test each level at which a target varies, with Holm's adjustment over all that count."""
    settings = design.settings
    found = [
        ({"target": design.targets[target], "model": model} | sizes, part, column)
        for target, whole in enumerate(held_out)
        for sizes, part in _levels(whole, design.persons[design.people_with(target)])
        for column, model in enumerate(settings.models)
    ]
    counts = [row["model"] in settings.counted for row, _, _ in found]
    p = np.array([part.test.p[column] for _, part, column in found])
    (tail, verdicts), rows = holm_family(p, counts, settings.alpha), []
    for row, part, column in found:
        low, high = part.test.interval(tail)
        figures = {"r": part.test.r, "low": low, "high": high, "skill": part.skill}
        rows.append(row | {name: values[column] for name, values in figures.items()})
    return pl.DataFrame(rows).fill_nan(None).hstack(verdicts)


def _levels(whole: HeldOut, persons: np.ndarray) -> Iterator[tuple[dict[str, object], HeldOut]]:
    scores = whole.observed[0, :, 0]
    starts, own = np.unique(persons, return_index=True, return_inverse=True)[1:]
    varies = np.maximum.reduceat(scores, starts) > np.minimum.reduceat(scores, starts)
    if varies.sum() >= MIN_GROUPS:
        rows = varies[own]
        sizes = {"level": "within", "n": int(varies.sum()), "rows": int(rows.sum())}
        yield sizes, whole.among(rows).within(own[rows])
    means = whole.between(own)
    # Scores that were centred on each person's mean leave nothing to predict between people.
    if not is_constant(means.observed[0, :, :1] + np.ptp(scores))[0] or varies.sum() < MIN_GROUPS:
        yield {"level": "between", "n": len(starts), "rows": len(scores)}, means
