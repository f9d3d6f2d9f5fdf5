"""What a reader is."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from phonetrait.ingest.intake import Intake
from phonetrait.ingest.settings import ColumnMap
from phonetrait.ingest.sources.files import LogFile

BEYOND_RESTARTS = ("flight_on", "flight_off", "install", "uninstall")
"""The system events that a logger of only boots and shutdowns cannot record."""


@dataclass(frozen=True)
class Reader:
    """Recognises one platform's files and translates them to the plain streams.

    Time zones, duplicates, validity and coverage are handled once, after the readers.
    """

    name: str

    claim: Callable[[Sequence[LogFile]], list[LogFile]]
    """Picks the files that `read` will use, among those that no earlier reader claimed. It goes by
    names where it can, and by `chunks.header` where it must. The rest are listed as unused."""

    read: Callable[[Sequence[LogFile], Intake], None]
    """Hands every row of the claimed files to the intake."""

    timezone: str | None = None
    """Where the study took place, if the format belongs to one study."""

    advice: Mapping[str, str] = field(default_factory=dict)
    """Settings under [logs] that users of this format should look at, each with the reason."""


def column_map(
    values: Mapping[str, str] | None = None, *, unrecorded: Sequence[str] = (), **columns: str
) -> ColumnMap:
    """Write a column map briefly: the platform's codes, then plain column = platform's column."""
    return ColumnMap(
        columns={plain: (name,) for plain, name in columns.items()},
        values=dict(values or {}),
        unrecorded=tuple(unrecorded),
    )
