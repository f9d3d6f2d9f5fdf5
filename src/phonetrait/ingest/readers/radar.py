"""RADAR-base's phone and Fitbit topics, as its output restructurer writes them to CSV."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

import polars as pl

from phonetrait.core.grouping import grouped
from phonetrait.core.logs import EMPTY_PROBE
from phonetrait.core.tables.numbers import to_numbers
from phonetrait.ingest.clean.ordering import changes
from phonetrait.ingest.clean.zones import fixed_zone
from phonetrait.ingest.intake import Intake
from phonetrait.ingest.people.identities import INSTALL
from phonetrait.ingest.readers.base import BEYOND_RESTARTS, Reader, column_map
from phonetrait.ingest.readers.scans import scans_from_bursts
from phonetrait.ingest.settings import ColumnMap
from phonetrait.ingest.sources.chunks import Chunk, read_chunks
from phonetrait.ingest.sources.files import LogFile
from phonetrait.ingest.spreading import read_spread

_TOPICS = (
    "call",
    "sms",
    "user_interaction",
    "usage_event",
    "relative_location",
    "battery_level",
    "bluetooth_devices",
    "bluetooth_device_scanned",
    "contacts",
    "step_count",
    "light",
)
_GOOGLE = ("activity_transition_event", "sleep_segment_event")
_FITBIT = ("intraday_steps", "sleep_stages", "sleep_classic")
_TOPIC_FILE = re.compile(
    rf"(?:^|/)(?:android_phone_({'|'.join(_TOPICS)})|application_(time_zone)"
    rf"|android_google_({'|'.join(_GOOGLE)})|connect_fitbit_({'|'.join(_FITBIT)}))"
    r"(?:/.+)?\.(?i:csv)(?:\.gz|\.zst)?$"
)
OTHER_OFFSET = "fix under another secret offset"
_USER = "key.userId"
_NUMBERS = tuple(
    f"value.{name}"
    for name in ("time", "latitude", "longitude", "altitude", "accuracy", "batteryLevel", "light")
)
_SAME_USE = 2000
"""ms. An app that leaves and returns this quickly has only changed from one screen to another."""

_TIME = pl.col("time")
_NO_STANDBYS = (
    "Some people have app events but no android_phone_user_interaction, so their time in apps "
    "includes time with the screen off. Export that topic too."
)
_DEPENDENT = ("usage_event", "bluetooth_devices", "step_count", "sleep_segment_event")
"""The topics that need what others have told."""


def _form(values: dict[str, str] | None = None, **fields: str) -> ColumnMap:
    columns = {plain: f"value.{own}" for plain, own in {"time": "time", **fields}.items()}
    return column_map(values, unrecorded=(), person=_USER, **columns)


def _text(chunk: Chunk, name: str) -> pl.Series:
    return chunk.text(chunk.require(f"value.{name}")).str.to_uppercase()


def _number(chunk: Chunk, name: str) -> pl.Series:
    return to_numbers(chunk, chunk.require(f"value.{name}"))


def _users(chunk: Chunk) -> pl.Series:
    return chunk.text(chunk.require(_USER))


def _moments(chunk: Chunk) -> pl.DataFrame:
    return pl.DataFrame({"user": _users(chunk).str.to_lowercase(), "time": _number(chunk, "time")})


def _with_java_times(chunk: Chunk) -> Chunk:
    """Java's 1.7145E9 is exact, unlike a spreadsheet's 1.7145E+09."""
    column = chunk.require("value.time")
    times = chunk.frame[column]
    if times.dtype == pl.String and times.str.contains(r"^\d\.\d+E9$").all():
        return chunk.with_columns(**{column: times.cast(pl.Float64)})
    return chunk


@dataclass
class _Seen:
    """What some topics tell, and others need to know."""

    listing_devices: set[str] = field(default_factory=set)
    standbys: dict[str, list[pl.Series]] = field(default_factory=dict)
    """By user in lower case, the times (s) at which the screen went off."""

    wearers: dict[str, set[str]] = field(default_factory=dict)
    """By stream, the users in lower case whose Fitbit records it."""

    def absorb(self, other: "_Seen") -> None:
        self.listing_devices |= other.listing_devices
        for user, times in other.standbys.items():
            self.standbys.setdefault(user, []).extend(times)
        for stream, users in other.wearers.items():
            self.wearers.setdefault(stream, set()).update(users)


@dataclass
class _RadarPass:
    """One pass over some files of a topic."""

    intake: Intake
    known: _Seen
    """What the topics that were read before have told."""

    seen: _Seen = field(default_factory=_Seen)

    def run(self, topic: str, files: Sequence[LogFile]) -> _Seen:
        translations: dict[str, Callable[[Chunk], None]] = {
            "time_zone": self._zones,
            "call": self._calls,
            "sms": self._texts,
            "contacts": partial(self.intake.events, "contacts", form=_form(total="contacts")),
            "light": partial(self.intake.events, "light", form=_form(lux="light")),
            "user_interaction": self._interactions,
            "usage_event": self._apps,
            "relative_location": self._locations,
            "battery_level": self._battery,
            "bluetooth_device_scanned": self._sightings,
            "bluetooth_devices": self._device_counts,
            "activity_transition_event": self._activity,
            "intraday_steps": self._fitbit_steps,
            "sleep_stages": self._fitbit_sleep,
            "sleep_classic": self._fitbit_sleep,
            "step_count": self._phone_steps,
            "sleep_segment_event": self._phone_sleep,
        }
        for chunk in self._chunks(topic, files):
            translations[topic](chunk)
        return self.seen

    def _chunks(self, topic: str, files: Sequence[LogFile]) -> Iterator[Chunk]:
        for chunk in read_chunks(files, expect=(_USER, *_NUMBERS), numbers=_NUMBERS):
            if chunk.frame.height and topic in _FITBIT:
                yield _with_java_times(chunk) if chunk.find("value.time") else chunk
            elif chunk.frame.height:
                users = _users(chunk).unique().to_frame("person")
                self.intake.facts(users.with_columns(os=pl.lit("android")))
                source = chunk.find("key.sourceId")
                phones = {INSTALL: chunk.frame[source]} if source else {}
                yield _with_java_times(chunk.with_columns(**phones))

    def _zones(self, chunk: Chunk) -> None:
        minutes = (_number(chunk, "offset") // 60).cast(pl.Int64, strict=False)
        zones = pl.Series([None if m is None else fixed_zone(m) for m in minutes], dtype=pl.String)
        self.intake.zones(chunk.with_columns(**{"value.zone": zones}), _form(timezone="zone"))

    def _calls(self, chunk: Chunk) -> None:
        form = _form(direction="type", duration="duration", contact="target")
        self.intake.events("calls", chunk, form, unknown="other type of call")

    def _texts(self, chunk: Chunk) -> None:
        form = _form(direction="type", length="length", contact="target")
        self.intake.events("texts", chunk, form, unknown="other type of message")

    def _interactions(self, chunk: Chunk) -> None:
        state = _text(chunk, "interactionState")
        offs = _moments(chunk).filter(state.is_in(["STANDBY", "SHUTDOWN"])).drop_nulls()
        for (user,), rows in offs.group_by("user"):
            self.seen.standbys.setdefault(user, []).append(rows["time"])
        is_restart = state.is_in(["SHUTDOWN", "BOOTED"]).fill_null(False)
        if is_restart.any():
            form = _form({"BOOTED": "boot"}, event="interactionState")
            self.intake.events("system", chunk.filter(is_restart), form)
        if not is_restart.all():
            self.intake.events(
                "screen",
                chunk.filter(~is_restart),
                _form({"STANDBY": "off", "UNLOCKED": "unlock"}, state="interactionState"),
                aside={"status report": state.filter(~is_restart) == "OTHER"},
            )
        self.intake.unrecorded(_users(chunk).unique(), "screen", ("on", "lock"))
        self.intake.unrecorded(_users(chunk).unique(), "system", BEYOND_RESTARTS)

    def _apps(self, chunk: Chunk) -> None:
        kind = _text(chunk, "eventType")
        self.intake.events(
            "apps",
            chunk,
            _form(app="packageName"),
            aside={"status report": ~kind.is_in(["FOREGROUND", "BACKGROUND"]).fill_null(False)},
            private={"opens": kind == "FOREGROUND", "standby": self._next_standby(chunk)},
            rebuild=_app_uses,
        )

    def _next_standby(self, chunk: Chunk) -> pl.Series:
        """For each row, the time (ms) at which the screen next went off."""
        found = pl.repeat(None, chunk.frame.height, dtype=pl.Float64, eager=True)
        for (user,), rows in _moments(chunk).with_row_index().drop_nulls().group_by("user"):
            if user not in self.known.standbys:
                self.intake.note("no_standbys", _NO_STANDBYS, "apps")
                continue
            offs = pl.concat(self.known.standbys[user]).sort()
            places = offs.search_sorted(rows["time"], "right")
            found.scatter(rows["index"], offs.extend_constant(None, 1).gather(places) * 1000)
        return found

    def _locations(self, chunk: Chunk) -> None:
        reference = pl.repeat(None, chunk.frame.height, dtype=pl.Float64, eager=True)
        if chunk.find("value.offsetReference"):
            reference = _number(chunk, "offsetReference")
        if (is_shifted := reference.ne_missing(0)).any():
            users = _users(chunk).filter(is_shifted).unique()
            self.intake.unrecorded(users, "locations", ("sea level",))
            self.intake.claims_latitude(users)
            self.intake.note(
                "secret_offset",
                "RADAR-base shifted the coordinates by a secret offset, so east-west distances "
                "are approximate and elevation is missing.",
                "locations",
            )
        form = _form(
            None, **{name: name for name in ("latitude", "longitude", "altitude", "accuracy")}
        )
        private = {"reference": reference}
        self.intake.events("locations", chunk, form, private=private, rebuild=_one_offset)

    def _battery(self, chunk: Chunk) -> None:
        status, plugged = pl.lit(_text(chunk, "status")), pl.lit(_text(chunk, "isPlugged"))
        state = (
            pl.when(plugged == "FALSE")
            .then(pl.lit("discharging"))
            .when(status == "CHARGING")
            .then(pl.lit("charging"))
            .when(plugged == "TRUE")
            .then(pl.lit("full"))
        )
        chunk = chunk.with_columns(state=state, level=100 * _number(chunk, "batteryLevel"))
        self.intake.events("battery", chunk, _form())

    def _sightings(self, chunk: Chunk) -> None:
        form = _form(device="macAddressHash")
        # The app lists every paired device with each scan, whether it is near or not.
        paired = [
            _text(chunk, name) == yes
            for name, yes in (("pairedState", "PAIRED"), ("isPaired", "TRUE"))
            if chunk.find(f"value.{name}")
        ]
        aside = {"status report": pl.coalesce(paired)} if paired else {}
        self.intake.events("bluetooth", chunk, form, aside=aside, rebuild=scans_from_bursts)
        users = _users(chunk).drop_nulls().unique()
        self.seen.listing_devices.update(users)
        self.intake.unrecorded(users, "bluetooth", ("participant",))

    def _device_counts(self, chunk: Chunk) -> None:
        """Where devices are listed too, a count adds only the scans that found nothing."""
        nearby = _number(chunk, "nearbyDevices")
        is_off = (_text(chunk, "bluetoothEnabled") == "FALSE").fill_null(False)
        is_listed = _users(chunk).is_in(list(self.known.listing_devices)) & (nearby > 0)
        aside = {"radio switched off": is_off, EMPTY_PROBE: nearby.is_null()}
        aside["status report"] = is_listed
        self.intake.events("bluetooth", chunk, _form(nearby="nearbyDevices"), aside=aside)

    def _activity(self, chunk: Chunk) -> None:
        transition = _text(chunk, "transition")
        self.intake.events(
            "activity",
            chunk,
            _form(activity="activity"),
            aside={"status report": ~transition.is_in(["ENTER", "EXIT"]).fill_null(False)},
            private={"enters": transition == "ENTER"},
            rebuild=_activities,
        )

    def _fitbit_steps(self, chunk: Chunk) -> None:
        """Steps count at the last instant of their interval. A Fitbit in a drawer reports zeros."""
        steps = _number(chunk, "steps")
        self._wear("steps", _users(chunk).filter(steps > 0))
        last = _number(chunk, "time") + _number(chunk, "timeInterval") - 0.001
        chunk = chunk.with_columns(**{chunk.require("value.time"): last})
        self.intake.events("steps", chunk, _form(steps="steps"), aside={EMPTY_PROBE: steps == 0})

    def _fitbit_sleep(self, chunk: Chunk) -> None:
        self._wear("sleep", _users(chunk))
        form = _form(time="dateTime", duration="duration", stage="level")
        self.intake.events("sleep", chunk, form, unknown="other sleep stage")

    def _phone_steps(self, chunk: Chunk) -> None:
        self.intake.events("steps", chunk, _form(steps="steps"), aside=self._worn("steps", chunk))

    def _phone_sleep(self, chunk: Chunk) -> None:
        aside = {EMPTY_PROBE: _text(chunk, "status") == "NOT_DETECTED"} | self._worn("sleep", chunk)
        chunk = chunk.with_columns(duration=_number(chunk, "endTime") - _number(chunk, "time"))
        self.intake.events("sleep", chunk, _form(), aside=aside)

    def _wear(self, stream: str, users: pl.Series) -> None:
        self.seen.wearers.setdefault(stream, set()).update(
            users.drop_nulls().unique().str.to_lowercase()
        )

    def _worn(self, stream: str, chunk: Chunk) -> dict[str, pl.Series]:
        """Mark what the phone says of those who wear a Fitbit, so that nothing counts twice."""
        wearers = list(self.known.wearers.get(stream, ()))
        return {"a Fitbit records this too": _users(chunk).str.to_lowercase().is_in(wearers)}


def _activities(rows: pl.DataFrame) -> pl.DataFrame:
    """An EXIT ends only its own activity, since it may be stamped just after the next ENTER."""
    enters, activity = pl.col("enters"), pl.col("activity").cast(pl.String)
    current = pl.when(enters).then(activity).forward_fill().over("person")
    return rows.sort("person", "time", "enters", "activity").with_columns(
        activity=pl.when(enters).then(activity).otherwise(pl.lit("unknown")),
        aside=pl.when(~enters, activity.ne_missing(current)).then(
            pl.lit("end of an activity that was not under way")
        ),
    )


def _app_uses(rows: pl.DataFrame) -> pl.DataFrame:
    """Time each use from FOREGROUND to BACKGROUND; its length is unknown if the end was lost.

    It is also unknown across a standby: of an app's successive events only the first and last are
    sent, so one pair may span a night. Screen events then tell the time in the app.
    """
    opens, end = pl.col("opens"), pl.col("end")
    rows = rows.sort("person", "app", "time", "opens").with_columns(
        end=pl.when(~changes("person", "app").shift(-1), ~opens.shift(-1)).then(_TIME.shift(-1))
    )
    uses = rows.filter(opens).sort("person", "time", "app")
    following = pl.when(~changes("person").shift(-1)).then(_TIME.shift(-1))
    is_timely = (end <= following + _SAME_USE).fill_null(end.is_not_null())
    uses = uses.with_columns(end=pl.when(is_timely).then(pl.min_horizontal(end, following)))
    resumes = ~changes("person", "app") & (
        _TIME - end.shift().fill_null(_TIME.shift()) <= _SAME_USE
    )
    last = end.last().over("use")
    is_unbroken = (last <= pl.col("standby") + _SAME_USE).fill_null(True)
    uses = uses.with_columns(resumes=resumes, use=(~resumes).cum_sum()).with_columns(
        duration=pl.when(is_unbroken).then((last - _TIME) / 1000),
        aside=pl.when("resumes").then(pl.lit("merged into a use of the app")),
    )
    closings = rows.filter(~opens).with_columns(aside=pl.lit("merged into a use of the app"))
    return pl.concat([uses, closings], how="diagonal")


def _one_offset(rows: pl.DataFrame) -> pl.DataFrame:
    """Keep the fixes of each person's longest-used offset: a reinstall is no journey.

    Old apps name no reference, but a new one puts its first fix at longitude exactly 0, at a
    latitude that is shifted anew.
    """
    latitude, reference = pl.col("latitude"), pl.col("reference")
    at_origin = pl.col("longitude") == 0
    earlier_origin = pl.when(at_origin).then(latitude).forward_fill().shift().over("person")
    restarts = (
        reference.is_null()
        & at_origin
        & (latitude.diff().abs() > 0.05)
        & ((latitude - earlier_origin).abs() > 0.01).fill_null(True)
    ).fill_null(False)
    rows = rows.with_columns(install=pl.when(reference.is_null()).then(restarts.cum_sum()))
    offset = ("person", "reference", "install")
    sizes = rows.group_by(offset).agg(fixes=pl.len(), first=_TIME.min())
    main = sizes.sort("fixes", "first", "reference").unique("person", keep="last")
    rows = rows.join(main, on=offset, how="left", nulls_equal=True, maintain_order="left")
    return rows.with_columns(aside=pl.when(pl.col("fixes").is_null()).then(pl.lit(OTHER_OFFSET)))


def _topic(file: LogFile) -> str | None:
    found = _TOPIC_FILE.search(file.name)
    return found[found.lastindex or 0] if found else None


def _read_topic(topic: str, known: _Seen, files: Sequence[LogFile], intake: Intake) -> _Seen:
    return _RadarPass(intake, known).run(topic, files)


def _read(files: Sequence[LogFile], intake: Intake) -> None:
    topics, known = grouped(files, _topic), _Seen()
    first = [topic for topic in topics if topic and topic not in (*_DEPENDENT, "time_zone")]
    for turn in (["time_zone"], first, _DEPENDENT):
        jobs = [(partial(_read_topic, topic, known), topics.get(topic, [])) for topic in turn]
        for seen in read_spread(jobs, intake):
            known.absorb(seen)


RADAR = Reader("radar", lambda files: list(filter(_topic, files)), _read)
