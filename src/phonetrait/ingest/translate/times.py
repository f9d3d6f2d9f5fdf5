"""Times as people and programs write them."""

import re
from dataclasses import replace

import polars as pl

from phonetrait.core.errors import InputError
from phonetrait.core.settings import how_to_set
from phonetrait.core.tables.numbers import to_numbers, without_missing
from phonetrait.core.tables.table import POINT_MAY_GROUP, Table, shown
from phonetrait.core.units import DAY, HOUR, MINUTE
from phonetrait.ingest.settings import ColumnMap, DateOrder
from phonetrait.ingest.translate.distinct import factorize

EARLIEST = 946_684_800_000
LATEST = 4_102_444_800_000
"""Logs lie between 2000 and 2100, where a Unix time's size tells its unit."""

RELATIVE_ZERO = EARLIEST + 2 * DAY
"""Where logs in relative time are put when their start is unknown: a Monday, at midnight."""

PLAIN_NUMBER = re.compile(r"(?!20\d{12}$)-?\d+(\.\d+)?")
"""Excludes 20240501143000, which is a date and a time."""

_UNIT_MS = {"s": 1e3, "ms": 1.0, "us": 1e-3, "ns": 1e-6}
_SPREADSHEET_DAYS = (36_526, 73_051)
_SPREADSHEET_1970 = 25_569
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_ZONE = r"\s*(?<utc>z|utc|gmt)?(?:(?<sign>[+-])(?<hours>\d\d?):?(?<minutes>\d\d)?)?(?:\[.*\])?$"
_FRACTION = r"(?:[.,](?<fraction>\d+))?"
_ENDING = f"(?i)^{_FRACTION}{_ZONE}"
_SPELLED = (
    r"(?i)^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    r"(?<a>\d{1,4}|[a-z]{3,9})(?<mark>[-/. ]) ?(?<b>\d\d?|[a-z]{3,9})(?:st|nd|rd|th)?[-/., ]+"
    r"(?<c>\d{1,4})\.?(?:(?:t|,? +|, ?| at |_)(?<hour>\d\d?)[:.](?<minute>\d\d)"
    rf"(?:[:.](?<second>\d\d){_FRACTION})?\s*(?:(?<half>[ap])\.?m\.?)?)?{_ZONE}"
)
_ADVICE = "Write times as 2024-05-01 14:30:00 or as Unix time, or describe them with time_format."
_DIRECTIVES = (
    (r"\d+([:.])\d\d", r"%H\1%M"),
    (r"(?<=%M)([:.])\d\d", r"\1%S"),
    (r"\.\d+", "%.f"),
    (r"(?i)%H(.*)[ap]m\b", r"%I\1%p"),
    (r"(?i)(z|utc|[+-][\d:]+)$", "%#z"),
)
"""In order, what turns a time of day into its time_format."""


def parse_times(
    table: Table, column: str, form: ColumnMap, order: DateOrder, *, dates: bool = False
) -> pl.DataFrame:
    """Return `time` in ms, null for empty cells. With `dates`, a time of day is not needed.

    The column `wall` is added if some times are wall-clock readings and not UTC, and `offset`
    (minutes ahead of UTC) if some were written with one.
    """
    table.refuse_repeated(column)
    values = table.frame[column]
    cells = replace(table, frame=values.to_frame())
    if values.dtype == pl.Date or values.dtype == pl.Datetime:
        times = _from_datetimes(values)
    elif (formatted := _from_format(cells, form.time_format, dates)) is not None:
        times = formatted
    elif values.dtype.is_numeric():
        times = _from_numbers(values, cells, form)
    else:
        if values.dtype != pl.String:
            cells = replace(table, frame=table.text(column).to_frame())
        times = _from_text(cells, form, order)
    if "wall" in times.columns and not dates:
        _refuse_bare_dates(times["time"], cells)
    return times.drop("wall", strict=False) if form.utc else times


def _complaint(cells: Table, row: int | None, words: str) -> InputError:
    column = cells.frame.to_series()
    value = cells.text(column.name)[row or 0]
    return InputError(f"{cells.place(row or 0)}: {column.name} is {shown(value)}, {words}")


def _from_datetimes(cells: pl.Series) -> pl.DataFrame:
    times = cells.dt.epoch("ms").to_frame("time")
    zone = getattr(cells.dtype, "time_zone", None)
    if zone is None:
        return times.with_columns(wall=True)
    if zone == "UTC":
        return times
    ahead = cells.dt.base_utc_offset() + cells.dt.dst_offset()
    return times.with_columns(offset=ahead.dt.total_minutes().cast(pl.Int16))


def unit_by_size(time: pl.Expr) -> pl.Expr:
    """Return the ms in the unit of a Unix time, which may be s, ms, µs or ns."""
    scale = pl.when(time < 1e11).then(1e3).when(time < 1e14).then(1.0)
    return scale.when(time < 1e17).then(1e-3).otherwise(1e-6)


def _from_numbers(numbers: pl.Series, cells: Table, form: ColumnMap) -> pl.DataFrame:
    value = pl.col("time")
    frame = (numbers.fill_nan(None) if numbers.dtype.is_float() else numbers).to_frame("time")
    low, high = frame.select(low=value.min(), high=value.max()).row(0)
    scale: float | pl.Expr
    if low is None:
        return frame.cast(pl.Int64)
    if form.time_unit != "auto" or form.relative:
        scale = _UNIT_MS.get(form.time_unit, 1e3)
    elif _SPREADSHEET_DAYS[0] <= low and high < _SPREADSHEET_DAYS[1]:
        seconds = ((value - _SPREADSHEET_1970) * 86_400).round().cast(pl.Int64)
        return frame.select(time=seconds * 1000, wall=True)
    elif 0 < high < 1e8:
        raise _complaint(
            cells,
            numbers.arg_max(),
            "which is too small for a Unix time. If times count from the start of the study, "
            "set relative = true in the stream's table in study.toml.",
        )
    elif low >= 2e9 and high < 1e10 and _fits(cells, "%y%m%d%H%M").count() == numbers.count():
        raise _complaint(
            cells,
            numbers.arg_max(),
            "which as a Unix time lies after 2032. If it starts with a two-digit year, "
            f"{how_to_set('time_format', '%y%m%d%H%M')}; if not, set time_unit.",
        )
    else:
        scale = unit_by_size(value)
    return frame.select((value.cast(pl.Float64) * scale).round().clip(-1, LATEST).cast(pl.Int64))


def _from_text(cells: Table, form: ColumnMap, order: DateOrder) -> pl.DataFrame:
    """Try the quick spellings first; each later one sees only the cells that are left."""
    done: list[pl.DataFrame] = []
    rows = pl.int_range(cells.frame.height, dtype=pl.UInt32, eager=True)
    for read in (_unix, _iso, _spelled, _loose_numbers):
        times = read(cells, form, order)
        if times is None:
            continue
        left = times["time"].is_null() & cells.frame.to_series().is_not_null()
        if not done and not left.any():
            return times
        done.append(times.with_columns(row=rows).filter(~left))
        cells, rows = cells.filter(left), rows.filter(left)
        if rows.is_empty():
            break
    return pl.concat([*done, rows.to_frame("row")], how="diagonal").sort("row").drop("row")


def _first(text: pl.Series) -> str:
    return str(text[text.is_not_null().arg_max() or 0] or "") if len(text) else ""


def _unix(cells: Table, form: ColumnMap, order: DateOrder) -> pl.DataFrame | None:
    text = cells.frame.to_series()
    # Unlike a Unix time, a relative one is short enough for 3.000 to mean three thousand.
    may_group = form.relative and cells.decimal in POINT_MAY_GROUP
    if may_group or not PLAIN_NUMBER.fullmatch(_first(text)):
        return None
    return _from_numbers(text.cast(pl.Float64, strict=False), cells, form)


def _loose_numbers(cells: Table, form: ColumnMap, order: DateOrder) -> pl.DataFrame:
    text = without_missing(cells.frame.to_series())
    if (words := ~text.str.contains(r"^[+-]?\d[\d\s.,'’]*(?:[eE][+-]?\d+)?$")).any():
        unfit = f' and does not fit time_format "{form.time_format}"' if form.time_format else ""
        raise _complaint(cells, words.arg_max(), f"which is not a time{unfit}. {_ADVICE}")
    # One short number alone may just be a round time.
    if (rounded := text.str.contains(r"^\d[.,]\d{1,6}[eE]")).sum() > text.count() / 2:
        raise _complaint(
            cells,
            rounded.arg_max(),
            "which has lost its last digits, as happens when a spreadsheet saves a long number. "
            "Use the file as it was exported.",
        )
    return _from_numbers(to_numbers(cells, text.name, _ADVICE), cells, form)


def _iso(cells: Table, form: ColumnMap, order: DateOrder) -> pl.DataFrame | None:
    """Read the common layout with polars' fixed-width parser, and its few endings once each."""
    text = cells.frame.to_series()
    first = _first(text)
    if not re.match(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d", first):
        return None
    clock = text.str.head(19).str.to_datetime(
        f"%Y-%m-%d{first[10]}%H:%M:%S", time_unit="ms", strict=False, cache=False
    )
    codes, endings = factorize(text.str.slice(19))
    parts = endings.str.extract_groups(_ENDING).struct.unnest()
    shifts = _placed(parts.with_columns(clock=pl.when(endings.str.contains(_ENDING)).then(0)))
    return shifts[codes].with_columns(pl.col("time") + clock.dt.epoch("ms"))


def _placed(parts: pl.DataFrame) -> pl.DataFrame:
    """Add the fraction of a second to `clock`, and take off the offset written after it."""
    ahead = pl.col("hours").cast(pl.Int16) * 60 + pl.col("minutes").cast(pl.Int16).fill_null(0)
    offset = pl.when(pl.col("sign") == "-").then(-ahead).otherwise(ahead).cast(pl.Int16)
    fraction = (("0." + pl.col("fraction")).cast(pl.Float64) * 1000).round().cast(pl.Int64)
    time = pl.col("clock") + fraction.fill_null(0) - offset.cast(pl.Int64).fill_null(0) * MINUTE
    times = parts.select(
        time=pl.when(ahead.fill_null(0) <= 14 * 60).then(time),
        wall=pl.col("utc").is_null() & pl.col("sign").is_null(),
        offset=offset,
    )
    needed = {"wall": times["wall"].any(), "offset": times["offset"].count()}
    return times.drop(name for name, is_needed in needed.items() if not is_needed)


def _spelled(cells: Table, form: ColumnMap, order: DateOrder) -> pl.DataFrame:
    text = cells.frame.to_series().str.replace(
        r"^(20\d\d)(\d\d)(\d\d)[T ]?(\d\d):?(\d\d):?(\d\d)(Z|[+-][\d:]+)?$",
        "${1}-${2}-${3} ${4}:${5}:${6}${7}",
    )
    parts = text.str.extract_groups(_SPELLED).struct.unnest()
    a, b, c = (_number_or_month(name) for name in "abc")
    year_first = pl.col("a").str.contains(r"^\d{4}$")
    named_first, named_second = (pl.col(name).str.contains(r"^\D") for name in "ab")
    open_order = ~year_first & ~named_first & ~named_second
    if order == "auto":
        _refuse_short_years(parts, cells)
    # Dots put the day first, unless a time_format shows that this export has its own ways.
    is_day_first = _is_day_first(parts, open_order, cells, order, dots=not form.time_format)
    day_first = named_second | (open_order & is_day_first)
    year = pl.when(year_first).then(a).when(c < 100).then(c + 2000).otherwise(c)
    month = pl.when(year_first | day_first).then(b).otherwise(a)
    day = pl.when(year_first).then(c).when(day_first).then(a).otherwise(b)
    hour, minute, second = (
        pl.col(name).cast(pl.Int64, strict=False).fill_null(0)
        for name in ("hour", "minute", "second")
    )
    afternoon = (pl.col("half").str.to_lowercase() == "p").cast(pl.Int64)
    hour = (hour % 12 + 12 * afternoon).fill_null(hour)
    date = pl.format("{}-{}-{}", year, month, day).str.to_date("%Y-%m-%d", strict=False)
    clock = date.dt.epoch("ms") + hour * HOUR + minute * MINUTE + second * 1000
    possible = (hour <= 24) & (minute < 60) & (second <= 60)
    return _placed(parts.with_columns(clock=pl.when(possible).then(clock)))


def _number_or_month(name: str) -> pl.Expr:
    months = {month: number for number, month in enumerate(_MONTHS, 1)}
    word = pl.col(name).str.head(3).str.to_lowercase()
    return (
        pl.col(name)
        .cast(pl.Int64, strict=False)
        .fill_null(word.replace_strict(months, default=None, return_dtype=pl.Int64))
    )


def _refuse_short_years(parts: pl.DataFrame, cells: Table) -> None:
    """Stop at 24-05-01 unless some date of the column, like 5/13/24, cannot start with a year."""
    short = parts.with_row_index("row").filter(
        pl.col("a").str.contains(r"^\d\d?$"), pl.col("c").str.len_chars() <= 2
    )
    a, b, c = (_number_or_month(name) for name in "abc")
    year_last = (pl.col("a").str.len_chars() == 1) | (b > 12) | (c > 31)
    if short.is_empty() or short.select((year_last & (a <= 31)).any()).item():
        return
    row, month = short["row"][0], short["b"][0]
    ahead, mark, other, clock = re.split(
        rf"\d+(\W+){month}(\D+)\d+", cells.frame.to_series()[row], maxsplit=1
    )
    for pattern, directive in _DIRECTIVES:
        clock = re.sub(pattern, directive, clock, count=1)
    middle = mark + ("%m" if month.isdigit() else "%b" if len(month) == 3 else "%B") + other
    ahead = re.sub(r"\w+", "%A", ahead)
    raise _complaint(
        cells,
        row,
        "and the file does not show which number is the year. If it comes first, "
        f"{how_to_set('time_format', f'{ahead}%y{middle}%d{clock}')}. If the day does, make it "
        f'"{ahead}%d{middle}%y{clock}".',
    )


def _is_day_first(
    parts: pl.DataFrame, open_order: pl.Expr, cells: Table, order: DateOrder, *, dots: bool
) -> bool:
    if order != "auto":
        return order == "dmy"
    a, b = (pl.col(name).cast(pl.Int64, strict=False) for name in "ab")
    day_first, month_first, doubtful = parts.select(
        day_first=(open_order & ((a > 12) | ((pl.col("mark") == ".") & dots))).any(),
        month_first=(open_order & (b > 12)).any(),
        doubtful=(open_order & (a != b)).arg_true().first(),
    ).row(0)
    if day_first == month_first and doubtful is not None:
        raise _complaint(
            cells,
            doubtful,
            "and the file does not show whether the day or the month comes first. "
            'Set date_order = "dmy" or "mdy" under [logs] in study.toml (--date-order), or give '
            "time_format.",
        )
    return bool(day_first)


def _from_format(cells: Table, layout: str | None, dates: bool) -> pl.DataFrame | None:
    """Read a column by time_format; None if no cell fits, since an export's files may differ."""
    if not layout:
        return None
    moments = _fits(cells, layout)
    if dates and not moments.count() and (day := re.match(r"(.*%[dmyYbBe])[^%]*%[HITR]", layout)):
        moments = _fits(cells, day[1])
    if not moments.count():
        return None
    text = without_missing(cells.text(moments.name))
    if (failed := moments.is_null() & text.is_not_null()).any():
        raise _complaint(cells, failed.arg_max(), f'which does not fit time_format "{layout}".')
    return _from_datetimes(moments)


def _fits(cells: Table, layout: str) -> pl.Series:
    """Parse the cells that fit a layout; the others are null."""
    text = cells.text(cells.frame.columns[0])
    try:
        return text.str.to_datetime(layout, time_unit="ms", strict=False)
    except pl.exceptions.PolarsError:
        raise InputError(f'time_format "{layout}" does not describe a date and a time.') from None


def _refuse_bare_dates(times: pl.Series, cells: Table) -> None:
    if times.count() > 4 and not (times % DAY != 0).any():
        raise _complaint(
            cells,
            times.is_not_null().arg_max(),
            "and no row has a time of day. Export the date together with the time.",
        )
