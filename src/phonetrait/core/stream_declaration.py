"""What a stream's declaration can say: its columns, rules and kind of coverage."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from enum import Enum, auto
from functools import cached_property
from typing import Literal, TypeAlias

import polars as pl

NUMBER = pl.Float64()
TEXT = pl.String()
HASH = pl.UInt64()
"""A keyed hash. The key differs from run to run, so only equality may ever affect a result."""


@dataclass(frozen=True)
class Column:
    """One column of a stream. A row that lacks a required one is set aside."""

    name: str
    dtype: pl.DataType = NUMBER
    _: KW_ONLY
    required: bool = False
    aliases: tuple[str, ...] = ()
    """Names that are taken for it where a table has none of its own name."""

    spellings: Mapping[str, str] = field(default_factory=dict)
    """Other words for its values."""

    form: Literal["duration", "yes or no", "address"] | None = None
    """A duration follows `duration_unit`; an address is that of something which a scan found."""

    rounding: float = 1
    """By less than this, two exports of one number may differ."""


@dataclass(frozen=True)
class Range:
    """A value outside these limits is unknown. Its event still counts, and a note says so."""

    column: str
    least: float
    most: float


@dataclass(frozen=True, eq=False)
class SetAside:
    """The rows that meet a condition go to the audit."""

    reason: str
    where: pl.Expr


@dataclass(frozen=True, eq=False)
class Correction:
    """Where a condition holds, a column takes another value; by default it is unknown."""

    column: str
    where: pl.Expr
    value: pl.Expr | float | None = None


@dataclass(frozen=True)
class Placeholders:
    """Texts, in lower case, that mean "unknown". A row that needs the text is set aside."""

    texts: tuple[str, ...]


class Procedure(Enum):
    """A rule that needs the settings or neighbouring rows. See docs/reference/logs.md."""

    TO_ONESELF = auto()
    UNIT_OF_CALLS = auto()
    UNIT_OF_SESSIONS = auto()
    COUNTER_AS_STEPS = auto()
    LATE_SCREEN_EVENTS = auto()
    MAX_ACCURACY = auto()
    RELATIVE_POSITIONS = auto()
    LOCATION_SPIKES = auto()


Rule: TypeAlias = Range | SetAside | Correction | Placeholders | Procedure


@dataclass(frozen=True, eq=False)
class Echoes:
    """When an event only repeats an earlier one. The same event within 50 ms always does."""

    switches: tuple[pl.Expr, ...] = ()
    """Each picks the events that undo each other. Among them, none recurs within a second."""

    doubled: pl.Expr | None = None
    """Picks the events of which two in a row, within two seconds, are one."""


@dataclass(frozen=True, eq=False)
class Stream:
    """One kind of event."""

    name: str
    title: str
    behaviour: str
    """The class of its measures, unless they name another."""

    coverage: Literal["dense", "sparse"]
    """A dense stream observes the days on which it has data. A sparse one observes the days on
    which the phone was logging, so that a day without events counts as zero."""

    fields: tuple[Column, ...]
    """Its columns after `person` and `time`."""

    _: KW_ONLY
    rules: tuple[Rule, ...] = ()
    """Applied in this order, once duplicates and echoes are gone."""

    echoes: Echoes | None = Echoes()
    """None where true events do come in bursts."""

    counterpart: str | None = None
    """The hashed column that says who or what was met."""

    vocabulary: str | None = None
    """The text column whose commonest values get features of their own."""

    shows_use: bool = False
    """Whether an event shows that the phone was in someone's hands."""

    shows_logging: bool = True
    """False where rows may come from a wearable or the phone's own history, and so do not show
    that any other stream was being logged."""

    is_track: bool = False
    """Whether its `latitude` and `longitude` follow the person."""

    dates_suffice: bool = False
    aliases: tuple[str, ...] = ()
    """Further names of its files."""

    telling: tuple[str, ...] = ()
    """The columns by which a lone file of any name is recognised."""

    precedence: int = 0
    """Of several streams that such a file fits, the highest takes it."""

    @property
    def dense(self) -> bool:
        """Whether it observes only the days on which it has data."""
        return self.coverage == "dense"

    @cached_property
    def columns(self) -> dict[str, pl.DataType]:
        """The type of each of `fields`; in clean logs an absent one is all null."""
        return {column.name: column.dtype for column in self.fields}

    @property
    def required(self) -> tuple[str, ...]:
        """The columns that every event has."""
        return tuple(column.name for column in self.fields if column.required)

    @property
    def optional(self) -> tuple[str, ...]:
        """The other columns."""
        return tuple(column.name for column in self.fields if not column.required)

    def of_type(self, dtype: pl.DataType) -> list[str]:
        """Name the columns of one type."""
        return [column.name for column in self.fields if column.dtype == dtype]


Streams: TypeAlias = Mapping[str, Stream]
"""A study's streams by name. It is passed along, to workers too, and never changed."""
