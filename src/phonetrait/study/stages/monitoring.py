"""From an export to the state of each phone, and the page that shows it. No feature is computed."""

import datetime as dt
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from phonetrait.analyses.monitoring.results import Monitoring
from phonetrait.analyses.monitoring.run import judge
from phonetrait.analyses.monitoring.settings import MonitorSettings
from phonetrait.analyses.monitoring.signs import history, last_signs
from phonetrait.core.errors import InputError
from phonetrait.core.logs import AFTER_AS_OF
from phonetrait.core.notes import Note, private_note
from phonetrait.core.results import files_table
from phonetrait.core.work import Runner, Tables, gather
from phonetrait.ingest.settings import LogSettings
from phonetrait.ingest.staging import NO_EVENTS, StagedLogs, load_batch, stage_logs
from phonetrait.report.monitoring import render
from phonetrait.study.privacy.withdrawals import Forgotten
from phonetrait.study.store.files import remove
from phonetrait.study.store.tasks import forgetful

_NONE_LEFT = (
    "Every row of {stream} was set aside ({reasons}), so that stream is not monitored. "
    "`phonetrait check` gives the counts."
)
_STRANGERS = (
    "These devices are in the logs but not in the device table, so their owners may seem silent: "
    "{devices}."
)


def monitor(
    logs: LogSettings,
    settings: MonitorSettings,
    *,
    scratch: Path,
    forgotten: Forgotten,
    now: dt.datetime,
    title: str,
    simulated: bool,
    runner: Runner,
) -> Monitoring:
    """Read the logs, and say who is silent.

    Args:
        logs: What to read.
        settings: The day on which the phones are judged.
        scratch: A folder for the events, which are removed again.
        forgotten: Who is left out.
        now: The real time.
        title: The heading of the page.
        simulated: Whether the page says that the data are simulated.
        runner: Where the batches run.
    """
    folder, as_of = scratch / "logs", settings.as_of
    staged = stage_logs(logs, folder, exclude=forgotten, runner=forgetful(runner))
    batches = range(staged.batches)
    parts = gather(runner.map("Finding outages", _batch, (staged, as_of), batches, threads=True))
    remove(folder)
    signs, audit = parts["signs"], parts["audit"]
    if signs.is_empty():
        raise InputError(
            f"{logs.path.name} holds no usable event{f' up to {as_of}' if as_of else ''}. Check "
            f"{'--as-of, ' if as_of else ''}the start and end dates, and the export."
        )
    later = set(audit.filter(reason=AFTER_AS_OF)["person"]) - set(signs["person"])
    found = judge(staged, signs, now, as_of, absent=frozenset(later - staged.enrolled))
    notes = (*found.notes, *_on_the_logs(staged, signs, audit))
    tables = {"phones": found.phones, "monitor": found.streams, "to_contact": found.to_contact}
    page = render(parts | tables, notes, title=title, simulated=simulated)
    files = files_table({"monitor.html": page.encode()})
    return Monitoring(monitor=found.streams, to_contact=found.to_contact, files=files, notes=notes)


def _batch(shared: tuple[StagedLogs, dt.date | None], index: int) -> Tables:
    staged, as_of = shared
    logs = load_batch(staged, index, as_of=as_of)
    return {"signs": last_signs(logs), "audit": logs.audit, **history(logs)}


def _on_the_logs(staged: StagedLogs, signs: pl.DataFrame, audit: pl.DataFrame) -> Iterator[Note]:
    """Tell of rows that were set aside, where that could hide or feign a silence."""
    lost = audit.filter(
        ~pl.col("reason").is_in([*NO_EVENTS, AFTER_AS_OF]),
        ~pl.col("stream").is_in(signs["stream"].unique().to_list()),
    )
    reasons = lost.group_by("stream").agg(pl.col("reason").unique().sort()).sort("stream")
    for stream, why in reasons.iter_rows():
        yield private_note("none_left", _NONE_LEFT, stream=stream, reasons=why)
    if staged.strangers:
        yield private_note("strangers", _STRANGERS, devices=sorted(s.id for s in staged.strangers))
