"""The summaries that a measure can ask for, with their formulas; `summarising` computes them.

A summary is a statistic taken at a level. The level turns the rows into a list of numbers (the
values themselves, a total for each day, a total for each key), and the statistic reduces it.
"""

from dataclasses import dataclass, replace
from enum import Enum, IntEnum, auto


class Level(Enum):
    """What a statistic is taken over."""

    ROWS = auto()  # The values themselves.
    DAYS = auto()  # The total of each observed day.
    KEYS = auto()  # The total of each key, such as a contact.
    KEYS_A_DAY = auto()  # The number of distinct keys on each observed day.
    SHARE = auto()  # One total over another.
    RHYTHM = auto()  # The gaps between events, at each hour of the week.
    AUTOREGRESSION = auto()  # The counts of 6-hour bins.
    AUTOCORRELATION = auto()  # The counts of hours.


TIMELESS = (Level.ROWS, Level.KEYS, Level.SHARE)
"""The levels that need no time of their rows."""


class Statistic(IntEnum):
    """What the compiled code can compute from a sorted list of numbers."""

    SUM = auto()
    COUNT = auto()
    MEAN = auto()
    SD = auto()
    MEDIAN = auto()
    MIN = auto()
    MAX = auto()
    RANGE = auto()
    SKEW = auto()
    KURTOSIS = auto()
    HUBER = auto()
    QN = auto()
    ENTROPY = auto()
    COUNT_PER_SUM = auto()
    POSITIVE_SHARE = auto()


@dataclass(frozen=True)
class Summary:
    """The last part of a feature's name. In `unit`, `{}` stands for the measure's own unit."""

    name: str
    words: str
    formula: str
    level: Level
    parameter: int = 0
    """A `Statistic`, or a lag."""

    unit: str = "{}"


def _of_rows(statistic: Statistic, words: str, formula: str, unit: str = "{}") -> Summary:
    return Summary(statistic.name.lower(), words, formula, Level.ROWS, statistic, unit)


def _of_days(summary: Summary) -> Summary:
    return Summary(
        f"daily_{summary.name}",
        f"{summary.words} of daily totals",
        f"`{summary.name}` of the totals of all whole days, days without rows being 0",
        Level.DAYS,
        summary.parameter,
        "{}/day",
    )


def _of_keys_a_day(summary: Summary) -> Summary:
    return Summary(
        f"daily_distinct_{summary.name}",
        f"{summary.words} of the distinct count per day",
        f"`{summary.name}` of the number of distinct keys on each whole day",
        Level.KEYS_A_DAY,
        summary.parameter,
        "{}/day",
    )


TOTAL = Summary("total", "total", "Σx; 0 if there are no rows", Level.ROWS, Statistic.SUM)
MEAN = _of_rows(Statistic.MEAN, "mean", "Σx / n")
SD = _of_rows(Statistic.SD, "standard deviation", "√(Σ(x − mean)² / (n − 1)); needs 2 values")
MEDIAN = _of_rows(Statistic.MEDIAN, "median", "The middle value, or the mean of the middle two")
MIN = _of_rows(Statistic.MIN, "minimum", "The smallest value")
MAX = _of_rows(Statistic.MAX, "maximum", "The largest value")
RANGE = _of_rows(Statistic.RANGE, "range", "max − min")
SKEW = _of_rows(
    Statistic.SKEW, "skewness", "m₃ / m₂^1.5, where mₖ = Σ(x − mean)ᵏ / n; needs 3 values", "none"
)
KURTOSIS = _of_rows(Statistic.KURTOSIS, "excess kurtosis", "m₄ / m₂² − 3; needs 4 values", "none")
HUBER = _of_rows(
    Statistic.HUBER,
    "robust mean (Huber)",
    "The μ that is the mean of x clipped to μ ± 1.5 s, where s = 1.4826 × median absolute"
    " deviation; the median if s = 0. As `robustbase::huberM`",
)
QN = _of_rows(
    Statistic.QN,
    "robust variation (Qn)",
    "2.21914 × small-sample factor × the k-th smallest distance between two values, where"
    " k = h(h − 1)/2 and h = ⌊n/2⌋ + 1. As `robustbase::Qn`, but needs 2 values",
)
VALUE = replace(MEAN, name="value", words="", formula="The person's one value")
RATE = replace(
    MEAN, name="rate", words="share", formula="The share of rows that qualify", unit="share"
)
JACCARD = replace(
    MEAN,
    name="jaccard",
    words="Jaccard index",
    formula="Members of both sets / members of either; missing if a set is empty",
)

DAILY_MEAN = replace(
    _of_days(MEAN),
    words="mean per observed day",
    formula="Σ over the hours of the day of that hour's total / the days on which it was observed."
    " If all days are whole, the total / their number",
)
DAILY_SD, DAILY_MEDIAN, DAILY_MAX, DAILY_HUBER, DAILY_QN = map(
    _of_days, (SD, MEDIAN, MAX, HUBER, QN)
)
ACTIVE_DAYS = Summary(
    "active_days",
    "share of observed days with any",
    "Whole days with a total above 0 / whole days",
    Level.DAYS,
    Statistic.POSITIVE_SHARE,
    "share",
)

DISTINCT = Summary(
    "distinct", "number of different ones", "The number of keys", Level.KEYS, Statistic.COUNT
)
ENTROPY = Summary(
    "entropy",
    "entropy",
    "−Σ p log₂ p, where p is a key's share of the total",
    Level.KEYS,
    Statistic.ENTROPY,
    "bits",
)
PER_EVENT = Summary(
    "per_event",
    "different ones per event",
    "Distinct keys / rows with a key",
    Level.KEYS,
    Statistic.COUNT_PER_SUM,
    "ratio",
)
DAILY_DISTINCT_MEAN, DAILY_DISTINCT_SD, DAILY_DISTINCT_MAX = map(_of_keys_a_day, (MEAN, SD, MAX))

SHARE = Summary(
    "share",
    "share of all",
    "A variant's total / the total of all rows in the same window; with no variant, the window's"
    " total / the overall total",
    Level.SHARE,
    unit="share",
)
IRREGULARITY = Summary(
    "irregularity",
    "irregularity from week to week",
    "At half past each hour of the week, take the length of the gap between events that covers"
    " it in each week, and their SD (divisor n) / mean; average over the hours in the window that"
    " have two weeks or more. Gaps across an outage or boot are left out. 0 is perfectly regular",
    Level.RHYTHM,
    unit="none",
)
AUTOREGRESSION = Summary(
    "ar{}",
    "autoregressive coefficient {} of counts in 6-hour bins",
    "φₖ of xₜ = c + φ₁xₜ₋₁ + … + φₚxₜ₋ₚ by least squares, on counts in bins that begin at 00, 06,"
    " 12 and 18 h; p is `autoregression_order`. Needs 3p bins whose whole past is observed, and a"
    " unique solution",
    Level.AUTOREGRESSION,
    unit="none",
)
AUTOCORRELATION = Summary(
    "acf{}",
    "autocorrelation of hourly counts at a lag of {} h",
    "Pearson's r of hourly counts with those 1, 4, 8, 12 or 24 hours earlier, over the hours"
    " whose previous day is observed too",
    Level.AUTOCORRELATION,
    unit="none",
)
AUTOCORRELATION_LAGS = (1, 4, 8, 12, 24)

DAILY = (DAILY_MEAN, DAILY_SD, DAILY_MAX)
ORDINARY = (MEAN, SD, MEDIAN, MAX)
ROBUST = (HUBER, QN)
VARIETY = (DISTINCT, ENTROPY, DAILY_DISTINCT_MEAN, DAILY_DISTINCT_SD)


def with_lags(summary: Summary, order: int) -> list[Summary]:
    """Return one summary for each lag of a time-series summary; any other stays as it is."""
    lags = {
        Level.AUTOREGRESSION: range(1, order + 1),
        Level.AUTOCORRELATION: AUTOCORRELATION_LAGS,
    }.get(summary.level)
    if lags is None:
        return [summary]
    return [
        replace(summary, name=summary.name.format(k), words=summary.words.format(k), parameter=k)
        for k in lags
    ]
