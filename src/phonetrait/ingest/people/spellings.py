"""One person's ID, spelled in several ways within the logs."""

from collections.abc import Callable, Collection, Iterable, Sequence

from phonetrait.core.errors import InputError
from phonetrait.core.grouping import grouped
from phonetrait.core.people import caseless_id, loose_id
from phonetrait.core.tables.table import shown
from phonetrait.ingest.people.roster import Person

_STRAY_ROWS = 2
_STRAY_SHARE = 0.1
"""Beyond both, a second spelling in one stream may well be a second person."""


def respellings(people: Sequence[Person], listed: Collection[str]) -> dict[str, str]:
    """Map each ID that is another spelling of someone's to the main one; stop if in doubt.

    IDs that differ in letter case are one person. `007` and `7` are one only if no stream has
    both. Spellings that a table lists side by side (`listed`) are always different people.
    """
    found: dict[str, str] = {}
    for main, *others in _groups(people, caseless_id, listed):
        for other in others:
            _refuse_doubt(main, other)
            found[other.id] = main.id
    left = (one for one in people if one.id not in found)
    for main, other, *more in _groups(left, loose_id, listed):
        if not more and not main.read & other.read:
            found[other.id] = main.id
    return {spelling: found.get(main, main) for spelling, main in found.items()}


def _groups(
    people: Iterable[Person], spelling: Callable[[str], str], listed: Collection[str]
) -> list[list[Person]]:
    """Return those who share a spelling. First comes the longest ID, then the most used."""
    return [
        sorted(group, key=lambda one: (-len(caseless_id(one.id)), -one.read.total(), one.id))
        for group in grouped(people, lambda one: spelling(one.id)).values()
        if len(group) > 1 and sum(one.id in listed for one in group) < 2
    ]


def _refuse_doubt(main: Person, other: Person) -> None:
    for stream, rows in sorted((main.read & other.read).items()):
        if rows > max(_STRAY_ROWS, _STRAY_SHARE * (main.read[stream] + other.read[stream])):
            raise InputError(
                f"{stream} has {main.read[stream]:,} rows of {shown(main.id)} and "
                f"{other.read[stream]:,} of {shown(other.id)}. If they are one person, spell the "
                "ID alike. If they are two, list both in a people.csv among the logs."
            )
