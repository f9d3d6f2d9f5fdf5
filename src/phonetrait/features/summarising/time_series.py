"""Summaries of when events happen: irregularity, autoregression and autocorrelation."""

import numpy as np

from phonetrait.core.clocks import coded
from phonetrait.core.dataset import Floats, Indices
from phonetrait.core.kernels import bare_kernel, kernel
from phonetrait.core.units import DAY, HOUR
from phonetrait.features.summarising.grouping import GroupedRows
from phonetrait.features.windows import EPOCH_WEEKDAY, MOMENTS, Window

_WEEK_HOURS = 7 * 24


def irregularity(variation: Floats, window: Window) -> Floats:
    """Average `gap_variation` over the hours of a window."""
    sums = sum((variation[:, :, m] for m in window.moments), np.zeros(variation.shape[:2]))
    with np.errstate(invalid="ignore"):
        mean: Floats = sums[0] / sums[1]
    return mean


def gap_variation(groups: GroupedRows, breaks: Indices) -> Floats:
    """The summed variation of gaps, and the hours that have one, by group and moment."""
    events, (dusk, dawn) = groups.events, groups.events.night
    marks = np.arange(_WEEK_HOURS) * HOUR + HOUR // 2
    moment = 2 * (marks // DAY) + ((marks - dusk) % DAY < dawn - dusk)
    time, local = events.time[groups.rows], events.local[groups.rows]
    time += np.repeat(coded(groups.person, 0), np.diff(groups.starts))
    out, room = np.zeros((2, len(groups.filled), MOMENTS)), np.zeros((4, len(marks)))
    _compare_gaps(
        groups.starts, time, local, np.append(breaks, np.iinfo(np.intp).max), moment, room, out
    )
    return out


@kernel
def _compare_gaps(
    starts: Indices,
    time: Indices,
    local: Indices,
    breaks: Indices,
    moment: Indices,
    room: Floats,
    out: Floats,
) -> None:
    """Compare gaps across weeks, at each hour of the week. Rows are in time order.

    `time` and `breaks` are `time_codes`. A gap across a break is left out.

    An hour's SD / mean is added to `out[0, group, moment[hour]]`, and counted in `out[1]`.
    `room` has four rows of a week's hours. Sums are of deviations from an hour's first gap, so that
    equal gaps have a spread of exactly 0.
    """
    count, origin, sums, squares = room[0], room[1], room[2], room[3]
    for group in range(len(starts) - 1):
        for hour in range(_WEEK_HOURS):
            count[hour] = sums[hour] = squares[hour] = 0.0
        ahead = int(np.searchsorted(breaks, time[starts[group]]))
        last = (local[starts[group]] + HOUR // 2) // HOUR
        for row in range(starts[group] + 1, starts[group + 1]):
            mark = last
            if -HOUR // 2 <= local[row] - last * HOUR < HOUR // 2:
                continue  # No mark lies in this gap, as in most.
            last = (local[row] + HOUR // 2) // HOUR
            while breaks[ahead] <= time[row - 1]:
                ahead += 1
            if mark >= last or breaks[ahead] <= time[row]:
                continue
            gap = float(abs(time[row] - time[row - 1]))
            while mark < last:
                first = (mark + 24 * EPOCH_WEEKDAY) % _WEEK_HOURS
                hours = min(last - mark, _WEEK_HOURS - first)
                for hour in range(np.uint64(first), np.uint64(first + hours)):
                    origin[hour] = origin[hour] if count[hour] else gap
                    deviation = gap - origin[hour]
                    count[hour] += 1
                    sums[hour] += deviation
                    squares[hour] += deviation * deviation
                mark += hours
        for hour in range(_WEEK_HOURS):
            if count[hour] > 1:
                spread = np.sqrt(count[hour] * squares[hour] - sums[hour] * sums[hour])
                out[0, group, moment[hour]] += spread / (count[hour] * origin[hour] + sums[hour])
                out[1, group, moment[hour]] += 1


def autoregression(groups: GroupedRows, lags: Indices) -> Floats:
    """Return the least-squares coefficients of counts in 6-hour bins."""
    products = _lag_products(groups, 6 * HOUR, lags)
    covariance = _centred(products)
    past, order = covariance[:, 1:, 1:], covariance.shape[1] - 1
    spectrum = np.linalg.eigvalsh(past)
    usable = (products[:, 0, 0] >= 3 * order) & (spectrum[:, 0] > 1e-10 * spectrum[:, -1])
    out = np.full((len(products), order), np.nan)
    out[usable] = np.linalg.solve(past[usable], covariance[usable, 1:, :1])[:, :, 0]
    return out


def autocorrelation(groups: GroupedRows, lags: Indices) -> Floats:
    """Return the correlations of hourly counts with earlier ones."""
    covariance = _centred(_lag_products(groups, HOUR, lags))
    variance = np.diagonal(covariance, axis1=1, axis2=2)
    with np.errstate(invalid="ignore"):
        correlation: Floats = covariance[:, 0, 1:] / np.sqrt(variance[:, :1] * variance[:, 1:])
    return correlation


def _centred(products: Floats) -> Floats:
    """Return n² times the covariances; exact, since the counts are whole numbers."""
    sums = products[:, 0, 1:]
    return products[:, :1, :1] * products[:, 1:, 1:] - sums[:, :, None] * sums[:, None, :]


def _lag_products(groups: GroupedRows, width: int, lags: Indices) -> Floats:
    """Return each group's sums of products of 1, the count of a bin, and its lagged counts."""
    days, per_day = groups.events.days, DAY // width
    first, last = days.starts[groups.person], days.starts[groups.person + 1]
    day_starts = np.cumsum(np.concatenate([[0], last - first]))
    shift = day_starts[:-1] - first
    bins = (groups.amounts.slot + np.repeat(shift, np.diff(groups.starts))) * per_day
    bins += groups.events.local[groups.rows] % DAY // width
    counts = np.bincount(bins, minlength=day_starts[-1] * per_day).astype(np.float64)

    whole = days.whole_bins(width)
    place = np.arange(whole.size).reshape(whole.shape)
    since = np.where(whole, 0, place + 1)  # The first bin of the unbroken run that each is in.
    opens = (np.diff(days.day, prepend=0) != 1) | (np.diff(days.person, prepend=-1) != 0)
    since[:, 0] = np.maximum(since[:, 0], place[:, 0] * opens)
    unbroken = place - np.maximum.accumulate(since.ravel()).reshape(whole.shape)
    history = unbroken[np.arange(day_starts[-1]) - np.repeat(shift, last - first)].ravel()

    products = np.zeros((len(first), len(lags) + 2, len(lags) + 2))
    _sum_lag_products(counts, day_starts * per_day, history, np.append(0, lags), products)
    return products + np.tril(products, -1).transpose(0, 2, 1)


@bare_kernel
def _sum_lag_products(
    counts: Floats, starts: Indices, history: Indices, lags: Indices, out: Floats
) -> None:
    """Sum the products of 1 and the lagged counts of each group, into the lower triangle of `out`.

    `history` is the number of bins observed without a break before each bin; `lags` ascend.
    """
    for group in range(len(starts) - 1):
        for now in range(starts[group], starts[group + 1]):
            if history[now] < lags[len(lags) - 1]:
                continue
            out[group, 0, 0] += 1
            for i in range(len(lags)):
                count = counts[now - lags[i]]
                if count:
                    out[group, i + 1, 0] += count
                    for j in range(i + 1):
                        out[group, i + 1, j + 1] += count * counts[now - lags[j]]
