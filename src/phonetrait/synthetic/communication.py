"""Simulated calls, texts and address book entries."""

import numpy as np
import polars as pl

from phonetrait.core.work import Tables
from phonetrait.synthetic.routine import HOUR, MINUTE, Routine, labels, long_tail

DIRECTIONS = ("incoming", "outgoing", "missed")
INCOMING, OUTGOING, MISSED = range(3)


def communication(routine: Routine) -> Tables:
    """Draw calls and texts with one circle of contacts, of whom a few get most."""
    person = routine.person
    size = 3 + int(person.scale("contacts", 22, 0.65))
    circle = pl.Series([f"{person.id}-c{number}" for number in range(size)])
    return {
        "calls": _calls(routine, circle),
        "texts": _texts(routine, circle),
        "contacts": _address_book(routine, len(circle)),
    }


def _calls(routine: Routine, circle: pl.Series) -> pl.DataFrame:
    """Some missed calls are returned, and no call starts during another."""
    rng = routine.person.rng("calls")
    times = routine.while_awake(rng, routine.person.scale("calls", 3, 0.7))
    contact = rng.choice(len(circle), len(times), p=long_tail(len(circle)))
    direction = rng.choice(3, len(times), p=rng.dirichlet([12, 16, 5]))
    returned = (direction == MISSED) & (rng.random(len(times)) < rng.beta(5, 4))
    delay = MINUTE + rng.lognormal(rng.normal(6.5, 0.5), 1.2, returned.sum())
    times = np.concatenate([times, times[returned] + delay])
    contact = np.concatenate([contact, contact[returned]])
    direction = np.concatenate([direction, np.full(len(delay), OUTGOING)])

    order = np.argsort(times)
    order = order[np.diff(times[order], append=np.inf) > MINUTE]
    times, contact, direction = times[order], contact[order], direction[order]
    answered = (direction == INCOMING) | ((direction == OUTGOING) & (rng.random(len(times)) < 0.8))
    talk = 1 + rng.lognormal(rng.normal(4.3, 0.4), 1.2, len(times))
    room = np.minimum(np.diff(times, append=np.inf) - 45, 2 * HOUR)
    ringing = np.where(answered, rng.integers(2, 15, len(times)), rng.integers(10, 40, len(times)))
    return pl.DataFrame(
        {
            "time": times,
            "direction": labels(DIRECTIONS, direction),
            "duration": (np.minimum(talk, room) * answered).astype(np.int64),
            "contact": circle.gather(contact),
            "ringing": ringing,
        }
    )


def _texts(routine: Routine, circle: pl.Series) -> pl.DataFrame:
    """Texts come in conversations, in which the two sides take turns."""
    rng = routine.person.rng("texts")
    openings = routine.while_awake(rng, routine.person.scale("texts", 3, 0.8))
    turns = rng.geometric(1 - 0.75 * rng.beta(6, 3), len(openings))
    thread = np.repeat(np.arange(len(openings)), turns)
    first = (np.cumsum(turns) - turns)[thread]
    waited = np.cumsum(5 + rng.lognormal(rng.normal(5, 0.5), 1.3, len(thread)))
    opener = rng.random(len(openings)) < rng.beta(8, 10)
    closeness = long_tail(len(circle)) * rng.lognormal(0, 0.8, len(circle))
    contact = rng.choice(len(circle), len(openings), p=closeness / closeness.sum())
    return pl.DataFrame(
        {
            "time": openings[thread] + waited - waited[first],
            "direction": labels(DIRECTIONS, (opener[thread] + np.arange(len(thread)) - first) % 2),
            "contact": circle.gather(contact[thread]),
            "length": 1 + rng.lognormal(rng.normal(3.6, 0.3), 0.8, len(thread)).astype(np.int64),
        }
    )


def _address_book(routine: Routine, circle: int) -> pl.DataFrame:
    """Count the entries at the start, and again at each change."""
    rng = routine.person.rng("address book")
    changes = routine.while_awake(rng, 0.008 * circle)
    changes = changes[changes > HOUR]
    added = rng.random(len(changes)) < 0.85
    total = int(circle * rng.lognormal(1.8, 0.4)) + np.cumsum([0, *np.where(added, 1, -1)])
    return pl.DataFrame(
        {
            "time": np.concatenate([[HOUR], changes]),
            "event": [None, *labels(("removed", "added"), added)],
            "contact": [None, *(f"{routine.person.id}-n{n}" for n in range(len(changes)))],
            "total": np.maximum(total, 0),
        },
        schema_overrides={"event": pl.String, "contact": pl.String},
    )
