"""In which quarter hours each phone, and each of its streams, was logging."""

from collections.abc import Iterator, Mapping

import numpy as np

from phonetrait.core.clocks import Clocks, Integers
from phonetrait.core.ranges import ranges
from phonetrait.core.stream_declaration import Stream, Streams
from phonetrait.ingest.clean import silences
from phonetrait.ingest.clean.audit import Ledger
from phonetrait.ingest.clean.quarters import QUARTERS, Calendar, Flags, Visits, days_with, runs

SILENCE = "logging_stopped"
"""The code of each note on a stream that fell silent."""

STOPPED = "Logging probably stopped, so these days count as unobserved."
_SILENT = (
    "Nothing was logged from {first} to {last}, far longer than this person's own rate makes "
    "plausible. " + STOPPED
)


def stands_alone(stream: Stream) -> bool:
    """Whether a stream shows by itself when it was recorded, and nothing about the phone."""
    return stream.dense and not stream.shows_logging


class Observation:
    """Judges a batch's whole logs: first each phone by all its streams, then each stream."""

    def __init__(
        self,
        calendar: Calendar,
        in_log: Flags,
        visits: Mapping[str, Visits],
        dense: Mapping[str, Flags],
        declared: Streams,
        clocks: Clocks,
        ledger: Ledger,
    ) -> None:
        """`in_log` marks each log's days, and `dense` the people for whom a stream is dense."""
        self._calendar, self._declared = calendar, declared
        self._clocks, self._ledger = clocks, ledger
        self._dense = {name: people[calendar.person] for name, people in dense.items()}
        self._marks = {name: calendar.marked(each) for name, each in visits.items()}
        self._phone = self._of_phones(in_log)

    def _blank(self) -> Flags:
        return np.zeros((len(self._calendar.day), QUARTERS), np.bool_)

    def _of_phones(self, in_log: Flags) -> Flags:
        dense, alive = self._blank(), self._blank()
        for name, (begun, lasting) in self._marks.items():
            if self._declared[name].shows_logging:
                dense |= begun & self._dense[name][:, None]
                alive |= begun | lasting
        has_dense = self._of_people_with(days_with(dense))
        days = self._without_days_off(dense, in_log & has_dense, days_with(alive))
        observed = np.repeat(days[:, None], QUARTERS, axis=1)
        self._remove_outages(observed, alive, observed)
        return observed | (in_log & ~has_dense)[:, None]

    def of_stream(self, name: str) -> Flags:
        """Mark the quarters in which a stream was being recorded."""
        begun, lasting = self._marks.get(name) or (self._blank(), self._blank())
        if stands_alone(self._declared[name]):
            return self._of_own_device(begun | lasting)
        is_dense = self._dense.get(name, np.zeros(len(begun), np.bool_))
        logging, busy = days_with(self._phone), days_with(begun & self._phone)
        possible, stated = logging.copy(), np.zeros(len(begun), np.bool_)
        for person, one in enumerate(self._ledger.people):
            for rows in (self._rows(person, span) for each, span in one.unobserved if each == name):
                possible[rows] &= busy[rows] | is_dense[rows]
            if name in one.observed:
                possible[self._calendar.rows_of(person)] = False
                stated[self._rows(person, one.observed[name])] = True
        possible &= self._of_people_with(possible & busy)
        stated |= self._of_people_with(stated) & days_with(begun)
        days = self._without_days_off(begun, possible & is_dense, logging)
        observed = self._phone & days[:, None]
        if days.any():
            self._remove_outages(observed, begun | lasting, self._other_use(name))
            observed |= lasting & is_dense[:, None]
        sparse = self._without_stops(name, begun, busy, possible & ~is_dense)
        # What the phone does not log itself, such as a diary, goes on through its shorter outages.
        hours = self._phone | (not self._declared[name].shows_logging)
        observed |= (hours & sparse[:, None]) | stated[:, None]
        if any(one.required and one.form == "duration" for one in self._declared[name].fields):
            # A spell that begins in observed time keeps its end, also past the log's last midnight.
            begin, stop = runs(lasting)
            held = observed.ravel()[begin - 1]
            observed.ravel()[ranges(begin[held], stop[held])[1]] = True
        return np.asarray(observed)

    def _of_own_device(self, active: Flags) -> Flags:
        """Judge a wearable's stream by itself. On a day without rows, it was not worn."""
        observed = np.repeat(days_with(active)[:, None], QUARTERS, axis=1)
        self._remove_outages(observed, active, observed)
        return observed

    def _other_use(self, name: str) -> Flags | None:
        """Mark when other streams show use. At other times, a lack of use is no fault."""
        if not self._declared[name].shows_use:
            return None
        use = self._blank()
        for other, (begun, _) in self._marks.items():
            if other != name and self._declared[other].shows_use and self._declared[other].dense:
                use |= begun
        return use

    def _rows(self, person: int, span: tuple[int, int]) -> slice:
        return self._calendar.days(person, *(self._clocks.day(person, time) for time in span))

    def _of_people_with(self, days: Flags) -> Flags:
        """Mark all the days of the people who have any of these."""
        return np.logical_or.reduceat(days, self._calendar.starts[:-1])[self._calendar.person]

    def _each(self, doubtful: Integers, possible: Flags) -> Iterator[tuple[int, Integers]]:
        """Yield each person who has a doubtful row, with their possible rows."""
        for person in np.unique(self._calendar.person[doubtful]).tolist():
            rows = self._calendar.rows_of(person)
            yield person, rows.start + np.flatnonzero(possible[rows])

    def _without_days_off(self, active: Flags, possible: Flags, vouched: Flags) -> Flags:
        days = possible.copy()
        for _, rows in self._each(np.flatnonzero(possible & ~days_with(active)), possible):
            for begin, stop in silences.days_off(active[rows], vouched[rows]):
                days[rows[begin:stop]] = False
        return days

    def _without_stops(self, name: str, active: Flags, busy: Flags, possible: Flags) -> Flags:
        days, listed = possible.copy(), np.flatnonzero(possible)
        begin, stop = runs(~busy[listed])
        long = stop - begin >= silences.SHORTEST_STOP
        for person, rows in self._each(listed[ranges(begin[long], stop[long])[1]], possible):
            for first, end in silences.stops(active[rows]):
                days[rows[first:end]] = False
                dates = self._calendar.day[rows[[first, end - 1]]].astype("datetime64[D]")
                span = {"first": str(dates[0]), "last": str(dates[1])}
                self._ledger.note(person, name, SILENCE, _SILENT, **span)
        return days

    def _remove_outages(self, observed: Flags, active: Flags, expected: Flags | None) -> None:
        silent = observed & ~active
        begin, stop = runs(silent)
        begin = begin[stop - begin >= silences.SHORTEST_OUTAGE]
        people = np.unique(self._calendar.person[begin // QUARTERS])
        if expected is not None:
            missed = self._calendar.person[days_with(silent & expected)]
            people = np.intersect1d(people, missed)
        for rows in map(self._calendar.rows_of, people.tolist()):
            own = observed[rows]
            due = None if expected is None else expected[rows]
            for outage in list(silences.outages(active[rows], own, due)):
                own.ravel()[outage] = False
