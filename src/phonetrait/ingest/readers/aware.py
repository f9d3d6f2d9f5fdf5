"""AWARE, on Android and iOS: the two write to the same tables with different codes."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeAlias

import polars as pl

from phonetrait.core.logs import EMPTY_PROBE
from phonetrait.core.tables.numbers import to_numbers
from phonetrait.ingest.intake import Intake
from phonetrait.ingest.readers import aware_ios, aware_sensors
from phonetrait.ingest.readers.aware_sensors import form_of
from phonetrait.ingest.readers.aware_tables import SensorTables, sensor_chunks
from phonetrait.ingest.readers.base import Reader
from phonetrait.ingest.readers.rewriting import MALFORMED
from phonetrait.ingest.readers.scans import once_per_scan, scans_from_bursts
from phonetrait.ingest.settings import ColumnMap
from phonetrait.ingest.sources.chunks import TABLE_SUFFIXES, Chunk, database_of, read_chunks
from phonetrait.ingest.sources.files import LogFile
from phonetrait.ingest.spreading import read_spread

_ANDROID_CALLS = form_of(
    {"1": "incoming", "2": "outgoing", "3": "missed"},
    direction="call_type",
    duration="call_duration",
    contact="trace",
)
# The direction is decided when a call's rows are together.
_IOS_CALLS = form_of(
    dict.fromkeys("1234", "incoming"), direction="call_type", duration="call_duration"
)
_MESSAGES = form_of({"1": "incoming", "2": "outgoing"}, direction="message_type", contact="trace")
_SCREEN = form_of({"0": "off", "1": "on", "2": "lock", "3": "unlock"}, state="screen_status")
_LOCATIONS = form_of(latitude="double_latitude", longitude="double_longitude")
_RESTARTS = form_of({"-1": "shutdown", "-2": "shutdown", "-3": "boot"}, event="battery_status")
_INSTALLS = form_of(
    {"0": "uninstall", "1": "install"}, event="installation_status", app="package_name"
)
_FLIGHT_MODE = form_of({"0": "flight_off", "1": "flight_on"}, event="network_state")
_SYSTEM_TABLES = {"battery": _RESTARTS, "installations": _INSTALLS, "network": _FLIGHT_MODE}
_BLUETOOTH = form_of(device="bt_address", rssi="bt_rssi")
_WIFI = form_of(network="bssid")

_NOT_ON_IOS = {"calls": ("contact",), "screen": ("on", "off"), "bluetooth": ("participant",)}
_ONLY_ON_ANDROID = ("texts", "system", "notifications", "keyboard")
_NO_NETWORK = ("00:00:00:00:00:00", "02:00:00:00:00:00", "0:0:0:0:0:0")
_LONGEST_SCAN = 300_000
_DEVICE = pl.col("device_id").str.to_lowercase()
_NUMBERS = {
    "calls": ("timestamp", "call_type"),
    "screen": ("timestamp",),
    "battery": ("timestamp", "battery_status", "battery_level", "battery_scale", "battery_adaptor"),
    "installations": ("installation_status",),
    "network": ("network_type",),
    "locations": ("double_altitude",),
    "bluetooth": ("timestamp", "bt_rssi"),
}

Translation: TypeAlias = Callable[[Chunk, Intake], None]


def _chunks(
    sensor: str, files: Sequence[LogFile], tables: Mapping[str, Sequence[str]]
) -> Iterator[Chunk]:
    for chunk in sensor_chunks(sensor, files, tables):
        columns = {name: to_numbers(chunk, name) for name in _NUMBERS.get(sensor, ())}
        if chunk.frame["device_id"].dtype != pl.String:
            columns["device_id"] = chunk.text("device_id")
        yield chunk.with_columns(**columns)


@dataclass
class _Seen:
    """What some tables tell of the phones."""

    filled: set[str] = field(default_factory=set)
    """The tables that have rows."""

    spans: list[pl.DataFrame] = field(default_factory=list)
    screen_codes: list[pl.DataFrame] = field(default_factory=list)


def _read_table(
    sensor: str,
    tables: Mapping[str, Sequence[str]],
    translate: Translation,
    files: Sequence[LogFile],
    intake: Intake,
) -> _Seen:
    seen, time = _Seen(), pl.col("timestamp")
    for chunk in _chunks(sensor, files, tables):
        translate(chunk, intake)
        seen.filled.add(sensor)
        rows = chunk.frame
        if sensor in ("screen", "battery"):
            seen.spans.append(rows.group_by("device_id").agg(first=time.min(), last=time.max()))
        if sensor == "screen":
            seen.screen_codes.append(rows.select("device_id", code="screen_status").unique())
    return seen


@dataclass
class _AwarePass:
    """One pass over an export. Each phone's system is settled before its codes are read."""

    export: SensorTables
    intake: Intake
    spellings: dict[str, str] = field(default_factory=dict)
    """For each phone's ID in lower case, one of the ways in which the export writes it."""

    systems: dict[str, str] = field(default_factory=dict)
    """By ID in lower case."""

    seen: _Seen = field(default_factory=_Seen)

    def run(self) -> None:
        for chunk in sensor_chunks("timezone", *self.export.sources("timezone")):
            self.intake.zones(chunk, form_of(timezone="timezone"))
        self._device_facts()
        stated = len(self.systems)
        self._calls()
        self._read_tables({"screen": partial(_events, "screen", _SCREEN)})
        if self.seen.screen_codes:
            codes = pl.concat(self.seen.screen_codes, how="vertical_relaxed")
            self._learn(codes, ~pl.col("code").cast(pl.String).str.head(1).is_in(["0", "1"]).any())
        self._read_tables({"battery": partial(_battery, self._iphones), **_TRANSLATIONS})
        self._declare_systems()
        filled = self.seen.filled
        for sensor, form in _SYSTEM_TABLES.items():
            if sensor not in filled and filled & _SYSTEM_TABLES.keys():
                self.intake.unrecorded(list(self.intake.ids.met), "system", form.values.values())
        if len(self.systems) > stated:
            self.intake.note(
                "system_guessed",
                "{phones} phone(s) are not in aware_device, so Android or iOS was told from their "
                "call and screen codes.",
                phones=len(self.systems) - stated,
            )

    def _read_tables(self, translations: Mapping[str, Translation]) -> None:
        jobs = []
        for sensor, translate in translations.items():
            files, tables = self.export.sources(sensor)
            jobs.append((partial(_read_table, sensor, tables, translate), files))
        for seen in read_spread(jobs, self.intake, cut=True):
            self.seen.filled |= seen.filled
            self.seen.spans += seen.spans
            self.seen.screen_codes += seen.screen_codes

    def _learn(self, rows: pl.DataFrame, is_ios: pl.Expr) -> None:
        """Settle the system of the phones in these rows, unless better evidence has."""
        phones = rows.group_by(phone=_DEVICE).agg(pl.min("device_id"), ios=is_ios).drop_nulls()
        for phone, written, ios in phones.iter_rows():
            self.spellings.setdefault(phone, written)
            self.systems.setdefault(phone, "ios" if ios else "android")

    @property
    def _iphones(self) -> list[str]:
        return [device for device, system in self.systems.items() if system == "ios"]

    def _device_facts(self) -> None:
        for chunk in _chunks("aware_device", *self.export.sources("aware_device")):
            maker = pl.concat_str("manufacturer", "brand", separator=" ", ignore_nulls=True)
            named = chunk.frame.filter(maker != "")
            self._learn(named, maker.str.contains("(?i)apple|iphone|ipad|ipod").any())

    def _calls(self) -> None:
        chunks = list(_chunks("calls", *self.export.sources("calls")))
        if chunks:
            # A third or more of an iPhone's rows end a call. Android has no such code.
            rows = pl.concat(each.frame["device_id", "timestamp", "call_type"] for each in chunks)
            self._learn(rows.unique(), (pl.col("call_type") == aware_ios.ENDED).mean() >= 0.2)
        for chunk in chunks:
            android, ios = _by_system(chunk, self._iphones)
            _events("calls", _ANDROID_CALLS, android, self.intake, unknown="other type of call")
            _events(
                "calls",
                _IOS_CALLS,
                ios,
                self.intake,
                unknown="other type of call",
                private={"phase": pl.col("call_type").cast(pl.Int8, strict=False)}
                | {"trace": ios.text("trace")},
                rebuild=aware_ios.calls_from_phases,
            )

    def _declare_systems(self) -> None:
        """Say what iPhones cannot record. Whoever changes to one logs no texts from then on."""
        systems = {self.spellings[phone]: os for phone, os in sorted(self.systems.items())}
        self.intake.facts(pl.DataFrame({"person": list(systems), "os": list(systems.values())}))
        iphones = [device for device, system in systems.items() if system == "ios"]
        for stream, what in _NOT_ON_IOS.items():
            self.intake.unrecorded(iphones, stream, what)
        if seen := self.seen.spans:
            spans = pl.concat(seen).group_by(_DEVICE).agg(pl.min("first"), pl.max("last"))
            for phone, first, last in spans.drop_nulls().rows():
                for stream in _ONLY_ON_ANDROID if self.systems.get(phone) == "ios" else ():
                    self.intake.unobserved([self.spellings[phone]], stream, int(first), int(last))


def _events(stream: str, form: ColumnMap, chunk: Chunk, intake: Intake, **options: Any) -> None:
    if chunk.frame.height:
        intake.events(stream, chunk, form, **options)


def _by_system(chunk: Chunk, iphones: Sequence[str]) -> tuple[Chunk, Chunk]:
    """Split rows into those of Android and those of iOS."""
    is_ios = chunk.frame["device_id"].str.to_lowercase().is_in(iphones).fill_null(False)
    return chunk.filter(~is_ios), chunk.filter(is_ios)


def _battery(iphones: Sequence[str], chunk: Chunk, intake: Intake) -> None:
    status, level, scale = map(pl.col, ("battery_status", "battery_level", "battery_scale"))
    states = {2.0: "charging", 3.0: "discharging", 4.0: "discharging", 5.0: "full"}
    is_restart = (chunk.frame["battery_status"] < 0).fill_null(False)
    _events("system", _RESTARTS, chunk.filter(is_restart), intake)
    readings = chunk.filter(~is_restart).with_columns(
        # Android's "not charging" may be a phone that is plugged in and holding its level.
        state=pl.when(status == 4, pl.col("battery_adaptor") > 0)
        .then(pl.lit("full"))
        .otherwise(status.replace_strict(states, default=None)),
        level=pl.when(level >= 0).then(
            pl.when(scale > 0).then(100 * level / scale).otherwise(level)
        ),
    )
    android, ios = _by_system(readings, iphones)
    _events("battery", form_of(), android, intake)
    private, rebuild = {"status": status, "client": _DEVICE}, aware_ios.battery_of_either_client
    _events("battery", form_of(), ios, intake, private=private, rebuild=rebuild)


def _installations(chunk: Chunk, intake: Intake) -> None:
    aside = {"status report": pl.col("installation_status") == 2}
    intake.events("system", chunk, _INSTALLS, aside=aside)


def _network(chunk: Chunk, intake: Intake) -> None:
    aside = {"status report": pl.col("network_type").ne_missing(-1)}
    intake.events("system", chunk, _FLIGHT_MODE, aside=aside)


def _locations(chunk: Chunk, intake: Intake) -> None:
    chunk = chunk.with_columns(altitude=_unless_zero("double_altitude"))
    aside = {"radio switched off": _labelled("disabled")}
    aside["status report"] = _labelled("enabled", "outofbounds")
    intake.events("locations", chunk, _LOCATIONS, aside=aside)
    # Only the provider `fused` has a relative mode.
    direct = chunk.frame["device_id"].filter(chunk.text("provider") == "gps")
    intake.claims_latitude(direct.unique())


def _bluetooth(chunk: Chunk, intake: Intake) -> None:
    scan = pl.col("label").cast(pl.Float64, strict=False)
    is_labelled = ((pl.col("timestamp") - scan).abs() <= _LONGEST_SCAN).fill_null(False)
    chunk = chunk.with_columns(bt_rssi=_unless_zero("bt_rssi"), labelled=is_labelled)
    labelled = chunk.filter(chunk.frame["labelled"]).with_columns(timestamp=scan)
    _events("bluetooth", _BLUETOOTH, labelled, intake, rebuild=once_per_scan)
    bare = chunk.filter(~chunk.frame["labelled"])
    _events("bluetooth", _BLUETOOTH, bare, intake, rebuild=scans_from_bursts)


def _visible_networks(chunk: Chunk, intake: Intake) -> None:
    aside = {"radio switched off": _labelled("disabled")}
    intake.events("wifi", chunk.with_columns(state=pl.lit("visible")), _WIFI, aside=aside)


def _connections(chunk: Chunk, intake: Intake) -> None:
    aside = {EMPTY_PROBE: chunk.text("bssid").is_in(_NO_NETWORK).fill_null(True)}
    intake.events("wifi", chunk.with_columns(state=pl.lit("connected")), _WIFI, aside=aside)


_TRANSLATIONS: dict[str, Translation] = {
    "messages": partial(_events, "texts", _MESSAGES, unknown="other type of message"),
    "applications_foreground": partial(_events, "apps", form_of(app="package_name")),
    "installations": _installations,
    "network": _network,
    "locations": _locations,
    "bluetooth": _bluetooth,
    "wifi": _visible_networks,
    "sensor_wifi": _connections,
    **aware_sensors.TRANSLATIONS,
}
"""The tables that mean the same on both systems."""


def _labelled(*labels: str) -> pl.Expr:
    return pl.col("label").cast(pl.String).is_in(labels)


def _unless_zero(column: str) -> pl.Expr:
    """Numeric columns default to 0 where nothing was measured."""
    return pl.when(pl.col(column) != 0).then(column)


def _is_device_table(file: LogFile) -> bool:
    return file.suffix in TABLE_SUFFIXES and file.stem.lower() == "devices"


def _sensor_tables(files: Sequence[LogFile]) -> SensorTables:
    return SensorTables.of([file for file in files if not _is_device_table(file)])


def _claim(files: Sequence[LogFile]) -> list[LogFile]:
    export = _sensor_tables(files)
    if not export.sensors - {"aware_device", "timezone"}:
        return []
    used = {file.name for file in export.used}
    return [file for file in files if database_of(file.name) in used or _is_device_table(file)]


def _read(files: Sequence[LogFile], intake: Intake) -> None:
    for chunk in read_chunks(list(filter(_is_device_table, files)), expect=("device_id", "person")):
        intake.ids.add_devices(chunk)
    if not intake.ids.devices:
        intake.note(
            "no_device_table",
            "There is no device table, so each AWARE device counts as one person. If someone "
            "changed phone or reinstalled the app, add devices.csv with device_id and person.",
        )
    intake.timeless = MALFORMED
    _AwarePass(_sensor_tables(files), intake).run()


AWARE = Reader(
    "aware",
    _claim,
    _read,
    advice={"devices": "AWARE names phones, not people. A devices.csv among the logs will do too."},
)
