"""The learner, targets and folds on which an analysis fits its models again."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from time import monotonic

import numpy as np

from phonetrait.core.dataset import Floats, Indices
from phonetrait.core.work import Runner, Shared, Tables
from phonetrait.models.design import CohortFold, Design
from phonetrait.models.fitting import learner_for
from phonetrait.models.learners.protocol import Fitted, Probability
from phonetrait.models.training import TrainingSet

POOLING = ("blend",)
"""Learners whose model of one target depends on the other targets."""

_FOREST_ROWS_HELD = 12_000
"""Training rows times forests in memory at once: about 120 MB."""

_TITLES = {
    "importance": "Importance",
    "pimp": "PIMP",
    "subsets": "Class subsets",
    "search": "Forward search",
}


@dataclass(frozen=True)
class Refit:
    """A learner, and the targets of a study that an analysis wants from it."""

    design: Design
    model: str
    wanted: Collection[int]

    def fits(
        self, train: TrainingSet, targets: Indices, y: Floats, seeds: Sequence[int]
    ) -> Iterator[tuple[Fitted, Indices, Indices]]:
        """Yield each fit, its columns that are wanted, and their places among `targets`."""
        learner = learner_for(self.model, self.design.settings)

        def fit(scores: Floats, own_seeds: Sequence[int]) -> Fitted:
            fitted = learner.fit(train, scores, own_seeds)
            return Probability(fitted, scores) if self.design.yes_no[targets[0]] else fitted

        places = np.flatnonzero(np.isin(targets, list(self.wanted)))
        if self.model in POOLING:
            yield fit(y, seeds), places, places
            return
        batch = max(1, _FOREST_ROWS_HELD // len(train)) if self.model == "forest" else len(targets)
        for first in range(0, len(places), batch):
            some = places[first : first + batch]
            yield fit(y[:, some], [seeds[place] for place in some]), np.arange(len(some)), some

    def count(self, split: CohortFold) -> int:
        """Count the targets that are fitted on a split."""
        wanted = sum(target in self.wanted for target in split.targets)
        return len(split.targets) if wanted and self.model in POOLING else wanted

    def variances(self, targets: Indices) -> Floats:
        """Return the unit of each target's squared errors, in which they are drops in R²."""
        return np.asarray(np.nanvar(self.design.y[:, targets], axis=0))


@dataclass
class Resampling:
    """One analysis: as planned, and after `run` as it ran."""

    analysis: str
    refit: Refit
    splits: Sequence[CohortFold]
    fits_a_fold: int = 1
    """For each target: the subsets or shuffled copies that are fitted on one split."""

    @property
    def title(self) -> str:
        """Its name in messages."""
        return _TITLES[self.analysis]

    @property
    def fits(self) -> int:
        """The number of models that it fits."""
        return self.fits_a_fold * sum(map(self.refit.count, self.splits))

    @property
    def repeats(self) -> int:
        """The repeats of the cross-validation that it uses."""
        return len({split.repeat for split in self.splits})

    def run(
        self,
        task: Callable[[Shared, CohortFold], Tables],
        shared: Shared,
        runner: Runner,
        minutes: float | None,
    ) -> Iterator[tuple[CohortFold, Tables]]:
        """Yield each split with its result. After `minutes`, drop the repeats not yet begun."""
        label, start = f"{self.title} with {self.refit.model}", monotonic()
        if minutes is None:
            results = runner.map(label, task, shared, self.splits, threads=True)
            yield from zip(self.splits, results, strict=True)
            return
        for repeat in sorted({split.repeat for split in self.splits}):
            splits = [split for split in self.splits if split.repeat == repeat]
            results = runner.map(f"{label}, repeat {repeat}", task, shared, splits, threads=True)
            yield from zip(splits, results, strict=True)
            if monotonic() - start >= 60 * minutes:
                self.splits = [split for split in self.splits if split.repeat <= repeat]
                return
