"""From an export to features, a batch of people at a time, with an account of every row."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from phonetrait.analyses.monitoring.run import silent_phones
from phonetrait.analyses.monitoring.signs import last_signs
from phonetrait.core.notes import Note, private_note, shareable_note
from phonetrait.core.rarity import CROWD
from phonetrait.core.results import notes_as_table, notes_of
from phonetrait.core.work import Runner, Tables, gather
from phonetrait.features.batch import Flags
from phonetrait.features.declaration import Measure
from phonetrait.features.engine import batch_of, compute
from phonetrait.features.missing import explain_empty
from phonetrait.features.needs import app_lengths, with_needs
from phonetrait.features.plan import FeaturePlan, plan_features
from phonetrait.features.settings import FeatureSettings
from phonetrait.ingest.clean.observation import SILENCE, STOPPED
from phonetrait.ingest.people.inclusion import activity
from phonetrait.ingest.settings import LogSettings
from phonetrait.ingest.staging import StagedLogs, check_totals, load_batch, stage_logs
from phonetrait.study.privacy.withdrawals import Forgotten
from phonetrait.study.stages.periods import PeriodWork, periods_file
from phonetrait.study.stages.results import Extracted
from phonetrait.study.store.files import remove
from phonetrait.study.store.tasks import forgetful

_NO_CLOCK = (
    "The logs of {people:person|people} count time from a start that is not given, so their clock "
    "features are missing and the dates in coverage.csv are placeholders. Give the date and hour "
    "of time 0 with --start, or as start under [logs]."
)
_SILENCES = (
    "Of {logged:person|people} with {stream}, {people:,} had a spell with none that was far longer "
    "than their own rate makes plausible. " + STOPPED
)


@dataclass(frozen=True)
class _Job:
    staged: StagedLogs
    plan: FeaturePlan
    periods: PeriodWork | None
    keep_values: bool
    only: Flags | None = None


def extract(
    logs: LogSettings,
    features: FeatureSettings,
    *,
    scratch: Path,
    forgotten: Forgotten,
    measures: Sequence[Measure] = (),
    vocabulary: Sequence[str] | None = None,
    apart_from: Collection[str] = (),
    values: bool = True,
    runner: Runner,
) -> Extracted:
    """Read the logs and compute everyone's features.

    Args:
        logs: What to read.
        features: What to compute from it.
        scratch: A folder for the events, which are removed again.
        forgotten: Who is left out.
        measures: Measures that were passed from Python.
        vocabulary: The apps of an earlier study, to get its columns again.
        apart_from: Names of files that may lie among the logs and have another use.
        values: Whether to keep the features, or only the account of the logs.
        runner: Where the batches run.
    """
    file = periods_file(logs, features, forgotten)
    folder = scratch / "logs"
    staged, plan = stage_and_plan(logs, features, folder, forgotten, measures, vocabulary, runner)
    file = file and file.matched(staged.people)
    periods = PeriodWork.of(plan, file) if features.has_periods else None
    periods = periods if values else None  # Its mistakes have shown by now.
    job, batches = _Job(staged, plan, periods, values), range(staged.batches)
    first = batches if values else batches[:2]
    parts = gather(runner.map("Extracting features", _batch, job, first, threads=True))
    if rest := batches[len(first) :]:
        # The account only says which features nobody has, and the first people settle most.
        job = replace(job, only=_empty(plan, parts))
        parts = gather([parts, *runner.map("Checking the rest", _batch, job, rest, threads=True)])
    remove(folder)
    check_totals(parts["counts"], parts["log_audit"])
    unused = [name for name in staged.unused if name not in (*apart_from, file and file.name)]
    notes = _notes(parts, staged, plan, unused) + (file.notes if file else ())
    of_periods = periods.tables(parts, staged, file) if periods else {}
    return Extracted(**_account(parts), **_contents(parts, staged, plan), **of_periods, notes=notes)


def stage_and_plan(
    logs: LogSettings,
    features: FeatureSettings,
    folder: Path,
    forgotten: Forgotten,
    measures: Sequence[Measure],
    vocabulary: Sequence[str] | None,
    runner: Runner,
) -> tuple[StagedLogs, FeaturePlan]:
    """Read the logs into a new folder, and decide which features they give."""
    staged = stage_logs(logs, folder, exclude=forgotten, runner=forgetful(runner))
    plan = plan_features(
        features,
        streams=staged.streams,
        apps=staged.apps,
        vocabulary=vocabulary,
        measures=measures,
        declared=staged.declared,
    )
    return staged, plan


def _batch(job: _Job, index: int) -> Tables:
    staged, plan, periods, keep_values = job.staged, job.plan, job.periods, job.keep_values
    logs = load_batch(staged, index)
    tables = {
        "people": logs.people,
        "coverage": logs.coverage.cast({"person": pl.String, "stream": pl.String}),
        "activity": activity(logs),
        "app_lengths": app_lengths(logs),
        "log_audit": logs.audit,
        "counts": logs.counts,
        "notes": notes_as_table(logs.remarks),
    }
    if not keep_values:
        tables["signs"] = last_signs(logs)
    batch = batch_of(plan, logs)
    tables |= compute(plan, logs, batch, only=job.only)
    if periods:
        tables |= periods.compute(staged, index, batch)
    features = tables["features"] if keep_values else tables.pop("features")
    empty = np.isnan(features["values"].to_numpy()).all(axis=0)
    return tables | {"filled": pl.DataFrame({"column": np.flatnonzero(~empty)})}


def _empty(plan: FeaturePlan, parts: Tables) -> Flags:
    """Mark the features that nobody in these batches has."""
    return ~np.isin(np.arange(plan.dictionary.height), parts["filled"]["column"].to_numpy())


def _crowd(staged: StagedLogs) -> int:
    """The fewest people whom the report tells of. Nothing of a smaller study is shown anyway."""
    return min(CROWD, len(staged.people))


def _notes(
    parts: Tables, staged: StagedLogs, plan: FeaturePlan, unused: Sequence[str]
) -> tuple[Note, ...]:
    """Return all remarks for the researcher, and for the report those that concern a crowd."""
    of_logs = notes_of(parts["notes"])
    logged = Counter(parts["coverage"].select("stream", "person").unique()["stream"])
    has_clock = parts["people"]["has_clock"]
    everyone = len(has_clock)

    # Each note goes with the number of people whom it concerns.
    notes: list[tuple[Note, int]] = []
    if unused:
        notes.append((private_note("unused", "Found but not used: {files:20}.", files=unused), 0))
    silent = {(note.topic, note.person) for note in of_logs if note.code == SILENCE}
    for stream, people in sorted(Counter(str(stream) for stream, _ in silent).items()):
        values = {"logged": logged[stream], "stream": stream, "people": people}
        notes.append((shareable_note("silences", _SILENCES, **values), people))
    if clockless := int((~has_clock).sum()):
        notes.append((shareable_note("no_clock", _NO_CLOCK, people=clockless), clockless))
    empty = _empty(plan, parts)
    notes += [(note, everyone) for note in explain_empty(plan, empty, has_clock=has_clock.any())]
    # A reader's remark may be about the format that the fewest people have.
    fewest = min(staged.formats.values(), default=everyone)
    notes += [(n, min(fewest, logged[n.topic] if n.topic else everyone)) for n in of_logs]
    return tuple(
        replace(
            note, topic=note.topic or "logs", shareable=note.shareable and people >= _crowd(staged)
        )
        for note, people in notes
    )


def _contents(parts: Tables, staged: StagedLogs, plan: FeaturePlan) -> Tables:
    formats = [name for name, people in staged.formats.items() if people >= _crowd(staged)]
    tables = {
        "dictionary": with_needs(plan, parts["app_lengths"], parts["coverage"]),
        "people": parts["people"].select("person", included=True, reason=pl.lit(None, pl.String)),
        "covariates": parts["people"],
        "activity": parts["activity"],
        "vocabulary": pl.DataFrame({"app": plan.vocabulary}, schema={"app": pl.String}),
        "formats": pl.DataFrame({"format": formats}, schema={"format": pl.String}),
    }
    if "features" in parts:
        tables["features"] = parts["features"]
    if "signs" in parts:
        tables["silent_phones"] = silent_phones(staged, parts["signs"])
    if parts["app_time"]["seconds"].sum():
        tables["app_time_summary"] = _app_time_summary(parts["app_time"])
    return tables


def _account(parts: Tables) -> Tables:
    """Say what became of every row, and which days were observed."""
    late = parts["audit"]
    keys = ("person", "stream", "reason")
    audit = pl.concat([parts["log_audit"], late]).group_by(keys).agg(pl.sum("rows")).sort(keys)
    row_counts = (
        parts["counts"]
        .group_by("stream")
        .agg(pl.sum("read", "kept"))
        .join(late.group_by("stream").agg(late=pl.sum("rows")), "stream", "left")
        .join(audit.group_by("stream").agg(set_aside=pl.sum("rows")), "stream", "left")
        .fill_null(0)
        .select("stream", "read", pl.col("kept") - pl.col("late"), "set_aside")
    )
    coverage = parts["coverage"].sort("person", "stream", "day")
    return {
        "audit": audit,
        "audit_summary": audit.group_by("stream", "reason")
        .agg(pl.sum("rows"), people=pl.col("person").drop_nulls().n_unique())
        .sort("stream", "reason"),
        "row_counts": row_counts.sort("stream"),
        "coverage": coverage,
        "coverage_summary": _coverage_summary(coverage),
        "coverage_by_day": _coverage_by_day(coverage),
    }


def _coverage_summary(coverage: pl.DataFrame) -> pl.DataFrame:
    days = pl.col("days")
    return (
        coverage.group_by("stream", "person")
        .agg(pl.sum("events"), days=pl.len())
        .group_by("stream")
        .agg(
            people=pl.len(),
            median_days=days.median(),
            min_days=days.min(),
            max_days=days.max(),
            events=pl.sum("events"),
        )
        .sort("stream")
    )


def _coverage_by_day(coverage: pl.DataFrame) -> pl.DataFrame:
    study_day = (pl.col("day") - pl.col("day").min().over("person")).dt.total_days() + 1
    return (
        coverage.with_columns(study_day=study_day)
        .group_by("stream", "study_day")
        .len("people")
        .sort("stream", "study_day")
    )


def _app_time_summary(app_time: pl.DataFrame) -> pl.DataFrame:
    # Whole seconds add up to the same in any order.
    seconds = pl.col("seconds")
    totals = app_time.group_by("category").agg(
        seconds.round().cast(pl.Int64).sum(), people=(seconds > 0).sum()
    )
    shares = totals.select("category", (seconds / seconds.sum()).alias("share"), "people")
    return shares.sort("share", "category", descending=[True, False])
