"""Options of the accuracy in subgroups."""

from pydantic import Field

from phonetrait.core.settings import Names, Settings


class SubgroupSettings(Settings):
    """Whose accuracy is compared."""

    offered = ("by",)

    by: Names = Field(default=(), max_length=50)
    """Covariates such as gender, os or site, by which accuracy is compared. A number such as age
    is cut into thirds, or where you say: "age=25:40"."""

    @property
    def enabled(self) -> bool:
        """Whether there is anything to do."""
        return bool(self.by)
