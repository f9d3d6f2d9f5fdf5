"""Wall clocks: how far each person's is ahead of UTC, through travel and clock changes."""

import datetime as dt
from collections.abc import Sequence
from functools import cache
from typing import TypeAlias
from zoneinfo import ZoneInfo

import numpy as np

from phonetrait.core.clocks import Clocks, Integers
from phonetrait.core.errors import InputError
from phonetrait.core.units import DAY, MINUTE
from phonetrait.ingest.people.roster import Person

Moves: TypeAlias = Sequence[tuple[int, str]]

_EPOCH = dt.datetime(1970, 1, 1, tzinfo=dt.UTC)


def no_zone(what: str) -> InputError:
    """Ask for the time zone."""
    return InputError(
        f"No time zone is known for {what}, and days and nights depend on it. Give one, such as "
        '--timezone Europe/Berlin or timezone = "Europe/Berlin" under [logs] in study.toml, or '
        "add a timezone column to the people table."
    )


@cache
def _rules(zone: str) -> dt.tzinfo:
    if zone[0] in "+-":
        ahead = dt.timedelta(hours=int(zone[1:3]), minutes=int(zone[4:6]))
        return dt.timezone(-ahead if zone[0] == "-" else ahead)
    return ZoneInfo(zone)


def offset_at(zone: str, time: int) -> int:
    """Return the ms by which a zone is ahead of UTC at an instant."""
    ahead = (_EPOCH + dt.timedelta(milliseconds=time)).astimezone(_rules(zone)).utcoffset()
    return round((ahead or dt.timedelta()).total_seconds() * 1000)


def instant(wall: dt.datetime, zone: str) -> int:
    """Return the instant (ms, UTC) at which a zone's clocks show this time."""
    return round(wall.replace(tzinfo=_rules(zone)).timestamp() * 1000)


def fixed_zone(minutes: int) -> str:
    """Spell an offset as a zone."""
    return f"{'-' if minutes < 0 else '+'}{abs(minutes) // 60:02}:{abs(minutes) % 60:02}"


_PERIOD = 256 * DAY


@cache
def _changes(zone: str, period: int) -> list[tuple[int, int]]:
    """Find a zone's clock changes in one period: each one's instant and the offset after it."""
    changes = []
    before = offset_at(zone, period * _PERIOD)
    for day in range(period * _PERIOD, (period + 1) * _PERIOD, DAY):
        after = offset_at(zone, day + DAY)
        if after != before:
            quarters = range(day, day + DAY + 1, 15 * MINUTE)
            changes.append((next(t for t in quarters if offset_at(zone, t) == after), after))
        before = after
    return changes


def _timeline(moves: Moves, first: int, last: int) -> list[tuple[int, int]]:
    """List the offsets that hold between two instants. The first entry counts from time 0."""
    steps: dict[int, int] = {}
    ends = [*(time for time, _ in moves[1:]), last]
    for position, ((begin, zone), end) in enumerate(zip(moves, ends, strict=True)):
        begin, end = max(begin, first) if position else first, min(end, last)
        if begin <= end:
            steps[begin] = offset_at(zone, begin)
            for period in range(begin // _PERIOD, end // _PERIOD + 1):
                steps.update(step for step in _changes(zone, period) if begin < step[0] < end)
    timeline = [(0, steps[min(steps)])]
    for time, offset in sorted(steps.items()):
        if offset != timeline[-1][1]:
            timeline.append((time, offset))
    return timeline


def whereabouts(person: Person, written: Sequence[tuple[int, int]]) -> Moves:
    """Decide in which zone a person is when, given the offsets (minutes) written in their times.

    Zones over time come first. Written offsets are followed where no zone is named, or where they
    agree with it for a while and then leave it, as on a journey. Offsets that never agree with
    it, never change, or are 0, only tell how some server spelled the instant.
    """
    home = person.timezone
    if not person.has_clock:
        return [(0, "+00:00")]
    if person.moves:
        moves = sorted(person.moves)
        if home and not person.moves_are_logged:
            moves.insert(0, (0, home))
    elif home is None:
        moves = [(time, fixed_zone(minutes)) for time, minutes in written]
    else:
        moves = [(time, fixed_zone(minutes)) for time, minutes in written if minutes]
        at_home = any(offset_at(zone, time) == offset_at(home, time) for time, zone in moves)
        if not at_home or len({zone for _, zone in moves}) < 2:
            moves = []
    if home:
        # An offset knows no clock changes; the zone that it agrees with does.
        moves = [
            (
                time,
                home
                if zone[0] in "+-" and offset_at(zone, time) == offset_at(home, time)
                else zone,
            )
            for time, zone in moves
        ]
    return moves or [(0, home or "+00:00")]


def clocks_of(moves: Sequence[Moves], first: Integers, last: Integers) -> Clocks:
    """Build the clocks of people who have events between these instants."""
    margin = 3 * DAY
    steps = [
        (person, *step)
        for person, (own, begin, end) in enumerate(zip(moves, first, last, strict=True))
        for step in _timeline(own, int(begin) - margin, int(end) + margin)
    ]
    return Clocks(*np.array(steps, dtype=np.int64).reshape(-1, 3).T)
