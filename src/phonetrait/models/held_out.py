"""One target's held-out predictions, and the one test of them: as a whole, or in some part."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from phonetrait.core.dataset import Floats, Indices
from phonetrait.core.statistics import (
    TAIL,
    HeldOutTest,
    auc_per_r,
    centred_ranks,
    held_out_test,
    holm,
    holm_tail,
    means_in_repeats,
    skill,
)
from phonetrait.models.design import Design


@dataclass(frozen=True)
class HeldOut:
    """Scores, predictions and training means, each as repeats x rows x models."""

    observed: Floats
    predicted: Floats
    baseline: Floats
    groups: Indices | None
    repeated: bool = False
    """Whether the groups are people, who then are the test's units however unequal they are."""

    yes_no: bool = False

    @classmethod
    def each(cls, design: Design, predictions: pl.DataFrame) -> Iterator[Self]:
        """Yield each target's, from rows that are sorted by target, model, repeat and row."""
        start = 0
        for target, length in enumerate(predictions["target"].rle().struct["len"]):
            people, own = design.resampler(target), predictions.slice(start, length)
            shape = len(design.settings.models), -1, len(people.rows)
            observed, predicted, baseline = (
                np.moveaxis(own[name].to_numpy().reshape(shape), 0, -1)
                for name in ("observed", "predicted", "baseline")
            )
            start += length
            kind = design.repeated, bool(design.yes_no[target])
            yield cls(observed, predicted, baseline, people.own_groups, *kind)

    @cached_property
    def test(self) -> HeldOutTest:
        """The test of r. For yes or no, r is with the predictions' ranks, which makes it AUC's."""
        if not self.yes_no:
            arrays = self.observed, self.predicted, self.baseline
        else:
            arrays = self.observed - self.observed.mean(), self._ranks, np.zeros((1, 1, 1))
        return held_out_test(*arrays, self.groups, count_groups=self.repeated)

    @cached_property
    def _ranks(self) -> Floats:
        return np.array([centred_ranks(repeat) for repeat in self.predicted])

    @property
    def skill(self) -> Floats:
        """The share of the baseline's squared error that each model removes."""
        model, baseline = (
            np.square(self.observed - guess).sum(axis=(0, 1))
            for guess in (self.predicted, self.baseline)
        )
        return np.asarray(skill(model, baseline))

    def auc(self, model: int, tail: float = TAIL) -> dict[str, float]:
        """Return the mean AUC over repeats and its limits, if the target is yes or no."""
        if not self.yes_no:
            return {}
        scale = auc_per_r(self.observed[0, :, 0], self._ranks[..., model])
        r = np.array([self.test.r, *self.test.interval(tail)])[:, model]
        return dict(zip(("auc", "auc_low", "auc_high"), (0.5 + scale * r).clip(0, 1), strict=True))

    def among(self, rows: NDArray[np.bool_]) -> Self:
        """Keep some rows."""
        return replace(
            self,
            observed=self.observed[:, rows],
            predicted=self.predicted[:, rows],
            baseline=self.baseline[:, rows],
            groups=None if self.groups is None else self.groups[rows],
        )

    def within(self, labels: Indices) -> Self:
        """Take out all that tells the labels apart. The baseline then guesses each one's mean."""
        own = np.unique(labels, return_inverse=True)[1]
        observed, predicted = (
            values - means_in_repeats(values - self.baseline, own)[:, own]
            for values in (self.observed, self.predicted)
        )
        return replace(self, observed=observed, predicted=predicted, yes_no=False)

    def between(self, labels: Indices) -> "HeldOut":
        """Give each label one row, its means."""
        own = np.unique(labels, return_inverse=True)[1]
        observed, predicted, baseline = (
            means_in_repeats(values, own)
            for values in (self.observed, self.predicted, self.baseline)
        )
        return HeldOut(observed, predicted, baseline, None)


def holm_family(p: Floats, counted: Sequence[bool], alpha: float) -> tuple[float, pl.DataFrame]:
    """Adjust the tests that count. Return the intervals' tail, and the columns of the verdicts."""
    tail = holm_tail(p[np.array(counted)], alpha)
    table = pl.DataFrame({"p": p, "p_holm": holm(np.where(counted, p, np.nan))}).fill_nan(None)
    return tail, table.with_columns(significant=pl.col("p_holm") <= alpha, confidence=1 - 2 * tail)
