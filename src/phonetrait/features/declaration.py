"""The `@measure` decorator: the one place where a family of features is described."""

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeAlias, get_args

import polars as pl

from phonetrait.core.dataset import CLASSES, class_name_problem
from phonetrait.core.errors import InputError
from phonetrait.features.summaries import TOTAL, Summary
from phonetrait.features.windows import Window

COMMUNICATION, APPS, MUSIC, MOBILITY, PHONE = CLASSES

Observed: TypeAlias = Literal["all", "any", "rows", "people"]
InPeriods: TypeAlias = Literal["inside", "across", "never"]
MeasureFunction: TypeAlias = Callable[..., pl.DataFrame | pl.LazyFrame]


@dataclass(frozen=True)
class Split:
    """A column of a measure's rows, each of whose values is a variant.

    `values` maps each value to its words in descriptions. Without it, the values are those of
    the stream's column, or the study's apps (`app`) or app categories (`category`).
    """

    column: str
    values: Mapping[str, str] | None = None


@dataclass(frozen=True)
class Grid:
    """The product of variants, windows and summaries. The unrestricted window is always in it."""

    summaries: Sequence[Summary]
    windows: Sequence[Window] = ()
    by: str | Split | None = None
    overall: bool = True
    """Whether there is also a feature for all variants together."""


@dataclass(frozen=True)
class Measure:
    """A function from logs to rows, and the features that are made of them."""

    name: str
    function: MeasureFunction
    description: str
    behaviour: str | None
    unit: str
    grids: tuple[Grid, ...]
    key: str | None
    needs: tuple[str, ...]
    recorded: str | None
    spans: bool
    apart_from: str | None
    """The column that is null in the rows of the overall features, if they stand apart."""

    clock: bool
    day_night: bool
    in_periods: InPeriods

    @cached_property
    def inputs(self) -> tuple[str, ...]:
        """The streams and derived tables that the function asks for by its parameters' names."""
        return tuple(inspect.signature(self.function).parameters)

    @property
    def title(self) -> str:
        """The first paragraph of the description, without its full stop."""
        return " ".join(self.description.split("\n\n")[0].split()).removesuffix(".")


def measure(
    behaviour: str | None = None,
    *,
    unit: str = "count",
    summaries: Sequence[Summary] = (TOTAL,),
    windows: Sequence[Window] = (),
    by: str | Split | None = None,
    overall: bool = True,
    also: Sequence[Grid] = (),
    key: str | None = None,
    needs: str | Sequence[str] = (),
    recorded: str | None = None,
    spans: bool = False,
    apart: bool = False,
    clock: bool = False,
    day_night: bool = False,
    in_periods: InPeriods | None = None,
    name: str | None = None,
    description: str | None = None,
) -> Callable[[MeasureFunction], Measure]:
    """Declare features: every variant and window of the function's rows, under every summary.

    The function names the streams or derived tables it wants as its parameters, and gets them
    for many people at once. It returns rows with `person`, `local` (unless they belong to no
    moment) and `value` (without which each row counts 1), in any order.

    Args:
        behaviour: `communication`, `apps`, `music`, `mobility`, `phone` or a class of your own.
            By default, the class of the measure's streams.
        unit: The unit of `value`.
        summaries: From `phonetrait.features.summaries`.
        windows: From `phonetrait.features.windows`.
        by: The column whose values are the variants.
        overall: Whether to summarise all variants together as well.
        also: Further grids of features from the same rows.
        key: The column whose distinct values `DISTINCT`, `ENTROPY` and their kin count.
        needs: Columns or values of the stream. A person whose log has none of one gets missing
            values.
        recorded: A value that may well never occur. People whose logger cannot record it get
            missing values, and the others zeros.
        spans: `value` is seconds from `time` on, to be shared among the days and windows it covers.
        apart: The overall features use only the rows that have no variant.
        clock: The values need the time of day, so they are missing in relative time.
        day_night: All the features describe day and night, whatever their window.
        in_periods: With `inside`, the function gets a period's rows as if they were a person's.
            With `across`, it also gets the last rows before the period, and values in seconds are
            shared among the periods that they cover. `never` gives periods no features. By
            default `across` for spans, `never` for `day_night` measures, and otherwise `inside`.
        name: Instead of the function's name.
        description: Instead of the function's docstring.
    """

    def declare(function: MeasureFunction) -> Measure:
        declared = Measure(
            name=name or function.__name__,
            function=function,
            description=description or inspect.getdoc(function) or "",
            behaviour=behaviour,
            unit=unit,
            grids=(Grid(summaries, windows, by, overall), *also),
            key=key,
            needs=(needs,) if isinstance(needs, str) else tuple(needs),
            recorded=recorded,
            spans=spans,
            apart_from=(by.column if isinstance(by, Split) else by) if apart else None,
            clock=clock or day_night,
            day_night=day_night,
            in_periods=in_periods or ("across" if spans else "never" if day_night else "inside"),
        )
        _check(declared)
        return declared

    if not isinstance(behaviour, str | None):
        raise InputError('@measure needs its brackets: @measure(), or @measure("a class").')
    return declare


def _check(declared: Measure) -> None:
    place = f"Measure {declared.name}"
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*(_[A-Za-z0-9]+)*", declared.name):
        raise InputError(f"{place}: name it with letters, digits and single underscores.")
    if declared.behaviour is not None and (problem := class_name_problem(declared.behaviour)):
        raise InputError(f"{place}: {problem}")
    if not declared.description:
        raise InputError(f"{place}: give it a docstring, which describes it in the dictionary.")
    if declared.in_periods not in get_args(InPeriods):
        raise InputError(f'{place}: `in_periods` is "inside", "across" or "never".')
    for grid in declared.grids:
        for option, kind in (("summaries", Summary), ("windows", Window)):
            given = getattr(grid, option)
            if not isinstance(given, Sequence) or not all(isinstance(x, kind) for x in given):
                raise InputError(
                    f"{place}: `{option}` is a list of values from phonetrait.features.{option}."
                )


@dataclass(frozen=True)
class Derived:
    """A table that several measures share, built once for each batch of people."""

    name: str
    function: Callable[..., pl.DataFrame]
    streams: tuple[str, ...]
    observed: Observed
    audits: bool = False


def derived(
    *streams: str, observed: Observed = "all", audits: bool = False
) -> Callable[[Callable[..., pl.DataFrame]], Derived]:
    """Declare a shared table. Like a measure, its function names its inputs as parameters.

    The table observes the days that `all` of its streams observe, or `any` of them. Of the
    former, `rows` keeps only days on which it has rows, and `people` only people who have rows.
    One that `audits` sets rows aside.
    """
    return lambda function: Derived(function.__name__, function, streams, observed, audits)
