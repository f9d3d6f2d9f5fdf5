"""What a period takes from the whole log, and how the dictionary names it.

All else is built again from the rows up to the period's end, so it cannot know what came later.
"""

import polars as pl

from phonetrait.core.stream_declaration import Procedure, Streams
from phonetrait.features import catalogue
from phonetrait.features.declaration import Measure

_MATCHING = "whether contacts can be matched"
_ENDS = "whether the end of an episode was logged"

LEARNED = {
    "stays": "places",
    "home_track": "home",
    "main_sleeps": "which sleep is the day's main one",
    "matched_calls": _MATCHING,
    "matched_texts": _MATCHING,
}
"""Tables that one period's rows are too few to make."""

EPISODES = {
    **dict.fromkeys(("screen_sessions", "app_stretches", "charges", "wifi_sessions"), _ENDS),
    "track": "waypoints",
}
"""Tables whose rows reach across boundaries. Days and weeks take the whole log's, so that they add
up to the person's total. The periods of a file make their own, from the log up to their end."""

ENDINGS: dict[str, dict[str, object]] = {
    "screen": {"state": "off"},
    "battery": {"state": "discharging"},
    "wifi": {"state": "disconnected"},
    "system": {"event": "flight_off"},
    "activity": {"activity": "unknown"},
    "light": {"lux": 0.0},
}
"""By stream, the row that ends whatever is still going on when a file's period ends."""

SWITCHES = {
    "battery": pl.col("state").is_not_null(),
    "wifi": pl.col("state") != "visible",
    "system": (pl.col("event") == "flight_on") | (pl.col("event") == "flight_off"),
}
"""The rows that set a state, in streams where any number of others can follow them."""

_CLEANING = {
    Procedure.LATE_SCREEN_EVENTS: "late screen events",
    Procedure.LOCATION_SPIKES: "location spikes",
}


def whole_log(measure: Measure, declared: Streams, *, calendar: bool) -> str:
    """Name all that the measure's values in a period owe to the log outside that period."""
    tables = catalogue.behind(catalogue.tables_of(measure))
    words = ["observed spans", *(LEARNED[name] for name in tables if name in LEARNED)]
    if measure.apart_from and measure.key == "contact":
        words.append(_MATCHING)
    if calendar:
        words += [EPISODES[name] for name in tables if name in EPISODES]
        words += [_ENDS] * measure.spans
        if measure.in_periods == "across" and not any(measure is m for m in catalogue.MEASURES):
            words.append("any row that your measure reads")
    for rule, faults in _CLEANING.items():
        if any(rule is own for name in tables if name in declared for own in declared[name].rules):
            words.append(faults)
    return "; ".join(dict.fromkeys(words))
