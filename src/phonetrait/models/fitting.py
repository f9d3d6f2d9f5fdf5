"""From a model's name to a fitted model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from phonetrait.core.dataset import Floats
from phonetrait.core.yes_no import as_probability
from phonetrait.models.design import CohortFold
from phonetrait.models.learners.blend import Blend, blend_of
from phonetrait.models.learners.forest.learner import Forest
from phonetrait.models.learners.net import Net
from phonetrait.models.learners.own import Own
from phonetrait.models.learners.protocol import Learner
from phonetrait.models.learners.ridge import Ridge
from phonetrait.models.settings import ModelSettings
from phonetrait.models.training import PreparedRows, TrainingSet


def learner_for(model: str, settings: ModelSettings) -> Learner:
    """Return the learner of that name, with its options."""
    if own := [own for own in settings.own if own.name == model]:
        return Own(own[0])
    forest = Forest(settings.forest)
    learners: dict[str, Learner] = {
        "ridge": Ridge(),
        "forest": forest,
        "net": Net(settings.net),
        "blend": Blend(forest),
    }
    return learners[model]


@dataclass(frozen=True)
class _Predicted:
    """Stands in for a model that has predicted the rows in question, and is no longer kept."""

    values: Floats

    def predict(self, rows: PreparedRows) -> Floats:
        return self.values


def predict_with(
    models: Sequence[str],
    settings: ModelSettings,
    train: TrainingSet,
    y: Floats,
    seeds: Sequence[int],
    rows: PreparedRows,
) -> list[Floats]:
    """Fit each model and predict `rows`. blend shares the fits of ridge and the forest."""
    predicted: dict[str, Floats] = {}
    parts = ("ridge", "forest") if "blend" in models else ()
    for name in dict.fromkeys((*parts, *models)):
        learner = learner_for(name, settings)
        if name == "blend":
            ridge, forest = (_Predicted(predicted[part]) for part in parts)
            predicted[name] = blend_of(train, y, ridge, forest).predict(rows)
        elif name not in ("ridge", "net"):
            # One at a time: a forest on 20,000 people takes 200 MB.
            predicted[name] = np.hstack(
                [
                    learner.fit(train, y[:, [t]], [seed]).predict(rows)
                    for t, seed in enumerate(seeds)
                ]
            )
        else:
            predicted[name] = learner.fit(train, y, seeds).predict(rows)
    return [as_probability(predicted[name], y) for name in models]


def cross_validated_ridge(
    splits: Sequence[CohortFold], y: Floats, prepare: Callable[[CohortFold], TrainingSet]
) -> Floats:
    """Return the held-out predictions and the training means, each as repeats x rows x targets."""
    found = np.full((2, splits[-1].repeat, *y.shape), np.nan)
    predicted, baseline = found
    for split in splits:
        train, scores, place = prepare(split), y[split.train], (split.repeat - 1, split.test)
        predicted[place] = Ridge().fit_predict(train, scores, train.others(split.test))
        baseline[place] = scores.mean(axis=0)
    return found
