"""The plain streams: the one vocabulary that readers write and measures read."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import polars as pl

NUMBER = pl.Float64()
TEXT = pl.String()
HASH = pl.UInt64()
"""A keyed hash. The key differs from run to run, so only equality may ever affect a result."""

AUDIO_ATTRIBUTES = (
    "danceability",
    "energy",
    "loudness",
    "speechiness",
    "acousticness",
    "instrumentalness",
    "liveness",
    "valence",
    "tempo",
    "popularity",
    "key",
    "mode",
    "explicit",
)


@dataclass(frozen=True)
class Stream:
    """One kind of event, with its columns after `person` and `time`.

    A dense stream observes the days on which it has data. A sparse one observes the days on
    which the phone was logging, so that a day without events counts as zero.
    """

    name: str
    dense: bool
    required: Mapping[str, pl.DataType]
    optional: Mapping[str, pl.DataType] = field(default_factory=dict)

    @property
    def columns(self) -> dict[str, pl.DataType]:
        """Every column after `person` and `time`; in clean logs an absent one is all null."""
        return {**self.required, **self.optional}


_STREAMS = (
    Stream(
        "calls",
        dense=False,
        required={"direction": pl.Enum(["incoming", "outgoing", "missed"])},
        optional={"duration": NUMBER, "contact": HASH, "ringing": NUMBER},
    ),
    Stream(
        "texts",
        dense=False,
        required={"direction": pl.Enum(["incoming", "outgoing"])},
        optional={"contact": HASH, "length": NUMBER},
    ),
    Stream("screen", dense=True, required={"state": pl.Enum(["on", "off", "unlock", "lock"])}),
    Stream("apps", dense=True, required={"app": TEXT}, optional={"duration": NUMBER}),
    Stream(
        "locations",
        dense=True,
        required={"latitude": NUMBER, "longitude": NUMBER},
        optional={"accuracy": NUMBER, "altitude": NUMBER},
    ),
    # The rows of one scan share a time. No device: an empty scan, or one that only counts
    # devices (`nearby`). `participant` is null where nobody says whose devices they are.
    Stream(
        "bluetooth",
        dense=True,
        required={},
        optional={
            "device": HASH,
            "rssi": NUMBER,
            "participant": pl.Boolean(),
            "nearby": NUMBER,
            "state": pl.Enum(["visible", "connected", "disconnected"]),
        },
    ),
    Stream(
        "wifi",
        dense=True,
        required={},
        optional={
            "network": HASH,
            "rssi": NUMBER,
            "state": pl.Enum(["visible", "connected", "disconnected"]),
        },
    ),
    # `level` is a percentage.
    Stream(
        "battery",
        dense=True,
        required={},
        optional={"level": NUMBER, "state": pl.Enum(["charging", "discharging", "full"])},
    ),
    # `time` is the start of a play.
    Stream(
        "music",
        dense=False,
        required={"track": TEXT},
        optional={"artist": TEXT, "album": TEXT, "duration": NUMBER}
        | dict.fromkeys(AUDIO_ATTRIBUTES, NUMBER),
    ),
    Stream("media", dense=False, required={"kind": pl.Enum(["photo", "video"])}),
    Stream(
        "system",
        dense=False,
        required={
            "event": pl.Enum(
                ["boot", "shutdown", "flight_on", "flight_off", "install", "uninstall"]
            )
        },
        optional={"app": TEXT},
    ),
    # The address book: an entry added or removed, or a count of its entries (`total`).
    Stream(
        "contacts",
        dense=False,
        required={},
        optional={"event": pl.Enum(["added", "removed"]), "contact": HASH, "total": NUMBER},
    ),
    # Long spells with the phone locked, from loggers that record no screen events.
    Stream("idle", dense=True, required={"duration": NUMBER}),
)
STREAMS: Mapping[str, Stream] = {stream.name: stream for stream in _STREAMS}
