"""What `init` writes under [logs] for an export."""

from pathlib import Path
from typing import Any, TypeAlias

from phonetrait.core.errors import listing
from phonetrait.ingest.files import open_export
from phonetrait.ingest.readers.plain import PEOPLE_TABLES
from phonetrait.ingest.recognition import claims, summarise_unused
from phonetrait.ingest.settings import LogSettings

Suggestions: TypeAlias = dict[str, tuple[Any, str]]
"""For each key, its value and a comment. A value of None is for the user to decide."""

_ZONE_NEEDED = (
    "Unless the logs or the people table give everyone's time zone, set timezone, such as "
    '"Europe/Berlin".'
)


def suggest_logs(path: Path) -> Suggestions:
    """Propose [logs] settings from the names and headers of an export's files."""
    settings = LogSettings(path=path)
    with open_export(settings.path) as files:
        found = claims(files, settings)
        unused = summarise_unused(files, [file for _, claimed in found for file in claimed])
    readers = [reader for reader, _ in found if reader is not PEOPLE_TABLES]
    leftovers = f" Not used: {listing(unused)}." if unused else ""
    if not readers:
        advice = "No known format was found. Describe each table under [logs.calls] and the like."
        return {"path": (settings.path, advice + leftovers), "timezone": (None, _ZONE_NEEDED)}
    names = [reader.name for reader in readers]
    suggestions: Suggestions = {
        "path": (settings.path, f"The logs are in {settings.path.name}.{leftovers}"),
        "format": (
            names[0] if len(names) == 1 else "auto",
            f"Their format is {listing(names)}.",
        ),
        "timezone": (None, _ZONE_NEEDED),
    }
    if zone := next((reader.timezone for reader in readers if reader.timezone), None):
        suggestions["timezone"] = (zone, f"This study took place in the time zone {zone}.")
    for reader in readers:
        suggestions |= {key: (None, comment) for key, comment in reader.advice.items()}
    return suggestions
