"""From an export to features, a batch of people at a time, with an account of every row."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from phonetrait.core.errors import listing
from phonetrait.core.work import Runner, Tables, gather
from phonetrait.features.declaration import Measure
from phonetrait.features.engine import compute, plan_features
from phonetrait.features.plan import Plan
from phonetrait.features.settings import FeatureSettings
from phonetrait.ingest.inclusion import activity
from phonetrait.ingest.settings import LogSettings
from phonetrait.ingest.staging import StagedLogs, check_totals, load_batch, stage_logs
from phonetrait.study.forgotten import Forgotten
from phonetrait.study.outputs import private_notes
from phonetrait.study.store.files import remove


@dataclass(frozen=True)
class Extraction:
    """What to read and what to compute from it."""

    logs: LogSettings
    features: FeatureSettings
    forgotten: Forgotten
    measures: Sequence[Measure] = ()
    vocabulary: Sequence[str] | None = None

    def run(
        self, scratch: Path, staging: Runner, batches: Runner, *, values: bool = True
    ) -> Tables:
        """Return the tables of the features step; without `values`, all but the features.

        Staging writes files, so its runner must be one that remembers nothing.
        """
        folder = scratch / "logs"
        folder.mkdir()
        staged = stage_logs(self.logs, folder, exclude=self.forgotten, runner=staging)
        plan = plan_features(
            self.features,
            streams=staged.streams,
            apps=staged.apps,
            vocabulary=self.vocabulary,
            measures=self.measures,
        )
        label = "Extracting features" if values else "Cleaning the logs"
        shared = (staged, plan if values else None)
        parts = gather(batches.map(label, _batch, shared, range(staged.batches), threads=True))
        remove(folder)
        check_totals(parts["counts"], parts["log_audit"])
        return _account(parts) | _contents(parts, staged, plan)


def _batch(shared: tuple[StagedLogs, Plan | None], index: int) -> Tables:
    staged, plan = shared
    logs = load_batch(staged, index)
    tables = {
        "people": logs.people,
        "coverage": logs.coverage.cast({"person": pl.String, "stream": pl.String}),
        "activity": activity(logs),
        "log_audit": logs.audit,
        "counts": logs.counts,
        "notes": logs.notes,
    }
    return tables | (compute(plan, logs) if plan else {})


def _contents(parts: Tables, staged: StagedLogs, plan: Plan) -> Tables:
    unused = [f"Found but not used: {listing(staged.unused, most=20)}."] if staged.unused else []
    notes = parts["notes"].unique(maintain_order=True)
    tables = {
        "dictionary": plan.dictionary,
        "people": parts["people"].select("person", included=True, reason=pl.lit(None, pl.String)),
        "private_notes": pl.concat(
            [
                private_notes("logs", unused),
                notes.select("person", topic=pl.col("stream").fill_null("logs"), note="note"),
            ]
        ),
        "_people": parts["people"],
        "_activity": parts["activity"],
        "_vocabulary": pl.DataFrame({"app": plan.vocabulary}, schema={"app": pl.String}),
        "_formats": pl.DataFrame({"format": staged.formats}, schema={"format": pl.String}),
    }
    if "features" in parts:
        tables["_values"] = parts["features"]
    if "app_time" in parts and parts["app_time"]["seconds"].sum():
        tables["app_time_summary"] = _app_time_summary(parts["app_time"])
    return tables


def _account(parts: Tables) -> Tables:
    """Say what became of every row, and which days were observed."""
    late = parts.get("audit", parts["log_audit"].clear())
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
    seconds = app_time.group_by("category").agg(pl.col("seconds").round().cast(pl.Int64).sum())
    shares = seconds.select("category", share=pl.col("seconds") / pl.sum("seconds"))
    return shares.sort("share", "category", descending=[True, False])
