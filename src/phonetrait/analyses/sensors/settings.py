"""Options of the comparison of sensors."""

from pydantic import Field

from phonetrait.core.settings import Settings


class SensorSettings(Settings):
    """What each stream predicts alone, and what is lost without it. It uses the ridge model."""

    offered = ("enabled",)

    enabled: bool = True
    """Whether to fit each stream alone, and everything without it."""

    repeats: int = Field(default=1, ge=1, le=100)
    """Repeats of the study's cross-validation to use, counted from the first."""
