"""Where the logs are, how to read them, and who has enough of them."""

import datetime as dt
import keyword
import re
import zoneinfo
from functools import cache
from typing import Annotated, ClassVar, Literal, Self, TypeAlias

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    FiniteFloat,
    NonNegativeInt,
    model_validator,
)

from phonetrait.core.errors import InputError, suggestion
from phonetrait.core.settings import (
    Codes,
    InputPath,
    Names,
    Presets,
    Settings,
    TextSettings,
)

DateOrder: TypeAlias = Literal["auto", "dmy", "mdy"]

_OFFSET = re.compile(r"(?:UTC|GMT)?\s*([+-])(0?\d|1[0-4])(?::?([0-5]\d))?", re.IGNORECASE)
_WINTER_ONLY = {
    "EST": ("America/New_York", "UTC-05:00"),
    "MST": ("America/Denver", "UTC-07:00"),
    "GMT": ("Europe/London", "UTC"),
}


@cache
def _zone_names() -> dict[str, str]:
    # `localtime` is the machine's own zone, which is never used.
    return {name.lower(): name for name in zoneinfo.available_timezones() - {"localtime"}}


def zone_name(text: str) -> str:
    """Return a zone as its IANA name or as an offset such as `+05:30`; raise ValueError if none."""
    text = text.strip()
    if offset := _OFFSET.fullmatch(text):
        return f"{offset[1]}{int(offset[2]):02}:{offset[3] or '00'}"
    if name := _zone_names().get(text.lower().replace(" ", "_")):
        return name
    hint = suggestion(text, sorted(_zone_names().values()))
    raise ValueError(f'"{text}" is not a time zone.{hint or " Give a name such as Europe/Berlin."}')


def chosen_zone(text: str) -> str:
    """Return a zone that a person typed, unless they may have meant one with summer time."""
    zone = zone_name(text)
    if zone in _WINTER_ONLY:
        place, offset = _WINTER_ONLY[zone]
        raise ValueError(
            f'"{text}" has no daylight saving time, so summer hours could be off by one. Give a '
            f"place, such as {place}, or {offset} for a clock that never changes."
        )
    return zone


def _one_or_more(value: object) -> object:
    return (value,) if isinstance(value, str) else value


def _as_moment(value: object) -> object:
    if isinstance(value, dt.date) and not isinstance(value, dt.datetime):
        return dt.datetime.combine(value, dt.time())
    return value


def _stream_names() -> list[str]:
    from phonetrait.core.streams import STREAMS  # It needs polars, which `--help` does without.

    return list(STREAMS)


_TAKEN = ("person", "people", "timezones", "friends", "observed_days", "time", "day")
"""Names of files and columns that stand beside those of streams."""


def _new_stream_name(name: str) -> str:
    if not re.fullmatch(r"[a-z][a-z0-9]*(_[a-z0-9]+)*", name) or len(name) > 40:
        raise ValueError("name it with up to 40 small letters, digits and single underscores.")
    if name in _stream_names():
        raise ValueError(
            f"{name} is a built-in stream. Describe its table under [logs.{name}], or choose "
            "another name."
        )
    if name in _TAKEN or keyword.iskeyword(name):
        raise ValueError(f'"{name}" has another meaning here. Choose another name.')
    return name


NewStreamName = Annotated[str, AfterValidator(_new_stream_name)]
Zone = Annotated[str, AfterValidator(chosen_zone)]
Alternatives = Annotated[tuple[str, ...], BeforeValidator(_one_or_more)]


class ColumnMap(TextSettings):
    """How the columns and codes of a table translate to one plain stream."""

    file: Alternatives = ()
    """Files that hold this stream: names or patterns such as "phone/calls_*.csv"."""

    columns: dict[str, Alternatives] = Field(default_factory=dict)
    """Plain column = your column, where they differ. Of several names, the first found is used."""

    values: dict[str, str] = Field(default_factory=dict)
    """Your code = plain value, such as "1" = "incoming". The value "skip" sets its rows aside."""

    fixed: dict[str, str] = Field(default_factory=dict)
    """Plain column = the value that it has on every row, such as direction = "outgoing"."""

    person_from: Literal["column", "file", "folder"] = "column"
    """Where the person's ID is: in a column, the file's name, or the name of its folder."""

    time_unit: Literal["auto", "s", "ms", "us", "ns"] = "auto"
    """Unit of times that are numbers. "auto" tells them apart by size."""

    time_format: str | None = None
    """Layout of unusual text times, such as "%d%b%Y:%H:%M:%S"."""

    utc: bool = False
    """Text times with no offset are UTC, not the person's wall clock."""

    relative: bool = False
    """Times count from the start of the study (in seconds, unless `time_unit` says otherwise)."""

    duration_unit: Literal["s", "ms", "min"] = "s"
    """Unit of `duration` and `ringing`."""

    unrecorded: Names = ()
    """Values or columns that the logger cannot record, such as "missed" or "unlock"."""


class OwnStreamSettings(ColumnMap):
    """A stream of your own: what its rows mean, and where in a table they are."""

    meaning: ClassVar[set[str]] = {
        *("coverage", "kind", "unit", "range", "categories", "behaviour", "dates_only")
    }
    """The settings that define the stream. The others describe one export of it."""

    coverage: Literal["dense", "sparse"]
    """A day with no row is unobserved if "dense", and zero if "sparse" and the phone logged."""

    person: str | None = None
    """The column of IDs, unless it has a usual name."""

    time: str | None = None
    """The column of times, unless it is called time, timestamp or datetime."""

    value: str | None = None
    """A column of numbers to summarise. Without it, rows are only counted."""

    kind: Literal["reading", "amount", "duration"] = "reading"
    """What a value is. Amounts and durations are also added up; readings, such as a pulse, not."""

    unit: str = "none"
    """The unit of the values, for the dictionary. Durations follow `duration_unit`."""

    range: tuple[FiniteFloat, FiniteFloat] | None = None
    """The least and greatest possible value, such as [1, 7]. Other rows are set aside."""

    category: str | None = None
    """A column that tells kinds of row apart. Each kind also gets features of its own."""

    categories: Codes = ()
    """The values of that column."""

    behaviour: str | None = None
    """The class of its features; by default the stream's name."""

    dates_only: bool = False
    """The times are dates, as in a daily diary, so there are no features of day and night."""

    @property
    def definition(self) -> dict[str, object]:
        """What decides the features of the stream's rows."""
        return self.model_dump(include=self.meaning) | {"value": self.value is not None}

    @property
    def column_map(self) -> ColumnMap:
        """How its table translates."""
        named = {key: getattr(self, key) for key in ("person", "time", "value", "category")}
        columns = self.columns | {key: (name,) for key, name in named.items() if name}
        shared = {key: getattr(self, key) for key in ColumnMap.model_fields}
        return ColumnMap.model_validate(shared | {"columns": columns})

    @model_validator(mode="after")
    def _check_columns(self) -> Self:
        if not self.value and (self.kind != "reading" or self.range or "value" in self.columns):
            raise ValueError('name the column of numbers, as in value = "minutes".')
        if self.range and self.range[0] > self.range[1]:
            raise ValueError("range is the least value and then the greatest, such as [1, 7].")
        if self.category and not self.categories:
            raise ValueError('list the values of that column, as in categories = ["tea", "milk"].')
        if len({name.casefold() for name in self.categories}) < len(self.categories):
            raise ValueError("categories lists a value twice.")
        if self.kind != "duration" and self.duration_unit != "s":
            raise ValueError('duration_unit needs kind = "duration".')
        return self


class SourceSettings(TextSettings):
    """One export. Beside its settings it takes a column map under the name of any stream."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, ColumnMap | None] = Field(init=False)

    path: InputPath
    """The folder, zip or file that holds the logs."""

    format: str = "auto"
    """The platform that wrote them. "auto" recognises it."""

    timezone: Zone | None = None
    """Zone of everyone for whom nothing more exact is known, such as "Europe/Berlin"."""

    start: Annotated[dt.datetime, BeforeValidator(_as_moment)] | None = None
    """First day of the study, with an hour if need be. For logs in relative time, time 0."""

    end: dt.date | None = None
    """Last day of the study."""

    date_order: DateOrder = "auto"
    """How to read 01/02/2024: day first ("dmy") or month first ("mdy")."""

    time_format: str | None = None
    """Layout of text times that are unusual or have two-digit years, such as "%y-%m-%d %H:%M"."""

    devices: InputPath | None = None
    """Table of `device, person`, where the logs name phones and not people."""

    prefix: str = ""
    """Put before every ID of this export, to keep it apart from the same IDs in another."""

    own: dict[NewStreamName, OwnStreamSettings] = Field(default_factory=dict)
    """Streams of your own, each under [logs.own.NAME]."""

    @classmethod
    def known_keys(cls) -> list[str]:
        """Return the settings, and the streams, each of which may have a column map."""
        return [*super().known_keys(), *_stream_names()]

    @property
    def maps(self) -> dict[str, ColumnMap]:
        """The column maps that are given, by stream."""
        built_in = {name: form for name, form in self.__pydantic_extra__.items() if form}
        return built_in | {name: own.column_map for name, own in self.own.items()}

    @model_validator(mode="after")
    def _start_precedes_end(self) -> Self:
        if self.start and self.end and self.start.date() > self.end:
            raise ValueError(f"start ({self.start.date()}) is after end ({self.end}).")
        return self


class LogSettings(SourceSettings):
    """The logs of a study: one export, and any others that pool with it."""

    offered = ("format", "timezone", "start", "end", "people", "devices")

    people: InputPath | None = None
    """Table of `person` and any of `timezone, start, end, os, friends` and covariates."""

    missing: Codes = ()
    """Codes or labels that mean "no answer" in the people table, such as -99."""

    timezones: InputPath | None = None
    """Table of `person, time, timezone`: from that time on, the person is in that zone."""

    bluetooth_addresses: InputPath | None = None
    """Table of `person, address`: the Bluetooth addresses of the participants' own phones."""

    audio_features: InputPath | None = None
    """Table of `track`, optionally `artist`, and audio attributes such as `energy`."""

    max_accuracy: float = Field(default=1000, gt=0)
    """Location fixes that are less accurate than this many metres are set aside."""

    reference_latitude: float | None = Field(default=None, ge=-90, le=90)
    """Latitude of the point from which relative positions count, as in AWARE's iOS client."""

    check_durations: bool = True
    """Stop if a person's durations are, or suddenly become, about a thousand times too long."""

    check_steps: bool = True
    """Stop if a person's `steps` look like the readings of a cumulative counter."""

    sources: tuple[SourceSettings, ...] = ()
    """Further exports. They take this one's time zone and spellings unless they have their own."""

    readers: tuple[InputPath, ...] = ()
    """Python files with readers of your own. They are run, so name only files you trust."""

    @property
    def all_own(self) -> dict[str, OwnStreamSettings]:
        """The streams of your own that any of the exports declares."""
        return {name: own for one in (self, *self.sources) for name, own in one.own.items()}

    @property
    def formats(self) -> list[str]:
        """The format that is given for each export."""
        return [source.format for source in (self, *self.sources)]

    @property
    def stream_names(self) -> list[str]:
        """The name of every stream that these logs may have."""
        return [*_stream_names(), *self.all_own]

    def read_like(self, study: "LogSettings") -> Self:
        """Return these settings with all of a study's that define features, and its readers."""
        for name, own in self.all_own.items():
            if own.definition != study.all_own.get(name, own).definition:
                raise InputError(
                    f"[logs.own.{name}] differs from the study's. Declare it as the study does, "
                    "apart from the names of its file and columns, or leave it out."
                )
        inherited = {name: own for name, own in study.all_own.items() if name not in self.all_own}
        taken_over = {"own": self.own | inherited, "readers": self.readers or study.readers}
        return self.model_copy(update={"max_accuracy": study.max_accuracy, **taken_over})

    @model_validator(mode="after")
    def _own_streams_agree(self) -> Self:
        for declared in (self.own, *(source.own for source in self.sources)):
            for name, own in declared.items():
                if own.definition != self.all_own[name].definition:
                    raise ValueError(
                        f"two exports declare the stream {name} differently. Only the names of "
                        "its file and columns may differ."
                    )
        return self


class InclusionSettings(Settings):
    """Who has enough data to be analysed."""

    offered = ("min_days", "require", "only")
    presets: ClassVar[Presets] = {
        "stachl2020": {"min_days": 15, "require": ("apps",), "only_recorded": True},
        "monsted2018": {
            "min_days": 0,
            "min_events": {"texts": 10, "calls": 5, "locations": 100},
            "min_friends": 1,
            "only_recorded": True,
        },
    }

    min_days: NonNegativeInt = 7
    """Fewest days on which any stream is observed."""

    min_events: dict[str, NonNegativeInt] = Field(default_factory=dict)
    """Fewest events by stream, such as { calls = 5, texts = 10 }."""

    min_friends: NonNegativeInt = 0
    """Fewest friends in the people table."""

    require: Names = ()
    """Streams that must have been logged for a person."""

    only: Names = ()
    """Analyse only this subgroup, such as "gender=female" or "age=18..30". Several conditions on
    one covariate are alternatives."""

    only_recorded: bool = False
    """Skip a rule about a stream, or about friends, that the study has for nobody."""
