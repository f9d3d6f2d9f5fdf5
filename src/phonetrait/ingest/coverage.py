"""On which days each stream of each person was observed, so that zero is not missing."""

import datetime as dt
import math
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from phonetrait.core.streams import STREAMS
from phonetrait.ingest.zones import Integers

SILENT_DAYS = 14
_IMPLAUSIBLE = 0.002
_NO_DAYS = np.empty(0, np.int64)


@dataclass
class Observation:
    """One person's observed days. Days count from 1970 on the wall clock, sorted."""

    days: dict[str, Integers] = field(default_factory=dict)
    logging_began: int | None = None
    silences: list[tuple[str, int, int]] = field(default_factory=list)
    """A stream, and the first and last day of a spell in which it did not log."""


def day_number(date: dt.date) -> int:
    """Count a date's days from 1970."""
    return (date - dt.date(1970, 1, 1)).days


def observe(
    active: Mapping[str, Integers],
    start: int | None,
    end: int | None,
    declared: Mapping[str, tuple[int, int]],
) -> Observation:
    """Work out a person's observed days.

    Args:
        active: By stream, the days between `start` and `end` that have events; never empty.
        start: The first day of their study, if it is known.
        end: The last day.
        declared: By stream, the first and last day of a span that the reader knows was observed.
    """
    seen = Observation({name: days for name, days in active.items() if STREAMS[name].dense})
    if seen.days:
        logging = np.unique(np.concatenate(list(seen.days.values())))
        seen.logging_began = int(logging[0])
    elif active:
        first = min(days[0] for days in active.values()) if start is None else start
        last = max(days[-1] for days in active.values()) if end is None else end
        logging = np.arange(first, last + 1)
    else:
        logging = _NO_DAYS
    for name, days in active.items():
        if name in seen.days or name in declared:
            continue
        busy = np.flatnonzero(np.isin(logging, days))
        if len(busy):
            observed = np.ones(len(logging), np.bool_)
            for begin, stop in _silences(logging, busy):
                observed[begin:stop] = False
                seen.silences.append((name, int(logging[begin]), int(logging[stop - 1])))
            seen.days[name] = logging[observed]
    for name, (first, last) in declared.items():
        first, last = max(first, start or first), min(last, end or last)
        seen.days[name] = np.union1d(np.arange(first, last + 1), active.get(name, _NO_DAYS))
    return seen


def _silences(logging: Integers, busy: Integers) -> list[tuple[int, int]]:
    """Find spells with no event that are too long to be chance, as slices of `logging`.

    If the k busy days fell at random among all n, a given gap would be at least g days long with
    probability C(n - g, k) / C(n, k), and there are k + 1 gaps. Days are counted and not events,
    because events come in bursts. The longest spell is judged first and then left out of n.
    """
    begins, stops = np.append(0, busy + 1), np.append(busy, len(logging))
    gaps = [(int(begins[i]), int(stops[i])) for i in np.flatnonzero(stops - begins > 1)]
    days, found = len(logging), []
    for begin, stop in sorted(gaps, key=lambda gap: gap[0] - gap[1]):
        if logging[stop - 1] - logging[begin] + 1 < SILENT_DAYS:
            continue
        rest = days - (stop - begin)
        log_chance = _log_choices(rest, len(busy)) - _log_choices(days, len(busy))
        if (len(busy) + 1) * math.exp(log_chance) >= _IMPLAUSIBLE:
            break
        found.append((begin, stop))
        days = rest
    return found


def _log_choices(among: int, chosen: int) -> float:
    return math.lgamma(among + 1) - math.lgamma(chosen + 1) - math.lgamma(among - chosen + 1)
