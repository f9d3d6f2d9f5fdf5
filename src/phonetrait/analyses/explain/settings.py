"""Options of the interpretation."""

from typing import Annotated, ClassVar, Literal

from pydantic import BeforeValidator, Field

from phonetrait.core.settings import Names, Presets, Settings

PIMP_FEWEST = 119
"""With fewer shuffled targets, no p-value of six classes can pass Holm's adjustment at .05."""

REPEATS = {"ridge": 10, "net": 10, "forest": 3, "blend": 3}
"""The default of `repeats` for each learner. Those that grow forests are far slower, and a user's
own model, which has to predict anew for each feature, gets 1."""


def _lower_case(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


class ExplainSettings(Settings):
    """Which models are interpreted, and how thoroughly."""

    offered = ("enabled", "targets")
    presets: ClassVar[Presets] = {"stachl2020": {"shuffles": 10}}

    enabled: bool = True
    """Whether `run` includes the interpretation. The `explain` command always does."""

    targets: Names = ()
    """Names or patterns of the traits to explain, whether or not they were predicted. By default,
    those whose model beat the baseline."""

    models: Names = ()
    """The evaluated models to explain; by default the primary model, or else all."""

    repeats: int | None = Field(default=None, ge=1)
    """The most repeats of the study's cross-validation that importances and class subsets use. By
    default 10 for ridge and the net, 3 for the forest and blend, and 1 for your own."""

    minutes: float | None = Field(default=None, gt=0)
    """An analysis that has run this long begins no further repeat or half. Results then depend on
    the machine: for a limit that can be reproduced, lower `repeats` and `search_resamples`."""

    shuffles: int = Field(default=5, ge=1, le=100)
    """Times that a feature or class is shuffled among the held-out people of each fold."""

    top: int = Field(default=5, ge=1, le=100)
    """Features of each model that are listed and get accumulated local effects."""

    ale_intervals: int = Field(default=20, ge=1, le=1000)
    """Intervals between quantiles over which local effects are accumulated."""

    class_test: Annotated[Literal["own_null", "pimp"], BeforeValidator(_lower_case)] = "own_null"
    """own_null tests whether a class is unrelated to the trait. pimp, the test of Stachl et al.,
    tests whether all features are, and so credits idle classes when another one predicts."""

    pimp_permutations: int = Field(default=199, ge=PIMP_FEWEST, le=100_000)
    """Shuffled targets on which pimp refits one repeat of the cross-validation."""

    subsets: bool = True
    """Refit on every subset of the behaviour classes, for class effects and the forward search."""

    subset_model: Annotated[
        Literal["ridge", "forest", "net", "blend"], BeforeValidator(_lower_case)
    ] = "ridge"
    """The learner that is refitted on the subsets. Any other than ridge can take hours."""

    night_features: Annotated[Literal["both", "apart"], BeforeValidator(_lower_case)] = "both"
    """When a subset has a day/night feature. both: if it has day_night and the feature's own class.
    apart: if it has day_night, which then is a class like the others."""

    search_resamples: int = Field(default=100, ge=1, le=100_000)
    """Random halves of the people on which the forward search over classes runs."""

    search_gain: float = Field(default=0.001, ge=0)
    """The search stops when no class adds more than this to R²."""
