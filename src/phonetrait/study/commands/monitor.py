"""Watching a live study: whose phone has gone silent."""

import datetime as dt
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from phonetrait.analyses.monitoring.settings import MonitorSettings
from phonetrait.core.errors import InputError
from phonetrait.ingest.settings import LogSettings
from phonetrait.study.commands.logs import export_at
from phonetrait.study.config.arguments import Location, Options, Source, as_path
from phonetrait.study.config.compute import ComputeSettings
from phonetrait.study.config.study_file import results_beside
from phonetrait.study.pipeline import open_pipeline
from phonetrait.study.project import study_at
from phonetrait.study.recipe import FORGOTTEN, Agenda, Recipe
from phonetrait.study.results import Results
from phonetrait.study.stages.own_code import may_change
from phonetrait.study.steps import MONITOR
from phonetrait.study.store.folder import STORE, existing_folder


def monitor(
    logs: Location | Mapping[str, Source], out: Location | None = None, **options: Any
) -> Results:
    """Say who has gone silent, in which stream and since when, the most urgent first.

    Args:
        logs: A folder, zip or file; frames in the plain format, by stream name; or a study file,
            whose [logs], [monitor] and withdrawals then count.
        out: A folder for monitoring alone, which may be used again. Without it nothing is kept.
        **options: `as_of`, settings of [logs], and `jobs`, `scheduler` and `quiet`.
    """
    chosen = Options(options, LogSettings, MonitorSettings, ComputeSettings)
    with export_at(logs, options) as path:
        given = chosen.parse(MonitorSettings).model_dump(exclude_unset=True)
        study, lists = study_at(path, chosen, monitor=given)
        file = path if path.suffix.lower() == ".toml" else None
        if out is not None:
            _refuse_other_results(as_path(out), file)
        with open_pipeline(out, chosen.parse(ComputeSettings), study.slurm) as pipeline:
            pipeline.claim("monitoring")
            forgotten = pipeline.forgotten(*lists)
            now = dt.datetime.now(dt.UTC)
            heading = {"title": study.title if file else "", "simulated": study.simulated}
            values = {FORGOTTEN: forgotten.digest, "today": str(now.date()), **heading}
            recipe = Recipe.of(MONITOR, dict(study), values)
            pipeline.make(
                replace(recipe, volatile=may_change(*study.logs.readers)),
                scratch=pipeline.folder.scratch,
                forgotten=forgotten,
                now=now,
                **heading,
            )
            return pipeline.results()


def _refuse_other_results(out: Path, study: Path | None) -> None:
    """Stop before anything is written to a folder that is, or will be, another command's."""
    kind = Agenda.of(existing_folder(out)).heading.kind if (out / STORE).is_dir() else None
    if kind not in (None, "monitoring") or (study and out == results_beside(study)):
        raise InputError(
            f"{out} is the folder of other results, which `monitor` leaves alone. "
            "Give it a folder of its own, such as --out monitoring."
        )
