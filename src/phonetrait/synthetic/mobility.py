"""Simulated places and trips, and what GPS, Wi-Fi and Bluetooth see of them."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from phonetrait.core.dataset import Floats, Indices
from phonetrait.core.work import Tables
from phonetrait.synthetic.people import COHORT
from phonetrait.synthetic.routine import DAY, HOUR, MINUTE, Routine, labels, long_tail

ON_THE_WAY, HOME, WORK, FAR_AWAY, FIRST_HAUNT = range(-1, 4)
METRES_PER_DEGREE = 111_195.0
NETWORKS_PER_PLACE = 6
OTHER_DEVICES = 400


@dataclass(frozen=True)
class Itinerary:
    """Stays at places, with travel in a straight line between them."""

    places: Floats
    """Metres east of, north of and above the town's centre."""

    visited: Indices
    turns: Floats
    """The arrival and the departure of each stay, in turn."""

    def position(self, times: Floats) -> Floats:
        """Return east, north and height at each time, as three rows."""
        corners = self.places[np.repeat(self.visited, 2)]
        return np.array([np.interp(times, self.turns, axis) for axis in corners.T])

    def place(self, times: Floats) -> Indices:
        """Return the place at each time, or `ON_THE_WAY`."""
        turn = np.searchsorted(self.turns, times, side="right") - 1
        return np.where(turn % 2 == 0, self.visited[turn // 2], ON_THE_WAY)


def mobility(routine: Routine) -> Tables:
    """Draw one itinerary and the three streams that follow it."""
    itinerary = _itinerary(routine)
    return {
        "locations": _locations(routine, itinerary),
        "wifi": _wifi(routine, itinerary),
        "bluetooth": _bluetooth(routine, itinerary),
    }


def _itinerary(routine: Routine) -> Itinerary:
    """Work on most weekdays, visit haunts, and take a trip on some weekends."""
    person, rng = routine.person, routine.person.rng("places")
    haunts = 2 + int(person.scale("outings", 9, 0.4))
    places = rng.normal(0, 1, (FIRST_HAUNT + haunts, 3)) * [2500, 2500, 15]
    places[WORK] = 0
    places[FAR_AWAY] *= 20

    chance = np.where(routine.weekend, rng.beta(1, 6), rng.beta(8, 2))
    day = np.flatnonzero(rng.random(len(chance)) < chance)
    leisure = routine.while_awake(rng, person.scale("outings", 1, 0.5))
    leave = np.concatenate([routine.wake[day] + rng.uniform(0.6, 1.6, len(day)) * HOUR, leisure])
    stay = np.concatenate([rng.uniform(4, 9, len(day)), rng.uniform(0.5, 3, len(leisure))]) * HOUR
    goal = np.concatenate(
        [
            np.where(routine.weekend[day], FAR_AWAY, WORK),
            FIRST_HAUNT + rng.choice(haunts, len(leisure), p=long_tail(haunts)),
        ]
    )
    order = np.argsort(leave)
    return _travel(places, leave[order], goal[order], stay[order], (routine.days + 9) * DAY)


def _travel(places: Floats, leave: Floats, goals: Indices, stays: Floats, end: float) -> Itinerary:
    """Make each outing in turn, going home in between where there is time."""
    metres = np.linalg.norm(places[:, None] - places[None], axis=2)
    seconds = (3 * MINUTE + np.minimum(metres / 5, 20 * MINUTE + metres / 25)).tolist()
    visited, turns = [HOME], [-2 * DAY]

    def go(departure: float, place: int) -> None:
        turns.extend([departure, departure + seconds[visited[-1]][place]])
        visited.append(place)

    free = -DAY
    for wanted, goal, stay in zip(leave.tolist(), goals.tolist(), stays.tolist(), strict=True):
        if wanted < free - 2 * HOUR:
            continue
        if visited[-1] != HOME and wanted > free + seconds[visited[-1]][HOME] + 30 * MINUTE:
            go(free, HOME)
        if goal != visited[-1]:
            go(max(wanted, free), goal)
        free = max(turns[-1], wanted) + stay
    if visited[-1] != HOME:
        go(free, HOME)
    return Itinerary(places, np.array(visited), np.array([*turns, end]))


def _locations(routine: Routine, itinerary: Itinerary) -> pl.DataFrame:
    """Scatter each fix so that two in three lie within their stated accuracy."""
    town, rng = routine.person.town, routine.person.rng("locations")
    times = routine.every(rng, 5 * MINUTE)
    accuracy = 3 + rng.lognormal(rng.normal(2.3, 0.25), 0.6, len(times))
    east, north, up = itinerary.position(times) + rng.normal(0, accuracy / 1.5, (3, len(times)))
    latitude = town.latitude + north / METRES_PER_DEGREE
    longitude = town.longitude + east / (METRES_PER_DEGREE * np.cos(np.radians(town.latitude)))
    return pl.DataFrame(
        {
            "time": times,
            "latitude": latitude.round(6),
            "longitude": longitude.round(6),
            "accuracy": accuracy.round(1),
            "altitude": (town.altitude + up).round(1),
        }
    )


def _wifi(routine: Routine, itinerary: Itinerary) -> pl.DataFrame:
    """Scan each place's networks, and join the first of them at home and at work."""
    rng = routine.person.rng("wifi")
    scans = routine.every(rng, 15 * MINUTE)
    place = itinerary.place(scans)
    reach = rng.beta(2, 2, (len(itinerary.places), NETWORKS_PER_PLACE))
    seen = (rng.random((len(scans), NETWORKS_PER_PLACE)) < reach[place]) & (place >= HOME)[:, None]
    scan, network = np.nonzero(seen)

    stays = np.flatnonzero(np.isin(itinerary.visited, (HOME, WORK)))
    joined = itinerary.visited[stays] * NETWORKS_PER_PLACE
    networks = np.concatenate([place[scan] * NETWORKS_PER_PLACE + network, joined, joined])
    state = np.repeat(np.arange(3), [len(scan), len(stays), len(stays)])
    first = (1 + routine.person.number) << 16
    return pl.DataFrame(
        {
            "time": np.concatenate(
                [scans[scan], itinerary.turns[2 * stays], itinerary.turns[2 * stays + 1]]
            ),
            "network": _addresses(range(first, first + reach.size)).gather(networks),
            "rssi": rng.integers(-90, -40, len(networks)),
            "state": labels(("visible", "connected", "disconnected"), state),
        }
    )


def _bluetooth(routine: Routine, itinerary: Itinerary) -> pl.DataFrame:
    """Scan for the rest of the cohort, seen mostly at work, and for other devices."""
    person, rng = routine.person, routine.person.rng("bluetooth")
    scans = routine.every(rng, 10 * MINUTE)
    place = itinerary.place(scans)
    company = person.scale("company", 1, 0.6) * np.select(
        [place == WORK, place >= FIRST_HAUNT], [1.2, 0.6], 0.03
    )
    with_peer = np.repeat(np.arange(len(scans)), rng.poisson(company))
    crowd = rng.lognormal(0, 0.3) * np.where(place == HOME, 1.0, 2.2)
    with_other = np.repeat(np.arange(len(scans)), rng.poisson(crowd))

    peers = [n for n in range(COHORT) if n != person.number % COHORT]
    peer = rng.choice(
        rng.permutation(peers),
        len(with_peer),
        p=long_tail(len(peers), person.scale("company", 1.1, -0.3)),
    )
    at_home = place[with_other] == HOME
    other = COHORT + rng.integers(np.where(at_home, 5, OTHER_DEVICES))
    devices = COHORT + OTHER_DEVICES
    scan, device = np.divmod(
        np.unique(np.concatenate([with_peer * devices + peer, with_other * devices + other])),
        devices,
    )
    first = (1 << 40) + person.cohort * devices
    sightings = pl.DataFrame(
        {
            "time": scans[scan],
            "device": _addresses(range(first, first + devices)).gather(device),
            "rssi": np.clip(rng.normal(-74, 10, len(scan)), -100, -35).astype(np.int64),
            "participant": device < COHORT,
        }
    )
    empty = pl.DataFrame({"time": np.delete(scans, scan)})
    return pl.concat([sightings, empty], how="diagonal")


def _addresses(numbers: range) -> pl.Series:
    return pl.Series([number.to_bytes(6).hex(":") for number in numbers])
