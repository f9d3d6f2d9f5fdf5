"""Options of the analysis of stability."""

from pydantic import Field

from phonetrait.core.settings import Settings


class StabilitySettings(Settings):
    """Each feature's reliability, and the ridge model's skill from each person's first days."""

    offered = ("enabled",)

    enabled: bool = False
    """Whether to compute the features again on odd and even days, on halves and on first days.
    This takes two to three times as long as extracting them."""

    repeats: int = Field(default=1, ge=1, le=100)
    """Repeats of the study's cross-validation to use, counted from the first."""
