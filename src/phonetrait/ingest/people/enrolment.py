"""Joining what the side tables say of people to those met in the logs."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace

import polars as pl

from phonetrait.core.errors import InputError, listing
from phonetrait.core.people import match_ids
from phonetrait.core.tables.table import shown
from phonetrait.ingest.clean.zones import no_zone
from phonetrait.ingest.people.roster import NO_TIME, Person, Roster
from phonetrait.ingest.people.side_tables import SideTables


def enrol(roster: Roster, tables: SideTables) -> frozenset[str]:
    """Complete every person, and return the IDs that the tables of people and devices name.

    Stops if someone's identity or time zone is in doubt.
    """
    enrolled = {roster.spellings.get(one, one) for one in roster.owners if not roster.exclude(one)}
    if roster.strangers and not roster.people:
        raise InputError(
            "No device in the logs is in the device table. The logs have "
            f"{listing(map(shown, sorted(roster.strangers)), most=3)}."
        )
    for person, one in _matched(roster, tables.people):
        enrolled.add(one.id)
        facts = dict(tables.people[person])
        one.timezone = facts.pop("timezone", one.timezone)
        one.start, one.end = facts.pop("start", one.start), facts.pop("end", one.end)
        one.facts |= facts
    for person, one in _matched(roster, tables.moves):
        one.moves, one.moves_are_logged = tables.moves[person], False
    for one in roster.people:
        if not one.has_clock:
            one.start = one.end = None
    _refuse_footers([one for one in roster.people if one.read.total()], enrolled)
    lost = [
        one.id
        for one in roster.people
        if one.has_clock and one.read.total() and not (one.timezone or one.moves or one.has_offsets)
    ]
    if lost:
        raise no_zone(listing(map(shown, sorted(lost))))
    return frozenset(enrolled)


def _refuse_footers(logged: Sequence[Person], enrolled: Collection[str]) -> None:
    """Stop at IDs that occur only in rows with no time: they would be counted as people."""
    timeless = [
        one
        for one in logged
        if one.id not in enrolled
        and all(one.aside[stream, NO_TIME] == rows for stream, rows in one.read.items())
    ]
    if timeless and len(timeless) < len(logged):
        streams = sorted({stream for one in timeless for stream in +one.read})
        raise InputError(
            f"No row of {listing(shown(one.id) for one in timeless)} in {listing(streams)} has a "
            "time. If that is a row of totals or a remark, remove it. If it is a participant, "
            "list them in the people table."
        )


def _matched(roster: Roster, ids: Iterable[str]) -> Iterator[tuple[str, Person]]:
    """Pair a table's IDs with people. Someone who is only in the table joins the study."""
    wanted = list(ids)
    match = match_ids(wanted, roster.ids)
    for note in match.notes:
        roster.note(replace(note, template=f"People table: {note.template}", shareable=True))
    for person in wanted:
        number = roster.number(match.mapping.get(person, person))
        if number is not None:
            yield person, roster.people[number]


def describe_people(people: Sequence[Person]) -> pl.DataFrame:
    """Return `person, has_clock`, and a column for each fact that is known of anyone."""
    columns = [
        pl.Series("person", [one.id for one in people], dtype=pl.String),
        pl.Series("has_clock", [one.has_clock for one in people], dtype=pl.Boolean),
    ]
    for name in sorted({name for one in people for name in one.facts} - {"person", "has_clock"}):
        values = [one.facts.get(name) for one in people]
        is_text = any(isinstance(value, str) for value in values)
        columns.append(pl.Series(name, values, pl.String if is_text else pl.Float64, strict=False))
    return pl.DataFrame(columns)
