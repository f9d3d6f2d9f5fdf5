"""From a model's name to a fitted model."""

from collections.abc import Sequence

from phonetrait.core.dataset import Floats
from phonetrait.models.learners.protocol import Fitted, Learner
from phonetrait.models.learners.ridge import Ridge
from phonetrait.models.settings import ModelSettings
from phonetrait.models.training import TrainingSet


def learner_for(model: str, settings: ModelSettings) -> Learner:
    """Return the learner of that name, with its options."""
    return {"ridge": Ridge()}[model]


def fit_models(
    settings: ModelSettings, train: TrainingSet, y: Floats, seeds: Sequence[int]
) -> dict[str, Fitted]:
    """Fit all of a study's models."""
    return {name: learner_for(name, settings).fit(train, y, seeds) for name in settings.models}
