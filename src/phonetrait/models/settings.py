"""Options of the prediction study: models, folds, preparation and tests."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from phonetrait.core.errors import listing, suggestion
from phonetrait.core.settings import ALPHA, Names, Presets, Settings, split_names
from phonetrait.models.own_model import OwnModel, own_model

MODELS = ("ridge", "forest", "net", "blend")
BASELINE = "baseline"
HELD_OUT_R = "held_out_r"
"""The name in results of the test that `auto` stands for."""


def _spelled(name: str) -> str:
    return name.lower() if name.lower() in MODELS else name


def _name_of(model: object) -> str:
    """Name an estimator, or an import path, after its class."""
    if isinstance(model, str) and not re.fullmatch(r"[\w.]+[.:]\w+", model):
        return model
    name = re.split("[.:]", model)[-1] if isinstance(model, str) else type(model).__name__
    return f"own {name}" if name.lower() in MODELS else name


def _distinct_models(names: tuple[str, ...]) -> tuple[str, ...]:
    chosen = [_spelled(name) for name in names if name.lower() != BASELINE]
    if not chosen:
        raise ValueError(f"name at least one of {listing(MODELS)}; the baseline always runs.")
    return tuple(dict.fromkeys(chosen))


def _as_list(value: object) -> object:
    return (value,) if isinstance(value, int | float) else value


class PreparationSettings(Settings):
    """Filters and outlier handling, all learned from the training rows of each fold."""

    max_missing: float = Field(default=0.9, ge=0, le=1)
    """Drop a feature that is missing for more than this share of the training rows."""

    near_zero_variance: bool = True
    """Drop a feature whose commonest value is over 19 times as frequent as the next and whose
    distinct values number at most 10% of the rows. Constant features are always dropped."""

    max_correlation: float | None = Field(default=None, gt=0, lt=1)
    """Of two features that correlate above this, drop the one more correlated with the rest."""

    clip: float = Field(default=4.0, gt=0)
    """The elastic net, controls and own models see values clipped to so many SDs from the mean."""


class ForestSettings(Settings):
    """The random forest, with ranger's defaults."""

    trees: int = Field(default=500, ge=1, le=100_000)
    """Trees in each forest."""

    mtry: int | None = Field(default=None, ge=1)
    """Features tried at each split; by default the square root of their number."""

    node_size: int = Field(default=5, ge=1)
    """A node with at most this many draws is not split."""

    tune: bool = False
    """Choose mtry (square root, tenth or third of the features) and node size (5, 10 or 20) by
    inner cross-validation. This takes many times longer."""

    inner_folds: int = Field(default=5, ge=2, le=100)
    """Folds of the inner cross-validation."""


class NetSettings(Settings):
    """The elastic net, with glmnet's objective and path."""

    mixings: Annotated[
        tuple[Annotated[float, Field(gt=0, le=1)], ...], BeforeValidator(_as_list)
    ] = Field(default=(0.1, 0.5, 0.9, 1.0), min_length=1)
    """Shares of the lasso penalty to choose from (glmnet's alpha)."""

    penalties: int = Field(default=100, ge=20, le=10_000)
    """Length of the path of penalties (glmnet's nlambda)."""

    inner_folds: int = Field(default=5, ge=2, le=100)
    """Folds of the inner cross-validation that chooses mixing and penalty."""

    ranks: bool = False
    """Fit on within-training ranks instead of clipped values."""


class ModelSettings(Settings):
    """Which models are fitted, on which folds, and how they are tested."""

    offered = ("models", "primary", "folds", "repeats", "groups")
    presets: ClassVar[Presets] = {
        "stachl2020": {
            "models": ("forest", "net"),
            "primary": "forest",
            "folds": 10,
            "repeats": 10,
            "test": "corrected_t",
        }
    }

    models: Annotated[Names, AfterValidator(_distinct_models)] = ("ridge",)
    """Any of ridge, forest, net and blend, the name of one of your own, or the import path of a
    scikit-learn regressor. The training-mean baseline always runs."""

    primary: Annotated[str, AfterValidator(_spelled)] | None = None
    """The one model whose tests count, named in advance. Without it, Holm's adjustment runs over
    all models and targets."""

    folds: int = Field(default=10, ge=2, le=1000)
    """Folds of the outer cross-validation."""

    repeats: int = Field(default=10, ge=1, le=1000)
    """Times that the cross-validation is repeated with new folds."""

    groups: str | None = None
    """A column, such as household or site, whose groups no fold, subsample or shuffle splits. With
    person, a table may have several rows of each, such as days or prompts."""

    test: Literal["auto", "corrected_t", "permutation"] = "auto"
    """The test behind each verdict. auto tests the held-out r of any model, and gives the interval
    that belongs to it. corrected_t is the test of Stachl et al.; permutation refits on shuffles."""

    permutations: int = Field(default=999, ge=0, le=100_000)
    """Shuffles, where test is permutation; raised if Holm's adjustment needs more."""

    alpha: float = Field(default=ALPHA, ge=0.001, le=0.5)
    """The accepted chance of calling any trait predicted when none is."""

    preparation: PreparationSettings = PreparationSettings()
    """Filters and outlier handling."""

    forest: ForestSettings = ForestSettings()
    """The random forest, also as a part of blend."""

    net: NetSettings = NetSettings()
    """The elastic net."""

    own: tuple[OwnModel, ...] = Field(default=(), max_length=50)
    """Models of your own, each under [models.own.NAME]. Name those to run in `models`."""

    @model_validator(mode="before")
    @classmethod
    def _take_own(cls, values: Any) -> Any:
        """Turn the estimators and import paths among `models` into own models."""
        if not isinstance(values, Mapping):
            return values
        own, models = values.get("own", ()), split_names(values.get("models"))
        own = [own_model(*pair) for pair in own.items()] if isinstance(own, Mapping) else own
        if hasattr(models, "get_params"):
            models = [models]
        if isinstance(models, list | tuple):
            pairs = [(_name_of(model), model) for model in models]
        elif isinstance(models, Mapping):
            pairs = list(models.items())
        else:
            return {**values, "own": own} if own else values
        own = [*own, *(own_model(name, model) for name, model in pairs if model != name)]
        return {**values, "models": [name for name, _ in pairs], **({"own": own} if own else {})}

    @property
    def counted(self) -> tuple[str, ...]:
        """The models that get a verdict, and that Holm's adjustment covers."""
        return (self.primary,) if self.primary else self.models

    def first_repeats(self, most: int, *, parts: bool = False) -> Self:
        """Return these settings for an analysis that needs only the evaluation's first folds.

        Where `parts` of the features are judged alone, none goes for resembling another part's.
        """
        whole = {"max_correlation": None} if parts else {}
        preparation = self.preparation.model_copy(update=whole)
        return self.model_copy(
            update={"repeats": min(most, self.repeats), "preparation": preparation}
        )

    @model_validator(mode="after")
    def _agree(self) -> Self:
        own = [model.name for model in self.own]
        for name in own:
            if name.lower() in (*MODELS, BASELINE) or own.count(name) > 1:
                raise ValueError(f'"{name}" already names a model. Give yours another name.')
            if name not in self.models and "models" not in self.model_fields_set:
                raise ValueError(f'add "{name}" to models, such as models = ["ridge", "{name}"].')
        for name in (*self.models, *filter(None, [self.primary])):
            if name not in (known := (*MODELS, *own)):
                expected = f"{listing(known, last='or')}.{suggestion(name, known)}"
                raise ValueError(f'"{name}" is not a model; expected {expected}')
        if self.primary is not None and self.primary not in self.models:
            raise ValueError(
                f'primary is "{self.primary}", but models has only {listing(self.models)}. '
                "Add it there, or name another."
            )
        if self.test == "permutation" and not self.permutations:
            raise ValueError('test is "permutation", so permutations must be above 0.')
        return self
