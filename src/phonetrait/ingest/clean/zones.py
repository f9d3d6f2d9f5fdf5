"""Wall clocks: how far each person's is ahead of UTC, through travel and clock changes."""

import datetime as dt
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Self, TypeAlias
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from phonetrait.core.errors import InputError
from phonetrait.core.units import DAY, MINUTE
from phonetrait.ingest.people.roster import Person

Integers: TypeAlias = NDArray[np.int64]
Moves: TypeAlias = Sequence[tuple[int, str]]

TIME_BITS = 42
"""Times before 2100 fit in 42 bits, so a person and a time make one sortable number."""

_EPOCH = dt.datetime(1970, 1, 1, tzinfo=dt.UTC)


def no_zone(what: str) -> InputError:
    """Ask for the time zone."""
    return InputError(
        f"No time zone is known for {what}, and days and nights depend on it. Give one, such as "
        '--timezone Europe/Berlin or timezone = "Europe/Berlin" under [logs] in study.toml, or '
        "add a timezone column to the people table."
    )


def keys(person: NDArray[np.integer], time: Integers) -> Integers:
    """Combine persons and times into numbers that sort as the pairs do."""
    combined = person.astype(np.int64)
    combined <<= TIME_BITS
    combined += time
    return combined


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


@dataclass(frozen=True)
class Clocks:
    """The offsets of some people, sorted by person and time. Each person's start at time 0."""

    person: Integers
    time: Integers
    offset: Integers

    @classmethod
    def of(cls, moves: Sequence[Moves], first: Integers, last: Integers) -> Self:
        """Build the clocks of people who have events between these instants."""
        margin = 3 * DAY
        steps = [
            (person, *step)
            for person, (own, begin, end) in enumerate(zip(moves, first, last, strict=True))
            for step in _timeline(own, int(begin) - margin, int(end) + margin)
        ]
        return cls(*np.array(steps, dtype=np.int64).reshape(-1, 3).T)

    @cached_property
    def _steps(self) -> list[int]:
        return list(keys(self.person, self.time).tolist())

    def wall(self, person: int, time: int) -> int:
        """Return what one person's clock shows at an instant."""
        step = bisect_right(self._steps, (person << TIME_BITS) + time) - 1
        return time + int(self.offset[step])

    def day(self, person: int, time: int) -> int:
        """Return the day, counted from 1970, that one person's clock shows at an instant."""
        return self.wall(person, time) // DAY

    def ahead(self, sorted_keys: Integers) -> Integers:
        """Return the offset of each event."""
        starts = np.searchsorted(sorted_keys, keys(self.person, self.time))
        return np.repeat(self.offset, np.diff(starts, append=len(sorted_keys)))

    def instants(self, person: NDArray[np.integer], wall: Integers) -> Integers:
        """Turn wall-clock times into UTC.

        A reading that occurs twice, or never, takes the offset from before the change.
        """
        larger = np.maximum(self.offset, np.roll(self.offset, 1))
        switches = keys(self.person, np.where(self.time > 0, self.time + larger, 0))
        steps = np.searchsorted(np.maximum.accumulate(switches), keys(person, wall), side="right")
        return wall - self.offset[steps - 1]
