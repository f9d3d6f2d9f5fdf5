"""Reading the logs once more, for the features of parts of each person's days."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from phonetrait.analyses.stability.results import Stability
from phonetrait.analyses.stability.run import points_of_curve, stability
from phonetrait.analyses.stability.settings import StabilitySettings
from phonetrait.core.dataset import Dataset, Floats
from phonetrait.core.packing import matrix_of, pack
from phonetrait.core.work import Runner, Tables
from phonetrait.features.declaration import Measure
from phonetrait.features.parts import compute_parts, study_days
from phonetrait.features.plan import FeaturePlan
from phonetrait.features.settings import FeatureSettings
from phonetrait.ingest.settings import LogSettings
from phonetrait.ingest.staging import StagedLogs, load_batch
from phonetrait.models.settings import ModelSettings
from phonetrait.study.privacy.withdrawals import Forgotten
from phonetrait.study.stages.extraction import stage_and_plan
from phonetrait.study.store.files import remove


def measure_stability(
    coverage: pl.DataFrame,
    dataset: Dataset,
    performance: pl.DataFrame | None,
    logs: LogSettings,
    features: FeatureSettings,
    models: ModelSettings,
    settings: StabilitySettings,
    *,
    scratch: Path,
    forgotten: Forgotten,
    measures: Sequence[Measure] = (),
    seed: int,
    runner: Runner,
) -> Stability:
    """Compute the analysed people's features on each part, and keep only what all of them show.

    A batch is cleaned once for all parts. Their features wait in `scratch`, so that no more than
    two tables are in memory.
    """
    folder = scratch / "stability"
    staged, plan = stage_and_plan(logs, features, folder, forgotten, measures, None, runner)
    analysed = coverage.filter(pl.col("person").is_in(dataset.people))
    days = study_days(analysed, staged.declared)
    whole = math.floor(np.median(days.group_by("person").agg(pl.max("study_day"))["study_day"]))
    shared = staged, plan, days, [] if performance is None else points_of_curve(whole)
    batches = range(staged.batches)
    found = runner.map("Extracting parts of the logs", _batch, shared, batches, threads=True)
    for index, parts in enumerate(found):
        for name, packed in parts.items():
            np.save(folder / f"{name} {index}.npy", matrix_of(packed))
    rows = _places(dataset.people, staged.people)
    columns = _places(dataset.dictionary["feature"], plan.dictionary["feature"])

    def features_of(part: str) -> Floats:
        values = np.concatenate([np.load(folder / f"{part} {n}.npy")[:, columns] for n in batches])
        return values[rows]

    chosen = None if performance is None else models.first_repeats(settings.repeats)
    result = stability(dataset, features_of, whole, chosen, seed=seed, runner=runner)
    remove(folder)
    return result


def _batch(shared: tuple[StagedLogs, FeaturePlan, pl.DataFrame, list[int]], index: int) -> Tables:
    staged, plan, days, firsts = shared
    logs = load_batch(staged, index)
    people = logs.people["person"].to_list()
    own = days.filter(pl.col("person").is_in(people)).cast({"person": pl.Enum(people)})
    return {name: pack(people, values) for name, values in compute_parts(plan, logs, own, firsts)}


def _places(wanted: Sequence[str] | pl.Series, among: Sequence[str] | pl.Series) -> list[int]:
    place = {name: number for number, name in enumerate(among)}
    return [place[name] for name in wanted]
