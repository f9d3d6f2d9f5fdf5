"""Why a value is missing rather than 0.

Each reason is a row of "Zero or missing" in docs/reference/features.md, under its function's name.
It flags people, unless it says otherwise.
"""

from collections import Counter
from collections.abc import Collection

import numpy as np
import polars as pl

from phonetrait.core.notes import Note, shareable_note
from phonetrait.core.streams import STREAMS
from phonetrait.features import catalogue, sets
from phonetrait.features.batch import Batch, Flags, evidence_of
from phonetrait.features.days import Days
from phonetrait.features.declaration import Measure
from phonetrait.features.plan import FeatureBlock, FeaturePlan
from phonetrait.features.summaries import Level, Statistic
from phonetrait.features.summarising.summariser import Summariser
from phonetrait.features.windows import ALWAYS, Window


def no_observed_day(days: Days, block: FeatureBlock) -> Flags:
    """None of the person's observed days is in the window."""
    return np.equal(days.counts(block.window), 0)


def too_few_days(days: Days, block: FeatureBlock) -> Flags:
    """A mean per day needs the day's hours, a spread two whole days, and the rest one.

    That holds even if nothing happened. Flags people x summaries.
    """
    flags = np.zeros((len(days.starts) - 1, len(block.summaries)), np.bool_)
    if block.level in (Level.DAYS, Level.KEYS_A_DAY):
        whole = days.counts(block.window, whole=True)
        for column, summary in enumerate(block.summaries):
            if (block.level, summary.parameter) == (Level.DAYS, Statistic.MEAN):
                flags[:, column] = days.lacks_hours(block.window)
            else:
                flags[:, column] = whole < 1 + (summary.parameter in (Statistic.SD, Statistic.QN))
    return flags


def not_recorded(measure: Measure, batch: Batch) -> Flags:
    """The person's logger is known not to record something that the measure rests on."""
    names = (*measure.needs, measure.recorded)
    return np.asarray(_unrecorded(measure, batch, names).any(axis=1))


def variant_not_recorded(measure: Measure, batch: Batch, block: FeatureBlock) -> Flags:
    """The logger is known not to record a variant, such as `missed`. Flags people x variants."""
    return _unrecorded(measure, batch, block.variants.values)


def _unrecorded(measure: Measure, batch: Batch, names: tuple[str | None, ...]) -> Flags:
    flags = np.zeros((batch.size, len(names)), np.bool_)
    for (stream, what), people in batch.unrecorded.items():
        if what in names and stream in catalogue.streams_of(measure):
            flags[people, names.index(what)] = True
    return flags


def never_logged(measure: Measure, batch: Batch) -> Flags:
    """The person's whole log has no row with a column or state that the measure needs."""
    flags = np.zeros(batch.size, np.bool_)
    for what in measure.needs:
        for stream in catalogue.streams_of(measure):
            if evidence_of(batch.logs.declared[stream], what) is not None:
                flags |= batch.never_logs(stream, what)
    return flags


def only_unknown_values(known: Summariser, unknown: Summariser, block: FeatureBlock) -> Flags:
    """There were events, but none with a known duration or length. Flags people x variants."""
    return unknown.has_rows(block) & ~known.has_rows(block)


def no_clock(measure: Measure, batch: Batch, window: Window = ALWAYS) -> Flags:
    """The feature needs the time of day or week, and the person's log counts from an unknown 0."""
    return ~batch.has_clock & _needs_clock(measure, window)


def _needs_clock(measure: Measure, window: Window) -> bool:
    return measure.clock or window != ALWAYS


def needing_other_streams(dictionary: pl.DataFrame, streams: Collection[str]) -> Flags:
    """Mark the features of built-in measures and own streams that these streams would not give."""
    absent = tuple(
        f"{measure.name}__"
        for measure in catalogue.MEASURES
        if not catalogue.is_available(measure, streams)
    )
    marked = [name.startswith(absent) and name not in sets.CORE for name in dictionary["feature"]]
    if "stream" in dictionary.columns:  # Store format 1 has neither this column nor own streams.
        known = {*STREAMS, *streams, "people"}
        own = [not known.issuperset(names.split("+")) for names in dictionary["stream"]]
        return np.logical_or(marked, own)
    return np.array(marked, bool)


_CAUSES = {
    "no_stream": "{no_stream:,} for lack of a stream ({streams})",
    "no_clock": "{no_clock:,} for lack of the date and hour of time 0 (`start`)",
    "too_little": "{too_little:,} for lack of events, or of a column or kind of event that the"
    " logger did not record",
}


def explain_empty(plan: FeaturePlan, empty: Flags, *, has_clock: bool) -> list[Note]:
    """Return a note on the marked columns, which are empty for everyone, if there are any."""
    counts: Counter[str] = Counter()
    absent: dict[str, None] = {}
    for measure, blocks in plan.work:
        for block in blocks:
            if not catalogue.is_available(measure, plan.streams):
                cause = "no_stream"
                absent |= {s: None for s in catalogue.streams_of(measure) if s not in plan.streams}
            elif not has_clock and _needs_clock(measure, block.window):
                cause = "no_clock"
            else:
                cause = "too_little"
            counts[cause] += int(empty[block.columns[block.columns >= 0]].sum())
    causes = "; ".join(_CAUSES[cause] for cause, _ in (+counts).most_common())
    template = "Of {features:,}, {empty:feature is|features are} empty for everyone: " + causes
    values = {"features": len(empty), "empty": counts.total(), "streams": [*absent], **counts}
    return [shareable_note("empty_features", f"{template}.", **values)] if causes else []
