"""Options of the comparison with control variables."""

from pydantic import Field

from phonetrait.core.settings import Names, Settings


class ControlSettings(Settings):
    """What behaviour has to add to."""

    offered = ("covariates",)

    covariates: Names = Field(default=(), max_length=50)
    """Control variables, such as age and gender: how much does behaviour add over these?"""

    @property
    def enabled(self) -> bool:
        """Whether there is anything to do."""
        return bool(self.covariates)
