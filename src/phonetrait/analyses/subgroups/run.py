"""Score the evaluation's held-out predictions within each subgroup. Nothing is fitted again."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from phonetrait.analyses.subgroups.levels import levels_by
from phonetrait.analyses.subgroups.results import Subgroups
from phonetrait.analyses.subgroups.settings import SubgroupSettings
from phonetrait.core.dataset import Dataset, Floats, Indices
from phonetrait.core.errors import InputError, listing
from phonetrait.core.notes import shareable_note
from phonetrait.core.rarity import CROWD, is_few
from phonetrait.core.statistics import difference_p, holm
from phonetrait.core.work import SERIAL, Runner
from phonetrait.models.design import MIN_PEOPLE, Design
from phonetrait.models.held_out import HeldOut
from phonetrait.models.settings import ModelSettings

_TEST = ("target", "model", "covariate")


def subgroups(
    dataset: Dataset,
    predictions: pl.DataFrame,
    model_settings: ModelSettings,
    settings: SubgroupSettings,
    *,
    seed: int = 0,
    runner: Runner = SERIAL,
) -> Subgroups:
    """Give each subgroup's accuracy, and test whether the subgroups of a covariate differ."""
    design, rows, withheld = Design(dataset, model_settings, seed=seed), [], []
    columns = {levels.name: levels for levels in (levels_by(dataset, by) for by in settings.by)}
    if len(columns) < len(set(settings.by)):
        raise InputError(f"subgroups names a covariate twice: {listing(settings.by)}. Keep one.")
    for target, whole in enumerate(HeldOut.each(design, predictions)):
        people = design.people_with(target)
        for name, levels in columns.items():
            own = levels.gather(people)
            members = {
                level: (own == level).fill_null(False).to_numpy()
                for level in own.drop_nulls().unique().sort()
            }
            shown = {
                level: inside
                for level, inside in members.items()
                if _can_be_shown(design, people[inside], design.y[people[inside], target])
            }
            withheld += [name] * (len(shown) < len(members))
            keys = {"target": design.targets[target], "covariate": name}
            rest = own.is_in(list(members.keys() - shown)).fill_null(False).to_numpy()
            few = {"few_withheld": is_few(design.count(people[rest]))}
            rows += [keys | row | few for row in _compare(design, whole, people, shown)]
    template = (
        "Subgroups of {covariates:50} are withheld where they have under {people} people, or "
        "scores that hardly vary."
    )
    names = list(dict.fromkeys(withheld))
    note = shareable_note("small_subgroups", template, covariates=names, people=MIN_PEOPLE)
    table = (
        _adjusted(pl.DataFrame(rows, infer_schema_length=None), model_settings) if rows else None
    )
    return Subgroups(subgroups=pl.DataFrame(table), notes=(note,) * bool(names))


def _can_be_shown(design: Design, rows: Indices, scores: Floats) -> bool:
    """There must be people enough, and a crowd of them off the commonest score."""
    values, counts = np.unique(scores, return_counts=True)
    unusual = rows[scores != values[counts.argmax()]]
    return design.count(rows) >= MIN_PEOPLE and design.count(unusual) >= CROWD


def _compare(
    design: Design, whole: HeldOut, people: Indices, levels: Mapping[str, NDArray[np.bool_]]
) -> list[dict[str, Any]]:
    parts = {level: whole.among(inside) for level, inside in levels.items()}
    # A model that only tells men from women has no accuracy among either.
    tested = {
        level: part if part.yes_no else part.within(np.zeros(part.observed.shape[1], np.intp))
        for level, part in parts.items()
    }
    p = difference_p([part.test for part in tested.values()]) if len(tested) > 1 else None
    rows = []
    for column, model in enumerate(design.settings.models):
        for level, part in tested.items():
            low, high = part.test.interval()
            errors = (parts[level].predicted - parts[level].observed)[..., column]
            rows.append(
                {"model": model, "level": level, "n": design.count(people[levels[level]])}
                | {"r": part.test.r[column], "low": low[column], "high": high[column]}
                | part.auc(column)
                | {"rmse": np.sqrt(np.mean(errors**2)), "mean_error": errors.mean()}
                | {"p_difference": np.nan if p is None else p[column]}
            )
    return rows


def _adjusted(table: pl.DataFrame, settings: ModelSettings) -> pl.DataFrame:
    tests = table.filter(pl.col("model").is_in(settings.counted)).unique(_TEST, maintain_order=True)
    tests = tests.select(*_TEST, p_holm=holm(tests["p_difference"].to_numpy())).fill_nan(None)
    table = table.join(tests, on=_TEST, how="left", maintain_order="left").fill_nan(None)
    return table.select(*_TEST, pl.exclude(_TEST), differs=pl.col("p_holm") <= settings.alpha)
