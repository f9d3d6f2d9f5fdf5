"""Who is in a study, and all that is learned of them while their logs are read."""

import datetime as dt
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from phonetrait.core.notes import Note

NO_TIME = "no time"


@dataclass
class Person:
    """What is known of one person besides their events."""

    id: str
    timezone: str | None = None
    start: dt.date | dt.datetime | None = None
    end: dt.date | None = None
    has_clock: bool = True
    prefix: str = ""
    """What the settings put before the ID that the logs give."""

    has_offsets: bool = False

    claims_latitude: bool = False
    """Their logger says that its latitudes are true, or nearly so."""

    as_contact: int | None = None
    """The hash that stands for this person among contacts, if any does."""

    moves: list[tuple[int, str]] = field(default_factory=list)
    """From each time (ms, UTC) on, the person is in that zone."""

    moves_are_logged: bool = True
    """The phone wrote `moves`, so the first one also tells where the person was before it."""

    facts: dict[str, Any] = field(default_factory=dict)
    unrecorded: set[tuple[str, str]] = field(default_factory=set)

    observed: dict[str, tuple[int, int]] = field(default_factory=dict)
    """By stream, the first and last instant (ms, UTC) of a span known to be observed."""

    unobserved: list[tuple[str, tuple[int, int]]] = field(default_factory=list)
    """Streams, each with a span in which it cannot have been logged."""

    sparse: set[str] = field(default_factory=set)
    """Streams that are dense elsewhere, but that this person's logger writes only on change."""

    read: Counter[str] = field(default_factory=Counter)
    aside: Counter[tuple[str, str]] = field(default_factory=Counter)

    def learn(self, facts: Mapping[str, Any]) -> None:
        """Take facts from the logs. Text that differs is "mixed"."""
        for name, value in facts.items():
            if value is not None and self.facts.setdefault(name, value) != value:
                self.facts[name] = "mixed" if isinstance(value, str) else value

    def absorb(self, later: "Person") -> None:
        """Add what was learned of the same person from further logs."""
        self.has_clock &= later.has_clock
        self.has_offsets |= later.has_offsets
        self.claims_latitude |= later.claims_latitude
        self.moves += later.moves
        self.learn(later.facts)
        self.unrecorded |= later.unrecorded
        self.observed |= later.observed
        self.unobserved += later.unobserved
        self.sparse |= later.sparse
        self.read.update(later.read)
        self.aside.update(later.aside)


@dataclass
class Roster:
    """The people met so far, numbered in the order they were met."""

    exclude: Callable[[str], bool]
    spellings: Mapping[str, str] = field(default_factory=dict)
    """IDs that stand for another spelling of them."""

    ids: list[str] = field(default_factory=list)
    people: list[Person] = field(default_factory=list)

    strangers: dict[str, Person] = field(default_factory=dict)
    """IDs that are no person of the study, such as unlisted devices; all their rows are audited."""

    owners: set[str] = field(default_factory=set)
    """The people that device tables name."""

    notes: list[Note] = field(default_factory=list)
    _numbers: dict[str, int | None] = field(default_factory=dict)

    def number(self, person: str, new: Callable[[str], Person] = Person) -> int | None:
        """Return a person's number, adding them if they are new; None if they are excluded."""
        person = self.spellings.get(person, person)
        if person not in self._numbers:
            if self.exclude(person):
                self._numbers[person] = None
            else:
                self._enter(new(person))
        return self._numbers[person]

    def _enter(self, one: Person) -> int:
        number = self._numbers[one.id] = len(self.ids)
        self.ids.append(one.id)
        self.people.append(one)
        return number

    def absorb(self, people: Iterable[Person], strangers: Iterable[Person]) -> pl.Series:
        """Take those whom a roster with the same rules has met, and return the people's numbers."""
        numbers = []
        for one in people:
            if (number := self._numbers.get(one.id)) is not None:
                self.people[number].absorb(one)
            numbers.append(self._enter(one) if number is None else number)
        for one in strangers:
            self.strangers.setdefault(one.id, Person(one.id)).absorb(one)
        return pl.Series(numbers, dtype=pl.UInt32)

    def tally(self, numbers: pl.Series) -> list[tuple[Person, int]]:
        """Count the rows of each person who has any."""
        counts = np.bincount(numbers.to_numpy())
        return [(self.people[i], int(counts[i])) for i in np.flatnonzero(counts)]

    def note(self, note: Note) -> None:
        """Remark on the logs as a whole, once."""
        if note not in self.notes:
            self.notes.append(note)
