"""Location fixes without their jitter, and Mønsted's thinned and stationary fixes."""

import numpy as np
import polars as pl

from phonetrait.core.dataset import Floats, Indices
from phonetrait.core.kernels import kernel
from phonetrait.core.sphere import unit_vectors
from phonetrait.core.units import DAY, EARTH_METRES, HOUR, MINUTE, SECOND
from phonetrait.features.batch import Batch, Flags
from phonetrait.features.days import integers, time_codes
from phonetrait.features.declaration import derived
from phonetrait.features.episodes.geometry import (
    XYZ,
    metres_between,
    points_of,
    squared_chord,
)
from phonetrait.features.windows import TIME, in_units

LONGEST_STAY = HOUR
"""One fix vouches for at most this much time."""

SHORTEST_VISIT = 5 * MINUTE

LONG_JOURNEY = 100_000
"""Metres. A journey this long, such as a flight, counts although the phone was off on the way."""

PERSON = pl.col("person")
FOLLOWS = ((pl.col("carrier").diff() == 0) & (TIME.diff() <= DAY)).fill_null(False)
"""Whether a fix continues the one before: nothing is inferred across a break or a long silence."""


def _carriers(locations: pl.DataFrame, batch: Batch) -> Indices:
    """Number the runs of fixes that come from one phone of one person, without a break."""
    opens = np.zeros(locations.height + 1, np.intp)
    after = batch.stretches(locations, "locations")[1:-1]
    ends = (locations[rows] for rows in (after - 1, after))
    apart = metres_between(*(unit_vectors(e["latitude"], e["longitude"]) for e in ends))
    opens[after] = apart < LONG_JOURNEY
    opens[batch.starts(locations)] = 1
    if not batch.logs.handovers.is_empty():
        opens[time_codes(locations).searchsorted(time_codes(batch.logs.handovers))] = 1
    return np.cumsum(opens[:-1])


@derived("locations", observed="rows", audits=True)
def track(locations: pl.DataFrame, batch: Batch) -> pl.DataFrame:
    """Fixes that have a neighbour within a day, each moved to the centre of its `waypoint`.

    `x, y, z` is that centre as a unit vector, and `step` the metres from the previous waypoint.
    """
    fixes = locations.with_columns(carrier=_carriers(locations, batch))
    fixes = fixes.with_columns(follows=FOLLOWS)
    linked = fixes.select(pl.col("follows") | pl.col("follows").shift(-1, fill_value=False))
    alone = fixes["person"].filter(~linked.to_series())
    batch.set_aside("locations", "fix with no other within 24 hours", alone)
    fixes = fixes.filter(linked.to_series())

    follows = np.array(fixes["follows"])
    accuracy = fixes["accuracy"].to_numpy() / EARTH_METRES
    reach = np.fmax(batch.settings.place_metres / EARTH_METRES, 2 * accuracy)
    # A lone fix far beyond its stated accuracy is a visit, given the time to get there and back.
    time = integers(fixes["time"])
    unhurried = np.roll(time, -1) - np.roll(time, 1) >= SHORTEST_VISIT
    stray = np.fmin(3 * reach, np.where(unhurried, 10 * accuracy, np.nan))
    waypoint, centres = np.empty(fixes.height, np.intp), np.empty((fixes.height, 3))
    points = unit_vectors(fixes["latitude"], fixes["longitude"])
    centres = centres[: _find_waypoints(points, follows, reach**2, stray**2, waypoint, centres)]
    centres /= np.sqrt((centres**2).sum(axis=1))[:, None]
    legs = metres_between(centres, np.roll(centres, 1, axis=0))
    arrives = np.diff(waypoint, prepend=-1) > 0
    return fixes.with_columns(
        **{axis: centres[waypoint, i] for i, axis in enumerate(XYZ)},
        waypoint=waypoint,
        step=np.where(arrives & follows, legs[waypoint], 0.0),
    )


@kernel
def _find_waypoints(
    points: Floats,
    follows: Flags,
    squared_reach: Floats,
    squared_stray: Floats,
    waypoint: Indices,
    centres: Floats,
) -> int:
    """Gather successive fixes while they stay within reach of their running mean."""
    current, members = -1, 0
    for row in range(len(points)):
        begins = not follows[row]
        if not begins and squared_chord(points, row, centres, current) > squared_reach[row]:
            # One fix that strays a little farther, and comes straight back, is jitter too.
            if (
                row + 1 < len(points)
                and follows[row + 1]
                and squared_chord(points, row, centres, current) <= squared_stray[row]
                and squared_chord(points, row + 1, centres, current) <= squared_reach[row + 1]
            ):
                waypoint[row] = current
                continue
            begins = True
        current, members = (current + 1, 1) if begins else (current, members + 1)
        waypoint[row] = current
        for axis in range(3):
            mean = points[row, axis] if begins else centres[current, axis]
            centres[current, axis] = mean + (points[row, axis] - mean) / members
    return current + 1


@derived("locations", observed="rows")
def thinned(track: pl.DataFrame, batch: Batch) -> pl.DataFrame:
    """The track with 500 s or more between fixes.

    `leg` is the metres to the next fix, `duration` the seconds to it (at most an hour), and
    `stationary` whether the mean speed on the way is at most 0.5 m/s.
    """
    settings, kept = batch.settings, np.zeros(track.height, np.bool_)
    _thin(batch.starts(track), integers(track["time"]), settings.thinning_seconds * 1e3, kept)
    fixes = track.filter(kept)
    points = points_of(fixes)
    to_next = pl.when(FOLLOWS.shift(-1)).then(TIME.shift(-1) - TIME)
    fixes = fixes.with_columns(leg=metres_between(points, np.roll(points, -1, axis=0)), gap=to_next)
    gap, leg = pl.col("gap"), pl.col("leg")
    return fixes.with_columns(
        leg=pl.when(gap.is_not_null()).then(leg).otherwise(0.0),
        duration=in_units(gap.clip(upper_bound=LONGEST_STAY).fill_null(0), SECOND),
        stationary=(leg * SECOND <= settings.stationary_speed * gap).fill_null(False),
    ).drop("gap", "step", "follows")


@kernel
def _thin(starts: Indices, time: Indices, skip: float, kept: Flags) -> None:
    for person in range(len(starts) - 1):
        last = starts[person]
        for row in range(starts[person], starts[person + 1]):
            if row == last or time[row] - time[last] >= skip:
                kept[row], last = True, row
