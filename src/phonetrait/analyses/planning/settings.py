"""Options of planning a study's size."""

from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from phonetrait.core.settings import InputPath, Names, Settings, split_names

FEWEST_PEOPLE, MOST_PEOPLE, MOST_SIZES = 20, 5000, 20
MOST_FEATURES, MOST_TRAITS, MOST_MISSING = 20_000, 100, 0.6


def _as_sizes(value: object) -> object:
    return (value,) if isinstance(value, int) else split_names(value)


def _ascending(sizes: tuple[int, ...]) -> tuple[int, ...]:
    if not all(FEWEST_PEOPLE <= size <= MOST_PEOPLE for size in sizes):
        raise ValueError(
            f"each size must be from {FEWEST_PEOPLE} to {MOST_PEOPLE}. Put commas between sizes "
            "and none within them, as in 100,300,1000."
        )
    if len(set(sizes)) > MOST_SIZES:
        raise ValueError(f"give at most {MOST_SIZES} sizes.")
    return tuple(sorted(set(sizes)))


class PlanSettings(Settings):
    """What `plan` assumes. Whatever is not given comes from the pilot, if there is one."""

    r: float | None = Field(default=None, ge=0, lt=1)
    """The true r: a trait's correlation with the best possible prediction from behaviour, which no
    study reaches. A published r is not that: give it together with its sample size, as r_at."""

    r_at: int | None = Field(default=None, ge=FEWEST_PEOPLE, le=MOST_PEOPLE)
    """Read r as the cross-validated r of a study of this many people, and work out the true r."""

    people: Annotated[tuple[int, ...], BeforeValidator(_as_sizes), AfterValidator(_ascending)] = ()
    """The sample sizes to compare, after exclusions, such as 100,300,1000."""

    features: int = Field(default=200, ge=1, le=MOST_FEATURES)
    """How many features the model will be given."""

    behaviours: int | None = Field(default=None, ge=1)
    """How many independent behaviours the features measure, in effect; by default one for every
    five. It matters more than the number of features, and large real sets overlap far more: the
    987 usable features of Stachl et al. amount to 44."""

    missing: float = Field(default=0.15, ge=0, le=MOST_MISSING)
    """The share of the features' values that are missing."""

    traits: int = Field(default=5, ge=1, le=MOST_TRAITS)
    """How many traits will be tested, which Holm's adjustment covers."""

    pilot: InputPath | None = None
    """The results folder of `run` or `evaluate`. It gives the features, behaviours, missing share,
    traits and effect, except those that you give."""

    targets: Names = ()
    """The pilot's traits whose mean r gives the effect; by default all. Picking those that did
    best overstates it."""

    @model_validator(mode="after")
    def _agree(self) -> Self:
        if self.r_at and self.r is None:
            raise ValueError("r_at is the size of the study that found r, so give r too.")
        if self.targets and (self.r is not None or not self.pilot):
            raise ValueError("targets picks a pilot's effect, so it needs a pilot and no r.")
        return self
