"""Searching the feature dictionary by words. The report's report.js ranks by the same `RULES`."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

RULES: dict[str, Any] = {
    # A word is found by its start, so cutting too much from "places" or "nightly" does no harm.
    "ending": "(?<=...)(ies|es|(?<!s)s|ing|ly|y|e)$",
    "optional": ["a", "an", "and", "at", "by", "during", "for", "in", "of", "on", "the", "to"],
    # The points for a whole word in a name, a meaning, and a unit or class. A start gets one less.
    "points": [7, 5, 3],
    "shortest_inside": 4,
    "shortest_abbreviation": 3,
}

Fields = Sequence[Sequence[str]]
"""The words of an entry's name, of its meaning, and of the rest."""


def ranked(query: str, entries: Iterable[Sequence[str]]) -> list[int]:
    """Return the places of the entries that have all of the query's words, the best first.

    An entry is a name, a meaning and any other texts. Of equals, the shorter name comes first.
    """
    terms, found = _words(query), []
    optional = set(RULES["optional"]) if set(terms) - set(RULES["optional"]) else set()
    for place, (name, meaning, *rest) in enumerate(entries):
        # Without a dictionary, a feature's meaning is its name.
        fields = [_words(text) for text in (name, meaning * (meaning != name), " ".join(rest))]
        points = [_points(term, fields) for term in terms]
        if all(got or term in optional for term, got in zip(terms, points, strict=True)):
            found.append((name != query.strip(), -sum(points), len(fields[0]) * bool(terms), place))
    return [place for *_, place in sorted(found)]


def _words(text: str) -> list[str]:
    """Split at all but letters and digits, and where a capital follows a small letter."""
    return re.findall(r"[^\W_]+", re.sub("([a-z])([A-Z])", r"\1 \2", text).lower())


def _stem(word: str) -> str:
    return re.sub(RULES["ending"], "", word, count=1)


def _points(term: str, fields: Fields) -> int:
    stem = _stem(term)
    for points, words in zip(RULES["points"], fields, strict=True):
        if started := [word for word in words if word.startswith(stem)]:
            return int(points) - all(_stem(word) != stem for word in started)
    name, meaning, _ = fields
    # "music" is inside amazonmusic, and a bare name shortens "duration" to dur.
    telling = not term.isascii() or (term.isalpha() and len(term) >= RULES["shortest_inside"])
    inside = telling and any(stem in word for word in (*name, *meaning))
    short = (word for word in name if len(word) >= RULES["shortest_abbreviation"])
    return int(inside or (not meaning and term.isalpha() and term.startswith(tuple(short))))
