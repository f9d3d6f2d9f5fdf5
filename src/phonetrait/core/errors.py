"""The errors that users see as a message, never as a traceback."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches


class PhonetraitError(Exception):
    """The work could not be finished; the message says why and what to do."""


class InputError(PhonetraitError, ValueError):
    """A file, setting or argument needs fixing. Commands exit with status 2."""


class TooFewPeopleError(InputError):
    """The sample is too small for an analysis."""


def listing(items: Iterable[object], *, most: int = 8, last: str = "and") -> str:
    """Join items for a message: `a, b and c`, or `a, b and 5 more` past `most`."""
    words = [str(item) for item in items]
    if len(words) > most:
        return f"{', '.join(words[:most])} and {len(words) - most} more"
    if len(words) > 1:
        return f"{', '.join(words[:-1])} {last} {words[-1]}"
    return "".join(words)


def counted(count: int, one: str = "person", many: str = "people") -> str:
    """Return `1 person` or `1,200 people`."""
    return f"{count:,} {one if count == 1 else many}"


def suggestion(given: str, known: Sequence[str]) -> str:
    """Return ` Did you mean "x"?` when a known name is close to the given one, else nothing."""
    by_lower_case = {name.lower(): name for name in known}
    close = get_close_matches(given.lower(), by_lower_case, n=1)
    return f' Did you mean "{by_lower_case[close[0]]}"?' if close else ""


def suggestion_or_all(given: str, known: Sequence[str]) -> str:
    """Suggest the closest name, or else list those that are known."""
    return suggestion(given, known) or f" Known: {listing(known, most=60)}."


def printable(text: str) -> str:
    """Put spaces for line breaks and control characters."""
    return "".join(letter if letter.isprintable() else " " for letter in text)
