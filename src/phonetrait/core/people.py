"""Matching person IDs between files that spell them differently."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches

from phonetrait.core.grouping import grouped
from phonetrait.core.notes import Note, shareable_note


@dataclass(frozen=True)
class IdMatch:
    """Which of the wanted IDs are known, and under what spelling."""

    mapping: Mapping[str, str]
    """From each matched wanted ID to its known ID; no two share one."""

    unmatched: tuple[str, ...]
    ambiguous: tuple[str, ...]
    """Those of the unmatched IDs whose other spellings point to more than one person."""

    notes: tuple[Note, ...]
    """What was done, with no ID."""


def caseless_id(person: str) -> str:
    """Spell an ID without letter case and surplus spaces."""
    return " ".join(unicodedata.normalize("NFKC", person).casefold().split())


def loose_id(person: str) -> str:
    """Also undo what a spreadsheet does to a numeric ID; `u01` and `u1` stay different."""
    number = re.fullmatch(r"0*([0-9]+?)(?:\.0+)?", caseless_id(person))
    return number[1] if number else caseless_id(person)


def natural_order(name: str) -> tuple[str, str]:
    """Return a sort key that puts `p2` before `p10`."""
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), name.casefold()), name


_LENIENCIES = (
    (caseless_id, "letter case and spaces"),
    (loose_id, "leading zeros and a trailing .0"),
)


def match_ids(wanted: Iterable[str], known: Iterable[str]) -> IdMatch:
    """Match IDs as written, then by looser spellings that fit exactly one ID on each side."""
    wanted, known = list(dict.fromkeys(wanted)), list(dict.fromkeys(known))
    mapping = {person: person for person in set(wanted) & set(known)}
    notes, ambiguous = [], set[str]()
    for spelling, ignored in _LENIENCIES:
        theirs, before = grouped(known, spelling), len(mapping)
        for key, ours in grouped(wanted, spelling).items():
            if len(ours) == len(theirs.get(key, ())) == 1:
                mapping.setdefault(ours[0], theirs[key][0])
            elif key in theirs:
                ambiguous.update(ours)
        if count := len(mapping) - before:
            template = "{count:ID was|IDs were} matched only after ignoring {ignored}."
            notes.append(shareable_note("ids_respelled", template, count=count, ignored=ignored))
    unmatched = tuple(person for person in wanted if person not in mapping)
    unsure = tuple(person for person in unmatched if person in ambiguous)
    if unsure:
        template = "{count:ID was|IDs were} left unmatched, since the spelling fits several people."
        notes.append(shareable_note("ids_ambiguous", template, count=len(unsure)))
    ordered = {person: mapping[person] for person in wanted if person in mapping}
    return IdMatch(ordered, unmatched, unsure, tuple(notes))


def lookalikes(wanted: Iterable[str], known: Iterable[str]) -> dict[str, str]:
    """Pair IDs with what may be a mistyping of them: a hint for people, never a match."""
    known = list(known)
    by_number, pairs = grouped(known, _number_in), {}
    for person in wanted:
        same = by_number.get(_number_in(person), []) if _number_in(person) else []
        for other in same[:1] or get_close_matches(person, known, n=1, cutoff=0.85):
            pairs[person] = other
    return pairs


def _number_in(person: str) -> str:
    """Keep an ID's digits, with a letter O between them taken for a zero."""
    digits = re.sub(r"(?<=[0-9])o", "0", caseless_id(person))
    return re.sub(r"[^0-9]", "", digits).lstrip("0")
